//! Amounts as Kubernetes writes them.

/// `250m`, `2Gi`, `3`.
pub fn quantity(text: &str) -> Option<f64> {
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
