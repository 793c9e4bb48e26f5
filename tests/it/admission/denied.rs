use crate::admission::*;
use crate::support::*;

const QUOTA: &str =
    r#"pods "web-1" is forbidden: exceeded quota: compute, requested: pods=1, used: pods=4, limited: pods=4"#;

/// The text after "is forbidden", its plugin, and what the title has to name.
const TABLE: [(&str, &str, &str); 17] = [
    (
        "affinity.PodAntiAffinity.RequiredDuringScheduling has TopologyKey rack but only key kubernetes.io/hostname is allowed",
        "LimitPodHardAntiAffinityTopology",
        "rack",
    ),
    (
        r#"unable to validate against any security context constraint: [provider "anyuid": Forbidden: not usable by user or serviceaccount, provider restricted-v2: .containers[0].runAsUser: Invalid value: 0: must be in the ranges: [1000, 1999]]"#,
        "SecurityContextConstraint",
        "allows runAsUser",
    ),
    (
        "unable to validate against any pod security policy: [spec.securityContext.hostPID: Invalid value: true: Host PID is not allowed]",
        "PodSecurityPolicy",
        "hostPID",
    ),
    (
        r#"violates PodSecurity "restricted:latest": privileged (container "main" must not set securityContext.privileged=true)"#,
        "PodSecurity",
        "restricted:latest",
    ),
    (
        "exceeded quota: compute, requested: limits.cpu=2,pods=1, used: limits.cpu=3,pods=4, limited: limits.cpu=4,pods=4",
        "ResourceQuota",
        "compute is used up",
    ),
    ("failed quota: compute: must specify limits.cpu for: main", "ResourceQuota", "compute needs requests or limits"),
    ("status unknown for quota: compute, resources: pods", "ResourceQuota", "compute is not computed"),
    ("insufficient quota to consume: example.com/gpu", "ResourceQuota", "no quota covers"),
    ("maximum cpu usage per Container is 1, but limit is 2", "LimitRanger", "maximum cpu usage per Container"),
    ("[maximum memory usage per Pod is 1Gi.  No limit is specified]", "LimitRanger", "maximum memory usage per Pod"),
    ("cpu max limit to request ratio per Container is 2, but provided ratio is 4.000000", "LimitRanger", "ratio"),
    ("this namespace may not be deleted", "NamespaceLifecycle", "protected"),
    (
        r#"admission webhook "owners.example.com" denied the request: exceeded quota: team, says the webhook"#,
        "ValidatingAdmissionWebhook",
        "owners.example.com",
    ),
    (
        r#"admission webhook "owners.example.com" denied the request without explanation"#,
        "ValidatingAdmissionWebhook",
        "owners.example.com",
    ),
    (
        "ValidatingAdmissionPolicy 'few-ports' with binding 'everywhere' denied request: too many ports",
        "ValidatingAdmissionPolicy",
        "few-ports",
    ),
    (r#"error looking up service account shop/runner: serviceaccount "runner" not found"#, "ServiceAccount", "runner"),
    ("no PriorityClass with name urgent was found", "Priority", "urgent"),
];

fn controller_log(lines: &str) -> Gather {
    Gather::new().control_plane_log("kube-controller-manager", "master-0", lines)
}

#[test]
fn the_founding_case_opens_with_the_plugin() {
    let report = analyze([testdata("cases/admission-denied")]);
    let (first, tests) = (&report.findings()[0], report.of("test-failed"));
    assert_eq!(first, report.only("admission-denied"));
    assert_eq!(first["subject"]["name"], "LimitPodHardAntiAffinityTopology");
    assert!(text(&first["title"]).contains("e2e.example.com/zone"));
    assert!(text(&first["summary"]).contains("seems to be enabled"));
    assert_eq!(names(&first["affected"]), ["apart-1", "apart-2"]);
    assert_eq!(tests.len(), 2);
    assert!(tests.iter().all(|test| is_caused_by(test, first)));
}

#[test]
fn recorded_denials_are_a_root_each() {
    for name in ["admission-1.17.5", "mixed-1.22.4"] {
        let recording = Recording::named(name);
        let (report, truth) = (recording.analyze(), recording.truth("admission"));
        assert_eq!(report.of("admission-denied").len(), 2);
        for denial in items(&truth["denials"]) {
            let of_refusals = report.of("admission-denied").into_iter().chain(report.of("webhook-unreachable"));
            let mut roots =
                of_refusals.filter(|found| names(&found["affected"]).contains(&text(&denial["replicaset"]["name"])));
            let root = roots.next().unwrap();
            assert!(roots.next().is_none() && items(&root["caused_by"]).is_empty());
            assert!(root["subject"]["name"] == denial["plugin"] || root["subject"]["name"] == truth["webhook"]);
            assert_eq!(root["status"], "active");
            assert!(root["rule"] != "admission-denied" || text(&root["summary"]).contains("show the plugin enabled"));
            let failed: Vec<_> = report.of("test-failed").into_iter().filter(|test| is_caused_by(test, root)).collect();
            assert_eq!(failed.len(), 1);
            assert_eq!(names(&failed[0]["affected"]), [text(&denial["direct"]["namespace"])]);
        }
        report.assert_none("access-denied");
    }
}

#[test]
fn every_wording_gives_its_plugin_from_every_source() {
    let errors =
        || TABLE.iter().enumerate().map(|(row, (text, ..))| (row, format!(r#"pods "web-{row}" is forbidden: {text}"#)));
    let logged = |wrap: &dyn Fn(String) -> String| {
        let line = |(row, error)| {
            klog(
                "14:58:00",
                &wrap(format!(r#"sync "shop/web" failed with {error}"#).replace("shop/web", &format!("shop/rs-{row}"))),
            )
        };
        controller_log(&errors().map(line).collect::<String>())
    };
    let objects = |make: &dyn Fn(&str, &str) -> Value| {
        errors().fold(Gather::new(), |gather, (row, error)| gather.object(make(&format!("rs-{row}"), &error)))
    };
    let tests = errors().map(|(row, error)| test_run(&format!("test {row}"), "shop", "", Some(&error)));
    let sources = [
        logged(&|message| message),
        logged(&|message| format!(r#""Unhandled Error" err={message:?} logger="UnhandledError""#)),
        objects(&|owner, error| failed_create("shop", owner, "14:58:00", error)),
        objects(&|owner, error| replica_set("shop", owner, Some(error))),
        Gather::new().test_log(&tests.collect::<String>()),
        Gather::new().audit_log(errors().map(|(row, error)| {
            let mut record = audit_record(&format!("14:58:{row:02}"), "dana", "allow", &error);
            record["objectRef"]["name"] = json!(format!("web-{row}"));
            record
        })),
    ];
    for (source, gather) in sources.iter().enumerate() {
        let report = gather.analyze();
        let denials = report.of("admission-denied");
        // The webhook's two wordings are one reason.
        assert_eq!(denials.len(), TABLE.len() - 1, "source {source}");
        for (row, (_, plugin, named)) in TABLE.iter().enumerate() {
            let found = denials.iter().find(|found| names(&found["affected"]).contains(&&*format!("web-{row}")));
            let found = found.unwrap_or_else(|| panic!("row {row} of source {source}"));
            assert_eq!(found["subject"]["name"], *plugin, "source {source}");
            assert!(text(&found["title"]).contains(named), "{}", found["title"]);
            assert!(source > 3 || names(&found["affected"]).contains(&&*format!("rs-{row}")));
        }
        report.assert_none("access-denied");
    }
}

#[test]
fn event_echoes_name_the_owners_kind() {
    let old = format!(
        r#"Event(v1.ObjectReference{{Kind:"DaemonSet", Namespace:"shop", Name:"agent", UID:"1"}}): type: 'Warning' reason: 'FailedCreate' Error creating: {QUOTA}"#
    );
    let new = format!(
        r#""Event occurred" object="shop/legacy" kind="ReplicationController" type="Warning" reason="FailedCreate" message={:?}"#,
        format!("Error creating: {QUOTA}")
    );
    let sync = format!(r#"sync "shop/legacy" failed with {QUOTA}"#);
    let report = controller_log(&[old, new, sync].map(|line| klog("14:58:00", &line)).concat()).analyze();
    let finding = report.only("admission-denied");
    let kinds: Vec<_> = items(&finding["affected"]).iter().map(|object| text(&object["kind"])).collect();
    assert_eq!(kinds, ["DaemonSet", "Pod", "ReplicationController"]);
    assert_eq!(names(&finding["culprits"]), ["ResourceQuota", "compute"]);
}

#[test]
fn a_condition_keeps_an_old_refusal_active_and_names_the_deployment() {
    let report = Gather::new().object(replica_set("shop", "web-5d", Some(QUOTA))).analyze();
    let finding = report.only("admission-denied");
    assert_eq!((text(&finding["severity"]), text(&finding["status"])), ("warning", "active"));
    assert_eq!(names(&finding["affected"]), ["web", "web-1", "web-5d"]);
    assert!(text(&finding["missing"][0]).contains("start-up lines"));
}

#[test]
fn refusals_that_are_over_are_history() {
    let long_ago = Gather::new().object(failed_create("shop", "web-5d", "13:00:00", QUOTA));
    let satisfied = Gather::new()
        .object(failed_create("shop", "web-5d", "14:58:00", QUOTA))
        .object(replica_set("shop", "web-5d", None));
    let deleted = controller_log(
        &(klog("14:58:00", &format!(r#"sync "shop/web-5d" failed with {QUOTA}"#))
            + &klog("14:59:00", "Namespace has been deleted shop")),
    );
    let fell_silent = controller_log(
        &(klog("14:55:00", &format!(r#"sync "shop/web-5d" failed with {QUOTA}"#))
            + &klog("14:59:00", "something else")),
    );
    let mut success = warning("SuccessfulCreate", ("ReplicaSet", "shop", "web-5d"), "14:58:30", "Created pod: web-2");
    success["type"] = json!("Normal");
    let succeeded = Gather::new().object(failed_create("shop", "web-5d", "14:58:00", QUOTA)).object(success);
    for gather in [long_ago, satisfied, deleted, fell_silent, succeeded] {
        let report = gather.analyze();
        let finding = report.only("admission-denied");
        assert_eq!((text(&finding["severity"]), text(&finding["status"])), ("info", "resolved"));
    }
}

#[test]
fn one_refusal_of_a_person_is_no_alarm() {
    Gather::new().audit_log([audit_record("14:58:00", "dana", "allow", QUOTA)]).analyze().assert_no_alarm();
}

#[test]
fn warnings_terminating_namespaces_and_rbac_are_not_denials() {
    let terminating =
        r#"pods "web-1" is forbidden: unable to create new content in namespace shop because it is being terminated"#;
    let rbac =
        r#"pods is forbidden: User "dana" cannot create resource "pods" in API group "" in the namespace "shop""#;
    let lines = [
        r#"would violate PodSecurity "restricted:latest": privileged"#,
        "Validation failed for ValidatingAdmissionPolicy 'few-ports' with binding 'everywhere': too many ports",
        r#"Failed calling webhook, failing open a.example.com: failed calling webhook "a.example.com": EOF"#,
        terminating,
        rbac,
    ];
    let report = controller_log(&lines.map(|line| every_minute(50..59, line)).concat())
        .object(failed_create("shop", "web-5d", "14:58:00", terminating))
        .object(failed_create("shop", "web-6e", "14:58:00", rbac))
        .audit_log([
            audit_record("14:58:00", "dana", "allow", terminating),
            audit_record("14:58:01", "dana", "forbid", rbac),
        ])
        .analyze();
    report.assert_none("admission-denied");
}

#[test]
fn a_refusal_in_no_known_wording_is_still_told() {
    let report = Gather::new()
        .object(replica_set("shop", "web-5d", Some(r#"pods "web-1" is forbidden: not on Fridays"#)))
        .analyze();
    let finding = report.only("admission-denied");
    assert_eq!((text(&finding["subject"]["name"]), text(&finding["confidence"])), ("unknown", "likely"));
    assert!(text(&finding["title"]).ends_with("not on Fridays"));
}

#[test]
fn what_a_passing_test_provokes_is_ignored() {
    let retries = every_minute(39..41, &format!(r#"sync "quota-12/web" failed with {QUOTA}"#)).repeat(2);
    let run = |failure| {
        controller_log(&retries)
            .test_log(&test_run("fills a quota", "quota-12", &format!("Mar  5 14:39:30.000: INFO: {QUOTA}"), failure))
            .analyze()
    };
    run(None).assert_none("admission-denied");

    let other_reason = run(Some("expected 2 items, got 3"));
    assert!(items(&other_reason.only("test-failed")["caused_by"]).is_empty());
    assert_eq!(other_reason.only("admission-denied")["severity"], "info");

    let waited = run(Some("timed out waiting for the condition"));
    assert!(is_caused_by(waited.only("test-failed"), waited.only("admission-denied")));
}

#[test]
fn an_excerpt_without_a_result_is_enough() {
    let report =
        Gather::empty().test_log(&format!("Mar  5 14:39:30.000: INFO: Unexpected error occurred: {QUOTA}")).analyze();
    assert_eq!(report.only("admission-denied")["severity"], "warning");
}

#[test]
fn start_up_lines_are_read_to_their_end() {
    let summary = |last: &str| {
        let plugins = format!("{}{last}", "example.openshift.io/ValidateSomething,".repeat(60));
        let line = klog(
            "08:00:00",
            &format!("Loaded 61 validating admission controller(s) successfully in the following order: {plugins}."),
        );
        let gather = Gather::new().control_plane_log("kube-apiserver", "master-0", &line).object(replica_set(
            "shop",
            "web-5d",
            Some(QUOTA),
        ));
        text(&gather.analyze().only("admission-denied")["summary"]).to_owned()
    };
    assert!(summary("ResourceQuota").contains("show the plugin enabled"));
    assert!(summary("quota.openshift.io/ClusterResourceQuota").contains("do not list the plugin"));
}

#[test]
fn a_full_quota_names_the_workload_that_takes_most_of_it() {
    let error = "pods \"web-1-a\" is forbidden: exceeded quota: team, requested: requests.memory=2Gi, used: requests.memory=15Gi, limited: requests.memory=16Gi";
    let taking =
        |name, memory| build::ready(name, "10:00:00").with("/spec/containers/0/resources/requests/memory", memory);
    let objects = [replica_set("shop", "web-1", Some(error)), taking("shop/load", "14Gi"), taking("shop/db", "1Gi")];
    let report = Gather::new().object(build::list(objects)).analyze();
    build::assert_says(&report.only("admission-denied")["summary"], "Pod shop/load takes the most, with 14Gi");
}
