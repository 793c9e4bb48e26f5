use anyhow::Result;

use super::case_args::{CaseArgs, wants_colour};
use super::ls::FilterArgs;
use super::row_args::RowFormat;
use super::{Global, Outcome};
use crate::query::files::Filter;
use crate::query::grep::{Grep, Pattern, Report, Syntax};

/// Search every file of the case, compressed ones too
#[derive(clap::Args)]
#[command(after_help = "\
Each match starts with a PATH:LINE that `mustread show` takes. Exits with 1 if nothing matches.

Examples:
  mustread grep -F web-1 --from must-gather.tar.gz
  mustread grep -i 'leader.*lost' --by-time --since 1h
  mustread grep -c 'deadline exceeded' --source kubelet,etcd
  mustread grep -C 3 '^\\S+ panic:' previous.log")]
pub struct Args {
    /// A regular expression, as ripgrep reads it
    #[arg(value_name = "REGEX", required_unless_present = "regexp")]
    pattern: Option<String>,
    #[command(flatten)]
    filter: FilterArgs,
    /// A pattern, which may start with a dash. Can be repeated
    #[arg(short = 'e', long, value_name = "REGEX", allow_hyphen_values = true)]
    regexp: Vec<String>,
    /// Ignore letter case
    #[arg(short, long)]
    ignore_case: bool,
    /// Take the pattern as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// Accepted out of habit: patterns are always extended
    #[arg(short = 'E', hide = true)]
    _extended: bool,
    /// Match whole words only
    #[arg(short, long)]
    word_regexp: bool,
    /// Print the lines that do not match
    #[arg(short = 'v', long)]
    invert_match: bool,
    /// Print the number of matching lines of each file that has some
    #[arg(short, long, group = "report")]
    count: bool,
    /// Print only the names of files that match
    #[arg(short = 'l', long, group = "report")]
    files_with_matches: bool,
    /// Merge the matches of all files by time
    #[arg(long, group = "report")]
    by_time: bool,
    /// Lines to print on each side of a match
    #[arg(short = 'C', long, value_name = "N", default_value_t = 0, conflicts_with = "report")]
    context: u32,
    /// Lines to print before a match
    #[arg(short = 'B', long, value_name = "N", conflicts_with = "report")]
    before_context: Option<u32>,
    /// Lines to print after a match
    #[arg(short = 'A', long, value_name = "N", conflicts_with = "report")]
    after_context: Option<u32>,
    /// Print whole paths, not their short forms
    #[arg(long)]
    full_path: bool,
    /// Do not cut long lines
    #[arg(long)]
    full_lines: bool,
    /// The format
    #[arg(short, long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: RowFormat,
    #[command(flatten)]
    case: CaseArgs,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let (mut patterns, mut filter) = (self.regexp, Filter::from(self.filter));
        // Beside -e, the first word is a path like the others.
        if patterns.is_empty() { &mut patterns } else { &mut filter.paths }.extend(self.pattern);
        let syntax = Syntax {
            fixed: self.fixed_strings,
            ignore_case: self.ignore_case,
            whole_words: self.word_regexp,
            invert: self.invert_match,
        };
        let chosen =
            [(self.count, Report::Counts), (self.files_with_matches, Report::Files), (self.by_time, Report::ByTime)];
        let lines =
            Report::Lines(self.before_context.unwrap_or(self.context), self.after_context.unwrap_or(self.context));
        let grep = Grep {
            pattern: Pattern::new(&patterns, syntax)?,
            filter,
            report: chosen.into_iter().find_map(|(is_chosen, report)| is_chosen.then_some(report)).unwrap_or(lines),
            json: self.output == RowFormat::Json,
            whole_paths: self.full_path,
            full_lines: self.full_lines,
            colour: wants_colour(),
        };
        self.case.look_up(global, |view, _, out| grep.run(view, out))
    }
}
