//! `grep`, `show` and `ls`.

use std::io::Write;

use flate2::write::GzEncoder;

use crate::lookups::Desk;
use crate::support::Gather;

fn small() -> Desk {
    let mut packed = GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(b"Mar 05 14:00:02.000000 worker-1 kubelet[7]: lost the Lease\n").unwrap();
    Desk::with(
        Gather::new()
            .file("nodes/worker-1/worker-1_logs_kubelet.gz", packed.finish().unwrap())
            .file("notes:12", "a.c\nabc\r\nleases\n")
            .control_plane_log(
                "kube-controller-manager",
                "master-0",
                "2024-03-05T14:00:01Z took the lease
                 2024-03-05T14:00:03Z working
                 a trace names the lease",
            ),
    )
}

#[test]
fn grep_has_the_usual_flags() {
    let desk = small();
    assert_eq!(desk.rows("grep -ic lease"), ["kcm/master-0:2", "kubelet/worker-1:1", "notes:12:1"]);
    assert_eq!(desk.rows("grep -lw lease"), ["kcm/master-0"]);
    assert_eq!(desk.rows("grep -F a.c"), ["notes:12:1:a.c"]);
    assert_eq!(desk.field("grep '^a.c$'", "line"), [1, 2]);
    assert_eq!(desk.field("grep -v -e lease -e abc notes", "text"), ["a.c"]);
    assert_eq!(desk.rows("grep -il lease --source kubelet"), ["kubelet/worker-1"]);
    desk.says(r"grep 'abc\s+leases'", 1, "no line");
    desk.says("grep '('", 2, "use -F");
}

#[test]
fn grep_merges_and_narrows_by_time() {
    let desk = small();
    let times = ["2024-03-05T14:00:01Z", "2024-03-05T14:00:02Z", "2024-03-05T14:00:03Z"];
    assert_eq!(desk.field("grep -i 'the lease' --by-time", "at"), times);
    assert_eq!(desk.field("grep -i lease --since 14:00:03", "text"), ["a trace names the lease"]);
}

#[test]
fn grep_agrees_with_a_plain_search_across_blocks() {
    let line = |n: usize| format!("2024-03-05T{:02}:{:02}:00Z line {n} {}", n / 600, n / 10 % 60, "x".repeat(300));
    let lines: Vec<String> = (0..6000).map(line).collect();
    let mut gather = Gather::new().pod_log("shop", "web-1", "app", "current.log", &lines.join("\n"));
    for number in 0..60 {
        gather = gather.file(&format!("other/{number:02}"), format!("{}\nfile {number}\n", "y".repeat(600_000)));
    }
    let desk = Desk::with(gather);
    let is_match = |n: usize| n % 10 == 7;
    let shown = (0..6000).filter(|n: &usize| (n.saturating_sub(3)..=n + 4).any(|near| near < 6000 && is_match(near)));
    let expected: Vec<String> = shown
        .map(|n| format!("current.log{0}{1}{0}{2}", if is_match(n) { ':' } else { '-' }, n + 1, lines[n]))
        .collect();
    let found = desk.ok("grep -B4 -A3 'line [0-9]*7 '");
    assert!(found.lines().filter(|line| *line != "--").eq(&expected));
    assert_eq!(found.lines().filter(|line| *line == "--").count(), 599);
    assert_eq!(desk.rows("grep -c line --since 04:00 --until 05:59"), ["current.log:1200"]);
    let in_order: Vec<String> = (0..60).map(|number| format!("{number:02}:2:file {number}")).collect();
    assert_eq!(desk.rows("grep ^file -j1"), in_order);
    assert_eq!(desk.rows("grep ^file -j8"), in_order);
}

#[test]
fn show_prints_a_citation_in_context() {
    let desk = small();
    let shown = desk.rows("show kcm/master-0:2 -C1");
    assert!(shown[0].starts_with("namespaces/openshift-kube-controller-manager/pods/"));
    assert_eq!(shown[2..], ["> 2 2024-03-05T14:00:03Z working", "3 a trace names the lease"]);
    assert_eq!(desk.ok("show notes:12 --raw"), "a.c\nabc\r\nleases\n");
    assert_eq!(desk.rows("show notes:12:2-3 -C0")[1..], ["> 2 abc", "> 3 leases"]);
    desk.says("show kcm/master-0:4", 2, "only 3 lines");
    desk.says("show kcm/master-1:1", 2, "did you mean kcm/master-0");
}

#[test]
fn ls_lists_files_with_their_periods() {
    let desk = small();
    assert_eq!(desk.rows("ls").len(), 4);
    assert_eq!(desk.rows("ls 'nodes/*.gz'"), ["nodes/worker-1/worker-1_logs_kubelet.gz"]);
    assert_eq!(desk.field("ls --since 14:00:03", "to"), ["2024-03-05T14:00:03Z"]);
    assert!(desk.rows("ls -l -s kubelet")[1].starts_with("59 B kubelet 2024-03-05 14:00:02"));
}
