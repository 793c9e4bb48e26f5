//! Whether a line speaks of the subject: by its whole name, and not of a namesake.

use memchr::memmem;

use super::subject::Subject;
use crate::case::kind;

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'-'
}

/// Whether a name can start after this text. Escapes such as `\n` and `%2F` end in a letter, yet separate.
fn is_boundary(before: &[u8]) -> bool {
    matches!(before, [.., b'\\', b'n' | b't'] | [.., b'%', _, _]) || !before.last().is_some_and(is_name_byte)
}

fn first_word(text: &[u8]) -> &[u8] {
    &text[..text.iter().take_while(|byte| is_name_byte(byte)).count()]
}

fn last_word(text: &[u8]) -> &[u8] {
    &text[text.len() - text.iter().rev().take_while(|byte| is_name_byte(byte)).count()..]
}

/// The text before and after each place where a word starts with `name`.
fn occurrences<'t>(text: &'t [u8], name: &'t str) -> impl Iterator<Item = (&'t [u8], &'t [u8])> {
    let around = move |at: usize| (&text[..at], &text[at + name.len()..]);
    memmem::find_iter(text, name).map(around).filter(|(before, _)| is_boundary(before))
}

fn has_word(text: &[u8], word: &str) -> bool {
    occurrences(text, word).any(|(_, after)| first_word(after).is_empty())
}

impl Subject<'_> {
    /// `written_in` is the namespace that the text itself belongs to, if any.
    pub fn is_named_in(&self, text: &[u8], written_in: &str) -> bool {
        let name = &self.reference.name;
        let is_ours = |(before, after): (&[u8], &[u8])| {
            let suffix = first_word(after);
            // `a.example.com` is not `a.example.com.au` or `b.a.example.com`, but `web-1.shop.svc` is `web-1`.
            let is_longer = name.contains('.')
                && (matches!(after, [b'.', next, ..] if next.is_ascii_lowercase())
                    || matches!(before, [.., b'a'..=b'z', b'.']));
            match suffix.is_empty() {
                true => !is_longer && self.is_of_our_kind(text, before, after),
                false => self.is_generated(suffix),
            }
        };
        let mut ours = occurrences(text, name).filter(|occurrence| is_ours(*occurrence));
        ours.any(|(before, after)| {
            self.is_in_our_namespace(text, before, &after[first_word(after).len()..], written_in)
        })
    }

    /// A name such as `dns` or `default` is an everyday word, and counts only beside its kind.
    fn is_of_our_kind(&self, text: &[u8], before: &[u8], after: &[u8]) -> bool {
        let name = &self.reference.name;
        let is_distinctive = name.contains(|c: char| c.is_ascii_digit() || c == '.')
            || (name.contains('-') && [kind::POD, kind::NAMESPACE, kind::NODE].into_iter().any(|kind| self.is(kind)));
        let qualifies = self.is(kind::NAMESPACE) && (after.starts_with(b"/") || before.ends_with(b"_"));
        let is_qualified =
            self.reference.namespace.as_ref().is_some_and(|own| qualifier(before, after) == own.as_bytes());
        let names_kind = || memmem::find(&text.to_ascii_lowercase(), self.resource.singular().as_bytes()).is_some();
        is_distinctive || qualifies || (is_qualified && self.is(kind::POD)) || names_kind()
    }

    fn is_in_our_namespace(&self, text: &[u8], before: &[u8], after: &[u8], written_in: &str) -> bool {
        let Some(own) = &self.reference.namespace else { return true };
        let qualifier = qualifier(before, after);
        let is_kind =
            |word: &str| qualifier.strip_suffix(b"s").unwrap_or(qualifier).eq_ignore_ascii_case(word.as_bytes());
        let is_qualified = !qualifier.is_empty() && !is_kind("pod") && !is_kind(&self.resource.kind);
        let states_namespace = || {
            ["namespace=", "Namespace:", "namespaces/"].iter().any(|mark| memmem::find(text, mark.as_bytes()).is_some())
        };
        match is_qualified {
            true => {
                qualifier == own.as_bytes()
                    || before.ends_with(format!("{own}_").as_bytes())
                    || (!self.has_namesake && has_word(text, own))
            }
            false => has_word(text, own) || (!states_namespace() && (written_in == own || !self.has_namesake)),
        }
    }
}

/// The namespace in `namespace/name` or in the old kubelet's `name_namespace`. Empty if there is neither.
fn qualifier<'t>(before: &'t [u8], after: &'t [u8]) -> &'t [u8] {
    after.strip_prefix(b"_").map(first_word).or(before.strip_suffix(b"/").map(last_word)).unwrap_or_default()
}
