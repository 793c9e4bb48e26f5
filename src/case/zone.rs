//! Aligns a test log, whose times are in the test machine's zone, to the cluster by the namespaces that both mention.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::host_clock::fixed_zone;
use super::{Case, Settings, kind};
use crate::layout::{Format, source};
use crate::signature::AUDIT;
use crate::time::{Span, Time};
use crate::wording::count;

/// Zones that are not whole hours, in minutes east of UTC.
const FRACTIONAL_ZONES: [i64; 13] = [330, 345, 570, 630, 210, 270, 390, 525, 765, 825, -150, -210, -570];
/// The test's line may be a little late too, and two clocks never quite agree.
const EARLIEST: Span = Span::minutes(-2);

/// When the cluster first shows a namespace's deletion, and how long after the request that can be.
#[derive(Clone, Copy)]
struct Witness {
    at: Time,
    delay: Span,
    /// From when this source would have shown it.
    watching_since: Option<Time>,
}

impl Case {
    pub(super) fn align_zones(&mut self, settings: &Settings) {
        let tests = self
            .files()
            .filter(|(_, member)| matches!(member.origin.format, Format::TestLog | Format::Junit))
            .map(|(file, _)| file)
            .collect_vec();
        if tests.is_empty() {
            return;
        }
        if let Some(zone) = &settings.test_zone {
            self.clock.zones.extend(tests.iter().map(|file| (*file, zone.clone())));
        } else {
            let votes = self.zone_votes();
            // The test logs of one case come from one machine, and some of them mention no namespace.
            let Some((minutes, agreeing)) = votes
                .into_iter()
                .max_by_key(|(minutes, votes)| (*votes, *minutes == 0))
                .filter(|(minutes, _)| *minutes != 0)
            else {
                return;
            };
            let Some((zone, name)) = fixed_zone(Span::minutes(minutes)) else { return };
            self.clock.zones.extend(tests.iter().map(|file| (*file, zone.clone())));
            self.clock.inferred.push(format!(
                "The test log's time zone is taken to be {name}, from {} that both it and the cluster mention. --test-timezone overrides this.",
                count(agreeing, "namespace"),
            ));
        }
        self.reset_signals();
        self.coverage.take();
    }

    /// For each zone, how many namespaces fit it best.
    fn zone_votes(&self) -> BTreeMap<i64, usize> {
        let (requests, gave_up) = (self.signals("test-deleting-namespace"), self.signals("test-gave-up"));
        if requests.is_empty() && gave_up.is_empty() {
            return BTreeMap::new();
        }
        let witnesses = self.deletion_witnesses();
        let timed = requests
            .iter()
            .filter(|request| request.is_timed())
            .map(|request| (request.get("namespace"), request.at, Span(0)));
        // Where only the test's last words were kept, the request was at most its time limit earlier.
        let implied =
            gave_up.iter().map(|gave_up| (gave_up.get("namespace"), gave_up.at - Span::minutes(11), Span::minutes(11)));
        let failed: HashSet<&str> = gave_up.iter().map(|gave_up| gave_up.get("namespace")).collect();
        let removals: HashMap<&str, Time> = self
            .signals("namespace-removed")
            .iter()
            .rev()
            .map(|removed| (removed.get("namespace"), removed.at))
            .collect();
        let mut votes = BTreeMap::new();
        for (namespace, requested, vagueness) in timed.chain(implied).unique_by(|(namespace, ..)| *namespace) {
            // A removal alone says little about a namespace that is known to have been slow.
            let removal = removals.get(namespace).filter(|_| !failed.contains(namespace));
            let removal = removal.map(|at| Witness { at: *at, delay: Span::minutes(12), watching_since: None });
            let Some(witness) = witnesses.get(namespace).copied().or(removal) else { continue };
            let fits = |minutes: &i64| {
                let in_utc = requested - Span::minutes(*minutes);
                let is_watched = *minutes == 0
                    || witness.watching_since.is_none_or(|since| since < witness.at.min(in_utc + vagueness));
                (EARLIEST..=Span(witness.delay.0 + vagueness.0)).contains(&(witness.at - in_utc)) && is_watched
            };
            if let Some(minutes) =
                [0].into_iter().chain((-12..=14).map(|hours| hours * 60)).chain(FRACTIONAL_ZONES).find(fits)
            {
                *votes.entry(minutes).or_default() += 1;
            }
        }
        votes
    }

    /// The best witness of each deletion's start. Later entries replace earlier ones.
    fn deletion_witnesses(&self) -> HashMap<&str, Witness> {
        let mut witnesses = HashMap::default();
        for (signature, log) in
            [("namespace-blocked", source::CONTROLLER_MANAGER), ("pod-delete-seen", source::KUBELET)]
        {
            let watching_since = self.covered(log).map(|covered| covered.from).min();
            let first = self.signals(signature).into_iter().rev().map(|signal| (signal.get("namespace"), signal.at));
            witnesses.extend(
                first.map(|(namespace, at)| (namespace, Witness { at, delay: Span::minutes(12), watching_since })),
            );
        }
        let exact = |at| Witness { at, delay: Span::minutes(6), watching_since: None };
        let terminating = self
            .unparsed_objects(kind::NAMESPACE)
            .into_iter()
            .filter_map(|namespace| Some((namespace.name(), exact(namespace.deleted()?))));
        let deletes = self
            .signals(AUDIT)
            .into_iter()
            .rev()
            .filter(|record| record.get("verb") == "delete" && record.get("resource") == "namespaces");
        witnesses.extend(terminating.chain(deletes.map(|record| (record.get("name"), exact(record.at)))));
        witnesses
    }
}
