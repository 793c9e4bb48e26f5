use std::fs;
use std::process::Stdio;

use crate::fleet::workspace::{Workspace, exhausted, files, healthy, node};
use crate::support::{Recording, text};

#[test]
fn a_case_has_the_report_that_analyze_gives() {
    let (work, recording) = (Workspace::new(), Recording::named("ns-race-1.34.3"));
    work.write("run/must-gather.tar.gz", fs::read(recording.archive()).unwrap());
    work.write("run/build-log.txt", fs::read(recording.test_log()).unwrap());
    work.run("batch run --out out").ok();
    assert!(!work.path("home/cache").exists());
    work.run("analyze run --out report.json --out report.md --out report.html").ok();
    for file in ["report.json", "report.md", "report.html"] {
        let stored = work.read(&format!("{}/{file}", work.folder_of("out", "run")));
        assert!(work.read(file) == stored.replace("<a href=\"../index.html\">← All cases</a>", ""), "{file}");
    }
    let lines = work.finding_lines("out");
    assert_eq!(lines.len(), work.json("report.json")["findings"].as_array().unwrap().len());
    for (line, finding) in lines.iter().zip(work.json("report.json")["findings"].as_array().unwrap()) {
        assert_eq!(line["case"], "run");
        finding.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(line[field], *value));
    }
    assert!(work.read("out/summary.md").contains("from the test giving up to the removal"));
}

#[test]
fn a_bad_case_is_listed_and_stops_nothing() {
    let work = Workspace::new();
    work.mixed_cases(4);
    work.write("empty.tar.gz", "");
    let output = work.run("batch missing.tar.gz empty.tar.gz --list list --out out --rules rules --fail-on warning");
    assert_eq!(output.code, 2);
    assert!(output.stdout.starts_with("6 cases: 3 analysed and 3 failed."), "{}", output.stdout);
    assert!(output.stderr.contains("missing.tar.gz: no such file"), "{}", output.stderr);
    let rows = work.csv("out/summary.csv");
    let empty = rows.iter().find(|row| row["case"] == "empty.tar.gz").unwrap();
    assert_eq!((&*empty["result"], &*empty["critical"]), ("failed", ""));
    assert!(empty["error"].contains("empty"));
    assert!(work.read("out/summary.md").contains("| missing.tar.gz | no such file"));
    assert_eq!(work.run("batch --list list --out allowed --allow-failed-cases").code, 0);
}

#[test]
fn a_cut_archive_is_analysed_in_part() {
    let work = Workspace::new();
    let archive = fs::read(Recording::named("healthy-1.34.3").archive()).unwrap();
    work.write("cut.tar.gz", &archive[..archive.len() / 2]);
    let output = work.run("batch cut.tar.gz --out out");
    assert!(output.stderr.contains("cut.tar.gz: is damaged"), "{}", output.stderr);
    output.ok();
    assert_eq!(work.csv("out/summary.csv")[0]["result"], "damaged");
}

#[test]
fn the_parts_of_a_split_upload_are_one_case() {
    let work = Workspace::new();
    let archive = fs::read(Recording::named("healthy-1.34.3").archive()).unwrap();
    let (first, second) = archive.split_at(archive.len() * 2 / 3);
    work.write("mg.tar.gz.aa", first);
    work.write("mg.tar.gz.ab", second);
    assert!(work.run("batch mg.tar.gz.aa mg.tar.gz.ab --out out").ok().starts_with("1 case: 1 analysed."));
}

#[test]
fn fail_on_counts_cases_that_were_not_redone() {
    let work = Workspace::new();
    work.case("over", exhausted("4.14.3", "orders", "14:10:00"));
    work.case("active", exhausted("4.14.3", "orders", "14:58:00"));
    for (arguments, code) in [
        ("over --fail-on warning", 0),
        ("over --fail-on warning --fail-on-resolved", 1),
        ("over active", 0),
        ("over active --fail-on warning", 1),
        ("over active --fail-on critical", 0),
        ("over active --fail-on warning --min-severity critical", 1),
    ] {
        assert_eq!(work.run(&format!("batch --out out --rules rules {arguments}")).code, code, "{arguments}");
    }
}

#[test]
fn cases_of_one_name_stay_apart_and_one_path_counts_once() {
    let work = Workspace::new();
    work.case("a/run/gather", exhausted("4.14.3", "orders", "14:58:00"));
    work.case("b/run/gather", healthy("4.14.3"));
    work.write("list", "\u{feff}./a/run/gather/\r\n\nb/run/gather  ");
    work.run_with_input("batch a/run/gather --list - --out out --rules rules", "list").ok();
    let rows = work.csv("out/summary.csv");
    let mut warnings: Vec<_> = rows.iter().map(|row| (&*row["case"], &*row["warning"])).collect();
    warnings.sort_unstable();
    assert_eq!(warnings, [("a/run/gather", "1"), ("b/run/gather", "0")]);
}

#[test]
fn only_what_changed_is_redone() {
    let work = Workspace::new();
    let names = ["same", "edited", "report-lost", "report-torn"];
    names.iter().for_each(|name| work.case(name, exhausted("4.14.3", "orders", "14:58:00")));
    let batch = |flags: &str| work.run(&format!("batch {} --rules rules {flags}", names.join(" "))).ok();
    batch("--out out");
    let folders = names.map(|name| work.folder_of("out", name));
    let stamps = || folders.clone().map(|folder| work.stamp(&folder));
    let redone = |change: &dyn Fn(), flags: &str| {
        let before = stamps();
        change();
        batch(&format!("--out out {flags}"));
        before.iter().zip(stamps()).map(|(before, after)| *before != after).collect::<Vec<_>>()
    };
    let damage = || {
        work.case("edited", exhausted("4.14.3", "refund", "14:58:00"));
        fs::remove_file(work.path(&folders[2]).join("report.html")).unwrap();
        work.write(&format!("{}/report.json", folders[3]), "{");
    };
    assert_eq!(redone(&damage, ""), [false, true, true, true]);
    batch("--out fresh --jobs 5 --memory 1MiB");
    work.assert_same("out", "fresh");
    assert_eq!(redone(&|| {}, "--jobs 1 --fail-on critical"), [false; 4]);
    assert_eq!(
        redone(&|| work.write("rules/pool.toml", work.read("rules/pool.toml").replace("ran", "is")), ""),
        [true; 4]
    );
    assert_eq!(redone(&|| {}, "--min-severity critical"), [true; 4]);
}

#[test]
fn a_killed_run_resumes_to_the_same_bytes() {
    let work = Workspace::new();
    work.mixed_cases(8);
    let batch = |out: &str| format!("batch --list list stall --out {out} --rules rules --jobs 1");
    // The run does the eight cases, which sort first, and then waits to read this pipe.
    assert!(std::process::Command::new("mkfifo").arg(work.path("stall")).status().unwrap().success());
    let mut run = work.command(&batch("out")).stderr(Stdio::null()).spawn().unwrap();
    let pipe = fs::File::options().write(true).open(work.path("stall")).unwrap();
    work.assert_refused("batch cases/0 --out out", "another run is writing");
    run.kill().unwrap();
    run.wait().unwrap();
    drop(pipe);
    assert!(!work.path("out/index.html").exists());
    work.assert_refused("merge out --out merged", "is not finished");

    fs::remove_file(work.path("stall")).unwrap();
    work.case("stall", healthy("4.15.1"));
    work.write("out/.partial/half-a-case/report.json", "{");
    assert!(work.run(&batch("out")).stderr.contains("6 cases unchanged"));
    work.run(&batch("whole"));
    work.assert_same("out", "whole");
}

#[test]
fn a_case_that_left_the_list_leaves_the_summary() {
    let work = Workspace::new();
    work.mixed_cases(4);
    work.run("batch cases/0 cases/2 --out out --rules rules").ok();
    let folder = work.folder_of("out", "cases/0");
    let output = work.run("batch cases/2 out --out out --rules rules");
    assert!(output.stderr.contains("kept, but not summarised, 1 case folder"), "{}", output.stderr);
    assert_eq!((work.csv("out/summary.csv").len(), work.finding_lines("out").len()), (1, 0));
    assert!(work.path(&folder).join("report.json").exists());
}

#[test]
fn nothing_in_a_redacted_folder_gives_a_name_away() {
    let work = Workspace::new();
    let gather =
        exhausted("4.14.3", "acme-10.20.30.40", "14:58:00").object(node("vault-room-7.corp.example.org", "False"));
    work.case("acme/vault-room-7", gather);
    work.write("acme/vault-room-7.tar.gz", b"\x1f\x8b and then no gzip");
    let batch = "batch acme/vault-room-7 acme/vault-room-7.tar.gz acme/lost --out out --rules rules";
    let leaks = || {
        let all: String = files(&work.path("out"))
            .iter()
            .map(|(path, bytes)| path.clone() + &String::from_utf8_lossy(bytes))
            .collect();
        ["acme", "vault-room", "10.20.30.40", "5d0c1a52"].map(|secret| all.contains(secret))
    };
    work.run(batch);
    assert_eq!(leaks(), [true; 4]);
    let redacted = format!("{batch} --redact-word acme --redact-map map.json");
    assert!(work.run(&redacted).stderr.contains("acme/lost: no such file"));
    assert_eq!(leaks(), [false; 4]);

    let case = text(&work.finding_lines("out")[0]["case"]).to_owned();
    assert!(work.run(&format!("{redacted} --dry-run")).ok().contains(&format!("{case}\tacme/vault-room-7\n")));
    fs::remove_file(work.path("map.json")).unwrap();
    work.run(&redacted);
    assert!(work.read("map.json").contains("10.20.30.40"));
    work.assert_refused(&format!("{batch} --redact-map out/map.json"), "keep it outside --out");
}

#[test]
fn an_index_is_kept_on_request() {
    let work = Workspace::new();
    work.case("run", healthy("4.14.3"));
    work.run("batch run --out out --keep-index").ok();
    assert!(work.run("cache list").ok().contains("/run\n"));
}

#[test]
fn a_mistake_costs_no_file() {
    let work = Workspace::new();
    work.case("run", healthy("4.14.3"));
    work.write("site/index.html", "mine");
    work.write("nothing", "\n");
    work.assert_refused("batch run --out site", "is no batch folder");
    assert_eq!(files(&work.path("site")).into_values().collect::<Vec<_>>(), [b"mine"]);
    work.assert_refused("batch run --out site/index.html", "cannot be written");
    work.assert_refused("batch run --out run/out", "holds the --out folder");
    work.assert_refused("batch --list nothing --out out", "there is no case");
    work.assert_refused("batch --list lost --out out", "the list cannot be read");
    for shard in ["3/3", "0/0", "1", "a/b"] {
        work.assert_refused(&format!("batch run --out out --shard {shard}"), "counted from 0");
    }
}
