//! One built-in rule by itself, for a caller that asks its question and no other.

use crate::case::Case;
use crate::rules::{FAMILIES, Finding, Rule};

impl Rule {
    /// Its findings, not linked to any others.
    pub fn run_alone(name: &str, case: &Case) -> Vec<Finding> {
        let rule = FAMILIES.iter().flat_map(|family| family.rules).find(|rule| rule.name == name);
        debug_assert!(rule.is_some(), "no rule is named {name}");
        rule.map(|rule| (rule.check)(case)).unwrap_or_default()
    }
}
