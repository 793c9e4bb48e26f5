//! Reading a rule file. Whatever could make a rule silently miss is refused here, with its line.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use super::{Declared, Trigger, template};
use crate::signature::{BUILT_INTO_SCAN, Signature, Wording};

const FORMAT: u32 = 1;
/// Shorter literals are in most lines, and every such line is then read by the regex.
const SHORTEST_LITERAL: usize = 3;
/// The fields that every log line and every Event has.
const COMMON_FIELDS: [&str; 7] = ["count", "source", "node", "namespace", "pod", "kind", "name"];
const EVENT_FIELDS: [&str; 3] = ["reason", "message", "type"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleFile {
    format: Option<Spanned<u32>>,
    /// Rules to turn off.
    #[serde(default)]
    pub disable: Vec<Spanned<String>>,
    #[serde(default, rename = "signature")]
    pub signatures: Vec<Spanned<Signature>>,
    #[serde(default, rename = "rule")]
    pub rules: Vec<Declared>,
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub text: String,
}

/// A place in the file, and what is wrong there.
type Problem = (Range<usize>, String);

/// The `.toml` files in and below a folder, in order of name; or the one file that the path names.
pub fn read_folder(path: &Path) -> Result<Vec<RuleFile>> {
    let is_hidden =
        |entry: &walkdir::DirEntry| entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !is_hidden(entry))
    {
        let cannot_read = |path: &Path, error: std::io::Error| {
            anyhow!("{}: the rules cannot be read ({}); check the path", path.display(), error.kind())
        };
        let entry = entry.map_err(|error| {
            let unreadable = error.path().unwrap_or(path).to_owned();
            cannot_read(&unreadable, error.into())
        })?;
        let is_toml = entry.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        if entry.file_type().is_file() && (is_toml || entry.depth() == 0) {
            let mut text = String::new();
            let file = std::fs::File::open(entry.path())
                .map(|file| encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file));
            file.and_then(|mut file| file.read_to_string(&mut text))
                .map_err(|error| cannot_read(entry.path(), error))?;
            files.push(RuleFile::parse(&entry.path().display().to_string(), text)?);
        }
    }
    Ok(files)
}

fn located(name: &str, text: &str, (span, problem): Problem) -> anyhow::Error {
    let line = 1 + crate::parse::count_newlines(&text.as_bytes()[..span.start.min(text.len())]);
    anyhow!("{name}:{line}: {}", problem.split_whitespace().join(" "))
}

impl RuleFile {
    pub fn parse(name: &str, text: String) -> Result<RuleFile> {
        let parsed = toml::from_str::<RuleFile>(&text);
        let file = parsed
            .map_err(|error| located(name, &text, (error.span().unwrap_or_default(), error.message().to_owned())))?;
        Ok(RuleFile { name: name.to_owned(), text, ..file })
    }

    pub fn error(&self, span: Range<usize>, problem: String) -> anyhow::Error {
        located(&self.name, &self.text, (span, problem))
    }

    /// Checks a user's file. `signature` finds one by name, in this file or any other.
    pub fn validate<'a>(&self, signature: impl Fn(&str) -> Option<&'a Signature>) -> Result<()> {
        let newer = self.format.as_ref().filter(|format| *format.get_ref() != FORMAT);
        let format = newer.map_or(Ok(()), |format| {
            Err((format.span(), format!("this mustread reads rule files of format {FORMAT}; upgrade it")))
        });
        let signatures = || {
            self.signatures.iter().try_for_each(|own| {
                check_wordings(&own.get_ref().wordings, !own.get_ref().sources.is_empty(), own.span())
            })
        };
        let rules = || self.rules.iter().try_for_each(|rule| check_rule(rule, &signature));
        format.and_then(|()| signatures()).and_then(|()| rules()).map_err(|(span, problem)| self.error(span, problem))
    }

    /// Takes the signatures out, with one more for each trigger whose wordings stand in place. `qualified` gives the
    /// name under which a signature is stored.
    pub fn take_signatures(&mut self, qualified: impl Fn(&str) -> String) -> Vec<Signature> {
        let mut signatures = self.signatures.drain(..).map(Spanned::into_inner).collect_vec();
        signatures.iter_mut().for_each(|signature| signature.name = qualified(&signature.name));
        for rule in &mut self.rules {
            let triggers = [("when", Some(&mut rule.when)), ("then", rule.then.as_mut())];
            for (part, trigger) in triggers.into_iter().filter_map(|(part, trigger)| Some((part, trigger?.get_mut()))) {
                trigger.signal = trigger.signal.as_deref().map(&qualified);
                if !trigger.wordings.is_empty() {
                    let name = trigger.signal.insert(format!("{}/{part}", rule.name.get_ref())).clone();
                    let is_for_every_log = trigger.sources.is_empty() && trigger.event.is_none();
                    let sources =
                        if is_for_every_log { vec!["*".to_owned()] } else { std::mem::take(&mut trigger.sources) };
                    let says = trigger.says.clone().unwrap_or_default();
                    signatures.push(Signature {
                        name,
                        sources,
                        says,
                        keep: None,
                        wordings: std::mem::take(&mut trigger.wordings),
                    });
                }
            }
        }
        signatures
    }
}

fn require(holds: bool, span: Range<usize>, problem: &str) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err((span, problem.to_owned())) }
}

/// `is_for_logs` says whether logs are searched for the literals, and not only single messages.
fn check_wordings(wordings: &[Wording], is_for_logs: bool, span: Range<usize>) -> Result<(), Problem> {
    require(!wordings.is_empty(), span, "give at least one wording")?;
    wordings.iter().try_for_each(|wording| {
        let literal = wording.literal.get_ref();
        let is_usable = !is_for_logs || (literal.len() >= SHORTEST_LITERAL && !literal.contains('\n'));
        require(
            is_usable,
            wording.literal.span(),
            "a literal is at least 3 characters of one line; 11 or more are found fastest",
        )?;
        match (wording.compiled(), &wording.regex) {
            (Some(Err(error)), Some(regex)) => Err((regex.span(), bad_regex(error))),
            _ => Ok(()),
        }
    })
}

/// The crate's message draws the pattern over several lines, and ends with the cause.
pub(super) fn bad_regex(error: &regex::Error) -> String {
    format!("bad regex: {}", error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: "))
}

fn check_rule<'a>(rule: &Declared, signature: &impl Fn(&str) -> Option<&'a Signature>) -> Result<(), Problem> {
    let is_plain = !rule.name().is_empty()
        && rule.name().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    require(is_plain, rule.name.span(), "a rule's name has only letters, digits, dots, dashes and underscores")?;
    let mut fields = Some(Vec::new());
    for trigger in std::iter::once(&rule.when).chain(&rule.then) {
        let own = check_trigger(trigger, signature)?;
        fields = fields.zip(own).map(|(known, own)| [known, own].concat());
    }
    let (when, then) = (rule.when.get_ref(), rule.then.as_ref());
    require(when.within.is_none() || when.at_least.is_some(), rule.when.span(), "`within` needs `at_least` here")?;
    then.map_or(Ok(()), |then| {
        require(
            then.get_ref().within.is_some(),
            then.span(),
            "`then` needs `within`: how long after `when` it may come",
        )
    })?;
    let texts =
        std::iter::once(&rule.title).chain(&rule.says).chain(&rule.advice).map(|text| (text.get_ref(), text.span()));
    let subjects = rule
        .subject
        .iter()
        .chain(&rule.through)
        .chain(rule.breaks.iter().chain(&rule.needed).flat_map(|it| &it.of))
        .flat_map(|subject| [&subject.kind, &subject.namespace, &subject.name]);
    let mut templates = texts.chain(subjects.map(|text| (text, rule.name.span())));
    templates.try_for_each(|(text, span)| {
        template::fields(text).try_for_each(|field| check_field(field, fields.as_deref(), span.clone()))
    })
}

fn check_field(field: &str, known: Option<&[String]>, span: Range<usize>) -> Result<(), Problem> {
    match known.filter(|known| !known.iter().any(|name| name == field)) {
        Some(known) => {
            Err((span, format!("there is no field `{field}`; there are {}", known.iter().sorted().dedup().join(", "))))
        }
        None => Ok(()),
    }
}

/// Returns the fields that the trigger gives, or `None` where any may exist.
fn check_trigger<'a>(
    trigger: &Spanned<Trigger>,
    signature: &impl Fn(&str) -> Option<&'a Signature>,
) -> Result<Option<Vec<String>>, Problem> {
    let (span, trigger) = (trigger.span(), trigger.get_ref());
    let of_lines = usize::from(trigger.signal.is_some()) + usize::from(!trigger.wordings.is_empty());
    let is_one_sort = match (&trigger.object, &trigger.event) {
        (Some(_), event) => event.is_none() && of_lines == 0,
        (None, Some(_)) => of_lines <= 1,
        (None, None) => of_lines == 1,
    };
    require(is_one_sort, span.clone(), "give one of `wordings`, `signal`, `event` and `object`")?;
    require(trigger.condition.is_none() || trigger.object.is_some(), span.clone(), "`condition` needs `object`")?;
    require(
        trigger.sources.is_empty() || (!trigger.wordings.is_empty() && trigger.event.is_none()),
        span.clone(),
        "`sources` goes with the `wordings` of log lines",
    )?;
    let wordings = match trigger.signal.as_deref() {
        Some(name) if BUILT_INTO_SCAN.contains(&name) && trigger.event.is_none() => None,
        Some(name) => {
            let named = signature(name).ok_or_else(|| (span.clone(), format!("no signature is named \"{name}\"")))?;
            require(
                !named.sources.is_empty() || trigger.event.is_some(),
                span.clone(),
                "that signature has no `sources`, so no log is searched for it",
            )?;
            Some(&named.wordings)
        }
        None if trigger.wordings.is_empty() => trigger.event.as_ref().map(|_| &trigger.wordings),
        None => check_wordings(&trigger.wordings, trigger.event.is_none(), span).map(|()| Some(&trigger.wordings))?,
    };
    let common =
        COMMON_FIELDS.iter().chain(trigger.event.iter().flat_map(|_| &EVENT_FIELDS)).map(|field| (*field).to_owned());
    let fields = wordings.map(|wordings| wordings.iter().flat_map(Wording::field_names).chain(common).collect_vec());
    for test in &trigger.tests {
        require(
            test.get_ref().asks_something(),
            test.span(),
            "give one of `equals`, `not_equals`, `matches`, `exists`, `above`, `below` and `older_than`",
        )?;
        check_field(&test.get_ref().field, fields.as_deref(), test.span())?;
    }
    Ok(fields)
}
