use crate::case::names::generated_suffix;
use crate::cluster::selector::pairs;
use crate::cluster::workload::{self, JOB};
use crate::rules::common::last_words::LastWords;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "job-failed",
    summary: "A Job has failed, or its pods keep failing.",
    explanation: "\
Reads the conditions of Jobs, and quotes the last words of the pod that failed last. Where the controller has deleted the \
pod, as it does at a deadline, the pod's Events tell whether it ever ran. A Job that still tries counts after three failures.

Of a CronJob only the latest run that ended counts, so a success clears the failures before it. A failure over a day \
old, and one in the platform's namespaces that is no CronJob's, is `info`.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    PodsFail: "its pods fail",
    NeverRan: "its pod never ran before the deadline",
    Deadline: "it runs past its deadline",
}

const TRIES: i64 = 3;
const HISTORY: Span = Span::hours(24);

fn check(case: &Case) -> Vec<Finding> {
    let is_failing =
        |job: &Object| job.is("Failed") || (!job.is("Complete") && job.get("status.failed").int() >= Some(TRIES));
    let ended = case.objects(JOB).into_iter().filter(|job| is_failing(job) || job.is("Complete"));
    let by_owner =
        group_by(ended, |job| job.owner().filter(|owner| owner.kind == "CronJob").unwrap_or(job.reference()));
    let finding = |(owner, mut runs): (ObjectRef, Vec<Object>)| {
        runs.sort_by_key(|job| Reverse(job.created()));
        let succeeded = case.resolve(&owner).and_then(|it| it.get("status.lastSuccessfulTime").time());
        let failed =
            runs.into_iter().take_while(|job| is_failing(job) && succeeded.is_none_or(|at| Some(at) < job.created()));
        finding(case, owner, &failed.collect_vec())
    };
    by_owner.into_iter().filter_map(finding).collect()
}

fn finding(case: &Case, owner: ObjectRef, runs: &[Object]) -> Option<Finding> {
    let job = *runs.first()?;
    let (own, failed) = (job.reference(), job.when_true("Failed"));
    let pods = case.objects_in(kind::POD, job.namespace()).into_iter().filter(|pod| pod.owner().as_ref() == Some(&own));
    let pods = pods.sorted_by_key(|pod| pod.created()).collect_vec();
    let place = failed.map_or(job.cite("status.failed"), Condition::place);
    let mut finding = Finding::new(RULE.name, owner.clone(), "", place);
    let is_late = failed.is_some_and(|failed| failed.reason == "DeadlineExceeded");
    finding.say(match failed {
        Some(failed) => format!("Job {} failed with {}: \"{}\".", job.name(), failed.reason, quoted(failed.message)),
        None => format!("Job {} still tries, after {} failed pods.", job.name(), job.get("status.failed").str()),
    });
    finding.tell_stated(
        "job-started",
        job.get("status.startTime").time(),
        format!("Job {} started", job.name()),
        job.cite("status.startTime"),
    );
    finding.tell(failed.and_then(|it| {
        Some(Step::of_object("job-failed", it.since?, format!("The Job failed: {}", it.reason), it.place()))
    }));
    let (why, fault) = last_failure(case, &pods, &mut finding)
        .or_else(|| gone_pod(case, job, is_late, &mut finding))
        .unwrap_or_else(|| match is_late {
            true => (
                Why::Deadline,
                format!("it ran past its deadline of {} s", job.get("spec.activeDeadlineSeconds").str()),
            ),
            false => (Why::PodsFail, Why::PodsFail.to_string()),
        });
    finding.title = format!("{} {}: {fault}", owner.told(), if failed.is_some() { "failed" } else { "keeps failing" });
    finding.because(why);
    if runs.len() > 1 {
        finding.say(format!("Its last {} runs have all failed.", runs.len()));
    }
    let is_old = failed.and_then(|failed| failed.since).is_some_and(|at| case.now() - at > HISTORY);
    if is_old || (is_platform(job.namespace()) && owner == own) {
        finding.severity = Severity::Info;
    }
    finding.affected = runs.iter().chain(&pods).map(|object| object.reference()).collect();
    finding.breaks(Need::Runs, [owner, own.clone()]);
    finding.needed([Need::Admitted], own.clone(), failed.and_then(|failed| failed.since));
    pods.iter().filter(|pod| pod.is_live()).for_each(|pod| finding.needed(Need::Runs, pod.reference(), case.now()));
    finding.advise(format!("See its pods' Events and logs in order: {}", command("timeline", &own)));
    finding.advise(
        "A Job that has failed is not tried again. Before you create it anew, check that it is safe to run twice.",
    );
    Some(finding)
}

/// How the last pod that failed ended.
fn last_failure(case: &Case, pods: &[Object], finding: &mut Finding) -> Option<(Why, String)> {
    let containers = pods.iter().rev().flat_map(|pod| pod.containers());
    let (container, exit) = containers.filter_map(|it| Some((it, it.last_exit()?))).find(|(_, exit)| exit.code != 0)?;
    let pod = container.pod.name();
    finding.say(format!(
        "Container {} of pod {pod} ended with exit code {} ({}).",
        container.name(),
        exit.code,
        exit.reason
    ));
    finding.cite([exit.place]);
    if container.was_oom_killed() {
        return Some((Why::PodsFail, "its pod runs out of memory".to_owned()));
    }
    let Some(words) = LastWords::of(case, container) else {
        let (pod, namespace) = (shell_word(pod), shell_word(container.pod.namespace()));
        finding.lacks(format!("The pod's log was not gathered. Ask for `oc logs {pod} -n {namespace}`."));
        let told = given(exit.message).map_or(format!("its pod exits with code {}", exit.code), innermost);
        return Some((Why::PodsFail, told));
    };
    finding.say(format!("Its log ends with \"{}\".", words.quoted()));
    finding.tell([words.step(container.name(), exit.finished.unwrap_or(case.now()))]);
    Some((Why::PodsFail, shorten(&words.quoted(), 100).into_owned()))
}

/// What the Events say of pods that the controller has deleted.
fn gone_pod(case: &Case, job: Object, is_late: bool, finding: &mut Finding) -> Option<(Why, String)> {
    let suffix = generated_suffix(JOB.name)?;
    let is_its_pod = |event: &Event| {
        &*event.object_kind == "Pod"
            && *event.object_namespace == *job.namespace()
            && event.object_name.strip_prefix(job.name()).is_some_and(|rest| suffix.is_match(rest.as_bytes()))
    };
    let reasons = ["FailedScheduling", "FailedMount", "Failed", "BackOff", "Scheduled", "Started"];
    let events = reasons.into_iter().flat_map(|reason| case.events_with(reason)).filter(is_its_pod).collect_vec();
    let has = |reason: &str| events.iter().any(|event| *event.reason == *reason);
    let is_telling = |event: &&Event| event.is_warning && (&*event.reason != "FailedScheduling" || !has("Scheduled"));
    let event =
        events.iter().filter(is_telling).max_by_key(|event| (&*event.reason != "BackOff", event.text().len()))?;
    (is_late && !has("Started")).then_some(())?;
    let said = quoted(regex!(r"\. (?:no new claims|preemption:)").split(event.text()).next().unwrap_or_default());
    finding.say(format!("Its pod {} never ran, and was deleted at the deadline: \"{said}\".", event.object_name));
    finding.tell(Step::of_events("pod-waiting", &[*event], format!("{}: {said}", event.reason)));
    if has("Scheduled") {
        return Some((Why::NeverRan, "its pod did not start before the deadline".to_owned()));
    }
    let selector = workload::template(job).get("spec.nodeSelector");
    let nodes = case.objects(kind::NODE);
    let is_unmet = !nodes.is_empty()
        && !nodes.iter().any(|node| selector.entries().all(|(key, value)| node.label(key).str() == value.str()));
    if selector.entries().next().is_some() {
        finding.say(format!(
            "It asks for a node with {}{}.",
            pairs(selector),
            if is_unmet { ", which none has" } else { "" }
        ));
        finding.cite([job.place_of(selector)]);
    }
    Some((Why::NeverRan, "its pod found no node before the deadline".to_owned()))
}
