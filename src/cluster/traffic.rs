//! Who sends the API server how much: by the audit log, by APIRequestCounts, and by the dumps of its queues.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::case::{Case, Kind, Place};
use crate::layout::source;
use crate::parse::audit;
use crate::time::{Span, Time};

const REQUEST_COUNT: Kind = Kind::new("apiserver.openshift.io", "APIRequestCount");
/// Priority and fairness gives a large list up to ten times the seats of another request.
const LIST_WEIGHT: usize = 10;
/// Of one file. That is some minutes of a busy server, and enough to tell a rate.
const MOST_LINES: u32 = 100_000;

/// One user's requests of one sort.
#[derive(Clone)]
pub struct Flow {
    pub user: String,
    pub verb: String,
    pub resource: String,
    pub requests: usize,
    /// The period in which they were counted.
    pub period: Span,
    pub place: Place,
}

impl Flow {
    pub fn load(&self) -> usize {
        self.requests.saturating_mul(if self.verb == "list" { LIST_WEIGHT } else { 1 })
    }

    pub fn per_second(&self) -> f64 {
        self.requests as f64 / self.period.as_seconds().max(1.0)
    }
}

/// The flows in the audit logs from these lines on, up to a time.
pub fn audited(case: &Case, starts: &[(Time, Place)], until: Time) -> Vec<Flow> {
    let mut flows = BTreeMap::new();
    let (from, mut to) = (starts.iter().map(|(at, _)| *at).min().unwrap_or(until), Time(i64::MIN));
    for (_, start) in starts {
        case.each_line(start.file, start.line, |line, text| {
            let Some(record) = audit::parse(text).filter(|record| record.stage == "ResponseComplete") else {
                return true;
            };
            let at = Time::parse(&record.stage_timestamp).unwrap_or(from);
            if at <= until {
                let key = [&record.user.username, &record.verb, &record.object_ref.resource].map(|it| it.to_string());
                flows.entry(key).or_insert((0, Place { line, ..*start })).0 += 1;
                to = to.max(at);
            }
            at <= until && line - start.line < MOST_LINES
        });
    }
    let flow = |([user, verb, resource], (requests, place)): ([String; 3], (usize, Place))| Flow {
        user,
        verb,
        resource,
        requests,
        period: to - from,
        place,
    };
    flows.into_iter().map(flow).collect()
}

/// The flows of the gather's hour and the one before, on all servers. OpenShift counts only each resource's busiest users.
pub fn counted(case: &Case, fewest: usize) -> Vec<Flow> {
    let into_hour = Span(case.now().0.rem_euclid(Span::hours(1).0));
    let hour_before = (case.now().0 / Span::hours(1).0 - 1).rem_euclid(24) as usize;
    let mut flows = Vec::new();
    for counts in case.objects(REQUEST_COUNT) {
        let earlier = counts.get("status.last24h").items().nth(hour_before);
        let hours = [(counts.get("status.currentHour"), into_hour.max(Span::minutes(5)))];
        for (hour, period) in hours.into_iter().chain(earlier.map(|hour| (hour, Span::hours(1)))) {
            let users = hour.key("byNode").items().flat_map(|node| node.key("byUser").items());
            let verbs = users.flat_map(|user| user.key("byVerb").items().map(move |verb| (user.key("username"), verb)));
            for ((user, verb), own) in verbs.into_group_map_by(|(user, verb)| (user.str(), verb.key("verb").str())) {
                let numbers = own.iter().filter_map(|(_, verb)| verb.key("requestCount").str().parse::<usize>().ok());
                let requests = numbers.fold(0, usize::saturating_add);
                if requests >= fewest {
                    let resource = counts.name().split('.').next().unwrap_or_default().to_owned();
                    let place = counts.place_of(own[0].0);
                    flows.push(Flow {
                        user: user.to_owned(),
                        verb: verb.to_owned(),
                        resource,
                        requests,
                        period,
                        place,
                    });
                }
            }
        }
    }
    flows.sort_by_key(|flow| (flow.place, flow.verb.clone()));
    flows
}

/// A row of a dump from `/debug/api_priority_and_fairness`, by its columns' names.
pub struct DumpRow<'a> {
    cells: BTreeMap<&'a str, &'a str>,
    pub place: Place,
}

impl<'a> DumpRow<'a> {
    pub fn level(&self) -> &'a str {
        self.cells.get("PriorityLevelName").copied().unwrap_or_default()
    }

    /// For a priority level: the requests that it has turned away since the server started.
    pub fn refused(&self) -> usize {
        self.cells.get("RejectedRequests").and_then(|number| number.parse().ok()).unwrap_or(0)
    }

    /// For a request that waits in a queue: its user, or for some flows its namespace. The column is misspelt upstream.
    pub fn waiting_client(&self) -> Option<&'a str> {
        let is_waiting = self.cells.get("RequestIndexInQueue")?.parse::<u32>().is_ok();
        let columns = ["UserName", "FlowDistingsher", "FlowDistinguisher"].into_iter();
        columns.filter_map(|column| self.cells.get(column).copied()).find(|client| is_waiting && !client.is_empty())
    }
}

pub fn dumped(case: &Case) -> Vec<DumpRow<'_>> {
    let rows = case.data(source::FAIRNESS).flat_map(|(file, dump)| {
        let mut lines = dump.source().lines().map(|line| line.split(',').map(str::trim));
        let header = lines.next().into_iter().flatten().collect_vec();
        (2..).zip(lines).map(move |(line, cells)| DumpRow {
            cells: header.iter().copied().zip(cells).collect(),
            place: Place { file, line, column: 0 },
        })
    });
    rows.collect()
}
