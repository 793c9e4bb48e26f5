use crate::nodes::{node_event, node_saying, ready_node, updated, verdict};
use crate::support::{Gather, is_caused_by, names};

const RULE: &str = "node-rebooted";

fn rebooted(gather: Gather, node: &str, clock: &str) -> Gather {
    let message = format!("Node {node} has been rebooted, boot id: b-{}", clock.replace(':', ""));
    gather.object(node_event(node, "Rebooted", clock, &message))
}

#[test]
fn a_reboot_that_nobody_asked_for_explains_the_outage() {
    let gather = Gather::new().object(node_saying("worker-1", "True", "13:04:20", ""));
    let report =
        rebooted(gather.object(node_event("worker-1", "NodeNotReady", "13:00:00", "down")), "worker-1", "13:04:05")
            .analyze();
    assert_eq!(verdict(report.only(RULE)), ("warning", "resolved"));
    assert!(is_caused_by(report.only("node-not-ready"), report.only(RULE)));
}

#[test]
fn a_node_that_keeps_rebooting_is_active() {
    let clocks = ["13:50:00", "14:20:00", "14:50:00"].into_iter();
    let report = clocks
        .fold(Gather::new().object(ready_node("worker-1")), |gather, clock| rebooted(gather, "worker-1", clock))
        .analyze();
    assert_eq!(verdict(report.only(RULE)), ("warning", "active"));
}

#[test]
fn reboots_in_an_update_or_after_a_drain_are_one_piece_of_history() {
    let gather = Gather::new().object(updated("10:00:00", "11:00:00")).object(node_event(
        "worker-2",
        "Drain",
        "13:00:00",
        "Draining node",
    ));
    let report = rebooted(rebooted(gather, "worker-1", "10:40:00"), "worker-2", "13:10:00").analyze();
    assert_eq!(verdict(report.only(RULE)), ("info", "resolved"));
    assert_eq!(names(&report.only(RULE)["affected"]), ["worker-1", "worker-2"]);
}

fn lost_at(workload: &str, clock: &str) -> serde_json::Value {
    use crate::support::build::{ready, restarted};
    restarted(ready(&format!("shop/{workload}"), "14:57:30"), 4, (255, "Error"), ("14:49:00", clock))
}

#[test]
fn containers_that_were_all_found_dead_at_once_are_one_restart_of_the_node() {
    let with = |pods: &[serde_json::Value]| pods.iter().fold(Gather::new(), Gather::object).analyze();
    let together = ["web", "db", "mail"].map(|name| lost_at(name, "14:57:00"));
    let report = with(&together);
    assert_eq!(report.only("node-rebooted")["subject"]["name"], "worker-1");
    report.assert_none("crash-loop");
    let survivor = crate::support::build::ready("shop/cache", "09:00:00");
    with(&[&together[..], &[survivor]].concat()).assert_none("node-rebooted");
    with(&[lost_at("web", "14:57:00"), lost_at("db", "14:56:00"), lost_at("mail", "14:55:00")])
        .assert_none("node-rebooted");
}

#[test]
fn the_machine_config_daemons_termination_log_shows_a_planned_reboot() {
    let order = "2024-03-05T14:20:00.000000000Z stderr F I0305 14:20:00.000000 1 update.go:1] \"initiating reboot: new config\"\n";
    let report = Gather::new()
        .object(super::node_event("worker-1", "Rebooted", "14:24:00", "Node worker-1 has been rebooted, boot id: 7f3a"))
        .file("machine_config_termination_logs/worker-1/openshift-machine-config-operator_machine-config-daemon-x1_0f/machine-config-daemon/1.log", order)
        .analyze();
    assert_eq!(report.only("node-rebooted")["reason"], "planned");
}
