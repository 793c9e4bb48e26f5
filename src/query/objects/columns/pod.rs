//! A pod's READY, STATUS and RESTARTS, which sum up its containers as the API server does.

use super::{NONE, Row, age};
use crate::case::Object;
use crate::parse::document::Value;

pub fn fill(row: &mut Row) {
    let pod = row.object;
    let is_sidecar = |container: &Value| container.key("restartPolicy").str() == "Always";
    let sidecars = pod.get("spec.initContainers").items().filter(is_sidecar);
    let of_sidecar = |status: &Value| sidecars.clone().any(|spec| spec.key("name").str() == status.key("name").str());
    let (init, main) = (pod.get("status.initContainerStatuses").items(), pod.get("status.containerStatuses").items());
    let is_done = |status: &Value| {
        status.get("state.terminated.exitCode").int() == Some(0)
            || (of_sidecar(status) && status.key("started").is_true())
    };
    let ready = init.clone().filter(of_sidecar).chain(main.clone()).filter(|status| is_up(*status)).count();
    let holding_up = init.clone().position(|status| !is_done(&status));
    let (mut status, counted): (String, Vec<Value>) = match holding_up.filter(|_| !pod.is("Initialized")) {
        Some(position) => (initializing(pod, position), init.take(position + 1).collect()),
        None => {
            let before = holding_up.map_or_else(|| phase(pod), |position| initializing(pod, position));
            (of_containers(pod).unwrap_or(before), init.filter(of_sidecar).chain(main).collect())
        }
    };
    if pod.deleted().is_some() && pod.get("status.reason").str() == "NodeLost" {
        status = "Unknown".to_owned();
    } else if pod.deleted().is_some() && !matches!(pod.get("status.phase").str(), "Succeeded" | "Failed") {
        status = "Terminating".to_owned();
    }
    let restarts = counted.iter().filter_map(|status| status.key("restartCount").int()).fold(0, i64::saturating_add);
    let last_restart = counted.iter().filter_map(|status| status.get("lastState.terminated.finishedAt").time()).max();
    let ago = last_restart.filter(|_| restarts > 0).map(|time| format!(" ({} ago)", age(row.now - time)));
    let gates = pod.get("spec.readinessGates").items().map(|gate| pod.is(gate.key("conditionType").str()));
    let (open_gates, gates) = (gates.clone().filter(|is_open| *is_open).count(), gates.count());
    row.cell("READY", format!("{ready}/{}", pod.get("spec.containers").items().count() + sidecars.count()))
        .cell("STATUS", status)
        .cell("RESTARTS", format!("{restarts}{}", ago.unwrap_or_default()))
        .age()
        .wide()
        .text_or("IP", "status.podIP", NONE)
        .text_or("NODE", "spec.nodeName", NONE)
        .text_or("NOMINATED NODE", "status.nominatedNodeName", NONE)
        .cell("READINESS GATES", if gates == 0 { NONE.to_owned() } else { format!("{open_gates}/{gates}") });
}

fn is_up(status: Value) -> bool {
    status.key("ready").is_true() && status.get("state.running").exists()
}

fn phase(pod: Object) -> String {
    let gated = pod.condition("PodScheduled").map(|scheduled| scheduled.reason).filter(|why| *why == "SchedulingGated");
    let reason = Some(pod.get("status.reason").str()).filter(|reason| !reason.is_empty());
    gated.or(reason).unwrap_or(pod.get("status.phase").str()).to_owned()
}

/// Why a container is not running.
fn trouble(status: Value) -> Option<String> {
    let ended = status.get("state.terminated");
    let reasons = [status.get("state.waiting.reason").str(), ended.key("reason").str()];
    let exit = || match ended.key("signal").int().unwrap_or(0) {
        0 => format!("ExitCode:{}", ended.key("exitCode").int().unwrap_or(0)),
        signal => format!("Signal:{signal}"),
    };
    reasons.into_iter().find(|reason| !reason.is_empty()).map(str::to_owned).or_else(|| ended.exists().then(exit))
}

fn initializing(pod: Object, position: usize) -> String {
    let reason = pod.get("status.initContainerStatuses").items().nth(position).and_then(trouble);
    let progress = || format!("{position}/{}", pod.get("spec.initContainers").items().count());
    format!("Init:{}", reason.filter(|reason| reason != "PodInitializing").unwrap_or_else(progress))
}

/// The first container in trouble speaks for the pod.
fn of_containers(pod: Object) -> Option<String> {
    let mut statuses = pod.get("status.containerStatuses").items();
    let reason = statuses.clone().find_map(trouble)?;
    Some(match reason == "Completed" && statuses.any(is_up) {
        true => if pod.is("Ready") { "Running" } else { "NotReady" }.to_owned(),
        false => reason,
    })
}
