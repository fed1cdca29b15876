//! A workload as plain data: what is called, on what, and in what order.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::shares::Shares;

pub const MAX_WORK: u64 = 10_000;
/// Objects are numbered in 32 bits.
pub const MAX_COUNT: u64 = 4_000_000_000;
pub const MAX_STRIDE: u64 = 1 << 30;

/// Objects that lie further apart have untouched pages between them.
pub const SMALLEST_PAGE: u64 = 4096;

/// A processor learns a shorter "random" sequence of types by heart.
const UNPREDICTABLE_HANDLES: u64 = 16_384;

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

#[derive(Clone, Copy, PartialEq, Eq, Debug, Display, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Mix {
    Sorted,
    Cyclic,
    Random,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Display, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Visit {
    Sequential,
    Shuffled,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Spacing {
    Packed,
    Malloc,
    #[strum(to_string = "{0}")]
    Stride(u64),
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Workload {
    pub method: Method,
    pub types: u64,
    /// `None` gives each type the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shares: Option<Shares>,
    pub mix: Mix,
    pub objects: u64,
    /// `None` leaves it to [`Workload::handles`].
    pub handles: Option<u64>,
    pub visit: Visit,
    pub spacing: Spacing,
    pub work: u64,
    /// SimpleLogger and ColorLogger, in place of the quiet loggers.
    pub printing: bool,
    /// Whether the loop advances to the next handle before the call, and not after it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub advances_early: bool,
}

impl Workload {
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

    pub fn is_random(&self) -> bool {
        self.mix == Mix::Random && self.types > 1
    }

    pub fn handles(&self) -> u64 {
        let least = if self.is_random() { UNPREDICTABLE_HANDLES } else { 0 };
        self.handles.unwrap_or(self.objects.max(least))
    }

    /// How much of the `total_bytes` that a fixture spans is in use, if an object has at most `room` to itself.
    pub fn bytes_in_use(&self, total_bytes: u64, room: u64) -> u64 {
        let Spacing::Stride(stride) = self.spacing else { return total_bytes };
        total_bytes.saturating_sub(self.objects.saturating_mul(stride.saturating_sub(room)))
    }

    /// The bytes that the objects span, where that is the same for every mechanism.
    pub fn working_set(&self) -> Option<u64> {
        let Spacing::Stride(stride) = self.spacing else { return None };
        Some(self.objects.saturating_mul(stride))
    }

    /// The same calls on the same objects, however the workload was spelt.
    pub fn normalised(self) -> Self {
        let mix = if self.types == 1 { Mix::Random } else { self.mix };
        Self { mix, handles: Some(self.handles()), ..self }
    }

    /// As many calls on as many objects.
    pub fn with_one_type(self) -> Self {
        Self { types: 1, shares: None, handles: Some(self.handles()), ..self }
    }

    /// Whether the types are meant to be unpredictable, in a sequence too short for that.
    pub fn is_learnable(&self) -> bool {
        self.is_random() && self.handles() < UNPREDICTABLE_HANDLES
    }

    /// The fewest objects, and the fewest handles, that leave every type one.
    pub fn least_items(&self) -> u64 {
        self.shares.map_or(self.types, Shares::least_items)
    }
}
