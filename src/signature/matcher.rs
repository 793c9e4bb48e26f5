//! The signatures that apply to one sort of log: literals first, and a wording's regex only on lines that hold its literal.

use super::literals::Literals;
use super::{FieldList, Signature};

#[derive(Debug)]
pub struct Matcher {
    pub literals: Literals,
    /// For each literal, its signature and wording. Both ascend with the literal's number.
    wordings: Vec<(usize, usize)>,
}

impl Matcher {
    pub(super) fn new(signatures: &[Signature], log: &str) -> Matcher {
        let applying = signatures.iter().enumerate().filter(|(_, signature)| signature.applies_to(log));
        let wordings: Vec<_> = applying
            .flat_map(|(id, signature)| (0..signature.wordings.len()).map(move |wording| (id, wording)))
            .collect();
        let literals = Literals::new(
            wordings.iter().map(|&(id, wording)| signatures[id].wordings[wording].literal.get_ref().as_str()),
        );
        Matcher { literals, wordings }
    }

    /// Tries the wordings whose literals a line holds, given as offset and literal.
    /// `hit` gets each signature that fits, with the offset of its literal and its fields.
    pub fn confirm(
        &self,
        signatures: &[Signature],
        log: &str,
        message: &str,
        candidates: &mut [(u32, u32)],
        mut hit: impl FnMut(usize, u32, FieldList),
    ) {
        candidates.sort_unstable_by_key(|&(offset, literal)| (literal, offset));
        let mut matched = None;
        for same_literal in candidates.chunk_by(|a, b| a.1 == b.1) {
            let (offset, literal) = same_literal[0];
            let (id, wording) = self.wordings[literal as usize];
            if matched == Some(id) || !signatures[id].applies_to(log) {
                continue;
            }
            if let Some(fields) = signatures[id].wordings[wording].read(message) {
                matched = Some(id);
                fields.for_each_pod(|fields| hit(id, offset, fields));
            }
        }
    }
}
