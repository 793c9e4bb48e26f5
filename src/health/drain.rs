//! Whether each node can be drained: its pods may be evicted, and have somewhere to go.

use itertools::Itertools;

use super::check::Flaw;
use super::{Exam, Outcome, Part};
use crate::case::{Kind, Object};
use crate::cluster::Node;
use crate::cluster::budget::Budget;
use crate::cluster::load::{Amounts, Load};
use crate::cluster::selector::Selector;
use crate::cluster::taint::Taint;
use crate::wording::list;

const BUDGET: Kind = Kind::new("policy", "PodDisruptionBudget");
const AUTOSCALER: Kind = Kind::new("autoscaling.openshift.io", "ClusterAutoscaler");

pub(super) fn budgets(exam: &Exam, part: &mut Part, nodes: usize) {
    const NAME: &str = "budget-allows-no-eviction";
    let budgets = exam.case.objects(BUDGET);
    if nodes == 1 {
        part.judge(NAME, ("A cluster of one node is updated without a drain", None), None);
        return;
    }
    if budgets.is_empty() && !exam.lists(BUDGET) {
        part.unknown(NAME, "No PodDisruptionBudgets were collected").is_decisive = exam.target.is_some();
        return;
    }
    let closed = budgets.iter().map(|it| Budget(*it)).filter(|it| it.allows_nothing() && it.number("expectedPods") > 0);
    let closed = closed.map(|budget| {
        let [healthy, all, needed] = ["currentHealthy", "expectedPods", "desiredHealthy"].map(|it| budget.number(it));
        let text = format!(
            "{} allows no eviction: it needs {needed} healthy, and has {healthy} of {all}",
            budget.0.reference().told()
        );
        Flaw::new(exam.blocker(), budget.0.reference(), "blocking drains", budget.place()).saying(text)
    });
    let well = format!("No budget holds up a drain; {} collected", budgets.len());
    part.judge(NAME, (well, budgets.first().map(|first| first.place())), closed)
        .fix("Bring its pods back to health, add a replica, or have its owner relax it.");
}

pub(super) fn room(exam: &Exam, part: &mut Part, loads: &[Load]) {
    const NAME: &str = "no-room-to-drain";
    if exam.target.is_none() || loads.len() == 1 {
        return;
    }
    let Some(first) = loads.iter().find(|load| load.is_known()) else {
        part.unknown(NAME, "No pods, or no node's allocatable resources, were collected");
        return;
    };
    let open = loads.iter().filter(|load| load.node.is("Ready") && !load.node.is_cordoned());
    let hosts = open
        .map(|load| Host { node: load.node, taints: Taint::all_of(load.node).collect(), free: load.free() })
        .collect_vec();
    // An autoscaler adds a node when pods wait.
    let outcome = Outcome::failing_if(exam.case.unparsed_objects(AUTOSCALER).is_empty());
    let stuck = loads.iter().filter_map(|load| {
        let left = left_over(load, &hosts, loads);
        let names = list(left.iter().map(|pod| format!("{}/{}", pod.namespace(), pod.name())), 3);
        let text = format!("If {} is drained, no other node has room for {names}", load.node.name());
        (!left.is_empty())
            .then(|| Flaw::at(outcome, load.node, "without a stand-in", "status.allocatable").saying(text))
    });
    let well = ("The collected pods of any one node fit on the others", first.node.cite("status.allocatable"));
    part.judge(NAME, well, stuck).fix("Add a node, or lower requests or replicas, for the time of the update.");
}

struct Host<'a> {
    node: Object<'a>,
    taints: Vec<Taint<'a>>,
    free: Amounts,
}

/// The pods that find no place when the largest are placed first. Affinities are not looked at.
fn left_over<'a>(drained: &Load<'a>, hosts: &[Host], all: &[Load]) -> Vec<Object<'a>> {
    let is_other = |node: Object| node.name() != drained.node.name();
    let is_moved = |pod: &&Object| pod.owner().is_some_and(|owner| !matches!(&*owner.kind, "DaemonSet" | "Node"));
    let moved = drained.pods.iter().filter(is_moved).map(|pod| (*pod, Amounts::of_pod(*pod, "requests")));
    let mut free = hosts.iter().map(|host| host.free).collect_vec();
    let mut finds_no_place = |(pod, needs): &(Object, Amounts)| {
        let selector = Selector::of(pod.get("spec.nodeSelector"));
        let takes = |(host, free): &(&Host, &mut Amounts)| {
            is_other(host.node)
                && needs.fits(**free)
                && selector.matches_labels(host.node)
                && host.taints.iter().all(|taint| taint.admits(*pod))
        };
        match hosts.iter().zip(&mut free).find(takes) {
            Some((_, free)) => {
                *free = *free - *needs;
                false
            }
            // A pod that is tied to its node waits for it by design.
            None => all.iter().any(|load| is_other(load.node) && selector.matches_labels(load.node)),
        }
    };
    let largest_first = moved.sorted_by(|a, b| b.1.memory.total_cmp(&a.1.memory));
    largest_first.filter(|pod| finds_no_place(pod)).map(|(pod, _)| pod).collect()
}
