//! The rules and signatures of one run: the built-in ones, and the user's.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Result, bail};
use itertools::Itertools;
use rayon::prelude::*;

use super::declared::{Declared, RuleFile};
use super::finish::excuse_passing;
use super::link::{self, Broken};
use crate::case::Case;
use crate::cluster::maintenance::Maintenance;
use crate::rules::{FAMILIES, Finding, Net, Reason, Reasons, Rule, UNKNOWN_REASON};
use crate::signature::{Signature, Signatures};
use crate::wording::nearest;

pub struct RuleSet {
    /// By name.
    pub rules: BTreeMap<String, AnyRule>,
    pub signatures: Arc<Signatures>,
    /// What is doubtful in the user's files, though they can be used.
    pub warnings: Vec<String>,
    fingerprint: u64,
}

pub enum AnyRule {
    Coded(&'static Rule),
    Net(&'static Net),
    /// With the user's file that it came from, if it is not built in.
    Declared(Box<Declared>, Option<String>),
}

impl RuleSet {
    pub fn built_in() -> RuleSet {
        let (rules, signatures) = built_in_parts();
        RuleSet { rules, signatures: Arc::new(Signatures::new(signatures)), warnings: Vec::new(), fingerprint: 0 }
    }

    /// The built-in rules with the user's files, less the rules that they or `disabled` turn off.
    ///
    /// A later release may add a rule or a signature under a name that a user's file already has. So that such a file
    /// keeps working, a user's rule replaces a built-in one, and a user's signatures are kept apart.
    pub fn with(files: Vec<RuleFile>, disabled: &[String]) -> Result<RuleSet> {
        let (mut rules, mut signatures) = built_in_parts();
        let fingerprint =
            xxhash_rust::xxh3::xxh3_64(files.iter().map(|file| &file.text).chain(disabled).join("\0").as_bytes());
        let own_signatures = check(&files, &signatures)?;
        let is_known = |name: &str| {
            rules.contains_key(name) || files.iter().flat_map(|file| &file.rules).any(|rule| rule.name() == name)
        };
        let unknown = |name: &str| {
            format!("no rule is named \"{name}\"{}; `mustread rules` lists them", nearest(name, rules.keys()))
        };
        if let Some(name) = disabled.iter().find(|name| !is_known(name)) {
            bail!(unknown(name));
        }
        if let Some((file, name)) =
            files.iter().find_map(|file| Some((file, file.disable.iter().find(|name| !is_known(name.get_ref()))?)))
        {
            return Err(file.error(name.span(), unknown(name.get_ref())));
        }
        let causes = files
            .iter()
            .flat_map(|file| file.rules.iter().flat_map(|rule| &rule.caused_by).map(move |name| (file, name)));
        let doubtful = causes.filter(|(_, name)| !is_known(name.get_ref()));
        let warnings =
            doubtful.map(|(file, name)| file.error(name.span(), unknown(name.get_ref())).to_string()).collect();
        let mut disabled = disabled.to_vec();
        for mut file in files {
            let taken = file.take_signatures(|name| {
                if own_signatures.iter().any(|own| own == name) { format!("user/{name}") } else { name.to_owned() }
            });
            signatures.retain(|known| !taken.iter().any(|new| new.name == known.name));
            signatures.extend(taken);
            disabled.extend(file.disable.into_iter().map(toml::Spanned::into_inner));
            rules.extend(
                file.rules
                    .into_iter()
                    .map(|rule| (rule.name().to_owned(), AnyRule::Declared(Box::new(rule), Some(file.name.clone())))),
            );
        }
        rules.retain(|name, _| !disabled.contains(name));
        Ok(RuleSet { rules, signatures: Arc::new(Signatures::new(signatures)), warnings, fingerprint })
    }

    /// Changes with the user's rule files and with the rules that are turned off.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// Every rule's findings, linked by cause and most important first.
    pub fn run(&self, case: &Case) -> Vec<Finding> {
        let rules = || self.rules.values().collect_vec().into_par_iter().with_max_len(1);
        let mut findings: Vec<_> = rules()
            .flat_map_iter(|rule| match rule {
                AnyRule::Coded(rule) => (rule.check)(case),
                AnyRule::Declared(rule, _) => rule.check(case),
                AnyRule::Net(_) => Vec::new(),
            })
            .collect();
        let maintenance = Maintenance::of(case);
        findings.iter_mut().for_each(|finding| excuse_passing(case, &maintenance, finding));
        for net in FAMILIES.iter().flat_map(|family| family.nets) {
            if let Some(AnyRule::Net(net)) = self.rules.get(net.name) {
                let caught = (net.check)(case, &Broken::by(&findings));
                findings.extend(caught);
            }
        }
        for Finding { rule, reason, .. } in
            findings.iter().filter(|it| cfg!(debug_assertions) && it.reason.word != UNKNOWN_REASON)
        {
            assert!(
                self.reasons(&self.rules[rule]).iter().any(|it| it.word == reason.word),
                "{rule} does not list {reason:?}"
            );
        }
        link::arrange(case, findings)
    }

    /// Each word that a rule can give, other than `unknown`, with its first meaning.
    pub fn reasons(&self, rule: &AnyRule) -> Vec<Reason> {
        let Reasons { own, tables } = match rule {
            AnyRule::Coded(rule) => rule.reasons,
            AnyRule::Net(net) => net.reasons,
            AnyRule::Declared(rule, _) => {
                return rule.reason.iter().map(|word| Reason::new(word, &rule.cause)).collect();
            }
        };
        let wordings = tables.iter().filter_map(|name| self.signatures.named(name)).flat_map(|table| &table.wordings);
        let tabled = wordings
            .filter_map(|it| Some(Reason::new(it.set.get("word")?, it.set.get("cause").or(it.set.get("reason"))?)));
        let all = own.iter().map(|(word, cause)| Reason::new(word, *cause)).chain(tabled);
        all.filter(|reason| reason.word != UNKNOWN_REASON).unique_by(|reason| reason.word.clone()).collect()
    }
}

fn built_in_files() -> Vec<RuleFile> {
    let texts = FAMILIES.iter().flat_map(|family| family.toml);
    texts.map(|text| RuleFile::parse("built in", (*text).to_owned()).expect("built-in TOML is valid")).collect()
}

fn built_in_parts() -> (BTreeMap<String, AnyRule>, Vec<Signature>) {
    let mut files = built_in_files();
    let signatures = files.iter_mut().flat_map(|file| file.take_signatures(str::to_owned)).collect();
    let declared = files
        .into_iter()
        .flat_map(|file| file.rules)
        .map(|rule| (rule.name().to_owned(), AnyRule::Declared(Box::new(rule), None)));
    let coded =
        FAMILIES.iter().flat_map(|family| family.rules).map(|rule| (rule.name.to_owned(), AnyRule::Coded(rule)));
    let nets = FAMILIES.iter().flat_map(|family| family.nets).map(|net| (net.name.to_owned(), AnyRule::Net(net)));
    (coded.chain(nets).chain(declared).collect(), signatures)
}

/// Checks the files, each alone and all together, and returns the names of their signatures.
fn check(files: &[RuleFile], built_in: &[Signature]) -> Result<Vec<String>> {
    let mut defined = HashMap::new();
    for file in files {
        let rules = file.rules.iter().map(|rule| ("rule", rule.name(), rule.name.span()));
        let signatures =
            file.signatures.iter().map(|signature| ("signature", signature.get_ref().name.as_str(), signature.span()));
        for (sort, name, span) in rules.chain(signatures) {
            if let Some(other) = defined.insert((sort, name), &file.name) {
                return Err(file.error(span, format!("the {sort} \"{name}\" is also defined in {other}; rename one")));
            }
        }
    }
    let own = || files.iter().flat_map(|file| &file.signatures).map(toml::Spanned::get_ref);
    files
        .iter()
        .try_for_each(|file| file.validate(|name| own().chain(built_in).find(|signature| signature.name == name)))?;
    Ok(own().map(|signature| signature.name.clone()).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn built_in_files_pass_the_checks_that_a_users_file_gets() {
        super::check(&super::built_in_files(), &[]).unwrap();
    }
}
