//! Files that no layout claims, told by their content.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Format, Origin, source};
use crate::parse::{colour, record};

const SAMPLE: usize = 64 << 10;

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?m-u){source}")).expect("a valid pattern")
}

static OBJECTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^(?:- )?apiVersion: \S|\A\s*[\[{]\s*\{?\s*"(?:apiVersion|kind)""#));
static TEST_OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^\s*STEP: |\d\.\d{3}: (?:INFO|FAIL): |^(?:started|passed|failed): [("\d]|^Running Suite: |Failure \[\d"#)
});
static AUDIT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\{.*"auditID": ?""#));
/// Source files that only one component logs from.
static WRITERS: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
    [
        (pattern(r" (?:kubelet|kubelet_pods|pod_workers|kuberuntime_\w+)\.go:\d"), source::KUBELET),
        (
            pattern(r" (?:namespace_controller|garbagecollector|controllermanager|replica_set)\.go:\d"),
            source::CONTROLLER_MANAGER,
        ),
        (pattern(r" (?:schedule_one|scheduler|scheduling_queue)\.go:\d"), source::SCHEDULER),
        (pattern(r" (?:cacher|storage_rbac|available_controller)\.go:\d"), source::API_SERVER),
        (
            pattern(r#""caller":"(?:etcdserver|etcdmain|mvcc|wal)/| \| (?:etcdserver|etcdmain|mvcc|wal): "#),
            source::ETCD,
        ),
    ]
});

pub fn is_audit(head: &[u8]) -> bool {
    AUDIT.is_match(&head[..head.len().min(SAMPLE)])
}

pub fn classify(_parts: &[&str], head: &[u8]) -> Origin {
    let sample = colour::strip_pasted(&head[..head.len().min(SAMPLE)]);
    let lines = || sample.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).take(50);
    let timed = |format| lines().filter(|line| record::peel(line, format).is_timed()).count();
    let start = sample.trim_ascii_start();
    if start.starts_with(b"<") && memchr::memmem::find(start, b"<testsuite").is_some() {
        Origin::new(Format::Junit, source::TEST)
    } else if is_audit(&sample) {
        Origin::new(Format::Audit, source::AUDIT)
    } else if TEST_OUTPUT.is_match(&sample) {
        Origin::new(Format::TestLog, source::TEST)
    } else if lines().filter(|line| !record::peel(line, Format::Journal).host.is_empty()).count() * 2 > lines().count()
    {
        Origin::new(Format::Journal, source::JOURNAL)
    } else if OBJECTS.is_match(&sample) && timed(Format::Log) == 0 {
        Origin::objects()
    } else if timed(Format::Log) * 4 > lines().count() {
        let mut writers = WRITERS.iter().filter(|(marks, _)| marks.is_match(&sample));
        match (writers.next(), writers.next()) {
            (Some((_, writer)), None) => Origin::new(Format::Log, writer),
            _ => Origin::new(Format::Log, source::UNKNOWN),
        }
    } else {
        Origin::default()
    }
}
