//! The machine config pools.

use super::check::Flaw;
use super::{Exam, Outcome, Part};
use crate::case::{Object, kind};
use crate::cluster::pool;
use crate::wording::none_of;

fn machines(pool: Object, which: &str) -> i64 {
    pool.get("status").key(which).int().unwrap_or(0)
}

pub(super) fn is_paused(pool: Object) -> bool {
    pool.get("spec.paused").is_true()
}

pub(super) fn examine(exam: &Exam, part: &mut Part) {
    let pools = exam.case.objects(kind::MACHINE_CONFIG_POOL);
    let Some(place) = pools.first().map(|first| first.place()) else {
        part.unknown("pool-degraded", "No MachineConfigPools were collected");
        return;
    };
    let degraded = pools.iter().filter_map(|it| {
        let condition = ["NodeDegraded", "RenderDegraded", "Degraded"].iter().find_map(|name| it.when_true(name))?;
        Some(Flaw::stated(Outcome::Fail, *it, "degraded", condition))
    });
    part.judge("pool-degraded", (format!("{} is degraded", none_of(pools.len(), "pool")), place), degraded)
        .explained_by_why();

    let paused = pools.iter().filter(|it| is_paused(**it) && it.get("status.machineCount").int() != Some(0));
    let paused = paused.map(|it| {
        Flaw::at(exam.blocker(), *it, "paused", "spec.paused").because("its nodes get no new configuration or release")
    });
    part.judge("pool-paused", ("No pool with nodes is paused", place), paused).fix(
        "Unless this is a planned canary or control-plane-only update, unpause it: \
         `oc patch mcp/NAME --type merge -p '{\"spec\":{\"paused\":false}}'`",
    );

    let updating = pools.iter().filter(|it| it.is("Updating") && !is_paused(**it)).map(|it| {
        let progress = format!("{} are done", pool::progress(*it));
        Flaw::at(exam.blocker(), *it, "updating", "status.updatedMachineCount").because(&progress)
    });
    part.judge("pool-updating", ("No pool is rolling out a configuration", place), updating)
        .fix("Let the rollout finish.");

    part.counts(kind::MACHINE_CONFIG_POOL, pools.len());
    let row = |pool: &Object| {
        let states = [
            (pool::is_degraded(*pool), "Degraded"),
            (is_paused(*pool), "Paused"),
            (pool.is("Updating"), "Updating"),
            (pool.is("Updated"), "Updated"),
        ];
        let state = states.iter().filter(|(holds, _)| *holds).map(|(_, word)| *word).collect::<Vec<_>>().join(", ");
        let [all, ready, updated, degraded] =
            ["machineCount", "readyMachineCount", "updatedMachineCount", "degradedMachineCount"]
                .map(|which| machines(*pool, which));
        let config = pool.get("spec.configuration.name").str();
        part.row(&pool.reference(), pool.place(), [&pool.name(), &state, &all, &ready, &updated, &degraded, &config])
    };
    let rows = pools.iter().map(row).collect();
    part.table("Pools", "Name | State | Nodes | Ready | Updated | Degraded | Wanted config", rows);
}
