//! What people type from their habits with `oc` and `omc`.

use serde_json::json;

use super::Desk;
use crate::support::Gather;
use crate::support::build::{With, crashing, kubelet, list, node, object, of_deployment, ready};

const WORKER: &str = "prod-x7k2p-worker-1";
const HAPROXY: &str = "backend public_ssl
  server fe_sni unix@/var/lib/haproxy/run/sni.sock
backend be_edge_http:shop:web
  server pod:web-1:web:http:10.128.2.8:8080 10.128.2.8:8080 weight 1
backend be_tcp:shop:db
";

fn desk() -> Desk {
    let endpoints =
        json!([{"addresses": [{"ip": "fd00::4"}], "notReadyAddresses": [{"ip": "fd00::5"}], "ports": [{"port": 80}]}]);
    let objects = [
        node(WORKER, "True").with("/status/allocatable", json!({"cpu": "2", "memory": "4Gi"})),
        ready("shop/web-1", "14:00:00")
            .with("/spec/nodeName", WORKER)
            .with("/spec/containers/0/resources/requests/cpu", "500m"),
        crashing("tools/job-1", (1, "Error")).with("/spec/nodeName", "other"),
        object("v1", "Service", "shop/web"),
        object("v1", "Endpoints", "shop/web").with("/subsets", endpoints),
        object("v1", "Secret", "shop/keys")
            .with("/data", json!({"motto": "aGVsbG8=", "tls.key": "MTY3NSBieXRlcyBsb25n"})),
        object("v1", "ConfigMap", "shop/evil").with("/data", json!({"../outside": "x"})),
        object("v1", "ConfigMap", "shop/big")
            .with("/data/text", format!("{}needle{}", "a".repeat(9000), "b".repeat(9000))),
    ];
    let gather = Gather::new()
        .file("all.json", list(objects).to_string())
        .journal("kubelet", &kubelet(WORKER, "14:00:00", "hello"));
    let gather =
        gather.pod_log("shop", "web-1", "app", "current.log", &format!("2024-03-05T14:00:00Z {}", "x".repeat(9000)));
    Desk::with(gather.file("ingress_controllers/default/router-1/haproxy.config", HAPROXY))
}

#[test]
fn spellings_give_what_they_stand_for() {
    let desk = desk();
    for (habit, meant) in [
        ("etcd status", "health etcd"),
        ("etcd members -o json", "health etcd -o json"),
        ("analyze -o json", &format!("analyze -o json {}", desk.inputs[0].display())),
        ("certs inspect", "health certificates"),
        ("prom rules", "health alerts"),
        ("adm top nodes", "health nodes"),
        ("adm upgrade status", "health update"),
        ("adm node-logs worker-1 -u kubelet", "logs node/prod-x7k2p-worker-1"),
        ("-n shop get pods", "get pods -n shop"),
        ("-q --namespace=shop top pods", "top pods -n shop"),
        ("get node worker-1", "get node prod-x7k2p-worker-1"),
        ("why node/worker-1", "why node/prod-x7k2p-worker-1"),
        ("timeline node/worker-1", "timeline node/prod-x7k2p-worker-1"),
        ("get pods --field-selector spec.nodeName=worker-1 -o name", "get pod web-1 -o name"),
    ] {
        assert_eq!(desk.ok(habit), desk.ok(meant), "{habit}");
    }
}

#[test]
fn top_version_resources_and_backends_answer() {
    let desk = desk();
    assert_eq!(desk.rows("top pods")[1], "shop web-1 500m 0m 0Mi 0Mi");
    desk.says("top pods", 0, "usage was not collected");
    assert!(desk.ok("version").contains("Server Version: not collected"));
    assert!(desk.rows("api-resources").contains(&"pods po v1 true Pod 2".to_owned()));
    let backends = [
        "shop db default 1 passthrough <none> haproxy.config:5",
        "shop web default 1 edge web 10.128.2.8:8080 haproxy.config:3",
    ];
    assert_eq!(desk.rows("haproxy backends")[1..], backends);
}

#[test]
fn a_project_is_the_default_namespace_until_it_is_cleared() {
    let desk = desk();
    desk.says("project shoop", 1, "did you mean shop?");
    desk.ok("project shop");
    assert_eq!(
        ["get pods -o name", "get pods -o name -A", "get pods -o name -n tools"].map(|line| desk.rows(line).len()),
        [1, 2, 1]
    );
    let other = Gather::new().object(ready("elsewhere/a", "14:00:00"));
    desk.ok(&format!("get pods --from {}", other.path().display()));
    desk.ok("project --clear");
    assert_eq!(desk.rows("get pods -o name").len(), 2);
}

#[test]
fn extract_decodes_and_writes_nothing_it_should_not() {
    let desk = desk();
    assert_eq!(desk.ok("extract secret/keys --to=-"), "hello\n");
    desk.says("extract secret/keys --keys tls.key --to=-", 1, "kept only its length");
    let folder = desk.home.path().join("out");
    let to = |object| format!("extract {object} --to {}", folder.display());
    desk.ok(&to("secret/keys"));
    assert_eq!(std::fs::read(folder.join("motto")).unwrap(), b"hello");
    desk.says(&to("secret/keys"), 2, "--confirm");
    desk.says(&to("cm/evil"), 2, "../outside");
    assert!(!desk.home.path().join("outside").exists());
}

#[test]
fn an_unknown_verb_gets_a_sensible_tip_or_none() {
    let desk = desk();
    desk.says("analyse", 2, "did you mean analyze?");
    desk.says("pods", 2, "try `mustread get pods`");
    desk.says("delete pod web-1", 2, "needs a live cluster");
    desk.says("frobnicate", 2, "frobnicate: is no command\n");
    let help = desk.ok("--help");
    assert!(help.contains("Look things up:") && help.matches("haproxy").count() == 1, "{help}");
}

#[test]
fn describe_leads_with_what_oc_shows() {
    let desk = desk();
    assert!(desk.rows("describe node worker-1").contains(&"cpu 500m (25%) 0m (0%) 2000m".to_owned()));
    let service = desk.rows("describe svc web");
    assert!(
        service.contains(&"Ready: [fd00::4]:80".to_owned()) && service.contains(&"Not ready: [fd00::5]:80".to_owned())
    );
    let pod = desk.ok("describe pod job-1");
    assert!(["Last state:", "Events:", "Fields:"].map(|title| pod.find(title).unwrap()).is_sorted(), "{pod}");
}

#[test]
fn long_lines_are_cut_unless_asked_for() {
    let desk = desk();
    let longest = |line: &str| desk.ok(line).lines().map(str::len).max().unwrap();
    for line in ["grep needle", "show all.json:1", "logs web-1"] {
        assert!(longest(line) < 2200 && longest(&format!("{line} --full-lines")) > 9000, "{line}");
    }
    assert!(desk.ok("grep needle").contains("aneedleb") && longest("describe cm big") < 2200);
}

#[test]
fn a_field_selector_that_cannot_match_is_refused() {
    let desk = desk();
    desk.says("get pods --field-selector status.phse=Running", 2, "did you mean status.phase?");
    desk.says("get pods --field-selector status.phse!=Running", 2, "status.phse");
    desk.says("get pods --field-selector status.phase=CrashLoopBackOff", 2, "one of Pending, Running");
    desk.says("get pods --field-selector spec.containers=app", 2, "plain value");
    desk.says("get pods --field-selector status.phase=Failed", 1, "none of the 2 pods");
    desk.says("get nodes --field-selector spec.unschedulable=true", 1, "none of the 1 nodes");
}

#[test]
fn columns_are_those_of_oc() {
    let route = |name, admitted, host| {
        let routers = json!([{"host": host, "conditions": [{"type": "Admitted", "status": admitted, "reason": "HostAlreadyClaimed"}]}]);
        object("route.openshift.io/v1", "Route", name).with("/spec/to/name", "web").with("/status/ingress", routers)
    };
    let metric = json!([{"type": "Resource", "resource": {"name": "cpu", "target": {"averageUtilization": 80}}}]);
    let objects = [
        route("shop/rejected", "False", "a.example.com"),
        route("shop/sub", "True", "sub.apps.example.com"),
        object("networking.k8s.io/v1", "NetworkPolicy", "shop/p").with(
            "/spec/podSelector/matchExpressions",
            json!([{"key": "tier", "operator": "In", "values": ["b", "a"]}]),
        ),
        object("autoscaling/v2", "HorizontalPodAutoscaler", "shop/h").with("/spec/metrics", metric),
        object("networking.k8s.io/v1", "Ingress", "shop/i").with("/spec/tls", json!([{}])),
        object("certificates.k8s.io/v1", "CertificateSigningRequest", "c").with("/spec/expirationSeconds", 3600),
        object("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", "f")
            .with("/spec", json!({"priorityLevelConfiguration": {"name": "low"}, "matchingPrecedence": 9})),
        object("flowcontrol.apiserver.k8s.io/v1", "PriorityLevelConfiguration", "low")
            .with("/spec", json!({"type": "Limited", "limited": {"limitResponse": {"queuing": {"handSize": 6}}}}))
            .with("/metadata/labels", json!({"app": "a", "app.kubernetes.io/name": "b"})),
        object("storage.k8s.io/v1", "CSINode", "n").with("/spec/drivers", json!([{}, {}])),
        object("security.openshift.io/v1", "SecurityContextConstraints", "s").with("/runAsUser/type", "MustRunAsRange"),
    ];
    let desk = Desk::with(Gather::new().object(list(objects)));
    for (kind, cells) in [
        ("route rejected", "rejected HostAlreadyClaimed web"),
        ("route sub", "sub sub.apps.example.com web"),
        ("netpol", "p tier in (a,b)"),
        ("hpa", "cpu: <unknown>/80%"),
        ("ingress", "i <none> * 80, 443"),
        ("csr", "60m Pending"),
        ("csinode", "n 2"),
        ("flowschema", "f low 9 <none>"),
        ("prioritylevelconfiguration", "low Limited <none> <none> 6 <none>"),
        ("prioritylevelconfiguration --show-labels", "app.kubernetes.io/name=b,app=a"),
        ("scc", "s MustRunAsRange"),
    ] {
        let rows = desk.rows(&format!("get {kind} -n shop"));
        assert!(rows[1].contains(cells), "{rows:?}");
    }
}

#[test]
fn analyze_all_cuts_no_list() {
    let pods = (0..120).map(|number| of_deployment(crashing(&format!("shop/web-{number:03}"), (1, "Error")), "web"));
    let others = (0..60).map(|number| crashing(&format!("ns-{number}/job"), (number + 1, "Error")));
    let desk = Desk::with(Gather::new().object(list(pods.chain(others))));
    for format in ["text", "markdown", "html"] {
        let [usual, whole] = ["", "--all"].map(|flag| desk.ok(&format!("analyze -o {format} {flag}")));
        // The page's timeline has every pod either way.
        assert!(
            (format == "html" || !usual.contains("web-119"))
                && whole.contains("web-119")
                && !whole.contains("has them all"),
            "{format}"
        );
    }
}
