use serde_json::{Value, json};

use super::{request, written};
use crate::support::build::{With, assert_says, crashing, klog, list, object};
use crate::support::{Gather, is_caused_by, names, verdict};

fn account(name: &str) -> String {
    format!("system:serviceaccount:tools:{name}")
}

/// The time of day so many seconds before the gather.
fn ago(seconds: f64) -> String {
    let left = 3600.0 - seconds;
    format!("14:{:02}:{:06.3}", (left / 60.0) as u32, left % 60.0)
}

fn taking_turns(generation: u32) -> Gather {
    let web =
        object("apps/v1", "Deployment", "shop/web").with("/metadata/generation", generation).with("/spec/replicas", 2);
    let write = |turn: u32| {
        let user = ["scaler", "gitops"][turn as usize % 2];
        request(
            &ago(f64::from(turn) * 10.0 + 10.0),
            &account(user),
            "patch",
            &format!("deployments/shop/web?fieldManager={user}"),
        )
    };
    Gather::new()
        .object(written(web, "scaler", "14:59:50", json!({"f:spec": {"f:replicas": {}}})))
        .audit_log((0..24).rev().map(write))
}

#[test]
fn two_writers_that_undo_each_other_are_a_fight() {
    let report = taking_turns(25).analyze();
    let fight = report.only("writers-fight");
    assert_eq!(fight["title"], "gitops and scaler keep overwriting spec.replicas of Deployment shop/web");
    assert_eq!((names(&fight["culprits"]), verdict(fight)), (vec!["gitops", "scaler"], ("warning", "active")));
    assert_says(&fight["summary"], "24 times in 3m50s");
}

#[test]
fn writes_in_turn_that_change_nothing_are_no_fight() {
    taking_turns(2).analyze().assert_none("writers-fight");
}

fn listing(refusal: Value) -> Gather {
    let list = |number: u32| {
        let user = account(if number.is_multiple_of(20) { "deployer" } else { "mirror" });
        let request = request(&ago(f64::from(number) / 5.0), &user, "list", "secrets//");
        if number.is_multiple_of(4) { request.merged(refusal.clone()) } else { request }
    };
    Gather::new().audit_log((1..=300).rev().map(list))
}

#[test]
fn a_flood_names_the_client_the_rate_and_who_was_throttled() {
    let report = listing(json!({"responseStatus": {"code": 429}})).analyze();
    let flood = report.only("api-flood");
    assert_eq!(
        flood["title"],
        "ServiceAccount tools/mirror floods the API server with 4.8 list requests a second for secrets"
    );
    assert_eq!((names(&flood["affected"]), verdict(flood)), (vec!["deployer"], ("warning", "active")));
    assert_says(&flood["summary"], "75 times: 60 to system:serviceaccount:tools:mirror and 15 to");
}

#[test]
fn a_starting_server_does_not_throttle() {
    let starting = json!({"responseStatus": {"code": 429, "message": "storage is (re)initializing"}});
    listing(starting).analyze().assert_none("api-flood");
}

#[test]
fn without_an_audit_log_the_servers_own_counts_tell() {
    let counted = |lists: u32| {
        let user = json!({"username": account("mirror"), "byVerb": [{"verb": "list", "requestCount": lists}]});
        let mut hours = vec![json!({}); 24];
        hours[14] = json!({"byNode": [{"byUser": [user]}, {"byUser": [user]}]});
        Gather::new()
            .object(object("apiserver.openshift.io/v1", "APIRequestCount", "secrets.v1").with("/status/last24h", hours))
    };
    counted(900).analyze().assert_none("api-flood");
    assert_eq!(counted(9000).analyze().only("api-flood")["severity"], "info");
    let dump = "PriorityLevelName, FlowSchemaName, QueueIndex, RequestIndexInQueue, FlowDistingsher\n\
        workload-low, service-accounts, 3, 0, system:serviceaccount:tools:deployer\n\
        workload-low, service-accounts, 9, -1, system:serviceaccount:tools:served\n";
    let path =
        "namespaces/openshift-kube-apiserver/pods/p/kube-apiserver/kube-apiserver/api_priority_and_fairness/requests";
    let report = counted(9000).file(path, dump).analyze();
    let flood = report.only("api-flood");
    assert_says(&flood["title"], "tools/mirror floods the API server with 5.0 list requests a second");
    assert_eq!((names(&flood["affected"]), verdict(flood)), (vec!["deployer"], ("warning", "active")));
}

#[test]
fn a_flood_of_secrets_is_the_cause_of_a_controller_that_caches_them() {
    let gather = |secrets: u32, cached: &str| {
        let pod =
            crashing("certs/issuer", (137, "OOMKilled")).with("/spec/containers/0/resources/limits/memory", "512Mi");
        let log = klog("14:58:01", &format!("Starting reflector *v1.{cached} (10h0m0s)")).replace(" E0305", " I0305");
        let counts = json!({"secrets": secrets.to_string(), "pods": "300"});
        let gather = Gather::new().file("etcd_info/object_count.json", counts.to_string()).object(pod);
        gather.pod_log("certs", "issuer", "app", "previous.log", &log).analyze()
    };
    let report = gather(90_000, "Secret");
    assert!(is_caused_by(report.only("oom-killed"), report.only("object-flood")));
    let report = gather(90_000, "Node");
    assert!(!is_caused_by(report.only("oom-killed"), report.only("object-flood")));
    assert_eq!(report.only("object-flood")["severity"], "info");
    gather(900, "Secret").assert_none("object-flood");
}

#[test]
fn the_client_whose_writes_filled_etcd_is_the_trigger() {
    let gather = |size: usize| {
        let write =
            |number: u32| request(&ago(f64::from(number) + 60.0), &account("saver"), "update", "configmaps/shop/state");
        let refusals = ["14:59:10", "14:59:50"].map(|clock| klog(clock, "etcdserver: mvcc: database space exceeded"));
        Gather::new()
            .object(list([object("v1", "ConfigMap", "shop/state").with("/data/state", "x".repeat(size))]))
            .control_plane_log("kube-apiserver", "master-0", &refusals.concat())
            .audit_log((0..50).rev().map(write))
            .analyze()
    };
    let report = gather(500_000);
    assert!(is_caused_by(report.only("etcd-database-full"), report.only("object-flood")));
    assert_eq!(report.only("object-flood")["trigger"]["by"], account("saver"));
    gather(500).assert_none("object-flood");
}
