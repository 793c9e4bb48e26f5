//! Records that span lines, and lines that were gathered twice.

use super::*;

const PASSES: usize = 150;

/// Counts the failed passes in a log of several blocks, nearly all of whose bytes lie within split records.
fn passes_found(file: &str, record: impl Fn(&dyn Fn(char, &str) -> String) -> String) -> Value {
    let pass = |second: usize| {
        let time = format!("2024-03-05T14:{:02}:{:02}.000000000Z", second / 60, second % 60);
        record(&|flag, text| {
            if file.contains("rotated") { format!("{time} stderr {flag} {text}\n") } else { format!("{time} {text}\n") }
        })
    };
    let end = format!("2024-03-05T14:40:00.000000000Z {}", klog("0305 14:40:00", REMOVED));
    let log = (0..PASSES).map(pass).collect::<String>() + &end;
    assert!(log.len() > 1 << 20);
    let path = format!("namespaces/kube-system/pods/{CONTROLLER}-a/{CONTROLLER}/{CONTROLLER}/logs/{file}");
    let report = crate::support::analyze([Gather::new().file(&path, &log).path()]);
    assert_eq!(removal(&report)["evidence"][0]["line"], log.lines().count());
    step(report.only(LATE), "controller-blocked")["count"].clone()
}

#[test]
fn cri_partials_are_joined_across_blocks_and_other_streams() {
    let found = passes_found("rotated/0.log.20240305-150000", |line| {
        let start = line('P', klog("0305 14:00:00", "deletion of name").trim_end());
        let other = line('F', "hello").replace("stderr", "stdout");
        start + &other + &line('P', "space shop") + &line('P', "").repeat(200) + &line('F', " failed: busy")
    });
    assert_eq!(found, PASSES);
}

#[test]
fn multi_line_values_are_joined_across_blocks() {
    let found = passes_found("current.log", |line| {
        let start = line('F', klog("0305 14:00:00", "\"Unhandled Error\" err=<").trim_end());
        let value =
            line('F', "\tdeletion of namespace shop failed: busy") + &line('F', "\tand a further cause").repeat(200);
        start + &value + &line('F', " > logger=\"UnhandledError\"")
    });
    assert_eq!(found, PASSES);
}

#[test]
fn a_line_in_two_files_counts_once_and_a_repeated_line_twice() {
    let pass = |at: &str| format!("2024-03-05T{at}.000100000Z {}", klog(&format!("0305 {at}"), BLOCKED));
    let log =
        pass("14:00:00") + &pass("14:00:01") + "2024-03-05T14:40:00.000100000Z " + &klog("0305 14:40:00", REMOVED);
    let pod = format!("{CONTROLLER}-a");
    let report = Gather::new()
        .pod_log("kube-system", &pod, CONTROLLER, "current.log", &log)
        .pod_log("kube-system", &pod, CONTROLLER, "current.insecure.log", &log)
        .pod_log("kube-system", &pod, CONTROLLER, "rotated/0.log.20240305-150000", &log.replace("Z E", "Z stderr F E"))
        .file("saved.txt", klog("0305 14:00:00", BLOCKED))
        .analyze();
    assert_eq!(step(report.only(LATE), "controller-blocked")["count"], 2);
}
