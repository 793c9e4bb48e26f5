//! The objects that add APIs: CRDs and APIServices.

use crate::case::{Case, Object, kind};
use crate::parse::document::Value;
use crate::wording::plural;

/// The kinds that are known without a CRD: the words of each line of the table.
pub fn built_in_kinds() -> impl Iterator<Item = std::str::SplitWhitespace<'static>> {
    include_str!("resources.txt").lines().filter(|line| !line.starts_with('#')).map(str::split_whitespace)
}

/// The kind of a resource as an audit log names it. Where nothing knows it, the usual convention is undone.
pub fn kind_of_resource(case: &Case, group: &str, resource: &str) -> String {
    let resource = if group == "project.openshift.io" { "namespaces" } else { resource };
    let built_in =
        built_in_kinds().find_map(|mut words| Some(words.next()?).filter(|_| words.nth(1) == Some(resource)));
    let gathered = || case.kinds().map(|kind| kind.name).find(|kind| plural(&kind.to_lowercase()) == resource);
    let defined = || Some(case.object(kind::CRD, "", &format!("{resource}.{group}"))?.get("spec.names.kind").str());
    built_in.or_else(gathered).or_else(defined).map_or_else(
        || {
            let stem = resource.strip_suffix("ies").map(|stem| format!("{stem}y"));
            heck::AsUpperCamelCase(stem.as_deref().unwrap_or(resource.strip_suffix('s').unwrap_or(resource)))
                .to_string()
        },
        str::to_owned,
    )
}

/// The CRD that serves a kind, if it was gathered.
fn crd_of<'a>(case: &'a Case, group: &str, kind: &str) -> Option<Object<'a>> {
    let of_group = |crd: &Object| crd.name().split_once('.').is_some_and(|(_, rest)| rest == group);
    case.unparsed_objects(kind::CRD).into_iter().filter(of_group).find(|crd| crd.get("spec.names.kind").str() == kind)
}

/// The name of a kind's CRD. Errors give only the kind, so without the CRD its plural follows the usual convention.
pub fn crd_name(case: &Case, group: &str, kind: &str) -> String {
    let guess = || format!("{}.{group}", plural(&kind.to_lowercase()));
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
