//! What holds for every finding, whichever rule made it.

use foldhash::HashSet;
use regex::{Captures, regex};

use crate::case::{Case, ObjectRef, kind};
use crate::cluster::Need;
use crate::cluster::maintenance::Maintenance;
use crate::rules::common::{command, when};
use crate::rules::{Finding, Severity, Status};
use crate::time::{Span, Time};
use crate::wording::{inert, with_commands};

/// The kubelet's longest back-off. A pod that still failed would have shown it again by then.
const LONGEST_BACK_OFF: Span = Span::minutes(5);

/// Pods fail while an install or update brings up what they need. That is history once they are gone or well.
pub fn excuse_passing(case: &Case, maintenance: &Maintenance, finding: &mut Finding) {
    let Some((start, last)) = finding.start().zip(finding.last_sign()) else { return };
    let Some(work) = maintenance.at(start).filter(|work| last <= work.to) else { return };
    let is_about_pods = finding.broken.iter().any(|link| link.need == Need::Runs);
    if finding.status.is_over() || !is_about_pods || case.now() - last < LONGEST_BACK_OFF {
        return;
    }
    let is_gone_or_well = |pod: &ObjectRef| match case.resolve(pod) {
        Some(pod) => pod.when_true("Ready").is_some_and(|ready| ready.since.is_none_or(|since| since >= start)),
        None => case.objects_in(kind::POD, pod.namespace()).iter().any(|other| other.is("Ready")),
    };
    let pods = finding.affected.iter().chain([&finding.subject]).filter(|it| it.kind == kind::POD.name);
    if pods.map(is_gone_or_well).reduce(|all, this| all && this) == Some(true) {
        (finding.severity, finding.status, finding.ended) = (Severity::Info, Status::Resolved, Some(last));
        finding.title = format!("{}, during {}", finding.title, work.name());
        finding.say(format!("It began during {}, and its pods have since become ready or gone.", work.name()));
    }
}

pub fn finish(case: &Case, finding: &mut Finding) {
    finding.root = finding.root.take().or(finding.culprits.first().cloned());
    if finding.status == Status::Unknown {
        admit_unknown(case, finding);
    }
    if finding.severity > Severity::Info && finding.subject.kind != "Test" {
        point_to_why(case, finding);
    }
    // Only advice holds commands. Anywhere else a backtick came from the archive.
    let steps = finding.steps.iter_mut().map(|step| &mut step.text);
    let prose = [&mut finding.title, &mut finding.summary, &mut finding.reason.cause].into_iter();
    prose.chain(&mut finding.headline).chain(&mut finding.ruled_out).chain(steps).for_each(|text| *text = inert(text));
    if case.is_plain_kubernetes() || !case.clock.is_dated {
        for advice in finding.next_steps.iter_mut().chain(&mut finding.missing) {
            *advice = with_commands(advice, |command| without_made_up_years(case, &case.command(command)));
        }
    }
    finding.steps.sort_by_key(|step| step.at);
    for objects in [&mut finding.culprits, &mut finding.affected] {
        objects.sort();
        objects.dedup();
    }
    let mut cited: HashSet<_> = finding.steps.iter().flat_map(|step| step.evidence.iter().copied()).collect();
    finding.evidence.retain(|place| cited.insert(*place));
}

/// Where nothing gives a year, a command has its times as the logs do.
fn without_made_up_years(case: &Case, command: &str) -> String {
    let yearless = |found: &Captures| {
        let time = Time::parse(&found[0]).filter(|_| !case.clock.is_dated);
        time.map_or_else(|| found[0].to_owned(), |time| time.format("'%b %d %T'"))
    };
    regex!("[0-9]{4}-[0-9-]{5}T[0-9:]{8}Z").replace_all(command, yearless).into_owned()
}

fn admit_unknown(case: &Case, finding: &mut Finding) {
    let last = finding.last_sign().filter(|last| *last < case.now());
    finding.say(match last {
        Some(last) => {
            format!(
                "Its last sign is at {}, and nothing that was collected shows whether it has ended.",
                when(case, last)
            )
        }
        None => "Nothing that was collected shows whether it has ended.".to_owned(),
    });
}

fn point_to_why(case: &Case, finding: &mut Finding) {
    let why = command("why", finding.affected.first().filter(|it| it.kind != "Test").unwrap_or(&finding.subject));
    let end = finding.end().filter(|_| finding.status.is_over() && case.clock.is_dated);
    let around = end.map(|at| format!(" --around {}", at.format("%FT%TZ"))).unwrap_or_default();
    finding.advise(format!("Follow the chain of causes: {}{around}`", &why[..why.len() - 1]));
}
