//! What each admission plugin's refusal means, and what to do about it.

use super::refusal::Refusal;
use crate::parse::template;
use crate::rules::prelude::*;

pub const UNKNOWN: &str = "unknown";

/// The fields that a constraint or a policy turned down. Those that the account may not use at all name none.
fn rejected_fields(refusal: &Refusal) -> Vec<String> {
    // `.spec.containers[0].securityContext.runAsUser: Invalid value`
    let rejected = regex!(r"\.([A-Za-z]+(?:\.add)?)(?:\[[0-9]+\])*: (?:Invalid value|Required value|Forbidden)");
    let fields = rejected.captures_iter(refusal.get("detail")).filter_map(|found| found.get(1));
    fields.map(|field| field.as_str()).sorted().dedup().map(str::to_owned).collect()
}

/// The quota, policy, webhook or fields that tell one refusal from another of the same plugin and wording.
pub fn offenders(refusal: &Refusal) -> Vec<String> {
    match (refusal.get("plugin"), refusal.get("policy")) {
        ("SecurityContextConstraint" | "PodSecurityPolicy", _) if refusal.get("field").is_empty() => {
            rejected_fields(refusal)
        }
        (UNKNOWN, _) => vec![template::of(&without_trailer(refusal.get("detail"), 40))],
        (_, "") => vec![refusal.get("field").to_owned()],
        (_, policy) => vec![policy.to_owned()],
    }
}

/// The object that holds the rule which was broken.
pub fn culprits(case: &Case, refusal: &Refusal) -> Vec<ObjectRef> {
    let (name, namespace) = (refusal.get("policy"), &refusal.namespace);
    let is_cluster_quota = || case.object(Kind::new("quota.openshift.io", "ClusterResourceQuota"), "", name).is_some();
    let culprit = match refusal.get("plugin") {
        "LimitRanger" => {
            return case
                .objects_in(Kind::new("", "LimitRange"), namespace)
                .iter()
                .map(|range| range.reference())
                .collect();
        }
        // The namespace's labels and annotations set the rule.
        plugin if plugin == "PodSecurity" || refusal.get("word") == "uid-range" => {
            return given(namespace).map(|name| ObjectRef::global("Namespace", name)).into_iter().collect();
        }
        _ if name.is_empty() => return Vec::new(),
        "ResourceQuota" if is_cluster_quota() => ObjectRef::global("ClusterResourceQuota", name),
        kind @ ("ResourceQuota" | "ServiceAccount") => ObjectRef::new(kind, namespace, name),
        kind @ ("ValidatingAdmissionPolicy" | "RuntimeClass") => ObjectRef::global(kind, name),
        "ValidatingAdmissionWebhook" => ObjectRef::webhook(name),
        "Priority" => ObjectRef::global("PriorityClass", name),
        _ => return Vec::new(),
    };
    let binding = given(refusal.get("binding")).map(|name| ObjectRef::global("ValidatingAdmissionPolicyBinding", name));
    [culprit].into_iter().chain(binding).collect()
}

pub struct Meaning {
    /// For the title.
    pub headline: String,
    /// A sentence.
    pub explanation: String,
    pub fix: String,
    pub unsafe_fix: &'static str,
}

/// `offenders` lists those of the whole finding, and `culprit` is that of this refusal.
pub fn meaning(refusal: &Refusal, offenders: &str, culprit: Option<&ObjectRef>) -> Meaning {
    let (reason, detail) = (refusal.get("reason"), without_trailer(refusal.get("detail"), 240));
    let look = culprit.map(|culprit| format!(": {}", command("describe", culprit))).unwrap_or(".".to_owned());
    let quoting =
        |intro: String| if detail.is_empty() { format!("{intro}.") } else { format!("{intro}: \"{detail}\".") };
    let (headline, explanation, fix, unsafe_fix) = match refusal.get("plugin") {
        "LimitPodHardAntiAffinityTopology" => (
            format!("topology key {offenders} is not allowed"),
            format!("A required pod anti-affinity term has topologyKey {offenders}, and this plugin allows only kubernetes.io/hostname there."),
            "Make the term preferred instead of required, or use a topology spread constraint. If pods or tests need that very term, disable the plugin, which is off by default in Kubernetes.".to_owned(),
            "Do not just change the key to kubernetes.io/hostname: the pods would then be spread over nodes, and no longer as intended.",
        ),
        _ if refusal.get("word") == "uid-range" => (
            format!("the namespace lacks {offenders}"),
            format!("The cluster policy controller gives every namespace the annotation {offenders}, and no pod is admitted without it."),
            "Read the log of the cluster-policy-controller container in openshift-kube-controller-manager, and check that nothing removes the annotation.".to_owned(),
            "Do not copy another namespace's range: their pods would share user IDs and SELinux labels.",
        ),
        plugin @ ("SecurityContextConstraint" | "PodSecurityPolicy") => {
            let noun = if plugin == "PodSecurityPolicy" { "pod security policy" } else { "security context constraint" };
            let (headline, explanation) = match offenders {
                "" => (format!("no {noun} is usable"), format!("The pod's service account may use no {noun}.")),
                _ => (
                    format!("no usable {noun} allows {offenders}"),
                    format!("Each {noun} that the pod's service account may use turns down its {offenders}."),
                ),
            };
            let fix = format!("Take the setting out of the pod, or let its service account use the narrowest {noun} that allows it.");
            (headline, explanation, fix, "Do not grant privileged. Do not edit a default constraint: that widens every pod which can use it.")
        }
        "PodSecurity" => (
            format!("level {offenders} is violated"),
            quoting(format!("The namespace enforces level {offenders}, which the pod breaks")),
            "Set the named fields in the pod's securityContext. The level is the namespace's label pod-security.kubernetes.io/enforce.".to_owned(),
            "Do not label the namespace privileged to get past it: that lifts the checks for all its pods.",
        ),
        "ResourceQuota" => resource_quota(refusal, offenders, &look, quoting),
        "LimitRanger" => (
            format!("the {offenders} is not met"),
            quoting("The namespace's LimitRange does not allow the request".to_owned()),
            format!("Bring the requests and limits within the range{look}"),
            "Do not delete the LimitRange: pods that rely on its defaults would run without limits.",
        ),
        "ValidatingAdmissionWebhook" => (
            format!("webhook {offenders} denies them"),
            quoting(format!("Webhook {offenders} was reached, and answered with a denial")),
            "Change the request as the answer asks, or have the webhook's owner make an exception.".to_owned(),
            "Do not delete the webhook's configuration: it works, and enforces somebody's policy.",
        ),
        "ValidatingAdmissionPolicy" => (
            format!("policy {offenders} denies them"),
            quoting(match refusal.get("binding") {
                "" => format!("Policy {offenders} does not hold for the request"),
                binding => format!("Policy {offenders}, through binding {binding}, does not hold for the request"),
            }),
            format!("Change the request to meet the policy's expression{look}"),
            "Do not delete the policy or its binding: that lifts it for every request that it matches.",
        ),
        "NamespaceLifecycle" => (
            reason.to_owned(),
            "The namespaces default, kube-system and kube-public can never be deleted.".to_owned(),
            "Take the namespace out of whatever tries to delete it.".to_owned(),
            "Do not delete its content instead: the cluster needs that too.",
        ),
        "ServiceAccount" | "Priority" | "RuntimeClass" => {
            let noun = refusal.get("word").trim_start_matches("missing-").replace('-', " ");
            (
                format!("missing {noun} {offenders}"),
                format!("The pod names {noun} {offenders}, which did not exist."),
                format!("Create the {noun}, or correct its name in the pod."),
                "Do not borrow a more privileged one in its place.",
            )
        }
        UNKNOWN => (
            without_trailer(&detail, 70),
            quoting("The text names no plugin that is known".to_owned()),
            format!("Search the logs for the same refusal: `mustread grep -F {}`", shell_word(&detail.chars().take(40).collect::<String>())),
            "Do not switch plugins off to find out which one it is.",
        ),
        _ => (
            reason.to_owned(),
            quoting(format!("It refuses because {reason}")),
            "Change the request, or what the text says is in its way.".to_owned(),
            "Do not disable the plugin: other parts of the platform rely on it.",
        ),
    };
    Meaning { headline, explanation, fix, unsafe_fix }
}

fn resource_quota(
    refusal: &Refusal,
    quotas: &str,
    look: &str,
    quoting: impl Fn(String) -> String,
) -> (String, String, String, &'static str) {
    let (headline, explanation, fix) = match refusal.get("word") {
        "quota-exceeded" => (
            format!("quota {quotas} is used up"),
            format!("The request would take the namespace past quota {quotas}"),
            format!("Free what the quota counts, ask for less, or have its owner raise it{look}"),
        ),
        "quota-needs-requests" => (
            format!("quota {quotas} needs requests or limits"),
            format!("Quota {quotas} counts resources that the pod does not state"),
            "Set them on every container, or give the namespace a LimitRange with defaults.".to_owned(),
        ),
        "quota-not-computed" => (
            format!("the usage of quota {quotas} is not computed"),
            format!(
                "The quota controller has not computed the usage of quota {quotas}, so all that it counts is refused"
            ),
            "See whether the controller manager's quota controller can sync: `mustread grep -F 'quota monitor'`"
                .to_owned(),
        ),
        _ => (
            refusal.get("reason").to_owned(),
            "The API server allows this resource only under a quota, and the namespace has none for it".to_owned(),
            "Create a ResourceQuota that covers it, or leave it out of the pod.".to_owned(),
        ),
    };
    (headline, quoting(explanation), fix, "Do not delete the quota: it protects the cluster's other tenants.")
}
