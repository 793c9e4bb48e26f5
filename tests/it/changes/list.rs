use serde_json::json;

use super::{deployment, look_up, request, rows, with_variable, written};
use crate::support::Gather;
use crate::support::build::{With, at, event_about, list, object};
use crate::support::openshift::updating;

fn new_image() -> Gather {
    let mut objects =
        deployment(&[("13:00:00", json!({"image": "app:1.4"})), ("14:29:58", json!({"image": "app:1.5"}))]);
    let owned =
        json!({"f:spec": {"f:template": {"f:spec": {"f:containers": {"k:{\"name\":\"app\"}": {"f:image": {}}}}}}});
    objects[0] = written(objects[0].clone(), "kubectl-set", "14:29:58", owned);
    let patch = request("14:29:58.4", "bastion", "patch", "deployments/shop/web?fieldManager=kubectl-set");
    let controller = "system:serviceaccount:kube-system:deployment-controller";
    Gather::new().object(list(objects)).audit_log([
        request("14:29:50", "bob", "patch", "deployments/shop/web?dryRun=All"),
        patch.with("/impersonatedUser/username", "anna"),
        request("14:29:58.5", controller, "update", "deployments/shop/web").with("/objectRef/subresource", "status"),
        request("14:40:00", "bob", "delete", "secrets/shop/login").with("/responseStatus/code", 403),
    ])
}

#[test]
fn one_change_that_three_sources_saw_is_one_line() {
    let [change] = &rows(&new_image(), "changes --since 14:00")[..] else { panic!("not one change") };
    assert_eq!([&change["by"], &change["through"], &change["with"]], ["anna", "bastion", "kubectl-set"]);
    assert_eq!([&change["actor"], &change["address"], &change["verb"]], ["person", "192.0.2.7", "patch"]);
    assert_eq!(change["sources"], json!(["audit", "managed-fields", "revision"]));
    let image = json!({"path": "spec.template.spec.containers[app].image", "before": "app:1.4", "after": "app:1.5", "certain": true});
    assert_eq!(change["fields"], json!([image]));
}

#[test]
fn status_comes_only_with_all() {
    let all = rows(&new_image(), "changes deploy/web --since 14:00 --all");
    assert!(all.iter().any(|change| change["fields"][0]["path"] == "status"), "{all:#?}");
}

#[test]
fn every_look_up_tells_the_change() {
    let gather = new_image();
    for command in [
        "changes -n shop",
        "changes -o md",
        "timeline deploy/web",
        "timeline",
        "describe deploy/web",
        "rollout history deploy/web",
    ] {
        let text = look_up(&gather, command).ok();
        assert!(
            text.contains("containers[app].image: app:1.4 → app:1.5") && text.contains("anna"),
            "{command}: {text}"
        );
    }
    assert!(look_up(&gather, "rollout history deploy/web --revision 1").ok().contains("image: app:1.4"));
    assert_eq!(look_up(&gather, "rollout history deploy/web --revision 7").code, 1);
    assert_eq!(look_up(&gather, "changes deploy/wbe").code, 1);
}

#[test]
fn the_page_has_a_lane_for_each_author() {
    let (gather, home) = (new_image(), tempfile::TempDir::new().unwrap());
    let page =
        crate::support::run(crate::support::mustread(home.path()).args(["analyze", "-o", "html"]).arg(gather.path()))
            .ok();
    assert!(page.contains(r#""title":"Changes""#) && page.contains(r#""title":"anna""#));
}

#[test]
fn managed_fields_tell_without_an_audit_log_and_say_what_they_cannot_know() {
    let server = object("config.openshift.io/v1", "APIServer", "cluster").with("/spec/encryption/type", "aescbc");
    let server = written(server, "cluster-version-operator", "14:10:00", json!({"f:spec": {"f:audit": {}}}));
    let server = written(server, "e2e.test", "14:42:25", json!({"f:spec": {"f:encryption": {".": {}, "f:type": {}}}}));
    let text = look_up(&Gather::new().object(server), "changes --since 14:00").ok();
    assert!(
        text.contains("14:42:25  update  apiserver/cluster  with e2e.test\n    spec.encryption.type → aescbc"),
        "{text}"
    );
    assert!(text.contains("only each manager's last write") && !text.contains("cluster-version-operator"), "{text}");
}

#[test]
fn request_bodies_give_the_fields() {
    let patch = |clock, body| request(clock, "anna", "patch", "services/shop/web").with("/requestObject", body);
    let answer = |port: u32| json!({"metadata": {"name": "web"}, "spec": {"port": port}});
    let gather = Gather::new().audit_log([
        patch("14:01:00", json!({"metadata": {"labels": {"tier": null}}})),
        patch("14:02:00", json!([{"op": "replace", "path": "/spec/port", "value": 80}]))
            .with("/responseObject", answer(80)),
        request("14:03:00", "anna", "update", "services/shop/web").with("/responseObject", answer(81)),
    ]);
    let text = look_up(&gather, "changes").ok();
    for field in ["metadata.labels[tier] → (none)", "spec.port → 80", "spec.port: 80 → 81"] {
        assert!(text.contains(field), "{text}");
    }
}

#[test]
fn secret_values_never_appear() {
    let secret = object("v1", "Secret", "shop/login").with("/data/dsn", "aHVudGVyMg==");
    let secret = written(secret, "kubectl-edit", "14:05:00", json!({"f:data": {"f:dsn": {}}}));
    let revisions =
        [("13:00:00", with_variable("DB_PASSWORD", "hunter1")), ("14:10:00", with_variable("DB_PASSWORD", "hunter2"))];
    let patch =
        request("14:20:00", "anna", "patch", "secrets/shop/other").with("/requestObject/stringData/dsn", "hunter3");
    let gather = Gather::new().object(secret).object(list(deployment(&revisions))).audit_log([patch]);
    for command in ["changes --all", "changes --all -o json", "changes -o md", "timeline -n shop"] {
        let text = look_up(&gather, command).ok();
        assert!(
            text.contains("DB_PASSWORD") && !text.contains("hunter") && !text.contains("aHVudGVy"),
            "{command}: {text}"
        );
    }
}

#[test]
fn a_scaling_event_gives_the_numbers_unless_it_is_part_of_a_rollout() {
    let scaled =
        |message, clock| event_about("Deployment", "shop/web", ("ScalingReplicaSet", message), 1, (clock, clock));
    let gather = Gather::new().object(list(deployment(&[("13:00:00", json!({"image": "app:1.4"}))]))).object(list([
        scaled("Scaled up replica set web-0 to 5 from 2", "14:05:00"),
        scaled("Scaled up replica set web-1 from 0 to 1", "14:40:00"),
        scaled("Scaled down replica set web-0 from 5 to 4", "14:40:30"),
    ]));
    let [change] = &rows(&gather, "changes --since 14:00")[..] else { panic!("not one change") };
    assert_eq!(change["text"], "Deployment shop/web was changed: spec.replicas: 2 → 5");
}

#[test]
fn the_platforms_histories_are_changes() {
    let map = |name: &str, key: &str, text: &str| {
        object("v1", "ConfigMap", &format!("openshift-kube-apiserver/{name}"))
            .with("/metadata/creationTimestamp", at("14:20:00"))
            .with(&format!("/data/{key}"), text)
    };
    let operator = object("operators.coreos.com/v1alpha1", "ClusterServiceVersion", "openshift-logging/logging.v6.1")
        .with("/spec/replaces", "logging.v6.0");
    let gather = Gather::new().object(updating("14:10:00", &[])).object(operator).object(list([
        object("operator.openshift.io/v1", "KubeAPIServer", "cluster"),
        map("config-7", "config.yaml", r#"{"auditProfile": "Default"}"#),
        map("config-8", "config.yaml", r#"{"auditProfile": "None"}"#),
        map("revision-status-8", "reason", "configmap/config has changed"),
    ]));
    let text = look_up(&gather, "changes").ok();
    for field in
        ["4.14.9 → 4.15.2", "logging.v6.0 → logging.v6.1", "config.auditProfile: Default → None", "revision: 7 → 8"]
    {
        assert!(text.contains(field), "{text}");
    }
}

#[test]
fn a_programs_repeats_are_one_line() {
    let write = |minute| {
        request(&format!("14:{minute}:00"), "system:serviceaccount:shop:sync", "update", "configmaps/shop/state")
    };
    let [change] = &rows(&Gather::new().audit_log((10..30).map(write)), "changes")[..] else {
        panic!("not one change")
    };
    assert_eq!(
        (&change["count"], &change["until"], &change["actor"]),
        (&json!(20), &json!(at("14:29:00")), &json!("automation"))
    );
}

#[test]
fn audit_leaves_out_and_counts_by_several_keys() {
    let gather = Gather::new().audit_log([
        request("14:01:10", "anna", "get", "pods/shop/a"),
        request("14:01:20", "anna", "get", "pods/shop/b"),
        request("14:02:00", "system:admin", "delete", "pods/shop/a").with("/sourceIPs", json!(["192.0.2.9"])),
        request("14:02:30", "system:node:worker-1", "get", "secrets/shop/login"),
    ]);
    let number = |flags: &str| rows(&gather, &format!("audit {flags}")).len();
    let flags =
        ["--user !system:*", "--user system:*,!system:node:*", "--people", "--resource !pods", "--address 192.0.2.9"];
    assert_eq!(flags.map(number), [2, 1, 3, 1, 1]);
    assert_eq!(
        rows(&gather, "audit --top user,verb")[0],
        json!({"user": "anna", "verb": "get", "count": 2, "failed": 0})
    );
    let minutes = rows(&gather, "audit --per-minute --verb !delete");
    assert_eq!(
        minutes,
        [("14:01:00", 2), ("14:02:00", 1)]
            .map(|(clock, count)| json!({"minute": at(clock), "count": count, "failed": 0}))
    );
    assert!(look_up(&gather, "audit --wide").ok().contains("192.0.2.9"));
}
