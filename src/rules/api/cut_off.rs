//! Clients that could not reach the API while it went on serving others.

use super::outage::Outage;
use super::unavailable::{RULE, failed_calls};
use crate::rules::prelude::*;

const PERIODS_TOLD: usize = 6;
const NODES_NAMED: usize = 2;

pub fn finding(case: &Case, periods: &[Outage]) -> Option<Finding> {
    let (start, end) = (periods.first()?.start, periods.last()?.end);
    let failures = || periods.iter().flat_map(|period| &period.failures);
    let (fault, _) = group_by(failures(), |failure| &failure.fault).into_iter().max_by_key(|(_, met)| met.len())?;
    let nodes = periods.iter().flat_map(Outage::nodes).sorted().dedup().collect_vec();
    let place = if nodes.len() > NODES_NAMED { count(nodes.len(), "node") } else { list(&nodes, NODES_NAMED) };
    let who = format!("Clients{}", after(" on ", place));
    let status = Watch::of(case, &[source::KUBELET, source::API_SERVER]).judge(end, Watch::RETRIED_WITHIN);
    let (since, lasted) = (when(case, start), Span(periods.iter().map(|it| (it.end - it.start).0).sum()));
    let title = match (status.is_over(), periods.len()) {
        (false, _) => format!("{who} have been cut off from the API since {since}, while it serves others"),
        (true, 1) => format!("{who} were cut off from the API for {lasted} from {since}"),
        (true, many) => format!("{who} were cut off from the API {} from {since}", times(many)),
    };
    let server = ObjectRef::component(source::API_SERVER);
    let mut finding = Finding::new(RULE.name, server.clone(), title, failures().next()?.signal.place);
    finding.status = status;
    finding.begins(start);
    (finding.anchor, finding.ended) = (Some(start), status.is_over().then_some(end));
    finding.measure = Some((lasted, "cut off from the API"));
    finding.because(fault.why);
    let until = when_after(case, start, end);
    finding.say(format!("Between {since} and {until} some clients failed to renew their leases: {}.", fault.why));
    let writes = periods.iter().flat_map(|period| &period.served).copied();
    let (pods, events): (Vec<Sighting>, Vec<Sighting>) = writes.partition(|write| write.reason == kind::POD.name);
    let (shown, noun) = if pods.is_empty() { (events, "Event") } else { (pods, "pod") };
    finding.say(format!(
        "The API itself was not down all that time: it stored {} while they failed.",
        count(shown.len(), &format!("new {noun}"))
    ));
    for period in periods.iter().rev().take(PERIODS_TOLD) {
        finding.tell(failed_calls(&period.failures));
    }
    finding.tell(Step::folded("api-served", shown, format!("The API stores a new {noun}")));
    finding.advise(format!("See what else happened then: {}", timeline_around(start)));
    finding.advise(
        "Check what these clients share: a network path, the internal load balancer, or one API server behind it.",
    );
    finding.affected = nodes.into_iter().map(ObjectRef::node).collect();
    finding.breaks(Need::ApiAccess, finding.affected.clone());
    finding.breaks(Need::Serves, [server]);
    fault.needs(case, &mut finding);
    Some(finding)
}
