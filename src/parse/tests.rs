//! The line parsers, on written and on mutated real lines.

use std::sync::LazyLock;

use proptest::prelude::*;

use super::record::{self, Level};
use super::{audit, colour, klog, lines, samples, seeded, template, transcript};
use crate::layout::{self, Format};
use crate::time::Time;
use crate::time::stamp::{self, Stamp};

const FORMS: [&str; 13] = [
    r#"2024-03-05T14:02:11.123456789+01:00 stderr P E0305 14:02:11.123456       1 a.go:1] "Unhandled Error" err="x \"y\"" n=<"#,
    r#"Mar  5 14:02:11.123456 node-1 kubenswrapper[42]: I0305 14:02:11.123456    42 b.go:9] "Go" pods=["a/b"] e={"ID":"x"}"#,
    r#"{"__REALTIME_TIMESTAMP":"1709647331123456","_HOSTNAME":"n","SYSLOG_IDENTIFIER":"kubelet","MESSAGE":[104,105,255]}"#,
    r#"{"ts":1709647331123.456,"caller":"c.go:1","msg":"Gone","pod":{"name":"b","namespace":"a"},"v":0}"#,
    r#"{"level":"warn","ts":"2024-03-05T14:02:11.123456+0100","msg":"slow","took":"212.5ms"}"#,
    "2024-03-05 14:02:11.123456 W | etcdserver: slow",
    r#"time="2024-03-05 14:02:11.123456789Z" level=error msg="no""#,
    "Mar  5 14:02:11.123: INFO: waiting",
    "  \x1b[1mSTEP:\x1b[0m Waiting @ 03/05/24 14:02:11.123",
    r#"failed: (4.2s) 2024-03-05T14:02:11 "name""#,
    r#"{"auditID":"1","stage":"ResponseComplete","verb":"list","responseStatus":{"code":403},"stageTimestamp":"2024-03-05T14:02:11.000001Z"}"#,
    "2024-03-05 14:02:11.1 +0100 CET m=+0.4",
    "[me@laptop ~]$ oc get pods -o yaml",
];
const TOKENS: [&str; 26] = [
    "\"",
    "\\",
    "=",
    "=<",
    "<\n",
    "\n",
    "\n\t",
    "\n >",
    " ",
    ":",
    "] ",
    "{",
    "}",
    "[",
    "/",
    "é",
    "\u{1f980}",
    "\\u",
    "\\x",
    "99999999999999999999",
    "\0",
    "\r",
    "\x1b[",
    "[0m",
    "02",
    "-",
];

static LINES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let logs = samples::files(|path| [".log", ".txt", "systemd_logs"].iter().any(|ending| path.ends_with(ending)));
    let some_lines = |(_, text): (String, Vec<u8>)| {
        let spread = lines(&text).step_by(text.len() / 4000 + 1).filter(|(_, line)| line.len() < 2000);
        spread.map(|(_, line)| line.to_vec()).collect::<Vec<_>>()
    };
    let real: Vec<Vec<u8>> = logs.flat_map(some_lines).collect();
    let written = FORMS.iter().cycle().take(real.len()).map(|line| line.as_bytes().to_vec());
    written.chain(real).collect()
});

fn any_line() -> impl Strategy<Value = Vec<u8>> {
    samples::mutated(&LINES, &TOKENS)
}

/// Each record's text, after joining the lines that continue it.
fn records(text: &[u8], format: Format) -> Vec<Vec<u8>> {
    let all: Vec<&[u8]> = lines(text).map(|(_, line)| line).collect();
    let (mut records, mut joined) = (Vec::new(), vec![false; all.len()]);
    for (number, raw) in all.iter().enumerate() {
        let mut line = record::peel(raw, format);
        if !joined[number] {
            if line.is_open() {
                let continuing = line.join(all[number + 1..].iter().copied(), format);
                continuing.into_iter().for_each(|index| joined[number + 1 + index] = true);
            }
            records.push(line.payload.into_owned());
        }
    }
    records
}

fn go_quoted(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '"' | '\\' => format!("\\{character}"),
        '\n' => "\\n".to_owned(),
        '\0'..' ' => format!("\\x{:02x}", character as u32),
        '\u{2000}'..'\u{3000}' => format!("\\u{:04x}", character as u32),
        _ => character.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

#[test]
fn every_form_of_line_gives_its_time_and_level() {
    let read = |form: usize, format| {
        let plain = colour::strip(FORMS[form].as_bytes());
        let line = record::peel(&plain, format);
        let kind = format!("{:?}", line.stamp());
        let time = line.stamp().as_written().unwrap().format("%Y-%m-%d %H:%M:%S%.3f");
        (format!("{} {time}", kind.split('(').next().unwrap()), line.level())
    };
    for (form, format, time, level) in [
        (0, Format::Log, "Utc 2024-03-05 13:02:11.123", Level::Error),
        (1, Format::Journal, "Yearless 2000-03-05 14:02:11.123", Level::Info),
        (2, Format::Journal, "Utc 2024-03-05 14:02:11.123", Level::Info),
        (3, Format::Log, "Utc 2024-03-05 14:02:11.123", Level::Info),
        (4, Format::Log, "Utc 2024-03-05 13:02:11.123", Level::Warning),
        (5, Format::Log, "Local 2024-03-05 14:02:11.123", Level::Warning),
        (6, Format::Log, "Utc 2024-03-05 14:02:11.123", Level::Error),
        (7, Format::TestLog, "Yearless 2000-03-05 14:02:11.123", Level::Info),
        (8, Format::TestLog, "Local 2024-03-05 14:02:11.123", Level::Info),
        (9, Format::TestLog, "Utc 2024-03-05 14:02:11.000", Level::Info),
        (11, Format::Log, "Utc 2024-03-05 13:02:11.100", Level::Info),
    ] {
        assert_eq!(read(form, format), (time.to_owned(), level), "{}", FORMS[form]);
    }
}

#[test]
fn a_journal_time_beyond_any_calendar_is_no_time() {
    let line = br#"{"__REALTIME_TIMESTAMP":"9223372036854775807","MESSAGE":"x"}"#;
    assert_eq!(record::peel(line, Format::Journal).stamp(), Stamp::None);
}

#[test]
fn prompts_are_told_from_content() {
    let prompts = [
        "$ oc get no",
        "[a@b ~]# oc logs x",
        "a@b:~/c$ kubectl get po",
        "a@mac c % oc get co",
        r"PS C:\a> oc get ns",
        "sh-5.1# journalctl",
        "$",
    ];
    let content =
        ["apiVersion: v1", "- a@b.example", "  $ref: x", "[", "[{\"a@b\": [1]}]", "E0305 14:02:11.1 1 a.go:1] a@b $ c"];
    prompts.iter().for_each(|line| assert!(transcript::is_prompt(line.as_bytes()), "{line}"));
    content.iter().for_each(|line| assert!(!transcript::is_prompt(line.as_bytes()), "{line}"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_line_is_peeled_to_a_plausible_time_and_a_message(text in any_line()) {
        let year = |year: i64| Time((year - 1970) * 31_556_952_000_000);
        let plausible = year(1975)..year(3001);
        for format in [Format::Log, Format::Journal, Format::TestLog] {
            let line = record::peel(&text, format);
            prop_assert!(line.stamp().as_written().is_none_or(|time| plausible.contains(&time)));
            prop_assert!(line.payload.len() <= text.len() && line.program().len() <= text.len());
            let _ = (line.level(), line.message(), records(&text, format));
            let boundary = record::last_boundary(&text, format);
            prop_assert!(boundary.is_none_or(|end| end > 0 && text[end - 1] == b'\n'));
        }
    }

    #[test]
    fn any_message_has_pairs_within_it_and_a_short_template(text in any_line()) {
        let message = record::peel(&text, Format::Log).message();
        for (key, raw) in klog::pairs(&message) {
            let pair = format!("{key}={raw}");
            prop_assert!(message.contains(&pair) && klog::decode(raw).len() <= raw.len());
        }
        let template = template::of(&message);
        prop_assert!(template.len() < 400 && !template.contains(|character: char| character.is_ascii_digit()));
    }

    #[test]
    fn the_audit_shortcuts_agree_with_the_whole_record(text in any_line()) {
        let (is_plain_read, quick_stamp) = (audit::is_plain_read(&text), audit::stamp(&text));
        let is_unambiguous = |key: &str| memchr::memmem::find_iter(&text, key).count() == 1;
        if let Some(record) = audit::parse(&text) {
            let is_valid = (100..600).contains(&record.response_status.code);
            prop_assert!(!(is_plain_read && record.is_notable() && is_valid && is_unambiguous("\"code\"") && is_unambiguous("\"verb\"")));
            let stated = stamp::iso(record.stage_timestamp.as_bytes()).map(|(stamp, _)| stamp);
            let is_plain = memchr::memmem::find(&text, b"\"stageTimestamp\":\"").is_some() && !text.contains(&b'\\');
            prop_assert!(!is_plain || stated.is_none_or(|stated| stated == quick_stamp));
        }
    }

    #[test]
    fn removing_colours_keeps_every_line(text in any_line()) {
        prop_assert_eq!(super::count_newlines(&colour::strip_all(&text)), super::count_newlines(&text));
        prop_assert!(text.contains(&0x1b) || *colour::strip(&text) == *text);
    }

    #[test]
    fn any_path_and_head_have_an_origin(
        parts in prop::collection::vec(prop::sample::select(&[
            "namespaces", "pods", "logs", "config", "pod", "node", "nodes", "resources", "ns", "cluster-resources", "", "é",
            "sosreport-a", "sos_commands", "var", "log", "a_b_c", "a_b_c.log", "0.log.gz", "logs.txt", "x.json", "a!b", "podlogs",
        ][..]), 0..9),
        head in any_line(),
    ) {
        let path = parts.join("/");
        let origin = layout::classify(&path, &head);
        prop_assert!(origin.pod.is_empty() || origin.format == Format::Log);
        prop_assert!(!layout::is_unrelated(&path) || path.contains("sos"));
    }

    #[test]
    fn a_written_time_reads_back(micros in 400_000_000_000_000..4_000_000_000_000_000_i64, quarters in -48..=56_i32) {
        let zone = jiff::tz::TimeZone::fixed(jiff::tz::Offset::from_seconds(quarters * 900).unwrap());
        let zoned = Time(micros).timestamp().to_zoned_datetime(zone);
        for pattern in ["%Y-%m-%dT%H:%M:%S%.9f%:z", "%Y-%m-%d %H:%M:%S%.f %z", "%Y-%m-%dT%H:%M:%S%.6f%z"] {
            let text = zoned.strftime(pattern).to_string();
            prop_assert_eq!(stamp::iso(text.as_bytes()), Some((Stamp::Utc(Time(micros)), text.len())));
        }
        let in_placeholder = Time::parse(&Time(micros).format("2000-%m-%dT%H:%M:%S%.6fZ")).map(Stamp::Yearless);
        let [journal, klog] = ["%b %e %H:%M:%S%.6f", "I%m%d %H:%M:%S%.6f"].map(|pattern| Time(micros).format(pattern));
        prop_assert_eq!(stamp::month_first(journal.as_bytes()).map(|(stamp, _)| stamp), in_placeholder);
        prop_assert_eq!(stamp::klog(klog.as_bytes()).map(|(stamp, _)| stamp), in_placeholder);
    }

    #[test]
    fn quoted_values_read_back(said in "[a-z =\"\\\\]{0,12}", values in prop::collection::vec("[a-c =\"\\\\\n\t<>{é\u{2028}]{0,12}", 1..4)) {
        let pairs = values.iter().enumerate().map(|(key, value)| format!(" k{key}={}", go_quoted(value)));
        let line = format!("I0305 14:02:11.123456       1 a.go:1] {}{}", go_quoted(&said), pairs.collect::<String>());
        let message = klog::message(line.as_bytes());
        for (key, value) in values.iter().enumerate() {
            prop_assert_eq!(klog::value(&message, &format!("k{key}")), Some(value.into()));
        }
    }

    #[test]
    fn no_block_ends_inside_a_record(shapes in prop::collection::vec((0..3_u8, 1..6_usize), 1..12), cut in any::<prop::sample::Index>()) {
        let line = |flag: char, text: &str| format!("2024-03-05T14:02:11.000000000Z stderr {flag} {text}\n");
        let text: String = shapes.iter().map(|&(shape, length)| match shape {
            0 => line('F', "whole").repeat(length),
            1 => line('P', "part").repeat(length) + &line('F', "end"),
            _ => line('F', "\"Failed\" err=<") + &line('F', "\tcause").repeat(length) + &line('F', " > pod=\"a/b\""),
        }).collect();
        let text = text.as_bytes();
        prop_assert_eq!(records(text, Format::Log).len(), shapes.iter().map(|&(shape, length)| if shape == 0 { length } else { 1 }).sum::<usize>());
        if let Some(end) = record::last_boundary(&text[..cut.index(text.len())], Format::Log) {
            let in_two = [records(&text[..end], Format::Log), records(&text[end..], Format::Log)].concat();
            prop_assert_eq!(in_two, records(text, Format::Log));
        }
    }
}
