use super::surroundings::Surroundings;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "test-failed",
    summary: "A test failed or flaked.",
    explanation: "\
Reads Ginkgo v1 and v2, openshift-tests and JUnit. A test is one finding, however often they repeat it, with its message, \
its namespaces, the warnings there and what happened to nodes while it ran.

It is linked to a cause only where its message points there: to a refusal that it quotes, to its namespace if it gave up \
on the deletion, to the API server or etcd if it shows their errors, and to the faults of pods in its namespace if it \
names the pod or timed out. A fault that merely coincides is not blamed.

A failure is a warning that stays active. A flake, which is a test that both fails and passes in one run, is \
information, and so is the failure of an informing test. More than 5 flakes are one finding that lists them all.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Webhook: "a webhook could not be called",
    Admission: "admission refused it",
    Rbac: "RBAC refused it",
    NamespaceDeletion: "its namespace was not deleted in time",
    EtcdFull: "etcd is full",
    Etcd: "etcd did not answer",
    Api: "the API server did not answer",
    AggregatedApi: "an aggregated API did not answer",
    Conversion: "a conversion webhook failed",
    Upgrade: "the upgrade did not finish",
    Timeout: "it timed out",
    Check: "one of its checks failed",
    Flakes: "flakes",
}

const FLAKES_TOLD: usize = 5;

fn check(case: &Case) -> Vec<Finding> {
    let with = |outcome| case.tests().iter().filter(|test| test.outcome == outcome).collect_vec();
    let (mut told, mut flakes) = (with(Outcome::Failed), with(Outcome::Flaked));
    told.extend(with(Outcome::Informing));
    if flakes.len() <= FLAKES_TOLD {
        told.append(&mut flakes);
    }
    if told.is_empty() && flakes.is_empty() {
        return Vec::new();
    }
    let surroundings = Surroundings::of(case);
    told.into_iter().map(|test| finding(case, test, &surroundings)).chain(many_flakes(&flakes)).collect()
}

/// The name without the tags that end it.
fn short_name(test: &Test) -> String {
    let mut name = test.name.as_str();
    while let Some((rest, _)) =
        name.strip_suffix(']').and_then(|name| name.rsplit_once('[')).filter(|(rest, _)| !rest.trim().is_empty())
    {
        name = rest.trim_end();
    }
    shorten(name, 140).into_owned()
}

fn message(test: &Test, most: usize) -> String {
    shorten(test.message.split_whitespace().join(" ").trim_end_matches('.'), most).into_owned()
}

fn finding(case: &Case, test: &Test, surroundings: &Surroundings) -> Finding {
    let (what, excuse) = match test.outcome {
        Outcome::Flaked => {
            ("Test flaked", Some("It also passed in the same run, so it is a flake and did not fail the run."))
        }
        Outcome::Informing => ("Informing test failed", Some("It is only on trial, so it did not fail the run.")),
        _ => ("Test failed", None),
    };
    let title = format!("{what}: {}", short_name(test));
    let mut finding = Finding::new(RULE.name, test.reference(), title, test.message_place.unwrap_or(test.place));
    if excuse.is_some() {
        (finding.severity, finding.status) = (Severity::Info, Status::Resolved);
    }
    finding.evidence.push(test.place);
    finding.affected = test.namespaces.iter().map(|namespace| ObjectRef::global("Namespace", namespace)).collect();
    (finding.anchor, finding.began, finding.ended) = (test.failed_at, test.start, test.end);

    finding.say(match message(test, 400).as_str() {
        "" => "The test failed, and its output does not say why.".to_owned(),
        message => format!("The test failed with \"{message}\"."),
    });
    let took = test.took.filter(|took| took.0 > 0).map(|took| format!(" for {took}")).unwrap_or_default();
    match test.namespaces.len() {
        0 => finding.say(format!("It ran{took}, and its output names no namespace of its own.")),
        1 => finding.say(format!("It ran{took} in namespace {}.", list(&test.namespaces, 3))),
        _ => finding.say(format!("It ran{took} in namespaces {}.", list(&test.namespaces, 3))),
    }
    excuse.into_iter().for_each(|excuse| finding.say(excuse));
    let why = accuse(case, test, surroundings, &mut finding);
    finding.because(why);
    tell_surroundings(test, surroundings, &mut finding);
    advise(test, &mut finding);
    finding
}

/// Says what the test needed, by its message, and says what that is.
fn accuse(case: &Case, test: &Test, surroundings: &Surroundings, finding: &mut Finding) -> Why {
    let at = test.failed_at.unwrap_or(case.now());
    // The rules about refusals know best whether a refusal failed this test, and offer the test if so.
    finding.needed([Need::Admitted, Need::Allowed], test.reference(), at);
    let text = test.error();
    let refusals =
        [("webhook-call-failed", Why::Webhook), ("admission-refused", Why::Admission), ("access-refused", Why::Rbac)];
    if let Some((_, cause)) = refusals.into_iter().find(|(signature, _)| case.read(signature, &text).is_some()) {
        return cause;
    }
    let shown = case.read("test-failure-shows", &text).unwrap_or_default();
    let (needs, object, cause): (&[Need], _, _) = match shown.get("shows") {
        "deletion" => (&[Need::Gone], ObjectRef::global("Namespace", shown.get("namespace")), Why::NamespaceDeletion),
        "etcd-full" => (&[Need::Writable], ObjectRef::component(source::ETCD), Why::EtcdFull),
        "etcd" => (&[Need::Speed, Need::Member], ObjectRef::component(source::ETCD), Why::Etcd),
        "api" => (&[Need::Serves], ObjectRef::component(source::API_SERVER), Why::Api),
        "discovery" => {
            (&[Need::Serves], ObjectRef::global("APIService", &api_service_name(shown.get("api"))), Why::AggregatedApi)
        }
        "conversion" => (
            &[Need::Serves],
            ObjectRef::global("CustomResourceDefinition", &crd_name(case, shown.get("group"), shown.get("kind"))),
            Why::Conversion,
        ),
        "upgrade" => (&[Need::Updated], ObjectRef::global("ClusterVersion", "version"), Why::Upgrade),
        shows => {
            let is_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
            let (pods, words) = (surroundings.pods(test), text.split(|c| !is_name(c)).collect_vec());
            let named = pods.iter().filter(|pod| words.contains(&&*pod.name)).cloned().collect_vec();
            let waited_for = if named.is_empty() && shows == "timeout" { pods } else { named };
            waited_for.into_iter().for_each(|pod| finding.needed(Need::Runs, pod, at));
            return if shows == "timeout" { Why::Timeout } else { Why::Check };
        }
    };
    finding.needed(needs, object, at);
    cause
}

fn tell_surroundings(test: &Test, surroundings: &Surroundings, finding: &mut Finding) {
    let (Some(start), Some(failed_at)) = (test.start, test.failed_at) else {
        finding
            .lacks("Its result has no time, so it cannot be set beside the cluster's logs. Add the run's build log.");
        return;
    };
    let (warnings, nodes) = (surroundings.warnings(test), surroundings.node_trouble(test));
    if let Some(warning) = warnings.first() {
        finding.say(format!("Meanwhile the cluster warned of {}.", warning.text.trim_end_matches('.')));
    }
    if !nodes.is_empty() {
        finding.say("A node was in trouble while it ran, which may be chance.");
    }
    let failure = match message(test, 120).as_str() {
        "" => "Failed".to_owned(),
        message => format!("Failed: {message}"),
    };
    if start < failed_at {
        finding.steps.push(Step::new("test-started", source::TEST, start, "Test started", test.place));
    }
    finding.steps.push(Step::new(
        "test-failed",
        source::TEST,
        failed_at,
        failure,
        test.message_place.unwrap_or(test.place),
    ));
    finding.tell(warnings.into_iter().chain(nodes).chain(surroundings.teardown(test)));
    if !surroundings.is_covered(test) {
        finding.lacks("No log of the cluster covers the time at which it failed. Add the run's must-gather.");
    }
}

/// A piece of its message or name that stands so in the output. Ginkgo puts marks into a name, and JUnit escapes both.
fn as_written(test: &Test) -> String {
    let is_escaped = |c: char| "\"'&<>\t…".contains(c);
    let of_message = test.message.lines().take(1).flat_map(|line| line.split(is_escaped));
    let of_name = test.name.split(|c| is_escaped(c) || c == ' ');
    of_message.chain(of_name).max_by_key(|piece| piece.len()).unwrap_or_default().trim().chars().take(60).collect()
}

fn advise(test: &Test, finding: &mut Finding) {
    finding.advise(match finding.affected.first() {
        Some(namespace) => format!("See all that happened in its namespace: {}", command("timeline", namespace)),
        None => format!("See where else it shows: `mustread grep -F -- {}`", shell_word(&as_written(test))),
    });
    if test.outcome == Outcome::Failed {
        finding.advise("Do not skip the test or retry it until it passes before its cause is known.");
    }
}

fn many_flakes(flakes: &[&Test]) -> Option<Finding> {
    let place = |test: &Test| test.message_place.unwrap_or(test.place);
    let title = format!("{} flaked", count(flakes.len(), "test"));
    let mut finding = Finding::new(RULE.name, ObjectRef::global("Test", "flaky tests"), title, place(flakes.first()?));
    (finding.severity, finding.status) = (Severity::Info, Status::Resolved);
    finding.because(Why::Flakes);
    finding.affected = flakes.iter().map(|test| test.reference()).collect();
    finding.cite(flakes.iter().take(FLAKES_TOLD).map(|test| place(test)));
    finding.began = flakes.iter().filter_map(|test| test.start).min();
    finding.ended = flakes.iter().filter_map(|test| test.end).max();
    finding.say("Each of these both failed and passed in one run, so none of them failed the run.");
    let groups = flakes.iter().filter_map(|test| Some(test.name.strip_prefix('[')?.split_once(']')?.0)).counts();
    let groups = groups.into_iter().sorted_by_key(|(group, flakes)| (Reverse(*flakes), *group));
    match list(groups.map(|(group, flakes)| format!("{flakes} of {group}")), 4).as_str() {
        "" => finding.say("They are listed as affected."),
        groups => finding.say(format!("They are {groups}.")),
    }
    finding.advise("Look at the failed tests first. `mustread analyze -o json` lists every flake as affected.");
    Some(finding)
}
