use super::pool_stalled;
use crate::cluster::operator;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "upgrade-stuck",
    summary: "An update or install has stopped making progress.",
    explanation: "\
Reads the ClusterVersion and traces a stalled update through the operators that it waits for and the machine config \
pools, to the node, drain and disruption budget beneath them.

The control plane is stuck if `Failing` is true and either that or the complaint of an operator which it names is 10 \
minutes old, if the cluster version operator calls an operator too slow, or if the update had run for 4 hours at a \
stated gather time. An install gets an hour first. After the control plane is done, the update is stuck if a pool that \
began updating with it is degraded or stalled, or has had a node down for 30 minutes. Any other update is `rollout-in-progress`.",
    tested_on: &[TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check: |case| Stall::of(case).map(|stall| stall.finding(case)).into_iter().collect(),
};

reasons! {
    Operators: "operators are not healthy",
    Pool: "a pool cannot finish",
    Unknown: "the cluster version operator cannot go on",
}

const FAILING_FOR: Span = Span::minutes(10);
/// A control plane takes one to two hours.
const OVERDUE: Span = Span::hours(4);
const INSTALL_TAKES: Span = Span::hours(1);
/// Bare metal can take a quarter of an hour to reboot.
const NODE_DOWN_FOR: Span = Span::minutes(30);

pub struct Stall<'a> {
    update: Update<'a>,
    failing: Option<Condition<'a>>,
    /// Those of the operators that the ClusterVersion names.
    complaints: Vec<Complaint<'a>>,
    pools: Vec<Object<'a>>,
    is_only_slow: bool,
}

impl<'a> Stall<'a> {
    pub fn of(case: &'a Case) -> Option<Stall<'a>> {
        let update = Update::latest(case)?;
        let is_older = |since: Option<Time>, span| since.is_some_and(|since| case.now() - since >= span);
        let condition = |name| update.cluster_version.when_true(name);
        let (failing, progressing) = (condition("Failing").or(update.slowness()), condition("Progressing"));
        let named =
            failing.iter().chain(&progressing).flat_map(|it| it.message.split([' ', ',', ':', '\n'])).collect_vec();
        let mut complaints = [complaints(case), operator::stalled(case)].concat();
        complaints.retain(|complaint| named.contains(&complaint.operator.name()));
        let is_stalled = |pool: &Object| {
            let began = pool.when_true("Updating").and_then(|it| it.since);
            let is_part =
                began.is_some_and(|began| began >= update.started && update.completed.is_none_or(|end| began <= end));
            let is_down = |node: Object| is_older(node.down().and_then(|it| it.since), NODE_DOWN_FOR);
            let is_held = || pool::nodes(case, pool.name()).any(is_down) || pool_stalled::is_stalled(case, *pool);
            is_part && (pool::is_degraded(*pool) || is_held())
        };
        let pools = case.objects(kind::MACHINE_CONFIG_POOL).into_iter().filter(is_stalled).collect_vec();
        let has_failed = failing.is_some_and(|failing| {
            update.slowness().is_some()
                || is_older(failing.since, FAILING_FOR)
                || complaints.iter().any(|it| is_older(it.condition.since, FAILING_FOR))
        });
        let is_stuck = match update.completed {
            _ if update.is_install
                && (update.completed.is_some() || !is_older(Some(update.started), INSTALL_TAKES)) =>
            {
                false
            }
            Some(_) => !pools.is_empty(),
            None => {
                has_failed || !pools.is_empty() || (case.clock.is_stated && is_older(Some(update.started), OVERDUE))
            }
        };
        let is_only_slow = !has_failed && pools.is_empty();
        is_stuck.then_some(Stall { update, failing, complaints, pools, is_only_slow })
    }

    fn finding(&self, case: &Case) -> Finding {
        let (update, version) = (self.update, self.update.cluster_version);
        let operators = self.complaints.iter().map(|complaint| complaint.operator.name()).unique().collect_vec();
        let of = |noun: &str, names: Vec<&str>| {
            format!(" on {} {}", if names.len() == 1 { noun.to_owned() } else { plural(noun) }, list(names, TOLD))
        };
        let (on, cause) = match (self.pools.as_slice(), operators.as_slice()) {
            ([], []) => (String::new(), Why::Unknown),
            ([], _) => (of("operator", operators.clone()), Why::Operators),
            (pools, _) => (of("pool", pools.iter().map(|pool| pool.name()).collect()), Why::Pool),
        };
        let mut finding = Finding::new(
            RULE.name,
            version.reference(),
            format!("{} is stuck{on}", update.name()),
            update.cite("startedTime"),
        );
        finding.breaks(Need::Updated, [version.reference()]);
        finding.episode = update.target.to_owned();
        finding.because(cause);
        finding.measure = Some((case.now() - update.started, "since the update began"));
        finding.steps.push(Step::of_object(
            "update-started",
            update.started,
            format!("{} began", update.name()),
            update.cite("startedTime"),
        ));
        finding.tell(
            self.complaints
                .iter()
                .unique_by(|it| it.operator.name())
                .take(TOLD)
                .filter_map(|complaint| complaint.step()),
        );
        finding.say(match update.completed {
            Some(at) => {
                format!("The control plane had been on {} {}, but not all nodes are.", update.target, lasting(case, at))
            }
            None => format!("{} had been running {}.", update.name(), lasting(case, update.started)),
        });
        if let Some(condition) = self.failing.or(version.when_true("Progressing")) {
            finding.say(format!("The cluster version operator reports \"{}\".", abridged(condition.message)));
            let since = condition.since.filter(|_| self.failing.is_some());
            finding.tell_stated(
                "update-failing",
                since,
                "The cluster version operator began to complain",
                condition.place(),
            );
            finding.cite([condition.place()]);
            super::version_failing::needs_of(case, version, condition, &mut finding);
        }
        for complaint in &self.complaints {
            finding.culprits.push(complaint.operator.reference());
            finding.needed(Need::Healthy, complaint.operator.reference(), case.now());
        }
        for stalled in &self.pools {
            finding.culprits.push(stalled.reference());
            finding.evidence.push(stalled.cite("status.updatedMachineCount"));
            finding.needed(Need::Updated, stalled.reference(), case.now());
        }
        if let Some(stalled) = self.pools.first() {
            finding.say(format!("Pool {} has updated {}.", stalled.name(), pool::progress(*stalled)));
        }
        if self.failing.is_some_and(|failing| failing.reason.contains("Precondition")) {
            finding.needed(Need::Admitted, version.reference(), case.now());
        }
        if self.is_only_slow {
            finding.confidence = Confidence::Possible;
            for waiting in case.objects(kind::MACHINE_CONFIG_POOL).into_iter().filter(|pool| pool.is("Updating")) {
                finding.needed(Need::Updated, waiting.reference(), case.now());
            }
        }
        let look_at = finding.culprits.last().cloned().unwrap_or_else(|| version.reference());
        finding.advise(format!("Fix what it waits for, and it goes on by itself: {}", command("describe", &look_at)));
        if !update.is_install {
            finding.advise("Do not force the update.");
            finding.advise("Do not go back to the old version: a rollback is not supported.");
        }
        finding
    }
}
