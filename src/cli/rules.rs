use anyhow::{Context, Result};
use itertools::Itertools;

use super::rule_args::RuleArgs;
use super::{Outcome, output};
use crate::rules::RuleSet;
use crate::rules::manual;
use crate::wording::{nearest, printable};

const WIDTH: usize = 100;

/// List the rules, or explain one
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mustread rules
  mustread rules namespace-deleted-late
  mustread rules --rules ./known-issues     check your own rule files")]
pub struct Args {
    /// The rule to explain
    name: Option<String>,
    /// List the signatures, the log wordings that a rule file can name as its `signal`
    #[arg(long, conflicts_with = "name")]
    signatures: bool,
    /// Print the built-in rules as a Markdown page
    #[arg(long, conflicts_with_all = ["name", "signatures"])]
    markdown: bool,
    #[command(flatten)]
    rules: RuleArgs,
}

impl Args {
    pub(super) fn run(self, global: &super::Global) -> Result<Outcome> {
        if self.markdown {
            return output::print(&manual::markdown(&RuleSet::built_in())).map(|()| Outcome::Done);
        }
        let set = self.rules.load(global)?;
        let text = match &self.name {
            Some(name) => {
                let unknown = || {
                    format!(
                        "no rule is named \"{name}\"{}; `mustread rules` lists them",
                        nearest(name, set.rules.keys())
                    )
                };
                let entry =
                    manual::entries(&set).find(|entry| entry.name.eq_ignore_ascii_case(name)).with_context(unknown)?;
                let paragraphs =
                    entry.details.iter().map(|paragraph| textwrap::fill(paragraph, manual::wrapping(WIDTH)));
                std::iter::once(format!("{}: {}", entry.name, entry.summary)).chain(paragraphs).join("\n\n")
            }
            None if self.signatures => {
                let searched = set
                    .signatures
                    .all()
                    .iter()
                    .filter(|signature| !signature.sources.is_empty() && !signature.name.contains('/'));
                table(
                    searched
                        .map(|signature| {
                            (&*signature.name, format!("{}: {}", signature.sources.join(", "), signature.says))
                        })
                        .sorted(),
                )
            }
            None => table(manual::entries(&set).map(|entry| (entry.name, entry.summary.to_owned()))),
        };
        output::print(&text.lines().map(|line| printable(line) + "\n").collect::<String>())?;
        Ok(Outcome::Done)
    }
}

fn table<'a>(rows: impl Iterator<Item = (&'a str, String)>) -> String {
    let rows = rows.collect_vec();
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    rows.iter().map(|(name, text)| format!("{name:width$}  {text}")).join("\n")
}
