//! Finds every occurrence of many literals in one scan.
//!
//! An automaton reads every byte and waits for each step before the next. Signature literals are long, so it is enough
//! to look at one word of eight bytes in every four: each occurrence covers such a word, and a table says which
//! literals have it. Literals too short for that go to Aho-Corasick, and a very few are simply searched for in turn.

use aho_corasick::AhoCorasick;
use memchr::memmem::Finder;

const WORD: usize = 8;
const STRIDE: usize = 4;
/// The shortest literal that covers a sampled word wherever it starts.
const WINDOW: usize = WORD + STRIDE - 1;
const FEW: usize = 3;
const TABLE_BITS: u32 = 14;
/// The filter fits a first-level cache, and is sparse enough that the branch on it is almost never mispredicted.
const FILTER_BITS: u32 = 18;

#[derive(Debug)]
pub struct Literals {
    literals: Vec<Box<[u8]>>,
    /// A bit for each hash of a word.
    filter: Box<[u8; 1 << (FILTER_BITS - 3)]>,
    /// For each shorter hash of a word, its index in `chains`. Chain 0 is empty.
    table: Box<[u16; 1 << TABLE_BITS]>,
    chains: Vec<Vec<Sample>>,
    short: Option<(AhoCorasick, Vec<u32>)>,
    /// Those that are searched for in turn.
    single: Vec<(Finder<'static>, u32)>,
}

#[derive(Debug)]
struct Sample {
    word: u64,
    literal: u32,
    offset: u32,
}

#[inline]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    bytes[at..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word))
}

fn hash(word: u64, bits: u32) -> usize {
    (word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)) as usize
}

fn slot(word: u64) -> usize {
    hash(word, TABLE_BITS)
}

/// Where in a literal to sample. Names such as `openshift-` fill every log, and prose with spaces and capitals does not.
fn rarest_window(literal: &[u8]) -> usize {
    let rarity = |window: &[u8]| {
        window[STRIDE - 1..WORD].iter().filter(|byte| **byte == b' ' || byte.is_ascii_uppercase()).count()
    };
    literal.windows(WINDOW).enumerate().max_by_key(|(_, window)| rarity(window)).map_or(0, |(at, _)| at)
}

impl Literals {
    pub fn new<'a>(literals: impl IntoIterator<Item = &'a str>) -> Literals {
        let literals: Vec<Box<[u8]>> = literals.into_iter().map(|literal| literal.as_bytes().into()).collect();
        let (mut table, mut chains, mut short) = (Box::new([0; 1 << TABLE_BITS]), vec![Vec::new()], Vec::new());
        let mut filter = Box::new([0; 1 << (FILTER_BITS - 3)]);
        for (id, literal) in (0..).zip(&literals) {
            if literal.len() < WINDOW || literals.len() <= FEW {
                short.push(id);
                continue;
            }
            let window = rarest_window(literal);
            for offset in window..window + STRIDE {
                let word = word_at(literal, offset);
                let bit = hash(word, FILTER_BITS);
                filter[bit / 8] |= 1 << (bit % 8);
                if table[slot(word)] == 0 {
                    table[slot(word)] = chains.len() as u16;
                    chains.push(Vec::new());
                }
                chains[usize::from(table[slot(word)])].push(Sample { word, literal: id, offset: offset as u32 });
            }
        }
        let few = if short.len() <= FEW { std::mem::take(&mut short) } else { Vec::new() };
        let single = few.into_iter().map(|id| (Finder::new(&literals[id as usize]).into_owned(), id)).collect();
        let automaton =
            (!short.is_empty()).then(|| AhoCorasick::new(short.iter().map(|&id| &literals[id as usize])).ok());
        Literals {
            short: automaton.flatten().map(|automaton| (automaton, short)),
            single,
            literals,
            filter,
            table,
            chains,
        }
    }

    /// Fills `found` with each occurrence's offset and literal, in order.
    pub fn find(&self, text: &[u8], found: &mut Vec<(u32, u32)>) {
        found.clear();
        if self.chains.len() > 1 {
            self.sample(text, found);
        }
        for (finder, id) in &self.single {
            let mut from = 0;
            while let Some(at) = text.get(from..).and_then(|rest| finder.find(rest)) {
                found.push(((from + at) as u32, *id));
                from += at + 1;
            }
        }
        if let Some((automaton, ids)) = &self.short {
            found.extend(
                automaton.find_overlapping_iter(text).map(|hit| (hit.start() as u32, ids[hit.pattern().as_usize()])),
            );
        }
        found.sort_unstable();
    }

    fn sample(&self, text: &[u8], found: &mut Vec<(u32, u32)>) {
        let filter = &*self.filter;
        let mut look_at = |at: usize, word: u64| {
            let bit = hash(word, FILTER_BITS);
            if filter[bit / 8] & (1 << (bit % 8)) != 0 {
                self.confirm(text, at, word, found);
            }
        };
        // Whole runs need no bounds checks.
        const RUN: usize = 8 * STRIDE;
        let mut at = 0;
        while let Some(run) = text[at..].first_chunk::<{ RUN + WORD }>() {
            for number in 0..RUN / STRIDE {
                look_at(at + number * STRIDE, word_at(run, number * STRIDE));
            }
            at += RUN;
        }
        (at..text.len().saturating_sub(WORD - 1)).step_by(STRIDE).for_each(|at| look_at(at, word_at(text, at)));
    }

    #[cold]
    fn confirm(&self, text: &[u8], at: usize, word: u64, found: &mut Vec<(u32, u32)>) {
        for sample in self.chains[usize::from(self.table[slot(word)])].iter().filter(|sample| sample.word == word) {
            let start = at.checked_sub(sample.offset as usize);
            if let Some(start) =
                start.filter(|&start| text[start..].starts_with(&self.literals[sample.literal as usize]))
            {
                found.push((start as u32, sample.literal));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Literals;

    proptest! {
        #![proptest_config(crate::parse::seeded())]

        #[test]
        fn finds_what_a_plain_search_finds(
            literals in prop::collection::vec("[aB ]{1,20}", 1..12),
            parts in prop::collection::vec((any::<prop::sample::Index>(), "[aB \n]{0,9}"), 0..12),
        ) {
            let text: String = parts.iter().flat_map(|(pick, filler)| [pick.get(&literals).as_str(), filler]).collect();
            let pairs = (0..text.len()).flat_map(|at| (0..literals.len()).map(move |id| (at, id)));
            let plain: Vec<_> = pairs.filter(|&(at, id)| text[at..].starts_with(&literals[id])).map(|(at, id)| (at as u32, id as u32)).collect();
            let mut found = Vec::new();
            Literals::new(literals.iter().map(String::as_str)).find(text.as_bytes(), &mut found);
            prop_assert_eq!(found, plain);
        }
    }
}
