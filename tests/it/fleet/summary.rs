use serde_json::json;

use crate::fleet::workspace::{Workspace, exhausted, healthy};
use crate::support::Gather;

fn summarise(cases: impl IntoIterator<Item = Gather>) -> (Workspace, String) {
    let (work, mut paths) = (Workspace::new(), String::new());
    for (number, gather) in cases.into_iter().enumerate() {
        work.case(&format!("run-{number}"), gather);
        paths += &format!(" run-{number}");
    }
    let printed = work.run(&format!("batch --out out --rules rules {paths}")).ok();
    (work, printed)
}

fn held_since(version: &str, name: &str, time: &str) -> Gather {
    healthy(version).object(json!({
        "apiVersion": "v1", "kind": "Namespace", "spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Terminating"},
        "metadata": {"name": name, "deletionTimestamp": format!("2024-03-05T{time}Z")},
    }))
}

#[test]
fn a_signature_has_its_share_its_median_and_its_version() {
    let held = [("x7k2p", "14:00:00"), ("bcdfg", "14:20:00"), ("9qrst", "14:30:00"), ("zz245", "14:40:00")];
    let held = held.map(|(suffix, time)| held_since("4.2.7", &format!("e2e-build-{suffix}"), time));
    let (work, printed) = summarise(held.into_iter().chain((0..5).map(|_| healthy("4.3.0"))));
    assert!(printed.contains("4 of 9 cases, a median 35m00s terminating at the gather, only on 4.2\n"), "{printed}");
    assert!(work.read("out/summary.md").contains("namespace/e2e-build-\\* (4 cases)"));
    let signatures = work.csv("out/signatures.csv");
    assert_eq!(signatures.len(), 1);
    assert_eq!((&*signatures[0]["median_seconds"], &*signatures[0]["by_version"]), ("2100.000", "4.2: 4 of 4"));
}

#[test]
fn a_version_is_not_blamed_for_what_chance_explains() {
    let faulty = (0..2).map(|_| exhausted("4.2.7", "orders", "14:58:00"));
    let (_, printed) = summarise(faulty.chain([healthy("4.2.1"), healthy("4.2.1"), healthy("4.3.0")]));
    assert!(printed.contains(": 2 of 5 cases\n"), "{printed}");
}

#[test]
fn two_findings_in_a_case_are_one_case() {
    let twice = held_since("4.2.7", "one", "14:00:00").file(
        "second.json",
        json!({
            "apiVersion": "v1", "kind": "Namespace", "status": {"phase": "Terminating"},
            "metadata": {"name": "two", "deletionTimestamp": "2024-03-05T14:10:00Z"},
        })
        .to_string(),
    );
    let (work, _) = summarise([twice, healthy("4.2.7")]);
    let signature = &work.csv("out/signatures.csv")[0];
    assert_eq!([&signature["cases"], &signature["findings"], &signature["of_cases"]], ["1", "2", "2"]);
}

#[test]
fn text_stays_text() {
    const MARKUP: &str = "<img src=x onerror=alert(1)>|[a](b)";
    let work = Workspace::new();
    work.case("=1+2", exhausted("@SUM(A1)\"><b>", MARKUP, "14:58:00"));
    work.case(&format!("{MARKUP}\u{1b}[2J"), healthy("4.2.7"));
    let printed = work.run(&format!("batch =1+2 '{MARKUP}\u{1b}[2J' --out out --rules rules")).ok();
    let row = work.csv("out/summary.csv").into_iter().find(|row| row["warning"] == "1").unwrap();
    assert_eq!((&*row["case"], &*row["version"]), ("'=1+2", "'@SUM(A1)\"><b>"));
    let (page, markdown) = (work.read("out/index.html"), work.read("out/summary.md"));
    assert!(page.contains("onerror") && !page.contains("<img") && !page.contains("\"><b><"));
    assert!(
        page.contains("Content-Security-Policy") && page.contains(&format!("href=\"{}/report.html\"", row["folder"]))
    );
    assert!(markdown.contains("onerror") && !markdown.contains(MARKUP) && !markdown.contains("[a](b)"));
    assert!(![printed, page, markdown, work.read("out/summary.csv")].concat().contains('\u{1b}'));
}

#[test]
fn a_filter_is_named_and_clears_no_case() {
    let work = Workspace::new();
    work.case("held", held_since("4.2.7", "one", "14:00:00"));
    let printed = work.run("batch --out out held --rule crash-loop").ok();
    assert!(printed.contains("Only findings that pass --rule crash-loop are counted."), "{printed}");
    for summary in [work.read("out/summary.md"), work.read("out/index.html")] {
        assert!(summary.contains("It has faults, which --rule crash-loop leaves out"), "{summary}");
    }
}

#[test]
fn root_causes_stand_above_symptoms_and_damage_has_its_cause() {
    let (work, archive) = (Workspace::new(), crate::support::Recording::named("storage-1.22.4").archive());
    let whole = std::fs::read(archive).unwrap();
    work.write("whole.tar.gz", &whole);
    work.write("cut.tar.gz", &whole[..whole.len() - 200]);
    work.run("batch --out out whole.tar.gz cut.tar.gz").ok();
    let summary = work.read("out/summary.md");
    let order =
        ["## Root causes", "**claim-unbound", "## Symptoms", "**pod-unschedulable", "(2 cases)", "**Damaged:**"];
    let rest = order.iter().try_fold(summary.as_str(), |rest, part| Some(rest.split_once(part)?.1));
    assert!(rest.is_some_and(|rest| rest.contains("cut.tar.gz")), "{summary}");
}
