//! Small pieces of English and of shell syntax that sentences for the user share.

mod kubectl;
mod quote;
pub mod table;

use std::borrow::Cow;

use itertools::Itertools;

pub use kubectl::{with_commands, without_oc};
pub use quote::{abridged, after_request, inert, innermost, quoted, without_trailer};

/// `pods`, `passes`, `policies`.
pub fn plural(noun: &str) -> String {
    match noun.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if noun.ends_with(['s', 'x']) || noun.ends_with("ch") || noun.ends_with("sh") => format!("{noun}es"),
        _ => format!("{noun}s"),
    }
}

/// `1 pod`, `3 pods`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {}", if number == 1 { noun.to_owned() } else { plural(noun) })
}

/// `No pool`, `None of 3 pools`.
pub fn none_of(number: usize, noun: &str) -> String {
    if number == 1 { format!("No {noun}") } else { format!("None of {}", count(number, noun)) }
}

/// `once`, `twice`, `16 times`.
pub fn times(number: usize) -> String {
    match number {
        1 => "once".to_owned(),
        2 => "twice".to_owned(),
        _ => format!("{number} times"),
    }
}

/// `a`, `a and b`, `a, b and c`, and past `most` names `a, b, c and 4 more`.
pub fn list<T: AsRef<str>>(names: impl IntoIterator<Item = T>, most: usize) -> String {
    let names: Vec<T> = names.into_iter().collect();
    let joined = |names: &[T]| names.iter().map(AsRef::as_ref).join(", ");
    match names.as_slice() {
        all if all.len() > most => format!("{} and {} more", joined(&all[..most]), all.len() - most),
        [] | [_] => joined(&names),
        [others @ .., last] => format!("{} and {}", joined(others), last.as_ref()),
    }
}

/// ` (did you mean "x"?)` for the name that is most like a mistyped one, or nothing.
pub fn nearest<T: AsRef<str>>(typed: &str, names: impl IntoIterator<Item = T>) -> String {
    let scored = names.into_iter().map(|name| (strsim::jaro_winkler(&typed.to_lowercase(), name.as_ref()), name));
    let best = scored.filter(|(likeness, _)| *likeness > 0.8).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, name)| format!(" (did you mean \"{}\"?)", name.as_ref())).unwrap_or_default()
}

/// Whether a text fits a pattern in which `*` stands for any text.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1))).is_some()
}

/// The text, unless it is empty.
pub fn given(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

/// `" on worker-1"` for `(" on ", "worker-1")`, and nothing for an empty text.
pub fn after(words: &str, text: impl AsRef<str>) -> String {
    given(text.as_ref()).map(|text| format!("{words}{text}")).unwrap_or_default()
}

/// At most `most` characters of the text, with `…` where it was cut.
pub fn shorten(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()).into(),
        None => text.into(),
    }
}

/// Archive text as one word of a suggested command.
pub fn shell_word(text: &str) -> String {
    let printable: String = text.chars().filter(|c| !c.is_control()).collect();
    shlex::try_quote(&printable).map(Cow::into_owned).unwrap_or_default()
}

/// Archive text for a terminal: control and direction-changing characters are spelt out, so that they do nothing.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts =
        |c: char| (c.is_control() && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    text.chars()
        .map(|c| if acts(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect::<String>()
        .into()
}
