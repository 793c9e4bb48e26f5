//! Single files, as people save them.

use super::*;

/// The same text after a terminal, an editor or Windows had it.
fn as_saved(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let crlf = text.replace('\n', "\r\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{crlf}").encode_utf16().flat_map(bytes).collect();
    vec![
        ("plain", text.into()),
        ("no last newline", text.trim_end().into()),
        ("CRLF", crlf.clone().into()),
        ("BOM", format!("\u{feff}{text}").into()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("colours", text.lines().map(|line| format!("\x1b[32m{line}\x1b[0m\n")).collect::<String>().into()),
        ("prompt", format!("$ oc get it\n{text}").into()),
        ("prompts around", format!("\n[me@bastion ~]$ oc get it\n{text}[me@bastion ~]$ ").into()),
        ("fenced", format!("```text\n{text}```\n").into()),
        ("PowerShell", format!("PS C:\\Users\\me> oc get it\r\n{crlf}").into()),
    ]
}

fn in_every_saved_form(text: &str, check: impl Fn(&Report) -> bool) {
    for (form, bytes) in as_saved(text) {
        let report = analyze_file("OUTPUT.TXT", bytes);
        assert!(check(&report) && damage(&report).is_empty(), "{form}: {:#}", report.0);
    }
}

#[test]
fn objects() {
    let item = |name| format!("- {}", &prefixed("  ", &node_yaml(name)[4..])[2..]);
    let yaml = format!("apiVersion: v1\nitems:\n{}{}kind: List\n", item("a"), item("b"));
    let json = format!("{:#}\n", json!({"apiVersion": "v1", "items": [node("a"), node("b")], "kind": "List"}));
    for text in [yaml, json] {
        in_every_saved_form(&text, |report| report.0["cluster"]["nodes"]["ready"] == 2);
    }
}

#[test]
fn several_commands_in_one_transcript() {
    let output = |name| format!("me@laptop:~$ oc get node {name} -o yaml\n{}", &node_yaml(name)[4..]);
    assert_eq!(analyze_file("session.log", output("a") + &output("b")).0["cluster"]["nodes"]["ready"], 2);
}

#[test]
fn a_saved_controller_manager_log() {
    in_every_saved_form(&controller_log(), |report| sources(report) == [CONTROLLER] && report.of(LATE).len() == 1);
}

#[test]
fn journals_and_syslog() {
    let line = "I0305 14:00:00.000000      42 kubelet.go:1] started";
    let entry = json!({"__REALTIME_TIMESTAMP": "1709647200000000", "_HOSTNAME": "w", "SYSLOG_IDENTIFIER": "kubelet", "MESSAGE": line});
    for text in [
        format!("-- Reboot --\nMar 05 14:00:00.000000 w kubenswrapper[42]: {line}\n"),
        format!("Mar  5 14:00:00 w atomic-openshift-node: {line}\n"),
        format!("{entry}\n"),
    ] {
        in_every_saved_form(&text, |report| sources(report) == ["kubelet@w"]);
    }
    let at = |time: &str, message| {
        format!("Mar  5 {time} m origin-master-controllers[7]: {}", klog(&format!("0305 {time}"), message))
    };
    analyze_file("messages", at("14:00:00", BLOCKED) + &at("14:40:00", REMOVED)).only(LATE);
}

#[test]
fn an_audit_log() {
    let record = r#"{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"1","verb":"get","stageTimestamp":"2024-03-05T14:00:00.000000Z"}"#;
    in_every_saved_form(&format!("{record}\n"), |report| sources(report) == ["audit"]);
    assert_eq!(sources(&analyze_file("node-logs.txt", format!("master-0 {record}\n"))), ["audit"]);
}

#[test]
fn an_excerpt_among_prose_is_scanned() {
    let excerpt = controller_log().replace("namespace_controller", "other");
    let ticket = format!("{}{excerpt}Regards\n", "Hello, this is what we see.\n".repeat(30));
    let report = analyze_file("ticket.txt", ticket);
    assert_eq!((sources(&report), report.of(LATE).len()), (vec!["log".to_owned()], 1));
}

#[test]
fn a_log_that_only_resembles_test_output_or_a_journal_is_neither() {
    let alike = "STEP: compile\npassed: 3\nstarted: \"worker\"\ntook 1.234: INFO: done\nFailure [3 retries left]\n";
    assert_eq!(sources(&analyze_file("build.log", controller_log() + alike)), [CONTROLLER]);
    assert_eq!(sources(&analyze_file("app.log", "2024-03-05T14:00:00Z INFO server: started\n")), ["log"]);
    let test = "Mar  5 14:00:00.123: INFO: Waiting\nSTEP: Destroying namespace \"a\" for this suite.\n";
    assert_eq!(sources(&analyze_file("output", test)), ["test"]);
    assert_eq!(sources(&Gather::new().pod_log("a", "b", "test", "current.log", test).analyze()), ["pods"]);
}

#[test]
fn a_log_saved_with_each_line_s_pod_in_front() {
    let log = format!(
        "2024-03-05T14:00:00Z {}2024-03-05T14:40:00Z {}",
        klog("0305 14:00:00", BLOCKED),
        klog("0305 14:40:00", REMOVED)
    );
    let saved = prefixed("[pod/kcm-0/manager] ", &log) + "[pod/kcm-0 2024-03-05T18:00:00Z is no prefix]\n";
    let report = analyze_file("saved.log", saved);
    assert_eq!(covered(&report, CONTROLLER), ["2024-03-05T14:00:00Z", "2024-03-05T14:40:00Z"]);
    report.only(LATE);
    analyze_file("saved.log", prefixed("[pod/kcm-0/manager] ", &controller_log())).only(LATE);
}
