//! Signatures: the log wordings that rules know, as data. A hit is a signal.
//!
//! Rules read signals and never log text, so a new Kubernetes wording is one more line of TOML.

mod failure;
mod fields;
mod literals;
mod matcher;

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use memchr::memmem::Finder;
use regex::Regex;
use serde::Deserialize;
use toml::Spanned;

pub use failure::Failure;
pub use fields::{FieldList, Fields};
pub use literals::Literals;
pub use matcher::Matcher;

use crate::layout::source;
use crate::parse::klog;

/// Signals that the scan makes by itself: notable audit records, and error lines by template and by minute.
pub const AUDIT: &str = "audit";
pub const ERROR_LINE: &str = "error-line";
pub const ERROR_RATE: &str = "error-rate";
pub const BUILT_INTO_SCAN: [&str; 3] = [AUDIT, ERROR_LINE, ERROR_RATE];

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub name: String,
    /// Sources, containers or units whose logs are searched; `*` is every log. With none, the signature only serves
    /// [`Signatures::read`].
    #[serde(default)]
    pub sources: Vec<String>,
    /// The line in plain words, with `{field}` for each value.
    #[serde(default)]
    pub says: String,
    /// How many hits to keep one by one for an object in a file. Those between the first and the last are summed up.
    pub keep: Option<u32>,
    /// The first that fits counts.
    pub wordings: Vec<Wording>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wording {
    /// Text that the raw line must hold. Quotes may be escaped there, so it should have none.
    pub literal: Spanned<String>,
    /// Must match the message. Its named groups become fields.
    pub regex: Option<Spanned<String>>,
    /// The message must show one of these failures of a call.
    #[serde(default)]
    pub failure: Vec<Failure>,
    /// Fields from the keys of a structured or JSON line: `field = "key"`. A key that is absent is left out.
    #[serde(default)]
    pub keys: BTreeMap<String, String>,
    /// Fields with a fixed value.
    #[serde(default)]
    pub set: BTreeMap<String, String>,
    #[serde(skip)]
    compiled: OnceLock<Result<Regex, regex::Error>>,
    #[serde(skip)]
    finder: OnceLock<Finder<'static>>,
}

impl Signature {
    pub fn applies_to(&self, log: &str) -> bool {
        let is_any = log == source::UNKNOWN || log == source::JOURNAL;
        self.sources.iter().any(|name| name == log || name == "*" || (is_any && name != source::TEST))
    }

    /// The fixed fields of the wording with this `word`, for a fault that an object shows without any message.
    pub fn meaning_of(&self, word: &str) -> FieldList {
        let mut fields = FieldList::default();
        let wording = self.wordings.iter().find(|wording| wording.set.get("word").is_some_and(|own| own == word));
        wording.into_iter().flat_map(|wording| &wording.set).for_each(|(field, value)| fields.add(field, value));
        fields
    }

    /// [`Signature::says`] with the fields filled in.
    pub fn told(&self, fields: Fields) -> String {
        let mut parts = self.says.split('{');
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |told, part| match part.split_once('}') {
            Some((name, after)) => told + fields.get(name) + after,
            None => told + "{" + part,
        })
    }
}

impl Wording {
    /// Compiled on first use: most runs meet few of the wordings.
    pub fn compiled(&self) -> Option<&Result<Regex, regex::Error>> {
        self.regex.as_ref().map(|pattern| self.compiled.get_or_init(|| Regex::new(pattern.get_ref())))
    }

    fn is_in(&self, text: &str) -> bool {
        self.finder.get_or_init(|| Finder::new(self.literal.get_ref()).into_owned()).find(text.as_bytes()).is_some()
    }

    /// The fields that it can give. A pod's UID may come with its name.
    pub fn field_names(&self) -> Vec<String> {
        let captured = self.compiled().into_iter().flatten().flat_map(|regex| regex.capture_names().flatten());
        captured
            .chain(self.keys.keys().chain(self.set.keys()).map(String::as_str))
            .chain(["uid"])
            .map(str::to_owned)
            .collect()
    }

    /// The fields of a message that holds the literal, if it is in this wording.
    fn read(&self, message: &str) -> Option<FieldList> {
        (self.failure.is_empty() || Failure::all_in(message).any(|shown| self.failure.contains(&shown)))
            .then_some(())?;
        let mut fields = FieldList::default();
        if let Some(regex) = self.compiled() {
            let regex = regex.as_ref().ok()?;
            // Errors quote errors, and each level escapes the quotes of the one inside.
            let mut text = std::borrow::Cow::Borrowed(message);
            for level in 0.. {
                if capture(regex, &text, &mut fields) {
                    break;
                }
                (level < 3 && text.contains("\\\"")).then_some(())?;
                text = klog::unescape(&text).into_owned().into();
            }
        }
        if !self.keys.is_empty() {
            for (key, raw) in klog::pairs(message) {
                for (field, _) in self.keys.iter().filter(|(_, wanted)| *wanted == key) {
                    fields.add(field, &klog::decode(raw));
                }
            }
        }
        self.set.iter().for_each(|(field, value)| fields.add(field, value));
        Some(fields)
    }
}

fn capture(regex: &Regex, text: &str, fields: &mut FieldList) -> bool {
    if regex.captures_len() == 1 {
        return regex.is_match(text);
    }
    let Some(captures) = regex.captures(text) else { return false };
    for (name, found) in regex.capture_names().zip(captures.iter()) {
        if let (Some(name), Some(found)) = (name, found) {
            fields.add(name, found.as_str());
        }
    }
    true
}

/// The signatures of a run, with a matcher for each sort of log.
#[derive(Debug)]
pub struct Signatures {
    all: Vec<Signature>,
    by_name: HashMap<String, usize>,
    matchers: HashMap<String, OnceLock<Matcher>>,
    for_other_logs: OnceLock<Matcher>,
}

impl Signatures {
    pub fn new(all: Vec<Signature>) -> Signatures {
        let named = all.iter().flat_map(|signature| &signature.sources).map(String::as_str);
        let matchers =
            named.chain([source::UNKNOWN, source::JOURNAL]).map(|log| (log.to_owned(), OnceLock::new())).collect();
        let by_name = all.iter().enumerate().map(|(id, signature)| (signature.name.clone(), id)).collect();
        Signatures { all, by_name, matchers, for_other_logs: OnceLock::new() }
    }

    pub fn all(&self) -> &[Signature] {
        &self.all
    }

    pub fn named(&self, name: &str) -> Option<&Signature> {
        self.by_name.get(name).map(|&id| &self.all[id])
    }

    pub fn matcher(&self, log: &str) -> &Matcher {
        self.matchers.get(log).unwrap_or(&self.for_other_logs).get_or_init(|| Matcher::new(&self.all, log))
    }

    /// Applies a signature's wordings to text that is not a log line, such as an Event's or a condition's message.
    pub fn read(&self, name: &str, text: &str) -> Option<FieldList> {
        self.read_all(name, text).next()
    }

    /// The same by every wording that fits, in their order.
    pub fn read_all(&self, name: &str, text: &str) -> impl Iterator<Item = FieldList> {
        debug_assert!(self.named(name).is_some(), "no signature is named {name}");
        let wordings = self.named(name).into_iter().flat_map(|signature| &signature.wordings);
        wordings.filter_map(move |wording| wording.is_in(text).then(|| wording.read(text))?)
    }

    /// Changes whenever a scan could find something else.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        for signature in &self.all {
            std::hash::Hash::hash(&(&signature.name, &signature.sources, signature.keep), &mut hasher);
            for wording in &signature.wordings {
                std::hash::Hash::hash(
                    &(&wording.literal, &wording.regex, &wording.failure, &wording.keys, &wording.set),
                    &mut hasher,
                );
            }
        }
        hasher.digest()
    }
}
