use crate::cluster::setting::INGRESS_CONTROLLER as CONTROLLER;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "ingress-unavailable",
    summary: "Routes cannot be reached through an ingress controller.",
    explanation: "\
Fires when an IngressController has been unavailable or has failed its canary checks for 2 minutes, when the ingress \
operator says either, or when two operators, usually authentication and console, cannot reach their routes. It then \
walks the path: router pods, the wildcard DNS record, the certificate, the load balancer, and the controller's own \
settings. The operators are shown as its \
symptoms.

It is critical for the default controller, which carries logins and the console. A controller that only lacks some of \
its replicas still serves, and is left to `operator-degraded`.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { #[tables("ingress-error")] Path: "the path to the routers is broken", Unknown: "routes do not answer" }

const OPERATOR_NAMESPACE: &str = "openshift-ingress-operator";
const ROUTER_NAMESPACE: &str = "openshift-ingress";
const ROUTER_LABEL: &str = "ingresscontroller.operator.openshift.io/deployment-ingresscontroller";
const DEFAULT: &str = "default";
const PATIENCE: Span = Span::minutes(2);

fn check(case: &Case) -> Vec<Finding> {
    let mut witnesses = complaints(case);
    witnesses.retain(|it| {
        let says = |signature| case.read(signature, it.condition.message).is_some();
        let is_about_routes = match it.operator.name() {
            "ingress" => it.condition.name == "Available" || says("ingress-canary-failing"),
            _ => says("operator-cannot-reach-route"),
        };
        is_about_routes && !it.is_part_of_rollout(case)
    });
    let operators = witnesses.iter().map(|it| it.operator.name()).unique().collect_vec();
    let is_witnessed = operators.len() >= 2 || operators.contains(&"ingress");
    let controllers = case.objects_in(CONTROLLER, OPERATOR_NAMESPACE);
    let names = controllers.iter().map(|controller| controller.name()).chain([DEFAULT]).unique();
    let finding = |name| {
        let failing = case
            .object(CONTROLLER, OPERATOR_NAMESPACE, name)
            .map(|it| failing_conditions(case, it))
            .unwrap_or_default();
        let witnesses =
            if name == DEFAULT && (is_witnessed || !failing.is_empty()) { witnesses.as_slice() } else { &[] };
        finding(case, name, &failing, witnesses)
    };
    names.filter_map(finding).collect()
}

fn failing_conditions<'a>(case: &Case, controller: Object<'a>) -> Vec<Condition<'a>> {
    let conditions =
        ["Admitted", "Available", "CanaryChecksSucceeding"].into_iter().filter_map(|name| controller.condition(name));
    conditions.filter(|it| it.is_false() && it.since.is_none_or(|since| case.now() - since >= PATIENCE)).collect()
}

fn finding(case: &Case, name: &str, failing: &[Condition], witnesses: &[Complaint]) -> Option<Finding> {
    let conditions = failing.iter().copied().chain(witnesses.iter().map(|it| it.condition)).collect_vec();
    let first = conditions.first()?;
    let mut routers = case.objects_in(kind::POD, ROUTER_NAMESPACE);
    routers.retain(|pod| pod.label(ROUTER_LABEL).str() == name);
    let ready = routers.iter().filter(|pod| pod.is("Ready")).count();
    let messages = conditions.iter().map(|condition| condition.message).join("\n");
    let has_no_router = ready == 0 && (!routers.is_empty() || case.was_listed(kind::POD, ROUTER_NAMESPACE));
    let why = if has_no_router {
        case.meaning("ingress-error", "no-router")
    } else {
        case.read("ingress-error", &messages).unwrap_or_default()
    };
    let (cause, advice) = match Reason::read(&why) {
        None if ready > 0 => {
            (Why::Path.into(), "Check the wildcard DNS record, then the load balancer's pool and health checks")
        }
        None => (Why::Unknown.into(), "Check the router pods, then the wildcard DNS record, then the load balancer"),
        Some(cause) => (cause, why.get("advice")),
    };
    let subject = ObjectRef::new(CONTROLLER.name, OPERATOR_NAMESPACE, name);
    let title = format!("Routes of ingress controller {name} cannot be reached: {cause}");
    let mut finding = Finding::new(RULE.name, subject, title, first.place());
    finding.because(cause);
    finding.breaks(Need::Serves, [finding.subject.clone()]);
    finding.affected = witnesses.iter().map(|it| it.operator.reference()).collect();
    finding.tell(failing.iter().filter_map(|it| {
        Some(Step::of_object(
            "ingress-condition",
            it.since?,
            format!("Its condition {} became False", it.name),
            it.place(),
        ))
    }));
    finding.tell(witnesses.iter().unique_by(|it| it.operator.name()).filter_map(|it| it.step()));
    // A certificate's or a name's error is quoted by its own finding.
    if !matches!(why.get("beneath"), "dns" | "certificate") {
        finding.say(format!("The error is \"{}\".", innermost(first.message)));
    }
    tell_setting(case, &why, &mut finding);
    if name == DEFAULT {
        finding.severity = Severity::Critical;
        finding.say("Logins, the console and the applications' routes all go through this controller.");
    }
    if why.get("cause").is_empty() {
        finding.confidence = Confidence::Likely;
        finding.lacks("The load balancer and the outside DNS are not in the archive.");
    }
    let unready = routers.iter().filter(|pod| pod.is_unready()).collect_vec();
    match why.get("beneath") {
        "routers" => {
            finding.accuse(unready.iter().map(|pod| pod.reference()));
            let deployment = ObjectRef::new("Deployment", ROUTER_NAMESPACE, &format!("router-{name}"));
            [deployment]
                .into_iter()
                .chain(finding.culprits.clone())
                .for_each(|it| finding.needed(Need::Runs, it, case.now()));
            if !unready.is_empty() {
                finding
                    .say(format!("Its routers are not ready: {}.", list(unready.iter().map(|pod| pod.name()), TOLD)));
            }
        }
        "dns" => witnesses.iter().for_each(|it| finding.needed(Need::Resolves, it.operator.reference(), case.now())),
        "certificate" => {
            witnesses.iter().for_each(|it| finding.needed(Need::Trusted, it.operator.reference(), case.now()))
        }
        "load-balancer" => {
            let service = ObjectRef::new("Service", ROUTER_NAMESPACE, &format!("router-{name}"));
            finding.needed(Need::Serves, service, case.now());
        }
        "nothing" => {}
        _ => {
            finding.needed(Need::Serves, ObjectRef::component("pod-network"), case.now());
            witnesses.iter().for_each(|it| finding.needed(Need::Reconciled, it.operator.reference(), case.now()));
        }
    }
    if ready > 0 {
        finding.rule_out(format!("The routers are running: {ready} of {} are ready.", routers.len()));
    }
    let controller = case.resolve(&finding.subject).map(|_| &finding.subject);
    let look_at = finding.culprits.first().or(controller).or(finding.affected.first()).unwrap_or(&finding.subject);
    finding.advise(format!("{advice}: {}", command("describe", look_at)));
    finding.advise("Do not edit the routes of the console or of logins: they only show this fault.");
    Some(finding)
}

/// The controller's own setting that the error is about, if that has a value.
fn tell_setting(case: &Case, why: &FieldList, finding: &mut Finding) {
    let Some(controller) = case.resolve(&finding.subject) else { return };
    let mut fields = why.get("field").split_whitespace().map(|field| (field, controller.get(field)));
    let Some((field, value)) = fields.find(|(_, value)| value.exists()) else { return };
    finding.say(match given(value.str()) {
        Some(text) => format!("Its {field} is {text}."),
        None => format!("It sets {field}."),
    });
    given(why.get("meaning")).into_iter().for_each(|meaning| finding.say(meaning));
    finding.cite([controller.place_of(value)]);
}
