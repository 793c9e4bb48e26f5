//! One case with its findings, for every front end. Nothing here parses arguments or prints.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::archive::Input;
use crate::case::{Case, ObjectRef, Settings};
use crate::cluster::change::{Change, Changes};
use crate::index::cache::Cache;
use crate::index::memo::Memos;
use crate::index::{Index, Options};
use crate::query::View;
use crate::query::why::Why;
use crate::report::html::Exhibits;
use crate::report::{self, Report};
use crate::rules::{Finding, RuleSet, Scope, Window};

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
    memos: Option<Memos>,
    findings: OnceLock<Vec<Finding>>,
    changes: OnceLock<Vec<Change>>,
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
        let settings = format!("{} {:?}", rules.fingerprint(), opening.settings.test_zone);
        let memos = cache.and_then(|cache| Memos::of(cache, case.indexes(), &settings));
        Ok(Investigation { case, rules: Arc::clone(rules), memos, findings: OnceLock::new(), changes: OnceLock::new() })
    }

    /// From the cache, or else worked out and kept there.
    fn remembered<T: Serialize + Deserialize<'static>>(&self, topic: &str, work: impl FnOnce() -> T) -> T {
        self.memos.as_ref().and_then(|memos| memos.recall(topic)).unwrap_or_else(|| {
            let value = work();
            self.memos.as_ref().filter(|_| self.case.check().is_ok()).and_then(|memos| memos.keep(topic, &value));
            value
        })
    }

    /// Linked by cause, and most important first.
    pub fn findings(&self) -> &[Finding] {
        once(&self.findings, || self.remembered("findings", || self.rules.run(&self.case)))
    }

    /// Every change that somebody meant, oldest first.
    pub fn changes(&self) -> &[Change] {
        let all = || {
            let changes = Changes::of_intent(&self.case);
            changes.of_all(&changes.objects(|_, _, _| true), |_| true)
        };
        once(&self.changes, || self.remembered("changes", all))
    }

    /// What the page shows besides the report.
    pub fn exhibits(&self, report: &Report) -> Exhibits {
        let view = View::new(&self.case, Window::default(), TimeZone::UTC, &|_| {}, &Ok);
        let main_cause = report::main_fault(&report.findings).and_then(|(root, effect)| {
            let at = effect.began_at.filter(|_| effect.status.is_over());
            let ask = |object: &ObjectRef| {
                let why =
                    Why { object: (object.kind.clone(), object.name.clone()), namespace: object.namespace.clone(), at };
                // An object may have a second fault, and `why` may tell that one.
                why.answer(&view, self.findings())
                    .ok()
                    .filter(|it| it.chain.len() > 1 && it.findings.contains(&root.id))
            };
            ask(&effect.subject).or_else(|| ask(&root.subject))
        });
        Exhibits::gather(&self.case, report, main_cause, || self.changes())
    }

    pub fn report(&self, scope: &Scope) -> Report {
        let assemble = || report::assemble(&self.case, || self.findings(), scope);
        if scope.namespace.is_none() && scope.window.is_open() {
            self.remembered("report", assemble)
        } else {
            assemble()
        }
    }
}

/// `work` runs on rayon, which must not happen while the cell's lock is held.
fn once<T>(cell: &OnceLock<Vec<T>>, work: impl FnOnce() -> Vec<T>) -> &[T] {
    cell.get().unwrap_or_else(|| {
        let value = work();
        cell.get_or_init(|| value)
    })
}
