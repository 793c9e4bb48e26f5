//! The objects that add APIs: CRDs and APIServices.

use crate::case::{Case, Object, kind};
use crate::parse::document::Value;

/// The CRD that serves a kind, if it was gathered.
fn crd_of<'a>(case: &'a Case, group: &str, kind: &str) -> Option<Object<'a>> {
    let of_group = |crd: &Object| crd.name().split_once('.').is_some_and(|(_, rest)| rest == group);
    case.unparsed_objects(kind::CRD).into_iter().filter(of_group).find(|crd| crd.get("spec.names.kind").str() == kind)
}

/// The name of a kind's CRD. Errors give only the kind, so without the CRD its plural follows the usual convention.
pub fn crd_name(case: &Case, group: &str, kind: &str) -> String {
    let guess = || format!("{}.{group}", crate::wording::plural(&kind.to_lowercase()));
    crd_of(case, group, kind).map_or_else(guess, |crd| crd.name().to_owned())
}

/// `metrics.k8s.io/v1beta1` as its APIService is named: `v1beta1.metrics.k8s.io`.
pub fn api_service_name(group_version: &str) -> String {
    group_version.split_once('/').map_or(format!("{group_version}."), |(group, version)| format!("{version}.{group}"))
}

/// A CRD's conversion webhook, in `v1` or `v1beta1`.
pub fn client_config(crd: Object<'_>) -> Option<Value<'_>> {
    let paths = ["spec.conversion.webhook.clientConfig", "spec.conversion.webhookClientConfig"];
    paths.into_iter().map(|path| crd.get(path)).find(|config| config.exists())
}
