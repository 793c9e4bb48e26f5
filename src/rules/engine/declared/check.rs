//! Runs a declared rule: a finding for each subject whose matches reach the threshold and, if asked, are followed up.

use semver::{Op, Version, VersionReq};

use super::Needed;
use super::matching::Match;
use super::{Declared, Duration, Subject, Trigger, template};
use crate::case::{Case, ObjectRef, kind};
use crate::evidence::{Watch, few_episodes, group_by};
use crate::rules::engine::finding::Suspect;
use crate::rules::engine::recurring::MOST_APART;
use crate::rules::{Confidence, Finding, Severity, Status, Step};
use crate::rules::{Reason, UNKNOWN_REASON};
use crate::time::{Span, Time};
use crate::wording::times;

const OVER_AFTER: Span = Span::minutes(10);

impl Declared {
    pub fn check(&self, case: &Case) -> Vec<Finding> {
        let firsts = self.when.get_ref().matches(case);
        let fits_version = if firsts.is_empty() { Some(false) } else { self.fits_version(case) };
        if fits_version == Some(false) {
            return Vec::new();
        }
        let by_subject = |matches| group_by(matches, |found: &Match| self.subject_of(found));
        let mut seconds = by_subject(self.then.as_ref().map(|then| then.get_ref().matches(case)).unwrap_or_default());
        let findings = by_subject(firsts).into_iter().filter_map(|(subject, firsts)| {
            if let Some(episodes) = self.recurring(case, &subject, &firsts) {
                return Some(episodes);
            }
            let (firsts, seconds) = match self.then.as_ref().map(|then| then.get_ref()) {
                Some(then) => in_sequence(firsts, seconds.remove(&subject)?, then)?,
                None => (firsts, Vec::new()),
            };
            let is_met = reaches_threshold(&firsts, self.when.get_ref());
            Some(vec![is_met.then(|| self.finding(case, subject, &firsts, &seconds))??])
        });
        let with_doubt = |mut finding: Finding| {
            if fits_version.is_none() {
                finding.confidence = Confidence::Possible;
                finding.lacks("The rule holds for some versions only, and the case does not show the cluster's.");
            }
            finding
        };
        findings.flatten().map(with_doubt).collect()
    }

    /// A finding for each episode, if the log shows more lasting ones than a report tells apart.
    fn recurring(&self, case: &Case, subject: &ObjectRef, matches: &[Match]) -> Option<Vec<Finding>> {
        let is_logged = |found: &Match| !found.is_state() && found.first.is_some();
        (self.then.is_none() && matches.iter().all(is_logged)).then_some(())?;
        let period = |found: &Match| (found.first.unwrap_or(case.now()), found.last.unwrap_or(case.now()));
        let mut episodes = few_episodes(matches, self.silence(), period);
        episodes.retain(|episode| reaches_threshold(episode, self.when.get_ref()));
        (episodes.iter().filter(|episode| episode.len() > 1).count() > MOST_APART).then_some(())?;
        let finding = |episode: &[Match]| {
            let mut finding = self.finding(case, subject.clone(), episode, &[])?;
            finding.begins(episode.first()?.first?);
            Some(finding)
        };
        Some(episodes.into_iter().filter_map(finding).collect())
    }

    /// How long its lines have to stay away for it to be over.
    fn silence(&self) -> Span {
        self.over_after.map_or(OVER_AFTER, |Duration(span)| span)
    }

    fn subject_of(&self, found: &Match) -> ObjectRef {
        self.subject
            .as_ref()
            .map_or_else(|| found.object(), |subject| subject.filled(|name| found.field(name).into_owned()))
    }

    /// `None` if the case does not show a version that the rule asks about.
    fn fits_version(&self, case: &Case) -> Option<bool> {
        let openshift = || {
            case.unparsed_objects(kind::CLUSTER_VERSION)
                .first()
                .map(|version| version.get("status.desired.version").str())
        };
        let kubernetes =
            || case.unparsed_objects(kind::NODE).first().map(|node| node.get("status.nodeInfo.kubeletVersion").str());
        let fits = |range: &Option<VersionReq>, version: Option<&str>| {
            range.as_ref().map_or(Some(true), |range| is_in_range(version?, range))
        };
        match (fits(&self.versions.openshift, openshift()), fits(&self.versions.kubernetes, kubernetes())) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (first, second) => first.and(second),
        }
    }

    fn finding(&self, case: &Case, subject: ObjectRef, firsts: &[Match], seconds: &[Match]) -> Option<Finding> {
        let (latest, all) = (firsts.last()?, || firsts.iter().chain(seconds));
        let count = firsts.iter().map(|found| found.count).sum::<usize>();
        let value = |name: &str| match name {
            "count" => count.to_string(),
            _ => [Some(latest), seconds.last()]
                .into_iter()
                .flatten()
                .map(|found| found.field(name))
                .find(|value| !value.is_empty())
                .unwrap_or_default()
                .into_owned(),
        };
        let mut finding = Finding::new(self.name(), subject, template::fill(self.title.get_ref(), value), latest.place);
        if let Some((last, found)) =
            all().filter_map(|it| Some((it.last?, it))).max_by_key(|it| it.0).filter(|_| !all().any(Match::is_state))
        {
            finding.status = Watch::of(case, &[found.source]).judge(last, self.silence());
        }
        let when_over = self.severity_when_over.filter(|_| finding.status == Status::Resolved);
        finding.severity = when_over.or(self.severity).unwrap_or(Severity::Warning);
        finding.confidence = self.confidence.unwrap_or(Confidence::Likely);
        finding.summary = match &self.says {
            Some(says) => template::fill(says.get_ref(), value),
            None => {
                format!("The rule {} matched {} for {}. {}", self.name(), times(count), finding.subject, self.summary)
                    .trim_end()
                    .to_owned()
            }
        };
        finding.because(Reason::new(self.reason.as_deref().unwrap_or(UNKNOWN_REASON), &self.cause));
        finding.affected = all()
            .map(Match::object)
            .filter(|object| *object != finding.subject && object.kind != "Component")
            .collect();
        finding.steps.extend(step("matched", self.when.get_ref(), firsts, case));
        finding.steps.extend(self.then.as_ref().and_then(|then| step("followed", then.get_ref(), seconds, case)));
        finding.evidence.extend(seconds.last().map(|found| found.place));
        finding.ruled_out.clone_from(&self.ruled_out);
        finding.next_steps = self.advice.iter().map(|advice| template::fill(advice.get_ref(), value)).collect();
        finding.next_steps.extend(self.link.iter().map(|link| format!("See {link}")));
        let at = (finding.status == Status::Active).then(|| case.now());
        let own: Vec<_> = [&finding.subject].into_iter().chain(&finding.affected).cloned().collect();
        let objects = |needed: &Needed| needed.of.as_ref().map_or_else(|| own.clone(), |of| vec![of.filled(value)]);
        self.breaks.iter().for_each(|it| finding.breaks(it.need, objects(it)));
        for needed in &self.needed {
            objects(needed).into_iter().for_each(|object| finding.needed(needed.need, object, at));
        }
        let shared = self.through.iter().map(|subject| subject.filled(value)).chain([finding.subject.clone()]);
        let suspects = itertools::iproduct!(&self.caused_by, shared);
        finding.suspects =
            suspects.map(|(rule, object)| Suspect { rule: rule.get_ref().clone(), object, at }).collect();
        Some(finding)
    }
}

impl Subject {
    fn filled(&self, value: impl Fn(&str) -> String + Copy) -> ObjectRef {
        let [kind, namespace, name] = [&self.kind, &self.namespace, &self.name].map(|text| template::fill(text, value));
        ObjectRef::new(&kind, &namespace, &name)
    }
}

/// A nightly counts as the release that it leads to, and a bare `4.14` means that minor version, not all later ones.
fn is_in_range(version: &str, range: &VersionReq) -> Option<bool> {
    let release = Version::parse(version.trim_start_matches('v').split(['-', '+']).next()?).ok()?;
    let mut range = range.clone();
    range.comparators.iter_mut().filter(|bound| bound.op == Op::Caret).for_each(|bound| bound.op = Op::Exact);
    Some(range.matches(&release))
}

fn reaches_threshold(matches: &[Match], trigger: &Trigger) -> bool {
    let wanted = trigger.at_least.unwrap_or(1);
    let Some(Duration(window)) = trigger.within else {
        return matches.iter().map(|found| found.count).sum::<usize>() >= wanted;
    };
    // An Event's repeats are spread over its life, so only their share of one window counts.
    let share = |found: &Match| match found.first.zip(found.last).map(|(first, last)| last - first) {
        Some(life) if life > window => (found.count as f64 * window.as_seconds() / life.as_seconds()).ceil() as usize,
        _ => found.count,
    };
    let (mut oldest, mut inside) = (0, 0);
    matches.iter().any(|found| {
        inside += share(found);
        while found.first.zip(matches[oldest].first).is_some_and(|(now, then)| now - then > window) {
            inside -= share(&matches[oldest]);
            oldest += 1;
        }
        inside >= wanted
    })
}

/// The matches of `when` that one of `then` follows in time, and those that follow. A state without a time holds at any.
fn in_sequence<'a>(
    mut firsts: Vec<Match<'a>>,
    mut seconds: Vec<Match<'a>>,
    then: &Trigger,
) -> Option<(Vec<Match<'a>>, Vec<Match<'a>>)> {
    let Duration(window) = then.within?;
    let instants = |matches: &[Match]| -> Option<Vec<(Time, crate::case::Place)>> {
        let mut instants = matches
            .iter()
            .flat_map(|found| [found.first, found.last].map(|at| at.map(|at| (at, found.place))))
            .collect::<Option<Vec<_>>>()?;
        instants.sort();
        Some(instants)
    };
    if let Some((starts, ends)) = instants(&firsts).zip(instants(&seconds)) {
        let any_between = |instants: &[(Time, crate::case::Place)], from: Time, to: Time, own: &Match| {
            let inside =
                instants[instants.partition_point(|(at, _)| *at < from)..].iter().take_while(|(at, _)| *at <= to);
            inside.take(3).any(|(_, place)| *place != own.place)
        };
        firsts.retain(|found| {
            [found.first, found.last].into_iter().flatten().any(|at| any_between(&ends, at, at + window, found))
        });
        seconds.retain(|found| {
            [found.first, found.last].into_iter().flatten().any(|at| any_between(&starts, at - window, at, found))
        });
    }
    (seconds.iter().map(|found| found.count).sum::<usize>() >= then.at_least.unwrap_or(1).max(1))
        .then_some((firsts, seconds))
}

fn step(kind: &str, trigger: &Trigger, matches: &[Match], case: &Case) -> Option<Step> {
    let (first, latest) = (matches.first()?, matches.last()?);
    let of_signature =
        trigger.signal.as_ref().and_then(|name| case.signatures().named(name)).map(|signature| &signature.says);
    let text = match trigger.says.as_ref().or(of_signature).filter(|says| !says.is_empty()) {
        Some(says) => template::fill(says, |name| latest.field(name).into_owned()),
        None if latest.field("message").is_empty() => format!("{} matched", latest.object()),
        None => template::fill("{reason}: {message}", |name| latest.field(name).into_owned())
            .trim_start_matches(": ")
            .to_owned(),
    };
    let at = first.first?;
    let until = matches.iter().filter_map(|found| found.last).max().filter(|until| *until > at);
    let count = matches.iter().map(|found| found.count).sum();
    Some(Step { until, count, ..Step::new(kind, first.source, at, text, first.place).citing(latest.place) })
}
