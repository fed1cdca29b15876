//! Runs plans in fresh processes, with the self-check among them.

mod aim;
mod builtin;
mod group;
mod own;
mod plan;
mod spread;
mod worker;

use std::time::Duration;

use anyhow::Result;

use super::data::{Checked, ENOUGH_LINKS, ENOUGH_OWN, Scenario, Session};
use super::instruments::counters;
pub use aim::Aim;
pub use builtin::{Builtin, serve};
pub use own::*;
pub use plan::*;
use spread::Schedule;
pub use spread::{Budget, cores_of};
use vtable_core::Machine;
use vtable_system::Progress;
pub use worker::*;

#[cfg(any(test, feature = "testing"))]
pub use group::groups;

const SELFCHECK_PROCESSES: usize = 36;
const UNCACHED_SELFCHECK: Effort = Effort { processes: 8, rounds: 4 };
const TRIAL_LIMIT: Duration = Duration::from_millis(9500);

/// How much of a run goes on the self-check.
#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    Full,
    /// For a job with less time. One that narrows its own intervals repeats the check for as long.
    Short,
    /// A race needs the free moments for its links, and reads the check in whichever state it met most.
    WithoutWaiting,
}

/// One run of the timer.
pub struct Sitting<'a> {
    /// It gets what the workers find of the cores.
    pub machine: &'a mut Machine,
    pub seed: u64,
    pub progress: Progress,
    pub budget: Budget,
    pub check: Check,
}

impl Sitting<'_> {
    /// Counts and times the suite's `own` code, and times the `others` among it. Each plan keeps its samples.
    pub fn run(self, own: &mut [Plan<Builtin>], others: Vec<&mut Plan<dyn Contest>>) -> Result<Session> {
        self.progress.stage("tracing and counting".into(), 1);
        count(own, self.seed, self.machine.pinned_cpu);
        let counters = counters::available(self.machine);
        let mut session = Session { counters, checked: Checked::Wholly, ..Session::without_checks() };

        let mut plans: Vec<_> =
            own.iter_mut().map(|plan| plan as _).chain(others.into_iter().map(|plan| plan as _)).collect();
        let mut checks = self.selfchecks(&plans);
        plans.extend(checks.iter_mut().flatten().map(|plan| plan as &mut Plan<dyn Contest>));
        let mut budget = self.budget;
        if is_hurried() {
            budget = Budget::from_now(Duration::ZERO);
            for plan in &mut plans {
                let processes = plan.contest.links().map_or(ENOUGH_OWN, |_| ENOUGH_LINKS);
                plan.effort = plan.effort.map(|_| Effort { processes, rounds: 2 });
            }
        }
        let mut schedule = Schedule::new(self.machine, session.events(), self.seed);
        schedule.time(&mut plans, &budget, &self.progress)?;

        [session.selfcheck, session.uncached_selfcheck] = checks.map(|plan| Some(plan?.scenario));
        session.add(self.budget.start.elapsed(), schedule.waited);
        Ok(session)
    }

    /// As `run`, where all the plans are of the suite's own code.
    pub fn run_own(self, mut plans: Vec<Plan<Builtin>>) -> Result<(Session, Vec<Scenario>)> {
        let session = self.run(&mut plans, Vec::new())?;
        Ok((session, plans.into_iter().map(|plan| plan.scenario).collect()))
    }

    /// The self-check that these plans need: none if nothing is timed, and a second part if any is out of cache.
    fn selfchecks(&self, plans: &[&mut Plan<dyn Contest>]) -> [Option<Plan<Builtin>>; 2] {
        let (timed, cache) =
            (plans.iter().filter(|plan| plan.effort.is_some()), self.machine.last_cache_bytes());
        let processes = SELFCHECK_PROCESSES / if self.check == Check::Short { 3 } else { 1 };
        let is_made_up = self.check != Check::WithoutWaiting;
        let cached = timed.clone().next().map(|_| Plan::selfcheck(processes));
        let uncached = timed.filter(|plan| !plan.contest.is_cached(cache)).find_map(|plan| plan.effort);
        let uncached =
            uncached.map(|effort| if is_made_up { effort } else { effort.min(UNCACHED_SELFCHECK) });
        [cached, uncached.map(|effort| Plan::uncached_selfcheck(cache, effort))]
            .map(|plan| Some(Plan { is_made_up, ..plan? }))
    }
}

/// One trial of the self-check by itself, in cache and out.
pub fn selfcheck(machine: &mut Machine, seed: u64) -> Result<[Scenario; 2]> {
    let uncached = Plan::uncached_selfcheck(machine.last_cache_bytes(), UNCACHED_SELFCHECK);
    let mut plans = [Plan::selfcheck(SELFCHECK_PROCESSES), uncached];
    let (budget, both) = (Budget::from_now(TRIAL_LIMIT), &mut plans.each_mut().map(|plan| plan as _));
    Schedule::new(machine, Vec::new(), seed).time(both, &budget, &Progress::hidden())?;
    Ok(plans.map(|plan| plan.scenario))
}
