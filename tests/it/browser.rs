//! Writes pages with the binary, and has the tests in `tests/browser` drive them in headless Chromium.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::reports::cases;
use crate::support::{Recording, mustread, run, testdata};

fn on_path(names: &[&str]) -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&folders)
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)))
        .find(|file| file.is_file())
}

fn browser(folder: &Path) -> Result<PathBuf, &'static str> {
    let named = env::var_os("CHROMIUM").map(PathBuf::from);
    let browser = named.or_else(|| on_path(&["chromium", "chromium-browser", "google-chrome"]));
    let browser = browser.ok_or("there is no Chromium on PATH or in CHROMIUM")?;
    let has_driver = on_path(&["node"]).is_some() && folder.join("node_modules/playwright-core").is_dir();
    has_driver
        .then_some(browser)
        .ok_or("Node.js or its modules are missing; tests/browser/check.sh installs the modules")
}

#[test]
fn the_pages_work_in_a_browser() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser");
    let browser = match browser(&folder) {
        Ok(browser) => browser,
        Err(why) if env::var_os("REQUIRE_BROWSER").is_some() => panic!("the browser tests cannot run: {why}"),
        // Straight to stderr, since the harness hides what a passing test prints.
        Err(why) => return writeln!(std::io::stderr(), "The browser tests were skipped: {why}.").unwrap(),
    };
    let pages = tempfile::TempDir::new().unwrap();
    let (mixed, hostile) = (Recording::named("mixed-1.22.4"), cases::hostile());
    for (page, inputs) in
        [("mixed.html", vec![mixed.archive(), mixed.test_log()]), ("hostile.html", vec![hostile.path().into()])]
    {
        run(mustread(pages.path()).arg("analyze").args(inputs).arg("--out").arg(pages.path().join(page))).ok();
    }
    let program = || {
        let mut command = mustread(pages.path());
        command.current_dir(pages.path());
        command
    };
    run(program().arg("analyze").arg(mixed.archive()).args(["--audience", "customer", "--out", "customer.html"])).ok();
    let healthy = Recording::named("healthy-1.34.3").archive();
    std::fs::write(pages.path().join("cut.tar.gz"), &std::fs::read(&healthy).unwrap()[..40_000]).unwrap();
    let batch =
        [testdata("lab/mixed-1.22.4"), testdata("lab/storage-1.22.4"), testdata("cases/taint-eviction"), healthy];
    run(program().args(["batch", "--out", "batch", "cut.tar.gz"]).args(batch)).ok();
    let mut node = Command::new("node");
    node.args(["--test", "report.test.js", "batch.test.js"])
        .current_dir(folder)
        .env("CHROMIUM", browser)
        .env("PAGES", pages.path());
    let output = run(&mut node);
    assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
}
