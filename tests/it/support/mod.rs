//! Drives the binary on recordings and on small must-gathers written by the test.

pub mod build;
pub mod openshift;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub fn testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(path)
}

/// The binary, cut off from the user's own cache, configuration and case. They are all under `home`.
pub fn mustread(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mustread"));
    command.env_clear().env("HOME", home).env("MUSTREAD_CACHE_DIR", home.join("cache"));
    command
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(!stderr.contains("panicked"), "{stderr}");
    Output { code: output.status.code().expect("not killed by a signal"), stdout: stdout.into(), stderr: stderr.into() }
}

impl Output {
    /// Standard output of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self.stdout
    }
}

/// `analyze -o json` with these inputs and flags.
pub fn analyze<S: AsRef<OsStr>>(args: impl IntoIterator<Item = S>) -> Report {
    let home = TempDir::new().unwrap();
    let json = run(mustread(home.path()).args(["analyze", "-o", "json", "--no-cache"]).args(args)).ok();
    Report(serde_json::from_str(&json).unwrap())
}

/// A recording in `testdata/lab`.
pub struct Recording(PathBuf);

impl Recording {
    pub fn named(name: &str) -> Recording {
        Recording(testdata("lab").join(name))
    }

    pub fn archive(&self) -> PathBuf {
        self.0.join("must-gather.tar.gz")
    }

    pub fn test_log(&self) -> PathBuf {
        self.0.join("build-log.txt")
    }

    pub fn analyze(&self) -> Report {
        analyze([self.archive(), self.test_log()])
    }

    /// What the recorder injected for a fault of this name.
    pub fn truth(&self, fault: &str) -> Value {
        let truth: Value = serde_json::from_slice(&fs::read(self.0.join("truth.json")).unwrap()).unwrap();
        truth["faults"].as_array().unwrap().iter().find(|found| found["fault"] == fault).unwrap().clone()
    }
}

/// A must-gather directory under construction.
pub struct Gather {
    directory: TempDir,
    objects: usize,
}

impl Gather {
    pub fn new() -> Gather {
        Gather::empty().file("timestamp", "2024-03-05 15:00:00 +0000 UTC m=+0.4\n")
    }

    /// Without a `timestamp` file.
    pub fn empty() -> Gather {
        Gather { directory: TempDir::new().unwrap(), objects: 0 }
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn file(self, path: &str, content: impl AsRef<[u8]>) -> Gather {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// One or more objects as YAML, or anything that prints as JSON.
    pub fn object(mut self, text: impl ToString) -> Gather {
        self.objects += 1;
        let path = format!("cluster-scoped-resources/objects/{}.yaml", self.objects);
        self.file(&path, format!("{}\n", text.to_string().trim()))
    }

    /// A container's log. `file` is `current.log` or `previous.log`, and each line starts with its RFC 3339 time.
    pub fn pod_log(self, namespace: &str, pod: &str, container: &str, file: &str, lines: &str) -> Gather {
        self.file(&format!("namespaces/{namespace}/pods/{pod}/{container}/{container}/logs/{file}"), unindent(lines))
    }

    /// The current log of `kube-controller-manager`, `kube-apiserver`, `kube-scheduler` or `etcd` on a node.
    pub fn control_plane_log(self, component: &str, node: &str, lines: &str) -> Gather {
        self.pod_log(&format!("openshift-{component}"), &format!("{component}-{node}"), component, "current.log", lines)
    }

    /// The masters' journal of a unit, such as `kubelet` or `crio`.
    pub fn journal(self, unit: &str, lines: &str) -> Gather {
        self.file(&format!("host_service_logs/masters/{unit}_service.log"), unindent(lines))
    }

    pub fn audit_log(self, records: impl IntoIterator<Item = Value>) -> Gather {
        self.file(
            "audit_logs/kube-apiserver/master-0-audit.log",
            records.into_iter().map(|record| format!("{record}\n")).collect::<String>(),
        )
    }

    /// Ends every log with a line at the gather, so that the silence after a fault shows it to be over.
    pub fn still_logging(self) -> Gather {
        let files = walkdir::WalkDir::new(self.path()).into_iter().map(|entry| entry.unwrap().into_path());
        for log in files.filter(|path| path.ends_with("current.log") || path.ends_with("kubelet_service.log")) {
            let lines = fs::read_to_string(&log).unwrap();
            let host = lines.split(' ').nth(3).filter(|_| !log.ends_with("current.log"));
            let last =
                host.map_or_else(|| build::klog("14:59:58", "idle"), |host| build::kubelet(host, "14:59:58", "idle"));
            fs::write(&log, lines + &last.replace(" E0305", " I0305")).unwrap();
        }
        self.pod_log(
            "other",
            "other-1",
            "app",
            "current.log",
            &build::klog("14:59:58", "idle").replace(" E0305", " I0305"),
        )
    }

    pub fn test_log(self, lines: &str) -> Gather {
        self.file("build-log.txt", unindent(lines))
    }

    /// Analyses it, and checks that every cited line is where the report says.
    pub fn analyze(&self) -> Report {
        self.analyze_with(&[])
    }

    pub fn analyze_with(&self, flags: &[&str]) -> Report {
        let report = analyze([self.path().to_str().unwrap()].iter().chain(flags));
        for finding in report.findings() {
            let steps = items(&finding["timeline"]["steps"]).iter().flat_map(|step| items(&step["evidence"]));
            let citations: Vec<_> = steps.chain(items(&finding["evidence"])).collect();
            assert!(!citations.is_empty(), "{finding:#}");
            citations.into_iter().for_each(|cited| self.check_citation(cited));
        }
        report
    }

    fn check_citation(&self, cited: &Value) {
        // A compressed or coloured file cannot be compared as it is.
        let content =
            fs::read_to_string(self.path().join(text(&cited["path"]))).ok().filter(|content| !content.contains("[0m"));
        let Some(content) = content else { return };
        let line = content.lines().nth(cited["line"].as_u64().unwrap() as usize - 1).unwrap();
        assert!(text(&cited["text"]).split('…').all(|part| line.contains(part)), "{cited} is not in {line}");
    }
}

/// Lets a test indent its log lines with spaces.
pub fn unindent(lines: &str) -> String {
    lines.trim().lines().map(|line| format!("{}\n", line.trim_start_matches(' '))).collect()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The names in a finding's `culprits` or `affected`.
pub fn names(objects: &Value) -> Vec<&str> {
    items(objects).iter().map(|object| text(&object["name"])).collect()
}

#[track_caller]
pub fn step<'a>(finding: &'a Value, kind: &str) -> &'a Value {
    let found = items(&finding["timeline"]["steps"]).iter().find(|step| step["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} step in {finding:#}"))
}

pub fn is_caused_by(effect: &Value, cause: &Value) -> bool {
    items(&effect["caused_by"]).contains(&cause["id"])
}

/// The JSON report.
pub struct Report(pub Value);

impl Report {
    pub fn findings(&self) -> &[Value] {
        items(&self.0["findings"])
    }

    pub fn of(&self, rule: &str) -> Vec<&Value> {
        self.findings().iter().filter(|finding| finding["rule"] == rule).collect()
    }

    fn titles(&self) -> Vec<String> {
        self.findings()
            .iter()
            .map(|finding| format!("{} {}: {}", finding["severity"], finding["rule"], finding["title"]))
            .collect()
    }

    /// The one finding of a rule.
    #[track_caller]
    pub fn only(&self, rule: &str) -> &Value {
        let found = self.of(rule);
        assert_eq!(found.len(), 1, "{rule} in {:#?}", self.titles());
        found[0]
    }

    #[track_caller]
    pub fn assert_none(&self, rule: &str) {
        assert!(self.of(rule).is_empty(), "{rule} in {:#?}", self.titles());
    }

    /// Nothing critical, and no warning that is not resolved.
    #[track_caller]
    pub fn assert_no_alarm(&self) {
        let is_alarm = |finding: &Value| {
            finding["severity"] == "critical" || (finding["severity"] == "warning" && finding["status"] != "resolved")
        };
        assert!(!self.findings().iter().any(is_alarm), "{:#?}", self.titles());
    }
}

/// A finding's severity and status.
pub fn verdict(finding: &Value) -> (&str, &str) {
    (text(&finding["severity"]), text(&finding["status"]))
}
