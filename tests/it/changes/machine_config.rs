use std::io::Write;

use base64::Engine;
use serde_json::{Value, json};

use super::look_up;
use crate::support::build::{With, at, list, node, object};
use crate::support::openshift::{annotated, pool};
use crate::support::{Gather, mustread, run};

fn rendered(name: &str, clock: &str, kubelet: Value, pull_secret: &str) -> Value {
    let files = json!([
        {"path": "/etc/kubernetes/kubelet.conf", "contents": kubelet},
        {"path": "/var/lib/kubelet/config.json", "contents": {"source": format!("data:,{pull_secret}")}},
        {"path": "/etc/torn", "contents": {"source": "data:;base64,%%%"}},
    ]);
    object("machineconfiguration.openshift.io/v1", "MachineConfig", &format!("rendered-worker-{name}"))
        .with("/metadata/creationTimestamp", at(clock))
        .with("/spec/config/storage/files", files)
        .with("/spec/config/systemd/units", json!([{"name": "crio.service", "contents": "[Unit]\n"}]))
}

/// A worker on config `a`, whose pool has the config of this name.
fn cluster(desired: &str) -> Gather {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(b"kind: KubeletConfiguration\nmaxPods: 500\n").unwrap();
    let source = format!("data:;base64,{}", base64::prelude::BASE64_STANDARD.encode(gzip.finish().unwrap()));
    let worker = annotated(node("worker-1", "True"), "currentConfig", "rendered-worker-a");
    Gather::new().object(list([
        rendered(
            "a",
            "13:00:00",
            json!({"source": "data:,kind%3A%20KubeletConfiguration%0AmaxPods%3A%20250%0A"}),
            "hunter1",
        ),
        rendered("b", "14:20:00", json!({"source": source, "compression": "gzip"}), "hunter2"),
        annotated(worker, "desiredConfig", &format!("rendered-worker-{desired}")),
        pool(&[]).with("/spec/configuration/name", format!("rendered-worker-{desired}")),
    ]))
}

#[test]
fn files_and_units_are_decoded() {
    let gather = cluster("b");
    let extract = |words: &str| look_up(&gather, &format!("machine-config extract {words}"));
    assert_eq!(extract("node/worker-1 kubelet.conf").ok(), "kind: KubeletConfiguration\nmaxPods: 250\n");
    assert_eq!(
        extract("rendered-worker-b /etc/kubernetes/kubelet.conf").ok(),
        "kind: KubeletConfiguration\nmaxPods: 500\n"
    );
    assert_eq!(extract("rendered-worker-b crio.service").ok(), "[Unit]\n");
    assert_eq!(extract("rendered-worker-b torn").ok(), "<not valid base64>\n");
    assert!(extract("rendered-worker-b").ok().contains("/etc/systemd/system/crio.service"));
    assert_eq!([extract("rendered-worker-b kubelet.cfg").code, extract("rendered-worker-c").code], [1, 1]);
}

#[test]
fn two_configs_are_compared_line_by_line() {
    for words in ["rendered-worker-a rendered-worker-b", "node/worker-1", "rendered-worker-b"] {
        let text = look_up(&cluster("b"), &format!("machine-config diff {words}")).ok();
        assert!(text.contains("-maxPods: 250\n+maxPods: 500\n") && !text.contains("crio.service"), "{text}");
    }
}

#[test]
fn grep_looks_inside() {
    assert!(look_up(&cluster("b"), "grep maxPods:.500").ok().contains("/etc/kubernetes/kubelet.conf: maxPods: 500"));
}

#[test]
fn changes_and_diff_show_the_line_but_not_the_pull_secret() {
    let (before, after, home) = (cluster("a"), cluster("b"), tempfile::TempDir::new().unwrap());
    let diff = run(mustread(home.path()).arg("diff").args([before.path(), after.path()])).ok();
    for text in [look_up(&after, "changes mcp/worker").ok(), diff] {
        assert!(
            ["kubelet.conf", "maxPods: 250", "maxPods: 500", "config.json"].iter().all(|part| text.contains(part)),
            "{text}"
        );
        assert!(!text.contains("hunter"), "{text}");
    }
}
