//! Events, from beneath a description or from `get events`.

use foldhash::HashMap;
use heck::ToUpperCamelCase;
use regex::regex;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::command::Command;
use super::kinds::Form;
use super::outline::{self, Entry, Line};
use super::values::{age, shown};
use crate::parse::document::Tree;

/// A row of `get events` without its header, as `tail` and `grep` leave it.
pub fn bare_row<'a>((at, line): Line<'a>) -> Option<Entry<'a>> {
    let form =
        regex!(r"^(?:([a-z0-9-]+) +)??([0-9]\w+(?: \(x[^)]+\))?|<\w+>) +(Normal|Warning) +(\S+) +([\w.]+/\S+) +(.*)");
    let found = form.captures(line)?;
    let columns =
        ["NAMESPACE", "LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"].into_iter().zip(found.iter().skip(1));
    let cells = columns
        .filter_map(|(column, cell)| cell.map(|it| Entry::cell(at + it.start(), column, it.as_str().trim_end())));
    Some(Entry { at, children: cells.collect(), ..Entry::default() })
}

pub fn described(table: &Entry, object: &Tree) -> Vec<Tree> {
    let Some(header) = table.children.first() else { return Vec::new() };
    let about = [object.key("kind"), object.get("metadata.namespace"), object.get("metadata.name")].map(Tree::str);
    let containers = ["spec.initContainers", "spec.containers"].map(|path| (path, object.get(path).items()));
    let (columns, mut names) = (outline::cells(header.text), Names::default());
    let rows = table.children.iter().filter(|line| line.text.starts_with("Normal") || line.text.starts_with("Warning"));
    let read = rows.map(|line| {
        let row = outline::row(&columns, (line.at, line.text));
        let lines = [row.of("Message")].into_iter().chain(line.lines().into_iter().map(|(_, more)| more));
        let event = event(&row, about, &lines.collect::<Vec<_>>().join("\n"), &mut names);
        let path = container_path(&event, &containers);
        event.with("involvedObject.fieldPath", row.tree(path))
    });
    read.collect()
}

/// Most releases do not print which container an Event is about. Its message may name it, or only one may fit.
fn container_path(event: &Tree, containers: &[(&str, &[Tree])]) -> Option<String> {
    let message = event.key("message").str();
    let probe = regex!(r"^(Liveness|Readiness|Startup) probe")
        .captures(message)
        .map(|it| format!("{}Probe", it[1].to_lowercase()));
    let named = regex!(r"[Cc]ontainer:? ([a-z0-9-]+)(?:$| in pod| failed| definition)").captures(message);
    let image = regex!(r#"image "([^"]+)""#).captures(message);
    let is_of_container = matches!(
        event.key("reason").str(),
        "Unhealthy" | "BackOff" | "Failed" | "Killing" | "Pulling" | "Pulled" | "Created" | "Started"
    );
    let fits = |container: &Tree| {
        probe.as_ref().is_none_or(|probe| container.key(probe).is_known())
            && named.as_ref().is_none_or(|name| container.key("name").str() == &name[1])
            && image.as_ref().is_none_or(|image| container.key("image").str() == &image[1])
    };
    let all = containers.iter().flat_map(|(path, list)| list.iter().map(move |container| (path, container)));
    let fitting: Vec<_> = all.filter(|(_, container)| is_of_container && fits(container)).collect();
    let [(path, container)] = fitting[..] else { return None };
    Some(format!("{path}{{{}}}", container.key("name").str()))
}

pub fn listed(rows: &[Entry], command: &Command) -> Vec<Tree> {
    let mut names = Names::default();
    let read = rows.iter().filter(|row| matches!(row.of("TYPE"), "Normal" | "Warning")).filter_map(|row| {
        let (resource, name) = row.of("OBJECT").split_once('/')?;
        let kind = Form::named(resource).map_or_else(|| resource.to_upper_camel_case(), |form| form.kind.to_owned());
        let namespace = shown(row.of("NAMESPACE")).unwrap_or(&command.namespace);
        Some(event(row, [&kind, namespace, name], row.of("MESSAGE"), &mut names))
    });
    read.collect()
}

/// An Event's own name is not printed. It gets one by which its copies in several outputs are known as one.
#[derive(Default)]
struct Names(HashMap<u64, u64>);

impl Names {
    fn next(&mut self, object: &str, identity: &[&str]) -> String {
        let hash = xxh3_64(format!("{object} {}", identity.join(" ")).as_bytes());
        let earlier = self.0.entry(hash).and_modify(|count| *count += 1).or_default();
        format!("{object}.{:016x}", hash.wrapping_add(*earlier))
    }
}

fn event(row: &Entry, [kind, namespace, name]: [&str; 3], message: &str, names: &mut Names) -> Tree {
    let prefixed = regex!(r"(?s)^(spec\.\w+\{[^}]+\}): (.*)").captures(message).map(|it| it.extract().1);
    let [path, message] = prefixed.unwrap_or([row.of("SUBOBJECT"), message]);
    // `2m (x250 over 60m)`
    let when = shown(row.of("Age")).unwrap_or(row.of("LAST SEEN"));
    let repeated = regex!(r"^(\S+) \(x(\d+) over (\S+)\)").captures(when).map(|it| it.extract().1);
    let [last, count, first] = repeated.unwrap_or([when, row.of("COUNT"), shown(row.of("FIRST SEEN")).unwrap_or(when)]);
    let mut source = shown(row.of("From")).unwrap_or(row.of("SOURCE")).split(", ").map(shown);
    let is_global = Form::named(kind).is_some_and(|form| !form.is_namespaced);
    let own_name = names.next(name, &[kind, row.of("Reason"), message.lines().next().unwrap_or_default()]);
    let at = row.child("Message").map_or(row.at, |cell| cell.at);
    let event = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": own_name, "namespace": if is_global { Some("default") } else { shown(namespace) }},
        "involvedObject": {"kind": kind, "namespace": shown(namespace).filter(|_| !is_global), "name": name, "fieldPath": shown(path)},
        "type": row.of("Type"),
        "reason": row.of("Reason"),
        "message": message,
        "count": count.parse::<u32>().ok(),
        "source": {"component": source.next().flatten(), "host": source.next().flatten()},
    });
    Tree::new(at, event)
        .with("firstTimestamp", Tree::ago(at, age(first)))
        .with("lastTimestamp", Tree::ago(at, age(last)))
}
