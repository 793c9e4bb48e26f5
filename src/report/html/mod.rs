//! The report as one page that loads nothing. All of it but the cluster timeline reads with scripts off.

mod chart;
mod context;
mod exhibits;
mod health;
mod lanes;
mod opening;
mod policy;
mod story;

use anyhow::Result;
use askama::Template;
use itertools::Itertools;

pub use self::exhibits::Exhibits;
use self::exhibits::Tone;
use self::opening::Opening;
pub use self::policy::content_security_policy;
use self::story::{Citation, Contexts, Sentence, Steps, Story};
use super::model::Timeline;
use super::outline::{Outline, Room, left_out};
use super::prose::date_and_time;
use super::{Options, Report};
use crate::rules::{Severity, Status};
use crate::wording::{count, printable};

const ROOM: Room = Room { roots_in_full: 40, symptoms_in_full: 10, symptoms: 40, findings: 200, history: 50 };
const MOST_LISTED: usize = 100;
const MOST_STEPS_ALONE: usize = 2000;

/// Shared with the batch's page.
pub const ADDRESS_SCRIPT: &str = include_str!("assets/address.js");
const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/overview.css"),
    include_str!("assets/finding.css"),
    include_str!("assets/chart.css"),
    include_str!("assets/print.css"),
);
/// Plain scripts that share one scope. `main.js` starts them.
const SCRIPT: &str = concat!(
    include_str!("assets/dom.js"),
    include_str!("assets/address.js"),
    include_str!("assets/search.js"),
    include_str!("assets/clock.js"),
    include_str!("assets/view.js"),
    include_str!("assets/track.js"),
    include_str!("assets/entries.js"),
    include_str!("assets/chart.js"),
    include_str!("assets/main.js"),
);

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage<'a> {
    title: String,
    report: &'a Report,
    exhibits: &'a Exhibits,
    outline: &'a Outline<'a>,
    opening: Opening<'a>,
    is_in_batch: bool,
    contexts: &'a Contexts<'a>,
    most_listed: usize,
    /// As JSON that cannot end its `script` element.
    chart: Option<String>,
}

#[derive(Template)]
#[template(path = "timeline.html")]
struct TimelinePage<'a> {
    title: &'a str,
    steps: Steps<'a>,
}

impl ReportPage<'_> {
    /// The worst that is not over. A quiet report with gaps in its evidence is not shown as healthy.
    fn tone(&self) -> Tone {
        let findings = self.report.findings.iter();
        let active = findings.filter(|finding| finding.status != Status::Resolved && finding.severity > Severity::Info);
        let is_whole = self.report.coverage.missing.is_empty() && self.report.coverage.damaged.is_empty();
        active.map(Tone::of).max().unwrap_or(if is_whole { Tone::Good } else { Tone::Note })
    }
}

pub fn render(report: &Report, exhibits: &Exhibits, options: &Options) -> Result<String> {
    let mut outline = Outline::new(&report.findings, options.room(ROOM), options.is_unfolded);
    outline.asides.iter_mut().flat_map(|aside| &mut aside.entries).for_each(|entry| entry.in_full = true);
    let contexts = exhibits.contexts.iter().map(|context| (&*context.short, context)).collect();
    let chart = exhibits.chart.as_ref().filter(|chart| !chart.is_empty()).map(serde_json::to_string).transpose()?;
    let chart = chart.map(|json| json.replace('<', "\\u003c"));
    finish(&ReportPage {
        title: if report.cluster.name.is_some() { report.cluster.heading() } else { exhibits.case.clone() },
        opening: Opening::of(report, &outline),
        is_in_batch: options.is_in_batch,
        report,
        exhibits,
        outline: &outline,
        contexts: &contexts,
        most_listed: options.most(MOST_LISTED),
        chart,
    })
}

pub fn render_timeline(title: &str, timeline: &Timeline) -> Result<String> {
    finish(&TimelinePage { title, steps: Steps::of(timeline, MOST_STEPS_ALONE, &Contexts::default()) })
}

pub fn render_health(health: &super::health::Health) -> Result<String> {
    finish(&health::HealthPage::of(health))
}

/// The templates escape markup. This spells out the characters that would reorder text, or act on a terminal.
pub(super) fn finish(page: &impl Template) -> Result<String> {
    Ok(page.render()?.split('\n').map(printable).join("\n") + "\n")
}
