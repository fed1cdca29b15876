//! A run's figures, ratios and verdicts as CSV files, and as JSON with the same columns.

use serde_json::{Value, json};

use crate::judge::{Comparison, Figure, Summary, Timings};
use vtable_report::{Filled, Sheet};
use vtable_stats::Interval;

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
pub const TIMED_SHEETS: &[Sheet] = &[MEASUREMENTS, COMPARISONS, CLAIMS];

/// A row of a command that judges claims.
pub type ClaimRow = [Value; 3];

impl Timings<'_> {
    pub fn sheets(&self, claims: Vec<ClaimRow>) -> Vec<Filled> {
        let (mut measurements, mut comparisons) = (Vec::new(), Vec::new());
        for summary @ Summary { scenario, rivals, .. } in &self.summaries {
            let row = |rival: &str, other: &str| [&scenario.name, rival, other].map(Value::from);
            let numbers = |interval: Interval| [interval.value, interval.low, interval.high].map(Value::from);
            for contender in rivals {
                measurements.extend(contender.figures().into_iter().map(
                    |Figure { metric, source, interval }| {
                        let [scenario, rival, metric] = row(&contender.rival.name, &metric.to_string());
                        let [value, low, high] = numbers(interval);
                        [scenario, rival, metric, source.to_string().into(), value, low, high]
                    },
                ));
            }
            comparisons.extend(summary.comparisons().map(|(name, Comparison { ratio, speed, .. })| {
                let ([scenario, rival, baseline], [ratio, low, high]) =
                    (row(name, &scenario.baseline), numbers(ratio));
                [scenario, rival, baseline, ratio, low, high, speed.to_string().into()]
            }));
        }
        vec![MEASUREMENTS.with(measurements), COMPARISONS.with(comparisons), CLAIMS.with(claims)]
    }

    pub fn json(&self, conclusion: Vec<String>, notes: Vec<String>, claims: Vec<ClaimRow>) -> Value {
        let mut document = json!({ "conclusion": conclusion.join("\n"), "notes": notes });
        for filled in self.sheets(claims) {
            let key = filled.sheet.name.trim_end_matches(".csv");
            document[key] = filled.objects().into();
        }
        document
    }
}
