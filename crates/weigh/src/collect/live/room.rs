//! The most that a type's size can be, where no file tells it.

use std::collections::BTreeMap;
use std::iter::repeat_n;

use super::memory::PAGE;

/// How often each distance was met.
type Distances = BTreeMap<u64, u64>;

#[derive(Clone, Default)]
pub struct Room {
    objects: u64,
    /// Where the latest was, and how far from the one before.
    latest: (u64, u64),
    /// To the end of a block, or along an array.
    bounds: Distances,
    /// To the next object of any type.
    gaps: Distances,
}

impl Room {
    /// For each object, by address, with the rest of its block.
    pub fn add(&mut self, address: u64, rest: Option<u64>) {
        let step = address - self.latest.0;
        let stride = (step == self.latest.1 && step <= PAGE).then_some(step);
        (self.objects, self.latest) = (self.objects + 1, (address, step));
        rest.into_iter().chain(stride).min().inspect(|&bound| *self.bounds.entry(bound).or_default() += 1);
    }

    /// Notes the object that follows the latest.
    pub fn follow(&mut self, address: u64) {
        Some(address - self.latest.0)
            .filter(|&gap| gap <= PAGE)
            .inspect(|&gap| *self.gaps.entry(gap).or_default() += 1);
    }

    pub fn most(&self) -> Option<u64> {
        // A few of them may be no objects, but what a stack or a buffer has left over.
        let doubtful = (self.objects / 100).max(self.objects.min(30) / 10);
        let least = |distances: &Distances| {
            distances
                .iter()
                .flat_map(|(&distance, &times)| repeat_n(distance, times as usize))
                .nth(doubtful as usize)
        };
        // What always follows at one distance may be a member.
        let is_member = |gap: &u64| self.gaps[gap] + doubtful >= self.objects;
        least(&self.bounds).into_iter().chain(least(&self.gaps).filter(|gap| !is_member(gap))).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of objects that lie far apart, each followed by another at one of these distances.
    fn most(gaps: impl Iterator<Item = u64>) -> Option<u64> {
        let mut room = Room::default();
        for (gap, index) in gaps.zip(1..) {
            room.add(index * 2 * PAGE, None);
            room.follow(index * 2 * PAGE + gap);
        }
        room.most()
    }

    #[test]
    fn neighbours_bound_a_size_but_a_member_and_a_stray_dont() {
        assert_eq!(most([104, 120, 400].into_iter().cycle().take(300).chain([32])), Some(104));
        assert_eq!(most([16; 300].into_iter().chain([32])), None);
    }
}
