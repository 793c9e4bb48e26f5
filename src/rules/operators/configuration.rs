use super::complaint::without_controller;
use crate::cluster::address::words;
use crate::cluster::operator::{self, operand};
use crate::cluster::path;
use crate::cluster::setting::{self, Setting};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "configuration-failing",
    summary: "A setting of the cluster keeps one or more operators from working.",
    explanation: "\
Reads the complaints of cluster operators, and the errors that their pods began to log with them, for errors that are \
about a setting: the proxy, an identity provider, a custom route, the registry's storage, the configuration of \
monitoring or of the network, the pull secret, or a Secret or ConfigMap that a setting names. It cites the setting, and \
all operators that fail on it are its symptoms.

A rejected certificate is left to `certificate-invalid`, and a DNS server that does not answer to `dns-failing`. A \
complaint that is only part of a rollout does not count.",
    tested_on: &[TestedOn::Constructed],
    reasons: Reasons { own: &[], tables: &["configuration-error"] },
    check,
};

pub struct Fault<'a> {
    pub row: FieldList,
    complaint: Complaint<'a>,
    reference: ObjectRef,
    object: Option<Object<'a>>,
    error: String,
    place: Place,
    /// The pod that logged the error, if it is not in the operator's message.
    writer: Option<Object<'a>>,
}

fn check(case: &Case) -> Vec<Finding> {
    let lasting = complaints(case).into_iter().chain(operator::stalled(case)).filter(|it| !it.is_part_of_rollout(case));
    let faults = lasting.unique_by(|it| it.operator.name()).filter_map(|it| fault_of(case, it));
    let alike = group_by(faults, |fault| (fault.reference.clone(), fault.row.get("word").to_owned()));
    alike.values().filter_map(|faults| finding(case, faults)).collect()
}

/// The setting that an operator's messages, or else its pods' errors, are about.
pub fn fault_of<'a>(case: &'a Case, complaint: Complaint<'a>) -> Option<Fault<'a>> {
    let degraded = complaint.operator.when_true("Degraded");
    let conditions = [complaint.condition].into_iter().chain(degraded);
    let mut lines = conditions.flat_map(|it| it.message.lines().map(move |line| (line, it.place())));
    lines.find_map(|(line, place)| read(case, complaint, line, place)).or_else(|| {
        operand::logged_errors(case, complaint).into_iter().find_map(|logged| {
            Some(Fault { writer: Some(logged.pod), ..read(case, complaint, &logged.text, logged.place)? })
        })
    })
}

fn read<'a>(case: &'a Case, complaint: Complaint<'a>, error: &str, place: Place) -> Option<Fault<'a>> {
    let is_dns_down = case.read("dns-lookup-error", error).is_some_and(|it| it.get("error") != "no such host");
    if is_dns_down || case.read("certificate-rejected", error).is_some() {
        return None;
    }
    case.signatures().read_all("configuration-error", error).find_map(|row| {
        let [group, kind, namespace, name] = ["group", "kind", "namespace", "name"].map(|field| row.get(field));
        let reference = ObjectRef::new(kind, namespace, given(name).unwrap_or("cluster"));
        let object = case.object(Kind::new(group, kind), namespace, &reference.name);
        let is_set = object.is_some_and(|it| !path::select(it.body(), row.get("field")).is_empty());
        let error = without_controller(error).to_owned();
        (is_set || row.get("if_set").is_empty()).then_some(Fault {
            row,
            complaint,
            reference,
            object,
            error,
            place,
            writer: None,
        })
    })
}

fn finding(case: &Case, faults: &[Fault]) -> Option<Finding> {
    let lead = faults.iter().min_by_key(|fault| fault.writer.is_some())?;
    let reason = Reason::read(&lead.row)?;
    let provider = setting::providers(case).into_iter().find(|it| it.name() == lead.row.get("provider"));
    let cause = reason.cause.replace(
        "an identity provider",
        &provider.map_or("an identity provider".to_owned(), |it| format!("identity provider {}", it.name())),
    );
    let title = format!("{}: {cause}", lead.reference.told());
    let mut finding = Finding::new(RULE.name, lead.reference.clone(), title, lead.place);
    finding.episode = reason.word.clone();
    finding.because(reason);
    let operators = list(faults.iter().map(|fault| fault.complaint.operator.name()), TOLD);
    let (noun, verb) = if faults.len() == 1 { ("Operator", "fails") } else { ("Operators", "fail") };
    finding.say(match lead.writer {
        Some(pod) => format!("{noun} {operators} {verb}, and pod {} logs \"{}\".", pod.name(), abridged(&lead.error)),
        None => format!("{noun} {operators} {verb} on this setting with \"{}\".", abridged(&lead.error)),
    });
    finding.tell(faults.iter().take(TOLD).filter_map(|fault| fault.complaint.step()));
    finding.cite(provider.map(setting::Provider::place));
    tell_setting(lead, &mut finding);
    let is_named =
        |it: &Setting| it.config.reference() == lead.reference && words(&lead.error).contains(&it.target.name.as_str());
    finding.accuse([lead.reference.clone()]);
    for named in setting::all(case).into_iter().filter(is_named).take(1) {
        let state = if case.lacks(&named.target) { ", and does not exist" } else { "" };
        finding.say(format!("{} is {}{state}.", named.target.told(), named.role));
        finding.cite([named.place]);
        finding.accuse([named.target]);
    }
    finding.affected = faults.iter().map(|fault| fault.complaint.operator.reference()).collect();
    finding.breaks(Need::Reconciled, finding.affected.clone());
    finding.breaks(Need::Serves, [lead.reference.clone()]);
    finding.breaks(Need::Reaches, faults.iter().filter_map(|fault| Some(fault.writer?.reference())));
    if lead.writer.is_some() {
        finding.confidence = Confidence::Likely;
    }
    finding.advise(format!("{}.", lead.row.get("advice")));
    finding.next_steps.extend(lead.object.map(|object| {
        let group = after(".", object.kind.group);
        let qualified = ObjectRef { kind: format!("{}{group}", object.kind.name), ..object.reference() };
        format!("Read the setting: {}", command("describe", &qualified))
    }));
    finding.advise("Do not edit what the operator generates from this setting: it would be put back.");
    Some(finding)
}

fn tell_setting(fault: &Fault, finding: &mut Finding) {
    let Some(object) = fault.object else {
        return finding.lacks(format!("{} was not collected.", fault.reference.told()));
    };
    let field = fault.row.get("field");
    let Some(value) = path::select(object.body(), field).pop().filter(|_| !field.is_empty()) else { return };
    finding.cite([object.place_of(value)]);
    if !value.str().is_empty() && !value.str().contains('\n') && field.starts_with("spec.") {
        // A proxy's address may hold a password.
        let shown = regex!("://.*@").replace(value.str(), "://");
        finding.say(format!("Its {field} is {}.", shorten(&shown, 160)));
    }
}
