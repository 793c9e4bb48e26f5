use super::blocker::{Blocker, Why};
use super::namespace::{self, Deletion};
use super::namespace_stuck;
use super::pod_teardown::{PodLines, Teardown};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "namespace-deleted-late",
    summary: "A namespace was removed, but after a test gave up on it or abnormally late.",
    explanation: "\
Joins the request, the namespace controller's failed passes, what the kubelet did with the pods that held the \
namespace, the controller's backoff, the test giving up and the removal. The controller's log alone is enough. The audit \
log makes the times exact, and the kubelet's log names the pods.

It is a warning if a test gave up, if the deletion took over 5 minutes (10 where no pass failed), or if the controller \
failed for over a minute while a kubelet reported errors. Failed passes for over two minutes without either are only \
information: a conformance run deletes namespaces in 10 seconds to 3 minutes. If a test gave up and no log shows the \
outcome, the status is unknown.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

const ABNORMAL: Span = Span::minutes(5);
/// Without a failed pass the controller was waiting out grace periods or finalizers, as it should.
const ABNORMAL_IN_SILENCE: Span = Span::minutes(10);
const LONG_FAILURE: Span = Span::minutes(1);
const NOTABLE: Span = Span::minutes(2);
/// A pass follows any change within five seconds, and takes a few itself. A longer wait is backoff.
const PROMPT: Span = Span::seconds(15);
const PODS_TOLD: usize = 3;

fn check(case: &Case) -> Vec<Finding> {
    let is_candidate = |deletion: &Deletion| match deletion.removed() {
        Some(removed) => {
            deletion.gave_up.is_some() || deletion.start().is_some_and(|start| removed.at - start >= LONG_FAILURE)
        }
        None => deletion.gave_up.is_some() && !namespace_stuck::is_terminating(case, deletion),
    };
    let candidates = namespace::all(case).into_iter().filter(is_candidate).collect_vec();
    let lines = PodLines::of(case, candidates.iter().map(|deletion| deletion.namespace).collect());
    candidates.iter().filter_map(|deletion| Story::new(case, deletion, &lines).finding()).collect()
}

struct Story<'a> {
    case: &'a Case,
    deletion: &'a Deletion<'a>,
    blockers: Vec<Blocker>,
    /// The pods that held the namespace, the last to go first.
    holders: Vec<Teardown<'a>>,
    removed: Option<Time>,
}

impl<'a> Story<'a> {
    fn new(case: &'a Case, deletion: &'a Deletion<'a>, lines: &PodLines<'a>) -> Story<'a> {
        let (blockers, removed) = (deletion.logged_blockers(case), deletion.removed().map(|removal| removal.at));
        let passes = deletion.failed_passes.first().zip(deletion.failed_passes.last());
        let (start, end) = (deletion.start().unwrap_or(Time(i64::MIN)), removed.unwrap_or(case.now()));
        // Most pods are gone seconds after the first failed pass. Those that held the namespace outlasted the passes.
        let held = |pod: &Teardown| match (pod.removed(), passes) {
            (Some(gone), Some((first, last))) => {
                blockers.iter().any(Blocker::is_pods)
                    && (gone >= last.at - Span::seconds(2) || gone - first.at >= LONG_FAILURE)
            }
            (Some(gone), None) => gone - start >= LONG_FAILURE && gone - start >= end - gone,
            (None, _) => pod.trouble().is_some(),
        };
        // The first failed pass comes a grace period after the kubelet was told.
        let from = start - if deletion.is_request_known() { PROMPT } else { ABNORMAL_IN_SILENCE };
        let mut holders =
            lines.teardowns(deletion.namespace, from, end + PROMPT).into_iter().filter(held).collect_vec();
        holders.sort_by_key(|pod| Reverse(pod.removed()));
        Story { case, deletion, blockers, holders, removed }
    }

    fn took(&self) -> Option<Span> {
        Some(self.removed? - self.deletion.start()?)
    }

    fn severity(&self) -> Option<Severity> {
        let (passes, took) = (&self.deletion.failed_passes, self.took().unwrap_or_default());
        let failed_for = passes.first().zip(passes.last()).map(|(first, last)| last.at - first.at);
        let failed_long = failed_for.is_some_and(|span| span >= LONG_FAILURE);
        let is_abnormal = took >= if passes.is_empty() { ABNORMAL_IN_SILENCE } else { ABNORMAL };
        if self.deletion.gave_up.is_some() || is_abnormal || (failed_long && self.trouble().is_some()) {
            return Some(Severity::Warning);
        }
        (failed_long && took >= NOTABLE).then_some(Severity::Info)
    }

    fn trouble(&self) -> Option<&'static str> {
        self.holders.iter().find_map(Teardown::trouble)
    }

    fn pods_held_it(&self) -> bool {
        !self.holders.is_empty() || self.blockers.first().is_some_and(Blocker::is_pods)
    }

    fn pods_gone(&self) -> Option<Time> {
        self.holders.iter().map(Teardown::removed).collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    /// From the last failed pass to the removal, if the controller could have finished well before it did.
    fn backoff(&self) -> Option<Span> {
        let (last, removed) = (self.deletion.failed_passes.last()?, self.removed?);
        (removed - self.pods_gone().unwrap_or(last.at).max(last.at) > PROMPT).then(|| removed - last.at)
    }

    fn title(&self) -> String {
        let at_least = if self.deletion.is_request_known() { "" } else { "at least " };
        let (namespace, gave_up_at) = (self.deletion.namespace, self.deletion.gave_up_at());
        let when = gave_up_at.map_or(format!("on namespace {namespace}"), |at| format!("at {}", at.clock()));
        match (self.deletion.gave_up, self.removed.map(|removed| gave_up_at.map(|at| (removed - at).offset_label()))) {
            (Some(_), Some(Some(offset))) => format!("Test gave up {when}, namespace removed at {offset}"),
            (Some(_), Some(None)) => format!("Test gave up {when}, which has since been removed"),
            (Some(_), None) => format!("Test gave up {when}, and no log shows whether the namespace was removed"),
            (None, _) => format!("Namespace {namespace} took {at_least}{} to delete", self.took().unwrap_or_default()),
        }
    }

    fn finding(&self) -> Option<Finding> {
        let (deletion, severity) = (self.deletion, self.severity()?);
        let mut finding = Finding::new(RULE.name, deletion.reference(), self.title(), deletion.place()?);
        finding.severity = severity;
        finding.status = if self.removed.is_some() { Status::Resolved } else { Status::Unknown };
        finding.confidence = match (self.removed, self.blockers.is_empty() && self.holders.is_empty()) {
            (Some(_), false) => Confidence::Confirmed,
            (Some(_), true) => Confidence::Likely,
            (None, _) => Confidence::Possible,
        };
        finding.episode =
            self.removed.filter(|_| self.case.clock.is_dated).map(|at| at.format("%FT%H")).unwrap_or_default();
        finding.anchor = deletion.gave_up_at();
        finding.measure = match finding.anchor.zip(self.removed) {
            Some((gave_up, removed)) => Some((removed - gave_up, "from the test giving up to the removal")),
            None => self.took().map(|took| (took, "to delete")),
        };
        finding.steps = self.steps();
        finding.breaks(Need::Gone, [deletion.reference()]);
        self.accuse(&mut finding);
        finding.headline = finding.anchor.zip(self.removed).map(|(gave_up, removed)| {
            let (namespace, after) = (deletion.namespace, removed - gave_up);
            format!("Namespace {namespace} was removed {after} after its test gave up waiting: {}", finding.reason)
        });
        self.summarise(&mut finding);
        self.advise(&mut finding);
        self.note_gaps(&mut finding);
        Some(finding)
    }

    fn steps(&self) -> Vec<Step> {
        let deletion = self.deletion;
        let backoff =
            self.backoff().zip(deletion.failed_passes.last()).zip(self.removed).map(|((_, last), removed)| {
                Step::of_signal("controller-backoff", *last, "Controller backed off after its last failed pass")
                    .until(removed)
            });
        let removed = deletion.removed().map(|witness| {
            let text = if deletion.finalized_in_audit.is_some() {
                "Namespace removed"
            } else {
                "Namespace has been deleted, at the latest by now"
            };
            deletion
                .removal_logged
                .into_iter()
                .fold(Step::of_signal("namespace-removed", witness, text), |step, logged| step.citing(logged.place))
        });
        let pods = self.holders.iter().take(PODS_TOLD).flat_map(Teardown::steps);
        [deletion.request_step(), deletion.blocked_step(self.case), backoff, deletion.gave_up_step(), removed]
            .into_iter()
            .flatten()
            .chain(pods)
            .collect()
    }

    fn accuse(&self, finding: &mut Finding) {
        let held_at =
            self.deletion.failed_passes.last().map(|pass| pass.at).or(self.pods_gone()).unwrap_or(self.case.now());
        self.blockers.iter().for_each(|blocker| blocker.accuse(finding, held_at));
        for pod in &self.holders {
            finding.culprits.push(pod.reference());
            finding.needed([Need::Ready, Need::Runtime], ObjectRef::node(pod.node()), held_at);
        }
        finding.because(match self.blockers.first() {
            Some(blocker) => blocker.cause(),
            None if self.pods_held_it() => Why::PodsHeldIt.into(),
            None => Reason::from(Why::Unknown).told("no log shows what held it"),
        });
    }

    fn summarise(&self, finding: &mut Finding) {
        let (namespace, names) = (self.deletion.namespace, list(self.holders.iter().map(|pod| pod.name), PODS_TOLD));
        let because = self.trouble().map(|trouble| format!(", because {trouble}")).unwrap_or_default();
        finding.say(match (self.holders.len(), self.blockers.as_slice()) {
            (0, []) => format!("No log shows what held namespace {namespace}."),
            (0, _) if self.pods_held_it() => {
                format!("Pods outlived their grace period and held namespace {namespace}.")
            }
            (0, blockers) => {
                format!("Namespace {namespace} was held by {}.", list(blockers.iter().map(Blocker::told), 3))
            }
            (1, _) => format!("Pod {names} was slow to go and held namespace {namespace}{because}."),
            (pods, _) => {
                format!("{} ({names}) were slow to go and held namespace {namespace}{because}.", count(pods, "pod"))
            }
        });
        let gave_up = self.deletion.gave_up_at().filter(|at| self.removed.is_some_and(|removed| removed > *at));
        let still_held = gave_up
            .is_some_and(|at| self.pods_gone().max(self.deletion.failed_passes.last().map(|pass| pass.at)) > Some(at));
        match (self.backoff(), gave_up) {
            _ if still_held => finding.say("It was still held when the test gave up."),
            (Some(gap), Some(_)) if self.pods_gone().is_some() || self.deletion.test_found_it_empty() => {
                finding.say(format!("By the time it was free the namespace controller was backing off, and its next pass, {gap} after the last, came too late for the test."));
            }
            (Some(gap), _) => finding.say(format!(
                "The namespace controller backs off after each failure, and finished {gap} after its last failed pass."
            )),
            (None, _) => {}
        }
        finding.say(match (self.removed, self.took().filter(|_| self.deletion.is_request_known())) {
            (None, _) => "It may have gone seconds later, or be stuck to this day.".to_owned(),
            (_, Some(took)) => format!("The deletion took {took} in all, and nothing is stuck now."),
            _ => "Nothing is stuck now.".to_owned(),
        });
        if self.deletion.test_found_it_empty() && self.pods_held_it() {
            finding.rule_out("\"Namespace is empty\" describes only the test's last look; pods held it before.");
        }
        if self.removed.is_some() && !self.deletion.failed_passes.is_empty() {
            finding.rule_out(
                "The namespace controller did not hang: it retried at its usual growing intervals, and finished.",
            );
        }
    }

    fn advise(&self, finding: &mut Finding) {
        let namespace = self.deletion.reference();
        finding.advise(match (self.holders.first(), self.blockers.first().and_then(Blocker::culprit)) {
            (Some(pod), _) => format!("Find why the pod was slow to stop: {}", command("timeline", &pod.reference())),
            (None, Some(culprit)) => {
                format!("Find why {} failed: `mustread grep -F {}`", culprit.name, shell_word(&culprit.name))
            }
            (None, None) if self.removed.is_none() => {
                format!("See whether it still exists: `oc get namespace {} -o yaml`", shell_word(&namespace.name))
            }
            (None, None) => format!("See everything that names the namespace: {}", command("timeline", &namespace)),
        });
        if self.pods_held_it() {
            finding.advise(
                "Do not force-delete pods or only raise the test's limit: both hide containers that keep running.",
            );
        }
    }

    fn note_gaps(&self, finding: &mut Finding) {
        let mut missing =
            |is_missing: bool, sentence: &str| finding.missing.extend(is_missing.then(|| sentence.to_owned()));
        let has_no_controller_lines = self.deletion.failed_passes.is_empty() && self.deletion.removal_logged.is_none();
        missing(has_no_controller_lines, "No controller manager log covers this deletion.");
        missing(
            self.removed.is_some() && self.deletion.finalized_in_audit.is_none(),
            "No audit log covers the removal, so its time is an upper bound, usually 5 s late.",
        );
        missing(!self.deletion.is_request_known(), "Nothing shows when the deletion was requested.");
        let which = if self.case.has(source::KUBELET) {
            "The kubelet logs that were gathered do not cover the pods"
        } else {
            "There is no kubelet log"
        };
        let unexplained = self.pods_held_it() && !self.holders.iter().any(Teardown::has_kubelet_lines);
        missing(unexplained, &format!("{which}, so why they were slow is not known. Ask for the workers' journals."));
    }
}
