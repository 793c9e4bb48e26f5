//! What the case does not show. Not collected is never "healthy".

use itertools::Itertools;

use super::Grounds;
use crate::case::{Case, kind};
use crate::layout::source;
use crate::report::model::{Coverage, MissingSource};
use crate::rules::{Finding, Scope, Severity};
use crate::wording::{count, list, nearest, shell_word};

const MOST_SOURCES: usize = 6;

/// The namespace asked about, if its pods were not collected and no fault is known there.
pub fn missing_namespace(case: &Case, scope: &Scope, findings: &[Finding]) -> Option<MissingSource> {
    let namespace = scope.namespace.as_ref()?;
    let is_collected = case.was_listed(kind::POD, namespace) || !case.objects_in(kind::POD, namespace).is_empty();
    (!is_collected && findings.iter().all(|finding| finding.severity == Severity::Info)).then(|| MissingSource {
        source: format!("namespace {namespace}"),
        matters_for: "its pods, Events and logs".to_owned(),
        collect_with: case.command(&format!("oc adm inspect ns/{}", shell_word(namespace))),
    })
}

/// A misspelt namespace, or a time that no log covers, must not read as an all-clear.
pub fn in_scope(&Grounds { case, scope, uncollected, .. }: &Grounds) -> Option<String> {
    if let Some((namespace, missing)) = scope.namespace.as_ref().zip(uncollected) {
        let with_pods = case.unparsed_objects(kind::POD).into_iter().map(|pod| pod.namespace()).dedup();
        let named = case.unparsed_objects(kind::NAMESPACE).into_iter().map(|namespace| namespace.name());
        let collected = with_pods.chain(named).filter(|name| *name != namespace.as_str());
        return Some(format!(
            "Namespace {namespace} was not collected{}, so it cannot be judged. Ask for: {}",
            nearest(namespace, collected),
            missing.collect_with
        ));
    }
    let is_covered =
        scope.window.is_open() || case.coverage().iter().any(|log| scope.window.overlaps(Some(log.from), Some(log.to)));
    (!is_covered).then(|| "No log covers the time asked for.".to_owned())
}

pub fn damage(coverage: &Coverage) -> Option<String> {
    let files = coverage.damaged.len();
    (files > 0).then(|| format!("The input is damaged ({}), so faults may have been missed.", count(files, "file")))
}

/// `The case lacks the audit log and some nodes' kubelet logs, so …`
pub fn in_coverage(coverage: &Coverage) -> Option<String> {
    let names = coverage.missing.iter().map(|missing| missing.source.as_str()).unique();
    let is_log = |name: &&str| !name.contains(' ') && *name != source::OBJECTS;
    let (logs, others): (Vec<_>, Vec<_>) = names.partition(is_log);
    let (partial, absent): (Vec<_>, Vec<_>) =
        logs.into_iter().partition(|name| coverage.sources.iter().any(|log| log.source == *name));
    let others = others.into_iter().map(|name| if name == source::OBJECTS { "the API objects" } else { name });
    let absent = (!absent.is_empty()).then(|| format!("the {} logs", list(absent, MOST_SOURCES)));
    let partial = (!partial.is_empty()).then(|| format!("some of the {} logs", list(partial, MOST_SOURCES)));
    let lacking = list(others.map(str::to_owned).chain(absent).chain(partial), MOST_SOURCES);
    (!lacking.is_empty()).then(|| format!("The case lacks {lacking}. A fault that shows only there would be missed."))
}
