use serde_json::{Value, json};

use crate::controllers::build::*;
use crate::support::{Gather, Recording, is_caused_by};

const RULE: &str = "crd-conversion-failing";
pub const CRD: &str = "octopi.zoo.example.com";
pub const ERROR: &str = "conversion webhook for zoo.example.com/v1alpha1, Kind=Octopus failed: Post \"https://keeper.shop.svc:443/convert?timeout=30s\": service \"keeper\" not found";

pub fn crd() -> Value {
    let spec = json!({
        "names": {"kind": "Octopus"}, "versions": [{"name": "v1alpha1"}, {"name": "v1"}],
        "conversion": {"strategy": "Webhook", "webhook": {"clientConfig": {"service": {"namespace": "shop", "name": "keeper"}}}},
    });
    object_with("apiextensions.k8s.io/v1", "CustomResourceDefinition", CRD, json!({"spec": spec}))
}

pub fn without_services(gather: Gather) -> Gather {
    listed(gather, "shop", "core/services", "v1", "Service", &[])
}

#[test]
fn from_1_32_the_crd_is_reported_and_no_stall() {
    let recording = Recording::named("gc-stall-1.34.3");
    let report = recording.analyze();
    assert_eq!(report.only(RULE)["subject"]["name"], recording.truth("gc-stall")["crd"]);
    assert_says(&report.only(RULE)["ruled_out"], "Garbage collection has not stopped");
    report.assert_none("garbage-collector-stalled");
}

#[test]
fn an_error_that_gives_only_the_kind_is_joined_to_the_crd_and_its_service() {
    let structured =
        format!("\"Failed to watch\" err={:?} type=\"*v1.PartialObjectMetadata\"", format!("failed to list: {ERROR}"));
    for message in [format!("Failed to list *v1.PartialObjectMetadata: {ERROR}"), structured] {
        let report = with(controller_log(&repeated(600, 0, &message)), [crd()]).analyze();
        let finding = report.only(RULE);
        assert_eq!((verdict(finding), &finding["subject"]["name"]), (("warning", "active"), &json!(CRD)));
        assert_says(&finding["title"], "its Service does not exist");
        assert_says(&finding["summary"], "Service shop/keeper");
    }
}

#[test]
fn the_api_servers_log_gives_the_plural_when_the_crd_was_not_gathered() {
    let messages = [
        format!("cacher ({CRD}): unexpected ListAndWatch error: failed to list: {ERROR}; reinitializing..."),
        format!("unexpected ListAndWatch error: storage/cacher.go:/zoo.example.com/octopi: Failed to list: {ERROR}"),
        format!("unexpected ListAndWatch error: calling to conversion webhook failed for {CRD}: connection refused"),
    ];
    for message in messages {
        let report = Gather::new().control_plane_log("kube-apiserver", "cp-0", &repeated(600, 0, &message)).analyze();
        assert_eq!(report.only(RULE)["subject"]["name"], CRD, "{message}");
    }
}

#[test]
fn errors_past_the_indexs_cap_are_still_one_spell() {
    let report = controller_log(&repeated(6 * 3600, 0, ERROR)).analyze();
    let step = crate::support::step(report.only(RULE), "conversion-failed");
    assert_eq!((&step["at"], &step["count"]), (&json!(at("09:00:00")), &json!(721)));
}

#[test]
fn objects_alone_show_a_missing_service_but_only_if_services_were_gathered() {
    assert_eq!(without_services(with(Gather::new(), [crd()])).analyze().only(RULE)["confidence"], "likely");
    with(Gather::new(), [crd()]).analyze().assert_none(RULE);
}

#[test]
fn a_webhook_that_restarts_is_no_fault_and_one_that_recovered_is_history() {
    controller_log(&(repeated(600, 570, ERROR) + &still_logging())).analyze().assert_none(RULE);
    let report = controller_log(&(repeated(900, 600, ERROR) + &still_logging())).analyze();
    assert_eq!(verdict(report.only(RULE)), ("info", "resolved"));
}

#[test]
fn it_is_the_cause_of_a_namespace_that_cannot_be_emptied() {
    let message = format!("Failed to delete all resource types, 1 remaining: {ERROR}");
    let failure = json!({"type": "NamespaceDeletionContentFailure", "status": "True", "message": message, "lastTransitionTime": at("14:30:05")});
    let more = json!({"metadata": {"deletionTimestamp": at("14:30:00")}, "status": {"phase": "Terminating", "conditions": [failure]}});
    let report = with(Gather::new(), [object_with("v1", "Namespace", "aquarium", more)]).analyze();
    assert!(is_caused_by(report.only("namespace-stuck"), report.only(RULE)));
}
