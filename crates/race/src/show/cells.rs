//! What every kind of race puts in its tables.

use vtable_timing::data::Metric;
use vtable_timing::judge::{Contender, Source, Summary};

/// Under "÷ baseline" and "verdict".
pub fn against_baseline(step: &Summary, name: &str) -> [String; 2] {
    match step.compare(name, &step.scenario.baseline) {
        Ok(_) if name == step.scenario.baseline => [String::new(), "baseline".into()],
        Ok(comparison) => [comparison.ratio.to_string(), comparison.speed.to_string()],
        Err(_) => [String::new(), "none".into()],
    }
}

/// An exact count comes before the hardware's. The notes say why one is missing.
pub fn cell(contender: &Contender, metric: Metric, show: fn(f64) -> String) -> String {
    let figures = contender.figures().into_iter().filter(|figure| figure.metric == metric);
    let exact_first = figures.min_by_key(|figure| (figure.source == Source::Perf, figure.source));
    exact_first.map_or("unmeasured".into(), |figure| show(figure.interval.value))
}
