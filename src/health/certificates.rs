//! Every certificate by its end date, and the signing requests that wait.

use itertools::Itertools;
use rayon::prelude::*;

use super::check::{Flaw, moment};
use super::{Exam, Outcome, Part};
use crate::case::{Case, Kind, ObjectRef, kind};
use crate::cluster::certificate::{self, Certificate, Rotator, Store};
use crate::cluster::pod::is_platform;
use crate::time::Span;
use crate::wording::{after, count, list, none_of};

const CONFIG_MAP: Kind = Kind::new("", "ConfigMap");
/// Time enough to order and install one by hand.
const NOTICE: Span = Span::hours(30 * 24);
/// An update can take days, and must not run into the end of a certificate.
const IMMINENT: Span = Span::hours(7 * 24);
/// What rotates by itself does so by four fifths of its life.
const OVERDUE_PERCENT: i64 = 90;
/// The approver takes seconds.
const UNAPPROVED: Span = Span::minutes(5);
/// Where the cluster keeps the bundles that it copies elsewhere.
const BUNDLE_HOMES: [&str; 2] = ["openshift-config", "openshift-config-managed"];
/// A larger bundle is the public authorities, which are not the cluster's to renew.
const MOST_IN_BUNDLE: usize = 50;

pub(super) fn examine(exam: &Exam, part: &mut Part) {
    let (case, stores) = (exam.case, certificate::stores(exam.case));
    if let Some(next) = stores.iter().min_by_key(|store| (store.rotator == Rotator::Cluster, store.ends())) {
        let (ending, ended): (Vec<_>, Vec<_>) =
            stores.iter().filter(|store| !is_leftover(store)).partition(|store| store.ends() > case.now());
        let well = format!("Nothing has expired in {}", count(stores.len(), "certificate store"));
        part.judge("certificate-expired", (well, next.place), ended.iter().map(|it| expired(case, it)))
            .fix("Renew it, or delete it if nothing uses it.");
        let well = match next.rotator {
            Rotator::Cluster => "All rotate by themselves, and none is overdue".to_owned(),
            _ => format!(
                "No rotation is overdue; of the others, {} ends first, on {}",
                next.object.reference().told(),
                next.ends().format("%F")
            ),
        };
        part.judge("certificate-expiring", (well, next.place), ending.iter().filter_map(|it| expiring(exam, it)))
            .fix("Renew it. For one that rotates by itself, find why its operator has not done so.");
        part.when_well = Some("None expiring".to_owned());
    } else {
        part.unknown("certificate-expired", "No certificates were collected");
    }
    requests(case, part);
    table(case, part, stores);
}

/// The cluster never renews these, and nothing needs them after the install or between two profiles.
fn is_leftover(store: &Store) -> bool {
    let name = store.object.name();
    store.rotator == Rotator::Cluster && (name.ends_with("-bootstrap") || name == "pprof-cert")
}

fn told(store: &Store, users: &[ObjectRef], what: String) -> String {
    let users = after("; it is used by ", list(users.iter().map(ObjectRef::told), 3));
    format!(
        "{} in {} {what}; {}{users}",
        store.decisive().subject,
        store.object.reference().told(),
        store.rotator.told()
    )
}

/// The platform stands or falls with its own. An application's certificate, or one left lying about, is a warning.
fn is_vital(store: &Store, users: &[ObjectRef]) -> bool {
    let namespace = store.object.namespace();
    let is_used = !users.is_empty() || store.rotator != Rotator::Customer || namespace.is_empty();
    is_used && (is_platform(namespace) || namespace.is_empty())
}

fn expired(case: &Case, store: &Store) -> Flaw {
    let users = store.users(case);
    let outcome =
        Outcome::failing_if(is_vital(store, &users) || !users.is_empty() || store.object.kind.name == "Route");
    let text = told(store, &users, store.ends().format("expired on %F %T"));
    Flaw::new(outcome, store.object.reference(), "expired", store.place).saying(text)
}

fn expiring(exam: &Exam, store: &Store) -> Option<Flaw> {
    let (Certificate { begins, ends, .. }, now) = (store.decisive(), exam.case.now());
    let is_due = match store.rotator {
        Rotator::Cluster | Rotator::CertManager => (now - *begins).0 > (*ends - *begins).0 / 100 * OVERDUE_PERCENT,
        Rotator::Customer | Rotator::Nobody => true,
    };
    (is_due && *ends - now < NOTICE).then_some(())?;
    let users = store.users(exam.case);
    let outcome = if *ends - now < IMMINENT && is_vital(store, &users) { exam.blocker() } else { Outcome::Warn };
    let text = told(store, &users, format!("ends in {}, on {}", *ends - now, ends.format("%F %T")));
    Some(Flaw::new(outcome, store.object.reference(), "expiring", store.place).saying(text))
}

fn requests(case: &Case, part: &mut Part) {
    let requests = case.objects(kind::CSR);
    let Some(first) = requests.first() else { return };
    let is_old = |created| case.now() - created > UNAPPROVED;
    let pending = requests.iter().filter(|it| it.conditions().next().is_none() && it.created().is_some_and(is_old));
    let pending = pending.map(|it| {
        Flaw::at(Outcome::Warn, *it, "pending", "spec.username")
            .because(&after("asked for by ", it.get("spec.username").str()))
    });
    let well = format!("{} waits for approval", none_of(requests.len(), "signing request"));
    part.judge("csr-pending", (well, first.place()), pending)
        .fix("Check that each comes from a node of this cluster before you approve it.");
}

/// Each certificate once, at the first place that holds it. A bundle keeps old authorities, so only the certificate
/// that decides a store carries its result.
fn table<'a>(case: &'a Case, part: &mut Part, mut stores: Vec<Store<'a>>) {
    let maps = BUNDLE_HOMES.iter().flat_map(|namespace| case.objects_in(CONFIG_MAP, namespace)).collect_vec();
    let bundles: Vec<_> = maps.into_par_iter().flat_map_iter(|map| Store::all_in(map, &[])).collect();
    stores.extend(bundles.into_iter().filter(|bundle| bundle.certificates.len() <= MOST_IN_BUNDLE));
    let held = stores.iter().flat_map(|store| store.certificates.iter().map(move |certificate| (certificate, store)));
    let by_certificate = held.into_group_map().into_iter();
    let by_end =
        by_certificate.sorted_by_key(|(it, stores)| (it.ends, &it.subject, it.begins, stores[0].place)).collect_vec();
    let row = |(certificate, holders): &(&Certificate, Vec<&Store>)| {
        let is_own = |store: &&&Store| !store.is_bundle() && store.certificates[0] == **certificate;
        let store = holders.iter().find(is_own).unwrap_or(&holders[0]);
        let left = certificate.ends - case.now();
        let left = if left.0 > 0 { left.to_string() } else { "expired".to_owned() };
        let held = format!(
            "{} {}{}",
            store.object.reference().told(),
            store.key,
            if holders.len() > 1 { format!(" (+{})", holders.len() - 1) } else { String::new() }
        );
        let renewer = match store.rotator {
            Rotator::Cluster => "cluster",
            Rotator::CertManager => "cert-manager",
            Rotator::Customer => "its owner",
            Rotator::Nobody => "nobody",
        };
        let users = list(store.users(case).iter().map(ObjectRef::told), 2);
        let subject = if store.decisive() == *certificate { store.object.reference() } else { ObjectRef::default() };
        part.row(
            &subject,
            store.place,
            [&moment(certificate.ends), &left, &renewer, &held, &certificate.subject, &users],
        )
    };
    let rows = by_end.par_iter().map(row).collect();
    part.table("Certificates by end date", "Ends | Left | Renewed by | Held in | Subject | Used by", rows);
}
