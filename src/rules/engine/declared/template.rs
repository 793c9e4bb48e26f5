//! Text with `{field}` in it.

use std::sync::LazyLock;

use regex::Regex;

use crate::wording::{shell_word, shorten};

const LONGEST_VALUE: usize = 300;

/// A field starts with a letter, so the braces of a JSONPath or of JSON in a command are left alone.
static FIELD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([A-Za-z][^{} ]*)\}").expect("a valid pattern"));

pub fn fields(template: &str) -> impl Iterator<Item = &str> {
    FIELD.find_iter(template).map(|field| field.as_str().trim_matches(['{', '}']))
}

/// Between backticks a value is part of a command, and is quoted for the shell.
pub fn fill(template: &str, value: impl Fn(&str) -> String) -> String {
    let filled = FIELD.replace_all(template, |found: &regex::Captures| {
        let text = value(&found[1]).replace('`', "'");
        let is_in_command = template[..found.get_match().start()].matches('`').count() % 2 == 1;
        if is_in_command { shell_word(&text) } else { shorten(text.trim(), LONGEST_VALUE).replace('\n', " ") }
    });
    filled.into_owned()
}
