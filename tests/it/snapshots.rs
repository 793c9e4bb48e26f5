//! Whole outputs, for a reviewer to read. `INSTA_UPDATE=always cargo test snapshots::` accepts a change.

use crate::support::{Recording, mustread, run};

fn output(recording: &str, line: &str) -> String {
    let (home, recording) = (tempfile::tempdir().unwrap(), Recording::named(recording));
    let mut command = mustread(home.path());
    run(command.current_dir(recording.archive().parent().unwrap()).args(shlex::split(line).unwrap())).ok()
}

#[test]
fn a_late_namespace_as_text() {
    insta::assert_snapshot!(output("ns-race-1.22.4", "analyze must-gather.tar.gz build-log.txt"));
}

#[test]
fn storage_faults_as_markdown() {
    insta::assert_snapshot!(output("storage-1.22.4", "analyze must-gather.tar.gz -o markdown"));
}

#[test]
fn why_a_deployment_waits_for_its_claim() {
    insta::assert_snapshot!(output("storage-1.22.4", "why deploy/maple-violet --from must-gather.tar.gz"));
}
