//! What a terminal adds to a command's output when a person copies it.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// `$`, `[user@host ~]#`, `user@host:~$`, `user@mac dir %`, `sh-5.1#`, `PS C:\>` and the like, with any command.
/// Also the fence that a chat or a ticket puts around it.
const PROMPT: &str = concat!(
    r"^(?:\([\w.-]+\) )?(?:(?:\[[^\]\n]+@[^\]\n]+\] ?|[\w.-]+@[\w.-]+[^\n$#%>]{0,200}|(?:ba|z)?sh-[\d.]+|~\S* ?)[$#%>]",
    r"|(?:PS )?[A-Z]:\\[^>\n]*>|PS /[^>\n]*>|(?:[$%>]|\xE2\x9D\xAF|\xE2\x9E\x9C)(?: |\r?$)",
    r"|(?:[#+] )?(?:sudo )?(?:(?:oc|kubectl) [a-z-]|systemctl status |journalctl -)|Script (?:started|done) on |```)[^\n]*",
);
/// `kubectl cluster-info dump` prints the pods' logs between its lists, and a closing line.
const DUMPED_LOG: &str = r"^==== START logs for (?s:.*?)(?:==== END logs for [^\n]*|\z)|^Cluster info dumped to [^\n]*";

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?m-u){source}")).expect("a valid pattern")
}

pub fn is_prompt(line: &[u8]) -> bool {
    static LINE: LazyLock<Regex> = LazyLock::new(|| pattern(PROMPT));
    LINE.is_match(&line[..line.len().min(512)])
}

/// Saved YAML or JSON with spaces for all that is not a document, if there is any. Offsets and lines stay as they are.
pub fn documents_only(text: &str) -> Option<String> {
    static OTHER: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{PROMPT}|{DUMPED_LOG}")));
    let mut others = OTHER.find_iter(text.as_bytes()).peekable();
    others.peek()?;
    let (mut bytes, mut ends) = (text.as_bytes().to_vec(), Vec::new());
    for other in others {
        bytes[other.range()].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        ends.push(other.range());
    }
    // Each command's YAML is a document of its own.
    if !matches!(bytes.trim_ascii_start(), [b'{' | b'[', ..]) {
        for other in ends {
            bytes[other]
                .first_chunk_mut()
                .filter(|start| **start == *b"   ")
                .into_iter()
                .for_each(|start| *start = *b"---");
        }
    }
    String::from_utf8(bytes).ok()
}
