//! What the cluster did while a test ran: in its namespaces, and to the nodes.

use crate::rules::prelude::*;

const WARNINGS_TOLD: usize = 4;
const NODE_EVENTS_TOLD: usize = 2;
const NODE_TROUBLE: [&str; 4] = ["NodeNotReady", "Rebooted", "SystemOOM", "EvictionThresholdMet"];

pub struct Surroundings<'a> {
    case: &'a Case,
    /// By namespace, for those that tests made.
    warnings: BTreeMap<Option<&'a str>, Vec<Event<'a>>>,
    failed_passes: BTreeMap<Option<&'a str>, Vec<Signal<'a>>>,
    removals: BTreeMap<Option<&'a str>, Vec<Signal<'a>>>,
    /// The Events that a failed test printed, by its name. They outlive its namespace.
    printed: BTreeMap<Option<&'a str>, Vec<Signal<'a>>>,
    /// In order of time.
    node_events: Vec<Event<'a>>,
}

impl<'a> Surroundings<'a> {
    pub fn of(case: &'a Case) -> Surroundings<'a> {
        let of_test = |namespace: &'a str| case.test_in(namespace).map(|_| namespace);
        let by_namespace = |name| group_by(case.signals(name), |signal| of_test(signal.get("namespace")));
        let node_events = NODE_TROUBLE.iter().flat_map(|reason| case.events_with(reason));
        Surroundings {
            case,
            warnings: group_by(case.events().filter(|event| event.is_warning), |event| {
                of_test(&event.fields().object_namespace)
            }),
            failed_passes: by_namespace("namespace-blocked"),
            removals: by_namespace("namespace-removed"),
            printed: group_by(case.signals("test-saw-warning"), |signal| {
                case.test_that_printed(signal.place).map(|test| &*test.name)
            }),
            node_events: node_events
                .filter(|event| &*event.object_kind == "Node")
                .sorted_by_key(|event| event.last)
                .collect(),
        }
    }

    fn in_namespaces<T: Copy>(test: &Test, of: &BTreeMap<Option<&str>, Vec<T>>) -> Vec<T> {
        test.namespaces.iter().filter_map(|namespace| of.get(&Some(namespace))).flatten().copied().collect()
    }

    /// Warnings in its namespaces.
    pub fn warnings(&self, test: &Test) -> Vec<Step> {
        let events = group_by(Self::in_namespaces(test, &self.warnings), |event| &*event.fields().reason);
        let gathered = events.iter().filter_map(|(reason, events)| {
            let last = events.last()?;
            Step::of_events("cluster-warned", events, warning(reason, &last.object_name, last.text()))
        });
        let printed =
            group_by(self.printed.get(&Some(&test.name)).into_iter().flatten().copied(), |signal| signal.get("reason"));
        let printed =
            printed.iter().filter(|(reason, _)| !events.contains_key(*reason)).filter_map(|(reason, signals)| {
                let (first, last) = (signals.first()?, signals.last()?);
                // The Event's own time has a zone. Where the test log's is not known, the two do not compare.
                let ran_then = |at: &Time| test.start <= Some(*at + Span::seconds(1)) && Some(*at) <= test.end;
                let at = Time::parse(first.get("time")).filter(ran_then).unwrap_or(first.at);
                let text = warning(reason, last.get("name"), last.get("message"));
                Some(Step { count: signals.len(), ..Step::new("cluster-warned", source::TEST, at, text, last.place) })
            });
        gathered.chain(printed).sorted_by_key(|step| Reverse(step.count)).take(WARNINGS_TOLD).collect()
    }

    /// What became of its namespaces.
    pub fn teardown(&self, test: &Test) -> Vec<Step> {
        let (passes, removals) =
            (Self::in_namespaces(test, &self.failed_passes), Self::in_namespaces(test, &self.removals));
        let blocked = passes.last().and_then(|last| {
            let text = format!("Namespace controller could not finish: {}", shorten(last.get("error"), 120));
            Step::folded("controller-blocked", &passes, text)
        });
        let removed = removals.first().map(|removal| {
            Step::of_signal(
                "namespace-removed",
                *removal,
                format!("Namespace {} has been deleted", removal.get("namespace")),
            )
        });
        blocked.into_iter().chain(removed).collect()
    }

    pub fn node_trouble(&self, test: &Test) -> Vec<Step> {
        let from_start = &self.node_events[self.node_events.partition_point(|event| event.last < test.start)..];
        let meanwhile = from_start.iter().take_while(|event| event.last <= test.failed_at).take(NODE_EVENTS_TOLD);
        let step = |event: &Event| {
            let text = warning(&event.reason, &event.object_name, event.text());
            Some(Step::new("node-warned", source::EVENTS, event.last?, text, event.place))
        };
        meanwhile.filter_map(step).collect()
    }

    /// The pods of its namespaces that were gathered or that an Event names.
    pub fn pods(&self, test: &Test) -> Vec<ObjectRef> {
        let gathered = test.namespaces.iter().flat_map(|namespace| self.case.objects_in(kind::POD, namespace));
        let warned = Self::in_namespaces(test, &self.warnings).into_iter().filter(|event| &*event.object_kind == "Pod");
        gathered.map(|pod| pod.reference()).chain(warned.map(Event::object)).sorted().dedup().collect()
    }

    /// Whether any of the cluster's logs spans the time at which it failed.
    pub fn is_covered(&self, test: &Test) -> bool {
        let mut of_cluster = self.case.coverage().iter().filter(|covered| covered.source != source::TEST);
        test.failed_at.is_some_and(|at| of_cluster.any(|covered| (covered.from..=covered.to).contains(&at)))
    }
}

fn warning(reason: &str, object: &str, message: &str) -> String {
    format!("{reason} for {object}: {}", shorten(message, 140))
}
