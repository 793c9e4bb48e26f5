//! A Prow job's artifacts, with the `gather-extra` step. Its test logs and JUnit files are told by their content.

use super::resource::objects_named;
use super::{ALL_NAMESPACES, Format, Origin, Run, source};

pub fn classify(parts: &[&str], _head: &[u8]) -> Option<Origin> {
    Some(match *parts {
        // These describe the cluster that ran the job, and not the one under test.
        [.., "artifacts", "build-resources" | "build-logs", _]
        | [.., "prowjob.json" | "podinfo.json" | "sidecar-logs.json" | "ci-operator.log" | "clone-log.txt"]
        | [.., "ci-operator-step-graph.json" | "ci-operator-metrics.json" | "clone-records.json"] => Origin::default(),
        // A gather step prints what it collects, which would pass for a log of the cluster.
        [.., "gather-extra" | "gather-must-gather" | "gather-audit-logs" | "gather-network", "build-log.txt"] => {
            Origin::default()
        }
        [.., "oc_cmds", _] | [.., "nodes", _, "audit" | "heap"] => Origin::default(),
        [.., "nodes", node, "journal"] => Origin::new(Format::Journal, source::JOURNAL).on_node(node),
        [.., "pods", file] => match *file.strip_suffix(".log")?.split('_').collect::<Vec<_>>() {
            [namespace, pod, container] => Origin::container_log(namespace, pod, container, Run::Current),
            [namespace, pod, container, "previous"] => Origin::container_log(namespace, pod, container, Run::Previous),
            _ => return None,
        },
        [.., "gather-extra", "artifacts", file] | [.., "gather-extra", file] => {
            let list = objects_named(file.strip_suffix(".json")?);
            list.implied_kind.is_some().then(|| list.in_namespace(ALL_NAMESPACES))?
        }
        _ => return None,
    })
}
