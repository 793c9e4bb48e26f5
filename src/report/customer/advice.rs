//! A finding's advice, for a reader who has the cluster and not this program.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::regex;
use serde::Deserialize;

use crate::report::model::Finding;
use crate::report::prose::{Piece, pieces};

#[derive(Deserialize)]
struct Prevention {
    /// Rules, or `rule/reason` where the reason calls for other advice.
    rules: Vec<String>,
    advice: String,
}

static PREVENTION: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let file: HashMap<String, Vec<Prevention>> =
        toml::from_str(include_str!("prevention.toml")).expect("a valid table");
    let entries = file.into_values().flatten();
    entries.flat_map(|it| it.rules.into_iter().map(move |rule| (rule, it.advice.clone()))).collect()
});

pub fn prevention(finding: &Finding) -> Vec<String> {
    let keys = [format!("{}/{}", finding.rule, finding.reason), finding.rule.clone(), "*".to_owned()];
    let review = finding.trigger.as_ref().map(|_| {
        "Try a change of this kind on a test cluster first, and check what depends on the object before and after it.".to_owned()
    });
    keys.iter().find_map(|key| PREVENTION.get(key)).cloned().into_iter().chain(review).collect()
}

/// The sentence without our commands. None if it only leads to one of them.
pub fn for_customer(sentence: &str) -> Option<String> {
    let ours = pieces(sentence).into_iter().find_map(|piece| match piece {
        Piece::Command(command) => command.strip_prefix("mustread "),
        Piece::Words(_) => None,
    });
    let Some(command) = ours else { return Some(sentence.to_owned()) };
    let words = sentence.split("`mustread ").next()?.trim_end();
    // A look at an object only supports the advice before it. A search of the archive is the advice, and is ours to do.
    let is_support = regex!("^(?:get|describe|logs) ").is_match(command);
    words.strip_suffix(':').filter(|_| is_support).map(|words| format!("{words}."))
}

/// A gap without the sentence that asks for a command, which the closing block holds.
pub fn without_request(gap: &str) -> Option<String> {
    let sentences = gap.split_inclusive(". ").take_while(|sentence| !sentence.contains('`')).join("");
    Some(sentences.trim_end().to_owned()).filter(|kept| !kept.is_empty()).or_else(|| for_customer(gap))
}

#[cfg(test)]
mod tests {
    use super::PREVENTION;
    use crate::rules::RuleSet;

    #[test]
    fn every_entry_is_for_a_rule_that_exists() {
        let rules = RuleSet::with(Vec::new(), &[]).unwrap();
        for key in PREVENTION.keys().filter(|key| *key != "*") {
            assert!(rules.rules.contains_key(key.split('/').next().unwrap()), "{key}");
        }
    }
}
