//! What people paste from a terminal: `describe`, `get`, `logs` and `systemctl status`, alone or many in a session.
//!
//! The text becomes a [`Document`] of API objects whose values lie at the lines that show them. A field that the text
//! does not show is left out.

pub mod command;
mod describe;
mod events;
mod kinds;
mod moment;
mod network;
mod outline;
mod particular;
mod pod;
mod table;
mod unit;
mod values;

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::json;

pub use moment::{Printed, UNDATED};

use super::colour;
use super::document::{Document, Tree};
use super::object::{self, Found};
use crate::limits::Limits;
use crate::time::Span;
use command::{Command, Section};
use kinds::Form;
use moment::Moments;
use outline::Line;

/// The annotation that says what an object was read from, unless that was its YAML: `describe` or `table`.
pub const READ_FROM: &str = "mustread/read-from";

/// How much of an object the case has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// A row of `get`: little but its name, age and state.
    Row,
    /// What `describe` prints. It leaves out affinity, security contexts, pull secrets and what a claim asks for.
    Description,
    Whole,
}

/// A kind, a namespace and a name.
type Identity = [String; 3];

fn identity(object: &Tree) -> Identity {
    [object.key("kind"), object.get("metadata.namespace"), object.get("metadata.name")].map(|it| it.str().to_owned())
}

/// The forms of output, those that show more first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Output {
    Document,
    Description,
    Unit,
    Table,
}

/// The kind that a command's name for it stands for.
pub fn kind_named(name: &str) -> Option<&'static str> {
    Form::named(name).map(|form| form.kind)
}

/// Whether any of a command's output is in a form that only this module reads.
pub fn is_readable(output: &[u8], command: &Command) -> bool {
    printed(&plain(output), 0, command).iter().any(|(_, object)| object.get("metadata.name").is_known())
}

/// What the index keeps of a session.
pub fn find(bytes: &[u8], limits: &Limits) -> Found {
    let (document, printed) = parse(bytes, Span(0), limits);
    let latest = match printed {
        Printed::At(time) | Printed::After(time) => Some(time),
        Printed::Unknown => None,
    };
    Found { printed: Some(printed), latest, ..object::find(&document, None) }
}

/// Its ages count from when the text says that it was printed, or else from [`UNDATED`], plus `later`.
pub fn parse(bytes: &[u8], later: Span, limits: &Limits) -> (Document, Printed) {
    let text = plain(bytes);
    let (mut copies, mut listings, mut problem) = (Vec::new(), Vec::new(), None);
    for Section { command, range, .. } in command::sections(text.as_bytes()) {
        let (output, before) = (&text[range.clone()], copies.len());
        if command.prints_documents() || output.trim_start().starts_with("apiVersion: ") {
            let document = Document::parse(without_remarks(output).into_bytes(), limits);
            let items = document.roots().flat_map(|root| root.key("items").items().chain([root]));
            let objects = items.filter(|it| !it.is_torn() && it.get("metadata.name").exists());
            copies.extend(objects.map(|object| (Output::Document, Tree::of_value(object, range.start))));
            problem = problem.or(document.problem.map(|_| "has YAML or JSON that is cut or mangled".to_owned()));
        } else {
            copies.extend(printed(output, range.start, &command));
        }
        if is_whole_list(output, &command, copies.len() - before) {
            listings.push((command, before..copies.len()));
        }
    }
    let (outputs, mut objects): (Vec<Output>, Vec<Tree>) = copies.into_iter().unzip();
    supply_namespaces(&mut objects);
    let moments = Moments::of(&objects);
    let lists: Vec<Tree> =
        listings.iter().flat_map(|(command, found)| lists(command, &objects[found.clone()])).collect();
    let mut objects = merged(outputs.into_iter().zip(objects).collect());
    // Absence from a list of pods is judged by their labels too.
    let unlabelled = objects.iter().filter(|it| it.key("kind").str() == "Pod" && !it.get("metadata.labels").is_known());
    let unlabelled: Vec<String> =
        unlabelled.map(|pod| pod.get("metadata.namespace").str().to_owned()).unique().collect();
    objects.extend(lists.into_iter().filter(|list| {
        let namespace = list.get("metadata.namespace").str();
        list.key("kind").str() != "PodList" || !unlabelled.iter().any(|it| it == namespace || namespace == "*")
    }));
    let mut document = Document::of_trees(text, &objects, &|offset| moments.at(offset) + later, limits);
    document.problem = document.problem.or(problem);
    (document, moments.printed)
}

/// Without colours, and without the no-break spaces that a web page keeps columns with. Line numbers hold.
fn plain(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&colour::strip(bytes)).replace('\u{a0}', " ")
}

/// Spaces stand for the warnings and errors that the client prints, so that offsets hold.
fn without_remarks(output: &str) -> String {
    let remark = regex::regex!(r"(?m)^(?:Warning|Error|error|Error from server[^:\n]*): .*");
    remark.replace_all(output, |found: &regex::Captures| " ".repeat(found[0].len())).into_owned()
}

/// The objects in one command's output, which starts at `start` in the text.
fn printed(output: &str, start: usize, command: &Command) -> Vec<(Output, Tree)> {
    if command.prints_log() && command.verb != "systemctl" {
        return Vec::new();
    }
    let lines = super::lines(output.as_bytes()).map(|(at, line)| (start + at, output[at..at + line.len()].trim_end()));
    let mut lines: Vec<Line> = lines.collect();
    // A ticket or a mail may indent all that is pasted.
    let indents =
        lines.iter().filter(|(_, it)| !it.trim().is_empty()).map(|(_, it)| it.len() - it.trim_start_matches(' ').len());
    let margin = indents.min().unwrap_or(0);
    lines
        .iter_mut()
        .for_each(|(at, line)| (*at, *line) = (*at + margin.min(line.len()), line.get(margin..).unwrap_or_default()));
    let mut found = Vec::new();
    for block in lines.chunk_by(|_, (_, line)| starts(line).is_none()) {
        let output = starts(block[0].1).unwrap_or(Output::Table);
        let objects = match output {
            Output::Description => describe::read(block, command),
            Output::Unit => unit::read(block, command).into_iter().collect(),
            _ => table::read(block, command),
        };
        found.extend(objects.into_iter().map(|object| (output, object)));
    }
    found
}

fn starts(line: &str) -> Option<Output> {
    match line.strip_prefix("Name:") {
        Some(name) => {
            (name.starts_with([' ', '\t']) && name.split_whitespace().count() == 1).then_some(Output::Description)
        }
        None if table::is_header(line) => Some(Output::Table),
        None => line.contains(".service").then(|| unit::heading(line)).flatten().map(|_| Output::Unit),
    }
}

/// An error is no empty list, and dots stand for rows that were left out.
fn is_whole_list(output: &str, command: &Command, objects: usize) -> bool {
    let is_empty = output.trim().is_empty() || output.starts_with("No resources found") || output.contains("items: []");
    let is_shortened = regex::regex!(r"(?mi)^\W*(?:\.\.\.|…|snip|truncated|output omitted)\W*$").is_match(output);
    command.lists_all() && (objects > 0 || is_empty) && !is_shortened
}

/// An empty list for each kind of which a command showed all, with the namespace that it did that for.
fn lists(command: &Command, found: &[Tree]) -> Vec<Tree> {
    let list = |form: &Form| {
        let of_kind = found.iter().filter(|object| object.key("kind").str() == form.kind);
        let mut shown = of_kind.map(|object| object.get("metadata.namespace").str());
        // Some descriptions do not show a namespace, so such an object could be any that seems to be absent.
        if form.is_namespaced && shown.clone().any(str::is_empty) {
            return None;
        }
        let is_everywhere = !form.is_namespaced || command.is_for_all_namespaces();
        let namespace = if is_everywhere {
            "*"
        } else {
            values::shown(&command.namespace).or_else(|| shown.find_map(values::shown))?
        };
        let kind = format!("{}List", form.kind);
        Some(Tree::new(
            0,
            json!({"apiVersion": form.api_version, "kind": kind, "metadata": {"namespace": namespace}, "items": []}),
        ))
    };
    command.resource().split(',').filter_map(Form::named).filter_map(list).collect()
}

/// A command without `-n` does not show its namespace. Another that shows the same object may.
fn supply_namespaces(objects: &mut [Tree]) {
    let known = objects.iter().map(identity).filter(|[_, namespace, _]| !namespace.is_empty());
    let known: BTreeMap<_, _> = known.map(|[kind, namespace, name]| ((kind, name), namespace)).collect();
    for object in objects {
        let [mut kind, _, mut name] = identity(object);
        let is_event = kind == "Event";
        if is_event {
            [kind, name] = ["kind", "name"].map(|key| object.key("involvedObject").key(key).str().to_owned());
        }
        let namespace = Tree::new(object.at, known.get(&(kind, name)).map(String::as_str));
        if is_event {
            object.set("involvedObject.namespace", namespace.clone());
        }
        object.set("metadata.namespace", namespace);
    }
}

/// Each object once. Of copies in one form the last counts, and the other forms add what it does not show.
fn merged(copies: Vec<(Output, Tree)>) -> Vec<Tree> {
    let mut by_object = BTreeMap::<Identity, BTreeMap<Output, Tree>>::new();
    for (output, copy) in copies {
        by_object.entry(identity(&copy)).or_default().insert(output, copy);
    }
    let merge = |copies: BTreeMap<Output, Tree>| {
        let mut copies = copies.into_iter();
        let (output, mut object) = copies.next()?;
        if output == Output::Document {
            return Some(object);
        }
        for (_, copy) in copies {
            // These kinds' rows hold guesses, at a container or at a role's label, where a description has the facts.
            let is_guess = matches!(copy.key("kind").str(), "Pod" | "Node");
            let created =
                || Tree::default().with("metadata.creationTimestamp", copy.get("metadata.creationTimestamp").clone());
            object.fill(if is_guess { created() } else { copy });
        }
        object.set("metadata.creationTimestamp", object.get("status.startTime").clone());
        let form = if output == Output::Description { "describe" } else { "table" };
        Some(object.with("metadata.annotations", Tree::new(0, json!({READ_FROM: form}))))
    };
    let mut objects: Vec<Tree> = by_object.into_values().filter_map(merge).collect();
    objects.sort_by_key(|object| object.at);
    objects
}
