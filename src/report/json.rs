//! A run's figures, ratios and verdicts as one JSON document, with the names of the CSV files' columns.

use itertools::Itertools;
use serde_json::json;

use crate::analysis::race::Race;
use crate::analysis::study::Studied;
use crate::analysis::{Findings, Interval, Summary};

pub fn document(findings: &Findings) -> String {
    let summaries = &findings.evidence.summaries;
    let (conclusion, notes) = match Race::of(&findings.evidence) {
        Some(race) => (race.conclusion(), super::race::notes(&race)),
        None => {
            let studies = Studied::all(&findings.evidence);
            let conclusions = studies.iter().flat_map(Studied::conclusions);
            let mut paragraphs =
                conclusions.map(|(setting, sentences)| format!("{setting}: {}", sentences.join(" ")));
            (paragraphs.join("\n"), super::study::notes(&studies))
        }
    };
    let claims = findings.claims.iter().filter(|judged| judged.selected).map(|judged| {
        let (verdict, evidence) = (judged.outcome.verdict.to_string(), judged.grounds_in_a_line());
        json!({ "claim": judged.claim.id, "verdict": verdict, "evidence": evidence })
    });
    let document = json!({
        "conclusion": conclusion,
        "warnings": findings.warnings,
        "notes": notes,
        "measurements": summaries.iter().flat_map(measurements).collect_vec(),
        "comparisons": summaries.iter().flat_map(comparisons).collect_vec(),
        "claims": claims.collect_vec(),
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
