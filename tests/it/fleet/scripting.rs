use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::fleet::workspace::Workspace;
use crate::support::{Gather, Recording, testdata};

fn committed_schema() -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/report.schema.json")).unwrap()
}

#[test]
fn the_committed_schema_is_current() {
    let is_current = Workspace::new().run("schema").ok() == committed_schema();
    assert!(is_current, "the report's fields changed; run `cargo run -- schema > docs/report.schema.json`");
}

#[test]
fn real_and_stored_reports_fit_the_schema() {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.enable_format_assertions();
    compiler.add_resource("urn:report", serde_json::from_str(&committed_schema()).unwrap()).unwrap();
    let schema = compiler.compile("urn:report", &mut schemas).unwrap();
    let without_a_year = Gather::empty().file("kubelet.log", "E0305 14:02:11.104233    1 kubelet.go:88] failed\n");
    let stored: Value = serde_json::from_slice(&fs::read(testdata("format-1/report.json")).unwrap()).unwrap();
    let mut mixed = Recording::named("mixed-1.22.4").analyze().0;
    for report in [&mixed, &without_a_year.analyze().0, &stored] {
        schemas.validate(report, schema).unwrap_or_else(|error| panic!("{error:#}"));
    }
    mixed["findings"][0]["severity"] = json!("dire");
    assert!(schemas.validate(&mixed, schema).is_err());
}

fn commands(work: &Workspace) -> Vec<String> {
    let help = work.run("--help").ok();
    let listed = help.lines().take_while(|line| !line.starts_with("As in oc"));
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).map(str::to_owned).collect()
}

#[test]
fn every_command_has_examples_completions_and_a_man_page() {
    let work = Workspace::new();
    work.run("man --out man1").ok();
    assert_eq!(work.run("man").ok(), work.read("man1/mustread.1"));
    let scripts = ["bash", "zsh", "fish"].map(|shell| work.run(&format!("completions {shell}")).ok());
    let commands = commands(&work);
    assert!(commands.contains(&"batch".to_owned()));
    for command in commands {
        let help = work.run(&format!("{command} --help")).ok();
        assert!(help.split_once("Examples:").is_some_and(|(_, examples)| examples.contains(&command)), "{help}");
        assert!(work.read(&format!("man1/mustread-{command}.1")).contains("Examples:"));
        assert!(scripts.iter().all(|script| script.contains(&command)));
    }
}

#[test]
fn it_runs_under_a_plugins_name() {
    let work = Workspace::new();
    for name in ["oc-mustread", "kubectl-mustread"] {
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_mustread"), work.path(name)).unwrap();
        assert_eq!(crate::support::run(Command::new(work.path(name)).arg("schema")).ok(), work.run("schema").ok());
    }
}
