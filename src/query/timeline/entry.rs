//! One thing that happened, in words, with what is needed to fold it into others.

use std::hash::Hash;

use itertools::Itertools;
use xxhash_rust::xxh3::Xxh3;

use crate::case::{Case, Event, Excerpt, Place, Signal};
use crate::layout::source;
use crate::parse::template;
use crate::query::order::Copies;
use crate::report::mask_secrets;
use crate::rules::Step;
use crate::signature::{Fields, Signature};
use crate::time::Time;
use crate::wording::{count, shorten};

/// The whole line is a citation away.
const LONGEST_TEXT: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tone {
    /// Nothing marks it out. It may fold into its neighbours.
    Routine,
    /// A warning or an error that no signature knows.
    Trouble,
    /// It is told in plain words, and keeps a row of its own.
    Known,
}

pub struct Entry {
    pub step: Step,
    pub tone: Tone,
    /// The same for a repeat about the same object.
    pub repeat: u64,
    /// The same for the like about any object.
    pub family: u64,
    /// The same for two copies of one log line.
    pub fingerprint: Option<u64>,
    /// How many different messages were folded into this one.
    pub others: usize,
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.digest()
}

/// What an audit record or its signal says.
pub struct Request<'a> {
    pub user: &'a str,
    pub verb: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub code: u16,
    pub message: &'a str,
}

impl<'a> Request<'a> {
    pub fn of_signal(signal: Signal<'a>) -> Request<'a> {
        let [user, verb, resource, subresource, namespace, name, code, message] =
            ["user", "verb", "resource", "subresource", "namespace", "name", "code", "message"]
                .map(|field| signal.get(field));
        Request { user, verb, resource, subresource, namespace, name, code: code.parse().unwrap_or(0), message }
    }
}

impl Entry {
    /// `about` tells it from the same words about another object.
    pub fn new(mut step: Step, tone: Tone, about: impl Hash) -> Entry {
        step.text = shorten(step.text.trim(), LONGEST_TEXT).split_whitespace().join(" ");
        // A request's ID need not hold a digit, by which a template tells what varies.
        let steady = step.text.split(' ').filter(|word| !word.starts_with("id=")).join(" ");
        let family = hash((&step.kind, &step.source, template::of(&steady)));
        Entry { repeat: hash((family, about)), family, step, tone, fingerprint: None, others: 0 }
    }

    pub fn known(signature: &Signature, fields: Fields, source: &str, at: Time, place: Place) -> Entry {
        let step = Step::new(&signature.name, source, at, signature.told(fields), place);
        let about = ["namespace", "pod", "node", "name"].map(|field| fields.get(field));
        Entry::new(step, Tone::Known, about)
    }

    /// Every signal that has plain words and passes `keep`.
    pub fn of_signals(case: &Case, excerpt: &Excerpt, keep: impl Fn(Signal) -> bool) -> Vec<Entry> {
        let told = case.signatures().all().iter().filter(|signature| !signature.says.is_empty());
        let signals = told.flat_map(|it| excerpt.signals(&it.name).into_iter().map(move |signal| (it, signal)));
        let entry = |(signature, signal): (&Signature, Signal)| {
            Entry::known(signature, signal.fields(), signal.source(), signal.at, signal.place).repeated_like(signal)
        };
        signals.filter(|(_, signal)| keep(*signal)).map(entry).collect()
    }

    pub fn of_event(event: Event, names_its_object: bool) -> Option<Entry> {
        let object = format!("{}/{}: ", event.object_kind.to_lowercase(), event.object_name);
        let text = format!("{}{}: {}", if names_its_object { &object } else { "" }, event.reason, event.text());
        let step = Step::of_events(if event.is_warning { "warning-event" } else { "event" }, &[event], text)?;
        let tone = if event.is_warning { Tone::Known } else { Tone::Routine };
        let entry = Entry::new(step, tone, (&event.object_namespace, object));
        Some(Entry { family: hash((&event.object_kind, &event.reason, event.is_warning)), ..entry })
    }

    /// `is_central` says that the request is for the object of the story, or for one of its pods.
    pub fn of_request(request: &Request, is_central: bool, at: Time, place: Place) -> Entry {
        let Request { user, verb, resource, subresource, namespace, name, code, message } = *request;
        let object = [resource, name, subresource].iter().filter(|part| !part.is_empty()).join("/");
        let action = if verb == "deletecollection" { "delete all" } else { verb };
        let user = user.strip_prefix("system:serviceaccount:").unwrap_or(user);
        let text = match code {
            400.. => format!("{action} {object} failed with {code} for {user}: {message}"),
            _ => format!("{action} {object}, by {user}"),
        };
        let tone = match code {
            // Controllers race each other and retry, and a namespace on its way out refuses Events.
            404 | 409 => Tone::Routine,
            400.. if resource != "events" => Tone::Trouble,
            ..400 if is_central && subresource != "status" && !matches!(verb, "get" | "list" | "watch") => Tone::Known,
            _ => Tone::Routine,
        };
        let about = (namespace, if is_central { name } else { "" });
        let family = hash((template::of(user), verb, resource, subresource, code));
        let entry =
            Entry::new(Step::new("request", source::AUDIT, at, text.trim_end_matches([':', ' ']), place), tone, ());
        Entry { family, repeat: hash((family, about)), ..entry }
    }

    pub fn repeated_like(mut self, signal: Signal) -> Entry {
        (self.step.count, self.step.until) = (signal.count(), Some(signal.until()).filter(|end| *end > signal.at));
        self
    }

    pub fn end(&self) -> Time {
        self.step.until.unwrap_or(self.step.at)
    }

    /// For the formats that travel, and so have their secrets masked as reports do.
    pub fn into_step(self) -> Step {
        let others =
            if self.others > 0 { format!("; and {}", count(self.others, "other message")) } else { String::new() };
        Step { text: mask_secrets(&self.step.text).into_owned() + &others, ..self.step }
    }
}

/// By time, with each line once.
pub fn in_order(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_by_key(|entry| (entry.step.at, entry.step.evidence.first().copied()));
    entries.dedup_by(|a, b| a.step.evidence == b.step.evidence && a.step.text == b.step.text);
    let mut copies = Copies::default();
    entries.retain(|Entry { step, fingerprint, .. }| {
        let line = step.evidence.first().zip(*fingerprint);
        line.is_none_or(|(place, fingerprint)| !copies.is_copy(Some(step.at), place.file, fingerprint))
    });
    entries
}
