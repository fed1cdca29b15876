//! Plots of time and memory: the main job's, and a sweep's.

use anyhow::Result;
use itertools::Itertools;

use crate::suite::data::Case;
use crate::suite::judge::{Evidence, Sweep, memory_crossover};
use crate::suite::show::sweep::{parameter_title, step_label};
use vtable_report::plot::{Caption, Line, Lines, Picture, Row, Rows, Scale};
use vtable_stats::{Interval, bytes, plain};
use vtable_timing::data::{C_EMBEDDED, C_FAT, C_PAIR, CORE, Method, Mix, Parameter, Style, aside};
use vtable_timing::judge::Summary;

pub const TIMED: &str = "Timed at the best placement, with 95% intervals. Lower is faster.";
pub const CYCLES: &str = "cycles a call";

/// A row for each of a scenario's timed rivals that is `wanted`.
pub fn timed_rows(evidence: &Evidence, summary: &Summary, wanted: impl Fn(&str) -> bool) -> Vec<Row> {
    let names = summary.rivals.iter().map(|contender| &contender.rival.name).filter(|name| wanted(name));
    names.filter_map(|name| Some(evidence.row(name, summary.timing(name).ok()?.cycles))).collect()
}

/// A line for each rival of a sweep, through whatever `point` finds at each step.
pub fn sweep_lines(
    evidence: &Evidence,
    steps: &[&Summary],
    point: impl Fn(&Summary, &str) -> Option<(f64, Interval)>,
) -> Vec<Line> {
    let names = steps.iter().flat_map(|step| &step.scenario.rivals).map(|rival| &rival.name).unique();
    names.map(|name| evidence.line(name, steps.iter().filter_map(|step| point(step, name)))).collect()
}

/// As [`sweep_lines`], for what the timer or its counters gave.
pub fn timed_lines(
    evidence: &Evidence,
    steps: &[&Summary],
    point: impl Fn(&Summary, &str) -> Option<(f64, Interval)>,
) -> Vec<Line> {
    let mark = |line: Line| {
        let shared = steps.iter().filter(|step| step.core.is_shared());
        Line { shared: shared.filter_map(|step| Some(point(step, &line.label)?.0)).collect(), ..line }
    };
    sweep_lines(evidence, steps, &point).into_iter().map(mark).collect()
}

/// The main job's plots keep to these, and `measure` shows all that it was asked for.
fn is_featured(evidence: &Evidence, name: &str) -> bool {
    evidence.catalogue.is_none() || CORE.contains(&name) || evidence.has_style(name, &[Style::Direct])
}

pub fn scenarios(evidence: &Evidence) -> Result<Option<Picture>> {
    let single = |summary: &&Summary| summary.scenario.sweep.is_none() && summary.scenario.workload.is_some();
    let groups = evidence.summaries.iter().filter(single).map(|summary| {
        let heading =
            format!("{}: {}", summary.core.label(&summary.scenario.name), summary.scenario.setting());
        (heading, timed_rows(evidence, summary, |name| is_featured(evidence, name)))
    });
    Rows::new((Scale::Log, CYCLES), groups).draw(Caption::new("Cost of a call, by scenario", TIMED))
}

pub const SCATTERED: &str = "The objects are of one type, lie 64 bytes apart, and are met in shuffled order.";

pub fn against_working_set(y_title: &str, lines: impl IntoIterator<Item = Line>) -> Lines {
    let x = (Scale::Log, "working set");
    Lines { x_label: |size| bytes(size as u64), ..Lines::new(x, (Scale::Linear, y_title), lines) }
}

pub fn working_set(evidence: &Evidence, method: Method) -> Result<Option<Picture>> {
    let point = |step: &Summary, name: &str| Some((step.working_set_bytes(), step.timing(name).ok()?.cycles));
    let caches = evidence.context.machine.caches.iter();
    let chart = Lines {
        x_marks: caches
            .map(|cache| (cache.bytes as f64, format!("L{} {}", cache.level, bytes(cache.bytes))))
            .collect(),
        ..against_working_set(
            CYCLES,
            timed_lines(evidence, &evidence.series(Case::WorkingSet(method)), point),
        )
    };
    let title = format!("Cost against working set, calling {method}, {}", aside(method));
    chart.draw(Caption::new(&title, &format!("{TIMED} {SCATTERED}")))
}

/// A predictor may learn a rotation of types at one placement alone, so the best would mislead.
pub fn types(evidence: &Evidence) -> Result<Option<Picture>> {
    let typical = |step: &Summary, name: &str| Some((step.step(), step.timing(name).ok()?.typical));
    let lines = [(Mix::Random, "at random", false), (Mix::Cyclic, "in rotation", true)].into_iter().flat_map(
        |(mix, order, dashed)| {
            let lines = timed_lines(evidence, &evidence.series(Case::Types(mix)), typical);
            lines.into_iter().map(move |line| line.variant(order, dashed))
        },
    );
    Lines::new((Scale::Log, "types"), (Scale::Linear, CYCLES), lines).draw(Caption::new(
        "Cost against the number of types",
        "Timed at the typical placement, with 95% intervals. Lower is faster.",
    ))
}

pub fn placements(evidence: &Evidence) -> Result<Option<Picture>> {
    let Ok(summary) = evidence.scenario(Case::Cached(Method::Log)).or(evidence.scenario(Case::Custom)) else {
        return Ok(None);
    };
    let names =
        summary.scenario.rivals.iter().map(|rival| &rival.name).filter(|name| is_featured(evidence, name));
    let lines = names.filter_map(|name| {
        let placements = summary.timing(name).ok()?.placements.iter().enumerate();
        Some(evidence.line(name, placements.map(|(index, cycles)| (index as f64 * 8.0, *cycles))))
    });
    let subtitle = format!("Timed, with 95% intervals, {}.", summary.core.label(summary.scenario.setting()));
    Lines::new((Scale::Linear, "bytes by which the loop is moved"), (Scale::Linear, CYCLES), lines)
        .draw(Caption::new("The same loop at eight placements", &subtitle))
}

pub fn memory(evidence: &Evidence) -> Result<Option<Picture>> {
    let per_object = |step: &Summary, name: &str| {
        let total = step.footprint(name).ok()?.total_bytes as f64;
        Some((step.step(), Interval::exact(total / step.scenario.workload?.objects as f64)))
    };
    let lines = [(Case::MemoryPacked, "packed", false), (Case::MemoryMalloc, "malloc", true)]
        .into_iter()
        .flat_map(|(series, spacing, dashed)| {
            let lines = sweep_lines(evidence, &evidence.series(series), per_object).into_iter();
            lines.filter(|line| C_PAIR.contains(&&*line.label)).map(move |line| line.variant(spacing, dashed))
        });
    let crossover = memory_crossover(&evidence.series(Case::MemoryPacked), C_EMBEDDED, C_FAT);
    let chart = Lines {
        x_label: step_label,
        x_marks: crossover
            .map(|(at, _)| (at, format!("crossover, packed: {}", plain(at))))
            .into_iter()
            .collect(),
        ..Lines::new(
            (Scale::Log, "handles for each object"),
            (Scale::Log, "bytes an object, with handles"),
            lines,
        )
    };
    chart.draw(Caption::new("Memory against handles for each object", "Read from the layout, and exact."))
}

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

pub fn swept_cycles(evidence: &Evidence, sweep: &Sweep) -> Result<Option<Picture>> {
    chart(evidence, sweep, (Scale::Log, CYCLES), |step, name| Some(step.timing(name).ok()?.cycles))
        .draw(caption(sweep, "Cost of a call", TIMED))
}

pub fn swept_ratios(evidence: &Evidence, sweep: &Sweep) -> Result<Option<Picture>> {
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

pub fn swept_memory(evidence: &Evidence, sweep: &Sweep) -> Result<Option<Picture>> {
    if !sweep.varies_memory() {
        return Ok(None);
    }
    let total =
        |step: &Summary, name: &str| Some(Interval::exact(step.footprint(name).ok()?.total_bytes as f64));
    let mut chart = chart(evidence, sweep, (Scale::Bytes, "total memory"), total);
    chart.lines.iter_mut().for_each(|line| line.shared.clear());
    chart.draw(caption(sweep, "Memory", "Read from the layout, and exact."))
}
