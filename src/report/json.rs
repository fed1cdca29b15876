//! A run's figures, ratios and verdicts as one JSON document, with the names of the CSV files' columns.

use itertools::Itertools;
use serde_json::json;

use crate::analysis::race::Race;
use crate::analysis::{Findings, Interval, Summary};

pub fn document(findings: &Findings) -> String {
    let summaries = &findings.evidence.summaries;
    let race = Race::of(&findings.evidence);
    let document = json!({
        "conclusion": race.as_ref().map(Race::conclusion),
        "warnings": findings.warnings,
        "notes": race.as_ref().map(super::race::notes),
        "measurements": summaries.iter().flat_map(measurements).collect_vec(),
        "comparisons": summaries.iter().flat_map(comparisons).collect_vec(),
    });
    format!("{document:#}")
}

fn measurements(summary: &Summary) -> impl Iterator<Item = serde_json::Value> {
    summary.rivals.iter().flat_map(|contender| {
        contender.figures().into_iter().map(|figure| {
            let Interval { value, low, high } = figure.interval;
            json!({
                "scenario": summary.scenario.name,
                "mechanism": contender.rival.name,
                "metric": figure.metric.to_string(),
                "source": figure.source.to_string(),
                "value": value,
                "low": low,
                "high": high,
            })
        })
    })
}

fn comparisons(summary: &Summary) -> impl Iterator<Item = serde_json::Value> {
    summary.comparisons().map(|(name, comparison)| {
        let Interval { value, low, high } = comparison.ratio;
        json!({
            "scenario": summary.scenario.name,
            "mechanism": name,
            "baseline": summary.scenario.baseline,
            "ratio": value,
            "low": low,
            "high": high,
            "verdict": comparison.speed.to_string(),
        })
    })
}
