//! `top pods`: what pods ask for. An archive does not hold what they use.

use std::io::Write;

use anyhow::Result;
use itertools::Itertools;

use super::objects::select::Selection;
use super::{View, table};
use crate::case::Object;
use crate::cluster::Pod;
use crate::cluster::load::Amounts;

pub fn pods(view: &View, selection: &Selection, by_memory: bool, out: &mut dyn Write) -> Result<()> {
    let selected = selection.select(view)?;
    let pods = selected.groups.iter().flat_map(|(_, pods)| pods).filter(|pod| !pod.has_finished());
    if !selected.groups.is_empty() {
        (view.note)("usage was not collected; these are requests and limits");
        out.write_all(requests(pods.copied(), by_memory).as_bytes())?;
    }
    selected.conclude(view)
}

/// A table of pods, the largest request first.
pub(super) fn requests<'a>(pods: impl Iterator<Item = Object<'a>>, by_memory: bool) -> String {
    let size = |amounts: &Amounts| if by_memory { amounts.memory } else { amounts.cpu };
    let largest_first =
        pods.map(|pod| (pod, Amounts::of_pod(pod, "requests"))).sorted_by(|a, b| size(&b.1).total_cmp(&size(&a.1)));
    let rows = largest_first.map(|(pod, requests)| {
        let ([cpu, memory], [cpu_limit, memory_limit]) = (requests.shown(), Amounts::of_pod(pod, "limits").shown());
        table::row(&[pod.namespace(), pod.name(), &cpu, &cpu_limit, &memory, &memory_limit])
    });
    let header = table::row(&["NAMESPACE", "NAME", "CPU REQUESTS", "CPU LIMITS", "MEMORY REQUESTS", "MEMORY LIMITS"]);
    table::render([header].into_iter().chain(rows))
}
