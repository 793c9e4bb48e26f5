use crate::cluster::x509;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "csr-pending",
    summary: "Kubelets wait for certificates that nobody approves.",
    explanation: "\
Reads the kubelets' certificate signing requests. A node waits if it has one that has been neither approved nor denied \
for 5 minutes, and no later one of the same sort was approved. A kubelet that has logged \"no serving certificate \
available\" for as long, and still does, waits too.

Client and serving certificates are a finding each. Without a client certificate a node cannot join or stay ready, \
which is critical if a waiting node is not ready. Without a serving certificate it works, but logs, exec and metrics \
fail.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Client: "client certificate requests are not approved",
    Serving: "serving certificate requests are not approved",
}

/// The machine approver takes seconds.
const PATIENCE: Span = Span::minutes(5);
const NODE_USER: &str = "system:node:";
const NODES_TOLD: usize = 6;

struct Waiting<'a> {
    node: String,
    requests: Vec<Object<'a>>,
    seen: Vec<Sighting<'a>>,
}

/// Before Kubernetes 1.18 a request names no signer.
fn usage(request: Object) -> Option<Why> {
    let user = request.get("spec.username").str();
    let is_kubelet =
        user.starts_with(NODE_USER) || user.ends_with(":node-bootstrapper") || user.starts_with("system:bootstrap:");
    match request.get("spec.signerName").str() {
        "kubernetes.io/kubelet-serving" => Some(Why::Serving),
        "kubernetes.io/kube-apiserver-client-kubelet" => Some(Why::Client),
        "" if is_kubelet && request.get("spec.usages").items().any(|usage| usage.str() == "server auth") => {
            Some(Why::Serving)
        }
        "" if is_kubelet => Some(Why::Client),
        _ => None,
    }
}

/// A joining node asks as the bootstrapper, so its name is only in the request's subject.
fn node_of(request: Object) -> Option<String> {
    if let Some(node) = request.get("spec.username").str().strip_prefix(NODE_USER) {
        return Some(node.to_owned());
    }
    x509::requested_name(request.get("spec.request").str())?.strip_prefix(NODE_USER).map(str::to_owned)
}

fn check(case: &Case) -> Vec<Finding> {
    let requests = case.objects(kind::CSR).into_iter().filter_map(|request| Some((usage(request)?, request)));
    let requests = requests.sorted_by_key(|(_, request)| request.created());
    let mut waiting = Vec::new();
    for ((usage, node), requests) in group_by(requests, |(usage, request)| (*usage, node_of(*request))) {
        // Requests that name no node may be of several, so an approval among them settles nothing.
        let is_settled = |request: &Object| node.is_some() && request.condition("Approved").is_some();
        let latest = requests.into_iter().map(|(_, request)| request).rev().take_while(|request| !is_settled(request));
        let mut requests = latest.filter(|request| request.condition_count() == 0).collect_vec();
        requests.reverse();
        let seen = requests.iter().filter_map(|request| Some(Sighting::of_object(request.created()?, request.place())));
        let seen = seen.collect_vec();
        if seen.first().is_some_and(|oldest| case.now() - oldest.at >= PATIENCE) {
            waiting.push((usage, Waiting { node: node.unwrap_or_default(), requests, seen }));
        }
    }
    let mut complaints = group_by(case.signals("kubelet-without-serving-certificate"), |signal| signal.writer_node());
    for (_, waiting) in waiting.iter().filter(|(usage, _)| *usage == Why::Serving) {
        complaints.remove(waiting.node.as_str());
    }
    let logged =
        complaints.into_iter().filter_map(|(node, lines)| Some((Why::Serving, complaining(case, node, &lines)?)));
    let by_usage = group_by(waiting.into_iter().chain(logged), |(usage, _)| *usage).into_iter();
    by_usage
        .filter_map(|(usage, nodes)| finding(case, usage, &nodes.into_iter().map(|(_, node)| node).collect_vec()))
        .collect()
}

fn complaining<'a>(case: &Case, node: &str, lines: &[Signal<'a>]) -> Option<Waiting<'a>> {
    let latest = episodes(lines, PATIENCE, |line| line.at).last()?;
    let (first, last) = (latest.first()?.at, latest.last()?.at);
    let seen = latest.iter().copied().map(Sighting::of_signal).collect();
    (last - first >= PATIENCE && Watch::on(case, &[source::KUBELET], node).judge(last, PATIENCE) == Status::Active)
        .then(|| Waiting { node: node.to_owned(), requests: Vec::new(), seen })
}

fn finding(case: &Case, usage: Why, waiting: &[Waiting]) -> Option<Finding> {
    let oldest = waiting.iter().flat_map(|node| &node.seen).min_by_key(|seen| seen.at)?;
    let nodes = waiting.iter().map(|waiting| waiting.node.as_str()).filter(|node| !node.is_empty()).collect_vec();
    let requests = waiting.iter().flat_map(|node| &node.requests).collect_vec();
    let (sort, effect) = match usage {
        Why::Client => {
            ("client", "Without one a kubelet cannot talk to the API, so its node does not join or turns not ready.")
        }
        Why::Serving => {
            ("serving", "The nodes run their pods, but logs, exec and metrics fail with \"tls: internal error\".")
        }
    };
    let who = match nodes[..] {
        [] => "Kubelets have".to_owned(),
        [node] => format!("The kubelet of {node} has"),
        _ => format!("The kubelets of {} have", count(nodes.len(), "node")),
    };
    let title = format!("{who} waited {} for a {sort} certificate", case.now() - oldest.at);
    let mut finding = Finding::new(RULE.name, ObjectRef::component("kubelet"), title, oldest.place);
    finding.episode = sort.to_owned();
    finding.because(usage);
    finding.began = Some(oldest.at);
    let (since, of_nodes) =
        (when(case, oldest.at), if nodes.is_empty() { "kubelets".to_owned() } else { list(&nodes, 3) });
    if requests.is_empty() {
        finding.confidence = Confidence::Likely;
        finding.say(format!(
            "Since {since} the kubelet on {of_nodes} has been turning connections away for lack of a certificate."
        ));
        finding.lacks("The case has no pending request of theirs; see `oc get csr`.");
    } else {
        finding.say(format!(
            "Nobody has approved {} from {of_nodes}, the oldest made at {since}.",
            count(requests.len(), "signing request")
        ));
    }
    finding.say(effect);
    for node in waiting.iter().take(NODES_TOLD) {
        let name = if node.node.is_empty() { "A kubelet" } else { &node.node };
        let verb = if node.requests.is_empty() { "lacks" } else { "asks for" };
        finding.tell(Step::folded(
            "certificate-awaited",
            node.seen.iter().copied(),
            format!("{name} {verb} a {sort} certificate"),
        ));
    }
    finding.culprits = requests.iter().map(|request| request.reference()).collect();
    finding.affected = nodes.iter().map(|node| ObjectRef::node(node)).collect();
    if usage == Why::Client {
        finding.breaks(Need::Credentials, [finding.affected.clone(), finding.culprits.clone()].concat());
        if finding.affected.iter().filter_map(|node| case.resolve(node)).any(|node| !node.is("Ready")) {
            finding.severity = Severity::Critical;
        }
    }
    finding.advise("Check that each requester is a node of this cluster, then approve with `oc adm certificate approve NAME`: client requests first, then the serving ones that follow.");
    finding.advise(match usage {
        Why::Client => "Find why in the machine approver's log. It approves a new node only if that has a Machine, and never one whose certificate has run out.",
        Why::Serving => "Find why in the machine approver's log. It checks a renewal against the node's current certificate, and otherwise against the addresses of its Machine.",
    });
    finding.advise("Do not approve every request unread or on a timer: a certificate gives a machine a node's rights.");
    Some(finding)
}
