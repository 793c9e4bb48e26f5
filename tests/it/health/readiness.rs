//! Each blocker of an update, beside a look-alike that is none.

use serde_json::{Value, json};

use super::{Checks, Cluster, alerts, etcd_status, health, pod, requests, secret};
use crate::support::build::{With, condition, object};
use crate::support::text;

fn to(release: &str, cluster: Cluster) -> Checks {
    cluster.checks(&format!("--upgrade-to {release}"))
}

#[track_caller]
fn assert_go(checks: Checks) {
    assert_eq!(checks.0["upgrade"]["result"], "go", "{:#}", checks.0["upgrade"]);
}

/// The one change blocks an update to 4.16, through this check alone, and the other does not.
#[track_caller]
fn blocks(name: &str, words: &str, blocking: impl Fn(Cluster) -> Cluster, harmless: impl Fn(Cluster) -> Cluster) {
    let checks = to("4.16", blocking(Cluster::well()));
    checks.says(name, "fail", words);
    assert_eq!(checks.0["upgrade"], json!({"from": "4.15.2", "to": "4.16", "result": "no-go", "because": [name]}));
    assert!(!text(&checks.named(name)["fix"]).is_empty());
    assert_go(to("4.16", harmless(Cluster::well())));
}

#[test]
fn an_operator_that_is_not_upgradeable_holds_a_minor_update_and_no_patch() {
    let with = |status| {
        let conditions = json!([
            condition("Available", "True", "09:00:00", ""),
            condition("Upgradeable", status, "10:00:00", "migrate first")
        ]);
        move |it: Cluster| it.set("dns", "/status/conditions", conditions.clone())
    };
    blocks("operator-not-upgradeable", "migrate first", with("False"), with("True"));
    assert_go(to("4.15.9", with("False")(Cluster::well())));
    with("False")(Cluster::well()).checks("").says("operator-not-upgradeable", "warn", "dns");
}

#[test]
fn only_this_releases_gates_need_acknowledging() {
    let with = |acks: Value| {
        let gates = json!({"ack-4.15-kube-1.29-api-removals-in-4.16": "APIs are removed", "ack-4.12-old": "long ago"});
        move |it: Cluster| {
            it.and(object("v1", "ConfigMap", "openshift-config-managed/admin-gates").with("/data", gates.clone()))
                .and(object("v1", "ConfigMap", "openshift-config/admin-acks").with("/data", acks.clone()))
        }
    };
    let acked = json!({"ack-4.15-kube-1.29-api-removals-in-4.16": "true"});
    blocks("admin-ack", "ack-4.15-kube-1.29", with(json!({})), with(acked));
    let held =
        json!([condition("Upgradeable", "False", "10:00:00", "read the article").with("/reason", "AdminAckRequired")]);
    blocks("admin-ack", "read the article", |it| it.set("version", "/status/conditions", held.clone()), |it| it);
}

#[test]
fn what_else_the_cluster_version_holds_against_it_blocks() {
    let with = |status| {
        move |it: Cluster| {
            it.set(
                "version",
                "/status/conditions",
                json!([condition("Upgradeable", status, "10:00:00", "deletes are under way")]),
            )
        }
    };
    blocks("version-not-upgradeable", "deletes are under way", with("False"), with("True"));
}

#[test]
fn an_operators_maximum_version_is_compared_as_a_version() {
    let with = |value: &str| {
        let properties = format!(r#"[{{"type": "olm.maxOpenShiftVersion", "value": {value}}}]"#);
        move |it: Cluster| it.set("backup.v1", "/metadata/annotations/olm.properties", &*properties)
    };
    blocks("olm-max-version", "only up to 4.9", with("\"4.9\""), with("4.20"));
    blocks("olm-max-version", "only up to 4.15", with("4.15"), with("\"4.16\""));
}

#[test]
fn a_removed_api_blocks_unless_only_the_platform_calls_it_or_it_goes_later() {
    const GOING: &str = "flowschemas.v1beta2.flowcontrol.apiserver.k8s.io";
    let by = |api, user| move |it: Cluster| it.and(requests(api, user, "tuner/2"));
    let words = "(OpenShift 4.16), and is called by ann with tuner/2";
    blocks("api-removed", words, by(GOING, "ann"), by(GOING, "system:kube-controller-manager"));
    let later = to("4.16", by("flowschemas.v1beta3.flowcontrol.apiserver.k8s.io", "ann")(Cluster::well()));
    later.says("api-removed", "warn", "OpenShift 4.19");
    assert_go(later);
    assert_go(to("4.16", by("cronjobs.v1beta1.batch", "ann")(Cluster::well())));
}

#[test]
fn a_paused_degraded_or_updating_pool_blocks() {
    let paused = |it: Cluster| it.set("worker", "/spec/paused", true);
    blocks("pool-paused", "worker is paused", paused, |it| paused(it).set("worker", "/status/machineCount", 0));
    let with = |name, status| {
        move |it: Cluster| {
            it.set("worker", "/status/conditions", json!([condition(name, status, "10:00:00", "a file differs")]))
        }
    };
    blocks("pool-degraded", "a file differs", with("NodeDegraded", "True"), with("NodeDegraded", "False"));
    blocks("pool-updating", "1 of 3 nodes", with("Updating", "True"), with("Updating", "False"));
}

#[test]
fn a_budget_that_allows_no_eviction_blocks_if_it_has_pods_and_there_are_drains() {
    let closed = |it: Cluster| it.set("guard", "/status/disruptionsAllowed", 0);
    blocks("budget-allows-no-eviction", "shop/guard", closed, |it| closed(it).set("guard", "/status/expectedPods", 0));
    let mut single = closed(Cluster::well());
    single.objects.retain(|object| object["metadata"]["name"] != "worker-2");
    assert_go(to("4.16", single));
}

#[test]
fn an_unwell_node_blocks() {
    let with = |ready, pressure| {
        let conditions =
            json!([condition("Ready", ready, "10:00:00", ""), condition("DiskPressure", pressure, "10:00:00", "")]);
        move |it: Cluster| {
            it.without("Pod").and(pod("job", "worker-1", "0").with("/metadata/ownerReferences", json!([]))).set(
                "worker-2",
                "/status/conditions",
                conditions.clone(),
            )
        }
    };
    blocks("node-not-ready", "worker-2", with("Unknown", "False"), with("True", "False"));
    blocks("node-pressure", "DiskPressure", with("True", "True"), with("True", "False"));
    let cordoned = |is: bool| move |it| with("True", "False")(it).set("worker-2", "/spec/unschedulable", is);
    blocks("node-cordoned", "worker-2", cordoned(true), cordoned(false));
}

#[test]
fn an_unwell_etcd_blocks() {
    let answers = |third: bool| {
        (1..=3)
            .map(|id| json!({"endpoint": format!("https://192.0.2.{id}:2379"), "health": id < 3 || third}))
            .collect::<Value>()
    };
    let two = Value::from(&etcd_status(1 << 20, 1 << 20, 2).as_array().unwrap()[..2]);
    let with = |third| {
        let two = two.clone();
        move |it: Cluster| {
            it.file("etcd_info/endpoint_status.json", two.clone())
                .file("etcd_info/endpoint_health.json", answers(third))
        }
    };
    blocks("etcd-members", "master-3 is down", with(false), with(true));
    let sized =
        |gib: u64| move |it: Cluster| it.file("etcd_info/endpoint_status.json", etcd_status(gib << 30, gib << 30, 2));
    blocks("etcd-size", "of its quota", sized(7), sized(3));
    let alarms = |list: Value| move |it: Cluster| it.file("etcd_info/alarm_list.json", json!({"alarms": list}));
    let raised = to("4.16", alarms(json!([{"memberID": 1, "alarm": 2}]))(Cluster::well()));
    raised.says("etcd-alarms", "fail", "master-1 has raised its CORRUPT");
    assert_eq!(raised.0["upgrade"]["result"], "no-go");
    assert_go(to("4.16", alarms(json!([]))(Cluster::well())));
}

#[test]
fn a_node_whose_pods_fit_nowhere_else_blocks() {
    let big = || pod("db-1", "worker-1", "2");
    let of_each_node = || {
        big()
            .with("/metadata/ownerReferences/0/kind", "DaemonSet")
            .with("/spec/containers/0/resources/requests/cpu", "1")
    };
    blocks("no-room-to-drain", "If worker-1 is drained", |it| it.and(big()), |it| it.and(of_each_node()));
    let tainted =
        |effect| move |it: Cluster| it.set("worker-2", "/spec/taints", json!([{"key": "gpu", "effect": effect}]));
    blocks("no-room-to-drain", "shop/web-1", tainted("NoSchedule"), tainted("PreferNoSchedule"));
}

#[test]
fn a_certificate_in_use_that_is_about_to_end_blocks() {
    let with = |certificate| {
        let controller = object("operator.openshift.io/v1", "IngressController", "openshift-ingress-operator/default");
        move |it: Cluster| {
            it.and(secret("openshift-ingress/apps", certificate))
                .and(controller.clone().with("/spec/defaultCertificate/name", "apps"))
        }
    };
    blocks("certificate-expiring", "IngressController", with("days-left"), with("years-left"));
    blocks("certificate-expired", "expired on 2024-03-01", with("expired"), |it| {
        it.and(secret("shop/forgotten", "expired"))
    });
}

#[test]
fn an_override_blocks_even_a_patch() {
    let with = |is: bool| {
        move |it: Cluster| {
            it.set(
                "version",
                "/spec/overrides",
                json!([{"kind": "Deployment", "namespace": "a", "name": "b", "unmanaged": is}]),
            )
        }
    };
    blocks("overrides", "Deployment a/b", with(true), with(false));
    to("4.15.9", with(true)(Cluster::well())).says("overrides", "fail", "unmanaged");
}

#[test]
fn a_risk_blocks_the_release_that_has_it() {
    let with = |status| {
        let update = json!([{"release": {"version": "4.16.3"}, "risks": [{"name": "SlowDisks"}], "conditions": [condition("Recommended", status, "10:00:00", "")]}]);
        move |it: Cluster| it.set("version", "/status/conditionalUpdates", update.clone())
    };
    let alone = |status| move |it| with(status)(it).set("version", "/status/availableUpdates", Value::Null);
    blocks("update-risks", "SlowDisks", alone("False"), alone("True"));
    assert_go(to("4.16", with("False")(Cluster::well())));
    to("4.16.3", with("False")(Cluster::well())).says("update-risks", "fail", "not recommended");
    assert_eq!(to("4.16", alone("Unknown")(Cluster::well())).0["upgrade"]["result"], "unknown");
}

#[test]
fn a_critical_alert_blocks_once_it_fires() {
    let with =
        |state| move |it: Cluster| it.file("monitoring/alerts.json", alerts(&[("KubeAPIDown", "critical", state)]));
    blocks("alert-critical", "KubeAPIDown", with("firing"), with("pending"));
}

#[test]
fn the_path_skips_no_minor_release_and_never_goes_back() {
    to("4.17", Cluster::well()).says("update-path", "fail", "skips 4.16");
    to("4.15.1", Cluster::well()).says("update-path", "fail", "older");
    to("4.9", Cluster::well()).says("update-path", "fail", "older");
    assert_go(to("v4.16.1", Cluster::well()));
    assert_eq!(health(&Cluster::well().gather(), "--upgrade-to next").code, 2);
}

#[test]
fn what_is_not_known_is_never_go() {
    let newer = Cluster::well().set("version", "/status/desired/version", "4.40.1");
    assert_eq!(to("4.41", newer).0["upgrade"]["because"], json!(["release-known"]));
    for kind in
        ["ClusterVersion", "ClusterOperator", "MachineConfigPool", "Node", "PodDisruptionBudget", "APIRequestCount"]
    {
        assert_eq!(to("4.16", Cluster::well().without(kind)).0["upgrade"]["result"], "unknown", "{kind}");
    }
}

#[test]
fn one_section_still_gets_the_answer_of_all() {
    let checks = Cluster::well().set("worker", "/spec/paused", true).checks("etcd --upgrade-to 4.16");
    assert_eq!(checks.0["upgrade"]["because"], json!(["pool-paused"]));
}
