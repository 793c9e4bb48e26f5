//! Joins what each source saw of one namespace's deletion. Both rules start from this.

use super::blocker::{self, Blocker};
use crate::rules::prelude::*;

/// The controller logs a removal about five seconds late, and may log a pass that was under way.
const ECHO: Span = Span::seconds(10);

/// One deletion. A name that was used again has several.
#[derive(Default)]
pub struct Deletion<'a> {
    pub namespace: &'a str,
    pub asked_by_test: Option<Signal<'a>>,
    pub asked_in_audit: Option<Signal<'a>>,
    pub failed_passes: Vec<Signal<'a>>,
    /// Passes that ended in waiting. They are logged at level 4 only.
    pub waits: Vec<Signal<'a>>,
    pub gave_up: Option<Signal<'a>>,
    pub finalized_in_audit: Option<Signal<'a>>,
    pub removal_logged: Option<Signal<'a>>,
    pub removal_seen_by_test: Option<Signal<'a>>,
    /// The Namespace, if it was gathered while terminating.
    pub object: Option<Object<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    AskedByTest,
    AskedInAudit,
    FailedPass,
    Waited,
    GaveUp,
    Finalized,
    RemovalLogged,
    RemovalSeen,
}

pub fn all(case: &Case) -> Vec<Deletion<'_>> {
    let mut marks = HashMap::<&str, Vec<(Signal, Mark)>>::default();
    for (signature, mark) in [
        ("test-deleting-namespace", Mark::AskedByTest),
        ("namespace-blocked", Mark::FailedPass),
        ("namespace-waiting", Mark::Waited),
        ("test-gave-up", Mark::GaveUp),
        ("namespace-removed", Mark::RemovalLogged),
        ("test-saw-deletion", Mark::RemovalSeen),
    ] {
        case.signals(signature)
            .into_iter()
            .for_each(|signal| marks.entry(signal.get("namespace")).or_default().push((signal, mark)));
    }
    for record in case
        .signals(AUDIT)
        .into_iter()
        .filter(|record| record.get("resource") == "namespaces" && record.get("code").starts_with('2'))
    {
        let mark = match (record.get("verb"), record.get("subresource")) {
            ("delete", "") => Mark::AskedInAudit,
            ("update", "finalize") => Mark::Finalized,
            _ => continue,
        };
        marks.entry(record.get("name")).or_default().push((record, mark));
    }
    let gathered: HashMap<&str, Object> =
        case.unparsed_objects(kind::NAMESPACE).into_iter().map(|object| (object.name(), object)).collect();
    gathered
        .values()
        .filter(|object| object.deleted().is_some())
        .for_each(|object| _ = marks.entry(object.name()).or_default());
    marks.remove("");
    let by_name: BTreeMap<_, _> = marks.into_iter().collect();
    by_name
        .into_iter()
        .flat_map(|(namespace, marks)| of_namespace(case, namespace, marks, gathered.get(namespace).copied()))
        .collect()
}

fn of_namespace<'a>(
    case: &Case,
    namespace: &'a str,
    mut marks: Vec<(Signal<'a>, Mark)>,
    gathered: Option<Object<'a>>,
) -> Vec<Deletion<'a>> {
    marks.sort_by_key(|(signal, _)| signal.at);
    let (mut earlier, mut current) = (Vec::new(), Deletion { namespace, ..Deletion::default() });
    for (signal, mark) in marks {
        let starts_one = matches!(mark, Mark::AskedByTest | Mark::AskedInAudit | Mark::FailedPass | Mark::Waited);
        if starts_one && current.removed().is_some_and(|removed| signal.at - removed.at > ECHO) {
            earlier.push(std::mem::replace(&mut current, Deletion { namespace, ..Deletion::default() }));
        }
        match mark {
            Mark::AskedByTest => _ = current.asked_by_test.get_or_insert(signal),
            Mark::AskedInAudit => _ = current.asked_in_audit.get_or_insert(signal),
            Mark::FailedPass => current.failed_passes.push(signal),
            Mark::Waited => current.waits.push(signal),
            Mark::GaveUp => _ = current.gave_up.get_or_insert(signal),
            // Each of a namespace's finalizers is taken off by such a call, and the last one removes it.
            Mark::Finalized if current.removal_logged.is_none() => current.finalized_in_audit = Some(signal),
            Mark::Finalized => {}
            Mark::RemovalLogged => _ = current.removal_logged.get_or_insert(signal),
            Mark::RemovalSeen => _ = current.removal_seen_by_test.get_or_insert(signal),
        }
    }
    if let Some((object, deleted)) = gathered.and_then(|object| Some((object, object.deleted()?))) {
        if current.removed().is_some_and(|removed| removed.at < deleted) {
            earlier.push(std::mem::replace(&mut current, Deletion { namespace, ..Deletion::default() }));
        }
        // A namespace can go between the gathering of its object and of the logs, but not long before.
        let has_other_finalizers = object.finalizer_count() > 0
            || object.get("spec.finalizers").items().any(|name| name.str() != "kubernetes");
        if current.removal_logged.is_none() {
            current
                .finalized_in_audit
                .take_if(|finalized| has_other_finalizers || case.now() - finalized.at > Span::minutes(10));
        }
        current.object = Some(object);
    }
    earlier.push(current);
    earlier
}

impl<'a> Deletion<'a> {
    pub fn reference(&self) -> ObjectRef {
        ObjectRef::global("Namespace", self.namespace)
    }

    /// The most exact witness of the removal. All but the audit log's are upper bounds.
    pub fn removed(&self) -> Option<Signal<'a>> {
        self.finalized_in_audit
            .or_else(|| self.removal_seen_by_test.into_iter().chain(self.removal_logged).min_by_key(|signal| signal.at))
    }

    pub fn request_step(&self) -> Option<Step> {
        let kind = "delete-requested";
        let by_test = self.asked_by_test.filter(|signal| signal.is_timed());
        let of_object = || {
            let object = self.object?;
            Some(Step::of_object(
                kind,
                object.deleted()?,
                "Deletion of the namespace was requested",
                object.cite("metadata.deletionTimestamp"),
            ))
        };
        let exact = self.asked_in_audit.map(|record| {
            Step::of_signal(kind, record, format!("{} asked to delete the namespace", record.get("user")))
        });
        match (exact.or_else(of_object), by_test) {
            (Some(exact), Some(test)) => {
                Some(Step { text: "Test asked to delete the namespace".to_owned(), ..exact.citing(test.place) })
            }
            (exact, test) => {
                exact.or(test.map(|test| Step::of_signal(kind, test, "Test asked to delete the namespace")))
            }
        }
    }

    /// When it was requested, or else first seen under way.
    pub fn start(&self) -> Option<Time> {
        let requested = self.asked_in_audit.map(|record| record.at).or(self.object.and_then(Object::deleted));
        let first_pass = || self.failed_passes.first().into_iter().chain(self.waits.first()).map(|pass| pass.at).min();
        requested.or(self.asked_by_test.filter(|signal| signal.is_timed()).map(|signal| signal.at)).or_else(first_pass)
    }

    pub fn is_request_known(&self) -> bool {
        self.asked_in_audit.is_some() || self.object.is_some() || self.asked_by_test.is_some_and(Signal::is_timed)
    }

    /// What the last failed pass names. Earlier ones may name what has long since cleared.
    pub fn logged_blockers(&self, case: &Case) -> Vec<Blocker> {
        let blockers = self.failed_passes.last().map(|pass| blocker::named_in(case, pass.get("error")));
        blockers.into_iter().flatten().sorted().dedup().collect()
    }

    pub fn blocked_step(&self, case: &Case) -> Option<Step> {
        let Some(last) = self.failed_passes.last() else {
            return Step::folded(
                "controller-blocked",
                &self.waits,
                "Namespace controller found content remaining, and waited",
            );
        };
        let errors = self.failed_passes.iter().rev().map(|pass| pass.get("error")).unique();
        let text = match errors
            .flat_map(|error| blocker::named_in(case, error))
            .unique_by(Blocker::told)
            .collect_vec()
            .as_slice()
        {
            [] => format!("Namespace controller failed: {}", shorten(last.get("error"), 160)),
            [Blocker::Content(resource)] => format!("Namespace controller found {resource} remaining"),
            blockers => format!("Namespace controller was held by {}", list(blockers.iter().map(Blocker::told), 3)),
        };
        Step::folded("controller-blocked", &self.failed_passes, text)
    }

    /// A line pasted from a ticket may have lost its time.
    pub fn gave_up_at(&self) -> Option<Time> {
        self.gave_up.filter(|gave_up| gave_up.is_timed()).map(|gave_up| gave_up.at)
    }

    pub fn gave_up_step(&self) -> Option<Step> {
        let gave_up = self.gave_up.filter(|gave_up| gave_up.is_timed())?;
        let text = match gave_up.get("reason") {
            "" => "Test gave up waiting".to_owned(),
            reason => format!("Test gave up: \"{reason}\""),
        };
        Some(Step::of_signal("test-gave-up", gave_up, text))
    }

    pub fn test_found_it_empty(&self) -> bool {
        self.gave_up.is_some_and(|gave_up| gave_up.get("reason").contains("is empty"))
    }

    /// Some line that shows the deletion.
    pub fn place(&self) -> Option<Place> {
        let signal = self.gave_up.or(self.failed_passes.last().copied()).or(self.removed());
        signal.map(|signal| signal.place).or(self.object.map(|object| object.cite("metadata.deletionTimestamp")))
    }

    /// Whether the controller was still failing at it when its log ends. A pass comes at least every five minutes.
    pub fn fails_to_the_end(&self, case: &Case) -> bool {
        let last = self.failed_passes.last().into_iter().chain(self.waits.last()).max_by_key(|pass| pass.at);
        let is_active =
            |last: &Signal| Watch::of(case, &[last.source()]).judge(last.at, Span::minutes(6)) == Status::Active;
        last.is_some_and(is_active) && !case.is_damaged(source::CONTROLLER_MANAGER)
    }
}
