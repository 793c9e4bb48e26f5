use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::reports::{FORMATS, analyze, cases, in_every_format, recording, try_analyze};
use crate::support::{Gather, items, text};

const NODE: &str = "rack7-master-0.plant.globex.net";
const CLUSTER_ID: &str = "5d1c7e52-93aa-4c0f-8e55-0b6f1f7a2c11";
const MESSAGES: [&str; 4] = [
    "pod etcd-rack7-master-0.plant.globex.net on RACK7-MASTER-0 cannot reach 10.20.30.40:6443 or [fd00:12::a7]:443",
    "User \"mira\" (mira.oak@globex.org) at 52:54:00:ab:cd:ef, then mira again from ip-10-9-8-7.ec2.internal",
    "Get https://api.blue42.plant.globex.net:6443 and https://vault.initech.lan/v1 for Umbrella, at 10.20.30.40.",
    "at 14:00:10 quay.io/shop/web:1.2.3 on 127.0.0.1 in controller.go:12 by system:admin, for 5d1c7e52-93aa-4c0f-8e55-0b6f1f7a2c11",
];

fn customer() -> Gather {
    let config = |kind, body: Value| json!({"apiVersion": "config.openshift.io/v1", "kind": kind, "metadata": {"name": "cluster"}, "spec": body, "status": body});
    let gather = Gather::new()
        .object(cases::node_in_role(NODE, "master", "Unknown"))
        .object(config("ClusterVersion", json!({"clusterID": CLUSTER_ID})))
        .object(config("DNS", json!({"baseDomain": "blue42.plant.globex.net"})))
        .object(config("Infrastructure", json!({"infrastructureName": "blue42-x7k2p"})))
        .object(cases::warning("Failed", "ue42-x7k2p: only the chart has 172.16.5.4"));
    MESSAGES.iter().enumerate().fold(gather, |gather, (number, message)| {
        gather.file(
            &format!("{NODE}/shop-{number}.json"),
            format!("{:#}", cases::stuck_namespace(&format!("shop-{number}"), message)),
        )
    })
}

#[test]
fn nothing_that_names_the_customer_is_left_in_any_format() {
    let names =
        "rack7 globex blue42 10.20.30.40 fd00:12 mira 52:54:00 10-9-8-7 initech umbrella x7k2p 5d1c7e52 172.16.5.4";
    let gather = customer();
    let [.., plain] = in_every_format(&[gather.path()], &[]);
    let reports = in_every_format(&[gather.path()], &["--redact", "--redact-word", "umbrella"]);
    for name in names.split(' ') {
        assert!(plain.to_lowercase().contains(name), "{name}");
        for (format, report) in FORMATS.iter().zip(&reports) {
            assert!(!report.to_lowercase().contains(name), "{name} in {format}");
        }
    }
}

#[test]
fn the_story_still_reads() {
    let report = analyze(&[customer().path()], &["--redact", "-o", "json"]);
    for told in [
        "pod etcd-master-n1 on master-n1 cannot reach ipv4-1:6443 or [ipv6-1]:443",
        "(email-1) at mac-1, then user-1 again from node-n2",
        "Get https://api.domain-1.example:6443 and https://host-1/v1 for Umbrella, at ipv4-1.",
        "at 14:00:10 quay.io/shop/web:1.2.3 on 127.0.0.1 in controller.go:12 by system:admin",
        "\"path\": \"master-n1/shop-0.json\"",
    ] {
        assert!(report.contains(told), "{told} in {report}");
    }
}

#[test]
fn a_name_that_was_cut_in_half_goes_too() {
    let cuts = (0..30).map(|shift| format!("{} {NODE} 10.20.30.40 {}", "x".repeat(555 + shift), "y".repeat(99)));
    let gather = cuts.enumerate().fold(customer(), |gather, (number, message)| {
        gather.object(format!("{:#}", cases::stuck_namespace(&format!("cut-{number}"), &message)))
    });
    let report = analyze(&[gather.path()], &["--redact", "-o", "json"]);
    assert!(report.contains("xxx …") && !report.contains("rack7-") && !report.contains("10.2"), "{report}");
}

#[test]
fn ids_links_and_context_survive_and_short_citations_follow_their_node() {
    let [plain, redacted] = [&[][..], &["--redact"]].map(|flags| in_every_format(&recording("mixed-1.22.4"), flags));
    let [before, after] = [&plain, &redacted].map(|reports| serde_json::from_str::<Value>(&reports[1]).unwrap());
    let links = |report: &Value| -> Vec<_> {
        items(&report["findings"]).iter().map(|found| json!([found["id"], found["caused_by"]])).collect()
    };
    assert_eq!(links(&before), links(&after));
    let node = text(&after["cluster"]["nodes"]["names"][0]);
    assert!(
        redacted[0].contains(&format!("kcm/{node}:")) && redacted.iter().all(|report| !report.contains("master-0"))
    );
    assert_eq!(plain[3].matches("<samp>").count(), redacted[3].matches("<samp>").count());
}

#[test]
fn a_map_is_private_and_keeps_its_pseudonyms() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("map.json");
    fs::write(
        &path,
        r#"{"version": 1, "pseudonyms": {"ipv4": {"192.0.2.9": "ipv4-7"}, "user": {"mira": "the-admin"}}}"#,
    )
    .unwrap();
    let page = analyze(&[customer().path()], &["-o", "html", "--redact-map", path.to_str().unwrap()]);
    assert!(page.contains("then the-admin again") && page.contains("cannot reach ipv4-8:6443"));
    let map: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    assert_eq!(
        map["pseudonyms"]["ipv4"],
        json!({"10.20.30.40": "ipv4-8", "172.16.5.4": "ipv4-9", "192.0.2.9": "ipv4-7"})
    );
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn runs_that_share_a_map_never_share_a_pseudonym() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("map.json");
    let redact = |number| {
        let gather = Gather::new().object(cases::stuck_namespace("shop", &format!("dial 10.0.0.{number}")));
        (number, analyze(&[gather.path()], &["--redact-map", path.to_str().unwrap()]))
    };
    let reports = std::thread::scope(|scope| {
        [1, 2, 3, 4].map(|number| scope.spawn(move || redact(number))).map(|run| run.join().unwrap())
    });
    let map: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let pseudonym = |number: &u8| text(&map["pseudonyms"]["ipv4"][format!("10.0.0.{number}")]);
    assert!(reports.iter().all(|(number, report)| report.contains(&format!("dial {}", pseudonym(number)))));
    assert_eq!(reports.iter().map(|(number, _)| pseudonym(number)).collect::<std::collections::BTreeSet<_>>().len(), 4);
}

#[test]
fn a_file_that_is_no_map_is_refused_and_left_alone() {
    for (content, cause) in [("my notes", "expected"), (r#"{"version": 2}"#, "its version is 2")] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, content).unwrap();
        let output = try_analyze(&[customer().path()], &["--redact-map", file.path().to_str().unwrap()]);
        assert!(output.code == 2 && output.stdout.is_empty() && output.stderr.contains(cause), "{}", output.stderr);
        assert_eq!(fs::read_to_string(&file).unwrap(), content);
    }
}
