//! A workload for the Logger, as plain data: which method is called, on which objects, and in what order.
//!
//! A kernel walks an array of *handles*, and calls one method through each. Every handle points to one of the
//! *objects*, and every object has one of the *types*. The same workload is given to every mechanism.
//!
//! clap prints the doc comments of a `ValueEnum`'s variants in `--help`. So variants that have no help text are
//! explained in the comment on their enum.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::shares::TypeShares;

/// The most steps of extra work in one call.
pub const MAX_WORK: u64 = 10_000;
/// The most objects or handles. Objects are numbered in 32 bits.
pub const MAX_COUNT: u64 = 4_000_000_000;
/// The greatest distance between neighbouring objects, in bytes.
pub const MAX_STRIDE: u64 = 1 << 30;

/// The size of the smallest page, in bytes. Objects that lie further apart have untouched pages between them.
pub const SMALLEST_PAGE: u64 = 4096;

/// The fewest handles in a random sequence of types that a branch predictor can't learn by heart.
const UNPREDICTABLE_HANDLES: u64 = 16_384;

/// The method of the Logger that a kernel calls.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Display, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Method {
    /// Ignores the object
    Name,
    /// Adds to the object's count
    Log,
    /// A default method, which calls log
    Info,
}

/// The order of the types in the sequence of calls, which decides how well the calls' targets can be predicted.
///
/// `Sorted` makes all the calls on one type together, `Cyclic` takes the types in rotation, and `Random` shuffles them.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Display, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Mix {
    Sorted,
    Cyclic,
    Random,
}

/// The order in which the calls reach each type's objects, which decides whether the objects can be prefetched.
///
/// `Sequential` is the order of their addresses, and `Shuffled` is a random one.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Display, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Visit {
    Sequential,
    Shuffled,
}

/// How the objects are laid out in memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Spacing {
    /// The objects lie back to back, as in an array.
    Packed,
    /// Each object has a block of its own from `malloc`.
    Malloc,
    /// Each object starts this many bytes after the last.
    #[strum(to_string = "{0}")]
    Stride(u64),
}

/// The calls that one lap of a Logger's kernel makes.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Workload {
    pub method: Method,
    /// The number of types.
    pub types: u64,
    /// Each type's share of the objects and of the calls. `None` gives all types equal shares.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shares: Option<TypeShares>,
    pub mix: Mix,
    /// The number of objects.
    pub objects: u64,
    /// The number of handles. `None` leaves the choice to [`Workload::handles()`].
    pub handles: Option<u64>,
    pub visit: Visit,
    pub spacing: Spacing,
    /// The number of dependent one-cycle additions that `log` does as extra work.
    pub work: u64,
    /// Whether the types are `SimpleLogger` and `ColorLogger`, which format a line, in place of the quiet loggers.
    pub printing: bool,
    /// Whether the loop advances to the next handle before the call, and not after it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub advances_early: bool,
}

impl Workload {
    /// Calls `log` on objects of one type, which are few enough to stay in the L1 cache.
    pub const DEFAULT: Self = Self {
        method: Method::Log,
        types: 1,
        shares: None,
        mix: Mix::Random,
        objects: 256,
        handles: None,
        visit: Visit::Sequential,
        spacing: Spacing::Packed,
        work: 0,
        printing: false,
        advances_early: false,
    };

    /// Returns whether there are several types, in random order.
    pub fn is_random(&self) -> bool {
        self.mix == Mix::Random && self.types > 1
    }

    /// Returns the number of handles. By default there is one for each object, but a random sequence of types gets
    /// enough to be unpredictable.
    pub fn handles(&self) -> u64 {
        let min_handles = if self.is_random() { UNPREDICTABLE_HANDLES } else { 0 };
        self.handles.unwrap_or(self.objects.max(min_handles))
    }

    /// Returns how much of the `total_bytes` that a fixture spans is in use, if each object uses at most
    /// `max_bytes_per_object` of its stride. With a page as that limit, this leaves out the untouched pages.
    pub fn bytes_in_use(&self, total_bytes: u64, max_bytes_per_object: u64) -> u64 {
        let Spacing::Stride(stride) = self.spacing else { return total_bytes };
        let unused_per_object = stride.saturating_sub(max_bytes_per_object);
        total_bytes.saturating_sub(self.objects.saturating_mul(unused_per_object))
    }

    /// Returns the bytes that the objects span, if a fixed stride makes that the same for every mechanism.
    pub fn working_set(&self) -> Option<u64> {
        let Spacing::Stride(stride) = self.spacing else { return None };
        Some(self.objects.saturating_mul(stride))
    }

    /// Returns a canonical form, so that two ways to ask for the same calls on the same objects compare equal.
    pub fn normalised(self) -> Self {
        let mix = if self.types == 1 { Mix::Random } else { self.mix };
        Self { mix, handles: Some(self.handles()), ..self }
    }

    /// Returns a workload with as many calls and as many objects, but with only one type.
    pub fn with_one_type(self) -> Self {
        Self { types: 1, shares: None, handles: Some(self.handles()), ..self }
    }

    /// Returns whether the types are meant to be unpredictable, in a sequence so short that a predictor can learn it.
    pub fn is_learnable(&self) -> bool {
        self.is_random() && self.handles() < UNPREDICTABLE_HANDLES
    }

    /// Returns the fewest objects, and likewise the fewest handles, among which every type gets one.
    pub fn min_items(&self) -> u64 {
        self.shares.map_or(self.types, TypeShares::min_items)
    }
}
