//! A copy of a node's `/var/log`, as in `kind export logs` and a sosreport. Its journals are told by their content.

use super::{Origin, Run};

pub fn classify(parts: &[&str], _head: &[u8]) -> Option<Origin> {
    match *parts {
        [.., "pods", folder, container, file] => {
            let [namespace, pod, _uid] = *folder.split('_').collect::<Vec<_>>() else { return None };
            let restarts = file.split_once(".log")?.0.parse().ok()?;
            Some(Origin::container_log(namespace, pod, container, Run::Rotated(restarts)))
        }
        [.., "containers", file] => {
            let (names, _id) = file.strip_suffix(".log")?.rsplit_once('-').filter(|(_, id)| id.len() == 64)?;
            let [pod, namespace, container] = *names.split('_').collect::<Vec<_>>() else { return None };
            Some(Origin::container_log(namespace, pod, container, Run::Current))
        }
        _ => None,
    }
}
