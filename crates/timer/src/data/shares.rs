//! An unequal division of a workload's objects and calls among its types, as `--shares 80,10,10` asks for.

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, de};

/// The number of quiet logger types that a mechanism is compiled with.
pub const MAX_TYPES: u64 = 64;
/// Shares are stored as whole millionths.
const MILLION: f64 = 1e6;

/// Each type's share, in millionths. No share is 0, and rounding may leave their sum a little off a million.
///
/// The slice is leaked, so that a `Workload` can be `Copy`. A run makes only a few of these.
#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
pub struct TypeShares(&'static [u64]);

fn is_valid_type_count(count: usize) -> bool {
    (1..=MAX_TYPES).contains(&(count as u64))
}

impl TypeShares {
    /// Makes shares in proportion to `weights`, one for each type. An error is a message for the user.
    pub fn new(weights: &[f64]) -> Result<Self, String> {
        if !is_valid_type_count(weights.len()) {
            return Err(format!("there must be 1 to {MAX_TYPES} shares, one for each type"));
        }

        let total: f64 = weights.iter().sum();
        let millionths = |weight: f64| weight / total * MILLION;
        if !weights.iter().all(|&weight| weight > 0.0 && millionths(weight) >= 1.0) {
            return Err("each share must be above 0, and at least a millionth of their sum".into());
        }

        let shares = weights.iter().map(|&weight| millionths(weight).round() as u64).collect_vec();
        Ok(Self(shares.leak()))
    }

    pub fn type_count(self) -> u64 {
        self.0.len() as u64
    }

    /// Returns each type's share as a fraction of 1.
    pub fn fractions(self) -> impl Iterator<Item = f64> {
        self.0.iter().map(move |&share| share as f64 / self.total() as f64)
    }

    fn total(self) -> u64 {
        self.0.iter().sum()
    }

    /// Returns the fewest items among which the rarest type still gets one.
    pub fn min_items(self) -> u64 {
        let rarest = *self.0.iter().min().expect("there is a share");
        self.total().div_ceil(rarest)
    }

    /// Divides `item_count` items among the types, and returns each type's number.
    ///
    /// It is the boundaries between the types that are rounded, so the numbers always add up to `item_count`.
    pub fn apportion(self, item_count: u64) -> impl Iterator<Item = u64> {
        let items_in_first = move |type_count: usize| {
            let cumulative_share: u64 = self.0[..type_count].iter().sum();
            (cumulative_share * item_count + self.total() / 2) / self.total()
        };
        (0..=self.0.len()).map(items_in_first).tuple_windows().map(|(start, end)| end - start)
    }
}

impl<'de> Deserialize<'de> for TypeShares {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let shares = Vec::<u64>::deserialize(deserializer)?;
        if !is_valid_type_count(shares.len()) || shares.contains(&0) {
            return Err(de::Error::custom("a workload's shares of the types are invalid"));
        }
        Ok(Self(shares.leak()))
    }
}
