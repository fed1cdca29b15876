//! Plots of a sweep that `measure` ran.

use anyhow::Result;

use super::Plot;
use super::canvas::{Caption, Scale};
use super::cost::{TIMED, timed_lines};
use super::lines::Lines;
use crate::analysis::sweep::Sweep;
use crate::analysis::{Interval, Summary};
use crate::record::Parameter;
use crate::report::choices::{parameter_title, step_label};

/// A logarithmic axis has no place for no work, so that is drawn one step before 1.
const NO_WORK: f64 = 0.5;

fn chart(sweep: &Sweep, y_title: &str, height: impl Fn(&Summary, &str) -> Option<Interval>) -> Lines {
    let is_work = sweep.parameter == Parameter::Work;
    let place = |step: &Summary| if is_work { step.step().max(NO_WORK) } else { step.step() };
    let lines = timed_lines(&sweep.steps, |step, name| Some((place(step), height(step, name)?)));
    let [x_title, y_title] =
        [parameter_title(sweep.parameter), y_title].map(|title| format!("{title} (log scale)"));
    Lines {
        x_label: if is_work { |work| step_label(work.floor()) } else { step_label },
        ..Lines::new((Scale::Log, &x_title), (Scale::Log, &y_title), lines)
    }
}

fn caption(sweep: &Sweep, name: &str, what: &str, source: &str) -> Caption {
    Caption::new(name, &format!("{what} against {}", parameter_title(sweep.parameter)), source)
}

pub fn cycles(sweep: &Sweep) -> Result<Option<Plot>> {
    chart(sweep, "cycles a call", |step, name| Some(step.timing(name).ok()?.cycles)).draw(caption(
        sweep,
        "sweep",
        "Cost of a call",
        TIMED,
    ))
}

pub fn ratios(sweep: &Sweep) -> Result<Option<Plot>> {
    let reference = sweep.reference;
    let ratio = |step: &Summary, name: &str| {
        Some(step.compare(name, reference).ok().filter(|_| name != reference)?.ratio)
    };
    let mut y_marks = vec![(1.0, "the same".into())];
    y_marks.extend((sweep.parameter == Parameter::Work).then(|| (1.05, "5% more".into())));
    let what = format!("Time ÷ {reference}");
    Lines { y_marks, ..chart(sweep, &format!("time ÷ {reference}"), ratio) }.draw(caption(
        sweep,
        "sweep-ratios",
        &what,
        TIMED,
    ))
}

pub fn memory(sweep: &Sweep) -> Result<Option<Plot>> {
    if !sweep.varies_memory() {
        return Ok(None);
    }
    let total = |step: &Summary, name: &str| {
        Some(Interval::exact(step.footprint(name).ok()?.total_bytes as f64 / 1024.0))
    };
    let mut chart = chart(sweep, "KiB in all", total);
    chart.lines.iter_mut().for_each(|line| line.shared.clear());
    chart.draw(caption(sweep, "sweep-memory", "Memory", "Read from the layout, and exact."))
}
