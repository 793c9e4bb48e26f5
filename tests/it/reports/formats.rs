use serde_json::Value;

use crate::reports::{FORMATS, analyze, cases, in_every_format, recording};
use crate::support::{Gather, items, mustread, run, text};

fn findings(json: &str) -> Vec<Value> {
    items(&serde_json::from_str::<Value>(json).unwrap()["findings"]).to_vec()
}

#[test]
fn text_tells_the_verdict_then_each_story() {
    let [report, json, ..] = in_every_format(&recording("mixed-1.22.4"), &[]);
    let position = |part| report.find(part).unwrap_or_else(|| panic!("no {part} in {report}"));
    assert!(position("Verdict") < position("\nWARNING") && position("\nWARNING") < position("\nCoverage"));
    assert!(json.contains(". As a result: Garbage collection has been stopped"), "{report}");
    assert!(report.contains("\n└─ WARNING  Test failed"), "{report}");
    assert!(report.lines().any(|line| line.starts_with("  T-") && line.contains(" kcm ")), "{report}");
    let is_command = |line: &str| line.contains("mustread ") || line.contains("oc ");
    assert!(report.lines().all(|line| line.chars().count() <= 110 || is_command(line)), "{report}");
    let late = findings(&json).into_iter().find(|finding| finding["rule"] == "namespace-deleted-late").unwrap();
    let command = text(&late["next_steps"][0]).split('`').nth(1).unwrap();
    assert!(report.lines().any(|line| line.trim() == command), "{command} in {report}");
}

#[test]
fn a_long_command_is_never_broken() {
    let name = "n".repeat(130);
    let report = analyze(&[Gather::new().object(cases::stuck_namespace(&name, "it failed")).path()], &[]);
    let commands: Vec<_> = report.lines().filter(|line| line.contains("mustread ")).collect();
    assert!(!commands.is_empty() && commands.iter().all(|line| line.contains(&name)), "{report}");
}

#[test]
fn colour_reaches_only_those_who_want_it() {
    let gather = Gather::new().object(cases::stuck_namespace("shop", "it failed"));
    let home = tempfile::TempDir::new().unwrap();
    let has_colour = |variables: &[(&str, &str)]| {
        run(mustread(home.path()).arg("analyze").arg(gather.path()).envs(variables.iter().copied()))
            .ok()
            .contains('\x1b')
    };
    assert!(has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[]) && !has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_healthy_cluster_fits_one_screen() {
    let report = analyze(&recording("healthy-1.34.3"), &[]);
    assert!(report.lines().count() <= 30 && report.contains("No active fault"), "{report}");
}

#[test]
fn markdown_has_the_verdict_first_a_table_and_evidence() {
    let report = analyze(&recording("ns-race-1.22.4"), &["-o", "markdown"]);
    assert_eq!(report.lines().find(|line| line.starts_with("## ")), Some("## Verdict"));
    assert!(report.lines().any(|line| line.starts_with("| T ") && line.contains("Test gave up")), "{report}");
    assert!(report.contains("```text\naudit/master-0:"), "{report}");
}

#[test]
fn brief_fits_a_case_comment() {
    let [report, _, markdown, _] = in_every_format(&recording("mixed-1.22.4"), &["--brief"]);
    for brief in [report, markdown] {
        assert!((15..=45).contains(&brief.lines().count()) && brief.contains("Next"), "{brief}");
    }
}

#[test]
fn a_rule_narrows_every_format_and_a_symptom_does_not_pass_for_a_root() {
    let reports = in_every_format(&recording("mixed-1.22.4"), &["--rule", "test-failed"]);
    for report in &reports {
        assert!(
            report.contains("--rule test-failed leaves out") && !report.contains("is stuck terminating, held"),
            "{report}"
        );
    }
    let findings = findings(&reports[1]);
    assert!(findings.iter().all(|finding| finding["rule"] == "test-failed" && items(&finding["caused_by"]).is_empty()));
    assert!(
        findings.iter().any(|finding| finding["missing"].to_string().contains("rule namespace-stuck, is left out"))
    );
}

#[test]
fn a_severity_filter_neither_clears_the_cluster_nor_passes_the_gate() {
    let gather = Gather::new().object(cases::stuck_namespace("shop", "it failed"));
    let flags = ["-o", "json", "--min-severity", "critical", "--fail-on", "warning"];
    let output = crate::reports::try_analyze(&[gather.path()], &flags);
    assert_eq!((output.code, findings(&output.stdout).len()), (1, 0));
    assert!(output.stdout.contains("among the severities and rules asked for"));
    assert_eq!(findings(&analyze(&[gather.path()], &["-o", "json", "--min-severity", "warning"])).len(), 1);
}

#[test]
fn archive_text_stays_text() {
    let [report, _, markdown, html] = in_every_format(&[cases::hostile().path()], &[]);
    for (format, report) in [("text", &report), ("markdown", &markdown), ("html", &html)] {
        assert!(!report.contains(['\x1b', '\x07', '\u{202e}']), "{format}");
    }
    assert!(report.contains("</script><img"));
    assert!(!html.contains("<img") && html.matches("</script>").count() == 2);
    let title = markdown.lines().find(|line| line.starts_with("### ")).unwrap();
    assert!(
        title.contains(r"\</script\>\<img src=x onerror=alert(1)\> a\|b ''' \[link\](javascript:alert(2)) \*bold\*"),
        "{title}"
    );
    let row = markdown.lines().find(|line| line.starts_with("| T") && line.contains("script")).unwrap();
    assert_eq!(row.replace(r"\|", "").matches('|').count(), 6, "{row}");
    assert!(markdown.contains("\n````text\n"), "{markdown}");
}

#[test]
fn thousands_of_findings_are_cut_and_counted() {
    let stuck = (0..1500).map(|number| cases::stuck_namespace(&format!("shop-{number}"), &format!("fault {number}")));
    let list = serde_json::json!({"apiVersion": "v1", "kind": "List", "items": stuck.collect::<Vec<_>>()});
    let reports = in_every_format(&[Gather::new().object(format!("{list:#}")).path()], &[]);
    assert_eq!(findings(&reports[1]).len(), 1500);
    for (format, report) in FORMATS.iter().zip(&reports).filter(|(format, _)| **format != "json") {
        assert!(report.contains("more findings; -o json has them all") && report.len() < 1 << 20, "{format}");
    }
}
