//! The index cache, and the promise that neither it nor the thread count shows in the output.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use crate::support::{Gather, Recording, mustread, run};
use tempfile::tempdir;

fn analyze(home: &Path, recording: &str) -> Command {
    let (recording, mut command) = (Recording::named(recording), mustread(home));
    command.args(["analyze", "-o", "json"]).arg(recording.archive()).arg(recording.test_log());
    command
}

fn cached_files(home: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(home.join("cache")).into_iter().flatten().map(|file| file.unwrap().path()).collect();
    files.sort();
    files
}

fn inodes(files: &[PathBuf]) -> Vec<u64> {
    files.iter().map(|file| fs::metadata(file).unwrap().ino()).collect()
}

#[test]
fn the_json_is_the_same_with_any_jobs_cold_or_cached() {
    let home = tempdir().unwrap();
    let one_job = run(analyze(home.path(), "mixed-1.22.4").args(["--jobs", "1", "--no-cache"])).ok();
    assert_eq!(cached_files(home.path()), [""; 0].map(PathBuf::from));
    assert_eq!(run(analyze(home.path(), "mixed-1.22.4").args(["--jobs", "8"])).ok(), one_job);
    let files = cached_files(home.path());
    let before = inodes(&files);
    assert_eq!(run(analyze(home.path(), "mixed-1.22.4").env("TZ", "Asia/Tokyo")).ok(), one_job);
    assert_eq!(inodes(&files), before, "the second run rebuilt the index");
}

#[test]
fn the_cache_is_private() {
    let home = tempdir().unwrap();
    run(&mut analyze(home.path(), "ns-stuck-1.22.4")).ok();
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&home.path().join("cache")), 0o700);
    assert_eq!(cached_files(home.path()).iter().map(|file| mode(file)).collect::<Vec<_>>(), [0o600; 6]);
}

#[test]
fn a_cut_or_corrupt_cache_is_rebuilt() {
    let home = tempdir().unwrap();
    let expected = run(&mut analyze(home.path(), "ns-stuck-1.22.4")).ok();
    let spoilers: [fn(&mut Vec<u8>); 3] = [|bytes| bytes.truncate(bytes.len() / 2), |bytes| bytes[20] ^= 1, Vec::clear];
    for spoil in spoilers {
        for file in cached_files(home.path()) {
            let mut bytes = fs::read(&file).unwrap();
            spoil(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
        assert_eq!(run(&mut analyze(home.path(), "ns-stuck-1.22.4")).ok(), expected);
    }
}

#[test]
fn runs_at_once_and_a_killed_run_leave_a_good_cache() {
    let home = tempdir().unwrap();
    let start = || analyze(home.path(), "ns-race-1.22.4").stdout(Stdio::piped()).spawn().unwrap();
    let (mut killed, others) = (start(), [start(), start()]);
    while !home.path().join("cache").exists() {
        std::thread::yield_now();
    }
    killed.kill().unwrap();
    killed.wait().unwrap();
    let outputs = others.map(|child| String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap());
    let warm = run(&mut analyze(home.path(), "ns-race-1.22.4")).ok();
    assert_eq!(outputs, [warm.clone(), warm]);
    assert_eq!(cached_files(home.path()).len(), 6);
}

#[test]
fn a_changed_input_is_read_again() {
    let home = tempdir().unwrap();
    let node = |name| format!("apiVersion: v1\nkind: Node\nmetadata:\n  name: {name}\n");
    let mut gather = Gather::new();
    for name in ["worker-a", "worker-b"] {
        gather = gather.file("cluster-scoped-resources/core/nodes/node.yaml", node(name));
        assert!(run(mustread(home.path()).args(["analyze", "-o", "json"]).arg(gather.path())).ok().contains(name));
    }
}

#[test]
fn new_signatures_rescan_the_blocks_and_find_what_a_cold_run_finds() {
    let home = tempdir().unwrap();
    run(&mut analyze(home.path(), "ns-race-1.22.4")).ok();
    let files = cached_files(home.path());
    let before = inodes(&files);
    let rules = home.path().join("own.toml");
    fs::write(
        &rules,
        "[[rule]]\nname = 'own'\ntitle = 'Synced'\nwhen.wordings = [{ literal = 'Caches are synced' }]\n",
    )
    .unwrap();
    let rescanned = run(analyze(home.path(), "ns-race-1.22.4").arg("--rules").arg(&rules)).ok();
    assert!(rescanned.contains("\"rule\": \"own\""));
    assert_eq!(inodes(&files), before);
    assert_eq!(
        run(analyze(home.path(), "ns-race-1.22.4").arg("--rules").arg(&rules).arg("--no-cache")).ok(),
        rescanned
    );
}

#[test]
fn list_and_clear_go_by_input_and_spare_other_files() {
    let home = tempdir().unwrap();
    let cache = |args: &[&str]| run(mustread(home.path()).arg("cache").args(args)).ok();
    run(&mut analyze(home.path(), "ns-stuck-1.22.4")).ok();
    let notes = home.path().join("cache/notes.txt");
    fs::write(&notes, "not an index").unwrap();
    assert!(cache(&["list"]).contains("must-gather.tar.gz") && cache(&["list"]).contains("2 indexes"));
    cache(&["clear", Recording::named("ns-stuck-1.22.4").archive().to_str().unwrap()]);
    assert!(!cache(&["list"]).contains("must-gather.tar.gz") && cache(&["list"]).contains("build-log.txt"));
    cache(&["clear"]);
    assert_eq!(cached_files(home.path()), [notes]);
}

#[test]
fn an_index_expires_a_week_after_its_last_use() {
    let home = tempdir().unwrap();
    run(&mut analyze(home.path(), "ns-stuck-1.22.4")).ok();
    let files = cached_files(home.path());
    for (days, is_kept) in [(6, true), (8, false)] {
        let then = SystemTime::now() - Duration::from_secs(days * 86_400);
        files.iter().for_each(|file| fs::File::open(file).unwrap().set_modified(then).unwrap());
        run(mustread(home.path()).arg("analyze").arg(Recording::named("healthy-1.34.3").test_log())).ok();
        assert_eq!(files.iter().map(|file| file.exists()).collect::<Vec<_>>(), [is_kept; 6]);
    }
}

#[test]
fn remembered_findings_follow_the_rules_and_go_with_any_of_their_inputs() {
    let (home, recording) = (tempdir().unwrap(), Recording::named("ns-stuck-1.22.4"));
    let is_stuck =
        |flags: &[&str]| run(analyze(home.path(), "ns-stuck-1.22.4").args(flags)).ok().contains("namespace-stuck:");
    assert!(is_stuck(&[]) && !is_stuck(&["--disable-rule", "namespace-stuck"]) && is_stuck(&[]));
    let memos = || cached_files(home.path()).iter().filter(|file| file.extension().unwrap() == "memo").count();
    assert_eq!(memos(), 4);
    run(mustread(home.path()).args(["cache", "clear"]).arg(recording.archive())).ok();
    assert_eq!(memos(), 0);
}

#[test]
fn why_and_changes_say_the_same_from_memory() {
    let (home, archive) = (tempdir().unwrap(), Recording::named("storage-1.22.4").archive());
    for command in ["why deploy/maple-violet -o json", "changes -o json"] {
        let ask = |flags: &[&str]| {
            run(mustread(home.path()).args(command.split(' ')).arg("--from").arg(&archive).args(flags)).ok()
        };
        let uncached = ask(&["--no-cache", "--jobs", "1"]);
        assert_eq!([ask(&[]), ask(&[])], [uncached.as_str(); 2]);
    }
}
