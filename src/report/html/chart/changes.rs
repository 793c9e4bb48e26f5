//! What people, GitOps and installers changed: a lane for each of them.

use super::{Draft, Drafts};
use crate::cluster::change::Change;
use crate::report::html::exhibits::Tone;
use crate::wording::given;

pub fn by_author(changes: &[Change]) -> Drafts<'_> {
    let mut drafts = Drafts::default();
    for change in changes {
        let lane = given(&change.author.by).or(given(&change.author.with)).unwrap_or("author not known");
        let tone = if change.verb == "create" { Tone::Note } else { Tone::Busy };
        let draft = Draft::new(change.at, tone, change.verb, change.told(), change.place());
        drafts.add(lane, [draft.until(change.until.unwrap_or(change.at))]);
    }
    drafts
}
