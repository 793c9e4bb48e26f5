use crate::fleet::workspace::{Workspace, healthy};

fn shard(work: &Workspace, part: &str, out: &str, flags: &str) {
    work.run(&format!("batch --list list --shard {part} --out {out} --rules rules --allow-failed-cases {flags}")).ok();
}

#[test]
fn merged_shards_are_what_one_run_writes() {
    for flags in ["", "--redact"] {
        let work = Workspace::new();
        work.mixed_cases(8);
        let single = work.run(&format!("batch --list list --out single --rules rules {flags}"));
        for index in 0..3 {
            shard(&work, &format!("{index}/3"), &format!("shards/{index}"), flags);
            // The order of the list must not matter.
            work.write("list", work.read("list").lines().rev().map(|line| format!("{line}\n")).collect::<String>());
        }
        assert_eq!([0, 1, 2].map(|index| work.csv(&format!("shards/{index}/summary.csv")).len()), [3, 3, 2]);
        let merged = work.run("merge shards/2 shards/0 shards/1 --out merged");
        assert_eq!((merged.code, merged.stdout.replace("merged", "single")), (single.code, single.stdout));
        work.assert_same("merged", "single");
        assert_eq!(work.run("merge shards --out merged --allow-failed-cases --fail-on warning").code, 1);
        work.assert_same("merged", "single");
        let resumed = work.run(&format!("batch --list list --out merged --rules rules {flags}"));
        assert!(resumed.stderr.contains("6 cases unchanged"), "{}", resumed.stderr);
    }
}

#[test]
fn a_shard_may_be_empty() {
    let work = Workspace::new();
    work.mixed_cases(1);
    shard(&work, "0/2", "shards/0", "");
    shard(&work, "1/2", "shards/1", "");
    shard(&work, "0/1", "single", "");
    work.run("merge shards --out merged").ok();
    work.assert_same("merged", "single");
}

#[test]
fn a_merge_that_would_miscount_is_refused() {
    let work = Workspace::new();
    work.mixed_cases(4);
    shard(&work, "0/2", "first", "");
    shard(&work, "1/2", "second", "");
    shard(&work, "1/2", "other-flags", "--min-severity critical");
    shard(&work, "1/2", "other-list", "cases/9");
    work.assert_refused("merge first --out out", "shard 1/2 of the same list is missing");
    work.assert_refused("merge first other-list --out out", "the same paths");
    work.assert_refused("merge first other-flags --out out", "other rules or flags");
    work.assert_refused("merge first second --out first", "is also --out");
    work.assert_refused("merge first cases --out out", "has no batch.json");
    assert!(!work.path("out").exists());
    work.write(&format!("{}/report.md", work.folder_of("first", "cases/0")), "cut");
    work.assert_refused("merge first second --out out", "run its batch again");
}

#[test]
fn whole_batches_merge_with_each_case_once() {
    let work = Workspace::new();
    work.mixed_cases(4);
    work.run("batch cases/0 cases/2 --out monday").ok();
    work.run("batch cases/2 cases/3 --out tuesday").ok();
    work.run("batch cases/0 cases/2 cases/3 --out single").ok();
    work.run("merge monday tuesday --out week").ok();
    work.assert_same("week", "single");

    work.run("batch cases/3 --out redacted --redact").ok();
    work.assert_refused("merge monday redacted --out out", "some without");
    work.case("cases/2", healthy("4.16.0"));
    work.run("batch cases/2 --out wednesday").ok();
    work.assert_refused("merge monday wednesday --out out", "different results for cases/2");
}

#[test]
fn a_stored_name_cannot_lead_out_of_the_folder() {
    let work = Workspace::new();
    work.mixed_cases(1);
    work.run("batch cases/0 --out batch").ok();
    let folder = work.folder_of("batch", "cases/0");
    work.write("batch/batch.json", work.read("batch/batch.json").replace("\"cases-0", "\"../batch/cases-0"));
    let before = work.stamp(&folder);
    work.assert_refused("merge batch --out out", "no name that mustread writes");
    assert_eq!(work.stamp(&folder), before);
}
