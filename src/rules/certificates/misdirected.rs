use super::rejection::{self, Owner, Problem, Rejection};
use crate::cluster::setting::{self, host_of};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "dns-misdirected",
    summary: "Names outside the cluster resolve to the cluster's own router.",
    explanation: "\
Fires when calls to outside hosts are answered with the wildcard certificate of the cluster's routes. A pod tries the \
nodes' search domains first for any name with fewer than five dots, so a wildcard record under one of those catches \
every such name. It takes two hosts, or one and a search list in NetworkManager's journal that has the routes' domain. A \
host that a Route claims does not count.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check: |case| finding(case, &Misdirection::among(case, &rejection::all(case))).into_iter().collect(),
};

reasons! { Wildcard: "a wildcard record catches outside names" }

const PAUSE: Span = Span::hours(2);

#[derive(Default)]
pub struct Misdirection<'a> {
    pub rejections: Vec<&'a Rejection<'a>>,
    /// The routes' domain.
    domain: String,
    search_list: Option<Signal<'a>>,
}

impl<'a> Misdirection<'a> {
    /// Empty unless there is enough to show it.
    pub fn among(case: &'a Case, rejections: &'a [Rejection<'a>]) -> Misdirection<'a> {
        let mut misnamed = rejections.iter().filter(|it| it.problem == Problem::WrongName).collect_vec();
        let configured = case.object(setting::INGRESS, "", "cluster").map(|it| it.get("spec.domain").str());
        let wildcards = misnamed.iter().flat_map(|it| it.text.split([' ', ','])).filter_map(|it| it.strip_prefix("*."));
        let domain = wildcards.into_iter().find(|it| configured.map_or(it.starts_with("apps."), |own| own == *it));
        let Some(domain) = domain.map(str::to_owned) else { return Misdirection::default() };
        let base = domain.split_once('.').map_or(&*domain, |(_, base)| base);
        let routes: HashSet<_> = case.objects(setting::ROUTE).iter().map(|it| it.get("spec.host").str()).collect();
        let is_outside = |host: &str| !host.ends_with(base) && !host.contains(".svc") && !routes.contains(host);
        misnamed
            .retain(|it| it.text.contains(&format!("*.{domain}")) && it.host().map(host_of).is_some_and(is_outside));
        let lists = case.signals("search-domains-set").into_iter();
        let search_list = lists.rev().find(|line| line.get("domains").split(' ').any(|it| it == domain));
        let is_shown = search_list.is_some() || misnamed.iter().map(|it| &it.owner).unique().count() > 1;
        Misdirection { rejections: if is_shown { misnamed } else { Vec::new() }, domain, search_list }
    }
}

fn finding(case: &Case, Misdirection { rejections, domain, search_list }: &Misdirection) -> Option<Finding> {
    let (first, last) = (rejections.first()?, rejections.last()?);
    let hosts = list(rejections.iter().filter_map(|it| it.host()).unique(), TOLD);
    let title = format!("Outside names resolve to the cluster's own router, through the wildcard record *.{domain}");
    let mut finding = Finding::new(RULE.name, ObjectRef::component("dns"), title, last.seen.place);
    finding.because(Why::Wildcard);
    if !rejections.iter().any(|it| it.is_current) {
        finding.status = Watch::of(case, &[last.seen.source]).judge(last.seen.at, PAUSE);
    }
    finding.began = Some(first.seen.at);
    finding.say(format!("Calls to {hosts} are answered with the routers' certificate for *.{domain}."));
    for (owner, calls) in group_by(rejections, |it| &it.owner).into_iter().take(TOLD) {
        let Owner::Host(host) = owner else { continue };
        finding.tell(Step::folded(
            "call-misdirected",
            calls.iter().map(|it| it.seen),
            format!("A call to {host} reached the router"),
        ));
    }
    match search_list {
        Some(line) => {
            finding.say(format!("The search list of {} has {domain}.", given(line.writer_node()).unwrap_or("a node")));
            finding.cite([line.place]);
        }
        None => {
            finding.confidence = Confidence::Likely;
            finding.lacks("Nothing collected shows the nodes' search list; see /etc/resolv.conf on a node.");
        }
    }
    finding.say("Pods try each search domain first for a name with fewer than five dots, and the wildcard answers for any name.");
    finding.rule_out("The outside servers' certificates are not at fault: the calls never reach them.");
    finding.affected = rejections.iter().filter_map(|it| it.victim.clone()).collect();
    finding.breaks(Need::Trusted, finding.affected.clone());
    finding.breaks(Need::Reaches, finding.affected.clone());
    finding.advise("Take the domain with the wildcard out of the search list that DHCP or the nodes' network settings give, then restart the pods.");
    finding.advise("Do not add the routers' certificate to any trust bundle.");
    Some(finding)
}
