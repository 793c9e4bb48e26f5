use crate::cluster::api::kind_of_resource;
use crate::cluster::change::is_platform_user;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "writes-refused",
    summary: "Changes that people or their tools asked for were refused, because etcd is full.",
    explanation: "\
Reads the audit log for writes that failed with `database space exceeded`, and names their users and objects. It leaves out \
the platform's own writes, which are retried.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { EtcdFull: "etcd is out of space" }

const OVER_AFTER: Span = Span::minutes(10);

fn check(case: &Case) -> Vec<Finding> {
    let is_refused =
        |it: &Signal| it.get("message").contains("database space exceeded") && !is_platform_user(it.get("user"));
    let refused = case.signals(AUDIT).into_iter().filter(is_refused).collect_vec();
    Vec::from_iter(finding(case, &refused))
}

fn finding(case: &Case, refused: &[Signal]) -> Option<Finding> {
    let (first, last) = (refused.first()?, refused.last()?);
    let target = |it: &Signal| {
        ObjectRef::new(
            &kind_of_resource(case, it.get("group"), it.get("resource")),
            it.get("namespace"),
            it.get("name"),
        )
    };
    let by_target = group_by(refused.iter().copied(), target);
    let title = format!("Changes to {} were refused: etcd is out of space", count(by_target.len(), "object"));
    let mut finding = Finding::new(RULE.name, ObjectRef::component(source::API_SERVER), title, last.place);
    finding.because(Why::EtcdFull);
    finding.status = Watch::of(case, &[source::AUDIT]).judge(last.until(), OVER_AFTER);
    let users = list(refused.iter().map(|it| it.get("user")).unique(), TOLD);
    finding.say(format!("From {} on, the API server refused writes by {users}.", when(case, first.at)));
    finding.say("Those objects are still as they were before, or were never created.");
    for (object, own) in by_target.iter().sorted_by_key(|(_, own)| own[0].at).take(TOLD) {
        let text = format!("{} could not {} {}", own[0].get("user"), own[0].get("verb"), object.told());
        finding.tell(Step::folded("write-refused", own, text));
    }
    finding.affected = by_target.into_keys().filter(|object| !object.name.is_empty()).collect();
    finding.needed(Need::Writable, ObjectRef::component(source::ETCD), first.at);
    finding.advise("Make these changes again once etcd takes writes.");
    Some(finding)
}
