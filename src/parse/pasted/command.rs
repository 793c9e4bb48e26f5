//! Cuts a terminal session at its prompts, and reads what each command asked for.

use std::ops::Range;

use regex::regex;

use crate::parse::{self, transcript};

/// One command's output. What stands before the first prompt has an empty command.
pub struct Section {
    pub command: Command,
    pub range: Range<usize>,
    pub first_line: u32,
}

#[derive(Clone, Default)]
pub struct Command {
    /// `get`, `describe`, `logs` and so on for `oc` and `kubectl`. For any other program, its name.
    pub verb: String,
    /// The words after the verb that are no options.
    pub operands: Vec<String>,
    options: Vec<(String, String)>,
    /// From `-n`, or from an earlier `oc project`. Empty if unknown.
    pub namespace: String,
    /// The machine that the prompt names.
    pub host: String,
    is_piped: bool,
}

const LONGEST_COMMAND: usize = 512;
const TAKE_A_VALUE: [&str; 21] = [
    "-n",
    "--namespace",
    "-o",
    "--output",
    "-c",
    "--container",
    "-l",
    "--selector",
    "-L",
    "-u",
    "--unit",
    "--context",
    "--kubeconfig",
    "--field-selector",
    "--sort-by",
    "--tail",
    "--since",
    "--since-time",
    "--as",
    "--for",
    "--types",
];

impl Command {
    /// The command on a line, if the line is a prompt.
    fn on(line: &[u8]) -> Option<Command> {
        let line = super::plain(&line[..line.len().min(LONGEST_COMMAND)]);
        if !transcript::is_prompt(line.as_bytes()) {
            return None;
        }
        let known = regex!(r"(?:^|[\s$#%>/])(oc|kubectl|k|omc|systemctl|journalctl|dmesg|crictl)(?:\.exe)?(\s.*|$)");
        let Some(found) = known.captures(&line) else {
            // Programs print such lines too, as npm does `> app@1.0 start`.
            return (!line.starts_with(['>', '%'])).then(|| Command { verb: "other".into(), ..Command::default() });
        };
        let (typed, pipe) = found[2].split_once('|').unwrap_or((&found[2], ""));
        let host = regex!(r"@([\w.-]+)").captures(&line[..line.len() - found[0].len()]);
        let mut command = Command {
            host: host.map(|host| host[1].to_owned()).unwrap_or_default(),
            is_piped: !pipe.is_empty() || typed.contains('>'),
            ..Command::default()
        };
        command.read_words(shlex::split(typed).unwrap_or_default());
        command.verb = match &found[1] {
            "oc" | "kubectl" | "k" | "omc" if !command.operands.is_empty() => command.operands.remove(0),
            program => program.to_owned(),
        };
        command.namespace = command.option(&["-n", "--namespace"]).unwrap_or_default().to_owned();
        Some(command)
    }

    fn read_words(&mut self, words: Vec<String>) {
        let mut words = words.into_iter().take_while(|word| !word.starts_with(['>', '&', ';']) && word != "2>&1");
        while let Some(word) = words.next() {
            let joined = word.split_at_checked(2).filter(|(short, _)| TAKE_A_VALUE.contains(short));
            match word.split_once('=').or(joined) {
                _ if !word.starts_with('-') => self.operands.push(word),
                _ if TAKE_A_VALUE.contains(&&*word) => self.options.push((word, words.next().unwrap_or_default())),
                Some((name, value)) => self.options.push((name.to_owned(), value.to_owned())),
                None => self.options.push((word, String::new())),
            }
        }
    }

    pub fn option(&self, names: &[&str]) -> Option<&str> {
        self.options.iter().rfind(|(name, value)| names.contains(&&**name) && value != "false").map(|(_, it)| &**it)
    }

    /// The first operand up to its slash: `pods`, `deploy`.
    pub fn resource(&self) -> &str {
        self.operands.first().and_then(|operand| operand.split('/').next()).unwrap_or_default()
    }

    pub fn prints_documents(&self) -> bool {
        self.verb == "get" && matches!(self.option(&["-o", "--output"]), Some("yaml" | "json"))
    }

    pub fn is_for_all_namespaces(&self) -> bool {
        self.option(&["-A", "--all-namespaces"]).is_some()
    }

    /// Whether it asks for every object of its kind, and nothing filters the answer.
    pub fn lists_all(&self) -> bool {
        let is_readable = matches!(self.option(&["-o", "--output"]), None | Some("wide" | "yaml" | "json"));
        matches!(&*self.verb, "get" | "describe")
            && matches!(&self.operands[..], [resource] if !resource.contains('/'))
            && self.option(&["-l", "--selector", "--field-selector", "--no-headers"]).is_none()
            && is_readable
            && !self.is_piped
    }

    /// Whether its output is a log.
    pub fn prints_log(&self) -> bool {
        matches!(&*self.verb, "logs" | "journalctl" | "dmesg" | "systemctl" | "crictl")
            || self.operands.first().is_some_and(|operand| self.verb == "adm" && operand == "node-logs")
    }
}

pub fn sections(text: &[u8]) -> Vec<Section> {
    let mut sections = vec![Section { command: Command::default(), range: 0..text.len(), first_line: 1 }];
    let mut project = String::new();
    for (next_line, (offset, line)) in (2..).zip(parse::lines(text)) {
        let Some(mut command) = Command::on(line) else { continue };
        let start = memchr::memchr(b'\n', &text[offset..]).map_or(text.len(), |length| offset + length + 1);
        if let Some(before) = sections.last_mut() {
            before.range.end = offset;
            // A fence between a command and its output.
            if line.starts_with(b"```") && text[before.range.clone()].trim_ascii().is_empty() {
                command = std::mem::take(&mut before.command);
            }
        }
        match &*command.verb {
            "project" | "new-project" => project = command.resource().to_owned(),
            _ if command.namespace.is_empty() => command.namespace.clone_from(&project),
            _ => {}
        }
        sections.push(Section { command, range: start..text.len(), first_line: next_line });
    }
    sections
}
