//! A run's figures, ratios and claims as CSV files. The JSON output has the same rows.
//!
//! The field names of a row are its columns, which never change once they are released.

use serde::Serialize;
use vtable_report::{FilledSheet, Sheet};

use crate::judge::{Figure, RunTimings};

const MEASUREMENTS: Sheet = Sheet {
    name: "measurements.csv",
    header: "scenario,mechanism,metric,source,value,low,high",
    decimals: 4,
};
const COMPARISONS: Sheet = Sheet {
    name: "comparisons.csv",
    header: "scenario,mechanism,baseline,ratio,low,high,verdict",
    decimals: 4,
};
const CLAIMS: Sheet = Sheet { name: "claims.csv", header: "claim,verdict,evidence", decimals: 0 };

/// The CSV files that every command which times something writes.
pub const TIMED_SHEETS: &[Sheet] = &[MEASUREMENTS, COMPARISONS, CLAIMS];

/// A row of `measurements.csv`, which gives one figure of one rival.
#[derive(Serialize)]
pub struct MeasurementRow {
    /// The name of the scenario.
    pub scenario: String,
    /// The name of the rival, whether or not it is one of the Logger's mechanisms.
    pub mechanism: String,
    /// The quantity that was measured, such as `cycles` or `l1d-misses`.
    pub metric: String,
    /// The instrument that measured it, such as `timer` or `callgrind`.
    pub source: String,
    /// The best estimate.
    pub value: f64,
    /// The low end of the confidence interval. For an exact count, both ends equal the value.
    pub low: f64,
    /// The high end of the confidence interval.
    pub high: f64,
}

/// A row of `comparisons.csv`, which gives the ratio of one rival's time to the baseline's.
#[derive(Serialize)]
pub struct ComparisonRow {
    /// The name of the scenario.
    pub scenario: String,
    /// The name of the rival.
    pub mechanism: String,
    /// The name of the rival that it is divided by.
    pub baseline: String,
    /// The best estimate of the ratio. It is above 1 if the rival is the slower.
    pub ratio: f64,
    /// The low end of the confidence interval, as it was measured.
    pub low: f64,
    /// The high end of the confidence interval, as it was measured.
    pub high: f64,
    /// The verdict, which also allows for the conditions: `faster`, `slower`, `same` or `inconclusive`.
    pub verdict: String,
}

/// A row of `claims.csv`, which gives the verdict on one claim.
#[derive(Serialize)]
pub struct ClaimRow {
    /// The claim's id.
    pub claim: &'static str,
    /// The verdict, such as `holds` or `refuted`.
    pub verdict: &'static str,
    /// The grounds for the verdict, in words.
    pub evidence: String,
}

impl RunTimings<'_> {
    /// Fills the three CSV files. A command that judges no claims passes an empty list.
    pub fn sheets(&self, claims: Vec<ClaimRow>) -> Vec<FilledSheet> {
        vec![
            MEASUREMENTS.with_rows(self.measurement_rows()),
            COMPARISONS.with_rows(self.comparison_rows()),
            CLAIMS.with_rows(claims),
        ]
    }

    pub(super) fn measurement_rows(&self) -> Vec<MeasurementRow> {
        let mut rows = Vec::new();
        for summary in &self.summaries {
            for rival_summary in &summary.rivals {
                for Figure { metric, source, interval } in rival_summary.figures() {
                    rows.push(MeasurementRow {
                        scenario: summary.scenario.name.clone(),
                        mechanism: rival_summary.rival.name.clone(),
                        metric: metric.to_string(),
                        source: source.to_string(),
                        value: interval.value,
                        low: interval.low,
                        high: interval.high,
                    });
                }
            }
        }
        rows
    }

    pub(super) fn comparison_rows(&self) -> Vec<ComparisonRow> {
        let mut rows = Vec::new();
        for summary in &self.summaries {
            for (rival, comparison) in summary.comparisons() {
                rows.push(ComparisonRow {
                    scenario: summary.scenario.name.clone(),
                    mechanism: rival.into(),
                    baseline: summary.scenario.baseline.clone(),
                    ratio: comparison.ratio.value,
                    low: comparison.ratio.low,
                    high: comparison.ratio.high,
                    verdict: comparison.speed.to_string(),
                });
            }
        }
        rows
    }
}
