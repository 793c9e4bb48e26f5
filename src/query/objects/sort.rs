//! The order of `--sort-by`: numbers and quantities by size, and text with the numbers in it by size too.

use std::cmp::Ordering;

use serde_json::Value;

use super::jsonpath::text_of;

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

/// `250m`, `2Gi`, `3`.
fn quantity(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let power = |prefix: &str| ["", "K", "M", "G", "T", "P", "E"].iter().position(|known| *known == prefix);
    let scale = match &text[number.len()..] {
        "n" => 1e-9,
        "u" => 1e-6,
        "m" => 1e-3,
        "k" => 1e3,
        unit => match unit.strip_suffix('i') {
            Some(prefix) => 1024_f64.powi(power(prefix)? as i32),
            None => 1000_f64.powi(power(unit)? as i32),
        },
    };
    Some(number.parse::<f64>().ok()? * scale)
}
