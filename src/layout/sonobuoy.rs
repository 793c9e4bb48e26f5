//! The results of a Sonobuoy run. Its test log and JUnit files are told by their content.

use super::resource::objects_named;
use super::{ALL_NAMESPACES, Format, Origin, Run, source};

pub fn classify(parts: &[&str], _head: &[u8]) -> Option<Origin> {
    Some(match *parts {
        [.., "resources", "cluster", file] => list(file)?.in_namespace(ALL_NAMESPACES),
        [.., "resources", "ns", namespace, file] => list(file)?.in_namespace(namespace),
        [.., "podlogs", namespace, pod, "logs", file] => {
            Origin::container_log(namespace, pod, file.strip_suffix(".txt")?, Run::Current)
        }
        [.., "plugins", "systemd-logs" | "systemd_logs", "results", node, _] => {
            Origin::new(Format::Journal, source::JOURNAL).on_node(node)
        }
        [.., "serverversion.json"] => Origin::new(Format::Data, source::SERVER_VERSION),
        // Its last line is written as the objects are collected.
        [.., "meta", "run.log"] => Origin::new(Format::GatherTime, source::GATHER),
        // These repeat the tests' output, or describe pods that Sonobuoy meant to run.
        [.., "plugins", _, "sonobuoy_results.yaml" | "definition.json" | "defintion.json"]
        | [.., "hosts", _, "configz.json" | "healthz.json"]
        | [.., "servergroups.json"] => Origin::default(),
        _ => return None,
    })
}

/// `apps_v1_deployments.json`, or in early releases `Deployments.json`.
fn list(file: &str) -> Option<Origin> {
    let name = file.strip_suffix(".json")?;
    let origin = objects_named(name.rsplit('_').next()?);
    // A custom resource may share its plural with a built-in one.
    let is_in_group = |(version, _): &(String, String)| {
        let group = version.split_once('/').map_or("core", |(group, _)| group);
        name.split_once('_').is_none_or(|(stated, _)| stated == group)
    };
    Some(Origin { implied_kind: origin.implied_kind.filter(is_in_group), ..origin })
}
