//! The nets beneath all other rules, for faults that none was written for.

mod broken_edge;
mod unwell_object;

use crate::rules::prelude::*;

pub(super) const FAMILY: super::Family =
    super::Family { rules: &[], nets: &[broken_edge::RULE, unwell_object::RULE], toml: &[] };

/// The objects of which a fault that is not over has been told. An alert only repeats what it watches.
fn spoken_for<'a>(broken: &Broken<'a>) -> HashSet<&'a ObjectRef> {
    let current = broken.findings.iter().filter(|it| !it.status.is_over() && it.subject.kind != "Alert");
    current.flat_map(Finding::objects).collect()
}
