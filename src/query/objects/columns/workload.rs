//! The columns of pods and of what runs them.

use super::{NONE, Row, age, joined, pod};
use crate::cluster::selector::{listed, pairs};

pub fn columns(resource: &str) -> Option<fn(&mut Row)> {
    Some(match resource {
        "pods" => pod::fill,
        "deployments.apps" => |row| {
            ready(row).number("UP-TO-DATE", "status.updatedReplicas").number("AVAILABLE", "status.availableReplicas");
            selector(template(row.age(), "spec"));
        },
        "statefulsets.apps" => |row| _ = template(ready(row).age(), "spec"),
        "replicasets.apps" | "replicationcontrollers" => |row| {
            row.number("DESIRED", "spec.replicas").number("CURRENT", "status.replicas");
            selector(template(row.number("READY", "status.readyReplicas").age(), "spec"));
        },
        "daemonsets.apps" => daemon_set,
        "jobs.batch" => job,
        "cronjobs.batch" => cron_job,
        "deploymentconfigs.apps.openshift.io" => deployment_config,
        "builds.build.openshift.io" => build,
        _ => return None,
    })
}

fn ready<'r, 'a>(row: &'r mut Row<'a>) -> &'r mut Row<'a> {
    let [ready, wanted] = ["status.readyReplicas", "spec.replicas"].map(|path| row.object.get(path).int().unwrap_or(0));
    row.cell("READY", format!("{ready}/{wanted}"))
}

fn template<'r, 'a>(row: &'r mut Row<'a>, spec: &str) -> &'r mut Row<'a> {
    let containers = row.object.get(spec).get("template.spec.containers");
    row.wide().cell("CONTAINERS", joined(containers, "name")).cell("IMAGES", joined(containers, "image"))
}

fn selector(row: &mut Row) {
    let selector = listed(row.object.get("spec.selector"));
    row.cell_or("SELECTOR", selector, NONE);
}

fn daemon_set(row: &mut Row) {
    let nodes = pairs(row.object.get("spec.template.spec.nodeSelector"));
    row.number("DESIRED", "status.desiredNumberScheduled")
        .number("CURRENT", "status.currentNumberScheduled")
        .number("READY", "status.numberReady")
        .number("UP-TO-DATE", "status.updatedNumberScheduled")
        .number("AVAILABLE", "status.numberAvailable")
        .cell_or("NODE SELECTOR", nodes, NONE);
    selector(template(row.age(), "spec"));
}

fn job(row: &mut Row) {
    let job = row.object;
    let first_true = |conditions: [&'static str; 2]| conditions.into_iter().find(|condition| job.is(condition));
    let status = first_true(["Complete", "Failed"])
        .or(job.deleted().map(|_| "Terminating"))
        .or(first_true(["Suspended", "FailureTarget"]));
    let succeeded = job.get("status.succeeded").int().unwrap_or(0);
    let completions = match (job.get("spec.completions").int(), job.get("spec.parallelism").int()) {
        (None, Some(parallel @ 2..)) => format!("{succeeded}/1 of {parallel}"),
        (wanted, _) => format!("{succeeded}/{}", wanted.unwrap_or(1)),
    };
    let end = job.get("status.completionTime").time().unwrap_or(row.now);
    let duration = job.get("status.startTime").time().map(|start| age(end - start));
    row.cell("STATUS", status.unwrap_or("Running")).cell("COMPLETIONS", completions);
    selector(template(row.cell("DURATION", duration.unwrap_or_default()).age(), "spec"));
}

fn cron_job(row: &mut Row) {
    let cron = row.object;
    row.text("SCHEDULE", "spec.schedule")
        .text_or("TIMEZONE", "spec.timeZone", NONE)
        .cell("SUSPEND", if cron.get("spec.suspend").is_true() { "True" } else { "False" })
        .cell("ACTIVE", cron.get("status.active").items().count())
        .since("LAST SCHEDULE", cron.get("status.lastScheduleTime").time(), NONE);
    selector(template(row.age(), "spec.jobTemplate.spec"));
}

fn deployment_config(row: &mut Row) {
    let triggers = row.object.get("spec.triggers").items().map(|trigger| match trigger.key("type").str() {
        "ImageChange" => format!("image({})", trigger.get("imageChangeParams.from.name").str()),
        _ => "config".to_owned(),
    });
    row.number("REVISION", "status.latestVersion").number("DESIRED", "spec.replicas");
    row.number("CURRENT", "status.updatedReplicas").cell("TRIGGERED BY", triggers.collect::<Vec<_>>().join(","));
}

fn build(row: &mut Row) {
    let (phase, reason) = (row.object.get("status.phase").str(), row.object.get("status.reason").str());
    let [start, end] = ["status.startTimestamp", "status.completionTimestamp"].map(|path| row.object.get(path).time());
    let (started, duration) = start.map(|start| (age(row.now - start), age(end.unwrap_or(row.now) - start))).unzip();
    row.text("TYPE", "spec.strategy.type")
        .text("FROM", "spec.source.type")
        .cell("STATUS", if reason.is_empty() { phase.to_owned() } else { format!("{phase} ({reason})") })
        .cell("STARTED", started.map(|age| age + " ago").unwrap_or_default())
        .cell("DURATION", duration.unwrap_or_default());
}
