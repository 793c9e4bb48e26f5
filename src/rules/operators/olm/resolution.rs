use super::CAUTION;
use crate::cluster::operator::olm;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "olm-resolution-failed",
    summary: "An operator's Subscription cannot be resolved, so it is neither installed nor updated.",
    explanation: "\
Fires on a Subscription whose `ResolutionFailed` condition is True. OLM resolves a namespace's Subscriptions together, \
so one bad one fails them all, and they are one finding. It names the Subscription, the version or the catalog that the \
error is about, and is linked to `olm-catalog-unhealthy` where that catalog is down. \
A catalog that the error names and that no longer exists is one finding above them all.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { #[tables("resolution-error")] Unresolvable: "no set of versions fits", DeletedCatalog: "OLM remembers a deleted catalog" }

fn check(case: &Case) -> Vec<Finding> {
    let failed = case.objects(olm::SUBSCRIPTION).into_iter().filter(|it| it.is("ResolutionFailed"));
    let by_namespace = group_by(failed, |it| it.namespace());
    let findings = by_namespace.iter().filter_map(|(home, all)| finding(case, home, all)).collect_vec();
    let named = findings.iter().flat_map(|it| it.culprits.iter().map(|culprit| (culprit, it.evidence[0])));
    let deleted = named.filter(|(it, _)| it.kind == olm::CATALOG.name && is_deleted(case, it)).unique_by(|(it, _)| *it);
    let stale = deleted.map(|(catalog, place)| stale(catalog, place)).collect_vec();
    stale.into_iter().chain(findings).collect()
}

/// A gather has a file for each catalog, and no list of them.
fn is_deleted(case: &Case, catalog: &ObjectRef) -> bool {
    case.lacks(catalog)
        || (case.resolve(catalog).is_none() && !case.objects_in(olm::CATALOG, catalog.namespace()).is_empty())
}

fn stale(catalog: &ObjectRef, place: Place) -> Finding {
    let title = format!("OLM still asks {}, which no longer exists", catalog.told());
    let mut finding = Finding::new(RULE.name, catalog.clone(), title, place);
    finding.because(Why::DeletedCatalog);
    finding.confidence = Confidence::Likely;
    finding.say("The catalog operator has kept it in its cache, and fails every Subscription that could see it.");
    finding.breaks(Need::Serves, [catalog.clone()]);
    finding.advise(
        "Restart the catalog operator: `oc delete pod -n openshift-operator-lifecycle-manager -l app=catalog-operator`",
    );
    finding.advise(CAUTION);
    finding
}

fn finding(case: &Case, namespace: &str, subscriptions: &[Object]) -> Option<Finding> {
    let condition = subscriptions.first()?.condition("ResolutionFailed")?;
    let known = case.read("resolution-error", condition.message).unwrap_or_default();
    let reason = Reason::read(&known).unwrap_or(Why::Unresolvable.into());
    let title = format!("Operators in {namespace} can be neither installed nor updated: {reason}");
    let mut finding = Finding::new(RULE.name, ObjectRef::global("Namespace", namespace), title, condition.place());
    finding.because(reason);
    finding.tell_stated("resolution-failed", condition.since, "Resolution began to fail", condition.place());
    let names = list(subscriptions.iter().map(|it| it.name()), TOLD);
    finding.say(format!("OLM finds no versions for {names}. It says \"{}\".", abridged(condition.message)));
    finding.affected = subscriptions.iter().map(|it| it.reference()).collect();
    finding.breaks(Need::Runs, finding.affected.clone());
    let faulty = subscriptions.iter().find(|it| it.name() == known.get("subscription"));
    if let Some(faulty) = faulty {
        let value = faulty.get(known.get("field"));
        finding.say(format!("Subscription {} has {} set to {}.", faulty.name(), known.get("field"), value.str()));
        finding.cite([faulty.place_of(value)]);
        finding.accuse([faulty.reference()]);
    }
    let orphan = given(known.get("version")).map(|name| ObjectRef::new(olm::VERSION.name, namespace, name));
    let silent =
        given(known.get("catalog")).map(|name| ObjectRef::new(olm::CATALOG.name, known.get("namespace"), name));
    let catalogs = match (&silent, faulty) {
        (Some(silent), _) => vec![silent.clone()],
        _ if orphan.is_some() => Vec::new(),
        (_, Some(faulty)) => vec![olm::catalog_of(*faulty)],
        _ => subscriptions.iter().map(|it| olm::catalog_of(*it)).unique().collect(),
    };
    let is_stale = silent.as_ref().is_some_and(|catalog| is_deleted(case, catalog));
    finding.accuse(orphan.into_iter().chain(silent));
    for catalog in catalogs {
        if case.lacks(&catalog) {
            finding.say(format!("{} does not exist.", catalog.told()));
        }
        finding.needed([Need::Serves, Need::Admitted], catalog, case.now());
    }
    let advice = given(known.get("advice")).unwrap_or("Find in the whole message which constraints conflict");
    let advice = if is_stale { "Check that it resolves once OLM has forgotten the catalog" } else { advice };
    finding.advise(format!("{advice}: {}", command("describe", &faulty.or(subscriptions.first())?.reference())));
    finding.advise(CAUTION);
    Some(finding)
}
