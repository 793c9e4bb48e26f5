//! `why`, from the victims of the recorded faults and on constructed graphs.

use serde_json::{Value, json};

use crate::support::build::{With, condition, crashing, creating, list, object, of_deployment, ready, waiting};
use crate::support::{Gather, Output, Recording, items, mustread, openshift, run, text};

fn ask(inputs: &[&std::path::Path], line: &str) -> Output {
    let home = tempfile::tempdir().unwrap();
    let from = inputs.iter().flat_map(|input| ["--from".as_ref(), input.as_os_str()]);
    run(mustread(home.path()).arg("why").args(shlex::split(line).unwrap()).args(from))
}

fn answer(inputs: &[&std::path::Path], line: &str) -> Value {
    serde_json::from_str(&ask(inputs, &format!("{line} -o json")).ok()).unwrap()
}

fn chain(answer: &Value) -> Vec<String> {
    items(&answer["chain"])
        .iter()
        .map(|hop| format!("{}/{}", text(&hop["object"]["kind"]), text(&hop["object"]["name"])))
        .collect()
}

/// A recording, its fault, the victim and the root. `{/pointer}` stands for a value of the fault's truth.
const RECORDED: &[(&str, &str, &str, &str)] = &[
    ("admission-1.17.5", "admission", "pod/{/denials/0/direct/name}", "AdmissionPlugin/{/denials/0/plugin}"),
    (
        "apiserver-restart-1.34.3",
        "apiserver-restart",
        "component/kube-controller-manager --around {/kcm_exited}",
        "Pod/kube-apiserver",
    ),
    ("drain-blocked-1.34.3", "drain-blocked", "node/{/node}", "PodDisruptionBudget/{/budget}"),
    ("etcd-stall-1.22.4", "etcd-stall", "component/etcd --around {/ended}", "Component/etcd"),
    ("gc-stall-1.34.3", "gc-stall", "crd/{/crd}", "CustomResourceDefinition/{/crd}"),
    ("gc-stall-v4-1.17.5", "gc-stall", "component/kube-controller-manager", "CustomResourceDefinition/{/crd}"),
    ("mixed-1.22.4", "ns-race", "ns/{/namespace}", "Pod/{/pod/name}"),
    ("mixed-1.22.4", "ns-stuck", "ns/{/namespace}", "Finalizer/{/finalizer}"),
    ("mixed-1.22.4", "finalizers", "kubeletconfig/{/object}", "Finalizer/{/finalizer}"),
    ("node-notready-1.34.3", "node-notready", "pod/{/evicted/0/name}", "Node/{/node}"),
    ("ns-discovery-1.17.5", "ns-discovery", "ns/{/namespace}", "Service/amber-violet"),
    ("ns-race-1.17.5", "ns-race", "ns/{/namespace}", "Pod/{/pod/name}"),
    ("ns-race-1.22.4", "ns-race", "ns/{/namespace}", "Pod/{/pod/name}"),
    ("ns-race-1.34.3", "ns-race", "ns/{/namespace}", "Pod/{/pod/name}"),
    ("ns-stuck-1.22.4", "ns-stuck", "ns/{/namespace}", "Finalizer/{/finalizer}"),
    ("storage-1.22.4", "claim-unbound", "deploy/{/deployment}", "StorageClass/{/storage_class}"),
    ("storage-1.22.4", "mount-failing", "pod/{/pods/0/name}", "Secret/{/secret}"),
    ("taint-1.17.5", "taint", "pod/{/evicted/0/name}", "Taint/{/taint/key}"),
    ("taint-1.34.3", "taint", "pod/{/evicted/0/name}", "Taint/{/taint/key}"),
    ("webhook-cert-expired-1.34.3", "webhook-cert-expired", "deploy/{/deployment}", "Webhook/{/webhook}"),
    ("workloads-1.34.3", "workloads", "pod/{/pods/crashloop/name}", "Pod/{/pods/crashloop/name}"),
];

#[test]
fn the_victim_of_each_recorded_fault_leads_to_its_root() {
    let pointer = regex::Regex::new(r"\{(/[^}]*)\}").unwrap();
    let misses = RECORDED.iter().filter_map(|(name, fault, victim, root)| {
        let recording = Recording::named(name);
        let truth = recording.truth(fault);
        let filled = |line| {
            pointer.replace_all(line, |found: &regex::Captures| text(truth.pointer(&found[1]).unwrap()).to_owned())
        };
        let answer = answer(&[&recording.archive(), &recording.test_log()], &filled(victim));
        let is_cited = items(&answer["chain"]).iter().all(|hop| !items(&hop["evidence"]).is_empty());
        let is_right = answer["state"] == "broken" && chain(&answer).last().unwrap().starts_with(&*filled(root));
        (!is_right || !is_cited)
            .then(|| format!("{name} {fault}: {} {:?}, cited: {is_cited}", answer["state"], chain(&answer)))
    });
    assert_eq!(misses.collect::<Vec<_>>(), [""; 0]);
}

/// A Route to a Service that selects this pod.
fn shop(pod: Value) -> Gather {
    let route = object("route.openshift.io/v1", "Route", "shop/front")
        .with("/spec/to", json!({"kind": "Service", "name": "web"}));
    let service = object("v1", "Service", "shop/web").with("/spec/selector/app", "web");
    Gather::new().object(list([route, service, of_deployment(pod, "web").with("/metadata/labels/app", "web")]))
}

#[test]
fn the_walk_crosses_objects_that_no_finding_names() {
    let broken = answer(&[shop(crashing("shop/web-1", (1, "Error"))).path()], "route/front");
    assert_eq!(chain(&broken), ["Route/front", "Service/web", "Pod/web-1", "Deployment/web"]);
    assert_eq!((text(&broken["state"]), text(&broken["chain"][1]["relation"])), ("broken", "routes to"));
    assert!(text(items(&broken["findings"]).last().unwrap()).starts_with("crash-loop:"));
}

#[test]
fn a_healthy_object_lists_what_was_checked_and_what_was_not_collected() {
    let gather = shop(ready("shop/web-1", "14:00:00"));
    let healthy = answer(&[gather.path()], "route/front");
    assert_eq!((text(&healthy["state"]), chain(&healthy).len()), ("healthy", 1));
    assert_eq!(healthy["checked"][0]["text"], "has 1 of 1 pod ready");
    assert_eq!(healthy["missing"][0]["collect_with"], "oc adm inspect node/worker-1");
}

#[test]
fn what_was_halted_on_purpose_is_broken_all_the_same() {
    let idle = object("apps/v1", "Deployment", "shop/idle").with("/spec/replicas", 0);
    let gather =
        Gather::new().object(list([idle, object("batch/v1", "CronJob", "shop/nightly").with("/spec/suspend", true)]));
    for (asked, says) in [("deploy/idle", "is scaled to zero"), ("cronjob nightly -n shop", "is suspended")] {
        let halted = answer(&[gather.path()], asked);
        assert_eq!((text(&halted["state"]), text(&halted["chain"][0]["text"])), ("broken", says));
    }
}

#[test]
fn an_operator_leads_through_ingress_to_the_node_that_its_routers_lack() {
    let refused = condition(
        "PodScheduled",
        "False",
        "14:10:00",
        "0/3 nodes are available: 3 node(s) didn't match Pod's node affinity/selector.",
    )
    .with("/reason", "Unschedulable");
    let router = of_deployment(waiting("openshift-ingress/router-default-6b7f9c5d48-x2k4p", "", ""), "router-default")
        .with("/spec", json!({"nodeSelector": {"node-role.kubernetes.io/infra": ""}}))
        .with("/metadata/labels/ingresscontroller.operator.openshift.io~1deployment-ingresscontroller", "default")
        .with("/status/conditions", json!([refused]));
    let operators =
        [("console", "RouteHealthAvailable: failed to GET route"), ("ingress", "DeploymentAvailable=False")];
    let gather = Gather::new()
        .object(list(operators.map(|(name, message)| openshift::unavailable(name, message))))
        .object(router);
    insta::assert_snapshot!(ask(&[gather.path()], "co/console").ok());
}

#[test]
fn an_object_that_nothing_knows_ends_with_1_and_archive_text_stays_text() {
    let gather =
        shop(creating("shop/web-1").with("/status/containerStatuses/0/state/waiting/reason", "<b>`x`\u{1b}[2J"));
    let unknown = ask(&[gather.path()], "pod/web-2");
    assert!(unknown.code == 1 && unknown.stderr.contains("did you mean web-1"), "{}", unknown.stderr);
    assert!(ask(&[gather.path()], "pod/web-1 -o markdown").ok().contains(r"\<b\>'x'"));
    assert!(!ask(&[gather.path()], "pod/web-1").ok().contains('\u{1b}'));
}
