//! What differs between two cases. The types here are `diff -o json`, field for field.
//!
//! What only one side collected is never called a change: it becomes a caveat.

mod cluster;
mod configuration;
mod errors;
mod findings;
pub mod render;

use std::collections::{BTreeMap, BTreeSet};

use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;

use crate::case::Case;
use crate::report::Report;
use crate::report::model::Cluster;
use crate::wording::{count, list};

const SCHEMA_VERSION: u32 = 1;

pub struct Side {
    pub name: String,
    pub report: Report,
    /// None for a saved report.
    pub case: Option<Case>,
}

#[derive(Serialize)]
pub struct Diff<'a> {
    schema_version: u32,
    before: Described<'a>,
    after: Described<'a>,
    /// Why the comparison may mislead, and what it leaves out.
    caveats: Vec<String>,
    findings: findings::Findings<'a>,
    version: Vec<Change>,
    nodes: Vec<Change>,
    operators: Vec<Change>,
    restarts: Vec<Change>,
    /// These two need both archives.
    configuration: Option<Vec<Change>>,
    new_errors: Option<Vec<errors::NewError>>,
}

#[derive(Serialize)]
struct Described<'a> {
    input: &'a str,
    cluster: &'a Cluster,
}

/// A value that is null was not there.
#[derive(Serialize)]
struct Change {
    subject: String,
    /// Empty where the subject as a whole came or went.
    field: String,
    before: Option<String>,
    after: Option<String>,
}

impl Change {
    fn new(subject: &str, field: &str, before: Option<impl ToString>, after: Option<impl ToString>) -> Change {
        Change {
            subject: subject.to_owned(),
            field: field.to_owned(),
            before: before.map(|value| value.to_string()),
            after: after.map(|value| value.to_string()),
        }
    }

    fn is_real(&self) -> bool {
        self.before != self.after
    }
}

/// Each key of either map, with its value in both.
fn side_by_side<'a, K: Ord, V>(
    before: &'a BTreeMap<K, V>,
    after: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, Option<&'a V>, Option<&'a V>)> {
    before.iter().merge_join_by(after, |a, b| a.0.cmp(b.0)).map(|pair| match pair {
        EitherOrBoth::Both((key, before), (_, after)) => (key, Some(before), Some(after)),
        EitherOrBoth::Left((key, before)) => (key, Some(before), None),
        EitherOrBoth::Right((key, after)) => (key, None, Some(after)),
    })
}

pub fn compare<'a>(before: &'a Side, after: &'a Side) -> Diff<'a> {
    let (old, new) = (&before.report.cluster, &after.report.cluster);
    let cases = before.case.as_ref().zip(after.case.as_ref());
    let mut caveats = caveats(&before.report, &after.report);
    let (mut nodes, mut restarts) = (cluster::nodes(old, new), cluster::total_restarts(old, new));
    match cases {
        Some((before, after)) => {
            nodes.extend(cluster::node_details(before, after));
            restarts.extend(cluster::restarts_by_workload(before, after));
        }
        None => {
            caveats.push("A saved report has no configuration and no logs; give both archives to compare those.".into())
        }
    }
    let configuration = cases.map(|(before, after)| configuration::changes(before, after, &mut caveats));
    Diff {
        schema_version: SCHEMA_VERSION,
        before: Described { input: &before.name, cluster: old },
        after: Described { input: &after.name, cluster: new },
        caveats,
        findings: findings::compare(&before.report.findings, &after.report.findings),
        version: cluster::version(old, new),
        nodes,
        operators: cluster::operators(old, new),
        restarts,
        configuration,
        new_errors: cases.map(|(before, after)| errors::new(before, after)),
    }
}

fn caveats(before: &Report, after: &Report) -> Vec<String> {
    let mut caveats = Vec::new();
    let (old, new) = (&before.cluster, &after.cluster);
    let is_reversed = old.gathered_at.zip(new.gathered_at).is_some_and(|(old, new)| new < old);
    if is_reversed && old.id.is_some() && old.id == new.id {
        caveats.push("AFTER was gathered earlier than BEFORE, on the same cluster; they may be swapped.".to_owned());
    }
    for (label, own, other, seems) in [("AFTER", after, before, "gone"), ("BEFORE", before, after, "new")] {
        let lacking = &collected(other) - &collected(own);
        if !lacking.is_empty() {
            caveats.push(format!("{label} lacks {}, so a finding may only seem {seems}.", list(lacking, 8)));
        }
        if !own.coverage.damaged.is_empty() {
            let files = count(own.coverage.damaged.len(), "file");
            caveats.push(format!("{label} is damaged ({files}), so a finding may only seem {seems}."));
        }
    }
    caveats
}

fn collected(Report { cluster, coverage, .. }: &Report) -> BTreeSet<String> {
    let logs = coverage.sources.iter().map(|covered| match covered.source.as_str() {
        "pods" => "pod logs".to_owned(),
        source => format!("{source} logs"),
    });
    let objects = [
        cluster.nodes.as_ref().map(|_| "Nodes"),
        cluster.operators.as_ref().map(|_| "ClusterOperators"),
        cluster.pods.as_ref().map(|_| "Pods"),
    ];
    logs.chain(objects.into_iter().flatten().map(str::to_owned)).collect()
}
