//! Terminal output: `describe`, `get`, `logs` and `systemctl status`.

use super::*;
use crate::support::testdata;

const POD: &str = "pod/web-7d9f8c6b5d-x2x4k";

fn sample(name: &str) -> String {
    std::fs::read_to_string(testdata("pasted").join(name)).unwrap()
}

fn folder(text: &str) -> Gather {
    Gather::empty().file("pasted.txt", text)
}

fn get(case: &Gather, object: &str) -> Value {
    serde_json::from_str(&look_up(case, &["get", object, "-o", "json"]).ok()).unwrap()
}

#[track_caller]
fn assert_fields(object: &Value, expected: Value) {
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(object.pointer(pointer).unwrap_or(&Value::Null), value, "{pointer} of {object:#}");
    }
}

#[test]
fn a_described_pod_has_the_fields_of_its_yaml() {
    let pod = get(&folder(&sample("session.txt")), POD);
    let expected = json!({
        "/metadata/labels": {"app": "web", "pod-template-hash": "7d9f8c6b5d"},
        "/metadata/ownerReferences/0/name": "web-7d9f8c6b5d",
        "/metadata/creationTimestamp": "2025-03-31T08:00:00Z",
        "/spec/nodeName": "worker-1",
        "/spec/nodeSelector": {"disk": "ssd"},
        "/spec/affinity": null,
        "/spec/tolerations": [
            {"key": "dedicated", "value": "shop", "effect": "NoSchedule"},
            {"key": "node.kubernetes.io/not-ready", "effect": "NoExecute", "operator": "Exists", "tolerationSeconds": 300},
            {"operator": "Exists"},
        ],
        "/spec/volumes/0/persistentVolumeClaim/claimName": "data",
        "/status/containerStatuses/0/lastState/terminated/message": "starting\nError: no such table",
        "/status/containerStatuses/0/lastState/terminated/exitCode": 3,
        "/status/containerStatuses/0/restartCount": 17,
    });
    assert_fields(&pod, expected);
    let expected = json!({
        "/ports/1": {"name": "metrics", "containerPort": 9090, "protocol": "TCP"},
        "/args": ["--db=db:5432", "--verbose"],
        "/resources/limits/memory": "128Mi",
        "/livenessProbe/httpGet": {"scheme": "HTTPS", "port": "http", "path": "/healthz"},
        "/livenessProbe/initialDelaySeconds": 5,
        "/readinessProbe/tcpSocket": {"port": 9090},
        "/envFrom/0/configMapRef/name": "settings",
        "/env/0/valueFrom/fieldRef/fieldPath": "metadata.name",
        "/env/1/valueFrom/secretKeyRef": {"name": "db", "key": "password", "optional": false},
        "/env/2": {"name": "CACHE", "value": "cache:6379"},
        "/volumeMounts/0": {"name": "data", "mountPath": "/data", "readOnly": false, "subPath": "web"},
    });
    assert_fields(&pod["spec"]["containers"][0], expected);
}

#[test]
fn descriptions_without_their_commands_are_told_by_their_labels() {
    let case = folder(&sample("kinds.txt"));
    let expected = json!({
        "svc/web": {"/spec/ports": [
            {"name": "http", "port": 80, "protocol": "TCP", "targetPort": "web", "nodePort": 30080},
            {"port": 53, "protocol": "UDP", "targetPort": 5353},
        ]},
        "endpoints/web": {"/subsets/0/addresses": null, "/subsets/0/notReadyAddresses/1/ip": "10.128.2.8", "/subsets/0/ports/0/port": 8080},
        "ingress/front": {"/spec/rules/0/host": "shop.example.com", "/spec/rules/0/http/paths/1/backend/service": {"name": "web", "port": {"number": 80}}},
        "route/front": {"/spec/to/name": "web", "/spec/port/targetPort": "8080-tcp", "/status/ingress/0/conditions/0/reason": "HostAlreadyClaimed"},
        "networkpolicy/only-front": {"/spec/egress": null, "/spec/ingress": [
            {"ports": [{"port": 5432, "protocol": "TCP"}], "from": [{"namespaceSelector": {}, "podSelector": {"matchLabels": {"app": "web"}}}]},
            {"from": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]},
        ]},
        "cm/settings": {"/data": {"app.ini": "[db]\nhost: db", "mode": "fast"}},
        "resourcequota/small": {"/status/used/pods": "10", "/spec/hard/requests.memory": "1Gi"},
        "limitrange/bounds": {"/spec/limits/0/max/cpu": "2", "/spec/limits/0/min/cpu": null},
        "pv/disk-1": {
            "/status/phase": "Released", "/spec/accessModes": ["ReadWriteOnce", "ReadOnlyMany"], "/spec/local/path": "/mnt/disk",
            "/spec/nodeAffinity/required/nodeSelectorTerms/0/matchExpressions/0/values": ["worker-1", "worker-2"],
        },
        "node/worker-1": {"/spec/taints/1/value": "shop", "/status/conditions/0/lastTransitionTime": "2025-03-31T08:51:00Z"},
        "topic/orders": {"/spec/partitions": 3, "/status/conditions/0/message": "no broker: timed out", "/status/conditions/1": {"status": "True", "type": "Accepted"}},
    });
    for (object, fields) in expected.as_object().unwrap() {
        assert_fields(&get(&case, object), fields.clone());
    }
    assert!(!get(&case, "secret/db").to_string().contains("not-for-keeping"));
}

#[test]
fn a_session_gives_one_finding_that_cites_its_lines_however_it_was_saved() {
    let session = sample("session.txt");
    let prompts = ["$ ", "% ", "# ", "ana@laptop:~/case$ ", "PS C:\\Users\\ana> "];
    let forms = prompts.map(|prompt| session.replace("[ana@bastion ~]$ ", prompt));
    let saved = [
        session.replace('\n', "\r\n"),
        format!("\u{feff}{session}"),
        session.replace(' ', "\u{a0}").replace("panic:\u{a0}no\u{a0}such\u{a0}table:\u{a0}", "panic: no such table: "),
        session.clone(),
    ];
    for form in forms.iter().chain(&saved) {
        let report = analyze_file("pasted.txt", form);
        assert_eq!(report.0["cluster"]["gathered_at"], "2025-03-31T09:01:00Z", "{:#}", report.0["clock"]);
        assert!(inferred(&report).contains("ages") && damage(&report).is_empty());
        let finding = report.only("crash-loop").to_string();
        assert!(finding.contains(r#""line":108,"text":"panic: no such table: orders""#), "{finding}");
    }
}

#[test]
fn tables_add_to_descriptions_and_an_event_that_both_show_counts_once() {
    let case = folder(&sample("session.txt"));
    let selector = json!({"matchLabels": {"app": "web"}, "matchExpressions": [{"key": "tier", "operator": "In", "values": ["front", "edge"]}]});
    assert_fields(&get(&case, "deploy/web"), json!({"/spec/selector": selector, "/status/readyReplicas": 0}));
    assert_fields(&get(&case, "svc/web"), json!({"/metadata/namespace": "shop", "/spec/ports/0/nodePort": 30080}));
    let events = get(&case, "events");
    let told: Vec<_> =
        items(&events["items"]).iter().map(|it| (text(&it["reason"]), text(&it["lastTimestamp"]))).collect();
    assert_eq!(told, [("Starting", "2025-03-31T08:56:00Z"), ("BackOff", "2025-03-31T09:00:40Z")]);
}

#[test]
fn a_unit_s_status_is_an_object_and_a_journal() {
    let case = folder(&sample("session.txt"));
    let status =
        json!({"activeState": "failed", "result": "exit-code", "exitCode": 1, "since": "2025-03-31T09:00:30Z"});
    assert_fields(&get(&case, "unit/crio@worker-1"), json!({"/spec/nodeName": "worker-1", "/status": status}));
    assert!(sources(&case.analyze()).contains(&"crio@worker-1".to_owned()));
}

#[test]
fn a_pasted_log_is_its_pod_s_and_its_lines_are_found_once() {
    let case = folder(&sample("session.txt"));
    assert_eq!(look_up(&case, &["logs", POD, "-p"]).ok(), "> web@1.0.0 start\npanic: no such table: orders\n");
    assert_eq!(look_up(&case, &["grep", "panic:"]).ok().lines().count(), 1);
    assert!(look_up(&case, &["show", "pasted.txt:108"]).ok().contains("> 108  panic: no such table"));
}

#[test]
fn ages_in_a_file_without_any_time_count_from_the_rest_of_the_case() {
    let events =
        "LAST SEEN   TYPE      REASON   OBJECT     MESSAGE\n2m10s       Warning   Failed   pod/db-0   No room\n";
    let alone = Gather::empty().file("events.txt", events);
    assert_eq!(alone.analyze().0["cluster"]["gathered_at"], Value::Null);
    let listed = look_up(&alone.file("pasted.txt", sample("session.txt")), &["events"]).ok();
    assert!(listed.lines().any(|line| line.contains("08:58:50") && line.contains("No room")), "{listed}");
}

#[test]
fn a_manifest_is_no_object_where_a_whole_list_lacks_it() {
    let manifest = |kind| format!("---\napiVersion: v1\nkind: {kind}\nmetadata:\n  name: planned\n  namespace: shop\n");
    let case = folder(&sample("session.txt")).file("applied.yaml", manifest("ConfigMap") + &manifest("Secret"));
    assert!(!look_up(&case, &["get", "configmaps"]).stdout.contains("planned"));
    // Listing Secrets was forbidden, so nothing says that this one is not there.
    assert!(look_up(&case, &["get", "secrets"]).ok().contains("planned"));
}

#[test]
fn files_of_one_command_each_tell_of_the_same_pod() {
    let session = sample("session.txt");
    let outputs: Vec<&str> = session.split("[ana@bastion ~]$ ").filter_map(|it| Some(it.split_once('\n')?.1)).collect();
    let case = Gather::empty().file("pods.txt", outputs[1]).file("pod.txt", outputs[2]).file("events.txt", outputs[7]);
    assert_eq!(items(&get(&case, "pods")["items"]).len(), 1);
    assert_eq!(look_up(&case, &["events"]).ok().matches("Back-off").count(), 1);
}

#[test]
fn a_log_that_is_pasted_beside_a_table_is_read_too() {
    let table = "NAME   STATUS   ROLES    AGE   VERSION\na      Ready    worker   5m    v1.30.1\n";
    let report = analyze_file("ticket.txt", format!("{}\n{table}", controller_log()));
    assert_eq!((report.of(LATE).len(), &report.0["cluster"]["nodes"]["ready"]), (1, &json!(1)));
}

#[test]
fn a_session_that_is_cut_or_mangled_anywhere_is_read_without_a_crash() {
    let text = sample("session.txt") + &sample("kinds.txt");
    let cuts = (0..text.len()).step_by(97).map(|at| text.floor_char_boundary(at));
    let mangled = cuts.enumerate().map(|(number, at)| {
        let (before, after) = text.split_at(at);
        (number, [before, ["é", "\n", "\t:", ""][number % 4], &after[after.ceil_char_boundary(number % 50)..]].concat())
    });
    let case = mangled.fold(Gather::empty(), |case, (number, text)| case.file(&format!("{number}.txt"), text));
    assert!(!case.analyze().findings().is_empty());
}

#[test]
fn a_row_never_replaces_the_object_that_a_gather_has() {
    let table = "NAME   STATUS     ROLES    AGE   VERSION\na      NotReady   worker   5m    v1.30.1\n";
    assert_eq!(Gather::new().object(node("a")).file("nodes.txt", table).analyze().0["cluster"]["nodes"]["ready"], 1);
    assert_eq!(analyze_file("nodes.txt", table).0["cluster"]["nodes"]["ready"], 0);
}

#[test]
fn a_row_tells_neither_an_exit_code_nor_a_container() {
    let rows = "$ kubectl get pods -n shop
NAME                   READY   STATUS             RESTARTS      AGE
web-7f6b9c5d48-4hn8w   0/1     CrashLoopBackOff   17 (3m ago)   66m
web-7f6b9c5d48-zt2lc   0/1     CrashLoopBackOff   17 (2m ago)   66m
";
    let report = folder(rows).analyze();
    let finding = report.only("crash-loop");
    assert_eq!(finding["title"], "Crash loop in Deployment shop/web");
    for claim in ["exit code", "-c ''", "Container  ", "not OOM-killed", "no liveness"] {
        assert!(!finding.to_string().contains(claim), "{claim} in {finding:#}");
    }
}
