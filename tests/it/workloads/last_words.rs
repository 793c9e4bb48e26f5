//! The line that is quoted from the log of a run that ended.

use crate::support::build::*;
use crate::support::{Gather, step, text};

fn quoted_from(log: &str) -> String {
    let lines: String = log.lines().map(|line| format!("2024-03-05T14:58:04.0Z {line}\n")).collect();
    let gather = Gather::new().object(crashing("shop/web", (1, "Error")));
    let report = gather.pod_log("shop", "web", "app", "previous.log", &lines).analyze();
    text(&step(report.only("crash-loop"), "last-words")["text"]).to_owned()
}

#[test]
fn the_innermost_java_cause_is_found_far_above_the_end() {
    let frames = "\tat org.example.Pool.open(Pool.java:12)\n".repeat(300);
    let log = format!(
        "ERROR Application run failed\norg.example.BeanException: no store\n{frames}\
         Caused by: org.example.PoolException: no pool\n{frames}\
         Caused by: java.io.FileNotFoundException: /etc/store.yaml\n{frames}\t... 35 more\nINFO Shutdown completed"
    );
    assert_eq!(quoted_from(&log), "java.io.FileNotFoundException: /etc/store.yaml");
}

#[test]
fn each_language_and_logger_gives_its_error() {
    let cases = [
        (
            "Traceback (most recent call last):\n  File \"/app/main.py\", line 4, in <module>\n    port = env['PORT']\nKeyError: 'PORT'\nclosing",
            "KeyError: 'PORT'",
        ),
        (
            "Error: Cannot find module 'left-pad'\n    at load (node:internal/loader:1:2) {\n  code: 'MODULE_NOT_FOUND',\n}\nNode.js v20.1.0",
            "Error: Cannot find module 'left-pad'",
        ),
        (
            "F0305 14:58:04.000000       1 main.go:136] failed to run: context canceled\nthe link's MTU is too small",
            "failed to run: context canceled the link's MTU is too small",
        ),
        (r#"{"level":"error","msg":"cannot start","error":"bad licence"}"#, "cannot start: bad licence"),
        (
            r#"time="2024-03-05T14:58:04Z" level=fatal msg="cannot start" error="bad licence""#,
            "cannot start: bad licence",
        ),
        (
            "1.7e+09\tERROR\tsetup\tcannot start\t{\"error\": \"bad licence\"}\nmain.main\n\t/src/main.go:12",
            "cannot start: bad licence",
        ),
        (
            "thread 'main' panicked at src/main.rs:4:5:\nno licence",
            "thread 'main' panicked at src/main.rs:4:5: no licence",
        ),
    ];
    for (log, words) in cases {
        assert_eq!(quoted_from(log), words);
    }
}

#[test]
fn kubectls_own_lines_are_never_quoted() {
    let log =
        "giving up\nRequest log error: an error on the server\n==== END logs for container app of pod shop/web ====";
    assert_eq!(quoted_from(log), "giving up");
}
