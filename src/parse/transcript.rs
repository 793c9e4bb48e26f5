//! What a terminal adds to a command's output when a person copies it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// `$`, `[user@host ~]#`, `user@host:~$`, `user@mac dir %`, `sh-5.1#`, `PS C:\>` and the like, with any command.
const PROMPT: &str = concat!(
    r"^(?:\([\w.-]+\) )?(?:(?:\[[^\]\n]+@[^\]\n]+\] ?|[\w.-]+@[\w.-]+[^\n$#%>]{0,200}|(?:ba|z)?sh-[\d.]+|~\S* ?)[$#%>]",
    r"|(?:PS )?[A-Z]:\\[^>\n]*>|PS /[^>\n]*>|(?:[$%>]|\xE2\x9D\xAF|\xE2\x9E\x9C)(?: |\r?$)",
    r"|(?:[#+] )?(?:oc|kubectl) [a-z-]|Script (?:started|done) on )[^\n]*",
);
/// `kubectl cluster-info dump` prints the pods' logs between its lists.
const DUMPED_LOG: &str = r"^==== START logs for (?s:.*?)(?:==== END logs for [^\n]*|\z)";

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?m-u){source}")).expect("a valid pattern")
}

pub fn is_prompt(line: &[u8]) -> bool {
    static LINE: LazyLock<Regex> = LazyLock::new(|| pattern(PROMPT));
    LINE.is_match(&line[..line.len().min(512)])
}

/// The parts of a saved YAML or JSON output that are not the document.
pub fn around_documents(text: &[u8]) -> Vec<Range<usize>> {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{PROMPT}|{DUMPED_LOG}")));
    PARTS.find_iter(text).map(|part| part.range()).collect()
}
