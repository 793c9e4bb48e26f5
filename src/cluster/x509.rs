//! X.509 certificates and signing requests, from PEM. No signature is verified.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::regex;
use x509_cert::certificate::{CertificateInner, Raw};
use x509_cert::der::Decode;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, SubjectAltName};
use x509_cert::name::Name;
use x509_cert::request::CertReq;

use crate::time::{Span, Time};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Certificate {
    /// The common name, or the whole name where there is none.
    pub subject: String,
    pub issuer: String,
    /// The DNS names and addresses that it is valid for.
    pub names: Vec<String>,
    pub begins: Time,
    pub ends: Time,
    pub is_authority: bool,
}

impl Certificate {
    /// Those that can be read in PEM text, or in its base64 as Secrets and `caBundle` fields have it.
    pub fn all_in(text: &str) -> Vec<Certificate> {
        blocks(text, "CERTIFICATE").iter().filter_map(|der| Certificate::decode(der)).collect()
    }

    fn decode(der: &[u8]) -> Option<Certificate> {
        // Private authorities issue serial numbers that RFC 5280 forbids and Go accepts.
        let certificate = CertificateInner::<Raw>::from_der(der).ok()?;
        let fields = certificate.tbs_certificate();
        let time = |time: x509_cert::time::Time| Time(Span::seconds(time.to_unix_duration().as_secs() as i64).0);
        let names = fields.get_extension::<SubjectAltName>().ok().flatten().into_iter().flat_map(|(_, names)| names.0);
        Some(Certificate {
            subject: common_name(fields.subject()),
            issuer: common_name(fields.issuer()),
            names: names.filter_map(host).collect(),
            begins: time(fields.validity().not_before),
            ends: time(fields.validity().not_after),
            is_authority: fields.get_extension::<BasicConstraints>().ok().flatten().is_some_and(|(_, it)| it.ca),
        })
    }

    pub fn is_valid_for(&self, host: &str) -> bool {
        self.names.iter().any(|name| covers(name, host))
    }

    pub fn is_self_signed(&self) -> bool {
        self.subject == self.issuer
    }
}

/// Whether a name, which may be a wildcard for one label, stands for a host.
pub fn covers(name: &str, host: &str) -> bool {
    let domains = name.strip_prefix("*.").zip(host.split_once('.'));
    name.eq_ignore_ascii_case(host) || domains.is_some_and(|(wild, (_, domain))| wild.eq_ignore_ascii_case(domain))
}

/// The common name that a signing request asks for.
pub fn requested_name(request: &str) -> Option<String> {
    let request = CertReq::from_der(blocks(request, "CERTIFICATE REQUEST").first()?).ok()?;
    Some(common_name(&request.info.subject))
}

/// Bundles have comments, CRLF and odd line lengths, which Go accepts and a strict PEM reader does not.
fn blocks(text: &str, label: &str) -> Vec<Vec<u8>> {
    let decode = |text: &str| STANDARD.decode(text.split_whitespace().collect::<String>()).ok();
    let unwrapped = if text.contains("-----") { None } else { decode(text) };
    let pem = unwrapped.as_deref().map_or(text.into(), String::from_utf8_lossy);
    let found = regex!("-----BEGIN ([A-Z ]+)-----([^-]+)-----END").captures_iter(&pem);
    found.filter(|block| &block[1] == label).filter_map(|block| decode(&block[2])).collect()
}

fn common_name(name: &Name) -> String {
    name.common_name().ok().flatten().map_or_else(|| name.to_string(), String::from)
}

fn host(name: GeneralName) -> Option<String> {
    match name {
        GeneralName::DnsName(name) => Some(name.to_string()),
        GeneralName::IpAddress(octets) => {
            let v4 = <[u8; 4]>::try_from(octets.as_bytes()).map(IpAddr::from);
            v4.or_else(|_| <[u8; 16]>::try_from(octets.as_bytes()).map(IpAddr::from)).ok().map(|it| it.to_string())
        }
        _ => None,
    }
}
