//! Lists that come from a file. Their items take far more room in memory, so too many are refused as they are read.

use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;

use itertools::Itertools;
use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

pub const MOST_SCENARIOS: usize = 1000;
pub const MOST_RIVALS: usize = 32;

pub fn at_most<'de, const MOST: usize, T: Deserialize<'de>, D: Deserializer<'de>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    from.deserialize_seq(AtMost::<MOST, T>(PhantomData))
}

struct AtMost<const MOST: usize, T>(PhantomData<T>);

impl<'de, const MOST: usize, T: Deserialize<'de>> Visitor<'de> for AtMost<MOST, T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<T>, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose()).take(MOST + 1);
        let items = items.collect::<Result<Vec<_>, _>>()?;
        if items.len() > MOST { Err(Error::custom(format!("there are over {MOST}"))) } else { Ok(items) }
    }
}

pub fn few_scenarios<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    at_most::<MOST_SCENARIOS, _, _>(from)
}

/// Judging takes the last step of a series for the largest. Each series keeps its places among the others.
pub fn sort_steps<T, S: Eq + Hash>(scenarios: &mut Vec<T>, series_and_step: impl Fn(&T) -> Option<(S, f64)>) {
    let steps = scenarios.iter().enumerate().filter_map(|(place, scenario)| {
        series_and_step(scenario).map(|(series, step)| (series, (place, step)))
    });
    let mut places = (0..scenarios.len()).collect_vec();
    for series in steps.into_group_map().into_values() {
        for (&(place, _), &(from, _)) in
            series.iter().zip(series.iter().sorted_by(|a, b| a.1.total_cmp(&b.1)))
        {
            places[from] = place;
        }
    }
    let placed = places.into_iter().zip(scenarios.drain(..)).sorted_by_key(|&(place, _)| place);
    scenarios.extend(placed.map(|(_, scenario)| scenario));
}
