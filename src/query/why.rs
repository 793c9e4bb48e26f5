//! `why`: from one object, along what it needs, to the root cause.

use anyhow::{Result, bail};
use itertools::Itertools;

use super::timeline::subject::Subject;
use super::{Miss, View, timeline};
use crate::case::{Case, ObjectRef, Place, kind};
use crate::cluster::graph::{Dependency, Graph};
use crate::cluster::health::{Health, State};
use crate::cluster::{Link, Need, references};
use crate::report::changes::Change;
use crate::report::model::MissingSource;
use crate::report::why::{Explanation, Hop};
use crate::rules::{Broken, Finding, Severity, trigger};
use crate::time::Time;
use crate::wording::shell_word;

const MOST_CHECKED: usize = 12;
/// What findings name besides API objects.
const OTHER_KINDS: [&str; 10] =
    ["Component", "AdmissionPlugin", "Webhook", "Taint", "Finalizer", "Image", "Alert", "Test", "User", "Host"];

pub struct Why {
    /// A kind as typed, and a name.
    pub object: (String, String),
    pub namespace: Option<String>,
    /// A past moment. Without one, the gather.
    pub at: Option<Time>,
}

impl Why {
    pub fn answer(&self, view: &View, findings: &[Finding]) -> Result<Explanation> {
        let (object, last_seen) = self.find(view, findings)?;
        let mut walk = Walk {
            view,
            case: view.case,
            broken: Broken::by(findings),
            at: self.at,
            chain: Vec::new(),
            told: Vec::new(),
            seen: Vec::new(),
        };
        let own = Health::of(view.case, &object).state;
        walk.arrive(None, &object, last_seen);
        let is_broken = match walk.finding_about(&object, own) {
            Some(finding) => {
                walk.follow(finding);
                !finding.status.is_over() || self.at.is_some() || own == State::Broken
            }
            None => walk.descend(&object) || (own == State::Broken && self.at.is_none()),
        };
        let unseen = walk.seen.iter().filter(|(_, health)| health.state == State::Unknown).map(|(object, _)| object);
        let is_culprit =
            |object| findings.iter().any(|it| walk.told.last() == Some(&it.id) && it.root.as_ref() == Some(object));
        let ends = walk
            .chain
            .last()
            .map(|hop| &hop.object)
            .filter(|it| !is_culprit(it) && Health::of(view.case, it).state == State::Unknown);
        let missing = ends
            .into_iter()
            .chain(unseen.filter(|_| walk.told.is_empty()))
            .filter_map(|object| collect(view.case, object));
        let missing = missing.unique_by(|it| it.collect_with.clone()).take(3).collect();
        let checked =
            walk.seen.iter().filter(|(other, health)| *other != object && health.state == State::Healthy && !is_broken);
        let past = findings.iter().filter(|it| !is_broken && it.severity > Severity::Info && names(it, &object));
        let root = findings.iter().find(|finding| walk.told.last() == Some(&finding.id));
        let end =
            walk.chain.last().map(|hop| &hop.object).filter(|_| is_broken || view.case.resolve(&object).is_none());
        let trigger = end.and_then(|end| trigger::of_chain(view.case, root, end, self.at));
        Ok(Explanation {
            state: if is_broken || trigger.as_ref().is_some_and(|change| change.verb == "delete") {
                State::Broken
            } else if self.at.is_some() && own == State::Broken {
                State::Unknown
            } else {
                own
            },
            checked: checked.take(MOST_CHECKED).map(|(object, health)| walk.hop(None, object, health, None)).collect(),
            earlier: past.filter(|it| !walk.told.contains(&it.id)).map(|finding| finding.title.clone()).collect(),
            missing,
            chain: walk.chain,
            findings: walk.told,
            trigger: trigger.map(|change| Change::cited(view.case, view.citer(), &change)),
            object,
        })
    }

    /// The object, and for one that is gone the last line that tells of it.
    fn find(&self, view: &View, findings: &[Finding]) -> Result<(ObjectRef, Option<Place>)> {
        let ((typed, name), namespace) = (&self.object, self.namespace.as_deref());
        let is_meant = |it: &&ObjectRef| {
            it.kind.eq_ignore_ascii_case(typed)
                && it.name == *name
                && it.namespace.as_deref().zip(namespace).is_none_or(|(a, b)| a == b)
        };
        if let Some(object) = Subject::gathered(view.case, typed, name, namespace) {
            return Ok((object, None));
        }
        let named = findings.iter().flat_map(Finding::objects).find(is_meant).cloned();
        let subject = match (Subject::find(view.case, typed, name, namespace), &named) {
            (Ok(subject), _) if subject.object.is_some() => return Ok((subject.reference, None)),
            (Ok(subject), None) => subject,
            (_, Some(named)) => return Ok((named.clone(), None)),
            (Err(_), None) if OTHER_KINDS.iter().any(|kind| kind.eq_ignore_ascii_case(typed)) => {
                bail!(Miss(format!("no finding names {typed}/{name}")))
            }
            (Err(error), None) => return Err(error),
        };
        match timeline::last_mention(view, &subject)? {
            Some(step) => Ok((subject.reference, step.evidence.last().copied())),
            None if findings.iter().any(|finding| names(finding, &subject.reference)) => Ok((subject.reference, None)),
            None => bail!(Miss(format!(
                "nothing that was collected tells of {}{}",
                subject.reference,
                subject.suggestion(view.case)
            ))),
        }
    }
}

/// Whether a finding says that an object is in trouble. Being its culprit is not that.
fn names(finding: &Finding, object: &ObjectRef) -> bool {
    let broken = finding.broken.iter().map(|link| &link.object);
    [&finding.subject].into_iter().chain(&finding.affected).chain(broken).contains(object)
}

/// The one command that collects an object.
fn collect(case: &Case, object: &ObjectRef) -> Option<MissingSource> {
    let inspected = match &object.namespace {
        _ if OTHER_KINDS.contains(&&*object.kind) => return None,
        Some(namespace) if case.object(kind::NAMESPACE, "", namespace).is_none() => {
            format!("ns/{}", shell_word(namespace))
        }
        Some(namespace) => format!(
            "{} -n {}",
            shell_word(&format!("{}/{}", object.kind.to_lowercase(), object.name)),
            shell_word(namespace)
        ),
        None => shell_word(&object.to_string()),
    };
    let (source, matters_for) = (crate::layout::source::OBJECTS.to_owned(), format!("the state of {object}"));
    Some(MissingSource { source, matters_for, collect_with: format!("oc adm inspect {inspected}") })
}

struct Walk<'a, 'case> {
    view: &'a View<'case>,
    case: &'a Case,
    broken: Broken<'a>,
    at: Option<Time>,
    chain: Vec<Hop>,
    /// The ids of the findings on the chain.
    told: Vec<String>,
    /// Everything that the search looked at.
    seen: Vec<(ObjectRef, Health)>,
}

impl<'a> Walk<'a, '_> {
    fn hop(&self, relation: Option<&str>, object: &ObjectRef, health: &Health, via: Option<Place>) -> Hop {
        let evidence = health.place.into_iter().chain(via).dedup().map(|place| self.view.citer().cite(place)).collect();
        Hop { object: object.clone(), relation: relation.map(str::to_owned), text: health.text.clone(), evidence }
    }

    /// Adds an object with its own account of itself, unless the chain is there already.
    fn arrive(&mut self, relation: Option<&str>, object: &ObjectRef, via: Option<Place>) {
        if self.chain.last().is_none_or(|last| last.object != *object) {
            let mut health = Health::of(self.case, object);
            if self.at.is_some() {
                health.text += " (at the gather)";
            }
            self.chain.push(self.hop(relation, object, &health, via));
        }
    }

    fn go(&mut self, path: &[Dependency]) {
        // The chain may have come from a pod to its workload, whose path starts at that pod again.
        let is_behind =
            |edge: &&Dependency| path.len() > 1 && self.chain.iter().any(|hop| hop.object == edge.link.object);
        let ahead = path.iter().take(path.len().saturating_sub(1)).take_while(is_behind).count();
        path[ahead..].iter().for_each(|edge| self.arrive(Some(edge.relation), &edge.link.object, edge.place));
    }

    /// The finding to start from: the gravest, and of those the furthest from its root. An object that is gone is
    /// explained by its past.
    fn finding_about(&self, object: &ObjectRef, own: State) -> Option<&'a Finding> {
        let about = || self.broken.findings.iter().filter(|finding| names(finding, object));
        let matters = |finding: &&Finding| {
            finding.severity > Severity::Info || (own != State::Healthy && !finding.broken.is_empty())
        };
        let rank = |it: &&Finding| {
            (
                it.severity > Severity::Info,
                it.subject.kind != "Alert",
                it.broken.iter().any(|link| link.object == *object),
                it.subject == *object,
                !it.caused_by.is_empty(),
                it.severity,
            )
        };
        let current = about().filter(matters).filter(|finding| finding.was_under_way(self.at)).rev().max_by_key(rank);
        let is_gone = self.at.is_none() && self.case.resolve(object).is_none();
        current.or_else(|| about().filter(|_| is_gone).rev().max_by_key(rank))
    }

    /// Tells a finding and its causes, down to the root's culprit.
    fn follow(&mut self, finding: &'a Finding) {
        let (case, subject) = (self.case, &finding.subject);
        let here = self.chain.last().and_then(|hop| case.resolve(&hop.object));
        // Pods that share a fault are one finding, which is named after only one of their workloads.
        let is_owner = here.is_some_and(|object| object.workload() == *subject);
        let is_new = self.chain.iter().all(|hop| hop.object != *subject);
        if is_new && (is_owner || !(subject.kind == "Pod" || kind::WORKLOADS.contains(&&*subject.kind))) {
            let edges = here.map(|object| references::of(case, object)).unwrap_or_default();
            let edge = edges.iter().find(|edge| edge.link.object == *subject);
            let relation = edge.map_or(if is_owner { "belongs to" } else { "because of" }, |edge| edge.relation);
            self.arrive(Some(relation), subject, edge.and_then(|edge| edge.place));
        }
        let places = finding.evidence.iter().chain(finding.steps.iter().rev().flat_map(|step| &step.evidence));
        let evidence = places.map(|place| self.view.citer().cite(*place)).take(2).collect_vec();
        self.chain.iter_mut().filter(|hop| hop.evidence.is_empty()).for_each(|hop| hop.evidence.clone_from(&evidence));
        if let Some(hop) = self.chain.last_mut() {
            (hop.text, hop.evidence) = (finding.title.clone(), evidence.clone());
        }
        self.told.push(finding.id.clone());
        if let Some(cause) = self.broken.findings.iter().find(|other| finding.caused_by.first() == Some(&other.id)) {
            self.go(&finding.via);
            if finding.via.is_empty() {
                self.arrive(Some("because of"), &cause.subject, None);
            }
            return self.follow(cause);
        }
        let Some(root) = finding.root.as_ref().filter(|root| self.chain.iter().all(|hop| hop.object != **root)) else {
            return;
        };
        self.arrive(Some("because of"), root, None);
        let state = Health::of(case, root).state;
        if let Some(hop) = self.chain.last_mut() {
            if state != State::Broken || finding.status.is_over() {
                hop.text = finding.reason.to_string();
            }
            hop.evidence.extend(evidence.into_iter().take(usize::from(hop.evidence.is_empty())));
        }
        // A Service that is dead for want of a pod says no more than that.
        if state == State::Broken && root.kind == kind::SERVICE.name {
            self.descend_by_state(root.clone());
        }
    }

    /// Looks beneath an object that no finding names: for one that a finding does, and else for one that is broken.
    fn descend(&mut self, object: &ObjectRef) -> bool {
        let breaking = |link: &Link| {
            let findings = self.broken.at(link, self.at).map(|index| &self.broken.findings[index]);
            findings
                .filter(|finding| finding.severity > Severity::Info)
                .min_by_key(|finding| finding.caused_by.is_empty())
        };
        let paths = Graph::new(self.case).walk(Dependency::of_users(object), |link| breaking(link).is_some());
        match paths.first().and_then(|path| Some((path, breaking(&path.last()?.link)?))) {
            Some((path, finding)) => {
                self.go(path);
                self.follow(finding);
                true
            }
            None => self.at.is_none() && self.descend_by_state(object.clone()),
        }
    }

    fn descend_by_state(&mut self, mut object: ObjectRef) -> bool {
        let (mut graph, mut has_moved) = (Graph::new(self.case), false);
        loop {
            let paths = graph.walk(Dependency::of_users(&object), |link| {
                if self.chain.iter().any(|hop| hop.object == link.object) || link.need == Need::Admitted {
                    return false;
                }
                let health = Health::of(self.case, &link.object);
                let is_broken = health.state == State::Broken;
                self.seen.extend(
                    self.seen.iter().all(|(seen, _)| *seen != link.object).then(|| (link.object.clone(), health)),
                );
                is_broken
            });
            let Some((path, last)) = paths.first().and_then(|path| Some((path, path.last()?))) else {
                return has_moved;
            };
            self.go(path);
            (object, has_moved) = (last.link.object.clone(), true);
        }
    }
}
