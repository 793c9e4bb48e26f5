//! The error templates that AFTER's logs have and BEFORE's do not.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use crate::case::names::generic;
use crate::case::{Case, Signal};
use crate::report::model::Evidence;
use crate::report::{Citer, mask_secrets};
use crate::signature::ERROR_LINE;

#[derive(Serialize)]
pub struct NewError {
    pub source: String,
    pub template: String,
    pub count: usize,
    /// If BEFORE has no log of this source, the error may have been there unseen.
    pub source_was_collected: bool,
    /// Its first line.
    pub evidence: Evidence,
}

/// For each source and template, the first line and the number of lines.
fn templates(case: &Case) -> BTreeMap<(&str, String), (Signal<'_>, usize)> {
    let mut as_written = BTreeMap::new();
    for signal in case.signals(ERROR_LINE) {
        as_written.entry((signal.source(), signal.get("template"))).or_insert((signal, 0)).1 += signal.count();
    }
    let mut templates = BTreeMap::new();
    for ((source, template), (first, count)) in as_written.into_iter().sorted_by_key(|(_, (first, _))| first.at) {
        templates.entry((source, without_names(template))).or_insert((first, 0)).1 += count;
    }
    templates
}

/// A template has `*` for a word with a digit, and by chance some generated names have none.
fn without_names(template: &str) -> String {
    let separators = [' ', '"', '=', ',', '(', ')', '[', ']', '{', '}'];
    let word = |piece: &str| {
        let word = piece.trim_end_matches(separators);
        if generic(word) == word { piece.to_owned() } else { piece.replacen(word, "*", 1) }
    };
    template.split_inclusive(separators).map(word).collect()
}

/// Those that are surely new first, and then the most frequent.
pub fn new(before: &Case, after: &Case) -> Vec<NewError> {
    let (known, citer) = (templates(before), Citer::new(after));
    let logs = before.files().map(|(_, member)| &member.origin).filter(|origin| origin.format.is_log());
    let collected: HashSet<&str> = logs
        .map(|origin| origin.source.as_str())
        .chain(before.coverage().iter().map(|covered| covered.source.as_str()))
        .chain(known.keys().map(|(source, _)| *source))
        .collect();
    let new = templates(after).into_iter().filter(|(key, _)| !known.contains_key(key));
    // In the order of the logs, so that each block is inflated once.
    let new = new.sorted_unstable_by_key(|(_, (first, _))| first.place).collect_vec();
    let describe = |((source, template), (first, count)): ((&str, String), (Signal, usize))| {
        let evidence = citer.cite(first.place);
        NewError {
            source: source.to_owned(),
            template: mask_secrets(&template).into_owned(),
            count,
            source_was_collected: collected.contains(source),
            evidence: Evidence { text: mask_secrets(&evidence.text).into_owned(), ..evidence },
        }
    };
    let mut errors: Vec<NewError> = new.into_par_iter().map(describe).collect();
    let weight = |error: &NewError| Reverse((error.source_was_collected, error.count));
    errors.sort_by(|a, b| (weight(a), &a.source, &a.template).cmp(&(weight(b), &b.source, &b.template)));
    errors
}
