//! How the objects and the calls are divided among the types.

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, de};

pub const MAX_TYPES: u64 = 64;
/// A share is kept in millionths.
const WHOLE: f64 = 1e6;

/// A run has few of these, and leaking them lets a workload be copied.
#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
pub struct Shares(&'static [u64]);

impl Shares {
    /// Only their proportions count.
    pub fn new(weights: &[f64]) -> Result<Self, String> {
        if !(1..=MAX_TYPES).contains(&(weights.len() as u64)) {
            return Err(format!("there must be 1 to {MAX_TYPES} shares, one for each type"));
        }
        let total: f64 = weights.iter().sum();
        if !weights.iter().all(|&weight| weight > 0.0 && weight / total * WHOLE >= 1.0) {
            return Err("each share must be above 0, and at least a millionth of them all".into());
        }
        Ok(Self(weights.iter().map(|weight| (weight / total * WHOLE).round() as u64).collect_vec().leak()))
    }

    pub fn types(self) -> u64 {
        self.0.len() as u64
    }

    /// Each type's, as a fraction.
    pub fn parts(self) -> impl Iterator<Item = f64> {
        self.0.iter().map(move |&part| part as f64 / self.total() as f64)
    }

    fn total(self) -> u64 {
        self.0.iter().sum()
    }

    /// The fewest items that leave the rarest type one.
    pub fn least_items(self) -> u64 {
        self.total().div_ceil(*self.0.iter().min().expect("there is a share"))
    }

    /// Each type's part of `items`.
    pub fn of(self, items: u64) -> impl Iterator<Item = u64> {
        let end =
            move |types| (self.0[..types].iter().sum::<u64>() * items + self.total() / 2) / self.total();
        (0..=self.0.len()).map(end).tuple_windows().map(|(start, end)| end - start)
    }
}

impl<'de> Deserialize<'de> for Shares {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parts = Vec::<u64>::deserialize(deserializer)?;
        let is_sound = (1..=MAX_TYPES).contains(&(parts.len() as u64)) && !parts.contains(&0);
        is_sound
            .then(|| Self(parts.leak()))
            .ok_or_else(|| de::Error::custom("a workload's shares are unsound"))
    }
}
