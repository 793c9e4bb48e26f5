//! The formats of a report.

use std::path::Path;

use anyhow::{Result, bail};

use super::{Report, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    pub fn of_path(path: &Path) -> Result<Format> {
        Ok(match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "txt" => Format::Text,
            "json" => Format::Json,
            _ => bail!("{}: the extension names no format; use .html, .md, .json or .txt", path.display()),
        })
    }

    /// Text has colour codes, which the writer removes unless it is a terminal.
    pub fn render(self, report: &Report) -> Result<String> {
        Ok(match self {
            Format::Text => text::render(report),
            Format::Json => serde_json::to_string_pretty(report)? + "\n",
        })
    }
}
