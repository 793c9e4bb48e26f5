//! Joins what was pasted to the rest of the case: the pod of each log, and the time from which ages count.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use crate::case::{Case, FileId, Object, ObjectRef, kind};
use crate::index::Member;
use crate::layout::{Origin, Run, source};
use crate::parse::pasted::{self, Detail, Printed, READ_FROM, UNDATED};
use crate::time::{Span, Time};

impl Object<'_> {
    /// Unless it is whole, a field that is not there is unknown, and need not be empty.
    pub fn detail(self) -> Detail {
        match self.annotation(READ_FROM).str() {
            "table" => Detail::Row,
            "describe" => Detail::Description,
            _ => Detail::Whole,
        }
    }
}

impl Case {
    pub(in crate::case) fn read_pasted(&mut self) {
        self.read_sessions(|_, _| Some(Span(0)));
        self.set_origins(self.pasted_logs_origins());
        self.set_origins(self.inspected_logs_origins());
    }

    /// `oc logs deploy/web` names neither pod nor container. They are those that the client would have picked.
    fn pasted_logs_origins(&self) -> Vec<(FileId, Origin)> {
        let is_named = |it: &Origin| !(it.namespace.is_empty() || it.container.is_empty() || it.pod.contains('/'));
        let is_vague = |it: &Origin| it.is_section && !it.pod.is_empty() && !is_named(it);
        let logs = self.files().filter(|(_, member)| is_vague(&member.origin)).collect_vec();
        if logs.is_empty() {
            return Vec::new();
        }
        let pods = self.unparsed_objects(kind::POD).into_iter();
        let by_target: HashMap<String, Vec<Object>> = pods
            .flat_map(|pod| {
                let owners =
                    pod.owner().into_iter().chain([pod.workload()]).map(|it| format!("{}/{}", it.kind, it.name));
                owners.chain([pod.name().to_owned()]).map(move |target| (target, pod))
            })
            .into_group_map()
            .into_iter()
            .collect();
        let found = logs.into_iter().map(|(file, member)| {
            let origin = &member.origin;
            let candidates = by_target.get(&origin.pod).into_iter().flatten().copied();
            let candidates =
                candidates.filter(|pod| origin.namespace.is_empty() || pod.namespace() == origin.namespace);
            (
                file,
                candidates
                    .min_by_key(|pod| preference(*pod))
                    .map_or_else(|| of_no_pod(origin), |pod| of_pod(origin, pod)),
            )
        });
        found.collect()
    }

    /// A sosreport has `crictl logs ID` and `crictl inspect ID` in files that are named after the commands.
    fn inspected_logs_origins(&self) -> Vec<(FileId, Origin)> {
        let id = |file: FileId| self.member(file).path.rsplit('_').next();
        let labels: HashMap<_, _> =
            self.data(source::CONTAINER_INFO).map(|(file, it)| (id(file), it.root().get("status.labels"))).collect();
        let logs = self.logs().filter(|file| !labels.is_empty() && self.member(*file).path.contains("crictl_logs_"));
        let named = logs.filter_map(|file| {
            let labels = labels.get(&id(file))?;
            let [namespace, pod, container] = ["pod.namespace", "pod.name", "container.name"]
                .map(|key| labels.key(&format!("io.kubernetes.{key}")).str());
            let origin = Origin::container_log(namespace, pod, container, Run::Current);
            // A log that was not searched for a component's faults must not count as that component's.
            let was_searched =
                !source::CONTROL_PLANE.contains(&&*origin.source) || origin.source == self.member(file).origin.source;
            Some((file, if was_searched { origin } else { Origin { source: source::PODS.to_owned(), ..origin } }))
        });
        named.collect()
    }

    fn set_origins(&mut self, origins: Vec<(FileId, Origin)>) {
        for (file, origin) in origins {
            let index = self.index_number(file);
            self.indexes[index].catalog.members[(file.0 - self.first_files[index]) as usize].origin = origin;
        }
    }

    /// The file itself, or for a log within a file, that file. It comes right before its logs.
    pub fn whole_file(&self, file: FileId) -> FileId {
        (0..=file.0).rev().map(FileId).find(|file| !self.member(*file).origin.is_section).unwrap_or(file)
    }

    /// The files as the input has them, without the logs that were cut from them.
    pub fn whole_files(&self) -> impl Iterator<Item = (FileId, &Member)> {
        self.files().filter(|(_, member)| !member.origin.is_section)
    }

    /// When the latest session that tells its time was printed.
    pub(in crate::case) fn pasted_at(&self) -> Option<Time> {
        let at = |printed| if let Some(Printed::At(time)) = printed { Some(time) } else { None };
        self.files().filter_map(|(_, member)| at(member.printed)).max()
    }

    /// What to add to the times that a file's ages were given in the index. One without any time is as of now.
    pub(in crate::case) fn delay_of(&self, file: FileId) -> Span {
        match self.member(file).printed {
            Some(Printed::Unknown) => self.now() - UNDATED,
            _ => Span(0),
        }
    }

    /// Moves the sessions that have only ages to the clock, once that is set.
    pub(in crate::case) fn date_pasted_ages(&mut self) {
        self.read_sessions(|case, file| Some(case.delay_of(file)).filter(|delay| *delay != Span(0)));
        if self.files().any(|(_, member)| member.origin.is_session) {
            self.complete_pasted_events();
        }
    }

    /// Gives their documents to the sessions for which there is a delay.
    fn read_sessions(&mut self, delay: impl Fn(&Case, FileId) -> Option<Span>) {
        let sessions = self.files().filter(|(_, member)| member.origin.is_session);
        let sessions = sessions.filter_map(|(file, _)| Some((file, delay(self, file)?))).collect_vec();
        for (file, delay) in &sessions {
            let (document, _) = pasted::parse(&self.bytes(*file), *delay, &self.limits);
            self.documents[file.0 as usize] = Box::new(document.compact()).into();
        }
    }

    /// What a manifest says that an object was meant to be. It may show fields that a description does not.
    pub fn manifest_of(&self, object: &ObjectRef) -> Option<Object<'_>> {
        let mut manifests = self.kinds_named(&object.kind).flat_map(|kind| self.manifests(kind));
        manifests.find(|manifest| manifest.name() == object.name && manifest.namespace() == object.namespace())
    }
}

/// The order in which `kubectl logs` prefers a workload's pods.
fn preference(pod: Object) -> impl Ord {
    let restarts = pod.get("status.containerStatuses").items().filter_map(|it| it.key("restartCount").int()).max();
    let is_running = pod.get("status.phase").str() == "Running";
    (!pod.get("spec.nodeName").exists(), !is_running, !pod.is("Ready"), Reverse(restarts), pod.created())
}

fn of_pod(origin: &Origin, pod: Object) -> Origin {
    let first = pod.get("spec.containers").items().next().map_or("", |container| container.key("name").str());
    let names = [&origin.container, pod.annotation("kubectl.kubernetes.io/default-container").str(), first];
    let container = names.into_iter().find(|name| !name.is_empty()).unwrap_or_default().to_owned();
    Origin { namespace: pod.namespace().to_owned(), pod: pod.name().to_owned(), container, ..origin.clone() }
}

/// The workload's name has to stand for its pod's.
fn of_no_pod(origin: &Origin) -> Origin {
    Origin { pod: origin.pod.rsplit('/').next().unwrap_or_default().to_owned(), ..origin.clone() }
}
