//! `testdata/format-1` is what users have on their disks. Never write it again to make a test pass.

use crate::fleet::workspace::{Workspace, each, healthy};
use crate::support::{items, testdata};

fn stored() -> Workspace {
    let work = Workspace::new();
    work.copy(&testdata("format-1"), ".");
    work
}

#[test]
fn a_stored_report_and_case_folder_load_in_diff() {
    let work = stored();
    let line = format!("diff report.json {} -o json", work.folder_of("batch", "stuck.yaml"));
    let diff: serde_json::Value = serde_json::from_str(&work.run(&line).ok()).unwrap();
    assert_eq!(each(&diff["findings"]["still_there"], "rule"), ["namespace-stuck"]);
    assert!(items(&diff["findings"]["new"]).is_empty() && items(&diff["findings"]["gone"]).is_empty());
    assert!(work.run("diff report.json stuck.yaml").ok().contains("0 gone, 1 still there"));
}

#[test]
fn a_stored_batch_merges_with_a_new_one() {
    let work = stored();
    work.case("today", healthy("4.15.1"));
    work.run("batch today --out new").ok();
    let printed = work.run("merge batch new --out merged --allow-failed-cases").ok();
    assert!(printed.starts_with("3 cases: 2 analysed and 1 failed."), "{printed}");
    assert_eq!(work.finding_lines("merged")[0]["case"], "stuck.yaml");
}

#[test]
fn a_stored_batch_resumes() {
    let work = stored();
    for out in ["batch", "fresh"] {
        work.run(&format!("batch stuck.yaml lost.tar.gz --out {out} --allow-failed-cases")).ok();
    }
    work.assert_same("batch", "fresh");
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let work = stored();
    let newer = r#"{"format_version": 2}"#;
    work.write("batch/batch.json", newer);
    work.write("newer.json", r#"{"schema_version": 2}"#);
    for line in ["diff newer.json report.json", "merge batch --out out", "batch stuck.yaml --out batch"] {
        work.assert_refused(line, "has format version 2");
    }
    assert_eq!(work.read("batch/batch.json"), newer);
}
