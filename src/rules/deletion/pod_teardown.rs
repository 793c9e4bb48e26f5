//! What the kubelet and the runtime did with the pods of a namespace that was being deleted.

use crate::rules::prelude::*;

#[derive(Default)]
pub struct Teardown<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    told: Option<Signal<'a>>,
    grace: Option<Span>,
    stop_failures: Vec<Signal<'a>>,
    unmount_failures: Vec<Signal<'a>>,
    last_exit: Option<Signal<'a>>,
    removal_logged: Option<Signal<'a>>,
    /// The kubelet's own delete call, with which a pod leaves the API.
    removed_in_audit: Option<Signal<'a>>,
}

const SIGNATURES: [&str; 7] = [
    "pod-delete-seen",
    "container-stopping",
    "container-stop-failed",
    "volume-unmount-failed",
    "container-event",
    "pod-removed",
    AUDIT,
];

/// The lines about pods, by namespace, each with its signature and its pod's name.
pub struct PodLines<'a>(HashMap<&'a str, Vec<(&'static str, &'a str, Signal<'a>)>>);

impl<'a> PodLines<'a> {
    pub fn of(case: &'a Case, namespaces: HashSet<&str>) -> PodLines<'a> {
        let mut lines = HashMap::<_, Vec<_>>::default();
        for signature in SIGNATURES.into_iter().filter(|_| !namespaces.is_empty()) {
            for signal in case.signals(signature) {
                let is_removal = || {
                    let call = ["verb", "resource", "subresource", "code"].map(|field| signal.get(field));
                    call == ["delete", "pods", "", "200"] && signal.get("user").starts_with("system:node:")
                };
                let pod = if signature == AUDIT {
                    is_removal().then(|| (signal.get("namespace"), signal.get("name")))
                } else {
                    signal.pod()
                };
                if let Some((namespace, name)) = pod.filter(|(namespace, _)| namespaces.contains(namespace)) {
                    lines.entry(namespace).or_default().push((signature, name, signal));
                }
            }
        }
        PodLines(lines)
    }

    /// The pods of a namespace that were torn down in a period, by name.
    pub fn teardowns(&self, namespace: &'a str, from: Time, to: Time) -> Vec<Teardown<'a>> {
        let mut pods = BTreeMap::<&str, Teardown>::new();
        for &(signature, name, signal) in
            self.0.get(namespace).into_iter().flatten().filter(|(.., signal)| (from..=to).contains(&signal.at))
        {
            let pod = pods.entry(name).or_insert_with(|| Teardown { namespace, name, ..Teardown::default() });
            match signature {
                "pod-delete-seen" => _ = pod.told.get_or_insert(signal),
                "container-stopping" => pod.grace = pod.grace.or(signal.get("grace").parse().ok().map(Span::seconds)),
                "container-stop-failed" => pod.stop_failures.push(signal),
                "volume-unmount-failed" => pod.unmount_failures.push(signal),
                "container-event" if signal.get("event") == "ContainerDied" => pod.last_exit = Some(signal),
                "pod-removed" => _ = pod.removal_logged.get_or_insert(signal),
                AUDIT => _ = pod.removed_in_audit.get_or_insert(signal),
                _ => {}
            }
        }
        pods.into_values().collect()
    }
}

impl Teardown<'_> {
    pub fn reference(&self) -> ObjectRef {
        ObjectRef::pod(self.namespace, self.name)
    }

    pub fn removed(&self) -> Option<Time> {
        self.removed_in_audit.or(self.removal_logged).map(|signal| signal.at)
    }

    pub fn node(&self) -> &str {
        let of_caller = || self.removed_in_audit.map(|record| record.get("user").trim_start_matches("system:node:"));
        self.told.or(self.removal_logged).map(Signal::writer_node).or_else(of_caller).unwrap_or_default()
    }

    pub fn has_kubelet_lines(&self) -> bool {
        self.told.or(self.removal_logged).is_some()
    }

    /// What went wrong on the node, if its log says.
    pub fn trouble(&self) -> Option<&'static str> {
        let stop = (!self.stop_failures.is_empty()).then_some("the runtime failed to stop a container");
        stop.or((!self.unmount_failures.is_empty()).then_some("a volume could not be unmounted"))
    }

    pub fn steps(&self) -> Vec<Step> {
        let name = self.name;
        let grace = self.grace.map(|grace| format!(", with {grace} of grace")).unwrap_or_default();
        let told = self
            .told
            .map(|told| Step::of_signal("pod-stopping", told, format!("Kubelet began to stop pod {name}{grace}")));
        let failed = |kind, failures: &[Signal], what: &str| {
            let error = failures.last()?.get("error");
            Step::folded(
                kind,
                failures,
                format!("{what} of {name}: {}", shorten(error.rsplit("desc = ").next().unwrap_or(error), 120)),
            )
        };
        // An exit is news only where it came late.
        let is_late = |exit: &Signal| {
            self.told.is_some_and(|told| {
                exit.at - told.at > self.grace.unwrap_or(Span::seconds(30)) && exit.at - told.at > Span::seconds(10)
            })
        };
        let exited = self
            .last_exit
            .filter(is_late)
            .map(|exit| Step::of_signal("container-exited", exit, format!("The last container of {name} exited")));
        let removed = self.removal_logged.or(self.removed_in_audit).zip(self.removed()).map(|(witness, at)| {
            let after = self.told.map(|told| format!(", after {}", at - told.at)).unwrap_or_default();
            let step =
                Step { at, ..Step::of_signal("pod-removed", witness, format!("Kubelet removed pod {name}{after}")) };
            self.removed_in_audit.into_iter().fold(step, |step, record| step.citing(record.place))
        });
        let stop_failed = failed("container-stop-failed", &self.stop_failures, "Runtime did not stop a container");
        let unmount_failed = failed("unmount-failed", &self.unmount_failures, "Kubelet could not unmount a volume");
        [told, stop_failed, unmount_failed, exited, removed].into_iter().flatten().collect()
    }
}
