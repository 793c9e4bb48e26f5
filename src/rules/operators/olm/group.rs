use super::{CAUTION, has_lasted};
use crate::cluster::operator::olm;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "olm-group-unfit",
    summary: "A namespace's OperatorGroups keep OLM from installing or running its operators.",
    explanation: "\
A namespace with operators needs exactly one OperatorGroup, whose target namespaces they support. The rule reads what \
ClusterServiceVersions and install plans say of that. Newer releases of OLM say nothing, so it also counts the groups \
of a namespace in which a Subscription has installed nothing for 5 minutes. A namespace is one finding.",
    tested_on: &[TestedOn::Constructed],
    reasons: Reasons { own: &[], tables: &[TABLE] },
    check,
};

const TABLE: &str = "operator-group-error";

struct Victim<'a> {
    object: Object<'a>,
    known: FieldList,
    said: &'a str,
    since: Option<Time>,
    place: Place,
}

/// What a ClusterServiceVersion's status says of its group.
pub fn complaint_of(case: &Case, version: Object) -> Option<FieldList> {
    case.read(TABLE, version.get("status.reason").str()).filter(|_| version.phase() != "Succeeded")
}

fn check(case: &Case) -> Vec<Finding> {
    let versions = olm::versions(case).into_iter().filter_map(|object| {
        let (said, since) = (object.get("status.message").str(), object.get("status.lastTransitionTime").time());
        Some(Victim { object, known: complaint_of(case, object)?, said, since, place: object.cite("status.reason") })
    });
    let subscriptions = case.objects(olm::SUBSCRIPTION).into_iter().filter_map(|it| of_subscription(case, it));
    let victims = versions.chain(subscriptions).filter(|victim| has_lasted(case, victim.since));
    group_by(victims, |it| it.object.namespace())
        .into_iter()
        .filter_map(|(home, all)| finding(case, home, &all))
        .collect()
}

fn of_subscription<'a>(case: &'a Case, object: Object<'a>) -> Option<Victim<'a>> {
    let of_plan = olm::plan_of(case, object).and_then(|plan| plan.condition("Installed")).filter(|it| it.is_false());
    let mut conditions = of_plan.into_iter().chain(object.conditions().filter(|it| it.is_true()));
    let stated = conditions.find_map(|it| {
        Some(Victim {
            object,
            known: case.read(TABLE, it.message)?,
            said: it.message,
            since: it.since,
            place: it.place(),
        })
    });
    stated.or_else(|| {
        let word = match case.objects_in(olm::OPERATOR_GROUP, object.namespace()).len() {
            _ if object.get("status.installedCSV").exists() => return None,
            0 if case.was_listed(olm::OPERATOR_GROUP, object.namespace()) => "none",
            0 | 1 => return None,
            _ => "several",
        };
        Some(Victim {
            object,
            known: case.meaning(TABLE, word),
            said: "",
            since: object.created(),
            place: object.place(),
        })
    })
}

fn finding(case: &Case, namespace: &str, victims: &[Victim]) -> Option<Finding> {
    let lead = victims.first()?;
    let reason = Reason::read(&lead.known)?;
    let title = format!("OLM cannot install or run operators in {namespace}: {reason}");
    let mut finding = Finding::new(RULE.name, ObjectRef::global("Namespace", namespace), title, lead.place);
    finding.because(reason);
    let victim = format!("{} {}", lead.object.kind.name, lead.object.name());
    finding.tell_stated("operator-held", lead.since, format!("{victim} began to wait"), lead.place);
    finding.say(match lead.said {
        "" => format!("{victim} has installed nothing."),
        said => format!("{victim} is held up with \"{}\".", abridged(said)),
    });
    let groups = case.objects_in(olm::OPERATOR_GROUP, namespace);
    let told = groups.iter().map(|group| {
        let targets = list(group.get("spec.targetNamespaces").items().map(Value::str), TOLD);
        let otherwise = if group.get("spec.selector").exists() { "selected namespaces" } else { "all namespaces" };
        format!("{} (for {})", group.name(), given(&targets).unwrap_or(otherwise))
    });
    if !groups.is_empty() {
        finding.say(format!("The namespace has {}: {}.", count(groups.len(), "OperatorGroup"), list(told, TOLD)));
    }
    let modes = lead.object.get("spec.installModes").items().filter(|mode| mode.key("supported").is_true());
    let modes = list(modes.map(|mode| mode.key("type").str()), 4);
    if finding.reason.word == "install-mode" && !modes.is_empty() {
        finding.say(format!("The operator supports {modes}."));
    }
    finding.cite(groups.iter().take(TOLD).map(|group| group.place()));
    // The newest is the one that made two of them.
    finding.accuse(groups.iter().sorted_by_key(|group| Reverse(group.created())).map(|group| group.reference()));
    finding.affected = victims.iter().map(|victim| victim.object.reference()).collect();
    finding.breaks(Need::Runs, finding.affected.clone());
    finding.touches.extend(victims.iter().filter_map(|it| olm::plan_of(case, it.object)).map(Object::reference));
    finding.advise(format!(
        "{}: `mustread get operatorgroups -n {} -o yaml`",
        lead.known.get("advice"),
        shell_word(namespace)
    ));
    finding.advise(CAUTION);
    Some(finding)
}
