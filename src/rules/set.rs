//! The rules and signatures of one run.

use std::sync::Arc;

use rayon::prelude::*;
use serde::Deserialize;

use super::{FAMILIES, Finding, Rule, link};
use crate::case::Case;
use crate::signature::{Signature, Signatures};

pub struct RuleSet {
    pub rules: Vec<&'static Rule>,
    pub signatures: Arc<Signatures>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    signature: Vec<Signature>,
}

impl RuleSet {
    pub fn built_in() -> RuleSet {
        let files = FAMILIES
            .iter()
            .flat_map(|family| family.toml)
            .map(|text| toml::from_str::<File>(text).expect("built-in TOML is valid"));
        let signatures = Arc::new(Signatures::new(files.flat_map(|file| file.signature).collect()));
        RuleSet { rules: FAMILIES.iter().flat_map(|family| family.rules).collect(), signatures }
    }

    /// Every rule's findings, linked by cause and most important first.
    pub fn run(&self, case: &Case) -> Vec<Finding> {
        link::arrange(self.rules.par_iter().with_max_len(1).flat_map_iter(|rule| (rule.check)(case)).collect())
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::RuleSet;

    #[test]
    fn built_in_signatures_are_unique_and_compile() {
        let set = RuleSet::built_in();
        assert_eq!(set.signatures.all().iter().map(|signature| &signature.name).duplicates().collect_vec(), [""; 0]);
        for wording in set.signatures.all().iter().flat_map(|signature| &signature.wordings) {
            assert!(wording.compiled().is_none_or(Result::is_ok), "{:?}", wording.compiled());
        }
    }
}
