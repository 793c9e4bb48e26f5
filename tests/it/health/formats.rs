//! The formats and exit codes of `health`, and its answer in a batch.

use serde_json::json;
use tempfile::TempDir;

use super::{Cluster, health};
use crate::support::build::condition;
use crate::support::{mustread, run};

fn paused() -> Cluster {
    Cluster::well().set("worker", "/spec/paused", true)
}

#[test]
fn only_fail_on_changes_the_exit_code() {
    let gather = paused().gather();
    let flags = [
        "",
        "--fail-on critical",
        "--fail-on warning",
        "etcd --fail-on warning",
        "--upgrade-to 4.16",
        "--upgrade-to 4.16 --fail-on critical",
    ];
    assert_eq!(flags.map(|words| health(&gather, words).code), [0, 0, 1, 0, 0, 1]);
}

#[test]
fn every_format_gives_the_answer_and_the_fix_and_keeps_archive_text_as_text() {
    let hostile = json!([condition("Degraded", "True", "10:00:00", "<img src=x> \u{1b}[2J | password=hunter2222")]);
    let gather = paused().set("dns", "/status/conditions", hostile).gather();
    for (format, markup) in [("text", "\u{1b}"), ("markdown", " <img"), ("html", "<img")] {
        for section in ["", "operators"] {
            let shown = health(&gather, &format!("{section} --upgrade-to 4.16 -o {format}")).ok();
            assert!(
                shown.contains("to 4.16: no-go") && (shown.contains("oc patch mcp/NAME") || !section.is_empty()),
                "{shown}"
            );
            assert!(!shown.contains(markup) && !shown.contains("hunter2222"), "{shown}");
        }
    }
}

#[test]
fn the_overview_fits_a_screen() {
    let shown = health(&Cluster::well().gather(), "").ok();
    assert!(shown.lines().count() <= 50, "{shown}");
}

#[test]
fn a_batch_has_a_column_for_each_clusters_answer() {
    let (home, cases) = (TempDir::new().unwrap(), [Cluster::well().gather(), paused().gather()]);
    let batch = |flags: &[&str]| {
        let paths = cases.iter().map(|case| case.path());
        run(mustread(home.path()).current_dir(home.path()).args(["batch", "--out", "out"]).args(flags).args(paths)).ok()
    };
    let read = |file: &str| std::fs::read_to_string(home.path().join("out").join(file)).unwrap();
    batch(&[]);
    assert!(!read("summary.csv").contains("upgrade"));
    assert!(batch(&["--upgrade-to", "4.16"]).contains("Update to 4.16: 1 go and 1 no-go."));
    let csv = read("summary.csv");
    assert!(csv.contains(r#""go","""#) && csv.contains(r#""no-go","pool-paused""#), "{csv}");
    assert!(["summary.md", "index.html"].iter().all(|file| read(file).contains("no-go: pool-paused")));
}
