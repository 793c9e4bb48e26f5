//! Error messages made fit for a sentence.

use itertools::Itertools;

use super::shorten;

const LONGEST: usize = 200;

/// Archive text in which nothing can pass for one of our commands, which stand in backticks.
pub fn inert(text: &str) -> String {
    text.replace('`', "'")
}

/// On one line, without the escapes and quotes that each level of nesting added.
fn plain(message: &str) -> String {
    let unescaped = inert(message).replace("\\n", " ").replace('\\', "");
    // It will stand in quotation marks itself.
    let unescaped = if unescaped.starts_with('"') { unescaped.replace('"', "'") } else { unescaped };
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
    let whole = message.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let line = plain(whole.filter(|inner| !inner.contains("=\"")).unwrap_or(message));
    // CRI-O appends the plugin's whole input to a CNI error.
    let error = line.split("': StdinData:").next();
    let error = error.and_then(|error| error.rsplit("desc = ").next()).unwrap_or_default().trim_end_matches('.');
    let mut tails = std::iter::once(error).chain(error.match_indices(": ").map(|(at, _)| &error[at + 2..]));
    tails.find(|tail| tail.len() <= LONGEST).map_or_else(|| quoted(error), str::to_owned)
}

/// A failed call's error without the request that it quotes.
pub fn after_request(error: &str) -> String {
    let error = error.trim_end_matches(", falling back to slow path");
    let answer = error.rfind("://").and_then(|url| error[url..].split_once(": ")).map(|(_, rest)| rest);
    shorten(answer.unwrap_or(error), 140).into_owned()
}

/// The end of a refusal's text, without what the logger or Go put behind it.
pub fn without_trailer(text: &str, most: usize) -> String {
    let ends = ["\", Reason:", "\" logger=", "\" controller=", "\" pod=", "\n"];
    let end = ends.iter().filter_map(|end| text.find(end)).min().unwrap_or(text.len());
    let text = text[..end].replace("\\\"", "\"");
    let text = text.strip_suffix('"').filter(|_| text.matches('"').count() % 2 == 1).unwrap_or(&text);
    shorten(text.trim().trim_end_matches('.'), most).into_owned()
}
