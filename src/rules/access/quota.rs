use crate::cluster::quantity::{amount, quantity};
use crate::parse::pasted::Detail;
use crate::rules::prelude::*;

pub const RULE: Net = Net {
    name: "quota-exhausted",
    summary: "Something is absent, and its namespace's quota has no room for it.",
    explanation: "\
A refusal goes to the client that asked, and is seldom collected. This rule looks for what is absent although it is wanted: \
a workload's missing pods, a claim that a pod mounts, a Service that a variable or a manifest names, or a claim in a \
manifest. It fires if what that would take does not fit in what a ResourceQuota has left. No refusal was seen, so its \
confidence is `likely`.

A quota that is full while nothing is absent is left alone. So are quotas with scopes, and what `admission-denied` tells.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    QuotaCpu: "the CPU quota is used up",
    QuotaMemory: "the memory quota is used up",
    QuotaPods: "the quota of pods is used up",
    QuotaServices: "the quota of Services is used up",
    QuotaStorage: "the storage quota is used up",
}

impl Why {
    /// For a resource as a quota names it.
    pub fn of(resource: &str) -> Option<Why> {
        let signs = [
            ("cpu", Why::QuotaCpu),
            ("memory", Why::QuotaMemory),
            ("pods", Why::QuotaPods),
            ("services", Why::QuotaServices),
            ("storage", Why::QuotaStorage),
            ("persistentvolumeclaims", Why::QuotaStorage),
        ];
        signs.into_iter().find(|(sign, _)| resource.contains(sign)).map(|(_, why)| why)
    }
}

const QUOTA: Kind = Kind::new("", "ResourceQuota");
const REPLICATING: [Kind; 2] = [kind::DEPLOYMENT, Kind::new("apps", "StatefulSet")];

/// Something that is wanted and absent.
struct Want<'a> {
    object: ObjectRef,
    /// A workload's template, or a manifest's `spec`.
    spec: Option<Value<'a>>,
    /// The line that asks for it.
    place: Place,
}

impl Want<'_> {
    /// How much of a quota's resource it would take. A claim of unknown size takes some.
    fn takes(&self, resource: &str) -> f64 {
        let stated = |path| self.spec.map_or("", |spec| spec.get(path).str());
        let (sort, name) = resource.split_once('.').unwrap_or(("requests", resource));
        match (self.object.kind.as_str(), resource.trim_start_matches("count/")) {
            ("Service", "services") | ("PersistentVolumeClaim", "persistentvolumeclaims") => 1.0,
            ("Service", "services.loadbalancers") => f64::from(stated("type") == "LoadBalancer"),
            ("Service", "services.nodeports") => f64::from(stated("type") == "NodePort"),
            ("PersistentVolumeClaim", "requests.storage") => {
                quantity(stated("resources.requests.storage")).unwrap_or(1.0)
            }
            ("Service" | "PersistentVolumeClaim", _) => 0.0,
            (_, "pods") => 1.0,
            _ => self.spec.map_or(0.0, |spec| pod::demand(spec, sort, name)),
        }
    }
}

/// A sentence on the workload that takes most of a namespace's CPU or memory, if one takes over half.
pub fn largest_user(case: &Case, namespace: &str, resource: &str) -> Option<String> {
    let (sort, name) = resource.split_once('.').unwrap_or(("requests", resource));
    let pods = case.objects_in(kind::POD, namespace).into_iter().filter(|pod| pod.is_live());
    let taken = |pods: Vec<Object>| pods.iter().map(|pod| pod::demand(pod.get("spec"), sort, name)).sum::<f64>();
    let users = group_by(pods, |pod| pod.workload()).into_iter().map(|(user, pods)| (user, taken(pods))).collect_vec();
    let total: f64 = users.iter().map(|(_, taken)| taken).sum();
    let (user, most) = users.iter().find(|(_, taken)| users.len() > 1 && taken * 2.0 > total)?;
    Some(format!("{} takes the most, with {}.", user.told(), amount(resource, *most)))
}

fn check(case: &Case, broken: &Broken) -> Vec<Finding> {
    let is_plain = |quota: &Object| !quota.get("spec.scopes").exists() && !quota.get("spec.scopeSelector").exists();
    let quotas = case.objects(QUOTA).into_iter().filter(is_plain);
    let untold = quotas.filter(|quota| !broken.has(Need::Admitted, quota.reference()));
    let findings = group_by(untold, |quota| quota.namespace()).into_iter().flat_map(|(namespace, quotas)| {
        let mut wants = wants(case, namespace);
        wants.retain(|want| !broken.has(Need::Admitted, want.object.clone()));
        let of_quota = |quota: Object| {
            quota.get("status.hard").entries().find_map(|(resource, _)| finding(quota, resource, &wants))
        };
        quotas.into_iter().filter_map(of_quota).collect_vec()
    });
    findings.collect()
}

fn wants<'a>(case: &'a Case, namespace: &str) -> Vec<Want<'a>> {
    let pods = case.objects_in(kind::POD, namespace).into_iter().filter(|pod| pod.is_live()).collect_vec();
    let manifests = [kind::SERVICE, kind::CLAIM].into_iter().flat_map(|kind| case.manifests(kind));
    let meant = manifests.filter(|manifest| manifest.namespace() == namespace);
    let meant = meant.map(|it| Want { object: it.reference(), spec: Some(it.get("spec")), place: it.place() });
    let named = pods.iter().flat_map(|pod| {
        let claims = pod.claims().map(|name| (kind::CLAIM, name, pod.cite("spec.volumes")));
        let variables = pod.get("spec.containers").items().flat_map(|container| container.key("env").items());
        let hosts = variables.filter_map(|variable| {
            let address =
                regex!(r"^(?:\w+://)?([a-z][a-z0-9-]*):[0-9]+(?:/|$)").captures(variable.key("value").str())?;
            Some((kind::SERVICE, address.get(1)?.as_str(), pod.place_of(variable.key("value"))))
        });
        claims.chain(hosts.filter(|(_, name, _)| *name != "localhost"))
    });
    let named =
        named.map(|(kind, name, place)| Want { object: ObjectRef::new(kind.name, namespace, name), spec: None, place });
    let is_absent = |want: &Want| case.lacks(&want.object);
    let workloads = REPLICATING.into_iter().flat_map(|kind| case.objects_in(kind, namespace));
    let short = workloads.filter(|it| is_short(*it)).map(|workload| Want {
        object: workload.reference(),
        spec: Some(workload.get("spec.template.spec")),
        place: workload.cite("spec.replicas"),
    });
    meant.chain(named).filter(is_absent).chain(short).unique_by(|want| want.object.clone()).collect()
}

/// Whether its controller has had the chance to make another pod. A StatefulSet waits for those that it has.
fn is_short(workload: Object) -> bool {
    let number = |path| workload.get(path).int().unwrap_or(0);
    let is_waiting = workload.kind.name == "StatefulSet" && number("status.readyReplicas") < number("status.replicas");
    workload.detail() > Detail::Row
        && number("status.observedGeneration") >= number("metadata.generation")
        && number("status.replicas") < number("spec.replicas")
        && !is_waiting
}

fn finding(quota: Object, resource: &str, wants: &[Want]) -> Option<Finding> {
    let (hard, used) = (quota.get("status.hard").key(resource), quota.get("status.used").key(resource));
    let left = quantity(hard.str())? - quantity(used.str())?;
    let refused = wants.iter().filter(|want| want.takes(resource) > left.max(0.0) + 1e-6).collect_vec();
    let (first, why) = (refused.first()?, Why::of(resource)?);
    let told = |want: &&Want| match kind::WORKLOADS.contains(&want.object.kind.as_str()) {
        true => format!("the missing pods of {} {}", want.object.kind, want.object.name),
        false => format!("{} {}", want.object.kind, want.object.name),
    };
    let (absent, usage) = (list(refused.iter().map(told), TOLD), format!("{} of {}", used.str(), hard.str()));
    let title = format!("{} has no room for {absent}: {resource} is at {usage}", quota.reference().told());
    let mut finding = Finding::new(RULE.name, quota.reference(), title, quota.place_of(hard));
    finding.because(why);
    finding.confidence = Confidence::Likely;
    finding.say(format!(
        "The namespace lacks {absent}, and the quota leaves {} for {resource}.",
        amount(resource, left.max(0.0))
    ));
    if first.spec.is_some() {
        finding.say(format!(
            "{} {} would take {}.",
            first.object.kind,
            first.object.name,
            amount(resource, first.takes(resource))
        ));
    }
    finding.cite([quota.place_of(used)].into_iter().chain(refused.iter().take(TOLD).map(|want| want.place)));
    finding.affected = refused.iter().map(|want| want.object.clone()).collect();
    [Need::Exists, Need::Admitted].into_iter().for_each(|need| finding.breaks(need, finding.affected.clone()));
    finding.lacks("No refusal was collected: only the client that tried to create it was told.");
    let look = command("describe", &quota.reference());
    finding.advise(format!("Free what the quota counts, ask for less, or have its owner raise it: {look}"));
    finding.advise("Then apply again whatever no controller creates by itself.");
    finding.advise("Do not delete the quota: it protects the cluster's other tenants.");
    Some(finding)
}
