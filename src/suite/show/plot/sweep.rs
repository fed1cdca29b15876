//! Plots of a sweep that `measure` ran.

use anyhow::Result;

use super::cost::{CYCLES, TIMED, timed_lines};
use crate::core::Interval;
use crate::output::plot::{Caption, Lines, Picture, Scale};
use crate::suite::judge::{Evidence, Sweep};
use crate::suite::show::sweep::{parameter_title, step_label};
use crate::timing::data::Parameter;
use crate::timing::judge::Summary;

/// A logarithmic axis has no place for no work, so that is drawn one step before 1.
const NO_WORK: f64 = 0.5;

fn chart(
    evidence: &Evidence,
    sweep: &Sweep,
    y: (Scale, &str),
    height: impl Fn(&Summary, &str) -> Option<Interval>,
) -> Lines {
    let is_work = sweep.parameter == Parameter::Work;
    let place = |step: &Summary| if is_work { step.step().max(NO_WORK) } else { step.step() };
    let lines = timed_lines(evidence, &sweep.steps, |step, name| Some((place(step), height(step, name)?)));
    Lines {
        x_label: if is_work { |work| step_label(work.floor()) } else { step_label },
        ..Lines::new((Scale::Log, parameter_title(sweep.parameter)), y, lines)
    }
}

fn caption(sweep: &Sweep, what: &str, source: &str) -> Caption {
    Caption::new(&format!("{what} against {}", parameter_title(sweep.parameter)), source)
}

pub fn cycles(evidence: &Evidence, sweep: &Sweep) -> Result<Option<Picture>> {
    chart(evidence, sweep, (Scale::Log, CYCLES), |step, name| Some(step.timing(name).ok()?.cycles))
        .draw(caption(sweep, "Cost of a call", TIMED))
}

pub fn ratios(evidence: &Evidence, sweep: &Sweep) -> Result<Option<Picture>> {
    let reference = sweep.reference;
    let ratio = |step: &Summary, name: &str| {
        Some(step.compare(name, reference).ok().filter(|_| name != reference)?.ratio)
    };
    let mut y_marks = vec![(1.0, "the same".into())];
    y_marks.extend((sweep.parameter == Parameter::Work).then(|| (1.05, "5% more".into())));
    let what = format!("Time ÷ {reference}");
    Lines { y_marks, ..chart(evidence, sweep, (Scale::Log, &format!("time ÷ {reference}")), ratio) }
        .draw(caption(sweep, &what, TIMED))
}

pub fn memory(evidence: &Evidence, sweep: &Sweep) -> Result<Option<Picture>> {
    if !sweep.varies_memory() {
        return Ok(None);
    }
    let total =
        |step: &Summary, name: &str| Some(Interval::exact(step.footprint(name).ok()?.total_bytes as f64));
    let mut chart = chart(evidence, sweep, (Scale::Bytes, "total memory"), total);
    chart.lines.iter_mut().for_each(|line| line.shared.clear());
    chart.draw(caption(sweep, "Memory", "Read from the layout, and exact."))
}
