//! Journals in the forms and zones in which people save them.

use super::*;

/// Eight minutes of a kubelet whose runtime hangs, from 09:00:10 UTC. `prefix` writes each minute's time.
fn stall(prefix: impl Fn(u32) -> String) -> String {
    let line = |minute| {
        let error = format!("PLEG is not healthy: pleg was last seen active {}m0s ago; threshold is 3m0s", minute + 3);
        let message =
            format!(r#"E0331 09:0{minute}:10.123456    21 kubelet.go:1] "Skipping pod synchronization" err="{error}""#);
        format!("{} worker-1 kubenswrapper[21]: {message}\n", prefix(minute))
    };
    (0..8).map(line).collect()
}

fn in_utc() -> String {
    stall(|minute| format!("2025-03-31T09:0{minute}:10+0000"))
}

/// Beside an object that gives the year.
fn analyze_journal(journal: &str) -> Report {
    let dated = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a", "creationTimestamp": "2025-03-31T08:00:00Z"}});
    Gather::empty().file("namespace.json", dated.to_string()).file("journal.txt", journal).analyze()
}

#[track_caller]
fn assert_stall_is_on_time(report: &Report) {
    let to_the_second = covered(report, "kubelet").map(|time| &time[..19]);
    assert_eq!(to_the_second, ["2025-03-31T09:00:10", "2025-03-31T09:07:10"], "{}", inferred(report));
    assert!(text(&report.0["cluster"]["gathered_at"]).starts_with("2025-03-31T09:07:10"));
    assert_eq!(report.findings()[0]["status"], "active");
    assert_eq!(report.findings()[0]["subject"]["name"], "worker-1");
}

#[test]
fn the_times_in_its_messages_give_a_journal_s_zone() {
    let report = analyze_journal(&stall(|minute| format!("Mar 31 05:0{minute}:10")));
    assert_stall_is_on_time(&report);
    assert!(inferred(&report).contains("UTC-04:00"));
    assert!(!inferred(&analyze_journal(&stall(|minute| format!("Mar 31 09:0{minute}:10")))).contains("read as"));
}

#[test]
fn its_header_gives_the_zone_of_a_node_that_keeps_local_time() {
    // The second zone's name also stands for UTC-06:00, which would put it far from the rest of the case.
    for (zone, hour) in [("CEST", 11), ("CST", 17), ("-03", 6)] {
        let header = format!(
            "-- Logs begin at Sun 2025-03-30 08:00:00 {zone}, end at Mon 2025-03-31 {hour:02}:08:00 {zone}. --\n"
        );
        let lines =
            stall(|minute| format!("Mar 31 {hour:02}:0{minute}:10")).replace("E0331 09", &format!("E0331 {hour:02}"));
        assert_stall_is_on_time(&analyze_journal(&(header + &lines)));
    }
}

#[test]
fn every_short_form_and_order_is_read() {
    for journal in [
        stall(|minute| format!("Mon 2025-03-31 11:0{minute}:10 CEST")),
        stall(|minute| format!("{}.123456", 1_743_411_610 + 60 * minute)),
        in_utc().lines().rev().map(|line| format!("{line}\n")).collect(),
        in_utc().replace("kubenswrapper", "kubelet.sh"),
    ] {
        assert_stall_is_on_time(&analyze_journal(&journal));
    }
}

#[test]
fn a_form_of_time_that_is_not_read_is_named() {
    for (journal, start) in [
        (stall(|minute| format!("Mär 31 11:0{minute}:10")), "Mär 31 11:00:10"),
        (stall(|minute| format!(" 3月 31 18:0{minute}:10")), "3月 31 18:00:10"),
        (stall(|minute| format!("[ {}.123456]", 1000 + 60 * minute)), "[ 1000.123456]"),
    ] {
        let report = analyze_journal(&journal);
        assert_stall_is_on_time(&report);
        assert!(inferred(&report).contains(start), "{}", inferred(&report));
    }
}

#[test]
fn one_line_from_the_future_is_not_the_gather_time() {
    let report =
        analyze_journal(&(in_utc() + "2035-03-31T09:08:10+0000 worker-1 chronyd[9]: System clock was stepped\n"));
    assert_stall_is_on_time(&report);
    assert!(inferred(&report).contains("2035"));
}

#[test]
fn times_in_json_are_rfc_3339_however_long_ago_a_line_says() {
    let ancient = in_utc().replace("3m0s ago", "99999999h0m0s ago");
    let printed = analyze_journal(&ancient).0.to_string();
    let times = regex::Regex::new(r#""(?:\w+_at|at|anchor|from|to)":"([^"]*)""#).unwrap();
    let valid = regex::Regex::new(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$").unwrap();
    assert!(times.is_match(&printed));
    times.captures_iter(&printed).for_each(|time| assert!(valid.is_match(&time[1]), "{}", &time[0]));
}

#[test]
fn a_windows_node_s_log_has_its_name_before_each_line() {
    let log = in_utc().lines().map(|line| format!("win-a {}\n", line.split_once("]: ").unwrap().1)).collect::<String>();
    let report = Gather::new().file("host_service_logs/windows/log_files/kubelet/kubelet.log", log).analyze();
    assert_eq!(sources(&report), ["kubelet@win-a"]);
}

#[test]
fn a_log_behind_a_long_preamble_is_read() {
    let trace = "+ umount /var/lib/runtime/overlay/0123456789abcdef0123456789abcdef0123456789abcdef/merged\n";
    assert_stall_is_on_time(&analyze_journal(&(trace.repeat(1000) + &in_utc())));
    for lines in [1000, 8000] {
        analyze_file("manager.log", trace.repeat(lines) + &controller_log()).only(LATE);
    }
}

#[test]
fn grep_names_the_undated_files_that_a_period_leaves_out() {
    let case = Gather::empty().file("journal.txt", in_utc()).file("notes.txt", "PLEG again\n");
    let within = look_up(&case, &["grep", "PLEG", "--since", "09:05"]);
    assert!(within.stderr.contains("notes.txt") && !within.stdout.contains("notes.txt"), "{}", within.stderr);
    assert_eq!(look_up(&case, &["grep", "PLEG"]).stderr, "");
}
