//! Real files for the property tests to mutate: a recording, and all below `MUSTREAD_SAMPLES` if that is set.

use std::fs::{self, File};
use std::io::Read;

use proptest::prelude::*;
use proptest::sample::Index;

const RECORDING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/lab/ns-race-1.34.3/must-gather.tar.gz");

/// Paths and contents.
pub fn files(wanted: fn(&str) -> bool) -> impl Iterator<Item = (String, Vec<u8>)> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(File::open(RECORDING).unwrap()));
    let members = archive.entries().unwrap().map(Result::unwrap).map(|mut member| {
        let mut bytes = Vec::new();
        member.read_to_end(&mut bytes).unwrap();
        (member.path().unwrap().display().to_string(), bytes)
    });
    let recorded: Vec<_> = members.filter(|(path, _)| wanted(path)).collect();
    let further = std::env::var_os("MUSTREAD_SAMPLES").into_iter().flat_map(|root| {
        walkdir::WalkDir::new(root)
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .map(|found| found.path().display().to_string())
    });
    let further =
        further.filter(move |path| wanted(path)).filter_map(|path| fs::read(&path).ok().map(|bytes| (path, bytes)));
    recorded.into_iter().chain(further).filter(|(_, bytes)| !bytes.is_empty())
}

/// One of `samples` with a few edits: `tokens` or any byte put in, a stretch removed or doubled, the end cut off.
pub fn mutated(samples: &'static [Vec<u8>], tokens: &'static [&'static str]) -> impl Strategy<Value = Vec<u8>> {
    let edits = prop::collection::vec((0..8_u8, any::<Index>(), any::<Index>(), any::<u8>()), 0..5);
    (any::<Index>(), edits).prop_map(move |(sample, edits)| {
        let mut text = sample.get(samples).clone();
        for (edit, place, choice, byte) in edits {
            // Headers are short, and most of the parsing is in them.
            let at = place.index(if byte % 2 == 0 { text.len().min(48) } else { text.len() } + 1);
            let end = text.len().min(at + choice.index(12));
            let (removed, put) = match edit {
                0..=2 => (at..at, choice.get(tokens).as_bytes().to_vec()),
                3 => (at..end, choice.get(tokens).as_bytes().to_vec()),
                4 => (at..text.len().min(at + 1), vec![byte]),
                5 => (at..end, Vec::new()),
                6 => (at..at, text[at..end].to_vec()),
                _ => (at..text.len(), Vec::new()),
            };
            text.splice(removed, put);
        }
        text
    })
}
