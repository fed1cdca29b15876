//! Finds an upper bound on the size of a C++ type whose size no file tells, from where its objects lie.
//!
//! An object can't be larger than the distance to the end of its malloc block, or than the stride of an array that it
//! is in. Nor can it reach past the next object, unless that object is one of its members. The bound is the least of
//! all these distances, after the very least have been set aside: a few supposed objects may be only leftovers on a
//! stack or in a buffer, and one of those would otherwise decide the result.

use std::collections::BTreeMap;

use super::memory::PAGE;

/// How often each distance, in bytes, has been seen.
type Histogram = BTreeMap<u64, u64>;

/// The distances that have been seen for one type.
#[derive(Clone, Default)]
pub struct SizeBound {
    object_count: u64,
    latest_address: u64,
    /// The distance to the latest object from the one before it.
    latest_step: u64,
    /// The distances that an object certainly fits in: the rest of its block, or the stride of its array.
    limits: Histogram,
    /// The distances from an object to the next object of any type.
    gaps: Histogram,
}

impl SizeBound {
    /// Notes an object of this type. Objects must come in the order of their addresses.
    pub fn add_object(&mut self, address: u64, bytes_to_block_end: Option<u64>) {
        // Three objects at equal, short distances are taken for an array.
        let step = address - self.latest_address;
        let array_stride = (step == self.latest_step && step <= PAGE).then_some(step);
        if let Some(limit) = bytes_to_block_end.into_iter().chain(array_stride).min() {
            *self.limits.entry(limit).or_default() += 1;
        }

        self.object_count += 1;
        self.latest_address = address;
        self.latest_step = step;
    }

    /// Notes the object, of any type, that comes next after the latest object of this type.
    pub fn add_successor(&mut self, address: u64) {
        let gap = address - self.latest_address;
        if gap <= PAGE {
            *self.gaps.entry(gap).or_default() += 1;
        }
    }

    /// Returns the most that the type's size can be, or `None` if nothing bounds it.
    pub fn max_size(&self) -> Option<u64> {
        // One object in a hundred may be a leftover. Among few objects, one in ten may be, up to three.
        let outliers = (self.object_count / 100).max(self.object_count.min(30) / 10);
        let limit = least_after_outliers(&self.limits, outliers);

        // What follows nearly every object at the same distance may be a member, and so bounds nothing.
        let may_be_member = |gap: &u64| self.gaps[gap] + outliers >= self.object_count;
        let gap = least_after_outliers(&self.gaps, outliers).filter(|gap| !may_be_member(gap));

        limit.into_iter().chain(gap).min()
    }
}

/// Returns the least distance that is left when the `outliers` smallest observations are ignored.
fn least_after_outliers(histogram: &Histogram, outliers: u64) -> Option<u64> {
    let mut observations = 0;
    for (&distance, &count) in histogram {
        observations += count;
        if observations > outliers {
            return Some(distance);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the bound for objects that lie far apart, each followed by another object at one of these distances.
    fn max_size_with_gaps(gaps: impl Iterator<Item = u64>) -> Option<u64> {
        let mut bound = SizeBound::default();
        for (gap, number) in gaps.zip(1..) {
            let address = number * 2 * PAGE;
            bound.add_object(address, None);
            bound.add_successor(address + gap);
        }
        bound.max_size()
    }

    #[test]
    fn the_nearest_successor_bounds_a_size_but_one_outlier_does_not() {
        let gaps = [104, 120, 400].into_iter().cycle().take(300);
        assert_eq!(max_size_with_gaps(gaps.chain([32])), Some(104));
    }

    #[test]
    fn a_successor_at_a_constant_distance_may_be_a_member_and_bounds_nothing() {
        assert_eq!(max_size_with_gaps([16; 300].into_iter().chain([32])), None);
    }
}
