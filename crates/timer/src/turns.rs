//! The order in which rivals run.

use std::iter;

use fastrand::Rng;
use itertools::Itertools;

/// A predictor can settle on a slow way to run one loop, and keep to it for the life of a process.
/// So it is made to forget after this many tries, and a kernel has some both fresh and trained.
const TRIES_TO_A_FRESH_START: usize = 2;

#[derive(Clone)]
pub enum Turn {
    Forget,
    Rival(usize, Vec<usize>),
}

/// These tries of each rival at each placement, in shuffled order: `in_a_row` at one placement, and
/// `length` to a turn.
pub fn turns(tries: &[Vec<usize>], in_a_row: usize, length: usize, rng: &mut Rng) -> Vec<Turn> {
    let most = tries.iter().flatten().copied().max().unwrap_or(0);
    let mut turns = Vec::new();
    for (rival, tries) in tries.iter().enumerate() {
        let visit_each = |done| {
            let mut placements = tries.iter().positions(|&wanted| wanted > done).collect_vec();
            rng.shuffle(&mut placements);
            placements
                .into_iter()
                .flat_map(move |each| iter::repeat_n(each, in_a_row.min(tries[each] - done)))
        };
        let placements = (0..most).step_by(in_a_row).flat_map(visit_each).collect_vec();
        turns.extend(placements.chunks(length).map(|turn| Turn::Rival(rival, turn.to_vec())));
    }
    rng.shuffle(&mut turns);

    let fresh_starts =
        tries.iter().flatten().sum::<usize>() / (tries.iter().flatten().count() * TRIES_TO_A_FRESH_START);
    if fresh_starts == 0 {
        return turns;
    }
    let stretches = turns.chunks(turns.len().div_ceil(fresh_starts));
    stretches.flat_map(|stretch| [&[Turn::Forget], stretch].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_turns_hold_exactly_the_tries_that_were_asked_for() {
        let mut rng = Rng::with_seed(4);
        for _ in 0..50 {
            let tries = |_| (0..rng.usize(1..10)).map(|_| rng.usize(..=8)).collect_vec();
            let wanted = (0..4).map(tries).collect_vec();
            let mut given = wanted.iter().map(|tries| vec![0; tries.len()]).collect_vec();
            for turn in turns(&wanted, rng.usize(1..5), rng.usize(1..20), &mut rng) {
                if let Turn::Rival(rival, placements) = turn {
                    placements.into_iter().for_each(|placement| given[rival][placement] += 1);
                }
            }
            assert_eq!(given, wanted);
        }
    }
}
