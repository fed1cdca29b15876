//! A workload as plain data: what is called, on what, and in what order.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::shares::Shares;
use crate::core::{bytes, count, counted};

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

    /// Whether the types are meant to be unpredictable, in a sequence too short for that.
    pub fn is_learnable(&self) -> bool {
        self.is_random() && self.handles() < UNPREDICTABLE_HANDLES
    }

    /// The fewest objects, and the fewest handles, that leave every type one.
    pub fn least_items(&self) -> u64 {
        self.shares.map_or(self.types, Shares::least_items)
    }

    /// Each flag of `measure`, with the value that gives this workload.
    pub fn flags(&self) -> [(&'static str, String); 9] {
        [
            ("--method", self.method.to_string()),
            ("--types", self.types.to_string()),
            ("--shares", self.shares.map_or("equal".into(), |shares| shares.to_string())),
            ("--mix", self.mix.to_string()),
            ("--objects", count(self.objects)),
            ("--handles", count(self.handles())),
            ("--visit", self.visit.to_string()),
            ("--spacing", self.spacing.to_string()),
            ("--work", count(self.work)),
        ]
    }

    /// Checks the flags against each other.
    pub fn check(&self) -> Result<(), String> {
        let (types, least) = (self.types, self.least_items());
        if let Some(shares) = self.shares.filter(|shares| shares.types() != types) {
            let shares = counted(shares.types(), "share");
            return Err(format!("--types {types} doesn't fit {shares}: leave --types out"));
        }
        for (flag, number) in [("--objects", self.objects), ("--handles", self.handles())] {
            if number < least {
                let shares = if self.shares.is_some() { " in those shares" } else { "" };
                return Err(format!(
                    "{flag} {number} is too few for {types} types{shares}: give at least {least}"
                ));
            }
        }
        if self.work > 0 && self.method == Method::Name {
            return Err("--work acts on the object's count, and `name` ignores the object: \
                use --method log or --method info"
                .into());
        }
        Ok(())
    }
}

impl Method {
    /// Follows the method's name.
    pub fn aside(self) -> &'static str {
        match self {
            Self::Name => "which ignores the object",
            Self::Log => "which updates the object",
            Self::Info => "a default method that calls log",
        }
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "calling {} ({}) on {}",
            self.method,
            self.method.aside(),
            counted(count(self.objects), "object")
        )?;
        match self.types {
            1 => write!(f, " of one type")?,
            types if self.mix == Mix::Cyclic => write!(f, " of {types} types in rotation")?,
            types => write!(f, " of {types} types in {} order", self.mix)?,
        }
        if let Some(shares) = self.shares.filter(|_| self.types > 1) {
            write!(f, ", with shares of {shares}")?;
        }
        if self.handles() != self.objects {
            write!(f, ", through {}", counted(count(self.handles()), "handle"))?;
        }
        match (self.spacing, self.working_set()) {
            (Spacing::Malloc, _) => write!(f, ", from malloc")?,
            (stride, Some(size)) => write!(f, ", {stride} bytes apart ({})", bytes(size))?,
            _ => write!(f, ", packed back to back")?,
        }
        if self.visit == Visit::Shuffled {
            write!(f, ", met in shuffled order")?;
        }
        if self.work > 0 {
            write!(f, ", with {} of work", counted(count(self.work), "step"))?;
        }
        if self.printing {
            write!(f, ", formatting a real line")?;
        }
        Ok(())
    }
}
