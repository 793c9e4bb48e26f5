//! Where the cluster keeps its certificates, what uses them, and who renews them.

use itertools::Itertools;
use rayon::prelude::*;

use super::path;
use super::pod::is_platform;
use super::setting::{self, ROUTE, Setting};
pub use super::x509::Certificate;
use crate::case::{Case, Kind, Object, ObjectRef, Place, kind};
use crate::parse::document::Value;
use crate::time::Time;

pub const SECRET: Kind = Kind::new("", "Secret");
const ADMISSION: &str = "admissionregistration.k8s.io";

/// PEM that stands in the configuration itself: the kind, and the path to it.
const INLINE: [(Kind, &str); 5] = [
    (ROUTE, "spec.tls.certificate"),
    (ROUTE, "spec.tls.destinationCACertificate"),
    (Kind::new(ADMISSION, "MutatingWebhookConfiguration"), "webhooks[*].clientConfig.caBundle"),
    (Kind::new(ADMISSION, "ValidatingWebhookConfiguration"), "webhooks[*].clientConfig.caBundle"),
    (kind::API_SERVICE, "spec.caBundle"),
];
const INJECTED_BY_CLUSTER: [&str; 4] = [
    "service.beta.openshift.io/originating-service-name",
    "service.alpha.openshift.io/originating-service-name",
    "service.beta.openshift.io/inject-cabundle",
    "auth.openshift.io/certificate-not-after",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rotator {
    /// An operator of the platform, the service CA or OLM.
    Cluster,
    CertManager,
    Customer,
    /// The ingress operator makes its CA and default certificate once, for two years.
    Nobody,
}

/// The certificates in one field of a Secret, a ConfigMap or a piece of configuration.
#[derive(Clone)]
pub struct Store<'a> {
    pub object: Object<'a>,
    /// `tls.crt`, `ca-bundle.crt`, `caBundle`.
    pub key: &'a str,
    pub place: Place,
    /// Never empty. A chain has its own certificate first.
    pub certificates: Vec<Certificate>,
    /// The configuration that names it.
    pub settings: Vec<Setting<'a>>,
    pub rotator: Rotator,
}

/// Those of all Secrets but old revisions' copies, of the ConfigMaps that configuration names, and of Routes, webhooks
/// and APIServices. Other ConfigMaps hold the cluster's own copies, or the hundreds of public authorities.
pub fn stores(case: &Case) -> Vec<Store<'_>> {
    let settings = setting::all(case).into_iter().into_group_map_by(|setting| setting.target.clone());
    let bundles = settings.keys().filter(|target| target.kind == "ConfigMap").sorted();
    let secrets = case.objects(SECRET).into_iter().filter(|secret| !is_copy(*secret));
    let holders = secrets.chain(bundles.filter_map(|bundle| case.resolve(bundle))).collect_vec();
    let kept = holders
        .into_par_iter()
        .flat_map_iter(|object| Store::all_in(object, settings.get(&object.reference()).map_or(&[], Vec::as_slice)));
    let mut stores: Vec<Store> = kept.collect();
    for (kind, field) in INLINE {
        let key = field.rsplit('.').next().unwrap_or(field);
        for object in case.objects(kind) {
            let values = path::select(object.body(), field).into_iter().unique_by(|value| value.str());
            stores.extend(values.filter_map(|value| Store::new(object, key, value, &[])));
        }
    }
    stores
}

/// A static pod's numbered copy, or a service account's token with the cluster's CA beside it.
pub fn is_copy(secret: Object) -> bool {
    secret.owner().is_some_and(|owner| owner.name.starts_with("revision-status-"))
        || secret.get("type").str() == "kubernetes.io/service-account-token"
}

impl<'a> Store<'a> {
    /// Those of one Secret or ConfigMap.
    pub fn all_in(object: Object<'a>, settings: &[Setting<'a>]) -> Vec<Store<'a>> {
        object.get("data").entries().filter_map(|(key, value)| Store::new(object, key, value, settings)).collect()
    }

    /// That in one field.
    pub fn new(object: Object<'a>, key: &'a str, value: Value<'a>, settings: &[Setting<'a>]) -> Option<Store<'a>> {
        let certificates = Some(Certificate::all_in(value.str())).filter(|found| !found.is_empty())?;
        let rotator = rotator(object, !settings.is_empty());
        Some(Store { object, key, place: object.place_of(value), certificates, settings: settings.to_vec(), rotator })
    }

    /// Whether these are authorities that something trusts, and not a chain that something presents.
    pub fn is_bundle(&self) -> bool {
        !matches!(self.key, "tls.crt" | "certificate")
            && (self.object.kind != SECRET || self.certificates[0].is_authority)
    }

    /// The one whose end makes the whole useless: the first of a chain to end, or the last of a bundle.
    pub fn decisive(&self) -> &Certificate {
        let ends = |certificate: &&Certificate| certificate.ends;
        let all = self.certificates.iter();
        if self.is_bundle() { all.max_by_key(ends) } else { all.min_by_key(ends) }.unwrap_or(&self.certificates[0])
    }

    pub fn ends(&self) -> Time {
        self.decisive().ends
    }

    /// The configuration that names it, the Service that it was issued for, and the workloads that mount it.
    pub fn users(&self, case: &Case) -> Vec<ObjectRef> {
        let (namespace, name) = (self.object.namespace(), self.object.name());
        let service = INJECTED_BY_CLUSTER[..2].iter().map(|key| self.object.annotation(key).str());
        let service = service.filter(|it| !it.is_empty()).map(|it| ObjectRef::new("Service", namespace, it));
        let mounts = |pod: &Object| {
            path::select(pod.body(), "spec.volumes.secret.secretName").iter().any(|secret| secret.str() == name)
        };
        let pods = if self.object.kind == SECRET { case.objects_in(kind::POD, namespace) } else { Vec::new() };
        let workloads = pods.into_iter().filter(mounts).map(Object::workload);
        self.settings
            .iter()
            .map(|setting| setting.config.reference())
            .chain(service)
            .chain(workloads)
            .unique()
            .collect()
    }
}

/// Who renews what a Secret, a ConfigMap or a piece of configuration holds.
pub fn rotator(object: Object, is_configured: bool) -> Rotator {
    let has = |annotation: &&str| object.annotation(annotation).exists();
    let is_olm = object.label("olm.managed").exists() || object.label("olm.owner").exists();
    let is_generated = match object.namespace() {
        "openshift-ingress" => object.name().starts_with("router-certs-") && object.owner().is_some(),
        namespace => namespace == "openshift-ingress-operator" && object.name() == "router-ca",
    };
    match () {
        _ if ["cert-manager.io/certificate-name", "cert-manager.io/inject-ca-from"].iter().any(has) => {
            Rotator::CertManager
        }
        _ if is_generated => Rotator::Nobody,
        _ if is_olm || INJECTED_BY_CLUSTER.iter().any(has) => Rotator::Cluster,
        _ if is_configured || object.kind == ROUTE => Rotator::Customer,
        // These two hold what administrators put there.
        _ if matches!(object.namespace(), "openshift-config" | "openshift-ingress") => Rotator::Customer,
        _ if is_platform(object.namespace()) || object.name().ends_with(".openshift.io") => Rotator::Cluster,
        _ => Rotator::Customer,
    }
}

impl Rotator {
    /// A clause: `the cluster rotates it`.
    pub fn told(self) -> &'static str {
        match self {
            Rotator::Cluster => "the cluster rotates it",
            Rotator::CertManager => "cert-manager renews it",
            Rotator::Customer => "the cluster does not rotate it: its owner must renew it",
            Rotator::Nobody => "the ingress operator made it and does not rotate it",
        }
    }
}
