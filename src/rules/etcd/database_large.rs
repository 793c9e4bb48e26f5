use bytesize::ByteSize;

use super::alarm::Alarm;
use crate::cluster::etcd::{self, Members, reported};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "etcd-database-large",
    summary: "etcd's database is close to its quota, or has reached it.",
    explanation: "\
Compares each member's database size in `etcd_info` with the quota: the one that etcd reports, else the one in its \
pod, else OpenShift's 8 GiB. It is a warning from 75%, and critical from 85%, as in OpenShift's alert, or while a NOSPACE alarm is raised.

The finding says whether defragmenting would help, from the share of the file that is in use, and names the kind of \
object that there is most of if it makes up half of all.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { Fragmented: "the database is fragmented", TooMuchStored: "too much is stored" }

const OPENSHIFT_QUOTA: u64 = 8 << 30;
const LARGE_PERCENT: u64 = 75;
const NEARLY_FULL_PERCENT: u64 = 85;
/// OpenShift's own defragmenter acts from 45% of free pages.
const FRAGMENTED_BELOW_PERCENT: u64 = 55;

fn bytes(value: Value) -> Option<u64> {
    value.str().parse().ok().filter(|bytes| *bytes > 0)
}

fn percent(part: u64, whole: u64) -> u64 {
    part.saturating_mul(100) / whole.max(1)
}

fn configured_quota(case: &Case) -> Option<u64> {
    let mut containers = etcd::pods(case).map(|pod| pod.get("spec.containers").find("name", "etcd"));
    containers.find_map(|container| {
        let mut words = container.key("command").items().chain(container.key("args").items());
        let flag = words.find_map(|word| word.str().strip_prefix("--quota-backend-bytes=")?.parse().ok());
        flag.or(bytes(container.key("env").find("name", "ETCD_QUOTA_BACKEND_BYTES").key("value")))
    })
}

fn check(case: &Case) -> Vec<Finding> {
    finding(case).into_iter().collect()
}

fn finding(case: &Case) -> Option<Finding> {
    let sized =
        reported(case, "Status").filter_map(|(file, entry)| Some((bytes(entry.get("Status.dbSize"))?, file, entry)));
    let sized = sized.collect_vec();
    let &(size, file, largest) = sized.iter().max_by_key(|(size, ..)| *size)?;
    let known_quota = bytes(largest.get("Status.dbSizeQuota")).or_else(|| configured_quota(case));
    let quota = known_quota.unwrap_or(OPENSHIFT_QUOTA);
    let alarm = Alarm::NoSpace.raised(case).first().map(|(_, place)| *place);
    let share = percent(size, quota);
    if share < LARGE_PERCENT && alarm.is_none() {
        return None;
    }
    let title = match alarm {
        Some(_) => "etcd has raised its NOSPACE alarm, and refuses writes".to_owned(),
        None => format!("etcd's database is at {share}% of its quota"),
    };
    let place = case.place_in(file, largest.get("Status.dbSize"));
    let mut finding = Finding::new(RULE.name, ObjectRef::component("etcd"), title, place);
    if alarm.is_some() || share >= NEARLY_FULL_PERCENT {
        finding.severity = Severity::Critical;
    }
    finding.cite(alarm);
    finding.say(format!("The largest member's database takes {} of the {} allowed.", ByteSize(size), ByteSize(quota)));
    finding.say(match alarm {
        Some(_) => "Until the alarm is cleared the cluster can only read and delete.",
        None => "At the quota etcd refuses all writes, and the cluster can only read and delete.",
    });
    let in_use = bytes(largest.get("Status.dbSizeInUse"));
    let is_fragmented = in_use.is_some_and(|in_use| percent(in_use, size) < FRAGMENTED_BELOW_PERCENT);
    finding.because(if is_fragmented { Why::Fragmented } else { Why::TooMuchStored });
    match in_use.map(ByteSize) {
        Some(in_use) if is_fragmented => {
            finding.say(format!("Only {in_use} is in use, so defragmenting frees most of it."))
        }
        Some(in_use) => finding.rule_out(format!("Defragmenting alone will not do: {in_use} is in use.")),
        None => {}
    }
    if let Some((kind, number, place)) = etcd::dominant_kind(case) {
        finding.say(format!("Most of its objects are {kind}: {number} of them."));
        finding.evidence.push(place);
    }
    let members = Members::of(case);
    for (size, file, entry) in sized {
        let text = format!("The database of {} takes {}", members.name(entry.key("Endpoint").str()), ByteSize(size));
        let place = case.place_in(file, entry.get("Status.dbSize"));
        finding.steps.push(Step::new("database-size", source::ETCD_INFO, case.now(), text, place));
    }
    finding.breaks(Need::Disk, [finding.subject.clone()]);
    finding.needed([Need::Writable, Need::Disk], finding.subject.clone(), None);
    finding.needed(Need::Reconciled, ObjectRef::component(source::CONTROLLER_MANAGER), None);
    finding.advise("Take a backup.");
    if !is_fragmented {
        finding.advise("Stop whatever creates the objects, and delete them in batches.");
    }
    if alarm.is_some() {
        finding.advise("Compact by hand, since the API server cannot while the alarm stands: `etcdctl compact REVISION`, with the revision that `etcdctl endpoint status -w json` gives.");
    }
    finding.advise("Defragment one member at a time, the leader last: `etcdctl defrag`");
    if alarm.is_some() {
        finding.advise("Once all are under the quota, clear the alarm: `etcdctl alarm disarm`");
    }
    finding.advise("Do not defragment all members together: each stops serving meanwhile.");
    finding.advise("Do not only raise the quota.");
    if known_quota.is_none() {
        finding.lacks("Nothing in the case states the quota, so OpenShift's default is assumed.");
    }
    Some(finding)
}
