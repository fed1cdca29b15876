//! Guards for lists that are read from a record, which may be damaged or made up.
//!
//! A few bytes of JSON can become a large struct, so a small file could fill the memory. Checking a list's length
//! after parsing would be too late. These deserialisers therefore stop at the first item beyond a limit.

use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;

use itertools::Itertools;
use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

pub const MAX_SCENARIOS: usize = 1000;
pub const MAX_RIVALS: usize = 32;

/// Deserialises a list of at most `MAX` items. It is for `#[serde(deserialize_with)]`.
pub fn at_most<'de, const MAX: usize, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    deserializer.deserialize_seq(BoundedListVisitor::<MAX, T>(PhantomData))
}

/// Deserialises a list that has one item for each scenario, and refuses more than a record may have.
pub fn bounded_scenarios<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    at_most::<MAX_SCENARIOS, _, _>(deserializer)
}

struct BoundedListVisitor<const MAX: usize, T>(PhantomData<T>);

impl<'de, const MAX: usize, T: Deserialize<'de>> Visitor<'de> for BoundedListVisitor<MAX, T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<T>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            if items.len() == MAX {
                return Err(Error::custom(format!("a list has more than the limit of {MAX} entries")));
            }
            items.push(item);
        }
        Ok(items)
    }
}

/// Sorts the steps of each sweep by their value, since judging takes a sweep's last step for its largest.
///
/// `series_and_value` gives the sweep that a scenario belongs to and its value there, or `None` if it is in no sweep.
/// A sweep's steps only trade positions with each other, so every other scenario stays where it is.
pub fn sort_sweep_steps<T, S: Eq + Hash>(
    scenarios: &mut Vec<T>,
    series_and_value: impl Fn(&T) -> Option<(S, f64)>,
) {
    struct SweepPosition {
        index: usize,
        value: f64,
    }

    let steps = scenarios.iter().enumerate().filter_map(|(index, scenario)| {
        let (series, value) = series_and_value(scenario)?;
        Some((series, SweepPosition { index, value }))
    });

    // The step with a sweep's `n`th smallest value moves to the `n`th of the positions that the sweep occupies.
    let mut new_indexes = (0..scenarios.len()).collect_vec();
    for in_file_order in steps.into_group_map().into_values() {
        let by_value = in_file_order.iter().sorted_by(|a, b| a.value.total_cmp(&b.value));
        for (destination, step) in in_file_order.iter().zip(by_value) {
            new_indexes[step.index] = destination.index;
        }
    }

    let reordered = new_indexes.into_iter().zip(scenarios.drain(..)).sorted_by_key(|&(index, _)| index);
    scenarios.extend(reordered.map(|(_, scenario)| scenario));
}
