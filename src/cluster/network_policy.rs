//! Whether NetworkPolicies stop a connection. Where something was not gathered, they are taken to allow it.

use super::selector::Selector;
use super::service::declared_ports;
use crate::case::{Case, Kind, Object, kind};
use crate::parse::document::Value;
use crate::parse::pasted::Detail;

const NETWORK_POLICY: Kind = Kind::new("networking.k8s.io", "NetworkPolicy");
/// OpenShift's DNS pods listen on 5353, and a policy sees the port after the Service's translation.
const DNS_PORTS: [i64; 2] = [53, 5353];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Ingress,
    Egress,
}

/// The policies that isolate a pod, none of which lets the connection through.
pub struct Block<'a> {
    pub direction: Direction,
    /// Never empty.
    pub policies: Vec<Object<'a>>,
}

/// From one pod to a port of another.
pub fn between<'a>(case: &'a Case, from: Object, to: Object, port: Option<i64>) -> Option<Block<'a>> {
    let is_port = |entry: Value| {
        let stated = entry.key("port");
        let named = || declared_ports(to).find(|it| it.name == stated.str()).map(|it| it.number);
        let range = stated.int().or_else(named).map(|first| first..=entry.key("endPort").int().unwrap_or(first));
        !stated.exists() || port.is_none_or(|port| range.is_some_and(|range| range.contains(&port)))
    };
    let block = |direction, own: Object, other: Object| {
        blocks(case, own, direction, |peer| is_peer(case, peer, own.namespace(), other), is_port)
    };
    block(Direction::Ingress, to, from).or_else(|| block(Direction::Egress, from, to))
}

/// From a pod to any DNS server.
pub fn to_dns<'a>(case: &'a Case, pod: Object) -> Option<Block<'a>> {
    let is_dns = |entry: Value| entry.key("port").int().is_none_or(|port| DNS_PORTS.contains(&port));
    blocks(case, pod, Direction::Egress, can_be_elsewhere, is_dns)
}

/// From a pod to an address outside the cluster.
pub fn to_outside<'a>(case: &'a Case, pod: Object, port: Option<i64>) -> Option<Block<'a>> {
    let is_port = |entry: Value| {
        entry.key("endPort").exists() || entry.key("port").int().zip(port).is_none_or(|(allowed, port)| allowed == port)
    };
    blocks(case, pod, Direction::Egress, |peer| peer.key("ipBlock").exists(), is_port)
}

/// To a pod from every other namespace, and so from a router.
pub fn from_elsewhere<'a>(case: &'a Case, pod: Object) -> Option<Block<'a>> {
    blocks(case, pod, Direction::Ingress, can_be_elsewhere, |_| true)
}

fn can_be_elsewhere(peer: Value) -> bool {
    peer.key("namespaceSelector").exists() || peer.key("ipBlock").exists()
}

fn is_peer(case: &Case, peer: Value, home: &str, pod: Object) -> bool {
    let namespaces = peer.key("namespaceSelector");
    let is_in_namespace = match case.object(kind::NAMESPACE, "", pod.namespace()) {
        _ if !namespaces.exists() => pod.namespace() == home,
        namespace => namespace.is_none_or(|namespace| Selector::of(namespaces).matches_labels(namespace)),
    };
    peer.key("ipBlock").exists() || (is_in_namespace && Selector::of(peer.key("podSelector")).matches_labels(pod))
}

fn blocks<'a>(
    case: &'a Case,
    pod: Object,
    direction: Direction,
    is_peer: impl Fn(Value) -> bool,
    is_port: impl Fn(Value) -> bool,
) -> Option<Block<'a>> {
    let (sort, rules, peers) = match direction {
        Direction::Ingress => ("Ingress", "spec.ingress", "from"),
        Direction::Egress => ("Egress", "spec.egress", "to"),
    };
    let isolates = |policy: &Object| {
        let (types, selector) = (policy.get("spec.policyTypes"), policy.get("spec.podSelector"));
        let is_implied = !types.exists() && (direction == Direction::Ingress || policy.get(rules).exists());
        (is_implied || types.items().any(|it| it.str() == sort))
            && selector.is_map()
            && Selector::of(selector).matches_labels(pod)
    };
    let any_or_all =
        |list: Value, fits: &dyn Fn(Value) -> bool| list.items().next().is_none() || list.items().any(fits);
    let allows = |rule: Value| any_or_all(rule.key(peers), &is_peer) && any_or_all(rule.key("ports"), &is_port);
    let whole = |policy: Object<'a>| match policy.detail() {
        Detail::Whole => Some(policy),
        _ => case.manifest_of(&policy.reference()),
    };
    let all = case.objects_in(NETWORK_POLICY, pod.namespace()).into_iter().map(whole).collect::<Option<Vec<_>>>()?;
    let policies: Vec<_> = all.into_iter().filter(isolates).collect();
    let is_open = policies.is_empty()
        || pod.get("spec.hostNetwork").is_true()
        || policies.iter().any(|policy| policy.get(rules).items().any(allows));
    (!is_open).then_some(Block { direction, policies })
}
