//! The failed calls that applications tell of at the ends of their logs, and the server that each was for.

use rayon::prelude::*;
use serde::Deserialize;
use serde::de::IntoDeserializer;

use crate::case::text::TextLine;
use crate::cluster::address::{self, Address, Target};
use crate::layout::Run;
use crate::rules::prelude::*;
use crate::signature::ERROR_RATE;

/// A Java trace with its causes takes a few hundred.
const SEARCHED_LINES: usize = 400;
/// After the error that ends a run come only a stack and a few words of farewell.
const FAREWELL: usize = 4;
/// In a log without times, an error further from the end than this has stopped.
const RECENT_LINES: usize = 30;
const PAUSE: Span = Span::minutes(5);
/// Longer than the parts of an application take to find each other at the start.
const LASTING: (Span, usize) = (Span::minutes(2), 5);
/// The replicas of a workload fail alike.
const PODS_READ: usize = 3;

/// The most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sign {
    Credentials,
    ReadOnly,
    Exhausted,
    NoResolver,
    NoSuchHost,
    Refused,
    Silent,
    /// The words say no more than that.
    Failed,
}

/// One container's failures towards one server, which last to the end of its log.
pub struct Call<'a> {
    pub container: Container<'a>,
    pub sign: Sign,
    /// Empty if neither the error nor the container's settings tell.
    pub host: String,
    pub port: Option<u16>,
    pub target: Target,
    /// Where the container was told of this host.
    pub address: Option<Address>,
    /// Never empty.
    pub lines: Vec<TextLine>,
}

impl Sign {
    /// Whether the server itself said no.
    pub fn is_answer(self) -> bool {
        self <= Sign::Exhausted
    }

    pub fn is_lookup(self) -> bool {
        matches!(self, Sign::NoResolver | Sign::NoSuchHost)
    }
}

impl Call<'_> {
    pub fn last(&self) -> &TextLine {
        &self.lines[self.lines.len() - 1]
    }

    /// Whether it matters even if no object shows why it fails.
    pub fn is_serious(&self) -> bool {
        let lasted = self.lines[0].at.zip(self.last().at).map(|(first, last)| last - first);
        // A busy log's last lines span only seconds, and no start makes a server say no.
        let is_lasting = self.sign.is_answer() || lasted.is_some_and(|lasted| lasted >= LASTING.0);
        is_unwell(self.container) || (is_lasting && self.lines.len() >= LASTING.1)
    }

    /// `db:5432`
    pub fn server(&self) -> String {
        format!("{}{}", self.host, self.port.map(|port| format!(":{port}")).unwrap_or_default())
    }

    pub fn step(&self, case: &Case) -> Option<Step> {
        let ended = self.container.last_exit().and_then(|exit| exit.finished).filter(|_| is_unwell(self.container));
        let source = self.container.name();
        let seen = self.lines.iter().map(|it| Sighting::new(source, it.at.or(ended).unwrap_or(case.now()), it.place));
        Step::folded("call-failed", seen, format!("{}: {}", self.container.pod.name(), self.error()))
    }

    /// The part of its last telling line that is about the failure.
    pub fn error(&self) -> String {
        let naming = self.lines.iter().rfind(|line| line.message.contains(&self.host));
        let message = &naming.unwrap_or(self.last()).message;
        let field = regex!(r#""(?:error|err|exception)":"((?:[^"\\]|\\.)*)""#).captures(message);
        let error = field.and_then(|found| found.get(1)).map_or(message.as_str(), |error| error.as_str());
        // A step has its own time.
        let error = &error[regex!(r"^\d{4}-\d\d-\d\dT\S+ +").find(error).map_or(0, |stamp| stamp.end())..];
        let host_at = given(&self.host).and_then(|host| error.find(host)).unwrap_or(0);
        let clauses = error.match_indices(": ").map(|(at, _)| at + 2).take_while(|at| *at <= host_at);
        let start = std::iter::once(0).chain(clauses).find(|at| host_at - at <= 100).unwrap_or(0);
        if host_at == 0 { abridged(error) } else { quoted(error[start..].trim_end_matches(['"', '\\'])) }
    }
}

/// It runs or has run, and is not ready. A container that the kernel killed did not end on its own error.
pub fn is_unwell(container: Container) -> bool {
    let has_failed = container.last_exit().is_some_and(|exit| exit.code != 0 || container.restarts() > 0);
    !container.is_ready() && (container.running_since().is_some() || has_failed) && !container.was_oom_killed()
}

/// A few live pods of each of the users' workloads, the unready first.
pub fn application_pods(case: &Case) -> Vec<Object<'_>> {
    let pods = case.objects(kind::POD).into_iter().filter(|pod| !is_platform(pod.namespace()) && pod.is_live());
    let by_workload = group_by(pods, |pod| pod.workload()).into_values();
    by_workload.flat_map(|pods| pods.into_iter().sorted_by_key(|pod| pod.is("Ready")).take(PODS_READ)).collect()
}

/// Reading every log would be slow, so a ready container's is read only if it has error lines, or if `is_suspect` says so of its namespace.
pub fn failed<'a>(case: &'a Case, pods: &[Object<'a>], is_suspect: impl Fn(&str) -> bool) -> Vec<Call<'a>> {
    let erring = LazyCell::new(|| {
        let logs = case.signals(ERROR_RATE).into_iter().unique_by(|line| line.place.file);
        logs.filter_map(|line| Some(line.writer()?.0)).collect::<HashSet<_>>()
    });
    let is_read = |pod: &&Object| !pod.is("Ready") || is_suspect(pod.namespace()) || erring.contains(&pod.reference());
    let containers = pods.iter().filter(is_read).flat_map(|pod| pod.containers()).collect_vec();
    containers.into_par_iter().flat_map_iter(|container| of_container(case, container)).collect()
}

pub fn has_log(case: &Case, container: Container) -> bool {
    [Run::Current, Run::Previous].into_iter().any(|run| tail(case, container, run, 1).len() == 1)
}

fn tail(case: &Case, container: Container, run: Run, lines: usize) -> Vec<TextLine> {
    let log = case.container_log(container.pod.namespace(), container.pod.name(), container.name(), run);
    log.map(|log| log.tail(lines)).unwrap_or_default()
}

fn of_container<'a>(case: &'a Case, container: Container<'a>) -> Vec<Call<'a>> {
    let is_running = container.running_since().is_some();
    let runs = [(Run::Current, is_running || is_unwell(container)), (Run::Previous, is_unwell(container))];
    let mut found = runs.into_iter().filter(|(_, is_read)| *is_read).map(|(run, _)| {
        let lines = tail(case, container, run, SEARCHED_LINES);
        let has_ended = run == Run::Previous || !is_running;
        let mut calls = in_lines(case, container, &lines);
        calls.retain(|call| if has_ended { ended_the_run(call, &lines) } else { goes_on(case, call, &lines) });
        calls
    });
    found.find(|calls| !calls.is_empty()).unwrap_or_default()
}

fn later<'l>(call: &Call, lines: &'l [TextLine]) -> &'l [TextLine] {
    &lines[lines.partition_point(|line| line.place.line <= call.last().place.line)..]
}

fn ended_the_run(call: &Call, lines: &[TextLine]) -> bool {
    let is_frame =
        regex!(r#"^\s*(?:at |\.\.\. |File "|from |goroutine |---|[}\]]|/|\w+: \S+$|\S+\(.*\)$|exit status)"#);
    let is_another = regex!(r"^(?:panic: |Caused by: |[\w.]+(?:Error|Exception): )");
    let words = later(call, lines).iter().filter(|line| !is_frame.is_match(&line.message)).collect_vec();
    words.len() <= FAREWELL && !words.iter().any(|line| is_another.is_match(&line.message))
}

fn goes_on(case: &Case, call: &Call, lines: &[TextLine]) -> bool {
    let later = later(call, lines);
    let Some((first, last)) = call.lines[0].at.zip(call.last().at) else { return later.len() <= RECENT_LINES };
    // A log that goes on for many of the error's usual gaps without it shows that it has stopped.
    let usual_gap = Span((last - first).0 / call.lines.len() as i64);
    let silence = later.iter().rev().find_map(|line| line.at).map_or(Span(0), |end| end - last);
    let is_stuck_on_it = is_unwell(call.container) && later.len() <= FAREWELL;
    let is_fresh = !Watch::of(case, &[source::PODS]).judge(last, PAUSE).is_over();
    is_stuck_on_it || (is_fresh && silence <= Span(usual_gap.0 * 5).max(Span::seconds(15)))
}

fn in_lines<'a>(case: &'a Case, container: Container<'a>, lines: &[TextLine]) -> Vec<Call<'a>> {
    let sign = |line: &TextLine| {
        let word: Result<_, serde::de::value::Error> =
            Sign::deserialize(case.read("call-error", &line.message)?.get("sign").into_deserializer());
        word.ok()
    };
    let failures = lines.iter().filter_map(|line| Some((sign(line)?, line))).collect_vec();
    if failures.is_empty() {
        return Vec::new();
    }
    let (pod, namespace) = (container.pod, container.pod.namespace());
    let addresses = [address::of_container(case, pod, container.spec()), address::in_files(case, pod)].concat();
    let named = failures.iter().map(|(sign, line)| (host_in(case, namespace, &addresses, &line.message), *sign, *line));
    let named = named.collect_vec();
    // A line without a host is part of the error around it, and failing that is for the server that the settings name.
    let is_remote = |host: &str| Target::of(case, namespace, host) != Target::Local;
    let said = named.iter().rev().find_map(|(host, ..)| host.clone().filter(|(host, _)| is_remote(host)));
    let implied = implied(case, &addresses, failures.iter().rev().map(|(_, line)| *line).chain(lines.iter().rev()));
    let placed = named.into_iter().filter_map(|(host, sign, line)| match host {
        Some(host) => Some((host, sign, line)),
        None if sign.is_answer() => Some((implied.clone().or(said.clone()).unwrap_or_default(), sign, line)),
        None if sign == Sign::Failed || !is_unwell(container) => None,
        None => Some((said.clone().or(implied.clone())?, sign, line)),
    });
    let by_host = group_by(placed, |((host, _), sign, _)| (host.clone(), sign.is_answer()));
    let call = |((host, _), seen): ((String, bool), Vec<Failure>)| {
        let target = if host.is_empty() { Target::Outside } else { Target::of(case, namespace, &host) };
        let leads_there = |it: &&Address| {
            it.host == host || (target != Target::Outside && Target::of(case, namespace, &it.host) == target)
        };
        let stated_port = seen.iter().rev().find_map(|((_, port), ..)| *port);
        let address = addresses.iter().filter(leads_there).min_by_key(|it| it.port != stated_port).cloned();
        let sign = seen.iter().map(|(_, sign, _)| *sign).min()?;
        let port = stated_port.or(address.as_ref().and_then(|address| address.port));
        Some(Call { container, sign, port, target, address, lines: seen.iter().map(|it| it.2.clone()).collect(), host })
    };
    by_host.into_iter().filter_map(call).collect()
}

type HostAndPort = (String, Option<u16>);
type Failure<'a> = (HostAndPort, Sign, &'a TextLine);

fn host_in(case: &Case, namespace: &str, addresses: &[Address], line: &str) -> Option<HostAndPort> {
    if let Some(found) = case.read("call-host", line) {
        return Some((found.get("host").to_owned(), found.get("port").parse().ok()));
    }
    // `main.go:120` has the form of an address too.
    let is_set = |host: &str| addresses.iter().any(|address| address.host == host);
    let is_known = |host: &str| match Target::of(case, namespace, host) {
        Target::Service(service) => host.contains(".svc") || case.resolve(&service).is_some(),
        target => target != Target::Outside,
    };
    let with_port = address::hosts_in(line).find(|(host, _)| is_set(host) || is_known(host));
    let found = with_port.or_else(|| Some((address::words(line).find(|word| is_set(word))?, None)));
    found.map(|(host, port)| (host.to_owned(), port))
}

/// The address of the sort of server that the log speaks of, or else the only one.
fn implied<'l>(
    case: &Case,
    addresses: &[Address],
    mut lines: impl Iterator<Item = &'l TextLine>,
) -> Option<HostAndPort> {
    let product = lines.find_map(|line| case.read("call-product", &line.message));
    let is_of_product = |address: &&Address| {
        product.as_ref().is_some_and(|product| {
            let names = format!("{} {}", address.host, address.host_from.name).to_lowercase();
            address.port == product.get("port").parse().ok()
                || product.get("product").split('|').any(|it| names.contains(it))
        })
    };
    let only = || addresses.iter().unique_by(|address| &address.host).exactly_one().ok();
    addresses.iter().find(is_of_product).or_else(only).map(|address| (address.host.clone(), address.port))
}
