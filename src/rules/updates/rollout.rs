use super::pool_stalled;
use super::upgrade_stuck::Stall;
use crate::cluster::operator;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "rollout-in-progress",
    summary: "The archive was gathered during an update or a rollout.",
    explanation: "\
Tells, as one `info` finding, an update that is under way and not stuck, operators that are progressing and pools that \
are updating. Pods that restart, wait or fail their probes are to be expected then. It points out a rollout of over an \
hour, and an earlier update that never completed.

A paused pool is told apart while an update runs or its nodes are out of date, because they will not be updated.",
    tested_on: &[TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { Paused: "a pool is paused", Update: "an update", Configuration: "a configuration change" }

const LONG: Span = Span::hours(1);

fn check(case: &Case) -> Vec<Finding> {
    let update = Update::under_way(case);
    let is_held_back = |pool: &Object| {
        let is_outdated = pool.get("status.updatedMachineCount").int() < pool.get("status.machineCount").int();
        let has_nodes = pool.get("status.machineCount").int() > Some(0);
        pool.get("spec.paused").is_true() && has_nodes && (update.is_some() || is_outdated)
    };
    let paused = case.objects(kind::MACHINE_CONFIG_POOL).into_iter().filter(is_held_back).map(paused);
    paused.chain(Stall::of(case).is_none().then(|| rollout(case, update)).flatten()).collect()
}

fn paused(pool: Object) -> Finding {
    let title = format!("Pool {} is paused, so its nodes will not be updated", pool.name());
    let mut finding = Finding::new(RULE.name, pool.reference(), title, pool.cite("spec.paused"));
    finding.severity = Severity::Info;
    finding.episode = "paused".to_owned();
    finding.because(Why::Paused);
    finding
        .say(format!("Pool {} is paused, and its nodes stay on their present version and configuration.", pool.name()));
    finding.say("That is often intended, as in a control-plane-only update, but the update is not complete until it is resumed.");
    finding.advise(format!(
        "Ask whether the pause is intended, and until when: {}",
        command("describe", &pool.reference())
    ));
    finding
}

fn rollout<'a>(case: &'a Case, update: Option<Update<'a>>) -> Option<Finding> {
    let stalled = operator::stalled(case).iter().map(|it| it.operator.reference()).collect_vec();
    let with = |kind, name: &str| -> Vec<(Object<'a>, Condition<'a>)> {
        let is_stalled = |it: &Object| stalled.contains(&it.reference()) || pool_stalled::is_stalled(case, *it);
        let healthy = case.objects(kind).into_iter().filter(|object| !object.is("Degraded") && !is_stalled(object));
        let healthy = healthy.filter(|object| !object.condition("Available").is_some_and(Condition::is_false));
        healthy.filter_map(|object| Some((object, object.when_true(name)?))).collect()
    };
    let (operators, pools) = (with(kind::CLUSTER_OPERATOR, "Progressing"), with(kind::MACHINE_CONFIG_POOL, "Updating"));
    let rolling = operators.iter().chain(&pools).collect_vec();
    let names = operators.iter().map(|(operator, _)| operator.name().to_owned());
    let names = list(names.chain(pools.iter().map(|(pool, _)| format!("pool {}", pool.name()))), 5);
    let mut finding = match update {
        Some(update) => {
            let title = format!("{} is in progress", update.name());
            let mut finding =
                Finding::new(RULE.name, update.cluster_version.reference(), title, update.cite("startedTime"));
            finding.steps.push(Step::of_object(
                "update-started",
                update.started,
                format!("{} began", update.name()),
                update.cite("startedTime"),
            ));
            finding.say(format!("{} had been running {}.", update.name(), lasting(case, update.started)));
            if let Some(version) = update.abandoned {
                finding.say(format!("The update before it, to {version}, never completed."));
            }
            finding
        }
        None => Finding::new(
            RULE.name,
            ObjectRef::component("control-plane"),
            format!("Rollout in progress: {names}"),
            rolling.first()?.1.place(),
        ),
    };
    if let (None, [(only, _)]) = (update, rolling.as_slice()) {
        finding.subject = only.reference();
    }
    finding.severity = Severity::Info;
    finding.because(if update.is_some() { Why::Update } else { Why::Configuration });
    finding.affected = rolling.iter().map(|(object, _)| object.reference()).collect();
    finding.tell(rolling.iter().take(2 * TOLD).filter_map(|(object, condition)| {
        let said = if object.kind == kind::MACHINE_CONFIG_POOL {
            format!("{} are done", pool::progress(*object))
        } else {
            quoted(condition.message)
        };
        Some(Step::of_object(
            "rollout-started",
            condition.since?,
            format!("{} began to roll out: {said}", object.name()),
            condition.place(),
        ))
    }));
    if !rolling.is_empty() {
        finding.say(format!("Rolling out at the gather: {names}."));
    }
    let longest = operators
        .iter()
        .filter_map(|(operator, it)| Some((case.now() - it.since?, operator)))
        .max_by_key(|(age, _)| *age);
    match longest.filter(|(age, _)| *age > LONG && update.is_none()) {
        Some((age, operator)) => {
            finding.say(format!(
                "Operator {} has been at it for {age}, which is longer than a rollout should take.",
                operator.name()
            ));
            finding.advise(format!("See what it waits for: {}", command("describe", &operator.reference())));
        }
        None => {
            finding.say(
                "That is no fault: pods that restart, wait or fail their probes are to be expected until it ends.",
            );
            finding.advise("If the complaint outlasts the rollout, gather again.");
        }
    }
    Some(finding)
}
