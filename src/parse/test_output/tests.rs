use proptest::prelude::*;

use super::*;
use crate::parse::{lines, seeded};

fn read_log(text: &[u8]) -> Vec<Attempt> {
    let mut reader = log::Reader::default();
    (1..).zip(lines(text)).for_each(|(number, (_, line))| reader.line(number, line));
    reader.finish()
}

const DASHES: &str = "------------------------------";
const WHERE: &str = "test/e2e/apps/job.go:74";

#[derive(Clone, Debug)]
struct Spec {
    name: String,
    namespace: String,
    failure: Option<String>,
}

fn specs() -> impl Strategy<Value = Vec<Spec>> {
    let spec = ("should [a-z]{1,8}( [a-z&<]{1,8}){0,3}", "[a-z]{1,8}-[0-9]{1,4}", prop::option::of("no [a-z<&]{1,9}"));
    prop::collection::vec(spec.prop_map(|(name, namespace, failure)| Spec { name, namespace, failure }), 0..5)
}

/// A spec as each runner prints it. `{` and `}` stand where colour starts and ends.
fn printed(runner: usize, Spec { name, namespace, failure }: &Spec) -> String {
    let output =
        format!("Mar  5 14:02:11.123: INFO: waiting\n{{STEP}}: Destroying namespace \"{namespace}\" for this suite.\n");
    let nested = format!("[sig-apps] Job\n{{{WHERE}}}\n  {{[It] {name}}}\n  {WHERE}\n");
    let opening = format!("{DASHES}\n{{[sig-apps] Job}} \n  {{{name}}}\n  {WHERE}\n{output}");
    let one_line = format!("{DASHES}\n{{[sig-apps] Job}} {name}\n{WHERE}\n{output}");
    let quoted = format!("(4.2s) 2024-03-05T14:02:11 \"[sig-apps] Job {name}\"\n");
    match (runner, failure) {
        (0, None) => format!("{opening}{{•}}SS\n"),
        (0, Some(text)) => format!("{opening}\n{{• Failure [4.200 seconds]}}\n{nested}\n  {{{text}}}\n\n  {WHERE}\n"),
        (1, None) => format!("{opening}{DASHES}\n{{• [4.200 seconds]}}\n{nested}"),
        (1, Some(text)) => format!(
            "{opening}{DASHES}\n{{• [FAILED] [4.200 seconds]}}\n{nested}\n  Begin Captured GinkgoWriter Output >>\n    \
             noise\n  << End Captured GinkgoWriter Output\n\n  {{{text}}}\n  In [It] at: {WHERE}\n"
        ),
        (2, None) => format!("{one_line}{{• [4.200 seconds]}}\n"),
        (2, Some(text)) => format!(
            "{one_line}{{• [FAILED] [4.200 seconds]}}\n[sig-apps] Job {{[It] {name}}}\n{WHERE}\n\n  \
             {{[FAILED] {text}}}\n  In [It] at: {WHERE} @ 03/05/24 14:02:11.1\n"
        ),
        (_, None) => format!("started: \"other\"\n\n{output}\npassed: {quoted}"),
        (_, Some(text)) => format!("started: \"other\"\n\n{output}fail [{WHERE}]: {text}\n\nfailed: {quoted}"),
    }
}

fn as_junit(specs: &[Spec]) -> String {
    let escaped = |text: &str| quick_xml::escape::escape(text).into_owned();
    let case = |spec: &Spec| {
        let failure = spec.failure.as_ref().map(|text| format!("<failure>{WHERE}&#xA;{}</failure>\n", escaped(text)));
        format!(
            "<testcase name=\"[It] [sig-apps] Job {}\" time=\"4.2\">\n{}<system-out><![CDATA[Destroying namespace \
             \"{}\"]]></system-out></testcase>\n<testcase name=\"left out\"><skipped/></testcase>\n",
            escaped(&spec.name),
            failure.unwrap_or_default(),
            spec.namespace
        )
    };
    format!("<testsuite>\n{}</testsuite>", specs.iter().map(case).collect::<String>())
}

fn check(attempts: &[Attempt], specs: &[Spec], text: &str) -> Result<(), TestCaseError> {
    prop_assert_eq!(attempts.len(), specs.len(), "{}", text);
    for (attempt, spec) in attempts.iter().zip(specs) {
        prop_assert_eq!(&attempt.name, &format!("[sig-apps] Job {}", spec.name));
        prop_assert_eq!(attempt.outcome, if spec.failure.is_some() { Outcome::Failed } else { Outcome::Passed });
        prop_assert_eq!(&attempt.message, &spec.failure.clone().unwrap_or_default());
        prop_assert_eq!(&attempt.namespaces, std::slice::from_ref(&spec.namespace));
        if let Some(line) = attempt.message_line {
            prop_assert!(text.lines().nth(line as usize - 1).is_some_and(|line| line.contains("no ")));
        }
    }
    Ok(())
}

/// Real output with bytes replaced and its end cut off.
fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let edits = prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 0..12);
    (specs(), prop::collection::vec(0..5_usize, 1..4), edits, any::<prop::sample::Index>()).prop_map(
        |(specs, runners, edits, cut)| {
            let whole = |&runner: &usize| match runner {
                4 => as_junit(&specs),
                _ => specs.iter().map(|spec| printed(runner, spec).replace(['{', '}'], "")).collect(),
            };
            let mut bytes = (runners.iter().map(whole).collect::<String>() + "Failing tests:\n\n[a] b\n").into_bytes();
            edits.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
            bytes.truncate(cut.index(bytes.len()) + bytes.len() / 2);
            bytes
        },
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_runner_reads_back_in_any_colour(specs in specs(), runner in 0..4_usize, colour in 0..3_usize) {
        let (start, end) = [("", ""), ("\x1b[38;5;9m", "\x1b[0m"), ("[91m[1m", "[0m")][colour];
        let text: String = specs.iter().map(|spec| printed(runner, spec).replace('{', start).replace('}', end)).collect();
        check(&read_log(text.as_bytes()), &specs, &text)?;
    }

    #[test]
    fn junit_reads_back(specs in specs()) {
        let xml = as_junit(&specs);
        check(&junit::read(xml.as_bytes()), &specs, &xml)?;
    }

    #[test]
    fn damaged_output_cites_only_lines_that_exist(bytes in damaged()) {
        let last = lines(&bytes).count() as u32;
        for attempt in read_log(&bytes).into_iter().chain(junit::read(&bytes)) {
            prop_assert!(attempt.lines.contains(&attempt.line) && *attempt.lines.end() <= last, "{:?}", attempt);
            prop_assert!(attempt.message_line.is_none_or(|line| (1..=last).contains(&line)));
            prop_assert!(attempt.name.starts_with(identity(&attempt.name)));
        }
    }
}

#[test]
fn labels_and_suites_are_no_part_of_an_identity() {
    let plain = "[sig-apps] Job should run [Slow]";
    assert_eq!(identity("[sig-apps] Job should run [Slow] [sig-apps, Slow]"), plain);
    assert_eq!(identity("[sig-apps] Job should run [Slow] [Suite:openshift/conformance] [Suite:k8s]"), plain);
    assert_eq!(identity("[sig-network] DNS should work [IPv6]"), "[sig-network] DNS should work [IPv6]");
}

#[test]
fn a_result_s_time_is_local_only_where_it_agrees_with_the_lines_before_it() {
    let ended = |hour: u32| {
        let mut reader = log::Reader::default();
        reader.line(1, b"started: \"a\"");
        reader.line(2, format!("Mar  5 {hour}:02:10.123: INFO: waiting").as_bytes());
        reader.line(3, b"failed: (4.2s) 2023-03-05T14:02:11 \"a\"");
        reader.finish()[0].ended
    };
    assert!(matches!((ended(14), ended(16)), (Stamp::Local(_), Stamp::Utc(_))));
}
