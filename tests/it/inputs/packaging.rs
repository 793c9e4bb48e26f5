//! One recording in every form gives the findings of its plain directory.

use std::fs::{self, File};
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use super::pack::{self, Files, bzip2, gzip, tar, xz, zip, zstd};
use super::*;
use crate::support::{Recording, analyze};

static FILES: LazyLock<Files> = LazyLock::new(|| {
    let recording = Recording::named("ns-race-1.34.3");
    let test_log = ("build-log.txt".to_owned(), fs::read(recording.test_log()).unwrap());
    pack::recorded(&recording).into_iter().chain([test_log]).collect()
});
static TAR: LazyLock<Vec<u8>> = LazyLock::new(|| tar(&FILES));
static OF_DIRECTORY: LazyLock<Value> = LazyLock::new(|| {
    let report = FILES.iter().fold(Gather::empty(), |gather, (name, content)| gather.file(name, content)).analyze();
    assert!(text(&report.only(LATE)["title"]).starts_with("Test gave up at"));
    without_paths(report.0)
});

fn without_paths(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(key, _)| !["input", "inputs", "path"].contains(&key.as_str()));
            kept.map(|(key, value)| (key, without_paths(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_paths).collect(),
        other => other,
    }
}

#[track_caller]
fn assert_same(form: &str, report: Report) {
    let found = without_paths(report.0);
    for part in ["coverage", "cluster", "findings"] {
        assert!(found[part] == OF_DIRECTORY[part], "{form}: {:#}", found[part]);
    }
}

fn renamed(rename: impl Fn(&str) -> String) -> Files {
    FILES.iter().map(|(name, content)| (rename(name), content.clone())).collect()
}

#[test]
fn every_compression_under_a_misleading_name() {
    let (front, back) = TAR.split_at(TAR.len() / 3);
    for (form, bytes) in [
        ("tar", TAR.clone()),
        ("gzip", gzip(&TAR)),
        ("gzip of two members", [gzip(front), gzip(back)].concat()),
        ("gzip with padding", [gzip(&TAR), vec![0; 5000]].concat()),
        ("gzip with garbage", [gzip(&TAR), b"\r\n--boundary--\r\n".to_vec()].concat()),
        ("gzip twice", gzip(&gzip(&TAR))),
        ("xz", xz(&TAR)),
        ("zstd", zstd(&TAR)),
        ("bzip2", bzip2(&TAR)),
        ("zip", zip(&FILES)),
    ] {
        assert_same(form, analyze_file("upload.txt", bytes));
    }
}

#[test]
fn any_order_nesting_and_platform() {
    let (front, back) = FILES.split_at(FILES.len() / 2);
    let fork = |name: &str| (name.to_owned(), b"\0\x05\x16\x07\0\x02\0\0Mac OS X".to_vec());
    let forks = [fork("a/namespaces/a/core/._pods.yaml"), fork("__MACOSX/namespaces/a/core/._events.yaml")];
    let stored: Files =
        (0..).zip(&*FILES).map(|(number, (_, content))| (format!("pool/{number}"), content.clone())).collect();
    let links: Vec<_> =
        FILES.iter().zip(&stored).map(|((name, _), (target, _))| (name.clone(), target.clone())).collect();
    for (form, bytes) in [
        ("reversed", tar(&FILES.iter().rev().cloned().collect::<Files>())),
        ("two tars in a row", [tar(front), tar(back)].concat()),
        ("tar.gz in a zip", zip(&pack::files([("case/mg.tar.gz", gzip(&TAR))]))),
        ("zip in a tar", tar(&pack::files([("mg.zip", zip(&FILES))]))),
        ("macOS", tar(&[&FILES[..], &forks].concat())),
        ("Windows", zip(&renamed(|name| name.replace('/', "\\")))),
    ] {
        assert_same(form, analyze_file("upload", bytes));
    }
    let linked = analyze_file("upload", gzip(&pack::tar_with_links(&stored, &links)));
    assert_eq!(linked.only(LATE)["title"], OF_DIRECTORY["findings"][0]["title"]);
    assert!(sources(&linked).iter().any(|source| source.starts_with("etcd@")), "{:?}", sources(&linked));
}

#[test]
fn split_parts_together_as_the_first_or_in_a_folder() {
    let split = |bytes: &[u8], names: [&str; 3], size: usize| {
        names.iter().zip(bytes.chunks(size)).fold(Gather::empty(), |folder, (name, part)| folder.file(name, part))
    };
    let (packed, names) = (gzip(&TAR), ["mg.tar.gz.aa", "mg.tar.gz.ab", "mg.tar.gz.ac"]);
    let folder = split(&packed, names, packed.len().div_ceil(3));
    assert_same("first part", analyze([folder.path().join(names[0])]));
    assert_same("all parts", analyze(names.iter().rev().map(|name| folder.path().join(name))));
    assert_same("folder", analyze([folder.path()]));
    let numbered = split(&TAR, ["mg.tar.000", "mg.tar.001", "mg.tar.002"], TAR.len().div_ceil(3).next_multiple_of(512));
    assert_same("numbered", analyze([numbered.path().join("mg.tar.000")]));

    fs::remove_file(folder.path().join(names[2])).unwrap();
    assert_damage(&analyze([folder.path().join(names[0])]), &["mg.tar.gz.aa: is cut or corrupt after"]);
}

#[test]
fn whole_archives_with_numbered_names_are_not_joined() {
    for packed in [|bytes: &[u8]| bytes.to_vec(), gzip] {
        let archive = |name| packed(&tar(&pack::files([("node.yaml", node_yaml(name))])));
        let folder = Gather::empty().file("case-01", archive("a")).file("case-02", archive("b"));
        assert_eq!(analyze([folder.path().join("case-01")]).0["cluster"]["nodes"]["names"], json!(["a"]));
    }
}

#[test]
fn standard_input() {
    for bytes in [gzip(&TAR), zip(&FILES)] {
        let folder = Gather::empty().file("upload", bytes);
        let upload = File::open(folder.path().join("upload")).unwrap();
        let json = run(mustread(folder.path()).args(["analyze", "-", "-o", "json"]).stdin(upload)).ok();
        assert_same("stdin", Report(serde_json::from_str(&json).unwrap()));
    }
}

static PACKED: LazyLock<[Vec<u8>; 6]> =
    LazyLock::new(|| [TAR.clone(), gzip(&TAR), xz(&TAR), zstd(&TAR), bzip2(&TAR), zip(&FILES)]);

proptest! {
    #![proptest_config(Config {
        cases: 16,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    })]

    #[test]
    fn a_cut_anywhere_is_one_entry(form in 0..6_usize, cut in any::<Index>()) {
        let bytes = &PACKED[form];
        let folder = Gather::empty().file("upload", &bytes[..600 + cut.index(bytes.len() - 1700)]);
        let output = try_analyze([folder.path().join("upload")]);
        prop_assert!(output.stderr.contains("upload: is cut or corrupt") && output.stderr.lines().count() == 1, "{}", output.stderr);
        if output.code != 2 {
            assert_damage(&Report(serde_json::from_str(&output.ok()).unwrap()), &["upload: is cut or corrupt"]);
        }
    }

    #[test]
    fn corruption_anywhere_gives_a_report_or_a_refusal(
        form in 0..6_usize,
        changes in prop::collection::vec((any::<Index>(), 1..2000_usize, any::<u8>()), 1..4),
    ) {
        let mut bytes = PACKED[form].clone();
        for (place, length, byte) in changes {
            let at = place.index(bytes.len());
            bytes[at..].iter_mut().take(length).for_each(|old| *old = if byte % 2 == 0 { 0 } else { *old ^ byte });
        }
        let output = try_analyze([Gather::empty().file("upload", bytes).path().join("upload")]);
        prop_assert!(output.code == 0 && output.stdout.contains("findings") || output.code == 2 && output.stderr.starts_with("error: "));
    }
}
