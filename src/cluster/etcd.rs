//! etcd's members by ID, address and node, and what `etcdctl` said of them at the gather.

use std::collections::BTreeMap;

use crate::case::{Case, FileId, Object, kind};
use crate::layout::source;
use crate::parse::document::Value;

/// The entries of the `etcdctl` outputs that have this key, whether the file is a list or one object.
pub fn reported<'a>(case: &'a Case, key: &'a str) -> impl Iterator<Item = (FileId, Value<'a>)> {
    case.data(source::ETCD_INFO).flat_map(move |(file, document)| {
        let entries = document.root().items().chain([document.root()]);
        entries.filter(move |entry| entry.key(key).exists()).map(move |entry| (file, entry))
    })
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
