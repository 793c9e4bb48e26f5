//! The PodDisruptionBudgets that guard a pod, and why they allow nothing.

use super::Pod;
use super::selector::Selector;
use crate::case::{Case, Condition, Kind, Object, Place, kind};

const BUDGET: Kind = Kind::new("policy", "PodDisruptionBudget");

#[derive(Clone, Copy)]
pub struct Budget<'a>(pub Object<'a>);

impl<'a> Budget<'a> {
    pub fn guarding(case: &'a Case, pod: Object) -> Vec<Budget<'a>> {
        let budgets = case.objects_in(BUDGET, pod.namespace()).into_iter();
        budgets.filter(|budget| Budget(*budget).selects(pod)).map(Budget).collect()
    }

    fn selects(self, pod: Object) -> bool {
        self.0.get("spec.selector").exists() && Selector::of_owner(self.0).matches_labels(pod)
    }

    pub fn number(self, field: &str) -> i64 {
        self.0.get("status").key(field).int().unwrap_or(0)
    }

    pub fn allows_nothing(self) -> bool {
        self.number("disruptionsAllowed") == 0
    }

    /// Why the disruption controller cannot count its pods. Its numbers then mean nothing.
    pub fn sync_failure(self) -> Option<Condition<'a>> {
        self.0.condition("DisruptionAllowed").filter(|condition| condition.reason == "SyncFailed")
    }

    /// False if it would allow nothing even with all its pods healthy.
    pub fn lacks_replicas(self) -> bool {
        self.number("currentHealthy") < self.number("expectedPods")
            && self.number("desiredHealthy") < self.number("expectedPods")
    }

    pub fn unready_pods(self, case: &'a Case) -> Vec<Object<'a>> {
        let pods = case.objects_in(kind::POD, self.0.namespace()).into_iter();
        pods.filter(|pod| pod.is_unready() && self.selects(*pod)).collect()
    }

    pub fn place(self) -> Place {
        self.sync_failure().map_or_else(|| self.0.cite("status.disruptionsAllowed"), Condition::place)
    }
}
