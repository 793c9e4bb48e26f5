//! From a rejected certificate to the Secret, bundle or setting where it can be put right.

use std::cell::OnceCell;

use super::rejection::{Owner, Problem, Rejection};
use crate::cluster::certificate::{self, Certificate, Rotator, Store};
use crate::cluster::setting::{self, INGRESS_CONTROLLER, Setting, Use, host_of};
use crate::cluster::webhook::Webhooks;
use crate::cluster::x509::covers;
use crate::rules::prelude::*;

#[derive(Clone)]
pub struct Source<'a> {
    /// The Secret or ConfigMap, or the configuration that lacks one.
    pub reference: ObjectRef,
    /// `the default certificate of IngressController default`. Empty where no configuration names it.
    pub role: String,
    /// That configuration, and its line.
    pub config: Option<(ObjectRef, Place)>,
    /// None if it was not gathered, or cannot be read.
    pub store: Option<Store<'a>>,
    /// Whether it holds what the caller trusts, and not what the server shows.
    pub is_trust: bool,
}

pub struct Sources<'a> {
    case: &'a Case,
    settings: Vec<Setting<'a>>,
    /// Decoding them all is the last resort.
    stores: OnceCell<Vec<Store<'a>>>,
}

impl<'a> Source<'a> {
    fn of_setting(case: &'a Case, setting: &Setting<'a>) -> Source<'a> {
        let stores = case.resolve(&setting.target).map(|object| Store::all_in(object, std::slice::from_ref(setting)));
        Source {
            reference: setting.target.clone(),
            role: setting.role.clone(),
            config: Some((setting.config.reference(), setting.place)),
            store: stores.into_iter().flatten().min_by_key(Store::is_bundle),
            is_trust: setting.usage == Use::Trust,
        }
    }

    fn of_store(store: Store<'a>) -> Source<'a> {
        let (reference, is_trust) = (store.object.reference(), store.is_bundle());
        let role = store.settings.first().map(|setting| setting.role.clone()).unwrap_or_default();
        let config = store.settings.first().map(|setting| (setting.config.reference(), setting.place));
        Source { reference, role, config, store: Some(store), is_trust }
    }

    /// Configuration that names no bundle, so that only public authorities are trusted.
    fn without_bundle(config: Object, place: Place) -> Source<'a> {
        let reference = config.reference();
        Source { config: Some((reference.clone(), place)), reference, role: String::new(), store: None, is_trust: true }
    }

    pub fn rotator(&self) -> Rotator {
        let by_name =
            if self.reference.name.starts_with("router-certs-") { Rotator::Nobody } else { Rotator::Customer };
        self.store.as_ref().map_or(by_name, |store| store.rotator)
    }

    pub fn certificates(&self) -> &[Certificate] {
        self.store.as_ref().map_or(&[], |store| &store.certificates)
    }

    pub fn is_of_ingress(&self) -> bool {
        self.config.as_ref().is_some_and(|(config, _)| config.kind == INGRESS_CONTROLLER.name)
    }
}

impl<'a> Sources<'a> {
    pub fn new(case: &'a Case) -> Sources<'a> {
        Sources { case, settings: setting::all(case), stores: OnceCell::new() }
    }

    pub fn of(&self, rejection: &Rejection) -> Option<Source<'a>> {
        let is_untrusted = rejection.problem == Problem::Untrusted;
        let by_name = match &rejection.owner {
            Owner::Provider(name) => self.of_provider(name).filter(|_| is_untrusted),
            _ if rejection.service.is_some() => rejection.service.as_ref().and_then(|it| self.of_service(it)),
            Owner::Host(host) => {
                self.serving(host_of(host)).or_else(|| self.of_proxy(rejection).filter(|_| is_untrusted))
            }
            _ => None,
        };
        // The second at which it ended tells a certificate better than any name.
        let Some((_, limit)) = rejection.times.filter(|_| rejection.problem == Problem::Expired) else {
            return by_name;
        };
        let ends_then = |all: &[Certificate]| all.iter().any(|certificate| certificate.ends == limit);
        if by_name.as_ref().is_some_and(|source| source.store.is_none() || ends_then(source.certificates())) {
            return by_name;
        }
        let stores = self.stores.get_or_init(|| certificate::stores(self.case));
        let ending = stores.iter().filter(|store| store.ends() == limit).unique_by(|store| store.decisive());
        ending.exactly_one().ok().cloned().map(Source::of_store).or(by_name)
    }

    /// The certificates with which the platform itself answers clients.
    pub fn of_platform(&self) -> impl Iterator<Item = Source<'a>> {
        let is_own = |it: &&Setting| it.usage == Use::Serving && is_platform(it.target.namespace());
        let configured = self.settings.iter().filter(is_own).map(|it| Source::of_setting(self.case, it));
        configured.chain(self.case.objects(INGRESS_CONTROLLER).into_iter().filter_map(|it| self.generated(it)))
    }

    /// The authorities by which the caller judges a certificate that the cluster keeps.
    pub fn trust_for(&self, rejection: &Rejection, served: &Source) -> Option<Source<'a>> {
        let Owner::Webhook(name) = &rejection.owner else {
            return self.cluster_trust().filter(|_| served.is_of_ingress());
        };
        let webhook = Webhooks::new(self.case).named(name)?;
        Store::new(webhook.configuration, "caBundle", webhook.entry.get("clientConfig.caBundle"), &[])
            .map(Source::of_store)
    }

    fn of_provider(&self, name: &str) -> Option<Source<'a>> {
        let provider = setting::providers(self.case).into_iter().find(|provider| provider.name() == name)?;
        let bundle = provider.settings().find(|setting| setting.usage == Use::Trust);
        Some(
            bundle.map_or(Source::without_bundle(provider.oauth, provider.place()), |it| {
                Source::of_setting(self.case, &it)
            }),
        )
    }

    fn of_service(&self, service: &ObjectRef) -> Option<Source<'a>> {
        let (namespace, host) = (service.namespace(), format!("{}.{}.svc", service.name, service.namespace()));
        let selected = Service::new(self.case, service.clone()).pods.unwrap_or_default();
        let volumes = selected.iter().flat_map(|pod| pod.get("spec.volumes").items());
        let mounted: BTreeSet<_> = volumes.map(|volume| volume.get("secret.secretName").str()).collect();
        let secrets = self.case.objects_in(certificate::SECRET, namespace).into_iter();
        let chains = secrets.flat_map(|secret| Store::all_in(secret, &[])).filter(|store| !store.is_bundle());
        let fit = |store: &Store| (store.certificates[0].is_valid_for(&host), mounted.contains(store.object.name()));
        let fitting = chains.filter(|store| fit(store) != (false, false)).max_set_by_key(fit);
        fitting.into_iter().exactly_one().ok().map(Source::of_store)
    }

    /// A setting for the very host goes before a route's own certificate, and that before a wildcard.
    fn serving(&self, host: &str) -> Option<Source<'a>> {
        let serving = || self.settings.iter().filter(|setting| setting.usage == Use::Serving);
        let of = |setting| Source::of_setting(self.case, setting);
        let exact = serving().find(|setting| setting.hosts.iter().any(|name| name == host)).map(of);
        let unnamed = || {
            let mut sources = serving().filter(|setting| setting.hosts.is_empty()).map(of);
            sources.find(|source| source.certificates().first().is_some_and(|it| it.is_valid_for(host)))
        };
        let route = self.case.objects(setting::ROUTE).into_iter().find(|route| route.get("spec.host").str() == host);
        let inline = route.and_then(|route| Store::new(route, "certificate", route.get("spec.tls.certificate"), &[]));
        // The OAuth server's route is passed through too, but it shows a copy of the default certificate.
        let is_own = route
            .is_some_and(|it| it.get("spec.tls.termination").str() == "passthrough" && !is_platform(it.namespace()));
        let wildcard = || {
            let configured = serving().find(|setting| setting.hosts.iter().any(|name| covers(name, host))).map(of);
            let is_for_host = |it: &Object| covers(&format!("*.{}", it.get("status.domain").str()), host);
            configured.or_else(|| self.generated(self.case.objects(INGRESS_CONTROLLER).into_iter().find(is_for_host)?))
        };
        exact.or(inline.map(Source::of_store)).or_else(|| (!is_own).then(wildcard)?).or_else(unnamed)
    }

    /// The certificate that the ingress operator makes for a controller which names none.
    fn generated(&self, controller: Object<'a>) -> Option<Source<'a>> {
        let reference = ObjectRef::new("Secret", "openshift-ingress", &format!("router-certs-{}", controller.name()));
        let store = self.case.resolve(&reference).and_then(|secret| Store::all_in(secret, &[]).into_iter().next());
        let role = format!("the default certificate of IngressController {}", controller.name());
        let config = Some((controller.reference(), controller.place()));
        (!controller.get("spec.defaultCertificate").exists()).then_some(Source {
            reference,
            role,
            config,
            store,
            is_trust: false,
        })
    }

    /// A proxy that inspects TLS signs for every outside host.
    fn of_proxy(&self, rejection: &Rejection) -> Option<Source<'a>> {
        let (proxy, host) = (self.case.object(setting::PROXY, "", "cluster")?, host_of(rejection.host()?));
        let exceptions =
            ["spec.noProxy", "status.noProxy"].into_iter().flat_map(|path| proxy.get(path).str().split(','));
        let is_direct = exceptions.filter(|it| !it.is_empty()).any(|it| host.ends_with(it.trim()));
        let is_outside = host.contains('.') && host.parse::<std::net::IpAddr>().is_err() && !is_direct;
        let uses_it = rejection.victim.as_ref().is_some_and(|it| it.namespace.as_deref().is_none_or(is_platform));
        self.cluster_trust().filter(|_| is_outside && uses_it && !proxy.get("spec.httpsProxy").str().is_empty())
    }

    fn cluster_trust(&self) -> Option<Source<'a>> {
        let proxy = self.case.object(setting::PROXY, "", "cluster")?;
        let bundle = self.settings.iter().find(|setting| setting.config.kind == setting::PROXY);
        Some(bundle.map_or(Source::without_bundle(proxy, proxy.cite("spec.trustedCA")), |it| {
            Source::of_setting(self.case, it)
        }))
    }
}
