//! How findings tell of a Service that the API server calls: for an aggregated API, a conversion or an admission webhook.

use crate::rules::prelude::*;

reasons! {
    NoEndpoints: "its Service has no ready pod",
    NoService: "its Service does not exist",
    NoPort: "its Service lacks the port",
    CertificateExpired: "its certificate is expired or not yet valid",
    CertificateUntrusted: "its certificate is not trusted",
    Certificate: "its certificate is not accepted",
    NoSuchHost: "its name does not resolve",
    Refused: "it refuses connections",
    Dropped: "it drops connections",
    Unreachable: "the network does not reach it",
    Timeout: "it does not answer in time",
    NoSuchPath: "it does not serve that path",
    BadStatus: "it answers with an error",
}

impl Why {
    /// Completes "because …".
    pub fn of(failure: Failure) -> Why {
        match failure {
            Failure::NoEndpoints => Why::NoEndpoints,
            Failure::NoService => Why::NoService,
            Failure::NoPort => Why::NoPort,
            Failure::Expired => Why::CertificateExpired,
            Failure::Untrusted => Why::CertificateUntrusted,
            Failure::Certificate => Why::Certificate,
            Failure::NoSuchHost => Why::NoSuchHost,
            Failure::Refused => Why::Refused,
            Failure::Dropped => Why::Dropped,
            Failure::Unreachable => Why::Unreachable,
            Failure::Silent | Failure::Timeout => Why::Timeout,
            Failure::NoSuchPath => Why::NoSuchPath,
            Failure::Unauthorized | Failure::BadStatus => Why::BadStatus,
        }
    }

    pub fn in_error(error: &str) -> Option<Why> {
        Failure::of(error).map(Why::of)
    }

    /// The reason, or for an error that is not understood these words.
    pub fn or(why: Option<Why>, otherwise: &str) -> Reason {
        why.map_or_else(|| Reason::new(crate::rules::UNKNOWN_REASON, otherwise), Reason::from)
    }
}

/// A sentence on its state at the gather, if that is known.
fn told(service: &Service) -> Option<String> {
    let name = service.name();
    if service.is_missing {
        return Some(format!("Its Service {name} does not exist."));
    }
    let pods = service.pods.as_ref()?;
    let stopped = service.workloads.iter().find(|it| crate::cluster::workload::is_scaled_to_zero(**it));
    Some(match (pods.len(), service.ready_pods().count(), stopped) {
        (0, _, Some(it)) => {
            format!("Its Service {name} has no pods: {} {} is scaled to zero.", it.kind.name, it.name())
        }
        (0, ..) => format!("Its Service {name} selects no pods."),
        (_, 0, _) => {
            format!("No pod of its Service {name} is ready: {}.", list(pods.iter().map(|pod| pod.name()), TOLD))
        }
        (_, ready, _) => format!(
            "Its Service {name} has {}, so look at the network path to them, their certificate and their logs.",
            count(ready, "ready pod")
        ),
    })
}

/// Adds its state, what to ask for, and the first thing to look at, to a finding that is not over.
pub fn explain(service: &Service, finding: &mut Finding) {
    match told(service) {
        Some(told) => finding.say(told),
        None => finding.lacks(format!(
            "The Service {} or its pods were not gathered, so their state is unknown. {}",
            service.name(),
            ask_to_inspect(service.reference.namespace())
        )),
    }
    let pod = service.pods.iter().flatten().min_by_key(|pod| pod.is("Ready"));
    finding.cite(pod.or(service.object.as_ref()).map(|object| object.place()));
    finding.advise(match pod {
        Some(pod) => format!("Find why the backend does not answer: {}", command("describe", &pod.reference())),
        None => format!("If its product is still in use, bring back the Service {} and its pods.", service.name()),
    });
    finding.root = service.failure().map(|_| service.reference.clone());
}

/// Points to whatever was wrong behind it at the time `at`.
pub fn accuse(service: &Service, finding: &mut Finding, at: Time) {
    finding.touches.push(service.reference.clone());
    finding.needed(Need::Serves, service.reference.clone(), at);
    if [Why::Timeout, Why::Unreachable].map(Reason::from).contains(&finding.reason) {
        finding.needed(Need::Serves, ObjectRef::component("pod-network"), at);
    }
}
