//! Which pseudonym stands for what. This is also the format of a `--redact-map` file.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    Node,
    Domain,
    Cluster,
    ClusterId,
    Host,
    User,
    Email,
    Ipv4,
    Ipv6,
    Mac,
    Word,
    Input,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Map {
    version: u32,
    /// By class, then by the original in lower case. Several names of one node share a pseudonym.
    pseudonyms: BTreeMap<Class, BTreeMap<String, String>>,
    /// The last number given out in each class. Numbers in an edited file need not be in order.
    #[serde(skip)]
    numbers: BTreeMap<Class, usize>,
}

impl Default for Map {
    fn default() -> Map {
        Map { version: VERSION, pseudonyms: BTreeMap::new(), numbers: BTreeMap::new() }
    }
}

impl Map {
    pub fn parse(json: &[u8]) -> Result<Map> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Versioned { version } = serde_json::from_slice(json)?;
        ensure!(version == VERSION, "its version is {version}, and this mustread reads version {VERSION}");
        let mut map: Map = serde_json::from_slice(json)?;
        let number = |pseudonym: &String| {
            pseudonym.rsplit(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<u32>().ok())
        };
        for (class, known) in &mut map.pseudonyms {
            map.numbers.insert(*class, known.values().filter_map(number).max().unwrap_or(0) as usize);
            let named = std::mem::take(known).into_iter().filter(|(original, _)| !original.is_empty());
            known.extend(named.map(|(original, pseudonym)| (original.to_ascii_lowercase(), pseudonym)));
        }
        Ok(map)
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    pub fn entries(&self) -> impl Iterator<Item = (Class, &str, &str)> {
        self.pseudonyms.iter().flat_map(|(class, known)| known.iter().map(|(from, to)| (*class, &**from, &**to)))
    }

    pub fn get(&self, class: Class, original: &str) -> Option<&String> {
        self.pseudonyms.get(&class)?.get(&original.to_ascii_lowercase())
    }

    pub fn pseudonym(&mut self, class: Class, original: &str) -> String {
        self.add(class, "node", &[original])
    }

    /// What each pseudonym stands for, longest first.
    pub fn originals(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut originals = BTreeMap::<_, Vec<_>>::new();
        self.entries().for_each(|(_, original, pseudonym)| originals.entry(pseudonym).or_default().push(original));
        originals.values_mut().for_each(|names| names.sort_by_key(|name| std::cmp::Reverse(name.len())));
        originals
    }

    /// One pseudonym for all the names of a thing, unless it has one. A node's starts with its `role`.
    pub fn add(&mut self, class: Class, role: &str, names: &[&str]) -> String {
        let name = names.first().copied().unwrap_or_default();
        let pseudonym = self.get(class, name).cloned().unwrap_or_else(|| self.next(class, role, name));
        let known = self.pseudonyms.entry(class).or_default();
        for name in names.iter().filter(|name| !name.is_empty()) {
            known.entry(name.to_ascii_lowercase()).or_insert_with(|| pseudonym.clone());
        }
        pseudonym
    }

    fn next(&mut self, class: Class, role: &str, original: &str) -> String {
        let number = self.numbers.entry(class).or_default();
        *number += 1;
        match class {
            // Not `master-1`, which is often another node's real name.
            Class::Node => format!("{role}-n{number}"),
            Class::Domain => format!("domain-{number}.example"),
            // Reports that are redacted apart still tell one cluster from another. An ID is too random to guess.
            Class::ClusterId => {
                let hash: String = Sha256::digest(original).iter().take(6).map(|byte| format!("{byte:02x}")).collect();
                format!("id-{hash}")
            }
            _ => format!("{}-{number}", format!("{class:?}").to_lowercase()),
        }
    }
}
