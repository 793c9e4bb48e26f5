//! Runs several cases at once on the command's one thread pool, within a memory budget.
//!
//! A case is never a rayon task. A thread that waits inside one case would steal another and run it on top, with no
//! bound on the stack or on memory, and deadlock on the budget. So each thread runs one loop that takes cases in turn,
//! and only the small tasks within a case can be stolen.

use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use anyhow::Result;

/// Stops taking items at the first error.
pub fn for_each<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    // Without it, a thread could begin its loop while it is in the middle of a task that it stole.
    let all_in_their_loops = Barrier::new(rayon::current_num_threads());
    let outcomes = rayon::broadcast(|_| {
        all_in_their_loops.wait();
        std::iter::from_fn(|| items.get(next.fetch_add(1, SeqCst)))
            .try_for_each(&work)
            .inspect_err(|_| next.store(items.len(), SeqCst))
    });
    outcomes.into_iter().collect()
}

/// Admits cases in the order in which they ask, so that small ones do not starve a large one.
#[derive(Default)]
pub struct Budget {
    limit: u64,
    used: AtomicU64,
    next_ticket: AtomicUsize,
    now_serving: AtomicUsize,
}

pub struct Reservation<'a> {
    budget: &'a Budget,
    bytes: u64,
}

impl Budget {
    pub fn new(limit: u64) -> Budget {
        Budget { limit, ..Budget::default() }
    }

    /// Helps with the running cases until there is room. A case larger than the whole budget runs alone.
    pub fn reserve(&self, bytes: u64) -> Reservation<'_> {
        let ticket = self.next_ticket.fetch_add(1, SeqCst);
        let fits = |used: u64| used == 0 || used.saturating_add(bytes) <= self.limit;
        while self.now_serving.load(SeqCst) != ticket || !fits(self.used.load(SeqCst)) {
            if rayon::yield_now() != Some(rayon::Yield::Executed) {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        self.used.fetch_add(bytes, SeqCst);
        self.now_serving.fetch_add(1, SeqCst);
        Reservation { budget: self, bytes }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.bytes, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;

    #[test]
    fn every_case_runs_once_and_the_budget_holds() {
        const LIMIT: u64 = 10;
        let costs: Vec<u64> = (0..300).map(|number| 1 + number * 7 % 12).collect();
        let (budget, running, done) = (Budget::new(LIMIT), AtomicU64::new(0), AtomicU64::new(0));
        let work = |&cost: &u64| {
            let _room = budget.reserve(cost);
            let others = running.fetch_add(cost, SeqCst);
            assert!(others == 0 || others + cost <= LIMIT);
            done.fetch_add((0..cost).into_par_iter().map(|_| 1).sum(), SeqCst);
            running.fetch_sub(cost, SeqCst);
            Ok(())
        };
        rayon::ThreadPoolBuilder::new().num_threads(6).build().unwrap().install(|| for_each(&costs, work)).unwrap();
        assert_eq!(done.into_inner(), costs.iter().sum::<u64>());
    }
}
