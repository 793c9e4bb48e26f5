use crate::support::{Output, mustread, run};

fn rules(args: &[&str]) -> Output {
    run(mustread(tempfile::tempdir().unwrap().path()).arg("rules").args(args))
}

#[test]
fn the_rules_page_is_not_stale() {
    let is_current = rules(&["--markdown"]).ok() == include_str!("../../../docs/rules.md");
    assert!(is_current, "run `cargo run -- rules --markdown > docs/rules.md`");
}

#[test]
fn every_rule_says_what_it_was_tested_on() {
    let page = rules(&["--markdown"]).ok();
    assert_eq!(page.matches("\nTested on: ").count(), rules(&[]).ok().lines().count());
}

#[test]
fn a_rule_is_explained_and_a_typo_is_corrected() {
    assert!(rules(&["namespace-stuck"]).ok().contains("10 minutes"));
    let unknown = rules(&["namespace-stuk"]);
    assert!(unknown.code == 2 && unknown.stderr.contains("did you mean \"namespace-stuck\""), "{}", unknown.stderr);
}

#[test]
fn signatures_are_listed_for_rule_writers() {
    assert!(
        rules(&["--signatures"])
            .ok()
            .lines()
            .any(|line| line.starts_with("namespace-removed") && line.contains("{namespace}"))
    );
}
