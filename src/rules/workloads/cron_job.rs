use crate::cluster::workload::{CRON_JOB, JOB};
use crate::rules::common::last_words::LastWords;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "cronjob-stalled",
    summary: "A CronJob starts no more runs.",
    explanation: "\
Fires when the policy `Forbid` skips runs because one Job does not end, and quotes that Job's last log line. The Job must \
have run three times as long as any earlier one that succeeded, and have held up two runs or lasted 6 hours. It also \
fires when the controller reports that it cannot start a run, and has started none since. A suspended CronJob is left to `why`.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Blocked: "a run that does not end blocks the next ones",
    NotStarted: "the controller cannot start a run",
}

const SKIPPED_RUNS: u32 = 2;
/// Events expire, and a long period skips few runs.
const VERY_LONG: Span = Span::hours(6);
const REFUSALS: [&str; 6] = [
    "FailedNeedsStart",
    "TooManyMissedTimes",
    "MissSchedule",
    "InvalidSchedule",
    "UnparseableSchedule",
    "UnknownTimeZone",
];

fn check(case: &Case) -> Vec<Finding> {
    let running = case.objects(CRON_JOB).into_iter().filter(|it| !it.get("spec.suspend").is_true());
    running.filter_map(|cron| blocked(case, cron).or_else(|| not_started(case, cron))).collect()
}

fn blocked(case: &Case, cron: Object) -> Option<Finding> {
    let (own, policy) = (cron.reference(), cron.get("spec.concurrencyPolicy"));
    let active = cron.get("status.active").items().next().filter(|_| policy.str() == "Forbid")?;
    let job = ObjectRef::new(JOB.name, cron.namespace(), active.key("name").str());
    let started = case.resolve(&job).and_then(Object::created).or(cron.get("status.lastScheduleTime").time())?;
    let is_skip = |event: &Event| &*event.reason == "JobAlreadyActive" && event.last > Some(started);
    let skips = case.events_about(&own).into_iter().filter(is_skip).collect_vec();
    let earlier = case.objects_in(JOB, cron.namespace()).into_iter().filter(|it| it.owner().as_ref() == Some(&own));
    let usual = earlier.filter_map(|it| Some(it.get("status.completionTime").time()? - it.created()?)).max();
    let (age, skipped) = (case.now() - started, skips.iter().map(|event| event.count).sum::<u32>());
    (usual.is_none_or(|usual| age.0 > 3 * usual.0) && (skipped >= SKIPPED_RUNS || age >= VERY_LONG)).then_some(())?;
    let title = format!("{} skips its runs: Job {} does not end", own.told(), job.name);
    let mut finding = Finding::new(RULE.name, own.clone(), title, cron.place_of(policy));
    finding.because(Why::Blocked);
    finding.confidence = Confidence::Likely;
    let before = usual.map(|usual| format!(", where earlier runs took {usual} at most")).unwrap_or_default();
    finding.say(format!("Job {} has been running for {age}{before}.", job.name));
    finding.say("The concurrencyPolicy is Forbid, so no other run starts until it ends.");
    finding.tell([Step::of_object(
        "job-started",
        started,
        format!("Job {} started", job.name),
        cron.place_of(active.key("name")),
    )]);
    finding.tell(Step::of_events("run-skipped", &skips, "A run was skipped"));
    let pods =
        case.objects_in(kind::POD, cron.namespace()).into_iter().filter(|pod| pod.owner().as_ref() == Some(&job));
    for pod in pods.filter(|pod| pod.is_live()).take(1) {
        let last = |it: Container| {
            LastWords::of_run(case, (pod.namespace(), pod.name(), it.name()), crate::layout::Run::Current)
        };
        if let Some(words) = pod.containers().filter(|it| it.running_since().is_some()).find_map(last) {
            finding.say(format!("Its log ends with \"{}\".", words.quoted()));
            finding.cite([words.place]);
        }
        finding.needed([Need::Runs, Need::Reaches], pod.reference(), case.now());
    }
    finding.needed(Need::Admitted, job.clone(), case.now());
    finding.advise(format!("Find what the Job waits for, before you delete it: {}", command("timeline", &job)));
    finding.advise("Set activeDeadlineSeconds in the Job's template, so that a run that hangs is ended.");
    finding.breaks(Need::Runs, [own]);
    finding.accuse([job]);
    Some(finding)
}

fn not_started(case: &Case, cron: Object) -> Option<Finding> {
    let (own, scheduled) = (cron.reference(), cron.get("status.lastScheduleTime").time());
    let is_refusal = |event: &Event| REFUSALS.contains(&&*event.reason) && event.is_warning;
    let event = case.events_about(&own).into_iter().rfind(is_refusal)?;
    // The controller warns of missed times just before it starts the latest.
    let jobs = case.objects_in(JOB, cron.namespace()).into_iter().filter(|it| it.owner().as_ref() == Some(&own));
    let started = jobs.map(Object::created).chain([scheduled]).max().flatten();
    started.is_none_or(|started| event.last > Some(started + Span::minutes(1))).then_some(())?;
    let title = format!("{} starts no runs: {}", own.told(), event.reason);
    let mut finding = Finding::new(RULE.name, own.clone(), title, event.place);
    finding.because(Why::NotStarted);
    finding.say(format!("The controller says \"{}\".", quoted(event.text())));
    finding.say(
        started.map_or("It has never run.".to_owned(), |at| format!("Its last run started at {}.", when(case, at))),
    );
    finding.tell(Step::of_events("run-missed", &[event], quoted(event.text())));
    finding.advise(format!("Check its schedule, time zone and startingDeadlineSeconds: {}", command("describe", &own)));
    finding.breaks(Need::Runs, [own]);
    Some(finding)
}
