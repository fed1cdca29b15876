//! A measurement that may be missing from a record.

use serde::{Deserialize, Serialize};

/// What an instrument measured, or the reason why it couldn't.
///
/// An instrument that fails doesn't end the run. Its reason is stored in place of the figure, so that a report can
/// give it, and so that a missing figure is never taken for 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reading<T> {
    Measured(T),
    Missing(String),
}

impl<T> Reading<T> {
    /// Stores an instrument's result. An error becomes the reason, with its whole chain of causes.
    pub fn from_result(result: anyhow::Result<T>) -> Self {
        match result {
            Ok(value) => Self::Measured(value),
            Err(error) => Self::Missing(format!("{error:#}")),
        }
    }

    /// Returns the measurement, or the reason why it is missing.
    pub fn get(&self) -> Result<&T, String> {
        match self {
            Self::Measured(value) => Ok(value),
            Self::Missing(reason) => Err(reason.clone()),
        }
    }
}

impl<T> From<Result<T, String>> for Reading<T> {
    fn from(result: Result<T, String>) -> Self {
        match result {
            Ok(value) => Self::Measured(value),
            Err(reason) => Self::Missing(reason),
        }
    }
}
