//! One case with its findings, for every front end. Nothing here parses arguments or prints.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use crate::archive::Input;
use crate::case::{Case, Settings};
use crate::index::cache::Cache;
use crate::index::{Index, Options};
use crate::report::{self, Report};
use crate::rules::{Finding, RuleSet, Scope};

/// How a case is opened, and who hears of it.
pub struct Opening<'a> {
    pub settings: Settings,
    pub uses_cache: bool,
    /// Hears of each run of bytes that is read.
    pub progress: &'a (dyn Fn(u64) + Sync),
    pub warn: &'a (dyn Fn(&str) + Sync),
}

pub struct Investigation {
    pub case: Case,
    pub rules: Arc<RuleSet>,
    findings: OnceLock<Vec<Finding>>,
}

impl Investigation {
    pub fn open(inputs: &[Input], rules: &Arc<RuleSet>, opening: &Opening) -> Result<Investigation> {
        // A cache that cannot be written fails the same way for each store.
        let warned = Mutex::new(HashSet::new());
        let warn = &|warning: &str| {
            if warned.lock().is_ok_and(|mut warned| warned.insert(warning.to_owned())) {
                (opening.warn)(warning);
            }
        };
        let cache =
            opening.uses_cache.then(Cache::locate).and_then(|it| it.inspect_err(|error| warn(&error.to_string())).ok());
        cache.iter().for_each(Cache::expire);
        let (signatures, limits) = (&rules.signatures, opening.settings.limits);
        let options = Options { signatures, limits, cache: cache.as_ref(), progress: opening.progress, warn };
        let indexes = inputs.iter().map(|input| Index::open(input, &options)).collect::<Result<_>>()?;
        let case = Case::new(indexes, Arc::clone(signatures), &opening.settings)?;
        case.require_usable()?;
        case.require_one_cluster()?;
        Ok(Investigation { case, rules: Arc::clone(rules), findings: OnceLock::new() })
    }

    /// Linked by cause, and most important first.
    pub fn findings(&self) -> &[Finding] {
        // The rules run on rayon, which must not happen while the lock is held.
        self.findings.get().unwrap_or_else(|| {
            let findings = self.rules.run(&self.case);
            self.findings.get_or_init(|| findings)
        })
    }

    pub fn report(&self, scope: &Scope) -> Report {
        report::assemble(&self.case, || self.findings(), scope)
    }
}
