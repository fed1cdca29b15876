//! From raw batch times to cycles a call, and to ratios between rivals.

use itertools::Itertools;

use super::conditions::Reach;
use super::pool::Pool;
use crate::data::{Metric, Process};
use vtable_stats::{Interval, mean};

/// Which of a loop's placements a figure is for.
#[derive(Clone, Copy, PartialEq)]
pub enum At {
    Best,
    /// The geometric mean of them all: what to expect of the one that a linker happens to give.
    Typical,
}

pub struct Timing {
    /// At each process's best placement, as are the nanoseconds. In a race, a process has one, so these
    /// are typical.
    pub cycles: Interval,
    pub nanos: Interval,
    pub typical: Interval,
    /// In a race, the cycles of the quickest link.
    pub best_link: Option<Interval>,
    /// Cycles at each placement.
    pub placements: Vec<Interval>,
    /// What the hardware counted for one call, at the best placement.
    pub counted: Vec<(Metric, Interval)>,
    /// Cycles at the best placement and at the typical one, by process and then by round.
    rounds: [Vec<Vec<f64>>; 2],
    pool: Pool,
}

impl Timing {
    pub fn of(processes: &[&Process], rival: usize, reach: Reach, risk: f64) -> Self {
        let pool = Pool { reach, is_of_links: processes[0].link.is_some(), risk };
        let cycles = processes.iter().map(|process| cycles_by_placement(process, rival)).collect_vec();
        let best = best_placements(&cycles);
        let at_best = cycles
            .iter()
            .zip(&best)
            .map(|(process, &best)| read_at(process, best).collect_vec())
            .collect_vec();
        let typical = cycles.iter().map(|process| over_placements(process)).collect_vec();
        let nanos = processes.iter().zip(&at_best).map(|(process, rounds)| {
            rounds.iter().zip(nanos_per_cycle(process)).map(|(cycles, nanos)| cycles * nanos).collect_vec()
        });
        let at_placement = |placement: usize| pool.time(cycles.iter().map(|process| &process[placement]));
        Self {
            cycles: pool.time(&at_best),
            nanos: pool.time(&nanos.collect_vec()),
            typical: pool.time(&typical),
            best_link: (pool.is_of_links && processes[0].chain_cycles > 0).then(|| pool.best_link(&at_best)),
            placements: (0..cycles[0].len()).map(at_placement).collect(),
            counted: counted(processes, rival, &best),
            rounds: [at_best, typical],
            pool,
        }
    }

    /// This time over the other's, paired round by round so that drift cancels.
    pub fn ratio_to(&self, other: &Self, at: At) -> Interval {
        self.pool.ratio(self.ratios_by_process(other, at))
    }

    /// The first pair's ratio over the second's.
    pub fn ratio_of_ratios(first: [&Self; 2], second: [&Self; 2], at: At) -> Interval {
        let paired = first[0].ratios_by_process(first[1], at).zip(second[0].ratios_by_process(second[1], at));
        first[0].pool.ratio(paired.map(|(first, second)| first / second))
    }

    fn ratios_by_process(&self, other: &Self, at: At) -> impl Iterator<Item = f64> {
        let paired = self.rounds[at as usize].iter().zip(&other.rounds[at as usize]);
        paired.map(|(ours, theirs)| self.pool.of_rounds(ours.iter().zip(theirs).map(|(a, b)| a / b)))
    }

    /// At the run's usual clock speed, which that link's process may not have had.
    pub fn best_link_nanos(&self) -> Option<Interval> {
        Some(self.best_link?.map(|cycles| cycles * self.nanos.value / self.cycles.value))
    }

    /// The cycles of the worst placement.
    pub fn worst(&self) -> f64 {
        self.placements.iter().map(|placement| placement.value).fold(self.typical.value, f64::max)
    }
}

/// The geometric mean in each round.
fn over_placements(by_placement: &[Vec<f64>]) -> Vec<f64> {
    let in_round = |round: usize| mean(by_placement.iter().map(|rounds| rounds[round].ln())).exp();
    (0..by_placement[0].len()).map(in_round).collect()
}

fn nanos_per_cycle(process: &Process) -> impl Iterator<Item = f64> {
    let cycles = process.chain_nanos.iter().map(|&nanos| nanos as f64 / process.chain_cycles as f64);
    // Without a chain, a nanosecond stands for a cycle.
    cycles.chain(std::iter::repeat(1.0))
}

fn cycles_by_placement(process: &Process, rival: usize) -> Vec<Vec<f64>> {
    let samples = &process.rivals[rival];
    let in_cycles = |(&batch, cycle): (&u64, f64)| batch as f64 / samples.calls as f64 / cycle;
    let placements = samples.nanos.iter();
    placements.map(|rounds| rounds.iter().zip(nanos_per_cycle(process)).map(in_cycles).collect()).collect()
}

/// For each process, the placements at which to read its even rounds and its odd ones: each is the
/// winner of the other half. Choosing and reading on the same rounds would report luck as speed.
fn best_placements(cycles: &[Vec<Vec<f64>>]) -> Vec<[usize; 2]> {
    let [for_even, for_odd] = [1, 0].map(|other_half| {
        // A mean of logarithms, since a busy moment then weighs on every placement alike.
        let score =
            |rounds: &Vec<f64>| mean(rounds.iter().skip(other_half).step_by(2).map(|cycles| cycles.ln()));
        let scores = cycles.iter().map(|process| process.iter().map(score).collect_vec()).collect_vec();
        let usual =
            (0..scores[0].len()).map(|placement| mean(scores.iter().map(|own| own[placement]))).collect_vec();
        // A process's own score shows where its addresses were unlucky, and the usual one steadies it.
        let winner = |own: &Vec<f64>| {
            own.iter().zip(&usual).map(|(own, usual)| own + usual).position_min_by(f64::total_cmp)
        };
        scores.iter().filter_map(winner).collect_vec()
    });
    for_even.into_iter().zip(for_odd).map(Into::into).collect()
}

fn read_at<T: Copy>(by_placement: &[Vec<T>], best: [usize; 2]) -> impl Iterator<Item = T> {
    (0..).map_while(move |round| by_placement[best[round % 2]].get(round).copied())
}

/// An event gets a figure if its counter ran in at least two processes.
fn counted(processes: &[&Process], rival: usize, best: &[[usize; 2]]) -> Vec<(Metric, Interval)> {
    let per_call = |event: Metric| {
        let means = processes.iter().zip(best).map(|(process, &best)| {
            let samples = &process.rivals[rival];
            let rounds =
                read_at(&samples.events, best).zip(&process.events).filter(|(_, each)| **each == event);
            mean(rounds.filter_map(|(count, _)| Some(count? as f64 / samples.calls as f64)))
        });
        let means = means.filter(|mean| !mean.is_nan()).collect_vec();
        let interval = (means.len() >= 2).then(|| Interval::of_mean(means))?;
        Some((event, Interval { low: interval.low.max(0.0), ..interval }))
    };
    processes
        .iter()
        .flat_map(|process| &process.events)
        .copied()
        .sorted()
        .dedup()
        .filter_map(per_call)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::processes;

    fn timing(run: &[Process], rival: usize) -> Timing {
        Timing::of(&run.iter().collect_vec(), rival, Reach::Nearest, vtable_stats::RISK)
    }

    #[test]
    fn the_typical_placement_is_the_geometric_mean() {
        let run =
            processes(2, |rival, placement, _| if (rival, placement % 2) == (0, 1) { 9.0 } else { 4.0 });
        let (uneven, even) = (timing(&run, 0), timing(&run, 1));
        assert!((uneven.typical.value - 6.0).abs() < 1e-9);
        let [best, typical] = [At::Best, At::Typical].map(|at| uneven.ratio_to(&even, at).value);
        assert!((best - 1.0).abs() < 1e-9 && (typical - 1.5).abs() < 1e-9);
    }

    #[test]
    fn the_figure_is_the_best_placement_and_the_range_shows_the_worst() {
        let run = processes(2, |rival, placement, _| match (rival, placement) {
            (0, 3) => 6.0,
            (0, _) => 11.0,
            (_, 0) => 9.0,
            _ => 5.0,
        });
        let (first, second) = (timing(&run, 0), timing(&run, 1));
        assert!((first.cycles.value - 6.0).abs() < 1e-9 && (first.nanos.value - 3.0).abs() < 1e-9);
        assert!((first.worst() - 11.0).abs() < 1e-9);
        assert!((first.ratio_to(&second, At::Best).value - 1.2).abs() < 1e-9);
    }

    #[test]
    fn a_placement_that_is_slow_in_one_process_is_passed_over_in_that_one() {
        let with_quick_placement =
            |quick| processes(1, |_, placement, _| if placement == quick { 4.0 } else { 6.0 });
        let run = (0..8).flat_map(with_quick_placement).collect_vec();
        assert!((timing(&run, 0).cycles.high - 4.0).abs() < 1e-9);
    }

    #[test]
    fn drift_that_rivals_share_leaves_the_ratio_alone() {
        let run = processes(2, |rival, _, round| [5.5, 5.0][rival] * (1.0 + round as f64));
        let ratio = timing(&run, 0).ratio_to(&timing(&run, 1), At::Best);
        assert!((ratio.low - 1.1).abs() < 1e-9 && (ratio.high - 1.1).abs() < 1e-9);
    }

    #[test]
    fn a_counter_that_never_ran_gives_no_figure() {
        let mut run = processes(1, |_, _, _| 5.0);
        for process in &mut run {
            process.events = [Metric::LlcMisses, Metric::BranchMisses].repeat(3);
            process.rivals[0].events = vec![[Some(30_000), None].repeat(3); 8];
        }
        assert_eq!(timing(&run, 0).counted, [(Metric::LlcMisses, Interval::exact(1.5))]);
    }

    #[test]
    fn choosing_among_equal_noisy_placements_gives_no_advantage() {
        let mut rng = fastrand::Rng::with_seed(5);
        let run = (0..20).flat_map(|_| processes(1, |_, _, _| 8.0 + 4.0 * rng.f64())).collect_vec();
        let cycles = timing(&run, 0).cycles.value;
        assert!((cycles - 10.0).abs() < 0.15, "{cycles}");
    }
}
