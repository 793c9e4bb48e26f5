//! A marker in every place where a name, a host, a user or a secret can stand, and none in any command's output.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::mcp::Server;
use crate::reports::cases;
use crate::support::{Gather, mustread, run};

const NODE: &str = "mark01-master-0.mark02.example.net";
const SECRETS: [&str; 9] = ["mark30", "mark31", "mark32", "mark33", "mark34", "mark35", "mark36", "mark37", "bWFyazM4"];
const MESSAGES: [&str; 12] = [
    "Get https://api.mark03.mark04.devcluster.openshift.com:6443 failed",
    "route console.apps.mark05.mark06.tech of mark05 is down",
    "pull harbor.mark07.pl/web:1 through squid.mark08.pt:3128 from nas.mark09.co:/export and vault.mark10.bank",
    "User \"mark11\" and mark12@mark13.org, cn=Jan mark14,ou=People,dc=mark15,dc=pl",
    "arn:aws:iam::123456789012:user/mark16 in image registry.ci.openshift.org/ci-op-mark1x7/stable",
    "pod 10-128-2-15.shop.pod.cluster.local is 10.128.2.15, or 15.2.128.10.in-addr.arpa",
    "proxy https://mark18:mark30/mark31@proxy.mark19.com:8080",
    "curl -u admin:mark32 and Server=db;Pwd=mark33; and <password>mark34</password>",
    "the script main.py read spec.template.metadata.name and /usr/bin/run.sh from quay.io/shop/web@sha256:00",
    "it starts with the key mark35-Xy",
    "and logs in with mark36-Xy",
    "Authorization: Bearer mark37Xy",
];

struct Case {
    home: TempDir,
    archive: PathBuf,
}

impl Case {
    fn new() -> Case {
        let message = MESSAGES.join("; ");
        let pod = json!({"apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": "web-1", "namespace": "shop", "creationTimestamp": "2024-03-05T14:00:00Z", "labels": {"mark20.com/team": "a"}},
            "spec": {"nodeName": NODE, "containers": [{"name": "app", "env": [{"name": "DB_PASSWORD", "value": "mark36-Xy"}]}]},
            "status": {"phase": "Running", "podIP": "10.128.2.15", "containerStatuses": [{"name": "app", "restartCount": 9,
                "state": {"waiting": {"reason": "CrashLoopBackOff"}},
                "lastState": {"terminated": {"exitCode": 1, "finishedAt": "2024-03-05T14:59:00Z", "message": message}}}]}});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys", "namespace": "shop"},
            "data": {"api-key": "bWFyazM1LVh5", "other": "bWFyazM4"}});
        let infrastructure = json!({"apiVersion": "config.openshift.io/v1", "kind": "Infrastructure", "metadata": {"name": "cluster"},
            "status": {"infrastructureName": "ci-op-mark1x7-abcde"}});
        let deleted = json!({"kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": "1", "stage": "ResponseComplete", "verb": "delete",
            "requestURI": "/api/v1/namespaces/shop/configmaps/old", "user": {"username": "mark21"}, "sourceIPs": ["10.128.2.15"],
            "impersonatedUser": {"username": "mark25"},
            "objectRef": {"resource": "configmaps", "namespace": "shop", "name": "old"}, "responseStatus": {"code": 200},
            "requestReceivedTimestamp": "2024-03-05T14:30:00.000000Z", "stageTimestamp": "2024-03-05T14:30:00.100000Z"});
        let log: String = MESSAGES.iter().map(|message| format!("2024-03-05T14:58:00Z error: {message}\n")).collect();
        let gather = Gather::new()
            .object(cases::node_in_role(NODE, "master", "Unknown"))
            .object(format!("{pod:#}"))
            .object(secret)
            .object(infrastructure)
            .object(cases::warning("Failed", &message))
            .audit_log([deleted])
            .pod_log("shop", "web-1", "app", "current.log", &log)
            .control_plane_log("etcd", NODE, &log);
        let home = TempDir::new().unwrap();
        let archive = home.path().join("mark22.tar");
        let top = format!("mark22/mark23-com-release-sha256-{}", "0".repeat(64));
        tar::Builder::new(fs::File::create(&archive).unwrap()).append_dir_all(top, gather.path()).unwrap();
        Case { home, archive }
    }

    /// Both streams of a command that must work.
    fn output(&self, command: &str) -> String {
        let mut program = mustread(self.home.path());
        let output =
            run(program.current_dir(self.home.path()).env("MUSTREAD_FROM", &self.archive).args(command.split(' ')));
        assert!(output.code < 2, "{command}: {}", output.stderr);
        output.stdout + &output.stderr
    }
}

fn leak(output: &str) -> Option<&str> {
    let marker = regex::Regex::new(r"(?i).{0,60}(mark\d|bWFyaz|10.128.2.15|15\.2\.128|123456789012).{0,40}").unwrap();
    marker.find(output).map(|found| found.as_str())
}

#[test]
fn no_command_prints_a_marker() {
    let case = Case::new();
    let formats =
        |command: &'static str, formats: &'static str| formats.split(' ').map(move |it| format!("{command} -o {it}"));
    let commands = [
        formats("analyze mark22.tar", "text json markdown html"),
        formats("analyze mark22.tar --audience customer", "markdown html"),
        formats("diff mark22.tar mark22.tar", "text json markdown"),
        formats("why node/master-0", "text json markdown"),
        formats("changes", "text json markdown"),
        formats("health nodes", "text json markdown html"),
        formats("timeline ns/shop --all", "text json markdown html"),
        formats("get pods,nodes,secrets,events", "wide yaml json name"),
        formats("get secrets,pods", "jsonpath={..data.*}{..env[*].value} custom-columns=A:.data.other"),
        formats("logs web-1 --cite", "text json"),
        formats("events --cite", "text json"),
        formats("audit --cite", "text json"),
        formats("grep . --full-path", "text json"),
        formats("ls -l", "text json"),
    ];
    let others =
        ["describe pods,nodes", "show etcd/master-0:5 -C 20", "get node/master-0", "top nodes"].map(str::to_owned);
    for command in commands.into_iter().flatten().chain(others) {
        let (plain, redacted) = (case.output(&command), case.output(&format!("{command} --redact")));
        assert!(leak(&plain).is_some(), "{command} shows no marker");
        assert_eq!(leak(&redacted), None, "{command}");
        if command.ends_with("json") {
            assert!(
                serde_json::Deserializer::from_str(&redacted).into_iter::<Value>().all(|value| value.is_ok()),
                "{redacted}"
            );
        }
    }
    case.output("batch mark22.tar --out results --redact");
    for file in
        walkdir::WalkDir::new(case.home.path().join("results")).into_iter().map(|entry| entry.unwrap().into_path())
    {
        let content = fs::read_to_string(&file).unwrap_or_default();
        assert_eq!(leak(&format!("{} {content}", file.display())), None);
    }
}

#[test]
fn files_fields_and_public_images_are_no_hosts() {
    assert!(Case::new().output("logs web-1 --redact").contains(MESSAGES[8]));
}

#[test]
fn a_redacted_reports_citations_and_names_work_on_the_archive() {
    let case = Case::new();
    let report: Value = serde_json::from_str(&case.output("analyze mark22.tar -o json --redact-map map.json")).unwrap();
    let cited = &report["findings"][0]["evidence"][0];
    let cited = if cited.is_null() { &report["findings"][0]["timeline"]["steps"][0]["evidence"][0] } else { cited };
    for (command, shown) in [
        (format!("show {}:{}", cited["path"].as_str().unwrap(), cited["line"]), "> "),
        ("show etcd/master-n1:1".to_owned(), "https://api.domain-"),
        ("get node/master-n1".to_owned(), "NotReady"),
        ("logs etcd-master-n1".to_owned(), "main.py"),
        ("grep -c master-n1".to_owned(), ".yaml"),
        ("audit --user user-1".to_owned(), "configmaps"),
    ] {
        let output = case.output(&format!("{command} --redact-map map.json"));
        assert!(output.contains(shown) && leak(&output).is_none(), "{command}: {output}");
    }
}

#[test]
fn the_server_always_masks_secrets_and_with_the_flag_redacts() {
    let case = Case::new();
    let calls = [
        ("analyze", json!({})),
        ("grep", json!({"pattern": "."})),
        ("get", json!({"object": "secrets,pods", "output": "jsonpath={..data.*} {..env[*].value}"})),
        ("get", json!({"object": "secrets,pods,nodes", "output": "json"})),
        ("describe", json!({"object": "pods"})),
    ];
    let mut plain = Server::start([&case.archive]);
    let mut redacting = Server::start([case.archive.to_str().unwrap(), "--redact"]);
    for (tool, arguments) in calls {
        let reply = plain.call(tool, arguments.clone()).unwrap();
        assert_eq!(SECRETS.iter().find(|secret| reply.contains(**secret)), None, "{reply}");
        assert_eq!(leak(&redacting.call(tool, arguments).unwrap()), None);
    }
    assert!(redacting.call("why", json!({"object": "node/master-n1"})).unwrap().contains("node/master-n1 is broken"));
}
