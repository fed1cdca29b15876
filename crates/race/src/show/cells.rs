//! The table cells that both kinds of race have.

use vtable_timing::data::Metric;
use vtable_timing::judge::{FigureSource, RivalSummary, ScenarioSummary};

/// Returns a rival's cells for the columns "÷ baseline" and "verdict".
pub fn against_baseline(summary: &ScenarioSummary, name: &str) -> [String; 2] {
    match summary.compare(name, &summary.scenario.baseline) {
        Ok(_) if name == summary.scenario.baseline => [String::new(), "baseline".into()],
        Ok(comparison) => [comparison.ratio.to_string(), comparison.speed.to_string()],
        Err(_) => [String::new(), "none".into()],
    }
}

/// Returns a rival's cell for one metric. An exact count is preferred to a hardware counter's.
///
/// The cell only says that a figure is missing. The report's notes say why.
pub fn cell(rival: &RivalSummary, metric: Metric, show: fn(f64) -> String) -> String {
    let figures = rival.figures().into_iter().filter(|figure| figure.metric == metric);
    let exact_first = figures.min_by_key(|figure| (figure.source == FigureSource::Perf, figure.source));
    exact_first.map_or("unmeasured".into(), |figure| show(figure.interval.value))
}
