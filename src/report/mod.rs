//! The report as data, and a renderer for each format. Renderers never decide severity.

mod brief;
pub mod changes;
mod citation;
mod cluster;
mod collect;
mod coverage;
mod customer;
mod format;
pub mod health;
pub mod html;
pub mod markdown;
pub mod model;
mod narrow;
mod outline;
mod prose;
pub mod redact;
mod rewrite;
pub mod screen;
mod secrets;
mod text;
mod verdict;
pub mod why;

use rayon::prelude::*;

pub use citation::{Citer, short_node_name};
pub use cluster::describe as describe_cluster;
pub use coverage::damaged;
pub use format::{Audience, DocumentFormat, Format, Options, render_timeline};
pub use model::Report;
pub use narrow::narrow;
pub use secrets::{Secrets, mask_secrets};
pub use verdict::main_fault;

use crate::case::Case;
use crate::rules::{self, Scope};
use crate::time::Time;

/// The report of a case. `findings` runs beside the reading of the cluster's header.
pub fn assemble<'a>(case: &Case, findings: impl FnOnce() -> &'a [rules::Finding] + Send, scope: &Scope) -> Report {
    let (found, (cluster, citer)) =
        rayon::join(|| scope.narrow(findings()), || (cluster::describe(case), Citer::new(case)));
    let mut found_leads = rules::leads::find(case, &found);
    found_leads.retain(|lead| scope.window.overlaps(Some(lead.first), Some(lead.last)));
    let uncollected = verdict::missing_namespace(case, scope, &found);
    let mut coverage = coverage::describe(case);
    coverage.missing.iter_mut().for_each(|missing| missing.collect_with = case.command(&missing.collect_with));
    coverage.missing.splice(0..0, uncollected.clone());
    let findings: Vec<_> = found.par_iter().map(|finding| cited(case, &citer, finding.clone())).collect();
    let grounds =
        verdict::Grounds { case, scope, found: &found, leads: &found_leads, uncollected: uncollected.as_ref() };
    let verdict = verdict::lines(&grounds, &findings, &coverage);
    let leads = found_leads.into_iter().map(|lead| model::Lead {
        source: lead.source,
        template: lead.template,
        reason: lead.reason,
        count: lead.count,
        from: dated(case, lead.first),
        to: dated(case, lead.last),
        evidence: citer.cite(lead.place),
    });
    let leads = leads.map(masked).collect();
    let mut report = Report {
        schema_version: model::SCHEMA_VERSION,
        cluster,
        verdict,
        findings,
        leads,
        clock: model::Clock { inferred: case.clock.inferred.clone() },
        coverage,
        notes: Vec::new(),
        selection: None,
    };
    report.coverage.collect = collect::commands(case, &report);
    report
}

fn masked<T: serde::Serialize + serde::de::DeserializeOwned>(data: T) -> T {
    rewrite::rewrite(&data, secrets::mask_field)
}

/// A time for the JSON, which has none where nothing gives a year.
pub fn dated(case: &Case, time: Time) -> Option<Time> {
    case.clock.is_dated.then_some(time)
}

/// Steps in order of time, with their offsets from the anchor and the text of what they cite.
pub fn timeline(case: &Case, citer: &Citer, anchor: Option<Time>, steps: Vec<rules::Step>) -> model::Timeline {
    let anchor = anchor.or(steps.first().map(|step| step.at));
    let seconds = |later: Time, earlier: Time| ((later - earlier).as_seconds() * 1e3).round() / 1e3;
    let step = |step: rules::Step| model::Step {
        kind: step.kind,
        source: step.source,
        at: dated(case, step.at),
        until: step.until.and_then(|until| dated(case, until)),
        count: step.count,
        offset_seconds: seconds(step.at, anchor.unwrap_or(step.at)),
        duration_seconds: step.until.map(|until| seconds(until, step.at)),
        time_of_day: step.at.clock(),
        text: mask_secrets(&step.text).into_owned(),
        evidence: step.evidence.into_iter().map(|place| citer.cite(place)).collect(),
    };
    model::Timeline {
        anchor: anchor.and_then(|anchor| dated(case, anchor)),
        steps: steps.into_iter().map(step).collect(),
    }
}

fn cited(case: &Case, citer: &Citer, finding: rules::Finding) -> model::Finding {
    let told = model::Finding {
        began_at: finding.start().and_then(|start| dated(case, start)),
        ended_at: finding.end().and_then(|end| dated(case, end)),
        id: finding.id,
        rule: finding.rule,
        severity: finding.severity,
        status: finding.status,
        confidence: finding.confidence,
        title: finding.title,
        headline: finding.headline,
        summary: finding.summary,
        reason: finding.reason.word,
        cause: finding.reason.cause,
        trigger: finding.trigger.as_ref().map(|change| changes::Change::cited(case, citer, change)),
        measure: finding.measure.map(|(span, of)| model::Measure { seconds: span.as_seconds(), of: of.to_owned() }),
        subject: finding.subject,
        culprits: finding.culprits,
        affected: Vec::new(),
        caused_by: finding.caused_by,
        timeline: timeline(case, citer, finding.anchor, finding.steps),
        evidence: finding.evidence.into_iter().map(|place| citer.cite(place)).collect(),
        ruled_out: finding.ruled_out,
        next_steps: finding.next_steps,
        missing: finding.missing,
    };
    // Victims are only names, and there may be tens of thousands.
    model::Finding { affected: finding.affected, ..masked(told) }
}
