//! Removes colour codes. Line breaks are never touched, so line numbers hold.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;
use regex::bytes::regex;

/// `[5m]` is a Prometheus range and stays: a pasted code is never followed by the closing bracket.
static PASTED_CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\x1b\[[0-9;]*[mK]|(\[[0-9]+m\])|\[[0-9]{1,2}(?:;[0-9]{1,3})*m").expect("a valid pattern")
});

pub fn strip(text: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(0x1b, text).is_some() {
        regex!(r"(?-u)\x1b\[[0-9;]*[mK]").replace_all(text, &b""[..])
    } else {
        text.into()
    }
}

/// Also removes codes that lost their escape byte on the way through a browser or a ticket.
pub fn strip_pasted(text: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memmem::find(text, b"[0m").is_some() { strip_all(text) } else { strip(text) }
}

/// [`strip_pasted`] for a single line, which may lack the code that resets the colour.
pub fn strip_all(line: &[u8]) -> Cow<'_, [u8]> {
    PASTED_CODE.replace_all(line, &b"$1"[..])
}
