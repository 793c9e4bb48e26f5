//! The Secrets and ConfigMaps that the cluster's configuration names, as a table.

use super::path;
use crate::case::{Case, Kind, Object, ObjectRef, Place};
use crate::parse::document::Value;

pub const API_SERVER: Kind = Kind::new("config.openshift.io", "APIServer");
pub const IMAGE: Kind = Kind::new("config.openshift.io", "Image");
pub const INGRESS: Kind = Kind::new("config.openshift.io", "Ingress");
pub const INGRESS_CONTROLLER: Kind = Kind::new("operator.openshift.io", "IngressController");
pub const OAUTH: Kind = Kind::new("config.openshift.io", "OAuth");
pub const PROXY: Kind = Kind::new("config.openshift.io", "Proxy");
pub const REGISTRY: Kind = Kind::new("imageregistry.operator.openshift.io", "Config");
pub const ROUTE: Kind = Kind::new("route.openshift.io", "Route");
const KUBERNETES_INGRESS: Kind = Kind::new("networking.k8s.io", "Ingress");

const CONFIG: &str = "openshift-config";
const OWN: &str = "";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// A Secret with a certificate that is shown to clients.
    Serving,
    /// A ConfigMap with the authorities that are trusted.
    Trust,
    /// A Secret with a password or key.
    Credentials,
}

/// The kind, the path to an entry in it, the paths from there to the name and to the hosts concerned, the namespace
/// of what is named, its use, and that in words.
type Row = (Kind<'static>, &'static str, &'static str, &'static str, &'static str, Use, &'static str);

#[rustfmt::skip]
const SETTINGS: &[Row] = &[
    (INGRESS_CONTROLLER, "", "spec.defaultCertificate.name", "status.domain", "openshift-ingress", Use::Serving, "the default certificate"),
    (INGRESS_CONTROLLER, "spec.clientTLS", "clientCA.name", "", CONFIG, Use::Trust, "the client CA"),
    (API_SERVER, "spec.servingCerts.namedCertificates[*]", "servingCertificate.name", "names[*]", CONFIG, Use::Serving, "a named certificate"),
    (API_SERVER, "spec", "clientCA.name", "", CONFIG, Use::Trust, "the client CA"),
    (INGRESS, "spec.componentRoutes[*]", "servingCertKeyPairSecret.name", "hostname", CONFIG, Use::Serving, "a component route's certificate"),
    (PROXY, "spec", "trustedCA.name", "", CONFIG, Use::Trust, "the trusted CA bundle"),
    (IMAGE, "spec", "additionalTrustedCA.name", "", CONFIG, Use::Trust, "the registries' CA bundle"),
    (REGISTRY, "spec.routes[*]", "secretName", "hostname", "openshift-image-registry", Use::Serving, "the registry route's certificate"),
    (REGISTRY, "spec.storage.s3", "trustedCA.name", "regionEndpoint", CONFIG, Use::Trust, "the storage's CA bundle"),
    (ROUTE, "spec", "tls.externalCertificate.name", "host", OWN, Use::Serving, "the certificate"),
    (KUBERNETES_INGRESS, "spec.tls[*]", "secretName", "hosts[*]", OWN, Use::Serving, "the certificate"),
];

/// What any type of identity provider can name.
const OF_PROVIDERS: [(&str, Use, &str); 5] = [
    ("ca", Use::Trust, "the CA bundle"),
    ("bindPassword", Use::Credentials, "the bind password"),
    ("clientSecret", Use::Credentials, "the client secret"),
    ("fileData", Use::Credentials, "the htpasswd file"),
    ("tlsClientKey", Use::Credentials, "the client key"),
];

/// One Secret or ConfigMap that a piece of configuration names.
#[derive(Clone)]
pub struct Setting<'a> {
    pub config: Object<'a>,
    pub target: ObjectRef,
    pub usage: Use,
    /// `the default certificate of IngressController default`.
    pub role: String,
    /// Those that it serves or is trusted for, where the configuration says.
    pub hosts: Vec<String>,
    pub place: Place,
}

/// An entry of the OAuth configuration's `identityProviders`.
#[derive(Clone, Copy)]
pub struct Provider<'a> {
    pub oauth: Object<'a>,
    entry: Value<'a>,
}

pub fn all(case: &Case) -> Vec<Setting<'_>> {
    let mut settings = providers(case).into_iter().flat_map(Provider::settings).collect::<Vec<_>>();
    for &(kind, entries, name, hosts, namespace, usage, role) in SETTINGS {
        for config in case.objects(kind) {
            for entry in path::select(config.body(), entries).into_iter().filter(|it| !it.get(name).str().is_empty()) {
                let hosts =
                    path::select(entry, hosts).into_iter().map(|it| host_of(it.str())).filter(|it| !it.is_empty());
                let wildcard = if kind == INGRESS_CONTROLLER { "*." } else { "" };
                let namespace = if namespace == OWN { config.namespace() } else { namespace };
                settings.push(Setting {
                    config,
                    target: usage.object(namespace, entry.get(name).str()),
                    usage,
                    role: format!("{role} of {} {}", kind.name, config.name()),
                    hosts: hosts.map(|host| format!("{wildcard}{host}")).collect(),
                    place: config.place_of(entry.get(name)),
                });
            }
        }
    }
    settings
}

pub fn providers(case: &Case) -> Vec<Provider<'_>> {
    let of = |oauth| Object::get(oauth, "spec.identityProviders").items().map(move |entry| Provider { oauth, entry });
    case.objects(OAUTH).into_iter().flat_map(of).collect()
}

/// The host of a URL, or of a host and port.
pub fn host_of(address: &str) -> &str {
    let authority = address.split_once("://").map_or(address, |(_, rest)| rest).split('/').next().unwrap_or_default();
    let authority = authority.rsplit('@').next().unwrap_or_default();
    let host = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    host.map_or(authority, |(host, _)| host).trim_matches(['[', ']'])
}

impl Use {
    fn object(self, namespace: &str, name: &str) -> ObjectRef {
        ObjectRef::new(if self == Use::Trust { "ConfigMap" } else { "Secret" }, namespace, name)
    }
}

impl<'a> Provider<'a> {
    pub fn name(self) -> &'a str {
        self.entry.key("name").str()
    }

    /// `LDAP`, `OpenID`, `HTPasswd` and so on.
    pub fn sort(self) -> &'a str {
        self.entry.key("type").str()
    }

    pub fn place(self) -> Place {
        self.oauth.place_of(self.entry.key("name"))
    }

    /// The section named after its type.
    pub fn details(self) -> Value<'a> {
        self.entry.entries().map(|(_, value)| value).find(|value| value.is_map()).unwrap_or(self.entry)
    }

    /// The server that it asks, or empty.
    pub fn host(self) -> &'a str {
        let addresses = ["url", "issuer", "hostname"].map(|key| self.details().key(key).str());
        host_of(addresses.into_iter().find(|address| !address.is_empty()).unwrap_or_default())
    }

    pub fn settings(self) -> impl Iterator<Item = Setting<'a>> {
        OF_PROVIDERS.into_iter().filter_map(move |(key, usage, role)| {
            let name = Some(self.details().key(key).key("name")).filter(|name| !name.str().is_empty())?;
            Some(Setting {
                config: self.oauth,
                target: usage.object(CONFIG, name.str()),
                usage,
                role: format!("{role} of identity provider {}", self.name()),
                hosts: Some(self.host().to_owned()).filter(|host| !host.is_empty()).into_iter().collect(),
                place: self.oauth.place_of(name),
            })
        })
    }
}
