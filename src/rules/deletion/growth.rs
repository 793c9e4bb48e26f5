//! What both kinds of pile-up share: finding crowded objects, their rate of growth, and who writes to them.

use std::cell::OnceCell;

use crate::rules::prelude::*;

/// One object's entries that repeat.
pub struct Pile<'a> {
    pub object: Object<'a>,
    /// What repeats, without whatever differs between objects.
    pub pattern: String,
    pub size: usize,
}

/// The piles in objects of any kind that pass `is_crowded`, which must not parse them. Those of one kind and pattern
/// are one controller's work, and come together with the largest first.
pub fn piles<'a>(
    case: &'a Case,
    is_crowded: impl Fn(Object) -> bool,
    pile_in: impl Fn(Object<'a>) -> Option<Pile<'a>>,
) -> impl Iterator<Item = Vec<Pile<'a>>> {
    let objects = case.kinds().filter(|kind| *kind != kind::EVENT).flat_map(|kind| case.unparsed_objects(kind));
    let piles = objects.filter(|object| is_crowded(*object)).filter_map(pile_in);
    let groups =
        group_by(piles.sorted_by_key(|pile| Reverse(pile.size)), |pile| (pile.object.kind, pile.pattern.clone()));
    groups.into_values()
}

/// `one every 7m37s`, for entries that were added from `first` to `last`.
pub fn rate(entries: usize, first: Time, last: Time) -> Option<String> {
    let each = Span((last - first).0.checked_div(entries as i64 - 1).filter(|each| *each > 0)?);
    Some(format!("one every {each}"))
}

/// The manager that `managedFields` gives for a field such as `f:metadata.f:finalizers`, as the step of its last write.
pub fn manager<'a>(object: Object<'a>, field: &str) -> Option<(&'a str, Option<Step>)> {
    let entries =
        object.get("metadata.managedFields").items().filter(|entry| entry.key("fieldsV1").get(field).exists());
    let entry = entries.max_by_key(|entry| entry.key("time").time())?;
    let name = entry.key("manager");
    let text = format!("{} last wrote to the object", name.str());
    Some((
        name.str(),
        entry.key("time").time().map(|at| Step::of_object("last-written", at, text, object.place_of(name))),
    ))
}

/// The audit records of changes, by resource and then by namespace and name. They are sorted when first asked for.
pub struct Writes<'a> {
    case: &'a Case,
    by_resource: OnceCell<BTreeMap<&'a str, ByObject<'a>>>,
}

type ByObject<'a> = BTreeMap<(&'a str, &'a str), Vec<Signal<'a>>>;

impl<'a> Writes<'a> {
    pub fn of(case: &'a Case) -> Writes<'a> {
        Writes { case, by_resource: OnceCell::new() }
    }

    fn by_object(&self, kind: &str) -> Option<&ByObject<'a>> {
        let by_resource = self.by_resource.get_or_init(|| {
            let is_change =
                |record: &Signal| matches!(record.get("verb"), "update" | "patch") && record.get("code") == "200";
            let changes =
                group_by(self.case.signals(AUDIT).into_iter().filter(is_change), |record| record.get("resource"));
            let by_object =
                |records| group_by(records, |record: &Signal<'a>| (record.get("namespace"), record.get("name")));
            changes.into_iter().map(|(resource, records)| (resource, by_object(records))).collect()
        });
        by_resource.get(plural(&kind.to_lowercase()).as_str())
    }

    pub fn to_kind(&self, kind: &str) -> impl Iterator<Item = Signal<'a>> {
        self.by_object(kind).into_iter().flat_map(BTreeMap::values).flatten().copied()
    }

    /// Says who most likely adds to `field` of `managedFields`.
    pub fn name_writer(&self, object: Object<'a>, field: &str, finding: &mut Finding) {
        let in_status = field.starts_with("f:status");
        let own =
            self.by_object(object.kind.name).and_then(|objects| objects.get(&(object.namespace(), object.name())));
        let own = own.into_iter().flatten().copied();
        let (fitting, others): (Vec<_>, Vec<_>) =
            own.partition(|record| (record.get("subresource") == "status") == in_status);
        // A kind without a status subresource takes its status with the rest.
        let records = if fitting.is_empty() && in_status { others } else { fitting };
        let by_user = group_by(records, |record| record.get("user")).into_iter();
        let busiest = by_user
            .map(|(user, records)| (records.iter().map(|it| it.count()).sum::<usize>(), user, records))
            .max_by_key(|it| it.0);
        let mut witnesses = Vec::new();
        if let Some((name, step)) = manager(object, field) {
            witnesses.push(format!("{name}, by managedFields"));
            finding.tell(step);
        }
        if let Some((total, user, records)) = busiest.filter(|(total, ..)| *total > 1) {
            witnesses.push(format!("the user {user}, by {} in the audit log", count(total, "write")));
            finding.tell(Step::folded("written", &records, format!("{user} updated the object")));
        }
        if witnesses.is_empty() {
            finding.lacks("Neither managedFields nor an audit log shows who writes to it. Ask for `oc adm must-gather -- /usr/bin/gather_audit_logs`.");
        }
        finding.say(match (witnesses.is_empty(), object.kind.group) {
            (false, _) => format!("The likely writer is {}.", witnesses.join(", acting as ")),
            (true, "machineconfiguration.openshift.io") => {
                "The likely writer is machine-config-controller, which reconciles this kind.".to_owned()
            }
            (true, _) => format!("The likely writer is the controller that reconciles {} objects.", object.kind.name),
        });
    }
}

/// Lists the other objects of the group, and adds the first two steps to take.
pub fn advise(group: &[Pile], finding: &mut Finding) {
    let others = group.iter().skip(1).map(|pile| pile.object);
    if group.len() > 1 {
        finding.say(format!("The same happens to {}.", list(others.clone().map(Object::name), TOLD)));
        finding.affected = others.clone().map(Object::reference).collect();
        finding.cite(others.take(TOLD).map(Object::place));
    }
    let (look, name) = (command("describe", &finding.subject), shell_word(&finding.subject.name));
    finding.advise(format!("Confirm the writer: {look} and `mustread grep -F {name}`"));
    finding.advise("This is a defect in that controller, so update or stop it first. Until then the list grows back.");
}
