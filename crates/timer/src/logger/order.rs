//! Which type each object has, and which object each handle points to. Rivals share one order.

use fastrand::Rng;
use itertools::Itertools;

use crate::data::{Mix, Visit, Workload};

pub struct Order {
    pub object_types: Vec<u8>,
    /// `None` when there are as many handles as objects, and so the same sequence.
    own_handle_types: Option<Vec<u8>>,
    /// Each type's objects, in the order in which handles take them.
    objects_of_type: Vec<Vec<u32>>,
}

impl Order {
    pub fn new(workload: &Workload, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let object_types = type_sequence(workload, workload.objects, &mut rng);
        let own_handle_types = (workload.handles() != workload.objects)
            .then(|| type_sequence(workload, workload.handles(), &mut rng));

        let room = |count| Vec::with_capacity(count as usize);
        let mut objects_of_type: Vec<_> = match workload.shares {
            Some(shares) => shares.of(workload.objects).map(room).collect(),
            None => (0..workload.types).map(|_| room(workload.objects.div_ceil(workload.types))).collect(),
        };
        for (object, &kind) in object_types.iter().enumerate() {
            objects_of_type[kind as usize].push(object as u32);
        }
        if workload.visit == Visit::Shuffled {
            objects_of_type.iter_mut().for_each(|objects| rng.shuffle(objects));
        }
        Self { object_types, own_handle_types, objects_of_type }
    }

    pub fn bytes_needed(workload: &Workload) -> u64 {
        workload.objects * 5 + workload.handles()
    }

    pub fn handle_types(&self) -> &[u8] {
        self.own_handle_types.as_ref().unwrap_or(&self.object_types)
    }

    /// Each handle's type and object: the next of that type, wrapping round.
    pub fn targets(&self) -> impl Iterator<Item = (usize, usize)> {
        let mut next: Vec<_> = self.objects_of_type.iter().map(|objects| objects.iter().cycle()).collect();
        self.handle_types().iter().map(move |&kind| {
            let object = next[kind as usize].next().expect("every type has an object");
            (kind as usize, *object as usize)
        })
    }
}

/// Types in their shares, in the order that the mix says.
fn type_sequence(workload: &Workload, length: u64, rng: &mut Rng) -> Vec<u8> {
    let mut sequence = Vec::with_capacity(length as usize);
    match workload.shares {
        Some(shares) => sequence.extend(spread(shares.of(length))),
        None => sequence.extend((0..workload.types as u8).cycle().take(length as usize)),
    }
    if workload.is_random() {
        rng.shuffle(&mut sequence);
    } else if workload.mix == Mix::Sorted {
        sequence.sort_unstable();
    }
    sequence
}

/// Each type as often as its count, at even intervals.
fn spread(counts: impl Iterator<Item = u64>) -> impl Iterator<Item = u8> {
    let turns =
        |(count, kind): (u64, u8)| (0..count).map(move |turn| ((turn as f64 + 0.5) / count as f64, kind));
    counts.zip(0..).map(turns).kmerge_by(|a, b| a < b).map(|(_, kind)| kind)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Shares;

    fn targets(workload: Workload, seed: u64) -> Vec<(usize, usize)> {
        Order::new(&workload, seed).targets().collect()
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
            let shares = Shares::new(&weights).unwrap();
            let workload = Workload {
                types: shares.types(),
                shares: Some(shares),
                objects: shares.least_items() + rng.u64(..3),
                handles: Some(shares.least_items() + rng.u64(..900)),
                mix: rng.choice([Mix::Sorted, Mix::Cyclic, Mix::Random]).unwrap(),
                ..Workload::DEFAULT
            };
            let order = Order::new(&workload, rng.u64(..));
            let (calls, total) = (order.targets().counts_by(|(kind, _)| kind), weights.iter().sum::<f64>());
            for (kind, weight) in weights.iter().enumerate() {
                assert!((calls[&kind] as f64 - weight / total * workload.handles() as f64).abs() < 1.01);
            }
            assert!(order.targets().all(|(kind, object)| order.object_types[object] as usize == kind));
        }
    }

    #[test]
    fn a_cycle_spaces_each_type_evenly() {
        assert_eq!(spread([6, 2].into_iter()).collect_vec(), [0, 0, 1, 0, 0, 0, 1, 0]);
    }

    #[test]
    fn types_get_equal_shares_and_handles_match_their_objects() {
        let mut rng = Rng::with_seed(7);
        for _ in 0..50 {
            let types = rng.u64(1..=64);
            let workload = Workload {
                types,
                objects: rng.u64(types..300),
                handles: Some(rng.u64(types..900)),
                mix: rng.choice([Mix::Sorted, Mix::Cyclic, Mix::Random]).unwrap(),
                ..Workload::DEFAULT
            };
            let order = Order::new(&workload, rng.u64(..));
            for sequence in [&order.object_types[..], order.handle_types()] {
                let shares = sequence.iter().counts();
                assert_eq!(shares.len() as u64, types);
                assert!(shares.values().max().unwrap() - shares.values().min().unwrap() <= 1);
            }
            assert!(order.targets().all(|(kind, object)| order.object_types[object] as usize == kind));
        }
    }
}
