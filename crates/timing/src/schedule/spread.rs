//! Spreads each scenario's processes over the whole run, since a machine drifts over seconds, and
//! spends the time that is left on those that lacked a free core.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use vtable_timer::{COARSEST_TICK_NANOS, Cores, Job, Patience};

use super::group::{Group, groups};
use super::plan::{Contest, Plan};
use super::worker::Killed;
use crate::data::{ENOUGH_OWN, Metric};
use crate::logger::native;
use vtable_core::Machine;
use vtable_stats::count;
use vtable_system::Progress;

/// Each is a line in a log.
const MOST_STAGES: usize = 36;
const MOST_REPEATS: usize = 8;
/// The planned processes are late unless they are on course to end within this share of the limit.
const PLANNED_SHARE: f64 = 0.45;
/// A run of a few scenarios waits this long, and twice its own length, but not for a whole run's limit.
const LEAST_WAIT: Duration = Duration::from_secs(9);
/// Enough to gather a process's batches from scattered moments, and little to lose on work that fits none.
const ATTEMPT: Duration = Duration::from_millis(1500);
/// Many rivals or a large fixture can need more, so each failure lengthens the next, up to this multiple.
const LONGEST_ATTEMPT: usize = 4;
/// A self-check with this many processes or more is doubled no further.
const MOST_CHECKS: usize = 72;

#[derive(Clone, Copy)]
pub struct Budget {
    pub start: Instant,
    /// Once each plan has had its effort, more processes follow if they can end within this time.
    pub narrowing: Duration,
    /// No process waits for a free core beyond this time.
    pub limit: Duration,
}

impl Budget {
    pub fn from_now(limit: Duration) -> Self {
        Self { start: Instant::now(), narrowing: Duration::ZERO, limit }
    }

    fn end(&self) -> Instant {
        self.start + self.limit
    }
}

pub struct Schedule<'a> {
    /// It gets what the workers find of the cores.
    pub machine: &'a mut Machine,
    events: Vec<Metric>,
    seeds: Rng,
    cores: Cores,
    pub waited: Duration,
}

impl<'a> Schedule<'a> {
    pub fn new(machine: &'a mut Machine, events: Vec<Metric>, seed: u64) -> Self {
        Self {
            cores: cores_of(machine),
            machine,
            events,
            seeds: Rng::with_seed(seed),
            waited: Duration::ZERO,
        }
    }

    pub fn time(
        &mut self,
        plans: &mut [&mut Plan<dyn Contest>],
        budget: &Budget,
        progress: &Progress,
    ) -> Result<()> {
        let (available, tick) = (vtable_system::available_memory(), self.tick_nanos());
        for plan in plans.iter_mut().filter(|plan| plan.effort.is_some()) {
            if !native::OPTIMISED {
                plan.forgo("VTABLE_BENCH_CFLAGS turned the optimiser off, so nothing was timed".into());
            } else if tick > COARSEST_TICK_NANOS {
                plan.forgo(format!(
                    "the clock ticks only every {} ns, and timing needs {} or less: choose a finer clock source",
                    count(tick),
                    count(COARSEST_TICK_NANOS)
                ));
            } else if let Err(reason) = plan.check_memory(available, self.machine.last_cache_bytes()) {
                plan.forgo(reason);
            }
        }
        let (start, mut groups) = (Instant::now(), groups(plans.iter_mut().map(|plan| &mut **plan)));
        self.as_planned(&mut groups, budget, progress)?;
        let limit = budget.end().min(Instant::now() + LEAST_WAIT + 2 * start.elapsed());
        self.make_up(&mut groups, limit, progress)?;
        for group in &mut groups {
            // Zen 5 runs one loop at several speeds by turns, and a few processes would then fail a sound timer.
            while group.effort.processes < MOST_CHECKS && group.is_blurred_check(self.machine) {
                group.effort.processes *= 2;
                self.make_up(std::slice::from_mut(group), limit, &Progress::hidden())?;
            }
        }
        for plan in plans.iter_mut().filter(|plan| plan.scenario.processes().len() < 2) {
            plan.forgo(
                "the core kept changing between free and shared, so the rivals were never timed in one state"
                    .into(),
            );
        }
        Ok(())
    }

    fn as_planned(&mut self, groups: &mut [Group], budget: &Budget, progress: &Progress) -> Result<()> {
        let passes = groups.iter().map(|group| group.effort.processes).max().unwrap_or(0);
        let (start, in_stage) = (Instant::now(), passes.div_ceil(MOST_STAGES));
        let has_time =
            |done: usize| Instant::now() + start.elapsed() / done as u32 <= budget.start + budget.narrowing;
        for pass in (0..passes * MOST_REPEATS).take_while(|&pass| pass < passes || has_time(pass)) {
            if pass < passes && pass.is_multiple_of(in_stage) {
                progress.stage(format!("timing, step {} of {passes}", pass + 1), in_stage * groups.len());
            }
            let share = PLANNED_SHARE * (pass + 1).min(passes) as f64 / passes as f64;
            let due = start + budget.end().saturating_duration_since(start).mul_f64(share);
            for (index, group) in groups.iter_mut().enumerate() {
                let late = Instant::now() > due;
                let redundant = late && group.has_shown_sharing(self.cores.free_pace);
                // The index staggers the groups that sit some passes out.
                if is_due(pass + index, passes, group.effort.processes) && !redundant {
                    // Waiting longer than a process takes is worse than starting another later.
                    let patience = Patience::Share(if late { 0.05 } else { 1.0 });
                    self.run_process(group, group.effort.rounds, patience)?;
                }
                progress.step();
            }
        }
        Ok(())
    }

    /// Starts more processes, for the groups that have too few with the core. A quiet machine needs none.
    fn make_up(&mut self, groups: &mut [Group], limit: Instant, progress: &Progress) -> Result<()> {
        let mut announced = false;
        loop {
            let (pace, left) = (self.cores.free_pace, limit.saturating_duration_since(Instant::now()));
            let lacks = |group: &&mut Group| match group.has_figures(pace) {
                true => {
                    group.is_made_up()
                        && group.own_processes(pace) < group.effort.processes
                        && 2 * group.cost < left
                }
                false => group.effort.processes > 0 && group.vain_attempts < MOST_REPEATS,
            };
            // First those nearest to having a fair figure with the core. Counting failures keeps work that no
            // quiet moment fits from starving the rest.
            let need = |group: &&mut Group| {
                let own = group.own_processes(pace);
                (
                    group.vain_attempts
                        + if own < ENOUGH_OWN.max(group.effort.processes / 5) { 0 } else { own },
                    Reverse(own),
                    group.cost,
                )
            };
            let Some(group) = groups.iter_mut().filter(lacks).min_by_key(need) else { return Ok(()) };
            if !std::mem::replace(&mut announced, true) {
                progress.stage(format!("waiting for a core to itself, for up to {} s", left.as_secs()), 1);
            }
            let attempt = ATTEMPT * (1 + group.vain_attempts).min(LONGEST_ATTEMPT) as u32;
            let patience = attempt.max(group.cost).min(left.saturating_sub(group.cost).max(group.cost));
            self.attempt(group, Patience::Fixed(patience))?;
        }
    }

    /// One more process, which is to get the core.
    pub fn attempt(&mut self, group: &mut Group, patience: Patience) -> Result<()> {
        let pace = self.cores.free_pace;
        let before = group.own_processes(pace);
        self.run_process(group, 2, patience)?;
        group.vain_attempts += usize::from(group.own_processes(pace) == before);
        Ok(())
    }

    fn tick_nanos(&self) -> u64 {
        self.machine.clock_tick_nanos.unwrap_or(1)
    }

    fn run_process(&mut self, group: &mut Group, rounds: usize, patience: Patience) -> Result<()> {
        let timed = group.run(Job {
            tasks: group.tasks(),
            // A process of long passes counts only the first few.
            events: self.events.iter().copied().cycle().skip(group.started).take(self.events.len()).collect(),
            rounds,
            seed: self.seeds.u64(..),
            cores: self.cores.clone(),
            patience,
            rhythm: group.contest().rhythm(self.machine),
            last_cache_bytes: self.machine.last_cache_bytes(),
            tick_nanos: self.tick_nanos(),
        });
        match timed {
            Ok(timed) => {
                self.machine.free_pace = timed.cores.free_pace;
                if timed.cores.cpus.is_empty() {
                    (self.machine.pinned_cpu, self.machine.spare_cpus, self.machine.core_kind) =
                        Default::default();
                }
                self.cores = timed.cores;
                self.waited += timed.waited;
            }
            Err(error) if error.is::<Killed>() => group.forgo(&Killed.to_string()),
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

pub fn cores_of(machine: &Machine) -> Cores {
    let Machine { one_thread_a_core: one_thread, known_width, free_pace, .. } = *machine;
    Cores {
        cpus: machine.pinned_cpu.iter().chain(&machine.spare_cpus).copied().collect(),
        one_thread,
        known_width,
        free_pace,
    }
}

/// True for `processes` of any `passes` passes in a row, evenly spaced.
fn is_due(pass: usize, passes: usize, processes: usize) -> bool {
    pass * processes % passes < processes
}

#[cfg(test)]
mod tests {
    use super::is_due;

    #[test]
    fn processes_are_spread_over_the_passes() {
        let due = |start: usize| (start..start + 12).filter(|&pass| is_due(pass, 12, 5)).collect::<Vec<_>>();
        assert_eq!(due(0), [0, 3, 5, 8, 10]);
        assert!((0..30).all(|start| due(start).len() == 5));
    }
}
