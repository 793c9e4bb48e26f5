//! `extract`: the keys of Secrets and ConfigMaps, decoded.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::bytes::regex;

use super::select::Selection;
use crate::query::{Miss, View};
use crate::wording::{list, printable};

pub struct Entry<'a> {
    /// Safe as a file's name.
    pub key: &'a str,
    pub content: Vec<u8>,
}

/// All keys, if none are `wanted`.
pub fn entries<'a>(view: &View<'a>, selection: &Selection, wanted: &[String]) -> Result<Vec<Entry<'a>>> {
    let selected = selection.select(view)?;
    selected.conclude(view)?;
    let (mut entries, mut keys) = (Vec::new(), Vec::new());
    for object in selected.groups.iter().flat_map(|(_, objects)| objects) {
        let (name, is_secret) = (object.reference(), object.kind.name == "Secret");
        ensure!(is_secret || object.kind.name == "ConfigMap", "{name}: only Secrets and ConfigMaps have keys");
        for (field, is_encoded) in [("data", is_secret), ("binaryData", true)] {
            for (key, value) in object.get(field).entries() {
                keys.push(key);
                if !wanted.is_empty() && !wanted.iter().any(|it| it == key) {
                    continue;
                }
                let is_name = regex!(r"^\.?[-\w][-.\w]*$").is_match(key.as_bytes());
                ensure!(is_name, "{name}: the API server would not have accepted the key {key}");
                let decoded = || STANDARD.decode(value.str()).with_context(|| format!("{name}: {key} is not base64"));
                let content = if is_encoded { decoded()? } else { value.str().into() };
                if is_secret && regex!("^[0-9]+ bytes long$").is_match(&content) {
                    (view.note)(&format!("the gather left out {key}, and kept only its length"));
                } else {
                    entries.push(Entry { key, content });
                }
            }
        }
    }
    if entries.is_empty() {
        bail!(Miss(format!("there is nothing to extract{}", crate::wording::after("; the keys are ", list(keys, 20)))));
    }
    Ok(entries)
}

impl Entry<'_> {
    /// As text that cannot act on a terminal. The key goes to the notes, so that the content can be piped.
    pub fn print(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        (view.note)(&format!("# {}", self.key));
        Ok(String::from_utf8_lossy(&self.content).lines().try_for_each(|line| writeln!(out, "{}", printable(line)))?)
    }
}
