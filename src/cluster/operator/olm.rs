//! The objects with which OLM installs an operator.

use crate::case::{Case, Kind, Object, ObjectRef};

const GROUP: &str = "operators.coreos.com";
pub const CATALOG: Kind = Kind::new(GROUP, "CatalogSource");
pub const OPERATOR_GROUP: Kind = Kind::new(GROUP, "OperatorGroup");
pub const PLAN: Kind = Kind::new(GROUP, "InstallPlan");
pub const SUBSCRIPTION: Kind = Kind::new(GROUP, "Subscription");
pub const VERSION: Kind = Kind::new(GROUP, "ClusterServiceVersion");

/// The ClusterServiceVersions, without the copies that OLM puts in every namespace which they watch.
pub fn versions(case: &Case) -> Vec<Object<'_>> {
    let is_copy = |it: &Object| it.label("olm.copiedFrom").exists() || it.get("status.reason").str() == "Copied";
    case.objects(VERSION).into_iter().filter(|version| !is_copy(version)).collect()
}

/// The plan that a Subscription follows now. Earlier ones are kept, failed or not.
pub fn plan_of<'a>(case: &'a Case, subscription: Object) -> Option<Object<'a>> {
    case.object(PLAN, subscription.namespace(), subscription.get("status.installPlanRef.name").str())
}

pub fn catalog_of(subscription: Object) -> ObjectRef {
    let [namespace, name] = ["spec.sourceNamespace", "spec.source"].map(|path| subscription.get(path).str());
    ObjectRef::new(CATALOG.name, namespace, name)
}
