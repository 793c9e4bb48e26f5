//! Files in a case's folder that are not what they seem.

use super::*;

fn case() -> Gather {
    Gather::empty().file("manager.log", controller_log()).file("node.yaml", node_yaml("a"))
}

fn in_folder(case: &Gather, args: &[&str]) -> Output {
    let home = tempfile::tempdir().unwrap();
    run(mustread(home.path()).current_dir(case.path()).args(args))
}

#[test]
fn our_own_output_is_never_evidence() {
    let case = case();
    let before = case.analyze().0;
    let files = ["report.md", "report.txt", "report.json", "report.html"].map(|name| format!("--out={name}"));
    in_folder(&case, &[&["analyze", "."], &files.each_ref().map(String::as_str)[..]].concat()).ok();
    let commands: [&[&str]; 4] = [
        &["analyze", ".", "--brief"],
        &["analyze", ".", "--brief", "-o", "markdown"],
        &["diff", "node.yaml", "."],
        &["diff", "node.yaml", ".", "-o", "markdown"],
    ];
    for (number, command) in commands.into_iter().enumerate() {
        std::fs::write(case.path().join(format!("saved-{number}")), in_folder(&case, command).ok()).unwrap();
    }
    let earlier =
        std::fs::read(crate::support::testdata("format-1/batch/stuck-yaml-0ba97d302fa5/report.html")).unwrap();
    let case = case.file("earlier.html", earlier);
    assert_eq!(case.analyze().0, before);
    let listed = look_up(&case, &["ls", "-l"]).ok();
    assert_eq!(listed.lines().filter(|line| line.contains(" mustread ")).count(), 9, "{listed}");
}

#[test]
fn out_refuses_to_overwrite_an_input_but_not_an_earlier_report() {
    let case = case().file("log.txt", controller_log());
    for command in [&["analyze", "log.txt"][..], &["analyze", "."], &["diff", "node.yaml", "log.txt"]] {
        let refused = in_folder(&case, &[command, &["--out", "./log.txt"]].concat());
        assert!(refused.code == 2 && refused.stderr.contains("is an input"), "{}", refused.stderr);
    }
    assert_eq!(std::fs::read_to_string(case.path().join("log.txt")).unwrap(), controller_log());
    (0..2).for_each(|_| drop(in_folder(&case, &["analyze", ".", "--out", "report.txt"]).ok()));
}

#[test]
fn a_failed_download_under_an_archive_s_name_is_damage() {
    let page = "<!DOCTYPE html>\n<html><body>2024-03-05 14:00:00 Please log in</body></html>\n";
    for (content, problem) in
        [(&b""[..], "is empty"), (b"\x07\xf3\x99\x00\x41", "is no archive"), (page.as_bytes(), "is a web page")]
    {
        assert_damage(
            &case().file("must-gather.tar.gz", content).analyze(),
            &[&format!("must-gather.tar.gz: {problem}")],
        );
    }
    assert_damage(&case().file("notes.txt", "").file("log.tar", controller_log()).analyze(), &[]);
}

#[test]
fn objects_in_a_form_that_is_not_read_are_listed() {
    let table = "NAME     BROKERS   READY\norders   3         False\n";
    let missing = case().file("topics.txt", table).analyze().0["coverage"]["missing"].to_string();
    assert!(missing.contains("topics.txt") && missing.contains("-o yaml"), "{missing}");
    assert!(!case().file("notes.txt", "Hello\n").analyze().0["coverage"].to_string().contains("notes.txt"));
}
