//! Decides when each scenario's processes run.
//!
//! The obvious way is to time one scenario to its end, and then the next. But a machine drifts over seconds, and a
//! neighbour on the core's SMT sibling comes and goes. Each scenario would then see only its own few seconds, and its
//! interval would hide the drift. So the scheduler works in three phases:
//!
//! 1. **The planned processes.** The run is cut into *steps*, as many as the largest scenario has processes. Each step
//!    runs one process of every scenario that is due, so each scenario is spread evenly over the whole run. A process
//!    waits only briefly for a free core, and hardly at all once the run is behind schedule.
//! 2. **Retries.** The time that is left goes on further processes, for the scenarios that got a free core too seldom.
//!    These wait longer. A quiet machine needs none.
//! 3. **A sharper self-check.** If the self-check's interval is too wide to pass, it gets more processes.
//!
//! Each process hands back what it learnt about the cores, such as the pace of a free one, and the next one starts
//! from that.

use std::cmp::Reverse;
use std::slice;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use vtable_core::Machine;
use vtable_stats::format_count;
use vtable_system::Progress;
use vtable_timer::{CoreKnowledge, MAX_TICK_NANOS, TimingJob, WaitBudget};

use super::group::{PlanGroup, group_plans};
use super::plan::{RivalSet, SampleSize, ScenarioPlan};
use super::worker::WorkerKilled;
use crate::data::{CorePace, MIN_FREE_CORE_PROCESSES, Metric};
use crate::judge::MIN_PROCESSES_FOR_INTERVAL;
use crate::logger::native;

/// The most progress messages for the planned processes. Each is a line of its own when the output is a log.
const MAX_PROGRESS_STAGES: usize = 36;
/// The planned steps are run up to this many times in all, if there is time to spare for narrowing the intervals.
const MAX_REPEATS_OF_PLAN: usize = 8;

/// The planned processes are behind schedule unless they are on course to end within this share of the time limit.
const PLANNED_SHARE_OF_LIMIT: f64 = 0.45;
/// A planned process may wait for a free core for this share of the time that it took otherwise. Waiting any longer
/// is worse than starting another process later.
const WAIT_SHARE_ON_SCHEDULE: f64 = 1.0;
/// The same share, once the run is behind schedule.
const WAIT_SHARE_WHEN_LATE: f64 = 0.05;

/// The retries may take this long, plus twice as long as the planned processes did. A run of a few scenarios thus
/// doesn't wait out a time limit that was meant for many.
const BASE_RETRY_TIME: Duration = Duration::from_secs(9);
/// How long one retry waits for a free core. That is enough to gather a process's batches from scattered quiet
/// moments, and little to lose on work that fits none of them.
const WAIT_PER_RETRY: Duration = Duration::from_millis(1500);
/// Many rivals or a large fixture can need a longer wait, so each failure lengthens the next, up to this multiple.
const MAX_WAIT_MULTIPLE: usize = 4;
/// A group that has no interval at all is retried even when the time is up, until this many retries have failed.
const MAX_FAILED_RETRIES: usize = 8;

/// A self-check that has this many processes or more is doubled no further.
const MAX_SELFCHECK_PROCESSES: usize = 72;

/// The time that a session may take. Both durations count from `start`.
#[derive(Clone, Copy)]
pub struct TimeBudget {
    pub start: Instant,
    /// Once each plan has its sample size, more processes follow to narrow the intervals, if they can end within
    /// this time.
    pub narrowing: Duration,
    /// No process waits for a free core beyond this time.
    pub limit: Duration,
}

impl TimeBudget {
    /// Returns a budget that starts now, and has no time for narrowing.
    pub fn from_now(limit: Duration) -> Self {
        Self { start: Instant::now(), narrowing: Duration::ZERO, limit }
    }

    fn deadline(&self) -> Instant {
        self.start + self.limit
    }
}

/// Starts the processes that time plans, one after another.
pub struct Scheduler<'a> {
    /// The scheduler updates this description with what its processes learn about the cores.
    pub machine: &'a mut Machine,
    /// The hardware events that each process is to count.
    events: Vec<Metric>,
    /// The source of each process's seed.
    seeds: Rng,
    /// What the last process knew about the cores.
    cores: CoreKnowledge,
    /// The total time that the processes have spent waiting for a free core.
    pub waited: Duration,
}

impl<'a> Scheduler<'a> {
    pub fn new(machine: &'a mut Machine, events: Vec<Metric>, seed: u64) -> Self {
        Self {
            cores: core_knowledge_of(machine),
            machine,
            events,
            seeds: Rng::with_seed(seed),
            waited: Duration::ZERO,
        }
    }

    /// Times every plan that asks for it. Each one's scenario gets its samples, or the reason that it has none.
    pub fn time_plans(
        &mut self,
        plans: &mut [&mut ScenarioPlan<dyn RivalSet>],
        budget: &TimeBudget,
        progress: &Progress,
    ) -> Result<()> {
        let available_memory = vtable_system::available_memory();
        for plan in plans.iter_mut().filter(|plan| plan.sample_size.is_some()) {
            if let Err(reason) = self.check_can_time(plan, available_memory) {
                plan.cancel_timing(reason);
            }
        }

        let start = Instant::now();
        let mut plan_groups = group_plans(plans.iter_mut().map(|plan| &mut **plan));
        self.run_planned_processes(&mut plan_groups, budget, progress)?;

        let retry_deadline = budget.deadline().min(Instant::now() + BASE_RETRY_TIME + 2 * start.elapsed());
        self.retry_until_core_is_free(&mut plan_groups, retry_deadline, progress)?;
        for group in &mut plan_groups {
            self.sharpen_selfcheck(group, retry_deadline)?;
        }

        for plan in plans {
            if plan.scenario.processes().len() < MIN_PROCESSES_FOR_INTERVAL {
                plan.cancel_timing(
                    "another thread kept starting and stopping on the same core, so too few timings were taken in \
                     like conditions: try a quieter machine"
                        .into(),
                );
            }
        }
        Ok(())
    }

    /// Checks that this build and this machine can time a plan.
    fn check_can_time(&self, plan: &ScenarioPlan<dyn RivalSet>, available_memory: u64) -> Result<(), String> {
        if !native::OPTIMISED {
            return Err("VTABLE_BENCH_CFLAGS turned the optimiser off, so nothing was timed: build vtable-bench without \
                 that flag".into());
        }
        if self.tick_nanos() > MAX_TICK_NANOS {
            return Err(format!(
                "the clock ticks only every {} ns, and timing needs {} or less: choose a finer clock source",
                format_count(self.tick_nanos()),
                format_count(MAX_TICK_NANOS)
            ));
        }
        plan.check_memory(available_memory, self.machine.last_cache_bytes())
    }

    /// Runs each group's planned processes, spread over the steps, and then more steps while there is time to narrow.
    fn run_planned_processes(
        &mut self,
        plan_groups: &mut [PlanGroup],
        budget: &TimeBudget,
        progress: &Progress,
    ) -> Result<()> {
        let planned_steps = plan_groups.iter().map(|group| group.sample_size.processes).max().unwrap_or(0);
        let steps_per_stage = planned_steps.div_ceil(MAX_PROGRESS_STAGES);
        let start = Instant::now();
        let time_available = budget.deadline().saturating_duration_since(start);

        for step in 0..planned_steps * MAX_REPEATS_OF_PLAN {
            if step >= planned_steps {
                let mean_step_time = start.elapsed() / step as u32;
                if Instant::now() + mean_step_time > budget.start + budget.narrowing {
                    break;
                }
            } else if step.is_multiple_of(steps_per_stage) {
                let message = format!("timing, step {} of {planned_steps}", step + 1);
                progress.start_stage(message, steps_per_stage * plan_groups.len());
            }

            let steps_done_after = (step + 1).min(planned_steps);
            let share_of_time = PLANNED_SHARE_OF_LIMIT * steps_done_after as f64 / planned_steps as f64;
            let step_deadline = start + time_available.mul_f64(share_of_time);

            for (index, group) in plan_groups.iter_mut().enumerate() {
                let is_late = Instant::now() > step_deadline;
                let is_left_for_retries = is_late && group.has_enough_without_free_core(self.cores.free_pace);
                // Adding the index staggers the groups that sit some steps out.
                if is_due(step + index, planned_steps, group.sample_size.processes) && !is_left_for_retries {
                    let wait_share = if is_late { WAIT_SHARE_WHEN_LATE } else { WAIT_SHARE_ON_SCHEDULE };
                    self.run_process(
                        group,
                        group.sample_size.rounds,
                        WaitBudget::ShareOfElapsed(wait_share),
                    )?;
                }
                progress.advance();
            }
        }
        Ok(())
    }

    /// Starts more processes for the groups that had a free core too seldom, the most deserving first.
    fn retry_until_core_is_free(
        &mut self,
        plan_groups: &mut [PlanGroup],
        deadline: Instant,
        progress: &Progress,
    ) -> Result<()> {
        let mut is_announced = false;
        loop {
            let free_pace = self.cores.free_pace;
            let time_left = deadline.saturating_duration_since(Instant::now());
            let next = plan_groups
                .iter_mut()
                .filter(|group| needs_retry(group, free_pace, time_left))
                .min_by_key(|group| RetryOrder::of(group, free_pace));
            let Some(group) = next else { return Ok(()) };

            if !is_announced {
                progress.start_stage(
                    format!("waiting for a core to itself, for up to {} s", time_left.as_secs()),
                    1,
                );
                is_announced = true;
            }

            // The wait should let the process end by the deadline, but is never shorter than the process itself.
            let wanted_wait = WAIT_PER_RETRY * (1 + group.failed_attempts).min(MAX_WAIT_MULTIPLE) as u32;
            let affordable_wait = time_left.saturating_sub(group.last_process_time);
            let wait = wanted_wait.min(affordable_wait).max(group.last_process_time);
            self.attempt_on_free_core(group, WaitBudget::Fixed(wait))?;
        }
    }

    /// Doubles the processes of the self-check while its interval is too wide to pass. It leaves other groups alone.
    ///
    /// Zen 5 runs one loop at several speeds by turns, so a sound timer could fail on only a few processes.
    fn sharpen_selfcheck(&mut self, group: &mut PlanGroup, deadline: Instant) -> Result<()> {
        while group.sample_size.processes < MAX_SELFCHECK_PROCESSES
            && group.is_imprecise_selfcheck(self.machine)
        {
            group.sample_size.processes *= 2;
            self.retry_until_core_is_free(slice::from_mut(group), deadline, &Progress::hidden())?;
        }
        Ok(())
    }

    /// Runs one short process whose purpose is to get a free core, and counts a failure if it doesn't.
    pub fn attempt_on_free_core(&mut self, group: &mut PlanGroup, wait_budget: WaitBudget) -> Result<()> {
        // Both counts use the same pace, although the process may revise it.
        let free_pace = self.cores.free_pace;
        let before = group.free_core_processes(free_pace);
        self.run_process(group, SampleSize::MIN_ROUNDS, wait_budget)?;
        if group.free_core_processes(free_pace) == before {
            group.failed_attempts += 1;
        }
        Ok(())
    }

    /// Runs one process of a group. If the system kills it, only that group is given up.
    fn run_process(&mut self, group: &mut PlanGroup, rounds: usize, wait_budget: WaitBudget) -> Result<()> {
        // A process of long passes counts only its first few events, so each process starts with a different one.
        let events =
            self.events.iter().copied().cycle().skip(group.processes_started).take(self.events.len());
        let job = TimingJob {
            tasks: group.tasks(),
            events: events.collect(),
            rounds,
            seed: self.seeds.u64(..),
            cores: self.cores.clone(),
            wait_budget,
            batch_kind: group.rival_set().batch_kind(self.machine),
            last_cache_bytes: self.machine.last_cache_bytes(),
            tick_nanos: self.tick_nanos(),
        };

        match group.run_process(job) {
            Ok(result) => {
                self.learn_about_cores(result.cores);
                self.waited += result.waited;
            }
            Err(error) if error.is::<WorkerKilled>() => group.cancel_timing(&WorkerKilled.to_string()),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Keeps what a process learnt about the cores, for the next process and for the record.
    fn learn_about_cores(&mut self, cores: CoreKnowledge) {
        self.machine.free_pace = cores.free_pace;
        let could_not_pin = cores.cpus.is_empty();
        if could_not_pin {
            self.machine.pinned_cpu = None;
            self.machine.spare_cpus.clear();
            self.machine.core_kind = None;
        }
        self.cores = cores;
    }

    fn tick_nanos(&self) -> u64 {
        self.machine.clock_tick_nanos.unwrap_or(1)
    }
}

/// Returns whether a group should get another process.
fn needs_retry(group: &PlanGroup, free_pace: Option<CorePace>, time_left: Duration) -> bool {
    if !group.has_enough_for_figures(free_pace) {
        return !group.is_cancelled() && group.failed_attempts < MAX_FAILED_RETRIES;
    }
    // A retry may wait for as long as its process takes, so it needs twice that time.
    group.retries_until_core_is_free()
        && group.free_core_processes(free_pace) < group.sample_size.processes
        && 2 * group.last_process_time < time_left
}

/// The order in which groups are retried. The least goes first, and the fields are compared in turn.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RetryOrder {
    /// The group's failed attempts, plus its processes on a free core once those are enough for a fair figure. Groups
    /// without such a figure thus go first. Counting the failures keeps work that fits no quiet moment from starving
    /// the rest.
    turns_taken: usize,
    /// Among equals, the group that is nearest to a fair figure goes first.
    free_core_processes: Reverse<usize>,
    /// The cheapest group breaks any remaining tie.
    process_time: Duration,
}

impl RetryOrder {
    fn of(group: &PlanGroup, free_pace: Option<CorePace>) -> Self {
        let on_free_core = group.free_core_processes(free_pace);
        let has_fair_figure = on_free_core >= MIN_FREE_CORE_PROCESSES.max(group.sample_size.processes / 5);
        Self {
            turns_taken: group.failed_attempts + if has_fair_figure { on_free_core } else { 0 },
            free_core_processes: Reverse(on_free_core),
            process_time: group.last_process_time,
        }
    }
}

/// Returns whether a group with this many processes runs one in this step.
///
/// That is so in exactly `processes` of any `planned_steps` steps in a row, spaced as evenly as they can be. It is the
/// same rule by which Bresenham's algorithm draws a line.
fn is_due(step: usize, planned_steps: usize, processes: usize) -> bool {
    step * processes % planned_steps < processes
}

/// Returns what the first process of a session is told about the cores.
pub fn core_knowledge_of(machine: &Machine) -> CoreKnowledge {
    CoreKnowledge {
        cpus: machine.pinned_cpu.iter().chain(&machine.spare_cpus).copied().collect(),
        has_no_sibling: machine.has_no_smt_siblings,
        known_width: machine.known_width,
        free_pace: machine.free_pace,
    }
}

/// Returns whether `VTABLE_BENCH_HURRY` is set, as it is in the suite's own tests.
///
/// A hurried run takes the fewest processes and link orders that give an interval, and doesn't wait for a free core.
/// Its figures are as true as ever, with wider intervals.
pub fn is_hurried() -> bool {
    std::env::var_os("VTABLE_BENCH_HURRY").is_some()
}

#[cfg(test)]
mod tests {
    use super::is_due;

    #[test]
    fn processes_are_spread_evenly_over_the_steps() {
        let due_steps =
            |first: usize| (first..first + 12).filter(|&step| is_due(step, 12, 5)).collect::<Vec<_>>();
        assert_eq!(due_steps(0), [0, 3, 5, 8, 10]);
        assert!((0..30).all(|first| due_steps(first).len() == 5));
    }
}
