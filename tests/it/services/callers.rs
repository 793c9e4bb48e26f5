use serde_json::{Value, json};

use super::{of_app, server, service, shop};
use crate::support::build::{With, assert_says, at, crashing, object};
use crate::support::{Gather, Report, is_caused_by, names};

const RULE: &str = "dependency-unreachable";
const PASSWORD: &str = "correct-horse";

fn with_variables(pod: Value, variables: &[(&str, &str)]) -> Value {
    let entries = variables.iter().map(|(name, value)| json!({"name": name, "value": value}));
    pod.with("/spec/containers/0/env", Vec::from_iter(entries))
}

fn crashing_caller(name: &str, address: &str) -> Value {
    with_variables(of_app(crashing(&format!("shop/{name}-1"), (1, "Error")), name), &[("DB_ADDR", address)])
}

fn ended_with(gather: Gather, name: &str, lines: &str) -> Gather {
    let stamped = lines.lines().map(|line| format!("{} {}\n", at("14:58:03"), line.trim_start()));
    gather.pod_log("shop", &format!("{name}-1"), "app", "previous.log", &String::from_iter(stamped))
}

/// Deployment `web` crashes on these lines, beside a Service `db` that is well.
fn crash(caller: Value, lines: &str, more: impl IntoIterator<Item = Value>) -> Report {
    ended_with(shop([caller, service("db"), server("db")].into_iter().chain(more)), "web", lines).analyze()
}

/// Deployment `web` is ready, and logs an error in these minutes after 14:00 and its work in the others.
fn serving(error: &str, minutes: std::ops::Range<u32>, more: impl IntoIterator<Item = Value>) -> Report {
    let said = |minute| if minutes.contains(&minute) { error } else { "served a page" };
    let lines =
        String::from_iter((30..60).map(|minute| format!("{} {}\n", at(&format!("14:{minute}:30")), said(minute))));
    let caller = with_variables(server("web"), &[("DB_ADDR", "db:80")]);
    let objects = [caller, service("db"), server("db")].into_iter().chain(more);
    shop(objects).pod_log("shop", "web-1", "app", "current.log", &lines).analyze()
}

#[test]
fn the_error_of_any_language_leads_to_the_variable_with_the_wrong_host() {
    for error in [
        "dial tcp: lookup database on 172.30.0.10:53: no such host",
        "Caused by: java.net.UnknownHostException: database\n at java.base/java.net.InetAddress.getAllByName(InetAddress.java:1519)",
        "Error: getaddrinfo ENOTFOUND database",
        "psycopg2.OperationalError: could not translate host name \"database\" to address",
        "curl: (6) Could not resolve host: database",
    ] {
        let report = crash(crashing_caller("web", "database:80"), error, []);
        assert_eq!(report.only(RULE)["reason"], "wrong-host", "{error}");
        assert_says(&report.only(RULE)["summary"], "variable DB_ADDR");
        assert!(is_caused_by(report.only("crash-loop"), report.only(RULE)), "{error}");
    }
}

#[test]
fn a_failed_call_that_the_run_outlived_is_not_its_cause() {
    let lines = "dial tcp db:80: connect: connection refused\npanic: assignment to entry in nil map";
    crash(crashing_caller("web", "db:80"), lines, []).assert_none(RULE);
}

#[test]
fn a_host_in_a_mounted_file_blames_the_config_map() {
    let settings =
        object("v1", "ConfigMap", "shop/settings").with("/data/app.conf", "workers = 2\nurl = tcp://db:81\n");
    let caller = crashing_caller("web", "").with("/spec/volumes", json!([{"configMap": {"name": "settings"}}]));
    let report = crash(caller, "dial tcp db:81: i/o timeout", [settings]);
    assert_says(&report.only(RULE)["title"], "Service db has port 80, not 81");
    assert_eq!(names(&report.only(RULE)["culprits"]), ["settings"]);
}

#[test]
fn settings_alone_tell_of_a_wrong_port_or_a_slip_but_not_of_a_part_that_is_not_deployed() {
    let calling = |address| {
        shop([with_variables(server("web"), &[("API", address)]), service("orders"), server("orders")]).analyze()
    };
    assert_eq!(calling("http://orders:8080/v1").only(RULE)["reason"], "wrong-port");
    assert_says(&calling("order:80").only(RULE)["summary"], "The nearest name is orders");
    for harmless in ["orders:80", "orders.shop.svc.cluster.local:80", "tracing:4317", "https://example.com:8443"] {
        calling(harmless).assert_none(RULE);
    }
}

#[test]
fn a_refused_password_names_its_secret_and_never_its_value() {
    let values = json!({"DB_HOST": "db", "DB_USER": "shop", "DB_PASSWORD": PASSWORD});
    let secret = object("v1", "Secret", "shop/login").with("/stringData", values);
    let caller =
        crashing_caller("web", "").with("/spec/containers/0/envFrom", json!([{"secretRef": {"name": "login"}}]));
    let gather = shop([caller, service("db"), server("db")]).object(serde_json::to_string_pretty(&secret).unwrap());
    let report =
        ended_with(gather, "web", "java.sql.SQLException: Access denied for user 'shop'@'10.128.2.7'").analyze();
    assert_says(&report.only(RULE)["title"], "cannot log in to db");
    assert_eq!(names(&report.only(RULE)["culprits"]), ["login"]);
    assert!(!report.0.to_string().contains(PASSWORD));
}

#[test]
fn without_a_log_a_password_is_compared_with_those_of_the_clients_that_work() {
    let login =
        |pod, password| with_variables(pod, &[("DB_HOST", "db"), ("DB_USER", "shop"), ("DB_PASSWORD", password)]);
    let beside_one_that_works = |password| {
        shop([login(crashing_caller("web", ""), password), login(server("cart"), "a"), service("db"), server("db")])
            .analyze()
    };
    assert_eq!(beside_one_that_works("b").only(RULE)["reason"], "credentials");
    beside_one_that_works("a").assert_none(RULE);
}

#[test]
fn many_callers_of_a_full_server_are_one_root() {
    let callers = ["billing", "cart", "web"];
    let gather =
        shop(callers.map(|name| crashing_caller(name, "db:80")).into_iter().chain([service("db"), server("db")]));
    let full = |gather, name| ended_with(gather, name, "pq: sorry, too many clients already");
    let report = callers.into_iter().fold(gather, full).analyze();
    let root = report.only(RULE);
    assert_eq!((&root["reason"], names(&root["culprits"])), (&json!("exhausted"), vec!["db"]));
    assert!(report.of("crash-loop").iter().all(|symptom| is_caused_by(symptom, root)));
}

#[test]
fn a_lookup_of_a_service_that_exists_leads_to_the_dns_policy() {
    let caller =
        crashing_caller("web", "db:80").with("/spec/hostNetwork", true).with("/spec/dnsPolicy", "ClusterFirst");
    let report = crash(caller, "dial tcp: lookup db on 192.0.2.1:53: no such host", []);
    assert_eq!(report.only(RULE)["reason"], "resolver");
    assert_says(&report.only(RULE)["title"], "on the host's network");
}

#[test]
fn a_time_out_leads_to_the_policy_that_admits_no_such_caller() {
    let admitting = |app: &str, port: u32| {
        let rule = json!({"from": [{"podSelector": {"matchLabels": {"app": app}}}], "ports": [{"port": port}]});
        let spec = json!({"podSelector": {"matchLabels": {"app": "db"}}, "ingress": [rule]});
        let policy = object("networking.k8s.io/v1", "NetworkPolicy", "shop/guard").with("/spec", spec);
        crash(crashing_caller("web", "db:80"), "dial tcp db:80: i/o timeout", [policy])
    };
    assert_eq!(names(&admitting("cart", 8080).only(RULE)["culprits"]), ["guard"]);
    // A policy sees the pod's port, not the Service's.
    assert_eq!(admitting("web", 80).only(RULE)["reason"], "network-policy");
    assert_eq!(admitting("web", 8080).only(RULE)["reason"], "refused");
}

#[test]
fn a_callers_error_leads_through_the_services_address_to_the_servers_own_fault() {
    let down = [service("db").with("/spec/clusterIP", "172.30.4.4"), of_app(crashing("shop/db-1", (2, "Error")), "db")];
    let gather = shop(down.into_iter().chain([crashing_caller("web", "")]));
    let report = ended_with(gather, "web", "dial tcp 172.30.4.4:80: connect: connection refused").analyze();
    let order = Vec::from_iter(report.findings().iter().map(|finding| finding["subject"]["name"].clone()));
    assert_eq!(order, ["db", "web", "web"]);
    assert!(is_caused_by(report.only(RULE), &report.findings()[0]));
}

#[test]
fn a_ready_caller_counts_while_its_errors_go_on() {
    let error = "level=error msg=\"cannot execute INSERT in a read-only transaction\"";
    assert_eq!(serving(error, 50..60, []).only(RULE)["reason"], "read-only");
    serving(error, 30..40, []).assert_none(RULE);
    serving("level=error msg=\"dial tcp db:80: connect: connection refused\"", 58..60, []).assert_none(RULE);
}
