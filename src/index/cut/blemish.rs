//! Damage that shows in a member's bytes though it was read without an error.

use memchr::memmem;

use crate::layout::{Format, Origin, source};
use crate::parse::{NOT_UTF8, NUL_RUN};

pub const CUT_LINE: &str = "ends in the middle of a line";
pub const CUT_DOCUMENT: &str = "ends in the middle of a line, so its last object is left out";
pub const EMPTY_DOCUMENT: &str = "is empty";

/// What is wrong with some whole lines of a log. A single NUL is not: the controller manager writes one into zone names.
pub fn in_lines(text: &[u8]) -> impl Iterator<Item = &'static str> {
    // Nearly every block is ASCII without a NUL. One pass, which the compiler vectorises, shows that.
    let is_plain = text.iter().fold(0, |seen, byte| seen | byte | byte.wrapping_sub(1)) < 0x80;
    let text = if is_plain { &[] } else { text };
    let nul_run = memchr::memchr(0, text).and_then(|first| memmem::find(&text[first..], &[0; 2]));
    // A character that the end of the file cuts is part of a cut line.
    let not_utf8 = str::from_utf8(text).err().and_then(|error| error.error_len());
    [nul_run.map(|_| NUL_RUN), not_utf8.map(|_| NOT_UTF8)].into_iter().flatten()
}

/// Whether a log that ends with `text` lost the end of its last line.
///
/// A container may well end without a newline, and so may a file that a person saved. The platform's logs never do.
pub fn has_cut_line(text: &[u8], origin: &Origin) -> bool {
    let last = &text[memchr::memrchr(b'\n', text).map_or(0, |newline| newline + 1)..];
    match origin.format {
        _ if last.trim_ascii().is_empty() => false,
        Format::Audit | Format::Journal if last.starts_with(b"{") => {
            serde_json::from_slice::<serde::de::IgnoredAny>(last).is_err()
        }
        Format::Journal => origin.source != source::JOURNAL && !origin.is_excerpt,
        _ => !origin.pod.is_empty() && !origin.is_excerpt && source::CONTROL_PLANE.contains(&origin.source.as_str()),
    }
}

/// What is wrong with a plain file that is named like an archive, unless it is a log or objects after all.
pub fn of_false_archive(head: &[u8], origin: &Origin, path: &str) -> Option<String> {
    regex::regex!(r"(?i-u)\.(?:tar(?:\.(?:gz|xz|zst|bz2))?|t[gx]z|tbz2?|zip|7z|rar)$").find(path)?;
    let what = match origin.format {
        _ if head.is_empty() => "is empty",
        _ if regex::bytes::regex!(r"(?i-u)\A\s*<(?:!doctype|html|\?xml)").is_match(head) => {
            "is a web page, not an archive"
        }
        Format::Other => "is no archive, despite its name",
        _ => return None,
    };
    Some(format!("{what}; download it again"))
}

/// Whether this is YAML by `oc adm inspect` that lacks its end. Most such files still parse.
pub fn is_cut_yaml(text: &[u8], origin: &Origin, path: &str) -> bool {
    is_inspected(origin, path) && text.starts_with(b"---\napiVersion: ") && !text.ends_with(b"\n")
}

pub fn is_inspected(origin: &Origin, path: &str) -> bool {
    origin.format == Format::Objects && (path.contains("namespaces/") || path.contains("cluster-scoped-resources/"))
}

/// JSON and a YAML list show the parser where they were cut. One object's YAML does not.
pub fn hides_its_cut(text: &[u8]) -> bool {
    !matches!(text.trim_ascii_start(), [b'{' | b'[', ..]) && memmem::find(text, b"\nitems:").is_none()
}
