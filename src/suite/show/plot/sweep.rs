//! The charts of `measure --sweep`. Each has the swept parameter on its x axis, and a line for each rival.

use anyhow::Result;
use vtable_report::plot::{Caption, ChartLine, LineChart, Picture, Scale};
use vtable_stats::Interval;
use vtable_timing::data::SweepParameter;
use vtable_timing::judge::ScenarioSummary;

use super::common::{CYCLES_AXIS, EXACT_SUBTITLE, TIMED_SUBTITLE, rival_line, rivals_in, timed_line};
use crate::suite::judge::{Evidence, SweepResults};
use crate::suite::show::sweep::{parameter_title, step_label};

/// A logarithmic axis has no place for 0, so the step with no work is drawn here, one doubling before 1.
const X_OF_NO_WORK: f64 = 0.5;

pub fn cycles(evidence: &Evidence, sweep: &SweepResults) -> Result<Option<Picture>> {
    let mut lines = Vec::new();
    for rival in rivals_in(&sweep.steps) {
        let point_at = |step: &ScenarioSummary| Some((x_of(sweep, step), step.timing(rival).ok()?.cycles));
        lines.push(timed_line(evidence, rival, &sweep.steps, point_at));
    }
    chart(sweep, (Scale::Log, CYCLES_AXIS), lines).draw(caption(sweep, "Cost of a call", TIMED_SUBTITLE))
}

/// Draws each rival's time divided by that of the reference.
pub fn ratios(evidence: &Evidence, sweep: &SweepResults) -> Result<Option<Picture>> {
    let reference = sweep.reference;
    let mut lines = Vec::new();
    for rival in sweep.other_rivals() {
        let point_at =
            |step: &ScenarioSummary| Some((x_of(sweep, step), step.compare(rival, reference).ok()?.ratio));
        lines.push(timed_line(evidence, rival, &sweep.steps, point_at));
    }

    let mut chart = chart(sweep, (Scale::Log, &format!("time ÷ {reference}")), lines);
    chart.horizontal_rules.push((1.0, "the same".into()));
    // A sweep of work asks how much work it takes for dispatch to add under 5%.
    if sweep.parameter == SweepParameter::Work {
        chart.horizontal_rules.push((1.05, "5% more".into()));
    }
    chart.draw(caption(sweep, &format!("Time ÷ {reference}"), TIMED_SUBTITLE))
}

/// Draws each rival's total memory, if the sweep varies that.
pub fn memory(evidence: &Evidence, sweep: &SweepResults) -> Result<Option<Picture>> {
    if !sweep.varies_memory() {
        return Ok(None);
    }

    let mut lines = Vec::new();
    for rival in rivals_in(&sweep.steps) {
        let points = sweep.steps.iter().filter_map(|step| {
            let total_bytes = step.footprint(rival).ok()?.total_bytes;
            Some((x_of(sweep, step), Interval::exact(total_bytes as f64)))
        });
        lines.push(rival_line(evidence, rival, points));
    }
    chart(sweep, (Scale::Bytes, "total memory"), lines).draw(caption(sweep, "Memory", EXACT_SUBTITLE))
}

fn x_of(sweep: &SweepResults, step: &ScenarioSummary) -> f64 {
    if sweep.parameter == SweepParameter::Work {
        step.sweep_value().max(X_OF_NO_WORK)
    } else {
        step.sweep_value()
    }
}

fn chart(sweep: &SweepResults, y_axis: (Scale, &str), lines: Vec<ChartLine>) -> LineChart {
    let mut chart = LineChart::new((Scale::Log, parameter_title(sweep.parameter)), y_axis, lines);
    chart.format_x = match sweep.parameter {
        // Rounding down turns `X_OF_NO_WORK` back into 0.
        SweepParameter::Work => |x| step_label(x.floor()),
        _ => step_label,
    };
    chart
}

fn caption(sweep: &SweepResults, quantity: &str, subtitle: &str) -> Caption {
    Caption::new(&format!("{quantity} against {}", parameter_title(sweep.parameter)), subtitle)
}
