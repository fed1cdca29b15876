//! Goes on taking a race's links until its answer is decided, or its time is spent.

use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use vtable_stats::{AlphaSpending, FINAL_SIGNIFICANCE_LEVEL};
use vtable_timer::Patience;

use super::group::{Group, groups};
use super::plan::{Contest, Plan};
use super::spread::Schedule;
use super::worker::is_hurried;
use crate::data::{ENOUGH_LINKS, Session};
use vtable_core::Machine;
use vtable_system::Progress;

/// A link waits this long for a free core, and longer after each that didn't get one.
const ATTEMPT: Duration = Duration::from_millis(400);
const LONGEST_ATTEMPT: u32 = 8;
/// Without a budget, a race waits this much longer if only a shared core withholds its verdict, for so many links.
const OVERTIME: Duration = Duration::from_secs(20);
const ENOUGH_IN_OVERTIME: usize = 16;

/// What the user asks of a race.
#[derive(Clone, Copy)]
pub struct Aim {
    pub budget: Option<Duration>,
    /// A ratio to the baseline, on one side of which each rival must be shown to lie.
    pub limit: Option<f64>,
}

/// An aim whose time is running.
pub struct Pursuit {
    pub end: Instant,
    overtime: Duration,
    limit: Option<f64>,
}

struct Open<'a> {
    group: Group<'a>,
    alpha_spending: AlphaSpending,
    spent: Duration,
}

impl Aim {
    pub fn counting_from_now(self, usual: Duration) -> Pursuit {
        let (time, overtime) = match self.budget {
            Some(budget) => (budget, Duration::ZERO),
            None if is_hurried() => Default::default(),
            None => (usual, OVERTIME),
        };
        Pursuit { end: Instant::now() + time, overtime, limit: self.limit }
    }
}

impl Pursuit {
    /// The `plans` have had their first links, in this `session`.
    pub fn follow(
        &self,
        plans: Vec<&mut Plan<dyn Contest>>,
        machine: &mut Machine,
        seed: u64,
        session: &mut Session,
    ) -> Result<()> {
        let (start, progress) = (Instant::now(), Progress::new(false));
        progress
            .stage("timing more links".into(), self.end.saturating_duration_since(start).as_secs() as usize);
        // The first links have had this seed's numbers.
        let mut schedule = Schedule::new(machine, session.events(), !seed);
        let mut open = groups(plans.into_iter()).into_iter().map(Open::new).collect_vec();
        loop {
            open.retain_mut(|each| !each.is_decided(schedule.machine, self.limit));
            let going = open.iter_mut().filter(|each| self.goes_on(&each.group, schedule.machine));
            let Some(next) = going.min_by_key(|each| each.spent) else { break };
            let (group, began) = (&mut next.group, Instant::now());
            let end = self.end + if began < self.end { Duration::ZERO } else { self.overtime };
            let attempt = ATTEMPT * LONGEST_ATTEMPT.min(1 + group.vain_attempts as u32);
            schedule.attempt(group, Patience::Fixed(attempt.min(end.saturating_duration_since(began))))?;
            next.spent += began.elapsed();
            progress.reach(start.elapsed().as_secs());
        }
        open.iter_mut().for_each(|each| each.group.set_risk(FINAL_SIGNIFICANCE_LEVEL));
        session.add(start.elapsed(), schedule.waited);
        Ok(())
    }

    fn goes_on(&self, group: &Group, machine: &Machine) -> bool {
        let (own, links) = (group.own_processes(machine.free_pace), group.contest().links().unwrap_or(0));
        match Instant::now() + group.cost {
            _ if own >= links || group.started >= 2 * links.max(ENOUGH_IN_OVERTIME) => false,
            _ if group.effort.processes == 0 => false,
            then if then < self.end => true,
            then => {
                then < self.end + self.overtime
                    && own < ENOUGH_IN_OVERTIME
                    && group.contest().rhythm(machine).can_wait()
                    && group.has_withheld_verdict(machine)
            }
        }
    }
}

impl<'a> Open<'a> {
    fn new(group: Group<'a>) -> Self {
        // A few of the planned links may have missed the core.
        let first = ENOUGH_LINKS.max(group.effort.processes * 2 / 3);
        Self { group, alpha_spending: AlphaSpending::starting_at(first), spent: Duration::ZERO }
    }

    /// Takes a look, if one is due.
    fn is_decided(&mut self, machine: &Machine, limit: Option<f64>) -> bool {
        let summary = self.group.summary(machine);
        let Some(risk) = self.alpha_spending.next_interim_test(summary.processes, summary.core.is_shared())
        else {
            return false;
        };
        self.group.set_risk(risk);
        self.group.summary(machine).is_decided(limit)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use vtable_timer::{Job, Rhythm, Timed};

    use super::*;
    use crate::data::Scenario;
    use crate::judge::{Comparison, Reach, Summary};
    use crate::schedule::Effort;
    use crate::testing::{Made, processes, sound, timed};
    use vtable_stats::Speed;

    /// Two rivals with this true ratio, whose links differ by some 7%.
    struct Simulated(f64, RefCell<fastrand::Rng>);

    impl Contest for Simulated {
        fn time(&self, _: usize, job: Job) -> Result<Timed> {
            let luck = || (0.24 * (self.1.borrow_mut().f64() - 0.5)).exp();
            let cycles = [10.0 * luck(), 10.0 * luck() * self.0];
            let mut process = processes(2, |rival, _, _| cycles[rival]).remove(0);
            process.rivals.iter_mut().for_each(|each| (each.nanos.truncate(1), each.events.truncate(1)).1);
            Ok(Timed { processes: vec![vec![process]], cores: job.cores, waited: Duration::ZERO })
        }

        fn rhythm(&self, _: &Machine) -> Rhythm {
            Rhythm::Passes(Duration::ZERO)
        }

        fn fixture_bytes(&self, _: u64) -> Vec<u64> {
            Vec::new()
        }

        fn summary<'a>(&self, scenario: &'a Scenario, machine: &Machine) -> Summary<'a> {
            Summary::of_links(scenario, machine, Reach::Nearest)
        }

        fn links(&self) -> Option<usize> {
            Some(40)
        }
    }

    /// With the links that each took.
    fn trials(count: u64, ratio: f64, limit: Option<f64>) -> Vec<(Comparison, usize)> {
        let Made { mut machine, data: mut session, .. } = sound(|session| session);
        let trial = |seed| {
            let scenario = Scenario { timing: None, ..timed("race-9", [("a", 1.0), ("b", 1.0)]) };
            let contest = Simulated(ratio, fastrand::Rng::with_seed(seed).into());
            let mut plan = Plan::new(scenario, contest).timed(Effort { processes: 12, rounds: 2 });
            let pursuit =
                Aim { budget: Some(Duration::from_secs(3600)), limit }.counting_from_now(Duration::ZERO);
            pursuit.follow(vec![&mut plan], &mut machine, seed, &mut session).unwrap();
            let summary = plan.contest.summary(&plan.scenario, &machine);
            (summary.compare("b", "a").unwrap(), summary.processes)
        };
        (0..count).map(trial).collect()
    }

    #[test]
    fn repeated_looks_keep_the_intervals_true() {
        for ratio in [1.0, 1.1] {
            let trials = trials(60, ratio, None);
            let with =
                |test: &dyn Fn(&Comparison) -> bool| trials.iter().filter(|(each, _)| test(each)).count();
            assert!(with(&|each| (each.ratio.low..each.ratio.high).contains(&ratio)) >= 55);
            let slower = with(&|each| each.speed == Speed::Slower);
            assert!(if ratio == 1.0 { slower == 0 } else { slower >= 57 }, "{slower}");
        }
    }

    #[test]
    fn a_clear_race_stops_at_once_unless_the_limit_is_in_doubt() {
        let links = |limit| trials(1, 2.0, limit)[0].1;
        assert_eq!([None, Some(1.2), Some(2.0)].map(links), [8, 8, 40]);
    }
}
