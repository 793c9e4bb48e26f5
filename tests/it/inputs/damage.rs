//! What is readable is kept, and what is not is listed once.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use super::pack::{self, gzip, tar, zip};
use super::*;
use crate::support::analyze;

const LOG: &str = "namespaces/kube-system/pods/kube-controller-manager-a/kube-controller-manager/kube-controller-manager/logs/current.log";
const NODES: &str = "cluster-scoped-resources/core/nodes";
const TIMES: &str = "2024-03-05 14:58:00 +0000 UTC m=+0.1\n2024-03-05 15:00:00 +0000 UTC m=+120.1\n";

fn three_nodes() -> pack::Files {
    ["a", "b", "c"].map(|name| (format!("{NODES}/{name}.yaml"), node_yaml(name).into_bytes())).into()
}

fn node_names(report: &Report) -> &Value {
    assert_eq!(report.0["cluster"]["nodes"]["not_ready"], json!([]));
    &report.0["cluster"]["nodes"]["names"]
}

fn position(bytes: &[u8], text: &str) -> usize {
    memchr::memmem::find(bytes, text.as_bytes()).unwrap()
}

#[test]
fn a_cut_archive_is_one_entry_and_its_half_object_is_left_out() {
    let whole = tar(&three_nodes());
    let inside_c = &whole[..position(&whole, "uid-c") + 6];
    let between_members = &whole[..position(&whole, &format!("{NODES}/c.yaml"))];
    let nested = tar(&pack::files([("inner.tar", &whole)]));
    for cut in [inside_c, between_members, &gzip(inside_c), &nested[..position(&nested, "uid-c") + 6]] {
        let report = analyze_file("mg.tar", cut);
        assert_eq!(node_names(&report), &json!(["a", "b"]));
        assert_damage(&report, &["mg.tar: is cut or corrupt after"]);
    }
}

#[test]
fn the_members_after_a_garbled_header_are_read() {
    let mut bytes = tar(&three_nodes());
    let header = position(&bytes, &format!("{NODES}/b.yaml"));
    bytes[header..header + 200].fill(b'?');
    let report = analyze_file("mg.tar", bytes);
    assert_eq!(node_names(&report), &json!(["a", "c"]));
    assert_damage(&report, &["after 1 file (a header is garbled)"]);
}

#[test]
fn a_zip_without_its_table_is_read_from_the_front() {
    let whole = zip(&three_nodes());
    let report = analyze_file("mg.zip", &whole[..position(&whole, "c.yaml") + 70]);
    assert_eq!(node_names(&report), &json!(["a", "b"]));
    assert_damage(&report, &["mg.zip: is cut or corrupt after 2 files"]);
}

#[test]
fn a_wrong_checksum_is_told_though_all_was_read() {
    let mut bytes = gzip(&tar(&three_nodes()));
    *bytes.iter_mut().nth_back(6).unwrap() ^= 1;
    assert_damage(&analyze_file("mg.tgz", bytes), &["is cut or corrupt after 3 files"]);
}

#[test]
fn a_torn_list_keeps_its_whole_items_and_the_other_copies() {
    let pod = |name| {
        format!("apiVersion: v1\nkind: Pod\nmetadata:\n  name: {name}\n  namespace: a\nstatus:\n  phase: Running\n")
    };
    let item = |name| format!("- {}", &prefixed("  ", &pod(name))[2..]);
    let list = format!("---\napiVersion: v1\nitems:\n{}{}", item("one"), item("two"));
    for lost in ["nning\n", "  status:\n    phase: Running\n", "e: Running\n"] {
        let gather = Gather::new()
            .file("namespaces/a/core/pods.yaml", list.strip_suffix(lost).unwrap())
            .file("namespaces/a/pods/two/two.yaml", pod("two"))
            .file("namespaces/a/pods/three/three.yaml", pod("three"));
        let report = gather.analyze();
        assert_eq!(report.0["cluster"]["pods"]["by_phase"], json!({"Running": 3}), "{lost}");
        assert_damage(&report, &["namespaces/a/core/pods.yaml: is "]);
        assert_eq!(try_analyze([gather.path()]).stderr.matches("pods.yaml").count(), 1);
    }
}

#[test]
fn a_torn_node_is_not_taken_for_one_that_is_not_ready() {
    let whole = node_yaml("b");
    for end in ["ady\n", "status:\n  cond", "---"] {
        let torn = &whole[..whole.find(end).unwrap()];
        let report = Gather::new()
            .file(&format!("{NODES}/a.yaml"), node_yaml("a"))
            .file(&format!("{NODES}/b.yaml"), torn)
            .analyze();
        assert_eq!(node_names(&report), &json!(["a"]));
        assert_damage(&report, &["b.yaml: "]);
    }
}

#[test]
fn a_log_with_holes_is_read_around_them() {
    let (first, last) = (klog("0305 14:00:00", BLOCKED), klog("0305 14:40:00", REMOVED));
    let (first, last) = (first.as_bytes(), last.as_bytes());
    for (log, problem) in [
        ([first, &[0; 700], last].concat(), "run of NUL bytes"),
        ([first, b"caf\xe9 \xff\n", last].concat(), "not UTF-8"),
        ([first, last, &first[..40]].concat(), "ends in the middle of a line"),
    ] {
        let report = Gather::new().file(LOG, log).analyze();
        assert_eq!(removal(&report)["at"], "2024-03-05T14:40:00Z");
        assert_damage(&report, &[problem]);
    }
}

#[test]
fn what_programs_really_write_is_no_damage() {
    let report = Gather::new()
        .file(LOG, klog("0305 14:00:00", "Initializing eviction metric for zone: west:\0:west-1"))
        .file("namespaces/a/pods/b/c/c/logs/current.log", "2024-03-05T14:00:00.1Z done")
        .file("namespaces/a/pods/b/c/c/logs/previous.log", "")
        .file("namespaces/a/core/pods.yaml", "---\napiVersion: v1\nitems: null\nkind: PodList\n")
        .file("etcd_info/alarm_list.json", "")
        .file("audit_logs/kube-apiserver/a-audit.log.gz", gzip(b""))
        .file("notes.md", "Apply this:\n\n```\napiVersion: v1\n```\n")
        .analyze();
    assert_damage(&report, &[]);
}

#[test]
fn a_cut_audit_record_is_listed() {
    let record = r#"{"auditID":"1","verb":"get","stageTimestamp":"2024-03-05T14:00:00.000000Z"}"#;
    assert_damage(&analyze_file("audit.log", format!("{record}\n{record}")), &[]);
    assert_damage(&analyze_file("audit.log", format!("{record}\n{}", &record[..30])), &["middle of a line"]);
}

#[test]
fn links_are_followed_only_within_a_directory() {
    let outside = Gather::empty().file("node.yaml", node_yaml("outside"));
    let gather = Gather::new().file("kept/log", controller_log()).file(&format!("{NODES}/a.yaml"), node_yaml("a"));
    let link = |name: &str, target: &std::path::Path| {
        fs::create_dir_all(gather.path().join(name).parent().unwrap()).unwrap();
        symlink(target, gather.path().join(name)).unwrap();
    };
    link(LOG, &gather.path().join("kept/log"));
    link("a-file.yaml", &outside.path().join("node.yaml"));
    link("b-folder", outside.path());
    link("c/up", "..".as_ref());
    link("d-self", "d-self".as_ref());
    let report = gather.analyze();
    assert_eq!(node_names(&report), &json!(["a"]));
    assert!(sources(&report).contains(&format!("{CONTROLLER}@a")));
    assert_damage(&report, &["leads out of the input", "leads out of the input", "loops back", "leads nowhere"]);
}

#[test]
fn a_failed_gather_is_told_from_its_own_logs() {
    let with = |path: &str, log: &str| {
        let gather = Gather::empty()
            .file("must-gather.local.1/timestamp", TIMES)
            .file(&format!("must-gather.local.1/{path}"), log);
        gather
            .file("must-gather.local.1/image/timestamp", TIMES)
            .file(&format!("must-gather.local.1/image/{LOG}"), controller_log())
            .analyze()
    };
    let full =
        "2024-03-05T14:59:00.1Z Disk usage exceeds the volume percentage of 30 for mounted directory. Exiting...\n";
    assert_damage(
        &with("image/gather.logs", full),
        &["gather.logs: says that the gather was stopped because its volume"],
    );
    let failed = "Error running must-gather collection:\n    pods \"must-gather-\" is forbidden: no quota\n";
    assert_damage(&with("must-gather.logs", failed), &["is forbidden: no quota"]);
    let late = format!("[must-gather-x] OUT gather never finished: context deadline exceeded\n{failed}");
    assert_damage(&with("must-gather.logs", &late), &["with a longer --timeout"]);
    assert_damage(&with("timestamp", TIMES.lines().next().unwrap()), &["was interrupted"]);
    assert_damage(
        &with("image/gather.logs", "error: inspection completed with the errors occurred while gathering data:\n"),
        &[],
    );
}

#[test]
fn the_fallback_alone_shows_that_the_gather_failed() {
    let inspect = |root: &str| {
        Gather::empty().file(&format!("{root}timestamp"), TIMES).file(&format!("{root}{NODES}/a.yaml"), node_yaml("a"))
    };
    assert_damage(&inspect("mg/inspect.local.2/").file("mg/timestamp", TIMES).analyze(), &["only the fallback"]);
    assert_damage(&inspect("inspect.local.2/").analyze(), &[]);
}

#[test]
fn an_unusable_input_gets_one_line_with_the_cause_and_the_next_step() {
    let folder = Gather::empty()
        .file("empty.tgz", "")
        .file("letter.txt", "Dear support,\n")
        .file("login.tgz", "<!DOCTYPE html><html>Sign in</html>")
        .file("mg.7z", b"7z\xbc\xaf\x27\x1c\0\x04")
        .file("cut.tgz", &gzip(&tar(&three_nodes()))[..20]);
    fs::create_dir(folder.path().join("folder")).unwrap();
    for (name, told) in [
        ("missing", "no such file or directory; check the path"),
        ("empty.tgz", "is empty; download"),
        ("folder", "is empty; download"),
        ("letter.txt", "give a must-gather"),
        ("login.tgz", "give a must-gather"),
        ("mg.7z", "is a 7z archive, which cannot be read; unpack it"),
        ("cut.tgz", "is cut or corrupt"),
    ] {
        let Output { code, stdout, stderr } = try_analyze([folder.path().join(name)]);
        assert_eq!((code, stdout.as_str(), stderr.lines().count()), (2, "", 1), "{stderr}");
        assert!(stderr.contains(name) && stderr.contains(told), "{stderr}");
    }
    let beside = analyze([Gather::new().object(node("a")).path(), &folder.path().join("letter.txt")]);
    assert_damage(&beside, &["letter.txt: holds no"]);
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_a_warning() {
    let gather = Gather::new().file(LOG, controller_log());
    // A folder below a file cannot be made, even by root.
    let cache = gather.path().join("timestamp/cache");
    let output = run(mustread(gather.path()).env("MUSTREAD_CACHE_DIR", cache).arg("analyze").arg(gather.path()));
    assert!(output.stderr.contains("not cached") && output.stderr.lines().count() == 1, "{}", output.stderr);
    assert!(output.ok().contains("shop"));
}

#[test]
fn a_full_disk_gives_a_message_and_leaves_no_file() {
    let (home, archive) = (tempfile::tempdir().unwrap(), crate::support::Recording::named("ns-race-1.34.3").archive());
    // A limit on file size makes writes fail as a full disk does.
    let mut command = Command::new("sh");
    command.args(["-c", "trap '' XFSZ; ulimit -f 8; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_mustread"), "analyze"]);
    let output = run(command
        .env("MUSTREAD_CACHE_DIR", home.path())
        .arg(archive)
        .arg("--out")
        .arg(home.path().join("report.html")));
    assert!(output.code == 2 && output.stderr.contains("free some disk space"), "{}", output.stderr);
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}
