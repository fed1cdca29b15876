//! Plots of the object models: calls, casts and the size of programs.

use anyhow::Result;

use super::cost::{CYCLES, TIMED, timed_rows};
use crate::suite::data::Case;
use crate::suite::judge::Evidence;
use vtable_core::Language;
use vtable_report::plot::{Caption, Line, Lines, Picture, Row, Rows, Scale};
use vtable_stats::{Interval, figure};
use vtable_timing::data::{Dispatch, Method};

/// A heading, and the scenario's timed rivals that are `wanted`.
pub fn group(
    evidence: &Evidence,
    heading: &str,
    scenario: Case,
    wanted: impl Fn(&str) -> bool,
) -> (String, Vec<Row>) {
    let group = evidence
        .scenario(scenario)
        .map(|summary| (summary.core.label(heading), timed_rows(evidence, summary, wanted)));
    group.unwrap_or_default()
}

pub fn call_costs(evidence: &Evidence) -> Result<Option<Picture>> {
    let groups = [
        group(evidence, "Arguments that vary", Case::CallCosts, |name| !name.ends_with("invariant")),
        group(
            evidence,
            "The same arguments every time, so that inlined work leaves the loop",
            Case::CallCosts,
            |name| name.ends_with("invariant"),
        ),
    ];
    Rows::new((Scale::Linear, CYCLES), groups)
        .draw(Caption::new("A 3-D cross product in C++, called in seven ways", TIMED))
}

pub fn body_size(evidence: &Evidence) -> Result<Option<Picture>> {
    let steps = evidence.series(Case::BodySize);
    let points =
        steps.iter().filter_map(|step| Some((step.step(), step.compare("virtual", "member").ok()?.ratio)));
    let shared = steps.iter().filter(|step| step.core.is_shared()).map(|step| step.step()).collect();
    let chart = Lines {
        y_marks: vec![(1.1, "10% more".into()), (1.0, "the same".into())],
        ..Lines::new(
            (Scale::Log, "cross products in the body"),
            (Scale::Log, "virtual ÷ member, in time"),
            [Line { shared, ..evidence.line("cpp-virtual", points) }],
        )
    };
    chart.draw(Caption::new("What virtual adds to a member call, against the size of the body", TIMED))
}

pub fn casts(evidence: &Evidence) -> Result<Option<Picture>> {
    let groups = [
        group(evidence, "Converting up, inlined into the loop", Case::Upcasts, |_| true),
        group(
            evidence,
            "Casting down, with a check. The number is how deep the object's class lies below the root",
            Case::Downcasts,
            |_| true,
        ),
    ];
    Rows::new((Scale::Log, "cycles a cast"), groups).draw(Caption::new("Casts, beside a virtual call", TIMED))
}

pub fn other_models(evidence: &Evidence) -> Result<Option<Picture>> {
    let is_model = |name: &str| {
        evidence
            .design(name)
            .is_some_and(|it| it.language == Language::C && it.style.dispatch() == Dispatch::Indirect)
    };
    let groups = [("One type", Case::Cached(Method::Log)), ("Three types at random", Case::ThreeTypes)];
    Rows::new(
        (Scale::Linear, CYCLES),
        groups.map(|(heading, scenario)| group(evidence, heading, scenario, is_model)),
    )
    .draw(Caption::new("Object models in C, calling log in cache", TIMED))
}

pub fn programs(evidence: &Evidence) -> Result<Option<Picture>> {
    let programs = || {
        evidence
            .layout()
            .into_iter()
            .flat_map(|layout| &layout.weights.programs)
            .filter_map(|(name, program)| Some((name, program.get().ok()?)))
    };
    let whole =
        programs().map(|(name, program)| evidence.row(name, Interval::exact(program.stripped_bytes as f64)));
    let defaults = programs().filter_map(|(name, program)| {
        let (part, whole) = (program.default_bytes? as f64, program.stripped_bytes as f64);
        Some(Row {
            label: format!("{name}, {}%", figure(100.0 * part / whole)),
            ..evidence.row(name, Interval::exact(part))
        })
    });
    let groups = [
        ("The whole program, stripped".into(), whole.collect()),
        ("Its default methods, and their share".into(), defaults.collect()),
    ];
    Rows::new((Scale::Bytes, "size"), groups).draw(Caption::new(
        "The demo as a program of its own",
        "Read from the files at build time, and exact.",
    ))
}
