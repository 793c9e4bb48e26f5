//! `health`, through the binary, on a small cluster that is well and ready for 4.16 until a test changes it.

mod formats;
mod readiness;
mod sections;

use base64::Engine;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::build::{With, at, condition, list, node, object, of_deployment, ready};
use crate::support::openshift::{annotated, operator, pool};
use crate::support::{Gather, Output, items, mustread, run, testdata, text};

struct Cluster {
    objects: Vec<Value>,
    files: Vec<(&'static str, Value)>,
}

struct Checks(Value);

fn config(kind: &str, name: &str) -> Value {
    object("config.openshift.io/v1", kind, name)
}

fn pod(name: &str, node: &str, cpu: &str) -> Value {
    of_deployment(ready(&format!("shop/{name}"), "14:00:00"), "web").with("/spec/nodeName", node).with(
        "/spec/containers/0/resources",
        json!({"requests": {"cpu": cpu, "memory": "1Gi"}, "limits": {"memory": "2Gi"}}),
    )
}

/// One of `testdata/certificates`, which its README dates.
fn secret(name: &str, certificate: &str) -> Value {
    let pem = std::fs::read(testdata(&format!("certificates/{certificate}.pem"))).unwrap();
    object("v1", "Secret", name).with("/data/tls.crt", base64::engine::general_purpose::STANDARD.encode(pem))
}

fn requests(api: &str, user: &str, agent: &str) -> Value {
    let hour = json!({"byNode": [{"byUser": [{"username": user, "userAgent": agent, "requestCount": 7}]}]});
    object("apiserver.openshift.io/v1", "APIRequestCount", api)
        .with("/status", json!({"requestCount": 14, "currentHour": hour, "last24h": [hour, hour]}))
}

fn alerts(alerts: &[(&str, &str, &str)]) -> Value {
    let alert = |(name, severity, state): &(&str, &str, &str)| json!({"labels": {"alertname": name, "severity": severity}, "state": state, "activeAt": at("14:20:00")});
    json!({"data": {"alerts": alerts.iter().map(alert).collect::<Value>()}})
}

fn etcd_status(size: u64, in_use: u64, leader: u64) -> Value {
    let member = |id| json!({"Endpoint": format!("https://192.0.2.{id}:2379"), "Status": {"header": {"member_id": id}, "leader": leader, "dbSize": size, "dbSizeInUse": in_use, "raftTerm": 4}});
    (1..=3).map(member).collect()
}

impl Cluster {
    fn well() -> Cluster {
        let history = json!([{"state": "Completed", "version": "4.15.2", "startedTime": "2024-01-10T08:00:00Z", "completionTime": "2024-01-10T08:40:00Z"}]);
        let version =
            json!({"desired": {"version": "4.15.2"}, "history": history, "availableUpdates": [{"version": "4.16.1"}]});
        let worker = |name| {
            annotated(node(name, "True"), "currentConfig", "rendered-worker-a")
                .with("/status/allocatable", json!({"cpu": "4", "memory": "16Gi"}))
                .with("/status/nodeInfo/kubeletVersion", "v1.28.7+6e2789b")
        };
        let budget = json!({"disruptionsAllowed": 1, "expectedPods": 2, "currentHealthy": 2, "desiredHealthy": 1});
        let objects = vec![
            config("ClusterVersion", "version").with("/status", version),
            operator("dns", condition("Available", "True", "09:00:00", ""))
                .with("/status/versions", json!([{"name": "operator", "version": "4.15.2"}])),
            pool(&[])
                .with("/spec/configuration/name", "rendered-worker-a")
                .with("/status/configuration/name", "rendered-worker-a"),
            worker("worker-1"),
            worker("worker-2"),
            pod("web-1", "worker-1", "1500m"),
            pod("web-2", "worker-2", "1"),
            object("policy/v1", "PodDisruptionBudget", "shop/guard").with("/status", budget),
            object("operators.coreos.com/v1alpha1", "ClusterServiceVersion", "tools/backup.v1")
                .with("/status/phase", "Succeeded"),
            requests("pods.v1", "ann", "oc"),
            secret("openshift-ingress/wildcard", "years-left"),
        ];
        let member = |id| json!({"ID": id, "name": format!("master-{id}"), "clientURLs": [format!("https://192.0.2.{id}:2379")]});
        let files = vec![
            ("monitoring/alerts.json", alerts(&[("Watchdog", "none", "firing")])),
            ("etcd_info/member_list.json", json!({"members": (1..=3).map(member).collect::<Value>()})),
            ("etcd_info/endpoint_status.json", etcd_status(200 << 20, 100 << 20, 2)),
            ("etcd_info/alarm_list.json", json!({})),
        ];
        Cluster { objects, files }
    }

    /// Sets a value in the object of this name.
    fn set(mut self, name: &str, pointer: &str, value: impl Into<Value>) -> Cluster {
        let object = self.objects.iter_mut().find(|object| object["metadata"]["name"] == name).unwrap();
        *object = object.take().with(pointer, value);
        self
    }

    fn and(mut self, object: Value) -> Cluster {
        self.objects.push(object);
        self
    }

    fn without(mut self, kind: &str) -> Cluster {
        self.objects.retain(|object| object["kind"] != kind);
        self
    }

    /// Later files replace earlier ones.
    fn file(mut self, path: &'static str, content: Value) -> Cluster {
        self.files.push((path, content));
        self
    }

    fn gather(self) -> Gather {
        let gather = Gather::new().object(serde_json::to_string_pretty(&list(self.objects)).unwrap());
        self.files.into_iter().fold(gather, |gather, (path, content)| gather.file(path, content.to_string()))
    }

    fn checks(self, words: &str) -> Checks {
        Checks::of(&self.gather(), words)
    }
}

fn health(gather: &Gather, words: &str) -> Output {
    let home = TempDir::new().unwrap();
    run(mustread(home.path()).arg("health").args(words.split_whitespace()).arg("--from").arg(gather.path()))
}

impl Checks {
    /// Also checks that every cited line is where it is said to be.
    fn of(gather: &Gather, words: &str) -> Checks {
        let checks = Checks(serde_json::from_str(&health(gather, &format!("{words} -o json")).ok()).unwrap());
        for check in items(&checks.0["checks"]) {
            assert!(
                matches!(text(&check["result"]), "pass" | "unknown") || check["evidence"][0].is_object(),
                "{check:#}"
            );
            for cited in items(&check["evidence"]) {
                let content = std::fs::read_to_string(gather.path().join(text(&cited["path"]))).unwrap();
                let line = content.lines().nth(cited["line"].as_u64().unwrap() as usize - 1).unwrap();
                assert!(text(&cited["text"]).split('…').all(|part| line.contains(part)), "{cited} is not in {line}");
            }
        }
        checks
    }

    #[track_caller]
    fn named(&self, name: &str) -> &Value {
        let found = items(&self.0["checks"]).iter().find(|check| check["name"] == name);
        found.unwrap_or_else(|| panic!("no {name} in {:#}", self.0))
    }

    #[track_caller]
    fn says(&self, name: &str, result: &str, words: &str) {
        let check = self.named(name);
        assert!(check["result"] == result && text(&check["text"]).contains(words), "{check:#}");
    }

    /// The rows of the table whose title starts so, with `|` between their cells.
    fn rows(&self, title: &str) -> Vec<String> {
        let table = items(&self.0["tables"]).iter().find(|table| text(&table["title"]).starts_with(title)).unwrap();
        let cells = |row: &Value| items(&row["cells"]).iter().map(text).collect::<Vec<_>>().join("|");
        items(&table["rows"]).iter().map(cells).collect()
    }
}
