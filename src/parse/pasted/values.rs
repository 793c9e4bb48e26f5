//! How `describe` and `get` print values, read back into the API's forms.

use regex::regex;
use serde_json::{Value as Json, json};

use super::outline::{self, Entry, is_none};
use crate::parse::document::Tree;
use crate::time::{Span, Time, stamp};

/// A label or a column, where in the object it goes, and how it is read. A slash in the label leads to an entry beneath.
pub type Field = (&'static str, &'static str, fn(&Entry) -> Tree);

/// An empty label reads the entry itself.
pub fn read(entry: &Entry, fields: &[Field]) -> Tree {
    let mut tree = Tree::default();
    for (label, path, reader) in fields {
        if let Some(field) = if label.is_empty() { Some(entry) } else { entry.child(label) } {
            tree.set(path, reader(field));
        }
    }
    tree
}

/// Null for `<none>` and the like.
pub fn shown(value: &str) -> Option<&str> {
    Some(value).filter(|value| !is_none(value))
}

/// A port or an amount that may be a number, a name or a percentage.
pub fn number_or_text(value: &str) -> Json {
    value.parse::<i64>().map_or_else(|_| json!(shown(value)), Json::from)
}

pub fn text(entry: &Entry) -> Tree {
    let lines: Vec<&str> = entry.values().into_iter().map(|(_, line)| line).collect();
    entry.tree(shown(&lines.join("\n")))
}

pub fn first_word(entry: &Entry) -> Tree {
    entry.tree(entry.value.split_whitespace().next().and_then(shown))
}

pub fn number(entry: &Entry) -> Tree {
    entry
        .tree(entry.value.split(|c: char| !c.is_ascii_digit() && c != '-').next().and_then(|it| it.parse::<i64>().ok()))
}

pub fn boolean(entry: &Entry) -> Tree {
    entry.tree(entry.value.to_ascii_lowercase().parse::<bool>().ok())
}

/// `Mon, 31 Mar 2025 10:00:00 +0200`, Go's own form, or `3 days ago`.
pub fn time(entry: &Entry) -> Tree {
    let of_mail = || jiff::fmt::rfc2822::parse(entry.value).ok().map(|it| Time(it.timestamp().as_microsecond()));
    match stamp::iso(entry.value.as_bytes()).and_then(|(stamp, _)| stamp.utc()).or_else(of_mail) {
        Some(time) => entry.tree((time.0 > 0).then(|| time.to_string())),
        None => Tree::ago(entry.at, entry.value.strip_suffix(" ago").and_then(age)),
    }
}

/// `2m10s`, `5d3h`, systemd's `1h 4min`, or `3 days`.
pub fn age(text: &str) -> Option<Span> {
    let part = |found: regex::Captures| {
        let seconds = match &found[2] {
            "ms" | "us" => 0,
            unit if unit.starts_with("mo") => 30 * 86_400,
            unit => {
                [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 7 * 86_400), ('y', 365 * 86_400)]
                    .into_iter()
                    .find(|(letter, _)| unit.starts_with(*letter))?
                    .1
            }
        };
        Some(found[1].parse::<i64>().ok()? * seconds)
    };
    let parts: Option<Vec<i64>> = regex!(r"([0-9]{1,4}) ?([a-z]+)").captures_iter(text).take(4).map(part).collect();
    // An age of centuries counts from Go's zero time.
    let seconds = parts.filter(|parts| !parts.is_empty())?.into_iter().sum();
    (seconds < 20 * 365 * 86_400).then(|| Span::seconds(seconds))
}

pub fn ago(entry: &Entry) -> Tree {
    Tree::ago(entry.at, age(entry.value))
}

/// A line for each item.
pub fn lines(entry: &Entry) -> Tree {
    Tree::list(entry.at, entry.values().into_iter().map(|(at, line)| Tree::new(at, line)))
}

/// Each word of `a,b`, `[a b]` or several lines, read by `item`.
pub fn each_word(entry: &Entry, item: impl Fn(&str) -> Json) -> Tree {
    let words =
        entry.values().into_iter().flat_map(|(at, line)| line.split([',', ' ', '[', ']']).map(move |it| (at, it)));
    Tree::list(entry.at, words.filter(|(_, word)| !is_none(word)).map(|(at, word)| Tree::new(at, item(word))))
}

pub fn words(entry: &Entry) -> Tree {
    each_word(entry, |word| json!(word))
}

pub fn names(entry: &Entry) -> Tree {
    each_word(
        entry,
        |name| if name.starts_with('(') || name.ends_with(')') { Json::Null } else { json!({"name": name}) },
    )
}

/// Labels: `a=b`, on several lines or with commas between.
pub fn labels(entry: &Entry) -> Tree {
    let pairs = entry.values().into_iter().flat_map(|(at, line)| line.split(',').map(move |pair| (at, pair)));
    let pairs =
        pairs.filter_map(|(at, pair)| pair.split_once('=').map(|(key, it)| (key.to_owned(), Tree::new(at, it))));
    Tree::map(entry.at, pairs)
}

/// Annotations: `a: b`. A long value stands on the lines beneath its key.
pub fn annotations(entry: &Entry) -> Tree {
    let mut found: Vec<(&str, usize, String)> = Vec::new();
    for (at, line) in entry.values() {
        let pair = regex!(r"^([\w./-]+)(?::$|: +|=)(.*)").captures(line).map(|it| it.extract::<2>().1);
        match (pair, found.last_mut()) {
            (Some([key, value]), _) => found.push((key, at, value.to_owned())),
            (None, Some((.., value))) if value.is_empty() => value.push_str(line),
            (None, Some((.., value))) => value.extend(["\n", line]),
            (None, None) => {}
        }
    }
    Tree::map(entry.at, found.into_iter().map(|(key, at, value)| (key.to_owned(), Tree::new(at, value))))
}

/// Amounts of resources, a line each.
pub fn amounts(entry: &Entry) -> Tree {
    Tree::map(entry.at, entry.children.iter().map(|child| (child.label.to_owned(), text(child))))
}

/// The terms of `a=b,c!=d,e in (f,g),!h`, as `matchExpressions` has them. An `a=b` has no operator.
fn terms(selector: &str) -> Vec<(&str, &str, Vec<&str>)> {
    let term =
        regex!(r"(!?)([\w./-]+)(?:(!=|==?)([\w.-]*)| (in|notin|gt|lt) [(\[]([^)\]]*)[)\]]| (exists|doesnotexist))?");
    let read = term.captures_iter(selector).map(|found| {
        let part = |groups: &[usize]| groups.iter().find_map(|group| found.get(*group)).map_or("", |it| it.as_str());
        let operator = match (part(&[1]), part(&[3, 5, 7])) {
            ("!", _) | (_, "doesnotexist") => "DoesNotExist",
            (_, "!=" | "notin") => "NotIn",
            (_, "in") => "In",
            (_, "gt") => "Gt",
            (_, "lt") => "Lt",
            (_, "=" | "==") => "",
            _ => "Exists",
        };
        (part(&[2]), operator, part(&[4, 6]).split([',', ' ']).filter(|it| !it.is_empty()).collect())
    });
    read.collect()
}

/// A selector of nothing in particular selects everything.
pub fn selector(entry: &Entry) -> Tree {
    let terms = if entry.value.starts_with('<') { Vec::new() } else { terms(entry.value) };
    let (labels, others): (Vec<_>, Vec<_>) = terms.into_iter().partition(|(_, operator, _)| operator.is_empty());
    let labels: serde_json::Map<_, _> =
        labels.into_iter().map(|(key, _, values)| (key.to_owned(), json!(values.concat()))).collect();
    let others = others.into_iter().map(|(key, operator, values)| {
        entry.tree(json!({"key": key, "operator": operator, "values": Some(values).filter(|it| !it.is_empty())}))
    });
    entry
        .tree(json!({"matchLabels": Some(labels).filter(|labels| !labels.is_empty())}))
        .with("matchExpressions", Tree::list(entry.at, others))
}

/// `ReplicaSet/web-7d9f8c6b5d`
pub fn reference(entry: &Entry) -> Tree {
    entry.tree(entry.value.split_once('/').map(|(kind, name)| json!({"kind": kind, "name": name})))
}

pub fn controller(entry: &Entry) -> Tree {
    let owner = Some(reference(entry)).filter(Tree::is_known);
    Tree::list(entry.at, owner.map(|owner| owner.with("controller", entry.tree(true))))
}

/// A table beneath a label, as a list.
pub fn table(entry: &Entry, columns: &[Field]) -> Tree {
    Tree::list(entry.at, outline::rows(&entry.lines()).iter().map(|row| read(row, columns)))
}

pub fn conditions(entry: &Entry) -> Tree {
    const COLUMNS: &[Field] = &[
        ("Type", "type", text),
        ("Status", "status", text),
        ("LastHeartbeatTime", "lastHeartbeatTime", time),
        ("LastTransitionTime", "lastTransitionTime", time),
        ("Reason", "reason", text),
        ("Message", "message", text),
    ];
    table(entry, COLUMNS)
}

/// A status's counts, from `2 desired | 1 updated`, `1 current / 2 desired` or `1 Active (1 Ready) / 0 Failed`.
pub fn counts(entry: &Entry, paths: &[(&str, &str)]) -> Tree {
    let mut tree = Tree::default();
    for found in regex!(r"([0-9]+) (\w+)").captures_iter(entry.value) {
        for (_, path) in paths.iter().filter(|(word, _)| *word == &found[2]) {
            tree.set(path, entry.tree(number_or_text(&found[1])));
        }
    }
    tree
}

/// The two sides of `1/3`.
pub fn fraction(entry: &Entry, paths: [&str; 2]) -> Tree {
    let sides = paths.into_iter().zip(entry.value.split(['/', ' ']));
    sides.fold(Tree::default(), |tree, (path, side)| tree.with(path, entry.tree(side.parse::<i64>().ok())))
}

/// `key=value:Effect`, which a toleration may follow with `op=Exists` and `for 300s`.
pub fn taint(line: &str) -> Json {
    let found =
        regex!(r"^(?:([^=:\s]+)(?:=([^:\s]*))?)??(?::(\w+))? ?(?:op=(\w+))?(?: for ([0-9]+)s)?$").captures(line);
    let part = |group| found.as_ref()?.get(group).map(|it| it.as_str());
    // Without a key, `op=Exists` is all that there is.
    let (key, value, operator) =
        if part(1) == Some("op") { (None, None, part(2)) } else { (part(1), part(2), part(4)) };
    let seconds = part(5).map(number_or_text);
    json!({"key": key, "value": value, "effect": part(3), "operator": operator, "tolerationSeconds": seconds})
}

pub fn taints(entry: &Entry) -> Tree {
    Tree::list(entry.at, entry.values().into_iter().map(|(at, line)| Tree::new(at, taint(line))))
}

pub fn access_modes(entry: &Entry) -> Tree {
    each_word(entry, |mode| match mode {
        "RWO" => json!("ReadWriteOnce"),
        "ROX" => json!("ReadOnlyMany"),
        "RWX" => json!("ReadWriteMany"),
        "RWOP" => json!("ReadWriteOncePod"),
        other => json!(other),
    })
}

/// A phase. `Terminating (lasts 5m)` stands in its place once the object is being deleted.
pub fn phase(entry: &Entry) -> Tree {
    match entry.value.strip_prefix("Terminating") {
        Some(since) => {
            Tree::default().with("metadata.deletionTimestamp", Tree::ago(entry.at, age(since).or(Some(Span(0)))))
        }
        None => Tree::default().with("status.phase", first_word(entry)),
    }
}
