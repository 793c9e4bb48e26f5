use tempfile::TempDir;

use crate::lookups::{Desk, typed};
use crate::support::{Gather, run};

fn with_log(lines: &str) -> Gather {
    Gather::new().pod_log("shop", "web-1", "app", "current.log", lines)
}

#[test]
fn the_case_comes_from_the_flag_then_the_variable_then_use() {
    let home = TempDir::new().unwrap();
    let [used, variable, flag] =
        ["used", "variable", "flag"].map(|word| with_log(&format!("2024-03-05T14:00:00Z {word}")));
    let logs = || typed(home.path(), "logs web-1 --timestamps=false");
    let unchosen = run(&mut logs());
    assert!(unchosen.code == 2 && unchosen.stderr.contains("mustread use"), "{}", unchosen.stderr);

    run(typed(home.path(), "use .").current_dir(used.path())).ok();
    assert_eq!(run(logs().current_dir(home.path())).ok(), "used\n");
    assert_eq!(run(logs().env("MUSTREAD_FROM", variable.path())).ok(), "variable\n");
    assert_eq!(run(logs().env("MUSTREAD_FROM", variable.path()).arg("--from").arg(flag.path())).ok(), "flag\n");

    assert_eq!(run(&mut typed(home.path(), "use /no/such/archive")).code, 2);
    assert_eq!(run(&mut typed(home.path(), "use -")).code, 2);
    assert!(run(&mut typed(home.path(), "use")).ok().contains(used.path().to_str().unwrap()));
    drop(used);
    assert!(run(&mut logs()).stderr.contains("not there any more"));
    run(&mut typed(home.path(), "use --clear")).ok();
    assert!(run(&mut logs()).stderr.contains("no case is chosen"));
}

#[test]
fn every_form_of_a_time_means_the_same_instant() {
    let desk = Desk::with(with_log(
        "2024-03-04T20:00:00Z yesterday
         2024-03-05T14:04:59Z before
         2024-03-05T14:05:00Z at
         2024-03-05T14:30:00Z after",
    ));
    let within = |flags: &str| desk.rows(&format!("logs web-1 --timestamps=false {flags}"));
    for since in [
        "2024-03-05T14:05:00Z",
        "2024-03-05T15:05+01:00",
        "'2024-03-05 14:05'",
        "14:05",
        "14:05:00",
        "14:04:59.5",
        "55m",
        "'I0305 14:05:00.000000'",
        "'0305 14:05'",
        "'Mar  5 14:05:00'",
        "'03/05/24 14:05:00.000'",
        "15:05 --timezone Europe/Berlin",
        "9:05 --timezone -05:00",
        "'Mar 05 14:05:00' --timezone +09:00",
    ] {
        assert_eq!(within(&format!("--since {since}")), ["at", "after"], "{since}");
    }
    assert_eq!(within("--around 14:09:59"), ["before", "at"]);
    assert_eq!(within("--around 14:20 --margin 10m"), ["after"]);
    assert_eq!(within("--around 20:00"), ["yesterday"], "the gather ended at 15:00");
    assert_eq!(within("--since 14:10 --until 23:00"), ["after"]);
    assert_eq!(within("--since 1d --until 2024-03-05"), ["yesterday"]);
    assert_eq!(desk.rows("logs web-1 --tail 1 --timezone +02:00"), ["2024-03-05T16:30:00.000000+02:00 after"]);
    desk.says("logs web-1 --since teatime", 2, "give 14:05");
    desk.says("logs web-1 --since 10m --until 20m", 2, "swap them");
    desk.says("logs web-1 --since 5m", 0, "since 2024-03-05 14:55:00 UTC");
}

#[test]
fn archive_text_cannot_drive_the_terminal() {
    let escape = "\x1b]0;owned\x07";
    let pod = serde_json::json!({"apiVersion": "v1", "kind": "Pod", "status": {"phase": escape},
        "metadata": {"name": "web-1", "namespace": "shop", "labels": {"a": escape}}});
    let desk = Desk::with(with_log(&format!("2024-03-05T14:00:00Z shop/web-1 {escape}")).object(pod));
    for line in [
        "logs web-1",
        "grep owned",
        "show current.log",
        "show current.log:1",
        "timeline pod/web-1",
        "get pods --show-labels",
        "get pods -o yaml",
        "get pods -o jsonpath={..phase}",
        "describe pod web-1",
    ] {
        let output = desk.ok(line);
        assert!(output.contains("owned") && !output.contains(['\x1b', '\x07']), "{line}: {output:?}");
    }
}

#[test]
fn every_command_has_examples() {
    let home = TempDir::new().unwrap();
    for command in ["timeline", "get", "describe", "logs", "events", "audit", "grep", "show", "ls", "use"] {
        let help = run(&mut typed(home.path(), &format!("{command} --help"))).ok();
        let examples = help.split_once("Examples:\n").unwrap().1.lines();
        for example in examples.map(|line| line.trim().strip_prefix("mustread ").unwrap().split(" > ").next().unwrap())
        {
            // Without its input an example fails, but not over its arguments.
            let output = run(typed(home.path(), example).current_dir(home.path()));
            assert!(!output.stderr.contains("--help"), "{example}: {}", output.stderr);
        }
    }
}
