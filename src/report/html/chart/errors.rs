//! Error lines over time, for the control plane and the components that log the most.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Group, Lane, merged, millis};
use crate::case::Case;
use crate::layout::{Origin, Run, source};
use crate::report::prose::one_line;
use crate::signature::ERROR_RATE;
use crate::time::Time;

const MOST_LANES: usize = 12;
const MOST_BINS: usize = 1500;
const MINUTE: i64 = 60_000;

#[derive(Serialize, Deserialize)]
pub struct Rate {
    /// How long a bin is. It is more than a minute only where there would be too many.
    width: i64,
    /// The start and the count of each bin that is not empty.
    bins: Vec<(i64, usize)>,
}

/// Container names such as `operator` say little, so pods count by namespace.
fn component<'a>(origin: &'a Origin, log: &'a str) -> &'a str {
    if origin.pod.is_empty() || source::CONTROL_PLANE.contains(&log) { log } else { &origin.namespace }
}

pub fn group(case: &Case) -> Group {
    let mut minutes = BTreeMap::<&str, Vec<(i64, usize)>>::new();
    for line in case.signals(ERROR_RATE).into_iter().filter(|line| line.is_timed()) {
        let component = component(&case.member(line.place.file).origin, line.source());
        minutes.entry(component).or_default().push((millis(line.at), line.count()));
    }
    let all = minutes.len();
    let is_core = |component: &str| source::CONTROL_PLANE.contains(&component) || component == source::KUBELET;
    let total = |counts: &[(i64, usize)]| counts.iter().map(|(_, count)| count).sum::<usize>();
    let loudest =
        minutes.into_iter().sorted_by_cached_key(|(component, counts)| Reverse((is_core(component), total(counts))));
    let mut covered = periods(case);
    let lanes = loudest.take(MOST_LANES).map(|(component, counts)| Lane {
        title: one_line(component),
        covered: covered.remove(component).map(merged),
        rate: Some(binned(&counts)),
        ..Lane::default()
    });
    Group {
        title: "Error lines".to_owned(),
        is_problem: true,
        lanes: lanes.collect(),
        lanes_left_out: all.saturating_sub(MOST_LANES),
    }
}

/// `counts` is in order of time.
fn binned(counts: &[(i64, usize)]) -> Rate {
    let mut width = MINUTE;
    loop {
        let bins = counts.iter().map(|(at, count)| (at - at.rem_euclid(width), *count));
        let bins = bins.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) }).collect_vec();
        if bins.len() <= MOST_BINS {
            return Rate { width, bins };
        }
        width *= 2;
    }
}

/// What each component's logs cover. A container's current log runs to the gather, even if it fell silent before.
pub fn periods(case: &Case) -> BTreeMap<&str, Vec<(Time, Time)>> {
    let mut periods = BTreeMap::<&str, Vec<_>>::new();
    for (file, member) in case.files().filter(|(_, member)| !member.origin.snapshot) {
        let origin = &member.origin;
        let runs_on = !origin.pod.is_empty() && origin.run == Run::Current;
        for span in &member.spans {
            let to = if runs_on { Some(case.now()) } else { case.clock.resolve(file, span.last) };
            let log = if span.source.is_empty() { &origin.source } else { &span.source };
            periods.entry(component(origin, log)).or_default().extend(case.clock.resolve(file, span.first).zip(to));
        }
    }
    periods
}
