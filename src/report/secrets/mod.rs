//! Masks tokens, passwords, keys and pull secrets with `…`, the mark for a cut, so that a citation stays checkable.
//!
//! Errors speak of tokens and Secrets all the time ("failed to fetch token: timeout"), and those words must survive.

mod stated;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

pub use self::stated::Secrets;

const MASK: &str = "…";

/// The end of a key whose value is secret.
const KEY: &str = "(?:pass(?:word|wd|phrase)|[_-]pass|(?:[_-]|\\b)pwd|secret|token|credentials?|auth|cookie|[?&]sig|signature\
    |docker(?:configjson|cfg)|(?:api|access|secret|private|account|encryption|tls)[_.-]?key|key[_-]data)";
/// Quoted at one of the depths at which logs nest JSON, or else bare.
const VALUE: &str = r#"(?:\\+"(?<escaped>[^"\\]+)|"(?<double>(?:[^"\\]|\\.)+)|'(?<single>[^']+)
    |(?<bare>[^\s"'`\\{\[<|>,][^\s"'`\\]*))"#;
/// Secrets that are known by their form.
const SHAPES: &str = r"
    -----BEGIN[A-Z\x20]*PRIVATE\x20KEY[A-Z\x20]*-----(?<pem>(?s:.+?))(?:-----END|$)
    | ://[^\s/:@]*:(?<url>[^\s/]+|\d*[^\s/\d\x22][^\s\x22]*)@
    | (?:^|\s)(?:-u|--user)\x20[\w.@-]+:(?<curl>[^\s'\x22]+)
    | <\w*(?i:password|secret|token)>(?<element>[^<\s]+)</
    | \b(?:[Bb]earer|BEARER|Basic|[Aa]uthorization:\x20[A-Za-z]+)\x20(?<scheme>[\w+/=~.-]{6,})
    | sha256~(?<openshift>[\w-]{16,})
    | hooks\.slack\.com/services/(?<slack>[\w/]+)
    | (?<encoded>(?:eyJ|ewo[gJ]|LS0tLS1CRUdJTi)[\w+/=.-]{16,})
    | \b(?<vendor>A[KS]IA[A-Z0-9]{16}|(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|hvs\.|sk_live_)[\w-]{16,})
    | (?:^|\s)(?<block>[A-Za-z0-9+/]{60,}={0,2})$";

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?x-u){pattern}")).expect("a valid pattern")
}

static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let assigned = r#"(?<sign>\\*["']?\x20?(?:=>?|:)\x20*)"#;
    let variable = r#"\\*"?,\x20?\\*"?value\\*"?:\x20?"#;
    let keyed = format!(r"(?i)(?:(?<key>{KEY})(?:{assigned}|{variable})|--[a-z-]*{KEY}\x20+){VALUE}");
    [compile(SHAPES), compile(&keyed)]
});

fn is_word(text: &str) -> bool {
    let word = text.trim_end_matches([',', '.', ';', ')', ']']);
    text.ends_with(':') || (word.len() < 16 && word.chars().skip(1).all(|c| c.is_ascii_lowercase()))
}

fn is_object_name(text: &str) -> bool {
    text.contains(['-', '/']) && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '/' | '.' | ',' | ':'))
}

/// The part of a match to mask, unless it is prose or a Secret's name.
fn secret(found: &Captures, text: &str) -> Option<std::ops::Range<usize>> {
    let group = |name| found.name(name).and_then(|part| text.get(part.range()));
    let range = found.iter().flatten().last()?.range();
    let value = text.get(range.clone())?;
    let key = group("key").unwrap_or_default().to_ascii_lowercase();
    let before = text.get(..found.get(0)?.start())?;
    let is_bare_key = !before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    let sign = group("sign").unwrap_or_default();
    let is_prose = sign.ends_with(": ") && group("bare").is_some() && is_word(value);
    let is_harmless = ["true", "false", "null", "nil", MASK].contains(&value.trim_end_matches([',', '}']))
        || (is_prose && !key.contains("pass"))
        || (key == "secret" && (is_bare_key || sign.ends_with(": ")) && is_object_name(value))
        || (key.ends_with("auth") && !is_bare_key && is_object_name(value))
        || (group("scheme").is_some() && is_word(value))
        || (key == "pwd" && value.starts_with('/'))
        || (group("url").is_some() && text[range.end..].starts_with("@sha256:"))
        || (group("curl").is_some() && value.parse::<u32>().is_ok())
        || (group("block").is_some() && !value.contains(|c: char| c.is_ascii_uppercase()));
    // A bare value runs to the next space, since a password may hold any mark. The sentence keeps its last ones.
    let kept = if group("bare").is_some() { value.trim_end_matches([',', ';', ')', ']', '}']) } else { value };
    (!is_harmless && !kept.is_empty()).then(|| range.start..range.start + kept.len())
}

pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for pattern in PATTERNS.iter() {
        let (mut masked, mut done, mut from) = (String::new(), 0, 0);
        while let Some(found) = pattern.captures_at(text.as_bytes(), from) {
            // What is harmless as a value may itself be a key: `token: password=…`.
            from = found.iter().flatten().last().map_or(text.len(), |value| value.start()).max(from + 1);
            if let Some(secret) = secret(&found, &text) {
                masked.extend([&text[done..secret.start], MASK]);
                (done, from) = (secret.end, secret.end);
            }
        }
        if done > 0 {
            text = Cow::Owned(masked + &text[done..]);
        }
    }
    text
}

/// Masks neighbouring lines, across which a key's body or a variable's name and value may be spread.
///
/// Whatever stands under `data` goes too, since a few lines do not tell a Secret from a ConfigMap.
pub fn mask_lines(lines: &mut [String]) {
    mask_neighbours(lines, true);
}

fn mask_neighbours(lines: &mut [String], hides_data: bool) {
    static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
        compile(&format!(
            r#"(?i)name"?:\x20*"?[\w.-]*{KEY}"?,?$|(?<block>{KEY}|(?<data>^\s*"?(?:string)?data))"?:\x20*[|>{{]?-?$"#
        ))
    });
    let is_edge = |line: &str, edge: &str| line.contains(edge) && line.contains("PRIVATE KEY");
    let first_edge = lines.iter().find(|line| is_edge(line, "-----"));
    let mut is_in_key = first_edge.is_some_and(|line| !line.contains("-----BEGIN"));
    let (mut is_secret_variable, mut block_indent) = (false, None);
    for line in lines {
        let indent = line.len() - line.trim_start().len();
        block_indent = block_indent.filter(|outer| indent > *outer);
        let is_body = is_in_key && !is_edge(line, "-----END");
        is_in_key = (is_in_key || is_edge(line, "-----BEGIN")) && !is_edge(line, "-----END");
        let value = line.find("value").filter(|_| is_secret_variable && !line.contains("valueFrom"));
        let named = SECRET_NAME.captures(line.as_bytes()).filter(|found| hides_data || found.name("data").is_none());
        let named = named.map(|found| found.name("block").is_some());
        is_secret_variable = named == Some(false);
        let kept = match (is_body, block_indent, value) {
            (true, ..) => Some(indent),
            (_, Some(_), _) | (_, _, Some(_)) => Some(line.find(": ").map_or(indent, |colon| colon + 2)),
            _ => None,
        };
        block_indent = block_indent.or((named == Some(true)).then_some(indent));
        *line = kept.map_or_else(|| mask_secrets(line).into_owned(), |kept| format!("{}{MASK}", &line[..kept]));
    }
}

/// For [`super::rewrite`]: masks all but the names of files, which have to stay usable.
pub fn mask_field(field: &str, text: &mut String) {
    if !matches!(field, "path" | "input" | "short" | "name" | "namespace")
        && let Cow::Owned(masked) = mask_secrets(text)
    {
        *text = masked;
    }
}
