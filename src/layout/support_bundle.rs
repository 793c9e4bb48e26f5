//! A troubleshoot.sh support bundle.

use super::resource::objects_named;
use super::{ALL_NAMESPACES, Format, Origin, Run, source};

pub fn classify(parts: &[&str], head: &[u8]) -> Option<Origin> {
    Some(match *parts {
        [.., "cluster-resources", "pods", "logs", namespace, pod, file] => {
            let name = file.strip_suffix(".log").filter(|name| !name.ends_with("-logs-errors"));
            match name.map(|name| (name, name.strip_suffix("-previous"))) {
                Some((_, Some(container))) => Origin::container_log(namespace, pod, container, Run::Previous),
                Some((container, None)) => Origin::container_log(namespace, pod, container, Run::Current),
                None => Origin::default(),
            }
        }
        // Each is there as YAML too.
        [.., "cluster-resources", "custom-resources", _, file]
        | [.., "cluster-resources", "custom-resources", file] => {
            if file.ends_with(".json") {
                Origin::objects()
            } else {
                Origin::default()
            }
        }
        [.., "cluster-resources", "auth-cani-list", _]
        | [.., "cluster-resources", "groups.json" | "resources.json"] => Origin::default(),
        [.., "cluster-resources", _, file] | [.., "cluster-resources", file] if file.ends_with("-errors.json") => {
            Origin::default()
        }
        [.., "cluster-resources", resource, file] => objects_named(resource).in_namespace(file.strip_suffix(".json")?),
        [.., "cluster-resources", file] => objects_named(file.strip_suffix(".json")?).in_namespace(ALL_NAMESPACES),
        [.., "cluster-info", "cluster_version.json"] => Origin::new(Format::Data, source::SERVER_VERSION),
        [.., "version.yaml"] if head.starts_with(b"apiVersion: troubleshoot.") => Origin::default(),
        _ => return None,
    })
}
