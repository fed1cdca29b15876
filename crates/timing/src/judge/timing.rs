//! Turns one rival's raw batch times into cycles a call, and into ratios to other rivals.
//!
//! # Cycles
//!
//! The clock speed changes during a run. So each round also times a calibration chain of one-cycle instructions, and
//! the round's batches are converted to cycles at that speed.
//!
//! # Placements
//!
//! A loop's address, its *placement*, can change its speed by more than dispatch does. Each kernel is therefore timed
//! at several placements, which give two figures. The *typical* one is their geometric mean, and is what to expect of
//! a linker. The *best* one is the quickest, and shows the mechanism without the luck of its address.
//!
//! The obvious best is the minimum over the placements. But the minimum of several noisy times is biased low, and more
//! so for a noisier rival. So the best placement is cross-validated: the even rounds are read at the placement that
//! won the odd rounds, and the odd rounds at the one that won the even rounds. No time helps to choose itself.
//!
//! # Ratios
//!
//! A ratio is paired. Each round's time is divided by the other rival's time in the same round, so that whatever
//! slowed both of them cancels. The `pooling` module then combines the rounds and the processes.

use std::iter;

use itertools::Itertools;
use vtable_stats::{Interval, mean};

use super::conditions::{MIN_PROCESSES_FOR_INTERVAL, MemoryLevel};
use super::pooling::Pooling;
use crate::data::{Metric, ProcessSamples};

/// Which of a loop's placements a figure is for.
#[derive(Clone, Copy, PartialEq)]
pub enum PlacementChoice {
    /// The quickest placement.
    Best,
    /// The geometric mean of all the placements, which is what to expect of the one that a linker happens to give.
    Typical,
}

/// What one call of a rival costs in one scenario. Each interval is over the processes.
pub struct RivalTiming {
    /// The cycles at each process's best placement. In a race a process has only one placement, its link order, so
    /// this is the typical figure.
    pub cycles: Interval,
    /// The nanoseconds at the same placements as `cycles`.
    pub nanos: Interval,
    /// The cycles at the typical placement.
    pub typical_cycles: Interval,
    /// The cycles of the quickest link order, in a race that is timed in cycles.
    pub best_link_order_cycles: Option<Interval>,
    /// The cycles at each placement.
    pub cycles_by_placement: Vec<Interval>,
    /// What the hardware counters counted for one call, at the best placement.
    pub hardware_counts: Vec<(Metric, Interval)>,
    /// The cycles at the best placement, by process and then by round. They are kept for pairing with another rival's.
    best_rounds: Vec<Vec<f64>>,
    /// The cycles at the typical placement, arranged in the same way.
    typical_rounds: Vec<Vec<f64>>,
    pooling: Pooling,
}

/// The cycles that a call took in one process, by placement and then by round.
type ProcessCycles = Vec<Vec<f64>>;

impl RivalTiming {
    /// Computes the figures of the rival with this index. There must be at least two processes.
    pub(super) fn new(
        processes: &[&ProcessSamples],
        rival: usize,
        memory_level: MemoryLevel,
        significance_level: f64,
    ) -> Self {
        let is_over_link_orders = processes[0].link_order.is_some();
        let pooling = Pooling { memory_level, is_over_link_orders, significance_level };
        let cycles = processes.iter().map(|process| cycles_per_call(process, rival)).collect_vec();
        let best_placements = choose_best_placements(&cycles);

        let mut best_rounds = Vec::new();
        let mut best_rounds_in_nanos = Vec::new();
        for ((process, cycles), best) in processes.iter().zip(&cycles).zip(&best_placements) {
            let rounds = best.read(cycles).collect_vec();
            let in_nanos = rounds.iter().zip(nanos_per_cycle(process)).map(|(cycles, nanos)| cycles * nanos);
            best_rounds_in_nanos.push(in_nanos.collect_vec());
            best_rounds.push(rounds);
        }
        let typical_rounds = cycles.iter().map(geometric_mean_by_round).collect_vec();

        let placement_count = cycles[0].len();
        let cycles_by_placement = (0..placement_count)
            .map(|placement| pooling.pool_times(cycles.iter().map(|process| &process[placement])))
            .collect();
        let has_best_link_order = is_over_link_orders && processes[0].chain_cycles > 0;

        Self {
            cycles: pooling.pool_times(&best_rounds),
            nanos: pooling.pool_times(&best_rounds_in_nanos),
            typical_cycles: pooling.pool_times(&typical_rounds),
            best_link_order_cycles: has_best_link_order
                .then(|| pooling.time_of_best_link_order(&best_rounds)),
            cycles_by_placement,
            hardware_counts: events_per_call(processes, rival, &best_placements),
            best_rounds,
            typical_rounds,
            pooling,
        }
    }

    /// Returns this rival's time divided by the other's. Both must come from the same processes.
    pub fn ratio_to(&self, other: &Self, placement: PlacementChoice) -> Interval {
        self.pooling.pool_ratios(self.ratios_by_process(other, placement))
    }

    /// Returns `(first[0] / first[1]) / (second[0] / second[1])`, paired process by process.
    pub fn ratio_of_ratios(first: [&Self; 2], second: [&Self; 2], placement: PlacementChoice) -> Interval {
        let first_ratios = first[0].ratios_by_process(first[1], placement);
        let second_ratios = second[0].ratios_by_process(second[1], placement);
        first[0].pooling.pool_ratios(first_ratios.zip(second_ratios).map(|(first, second)| first / second))
    }

    /// Returns each process's median, over its rounds, of this rival's time divided by the other's.
    fn ratios_by_process(&self, other: &Self, placement: PlacementChoice) -> impl Iterator<Item = f64> {
        self.rounds_at(placement).iter().zip(other.rounds_at(placement)).map(|(ours, theirs)| {
            let ratios = ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs);
            self.pooling.median_of_rounds(ratios)
        })
    }

    fn rounds_at(&self, placement: PlacementChoice) -> &[Vec<f64>] {
        match placement {
            PlacementChoice::Best => &self.best_rounds,
            PlacementChoice::Typical => &self.typical_rounds,
        }
    }

    /// Returns the nanoseconds of the quickest link order. They are at the run's usual clock speed, which that link
    /// order's own process may not have had.
    pub fn best_link_order_nanos(&self) -> Option<Interval> {
        Some(self.best_link_order_cycles?.map(|cycles| cycles * self.nanos.value / self.cycles.value))
    }

    /// Returns the cycles at the slowest placement, which are never taken to be fewer than the typical cycles.
    pub fn worst_cycles(&self) -> f64 {
        self.cycles_by_placement
            .iter()
            .map(|placement| placement.value)
            .fold(self.typical_cycles.value, f64::max)
    }
}

/// Returns the length of a cycle in each round of a process, as its calibration chain gave it.
fn nanos_per_cycle(process: &ProcessSamples) -> impl Iterator<Item = f64> {
    let calibrated = process.chain_nanos.iter().map(|&nanos| nanos as f64 / process.chain_cycles as f64);
    // Whole commands are timed without a chain, and a nanosecond then stands in for a cycle.
    calibrated.chain(iter::repeat(1.0))
}

fn cycles_per_call(process: &ProcessSamples, rival: usize) -> ProcessCycles {
    let samples = &process.rivals[rival];
    let in_cycles = |batches: &Vec<u64>| {
        let rounds = batches.iter().zip(nanos_per_cycle(process));
        rounds
            .map(|(&batch_nanos, cycle_nanos)| batch_nanos as f64 / samples.calls as f64 / cycle_nanos)
            .collect()
    };
    samples.nanos.iter().map(in_cycles).collect()
}

/// Returns the geometric mean over the placements, for each round.
fn geometric_mean_by_round(cycles: &ProcessCycles) -> Vec<f64> {
    let round_count = cycles[0].len();
    (0..round_count).map(|round| mean(cycles.iter().map(|placement| placement[round].ln())).exp()).collect()
}

/// The placements at which one process's rounds are read. Each is the winner of the other half of the rounds.
struct BestPlacements {
    for_even_rounds: usize,
    for_odd_rounds: usize,
}

impl BestPlacements {
    /// Picks one value for each round, from values that are arranged by placement and then by round.
    fn read<T: Copy>(&self, by_placement: &[Vec<T>]) -> impl Iterator<Item = T> {
        (0..).map_while(move |round: usize| {
            let placement = if round.is_multiple_of(2) { self.for_even_rounds } else { self.for_odd_rounds };
            by_placement[placement].get(round).copied()
        })
    }
}

/// Chooses the best placements of each process.
fn choose_best_placements(by_process: &[ProcessCycles]) -> Vec<BestPlacements> {
    let winners_of_even_rounds = quickest_placements(by_process, 0);
    let winners_of_odd_rounds = quickest_placements(by_process, 1);
    winners_of_odd_rounds
        .into_iter()
        .zip(winners_of_even_rounds)
        .map(|(for_even_rounds, for_odd_rounds)| BestPlacements { for_even_rounds, for_odd_rounds })
        .collect()
}

/// Returns the quickest placement of each process, judged on every second round from `first_round` on.
///
/// A placement's score in a process is added to its mean score over all the processes. The process's own score shows
/// where its addresses were unlucky, but it rests on few rounds, and the mean score steadies it.
fn quickest_placements(by_process: &[ProcessCycles], first_round: usize) -> Vec<usize> {
    // The score is a mean of logarithms, so that a busy moment weighs on every placement alike.
    let score =
        |rounds: &Vec<f64>| mean(rounds.iter().skip(first_round).step_by(2).map(|cycles| cycles.ln()));
    let scores_by_process =
        by_process.iter().map(|cycles| cycles.iter().map(score).collect_vec()).collect_vec();

    let placement_count = scores_by_process[0].len();
    let mean_scores = (0..placement_count)
        .map(|placement| mean(scores_by_process.iter().map(|scores| scores[placement])))
        .collect_vec();

    let quickest = |own_scores: &Vec<f64>| {
        let combined = own_scores.iter().zip(&mean_scores).map(|(own, overall)| own + overall);
        combined.position_min_by(f64::total_cmp)
    };
    scores_by_process.iter().filter_map(quickest).collect()
}

/// Returns the hardware's counts for one call. An event gets a figure if its counter ran in at least two processes.
fn events_per_call(
    processes: &[&ProcessSamples],
    rival: usize,
    best_placements: &[BestPlacements],
) -> Vec<(Metric, Interval)> {
    let events = processes.iter().flat_map(|process| &process.events).copied().sorted().dedup();

    let mut figures = Vec::new();
    for event in events {
        let means = processes
            .iter()
            .zip(best_placements)
            .filter_map(|(process, best)| mean_count_per_call(process, rival, best, event))
            .collect_vec();
        if means.len() >= MIN_PROCESSES_FOR_INTERVAL {
            let interval = Interval::trimmed_mean(means);
            // A count can't be negative, though the interval of a rare event can reach below 0.
            figures.push((event, Interval { low: interval.low.max(0.0), ..interval }));
        }
    }
    figures
}

/// Returns one process's mean count of an event for one call, or `None` if the event's counter never ran.
fn mean_count_per_call(
    process: &ProcessSamples,
    rival: usize,
    best: &BestPlacements,
    event: Metric,
) -> Option<f64> {
    let samples = &process.rivals[rival];
    let per_call = best
        .read(&samples.events)
        .zip(&process.events)
        .filter(|(_, counted_event)| **counted_event == event)
        .filter_map(|(count, _)| Some(count? as f64 / samples.calls as f64));

    // The mean of no values is NaN.
    let mean_count = mean(per_call);
    if mean_count.is_nan() { None } else { Some(mean_count) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::fake_processes;

    fn timing_of(run: &[ProcessSamples], rival: usize) -> RivalTiming {
        RivalTiming::new(&run.iter().collect_vec(), rival, MemoryLevel::L1, vtable_stats::SIGNIFICANCE_LEVEL)
    }

    #[track_caller]
    fn assert_close(actual: f64, expected: f64) {
        assert!((actual - expected).abs() < 1e-9, "{actual} is not {expected}");
    }

    #[test]
    fn the_typical_placement_is_the_geometric_mean() {
        let run =
            fake_processes(2, |rival, placement, _| if rival == 0 && placement % 2 == 1 { 9.0 } else { 4.0 });
        let uneven = timing_of(&run, 0);
        let even = timing_of(&run, 1);

        assert_close(uneven.typical_cycles.value, 6.0);
        assert_close(uneven.ratio_to(&even, PlacementChoice::Best).value, 1.0);
        assert_close(uneven.ratio_to(&even, PlacementChoice::Typical).value, 1.5);
    }

    #[test]
    fn the_main_figure_is_the_best_placement_and_the_worst_is_kept_too() {
        let run = fake_processes(2, |rival, placement, _| match (rival, placement) {
            (0, 3) => 6.0,
            (0, _) => 11.0,
            (_, 0) => 9.0,
            _ => 5.0,
        });
        let first = timing_of(&run, 0);
        let second = timing_of(&run, 1);

        assert_close(first.cycles.value, 6.0);
        assert_close(first.nanos.value, 3.0);
        assert_close(first.worst_cycles(), 11.0);
        assert_close(first.ratio_to(&second, PlacementChoice::Best).value, 1.2);
    }

    #[test]
    fn each_process_is_read_at_its_own_best_placement() {
        let with_quick_placement =
            |quick| fake_processes(1, |_, placement, _| if placement == quick { 4.0 } else { 6.0 });
        let run = (0..8).flat_map(with_quick_placement).collect_vec();
        assert_close(timing_of(&run, 0).cycles.high, 4.0);
    }

    #[test]
    fn drift_that_rivals_share_leaves_the_ratio_alone() {
        let run = fake_processes(2, |rival, _, round| [5.5, 5.0][rival] * (1.0 + round as f64));
        let ratio = timing_of(&run, 0).ratio_to(&timing_of(&run, 1), PlacementChoice::Best);
        assert_close(ratio.low, 1.1);
        assert_close(ratio.high, 1.1);
    }

    #[test]
    fn a_counter_that_never_ran_gives_no_figure() {
        let mut run = fake_processes(1, |_, _, _| 5.0);
        for process in &mut run {
            process.events = [Metric::LlcMisses, Metric::BranchMisses].repeat(3);
            process.rivals[0].events = vec![[Some(30_000), None].repeat(3); 8];
        }
        assert_eq!(timing_of(&run, 0).hardware_counts, [(Metric::LlcMisses, Interval::exact(1.5))]);
    }

    #[test]
    fn choosing_among_equal_noisy_placements_gives_no_advantage() {
        let mut rng = fastrand::Rng::with_seed(5);
        let run = (0..20).flat_map(|_| fake_processes(1, |_, _, _| 8.0 + 4.0 * rng.f64())).collect_vec();
        let cycles = timing_of(&run, 0).cycles.value;
        assert!((cycles - 10.0).abs() < 0.15, "{cycles}");
    }
}
