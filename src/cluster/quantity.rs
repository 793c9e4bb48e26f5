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

/// An amount of a resource, as one would write it: `250m`, `16`, `1.5Gi`.
pub fn amount(resource: &str, value: f64) -> String {
    let is_bytes = ["memory", "storage", "hugepages"].iter().any(|word| resource.contains(word));
    let units = [("Ti", 40), ("Gi", 30), ("Mi", 20), ("Ki", 10)].map(|(unit, bits)| (unit, 2_f64.powi(bits)));
    match units.into_iter().find(|(_, size)| is_bytes && value >= *size) {
        Some((unit, size)) => format!("{}{unit}", (value / size * 100.0).round() / 100.0),
        None if (value - value.round()).abs() < 1e-6 => format!("{value:.0}"),
        None => format!("{:.0}m", value * 1000.0),
    }
}
