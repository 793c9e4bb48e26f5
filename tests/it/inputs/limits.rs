//! Hostile inputs end at a limit that names its flag.

use std::process::Command;

use tar::EntryType;

use super::pack::{self, gzip, raw_member, tar};
use super::*;

/// What a run prints on stderr, within 2 GiB of address space, for a member beside a whole Node.
fn complaint(name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> (i32, String) {
    let gather = Gather::new().object(node("a")).file(name, content);
    let mut command = Command::new("sh");
    command.args([
        "-c",
        "ulimit -v 2097152; exec \"$@\"",
        "sh",
        env!("CARGO_BIN_EXE_mustread"),
        "analyze",
        "--no-cache",
        "-j2",
    ]);
    let output = run(command.arg(gather.path()).args(flags));
    (output.code, output.stderr)
}

#[track_caller]
fn assert_limit((code, stderr): (i32, String), expected_code: i32, flag: &str) {
    let is_named = stderr.contains("limit") && stderr.contains(flag);
    assert!(code == expected_code && is_named && stderr.lines().count() == 1, "{code} {stderr}");
}

#[test]
fn an_alias_bomb() {
    let levels = (1..12).map(|level| format!("l{level}: &l{level} [{}]\n", format!("*l{},", level - 1).repeat(9)));
    let bomb = format!("apiVersion: v1\nl0: &l0 x\n{}", levels.collect::<String>());
    assert_limit(complaint("bomb.yaml", bomb, &[]), 0, "--max-aliases");
    let honest = "apiVersion: v1\nkind: Node\nlabels: &same\n  name: b\nmetadata: *same\n";
    assert_eq!(analyze_file("node.yaml", honest).0["cluster"]["nodes"]["names"], json!(["b"]));
}

#[test]
fn nested_brackets() {
    let brackets = "[".repeat(200_000);
    for deep in [
        format!("apiVersion: v1\na: {brackets}\n"),
        format!("{{\"apiVersion\": {brackets}"),
        format!("apiVersion: v1\na:\n{}x\n", "- ".repeat(200_000)),
    ] {
        assert_limit(complaint("deep", deep, &[]), 0, "--max-document-depth");
    }
}

#[test]
fn gzipped_zeros() {
    let zeros = gzip(&vec![0; 16 << 20]).repeat(40);
    let in_tar = |size| [gzip(&raw_member("zeros", EntryType::Regular, size, &[])), zeros.clone()].concat();
    assert_limit(complaint("huge.tar.gz", in_tar(100 << 30), &[]), 2, "--max-total-size");
    assert_limit(complaint("large.tar.gz", in_tar(1 << 30), &["--max-ratio=100"]), 0, "--max-ratio");
}

#[test]
fn a_long_line_is_cut_and_the_lines_after_it_keep_their_numbers() {
    let log =
        klog("0305 14:00:00", BLOCKED) + &klog("0305 14:10:00", &"x".repeat(3 << 20)) + &klog("0305 14:40:00", REMOVED);
    let report = Gather::new().file("kcm.log", log).analyze_with(&["--max-line-length=1MiB"]);
    assert_eq!(removal(&report)["evidence"][0]["line"], 3);
    assert_damage(&report, &["limit of 1.0 MiB, which was cut; raise it with --max-line-length"]);
}

#[test]
fn archives_40_deep() {
    let nested = (0..40).fold(node_yaml("b").into_bytes(), |inner, _| gzip(&tar(&pack::files([("a.tgz", inner)]))));
    assert_limit(complaint("nested.tgz", &nested, &[]), 0, "--max-nesting");
    assert_eq!(complaint("nested.tgz", &nested, &["--max-nesting=42"]), (0, String::new()));
    let layered = (0..40).fold(node_yaml("b").into_bytes(), |inner, _| gzip(&inner));
    assert_limit(complaint("layered.gz", layered, &[]), 0, "--max-nesting");
}

#[test]
fn member_names_never_reach_the_file_system() {
    let home = tempfile::tempdir().unwrap();
    let (work, absolute) = (home.path().join("a/b"), home.path().join("absolute.yaml"));
    std::fs::create_dir_all(&work).unwrap();
    let member = |path: &str, name| {
        raw_member(path, EntryType::Regular, node_yaml(name).len() as u64, node_yaml(name).as_bytes())
    };
    let archive = [member("../../relative.yaml", "a"), member(absolute.to_str().unwrap(), "b"), vec![0; 1024]].concat();
    std::fs::write(work.join("mg.tar"), archive).unwrap();
    let json =
        run(mustread(&work).current_dir(&work).env("TMPDIR", &work).args(["analyze", "mg.tar", "-o", "json"])).ok();
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["cluster"]["nodes"]["total"], 2);
    assert_eq!(std::fs::read_dir(home.path()).unwrap().count(), 1);
}

#[test]
fn a_huge_long_name_or_pax_header() {
    for entry_type in [EntryType::GNULongName, EntryType::XHeader] {
        let archive = raw_member("././@LongLink", entry_type, 4 << 30, &vec![b'a'; 2 << 20]);
        assert_limit(complaint("names.tar", archive, &[]), 0, "a header is larger");
    }
}

#[test]
fn counts_and_sizes() {
    let many: pack::Files = (0..20).map(|number| (format!("{number}.txt"), b"x".to_vec())).collect();
    assert_limit(complaint("many.tar", tar(&many), &["--max-members=10"]), 2, "--max-members");
    let large = node_yaml("b") + &"# padding\n".repeat(2000);
    assert_limit(complaint("large.yaml", &large, &["--max-document-size=10KiB"]), 0, "--max-document-size");
    assert_limit(
        complaint("large.yaml.gz", gzip(large.as_bytes()), &["--max-total-size=10KiB"]),
        2,
        "--max-total-size",
    );
}
