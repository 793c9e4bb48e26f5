//! What a Pod's status says of its containers.

use super::sighting::Sighting;
use crate::case::{Case, Object, Place, kind};
use crate::layout::source;
use crate::parse::document::Value;
use crate::time::{Span, Time};

#[derive(Clone, Copy)]
pub struct Container<'a> {
    pub pod: Object<'a>,
    pub status: Value<'a>,
}

/// How one run of a container ended.
#[derive(Clone, Copy)]
pub struct Exit<'a> {
    pub code: i64,
    pub reason: &'a str,
    pub message: &'a str,
    pub started: Option<Time>,
    pub finished: Option<Time>,
    pub place: Place,
}

/// Neither finished nor on its way out.
pub fn is_live(pod: Object) -> bool {
    pod.deleted().is_none() && !matches!(pod.get("status.phase").str(), "Succeeded" | "Failed")
}

pub fn is_unready(pod: Object) -> bool {
    is_live(pod) && !pod.is("Ready")
}

pub fn unready_pods<'a>(case: &'a Case, namespace: &str) -> impl Iterator<Item = Object<'a>> + use<'a> {
    case.objects_in(kind::POD, namespace).into_iter().filter(|pod| is_unready(*pod))
}

pub fn is_platform(namespace: &str) -> bool {
    namespace.starts_with("openshift-") || namespace == "kube-system"
}

pub fn containers(pod: Object<'_>) -> impl Iterator<Item = Container<'_>> {
    let statuses = ["status.initContainerStatuses", "status.containerStatuses"].map(|path| pod.get(path));
    statuses.into_iter().flat_map(Value::items).map(move |status| Container { pod, status })
}

pub fn live_containers(case: &Case) -> impl Iterator<Item = Container<'_>> {
    case.objects(kind::POD).into_iter().filter(|pod| is_live(*pod)).flat_map(containers)
}

/// The containers that wait for one of these reasons.
pub fn waiting<'a>(case: &'a Case, reasons: &[&str]) -> Vec<Sighting<'a>> {
    let waiting = live_containers(case).filter(|container| reasons.contains(&container.waits_for()));
    waiting.map(|container| container.waiting_sighting(case)).collect()
}

/// Whether the pod has a node, and the kubelet has not got as far as any container.
pub fn is_being_created(pod: Object) -> bool {
    let is_untouched = |container: Container| matches!(container.waits_for(), "ContainerCreating" | "PodInitializing");
    is_live(pod) && pod.get("spec.nodeName").exists() && containers(pod).all(is_untouched)
}

impl<'a> Container<'a> {
    pub fn name(self) -> &'a str {
        self.status.key("name").str()
    }

    pub fn spec(self) -> Value<'a> {
        let among = |path| self.pod.get(path).find("name", self.name());
        Some(among("spec.containers")).filter(|spec| spec.exists()).unwrap_or_else(|| among("spec.initContainers"))
    }

    pub fn image(self) -> &'a str {
        Some(self.spec().key("image")).filter(|image| image.exists()).unwrap_or(self.status.key("image")).str()
    }

    pub fn restarts(self) -> usize {
        self.status.key("restartCount").str().parse().unwrap_or(0)
    }

    pub fn is_ready(self) -> bool {
        self.status.key("ready").is_true()
    }

    /// Empty unless it is waiting.
    pub fn waits_for(self) -> &'a str {
        self.status.get("state.waiting.reason").str()
    }

    pub fn running_since(self) -> Option<Time> {
        self.status.get("state.running.startedAt").time()
    }

    /// When the pod last stopped being ready, or else when it was made.
    pub fn unready_since(self) -> Option<Time> {
        let unready = self.pod.condition("Ready").filter(|ready| !ready.is_true());
        unready.and_then(|ready| ready.since).or(self.pod.get("status.startTime").time()).or(self.pod.created())
    }

    fn last_run(self) -> Option<Value<'a>> {
        ["state.terminated", "lastState.terminated"]
            .map(|path| self.status.get(path))
            .into_iter()
            .find(|end| end.exists())
    }

    pub fn was_oom_killed(self) -> bool {
        self.last_run().is_some_and(|end| end.key("reason").str() == "OOMKilled")
    }

    pub fn last_exit(self) -> Option<Exit<'a>> {
        let end = self.last_run()?;
        let telling = if end.key("reason").str() == "OOMKilled" { "reason" } else { "exitCode" };
        Some(Exit {
            code: end.key("exitCode").int().unwrap_or(0),
            reason: end.key("reason").str(),
            message: end.key("message").str(),
            started: end.key("startedAt").time(),
            finished: end.key("finishedAt").time(),
            place: self.pod.place_of(end.key(telling)),
        })
    }

    /// This container's state as a witness, from `since` to the gather.
    pub fn sighting(self, case: &Case, reason: &'a str, since: Option<Time>, shown_by: Value) -> Sighting<'a> {
        Sighting {
            namespace: self.pod.namespace(),
            name: self.pod.name(),
            container: self.name(),
            node: self.pod.get("spec.nodeName").str(),
            witness: source::OBJECTS,
            first: since.unwrap_or(case.now()).min(case.now()),
            last: case.now(),
            count: 1,
            reason,
            message: self.status.get("state.waiting.message").str(),
            place: self.pod.place_of(shown_by),
        }
    }

    pub fn waiting_sighting(self, case: &Case) -> Sighting<'a> {
        self.sighting(case, self.waits_for(), self.unready_since(), self.status.get("state.waiting.reason"))
    }
}

impl Exit<'_> {
    /// A run that never started has the zero time, and so no length.
    pub fn ran_for(self) -> Option<Span> {
        Some(self.finished? - self.started.filter(|started| started.0 > 0)?)
    }
}
