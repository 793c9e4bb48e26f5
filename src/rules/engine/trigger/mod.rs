//! Finds the change that set off a fault: one to an object on the failing chain, in a field that matters to that fault,
//! shortly before. Naming the wrong person is worse than naming nobody, so where two authors fit alike, neither is named.

mod chain;
mod fit;

use itertools::Itertools;

use crate::case::{Case, ObjectRef, kind};
use crate::cluster::change::{Change, Changes, Field, SAME_MOMENT, Witness};
use crate::layout::source;
use crate::rules::common::{command, when};
use crate::rules::{Finding, Severity, Step};
use crate::time::{Span, Time};
use crate::wording::shell_word;
use chain::Chain;
use fit::Fit;

/// A manager that owns more fields than this wrote the whole object, and which of them it changed is not known.
const MOST_OWNED: usize = 8;
/// Two fitting changes closer than this cannot be told apart by their effect.
const TOO_CLOSE: Span = Span::minutes(2);

/// How well a change fits a fault.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    /// What it changed is not known, and may have been a field that matters.
    Possible,
    Fitting,
    /// The finding also blames its object, or tells of its field or value.
    Named,
}

impl Strength {
    /// How long before the fault it may lie. A cordon or a deleted Secret shows only when the next pod starts.
    fn reach(self) -> Span {
        match self {
            Strength::Possible => Span::minutes(5),
            Strength::Fitting => Span::minutes(30),
            Strength::Named => Span::hours(24),
        }
    }
}

struct Search<'a> {
    case: &'a Case,
    fit: &'static Fit,
    chain: Chain<'a>,
    /// None for a state that nothing dates.
    began: Option<Time>,
    /// What the finding says.
    text: String,
}

/// Gives its trigger to each root cause that raises an alarm. `findings` are in order: each root, then its symptoms.
pub fn attach(case: &Case, findings: &mut [Finding]) {
    let changes = Changes::of_intent(case);
    for tree in findings.chunk_by_mut(|_, next| !next.caused_by.is_empty()) {
        let is_alarm = tree.iter().any(|finding| finding.severity > Severity::Info);
        let Some((root, symptoms)) = tree.split_first_mut().filter(|_| is_alarm) else { continue };
        let fitting = root.trigger.take().map_or_else(|| fitting(case, &changes, root, symptoms), |given| vec![given]);
        match &fitting[..] {
            [] => {}
            [change] => tell(case, root, change),
            several => {
                let told = several.iter().map(|change| format!("{} at {}", change.headline(), when(case, change.at)));
                root.lacks(format!("More than one change could have set this off: {}.", told.format("; ")));
            }
        }
    }
}

/// The trigger for `why`: that of the root cause on its chain, or else what put the chain's last object into its state.
pub fn of_chain(case: &Case, root: Option<&Finding>, end: &ObjectRef, at: Option<Time>) -> Option<Change> {
    let changes = Changes::of_intent(case);
    let fitting = match root {
        Some(finding) if finding.trigger.is_some() || finding.severity > Severity::Info => {
            return finding.trigger.clone();
        }
        Some(finding) => fitting(case, &changes, finding, &[]),
        None => {
            let fit = Fit::of(&[], &[])?;
            let chain = Chain::new(case, [end].into_iter(), Vec::new());
            Search { case, fit, chain, began: at, text: String::new() }.run(&changes)
        }
    };
    fitting.into_iter().exactly_one().ok()
}

fn fitting(case: &Case, changes: &Changes, root: &Finding, symptoms: &[Finding]) -> Vec<Change> {
    let names = [
        root.rule.clone(),
        format!("{}/{}", root.rule, root.reason.word),
        format!("{}/{}", root.rule, root.subject.name),
    ];
    let needs = root.broken.iter().map(|link| link.need).unique().map(|need| format!("need:{need:?}")).collect_vec();
    let Some(fit) = Fit::of(&names, &needs) else { return Vec::new() };
    let victims = [&root.subject].into_iter().chain(&root.affected).chain(root.broken.iter().map(|link| &link.object));
    let mut chain = Chain::new(case, victims, root.root.iter().chain(&root.culprits).cloned().collect());
    // An operator's workload is changed through the operator's settings.
    let operators =
        symptoms.iter().filter(|it| it.subject.kind == "ClusterOperator" && it.caused_by.contains(&root.id));
    operators.for_each(|symptom| chain.add(&symptom.subject));
    chain.widen(changes, fit);
    let text = [&root.title, &root.summary].into_iter().chain(root.steps.iter().map(|step| &step.text)).join(" ");
    Search { case, fit, chain, began: root.start(), text }.run(changes)
}

impl Search<'_> {
    /// The change that fits best, with the best of each other author who fits as well.
    fn run(&self, changes: &Changes) -> Vec<Change> {
        let latest = self.began.unwrap_or(self.case.now()) + SAME_MOMENT;
        let mut candidates = Vec::new();
        for object in self.chain.objects.iter().chain(&self.chain.around).unique() {
            let history = changes.of(object).into_iter().filter(|change| change.at <= latest).collect_vec();
            for (position, change) in history.iter().enumerate() {
                let strength =
                    self.strength(change, &history[position + 1..]).filter(|it| self.is_in_time(change, *it));
                candidates.extend(strength.map(|strength| (strength, change.clone())));
            }
        }
        candidates.sort_by_key(|(strength, change)| std::cmp::Reverse((*strength, change.at)));
        let Some((strength, at)) = candidates.first().map(|(strength, change)| (*strength, change.at)) else {
            return Vec::new();
        };
        let alike = candidates.into_iter().filter(|(other, change)| *other == strength && at - change.at < TOO_CLOSE);
        // Of one author's run of changes, the first set it off.
        let author = |it: &Change| if it.author.by.is_empty() { it.author.with.clone() } else { it.author.by.clone() };
        alike.rev().map(|(_, change)| change).unique_by(author).collect()
    }

    fn is_in_time(&self, change: &Change, strength: Strength) -> bool {
        // The state that a deletion or a halt leaves needs no date: it has held ever since.
        let is_near = match self.began {
            Some(began) => began - change.at <= strength.reach(),
            None => {
                strength == Strength::Named
                    || (strength == Strength::Fitting && self.case.now() - change.at <= Span::hours(24))
            }
        };
        is_near && (change.verb == "delete" || self.chain.victims_since.is_none_or(|since| change.at > since))
    }

    /// `later` are the object's other changes up to the fault.
    fn strength(&self, change: &Change, later: &[Change]) -> Option<Strength> {
        let (object, patterns) = (&change.object, || self.fit.patterns(&change.object.kind));
        let (is_blamed, is_around) = (self.chain.blamed.contains(object), self.chain.around.contains(object));
        let plain = if is_blamed || self.text.contains(&object.name) && is_around {
            Strength::Named
        } else {
            Strength::Fitting
        };
        let is_workload = kind::WORKLOADS.contains(&&*object.kind);
        match change.verb {
            // A pod that was deleted is replaced, and only shows what was wrong already.
            _ if object.kind == "Pod" && self.case.resolve(object).is_none_or(|pod| pod.deleted().is_none()) => None,
            // What a deleted RoleBinding bound is not known any more.
            "delete" if patterns().contains(&"deleted") => {
                Some(if is_around && plain < Strength::Named { Strength::Possible } else { plain })
            }
            "delete" => (!is_around && later.iter().all(|it| it.verb != "create")).then_some(Strength::Named),
            "create" if patterns().contains(&"created") => Some(plain),
            // Something that takes what the victims had.
            "create" => (is_blamed && is_workload && self.chain.victims_since.is_some()).then_some(Strength::Fitting),
            _ if change.is_edit() => self.strength_of_edit(change, later, plain),
            _ => None,
        }
    }

    fn strength_of_edit(&self, change: &Change, later: &[Change], plain: Strength) -> Option<Strength> {
        let kind = change.object.kind.as_str();
        let holds_data = matches!(kind, "ConfigMap" | "Secret");
        if change.fields.is_empty() {
            // A workload's revisions would have told of any change that matters.
            let could_matter = self.fit.kinds.contains_key(kind) || matches!(kind, "Service" | "Route" | "Ingress");
            return could_matter.then_some(if holds_data { Strength::Fitting } else { Strength::Possible });
        }
        let is_overwritten = |field: &Field| {
            field.is_certain && later.iter().flat_map(|it| &it.fields).any(|it| it.is_certain && it.path == field.path)
        };
        let strength = |field: &Field| {
            let pattern = self.fit.patterns(kind).find(|pattern| fit::matches(pattern, field))?;
            let is_label = kind == "Node" && pattern == "labels";
            if is_overwritten(field) || (is_label && field.key().is_some_and(|key| !self.chain.asks_for_label(key))) {
                return None;
            }
            Some(match &field.after {
                _ if !field.is_certain && !holds_data && change.fields.len() > MOST_OWNED => Strength::Possible,
                None if pattern.contains(['=', '['])
                    || (is_label && plain < Strength::Named && field.key().is_none()) =>
                {
                    Strength::Possible
                }
                _ if pattern.contains('=') || self.tells_of(field) => Strength::Named,
                _ => plain,
            })
        };
        change.fields.iter().filter_map(strength).max()
    }

    /// Whether the finding speaks of a field's name or new value. Short words are in any text.
    fn tells_of(&self, field: &Field) -> bool {
        const SHORTEST: usize = 4;
        let name = field.key().filter(|_| field.path.ends_with(']') || field.path.ends_with("].value"));
        name.into_iter().chain(field.after.as_deref()).any(|word| word.len() >= SHORTEST && self.text.contains(word))
    }
}

/// Puts the trigger at the head of the timeline and into the summary, unless the rule has told of it in its own words.
fn tell(case: &Case, finding: &mut Finding, change: &Change) {
    finding.trigger = Some(change.clone());
    let is_audited = change.is_seen_by(Witness::Audit);
    let is_told = |step: &Step| step.evidence.contains(&change.place());
    if !(is_audited && finding.summary.contains(&change.author.by)) {
        finding.say(format!("It followed a change at {}: {}.", when(case, change.at), change.told()));
    }
    if !(is_audited && finding.steps.iter().any(is_told)) {
        finding.began = finding.start();
        let mut step = change.step("trigger");
        // Objects round their times down, so an effect can seem to come first.
        step.at = finding
            .steps
            .iter()
            .map(|it| it.at)
            .find(|at| *at >= step.at - SAME_MOMENT)
            .map_or(step.at, |at| at.min(step.at));
        finding.steps.insert(finding.steps.partition_point(|it| it.at < step.at), step);
    }
    if !is_audited && !case.has(source::AUDIT) && !case.is_plain_kubernetes() {
        finding.lacks("Only the audit logs name the user who made the change: `oc adm must-gather -- /usr/bin/gather_audit_logs`.");
    }
    let others = match &change.object.namespace {
        Some(namespace) => format!("`mustread changes -n {}`", shell_word(namespace)),
        None => command("changes", &change.object),
    };
    finding.next_steps.insert(0, format!("Ask whether that change was meant, and see what else changed: {others}"));
}
