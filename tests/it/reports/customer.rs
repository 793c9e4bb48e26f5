//! The customer's copy, and the block of commands that ends a report.

use serde_json::json;

use crate::reports::{analyze, cases, in_every_format, recording};
use crate::support::{Gather, Recording, items, text};

const CUSTOMER: [&str; 2] = ["--audience", "customer"];

#[test]
fn it_has_every_part_and_nothing_of_ours() {
    for name in ["storage-1.22.4", "webhook-cert-expired-1.34.3", "mixed-1.22.4"] {
        let [text_form, _, markdown, html] = in_every_format(&recording(name), &CUSTOMER);
        assert_eq!(text_form, markdown);
        let parts = "Impact,Start and end,Trigger,Root cause,Timeline,How to prevent it,What is still unknown,Appendix: evidence";
        let report = Recording::named(name).analyze();
        for copy in [&markdown, &html] {
            assert_eq!(parts.split(',').find(|part| !copy.contains(part)), None, "{copy}");
            let rules = report.findings().iter().map(|finding| text(&finding["rule"]));
            assert_eq!(rules.chain(["mustread", "Leads", "<script"]).find(|ours| copy.contains(ours)), None, "{copy}");
        }
    }
}

#[test]
fn people_are_named_only_when_asked_and_nodes_always() {
    let gather = Gather::new().object(cases::stuck_namespace("shop", "User \"mira\" (m@globex.org) on 10.1.2.3"));
    let copy = analyze(&[gather.path()], &CUSTOMER);
    assert!(!copy.contains("mira") && !copy.contains("globex") && copy.contains("10.1.2.3"), "{copy}");
    assert!(analyze(&[gather.path()], &["--audience", "customer", "--name-people"]).contains("mira"));
}

#[test]
fn archive_text_stays_text() {
    let page = analyze(&[cases::hostile().path()], &["--audience", "customer", "-o", "html"]);
    assert!(page.contains("&#60;") && !page.contains("<script") && !page.contains("<img"), "{page}");
}

#[test]
fn the_closing_block_covers_every_node_that_is_down() {
    let nodes = ["worker-1", "worker-2"].map(|name| cases::node_in_role(name, "worker", "Unknown"));
    let gather =
        nodes.into_iter().fold(Gather::new(), Gather::object).object(cases::node_in_role("worker-3", "worker", "True"));
    let report = gather.analyze();
    let commands: Vec<_> = items(&report.0["coverage"]["collect"]).iter().map(text).collect();
    let asks = |node: &str| commands.iter().filter(|command| command.starts_with(&format!("ssh core@{node} "))).count();
    assert_eq!(["worker-1", "worker-2", "worker-3"].map(asks), [1, 1, 0], "{commands:?}");
    let last = commands.last().unwrap();
    assert!(analyze(&[gather.path()], &[]).trim_end().ends_with(last));
    assert!(analyze(&[gather.path()], &CUSTOMER).ends_with(&format!("{last}\n```\n")));
}

#[test]
fn a_healthy_cluster_is_asked_for_nothing_and_an_uncollected_namespace_for_itself() {
    assert_eq!(Recording::named("healthy-1.34.3").analyze().0["coverage"]["collect"], json!([]));
    let gather = Gather::new().object(cases::node_in_role("worker-1", "worker", "True"));
    assert_eq!(gather.analyze_with(&["-n", "pay"]).0["coverage"]["collect"], json!(["oc adm inspect ns/pay"]));
}
