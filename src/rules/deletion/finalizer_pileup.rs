use super::condition_pileup;
use super::growth::{self, Pile, Writes};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "finalizer-pileup",
    summary: "A controller keeps adding finalizers to an object.",
    explanation: "\
Looks at objects of every kind for a finalizer that is listed three or more times, and for five or more finalizers that \
differ only in a UUID or a long hash. One that is listed twice is `info`. It gives the rate of growth, and the likely \
writer from `managedFields` and the audit log. Objects of one kind with the same pile are one finding.

Where the object was not gathered, it reads the API server's complaints about duplicate finalizers, which some versions \
log. That is `info` until the log or the audit log shows three writes.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Duplicated: "a controller appends a finalizer on every sync",
    Generated: "a controller adds a new finalizer on every sync",
}

const FEWEST_COPIES: usize = 3;
/// One for each of a few pools or consumers is a design.
const FEWEST_GENERATED: usize = 5;
const FIELD: &str = "f:metadata.f:finalizers";
const DO_NOT_CLEAR: &str =
    "Then remove only the surplus entries. Do not clear all finalizers: that skips the cleanup which they guard.";

fn pattern(finalizer: &str) -> Cow<'_, str> {
    regex!("(?i-u)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}").replace_all(finalizer, "<id>")
}

fn finalizers(object: Object<'_>) -> impl Iterator<Item = Value<'_>> {
    object.get("metadata.finalizers").items()
}

fn pile_in(object: Object<'_>) -> Option<Pile<'_>> {
    let alike = group_by(finalizers(object).map(Value::str), |name| pattern(name));
    let piles = alike.into_iter().filter(|(_, names)| names.len() >= FEWEST_GENERATED || !names.iter().all_unique());
    let (pattern, names) = piles.max_by_key(|(_, names)| names.len())?;
    Some(Pile { object, pattern: pattern.into_owned(), size: names.len() })
}

fn check(case: &Case) -> Vec<Finding> {
    let writes = Writes::of(case);
    let groups = growth::piles(case, |object| object.finalizer_count() > 1, pile_in).collect_vec();
    let seen: HashSet<_> =
        groups.iter().flatten().map(|pile| (pile.object.kind.name, Cow::from(&pile.pattern))).collect();
    let complaints =
        group_by(case.signals("finalizer-duplicated"), |line| (line.get("kind"), pattern(line.get("key"))));
    let unseen =
        complaints.iter().filter(|(key, _)| !seen.contains(key)).filter_map(|(_, lines)| logged(case, lines, &writes));
    groups.iter().filter_map(|group| finding(case, group, &writes)).chain(unseen).collect()
}

fn finding<'a>(case: &Case, group: &[Pile<'a>], writes: &Writes<'a>) -> Option<Finding> {
    let Pile { object, pattern: alike, size } = group.first()?;
    let entries = finalizers(*object).filter(|entry| pattern(entry.str()) == *alike).collect_vec();
    let (first, last, kind, name) = (*entries.first()?, *entries.last()?, object.kind.name, object.name());
    let is_identical = entries.iter().map(|entry| entry.str()).all_equal();
    let (title, cause) = match is_identical {
        true => (format!("{kind} {name} lists the same finalizer {}", times(*size)), Why::Duplicated),
        false => (format!("{kind} {name} has piled up {size} generated finalizers"), Why::Generated),
    };
    let mut finding = Finding::new(RULE.name, object.reference(), title, object.place_of(first));
    finding.evidence.push(object.place_of(last));
    finding.because(cause);
    finding.culprits.push(ObjectRef::global("Finalizer", first.str()));
    if *size < FEWEST_COPIES {
        finding.severity = Severity::Info;
    }
    finding.say(match is_identical {
        true => {
            format!("A controller appends the finalizer {} without checking whether it is there already.", first.str())
        }
        false => {
            format!("A controller adds finalizers of the form {alike}, each with a new ID, and leaves the old ones.")
        }
    });
    finding.tell_stated(
        "created",
        object.created(),
        format!("{kind} {name} was created"),
        object.cite("metadata.creationTimestamp"),
    );
    // Finalizers have no times of their own. Conditions that were added in step with them have.
    let synced = condition_pileup::period(*object).filter(|(syncs, ..)| syncs.abs_diff(*size) <= size / 10 + 1);
    let last_write = growth::manager(*object, FIELD).and_then(|(_, step)| Some(step?.at));
    let rate = match synced {
        Some((syncs, first, last)) => {
            let step = Step::of_object(
                "synced",
                first,
                "The controller synced it, going by its conditions",
                object.cite("status.conditions"),
            );
            finding.steps.push(Step { count: syncs, ..step.until(last) });
            growth::rate(*size, first, last)
        }
        None => object
            .created()
            .and_then(|created| growth::rate(*size, created, last_write.or(object.deleted()).unwrap_or(case.now()))),
    };
    let grown = rate.map(|rate| format!("The list grew by {rate} on average. ")).unwrap_or_default();
    finding.say(match object.deleted() {
        Some(at) => format!(
            "{}It has been waiting for {} to be deleted, which needs every one of them removed.",
            grown,
            case.now() - at
        ),
        None => format!(
            "{}The object swells towards etcd's size limit, and cannot be deleted until every one is removed.",
            grown
        ),
    });
    writes.name_writer(*object, FIELD, &mut finding);
    if object.deleted().is_none() {
        finding.rule_out("Nothing is blocked yet: finalizers act only once the object is being deleted.");
    }
    if kind == "KubeletConfig" {
        finding.rule_out("The KubeletConfig's own settings are not the cause. One finalizer for each pool that it selects is normal.");
    }
    finding.breaks(Need::Reconciled, group.iter().map(|pile| pile.object.reference()));
    growth::advise(group, &mut finding);
    finding.advise(DO_NOT_CLEAR.to_owned());
    Some(finding)
}

/// A pile-up that only the API server's log shows.
fn logged(case: &Case, lines: &[Signal], writes: &Writes) -> Option<Finding> {
    let (first, last) = (*lines.first()?, *lines.last()?);
    let (kind, finalizer) = (last.get("kind"), last.get("key"));
    // Older versions do not name the object, but the write that caused the line does.
    let write = writes.to_kind(kind).min_by_key(|record| (record.at - last.at).abs());
    let write = write.filter(|record| (record.at - last.at).abs() < Span::seconds(1));
    let named = [Some(last), write].into_iter().flatten().find(|signal| !signal.get("name").is_empty());
    let object = named.map(|signal| ObjectRef::new(kind, signal.get("namespace"), signal.get("name")));
    if object.as_ref().is_some_and(|object| case.resolve(object).is_some()) {
        return None;
    }
    let culprit = ObjectRef::global("Finalizer", finalizer);
    let what = object.as_ref().map_or(format!("A {kind}"), |object| format!("{kind} {}", object.name));
    let title = format!("{what} was written with duplicates of one finalizer");
    let mut finding = Finding::new(RULE.name, object.unwrap_or(culprit.clone()), title, first.place);
    (finding.status, finding.confidence) = (Status::Unknown, Confidence::Likely);
    finding.because(Why::Duplicated);
    finding.culprits.push(culprit);
    finding.tell(Step::folded("written", lines, "API server found the finalizer listed more than once"));
    // The server may complain only once: it then gives up on the object's managedFields.
    let is_sequel = |record: &Signal| {
        let is_alike = |write: Signal| {
            ["namespace", "name", "user", "subresource"].iter().all(|it| record.get(it) == write.get(it))
        };
        record.at >= first.at - Span::seconds(1) && write.is_some_and(is_alike)
    };
    let sequels = writes.to_kind(kind).filter(is_sequel).collect_vec();
    let witnesses = if sequels.len() > lines.len() { &sequels } else { lines };
    let total = witnesses.iter().map(|it| it.count()).sum::<usize>();
    if total < FEWEST_COPIES {
        finding.severity = Severity::Info;
    }
    let rate = growth::rate(total, witnesses.first()?.at, witnesses.last()?.at)
        .map(|rate| format!(", {rate}"))
        .unwrap_or_default();
    finding.say(format!(
        "The API server found the finalizer {finalizer} listed more than once, and saw {} from then on{rate}.",
        count(total, "write")
    ));
    finding.say(match write {
        Some(record) => format!("The likely writer is the user {}, by the audit log.", record.get("user")),
        None => format!("The likely writer is the controller that reconciles {kind} objects."),
    });
    finding.cite(write.map(|record| record.place));
    let collect = format!("oc get {} -A -o yaml", shell_word(&kind.to_lowercase()));
    finding.lacks(format!("The object was not gathered, so the size of the pile is unknown. Ask for `{collect}`."));
    finding.advise("Update or stop the controller that appends it.");
    finding.advise(DO_NOT_CLEAR.to_owned());
    Some(finding)
}
