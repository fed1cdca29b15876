//! One session of the timer: counts the suite's own kernels, and then times every plan together with the self-check.
//!
//! The self-check's scenarios are scheduled like any others, and not before or after them. They thus meet the same
//! machine as the scenarios whose verdicts depend on them.

use std::time::Duration;

use anyhow::Result;
use vtable_core::Machine;
use vtable_system::Progress;

use super::builtin::BuiltinRivals;
use super::counting::trace_and_simulate;
use super::plan::{RivalSet, SampleSize, ScenarioPlan};
use super::scheduler::{Scheduler, TimeBudget, is_hurried};
use crate::data::{MIN_FREE_CORE_PROCESSES, MIN_LINK_ORDERS, Scenario, SelfCheckScope, SessionRecord};
use crate::instruments::counters;

const SELFCHECK_PROCESSES: usize = 36;
const SHORT_SELFCHECK_PROCESSES: usize = SELFCHECK_PROCESSES / 3;
/// The sample size of the self-check out of cache when it runs by itself, and its upper limit in a race.
const UNCACHED_SELFCHECK_SIZE: SampleSize = SampleSize { processes: 8, rounds: 4 };
/// The time limit for one trial of the `selfcheck` command.
const SELFCHECK_TRIAL_LIMIT: Duration = Duration::from_millis(9500);

/// How much of a run's time goes on the self-check.
#[derive(Clone, Copy, PartialEq)]
pub enum SelfCheckEffort {
    Full,
    /// The check gets a third of the processes, for a command with less time. If the command goes on to narrow its
    /// own intervals, the check is repeated along with them.
    Short,
    /// The check never retries for a free core, since a race needs the free moments for its link orders. It is judged
    /// in whichever state of the core it met more often.
    WithoutWaiting,
}

/// The settings for one session of the timer.
pub struct TimingSession<'a> {
    /// The session updates this description with what its workers learn, such as the pace of a free core.
    pub machine: &'a mut Machine,
    pub seed: u64,
    pub progress: Progress,
    pub budget: TimeBudget,
    pub selfcheck_effort: SelfCheckEffort,
}

impl TimingSession<'_> {
    /// Counts and times the `builtin` plans, and times the `external` ones among them, such as those of a race.
    ///
    /// The samples are left in each plan's scenario. The result has those of the self-check.
    pub fn run(
        self,
        builtin: &mut [ScenarioPlan<BuiltinRivals>],
        external: Vec<&mut ScenarioPlan<dyn RivalSet>>,
    ) -> Result<SessionRecord> {
        self.progress.start_stage("tracing and counting".into(), 1);
        trace_and_simulate(builtin, self.seed, self.machine.pinned_cpu);
        let counters = counters::available(self.machine);
        let mut record =
            SessionRecord { counters, checked: SelfCheckScope::Wholly, ..SessionRecord::without_checks() };

        let mut plans: Vec<&mut ScenarioPlan<dyn RivalSet>> = Vec::new();
        for plan in builtin {
            plans.push(plan);
        }
        for plan in external {
            plans.push(plan);
        }
        let mut cached_selfcheck = self.plan_cached_selfcheck(&plans);
        let mut uncached_selfcheck = self.plan_uncached_selfcheck(&plans);
        for plan in cached_selfcheck.iter_mut().chain(&mut uncached_selfcheck) {
            plan.retry_until_core_is_free = self.selfcheck_effort != SelfCheckEffort::WithoutWaiting;
            plans.push(plan);
        }

        let mut budget = self.budget;
        if is_hurried() {
            budget = TimeBudget::from_now(Duration::ZERO);
            use_smallest_samples(&mut plans);
        }
        let mut scheduler = Scheduler::new(self.machine, record.countable_events(), self.seed);
        scheduler.time_plans(&mut plans, &budget, &self.progress)?;

        record.selfcheck = cached_selfcheck.map(|plan| plan.scenario);
        record.uncached_selfcheck = uncached_selfcheck.map(|plan| plan.scenario);
        record.add_time(self.budget.start.elapsed(), scheduler.waited);
        Ok(record)
    }

    /// Counts and times plans that are all of the suite's own kernels, and returns their scenarios.
    pub fn run_builtin(
        self,
        mut plans: Vec<ScenarioPlan<BuiltinRivals>>,
    ) -> Result<(SessionRecord, Vec<Scenario>)> {
        let record = self.run(&mut plans, Vec::new())?;
        Ok((record, plans.into_iter().map(|plan| plan.scenario).collect()))
    }

    /// Plans the main part of the self-check, unless none of these plans is timed.
    fn plan_cached_selfcheck(
        &self,
        plans: &[&mut ScenarioPlan<dyn RivalSet>],
    ) -> Option<ScenarioPlan<BuiltinRivals>> {
        if plans.iter().all(|plan| plan.sample_size.is_none()) {
            return None;
        }
        let processes = match self.selfcheck_effort {
            SelfCheckEffort::Short => SHORT_SELFCHECK_PROCESSES,
            SelfCheckEffort::Full | SelfCheckEffort::WithoutWaiting => SELFCHECK_PROCESSES,
        };
        Some(ScenarioPlan::selfcheck(processes))
    }

    /// Plans the self-check out of cache, if one of these plans is timed there. It takes that plan's sample size.
    fn plan_uncached_selfcheck(
        &self,
        plans: &[&mut ScenarioPlan<dyn RivalSet>],
    ) -> Option<ScenarioPlan<BuiltinRivals>> {
        let cache_bytes = self.machine.last_cache_bytes();
        let first_uncached = plans
            .iter()
            .find(|plan| plan.sample_size.is_some() && !plan.rival_set.fits_in_cache(cache_bytes))?;

        let mut sample_size = first_uncached.sample_size?;
        if self.selfcheck_effort == SelfCheckEffort::WithoutWaiting {
            sample_size = sample_size.min(UNCACHED_SELFCHECK_SIZE);
        }
        Some(ScenarioPlan::uncached_selfcheck(cache_bytes, sample_size))
    }
}

/// Cuts every timed plan down to the fewest processes and rounds that give a verdict.
fn use_smallest_samples(plans: &mut [&mut ScenarioPlan<dyn RivalSet>]) {
    for plan in plans.iter_mut().filter(|plan| plan.sample_size.is_some()) {
        let processes = if plan.rival_set.link_order_count().is_some() {
            MIN_LINK_ORDERS
        } else {
            MIN_FREE_CORE_PROCESSES
        };
        plan.sample_size = Some(SampleSize { processes, rounds: SampleSize::MIN_ROUNDS });
    }
}

/// Times the self-check by itself, once. Returns its scenario in cache, and then its scenario out of cache.
pub fn run_selfcheck(machine: &mut Machine, seed: u64) -> Result<[Scenario; 2]> {
    let mut uncached = ScenarioPlan::uncached_selfcheck(machine.last_cache_bytes(), UNCACHED_SELFCHECK_SIZE);
    let mut cached = ScenarioPlan::selfcheck(SELFCHECK_PROCESSES);
    let budget = TimeBudget::from_now(SELFCHECK_TRIAL_LIMIT);

    let mut scheduler = Scheduler::new(machine, Vec::new(), seed);
    scheduler.time_plans(&mut [&mut cached, &mut uncached], &budget, &Progress::hidden())?;
    Ok([cached.scenario, uncached.scenario])
}
