//! A signal's named values, packed into one string. Some names have a meaning: they say which object is meant.

use crate::parse::shared::Shared;
use crate::wording::{inert, shorten};

const AFTER_NAME: char = '\x1f';
const AFTER_VALUE: char = '\x1e';
/// A value is for joining and for telling. The whole line is always a citation away.
const LONGEST_VALUE: usize = 1500;
const OBJECT_FIELDS: [&str; 9] = ["namespace", "pod", "node", "kind", "name", "uid", "container_id", "resource", "key"];

#[derive(Clone, Debug, Default)]
pub struct FieldList(String);

#[derive(Clone, Copy, Debug)]
pub struct Fields<'a>(pub &'a str);

impl<'a> Fields<'a> {
    pub fn iter(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            // Names are a few bytes long, so a plain loop beats setting up a search.
            let name_end = rest.bytes().position(|byte| byte == AFTER_NAME as u8)?;
            let value_end = memchr::memchr(AFTER_VALUE as u8, rest.as_bytes())?;
            let field = (&rest[..name_end], rest.get(name_end + 1..value_end)?);
            rest = &rest[value_end + 1..];
            Some(field)
        })
    }

    /// Empty if there is no such field.
    pub fn get(self, name: &str) -> &'a str {
        // Rules ask this of every signal, so other fields are passed over without being split.
        let (bytes, mut start) = (self.0.as_bytes(), 0);
        while let Some(length) = memchr::memchr(AFTER_VALUE as u8, &bytes[start..]) {
            let field = &bytes[start..start + length];
            if field.get(name.len()) == Some(&(AFTER_NAME as u8)) && field.starts_with(name.as_bytes()) {
                return &self.0[start + name.len() + 1..start + length];
            }
            start += length + 1;
        }
        ""
    }

    /// Identifies the object that the signal names. Zero if it names none.
    pub fn object_hash(self) -> u64 {
        let named = self.iter().filter(|(field, _)| OBJECT_FIELDS.contains(field));
        named.fold(0, |hash, (_, value)| xxhash_rust::xxh3::xxh3_64_with_seed(value.as_bytes(), hash))
    }
}

impl FieldList {
    /// Adds a field. `pod` may be in any of the kubelet's forms, and `container_id` may name its runtime.
    pub fn add(&mut self, name: &str, value: &str) {
        match name {
            "pod" => self.add_pod(value),
            "container_id" => self.push(name, value.rsplit('/').next().unwrap_or(value)),
            "pods" => self.push(name, value),
            _ => {
                self.push(name, &if value.len() > LONGEST_VALUE { shorten(value, LONGEST_VALUE) } else { value.into() })
            }
        }
    }

    /// `name`, `namespace/name`, `namespace/name:uid` or `name_namespace(uid)`.
    fn add_pod(&mut self, pod: &str) {
        let (names, uid) = pod.split_once(['(', ':']).unwrap_or((pod, ""));
        let (namespace, name) = names
            .split_once('/')
            .or_else(|| names.split_once('_').map(|(name, namespace)| (namespace, name)))
            .unwrap_or(("", names));
        self.push("namespace", namespace);
        self.push("pod", name);
        self.push("uid", uid.split(')').next().unwrap_or_default());
    }

    fn push(&mut self, name: &str, value: &str) {
        if value.is_empty() {
            return;
        }
        // Room for the usual few fields at once.
        self.0.reserve((name.len() + value.len() + 2).max(if self.0.is_empty() { 256 } else { 0 }));
        self.0.push_str(name);
        self.0.push(AFTER_NAME);
        if memchr::memchr3(AFTER_NAME as u8, AFTER_VALUE as u8, b'`', value.as_bytes()).is_some() {
            self.0.push_str(&inert(value).replace([AFTER_NAME, AFTER_VALUE], " "));
        } else {
            self.0.push_str(value);
        }
        self.0.push(AFTER_VALUE);
    }

    pub fn fields(&self) -> Fields<'_> {
        Fields(&self.0)
    }

    pub fn get(&self, name: &str) -> &str {
        self.fields().get(name)
    }

    /// One list for each pod of a `pods` field, or else this one.
    pub fn for_each_pod(self, mut each: impl FnMut(FieldList)) {
        let pods = self.get("pods");
        if pods.is_empty() {
            return each(self);
        }
        for pod in pods.split([' ', ',', '"', '[', ']']).filter(|pod| !pod.is_empty()) {
            let mut list = FieldList::default();
            list.add_pod(pod);
            self.fields().iter().filter(|(name, _)| *name != "pods").for_each(|(name, value)| list.push(name, value));
            each(list);
        }
    }

    pub fn into_packed(self) -> Shared {
        self.0.as_str().into()
    }
}
