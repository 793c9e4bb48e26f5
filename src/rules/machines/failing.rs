use crate::case::names::generic;
use crate::case::text::TextLine;
use crate::cluster::change::field;
use crate::layout::Run;
use crate::parse::record::Level;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "machine-failing",
    summary: "Machines have failed, get no instance, never become nodes or cannot be removed.",
    explanation: "\
Reads the Machines of the Machine API and of Cluster API, and takes the error from their status, their BareMetalHost, their Events or the \
machine controller's log. A Machine in phase Failed is a finding at once. One without an instance is after 5 minutes if \
there is an error, and otherwise after 20, as is one whose instance has not joined or whose deletion is held up. \
Machines with one error are one finding, about their MachineSet if they share one.

Pods that wait for more nodes are its symptoms, and a certificate request that is not approved can be its cause.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    #[tables("known-error")]
    Failed: "the Machine has failed",
    NoInstance: "no instance is created",
    NotJoined: "the instance does not join the cluster",
    NotRemoved: "the Machine's removal is held up",
}

const KINDS: [Kind; 2] = [Kind::new("machine.openshift.io", "Machine"), Kind::new("cluster.x-k8s.io", "Machine")];
const BARE_METAL_HOST: Kind = Kind::new("metal3.io", "BareMetalHost");
/// The cloud's first answers are often passing errors.
const PATIENCE_WITH_ERROR: Span = Span::minutes(5);
/// A new machine boots twice and pulls its operating system before it joins.
const PATIENCE: Span = Span::minutes(20);
const SEARCHED_LINES: usize = 2000;

struct Stuck<'a> {
    machine: Object<'a>,
    stage: Why,
    since: Time,
    error: Option<(String, Place)>,
    known: FieldList,
}

fn check(case: &Case) -> Vec<Finding> {
    let logged = LazyCell::new(|| controller_errors(case));
    let stuck = KINDS.into_iter().flat_map(|kind| case.objects(kind)).filter_map(|machine| {
        let (stage, since) = stage(machine)?;
        let in_log = || {
            let line = logged.iter().rfind(|line| line.message.contains(machine.name()))?;
            Some((line.message.clone(), line.place))
        };
        // What kept an instance from being made is over once there is one.
        let error = (stage != Why::NotJoined).then(|| stated_error(case, machine, since).or_else(in_log)).flatten();
        let is_overdue = match (stage, &error) {
            (Why::Failed, _) => true,
            (Why::NoInstance, Some(_)) => case.now() - since >= PATIENCE_WITH_ERROR,
            (Why::NotRemoved, None) => false,
            _ => case.now() - since >= PATIENCE,
        };
        let known = error.as_ref().and_then(|(error, _)| case.read("known-error", error)).unwrap_or_default();
        is_overdue.then_some(Stuck { machine, stage, since, error, known })
    });
    let alike = group_by(stuck, |it| (it.stage == Why::NotRemoved, it.sort_of_error()));
    alike.values().filter_map(|stuck| finding(case, stuck)).collect()
}

/// Where a Machine that is not simply running has got to, and since when.
fn stage(machine: Object) -> Option<(Why, Time)> {
    let (created, updated) = (machine.created()?, machine.get("status.lastUpdated").time());
    let made = machine.when_true("InstanceExists").and_then(|exists| exists.since);
    Some(match (machine.deleted(), machine.phase()) {
        (Some(deleted), _) => (Why::NotRemoved, deleted),
        (None, "Failed") => (Why::Failed, updated.unwrap_or(created)),
        _ if machine.get("status.nodeRef").exists() => return None,
        (None, "Provisioned") => (Why::NotJoined, made.unwrap_or(created)),
        (None, "" | "Pending" | "Provisioning") => (Why::NoInstance, created),
        _ => return None,
    })
}

fn stated_error(case: &Case, machine: Object, since: Time) -> Option<(String, Place)> {
    let fields = ["status.errorMessage", "status.failureMessage"].map(|path| machine.get(path));
    let conditions = ["status.providerStatus.conditions", "status.conditions"].map(|path| machine.get(path).items());
    let failed = conditions.into_iter().flatten().filter(|condition| {
        let [status, reason] = ["status", "reason"].map(|key| condition.key(key).str());
        // Every Machine without an instance says that it has none.
        reason.ends_with("Failed") || status == "False" && reason != "InstanceNotCreated"
    });
    let stated = fields.into_iter().chain(failed.map(|it| it.key("message"))).find(|text| !text.str().is_empty());
    let of_host = || {
        let is_own = |host: &Object| host.get("spec.consumerRef.name").str() == machine.name();
        let host = case.objects_in(BARE_METAL_HOST, machine.namespace()).into_iter().find(is_own)?;
        Some((given(host.get("status.errorMessage").str())?.to_owned(), host.cite("status.errorMessage")))
    };
    stated.map(|text| (text.str().to_owned(), machine.place_of(text))).or_else(of_host).or_else(|| {
        let events = case.events_about(&machine.reference());
        let event = events.into_iter().rfind(|event| event.is_warning && event.last >= Some(since))?;
        Some((event.text().to_owned(), event.place))
    })
}

fn controller_errors(case: &Case) -> Vec<TextLine> {
    let pods = case.objects_in(kind::POD, "openshift-machine-api").into_iter();
    let logs =
        pods.filter_map(|pod| case.container_log(pod.namespace(), pod.name(), "machine-controller", Run::Current));
    logs.flat_map(|log| log.tail(SEARCHED_LINES)).filter(|line| line.level >= Level::Error).collect()
}

impl Stuck<'_> {
    /// The same for Machines that fail alike.
    fn sort_of_error(&self) -> String {
        match (&self.error, given(self.known.get("word"))) {
            (_, Some(word)) => word.to_owned(),
            (Some((error, _)), None) => generic(&innermost(&error.replace(self.machine.name(), ""))),
            (None, None) => self.stage.to_string(),
        }
    }
}

fn finding(case: &Case, stuck: &[Stuck]) -> Option<Finding> {
    let lead = stuck.iter().min_by_key(|it| it.since)?;
    let (machine, name) = (lead.machine, lead.machine.name());
    let sets: BTreeSet<_> = stuck.iter().filter_map(|it| it.machine.owner()).collect();
    let subject = match sets.iter().exactly_one() {
        _ if stuck.len() == 1 => machine.reference(),
        Ok(set) => set.clone(),
        Err(_) => ObjectRef::component("machine-api"),
    };
    let who = match stuck.len() {
        1 => format!("Machine {name}"),
        many if sets.contains(&subject) => format!("{many} Machines of {} {}", subject.kind, subject.name),
        many => count(many, "Machine"),
    };
    let has = if stuck.len() == 1 { "has" } else { "have" };
    let (state, story) = match lead.stage {
        Why::Failed => (format!("{has} failed"), "has been in phase Failed"),
        Why::NoInstance => (format!("{has} no instance"), "has been waiting for its instance"),
        Why::NotJoined => (format!("{has} not joined the cluster"), "has had an instance but no Node"),
        Why::NotRemoved => ("cannot be removed".to_owned(), "has been waiting to be removed"),
    };
    let missing =
        given(lead.known.get("kind")).map(|it| ObjectRef::new(it, machine.namespace(), lead.known.get("name")));
    let because = match (&missing, given(lead.known.get("cause")), &lead.error) {
        (Some(missing), ..) => format!("{} does not exist", missing.told()),
        (None, Some(cause), _) => cause.to_owned(),
        (None, None, error) => error.as_ref().map(|(error, _)| innermost(error)).unwrap_or_default(),
    };
    let mut finding = Finding::new(
        RULE.name,
        subject,
        format!("{who} {state}{}", after(": ", because)),
        machine.cite("status.phase"),
    );
    finding.because(Reason::read(&lead.known).unwrap_or(lead.stage.into()));
    (finding.began, finding.episode) = (Some(lead.since), lead.sort_of_error());
    finding.say(format!("Machine {name} {story} {}.", lasting(case, lead.since)));
    if let Some((error, place)) = &lead.error {
        finding.say(format!("The error is \"{}\".", abridged(error)));
        finding.cite([*place]);
    }
    if matches!(lead.stage, Why::Failed | Why::NoInstance) && lead.known.get("word").is_empty() {
        compare_with_running(case, machine, &mut finding);
    }
    if stuck.len() > 1 {
        let others = stuck.iter().map(|it| it.machine.name()).filter(|other| *other != name);
        finding.say(format!("The same goes for {}.", list(others, TOLD)));
    }
    for it in stuck.iter().take(TOLD) {
        let text = format!("Machine {} {story} since this time", it.machine.name());
        finding.tell([Step::of_object("machine-stuck", it.since, text, it.machine.cite("status.phase"))]);
    }
    finding.affected = stuck.iter().map(|it| it.machine.reference()).collect();
    finding.accuse(missing);
    link(case, stuck, sets, &mut finding);
    advise(lead, &mut finding);
    Some(finding)
}

/// A MachineSet is usually a copy of another, so what differs from the most alike Machine that works is suspect.
fn compare_with_running(case: &Case, machine: Object, finding: &mut Finding) {
    let spec = |machine: Object| field::json(machine.get("spec.providerSpec.value"));
    let running = case.objects_in(machine.kind, machine.namespace()).into_iter().filter(|it| it.phase() == "Running");
    let compared = running.map(|other| (field::differences("", &spec(other), &spec(machine)), other));
    let Some((mut fields, other)) = compared.min_by_key(|(fields, _)| fields.len()) else { return };
    fields.sort_by_key(|field| !regex!("(?i)region|location|datacenter").is_match(&field.path));
    if !fields.is_empty() {
        let told = list(fields.iter().map(|field| field.told()), TOLD);
        finding.say(format!("Its providerSpec differs from that of {}, which runs: {told}.", other.name()));
        finding.cite([machine.cite("spec.providerSpec")]);
    }
}

fn link(case: &Case, stuck: &[Stuck], sets: BTreeSet<ObjectRef>, finding: &mut Finding) {
    finding.breaks(Need::Runs, finding.affected.clone().into_iter().chain(sets));
    finding.breaks(Need::Reconciled, finding.affected.clone());
    finding.culprits.clone().into_iter().for_each(|missing| finding.needed(Need::Exists, missing, case.now()));
    let stages: BTreeSet<_> = stuck.iter().map(|it| it.stage).collect();
    if !stages.contains(&Why::NotRemoved) {
        finding.breaks(Need::Exists, [super::new_nodes()]);
    }
    let failed = stuck.iter().filter(|it| it.stage == Why::Failed);
    let nodes = failed.filter_map(|it| given(it.machine.get("status.nodeRef.name").str()));
    finding.breaks(Need::Unhindered, nodes.map(ObjectRef::node));
    if stages.contains(&Why::NotJoined) {
        let pending = case.unparsed_objects(kind::CSR).into_iter().filter(|request| request.condition_count() == 0);
        pending.for_each(|request| finding.needed(Need::Credentials, request.reference(), case.now()));
        // A host that is not yet a Node is known only by the name in its journal.
        stuck.iter().for_each(|it| finding.needed(Need::Unhindered, ObjectRef::node(it.machine.name()), case.now()));
    }
    if stuck.iter().all(|it| it.stage == Why::NoInstance && it.error.is_none()) {
        let controllers = unready_pods(case, "openshift-machine-api").filter(|it| it.name().contains("controllers"));
        controllers.for_each(|pod| finding.needed(Need::Runs, pod.reference(), case.now()));
    }
}

fn advise(lead: &Stuck, finding: &mut Finding) {
    let usual = match lead.stage {
        Why::NotJoined => {
            "Look for a certificate request that waits for approval, then read the instance's console: it must fetch \
             its Ignition file from port 22623 and pull its images"
        }
        Why::NotRemoved => {
            "Deal with what the error names: a pod that cannot be evicted, a lifecycle hook or the cloud"
        }
        _ => "Compare the MachineSet's providerSpec with what the cloud has",
    };
    let advice = given(lead.known.get("advice")).unwrap_or(usual);
    finding.advise(format!("{advice}: {}", command("describe", &lead.machine.reference())));
    let is_master = lead.machine.label("machine.openshift.io/cluster-api-machine-role").str() == "master";
    finding.advise(match lead.stage {
        _ if is_master => {
            "Do not delete a control-plane Machine before you have checked etcd's members and taken a backup."
        }
        Why::Failed => {
            "A failed Machine is not tried again. Once the cause is gone, delete it, and its MachineSet makes another."
        }
        Why::NotRemoved => "Do not strip the Machine's finalizer: its instance would stay behind.",
        _ => "Do not delete the Machines before the cause is gone: their replacements fail the same way.",
    });
}
