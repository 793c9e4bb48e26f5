//! What a cluster operator runs, and what that logs while the operator complains.

use itertools::Itertools;

use super::Complaint;
use crate::case::{Case, Object, Place, kind};
use crate::cluster::Pod;
use crate::layout::Run;
use crate::parse::record::Level;
use crate::time::{Span, Time};

/// Most operators list these as related, and none runs its operands there.
const SHARED_NAMESPACES: [&str; 5] =
    ["openshift-config", "openshift-config-managed", "openshift", "kube-system", "default"];
const SEARCHED_LINES: usize = 1000;
/// An operator puts up with an error for up to this long before it says so.
const INERTIA: Span = Span::minutes(15);
const REPEATS: usize = 3;

/// An error that a pod of an operator logs again and again.
pub struct Logged<'a> {
    pub pod: Object<'a>,
    pub text: String,
    pub count: usize,
    pub first: Time,
    pub last: Time,
    pub place: Place,
}

/// Those of its own pods and of its operands. A failing operator may list none, and then its name has to do.
pub fn namespaces(operator: Object) -> Vec<String> {
    let related = operator.get("status.relatedObjects").items().filter(|it| it.key("resource").str() == "namespaces");
    let names = related.map(|it| it.key("name").str()).filter(|name| !SHARED_NAMESPACES.contains(name));
    let listed = names.unique().map(str::to_owned).collect_vec();
    let own = format!("openshift-{}", operator.name().trim_start_matches("openshift-"));
    if listed.is_empty() { vec![format!("{own}-operator"), own] } else { listed }
}

/// The errors that began with a complaint and still go on, the most repeated first. One pod speaks for a workload.
pub fn logged_errors<'a>(case: &'a Case, complaint: Complaint<'a>) -> Vec<Logged<'a>> {
    let Some(since) = complaint.condition.since else { return Vec::new() };
    let pods = namespaces(complaint.operator).into_iter().flat_map(|it| case.objects_in(kind::POD, &it));
    let pods = pods.filter(|pod| pod.is_live()).sorted_by_key(|pod| pod.is("Ready")).unique_by(|pod| pod.workload());
    let mut errors = Vec::new();
    for container in pods.flat_map(Pod::containers) {
        let pod = container.pod;
        let log = case.container_log(pod.namespace(), pod.name(), container.name(), Run::Current);
        let lines = log.into_iter().flat_map(|log| log.tail(SEARCHED_LINES)).filter(|it| it.level >= Level::Error);
        let alike = lines.into_group_map_by(|line| line.message.replace(|c: char| c.is_ascii_digit(), ""));
        errors.extend(alike.into_values().filter_map(|mut lines| {
            let (count, first, line) = (lines.len(), lines.first()?.at?, lines.pop()?);
            Some(Logged { pod, count, first, last: line.at?, text: line.message, place: line.place })
        }));
    }
    errors.retain(|it| it.count >= REPEATS && it.first >= since - INERTIA && case.now() - it.last <= INERTIA);
    errors.sort_by_key(|it| (std::cmp::Reverse(it.count), it.place));
    errors
}
