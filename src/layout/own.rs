//! What mustread wrote itself. A report quotes log lines, and would pass for the log.

use regex::bytes::regex;

use crate::parse::colour;

const OPENING: usize = 4 << 10;

/// By how each format opens, in this release and in all earlier ones.
pub fn is_own_output(head: &[u8]) -> bool {
    let opening = regex!(
        r#"(?x-u)\A\s*(?:
            Cluster\x20\S+(?:\x20\x20[^\n]*)?\r?\n(?s:.*)\n(?:Verdict|Health)\b
          | \#\x20(?:Cluster\x20\S+|Batch\x20summary|What\x20changed)\s*\n
          | \*\*Cluster\x20\S+\*\*
          | Before\x20\x20[^\n]+\nAfter\x20\x20
          | <!doctype\x20html>(?s:.*)Content-Security-Policy(?s:.*)<title>(?:Cluster\x20|Batch\x20|[^<]*mustread)
          | \{\s*"(?:schema_version|format_version)":\s*\d+,
          | \{"case":"[^\n]*"case_folder":
          | "(?:case","result|signature","rule)",
        )"#
    );
    opening.is_match(&colour::strip(&head[..head.len().min(OPENING)]))
}
