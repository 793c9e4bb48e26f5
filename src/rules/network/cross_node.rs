//! The part of `connectivity-failing` that needs no checks: API servers that reach their own node's pods and no others.

use super::connectivity::{RULE, Why};
use crate::cluster::address::hosts_in;
use crate::rules::prelude::*;

const RECENT: Span = Span::minutes(15);
const LASTING: Span = Span::minutes(5);
/// With fewer, one node may be at fault.
const FEWEST_NODES: usize = 2;

pub fn finding(case: &Case) -> Option<Finding> {
    let is_unanswered = |it: &Signal| {
        Failure::of(it.get("error"))
            .is_some_and(|it| matches!(it, Failure::Unreachable | Failure::Silent | Failure::Timeout))
    };
    let calls = latest_run(case.signals("api-check-failed").into_iter().filter(is_unanswered).collect(), RECENT);
    let (first, last) = (*calls.first()?, *calls.last()?);
    (case.now() - last.until() <= RECENT && last.until() - first.at >= LASTING).then_some(())?;
    let ready =
        case.objects(kind::POD).into_iter().filter(|pod| pod.is("Ready") && !pod.get("spec.hostNetwork").is_true());
    let nodes: HashMap<&str, &str> = ready.map(|pod| (pod.get("status.podIP").str(), pod.node_name())).collect();
    let path = |call: &Signal<'_>| {
        let target = hosts_in(call.get("error")).find_map(|(host, _)| nodes.get(host))?;
        Some((given(call.writer_node())?.to_owned(), *target))
    };
    let paths: BTreeSet<_> = calls.iter().filter_map(path).collect();
    let (callers, targets): (BTreeSet<String>, BTreeSet<&str>) = paths.iter().cloned().unzip();
    (callers.len().min(targets.len()) >= FEWEST_NODES && paths.iter().all(|(from, to)| from != to)).then_some(())?;

    let subject = ObjectRef::component("pod-network");
    let mut finding =
        Finding::new(RULE.name, subject.clone(), "Calls to pods on other nodes get no answer", last.place);
    finding.because(Why::PodNetwork);
    finding.confidence = Confidence::Likely;
    finding.say(format!(
        "Since {}, the API servers on {} have timed out on ready pods of other nodes, and never on one of their own node.",
        when(case, first.at),
        list(callers, TOLD)
    ));
    finding.tell(Step::folded("call-failed", &calls, "An API server got no answer from a pod"));
    finding.rule_out("The pods that are called are ready, so their own kubelets reach them.");
    finding.breaks(Need::Serves, [subject.clone()]);
    finding.needed(Need::Unhindered, subject, case.now());
    finding.advise("Test pod to pod across the nodes, and check the MTU, the tunnel's UDP port and NIC offload.");
    finding.advise("Do not restart each operator that complains: they only report this.");
    Some(finding)
}
