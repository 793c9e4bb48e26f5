//! The Service that the API server calls, and the state of its pods.

use crate::case::{Case, Kind, Object, ObjectRef, kind};
use crate::parse::document::Value;
use crate::rules::Finding;
use crate::rules::common::command;
use crate::rules::controllers::TOLD;
use crate::time::Time;
use crate::wording::{count, list, shell_word};

pub const NO_SERVICE: &str = "its Service does not exist";
const NO_READY_POD: &str = "its Service has no ready pod";
const DEPLOYMENT: Kind = Kind::new("apps", "Deployment");
/// What can take down a pod that is Ready at the gather. On a silent node, that status is merely old.
const INTERMITTENT: &[&str] = &["crash-loop", "oom-killed", "probe-failing"];
const NOT_STARTING: &[&str] =
    &["image-pull-failing", "container-config-error", "sandbox-failing", "volume-mount-failing", "pod-unschedulable"];

pub struct Backend<'a> {
    pub service: ObjectRef,
    object: Option<Object<'a>>,
    are_services_listed: bool,
    /// None if they were not gathered, or the Service selects none by design.
    pods: Option<Vec<Object<'a>>>,
    deployments: Vec<Object<'a>>,
}

impl<'a> Backend<'a> {
    /// From the `service` of an APIService or a webhook's `clientConfig`.
    pub fn referred_to(case: &'a Case, service: Value) -> Option<Backend<'a>> {
        service.exists().then(|| Backend::new(case, service.key("namespace").str(), service.key("name").str()))
    }

    pub fn new(case: &'a Case, namespace: &str, name: &str) -> Backend<'a> {
        let object = case.object(kind::SERVICE, namespace, name);
        let selector = object.map(|service| service.get("spec.selector")).filter(|it| it.entries().next().is_some());
        let selected = |kind, path| {
            let Some(selector) = selector else { return Vec::new() };
            let mut objects = case.objects_in(kind, namespace);
            objects.retain(|it| selector.entries().all(|(key, value)| it.get(path).key(key).str() == value.str()));
            objects
        };
        let mut pods = selected(kind::POD, "metadata.labels");
        pods.retain(|pod| !matches!(pod.get("status.phase").str(), "Succeeded" | "Failed"));
        let are_pods_known = !pods.is_empty() || (selector.is_some() && case.was_listed(kind::POD, namespace));
        Backend {
            service: ObjectRef::new("Service", namespace, name),
            object,
            are_services_listed: case.was_listed(kind::SERVICE, namespace),
            pods: are_pods_known.then_some(pods),
            deployments: selected(DEPLOYMENT, "spec.template.metadata.labels"),
        }
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.service.namespace(), self.service.name)
    }

    fn is_missing(&self) -> bool {
        self.object.is_none() && self.are_services_listed
    }

    /// Whether the objects alone show that no call can succeed.
    pub fn is_dead(&self) -> bool {
        self.is_missing() || self.pods.as_ref().is_some_and(|pods| !pods.iter().any(|pod| pod.is("Ready")))
    }

    pub fn why_dead(&self) -> Option<&'static str> {
        self.is_dead().then(|| if self.is_missing() { NO_SERVICE } else { NO_READY_POD })
    }

    /// When its last pod stopped being ready.
    pub fn dead_since(&self) -> Option<Time> {
        self.pods
            .iter()
            .flatten()
            .filter_map(|pod| pod.condition("Ready").and_then(|it| it.since).or(pod.created()))
            .max()
    }

    /// A sentence on its state at the gather, if that is known.
    fn told(&self) -> Option<String> {
        let name = self.name();
        if self.is_missing() {
            return Some(format!("Its Service {name} does not exist."));
        }
        let pods = self.pods.as_ref()?;
        let ready = pods.iter().filter(|pod| pod.is("Ready")).count();
        let stopped = self.deployments.iter().find(|deployment| deployment.get("spec.replicas").int() == Some(0));
        Some(match (pods.len(), ready, stopped) {
            (0, _, Some(it)) => format!("Its Service {name} has no pods: Deployment {} is scaled to zero.", it.name()),
            (0, ..) => format!("Its Service {name} selects no pods."),
            (_, 0, _) => {
                format!("No pod of its Service {name} is ready: {}.", list(pods.iter().map(|pod| pod.name()), TOLD))
            }
            _ => format!(
                "Its Service {name} has {}, so look at the network path to them, their certificate and their logs.",
                count(ready, "ready pod")
            ),
        })
    }

    /// Adds its state, what to ask for, and the first thing to look at, to a finding that is not over.
    pub fn explain(&self, finding: &mut Finding) {
        match self.told() {
            Some(told) => finding.say(told),
            None => finding.missing.push(format!(
                "The Service {} or its pods were not gathered, so their state is unknown. Ask for `oc adm inspect {}`.",
                self.name(),
                shell_word(&format!("ns/{}", self.service.namespace()))
            )),
        }
        let pod = self.pods.iter().flatten().min_by_key(|pod| pod.is("Ready"));
        finding.evidence.extend(pod.or(self.object.as_ref()).map(|object| object.place()));
        finding.next_steps.push(match pod {
            Some(pod) => format!("Find why the backend does not answer: {}", command("describe", &pod.reference())),
            None => format!("If its product is still in use, bring back the Service {} and its pods.", self.name()),
        });
    }

    /// Points to whatever was wrong with its pods at the time `at`.
    pub fn accuse(&self, finding: &mut Finding, at: Time) {
        finding.touches.push(self.service.clone());
        let is_dead = self.is_dead();
        // While some pods are ready the others get no calls, so their trouble explains nothing.
        for pod in self.pods.iter().flatten().filter(|pod| is_dead || pod.is("Ready")) {
            finding.blame_at(INTERMITTENT, pod.reference(), at);
            finding.blame_at(NOT_STARTING, pod.reference(), at);
            finding.blame_at(&["node-not-ready"], ObjectRef::global("Node", pod.get("spec.nodeName").str()), at);
        }
        for deployment in self.deployments.iter().filter(|_| is_dead) {
            finding.blame_at(&["admission-denied", "webhook-unreachable"], deployment.reference(), at);
        }
    }
}

/// Why a call to a backend failed, from an error or a condition's message. Completes "because …".
pub fn why_failing(error: &str) -> Option<&'static str> {
    const CAUSES: [(&[&str], &str); 10] = [
        (&["no endpoints available", "have no addresses", "cannot find endpoint"], NO_READY_POD),
        (&["\" not found", "is not present"], NO_SERVICE),
        (&["is not listening on port"], "its Service lacks the port"),
        (&["certificate has expired"], "its certificate is out of date"),
        (&["x509:", "tls:"], "its certificate is not accepted"),
        (&["connection refused"], "it refuses connections"),
        (&["no such host"], "its host name does not resolve"),
        (&["no route to host", "network is unreachable"], "the network does not reach it"),
        (&["deadline exceeded", "i/o timeout", "Client.Timeout", "handshake timeout"], "calls to it time out"),
        (&["bad status from"], "it answers with an error"),
    ];
    CAUSES.iter().find(|(signs, _)| signs.iter().any(|sign| error.contains(sign))).map(|(_, why)| *why)
}
