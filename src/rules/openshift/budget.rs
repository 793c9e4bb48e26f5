//! The PodDisruptionBudgets that guard a pod, and why they allow nothing.

use super::TOLD;
use crate::case::{Case, Kind, Object, Place, kind};
use crate::parse::document::Value;
use crate::rules::workload::is_unready;
use crate::wording::{count, list};

const BUDGET: Kind = Kind::new("policy", "PodDisruptionBudget");

#[derive(Clone, Copy)]
pub struct Budget<'a>(pub Object<'a>);

fn selects(selector: Value, pod: Object) -> bool {
    let label = |key: &str| Some(pod.label(key)).filter(|value| value.offset().is_some()).map(Value::str);
    let holds = |expression: Value| {
        let value = label(expression.key("key").str());
        let is_listed = expression.key("values").items().any(|listed| Some(listed.str()) == value);
        match expression.key("operator").str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            _ => value.is_none(),
        }
    };
    selector.exists()
        && selector.key("matchLabels").entries().all(|(key, value)| label(key) == Some(value.str()))
        && selector.key("matchExpressions").items().all(holds)
}

impl<'a> Budget<'a> {
    pub fn guarding(case: &'a Case, pod: Object) -> Vec<Budget<'a>> {
        let budgets = case.objects_in(BUDGET, pod.namespace()).into_iter();
        budgets.filter(|budget| selects(budget.get("spec.selector"), pod)).map(Budget).collect()
    }

    fn number(self, field: &str) -> i64 {
        self.0.get("status").key(field).int().unwrap_or(0)
    }

    pub fn allows_nothing(self) -> bool {
        self.number("disruptionsAllowed") == 0
    }

    /// False if it would allow nothing even with all its pods healthy.
    pub fn lacks_replicas(self) -> bool {
        self.number("currentHealthy") < self.number("expectedPods")
            && self.number("desiredHealthy") < self.number("expectedPods")
    }

    pub fn unready_pods(self, case: &'a Case) -> Vec<Object<'a>> {
        let pods = case.objects_in(kind::POD, self.0.namespace()).into_iter();
        pods.filter(|pod| is_unready(*pod) && selects(self.0.get("spec.selector"), *pod)).collect()
    }

    pub fn place(self) -> Place {
        self.0.cite("status.disruptionsAllowed")
    }

    pub fn told(self, unready: &[Object]) -> String {
        let [healthy, desired, expected] =
            ["currentHealthy", "desiredHealthy", "expectedPods"].map(|field| self.number(field));
        let (name, pods) = (self.0.name(), count(expected.max(0) as usize, "pod"));
        let names = list(unready.iter().map(|pod| pod.name()), TOLD);
        match (self.lacks_replicas(), unready) {
            (false, _) => {
                format!("Budget {name} asks for {desired} healthy of {pods}, so it can never allow an eviction.")
            }
            (true, []) => format!("Budget {name} needs {desired} of {pods} healthy, and has {healthy}."),
            (true, _) => {
                format!("Budget {name} needs {desired} of {pods} healthy, and has {healthy}; not ready: {names}.")
            }
        }
    }
}
