//! The logs that a command line names, and the files that make up each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::{Log, Logs};
use crate::case::{Case, FileId, Object, kind};
use crate::cluster::selector::Selector;
use crate::index::Member;
use crate::layout::{Format, Run, source};
use crate::query::files::source_named;
use crate::query::miss::suggestion;
use crate::query::objects::resource;
use crate::query::objects::select::{node_name, only_namespace, with_name};
use crate::query::{Miss, View};
use crate::time::Time;
use crate::wording::{list, shell_word};

/// A namespace and a name.
type Pod<'a> = (&'a str, &'a str);
/// Every pod that was gathered or has logs, with the files of each container.
type Pods<'a> = BTreeMap<Pod<'a>, BTreeMap<&'a str, Vec<FileId>>>;

fn all_pods<'a>(case: &'a Case, namespace: Option<&str>) -> Pods<'a> {
    let gathered = case.unparsed_objects(kind::POD).into_iter();
    let mut pods: Pods = gathered.map(|pod| ((pod.namespace(), pod.name()), BTreeMap::new())).collect();
    for (file, Member { origin, .. }) in case.files().filter(|(_, member)| member.origin.format.is_log()) {
        if !origin.pod.is_empty() {
            pods.entry((&origin.namespace, &origin.pod)).or_default().entry(&origin.container).or_default().push(file);
        }
    }
    pods.retain(|pod, _| namespace.is_none_or(|namespace| pod.0 == namespace));
    pods
}

impl Logs {
    pub(super) fn select(&self, view: &View) -> Result<Vec<Log>> {
        let case = view.case;
        let pods = all_pods(case, self.namespace.as_deref());
        let has_pod = |name: &str| pods.keys().any(|pod| pod.1 == name);
        let (words, container) = match self.words.as_slice() {
            [kind, name] if !has_pod(kind) && !kind.contains('/') && resource::named(case, kind).is_ok() => {
                (vec![format!("{kind}/{name}")], self.container.as_deref())
            }
            [pod, container] if !has_pod(container) && !container.contains('/') => {
                (vec![pod.clone()], Some(&**container))
            }
            words => (words.to_vec(), self.container.as_deref()),
        };
        let (mut logs, mut chosen) = (Vec::new(), Vec::new());
        for word in &words {
            let (typed, name) = word.split_once('/').unwrap_or(("pod", word));
            let resource = resource::named(case, typed)?.swap_remove(0);
            match resource.kind() {
                kind::NODE => logs.push(self.of_node(case, name)?),
                kind::POD => chosen.push(self.pod_named(case, &pods, name)?),
                _ => {
                    let owners = with_name(case, &resource, self.namespace.as_deref(), name);
                    only_namespace(typed, name, owners.iter().map(|owner| owner.namespace()))?;
                    let of_owner = owners.first().map(|owner| pods_of(case, *owner)).unwrap_or_default();
                    if of_owner.is_empty() {
                        bail!(Miss(format!("no pod of {word} was collected")));
                    }
                    chosen.extend(of_owner);
                }
            }
        }
        if words.is_empty() {
            chosen.extend(pods.keys());
        }
        if !self.labels.is_empty() {
            chosen
                .retain(|pod| case.object(kind::POD, pod.0, pod.1).is_some_and(|pod| self.labels.matches_labels(pod)));
        }
        let mut misses = Vec::new();
        for (pod, files) in chosen.iter().unique().filter_map(|pod| pods.get_key_value(pod)) {
            match self.of_pod(view, *pod, files, container, chosen.len() == 1) {
                Ok(found) => logs.extend(found),
                Err(miss) => misses.push(miss),
            }
        }
        let others = if misses.len() > 1 {
            format!(" (and {} more pods have no such log)", misses.len() - 1)
        } else {
            String::new()
        };
        match (misses.first(), logs.is_empty()) {
            (None, true) => bail!(Miss("no collected pod fits the selector".to_owned())),
            (Some(first), true) => bail!(Miss(format!("{first}{others}"))),
            (Some(first), false) => (view.note)(&format!("{first}{others}")),
            (None, false) => {}
        }
        Ok(logs)
    }

    fn pod_named<'a>(&self, case: &Case, pods: &Pods<'a>, name: &str) -> Result<Pod<'a>> {
        let named = || pods.keys().filter(|pod| pod.1 == name);
        only_namespace("pod", name, named().map(|pod| pod.0))?;
        named().next().copied().ok_or_else(|| {
            let place =
                self.namespace.as_ref().map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
            let elsewhere = all_pods(case, None).into_keys().filter(|pod| pod.1 == name).map(|pod| pod.0).collect_vec();
            let hint = match suggestion(name, pods.keys().map(|pod| pod.1)) {
                _ if !elsewhere.is_empty() => format!("; there is one in {}", list(elsewhere, 5)),
                nearest if !nearest.is_empty() => nearest,
                _ => format!("; other logs may tell of it: `mustread timeline {}`", shell_word(&format!("pod/{name}"))),
            };
            Miss(format!("pod {name}{place} was not collected{hint}")).into()
        })
    }

    /// The error says why there is no log.
    fn of_pod(
        &self,
        view: &View,
        (namespace, name): Pod,
        files: &BTreeMap<&str, Vec<FileId>>,
        container: Option<&str>,
        is_alone: bool,
    ) -> Result<Vec<Log>, String> {
        let case = view.case;
        let object = case.object(kind::POD, namespace, name);
        let listed = |paths: [&'static str; 2]| {
            object.into_iter().flat_map(move |pod| paths.into_iter().flat_map(move |path| pod.get(path).items()))
        };
        let declared = listed(["spec.containers", "spec.initContainers"]).map(|spec| spec.key("name").str());
        let containers = declared.chain(files.keys().copied()).unique().collect_vec();
        let annotated = object.map(|pod| pod.annotation("kubectl.kubernetes.io/default-container").str());
        let wanted = match container {
            Some(container) if containers.contains(&container) => vec![container],
            Some(other) => return Err(format!("pod {name} has no container {other}, only {}", list(&containers, 20))),
            None if self.all_containers => containers.clone(),
            None => {
                annotated.filter(|name| containers.contains(name)).or(containers.first().copied()).into_iter().collect()
            }
        };
        if is_alone && container.is_none() && wanted.len() < containers.len() {
            (view.note)(&format!("showing container {} out of {}", wanted.concat(), list(&containers, 20)));
        }
        let log_of = |container: &&str| {
            let mut statuses = listed(["status.containerStatuses", "status.initContainerStatuses"]);
            let status = statuses.find(|status| status.key("name").str() == *container);
            let files =
                self.of_run(case, files.get(container)?, status.and_then(|status| status.key("restartCount").int()));
            (!files.is_empty()).then(|| Log { name: format!("pod/{name}/{container}"), files, node: None })
        };
        let logs = wanted.iter().filter_map(log_of).collect_vec();
        let run = if self.previous { Run::Previous } else { Run::Current };
        let mut of_wanted = wanted.iter().filter_map(|container| files.get(container)).flatten();
        let was_asked_for = of_wanted.any(|file| case.member(*file).origin.run == run);
        let log =
            format!("the {}log of {} in pod {name}", if self.previous { "previous " } else { "" }, list(&wanted, 5));
        match (logs.is_empty(), was_asked_for) {
            (false, _) => Ok(logs),
            (true, true) => {
                Err(format!("{log} is empty: there was no such run, it wrote nothing, or its node did not answer"))
            }
            (true, false) => Err(format!("{log} was not collected")),
        }
    }

    /// The files of the current or the previous run, oldest first. A rotated file is named after the restart count.
    fn of_run(&self, case: &Case, files: &[FileId], restarts: Option<i64>) -> Vec<(FileId, Option<Time>)> {
        let run_of = |file: &FileId| case.member(*file).origin.run;
        let rotation =
            |file: &FileId| if let Run::Rotated(number) = run_of(file) { Some(i64::from(number)) } else { None };
        let wanted =
            restarts.max(files.iter().filter_map(rotation).max()).map(|latest| latest - i64::from(self.previous));
        let run = if self.previous { Run::Previous } else { Run::Current };
        // The second, insecure request repeats whatever the first one got.
        let live =
            files.iter().filter(|file| run_of(file) == run).min_by_key(|file| Reverse(case.member(**file).size()));
        let rotated = files.iter().filter(|file| rotation(file).is_some_and(|number| Some(number) == wanted));
        let period = |file: FileId| {
            let stamps = case.member(file).pieces.iter().flat_map(|piece| [piece.first, piece.last]);
            stamps.filter_map(|stamp| case.clock.resolve(file, stamp)).minmax().into_option().unzip()
        };
        let ordered =
            rotated.sorted_by_key(|file| period(**file)).chain(live).filter(|file| case.member(**file).size() > 0);
        let joined = ordered.scan(None, |told_until: &mut Option<Time>, &file| {
            let (first, last) = period(file);
            let overlap = told_until.filter(|until| first.is_some_and(|first| first <= *until));
            *told_until = last.max(*told_until);
            Some((file, overlap))
        });
        joined.collect()
    }

    fn of_node(&self, case: &Case, name: &str) -> Result<Log> {
        let node = node_name(case, name);
        let journals = case.files().filter(|(_, member)| {
            let origin = &member.origin;
            origin.pod.is_empty()
                && (origin.format == Format::Journal || (origin.format == Format::Log && origin.run == Run::Current))
        });
        let nodes_in = |member| nodes_in(case, member);
        let (own, others): (Vec<_>, Vec<_>) = journals.partition(|(_, member)| nodes_in(member).contains(&node));
        if own.is_empty() {
            let nodes = others.iter().flat_map(|(_, member)| nodes_in(member)).sorted().dedup().collect_vec();
            let known =
                case.unparsed_objects(kind::NODE).into_iter().map(Object::name).chain(nodes.clone()).collect_vec();
            let hint = match known.contains(&node) {
                true if !nodes.is_empty() => format!("; there are those of {}", list(nodes, 6)),
                true => String::new(),
                false => suggestion(name, known),
            };
            bail!(Miss(format!("the journal of node {node} was not collected{hint}")));
        }
        let is_wanted = |unit: &str| {
            self.units.is_empty()
                || unit == source::JOURNAL
                || self.units.iter().any(|typed| source_named(typed) == unit)
        };
        let files = own
            .iter()
            .filter(|(_, member)| is_wanted(&member.origin.source))
            .map(|(file, _)| (*file, None))
            .collect_vec();
        if files.is_empty() {
            let units = list(own.iter().map(|(_, member)| &member.origin.source).sorted().dedup(), 20);
            bail!(Miss(format!("unit {} of node {node} was not collected, only {units}", self.units.join(", "))));
        }
        Ok(Log { name: format!("node/{node}"), files, node: Some(node.to_owned()) })
    }
}

fn nodes_in<'a>(case: &'a Case, member: &'a Member) -> Vec<&'a str> {
    let hosts = member.spans.iter().map(|span| span.host.as_str()).chain([""]);
    hosts.map(|host| case.node_of(&member.origin, host)).filter(|node| !node.is_empty()).collect()
}

fn pods_of<'a>(case: &'a Case, owner: Object) -> Vec<Pod<'a>> {
    let (selector, reference) = (Selector::of_owner(owner), owner.reference());
    let belongs = |pod: &Object| match selector.is_empty() {
        true => pod.workload() == reference || pod.owner().as_ref() == Some(&reference),
        false => selector.matches_labels(*pod),
    };
    let pods = case.objects_in(kind::POD, owner.namespace()).into_iter().filter(belongs);
    pods.map(|pod| (pod.namespace(), pod.name())).collect()
}
