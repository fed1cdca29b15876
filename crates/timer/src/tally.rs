//! Sorts batches by the state of the core, and keeps one for each rival, placement and round.

use std::time::Duration;

use itertools::Itertools;

use super::watch::{Moment, SETTLING};
use crate::data::{Core, Metric, Pace, Process, Samples};

/// A round counts if every kernel has this many batches in one state.
pub const ENOUGH_TRIES: usize = 4;
/// Further apart than this, the clock speed changed during a batch.
const SPEEDS_AGREE: f64 = 1.05;
/// A process of long batches had the core if this share of its looks found it free.
const MOSTLY_FREE: f64 = 0.9;
/// The record gives a round's clock speed as the time for this many cycles.
const CYCLES_OF_A_SPEED: u64 = 100_000;

/// One batch, and the moments on each side of it.
#[derive(Clone, Copy)]
pub struct Try {
    pub nanos: f64,
    pub sides: [Moment; 2],
}

#[derive(Clone, Copy, PartialEq, Debug)]
enum State {
    Free,
    Shared,
}

impl Try {
    fn cycle_nanos(&self) -> f64 {
        self.sides[0].cycle_nanos.min(self.sides[1].cycle_nanos)
    }

    fn cycles(&self) -> f64 {
        self.nanos / self.cycle_nanos()
    }

    /// `None` for a batch that may have met both states.
    fn state(&self, free_pace: Option<Pace>) -> Option<State> {
        let steady = self.sides.iter().all(|side| side.cycle_nanos <= self.cycle_nanos() * SPEEDS_AGREE);
        // The middle of a batch isn't seen, so the core must already have stayed free for as long.
        let fits = self.sides[0].quiet >= Some(SETTLING.max(Duration::from_nanos(self.nanos as u64)));
        match self.sides.map(|side| side.is_free(free_pace)) {
            [true, true] if steady && fits => Some(State::Free),
            [false, false] => Some(State::Shared),
            _ => None,
        }
    }
}

pub struct Round {
    /// By rival, and then by placement.
    pub tries: Vec<Vec<Vec<Try>>>,
}

impl Round {
    /// `placements` has each rival's number of them.
    pub fn new(placements: impl Iterator<Item = usize>) -> Self {
        Self { tries: placements.map(|count| vec![Vec::new(); count]).collect() }
    }

    /// The batches that each kernel still needs on a free core.
    pub fn lacking(&self, free_pace: Option<Pace>) -> Vec<Vec<usize>> {
        self.lacking_in(State::Free, free_pace)
    }

    fn lacking_in(&self, state: State, free_pace: Option<Pace>) -> Vec<Vec<usize>> {
        let lacks = |tries: &Vec<Try>| ENOUGH_TRIES.saturating_sub(in_state(tries, state, free_pace).len());
        self.tries.iter().map(|rival| rival.iter().map(lacks).collect()).collect()
    }

    /// One batch for each kernel, if all have enough in this state.
    fn kept(&self, state: State, free_pace: Option<Pace>, keep: Keep) -> Option<Vec<Try>> {
        let kernels =
            self.tries.iter().flatten().map(|tries| in_state(tries, state, free_pace)).collect_vec();
        // The quickest of many would beat the quickest of few, so all choose among as many.
        let count = kernels.iter().map(Vec::len).min().filter(|&count| count >= ENOUGH_TRIES)?;
        kernels.iter().map(|tries| keep.choose(&tries[..count])).collect()
    }

    /// The middle batch of each kernel, whatever the core's state.
    fn middle_of_all(&self) -> Option<Vec<Try>> {
        self.tries.iter().flatten().map(|tries| Keep::MiddleInSeconds.choose(tries)).collect()
    }
}

fn in_state(tries: &[Try], state: State, free_pace: Option<Pace>) -> Vec<Try> {
    tries.iter().filter(|each| each.state(free_pace) == Some(state)).copied().collect()
}

/// Which of a kernel's batches stands for its round.
#[derive(Clone, Copy)]
pub enum Keep {
    /// Where batches do the same work, all that differs is a disturbance, which only adds time.
    Quickest,
    /// Where each batch meets other memory, the quickest has only been lucky.
    Middle,
    /// The same, with its time as it was read. A user's code may lower the clock, and they wait in seconds.
    MiddleInSeconds,
}

impl Keep {
    fn choose(self, tries: &[Try]) -> Option<Try> {
        let rank = match self {
            Self::Quickest => 0,
            Self::Middle | Self::MiddleInSeconds => (tries.len() - 1) / 2,
        };
        tries.iter().copied().sorted_by(|a, b| self.nanos(a, 1.0).total_cmp(&self.nanos(b, 1.0))).nth(rank)
    }

    /// `cycle_nanos` is the round's clock speed.
    fn nanos(self, batch: &Try, cycle_nanos: f64) -> f64 {
        if matches!(self, Self::MiddleInSeconds) { batch.nanos } else { batch.cycles() * cycle_nanos }
    }
}

/// What the hardware counted, in batches that stand for no time.
#[derive(Default)]
pub struct Counted {
    pub events: Vec<Metric>,
    /// By kernel, and then by event.
    pub batches: Vec<Vec<(Try, Option<u64>)>>,
}

/// All the batches of one task.
pub struct Tally {
    /// The calls in each rival's batch.
    pub calls: Vec<u64>,
    pub rounds: Vec<Round>,
    pub counted: Counted,
    pub keep: Keep,
}

impl Tally {
    /// For each round, the batches that it lacks in the state that the process is nearer to having whole.
    pub fn least_lacking(&self, free_pace: Option<Pace>) -> Vec<Vec<Vec<usize>>> {
        let lacking =
            |state| self.rounds.iter().map(|round| round.lacking_in(state, free_pace)).collect_vec();
        let total = |rounds: &Vec<Vec<Vec<usize>>>| rounds.iter().flatten().flatten().sum::<usize>();
        std::cmp::min_by_key(lacking(State::Free), lacking(State::Shared), total)
    }

    /// The samples of each state that filled two rounds or more.
    pub fn processes(&self, free_pace: Option<Pace>, longest_quiet: Duration) -> Vec<Process> {
        let in_state = |state| {
            let kept = |round: &Round| round.kept(state, free_pace, self.keep);
            self.process(state, longest_quiet, kept, |batch| batch.state(free_pace) == Some(state))
        };
        [State::Free, State::Shared].into_iter().filter_map(in_state).collect()
    }

    /// For batches so long that nearly each would meet both states on a busy machine, and be dropped.
    pub fn unsorted(&self, free_pace: Option<Pace>) -> Option<Process> {
        let sides = self
            .rounds
            .iter()
            .flat_map(|round| round.tries.iter().flatten().flatten())
            .flat_map(|each| each.sides);
        let free = sides.clone().filter(|side| side.is_free(free_pace));
        let is_free = free.count() as f64 >= MOSTLY_FREE * sides.count() as f64;
        // Looks so far apart can't show that any moment was quiet.
        self.process(
            if is_free { State::Free } else { State::Shared },
            Duration::ZERO,
            Round::middle_of_all,
            |_| true,
        )
    }

    fn process(
        &self,
        state: State,
        longest_quiet: Duration,
        kept: impl Fn(&Round) -> Option<Vec<Try>>,
        is_count_kept: impl Fn(&Try) -> bool,
    ) -> Option<Process> {
        let rounds = self.rounds.iter().filter_map(kept).collect_vec();
        (rounds.len() >= 2).then(|| {
            let core = match (median_pace(&rounds), state) {
                (None, _) => Core::Single,
                (Some(pace), State::Free) => Core::Free(pace),
                (Some(pace), State::Shared) => {
                    Core::Shared { pace, longest_quiet_nanos: longest_quiet.as_nanos() as u64 }
                }
            };
            self.samples(core, &rounds, is_count_kept)
        })
    }

    fn samples(&self, core: Core, rounds: &[Vec<Try>], is_count_kept: impl Fn(&Try) -> bool) -> Process {
        let speeds = rounds.iter().map(|round| middle(round.iter().map(Try::cycle_nanos))).collect_vec();
        let whole = |nanos: f64| (nanos.round() as u64).max(1);
        let mut kernels = 0..;
        let samples = |(placements, &calls): (&Vec<Vec<Try>>, &u64)| {
            let kernels = kernels.by_ref().take(placements.len()).map(|kernel: usize| {
                let kept = rounds.iter().map(|round| round[kernel]);
                let nanos = kept.zip(&speeds).map(|(each, speed)| whole(self.keep.nanos(&each, *speed)));
                let counted = self.counted.batches.get(kernel).into_iter().flatten();
                (
                    nanos.collect(),
                    counted.map(|(batch, count)| count.filter(|_| is_count_kept(batch))).collect(),
                )
            });
            let (nanos, events) = kernels.unzip();
            Samples { calls, nanos, events }
        };
        Process {
            core,
            link: None,
            chain_cycles: CYCLES_OF_A_SPEED,
            chain_nanos: speeds.iter().map(|speed| whole(speed * CYCLES_OF_A_SPEED as f64)).collect(),
            rivals: self.rounds[0].tries.iter().zip(&self.calls).map(samples).collect(),
            events: self.counted.events.clone(),
        }
    }
}

fn median_pace(rounds: &[Vec<Try>]) -> Option<Pace> {
    let paces: Vec<_> = rounds.iter().flatten().map(|each| each.sides[0].pace).collect::<Option<_>>()?;
    let median = |part: fn(&Pace) -> f64| (middle(paces.iter().map(part)) * 100.0).round() / 100.0;
    Some(Pace { width: median(|pace| pace.width), jumps: median(|pace| pace.jumps) })
}

fn middle(values: impl Iterator<Item = f64>) -> f64 {
    let sorted = values.sorted_by(f64::total_cmp).collect_vec();
    sorted[sorted.len() / 2]
}

#[cfg(test)]
mod tests {
    use super::*;

    const FREE: Pace = Pace { width: 5.85, jumps: 0.99 };
    const BUSY: Pace = Pace { width: 3.4, jumps: 0.45 };
    /// Recorded on Zen 3: the other thread is awake, and leaves nearly the whole width.
    const STALLED: Pace = Pace { width: 5.8, jumps: 0.58 };

    fn batch(nanos: f64, paces: [Pace; 2]) -> Try {
        let quiet = |pace: Pace| pace.is_free(Some(FREE)).then_some(Duration::from_millis(1));
        Try {
            nanos,
            sides: paces.map(|pace| Moment { cycle_nanos: 0.5, pace: Some(pace), quiet: quiet(pace) }),
        }
    }

    /// What each state keeps of two rounds in which every kernel had these batches.
    fn kept(keep: Keep, tries: &[Try]) -> Vec<(Core, u64)> {
        let round = || Round { tries: vec![vec![tries.to_vec(); 3]] };
        let processes =
            Tally { calls: vec![1], rounds: vec![round(), round()], counted: Counted::default(), keep }
                .processes(Some(FREE), Duration::ZERO);
        processes.iter().map(|process| (process.core, process.rivals[0].nanos[0][0])).collect()
    }

    #[test]
    fn the_two_states_are_kept_apart_and_a_batch_that_met_both_is_dropped() {
        let kinds = [batch(500.0, [FREE; 2]), batch(400.0, [STALLED; 2]), batch(300.0, [FREE, BUSY])];
        let shared = Core::Shared { pace: STALLED, longest_quiet_nanos: 0 };
        assert_eq!(kept(Keep::Quickest, &kinds.repeat(4)), [(Core::Free(FREE), 500), (shared, 400)]);
        assert_eq!(kept(Keep::Quickest, &kinds.repeat(3)), []);
    }

    #[test]
    fn a_count_goes_to_the_state_that_its_batch_met() {
        let [free, shared] = [FREE, BUSY].map(|pace| batch(500.0, [pace; 2]));
        let round = || Round { tries: vec![vec![[free, shared].repeat(4)]] };
        let counted = Counted {
            events: vec![Metric::Cycles, Metric::Instructions],
            batches: vec![vec![(free, Some(7)), (shared, Some(9))]],
        };
        let tally = Tally { calls: vec![1], rounds: vec![round(), round()], counted, keep: Keep::Quickest };
        let processes = tally.processes(Some(FREE), Duration::ZERO);
        let counts = processes.iter().map(|process| process.rivals[0].events.concat()).collect_vec();
        assert_eq!(counts, [[Some(7), None], [None, Some(9)]]);
    }

    #[test]
    fn a_batch_longer_than_the_quiet_before_it_is_not_believed() {
        assert_eq!(batch(900_000.0, [FREE; 2]).state(Some(FREE)), Some(State::Free));
        assert_eq!(batch(1_100_000.0, [FREE; 2]).state(Some(FREE)), None);
    }

    #[test]
    fn a_lucky_batch_stands_for_its_round_only_where_batches_are_alike() {
        let tries = [700.0, 300.0, 690.0, 710.0, 720.0].map(|nanos| batch(nanos, [FREE; 2]));
        assert_eq!([Keep::Quickest, Keep::Middle].map(|keep| kept(keep, &tries)[0].1), [300, 700]);
    }

    #[test]
    fn a_rival_that_lowers_the_clock_is_slower_in_a_race() {
        let ratio = |keep| {
            let at = |cycle_nanos: f64| {
                let side = Moment { cycle_nanos, pace: None, quiet: Some(Duration::MAX) };
                vec![vec![Try { nanos: 30_000.0 * cycle_nanos, sides: [side; 2] }; ENOUGH_TRIES]]
            };
            let rounds = [(); 2].map(|()| Round { tries: vec![at(0.3), at(0.4)] }).into();
            let tally = Tally { calls: vec![1; 2], rounds, counted: Counted::default(), keep };
            let rivals = &tally.processes(None, Duration::ZERO)[0].rivals;
            rivals[1].nanos[0][0] as f64 / rivals[0].nanos[0][0] as f64
        };
        assert_eq!([Keep::Middle, Keep::MiddleInSeconds].map(ratio), [1.0, 4.0 / 3.0]);
    }

    #[test]
    fn long_batches_all_count_and_are_free_only_if_nearly_every_look_was() {
        let core = |busy: usize| {
            let tries =
                [vec![batch(5e6, [FREE; 2]); 10 - busy], vec![batch(9e6, [FREE, BUSY]); busy]].concat();
            let round = || Round { tries: vec![vec![tries.clone()]] };
            let tally = Tally {
                calls: vec![1],
                rounds: vec![round(), round()],
                counted: Counted::default(),
                keep: Keep::Middle,
            };
            tally.unsorted(Some(FREE)).unwrap().core.is_own(Some(FREE))
        };
        assert_eq!([0, 1, 3].map(core), [true, true, false]);
    }

    #[test]
    fn a_core_with_one_thread_lacks_nothing() {
        let side = Moment { cycle_nanos: 0.5, pace: None, quiet: Some(Duration::MAX) };
        let tries = vec![Try { nanos: 1e9, sides: [side; 2] }; ENOUGH_TRIES];
        assert_eq!(kept(Keep::Quickest, &tries), [(Core::Single, 1_000_000_000)]);
        assert_eq!(Round { tries: vec![vec![tries; 3]] }.lacking(None), [[0; 3]]);
    }
}
