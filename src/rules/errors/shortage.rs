//! Who is refused space, files, memory or processes by the system beneath, from logs, Events and pods' statuses.

use super::repeated::{gist, watch, workload_of};
use crate::case::errors;
use crate::layout::Run;
use crate::rules::prelude::*;

const SIGNATURE: &str = "resource-error";
/// The kubelet rotates logs and collects garbage at about this pace.
const PAUSE: Span = Span::minutes(10);
/// A program that carries on must have met the error this often, and for this long.
const LASTING: (usize, Span) = (5, Span::minutes(3));

/// One witness's run of one error, which is not known to be over.
pub struct Shortage<'a> {
    pub seen: Sighting<'a>,
    /// Where the run begins. `seen` cites its last line.
    pub first: Place,
    pub status: Status,
    pub message: String,
    /// What `known-error` makes of it.
    pub known: FieldList,
    /// Empty if unknown.
    pub node: &'a str,
    /// The pod that it hit. None for the host's own work.
    pub pod: Option<ObjectRef>,
    /// Whether the kubelet or the runtime met it, and not a container.
    pub is_of_host: bool,
    /// The claim whose volume holds the path in the error.
    pub claim: Option<ObjectRef>,
}

pub fn all(case: &Case) -> Vec<Shortage<'_>> {
    logged(case).chain(recorded(case)).chain(stated(case)).sorted_by_key(|it| (it.seen.at, it.seen.place)).collect()
}

fn is_unready(case: &Case, pod: Option<&ObjectRef>) -> bool {
    pod.and_then(|pod| case.resolve(pod)).is_some_and(Pod::is_unready)
}

fn logged(case: &Case) -> impl Iterator<Item = Shortage<'_>> {
    let lines =
        case.signals(SIGNATURE).into_iter().filter(|line| ![source::TEST, source::KERNEL].contains(&line.source()));
    let by_writer = group_by(lines, |line| (line.place.file, line.source(), line.get("@host"), line.get("what")));
    by_writer.into_values().filter_map(|lines| {
        let lines = latest_run(lines, PAUSE);
        let (first, last) = (*lines.first()?, *lines.last()?);
        let pod = last.writer().map(|(pod, _)| pod);
        let is_last_words = is_unready(case, pod.as_ref())
            && case.log_end(last.place.file).is_none_or(|end| end - last.at <= Span::minutes(1));
        let status = match last.run() {
            _ if is_last_words => Status::Active,
            Run::Previous => Status::Resolved,
            _ => watch(case, last.source(), last.writer_node()).judge(last.at, PAUSE),
        };
        let count = lines.iter().map(|line| line.count()).sum();
        let seen = Sighting { at: first.at, count, ..Sighting::of_signal(last) };
        let is_of_host = [source::KUBELET, source::RUNTIME].contains(&last.source());
        (!status.is_over()).then_some(())?;
        let message = errors::message(case, last.place);
        let container = last.writer().map_or("", |(_, container)| container);
        let mut shortage = Shortage::new(case, seen, message, last.writer_node(), pod, is_of_host)?;
        shortage.claim = shortage.claim_of(case, container);
        Some(Shortage { status, first: first.place, ..shortage })
    })
}

fn recorded(case: &Case) -> impl Iterator<Item = Shortage<'_>> {
    let is_recent = |event: &Event| {
        event.is_warning && event.last.is_some_and(|last| last + Watch::EVENTS_PAUSE + PAUSE >= case.now())
    };
    let events = case.events().filter(is_recent).filter(|event| case.read(SIGNATURE, event.text()).is_some());
    events.filter_map(|event| {
        let pod = case.resolve(&event.object()).filter(|pod| pod.kind == kind::POD && pod.is_unready())?;
        // A probe's Event has the container's own output.
        let is_of_host = &*event.reason != "Unhealthy";
        Shortage::new(
            case,
            Sighting::of_event(event)?,
            event.text().into(),
            pod.node_name(),
            Some(pod.reference()),
            is_of_host,
        )
    })
}

fn stated(case: &Case) -> impl Iterator<Item = Shortage<'_>> {
    live_containers(case).filter(|container| !container.is_ready()).filter_map(|container| {
        let paths = ["state.waiting.message", "state.terminated.message", "lastState.terminated.message"];
        let texts = paths.into_iter().map(|path| container.status.get(path));
        let (text, line) = texts
            .filter_map(|text| Some((text, text.str().lines().rfind(|line| case.read(SIGNATURE, line).is_some())?)))
            .next()?;
        let (pod, has_run) = (container.pod, container.last_exit().is_some_and(|exit| exit.reason != "StartError"));
        let seen = Sighting::standing(case, container.unready_since(), pod.place_of(text), "");
        let shortage = Shortage::new(case, seen, line.to_owned(), pod.node_name(), Some(pod.reference()), !has_run)?;
        Some(Shortage { claim: shortage.claim_of(case, container.name()), ..shortage })
    })
}

impl<'a> Shortage<'a> {
    fn new(
        case: &Case,
        seen: Sighting<'a>,
        message: String,
        node: &'a str,
        pod: Option<ObjectRef>,
        is_of_host: bool,
    ) -> Option<Shortage<'a>> {
        // The kubelet's trouble with one volume says nothing of the node, and the storage rules tell of it.
        let is_volume =
            is_of_host && regex!(r"kubernetes\.io[~/](?:csi|nfs|iscsi|fc|rbd|local-volume)").is_match(&message);
        let known = case.read("known-error", &message).filter(|_| !is_volume)?;
        Some(Shortage {
            seen,
            first: seen.place,
            status: Status::Active,
            message,
            known,
            node,
            pod,
            is_of_host,
            claim: None,
        })
    }

    /// By the longest mount path that the error names. An error without a path is put on a container's only claim.
    fn claim_of(&self, case: &Case, container: &str) -> Option<ObjectRef> {
        let pod =
            case.resolve(self.pod.as_ref()?).filter(|_| self.known.get("lies") == "storage" && !self.is_of_host)?;
        let mounts = pod.container(container)?.spec().key("volumeMounts").items();
        let claim_in = |mount: Value| {
            let volume = pod.get("spec.volumes").find("name", mount.key("name").str());
            given(volume.get("persistentVolumeClaim.claimName").str())
        };
        let paths = regex!(r#"(?:^|[\s"'=(])(/[\w./-]+)"#).captures_iter(&self.message);
        let path = paths.last().and_then(|found| found.get(1)).map(|path| std::path::Path::new(path.as_str()));
        let claim = match path {
            Some(path) => {
                let holding = mounts.filter(|mount| path.starts_with(mount.key("mountPath").str()));
                claim_in(holding.max_by_key(|mount| mount.key("mountPath").str().len())?)
            }
            None => mounts.filter_map(claim_in).unique().exactly_one().ok(),
        };
        Some(ObjectRef::new(kind::CLAIM.name, pod.namespace(), claim?))
    }

    pub fn word(&self) -> &str {
        self.known.get("word")
    }

    pub fn is_lasting(&self) -> bool {
        self.seen.count >= LASTING.0 && self.seen.until - self.seen.at >= LASTING.1
    }

    /// Whether it does harm: it goes on, or its pod is not ready.
    pub fn matters(&self, case: &Case) -> bool {
        self.is_lasting() || is_unready(case, self.pod.as_ref())
    }

    /// A container's root is often read-only on purpose.
    pub fn may_be_meant(&self) -> bool {
        self.word() == "read-only" && self.pod.is_some() && !self.is_of_host && self.claim.is_none()
    }

    pub fn workload(&self, case: &Case) -> Option<ObjectRef> {
        self.pod.as_ref().map(|pod| workload_of(case, pod))
    }

    pub fn step(&self) -> Option<Step> {
        let who = self.pod.as_ref().map_or(self.seen.source, |pod| &pod.name);
        let step = Step::folded("resource-error", [self.seen], format!("{who}: {}", gist(&self.message)))?;
        Some(Step { evidence: vec![self.first], ..step }.citing(self.seen.place))
    }
}
