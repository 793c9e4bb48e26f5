//! What to say when a look-up finds nothing.

use itertools::Itertools;

/// The command was right, and the case holds no answer to it. The text says why.
#[derive(Debug)]
pub struct Miss(pub String);

impl std::fmt::Display for Miss {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Miss {}

/// `; did you mean a or b?`, or nothing if no name is near. A name that holds the typed one is near too.
pub fn suggestion<T: AsRef<str>>(typed: &str, names: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 3;
    let typed = typed.to_lowercase();
    let allowed = (typed.len() / 4).clamp(1, 4);
    let ranked = |name: T| {
        let lower = name.as_ref().to_lowercase();
        let distance = (lower.len().abs_diff(typed.len()) <= allowed).then(|| strsim::osa_distance(&typed, &lower));
        let rank = distance
            .filter(|distance| *distance <= allowed)
            .or_else(|| (typed.len() > 2).then(|| lower.find(&typed))?.map(|start| allowed + 1 + start))?;
        Some((rank, name.as_ref().to_owned()))
    };
    let nearest = names.into_iter().filter_map(ranked).sorted().dedup().take(MOST).map(|(_, name)| name).join(" or ");
    if nearest.is_empty() { nearest } else { format!("; did you mean {nearest}?") }
}
