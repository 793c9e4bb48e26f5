//! Victims that are one finding: those of one workload, or of one cause that several workloads share.

use crate::rules::prelude::*;

pub struct Group<'a> {
    pub subject: ObjectRef,
    /// Tells the story: the earliest whose error is understood and whose object was gathered.
    pub lead: Victim<'a>,
    others: Vec<Victim<'a>>,
    workloads: BTreeSet<ObjectRef>,
    reason: String,
}

/// What victims may have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Common {
    /// The node, image or the like that may be behind the trouble of other workloads too.
    pub object: Option<ObjectRef>,
    /// Victims with different reasons stay apart.
    pub reason: String,
}

/// A common object becomes the subject once `least` workloads share it.
pub fn groups<'a>(victims: Vec<Victim<'a>>, least: usize, common: impl Fn(&Victim<'a>) -> Common) -> Vec<Group<'a>> {
    let mut victims = victims.into_iter().map(|victim| (common(&victim), victim.workload(), victim)).collect_vec();
    // The pods that a failing workload had before are no second story.
    let failing: BTreeSet<_> = victims.iter().filter(|entry| !entry.2.is_over()).map(|entry| entry.1.clone()).collect();
    victims.retain(|(_, workload, victim)| victim.recurs || !(victim.is_over() && failing.contains(workload)));
    let mut groups = Vec::new();
    for ((_, common), sharing) in group_by(victims, |(common, _, victim)| (victim.is_over(), common.clone())) {
        let is_shared = sharing.iter().map(|(_, workload, _)| workload).unique().count() >= least;
        let shared = common.object.filter(|_| is_shared);
        groups.extend(sharing.into_iter().map(|(_, workload, victim)| {
            (
                (shared.clone().unwrap_or(workload.clone()), common.reason.clone(), (victim.is_over(), victim.earlier)),
                workload,
                victim,
            )
        }));
    }
    let by_subject = group_by(groups, |(key, ..)| key.clone()).into_iter();
    let groups = by_subject.filter_map(|((subject, reason, _), members)| {
        let (workloads, mut others): (BTreeSet<_>, Vec<Victim>) =
            members.into_iter().map(|(_, workload, victim)| (workload, victim)).unzip();
        let lead = others.iter().position_min_by_key(|victim| {
            let is_unexplained = victim.why.get("cause").is_empty();
            (victim.status != Status::Active, is_unexplained, victim.object.is_none(), victim.first())
        })?;
        Some(Group { subject, lead: others.remove(lead), others, workloads, reason })
    });
    groups.collect()
}

impl<'a> Group<'a> {
    pub fn victims(&self) -> impl Iterator<Item = &Victim<'a>> {
        std::iter::once(&self.lead).chain(&self.others)
    }

    pub fn is_shared(&self) -> bool {
        !self.workloads.contains(&self.subject)
    }

    fn size(&self) -> usize {
        self.victims().map(|victim| (victim.namespace, victim.name)).unique().count()
    }

    /// `Deployment shop/web`, or `12 pods of 4 workloads`.
    pub fn who(&self) -> String {
        match self.workloads.iter().exactly_one() {
            Ok(only) => only.told(),
            Err(_) if self.size() == self.workloads.len() => count(self.size(), "pod"),
            Err(_) => format!("{} of {} workloads", count(self.size(), "pod"), self.workloads.len()),
        }
    }

    pub fn nodes(&self) -> BTreeSet<ObjectRef> {
        self.victims().filter_map(Victim::node).collect()
    }

    /// `for 12m30s up to the gather`, or `from 10:02:11 to 10:31:40`.
    pub fn period(&self, case: &Case) -> String {
        let (first, last) = (self.lead.first(), self.lead.last());
        match self.lead.status {
            Status::Active => format!("for at least {} before the gather", case.now() - first),
            _ => format!("from {} to {}", first.clock(), last.clock()),
        }
    }

    /// Says that their nodes had to meet these needs.
    pub fn needed_nodes(&self, case: &Case, needs: impl AsRef<[Need]>, finding: &mut Finding) {
        self.nodes().into_iter().for_each(|node| finding.needed(&needs, node, self.moment(case)));
    }

    /// The time at which a cause has to be under way.
    pub fn moment(&self, case: &Case) -> Time {
        if self.lead.status == Status::Active { case.now() } else { self.lead.first() }
    }

    /// A finding with all that does not depend on the rule. `story` is the first sentences of its summary.
    pub fn finding<Check>(&self, case: &Case, rule: &Rule<Check>, title: String, story: &[String]) -> Finding {
        let lead = &self.lead;
        let mut finding = Finding::new(rule.name, self.subject.clone(), title, lead.telling.place);
        finding.status = lead.status;
        finding.episode = format!("{}{}", self.reason, if lead.is_over() { " (over)" } else { "" });
        lead.earlier.into_iter().for_each(|start| finding.begins(start));
        finding.began = self.victims().map(Victim::first).min();
        finding.steps = lead.steps(rule.name);
        finding.affected = self.victims().map(Victim::reference).collect();
        let need = if lead.kind == kind::CLAIM { Need::Bound } else { Need::Runs };
        finding.breaks(need, self.victims().map(Victim::reference).chain(self.workloads.iter().cloned()));
        self.victims().for_each(|victim| finding.needed(Need::Unhindered, victim.reference(), self.moment(case)));
        finding.cite(self.others.iter().take(TOLD).map(|victim| victim.telling.place));
        if lead.is_over() {
            finding.ended = self.victims().map(Victim::last).max();
            finding = finding.excused(case);
        }
        story.iter().filter(|sentence| !sentence.is_empty()).for_each(|sentence| finding.say(sentence));
        if self.size() > 1 {
            let others =
                self.others.iter().filter(|victim| (victim.namespace, victim.name) != (lead.namespace, lead.name));
            let names = others.unique_by(|victim| (victim.namespace, victim.name)).map(|victim| victim.name);
            finding.say(format!("The same goes for {}.", list(names, TOLD)));
        }
        if lead.object.is_none() && !lead.is_over() {
            finding.confidence = Confidence::Likely;
            let witness = if lead.telling.source == source::EVENTS { "Events" } else { "logs" };
            let ask = given(lead.namespace).map_or("Ask for its namespace.".to_owned(), ask_to_inspect);
            finding.lacks(format!("The {} was not gathered, so only {witness} tell its state. {ask}", lead.kind.name));
        }
        finding
    }
}
