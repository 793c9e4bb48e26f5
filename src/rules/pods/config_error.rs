use super::restart::is_starved;
use crate::cluster::references;
use crate::rules::common::trouble::waiting;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "container-config-error",
    summary: "The kubelet cannot create a container from its specification.",
    explanation: "\
Reads containers that wait with `CreateContainerConfigError`, `CreateContainerError` or `RunContainerError`, their Events \
and the kubelet's log, and names the missing Secret, ConfigMap or key, or the setting that the image cannot meet. Those \
count at once, except in the platform's own pods, and other errors after 2 minutes. Workloads that lack the same object are one finding.

A platform pod that must not run as root but would, and that was admitted under a security context constraint which is \
not OpenShift's own or not the one it requires, is blamed on that constraint. A runtime that times out is linked to the \
node's finding.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    #[tables("container-error")]
    WrongScc: "a platform pod runs under the wrong SCC",
    Unknown: "the container cannot be created",
}

const PATIENCE: Span = Span::minutes(2);
const SCC_ANNOTATION: &str = "openshift.io/scc";
const SHIPPED_SCCS: [&str; 15] = [
    "anyuid",
    "hostaccess",
    "hostmount-anyuid",
    "hostmount-anyuid-v2",
    "hostnetwork",
    "hostnetwork-v2",
    "machine-api-termination-handler",
    "nested-container",
    "node-exporter",
    "nonroot",
    "nonroot-v2",
    "privileged",
    "restricted",
    "restricted-v2",
    "restricted-v3",
];

fn check(case: &Case) -> Vec<Finding> {
    let states = waiting(case, &["CreateContainerConfigError", "CreateContainerError", "RunContainerError"]);
    let events = in_events(case, "Pod", &["Failed"]).filter(|seen| case.read("container-error", seen.error).is_some());
    let sightings = states.into_iter().chain(events).chain(in_logs(case, "container-not-created"));
    // A container that was created and could not be started is in a crash loop.
    let is_told = |it: &Victim| is_starved(case, it) || it.container().is_some_and(Container::failed_to_start);
    let found = victims(case, kind::POD, sightings, is_stated).into_iter().filter(|victim| !is_told(victim));
    let common = |victim: &Victim| Common {
        object: match victim.why.get("scope") {
            "node" => victim.node(),
            _ => wrong_scc(victim).or_else(|| victim.named_object()),
        },
        reason: victim.reason_or(Why::Unknown).cause,
    };
    let found = found.map(|victim| victim.explained(case, "container-error"));
    groups(found.filter(|victim| victim.outlasts(case, PATIENCE)).collect(), 2, common)
        .iter()
        .map(|group| finding(case, group))
        .collect()
}

fn wrong_scc(victim: &Victim) -> Option<ObjectRef> {
    let pod = victim.object.filter(|_| victim.why.get("scope") == "scc" && is_platform(victim.namespace))?;
    let (admitted, required) =
        (pod.annotation(SCC_ANNOTATION).str(), pod.annotation("openshift.io/required-scc").str());
    // These two are the shipped ones that demand a user and assign none.
    let is_usual = SHIPPED_SCCS.contains(&admitted) && !admitted.starts_with("nonroot");
    let is_wrong = !admitted.is_empty() && if required.is_empty() { !is_usual } else { required != admitted };
    is_wrong.then(|| ObjectRef::global("SecurityContextConstraints", admitted))
}

/// A sentence on the key that is most like the missing one.
fn similar_key(case: &Case, victim: &Victim) -> Option<String> {
    let (key, holder) = (given(victim.why.get("key"))?, case.resolve(&victim.named_object()?)?);
    let keys = holder.get("data").entries().map(|(other, _)| (strsim::jaro_winkler(key, other), other));
    let (_, similar) = keys.filter(|(likeness, _)| *likeness > 0.85).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(format!("The {} does have the key {similar}.", holder.kind.name))
}

fn finding(case: &Case, group: &Group) -> Finding {
    let lead = &group.lead;
    let (scc, named) = (wrong_scc(lead), lead.named_object());
    let cause = if scc.is_some() { Why::WrongScc.into() } else { lead.reason_or(Why::Unknown) };
    let why = match (&scc, &named) {
        (Some(scc), _) => format!("it was admitted under SCC {}", scc.name),
        (_, Some(named)) if lead.why.get("key").is_empty() => format!("{} {} does not exist", named.kind, named.name),
        (_, Some(named)) => format!("{} {} has no key {}", named.kind, named.name, lead.why.get("key")),
        _ => cause.to_string(),
    };
    let under = scc.as_ref().map(|scc| {
        format!(
            "The pod was admitted under SCC {}, which it was not made for. That shows only when a pod is recreated, as in an \
             update, so the change to the SCC or its users may be much older.",
            scc.name
        )
    });
    let story = [
        format!(
            "The kubelet could not create container {} of pod {} {}.",
            lead.container_name,
            lead.name,
            group.period(case)
        ),
        format!("The error is \"{}\".", innermost(lead.telling.error)),
        under.or_else(|| similar_key(case, lead)).unwrap_or_default(),
    ];
    let mut finding =
        group.finding(case, &RULE, format!("Containers of {} cannot be created: {why}", group.who()), &story);
    finding.because(cause);
    finding.rule_out("The application is not at fault: it never started.");
    if let Some(scc) = &scc {
        finding.cite(lead.object.map(|pod| pod.place_of(pod.annotation(SCC_ANNOTATION))));
        finding.advise(format!(
            "See its priority and who may use it, grant it only to the service accounts that need it, and then recreate the pod: {}",
            command("describe", scc)
        ));
        finding.advise("Do not edit a default SCC. Do not grant privileged. Do not force an update past this.");
    } else if let Some(maker) =
        named.iter().filter(|it| it.kind == "Secret").find_map(|it| references::makers(case, it).next())
    {
        finding.advise(format!(
            "{} is to make that Secret, so mend it there: {}",
            maker.reference().told(),
            command("describe", &maker.reference())
        ));
    } else {
        let advice = lead.why_or("advice", "Compare the container's specification with the error");
        finding.advise(format!("{advice}: {}", command("describe", &lead.reference())));
    }
    named.iter().filter(|it| it.kind == "Secret").for_each(|it| finding.needed(Need::Exists, it.clone(), case.now()));
    finding.accuse(scc.or(named));
    if lead.why.get("scope") == "node" {
        group.needed_nodes(case, [Need::Runtime, Need::Disk], &mut finding);
    }
    finding
}
