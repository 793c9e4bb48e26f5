//! Follows an operator's complaint to what it waits for, by the table `operator-error`.

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use crate::cluster::address::words;
use crate::cluster::operator::{self, operand};
use crate::cluster::{path, unwell, workload};
use crate::rules::prelude::*;

/// A pod that has been unready for less is being replaced, and is blamed only if the message names it.
const REPLACED_WITHIN: Span = Span::minutes(3);

/// One row of the table, and the objects that it means.
pub struct Clue<'a> {
    pub row: FieldList,
    pub suspects: Vec<Suspect<'a>>,
}

pub struct Suspect<'a> {
    pub reference: ObjectRef,
    /// What else a message may call it.
    aliases: Vec<String>,
    pub place: Option<Place>,
    /// Its own error, where the operator only sums that up.
    pub error: &'a str,
    is_passing: bool,
}

impl<'a> Suspect<'a> {
    fn new(reference: ObjectRef) -> Suspect<'a> {
        Suspect { reference, aliases: Vec::new(), place: None, error: "", is_passing: false }
    }

    fn of(object: Object<'a>, place: Place) -> Suspect<'a> {
        Suspect { place: Some(place), ..Suspect::new(object.reference()) }
    }

    /// Messages write `apiserver.openshift-apiserver` for a Deployment, and `routes.route.openshift.io` for an API.
    fn is_named_in(&self, message: &str) -> bool {
        let is_part = |word: &str, name: &str| {
            word.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'))
                || word.strip_suffix(name).is_some_and(|rest| rest.ends_with('.'))
        };
        words(message)
            .any(|word| word == self.reference.name || self.aliases.iter().any(|it| word == it || is_part(word, it)))
    }
}

impl Clue<'_> {
    pub fn needs(&self, object: &ObjectRef) -> Vec<Need> {
        let stated = self.row.get("need").split_whitespace();
        let stated =
            stated.filter_map(|need| Need::deserialize(StrDeserializer::<Error>::new(need)).ok()).collect_vec();
        if stated.is_empty() { vec![Need::of(&object.kind)] } else { stated }
    }

    pub fn blames(&self) -> bool {
        !self.row.get("noun").is_empty()
    }

    /// For a title: `node master-2 is not ready`.
    pub fn told(&self) -> String {
        match &self.suspects[..] {
            [only] if self.row.get("noun") == "pod" && only.reference.kind != "Pod" => {
                format!("{} {} lacks pods", only.reference.kind, only.reference.name)
            }
            _ if !self.blames() || !self.row.get("cause").ends_with("not ready") => self.row.get("cause").to_owned(),
            [only] => format!("{} {} is not ready", self.row.get("noun"), only.reference.name),
            many => format!("{} are not ready", count(many.len(), self.row.get("noun"))),
        }
    }
}

/// The deepest first.
pub fn clues<'a>(case: &'a Case, operator: Object<'a>, message: &str) -> Vec<Clue<'a>> {
    let clue = |row: FieldList| {
        let suspects = match ["kind", "namespace", "name"].map(|field| row.get(field)) {
            ["", ..] => vec![Suspect::new(operator.reference())],
            [kind, namespace, ""] => picked(ailing(case, operator, kind, namespace, &row), message, &row),
            [kind, namespace, name] => vec![Suspect::new(ObjectRef::new(kind, namespace, name))],
        };
        (!suspects.is_empty() || row.get("noun").is_empty()).then_some(Clue { row, suspects })
    };
    case.signatures().read_all("operator-error", message).filter_map(clue).collect()
}

/// Where the message names some, the others are a coincidence.
fn picked<'a>(ailing: Vec<Suspect<'a>>, message: &str, row: &FieldList) -> Vec<Suspect<'a>> {
    let (named, mut others): (Vec<_>, Vec<_>) = ailing.into_iter().partition(|it| it.is_named_in(message));
    others.retain(|it| !it.is_passing);
    if named.is_empty() && row.get("pick") != "named" { others } else { named }
}

fn ailing<'a>(case: &'a Case, operator: Object, kind: &str, namespace: &str, row: &FieldList) -> Vec<Suspect<'a>> {
    let namespaces = given(namespace).map_or_else(|| operand::namespaces(operator), |it| vec![it.to_owned()]);
    match kind {
        "Node" => nodes(case, row.get("pick") == "control-plane"),
        "Pod" => namespaces.iter().flat_map(|namespace| operands(case, namespace)).collect(),
        "MachineConfigPool" => {
            let pools = case.objects(kind::MACHINE_CONFIG_POOL).into_iter();
            pools.map(|it| Suspect { is_passing: !pool::is_degraded(it), ..Suspect::new(it.reference()) }).collect()
        }
        _ => {
            let homes = namespaces.iter().map(String::as_str).chain([""]).collect_vec();
            let kinds = case.kinds_named(kind).cartesian_product(homes);
            let objects = kinds.flat_map(|(kind, namespace)| case.objects_in(kind, namespace));
            objects.filter_map(|object| by_status(object, row.get("detail"))).collect()
        }
    }
}

/// A static-pod operator tells of unready nodes even where the Nodes were not gathered.
fn nodes<'a>(case: &'a Case, only_control_plane: bool) -> Vec<Suspect<'a>> {
    let down = case.objects(kind::NODE).into_iter().filter(|node| node.down().is_some());
    let down = down.filter(|node| !only_control_plane || node.is_control_plane()).map(Object::reference);
    let reports = complaints(case).into_iter().flat_map(|it| operator::unready_nodes_in(case, it.condition.message));
    down.chain(reports.map(|report| ObjectRef::node(report.get("node")))).sorted().dedup().map(Suspect::new).collect()
}

/// The unready pods of a namespace, and the workloads whose pods do not even exist.
fn operands<'a>(case: &'a Case, namespace: &str) -> Vec<Suspect<'a>> {
    let of_pod = |pod: Object<'a>| {
        let ready = pod.condition("Ready");
        let since = ready.and_then(|it| it.since).or(pod.created());
        Suspect {
            aliases: vec![pod.workload().name],
            is_passing: since.is_some_and(|since| case.now() - since < REPLACED_WITHIN),
            ..Suspect::of(pod, ready.map_or(pod.place(), Condition::place))
        }
    };
    let pods = unready_pods(case, namespace).map(of_pod).collect_vec();
    let workloads = workload::SERVING.into_iter().flat_map(|kind| case.objects_in(kind, namespace));
    let short = workloads.filter(|it| {
        let is_short = workload::readiness(*it).is_some_and(|(ready, wanted)| ready < wanted);
        it.is("ReplicaFailure") || (is_short && !pods.iter().any(|pod| pod.aliases[0] == it.name()))
    });
    let of_workload = |it: Object<'a>| Suspect {
        aliases: vec![it.name().to_owned()],
        is_passing: !it.is("ReplicaFailure") && workload::readiness(it).is_some_and(|(ready, _)| ready > 0),
        ..Suspect::of(it, it.when_true("ReplicaFailure").map_or(it.place(), Condition::place))
    };
    let short = short.map(of_workload).collect_vec();
    pods.into_iter().chain(short).collect()
}

fn by_status<'a>(object: Object<'a>, detail: &str) -> Option<Suspect<'a>> {
    if detail.is_empty() {
        let aliases = given(object.get("spec.group").str()).map(str::to_owned).into_iter().collect();
        return Some(Suspect { aliases, ..Suspect::of(object, unwell::of(object)?.place) });
    }
    let is_bad = |condition: &Value| {
        let is_good_news = matches!(condition.key("type").str(), "ImportSuccess" | "Published");
        condition.key("status").str() == if is_good_news { "False" } else { "True" }
    };
    let message = path::select(object.body(), detail).into_iter().find(is_bad)?.key("message");
    Some(Suspect { error: message.str(), ..Suspect::of(object, object.place_of(message)) })
}
