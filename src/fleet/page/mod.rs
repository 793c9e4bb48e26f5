//! `index.html`. Its tables are whole without the script, which reads them to sort, filter and plot.

use std::io::Write;
use std::sync::LazyLock;

use anyhow::Result;
use askama::Template;
use itertools::Itertools;

use super::summary::{Role, Row, Signature, Summary};
use crate::report::html::{ADDRESS_SCRIPT, content_security_policy};
use crate::wording::printable;

const STYLE: &str = include_str!("index.css");
static SCRIPT: LazyLock<String> =
    LazyLock::new(|| [ADDRESS_SCRIPT, include_str!("plot.js"), include_str!("index.js")].concat());

#[derive(Template)]
#[template(path = "fleet/page/index.html")]
struct Page<'a> {
    summary: &'a Summary,
    versions: Vec<&'a str>,
    update: Option<String>,
}

impl Page<'_> {
    fn keys(&self, case: &Row) -> String {
        case.signatures.iter().map(|position| self.summary.signatures[*position].key()).join(" ")
    }
}

/// What the severity column sorts by.
fn rank(signature: &Signature) -> u8 {
    signature.severity as u8
}

pub fn write(summary: &Summary, out: &mut dyn Write) -> Result<()> {
    let versions = summary.cases.iter().map(Row::minor_version).filter(|version| !version.is_empty()).unique();
    let versions = versions.sorted_by_key(|version| (version.len(), *version)).collect();
    Ok(Page { summary, versions, update: summary.update() }.write_into(out)?)
}
