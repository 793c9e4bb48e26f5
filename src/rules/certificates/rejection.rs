//! Rejected certificates, wherever they are told of: logs, Events and conditions.

use crate::cluster::{path, setting};
use crate::rules::prelude::*;
use crate::signature::Fields;

const SIGNATURE: &str = "certificate-rejected";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Problem {
    Expired,
    NotYetValid,
    Untrusted,
    WrongName,
}

/// Whose certificate it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Owner {
    Webhook(String),
    /// The server of this identity provider.
    Provider(String),
    /// With its port, if the URL has one.
    Host(String),
    /// The kubelet of this node, as a client.
    Kubelet(String),
    /// Some client of this server.
    ClientOf(String),
    /// The error names none, so it goes by who met it.
    PeerOf(String),
    /// The same, where a webhook met it and quotes the error in a denial.
    PeerOfWebhook(String),
}

pub struct Rejection<'a> {
    pub problem: Problem,
    pub owner: Owner,
    pub seen: Sighting<'a>,
    pub text: String,
    /// The Service that was called, if it was one.
    pub service: Option<ObjectRef>,
    /// The checker's own time, and the end of the certificate's validity that it lay beyond.
    pub times: Option<(Time, Time)>,
    /// The node on which it was logged, or empty.
    pub node: &'a str,
    /// The pod that logged it, or the object whose Event or condition it is.
    pub victim: Option<ObjectRef>,
    /// The webhook whose denial quotes the error, or empty.
    pub denier: String,
    /// Whether a condition still stated it at the gather.
    pub is_current: bool,
    is_image_pull: bool,
}

impl<'a> Rejection<'a> {
    fn read(fields: Fields, seen: Sighting<'a>, checker: &str) -> Rejection<'a> {
        let text = fields.get("problem");
        let problem = match fields.get("side") {
            "before" => Problem::NotYetValid,
            _ if text.starts_with("has expired") => Problem::Expired,
            _ if text.starts_with("signed by") => Problem::Untrusted,
            _ => Problem::WrongName,
        };
        let denier = fields.get("denier").to_owned();
        let owner = match ["client", "webhook", "host", "wanted"].map(|field| fields.get(field)) {
            _ if !fields.get("provider").is_empty() => Owner::Provider(fields.get("provider").to_owned()),
            ["", "", "", ""] if !denier.is_empty() => Owner::PeerOfWebhook(denier.clone()),
            ["", "", "", ""] => Owner::PeerOf(checker.to_owned()),
            ["", "", "", host] | ["", "", host, _] => Owner::Host(host.trim_end_matches(':').to_owned()),
            ["", webhook, ..] => Owner::Webhook(webhook.to_owned()),
            _ => Owner::ClientOf(checker.to_owned()),
        };
        Rejection {
            problem,
            owner,
            seen,
            text: text.to_owned(),
            service: match fields.get("host").split(['.', ':']).collect::<Vec<_>>()[..] {
                [service, namespace, "svc", ..] => Some(ObjectRef::new("Service", namespace, service)),
                _ => None,
            },
            times: Time::parse(fields.get("now")).zip(Time::parse(fields.get("limit"))),
            node: "",
            victim: None,
            denier,
            is_current: false,
            is_image_pull: !fields.get("pull").is_empty(),
        }
    }
}

/// In order of time. A registry's certificate is left to the rule for image pulls, and a test's output to the test.
pub fn all(case: &Case) -> Vec<Rejection<'_>> {
    let mut rejections = Vec::new();
    for signal in case.signals(SIGNATURE).into_iter().filter(|signal| signal.source() != source::TEST) {
        let read = Rejection::read(signal.fields(), Sighting::of_signal(signal), signal.source());
        rejections.push(Rejection { node: signal.writer_node(), victim: signal.writer().map(|(pod, _)| pod), ..read });
    }
    for signal in case.signals("kubelet-certificate-expired") {
        let (node, read) = (signal.writer_node(), Rejection::read(Fields(""), Sighting::of_signal(signal), ""));
        let text = "has expired, as the kubelet itself reports".to_owned();
        rejections.push(Rejection {
            problem: Problem::Expired,
            owner: Owner::Kubelet(node.to_owned()),
            text,
            node,
            ..read
        });
    }
    for event in case.events().filter(|event| event.is_warning) {
        let Some(fields) = case.read(SIGNATURE, event.text()) else { continue };
        rejections.extend(Sighting::ends_of(event).map(|seen| Rejection {
            victim: Some(event.object()),
            ..Rejection::read(fields.fields(), seen, &event.object_name)
        }));
    }
    for object in [kind::CLUSTER_OPERATOR, kind::API_SERVICE].into_iter().flat_map(|kind| case.objects(kind)) {
        rejections.extend(stated_by(case, object));
    }
    rejections.extend(of_samples(case));
    if !rejections.is_empty() {
        let providers = setting::providers(case);
        for rejection in &mut rejections {
            let asked =
                rejection.host().and_then(|host| providers.iter().find(|it| it.host() == setting::host_of(host)));
            let is_login = rejection.victim.as_ref().is_some_and(|it| format!("{it}").contains("authentication"));
            if let Some(provider) = asked.filter(|_| is_login) {
                rejection.owner = Owner::Provider(provider.name().to_owned());
            }
        }
    }
    let pulls = rejections.iter().filter(|rejection| rejection.is_image_pull);
    let registries: HashSet<String> = pulls.filter_map(|pull| pull.host().map(str::to_owned)).collect();
    rejections
        .retain(|rejection| !rejection.is_image_pull && rejection.host().is_none_or(|host| !registries.contains(host)));
    // Conformance tests set up webhooks with bad certificates on purpose.
    let test_of = |rejection: &Rejection| case.test_in(rejection.service.as_ref()?.namespace());
    rejections.retain(|rejection| test_of(rejection).is_none_or(|test| test.outcome != Outcome::Passed));
    rejections.sort_by_key(|rejection| (rejection.seen.at, rejection.seen.place));
    rejections
}

fn stated_by<'a>(case: &'a Case, object: Object<'a>) -> Option<Rejection<'a>> {
    let unavailable = object.condition("Available").filter(|available| available.is_false());
    let degraded = object.when_true("Degraded");
    unavailable.into_iter().chain(degraded).find_map(|condition| {
        let fields = condition.message.lines().find_map(|line| case.read(SIGNATURE, line))?;
        let seen = Sighting::of_object(condition.since.unwrap_or(case.now()), condition.place());
        let read = Rejection::read(fields.fields(), seen, object.name());
        Some(Rejection { victim: Some(object.reference()), is_current: true, ..read })
    })
}

/// The samples operator only counts its failed imports. Their errors are on the image streams.
fn of_samples(case: &Case) -> Option<Rejection<'_>> {
    let operator = case.object(kind::CLUSTER_OPERATOR, "", "openshift-samples")?;
    let since = operator.when_true("Degraded")?.since.unwrap_or(case.now());
    case.objects_in(Kind::new("image.openshift.io", "ImageStream"), "openshift").into_iter().find_map(|stream| {
        let mut messages = path::select(stream.body(), "status.tags[*].conditions[*].message").into_iter();
        let (fields, message) = messages.find_map(|it| Some((case.read(SIGNATURE, it.str())?, it)))?;
        let read =
            Rejection::read(fields.fields(), Sighting::of_object(since, stream.place_of(message)), operator.name());
        Some(Rejection { victim: Some(operator.reference()), is_current: true, ..read })
    })
}

impl Rejection<'_> {
    pub fn host(&self) -> Option<&str> {
        match &self.owner {
            Owner::Host(host) => Some(host),
            _ => None,
        }
    }
}
