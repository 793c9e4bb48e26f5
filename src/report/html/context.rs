//! The lines around each citation.

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::case::{Case, FileId};
use crate::layout::Format;
use crate::report::Report;
use crate::report::model::Evidence;
use crate::report::secrets::mask_lines;
use crate::wording::shorten;

/// Each may inflate a block, which takes about half a millisecond.
pub const MOST_CONTEXTS: usize = 200;
const LINES_AROUND: u32 = 3;
const LONGEST_LINE: usize = 320;
/// Enough of a line to see the whole of any secret that starts in what is shown.
const LONGEST_READ: usize = 4096;
/// Of one finding, so that the first does not use up the others' share.
const MOST_EACH: usize = 24;

#[derive(Serialize, Deserialize)]
pub struct Context {
    /// The citation that it belongs to.
    pub short: String,
    pub before: Vec<String>,
    /// Of the cited line, whose quotation has none.
    pub indent: String,
    pub after: Vec<String>,
}

pub fn gather(case: &Case, report: &Report) -> Vec<Context> {
    // The neighbours of an audit record are other people's requests, and those of a Secret's line are its data.
    let has_context =
        |format: Format, path: &str| format != Format::Audit && (format.is_log() || !path.contains("secret"));
    let files = case.whole_files().filter(|(_, member)| has_context(member.origin.format, &member.path));
    let files: HashMap<(&str, &str), FileId> =
        files.map(|(file, member)| ((&*case.index_of(file).input, &*member.path), file)).collect();
    let of_findings = report.findings.iter().flat_map(|finding| finding.citations().take(MOST_EACH));
    let cited = report.leads.iter().map(|lead| &lead.evidence).chain(of_findings).unique_by(|cited| &cited.short);
    let cited =
        cited.filter_map(|cited| Some((*files.get(&(&*cited.input, &*cited.path))?, cited))).take(MOST_CONTEXTS);
    // In the files' order, neighbours share a block.
    let cited = cited.sorted_by_key(|(file, cited)| (*file, cited.line)).collect_vec();
    cited.into_par_iter().map(|(file, cited)| around(case, file, cited)).collect()
}

fn around(case: &Case, file: FileId, cited: &Evidence) -> Context {
    let first = cited.line.saturating_sub(LINES_AROUND).max(1);
    let mut lines = Vec::new();
    case.each_line(file, first, |number, line| {
        lines.push(case.plain_text(file, &line[..line.len().min(LONGEST_READ)]).trim_end().to_owned());
        number < cited.line.saturating_add(LINES_AROUND)
    });
    mask_lines(&mut lines);
    let mut lines = lines.iter().map(|line| shorten(line, LONGEST_LINE).into_owned());
    let before = lines.by_ref().take(cited.line.saturating_sub(first) as usize).collect();
    let indent = lines.next().unwrap_or_default().chars().take_while(|c| c.is_whitespace()).collect();
    Context { short: cited.short.clone(), before, indent, after: lines.collect() }
}
