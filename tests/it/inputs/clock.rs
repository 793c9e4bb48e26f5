//! Years and zones for the logs that lack them.

use super::*;
use crate::support::analyze;

fn gathered(at: &str, log: String) -> Gather {
    Gather::empty().file("timestamp", format!("{at} +0000 UTC m=+1\n")).file("kcm.log", log)
}

/// The seconds from the controller's first failed pass to the removal.
fn deletion_seconds(report: &Report) -> f64 {
    let offset = |step: &Value| step["offset_seconds"].as_f64().unwrap();
    offset(removal(report)) - offset(step(report.only(LATE), "controller-blocked"))
}

#[test]
fn a_year_is_the_latest_that_is_not_after_the_gather() {
    for (gathered_at, from, to, expected) in [
        ("2025-01-01 02:00:00", "1231 23:40:00", "0101 00:20:00", ["2024-12-31T23:40:00Z", "2025-01-01T00:20:00Z"]),
        ("2024-12-31 23:59:00", "1231 23:40:00", "0101 00:20:00", ["2024-12-31T23:40:00Z", "2025-01-01T00:20:00Z"]),
        ("2024-03-01 02:00:00", "0229 23:40:00", "0301 00:20:00", ["2024-02-29T23:40:00Z", "2024-03-01T00:20:00Z"]),
        ("2025-03-01 02:00:00", "0228 23:40:00", "0301 00:20:00", ["2025-02-28T23:40:00Z", "2025-03-01T00:20:00Z"]),
        ("2025-03-10 02:00:00", "0229 10:00:00", "0229 10:40:00", ["2024-02-29T10:00:00Z", "2024-02-29T10:40:00Z"]),
        ("2025-03-10 02:00:00", "0320 10:00:00", "0320 10:40:00", ["2024-03-20T10:00:00Z", "2024-03-20T10:40:00Z"]),
    ] {
        let report = gathered(gathered_at, slow_deletion(from, to)).analyze();
        assert_eq!(covered(&report, CONTROLLER), expected);
        assert!(inferred(&report).contains("Some logs give no year"));
    }
}

#[test]
fn a_log_that_was_asked_for_after_the_gather_is_not_a_year_old() {
    let later = Gather::empty().file("kcm.log", slow_deletion("0312 10:00:00", "0312 10:40:00"));
    let report = analyze([Gather::new().object(node("a")).path(), later.path()]);
    assert_eq!(covered(&report, CONTROLLER)[0], "2024-03-12T10:00:00Z");
}

#[test]
fn without_a_year_there_are_no_dates_but_true_durations() {
    let over_leap_day =
        klog("0228 23:40:00", BLOCKED) + &klog("0229 12:00:00", "waiting") + &klog("0301 00:20:00", REMOVED);
    for (log, seconds) in [
        (slow_deletion("1231 23:40:00", "0101 00:20:00"), 2400.0),
        (slow_deletion("0228 23:40:00", "0301 00:20:00"), 2400.0),
        (slow_deletion("0229 23:40:00", "0301 00:20:00"), 2400.0),
        (over_leap_day, 88_800.0),
    ] {
        let report = analyze_file("kcm.log", log);
        assert_eq!((deletion_seconds(&report), &removal(&report)["at"]), (seconds, &Value::Null));
        assert!(
            report.0["cluster"]["gathered_at"].is_null()
                && inferred(&report).contains("Nothing in the case gives a year")
        );
    }
}

#[test]
fn a_journals_header_gives_the_year() {
    let header = "-- Logs begin at Sat 2021-12-25 10:00:00 UTC, end at Sun 2022-01-02 09:00:00 UTC. --\n";
    let report =
        analyze_file("journal", format!("{header}Dec 31 10:00:00 w kubelet[1]: a\nJan 02 09:00:00 w kubelet[1]: b\n"));
    assert_eq!(covered(&report, "kubelet"), ["2021-12-31T10:00:00Z", "2022-01-02T09:00:00Z"]);
}

/// A test that asks to delete `namespace` at `hour`:`minute` by its own clock, and gives up ten minutes later.
fn test_log(namespace: &str, hour: u32, minute: u32) -> String {
    let at = |later: u32| format!("Mar  5 {hour:02}:{:02}:00.000", minute + later);
    format!(
        "{}: INFO: Waiting for all nodes to be ready\nSTEP: Destroying namespace \"{namespace}\" for this suite.\n\
         {}: INFO: Couldn't delete ns: \"{namespace}\": namespace {namespace} was not deleted with limit: timed out\n",
        at(0),
        at(10)
    )
}

fn with_test(test: &str, flags: &[&str]) -> Report {
    let log = klog("0305 01:00:00", "started") + &slow_deletion("0305 14:00:30", "0305 14:10:17");
    gathered("2024-03-05 15:00:00", log).test_log(test).analyze_with(flags)
}

#[test]
fn a_test_logs_zone_is_inferred_and_told() {
    for (hour, minute, zone) in
        [(9, 0, "UTC-05:00"), (19, 30, "UTC+05:30"), (23, 0, "UTC+09:00"), (19, 45, "UTC+05:45")]
    {
        let report = with_test(&test_log("shop", hour, minute), &[]);
        assert_eq!(report.only(LATE)["title"], "Test gave up at 14:10:00, namespace removed at T+17s");
        assert!(inferred(&report).contains(zone), "{}", inferred(&report));
    }
}

#[test]
fn the_flag_overrides_the_inference() {
    for (zone, from) in [("+02:00", "13:00"), ("UTC-1", "16:00"), ("UTC", "15:00"), ("+0530", "09:30")] {
        let report = with_test(&test_log("shop", 15, 0), &["--test-timezone", zone]);
        assert_eq!(covered(&report, "test")[0], format!("2024-03-05T{from}:00Z"));
        assert!(!inferred(&report).contains("is taken to be"));
    }
    for unknown in ["Mars/Olympus", "MT", ""] {
        assert_eq!(
            try_analyze([Gather::new().object(node("a")).path().to_str().unwrap(), "--test-timezone", unknown]).code,
            2
        );
    }
}

#[test]
fn no_zone_is_inferred_without_evidence() {
    let rotated = gathered("2024-03-05 15:00:00", controller_log()).test_log(&test_log("shop", 12, 0)).analyze();
    let removed_an_hour_late =
        gathered("2024-03-05 15:00:00", klog("0305 01:00:00", "started") + &klog("0305 13:10:30", REMOVED));
    for (report, from) in [
        (with_test(&test_log("shop", 14, 0), &[]), "14:00"),
        (with_test(&test_log("other", 9, 0), &[]), "09:00"),
        (rotated, "12:00"),
        (removed_an_hour_late.test_log(&test_log("shop", 12, 0)).analyze(), "12:00"),
    ] {
        assert_eq!(covered(&report, "test")[0], format!("2024-03-05T{from}:00Z"));
        assert!(!inferred(&report).contains("time zone"), "{}", inferred(&report));
    }
}
