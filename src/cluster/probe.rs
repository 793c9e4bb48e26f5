//! A container's probes: what each asks, and how long it waits.

use std::fmt;

use itertools::Itertools;

use super::container::Container;
use crate::case::Place;
use crate::parse::document::Value;
use crate::time::Span;
use crate::wording::shorten;

pub const LIVENESS: &str = "Liveness";
pub const READINESS: &str = "Readiness";
pub const STARTUP: &str = "Startup";

/// The key of each way to probe over the network, and its protocol.
const HANDLERS: [(&str, &str); 3] = [("httpGet", "HTTP"), ("grpc", "gRPC"), ("tcpSocket", "TCP")];

#[derive(Clone, Copy)]
pub struct Probe<'a> {
    /// As Events name it: [`LIVENESS`], [`READINESS`] or [`STARTUP`].
    pub sort: &'static str,
    pub container: Container<'a>,
    spec: Value<'a>,
}

impl<'a> Probe<'a> {
    pub fn all(container: Container<'a>) -> impl Iterator<Item = Probe<'a>> {
        let keys = [(LIVENESS, "livenessProbe"), (READINESS, "readinessProbe"), (STARTUP, "startupProbe")];
        let probes = keys.map(|(sort, key)| Probe { sort, container, spec: container.spec().key(key) });
        probes.into_iter().filter(|probe| probe.spec.exists())
    }

    pub fn of(container: Container<'a>, sort: &str) -> Option<Probe<'a>> {
        Probe::all(container).find(|probe| probe.sort == sort)
    }

    fn handler(self) -> Option<(Value<'a>, &'static str)> {
        HANDLERS.map(|(key, protocol)| (self.spec.key(key), protocol)).into_iter().find(|(it, _)| it.exists())
    }

    /// `HTTP`, `HTTPS`, `gRPC` or `TCP`. None for a command.
    pub fn protocol(self) -> Option<&'static str> {
        let is_secure = |handler: Value| handler.key("scheme").str().eq_ignore_ascii_case("https");
        self.handler().map(|(handler, protocol)| if is_secure(handler) { "HTTPS" } else { protocol })
    }

    /// Its number, or a name that the container does not define.
    pub fn port(self) -> Option<&'a str> {
        let port = self.handler()?.0.key("port").str();
        let named = self.container.spec().key("ports").find("name", port).key("containerPort");
        Some(if named.exists() { named.str() } else { port })
    }

    /// The ports that the pod's containers declare. They share one address, and need not declare every port.
    pub fn declared_ports(self) -> Vec<&'a str> {
        let ports = self.container.pod.get("spec.containers").items().flat_map(|it| it.key("ports").items());
        ports.map(|port| port.key("containerPort").str()).unique().collect()
    }

    fn setting(self, key: &str, default: i64) -> i64 {
        self.spec.key(key).int().unwrap_or(default).clamp(0, i64::from(u16::MAX))
    }

    pub fn delay(self) -> Span {
        Span::seconds(self.setting("initialDelaySeconds", 0))
    }

    /// How many failures in a row count.
    pub fn threshold(self) -> usize {
        self.setting("failureThreshold", 3).max(1) as usize
    }

    /// How long after its start a container that never answers has failed for good, give or take a period.
    pub fn allowance(self) -> Span {
        Span(self.delay().0 + self.setting("periodSeconds", 10) * self.threshold() as i64 * Span::seconds(1).0)
    }

    /// Whether a run of this length fits a container that never passed this probe, and was killed for it.
    pub fn would_end(self, ran_for: Span) -> bool {
        let grace = self.container.pod.get("spec.terminationGracePeriodSeconds").int().unwrap_or(30).clamp(0, 3600);
        let period = self.setting("periodSeconds", 10);
        let slack = period + grace + self.setting("timeoutSeconds", 1) * self.threshold() as i64;
        let allowed = self.allowance().0;
        (allowed - Span::seconds(period + 1).0..=allowed + Span::seconds(slack).0).contains(&ran_for.0)
    }

    pub fn place(self) -> Place {
        self.container.pod.place_of(self.handler().map_or(self.spec, |(handler, _)| handler.key("port")))
    }
}

/// `GET /healthz on port 8080`.
impl fmt::Display for Probe<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (port, path) = (self.port().unwrap_or_default(), self.spec.get("httpGet.path").str());
        match self.protocol() {
            Some("HTTP") => write!(out, "GET {path} on port {port}"),
            Some("HTTPS") => write!(out, "GET {path} over HTTPS on port {port}"),
            Some(protocol) => write!(out, "{protocol} on port {port}"),
            None => write!(out, "{}", shorten(&self.spec.get("exec.command").items().map(Value::str).join(" "), 80)),
        }
    }
}
