//! The order of `--sort-by`: numbers and quantities by size, and text with the numbers in it by size too.

use std::cmp::Ordering;

use serde_json::Value;

use super::jsonpath::text_of;
use crate::cluster::quantity::quantity;

/// Objects that lack the field come first.
#[derive(PartialEq, PartialOrd)]
pub enum Key {
    Missing,
    Amount(f64),
    Text(Vec<Run>),
}

#[derive(PartialEq, PartialOrd)]
pub enum Run {
    /// The length without leading zeros, and the digits.
    Number(usize, Vec<u8>),
    Other(Vec<u8>),
}

impl Key {
    pub fn of(value: Option<&Value>) -> Key {
        let Some(text) = value.filter(|value| !value.is_null()).map(text_of) else { return Key::Missing };
        let run = |bytes: &[u8]| match bytes.iter().all(u8::is_ascii_digit) {
            true => {
                let digits: Vec<u8> = bytes.iter().copied().skip_while(|digit| *digit == b'0').collect();
                Run::Number(digits.len(), digits)
            }
            false => Run::Other(bytes.to_vec()),
        };
        let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        quantity(&text).map_or_else(|| Key::Text(runs.map(run).collect()), Key::Amount)
    }

    pub fn compare(&self, other: &Key) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}
