//! The answer of `why`, field for field as its JSON has it, and as text and Markdown.

use std::fmt::Write;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::DocumentFormat as Format;
use super::changes::Change;
use super::markdown::escape::{code, escape};
use super::model::{Evidence, MissingSource};
use crate::case::ObjectRef;
use crate::cluster::health::State;
use crate::wording::printable;

#[derive(Serialize, Deserialize)]
pub struct Explanation {
    pub object: ObjectRef,
    pub state: State,
    /// From the object asked about to the root cause, which is last.
    pub chain: Vec<Hop>,
    /// The ids of the findings on the chain.
    pub findings: Vec<String>,
    pub trigger: Option<Change>,
    pub missing: Vec<MissingSource>,
    /// For an object that is not broken: what it needs that was looked at and found well.
    pub checked: Vec<Hop>,
    /// For an object that is not broken: the titles of the findings that named it at other times.
    pub earlier: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Hop {
    pub object: ObjectRef,
    /// How the hop before leads to it.
    pub relation: Option<String>,
    pub text: String,
    pub evidence: Vec<Evidence>,
}

/// How a format writes a line's parts.
struct Style {
    words: fn(&str) -> String,
    name: fn(&str) -> String,
    bullet: &'static str,
    branch: &'static str,
}

const TEXT: Style =
    Style { words: |text| printable(text).into(), name: |text| printable(text).into(), bullet: "", branch: "└ " };
const MARKDOWN: Style = Style { words: escape, name: code, bullet: "- ", branch: "- " };

impl Explanation {
    pub fn render(self, format: Format) -> Result<String> {
        let masked = super::masked(self);
        Ok(match format {
            Format::Json => serde_json::to_string_pretty(&masked)? + "\n",
            Format::Markdown => masked.told(&MARKDOWN)?,
            Format::Text => masked.told(&TEXT)?,
        })
    }

    fn told(&self, &Style { words, name, bullet, branch }: &Style) -> Result<String> {
        let line = |hop: &Hop| {
            let relation = hop.relation.iter().map(|relation| format!("{relation} ")).collect::<String>();
            let cited = hop.evidence.first().map(|line| format!(" ({})", name(&line.short))).unwrap_or_default();
            format!("{relation}{}: {}{cited}", name(&hop.object.to_string()), words(&hop.text))
        };
        let state = match self.state {
            State::Broken => "is broken.",
            State::Healthy => "is healthy, as far as what was collected shows.",
            State::Unknown => "cannot be judged from what was collected.",
        };
        let mut text = format!("{} {state}\n\n", name(&self.object.to_string()));
        for (depth, hop) in self.chain.iter().enumerate() {
            let indent = if bullet.is_empty() { depth.saturating_sub(1) } else { depth } * 2;
            writeln!(text, "{:indent$}{}{}", "", if depth == 0 { bullet } else { branch }, line(hop))?;
        }
        if let Some(change) = &self.trigger {
            let at = change.at.map(|at| format!(" at {} UTC", at.format("%F %T"))).unwrap_or_default();
            writeln!(text, "\nIt followed a change{at}: {} ({})", words(&change.text), name(&change.short))?;
        }
        let gap = |it: &MissingSource| format!("{}: {}", words(&it.matters_for), name(&it.collect_with));
        let sections: [(&str, Vec<String>); 4] = [
            ("Also checked:", self.checked.iter().map(line).collect()),
            ("At other times, which --around shows:", self.earlier.iter().map(|title| words(title)).collect()),
            ("Not collected:", self.missing.iter().map(gap).collect()),
            ("Findings, which `mustread analyze` tells in full:", self.findings.iter().map(|id| name(id)).collect()),
        ];
        for (heading, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
            writeln!(text, "\n{heading}")?;
            lines.iter().try_for_each(|line| writeln!(text, "- {line}"))?;
        }
        Ok(text)
    }
}
