use crate::cluster::api::kind_of_resource;
use crate::cluster::change::{Author, Change, Changes, Field, Witness, is_platform_user};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "writers-fight",
    summary: "Two clients keep undoing each other's change to one object.",
    explanation: "\
Looks in the audit log for two users who write one object in turn, at least eight times each. Taking turns is not \
enough: their request bodies must set one field, or the object's generation must have risen with every write, or \
`managedFields` must show that one of them owns nothing of what it wrote.

Leases, status, nodes and Kubernetes' own controllers are left out, except for the autoscaler.",
    tested_on: &[TestedOn::Recording],
    reasons: Why::ALL,
    check,
};

reasons! { Replicas: "two writers set the replicas in turn", SameField: "two writers set one field in turn" }

const FEWEST_WRITES: usize = 8;
/// GitOps tools compare every three minutes.
const PAUSE: Span = Span::minutes(10);
const AUTOSCALER: &str = "system:serviceaccount:kube-system:horizontal-pod-autoscaler";

fn is_contender(record: &Signal) -> bool {
    let is_kubernetes = |user: &str| is_platform_user(user) && !user.contains(":openshift-") && user != AUTOSCALER;
    matches!(record.get("verb"), "update" | "patch")
        && matches!(record.get("subresource"), "" | "scale")
        && record.get("code").starts_with('2')
        && !matches!(record.get("resource"), "nodes" | "endpoints")
        && !is_kubernetes(record.get("user"))
}

fn check(case: &Case) -> Vec<Finding> {
    let writes = case.signals(AUDIT).into_iter().filter(is_contender);
    let by_object = group_by(writes, |it| ["group", "resource", "namespace", "name"].map(|field| it.get(field)));
    let changes = Changes::new(case, true);
    let of_object = |([group, resource, namespace, name], writes): ([&str; 4], Vec<Signal>)| {
        let (users, writes) = episodes(&writes, PAUSE, |write| write.at).filter_map(turns).last()?;
        let kind = kind_of_resource(case, group, resource);
        let object = ObjectRef::new(&kind, if kind == "Namespace" { "" } else { namespace }, name);
        finding(case, &changes, object, users, &writes)
    };
    by_object.into_iter().filter_map(of_object).collect()
}

fn total<'a>(writes: impl IntoIterator<Item = &'a Signal<'a>>) -> usize {
    writes.into_iter().map(|write| write.count()).sum()
}

/// The two busiest writers and their writes, if they take turns.
fn turns<'a>(writes: &[Signal<'a>]) -> Option<([&'a str; 2], Vec<Signal<'a>>)> {
    let by_user = group_by(writes, |write| write.get("user")).into_iter().map(|(user, own)| (total(own), user));
    let ((most, first), (fewer, second)) = by_user.sorted().rev().next_tuple()?;
    let theirs = writes.iter().filter(|write| [first, second].contains(&write.get("user"))).copied().collect_vec();
    let switches = theirs.iter().map(|write| write.get("user")).dedup().count();
    let is_even = fewer >= FEWEST_WRITES && fewer * 3 >= most * 2 && switches * 3 >= theirs.len() * 2;
    is_even.then_some(([first.min(second), first.max(second)], theirs))
}

fn finding(case: &Case, changes: &Changes, object: ObjectRef, users: [&str; 2], writes: &[Signal]) -> Option<Finding> {
    let (first, last, all) = (writes.first()?, writes.last()?, total(writes));
    let history = changes.of(&object);
    let own = users.map(|user| history.iter().filter(|it| it.author.by == user && it.at >= first.at).collect_vec());
    let paths = |own: &[&Change], keep: fn(&Field) -> bool| -> BTreeSet<String> {
        own.iter().flat_map(|it| &it.fields).filter(|field| keep(field)).map(|field| field.path.clone()).collect()
    };
    let [stated, other] = own.each_ref().map(|own| paths(own, |field| field.is_certain));
    let contested = &stated & &other;
    let owns_fields = own.each_ref().map(|own| own.iter().any(|it| it.is_seen_by(Witness::ManagedFields)));
    let generation = case.resolve(&object).and_then(|it| it.get("metadata.generation").int());
    let changed_each_time = generation.map(|generation| generation as usize >= all * 4 / 5);
    let are_apart = contested.is_empty() && !stated.is_empty() && !other.is_empty();
    if are_apart || !changed_each_time.unwrap_or(!contested.is_empty() || owns_fields[0] != owns_fields[1]) {
        return None;
    }
    // The last writer owns the field, but one that owns much does not show which it is.
    let likely = own.iter().map(|own| paths(own, |_| true)).filter(|paths| (1..=TOLD).contains(&paths.len()));
    let fields = if contested.is_empty() { likely.min_by_key(BTreeSet::len).unwrap_or_default() } else { contested };
    let what =
        format!("{}{}", if fields.is_empty() { String::new() } else { list(&fields, TOLD) + " of " }, object.told());
    let [one, another] = users.map(Author::reference);
    let title = format!("{} and {} keep overwriting {what}", one.name, another.name);
    let mut finding = Finding::new(RULE.name, object.clone(), title, last.place);
    finding.say(format!(
        "{} and {} wrote it in turn {} in {}, each undoing what the other had set.",
        one.told(),
        another.told(),
        times(all),
        last.at - first.at
    ));
    finding.status = Watch::of(case, &[source::AUDIT])
        .judge(last.at, Span((last.at - first.at).0 / all as i64 * 4).max(Watch::RETRIED_WITHIN));
    finding.confidence = if stated.is_disjoint(&other) { Confidence::Likely } else { Confidence::Confirmed };
    finding.begins(first.at);
    finding.breaks(Need::Reconciled, [object.clone()]);
    if fields.contains("spec.replicas") {
        finding.because(Why::Replicas);
        finding.say("Pods are started and stopped each time.");
        finding.breaks(Need::Runs, [object.clone()]);
    } else {
        finding.because(Why::SameField);
    }
    if finding.status.is_over() {
        finding.severity = Severity::Info;
    }
    for user in users {
        let own = writes.iter().filter(|write| write.get("user") == user);
        finding.tell(Step::folded("written", own, format!("{user} wrote {}", object.told())));
    }
    finding.accuse([one, another]);
    finding.advise(format!("See each write: {}", command("changes", &object)));
    finding.advise(
        "Decide which of the two owns the field, and take it out of the other's manifest or have that one ignore it.",
    );
    if fields.is_empty() {
        finding.lacks("The audit log kept no request bodies, so the field is not known.");
    }
    Some(finding.excused(case))
}
