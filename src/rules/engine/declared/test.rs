//! One entry of a trigger's `where`: a test on a field.

use regex::Regex;
use serde::Deserialize;

use super::Duration;
use super::file::bad_regex;
use crate::time::{Span, Time};

/// All that it asks must hold. Where a path leads to several values, one is enough.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Test {
    pub field: String,
    equals: Option<Scalar>,
    not_equals: Option<Scalar>,
    matches: Option<Pattern>,
    exists: Option<bool>,
    above: Option<Amount>,
    below: Option<Amount>,
    older_than: Option<Duration>,
}

/// A string, number or boolean, as text.
#[derive(Debug, Deserialize)]
#[serde(from = "toml::Value")]
struct Scalar(String);

impl From<toml::Value> for Scalar {
    fn from(value: toml::Value) -> Scalar {
        Scalar(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Pattern, String> {
        Regex::new(&pattern).map(Pattern).map_err(|error| bad_regex(&error))
    }
}

/// A number, a duration in seconds, or a size in bytes.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Scalar")]
struct Amount(f64);

fn amount(text: &str) -> Option<f64> {
    let bytes = || text.parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64() as f64);
    text.parse()
        .ok()
        .or_else(|| Span::parse(text).filter(|_| !text.ends_with('M')).map(Span::as_seconds))
        .or_else(bytes)
}

impl TryFrom<Scalar> for Amount {
    type Error = String;

    fn try_from(Scalar(text): Scalar) -> Result<Amount, String> {
        amount(&text)
            .map(Amount)
            .ok_or_else(|| format!("\"{text}\" is no number, duration or size; write one like 5, \"1.5s\" or \"2Gi\""))
    }
}

impl Test {
    pub fn asks_something(&self) -> bool {
        let of_text = self.equals.is_some() || self.not_equals.is_some() || self.matches.is_some();
        of_text || self.exists.is_some() || self.above.or(self.below).is_some() || self.older_than.is_some()
    }

    /// `value` is `None` for a field that is not there.
    pub fn holds(&self, value: Option<&str>, now: Time) -> bool {
        // Kubernetes writes `true` in a spec and "True" in a condition.
        let is = |Scalar(wanted): &Scalar| {
            value.is_some_and(|value| {
                value == wanted || (matches!(&**wanted, "true" | "false") && value.eq_ignore_ascii_case(wanted))
            })
        };
        let measured = || value.and_then(amount);
        self.equals.as_ref().is_none_or(is)
            && !self.not_equals.as_ref().is_some_and(is)
            && self.matches.as_ref().is_none_or(|Pattern(regex)| value.is_some_and(|value| regex.is_match(value)))
            && self.exists.is_none_or(|exists| exists == value.is_some())
            && self.above.is_none_or(|Amount(least)| measured().is_some_and(|amount| amount > least))
            && self.below.is_none_or(|Amount(most)| measured().is_some_and(|amount| amount < most))
            && self
                .older_than
                .is_none_or(|Duration(age)| value.and_then(Time::parse).is_some_and(|time| now - time > age))
    }
}
