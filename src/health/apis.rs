//! The aggregated APIs, and who still calls an API that is going away.

use std::collections::BTreeMap;

use foldhash::HashSet;
use itertools::Itertools;

use super::check::Flaw;
use super::{Exam, Outcome, Part};
use crate::case::{Case, Kind, Object, Place, kind};
use crate::cluster::release::Release;
use crate::wording::{after, list, none_of};

const REQUEST_COUNT: Kind = Kind::new("apiserver.openshift.io", "APIRequestCount");
/// They ask for every API that is served, and OpenShift's docs say to ignore them.
const CONTROLLERS: [&str; 4] = [
    "system:kube-controller-manager",
    "system:apiserver",
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:serviceaccount:kube-system:namespace-controller",
];
const CONTROL_PLANE_AGENTS: [&str; 3] = ["kube-controller-manager/", "cluster-policy-controller/", "kube-scheduler/"];

/// The callers that come with the release, and so are updated with it.
struct Platform<'a> {
    /// Those of the cluster operators. A name that starts with `openshift-` is not enough: OLM's operators have such too.
    namespaces: HashSet<&'a str>,
}

/// An API that is going away, and was called in the last 24 hours.
struct Use<'a> {
    counter: Object<'a>,
    /// The Kubernetes release that drops it.
    removed_in: Release,
    /// Requests, and the first place, by user and agent.
    callers: BTreeMap<(&'a str, &'a str), (i64, Place)>,
}

impl<'a> Platform<'a> {
    fn of(case: &'a Case) -> Platform<'a> {
        let related =
            case.objects(kind::CLUSTER_OPERATOR).into_iter().flat_map(|it| it.get("status.relatedObjects").items());
        let namespaces = related.filter(|it| it.key("resource").str() == "namespaces").map(|it| it.key("name").str());
        let own = namespaces.filter(|name| name.starts_with("openshift-") && *name != "openshift-operators");
        Platform { namespaces: own.chain(["openshift-cluster-version"]).collect() }
    }

    fn has(&self, (user, agent): (&str, &str)) -> bool {
        let account = user.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
        CONTROLLERS.contains(&user)
            || CONTROL_PLANE_AGENTS.iter().any(|known| agent.starts_with(known))
            || account.is_some_and(|(namespace, _)| self.namespaces.contains(namespace))
    }
}

fn listed_removal(name: &str) -> Option<Release> {
    let (resource, api) = name.split_once('.')?;
    include_str!("removed_apis.txt").lines().find_map(|line| {
        let words = line.split_whitespace().collect_vec();
        let [listed, release, resources @ ..] = words.as_slice() else { return None };
        (*listed == api && (resources.is_empty() || resources.contains(&resource))).then(|| release.parse().ok())?
    })
}

impl<'a> Use<'a> {
    fn of(counter: Object<'a>) -> Option<Use<'a>> {
        let stated = counter.get("status.removedInRelease").str().parse().ok();
        let removed_in = stated.into_iter().chain(listed_removal(counter.name())).min()?;
        let [day, hour] = ["status.last24h", "status.currentHour"].map(|path| counter.get(path));
        // The day holds the current hour too.
        let users = |hour: crate::parse::document::Value<'a>| {
            hour.key("byNode").items().flat_map(|node| node.key("byUser").items())
        };
        let of_day = day.items().flat_map(users).collect_vec();
        let mut callers = BTreeMap::<_, (i64, Place)>::new();
        for user in if of_day.is_empty() { users(hour).collect() } else { of_day } {
            let caller = (user.key("username").str(), user.key("userAgent").str());
            let (requests, _) = callers.entry(caller).or_insert_with(|| (0, counter.place_of(user.key("username"))));
            *requests = requests.saturating_add(user.key("requestCount").int().unwrap_or(0));
        }
        let is_used = !callers.is_empty() || counter.get("status.requestCount").int() > Some(0);
        is_used.then_some(Use { counter, removed_in, callers })
    }

    fn flaw(&self, exam: &Exam, platform: &Platform) -> Option<Flaw> {
        let is_gone_in =
            |release: &Option<Release>| release.as_ref().is_some_and(|it| it.kubernetes() >= self.removed_in.minor());
        let callers = self.callers.iter().filter(|(caller, _)| !platform.has(**caller)).collect_vec();
        // A call to what is gone already fails today, and an update does not change that.
        if is_gone_in(&exam.current) || (callers.is_empty() && !self.callers.is_empty()) {
            return None;
        }
        let place = callers.first().map_or(self.counter.cite("status.requestCount"), |(_, (_, place))| *place);
        let names = list(callers.iter().map(|((user, agent), _)| format!("{user}{}", after(" with ", agent))), 3);
        let text = format!(
            "{} goes in {}, and is called{}",
            self.counter.name(),
            self.removed_in.as_kubernetes(),
            after(" by ", names)
        );
        Some(
            Flaw::new(
                Outcome::failing_if(is_gone_in(&exam.target)),
                self.counter.reference(),
                "deprecated and in use",
                place,
            )
            .saying(text),
        )
    }
}

pub(super) fn examine(exam: &Exam, part: &mut Part) {
    let services = exam.case.objects(kind::API_SERVICE);
    if let Some(first) = services.first() {
        let unavailable = services.iter().filter_map(|it| {
            Some(Flaw::stated(Outcome::Fail, *it, "unavailable", it.condition("Available").filter(|it| it.is_false())?))
        });
        let well = format!("{} is unavailable", none_of(services.len(), "APIService"));
        part.when_well = Some("All available".to_owned());
        part.judge("apiservice-unavailable", (well, first.place()), unavailable).explained_by_why();
    }

    let counters = exam.case.unparsed_objects(REQUEST_COUNT);
    let Some(first) = counters.first() else {
        let drops_some = exam.minor_target().is_some();
        part.unknown("api-removed", "No APIRequestCounts were collected, so no callers are known").is_decisive =
            drops_some;
        return;
    };
    // Counters are large, and only an alpha or beta version is ever dropped.
    let unstable = counters.iter().filter(|it| it.name().contains("alpha") || it.name().contains("beta"));
    let platform = Platform::of(exam.case);
    let uses = unstable.filter_map(|counter| Use::of(*counter)).collect_vec();
    part.when_well = Some("No deprecated use".to_owned());
    let well = ("No workload calls an API that is going away", first.place());
    part.judge("api-removed", well, uses.iter().filter_map(|it| it.flaw(exam, &platform)))
        .fix("Move each caller to the API's current version.");

    let mut rows = Vec::new();
    for Use { counter, removed_in, callers } in &uses {
        let is_gone = exam.current.as_ref().is_some_and(|it| it.kubernetes() >= removed_in.minor());
        for (caller, (requests, place)) in callers {
            let (subject, note) = match platform.has(*caller) {
                true => (Default::default(), "Part of the platform"),
                false => (counter.reference(), if is_gone { "No longer served" } else { "" }),
            };
            rows.push(part.row(
                &subject,
                *place,
                [&counter.name(), &removed_in.as_kubernetes(), &caller.0, &caller.1, requests, &note],
            ));
        }
    }
    part.table(
        "Deprecated and removed APIs called in the last 24 hours",
        "API | Removed in | User | Client | Requests | Note",
        rows,
    );
}
