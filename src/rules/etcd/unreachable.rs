use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "etcd-unreachable",
    summary: "The API server cannot connect to etcd.",
    explanation: "\
Reads the API server's failed connections to etcd: refused, unanswered or without a route. While one member of several \
restarts, the server logs them too and carries on. So the rule fires only if its calls to etcd fail at the same time, \
three times or fatally, or if for a minute it fails on `127.0.0.1`, which is the only address that kubeadm gives it.

It is critical while it lasts. The slow writes and timeouts of such a period are no `etcd-slow`.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { Refused: "etcd refuses connections", Silent: "connections to etcd get no answer" }

/// gRPC backs off for up to two minutes.
const PAUSE: Span = Span::minutes(3);
const LASTING: Span = Span::minutes(1);
/// A server that cannot reach etcd at its start gives up after 20 s.
const GIVES_UP_WITHIN: Span = Span::seconds(30);
const FEWEST_FAILED_CALLS: usize = 3;
const ONLY_MEMBER: &str = "127.0.0.1:";

pub struct Outage<'a> {
    pub start: Time,
    pub end: Time,
    attempts: Vec<Signal<'a>>,
    failed_calls: Vec<Signal<'a>>,
}

pub fn outages(case: &Case) -> Vec<Outage<'_>> {
    let attempts = case.signals("etcd-connection-failed");
    let calls = ["etcd-call-failed", "apiserver-call-expired"].into_iter().filter(|_| !attempts.is_empty());
    let calls = calls.map(|signature| case.signals(signature)).kmerge_by(|a, b| a.at < b.at).collect_vec();
    let outages = few_episodes(&attempts, PAUSE, |attempt| *attempt).into_iter().filter_map(|attempts| {
        let (start, end) = (attempts.first()?.at, attempts.last()?.at);
        let later = calls[calls.partition_point(|call| call.at < start)..].iter().copied();
        let failed_calls = later.take_while(|call| call.at <= end + GIVES_UP_WITHIN).collect_vec();
        Some(Outage { start, end, attempts: attempts.to_vec(), failed_calls })
    });
    outages.filter(Outage::is_total).collect()
}

impl Outage<'_> {
    fn is_total(&self) -> bool {
        let has_no_other = self.attempts.iter().all(|attempt| attempt.get("address").starts_with(ONLY_MEMBER));
        let failed: usize = self.failed_calls.iter().map(|call| call.count()).sum();
        // A member may be down for a day, in which a few calls time out for reasons of their own.
        let minutes = ((self.end - self.start).0 / Span::minutes(1).0) as usize;
        let is_failing = failed >= FEWEST_FAILED_CALLS.max(minutes);
        self.was_fatal() || (self.end - self.start >= LASTING && (has_no_other || is_failing))
    }

    fn was_fatal(&self) -> bool {
        self.failed_calls.iter().any(|call| !call.get("fatal").is_empty())
    }
}

fn check(case: &Case) -> Vec<Finding> {
    outages(case).iter().filter_map(|outage| finding(case, outage)).map(|found| found.excused(case)).collect()
}

fn finding(case: &Case, outage: &Outage) -> Option<Finding> {
    let (last, &Outage { start, end, .. }) = (*outage.attempts.last()?, outage);
    let addresses = list(outage.attempts.iter().map(|attempt| attempt.get("address")).unique().sorted(), TOLD);
    let status = Watch::of(case, &[last.source()]).judge(end, PAUSE);
    let is_refused = Failure::of(last.get("error")) == Some(Failure::Refused);
    let (since, how) = (when(case, start), if is_refused { "refused" } else { "not answered" });
    let title = match status.is_over() {
        true => format!("The API server could not reach etcd at {addresses} for {} from {since}", end - start),
        false => format!("etcd at {addresses} has {how} the API server's connections since {since}"),
    };
    let etcd = ObjectRef::component(source::ETCD);
    let mut finding = Finding::new(RULE.name, etcd.clone(), title, last.place);
    finding.status = status;
    finding.severity = if status == Status::Active { Severity::Critical } else { Severity::Warning };
    finding.begins(start);
    finding.ended = status.is_over().then_some(end);
    finding.measure = Some((end - start, "without etcd"));
    finding.because(if is_refused { Why::Refused } else { Why::Silent });
    let until = when_after(case, start, end);
    finding.say(format!("From {since} to {until} the API server's connections to {addresses} were {how}."));
    finding.say(match is_refused {
        true => "Nothing listened there, so etcd was down, and the API can neither read nor write without it.",
        false => "Either its host or the way there was down, and the API can neither read nor write without etcd.",
    });
    if outage.was_fatal() {
        finding.say("The API server gave up at its start, and exited.");
    }
    let text = format!("The API server cannot connect to etcd: {}", innermost(last.get("error")));
    finding.tell(Step::folded("connection-failed", &outage.attempts, text));
    finding.tell(Step::folded("client-timeout", &outage.failed_calls, "The API server's calls run out of time"));
    finding.rule_out("etcd is not merely slow: the long waits of this time are calls that found no connection.");
    finding.advise("On the control-plane nodes, see whether etcd runs and how it ended: `crictl ps -a --name etcd`");
    finding.advise("Do not restart the API server: it reconnects by itself.");
    finding.advise("Do not wipe etcd's data directory.");
    if !case.has(source::ETCD) {
        finding.lacks("etcd's own log would say why it stopped, and was not collected.");
    }
    finding.breaks(Need::Serves, [etcd.clone()]);
    finding.breaks(Need::Serves, outage.was_fatal().then(|| ObjectRef::component(source::API_SERVER)));
    finding.needed([Need::Member, Need::Runs], etcd, end);
    Some(finding)
}
