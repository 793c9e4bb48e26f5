//! etcd's members by ID, address and node, and what `etcdctl` said of them at the gather.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::container::Container;
use crate::case::{Case, FileId, Object, ObjectRef, Place, kind};
use crate::layout::{Run, source};
use crate::parse::document::Value;
use crate::wording::plural;

/// The entries of the `etcdctl` outputs that have this key, whether the file is a list or one object.
pub fn reported<'a>(case: &'a Case, key: &'a str) -> impl Iterator<Item = (FileId, Value<'a>)> {
    case.data(source::ETCD_INFO).flat_map(move |(file, document)| {
        let entries = document.root().items().chain([document.root()]);
        entries.filter(move |entry| entry.key(key).exists()).map(move |entry| (file, entry))
    })
}

/// The resource with most objects, their number and its place, if they are at least half of all.
pub fn dominant_kind(case: &Case) -> Option<(&str, u64, Place)> {
    // `object_count.json` is a map of numbers, or in its other form a list of keys with counts and sizes.
    let mapped =
        reported(case, "secrets").flat_map(|(file, map)| map.entries().map(move |(name, it)| (name, it, file)));
    let listed = reported(case, "etcd_resources").flat_map(|(file, root)| {
        root.key("etcd_resources").items().map(move |it| (it.key("object_name").str(), it.key("object_count"), file))
    });
    let counted =
        mapped.chain(listed).filter_map(|(name, value, file)| Some((value.str().parse().ok()?, name, value, file)));
    let counts: Vec<(u64, _, _, _)> = counted.collect();
    let total = counts.iter().map(|(number, ..)| *number).fold(0, u64::saturating_add);
    let (number, name, value, file) = counts.into_iter().max_by_key(|(number, ..)| *number)?;
    (number >= total.div_ceil(2)).then(|| (name.rsplit('/').next().unwrap_or(name), number, case.place_in(file, value)))
}

/// The resources that a container was reading from etcd into its cache when its last run ended, as client-go logs them.
pub fn cached_by(case: &Case, container: Container) -> Vec<ObjectRef> {
    const LINES: usize = 200;
    let log = |run| case.container_log(container.pod.namespace(), container.pod.name(), container.name(), run);
    let lines = log(Run::Previous).or_else(|| log(Run::Current)).map(|log| log.tail(LINES)).unwrap_or_default();
    let kinds = lines.iter().filter_map(|line| regex::regex!(r"\*v1\w*\.(\w+)").captures(&line.message));
    kinds.map(|found| ObjectRef::global("Resource", &plural(&found[1].to_lowercase()))).unique().collect()
}

/// The members' static pods.
pub fn pods(case: &Case) -> impl Iterator<Item = Object<'_>> {
    let pods =
        ["openshift-etcd", "kube-system"].into_iter().flat_map(|namespace| case.objects_in(kind::POD, namespace));
    pods.filter(|pod| {
        let node = pod.name().strip_prefix("etcd-").map(|node| node.trim_start_matches("member-"));
        node.is_some_and(|node| node == pod.get("spec.nodeName").str())
    })
}

/// Node names by member ID, in hexadecimal as the logs have it, and by client URL.
pub struct Members<'a>(BTreeMap<String, &'a str>);

impl<'a> Members<'a> {
    pub fn of(case: &'a Case) -> Members<'a> {
        let elections = case.signals("etcd-leader-elected").into_iter();
        let mut nodes: BTreeMap<_, _> =
            elections.map(|line| (line.get("member").to_owned(), line.writer_node())).collect();
        for member in reported(case, "members").flat_map(|(_, list)| list.key("members").items()) {
            let id = member.key("ID").str().parse::<u64>().ok().map(|id| format!("{id:x}"));
            let urls = member.key("clientURLs").items().map(|url| url.str().to_owned());
            nodes.extend(urls.chain(id).map(|key| (key, case.node_named(member.key("name").str()))));
        }
        nodes.retain(|_, node| !node.is_empty());
        Members(nodes)
    }

    pub fn node(&self, id_or_url: &str) -> Option<&'a str> {
        self.0.get(id_or_url).copied()
    }

    /// Its node, or else the ID or URL itself.
    pub fn name(&self, id_or_url: &'a str) -> &'a str {
        self.node(id_or_url).unwrap_or(id_or_url)
    }
}
