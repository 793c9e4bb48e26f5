//! Each tool's schema, read from its command's definition, and the way back from a call to a command line.

use std::any::TypeId;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Arg, ArgAction, ArgMatches, Args, Command};
use itertools::Itertools;
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Map, Value, json};

use super::analyze;
use crate::wording::nearest;

pub type Arguments = Map<String, Value>;

const TOOLS: [&str; 12] =
    ["analyze", "why", "changes", "health", "timeline", "get", "describe", "logs", "events", "audit", "grep", "show"];
/// Flags that name files, or that are for whoever starts the server to set.
const WITHHELD: [&str; 9] =
    ["from", "out", "rules", "disable-rule", "redact", "redact-word", "redact-map", "fail-on", "raw"];
const FROM: &str = "from";
const PAGE: &str = "page";

pub struct Tools {
    program: Command,
    has_root: bool,
}

pub struct Call {
    /// The command line, from the program's name on.
    pub words: Vec<String>,
    pub from: Vec<String>,
    pub page: usize,
}

/// A flag by its long name, and a word by the start of its name in the usage line.
fn name_of(arg: &Arg) -> String {
    let usage = arg.get_value_names().and_then(|names| names.first()).map_or("", |name| name.as_str());
    match arg.get_long() {
        Some(long) => long.to_owned(),
        None if arg.get_id() == "pattern" => "pattern".to_owned(),
        None if usage.starts_with("KIND") => "object".to_owned(),
        None => usage.split('[').next().unwrap_or(usage).to_lowercase(),
    }
}

fn offered(command: &Command) -> impl Iterator<Item = (String, &Arg)> {
    let shown = command.get_arguments().filter(|arg| !arg.is_hide_set());
    shown.map(|arg| (name_of(arg), arg)).filter(|(name, _)| !WITHHELD.contains(&name.as_str()))
}

fn schema_of(arg: &Arg) -> Value {
    let holds = |types: &[TypeId]| types.iter().any(|id| arg.get_value_parser().type_id() == *id);
    let mut one = if matches!(arg.get_action(), ArgAction::SetTrue) || holds(&[TypeId::of::<bool>()]) {
        json!({"type": "boolean"})
    } else if holds(&[TypeId::of::<u32>(), TypeId::of::<usize>(), TypeId::of::<i64>()]) {
        json!({"type": "integer"})
    } else {
        let values = arg.get_value_parser().possible_values().into_iter().flatten();
        match values.map(|value| value.get_name().to_owned()).filter(|value| value != "html").collect_vec() {
            values if values.is_empty() => json!({"type": "string"}),
            values => json!({"type": "string", "enum": values}),
        }
    };
    if matches!(arg.get_action(), ArgAction::Append) {
        one = json!({"anyOf": [one, {"type": "array", "items": one}]});
    }
    one["description"] = arg.get_help().map(ToString::to_string).into();
    one
}

/// One value or a list of them, as they would be typed.
fn typed(name: &str, value: &Value) -> Result<Vec<String>> {
    match value {
        Value::Null => Ok(Vec::new()),
        Value::String(text) => Ok(vec![text.clone()]),
        Value::Array(items) => items.iter().map(|item| typed(name, item)).flatten_ok().collect(),
        Value::Object(_) => bail!("`{name}` takes no object; give text"),
        other => Ok(vec![other.to_string()]),
    }
}

impl Tools {
    pub fn new(program: Command, has_root: bool) -> Tools {
        let program =
            program.mut_subcommand(analyze::NAME, |_| analyze::Args::augment_args(Command::new(analyze::NAME)));
        Tools { program, has_root }
    }

    pub fn listed(&self) -> Vec<Tool> {
        let tool = |command: &Command| {
            let mut properties: Arguments = offered(command).map(|(name, arg)| (name, schema_of(arg))).collect();
            let page = json!({"type": "integer", "minimum": 1, "description": "Which part of a long answer, from 1"});
            properties.insert(PAGE.into(), page);
            if self.has_root {
                let about = "The files and directories of the case, relative to the server's root folder";
                properties
                    .insert(FROM.into(), json!({"type": "array", "items": {"type": "string"}, "description": about}));
            }
            let required =
                offered(command).filter(|(_, arg)| arg.is_required_set()).map(|(name, _)| name).collect_vec();
            let schema = rmcp::model::object(json!({"type": "object", "properties": properties, "required": required}));
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let hints = ToolAnnotations::new().read_only(true).idempotent(true).open_world(false);
            Tool::new(command.get_name().to_owned(), about, schema).with_annotations(hints)
        };
        TOOLS.iter().filter_map(|name| self.program.find_subcommand(name)).map(tool).collect()
    }

    pub fn read(&self, tool: &str, arguments: Arguments) -> Result<Call> {
        let command = self.program.find_subcommand(tool).filter(|_| TOOLS.contains(&tool));
        let command =
            command.with_context(|| format!("there is no tool `{tool}`; the tools are {}", TOOLS.join(", ")))?;
        let mut arguments: Arguments =
            arguments.into_iter().map(|(name, value)| (name.replace('_', "-"), value)).collect();
        let mut take = |name: &str| arguments.remove(name).map_or(Ok(Vec::new()), |value| typed(name, &value));
        let from = if self.has_root { take(FROM)? } else { Vec::new() };
        let page = take(PAGE)?.first().map_or(Some(1), |page| page.parse().ok().filter(|page| *page > 0));
        let page = page.context("`page` is a number from 1")?;
        // A value is joined to its flag, and words follow `--`, so that neither can pass for a flag.
        let (mut flags, mut words) = (vec!["mustread".to_owned(), tool.to_owned()], vec!["--".to_owned()]);
        for (name, arg) in offered(command) {
            for value in take(&name)? {
                match (arg.get_action(), value.as_str()) {
                    _ if arg.is_positional() && name == "object" => {
                        words.extend(value.split_whitespace().map(Into::into))
                    }
                    _ if arg.is_positional() => words.push(value),
                    (ArgAction::SetTrue, "true") => flags.push(format!("--{name}")),
                    (ArgAction::SetTrue, "false") => {}
                    (ArgAction::SetTrue, _) => bail!("`{name}` is true or false"),
                    _ => flags.push(format!("--{name}={value}")),
                }
            }
        }
        if let Some(unknown) = arguments.keys().next() {
            let names = offered(command).map(|(name, _)| name).chain([PAGE.to_owned()]).collect_vec();
            bail!("{tool} has no argument `{unknown}`{}; it takes {}", nearest(unknown, &names), names.join(", "));
        }
        Ok(Call { words: [flags, words].concat(), from, page })
    }

    /// An error keeps its cause and its tip. The usage line is of no use to a caller that has the schema.
    pub fn parse(&self, words: Vec<String>) -> Result<ArgMatches> {
        self.program.clone().try_get_matches_from(words).map_err(|error| {
            let message = error.to_string();
            let lines = message.lines().take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
            anyhow!("{}", lines.flat_map(str::split_whitespace).join(" ").trim_start_matches("error: "))
        })
    }
}
