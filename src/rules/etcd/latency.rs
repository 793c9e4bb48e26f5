//! The lines that show etcd to be slow, and the periods in which they are more than a healthy cluster's scatter.

use super::unreachable;
use crate::rules::prelude::*;

/// etcd logs requests from 100 ms, and any healthy cluster has some of up to a few hundred.
const LONG_REQUEST: Span = Span::seconds(1);
/// The API server's figure includes its own delays.
const LONG_WRITE: Span = Span::seconds(2);
/// One wait of this length times a request out, and can cost an election.
const STALL: Span = Span::seconds(5);
/// The API server ends a request after a minute.
const LONGEST_CALL: Span = Span::minutes(1);
const DENSE_REQUESTS: usize = 30;
const DENSE_HEARTBEATS: usize = 5;
const FEWEST_SYNCS: usize = 2;
const FEWEST_LONG_REQUESTS: usize = 5;
const FEWEST_TIMEOUTS: usize = 3;
const FEWEST_BAD_MINUTES: usize = 5;
const SAME_EPISODE: Span = Span::minutes(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Symptom {
    Request,
    Sync,
    Heartbeat,
    Read,
    /// The API server's wait for a write.
    Write,
    /// The API server's call timed out.
    Timeout,
    /// The API server's call met an election.
    Leaderless,
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub symptom: Symptom,
    pub signal: Signal<'a>,
    pub took: Span,
}

/// Lines in order of time. There are some.
pub struct Slowness<'a>(pub Vec<Line<'a>>);

impl Line<'_> {
    fn is_grave(&self) -> bool {
        matches!(self.symptom, Symptom::Sync | Symptom::Timeout) || self.took >= LONG_REQUEST
    }
}

fn lines(case: &Case) -> Vec<Line<'_>> {
    let signatures = [
        ("etcd-request-slow", Symptom::Request),
        ("etcd-sync-slow", Symptom::Sync),
        ("etcd-heartbeat-late", Symptom::Heartbeat),
        ("etcd-read-waiting", Symptom::Read),
        ("etcd-write-slow", Symptom::Write),
        ("etcd-call-failed", Symptom::Timeout),
    ];
    let of_signature = |(signature, symptom)| {
        case.signals(signature).into_iter().map(move |signal| {
            let is_leaderless = symptom == Symptom::Timeout && signal.get("error").contains("leader");
            let took = Span::parse(signal.get("took")).unwrap_or_default();
            Line { symptom: if is_leaderless { Symptom::Leaderless } else { symptom }, signal, took }
        })
    };
    // While etcd is down, the API server's waits say nothing of its speed.
    let outages = unreachable::outages(case);
    let is_down = |line: &Line| {
        let is_of_client = matches!(line.symptom, Symptom::Write | Symptom::Timeout);
        is_of_client && outages.iter().any(|it| it.start <= line.signal.at && line.signal.at <= it.end + LONGEST_CALL)
    };
    let lines = signatures.into_iter().map(of_signature).kmerge_by(|a, b| a.signal.at < b.signal.at);
    lines.filter(|line| !is_down(line)).collect()
}

fn number<'a>(lines: impl IntoIterator<Item = &'a Line<'a>>, symptom: Symptom) -> usize {
    lines.into_iter().filter(|line| line.symptom == symptom).map(|line| line.signal.count()).sum()
}

pub fn periods(case: &Case) -> Vec<Slowness<'_>> {
    let lines = lines(case);
    let minute = |line: &Line| line.signal.at.0.div_euclid(Span::minutes(1).0);
    // Scattered lines must not join episodes or stretch them, so only bad minutes count.
    let bad_minutes = lines.chunk_by(|a, b| minute(a) == minute(b)).filter(|lines| {
        lines.iter().any(Line::is_grave)
            || number(*lines, Symptom::Request) >= DENSE_REQUESTS
            || number(*lines, Symptom::Heartbeat) >= DENSE_HEARTBEATS
    });
    let bad_minutes = bad_minutes.collect_vec();
    let period = |lines: &&[Line]| {
        let start = lines.first().map_or(Time(0), |line| line.signal.at);
        (start, lines.iter().map(|line| line.signal.until()).fold(start, Time::max))
    };
    let notable = episodes(&bad_minutes, SAME_EPISODE, period).filter(|minutes| {
        let lines = || minutes.iter().copied().flatten();
        minutes.len() >= FEWEST_BAD_MINUTES
            || lines().any(|line| line.took >= STALL)
            || number(lines().filter(|line| line.took >= LONG_WRITE), Symptom::Write) >= FEWEST_LONG_REQUESTS
            || number(lines(), Symptom::Sync) >= FEWEST_SYNCS
            || number(lines(), Symptom::Timeout) >= FEWEST_TIMEOUTS
            || number(lines().filter(|line| line.is_grave()), Symptom::Request) >= FEWEST_LONG_REQUESTS
    });
    let notable = notable.flatten().copied().collect_vec();
    few_episodes(&notable, SAME_EPISODE, period).into_iter().map(|minutes| Slowness(minutes.concat())).collect()
}

impl<'a> Slowness<'a> {
    pub fn of(&self, symptom: Symptom) -> impl Iterator<Item = &Line<'a>> {
        self.0.iter().filter(move |line| line.symptom == symptom)
    }

    pub fn number(&self, symptom: Symptom) -> usize {
        number(&self.0, symptom)
    }

    /// From the start of the first wait to the last line. Lesser lines in the same minutes count only if there is
    /// nothing else.
    pub fn period(&self) -> Option<(Time, Time)> {
        let has_grave = self.0.iter().filter(|line| line.is_grave()).count() * 10 >= self.0.len();
        let lines = || self.0.iter().filter(|line| !has_grave || line.is_grave() || line.symptom != Symptom::Request);
        lines().map(|line| line.signal.at - line.took).min().zip(lines().map(|line| line.signal.at).max())
    }
}

/// The waits of one member, sorted, each with the number of lines that it stands for.
pub struct Latencies(Vec<(Span, usize)>);

impl Latencies {
    pub fn of<'a>(lines: impl IntoIterator<Item = &'a Line<'a>>) -> Latencies {
        Latencies(lines.into_iter().map(|line| (line.took, line.signal.count())).sorted().collect())
    }

    /// By nearest rank, so it is always a wait that happened.
    pub fn percentile(&self, percent: usize) -> Span {
        let rank = (self.0.iter().map(|(_, lines)| lines).sum::<usize>() * percent).div_ceil(100);
        let mut passed = 0;
        let reached = self.0.iter().find(|(_, lines)| {
            passed += lines;
            passed >= rank
        });
        reached.map(|(took, _)| *took).unwrap_or_default()
    }
}

impl std::fmt::Display for Latencies {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [median, tail, longest] = [50, 99, 100].map(|percent| self.percentile(percent).precisely());
        let about = if self.0.iter().any(|(_, lines)| *lines > 1) { "about " } else { "" };
        match self.0.len() {
            1 => write!(out, "{longest}"),
            _ => write!(out, "p50 {about}{median}, p99 {about}{tail}, max {longest}"),
        }
    }
}
