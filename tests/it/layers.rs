//! The "never" column of `docs/architecture.md`, as far as imports show it.

use std::path::Path;

use regex::Regex;

/// Each module may use those before it, and none after.
const ORDER: [&str; 18] = [
    "wording",
    "time",
    "limits",
    "parse",
    "layout",
    "archive",
    "signature",
    "index",
    "case",
    "evidence",
    "cluster",
    "rules",
    "health",
    "report",
    "query",
    "fleet",
    "investigation",
    "cli",
];
const SHARED_BY_RULES: [&str; 3] = ["common", "engine", "prelude"];

/// Each source file's path under `src`, and its code without its tests.
fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let code = paths.filter(|path| {
        path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs") && !path.ends_with("samples.rs")
    });
    let read = |path: std::path::PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let lines = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .lines()
            .filter(|line| !line.trim().starts_with("//"));
        (path.strip_prefix(&root).unwrap().display().to_string(), lines.collect::<Vec<_>>().join("\n"))
    };
    code.map(read).collect()
}

#[test]
fn a_layer_uses_only_those_beneath_it() {
    let used = Regex::new(r"crate::(\w+)").unwrap();
    let rank = |module: &str| ORDER.iter().position(|known| *known == module);
    for (path, code) in sources().iter().filter(|(path, _)| path != "lib.rs" && path != "main.rs") {
        let own = rank(path.split(['/', '.']).next().unwrap()).unwrap_or_else(|| panic!("{path} is in no layer"));
        for found in used.captures_iter(code) {
            assert!(rank(&found[1]).is_some_and(|other| other <= own), "{path} uses {}", &found[0]);
        }
    }
}

#[test]
fn no_family_of_rules_imports_another() {
    let sources = sources();
    let family_of = |path: &str| Some(path.strip_prefix("rules/")?.split_once('/')?.0.to_owned());
    let families: Vec<_> =
        sources.iter().filter_map(|(path, _)| family_of(path)).filter(|it| !SHARED_BY_RULES.contains(&&**it)).collect();
    let imported = Regex::new(&format!(r"(?:rules|super::super)::(?:\{{[^}}]*)?\b({})\b", families.join("|"))).unwrap();
    for (path, code) in sources.iter().filter(|(path, _)| family_of(path).is_some()) {
        for found in imported.captures_iter(code) {
            assert_eq!(family_of(path).unwrap(), found[1], "{path} imports another family");
        }
    }
}

#[test]
fn no_layer_does_what_it_must_never_do() {
    let prints = r"\b(e?println|e?print)!|stdout\(\)|stderr\(\)";
    let reads_files = r"std::fs|\.(member|files|bytes|indexes|index_of)\((\w|\*|\)\.(map|filter|iter))";
    let nevers = [
        ("parse/", "std::fs"),
        ("evidence/", r"\bkind::|ObjectRef"),
        ("cluster/", &format!(r"\bFinding\b|{reads_files}")),
        ("rules/", &format!("{prints}|{reads_files}")),
        ("health/", &format!("{prints}|std::fs")),
        ("query/", &format!("{prints}|clap::(Args|Parser)")),
        ("investigation", &format!("{prints}|clap")),
        ("report/", r"\.severity = "),
    ];
    // Users' rule files are the one thing that the rules' engine reads.
    for (path, code) in sources().iter().filter(|(path, _)| path != "rules/engine/declared/file.rs") {
        for (_, never) in nevers.iter().filter(|(layer, _)| path.starts_with(layer)) {
            assert_eq!(Regex::new(never).unwrap().find(code).map(|found| found.as_str()), None, "in {path}");
        }
    }
}
