//! Decides which type each object has, and which object each handle points to. All rivals share one such order.
//!
//! The two things that make a dynamic call slow are controlled separately. The sequence of the handles' *types* follows
//! the workload's `Mix`, and decides how often the call's target is mispredicted. Each handle then takes the next
//! object of its type, in an order that follows the workload's `Visit`, and that decides how often the object misses
//! the cache. If the handles outnumber the objects, each type's objects are reused in rotation.

use fastrand::Rng;
use itertools::Itertools;

use crate::data::{Mix, Visit, Workload};

/// The sequence of calls in one lap of a workload, independent of any mechanism. Types and objects are indices.
pub struct CallOrder {
    /// The type of each object, in the order of their addresses.
    pub object_types: Vec<u8>,
    /// The type of each handle. It is `None` if there are as many handles as objects, and `object_types` serves for
    /// both.
    separate_handle_types: Option<Vec<u8>>,
    /// The objects of each type, in the order in which the handles take them.
    objects_by_type: Vec<Vec<u32>>,
}

impl CallOrder {
    pub fn new(workload: &Workload, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let object_types = type_sequence(workload, workload.objects, &mut rng);
        let separate_handle_types = if workload.handles() == workload.objects {
            None
        } else {
            Some(type_sequence(workload, workload.handles(), &mut rng))
        };

        // Each list gets its full capacity at once, since there may be billions of objects.
        let empty_list = |capacity: u64| Vec::with_capacity(capacity as usize);
        let mut objects_by_type: Vec<Vec<u32>> = match workload.shares {
            Some(shares) => shares.apportion(workload.objects).map(empty_list).collect(),
            None => {
                (0..workload.types).map(|_| empty_list(workload.objects.div_ceil(workload.types))).collect()
            }
        };
        for (object, &type_index) in object_types.iter().enumerate() {
            objects_by_type[type_index as usize].push(object as u32);
        }

        if workload.visit == Visit::Shuffled {
            for objects in &mut objects_by_type {
                rng.shuffle(objects);
            }
        }
        Self { object_types, separate_handle_types, objects_by_type }
    }

    /// Returns the most memory that the order for this workload takes.
    pub fn bytes_needed(workload: &Workload) -> u64 {
        const TYPE_BYTES: u64 = size_of::<u8>() as u64;
        const OBJECT_INDEX_BYTES: u64 = size_of::<u32>() as u64;

        workload.objects * (TYPE_BYTES + OBJECT_INDEX_BYTES) + workload.handles() * TYPE_BYTES
    }

    /// Returns the type of each handle, in the order of the calls.
    pub fn handle_types(&self) -> &[u8] {
        self.separate_handle_types.as_ref().unwrap_or(&self.object_types)
    }

    /// Returns the type and the object of each handle, in the order of the calls.
    pub fn handle_targets(&self) -> impl Iterator<Item = (usize, usize)> {
        let mut rotations = self.objects_by_type.iter().map(|objects| objects.iter().cycle()).collect_vec();
        self.handle_types().iter().map(move |&type_index| {
            let object = rotations[type_index as usize].next().expect("every type has an object");
            (type_index as usize, *object as usize)
        })
    }
}

/// Returns `length` types, each as often as its share says, in the order that the workload's mix says.
fn type_sequence(workload: &Workload, length: u64, rng: &mut Rng) -> Vec<u8> {
    // The sequence starts as a cyclic one. The other two mixes rearrange that.
    let mut sequence = Vec::with_capacity(length as usize);
    match workload.shares {
        Some(shares) => sequence.extend(interleave_evenly(shares.apportion(length))),
        None => sequence.extend((0..workload.types as u8).cycle().take(length as usize)),
    }

    if workload.is_random() {
        rng.shuffle(&mut sequence);
    } else if workload.mix == Mix::Sorted {
        sequence.sort_unstable();
    }
    sequence
}

/// Returns a sequence in which each type occurs as often as its count says, at even intervals.
///
/// A type that occurs `n` times is given the midpoints of `n` equal parts of the range from 0 to 1. The positions of
/// all the types are then merged in ascending order.
fn interleave_evenly(counts: impl Iterator<Item = u64>) -> impl Iterator<Item = u8> {
    let positions_of_type = |(count, type_index): (u64, u8)| {
        (0..count).map(move |occurrence| ((occurrence as f64 + 0.5) / count as f64, type_index))
    };
    let merged = counts.zip(0..).map(positions_of_type).kmerge_by(|a, b| a < b);
    merged.map(|(_, type_index)| type_index)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::TypeShares;

    const MIXES: [Mix; 3] = [Mix::Sorted, Mix::Cyclic, Mix::Random];

    fn targets(workload: Workload, seed: u64) -> Vec<(usize, usize)> {
        CallOrder::new(&workload, seed).handle_targets().collect()
    }

    fn assert_handles_have_their_objects_types(order: &CallOrder) {
        for (type_index, object) in order.handle_targets() {
            assert_eq!(order.object_types[object] as usize, type_index);
        }
    }

    #[test]
    fn handles_take_the_next_object_of_their_type() {
        let workload = Workload { types: 2, objects: 4, handles: Some(6), ..Workload::DEFAULT };

        let sorted = targets(Workload { mix: Mix::Sorted, ..workload }, 1);
        assert_eq!(sorted, [(0, 0), (0, 1), (0, 0), (1, 2), (1, 3), (1, 2)]);

        let cyclic = targets(Workload { mix: Mix::Cyclic, ..workload }, 1);
        assert_eq!(cyclic, [(0, 0), (1, 1), (0, 2), (1, 3), (0, 0), (1, 1)]);
    }

    #[test]
    fn a_shuffled_visit_meets_every_object_once_in_an_order_that_the_seed_fixes() {
        let workload = Workload { types: 3, handles: Some(256), visit: Visit::Shuffled, ..Workload::DEFAULT };

        let objects = targets(workload, 1).into_iter().map(|(_, object)| object).collect_vec();
        assert!(!objects.is_sorted());
        assert!(objects.into_iter().sorted().eq(0..256));

        assert_eq!(targets(workload, 1), targets(workload, 1));
        assert_ne!(targets(workload, 1), targets(workload, 2));
    }

    #[test]
    fn objects_and_calls_follow_the_shares_in_any_mix() {
        let mut rng = Rng::with_seed(4);
        for _ in 0..50 {
            let weights = (0..rng.usize(1..9)).map(|_| rng.u8(1..) as f64).collect_vec();
            let shares = TypeShares::new(&weights).unwrap();
            let workload = Workload {
                types: shares.type_count(),
                shares: Some(shares),
                objects: shares.min_items() + rng.u64(..3),
                handles: Some(shares.min_items() + rng.u64(..900)),
                mix: rng.choice(MIXES).unwrap(),
                ..Workload::DEFAULT
            };
            let order = CallOrder::new(&workload, rng.u64(..));

            let calls_by_type = order.handle_targets().counts_by(|(type_index, _)| type_index);
            let total_weight: f64 = weights.iter().sum();
            for (type_index, weight) in weights.iter().enumerate() {
                let ideal_calls = weight / total_weight * workload.handles() as f64;
                assert!((calls_by_type[&type_index] as f64 - ideal_calls).abs() < 1.01);
            }
            assert_handles_have_their_objects_types(&order);
        }
    }

    #[test]
    fn a_cyclic_mix_spaces_each_type_evenly() {
        assert_eq!(interleave_evenly([6, 2].into_iter()).collect_vec(), [0, 0, 1, 0, 0, 0, 1, 0]);
    }

    #[test]
    fn types_get_equal_shares_by_default_and_handles_match_their_objects() {
        let mut rng = Rng::with_seed(7);
        for _ in 0..50 {
            let types = rng.u64(1..=64);
            let workload = Workload {
                types,
                objects: rng.u64(types..300),
                handles: Some(rng.u64(types..900)),
                mix: rng.choice(MIXES).unwrap(),
                ..Workload::DEFAULT
            };
            let order = CallOrder::new(&workload, rng.u64(..));

            for sequence in [&order.object_types[..], order.handle_types()] {
                let counts = sequence.iter().counts();
                assert_eq!(counts.len() as u64, types);
                assert!(counts.values().max().unwrap() - counts.values().min().unwrap() <= 1);
            }
            assert_handles_have_their_objects_types(&order);
        }
    }
}
