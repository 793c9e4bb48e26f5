//! `kubectl cluster-info dump --output-directory`.

use memchr::memmem;

use super::{Origin, Run, loose};

const START: &str = "==== START logs for container ";

pub fn classify(parts: &[&str], head: &[u8]) -> Option<Origin> {
    let [.., folder, file] = *parts else { return None };
    match file.rsplit_once('.')? {
        ("logs", "txt") => pod_log(head),
        ("pods" | "events" | "services" | "daemonsets" | "deployments" | "replicasets", "json" | "yaml")
            if loose::is_objects(head) =>
        {
            Some(Origin::objects().in_namespace(folder))
        }
        _ => None,
    }
}

/// A pod's containers share one file, each after a line that names it.
fn pod_log(head: &[u8]) -> Option<Origin> {
    let first = str::from_utf8(crate::parse::lines(head).next()?.1).ok()?;
    let (container, pod) = first.strip_prefix(START)?.strip_suffix(" ====")?.split_once(" of pod ")?;
    let (namespace, pod) = pod.split_once('/')?;
    Some(match memmem::find_iter(head, START).nth(1) {
        None => Origin::container_log(namespace, pod, container, Run::Current),
        Some(_) => Origin::whole_pod_log(namespace, pod, container),
    })
}
