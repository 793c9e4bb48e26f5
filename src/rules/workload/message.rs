//! Error messages made fit for a sentence.

use itertools::Itertools;

use crate::wording::shorten;

const LONGEST: usize = 200;

/// On one line, without the escapes and quotes that each level of nesting added.
fn plain(message: &str) -> String {
    let unescaped = message.replace("\\n", " ").replace('\\', "");
    unescaped.split_whitespace().join(" ")
}

/// The start of a message.
pub fn quoted(message: &str) -> String {
    shorten(plain(message).trim_end_matches('.'), LONGEST).into_owned()
}

/// Both ends of a message: who complains, and the error at the bottom.
pub fn abridged(message: &str) -> String {
    let line = plain(message);
    let line = line.trim_end_matches('.');
    let mut spaces = line.match_indices(' ').map(|(at, _)| at);
    let ends = spaces.find(|at| *at >= LONGEST / 2).zip(spaces.find(|at| line.len() - at <= LONGEST * 3 / 4));
    match ends.filter(|_| line.len() > LONGEST * 3 / 2) {
        Some((head, tail)) => format!("{} …{}", shorten(&line[..head], LONGEST), &line[tail..]),
        None => shorten(line, LONGEST * 3 / 2).into_owned(),
    }
}

/// The end of a nested error. The layers before it only name the messengers.
pub fn innermost(message: &str) -> String {
    let line = plain(message);
    // CRI-O appends the plugin's whole input to a CNI error.
    let unquoted = line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(&line);
    let error = unquoted.split("': StdinData:").next();
    let error = error.and_then(|error| error.rsplit("desc = ").next()).unwrap_or_default().trim_end_matches('.');
    let mut tails = std::iter::once(error).chain(error.match_indices(": ").map(|(at, _)| &error[at + 2..]));
    tails.find(|tail| tail.len() <= LONGEST).map_or_else(|| quoted(error), str::to_owned)
}
