//! The report as one page that loads nothing.

mod policy;

use anyhow::Result;
use askama::Template;

pub use self::policy::content_security_policy;
use super::model::Timeline;
use super::{Options, Report, text};
use crate::case::Case;

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Exhibits;

impl Exhibits {
    pub fn gather(_: &Case, _: &Report) -> Exhibits {
        Exhibits
    }
}

#[derive(Template)]
#[template(path = "plain.html")]
struct Plain<'a> {
    title: &'a str,
    policy: String,
    text: String,
}

pub fn render(report: &Report, _: &Exhibits, options: &Options) -> Result<String> {
    let text = text::render(report, &Options { has_colour: false, ..*options });
    Ok(Plain { title: &report.cluster.heading(), policy: content_security_policy("", ""), text }.render()?)
}

pub fn render_timeline(title: &str, timeline: &Timeline) -> Result<String> {
    Ok(Plain { title, policy: content_security_policy("", ""), text: text::render_timeline(title, timeline) }
        .render()?)
}
