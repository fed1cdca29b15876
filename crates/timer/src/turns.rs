//! Plans the order of the batches in one round of an in-process job.
//!
//! A fixed order would favour some rival or placement, so the plan is shuffled twice. Each rival visits its placements
//! in shuffled order, and that sequence is cut into turns. Then the turns of all the rivals are shuffled together.
//!
//! A branch predictor can settle on a slow way to run one loop, and keep to it for the life of a process. So the plan
//! also flushes the predictor at even intervals.

use std::iter;

use fastrand::Rng;
use itertools::Itertools;

use crate::tally::BatchCounts;

/// The average number of batches that each kernel runs between two flushes of the branch predictor. With two, a kernel
/// has some batches with a fresh predictor, and some with a trained one.
const BATCHES_PER_FLUSH: usize = 2;

#[derive(Clone)]
pub enum RoundStep {
    /// Evict everything from the branch target buffer.
    FlushPredictor,
    /// Run one batch of `rival` at each of `placements`, in order.
    Turn { rival: usize, placements: Vec<usize> },
}

/// Returns steps that run exactly the `wanted` batches, in shuffled order.
///
/// A rival runs up to `batches_in_a_row` at one placement before it moves on, and up to `batches_per_turn` in a turn.
pub fn plan_round(
    wanted: &BatchCounts,
    batches_in_a_row: usize,
    batches_per_turn: usize,
    rng: &mut Rng,
) -> Vec<RoundStep> {
    let mut turns = Vec::new();
    for (rival, wanted_by_placement) in wanted.iter().enumerate() {
        let sequence = placement_sequence(wanted_by_placement, batches_in_a_row, rng);
        for placements in sequence.chunks(batches_per_turn) {
            turns.push(RoundStep::Turn { rival, placements: placements.to_vec() });
        }
    }
    rng.shuffle(&mut turns);

    let kernel_count = wanted.iter().flatten().count();
    let batch_count: usize = wanted.iter().flatten().sum();
    let flush_count = batch_count / (kernel_count * BATCHES_PER_FLUSH);
    if flush_count == 0 {
        return turns;
    }

    let mut steps = Vec::new();
    for stretch in turns.chunks(turns.len().div_ceil(flush_count)) {
        steps.push(RoundStep::FlushPredictor);
        steps.extend_from_slice(stretch);
    }
    steps
}

/// Returns the placement of each of one rival's batches.
///
/// The sequence is made of sweeps. Each sweep visits, in a newly shuffled order, every placement that still wants a
/// batch.
fn placement_sequence(wanted_by_placement: &[usize], batches_in_a_row: usize, rng: &mut Rng) -> Vec<usize> {
    let most_wanted = wanted_by_placement.iter().copied().max().unwrap_or(0);

    let mut sequence = Vec::new();
    for already_planned in (0..most_wanted).step_by(batches_in_a_row) {
        let mut sweep =
            wanted_by_placement.iter().positions(|&wanted| wanted > already_planned).collect_vec();
        rng.shuffle(&mut sweep);
        for placement in sweep {
            let still_wanted = wanted_by_placement[placement] - already_planned;
            sequence.extend(iter::repeat_n(placement, batches_in_a_row.min(still_wanted)));
        }
    }
    sequence
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plan_holds_exactly_the_batches_that_were_wanted() {
        let mut rng = Rng::with_seed(4);
        for _ in 0..50 {
            let random_rival = |_| (0..rng.usize(1..10)).map(|_| rng.usize(..=8)).collect_vec();
            let wanted = (0..4).map(random_rival).collect_vec();
            let batches_in_a_row = rng.usize(1..5);
            let batches_per_turn = rng.usize(1..20);

            let mut planned = wanted.iter().map(|placements| vec![0; placements.len()]).collect_vec();
            for step in plan_round(&wanted, batches_in_a_row, batches_per_turn, &mut rng) {
                if let RoundStep::Turn { rival, placements } = step {
                    for placement in placements {
                        planned[rival][placement] += 1;
                    }
                }
            }
            assert_eq!(planned, wanted);
        }
    }
}
