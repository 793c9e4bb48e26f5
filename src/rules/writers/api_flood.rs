use crate::cluster::change::{Author, is_platform_user};
use crate::cluster::traffic::{self, Flow};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "api-flood",
    summary: "One client floods the API server, which throttles it or others.",
    explanation: "\
Fires on 20 or more answers of 429 in the audit log, other than refused evictions and a starting server's. It then \
counts all requests of that period, a list as ten, and names the client that makes up 40% of the load and who was \
throttled. Without such a client it reports the throttling only while that lasts.

Where the audit log shows none, it goes by APIRequestCounts (20 requests or 2 lists a second from one client, five \
times that from the platform) and by the dumps of the server's queues (one client with 20 waiting requests). That is \
a warning only if the dumps show requests waiting or turned away.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { OneClient: "one client floods the API server", Overload: "the API server gets more requests than it admits" }

const FEWEST_REFUSALS: usize = 20;
const PAUSE: Span = Span::minutes(5);
const LEAST_SHARE_PERCENT: usize = 40;
/// A second. The busiest client of a healthy cluster stays near 2.
const FLOODING_LOAD: f64 = 20.0;
const PLATFORM_ALLOWANCE: f64 = 5.0;
const FEWEST_WAITING: usize = 20;

fn check(case: &Case) -> Vec<Finding> {
    let is_throttled = |record: &Signal| {
        record.get("code") == "429"
            && record.get("subresource") != "eviction"
            && !record.get("message").contains("initializing")
    };
    let refusals = case.signals(AUDIT).into_iter().filter(is_throttled).collect_vec();
    let episodes = few_episodes(&refusals, PAUSE, |refusal| refusal.at).into_iter();
    let audited =
        episodes.filter(|episode| total(*episode) >= FEWEST_REFUSALS).filter_map(|it| audited(case, it)).collect_vec();
    if audited.iter().any(|finding| !finding.status.is_over()) {
        audited
    } else {
        audited.into_iter().chain(counted(case)).collect()
    }
}

fn total<'a>(refusals: impl IntoIterator<Item = &'a Signal<'a>>) -> usize {
    refusals.into_iter().map(|refusal| refusal.count()).sum()
}

fn rate(flow: &Flow) -> String {
    let number = if flow.per_second() < 10.0 {
        format!("{:.1}", flow.per_second())
    } else {
        format!("{:.0}", flow.per_second())
    };
    format!("{number} {} requests a second{}", flow.verb, after(" for ", &flow.resource))
}

fn by_client(user: &str, doing: &str, place: Place) -> Finding {
    let client = Author::reference(user);
    let title = format!("{} floods the API server with {doing}", client.told());
    let mut finding = Finding::new(RULE.name, ObjectRef::component(source::API_SERVER), title, place);
    finding.because(Why::OneClient);
    finding.accuse([client]);
    finding.breaks(Need::Speed, [finding.subject.clone()]);
    finding
        .advise(format!("See what it asks for: `mustread audit --user {} --top verb,resource,code`", shell_word(user)));
    finding.advise("Stop or fix that client: it should watch, or back off. Until then a FlowSchema can give it a small priority level of its own.");
    finding.advise("Do not raise the API server's limits, which passes the load on to etcd.");
    finding
}

fn audited(case: &Case, refusals: &[Signal]) -> Option<Finding> {
    let (first, last) = (refusals.first()?, refusals.last()?);
    let starts = refusals.iter().unique_by(|it| it.place.file).map(|it| (it.at, it.place)).collect_vec();
    let flows = traffic::audited(case, &starts, last.at);
    let (load, requests) = flows.iter().fold((0, 0), |(load, requests), it| (load + it.load(), requests + it.requests));
    let is_flood = |flow: &&Flow| flow.load() * 100 >= load * LEAST_SHARE_PERCENT && flow.per_second() >= 1.0;
    let flood = flows.iter().max_by_key(|flow| flow.load()).filter(is_flood);
    let status = Watch::of(case, &[source::AUDIT]).judge(last.at, Watch::RETRIED_WITHIN);
    let mut finding = match flood {
        Some(flow) => {
            let mut finding = by_client(&flow.user, &rate(flow), flow.place);
            let share = flow.requests * 100 / requests.max(1);
            finding.say(format!("It sent {} of them in {}, {share}% of all requests.", flow.requests, flow.period));
            finding
        }
        None if status.is_over() => return None,
        None => {
            let title = "The API server throttles its clients, and no single one floods it";
            let mut finding = Finding::new(RULE.name, ObjectRef::component(source::API_SERVER), title, last.place);
            finding.because(Why::Overload);
            finding.needed(Need::Speed, ObjectRef::component("etcd"), first.at);
            finding.advise("Find the busiest clients: `mustread audit --top user,verb,resource`");
            finding
        }
    };
    let by_user = group_by(refusals.iter().copied(), |refusal| refusal.get("user"));
    let by_user = by_user.into_iter().sorted_by_key(|(_, own)| Reverse(total(own))).collect_vec();
    let told = by_user.iter().map(|(user, own)| format!("{} to {user}", total(own)));
    finding.say(format!(
        "The API server answered 429, too many requests, {}: {}.",
        times(total(refusals)),
        list(told, TOLD)
    ));
    for (user, own) in by_user.iter().take(TOLD) {
        finding.tell(Step::folded("throttled", own, format!("The API server answered 429 to {user}")));
    }
    let others = by_user.iter().map(|(user, _)| *user).filter(|user| flood.is_none_or(|flow| flow.user != *user));
    finding.affected = others.map(Author::reference).collect();
    finding.status = status;
    finding.begins(first.at);
    Some(finding.excused(case))
}

/// By the API server's own counts, which say nothing of when it began.
fn counted(case: &Case) -> Option<Finding> {
    let rows = traffic::dumped(case);
    let waiting = group_by(rows.iter().filter_map(|row| Some((row.waiting_client()?, row))), |(client, _)| *client);
    let is_flood = |flow: &Flow| {
        let allowed = FLOODING_LOAD * if is_platform_user(&flow.user) { PLATFORM_ALLOWANCE } else { 1.0 };
        flow.load() as f64 / flow.period.as_seconds() >= allowed
    };
    let flows = traffic::counted(case, FEWEST_REFUSALS * 30).into_iter().filter(is_flood);
    let flood = flows.max_by_key(|flow| flow.load() as i64 / flow.period.as_seconds() as i64);
    let (user, mut finding) = match &flood {
        Some(flow) => {
            let mut finding = by_client(&flow.user, &rate(flow), flow.place);
            finding.say(format!("The API servers counted {} of them in {}.", flow.requests, flow.period));
            (flow.user.as_str(), finding)
        }
        None => {
            let (user, own) =
                waiting.iter().max_by_key(|(_, own)| own.len()).filter(|(_, own)| own.len() >= FEWEST_WAITING)?;
            let mut finding = by_client(user, "more requests than it admits", own[0].1.place);
            finding.say(format!(
                "At the gather {} of its requests waited at priority level {}.",
                own.len(),
                own[0].1.level()
            ));
            (*user, finding)
        }
    };
    let others = waiting.keys().filter(|client| **client != user).collect_vec();
    if !others.is_empty() {
        finding.say(format!("Requests of {} waited in the server's queues.", list(&others, TOLD)));
    }
    finding.affected = others.into_iter().map(|client| Author::reference(client)).collect();
    let refusing = rows.iter().filter(|row| row.refused() >= FEWEST_REFUSALS).max_by_key(|row| row.refused());
    if let Some(row) = refusing {
        finding.say(format!(
            "Priority level {} has answered 429 {} since its server started.",
            row.level(),
            times(row.refused())
        ));
        finding.cite([row.place]);
    } else if waiting.is_empty() {
        finding.severity = Severity::Info;
        finding.broken.clear();
        finding.say("Nothing shows that anybody was throttled.");
    }
    finding.confidence = Confidence::Likely;
    if !case.has(source::AUDIT) {
        finding.next_steps.remove(0);
        finding.lacks("The audit logs tell when it began and who was refused: `oc adm must-gather -- /usr/bin/gather_audit_logs`.");
    }
    Some(finding)
}
