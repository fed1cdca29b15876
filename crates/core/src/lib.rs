//! The words that every other folder uses. Nothing here knows a feature.

mod context;
mod privacy;
mod ranges;
mod secrets;
mod symbol;

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use strum::Display;

pub use context::*;
pub use privacy::*;
pub use ranges::*;
pub use secrets::*;
pub use symbol::*;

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

impl Run {
    /// Ctrl-C is how a server's profile ends.
    pub fn has_failed(&self) -> bool {
        !self.is_interrupted && self.ending != Ending::Exit(0)
    }

    /// `None` if it ran to a good end.
    pub fn mishap(&self) -> Option<String> {
        let status = self.ending.status();
        let signal = |number| {
            format!(
                "signal {number}{}",
                Signal::try_from(number).map(|name| format!(" ({name})")).unwrap_or_default()
            )
        };
        Some(match (self.is_interrupted, self.ending) {
            (false, Ending::Exit(0)) => return None,
            (false, Ending::Exit(_)) => format!("failed, with exit status {status}"),
            (true, Ending::Exit(_)) => format!("was interrupted, and ended with exit status {status}"),
            (false, Ending::Signal(number)) => {
                format!("was killed by {}, with exit status {status}", signal(number))
            }
            (true, Ending::Signal(number)) => {
                format!("was interrupted by {}, with exit status {status}", signal(number))
            }
        })
    }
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
