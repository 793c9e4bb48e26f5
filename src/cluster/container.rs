//! What a Pod's status says of its containers.

use super::Pod;
use crate::case::{Case, Object, Place, kind};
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
    /// False for a row of a table, which tells only when the run ended.
    pub has_code: bool,
    pub reason: &'a str,
    pub message: &'a str,
    pub started: Option<Time>,
    pub finished: Option<Time>,
    pub place: Place,
}

pub fn live_containers(case: &Case) -> impl Iterator<Item = Container<'_>> {
    case.objects(kind::POD).into_iter().filter(|pod| pod.is_live()).flat_map(Pod::containers)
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

    /// How the run before the present one ended.
    pub fn previous_exit(self) -> Option<Exit<'a>> {
        self.exit(self.status.get("lastState.terminated"))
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

    /// Whether the runtime could not start its process at the last try.
    pub fn failed_to_start(self) -> bool {
        let reason = self.last_run().map_or("", |end| end.key("reason").str());
        self.running_since().is_none() && matches!(reason, "StartError" | "ContainerCannotRun")
    }

    pub fn last_exit(self) -> Option<Exit<'a>> {
        self.exit(self.last_run()?)
    }

    fn exit(self, end: Value<'a>) -> Option<Exit<'a>> {
        end.exists().then_some(())?;
        let telling = if end.key("reason").str() == "OOMKilled" { "reason" } else { "exitCode" };
        Some(Exit {
            code: end.key("exitCode").int().unwrap_or(0),
            has_code: end.key("exitCode").exists(),
            reason: end.key("reason").str(),
            message: end.key("message").str(),
            started: end.key("startedAt").time(),
            finished: end.key("finishedAt").time(),
            place: self.pod.place_of(end.key(telling)),
        })
    }
}

impl Exit<'_> {
    /// A run that never started has the zero time, and so no length.
    pub fn ran_for(self) -> Option<Span> {
        Some(self.finished? - self.started.filter(|started| started.0 > 0)?)
    }
}
