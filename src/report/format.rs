//! The formats of a report.

use std::path::Path;

use anyhow::{Result, bail};

use super::model::Timeline;
use super::outline::Room;
use super::{Report, customer, html, markdown, text};

/// Text that is piped or saved is this wide, whatever the terminal.
const FIXED_WIDTH: usize = 110;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Audience {
    /// Every finding, with its evidence and the commands that look further
    #[default]
    Engineer,
    /// A root cause analysis that can be sent as it is
    Customer,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub width: usize,
    pub has_colour: bool,
    pub is_brief: bool,
    /// Tell `info` findings in full, too.
    pub is_unfolded: bool,
    /// Cut no list.
    pub is_whole: bool,
    /// Give the file and line of each row of a table.
    pub cites: bool,
    pub audience: Audience,
    /// Link back to the summary in the folder above.
    pub is_in_batch: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            width: FIXED_WIDTH,
            has_colour: false,
            is_brief: false,
            is_unfolded: false,
            is_whole: false,
            cites: false,
            audience: Audience::Engineer,
            is_in_batch: false,
        }
    }
}

impl Options {
    /// How many items of a list are shown.
    pub(super) fn most(&self, usually: usize) -> usize {
        if self.is_whole { usize::MAX } else { usually }
    }

    pub(super) fn room(&self, usually: Room) -> Room {
        if self.is_whole { Room::ALL } else { usually }
    }
}

impl Format {
    pub fn of_path(path: &Path) -> Result<Format> {
        Ok(match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "txt" => Format::Text,
            "json" => Format::Json,
            "md" | "markdown" => Format::Markdown,
            "html" | "htm" => Format::Html,
            _ => bail!("{}: the extension names no format; use .html, .md, .json or .txt", path.display()),
        })
    }

    /// `exhibits` is called only for the page, which shows more of the case than the report holds.
    pub fn render(
        self,
        report: &Report,
        options: &Options,
        exhibits: impl FnOnce() -> Result<html::Exhibits>,
    ) -> Result<String> {
        let is_for_customer = options.audience == Audience::Customer;
        Ok(match self {
            Format::Text | Format::Markdown if is_for_customer => customer::analysis(report).markdown(),
            Format::Html if is_for_customer => customer::analysis(report).html()?,
            Format::Text => text::render(report, options),
            Format::Json => serde_json::to_string_pretty(report)? + "\n",
            Format::Markdown => markdown::render(report, options),
            Format::Html => html::render(report, &exhibits()?, options)?,
        })
    }
}

/// One timeline as a document of its own, with every step.
pub fn render_timeline(format: Format, title: &str, timeline: &Timeline) -> Result<String> {
    Ok(match format {
        Format::Text => text::render_timeline(title, timeline),
        Format::Json => serde_json::to_string_pretty(timeline)? + "\n",
        Format::Markdown => markdown::render_timeline(title, timeline),
        Format::Html => html::render_timeline(title, timeline)?,
    })
}

/// The formats of a document that has no page.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum DocumentFormat {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}
