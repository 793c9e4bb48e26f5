//! Reads the command line as people type it, and keeps `--help` short.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{Command, CommandFactory, FromArgMatches};
use itertools::Itertools;

use super::Cli;
use crate::query::objects::resource;
use crate::query::suggestion;
use crate::wording::printable;

/// A command that is in none of these is listed under the last.
const GROUPS: [(&str, &[&str]); 4] = [
    ("Find out what happened", &["analyze", "why", "health", "changes", "timeline"]),
    (
        "Look things up",
        &["use", "get", "describe", "logs", "events", "audit", "rollout", "machine-config", "grep", "show", "ls"],
    ),
    ("Compare cases", &["batch", "merge", "diff"]),
    ("Other", &[]),
];
const SPELLINGS: &str = "\
As in oc and omc:
  adm upgrade status, api-resources, certs inspect, etcd status|health|members, extract, haproxy backends,
  node-logs, project, prom rules, top nodes|pods, version";
const OPTIONS: &str =
    "`mustread COMMAND --help` lists a command's options, and `mustread --version` prints the version.";
/// Flags that `oc` takes before its verb, and whether each has a value.
const EARLY_FLAGS: [(&str, bool); 5] =
    [("-n", true), ("--namespace", true), ("--from", true), ("-A", false), ("--all-namespaces", false)];
const LIVE_VERBS: [&str; 20] = [
    "annotate",
    "apply",
    "attach",
    "cordon",
    "cp",
    "create",
    "debug",
    "delete",
    "drain",
    "edit",
    "exec",
    "expose",
    "label",
    "login",
    "patch",
    "port-forward",
    "rsh",
    "run",
    "scale",
    "whoami",
];

/// Ends the process on `--help` and on wrong usage.
pub(super) fn parse() -> Cli {
    let command = Cli::command();
    let template = template(&command);
    let mut command = command.help_template(template);
    let words = verb_first(&command, std::env::args_os().collect());
    let parsed = command.try_get_matches_from_mut(&words).and_then(|matches| Cli::from_arg_matches(&matches));
    parsed.unwrap_or_else(|error| {
        let unknown = error.get(ContextKind::InvalidSubcommand).map(ToString::to_string);
        let has_verb = words.iter().skip(1).any(|word| command.find_subcommand(word).is_some());
        match unknown.filter(|word| error.kind() == ErrorKind::InvalidSubcommand && (!has_verb || words[1] == **word)) {
            Some(word) => {
                let message = format!("{}: is no command{}", printable(&word), tip(&command, &word));
                command.error(ErrorKind::InvalidSubcommand, message).exit()
            }
            None => error.exit(),
        }
    })
}

fn template(command: &Command) -> String {
    let shown = command.get_subcommands().filter(|it| !it.is_hide_set()).collect_vec();
    let width = shown.iter().map(|it| it.get_name().len()).max().unwrap_or(0);
    let position = |it: &Command| {
        let mut groups = GROUPS.iter().enumerate();
        let found =
            groups.find_map(|(group, (_, names))| Some((group, names.iter().position(|name| *name == it.get_name())?)));
        found.unwrap_or((GROUPS.len() - 1, 0))
    };
    let line = |it: &Command| format!("  {:width$}  {}", it.get_name(), it.get_about().unwrap_or_default());
    let groups = shown.into_iter().sorted_by_key(|it| position(it)).chunk_by(|it| position(it).0);
    let groups = groups
        .into_iter()
        .map(|(group, commands)| format!("{}:\n{}", GROUPS[group].0, commands.map(line).join("\n")))
        .join("\n\n");
    format!("{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{groups}\n\n{SPELLINGS}\n\n{OPTIONS}{{after-help}}")
}

/// Moves the flags that stand before the verb behind the command's own words.
fn verb_first(command: &Command, mut words: Vec<OsString>) -> Vec<OsString> {
    let (mut early, mut at) = (Vec::new(), 1);
    while let Some(word) = words.get(at).filter(|word| command.find_subcommand(word).is_none()) {
        let word = word.to_string_lossy();
        let length = EARLY_FLAGS.iter().find_map(|(flag, has_value)| match word.strip_prefix(flag)? {
            "" => Some(1 + usize::from(*has_value)),
            value => (*has_value && (value.starts_with('=') || flag.len() == 2)).then_some(1),
        });
        match length {
            Some(length) => early.extend(words.drain(at..words.len().min(at + length))),
            None => at += 1,
        }
    }
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, early);
    words
}

fn tip(command: &Command, word: &str) -> String {
    let verbs = command.get_subcommands().map(Command::get_name);
    match word {
        "oc" | "kubectl" | "omc" => format!("; leave out `{word}`"),
        _ if LIVE_VERBS.contains(&word) => {
            "; it needs a live cluster, and mustread only reads what was gathered".to_owned()
        }
        _ if resource::is_built_in(word) => format!("; try `mustread get {word}`"),
        _ if std::path::Path::new(word).exists() => "; to read it, put `analyze` before it".to_owned(),
        _ => suggestion(word, verbs),
    }
}
