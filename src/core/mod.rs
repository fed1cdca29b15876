//! The words that every other folder uses. Nothing here knows a feature.

mod context;
mod privacy;
mod ranges;
mod secrets;
mod stats;
mod symbol;
mod units;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoStaticStr};

pub use context::*;
pub use privacy::*;
pub use ranges::*;
pub use secrets::*;
pub use stats::*;
pub use symbol::*;
pub use units::*;

pub const SUITE: &str = "vtable-bench";

/// What an instrument read, or why it couldn't. A missing figure is never 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reading<T> {
    Measured(T),
    Missing(String),
}

impl<T> Reading<T> {
    pub fn of(result: anyhow::Result<T>) -> Self {
        result.map_err(|error| format!("{error:#}")).into()
    }

    pub fn get(&self) -> Result<&T, String> {
        match self {
            Self::Measured(value) => Ok(value),
            Self::Missing(reason) => Err(reason.clone()),
        }
    }
}

impl<T> From<Result<T, String>> for Reading<T> {
    fn from(result: Result<T, String>) -> Self {
        result.map_or_else(Self::Missing, Self::Measured)
    }
}

/// A claim of several parts takes the last of its parts' verdicts in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Display, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Holds,
    Inconclusive,
    Unmeasured,
    Refuted,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Display, Serialize, Deserialize)]
pub enum Language {
    C,
    #[serde(rename = "C++")]
    #[strum(to_string = "C++")]
    Cpp,
    Rust,
}

/// How a command went.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Run {
    pub ending: Ending,
    pub is_interrupted: bool,
    /// Of all its threads and processes.
    pub user_seconds: f64,
    pub system_seconds: f64,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Exit(i32),
    Signal(i32),
}

impl Ending {
    /// As a shell gives it.
    pub fn status(self) -> i32 {
        match self {
            Self::Exit(status) => status,
            Self::Signal(number) => number.saturating_add(128),
        }
    }
}
