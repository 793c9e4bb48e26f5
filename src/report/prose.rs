//! The wording that all formats share, and the commands within a sentence.

use itertools::Itertools;

use super::model::{Cluster, Coverage, Finding, Lead, Pods, Step};
use crate::case::ObjectRef;
use crate::layout::source;
use crate::time::{Span, Time};
use crate::wording::{count, list, printable, times};

/// Backticks around anything else may come from the archive, so they stay as they are.
const PROGRAMS: &[&str] = &[
    "mustread",
    "oc",
    "kubectl",
    "etcdctl",
    "crictl",
    "journalctl",
    "systemctl",
    "chronyc",
    "openssl",
    "skopeo",
    "ssh",
];
pub const MOST_NAMES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Words(&'a str),
    Command(&'a str),
}

/// A sentence, split at its commands. A backtick within a command's quotes does not end it.
pub fn pieces(sentence: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (tick, _) in sentence.match_indices('`') {
        let rest = &sentence[tick + 1..];
        let names_program = |program: &&str| rest.strip_prefix(program).is_some_and(|rest| rest.starts_with(' '));
        if tick >= done
            && PROGRAMS.iter().any(names_program)
            && let Some(end) = end_of_command(rest)
        {
            pieces.extend([Piece::Words(&sentence[done..tick]), Piece::Command(&rest[..end])]);
            done = tick + end + 2;
        }
    }
    pieces.push(Piece::Words(&sentence[done..]));
    pieces.retain(|piece| *piece != Piece::Words(""));
    pieces
}

fn end_of_command(text: &str) -> Option<usize> {
    let (mut quote, mut chars) = (None, text.char_indices());
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (None, '`') => return Some(at),
            (None | Some('"'), '\\') => _ = chars.next(),
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            _ => {}
        }
    }
    None
}

/// Archive text on one line, with nothing in it that acts.
pub fn one_line(text: &str) -> String {
    printable(&text.replace(['\n', '\t'], " ")).into_owned()
}

/// `2024-03-05 15:00:00`
pub fn date_and_time(time: Time) -> String {
    time.format("%Y-%m-%d %H:%M:%S")
}

/// `2024-03-05 14:10 to 15:00`, with the second date only where it differs.
pub fn period(from: Time, to: Time) -> String {
    let (day, first, last) = ("%Y-%m-%d", from.format("%Y-%m-%d %H:%M"), to.format("%Y-%m-%d %H:%M"));
    match from.format(day) == to.format(day) {
        _ if first == last => first,
        true => format!("{first} to {}", to.format("%H:%M")),
        false => format!("{first} to {last}"),
    }
}

pub fn short_source(name: &str) -> &str {
    match name {
        source::CONTROLLER_MANAGER => "kcm",
        source::API_SERVER => "apiserver",
        source::SCHEDULER => "scheduler",
        other => other,
    }
}

/// `pod/a, pod/b and 38 more in shop`
pub fn objects(objects: &[ObjectRef], most: usize) -> String {
    let name = |object: &ObjectRef| format!("{}/{}", object.kind.to_lowercase(), object.name);
    match objects.iter().map(|object| object.namespace()).all_equal_value() {
        Ok(namespace) if !namespace.is_empty() && objects.len() > 1 => {
            format!("{} in {namespace}", list(objects.iter().map(name), most))
        }
        _ => list(objects.iter().map(ObjectRef::to_string), most),
    }
}

impl Cluster {
    pub fn heading(&self) -> String {
        self.name.as_ref().map_or("Cluster report".to_owned(), |name| format!("Cluster {name}"))
    }

    /// Versions and platform.
    pub fn identity(&self) -> Vec<String> {
        let labelled = |label: &str, value: &Option<String>| value.as_ref().map(|value| format!("{label}{value}"));
        let kubernetes = labelled("Kubernetes ", &self.kubernetes_version);
        let platform =
            self.platform.clone().map(|it| if it == "None" { "no platform integration".to_owned() } else { it });
        let from = self.updating_from.as_ref().map(|version| format!("{version} → ")).unwrap_or_default();
        [labelled(&format!("OpenShift {from}"), &self.version), kubernetes, platform].into_iter().flatten().collect()
    }

    pub fn gathered(&self) -> Option<String> {
        self.gathered_at.map(|time| format!("gathered {} UTC", date_and_time(time)))
    }

    /// A label and a phrase for each of nodes, operators and pods that was collected.
    pub fn health(&self) -> Vec<(&'static str, String)> {
        let named = |state: &str, names: &[String]| {
            if names.is_empty() { String::new() } else { format!("; {state}: {}", list(names, MOST_NAMES)) }
        };
        let nodes = self.nodes.as_ref().map(|nodes| {
            ("Nodes", format!("{} of {} ready{}", nodes.ready, nodes.total, named("not ready", &nodes.not_ready)))
        });
        let operators = self.operators.as_ref().map(|operators| {
            let faults = named("unavailable", &operators.unavailable) + &named("degraded", &operators.degraded);
            let faults = if faults.is_empty() { ", none degraded or unavailable" } else { &faults };
            ("Operators", format!("{}{faults}{}", operators.total, named("progressing", &operators.progressing)))
        });
        let pods = self.pods.as_ref().map(|pods| ("Pods", pods.phrase()));
        [nodes, operators, pods].into_iter().flatten().collect()
    }
}

impl Pods {
    pub fn phrase(&self) -> String {
        let phases = self.by_phase.iter().map(|(phase, number)| format!("{number} {phase}")).join(", ");
        format!("{} ({phases}), {}", self.total, count(self.restarts as usize, "restart"))
    }
}

impl Finding {
    pub fn trigger_sentence(&self) -> Option<String> {
        let change = self.trigger.as_ref()?;
        let when = change.at.map(|at| format!("At {} UTC, ", date_and_time(at))).unwrap_or_default();
        Some(format!("{when}{}.", change.text.trim_end_matches('.')))
    }

    /// Its culprits and victims, where they say more than its subject does.
    pub fn parties(&self) -> Vec<(&'static str, &[ObjectRef])> {
        let says_more = |(_, objects): &(&str, &[ObjectRef])| objects.iter().any(|object| *object != self.subject);
        [("Culprits", &*self.culprits), ("Affected", &*self.affected)].into_iter().filter(says_more).collect()
    }

    pub fn advice(&self) -> impl Iterator<Item = (&'static str, &[String])> {
        [("Ruled out", &*self.ruled_out), ("Next", &*self.next_steps), ("Missing", &*self.missing)]
            .into_iter()
            .filter(|(_, sentences)| !sentences.is_empty())
    }
}

impl Step {
    pub fn offset(&self) -> String {
        Span::from_seconds(self.offset_seconds).offset_label()
    }

    /// `16 times over 4m45s`, for a step that repeats or lasts.
    pub fn repeats(&self) -> Option<String> {
        let lasted = self.duration_seconds.filter(|seconds| *seconds >= 1.0).map(Span::from_seconds);
        match (self.count, lasted) {
            (..=1, None) => None,
            (..=1, Some(span)) => Some(format!("for {span}")),
            (count, None) => Some(times(count)),
            (count, Some(span)) => Some(format!("{} over {span}", times(count))),
        }
    }

    pub fn text_with_repeats(&self) -> String {
        self.repeats().map_or_else(|| self.text.clone(), |repeats| format!("{} ({repeats})", self.text))
    }
}

impl Lead {
    /// How often, when, and why it is shown.
    pub fn circumstances(&self) -> String {
        let when = self.from.zip(self.to).map(|(from, to)| format!(", {}", period(from, to))).unwrap_or_default();
        format!("{}{when}; {}", times(self.count), self.reason)
    }
}

/// One source's logs on all nodes together.
pub struct SourceSpan<'a> {
    pub source: &'a str,
    pub nodes: usize,
    pub span: Option<(Time, Time)>,
}

impl Coverage {
    pub fn by_source(&self) -> Vec<SourceSpan<'_>> {
        let sources = self.sources.chunk_by(|a, b| a.source == b.source).map(|logs| SourceSpan {
            source: &logs[0].source,
            nodes: logs.iter().filter(|log| log.node.is_some()).count(),
            span: logs.iter().filter_map(|log| log.from).min().zip(logs.iter().filter_map(|log| log.to).max()),
        });
        sources.collect()
    }
}
