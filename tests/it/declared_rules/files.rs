use std::fs;
use std::path::Path;

use tempfile::tempdir;

use crate::support::{Output, Recording, mustread, run};

const RULE: &str =
    "[[rule]]\nname = \"own\"\ntitle = \"Own rule\"\n[rule.when]\nwordings = [{ literal = \"Caches are synced\" }]\n";

fn list(folder: &Path) -> Output {
    run(mustread(folder).args(["rules", "--rules"]).arg(folder))
}

#[test]
fn a_bad_file_is_refused_with_file_line_and_cause() {
    for (from, to, expected) in [
        ("title =", "titel =", "own.toml:3: unknown field `titel`"),
        ("\"Own rule\"", "\"Own rule", "own.toml:3: "),
        ("Own rule", "Pod {pdo}", "own.toml:3: there is no field `pdo`"),
        ("synced\" }", "synced\", regex = '(?<a' }", "own.toml:5: bad regex: "),
        ("Caches are synced", "C", "own.toml:5: a literal is at least 3"),
        (
            "wordings = [{ literal = \"Caches are synced\" }]",
            "signal = \"nothing\"",
            "own.toml:4: no signature is named \"nothing\"",
        ),
        ("}]\n", "}]\nat_least = 2\nwithin = \"5 fortnights\"\n", "own.toml:7: \"5 fortnights\" is no duration"),
        ("}]\n", "}]\nobject = \"Pod\"\n", "own.toml:4: give one of"),
        ("}]\n", "}]\nwhere = [{ field = \"pod\" }]\n", "own.toml:6: give one of `equals`"),
        (
            "[[rule]]",
            "disable = [\"namespace-stuk\"]\n[[rule]]",
            "own.toml:1: no rule is named \"namespace-stuk\" (did you mean \"namespace-stuck\"?)",
        ),
        ("[[rule]]", "format = 2\n[[rule]]", "own.toml:1: this mustread reads rule files of format 1"),
        ("}]\n", &format!("}}]\n{RULE}"), "own.toml:7: the rule \"own\" is also defined in"),
    ] {
        let folder = tempdir().unwrap();
        fs::write(folder.path().join("own.toml"), RULE.replacen(from, to, 1)).unwrap();
        let refused = list(folder.path());
        assert!(
            refused.code == 2 && refused.stderr.contains(expected) && refused.stderr.lines().count() == 1,
            "{expected}: {}",
            refused.stderr
        );
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let windows = format!("\u{feff}{}", RULE.replace('\n', "\r\n"));
    for bytes in [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let folder = tempdir().unwrap();
        fs::write(folder.path().join("OWN.TOML"), bytes).unwrap();
        assert!(list(folder.path()).ok().contains("Own rule"));
    }
}

#[test]
fn a_folder_without_rules_is_an_error() {
    let folder = tempdir().unwrap();
    assert!(list(folder.path()).stderr.contains("holds no .toml file"));
    assert_eq!(list(&folder.path().join("missing")).code, 2);
}

#[test]
fn the_configuration_folder_adds_replaces_and_turns_off_rules() {
    let home = tempdir().unwrap();
    let recording = Recording::named("ns-stuck-1.22.4");
    let analyze = |flags: &[&str]| {
        run(mustread(home.path())
            .args(["analyze", "-o", "json"])
            .args([recording.archive(), recording.test_log()])
            .args(flags))
        .ok()
    };
    assert!(analyze(&[]).contains("is stuck terminating"));
    assert!(!analyze(&["--disable-rule", "namespace-stuck"]).contains("is stuck terminating"));

    let folder = home
        .path()
        .join(if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" })
        .join("mustread/rules");
    fs::create_dir_all(&folder).unwrap();
    for file in [format!("disable = [\"namespace-stuck\"]\n{RULE}"), RULE.replace("\"own\"", "\"namespace-stuck\"")] {
        fs::write(folder.join("own.toml"), file).unwrap();
        let report = analyze(&[]);
        assert!(report.contains("Own rule") && !report.contains("is stuck terminating"));
    }
}

#[test]
fn a_cause_that_names_no_rule_gets_a_warning_and_the_file_still_works() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("own.toml"), RULE.replace("[rule.when]", "caused_by = [\"crash-lop\"]\n[rule.when]"))
        .unwrap();
    let output = list(folder.path());
    assert!(
        output.stderr.contains("own.toml:4: no rule is named \"crash-lop\" (did you mean \"crash-loop\"?)"),
        "{}",
        output.stderr
    );
    assert!(output.ok().contains("Own rule"));
}
