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
