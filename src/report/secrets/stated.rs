//! Masks the output of a look-up, which can print a secret without the key that gives it away: `-o jsonpath` does.

use crate::report::rewrite::rewrite;
use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{MASK, is_word, mask_neighbours, mask_secrets};
use crate::case::{Case, Kind, kind};

/// Anything shorter would be found in other words.
const SHORTEST: usize = 6;
const CONTAINERS: [&str; 4] =
    ["spec.containers", "spec.initContainers", "spec.template.spec.containers", "spec.template.spec.initContainers"];

/// The secret values that cases state, to be masked wherever they stand.
pub struct Secrets(AhoCorasick);

fn is_secret(key: &str, value: &str) -> bool {
    let stated = format!("{key}={}", value.split_whitespace().next().unwrap_or_default());
    mask_secrets(&stated).starts_with(&format!("{key}={MASK}"))
}

fn values(case: &Case) -> Vec<String> {
    let mut values = Vec::new();
    // A password such as `postgres` is also the name of things that the story needs.
    let telling = |key: &str, value: &str| (is_secret(key, value) && !is_word(value)).then(|| value.trim().to_owned());
    for secret in case.objects(Kind::new("", "Secret")) {
        for (key, value) in secret.get("data").entries() {
            let decoded = STANDARD.decode(value.str()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            // `oc adm inspect` writes a value's length in its place.
            if !decoded.as_ref().is_some_and(|text| text.ends_with(" bytes long")) {
                values.extend(decoded.and_then(|text| telling(key, &text)).into_iter().chain([value.str().to_owned()]));
            }
        }
        values.extend(secret.get("stringData").entries().map(|(_, value)| value.str().trim().to_owned()));
    }
    let workloads = [kind::POD]
        .into_iter()
        .chain(kind::WORKLOADS.iter().flat_map(|name| case.kinds_named(name)))
        .flat_map(|kind| case.objects(kind));
    let containers = workloads.flat_map(|workload| CONTAINERS.iter().flat_map(move |path| workload.get(path).items()));
    let variables = containers.flat_map(|container| container.key("env").items());
    values.extend(variables.filter_map(|variable| telling(variable.key("name").str(), variable.key("value").str())));
    values
}

impl Secrets {
    pub fn of(cases: &[&Case]) -> Result<Secrets> {
        let values = cases.iter().flat_map(|case| values(case)).filter(|value| value.len() >= SHORTEST);
        Ok(Secrets(AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(values)?))
    }

    fn mask_stated(&self, text: &str) -> String {
        let mut masked = String::new();
        self.0.replace_all_with(text, &mut masked, |_, _, masked| {
            masked.push_str(MASK);
            true
        });
        masked
    }

    /// A copy of a report, or of a part of one, which has been masked by form already.
    pub fn mask_data<T: Serialize + DeserializeOwned>(&self, data: &T) -> T {
        rewrite(data, |_, text| *text = self.mask_stated(text))
    }

    pub fn mask_text(&self, text: &str) -> String {
        let mut lines: Vec<String> = self.mask_stated(text).split('\n').map(str::to_owned).collect();
        mask_neighbours(&mut lines, false);
        lines.join("\n")
    }

    /// `key` is the name under which the value stands.
    pub fn mask_json(&self, key: &str, value: &mut Value) {
        match value {
            Value::String(text) if is_secret(key, text) => MASK.clone_into(text),
            Value::String(text) => *text = self.mask_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json("", item)),
            Value::Object(fields) => {
                let variable = fields.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
                for (key, value) in fields {
                    self.mask_json(if key == "value" { &variable } else { key }, value);
                }
            }
            _ => {}
        }
    }
}
