//! The fast path against the library, JSON against `serde_json`, and what is left of a torn file.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;

use super::{Document, Tag, Tape, yaml, yaml_block};
use crate::limits::Limits;
use crate::parse::{object, samples, seeded};

static LIMITS: LazyLock<Limits> = LazyLock::new(Limits::default);

const STYLES: &str = r#"a: plain text
  that is folded

  twice
"b": 'it''s
  quoted'
c: "tab\t\u00e9 \
  \ and more"
d: |
  kept

    lines
e: |2-
    indented
i: |2

  after an empty line
f: |+
  tail

g:
- - x
  - z: {}
    y: []
- |-
  item
- k:{"uid":"1"}:
    .: {}
h:
"#;
const TOKENS: [&str; 34] = [
    "\n",
    "\n\n",
    "\n  ",
    " ",
    "  ",
    "- ",
    "-",
    ": ",
    ":",
    "\"",
    "'",
    "\\",
    "|",
    "|-",
    "|2",
    ">",
    " #",
    "#",
    "\t",
    "&a ",
    "*a",
    "{}",
    "[]",
    "[",
    "? ",
    "---\n",
    "...\n",
    "é",
    "\u{85}",
    "\u{2028}",
    "\u{feff}",
    "~",
    "\0",
    "\n$ oc get\n",
];

static YAML: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let small = samples::files(|path| path.ends_with(".yaml")).map(|(_, text)| text).filter(|text| text.len() < 2500);
    let real: Vec<_> = small.take(20_000).collect();
    let styles = STYLES.split_inclusive('\n').scan(0, |at, line| Some(std::mem::replace(at, *at + line.len())));
    let entries: Vec<&str> = styles.map(|at| &STYLES[at..]).filter(|rest| !rest.starts_with([' ', '\n'])).collect();
    let written = entries.iter().cycle().take(real.len()).map(|text| text.as_bytes().to_vec());
    written.chain(real).collect()
});

/// Each value's tag, and its text or extent. The library writes a missing value as `~`.
fn values(source: &str, tape: Tape) -> Vec<(Tag, String)> {
    let text = |node: &super::Node| match node.tag() {
        Tag::Map | Tag::List => node.extent().to_string(),
        _ => match tape.text(*node, source) {
            "~" if node.tag() == Tag::Plain => String::new(),
            text => text.to_owned(),
        },
    };
    tape.nodes.iter().map(|node| (node.tag(), text(node))).collect()
}

fn by_fast_path(source: &str) -> Option<Vec<(Tag, String)>> {
    let mut tape = Tape::default();
    yaml_block::parse(source, &mut tape, &LIMITS).map(|()| values(source, tape))
}

fn by_library(source: &str) -> Result<Vec<(Tag, String)>, String> {
    let mut tape = Tape::default();
    yaml::parse(source, &mut tape, &LIMITS).map(|()| values(source, tape))
}

fn names_in(text: &[u8]) -> (Vec<String>, Option<String>) {
    let found = object::find(&Document::parse(text.to_vec(), &LIMITS), None);
    (found.objects.iter().map(|(_, header)| header.name.to_string()).collect(), found.problem)
}

fn item(name: impl std::fmt::Display) -> String {
    format!("- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: p{name}\n  status:\n    phase: \"Running\"\n")
}

fn list(items: &str) -> String {
    format!("---\napiVersion: v1\nitems:\n{items}kind: PodList\nmetadata:\n  resourceVersion: \"1\"\n")
}

fn any_json() -> impl Strategy<Value = serde_json::Value> {
    let scalar = prop_oneof![
        Just(serde_json::Value::Null),
        any::<bool>().prop_map(Into::into),
        any::<u64>().prop_map(Into::into),
        any::<i64>().prop_map(Into::into),
        "[a-c1 \"\\\\\né]{0,6}|null|true".prop_map(Into::into),
    ];
    scalar.prop_recursive(4, 24, 4, |inner| {
        let map = prop::collection::vec(("[a-d\"é]{0,3}", inner.clone()), 0..4);
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Into::into), map.prop_map(serde_json::Value::from_iter)]
    })
}

#[test]
fn the_fast_path_takes_all_that_oc_writes_and_agrees_with_the_library() {
    let mut declined = Vec::new();
    for (path, text) in samples::files(|path| path.ends_with(".yaml")).chain([(String::new(), STYLES.into())]) {
        let source = String::from_utf8_lossy(&text);
        match by_fast_path(&source) {
            Some(fast) => assert!(Ok(fast) == by_library(&source), "{path}"),
            // A comment shows that a person edited the file.
            None if source.lines().any(|line| line.trim_start().starts_with("# ")) && !source.starts_with("---") => {}
            None => declined.push(path),
        }
    }
    assert!(declined.is_empty(), "{declined:#?}");
}

#[test]
fn the_items_on_both_sides_of_a_tear_are_kept() {
    for tear in ["  kind: Pod\n metadata: \"\n", "  kind: P\0\0\0\0\0\0    name: lost\n"] {
        let torn = list(&format!("{}- apiVersion: v1\n{tear}{}{}", item(1), item(2), item(3)));
        let (names, problem) = names_in(torn.as_bytes());
        assert_eq!(names, ["p1", "p2", "p3"], "{tear}");
        assert!(problem.is_some());
    }
}

#[test]
fn aliases_cannot_multiply_a_long_text_or_the_depth() {
    let long = format!("a: &a {}\nb: [{}]\n", "x".repeat(1 << 20), "*a,".repeat(200));
    assert!(names_in(long.as_bytes()).1.unwrap().contains("--max-aliases"));
    let nested = |inner: &str| format!("{}{inner}{}", "[".repeat(150), "]".repeat(150));
    let deep = format!("a: &a {}\nb: {}\n", nested("x"), nested("*a"));
    assert!(names_in(deep.as_bytes()).1.unwrap().contains("--max-document-depth"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_the_fast_path_takes_the_library_reads_the_same(text in samples::mutated(&YAML, &TOKENS)) {
        let source = String::from_utf8_lossy(&text);
        if let Some(fast) = by_fast_path(&source) {
            // YAML forbids these characters. The fast path keeps them as text, since looking for them costs time.
            let is_forbidden = |character: char| character == '\u{feff}' || character.is_control() && !"\n\t".contains(character);
            let by_library = by_library(&source);
            prop_assert!(by_library.is_err() && source.contains(is_forbidden) || by_library == Ok(fast), "{:?} {:?}", source, by_library);
        }
    }

    #[test]
    fn any_text_gives_objects_that_are_where_they_are_said_to_be(text in samples::mutated(&YAML, &TOKENS)) {
        let document = Document::parse(text.clone(), &LIMITS);
        document.roots().for_each(|root| _ = serde_json::to_string(&root).unwrap());
        for (_, header) in object::find(&document, None).objects {
            prop_assert_eq!(document.at(header.value).get("metadata.name").str(), &*header.name);
            prop_assert!(header.line <= crate::parse::count_newlines(&text) + 1);
        }
    }

    #[test]
    fn a_cut_list_gives_its_whole_items_and_no_other(count in 1..6_usize, cut in any::<Index>()) {
        let whole = list(&(0..count).map(item).collect::<String>());
        let start = whole.find("- ").unwrap();
        let length = start + cut.index(count * item(0).len() + 1);
        let (names, problem) = names_in(&whole.as_bytes()[..length]);
        let complete = (length - start) / item(0).len();
        // Until the next item has begun, nothing shows that the one before it is whole.
        let surely = (length - start).saturating_sub(20) / item(0).len();
        prop_assert!((surely..=complete).contains(&names.len()), "{:?}", names);
        prop_assert!(problem.is_some());
    }

    #[test]
    fn json_reads_back_whole_or_is_called_torn(value in any_json(), cut in any::<Index>()) {
        let value = serde_json::json!([value]);
        let text = format!("{value:#}").into_bytes();
        prop_assert_eq!(serde_json::to_value(Document::parse(text.clone(), &LIMITS).root()).unwrap(), value);
        let torn = Document::parse(text[..=cut.index(text.len() - 1)].to_vec(), &LIMITS);
        prop_assert!(torn.problem.is_some() && torn.root().is_torn());
    }
}
