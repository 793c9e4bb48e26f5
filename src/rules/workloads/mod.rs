//! The controllers above pods: rollouts, Jobs, CronJobs, DaemonSets and autoscalers.

mod autoscaler;
mod cron_job;
mod daemon_set;
mod job;
mod rollout;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[autoscaler::RULE, cron_job::RULE, daemon_set::RULE, job::RULE],
    nets: &[rollout::RULE],
    toml: &[],
};
