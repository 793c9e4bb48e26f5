//! `describe`: an object in full, with its Events and the findings about it.

use std::io::Write;

use anyhow::Result;
use foldhash::HashMap;
use itertools::Itertools;

use super::columns::{Columns, age, network};
use super::resource::{self, Resource};
use super::select::Selection;
use super::{json, yaml};
use crate::case::{Kind, Object, ObjectRef, kind};
use crate::cluster::change::Changes;
use crate::cluster::load::{Amounts, Load};
use crate::cluster::pod;
use crate::cluster::selector;
use crate::parse::document::Value;
use crate::query::lines::LONGEST_LINE;
use crate::query::{View, events, table, top};
use crate::report::mask_secrets;
use crate::rules::{Finding, command};
use crate::time::Time;
use crate::wording::{count, printable, shorten};

const ENDPOINTS: Kind = Kind::new("", "Endpoints");
const SLICE: Kind = Kind::new("discovery.k8s.io", "EndpointSlice");
/// Annotations often hold whole documents.
const LONGEST_ANNOTATION: usize = 140;
/// Shown in sections of their own, or so long that they would bury the rest. `get -o yaml` has them.
const LEFT_OUT: [&str; 7] = [
    "/apiVersion",
    "/kind",
    "/metadata",
    "/status/conditions",
    "/status/containerStatuses",
    "/status/initContainerStatuses",
    "/status/images",
];

pub fn describe<'a>(
    view: &View,
    selection: &Selection,
    findings: impl FnOnce() -> &'a [Finding],
    out: &mut dyn Write,
) -> Result<()> {
    let everything = View::new(view.case, Default::default(), view.zone.clone(), view.note, view.redact_page);
    let selected = selection.select(&everything)?;
    let findings = if selected.groups.is_empty() { &[] } else { findings() };
    let mut findings_about = HashMap::<&ObjectRef, Vec<&Finding>>::default();
    for finding in findings.iter().filter(|finding| view.window.overlaps(finding.start(), finding.end())) {
        let named = [&finding.subject].into_iter().chain(&finding.culprits).chain(&finding.affected);
        named.unique().for_each(|object| findings_about.entry(object).or_default().push(finding));
    }
    let has_nodes = selected.groups.iter().any(|(resource, _)| resource.kind() == kind::NODE);
    let pods_by_node = if has_nodes { pod::by_node(view.case) } else { Default::default() };
    let changes = Changes::of_intent(view.case);
    let mut separator = "";
    for (resource, objects) in &selected.groups {
        let columns = Columns::of(view.case, resource);
        for &object in objects {
            let mut page = Page { view, object, text: String::new() };
            page.summary(resource, &columns);
            page.containers();
            page.endpoints();
            page.conditions();
            if let Some(pods) = pods_by_node.get(object.name()).filter(|_| object.kind == kind::NODE) {
                page.allocated(pods);
                page.pods(pods)?;
            }
            page.changes(&changes);
            page.events();
            page.findings(findings_about.get(&object.reference()).map_or(&[], Vec::as_slice));
            page.body();
            write!(out, "{}{}", std::mem::replace(&mut separator, "\n\n"), page.text)?;
        }
    }
    selected.conclude(view)
}

struct Page<'a, 'case> {
    view: &'a View<'case>,
    object: Object<'case>,
    text: String,
}

/// A label and its values, one under another.
fn labelled(label: &str, values: impl IntoIterator<Item = String>) -> Vec<Vec<String>> {
    let labels = std::iter::once(format!("{label}:")).chain(std::iter::repeat(String::new()));
    labels.zip(values.into_iter().filter(|value| !value.is_empty())).map(|(label, value)| vec![label, value]).collect()
}

impl Page<'_, '_> {
    fn section(&mut self, title: &str, body: &str) {
        if !body.is_empty() {
            let lines = body.lines().map(|line| format!("  {}\n", shorten(line, LONGEST_LINE)));
            self.text += &format!("{title}:\n{}", lines.collect::<String>());
        }
    }

    fn when(&self, time: Option<Time>) -> String {
        let shown = |time| format!("{} ({} ago)", self.view.date_and_time(time), age(self.view.case.now() - time));
        time.map(shown).unwrap_or_default()
    }

    fn summary(&mut self, resource: &Resource, columns: &Columns) {
        let (object, metadata) = (self.object, self.object.get("metadata"));
        let pairs = |key| {
            let pair = |(key, value): (&str, Value)| format!("{key}={}", shorten(value.str(), LONGEST_ANNOTATION));
            metadata.key(key).entries().map(pair).collect_vec()
        };
        let owner = |owner: Value| format!("{}/{}", owner.key("kind").str(), owner.key("name").str());
        let mut rows = [
            labelled("Name", [object.name().to_owned()]),
            labelled("Namespace", [object.namespace().to_owned()]),
            labelled("Kind", [resource.with_group(&resource.kind)]),
            labelled("UID", [object.uid().to_owned()]),
            labelled("File", [self.view.citation(object.place())]),
            labelled("Created", [self.when(object.created())]),
            labelled("Delete requested", [self.when(object.delete_requested())]),
            labelled("Finalizers", metadata.key("finalizers").items().map(|name| name.str().to_owned())),
            labelled("Controlled by", metadata.key("ownerReferences").items().map(owner)),
            labelled("Labels", pairs("labels")),
            labelled("Annotations", pairs("annotations")),
        ]
        .concat();
        for (header, value) in columns.cells(object, String::new(), true) {
            let (initial, rest) =
                header.split_at_checked(1).filter(|_| !header.ends_with("IP")).unwrap_or((&header, ""));
            if value != "<none>" && header != "AGE" {
                rows.extend(labelled(&format!("{initial}{}", rest.to_lowercase()), [value]));
            }
        }
        self.text += &table::render(rows);
    }

    fn containers(&mut self) {
        let state = |state: Value| {
            let Some((name, fields)) = state.entries().next() else { return Vec::new() };
            let field = |key, label: &str| {
                Some(fields.key(key).str()).filter(|text| !text.is_empty()).map(|text| format!("{label}{text}"))
            };
            let at = |key, label| fields.key(key).time().map(|time| format!("{label} {}", self.when(Some(time))));
            let what = [Some(name.to_owned()), field("reason", ""), field("exitCode", "exit code ")];
            let times = [at("startedAt", "started"), at("finishedAt", "finished")];
            let message = fields.key("message").str().lines().map(str::to_owned);
            [what.iter().flatten().join(", ")].into_iter().chain(times.into_iter().flatten()).chain(message).collect()
        };
        let mut sections = Vec::new();
        for (title, specs, statuses) in [
            ("Init container", "spec.initContainers", "status.initContainerStatuses"),
            ("Container", "spec.containers", "status.containerStatuses"),
        ] {
            for spec in self.object.get(specs).items().filter(|_| self.object.kind == kind::POD) {
                let name = spec.key("name").str();
                let status = self.object.get(statuses).find("name", name);
                let rows = [
                    labelled("Image", [spec.key("image").str().to_owned()]),
                    labelled("Container ID", [status.key("containerID").str().to_owned()]),
                    labelled("State", state(status.key("state"))),
                    labelled("Last state", state(status.key("lastState"))),
                    labelled("Ready", [status.key("ready").str().to_owned()]),
                    labelled("Restart count", [status.key("restartCount").str().to_owned()]),
                    labelled("Requests", [selector::pairs(spec.get("resources.requests"))]),
                    labelled("Limits", [selector::pairs(spec.get("resources.limits"))]),
                ];
                sections.push((format!("{title} {}", printable(name)), table::render(rows.concat())));
            }
        }
        sections.iter().for_each(|(title, body)| self.section(title, body));
    }

    /// A Service's addresses, from its Endpoints or else from its slices.
    fn endpoints(&mut self) {
        if self.object.kind != kind::SERVICE || self.object.get("spec.type").str() == "ExternalName" {
            return;
        }
        let (case, namespace, name) = (self.view.case, self.object.namespace(), self.object.name());
        let mut slices = case.objects_in(SLICE, namespace);
        slices.retain(|slice| slice.label("kubernetes.io/service-name").str() == name);
        let of_slice = |slice: &Object, is_ready: bool| {
            let endpoints =
                slice.get("endpoints").items().filter(|it| (it.get("conditions.ready").str() != "false") == is_ready);
            let hosts = endpoints.flat_map(|endpoint| endpoint.key("addresses").items());
            let pairs = slice.get("ports").items().cartesian_product(hosts);
            pairs.map(|(port, host)| network::host_and_port(host.str(), port.key("port").str())).collect_vec()
        };
        let [ready, unready] = match case.object(ENDPOINTS, namespace, name) {
            Some(endpoints) => ["addresses", "notReadyAddresses"].map(|which| network::addresses(endpoints, which)),
            None if slices.is_empty() && !case.was_listed(ENDPOINTS, namespace) => {
                return self.section("Endpoints", "not collected\n");
            }
            None => [true, false].map(|is_ready| slices.iter().flat_map(|it| of_slice(it, is_ready)).collect()),
        };
        let ready = if ready.is_empty() { "<none>".to_owned() } else { ready.join(",") };
        self.section(
            "Endpoints",
            &table::render([labelled("Ready", [ready]), labelled("Not ready", [unready.join(",")])].concat()),
        );
    }

    fn allocated(&mut self, pods: &[Object]) {
        let load = Load::of(self.object, pods);
        let [requests, limits] = [load.requests, load.limits].map(|amounts| amounts.against(load.allocatable));
        let all = load.allocatable.shown();
        let rows = (0..)
            .zip(Amounts::NAMES)
            .map(|(at, name)| table::row(&[&name.to_lowercase(), &requests[at], &limits[at], &all[at]]));
        let table =
            table::render([table::row(&["Resource", "Requests", "Limits", "Allocatable"])].into_iter().chain(rows));
        self.section(
            "Allocated resources",
            &format!("{table}This counts only what was collected: {}.\n", count(load.pods.len(), "unfinished pod")),
        );
        self.section("Requests by pod", &top::requests(load.pods.into_iter(), false));
    }

    fn body(&mut self) {
        let mut body = json::of(self.view.case, self.object);
        let versions = self.object.get("spec.versions").items().count();
        let schemas = (0..versions).map(|version| format!("/spec/versions/{version}/schema"));
        for pointer in schemas.chain(LEFT_OUT.map(str::to_owned)) {
            let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
            body.pointer_mut(parent).and_then(|parent| parent.as_object_mut()).map(|parent| parent.shift_remove(key));
        }
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| value.as_object().is_none_or(|map| !map.is_empty()));
            if !fields.is_empty() {
                self.section("Fields", &yaml::render(&body));
            }
        }
    }

    fn conditions(&mut self) {
        let mut rows = vec![table::row(&["Type", "Status", "Since", "Reason", "Message"])];
        for condition in self.object.conditions() {
            let since = condition.since.map(|time| self.view.date_and_time(time)).unwrap_or_default();
            rows.push(table::row(&[condition.name, condition.status, &since, condition.reason, condition.message]));
        }
        if rows.len() > 1 {
            self.section("Conditions", &table::render(rows));
        }
    }

    fn pods(&mut self, pods: &[Object]) -> Result<()> {
        let case = self.view.case;
        let columns = Columns::of(case, &resource::named(case, "pods")?[0]);
        let cells = |pod: &Object| columns.cells(*pod, format!("{}/{}", pod.namespace(), pod.name()), false);
        let cells = pods.iter().map(cells).collect_vec();
        let header = cells.first().map(|row| row.iter().map(|(header, _)| header.clone()).collect());
        let rows = cells.into_iter().map(|row| row.into_iter().map(|(_, value)| value).collect());
        self.section("Collected pods", &table::render(header.into_iter().chain(rows)));
        Ok(())
    }

    fn changes(&mut self, changes: &Changes) {
        let changes = changes.of_all(&[self.object.reference()], |at| self.view.includes(Some(at)));
        // The summary has the time of its creation.
        let told = changes.iter().filter(|change| change.verb != "create" || change.author != Default::default());
        let rows =
            told.map(|change| vec![self.view.date_and_time(change.at), mask_secrets(&change.told()).into_owned()]);
        self.section("Changes", &table::render(rows));
    }

    fn events(&mut self) {
        let (view, object) = (self.view, self.object);
        let mut events = view.case.events_about(&object.reference());
        events.retain(|event| events::is_within(view, *event));
        let rows = events.iter().map(|event| {
            let last = event.last.map(|time| view.date_and_time(time)).unwrap_or_default();
            let (sort, message) = (event.sort(), events::message(view, *event));
            table::row(&[&last, sort, &event.reason, &event.component, &message])
        });
        let header = table::row(&["Last seen", "Type", "Reason", "From", "Message"]);
        let namespace = Some(object.namespace()).filter(|namespace| !namespace.is_empty()).unwrap_or("default");
        let body = match (events.is_empty(), view.case.was_listed(kind::EVENT, namespace)) {
            (false, _) => table::render([header].into_iter().chain(rows)),
            (true, true) => format!("none{}\n", view.during()),
            (true, false) => "not collected\n".to_owned(),
        };
        self.section("Events", &body);
    }

    fn findings(&mut self, findings: &[&Finding]) {
        let row = |finding: &&Finding| {
            vec![finding.severity.to_string(), finding.status.to_string(), finding.rule.clone(), finding.title.clone()]
        };
        let rows = if findings.is_empty() { "none\n".to_owned() } else { table::render(findings.iter().map(row)) };
        let why = command("why", &self.object.reference());
        self.section("Findings", &format!("{rows}Follow what it needs: {}\n", printable(&why)));
    }
}
