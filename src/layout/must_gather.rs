//! `oc adm must-gather` and `oc adm inspect`. Paths are matched from their end, so a root can lie at any depth.

use super::{ALL_NAMESPACES, Format, Origin, Run, loose, source};

pub fn classify(parts: &[&str], head: &[u8]) -> Option<Origin> {
    Some(match *parts {
        [.., "namespaces", namespace, "pods", pod, container, _, "logs", file] => {
            let run = if file.starts_with("previous") { Run::Previous } else { Run::Current };
            Origin::container_log(namespace, pod, container, run)
        }
        [.., "namespaces", namespace, "pods", pod, container, _, "logs", "rotated", file] => {
            let restarts = file.split('.').next().and_then(|number| number.parse().ok()).unwrap_or(0);
            Origin::container_log(namespace, pod, container, Run::Rotated(restarts))
        }
        [.., "machine_config_termination_logs", node, _, container, _] => {
            Origin { run: Run::Previous, ..Origin::new(Format::Log, container).on_node(node) }
        }
        [.., "host_service_logs", "windows", "log_files", program, _] => {
            Origin::new(Format::Journal, source::of_program(program))
        }
        [.., "host_service_logs", _, file] => {
            Origin::new(Format::Journal, source::of_program(file.strip_suffix("_service.log")?))
        }
        [.., "nodes", node, file] if file.ends_with("_logs_kubelet") => {
            Origin::new(Format::Journal, source::KUBELET).on_node(node)
        }
        [.., "audit_logs" | "static-pods", server, file] if file.ends_with(".log") => server_log(server, file, head),
        [.., "audit_logs", "monitoring", _, _] => Origin::new(Format::Audit, source::AUDIT),
        [.., "etcd_info", file] if file.ends_with(".json") => Origin::new(Format::Data, source::ETCD_INFO),
        [.., "api_priority_and_fairness", "priority_levels" | "requests"] => {
            Origin::new(Format::Data, source::FAIRNESS)
        }
        [.., "monitoring", "prometheus", "rules.json"] | [.., "monitoring", "alerts.json"] => {
            Origin::new(Format::Data, source::ALERTS)
        }
        [.., "timestamp"] if head.first().is_some_and(u8::is_ascii_digit) => {
            Origin::new(Format::GatherTime, source::GATHER)
        }
        [.., "gather.logs" | "must-gather.logs"] => Origin::new(Format::Other, source::GATHER),
        [.., "namespaces", namespace, _, file] if file.ends_with(".yaml") => Origin::objects().in_namespace(namespace),
        [.., "cluster-scoped-resources", _, file] if file.ends_with(".yaml") => {
            Origin::objects().in_namespace(ALL_NAMESPACES)
        }
        [.., file] if file.ends_with(".yaml") && is_resource_tree(parts) => Origin::objects(),
        // A node's hardware details and the like. Some would pass for logs or objects.
        [.., "nodes", _, "sysinfo.log" | "pods_info.json"]
        | [.., "event-filter.html" | "camgi.html"]
        | [.., "aggregated-discovery-api.yaml" | "aggregated-discovery-apis.yaml"] => Origin::default(),
        _ => return None,
    })
}

fn is_resource_tree(parts: &[&str]) -> bool {
    parts.iter().any(|part| matches!(*part, "namespaces" | "cluster-scoped-resources"))
}

/// The audit gather copies a node's whole log folder, so the server's own termination log lands there too.
fn server_log(server: &str, file: &str, head: &[u8]) -> Origin {
    let node_before = |mark| file.rsplit_once(mark).map(|(node, _)| node);
    match node_before("-termination").or_else(|| node_before("-startup")) {
        Some(node) if !loose::is_audit(head) => {
            Origin { run: Run::Previous, ..Origin::new(Format::Log, server).on_node(node) }
        }
        _ => Origin::new(Format::Audit, source::AUDIT).on_node(node_before("-audit").unwrap_or_default()),
    }
}
