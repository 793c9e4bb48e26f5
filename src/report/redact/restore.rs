//! Turns the pseudonyms in an argument back into what they stand for.

use std::collections::HashMap;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;

use super::Map;
use crate::case::Case;
use crate::report::Citer;

/// The words with real names in them.
///
/// A node's full name, host name and short name share one pseudonym, so each is tried until the case knows the result.
pub fn restore(case: &Case, map: &Map, words: &[String]) -> Result<Vec<String>> {
    let (pseudonyms, originals): (Vec<&str>, Vec<Vec<&str>>) = map.originals().into_iter().unzip();
    let pseudonyms = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(pseudonyms)?;
    if !words.iter().any(|word| pseudonyms.is_match(word)) {
        return Ok(words.to_vec());
    }
    let citer = Citer::new(case);
    let names = case.kinds().flat_map(|kind| case.unparsed_objects(kind)).map(|object| object.name());
    let names = names.chain(case.files().map(|(_, member)| &*member.origin.pod));
    let names: HashMap<String, &str> = names.map(|name| (name.to_lowercase(), name)).collect();
    let is_known = |word: &String| {
        let value = word.rsplit('=').next().unwrap_or(word);
        let path = value.rsplit_once(':').map_or(value, |(path, _)| path);
        names.contains_key(value.rsplit('/').next().unwrap_or(value)) || !citer.find(path).is_empty()
    };
    let restored = |word: &String| {
        let with = |choose: &dyn Fn(&[&str]) -> usize| {
            let mut restored = String::new();
            pseudonyms.replace_all_with(word, &mut restored, |found, pseudonym, restored| {
                let is_whole = !word[found.end()..].starts_with(|c: char| c.is_ascii_digit());
                let forms = &originals[found.pattern()];
                // The map holds names in lower case.
                let form = forms[choose(forms)];
                restored.push_str(if is_whole { names.get(form).unwrap_or(&form) } else { pseudonym });
                true
            });
            restored
        };
        let most = originals.iter().map(Vec::len).max().unwrap_or(0);
        let known = (0..most).map(|nth| with(&|forms| nth.min(forms.len() - 1))).find(is_known);
        // As a pattern, the start that the forms share finds the most.
        known.unwrap_or_else(|| with(&|forms| forms.iter().rposition(|form| forms[0].starts_with(form)).unwrap_or(0)))
    };
    Ok(words.iter().map(restored).collect())
}
