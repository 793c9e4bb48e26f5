//! Files that no layout claims, told by their content.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Format, Origin, session, source};
use crate::parse::{self, colour, record, transcript};
use regex::bytes::regex;

/// How many lines from the top decide whether a file is a log.
const SAMPLE_LINES: usize = 200;
const SAMPLE: usize = 64 << 10;

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?m-u){source}")).expect("a valid pattern")
}

static TEST_OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
    let ginkgo =
        r"^\s*STEP: |^Running Suite: |^\s*(?:\xE2\x80\xA2 )?(?:Failure(?: in [^\[\n]+)? \[[\d.]+ seconds|\[FAILED\] )";
    let framework = r"[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d\.\d{3}: (?:INFO|FAIL): ";
    let openshift_tests =
        r#"^started: \(?\d+/\d+/\d+|^(?:passed|failed|flaked|skipped): \(\d[\w.]*\) |^fail \[\S+\.go:\d"#;
    pattern(&[ginkgo, framework, openshift_tests].join("|"))
});
/// A container's image build prints `STEP: ` too, so that alone makes no test log.
static ONLY_A_STEP: LazyLock<Regex> = LazyLock::new(|| pattern(r"\A\s*STEP: "));
static AUDIT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\A(?:\S+ )?\{.*"auditID": ?""#));
/// What is left of a log line when its start was not copied.
static LOG_LINE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\b[IWEF]\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ |\w\.go:\d+\] |\blevel=\w+ msg=""#));
/// Source files that only one component logs from.
static WRITERS: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
    [
        (pattern(r" (?:kubelet|kubelet_pods|pod_workers|kuberuntime_\w+)\.go:\d"), source::KUBELET),
        (
            pattern(r" (?:namespace_controller|garbagecollector|replica_set|deployment_controller)\.go:\d"),
            source::CONTROLLER_MANAGER,
        ),
        (pattern(r" (?:schedule_one|scheduler|scheduling_queue)\.go:\d"), source::SCHEDULER),
        (
            pattern(r" (?:(?:remote_)?available_controller|apiservice_controller|autoregister_controller)\.go:\d"),
            source::API_SERVER,
        ),
        (
            pattern(r#""caller":"(?:etcdserver|etcdmain|mvcc|wal)/| \| (?:etcdserver|etcdmain|mvcc|wal): "#),
            source::ETCD,
        ),
    ]
});

fn sample(head: &[u8]) -> &[u8] {
    &head[..head.len().min(SAMPLE)]
}

/// The first lines with their offsets, less those that a terminal or journalctl put there.
fn content_lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let is_content =
        |line: &[u8]| !(line.trim_ascii().is_empty() || line.starts_with(b"-- ") || transcript::is_prompt(line));
    parse::lines(text).take(SAMPLE_LINES).filter(move |(_, line)| is_content(line))
}

/// The first line may be cut, in the end of a file that was kept.
pub fn is_audit(head: &[u8]) -> bool {
    content_lines(sample(head)).take(2).any(|(_, line)| AUDIT.is_match(line))
}

pub fn first_json_key(head: &[u8]) -> &[u8] {
    regex!(r#"(?m-u)\A\s*(?:\[\s*)?\{\s*"(\w+)""#)
        .captures(sample(head))
        .and_then(|found| found.get(1))
        .map_or(&[], |key| key.as_bytes())
}

pub fn is_objects(head: &[u8]) -> bool {
    let Some((offset, line)) = content_lines(head).find(|(_, line)| !line.starts_with(b"#")) else { return false };
    let text = sample(&head[offset..]);
    match first_json_key(text) {
        b"apiVersion" | b"kind" => true,
        b"items" | b"metadata" => regex!(r#"(?m-u)"apiVersion"\s*:"#).is_match(text),
        _ => {
            regex!(r#"(?m-u)\A(?:---|%YAML|(?:- )?"?[A-Za-z]+"?:(?: |$))"#).is_match(line)
                && regex!(r#"(?m-u)^(?:- |  )?"?apiVersion"?: +\S"#).is_match(text)
        }
    }
}

fn is_test_output(text: &[u8]) -> bool {
    let mut marks = TEST_OUTPUT.find_iter(text).take(SAMPLE_LINES);
    marks.any(|mark| !ONLY_A_STEP.is_match(mark.as_bytes()))
        || TEST_OUTPUT.is_match(text)
            && regex!(r"(?m-u)\[(?:It|BeforeEach|AfterEach|sig-[a-z-]+)\]|STEP: .*(?:amespace|\d\d/\d\d/\d\d \d\d:)")
                .is_match(text)
}

/// A program's own `<time> INFO server: started` has the same shape.
fn is_journal_line(line: &[u8]) -> bool {
    let host = record::peel(line, Format::Journal).host;
    regex!(r"(?m-u)\A[\w.-]+\z").is_match(&host)
        && !regex!(r"(?m-u)(?i)\A(?:trace|debug|info|notice|warn|warning|error|fatal)\z").is_match(&host)
}

fn writer(text: &[u8]) -> &'static str {
    let mut writers = WRITERS.iter().filter(|(marks, _)| marks.is_match(text));
    match (writers.next(), writers.next()) {
        (Some((_, writer)), None) => writer,
        _ => source::UNKNOWN,
    }
}

pub fn classify(parts: &[&str], head: &[u8]) -> Origin {
    let origin = one_output(parts, head);
    // A CI job's log quotes commands and their output too.
    let may_be_session = !matches!(origin.format, Format::TestLog | Format::Junit | Format::Audit);
    if may_be_session && session::is_session(head) { Origin { is_session: true, ..Origin::objects() } } else { origin }
}

/// Text that one program wrote.
pub fn one_output(parts: &[&str], head: &[u8]) -> Origin {
    let text = colour::strip_pasted(head);
    let lines: Vec<&[u8]> = content_lines(&text).map(|(_, line)| line).collect();
    let count = |test: &dyn Fn(&[u8]) -> bool| lines.iter().filter(|line| test(line)).count();
    let is_timed = |line: &[u8]| record::peel(line, Format::Log).is_timed();
    // A CI job may print megabytes before its tests start.
    let is_named_test_log = parts
        .last()
        .is_some_and(|file| ["build-log.txt", "e2e.log"].iter().any(|name| file.eq_ignore_ascii_case(name)));
    if lines.first().is_some_and(|line| line.trim_ascii_start().starts_with(b"<")) {
        let is_junit = memchr::memmem::find(sample(&text), b"<testsuite").is_some();
        if is_junit {
            return Origin::new(Format::Junit, source::TEST);
        }
    }
    if is_audit(&text) {
        Origin::new(Format::Audit, source::AUDIT)
    } else if is_objects(&text) {
        Origin::objects()
    } else if count(&is_journal_line) * 2 > lines.len() {
        Origin::new(Format::Journal, source::JOURNAL)
    } else if !first_json_key(&text).is_empty() && count(&is_timed) * 2 <= lines.len() {
        // Other JSON may quote anything.
        Origin::default()
    } else if is_test_output(&text) || is_named_test_log && head.len() >= 4 * SAMPLE {
        Origin::new(Format::TestLog, source::TEST)
    } else if count(&is_timed) * 4 > lines.len() || LOG_LINE.is_match(sample(&text)) {
        Origin::new(Format::Log, writer(&text))
    } else {
        Origin::default()
    }
}
