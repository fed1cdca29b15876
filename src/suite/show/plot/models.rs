//! Charts on object models: what calls and casts cost in them, and how large they make a program.

use anyhow::Result;
use vtable_core::Language;
use vtable_report::plot::{Caption, LineChart, Picture, RowChart, Scale};
use vtable_stats::{Interval, format_figure};
use vtable_timing::data::{CPP_VIRTUAL, ExpectedDispatch, Method};

use super::common::{CYCLES_AXIS, TIMED_SUBTITLE, rival_line, rival_row, timed_group};
use crate::suite::data::ScenarioName;
use crate::suite::judge::Evidence;

/// Draws the cost of each way to call a function in C++. The probes whose arguments are loop-invariant get a panel of
/// their own.
pub fn call_costs(evidence: &Evidence) -> Result<Option<Picture>> {
    let is_invariant = |probe: &str| probe.ends_with("invariant");
    let invariant_heading = "The same arguments every time, so that inlined work leaves the loop";
    let groups = [
        timed_group(evidence, "Arguments that vary", ScenarioName::CallCosts, |probe| !is_invariant(probe)),
        timed_group(evidence, invariant_heading, ScenarioName::CallCosts, is_invariant),
    ];

    let caption = Caption::new("A 3-D cross product in C++, called in seven ways", TIMED_SUBTITLE);
    RowChart::new((Scale::Linear, CYCLES_AXIS), groups).draw(caption)
}

/// Draws the time of a virtual call divided by that of a plain member call, as the function's body grows.
pub fn body_size(evidence: &Evidence) -> Result<Option<Picture>> {
    let mut line = rival_line(evidence, CPP_VIRTUAL, []);
    for step in evidence.series(ScenarioName::BodySize) {
        if let Ok(comparison) = step.compare("virtual", "member") {
            line.points.push((step.sweep_value(), comparison.ratio));
        }
        if step.core.is_shared() {
            line.shared_core_xs.push(step.sweep_value());
        }
    }

    let x_axis = (Scale::Log, "cross products in the body");
    let y_axis = (Scale::Log, "virtual ÷ member, in time");
    let mut chart = LineChart::new(x_axis, y_axis, [line]);
    chart.horizontal_rules = vec![(1.1, "10% more".into()), (1.0, "the same".into())];
    chart.draw(Caption::new(
        "What virtual adds to a member call, against the size of the body",
        TIMED_SUBTITLE,
    ))
}

pub fn casts(evidence: &Evidence) -> Result<Option<Picture>> {
    let upcast_heading = "Converting up, inlined into the loop";
    let downcast_heading =
        "Casting down, with a check. The number is how deep the object's class lies below the root";
    let groups = [
        timed_group(evidence, upcast_heading, ScenarioName::Upcasts, |_| true),
        timed_group(evidence, downcast_heading, ScenarioName::Downcasts, |_| true),
    ];

    let caption = Caption::new("Casts, beside a virtual call", TIMED_SUBTITLE);
    RowChart::new((Scale::Log, "cycles a cast"), groups).draw(caption)
}

/// Draws every mechanism in C that makes an indirect call.
pub fn other_models(evidence: &Evidence) -> Result<Option<Picture>> {
    let is_model_in_c = |name: &str| {
        let Some(mechanism) = evidence.mechanism(name) else { return false };
        mechanism.language == Language::C && mechanism.style.expected_dispatch() == ExpectedDispatch::Indirect
    };
    let groups = [
        timed_group(evidence, "One type", ScenarioName::Cached(Method::Log), is_model_in_c),
        timed_group(evidence, "Three types at random", ScenarioName::ThreeTypes, is_model_in_c),
    ];

    let caption = Caption::new("Object models in C, calling log in cache", TIMED_SUBTITLE);
    RowChart::new((Scale::Linear, CYCLES_AXIS), groups).draw(caption)
}

/// Draws the size of the demo as a program of its own, and how much of that is default methods.
pub fn programs(evidence: &Evidence) -> Result<Option<Picture>> {
    let mut whole_programs = Vec::new();
    let mut default_methods = Vec::new();
    for (name, size) in evidence.layout().into_iter().flat_map(|layout| &layout.weights.programs) {
        let Ok(size) = size.get() else { continue };
        let whole_bytes = size.stripped_bytes as f64;
        whole_programs.push(rival_row(evidence, name, Interval::exact(whole_bytes)));

        if let Some(default_bytes) = size.default_bytes {
            let default_bytes = default_bytes as f64;
            let mut row = rival_row(evidence, name, Interval::exact(default_bytes));
            row.label = format!("{name}, {}%", format_figure(100.0 * default_bytes / whole_bytes));
            default_methods.push(row);
        }
    }

    let groups = [
        ("The whole program, stripped".into(), whole_programs),
        ("Its default methods, and their share".into(), default_methods),
    ];
    let caption =
        Caption::new("The demo as a program of its own", "Read from the files at build time, and exact.");
    RowChart::new((Scale::Bytes, "size"), groups).draw(caption)
}
