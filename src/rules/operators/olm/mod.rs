//! The operators that OLM installs, in the order of its work: resolution, the plan, the group, the installed version.

pub mod group;
pub mod plan;
pub mod resolution;
pub mod version;

use crate::rules::prelude::*;

/// OLM's own timeout for an install.
const PATIENCE: Span = Span::minutes(5);
const CAUTION: &str = "Do not delete the operator's CRDs: that deletes all their objects.";

/// Without a time, a state counts as lasting.
fn has_lasted(case: &Case, since: Option<Time>) -> bool {
    since.is_none_or(|since| case.now() - since > PATIENCE)
}

/// The package that a Subscription is for.
fn package(subscription: Object<'_>) -> &str {
    given(subscription.get("spec.name").str()).unwrap_or(subscription.name())
}
