use crate::cluster::references::{self, Reference};
use crate::cluster::workload;
use crate::rules::prelude::*;

pub const RULE: Net = Net {
    name: "reference-broken",
    summary: "An object refers to another that does not exist, or to a key that it lacks.",
    explanation: "\
Follows the required references of workloads, CronJobs, Routes, Ingresses, Gateways and Subscriptions: Secrets, \
ConfigMaps and their keys, claims, service accounts, classes and catalogs. A target is missing only if the whole list of \
its kind was gathered. All that refer to one target are one finding.

A workload whose pods all run has long since read its settings, so that is `info`: the next pod will not start. The rule \
is quiet about optional references, the platform's namespaces, objects under 2 minutes old, what is suspended or scaled \
to zero, and whatever another rule has told.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Missing: "what it refers to does not exist",
    MissingKey: "what it refers to lacks the key",
}

/// The parts of an application are created in any order.
const PATIENCE: Span = Span::minutes(2);
const REFERRERS: [&str; 11] = [
    "CronJob",
    "DaemonSet",
    "Deployment",
    "DeploymentConfig",
    "GRPCRoute",
    "Gateway",
    "HTTPRoute",
    "Ingress",
    "Route",
    "StatefulSet",
    "Subscription",
];

struct Edge<'a> {
    from: Object<'a>,
    reference: Reference<'a>,
    /// Empty if the whole object is missing.
    key: &'a str,
}

fn check(case: &Case, broken: &Broken) -> Vec<Finding> {
    let spoken_for = super::spoken_for(broken);
    let is_in_use = |object: &Object| {
        !is_platform(object.namespace())
            && object.deleted().is_none()
            && object.created().is_some_and(|created| case.now() - created >= PATIENCE)
            && !object.get("spec.suspend").is_true()
            && !workload::is_scaled_to_zero(*object)
            && !spoken_for.contains(&object.reference())
    };
    let kinds = REFERRERS.into_iter().flat_map(|name| case.kinds_named(name));
    let referrers = kinds.flat_map(|kind| case.unparsed_objects(kind)).filter(is_in_use);
    let edges = referrers
        .flat_map(|from| references::required(from).into_iter().filter_map(move |it| dangling(case, from, it)));
    let by_target = group_by(edges, |edge| (edge.reference.dependency.link.object.clone(), edge.key));
    let untold = by_target.iter().filter(|((target, _), _)| !spoken_for.contains(target));
    untold.map(|((target, _), edges)| finding(case, target, edges)).collect()
}

fn dangling<'a>(case: &'a Case, from: Object<'a>, reference: Reference<'a>) -> Option<Edge<'a>> {
    let target = &reference.dependency.link.object;
    // A StatefulSet makes the claims that its template names.
    let mut generated = from.get("spec.volumeClaimTemplates").items();
    let is_generated = generated.any(|claim| claim.get("metadata.name").str() == target.name);
    if case.lacks(target) && !is_generated {
        return Some(Edge { from, reference, key: "" });
    }
    let (key, holder) = (given(reference.entry.key("key").str())?, case.resolve(target)?);
    let maps = ["data", "binaryData", "stringData"].map(|map| holder.get(map));
    let lacks_key = maps.iter().any(|map| map.is_map()) && maps.iter().all(|map| map.key(key).offset().is_none());
    lacks_key.then_some(Edge { from, reference, key })
}

fn finding(case: &Case, target: &ObjectRef, edges: &[Edge]) -> Finding {
    let referrers = edges.iter().map(|edge| edge.from.reference()).unique().collect_vec();
    let Edge { from, reference: Reference { dependency, .. }, key } = &edges[0];
    let fault = if key.is_empty() { "does not exist".to_owned() } else { format!("has no key {key}") };
    let (first, relation) = (referrers[0].told(), dependency.relation);
    let title = format!("{first} {relation} {} {}, which {fault}", target.kind, target.name);
    let mut finding = Finding::new(RULE.name, target.clone(), &title, dependency.place.unwrap_or(from.place()));
    finding.episode = (*key).to_owned();
    finding.because(if key.is_empty() { Why::Missing } else { Why::MissingKey });
    let kinds = case.kinds_named(&target.kind);
    let present = kinds.flat_map(|kind| case.objects_in(kind, target.namespace())).map(Object::name);
    let hint = match case.resolve(target) {
        Some(holder) => nearest(key, holder.get("data").entries().map(|(key, _)| key)),
        None => nearest(&target.name, present),
    };
    finding.say(format!("{title}{hint}."));
    if referrers.len() > 1 {
        finding.say(format!("The same goes for {}.", list(referrers[1..].iter().map(ObjectRef::told), TOLD)));
    }
    let is_running = |edge: &Edge| workload::readiness(edge.from).is_some_and(|(ready, wanted)| ready >= wanted);
    if edges.iter().all(is_running) {
        finding.severity = Severity::Info;
        finding.say("The pods that run are not affected, but the next one will not start.");
        finding.advise("Do not restart, scale up or drain these pods before this is mended.");
    } else {
        finding.breaks(dependency.link.need, [target.clone()]);
    }
    finding.cite(edges.iter().skip(1).take(TOLD).filter_map(|edge| edge.reference.dependency.place));
    finding.advise(format!("Restore it, or correct the reference: {}", command("describe", &referrers[0])));
    finding.root = Some(target.clone());
    finding.affected = referrers;
    finding
}
