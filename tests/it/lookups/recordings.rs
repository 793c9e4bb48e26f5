//! The commands that findings and documents suggest, on the recordings.

use std::collections::BTreeSet;
use std::fs;

use rayon::prelude::*;
use serde_json::Value;
use tempfile::TempDir;

use crate::lookups::{Desk, typed};
use crate::support::{items, run, testdata, text};

fn report(desk: &Desk) -> Value {
    let json = run(typed(desk.home.path(), "analyze -o json").args(&desk.inputs)).ok();
    serde_json::from_str(&json).unwrap()
}

#[test]
fn the_next_steps_of_findings_run() {
    let folders = fs::read_dir(testdata("lab")).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
    let names: Vec<String> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    let failures_of = |name: &String| {
        let desk = Desk::recorded(name);
        let report = report(&desk);
        let sentences = items(&report["findings"]).iter().flat_map(|finding| items(&finding["next_steps"]));
        let quoted = sentences.flat_map(|sentence| text(sentence).split('`').skip(1).step_by(2));
        let commands: BTreeSet<&str> = quoted.filter_map(|command| command.strip_prefix("mustread ")).collect();
        let outputs = commands.into_iter().map(|command| (command, desk.run(command)));
        // A recording may lack what a step asks for, and the command then says so.
        let failed =
            outputs.filter(|(_, output)| output.code > 1 || (output.stdout.is_empty() && output.stderr.is_empty()));
        failed.map(|(command, output)| format!("{name}: {command}: {}", output.stderr)).collect::<Vec<_>>()
    };
    assert_eq!(names.par_iter().flat_map_iter(failures_of).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_slow_pods_story_fits_a_screen_and_its_citations_can_be_shown() {
    for name in ["ns-race-1.17.5", "ns-race-1.22.4", "ns-race-1.34.3"] {
        let desk = Desk::recorded(name);
        let report = report(&desk);
        let late =
            items(&report["findings"]).iter().find(|finding| finding["rule"] == "namespace-deleted-late").unwrap();
        let line = format!("timeline pod/{}", text(&late["culprits"][0]["name"]));
        let page = desk.ok(&line);
        assert!(page.lines().count() <= 45, "{page}");
        assert_eq!(desk.ok(&format!("{line} -j1 --no-cache")), page);

        let timeline: Value = serde_json::from_str(&desk.ok(&format!("{line} -o json"))).unwrap();
        let first = |kind: &str| items(&timeline["steps"]).iter().position(|step| step["kind"] == kind).expect(kind);
        assert!(["pod-delete-seen", "container-stop-failed", "pod-removed"].map(first).is_sorted(), "{page}");
        let cited = &timeline["steps"][first("container-stop-failed")]["evidence"][0];
        let shown = desk.ok(&format!("show {} -C0", text(&cited["short"])));
        assert!(text(&cited["text"]).split('…').all(|part| shown.contains(part)), "{cited} in {shown}");
    }
}

/// Each `$` line of the page is run. The lines under it must be in its output in that order, with `…` for any text.
#[test]
fn the_walkthrough_is_true() {
    let home = TempDir::new().unwrap();
    let blocks = include_str!("../../../docs/walkthrough.md").split("```console\n").skip(1);
    let sessions = blocks.flat_map(|block| block.split("```").next().unwrap().split("$ mustread ").skip(1));
    let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut commands = 0;
    for (command, quoted) in sessions.map(|session| session.split_once('\n').unwrap()) {
        let output = run(typed(home.path(), command).current_dir(env!("CARGO_MANIFEST_DIR"))).ok();
        let whole = squeezed(&output);
        let mut rest = whole.as_str();
        for part in quoted.split(['\n', '…']).map(squeezed) {
            rest = rest.split_once(&part).unwrap_or_else(|| panic!("{command}: no {part:?} in\n{output}")).1;
        }
        commands += 1;
    }
    assert!(commands >= 8);
}
