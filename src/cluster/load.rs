//! What pods ask of a node, counted as the scheduler counts it.

use std::ops::{Add, Sub};

use super::Pod;
use super::quantity::quantity;
use crate::case::Object;
use crate::parse::document::Value;

#[derive(Clone, Copy, Default)]
pub struct Amounts {
    /// In thousandths of a core.
    pub cpu: f64,
    /// In bytes.
    pub memory: f64,
}

pub struct Load<'a> {
    pub node: Object<'a>,
    /// Those that were collected and have not finished.
    pub pods: Vec<Object<'a>>,
    pub allocatable: Amounts,
    pub requests: Amounts,
    pub limits: Amounts,
}

impl Amounts {
    pub const NAMES: [&str; 2] = ["CPU", "memory"];

    fn of(resources: Value) -> Amounts {
        let [cpu, memory] = ["cpu", "memory"].map(|name| quantity(resources.key(name).str()).unwrap_or(0.0));
        Amounts { cpu: (cpu * 1e3).round(), memory }
    }

    /// A pod's `requests` or `limits`. Init containers run one at a time, beside the sidecars that started before.
    pub fn of_pod(pod: Object, which: &str) -> Amounts {
        let of = |holder: Value| Amounts::of(holder.key("resources").key(which));
        let (mut sidecars, mut starting) = (Amounts::default(), Amounts::default());
        for init in pod.get("spec.initContainers").items() {
            starting = starting.with(sidecars + of(init), f64::max);
            if init.key("restartPolicy").str() == "Always" {
                sidecars = sidecars + of(init);
            }
        }
        let containers = pod.get("spec.containers").items().map(of).fold(sidecars, Add::add).with(starting, f64::max);
        let whole = of(pod.get("spec")).with(containers, |own, summed| if own > 0.0 { own } else { summed });
        let overhead = Amounts::of(pod.get("spec.overhead"));
        // No limit stays no limit.
        whole.with(overhead, |own, more| if own > 0.0 || which == "requests" { own + more } else { own })
    }

    fn with(self, other: Amounts, join: impl Fn(f64, f64) -> f64) -> Amounts {
        Amounts { cpu: join(self.cpu, other.cpu), memory: join(self.memory, other.memory) }
    }

    pub fn fits(self, room: Amounts) -> bool {
        self.cpu <= room.cpu.max(0.0) && self.memory <= room.memory.max(0.0)
    }

    pub fn percent_of(self, whole: Amounts) -> [f64; 2] {
        let Amounts { cpu, memory } =
            self.with(whole, |part, whole| if whole > 0.0 { part * 100.0 / whole } else { 0.0 });
        [cpu, memory]
    }

    /// `250m` and `512Mi`.
    pub fn shown(self) -> [String; 2] {
        [format!("{}m", self.cpu), format!("{}Mi", (self.memory / f64::from(1 << 20)).round())]
    }

    /// `250m (7%)` and `512Mi (3%)`.
    pub fn against(self, whole: Amounts) -> [String; 2] {
        let (shown, percent) = (self.shown(), self.percent_of(whole));
        [0, 1].map(|which| format!("{} ({}%)", shown[which], percent[which] as u64))
    }
}

impl Add for Amounts {
    type Output = Amounts;
    fn add(self, other: Amounts) -> Amounts {
        self.with(other, Add::add)
    }
}

impl Sub for Amounts {
    type Output = Amounts;
    fn sub(self, other: Amounts) -> Amounts {
        self.with(other, Sub::sub)
    }
}

impl<'a> Load<'a> {
    pub fn of(node: Object<'a>, pods_on_it: &[Object<'a>]) -> Load<'a> {
        let pods: Vec<_> = pods_on_it.iter().copied().filter(|pod| !pod.has_finished()).collect();
        let sum = |which| pods.iter().map(|pod| Amounts::of_pod(*pod, which)).fold(Amounts::default(), Add::add);
        let (requests, limits) = (sum("requests"), sum("limits"));
        Load { node, allocatable: Amounts::of(node.get("status.allocatable")), requests, limits, pods }
    }

    pub fn is_known(&self) -> bool {
        !self.pods.is_empty() && self.allocatable.cpu > 0.0
    }

    pub fn free(&self) -> Amounts {
        self.allocatable - self.requests
    }

    /// The requested share of the scarcer resource, in percent.
    pub fn fullness(&self) -> f64 {
        self.requests.percent_of(self.allocatable).into_iter().fold(0.0, f64::max)
    }
}
