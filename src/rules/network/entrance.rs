//! Routes and Ingresses: the Services that they lead to, and what keeps traffic out although those are well.

use super::service_broken::{RULE, Why};
use crate::cluster::service::{Port, ports};
use crate::cluster::{network_policy, path, references};
use crate::rules::prelude::*;

const KINDS: [&str; 4] = ["Route", "Ingress", "HTTPRoute", "GRPCRoute"];

/// One way in to a Service.
#[derive(Clone)]
pub struct Entrance<'a> {
    pub object: Object<'a>,
    pub service: ObjectRef,
    /// The name or number that it asks of the Service, if it does.
    pub port: Option<Value<'a>>,
    pub place: Place,
}

fn objects(case: &Case) -> impl Iterator<Item = Object<'_>> {
    let kinds = KINDS.into_iter().flat_map(|name| case.kinds_named(name));
    kinds.flat_map(|kind| case.objects(kind)).filter(|object| object.deleted().is_none())
}

pub fn all<'a>(case: &'a Case) -> Vec<Entrance<'a>> {
    let entrances = |object: Object<'a>| {
        let backends = references::required(object).into_iter().filter(|it| it.entry.key("weight").int() != Some(0));
        backends.filter(|it| it.dependency.link.object.kind == kind::SERVICE.name).filter_map(move |reference| {
            let asked = ["port.number", "port.name", "servicePort", "port"].map(|path| reference.entry.get(path));
            let port = asked.into_iter().chain([object.get("spec.port.targetPort")]).find(|it| !it.str().is_empty());
            // AWS's load balancer controller takes this for an action in an annotation.
            (port.is_none_or(|port| port.str() != "use-annotation")).then_some(())?;
            Some(Entrance {
                object,
                service: reference.dependency.link.object,
                port,
                place: reference.dependency.place?,
            })
        })
    };
    objects(case).flat_map(entrances).collect()
}

impl Entrance<'_> {
    /// A Route names the port of the endpoints, and the others that of the Service.
    pub fn uses(&self, port: Port) -> bool {
        let is_target = |asked: Value| port.target().int().is_none() || port.target().str() == asked.str();
        self.port.is_none_or(|asked| match (self.object.kind.name, asked.int()) {
            ("Route", Some(_)) => is_target(asked),
            _ => port.is(asked),
        })
    }

    fn finding(&self, why: Why, fault: &str, place: Place) -> Finding {
        let own = self.object.reference();
        let mut finding = Finding::new(RULE.name, self.service.clone(), format!("{} {fault}", own.told()), place);
        finding.episode = own.told();
        finding.because(why);
        finding.breaks(Need::Serves, [own.clone()]);
        finding.affected.push(own);
        finding
    }

    pub fn wrong_port(&self, service: Object) -> Option<Finding> {
        let asked = self.port.filter(|_| ports(service).next().is_some() && !ports(service).any(|it| self.uses(it)))?;
        let fault = format!("asks for port {}, which Service {} lacks", asked.str(), service.name());
        let mut finding = self.finding(Why::RoutePort, &fault, self.object.place_of(asked));
        let told = |it: Port| {
            format!("port {}{} for port {} of its pods", it.number, after(" named ", it.name), it.target().str())
        };
        finding.say(format!(
            "The Service has {}, so the router finds no backend and answers 503.",
            list(ports(service).map(told), TOLD)
        ));
        if self.object.kind.name == "Route" {
            finding.say("A Route's targetPort is the name of the Service's port, or the number on the pods.");
        }
        finding.cite([service.cite("spec.ports")]);
        finding.accuse([self.object.reference()]);
        finding.advise(format!("Name one of the Service's ports: {}", command("describe", &self.object.reference())));
        Some(finding)
    }

    pub fn walled_off(&self, case: &Case, service: &Service) -> Option<Finding> {
        let blocks =
            service.ready_pods().map(|pod| network_policy::from_elsewhere(case, pod)).collect::<Option<Vec<_>>>()?;
        let policies = &blocks.first()?.policies;
        let names = list(policies.iter().map(|policy| policy.name()), TOLD);
        let mut finding = self.finding(Why::NetworkPolicy, &format!("is cut off by NetworkPolicy {names}"), self.place);
        finding.confidence = Confidence::Likely;
        finding.say(format!(
            "The pods of Service {} are ready, but no policy admits traffic to them from another namespace, such as the router's.",
            service.name()
        ));
        finding.cite(policies.iter().map(|policy| policy.place()));
        finding.accuse(policies.iter().map(|policy| policy.reference()));
        finding.advise("Add a NetworkPolicy that admits the router's namespace. Do not delete the ones that isolate.");
        Some(finding)
    }
}

/// The Routes that every router has turned down.
pub fn rejected(case: &Case) -> impl Iterator<Item = Finding> {
    objects(case).filter_map(|route| {
        let verdicts = path::select(route.body(), "status.ingress.conditions[type=Admitted]");
        let verdict = verdicts.first().filter(|_| verdicts.iter().all(|it| it.key("status").str() == "False"))?;
        let (own, reason, message) = (route.reference(), verdict.key("reason"), verdict.key("message"));
        let title = format!("{} is rejected{}", own.told(), after(": ", reason.str()));
        let mut finding = Finding::new(RULE.name, own.clone(), title, route.place_of(reason));
        finding.because(Why::Rejected);
        finding.say(format!("No router serves {} for it.", route.get("spec.host").str()));
        finding.say(format!("The router says \"{}\".", quoted(given(message.str()).unwrap_or(reason.str()))));
        let since = verdict.key("lastTransitionTime").time();
        finding.tell_stated("rejected", since, "The router rejected the Route", route.place_of(message));
        finding.advise(match reason.str() {
            "HostAlreadyClaimed" => {
                "Find the older Route with this host, and give one of them another: `mustread get routes -A`".to_owned()
            }
            _ => format!("Correct what the router objects to: {}", command("describe", &own)),
        });
        finding.breaks(Need::Serves, [own]);
        Some(finding)
    })
}
