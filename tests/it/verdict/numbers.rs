//! Counts, periods and maxima are those of a plain scan, however many lines there are.

use serde_json::{Value, json};

use crate::support::build::{assert_says, at, klog};
use crate::support::{Gather, items, mustread, run, step, text};

/// A time in seconds after midnight.
fn clock(second: u32) -> String {
    format!("{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60)
}

/// Bursts and pauses of uneven length, the same on every run.
fn uneven_seconds(lines: u32) -> Vec<u32> {
    let pauses = (0..lines).map(|n| if n % 97 == 0 { 600 + n % 300 } else { 1 + n * n % 7 });
    pauses.scan(0, |second, pause| Some(std::mem::replace(second, *second + pause))).collect()
}

fn probe_failures(seconds: &[u32]) -> String {
    let line = |second: &u32| {
        let message = r#""Probe failed" probeType="Readiness" pod="shop/web-1" containerName="app" probeResult="failure" output="no""#;
        format!(
            "Mar 05 {0}.000000 worker-1 kubenswrapper[1]: I0305 {0}.000000       1 prober.go:107] {message}\n",
            clock(*second)
        )
    };
    seconds.iter().map(line).collect()
}

fn timeline(gather: &Gather, home: &std::path::Path, (since, until): (u32, u32), flags: &[&str]) -> Vec<Value> {
    let window = ["--since".to_owned(), at(&clock(since)), "--until".to_owned(), at(&clock(until))];
    let told =
        run(mustread(home).args(["timeline", "-o", "json", "--from"]).arg(gather.path()).args(window).args(flags));
    serde_json::from_str::<Value>(&told.stdout).map_or(Vec::new(), |timeline| items(&timeline["steps"]).to_vec())
}

fn total(steps: &[Value]) -> usize {
    steps.iter().map(|step| step["count"].as_u64().unwrap() as usize).sum()
}

#[test]
fn any_window_of_a_flood_has_the_count_and_period_of_a_plain_scan() {
    let (seconds, home) = (uneven_seconds(4000), tempfile::TempDir::new().unwrap());
    let gather = Gather::new().journal("kubelet", &probe_failures(&seconds));
    for window in (1..=8).map(|n| (n * 4801, n * 4801 + n * n * 37 + 700)).chain([(0, 53_000)]) {
        let inside: Vec<_> = seconds.iter().filter(|second| (window.0..=window.1).contains(*second)).collect();
        let steps = timeline(&gather, home.path(), window, &[]);
        assert_eq!(total(&steps), inside.len(), "{window:?}");
        assert_eq!(steps.first().map(|step| text(&step["at"]).to_owned()), inside.first().map(|it| at(&clock(**it))));
        assert_eq!(timeline(&gather, home.path(), window, &["--all"]).len(), inside.len(), "{window:?}");
    }
}

#[test]
fn a_flood_that_was_gathered_twice_counts_once() {
    let (seconds, home) = (uneven_seconds(1000), tempfile::TempDir::new().unwrap());
    let gather = Gather::new().journal("kubelet", &probe_failures(&seconds));
    let gather = gather.file("host_service_logs/workers/kubelet_service.log", probe_failures(&seconds[333..]));
    assert_eq!(total(&timeline(&gather, home.path(), (0, 53_000), &[])), 1000);
}

#[test]
fn audit_records_between_the_first_and_the_last_are_found() {
    let record = |n: u32| {
        let target = json!({"resource": "deployments", "namespace": "shop", "name": "web", "apiGroup": "apps"});
        json!({"kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": n.to_string(), "stage": "ResponseComplete",
            "verb": "patch", "user": {"username": "alice"}, "objectRef": target, "responseStatus": {"code": 200},
            "stageTimestamp": at(&clock(n * 180))})
    };
    let (gather, home) = (Gather::new().audit_log((0..200).map(record)), tempfile::TempDir::new().unwrap());
    assert_eq!(total(&timeline(&gather, home.path(), (17_700, 18_300), &[])), 3);
}

/// Twelve episodes of five minutes, an hour apart from 01:00. One sync in the sixth takes 9.5 s.
fn hourly_slow_etcd() -> Gather {
    let line = |hour: u32, second: u32| {
        let took = if (hour, second) == (6, 100) { "9.5s" } else { "1.2s" };
        klog(&clock(hour * 3600 + second), &format!("sync duration of {took}, expected less than 1s"))
    };
    let lines: String = (1..=12).flat_map(|hour| (0..=300).step_by(10).map(move |second| line(hour, second))).collect();
    Gather::new().control_plane_log("etcd", "master-0", &lines).still_logging()
}

#[test]
fn a_recurring_fault_is_one_finding_that_says_how_it_recurs() {
    let report = hourly_slow_etcd().analyze();
    let finding = report.only("etcd-slow");
    assert_says(&finding["title"], "the latest of 12 episodes");
    assert_says(&finding["summary"], "12 times since 00:59:58 on 5 March, about 1h");
    assert_says(&finding["summary"], "with 9.5s");
}

#[test]
fn a_time_picks_one_episode_or_none() {
    let report = hourly_slow_etcd().analyze_with(&["--around", "06:02"]);
    assert_eq!(step(report.only("etcd-slow"), "sync-slow")["count"], 31);
    assert!(!text(&report.0["verdict"][0]).contains("No active fault"));
    hourly_slow_etcd().analyze_with(&["--around", "06:35"]).assert_none("etcd-slow");
}

#[test]
fn one_call_that_is_logged_twice_counts_once() {
    let error = r#"failed calling webhook "guard.example.com": x509: certificate signed by unknown authority"#;
    let call = |minute: u32| {
        let warning = klog(
            &format!("14:{minute}:00"),
            &format!("Failed calling webhook, failing open guard.example.com: {error}"),
        );
        warning + &klog(&format!("14:{minute}:00"), error).replace("main.go:100", "main.go:104")
    };
    let gather = Gather::new().control_plane_log("kube-apiserver", "master-0", &(45..60).map(call).collect::<String>());
    assert_eq!(total(items(&gather.analyze().only("certificate-invalid")["timeline"]["steps"])), 15);
}

#[test]
fn a_rule_that_is_data_tells_its_episodes_too() {
    let line = |second: u32| klog(&clock(second), "etcdserver: mvcc: database space exceeded");
    let lines: String = (1..=10).flat_map(|hour| [0, 30, 60].map(|second| line(hour * 3600 + second))).collect();
    let gather = Gather::new().control_plane_log("kube-apiserver", "master-0", &lines).still_logging();
    assert_says(&gather.analyze().only("etcd-database-full")["title"], "the latest of 10 episodes");
    assert_says(&gather.analyze_with(&["--around", "04:00"]).only("etcd-database-full")["summary"], "3 logged");
}

#[test]
fn short_crash_loops_that_keep_coming_back_are_told() {
    let analyze = |episodes: u32, flags: &[&str]| {
        let message = r#""Error syncing pod, skipping" err="failed to \"StartContainer\" for \"app\" with CrashLoopBackOff: \"back-off\"" pod="shop/web-0""#;
        let seconds = (0..episodes).flat_map(|hour| (0..20).map(move |line| hour * 3600 + line * 20));
        let journal: String =
            seconds.map(|second| crate::support::build::kubelet("worker-1", &clock(second), message)).collect();
        Gather::new().journal("kubelet", &journal).still_logging().analyze_with(flags)
    };
    assert_says(&analyze(12, &[]).only("crash-loop")["title"], "the latest of 12 episodes");
    assert_eq!(analyze(12, &["--around", "03:03"]).only("crash-loop")["began_at"], at("03:00:00"));
    analyze(12, &["--around", "03:35"]).assert_none("crash-loop");
    analyze(3, &[]).assert_none("crash-loop");
}
