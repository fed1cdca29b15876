//! The JSON output of a command that times something: `race`, `measure`, `study` or the main job.

use serde::Serialize;

use super::sheets::{ClaimRow, ComparisonRow, MeasurementRow};
use crate::judge::RunTimings;

/// The keys that every timing command's JSON has. A command with more can include these with `#[serde(flatten)]`.
#[derive(Serialize)]
pub struct TimingsJson {
    /// The answer in words, with a newline between its paragraphs.
    pub conclusion: String,
    /// What a reader should know beside the figures.
    pub notes: Vec<String>,
    /// The rows of `measurements.csv`, unrounded.
    pub measurements: Vec<MeasurementRow>,
    /// The rows of `comparisons.csv`, unrounded.
    pub comparisons: Vec<ComparisonRow>,
    /// The rows of `claims.csv`. There are none if the command judges no claims.
    pub claims: Vec<ClaimRow>,
}

impl TimingsJson {
    pub fn new(
        timings: &RunTimings,
        conclusion: Vec<String>,
        notes: Vec<String>,
        claims: Vec<ClaimRow>,
    ) -> Self {
        Self {
            conclusion: conclusion.join("\n"),
            notes,
            measurements: timings.measurement_rows(),
            comparisons: timings.comparison_rows(),
            claims,
        }
    }
}
