use serde_json::{Value, json};

use crate::controllers::build::*;
use crate::support::{Gather, Recording, is_caused_by, items, names, step, text};

const RULE: &str = "taint-eviction";
const EVICTED: &str = "cart-6b7f9c8d54-b2c4d";
const REPLACEMENT: &str = "cart-6b7f9c8d54-x2x4z";
const UNNAMED: &str = "0/2 nodes are available: 2 node(s) had untolerated taint(s).";

fn tainted(name: &str) -> Value {
    tainted_node(name, "worker", json!([{"key": "lab", "value": "on", "effect": "NoExecute"}]))
}

fn eviction(clock: &str) -> String {
    line(
        clock,
        &format!("\"Not all taints are tolerated after update for pod on node\" pod=\"shop/{EVICTED}\" node=\"w-0\""),
    ) + &line(clock, &format!("\"NoExecuteTaintManager is deleting pod\" pod=\"shop/{EVICTED}\""))
}

#[test]
fn the_founding_case_leads_with_the_taint_and_the_missing_toleration() {
    let report = founding_case("taint-eviction");
    let first = &report.findings()[0];
    assert_eq!((&first["rule"], &first["subject"]["name"]), (&json!(RULE), &json!("telemetry")));
    assert_eq!(names(&first["culprits"]), ["cp-1", "cp-2", "edge-0", "edge-1"]);
    assert_eq!(items(&first["affected"]).len(), 9);
    assert_says(&first["next_steps"], r#"{key: "telemetry", operator: Equal, value: "true", effect: NoExecute}"#);
    assert_says(&first["ruled_out"], "does not explain 1 pod in ContainerCreating");
    assert_says(&first["ruled_out"], "The control-plane taint");
    assert!(is_caused_by(report.only("pod-unschedulable"), first));
}

#[test]
fn recorded_taints_are_joined_to_their_nodes_author_and_victims_though_no_message_names_them() {
    for name in ["taint-1.17.5", "taint-1.34.3"] {
        let recording = Recording::named(name);
        let (report, truth) = (recording.analyze(), recording.truth("taint"));
        let finding = report.only(RULE);
        assert_eq!((&report.findings()[0], &finding["subject"]["name"]), (finding, &truth["taint"]["key"]));
        assert_eq!(names(&finding["culprits"]), truth["taint_applied"].as_object().unwrap().keys().collect::<Vec<_>>());
        assert_says(&step(finding, "taint-applied")["text"], "system:admin");
        let is_affected = |pod: &Value| names(&finding["affected"]).contains(&text(&pod["name"]));
        assert!(items(&truth["evicted"]).iter().chain(items(&truth["pending"])).all(is_affected));
        assert!(!items(&truth["tolerated"]).iter().any(is_affected));
    }
}

#[test]
fn a_built_in_taint_is_a_symptom_of_its_node() {
    let report = Recording::named("node-notready-1.34.3").analyze();
    assert!(is_caused_by(report.only(RULE), report.only("node-not-ready")));
}

#[test]
fn logs_alone_name_a_built_in_taint_by_the_node_controllers_line() {
    let log = line("14:40:05", "\"Node is unresponsive. Adding it to the Taint queue\" node=\"w-0\"")
        + &line(
            "14:45:05",
            &format!("\"Deleting pod\" controller=\"taint-eviction-controller\" pod=\"shop/{EVICTED}:0f3a\""),
        );
    let report = controller_log(&(log + &still_logging())).analyze();
    let finding = report.only(RULE);
    assert_eq!(
        (&finding["subject"]["name"], names(&finding["affected"])),
        (&json!("node.kubernetes.io/unreachable"), vec![EVICTED])
    );
    assert!(is_caused_by(finding, report.only("node-not-ready")));
}

#[test]
fn logs_alone_name_a_custom_taint_by_the_schedulers_message() {
    let tally = "0/3 nodes are available: 1 node(s) had untolerated taint {node-role.kubernetes.io/master: }, 2 node(s) had untolerated taint {lab: on}.";
    let refusal = format!("\"Unable to schedule pod; no fit; waiting\" pod=\"shop/{REPLACEMENT}\" err=\"{tally}\"");
    let report = controller_log(&eviction("14:50:00"))
        .control_plane_log("kube-scheduler", "cp-0", &repeated(600, 0, &refusal))
        .analyze();
    let finding = report.only(RULE);
    assert_eq!((verdict(finding), &finding["subject"]["name"]), (("warning", "active"), &json!("lab")));
    assert_eq!((names(&finding["culprits"]), names(&finding["affected"])), (vec!["w-0"], vec![EVICTED, REPLACEMENT]));
    assert!(is_caused_by(report.only("pod-unschedulable"), finding));
}

#[test]
fn objects_alone_give_the_author_the_victims_and_a_toleration_that_misses() {
    let managed =
        json!([{"manager": "kubectl-taint", "time": at("14:50:00"), "fieldsV1": {"f:spec": {"f:taints": {}}}}]);
    let nodes = ["w-0", "w-1"].map(|name| merged(tainted(name), json!({"metadata": {"managedFields": managed}})));
    let near_miss = json!({"tolerations": [{"key": "lab", "value": "on", "effect": "NoSchedule"}]});
    let others = [
        shop_event(
            EVICTED,
            "TaintManagerEviction",
            &format!("Marking for deletion Pod shop/{EVICTED}"),
            "14:50:00",
            "14:50:00",
        ),
        shop_event(
            "spared-0",
            "TaintManagerEviction",
            "Cancelling deletion of Pod shop/spared-0",
            "14:50:00",
            "14:50:00",
        ),
        pending(REPLACEMENT, "14:50:01", UNNAMED, near_miss),
    ];
    let report = with(Gather::new(), nodes.into_iter().chain(others)).analyze();
    let finding = report.only(RULE);
    assert_eq!(names(&finding["affected"]), [EVICTED, REPLACEMENT]);
    assert_says(&finding["summary"], "kubectl-taint put the taint lab=on:NoExecute on w-0 and w-1 at 14:50:00");
    assert_says(&finding["summary"], "its value or effect differs");
}

#[test]
fn a_person_is_preferred_to_an_operator_that_touched_the_node_meanwhile() {
    let target = json!({"resource": "nodes", "name": "w-0"});
    let records = [
        audit("14:20:00", "robin", "oc/4.15", target.clone()),
        audit("14:49:58", "sam", "oc/4.15", target.clone()),
        audit(
            "14:50:00",
            "system:serviceaccount:openshift-machine-config-operator:machine-config-daemon",
            "mcd",
            target,
        ),
    ];
    let report = with(controller_log(&eviction("14:50:00")).audit_log(records), [tainted("w-0")]).analyze();
    assert_says(&report.only(RULE)["summary"], "sam (with oc) put");
}

#[test]
fn a_pod_in_container_creating_is_given_its_own_evidence_and_is_no_victim() {
    let status = json!({"phase": "Pending", "containerStatuses": [{"name": "app", "state": {"waiting": {"reason": "ContainerCreating"}}}]});
    let objects = [
        tainted("w-0"),
        replica(REPLACEMENT, "14:50:01", json!({"spec": {"nodeName": "w-1"}, "status": status})),
        shop_event(
            REPLACEMENT,
            "FailedCreatePodSandBox",
            "Failed to create pod sandbox: no IP addresses available in range set",
            "14:50:05",
            "14:59:00",
        ),
    ];
    let report = with(controller_log(&eviction("14:50:00")), objects).analyze();
    assert_says(&report.only(RULE)["ruled_out"], "no IP addresses available");
    assert_eq!(names(&report.only(RULE)["affected"]), [EVICTED]);
}

#[test]
fn a_taint_that_has_gone_again_is_history() {
    let report = with(controller_log(&eviction("13:00:00")), [worker("w-0")]).analyze();
    assert_eq!(verdict(report.only(RULE)), ("info", "resolved"));
}

#[test]
fn nodes_that_are_set_aside_do_not_explain_a_full_cluster() {
    let message = "0/4 nodes are available: 1 node(s) had untolerated taint {lab: on}, 1 node(s) had untolerated taint {node-role.kubernetes.io/master: }, 2 Insufficient cpu.";
    let objects = [
        master("cp-0"),
        tainted("w-0"),
        worker("w-1"),
        worker("w-2"),
        pending(REPLACEMENT, "14:00:00", message, json!({})),
    ];
    let report = with(Gather::new(), objects).analyze();
    report.assert_none(RULE);
    assert_says(&report.only("pod-unschedulable")["title"], "enough free cpu");
}
