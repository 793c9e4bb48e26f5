//! An Insights Operator archive. Most of its objects state no kind, and its logs are excerpts.

use super::resource::{cluster_config, objects_named};
use super::{Format, Origin, Run, loose, source};

pub fn classify(parts: &[&str], head: &[u8]) -> Option<Origin> {
    let origin = match *parts {
        [.., "config", "pod", namespace, "logs", pod, file] => pod_log(namespace, pod, file.strip_suffix(".log")?),
        [.., "conditional", "namespaces", namespace, "pods", pod, "containers", container, folder, _] => {
            let run = if folder == "logs-previous" { Run::Previous } else { Run::Current };
            Origin::container_log(namespace, pod, container, run)
        }
        [.., "namespaces", namespace, "pods", pod, container, file @ ("current.log" | "previous.log")] => {
            let run = if file == "previous.log" { Run::Previous } else { Run::Current };
            Origin::container_log(namespace, pod, container, run)
        }
        [.., "config", "node", "logs", file] => {
            Origin::new(Format::Journal, source::KUBELET).on_node(file.strip_suffix(".log")?)
        }
        // The keys of ConfigMaps and Secrets, a file each.
        [.., "config", "configmaps" | "secrets", _, _, _] => return Some(Origin::default()),
        [ref folders @ .., file] => return document(folders, file.strip_suffix(".json")?, head),
        [] => return None,
    };
    Some(Origin { is_excerpt: true, ..origin })
}

fn document(folders: &[&str], name: &str, head: &[u8]) -> Option<Origin> {
    let opens_with = |key: &str| loose::first_json_key(head) == key.as_bytes();
    let origin = match (folders, name) {
        ([.., "config"], "alerts") => return Some(Origin::new(Format::Data, source::ALERTS)),
        ([.., "events"], _) if opens_with("items") => return Some(objects_named("events")),
        // Operators' own resources come as a name, a kind and a spec, which is no API object.
        ([.., "config", "clusteroperator", _, _] | [.., "config", "clusteroperator", _, _, _], _) => Origin::default(),
        _ if !["metadata", "TypeMeta", "ObjectMeta"].into_iter().any(opens_with) => return None,
        ([.., "config"], "version") => cluster_config("ClusterVersion"),
        ([.., "config"], "infrastructure" | "featuregate") => objects_named(name),
        ([.., "config"], "apiserver") => cluster_config("APIServer"),
        ([.., "config"], "authentication") => cluster_config("Authentication"),
        ([.., "config"], "image") => cluster_config("Image"),
        ([.., "config"], "ingress") => cluster_config("Ingress"),
        ([.., "config"], "network") => cluster_config("Network"),
        ([.., "config"], "oauth") => cluster_config("OAuth"),
        ([.., "config"], "proxy") => cluster_config("Proxy"),
        ([.., "config", "storage", resource] | [.., "config", resource] | [.., "config", resource, _], _) => {
            objects_named(resource)
        }
        ([.., "conditional", "namespaces", _, resource] | [.., "conditional", "namespaces", _, resource, _], _)
        | ([.., "cluster-scoped-resources", _, resource], _) => objects_named(resource),
        _ => return None,
    };
    Some(origin)
}

/// `<container>_current`, `<container>_previous`, or a name such as `errors` for the lines that a filter picked.
fn pod_log(namespace: &str, pod: &str, name: &str) -> Origin {
    match name.rsplit_once('_') {
        Some((container, "previous")) => Origin::container_log(namespace, pod, container, Run::Previous),
        Some((container, _)) => Origin::container_log(namespace, pod, container, Run::Current),
        None => Origin::whole_pod_log(namespace, pod, namespace.trim_start_matches("openshift-")),
    }
}
