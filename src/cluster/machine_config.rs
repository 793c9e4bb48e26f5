//! What a MachineConfig puts on a node: its files, units and settings, decoded.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use itertools::Itertools;

use super::change::field::{self, Field};
use crate::case::{Case, Kind, Object, Place};
use crate::parse::document::Value;

pub const KIND: Kind = Kind::new("machineconfiguration.openshift.io", "MachineConfig");
const UNITS: &str = "/etc/systemd/system";
/// An object is at most 1.5 MiB in etcd, so this is far more than any real file inflates to.
const LARGEST_FILE: u64 = 16 << 20;
const SETTINGS: [&str; 6] =
    ["osImageURL", "baseOSExtensionsContainerImage", "kernelType", "kernelArguments", "extensions", "fips"];

/// A file or a unit by its path on the node, or a setting by its name.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    config: Object<'a>,
    value: Value<'a>,
    /// A file is encoded, and all else stands as it is.
    pub is_file: bool,
}

impl Entry<'_> {
    /// Contents that cannot be decoded are told as such, in angle brackets.
    pub fn text(self) -> String {
        match self.value {
            file if self.is_file => decoded(file).unwrap_or_else(|problem| format!("<{problem}>\n")),
            list if list.is_list() => list.items().map(|item| format!("{}\n", item.str())).collect(),
            scalar => scalar.str().to_owned(),
        }
    }

    pub fn place(self) -> Place {
        self.config.place_of(if self.is_file { self.value.get("contents.source") } else { self.value })
    }
}

pub fn entries<'a>(config: Object<'a>) -> BTreeMap<String, Entry<'a>> {
    let mut entries = BTreeMap::new();
    let mut add = |name: String, value: Value<'a>, is_file| {
        if value.exists() {
            entries.insert(name, Entry { config, value, is_file });
        }
    };
    for file in config.get("spec.config.storage.files").items() {
        add(file.key("path").str().to_owned(), file, true);
        add(format!("{} (mode)", file.key("path").str()), file.key("mode"), false);
    }
    for unit in config.get("spec.config.systemd.units").items() {
        let path = format!("{UNITS}/{}", unit.key("name").str());
        for dropin in unit.key("dropins").items() {
            add(format!("{path}.d/{}", dropin.key("name").str()), dropin.key("contents"), false);
        }
        ["enabled", "mask"].into_iter().for_each(|key| add(format!("{path} ({key})"), unit.key(key), false));
        add(path, unit.key("contents"), false);
    }
    for user in config.get("spec.config.passwd.users").items() {
        add(format!("sshAuthorizedKeys ({})", user.key("name").str()), user.key("sshAuthorizedKeys"), false);
    }
    SETTINGS.into_iter().for_each(|name| add(name.to_owned(), config.get("spec").key(name), false));
    entries
}

/// Ignition keeps a file as a data URL (RFC 2397), perhaps compressed.
fn decoded(file: Value) -> Result<String, String> {
    let source = file.get("contents.source").str();
    let Some((form, data)) = source.strip_prefix("data:").and_then(|url| url.split_once(',')) else {
        return if source.is_empty() {
            Ok(String::new())
        } else {
            Err(format!("fetched from {}", crate::wording::quoted(source)))
        };
    };
    let mut bytes = percent_encoding::percent_decode_str(data).collect_vec();
    if form.ends_with("base64") {
        bytes.retain(|byte| !byte.is_ascii_whitespace());
        bytes = base64::prelude::BASE64_STANDARD.decode(bytes).map_err(|_| "not valid base64")?;
    }
    if file.get("contents.compression").str() == "gzip" {
        let mut inflated = Vec::new();
        let read = flate2::read::GzDecoder::new(&bytes[..]).take(LARGEST_FILE).read_to_end(&mut inflated);
        if read.map_err(|_| "not valid gzip")? as u64 == LARGEST_FILE {
            return Err("larger than the limit of 16 MiB".to_owned());
        }
        bytes = inflated;
    }
    String::from_utf8(bytes).map_err(|error| {
        format!(
            "{} bytes that are not text, hash {:x}",
            error.as_bytes().len(),
            xxhash_rust::xxh3::xxh3_64(error.as_bytes())
        )
    })
}

/// The name and both texts of each entry that differs.
pub fn differing(before: Object, after: Object) -> Vec<(String, Option<String>, Option<String>)> {
    let (old, new) = (entries(before), entries(after));
    // The mode of a file that came or went is no news.
    let is_news =
        |name: &&String| name.strip_suffix(" (mode)").is_none_or(|it| old.contains_key(it) && new.contains_key(it));
    let texts = |name: &String| (name.clone(), old.get(name).map(|it| it.text()), new.get(name).map(|it| it.text()));
    old.keys().merge(new.keys()).dedup().filter(is_news).map(texts).filter(|(_, old, new)| old != new).collect()
}

pub fn differences(before: Object, after: Object) -> Vec<Field> {
    let fields = |(name, old, new): (String, Option<String>, Option<String>)| {
        field::of_texts(&if name.starts_with('/') { format!("[{name}]") } else { name }, old.as_deref(), new.as_deref())
    };
    differing(before, after).into_iter().flat_map(fields).collect()
}

/// `worker` for `rendered-worker-5d1f`.
pub fn pool_of(rendered: &str) -> Option<&str> {
    Some(rendered.strip_prefix("rendered-")?.rsplit_once('-')?.0)
}

/// A pool's rendered configs, oldest first.
pub fn rendered_for<'a>(case: &'a Case, pool: &str) -> Vec<Object<'a>> {
    let of_pool = |config: &Object| pool_of(config.name()) == Some(pool);
    case.unparsed_objects(KIND).into_iter().filter(of_pool).sorted_by_key(|config| config.created()).collect()
}
