//! Goes on timing a race's link orders until its answer is decided, or its time is spent.
//!
//! A *link order* is one executable of each rival, with its functions shuffled. It is one sample in the statistics.
//!
//! A fixed number of link orders would waste time on a clear race, and be too few for a close one. So a race is a
//! group sequential test. After the link orders that its plan asks for, it adds one at a time, and makes an interim
//! test whenever [`AlphaSpending`] says that one is due. It stops as soon as a test gives every rival a verdict against
//! the baseline, and shows first place to be a win or a tie.
//!
//! Testing again and again at 5% would find a difference between equal rivals far more often than 5 times in 100. So
//! each interim test gets a small part of the 5%, and a race that runs out of time or of link orders is judged with the
//! part that was kept for the final test. The significance level of the last test is stored in the scenario. The report
//! uses it, and so shows the very intervals that the race stopped on.
//!
//! A race may have several scenarios, one for each size. They stop separately, and the next link order always goes to
//! the undecided scenario that has had the least time. The scheduler works on a [`PlanGroup`], but in a race each group
//! has just one scenario.

use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use vtable_core::Machine;
use vtable_stats::{AlphaSpending, FINAL_SIGNIFICANCE_LEVEL};
use vtable_system::Progress;
use vtable_timer::WaitBudget;

use super::group::{PlanGroup, group_plans};
use super::plan::{RivalSet, ScenarioPlan};
use super::scheduler::{Scheduler, is_hurried};
use crate::data::{MIN_LINK_ORDERS, SessionRecord};

/// How long a link order waits for a free core. Each failure to get one adds as much again to the next wait.
const WAIT_PER_LINK_ORDER: Duration = Duration::from_millis(400);
/// The wait grows to at most this multiple of [`WAIT_PER_LINK_ORDER`].
const MAX_WAIT_MULTIPLE: u32 = 8;

/// If the user set no budget, a race may run this far past its deadline when only a shared core withholds a verdict.
const OVERTIME: Duration = Duration::from_secs(20);
/// Overtime ends once this many link orders have had a free core. This also sets a floor under the limit on attempts.
const ENOUGH_LINK_ORDERS_IN_OVERTIME: usize = 16;

/// What the user asks of a race.
#[derive(Clone, Copy)]
pub struct RaceGoal {
    /// How long the race may go on while a verdict is unclear, if the user said.
    pub budget: Option<Duration>,
    /// The ratio to the baseline's time that `--fail-if-slower` sets. The race isn't decided until each rival is shown
    /// to lie on one side of it.
    pub limit: Option<f64>,
}

impl RaceGoal {
    /// Starts the race's clock. `default_budget` applies if the user gave none, unless `VTABLE_BENCH_HURRY` is set.
    pub fn start_clock(self, default_budget: Duration) -> StoppingRule {
        let now = Instant::now();
        let limit = self.limit;
        match self.budget {
            Some(budget) => StoppingRule { deadline: now + budget, overtime: Duration::ZERO, limit },
            None if is_hurried() => StoppingRule { deadline: now, overtime: Duration::ZERO, limit },
            None => StoppingRule { deadline: now + default_budget, overtime: OVERTIME, limit },
        }
    }
}

/// The conditions on which a running race stops.
pub struct StoppingRule {
    pub deadline: Instant,
    /// How far past the deadline the race may wait for a free core.
    overtime: Duration,
    /// The ratio to the baseline that each rival must be shown to lie on one side of.
    limit: Option<f64>,
}

impl StoppingRule {
    /// Times more link orders of each plan until it is decided or can't go on.
    ///
    /// The plans have already had their planned link orders, in the session whose `record` gains the time spent here.
    pub fn time_until_decided(
        &self,
        plans: Vec<&mut ScenarioPlan<dyn RivalSet>>,
        machine: &mut Machine,
        seed: u64,
        record: &mut SessionRecord,
    ) -> Result<()> {
        let start = Instant::now();
        let progress = Progress::new(false);
        let seconds_left = self.deadline.saturating_duration_since(start).as_secs();
        progress.start_stage("timing more links".into(), seconds_left as usize);

        // The planned link orders have used this seed's random numbers, so the further ones need a different seed.
        let mut scheduler = Scheduler::new(machine, record.countable_events(), !seed);
        let mut undecided = group_plans(plans.into_iter()).into_iter().map(UndecidedGroup::new).collect_vec();
        loop {
            undecided.retain_mut(|group| !group.interim_test_decides(scheduler.machine, self.limit));
            let candidates = undecided
                .iter_mut()
                .filter(|candidate| self.allows_another_link_order(&candidate.group, scheduler.machine));
            let Some(next) = candidates.min_by_key(|candidate| candidate.time_spent) else { break };

            let attempt_start = Instant::now();
            let wait = self.wait_for_free_core(&next.group, attempt_start);
            scheduler.attempt_on_free_core(&mut next.group, WaitBudget::Fixed(wait))?;
            next.time_spent += attempt_start.elapsed();
            progress.set_position(start.elapsed().as_secs());
        }

        for UndecidedGroup { group, .. } in &mut undecided {
            group.set_significance_level(FINAL_SIGNIFICANCE_LEVEL);
        }
        record.add_time(start.elapsed(), scheduler.waited);
        Ok(())
    }

    /// Returns how long the group's next link order may wait for a free core.
    fn wait_for_free_core(&self, group: &PlanGroup, now: Instant) -> Duration {
        let wanted = WAIT_PER_LINK_ORDER * MAX_WAIT_MULTIPLE.min(1 + group.failed_attempts as u32);
        let deadline = if now < self.deadline { self.deadline } else { self.deadline + self.overtime };
        wanted.min(deadline.saturating_duration_since(now))
    }

    /// Returns whether the group has a link order left to time, and the time in which to do it.
    fn allows_another_link_order(&self, group: &PlanGroup, machine: &Machine) -> bool {
        let on_free_core = group.free_core_processes(machine.free_pace);
        let link_order_count = group.rival_set().link_order_count().unwrap_or(0);
        // A link order that met a shared core is timed again, so a busy host needs a limit on the attempts.
        let max_attempts = 2 * link_order_count.max(ENOUGH_LINK_ORDERS_IN_OVERTIME);
        if on_free_core >= link_order_count || group.processes_started >= max_attempts || group.is_cancelled()
        {
            return false;
        }

        let expected_finish = Instant::now() + group.last_process_time;
        if expected_finish < self.deadline {
            return true;
        }

        // Overtime is only for a race that a free core could decide, and whose passes are short enough to get one.
        expected_finish < self.deadline + self.overtime
            && on_free_core < ENOUGH_LINK_ORDERS_IN_OVERTIME
            && group.rival_set().batch_kind(machine).can_wait_for_free_core()
            && group.has_verdict_withheld_by_sharing(machine)
    }
}

/// A scenario of the race that no interim test has decided yet.
struct UndecidedGroup<'a> {
    group: PlanGroup<'a>,
    alpha_spending: AlphaSpending,
    /// The time that its further link orders have taken, including their waits.
    time_spent: Duration,
}

impl<'a> UndecidedGroup<'a> {
    fn new(group: PlanGroup<'a>) -> Self {
        // The first test needs only two thirds of the planned link orders, since a few may have lacked a free core.
        let first_test_at = MIN_LINK_ORDERS.max(group.sample_size.processes * 2 / 3);
        Self { group, alpha_spending: AlphaSpending::starting_at(first_test_at), time_spent: Duration::ZERO }
    }

    /// Makes an interim test if one is due, and returns whether it decided the scenario.
    fn interim_test_decides(&mut self, machine: &Machine, limit: Option<f64>) -> bool {
        let so_far = self.group.summarise(machine);
        let Some(significance_level) =
            self.alpha_spending.next_interim_test(so_far.process_count, so_far.core.is_shared())
        else {
            return false;
        };

        // The new significance level changes the intervals, so the samples are summarised again.
        self.group.set_significance_level(significance_level);
        self.group.summarise(machine).is_decided(limit)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use vtable_stats::SpeedVerdict;
    use vtable_timer::{BatchKind, TimingJob, TimingResult};

    use super::*;
    use crate::data::Scenario;
    use crate::judge::{Comparison, MemoryLevel, ScenarioSummary};
    use crate::schedule::SampleSize;
    use crate::testing::{FakeRun, fake_processes, run_with_passed_selfcheck, timed_scenario};

    const LINK_ORDERS: usize = 40;

    /// Two made-up rivals, whose link orders differ in speed with a standard deviation of about 7%.
    struct NoisyPair {
        true_ratio: f64,
        rng: RefCell<fastrand::Rng>,
    }

    impl RivalSet for NoisyPair {
        fn time_in_fresh_process(&self, _: usize, job: TimingJob) -> Result<TimingResult> {
            let luck = || (0.24 * (self.rng.borrow_mut().f64() - 0.5)).exp();
            let cycles = [10.0 * luck(), 10.0 * luck() * self.true_ratio];
            let mut process = fake_processes(2, |rival, _, _| cycles[rival]).remove(0);

            // A link order is a process's only placement.
            for samples in &mut process.rivals {
                samples.nanos.truncate(1);
                samples.events.truncate(1);
            }
            Ok(TimingResult { processes: vec![vec![process]], cores: job.cores, waited: Duration::ZERO })
        }

        fn batch_kind(&self, _: &Machine) -> BatchKind {
            BatchKind::WholePasses(Duration::ZERO)
        }

        fn fixture_bytes(&self, _: u64) -> Vec<u64> {
            Vec::new()
        }

        fn summarise<'a>(&self, scenario: &'a Scenario, machine: &Machine) -> ScenarioSummary<'a> {
            ScenarioSummary::of_link_orders(scenario, machine, MemoryLevel::L1)
        }

        fn link_order_count(&self) -> Option<usize> {
            Some(LINK_ORDERS)
        }
    }

    /// How a race of a [`NoisyPair`] ended.
    struct SimulatedRace {
        comparison: Comparison,
        link_orders_timed: usize,
    }

    /// Races a [`NoisyPair`] with more time than it could need.
    fn simulate_race(seed: u64, true_ratio: f64, limit: Option<f64>) -> SimulatedRace {
        let FakeRun { mut machine, data: mut record, .. } = run_with_passed_selfcheck(|record| record);
        let scenario = Scenario { timing: None, ..timed_scenario("race-9", [("a", 1.0), ("b", 1.0)]) };
        let rivals = NoisyPair { true_ratio, rng: fastrand::Rng::with_seed(seed).into() };
        let mut plan = ScenarioPlan::new(scenario, rivals).timed(SampleSize { processes: 12, rounds: 2 });

        let goal = RaceGoal { budget: Some(Duration::from_secs(3600)), limit };
        let stopping_rule = goal.start_clock(Duration::ZERO);
        stopping_rule.time_until_decided(vec![&mut plan], &mut machine, seed, &mut record).unwrap();

        let summary = plan.rival_set.summarise(&plan.scenario, &machine);
        SimulatedRace {
            comparison: summary.compare("b", "a").unwrap(),
            link_orders_timed: summary.process_count,
        }
    }

    #[test]
    fn intervals_still_cover_the_true_ratio_after_interim_tests() {
        for true_ratio in [1.0, 1.1] {
            let comparisons =
                (0..60).map(|seed| simulate_race(seed, true_ratio, None).comparison).collect_vec();

            let covers_truth = |comparison: &&Comparison| {
                (comparison.ratio.low..comparison.ratio.high).contains(&true_ratio)
            };
            assert!(comparisons.iter().filter(covers_truth).count() >= 55);

            let called_slower =
                comparisons.iter().filter(|comparison| comparison.speed == SpeedVerdict::Slower).count();
            if true_ratio == 1.0 {
                assert_eq!(called_slower, 0);
            } else {
                assert!(called_slower >= 57, "{called_slower}");
            }
        }
    }

    #[test]
    fn a_clear_race_stops_at_the_first_test_unless_its_ratio_is_at_the_limit() {
        let link_orders_timed = |limit| simulate_race(0, 2.0, limit).link_orders_timed;
        assert_eq!(link_orders_timed(None), 8);
        assert_eq!(link_orders_timed(Some(1.2)), 8);
        assert_eq!(link_orders_timed(Some(2.0)), LINK_ORDERS);
    }
}
