//! Replaces what identifies a customer with consistent pseudonyms, so that the story still reads.
//!
//! Nothing here uses rayon: callers hold a lock on the map, and a thread that waits for work could ask for it again.

mod known;
mod map;
mod restore;
mod shapes;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use regex::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::known::add_input;
use self::map::Class;
pub use self::map::Map;
pub use self::restore::restore;
use self::shapes::Found;
use super::Report;
use super::rewrite::rewrite;
use crate::case::{Case, kind};

/// A shorter name is replaced only as a whole word. A longer one is also found after an escape such as `\n` or `%2F`.
const SHORTEST_DISTINCT_NAME: usize = 8;

/// Calls its argument with every text of some data. It is called twice: to learn names, and to replace them.
pub type Texts<'a> = dyn FnMut(&mut dyn FnMut(&mut String)) + 'a;

#[derive(Default)]
pub struct Redaction {
    /// API groups, finalizers and the like. They look like hosts, and the story needs them.
    api_names: BTreeSet<String>,
    /// For the customer's own copy, which keeps the customer's names for things.
    is_for_people_only: bool,
}

impl Redaction {
    pub fn of_people(case: &Case, map: &mut Map) -> Redaction {
        known::people(case, map);
        Redaction { is_for_people_only: true, ..Redaction::default() }
    }

    /// Adds a case's own names to the map. It comes first, so that their numbers do not depend on the findings.
    pub fn learn(&mut self, case: &Case, map: &mut Map) {
        known::learn(case, map);
        let served = [kind::CRD, kind::API_SERVICE].into_iter().flat_map(|kind| case.unparsed_objects(kind));
        self.spare(served.map(|object| object.name()));
        self.api_names.extend(case.kinds().map(|kind| kind.group.to_owned()));
    }

    pub fn learn_report(&mut self, report: &Report, map: &mut Map) {
        known::learn_saved(report, map);
        let is_api_name =
            |kind: &str| ["CustomResourceDefinition", "APIService", "Finalizer", "Taint", "Webhook"].contains(&kind);
        let parties = report.findings.iter().flat_map(|finding| finding.culprits.iter().chain([&finding.subject]));
        self.spare(
            parties.filter(|object| is_api_name(&object.kind)).filter_map(|object| object.name.split('/').next()),
        );
    }

    /// Each name, and the group that it ends in.
    fn spare<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        let group = |name: &'a str| name.split_once('.').map(|(_, group)| group).filter(|group| group.contains('.'));
        self.api_names.extend(names.flat_map(|name| [name, group(name).unwrap_or(name)]).map(str::to_owned));
    }

    /// A copy of `data` with every string redacted. New pseudonyms join the map.
    pub fn apply<T: Serialize + DeserializeOwned>(&self, map: &mut Map, data: &T) -> Result<T> {
        let mut copy = None;
        self.apply_to(map, &mut |change| {
            copy = Some(rewrite(copy.as_ref().unwrap_or(data), |_, text| change(text)));
        })?;
        Ok(copy.expect("the texts were visited"))
    }

    pub fn apply_to(&self, map: &mut Map, texts: &mut Texts) -> Result<()> {
        let is_hidden = |class| !self.is_for_people_only || matches!(class, Class::User | Class::Email);
        texts(&mut |text| {
            // Before the cut, which takes away what follows a masked password.
            shapes::users(text).for_each(|user| known::add_person(map, user));
            if !self.is_for_people_only {
                drop_cut_names(text);
            }
            shapes::cloud_nodes(text).for_each(|node| known::add_node(map, "node", node, &[]));
            let domains = shapes::cluster_domains(text).filter(|domain| !self.api_names.contains(*domain));
            domains.for_each(|domain| known::add_domain(map, domain));
        });
        let is_name =
            |class| is_hidden(class) && !matches!(class, Class::Ipv4 | Class::Ipv6 | Class::Mac | Class::Host);
        let names = map.entries().filter(|(class, ..)| is_name(*class)).map(|(class, name, _)| (class, name));
        let (classes, names): (Vec<Class>, Vec<&str>) = names.flat_map(with_tails).unzip();
        let names = AhoCorasick::builder().ascii_case_insensitive(true).build(names)?;
        texts(&mut |text| {
            let found = names.find_overlapping_iter(&**text);
            let found = found.map(|name| Found { range: name.range(), class: classes[name.pattern()] });
            let mut found: Vec<Found> = found.filter(|name| stands_alone(text, name)).collect();
            let mut shaped = shapes::find(text);
            shaped.retain(|shape| is_hidden(shape.class) && !self.is_spared(text, shape, &found));
            found.append(&mut shaped);
            if !found.is_empty() {
                *text = replace(text, found, map);
            }
        });
        Ok(())
    }

    /// Whether a host is better told by its parts, as `etcd-<node>` and `api.<domain>` are, or is no host at all.
    fn is_spared(&self, text: &str, shape: &Found, names: &[Found]) -> bool {
        let ends_it = |name: &Found| {
            let labels = text.get(shape.range.start..name.range.start).unwrap_or_default();
            let is_standard = ["api.", "api-int.", "apps."].contains(&labels) || labels.ends_with(".apps.");
            (name.range.start..name.range.end).contains(&(shape.range.end - 1))
                && (name.class == Class::Node || (name.class == Class::Domain && is_standard))
        };
        let is_api_name =
            self.api_names.contains(&text[shape.range.clone()]) && !text[..shape.range.start].ends_with("://");
        shape.class == Class::Host && (is_api_name || names.iter().any(ends_it))
    }
}

pub fn add_word(map: &mut Map, word: &str) {
    // Matching ignores the case of ASCII letters only.
    let mut capitalised = word.to_lowercase();
    let initial = capitalised.ceil_char_boundary(1);
    capitalised.replace_range(..initial, &capitalised[..initial].to_uppercase());
    map.add(Class::Word, "", &[word, &word.to_lowercase(), &word.to_uppercase(), &capitalised]);
}

/// The kubelet keeps only the end of a long termination message, so a cluster's name may have lost its start unmarked.
fn with_tails((class, name): (Class, &str)) -> impl Iterator<Item = (Class, &str)> {
    let is_telling = move |tail: &&str| {
        class == Class::Cluster && tail.len() >= SHORTEST_DISTINCT_NAME && tail.contains(|c: char| c.is_ascii_digit())
    };
    let tails = name.char_indices().skip(1).map(move |(start, _)| &name[start..]).take_while(is_telling);
    std::iter::once(name).chain(tails).map(move |name| (class, name))
}

/// Half a name or address, where a long text was cut, would match nothing and so give itself away.
fn drop_cut_names(text: &mut String) {
    static CUT: LazyLock<Regex> = LazyLock::new(|| {
        let part = "[0-9A-Za-z]*[.@-][0-9A-Za-z.@-]*|[0-9a-f]+(?::[0-9a-f]*){2,}";
        Regex::new(&format!("(?:{part})…(?:{part})?|…(?:{part})")).expect("a valid pattern")
    });
    if text.contains('…') {
        *text = CUT.replace_all(text, "…").into_owned();
    }
}

fn stands_alone(text: &str, name: &Found) -> bool {
    let (before, word, after) = (&text[..name.range.start], &text[name.range.clone()], &text[name.range.end..]);
    let is_digit = |c: char| c.is_ascii_digit();
    match name.class {
        Class::Word => true,
        // As a file or a top folder. By itself it may be an ordinary word, as `nodes` and `must-gather` are.
        Class::Input => {
            !before.ends_with(|c: char| c.is_alphanumeric() || "/-_.".contains(c))
                && !after.starts_with(char::is_alphanumeric)
                && (word.contains('.') || after.starts_with('/') || word == text)
        }
        // `worker-1` is not in `worker-12`.
        _ if word.len() >= SHORTEST_DISTINCT_NAME => !(word.ends_with(is_digit) && after.starts_with(is_digit)),
        _ => {
            let follows_escape = ["\\n", "\\t", "%2F", "%3D"].iter().any(|escape| before.ends_with(escape));
            (follows_escape || !before.ends_with(char::is_alphanumeric)) && !after.starts_with(char::is_alphanumeric)
        }
    }
}

/// Of matches that overlap, the first and then the longest is replaced, and the rest of the others is dropped.
fn replace(text: &str, mut found: Vec<Found>, map: &mut Map) -> String {
    found.sort_by_key(|found| (found.range.start, std::cmp::Reverse(found.range.end), found.class));
    let (mut redacted, mut done) = (String::new(), 0);
    for Found { range, class } in found {
        if range.start >= done {
            redacted.push_str(&text[done..range.start]);
            redacted.push_str(&map.pseudonym(class, &text[range.clone()]));
        }
        done = done.max(range.end);
    }
    redacted + &text[done..]
}
