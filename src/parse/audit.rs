//! The API server's audit records, one JSON object a line.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::time::stamp::{self, Stamp};

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record<'a> {
    #[serde(rename = "auditID", borrow)]
    pub id: Cow<'a, str>,
    request_object: Option<IgnoredAny>,
    response_object: Option<IgnoredAny>,
    #[serde(borrow)]
    pub stage: Cow<'a, str>,
    #[serde(rename = "requestURI", borrow)]
    pub uri: Cow<'a, str>,
    #[serde(borrow)]
    pub verb: Cow<'a, str>,
    #[serde(borrow)]
    pub user: User<'a>,
    #[serde(borrow)]
    pub impersonated_user: User<'a>,
    /// Left as it is written, since the scan has no use for it.
    #[serde(rename = "sourceIPs", borrow)]
    source_ips: Option<&'a serde_json::value::RawValue>,
    #[serde(borrow)]
    pub user_agent: Cow<'a, str>,
    #[serde(borrow)]
    pub object_ref: Target<'a>,
    #[serde(borrow)]
    pub response_status: Status<'a>,
    #[serde(borrow)]
    pub request_received_timestamp: Cow<'a, str>,
    #[serde(borrow)]
    pub stage_timestamp: Cow<'a, str>,
    #[serde(borrow)]
    pub annotations: Annotations<'a>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct User<'a> {
    #[serde(borrow)]
    pub username: Cow<'a, str>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Target<'a> {
    #[serde(borrow)]
    pub resource: Cow<'a, str>,
    #[serde(borrow)]
    pub subresource: Cow<'a, str>,
    #[serde(borrow)]
    pub api_group: Cow<'a, str>,
    #[serde(borrow)]
    pub namespace: Cow<'a, str>,
    #[serde(borrow)]
    pub name: Cow<'a, str>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Status<'a> {
    pub code: u16,
    #[serde(borrow)]
    pub message: Cow<'a, str>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Annotations<'a> {
    /// `allow` or `forbid`. A 403 that was allowed came from admission, not from RBAC.
    #[serde(rename = "authorization.k8s.io/decision", borrow)]
    pub decision: Cow<'a, str>,
}

pub fn parse(line: &[u8]) -> Option<Record<'_>> {
    serde_json::from_str::<Record>(str::from_utf8(line).ok()?).ok().filter(|record| !record.verb.is_empty())
}

/// The time of a line, without parsing all of it.
pub fn stamp(line: &[u8]) -> Stamp {
    const KEY: &[u8] = b"\"stageTimestamp\":";
    let value = memchr::memmem::rfind(line, KEY).and_then(|at| line[at + KEY.len()..].trim_ascii_start().get(1..));
    value.and_then(stamp::iso).map(|(stamp, _)| stamp).unwrap_or_default()
}

/// Whether a line is surely a read that succeeded or found nothing. Most are, and this is far quicker than parsing.
pub fn is_plain_read(line: &[u8]) -> bool {
    static FINDERS: LazyLock<[Finder; 2]> = LazyLock::new(|| [Finder::new("\"verb\":\""), Finder::new("\"code\":")]);
    let after = |finder: &Finder| finder.find(line).map_or(&[][..], |at| &line[at + finder.needle().len()..]);
    let is_read = [&b"get\""[..], b"list\"", b"watch\""].iter().any(|verb| after(&FINDERS[0]).starts_with(verb));
    is_read && matches!(after(&FINDERS[1]), [b'2', ..] | [b'4', b'0', b'4', ..])
}

impl Record<'_> {
    pub fn has_bodies(&self) -> bool {
        self.request_object.or(self.response_object).is_some()
    }

    pub fn is_by_platform(&self) -> bool {
        is_platform_user(&self.user.username)
    }

    /// The client's address, or empty. Proxies add theirs behind it.
    pub fn address(&self) -> &str {
        self.source_ips.and_then(|list| list.get().split('"').nth(1)).unwrap_or_default()
    }

    /// A parameter of the request's URI, still encoded.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.uri.split_once('?')?.1.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    /// Whether rules may care: a change or a refusal, less the heartbeats and reviews that make up most writes.
    pub fn is_notable(&self) -> bool {
        let (code, resource) = (self.response_status.code, &*self.object_ref.resource);
        let is_read = matches!(&*self.verb, "get" | "list" | "watch");
        let is_routine = matches!(resource, "leases" | "events")
            || resource.ends_with("reviews")
            || self.object_ref.subresource == "token";
        let empties_namespace = self.verb == "deletecollection" && resource != "pods";
        match code {
            _ if self.stage != "ResponseComplete" && self.stage != "Panic" => false,
            404 if is_read => false,
            400.. => true,
            _ => !is_read && !is_routine && !empties_namespace,
        }
    }
}

/// Kubernetes' and OpenShift's own users. GitOps and pipelines run in `openshift-` namespaces, but act for people.
pub fn is_platform_user(user: &str) -> bool {
    match user.strip_prefix("system:serviceaccount:") {
        Some(account) => {
            let acts_for_people = ["openshift-gitops", "openshift-pipelines"].iter().any(|it| account.starts_with(it));
            ["kube-", "openshift-", "openshift:"].iter().any(|it| account.starts_with(it)) && !acts_for_people
        }
        None => {
            (user.starts_with("system:") && user != "system:admin")
                || ["eks:", "aksService", "kube-apiserver"].iter().any(|it| user.starts_with(it))
        }
    }
}
