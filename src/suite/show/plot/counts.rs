//! Plots of loads, instructions, misses and code size.

use anyhow::Result;
use strum::IntoEnumIterator;

use super::colours::of_load;
use super::cost::{SCATTERED, against_working_set, timed_lines};
use crate::suite::data::Case;
use crate::suite::judge::Evidence;
use vtable_report::plot::{Caption, Lines, Picture, Row, Rows, Scale};
use vtable_stats::{Interval, bytes};
use vtable_timing::data::{
    C_PAIR, CORE, Listing, Load, Method, Metric, Operation, SIMULATED_L1_BYTES, SIMULATED_LAST_CACHE_BYTES,
    aside,
};
use vtable_timing::judge::{Source, Summary};

const TRACED: &str = "Counted exactly, with the loop that takes each handle from an array.";

fn by_method(evidence: &Evidence, row: impl Fn(&str, &Listing) -> Row) -> [(String, Vec<Row>); 3] {
    [Operation::Name, Operation::Log, Operation::Info].map(|method| {
        let rows = CORE.iter().filter_map(|name| Some(row(name, evidence.listing(name, method).ok()?)));
        (format!("Calling {method}"), rows.collect())
    })
}

pub fn loads(evidence: &Evidence) -> Result<Option<Picture>> {
    let groups = by_method(evidence, |name, call| Row {
        parts: Load::iter().map(|label| (of_load(label), call.loads(label) as f64)).collect(),
        ..evidence.row(name, Interval::exact(call.counts().loads))
    });
    let legend = Load::iter().map(|label| (of_load(label), label.to_string())).collect();
    Rows { legend, ..Rows::new((Scale::Linear, "loads a call"), groups) }
        .draw(Caption::new("Loads in one call, by what they read", TRACED))
}

pub fn instructions(evidence: &Evidence) -> Result<Option<Picture>> {
    let groups =
        by_method(evidence, |name, call| evidence.row(name, Interval::exact(call.counts().instructions)));
    Rows::new((Scale::Linear, "instructions a call"), groups)
        .draw(Caption::new("Instructions in one call", TRACED))
}

/// From the simulation, which decides the claims, and without it from the hardware counters.
pub fn misses(evidence: &Evidence, method: Method) -> Result<Option<Picture>> {
    let lines = |series, source| {
        let steps = evidence.series(series);
        let levels = [(Metric::L1dMisses, "L1", true), (Metric::LlcMisses, "last cache", false)];
        let lines = levels.into_iter().flat_map(|(metric, level, dashed)| {
            let point = |step: &Summary, name: &str| {
                Some((step.working_set_bytes(), step.rival(name).ok()?.figure(metric, source).ok()?))
            };
            let pair = timed_lines(evidence, &steps, point)
                .into_iter()
                .filter(|line| C_PAIR.contains(&&*line.label));
            pair.map(move |line| line.variant(level, dashed))
        });
        against_working_set("misses a call", lines)
    };
    let title = format!("Cache misses against working set, calling {method}, {}", aside(method));
    let simulated = lines(Case::Simulated(method), Source::Callgrind);
    if simulated.lines.is_empty() {
        return lines(Case::WorkingSet(method), Source::Perf).draw(Caption::new(
            &title,
            &format!("Counted by the hardware, with 95% intervals. {SCATTERED}"),
        ));
    }
    let caches = [("L1", SIMULATED_L1_BYTES), ("last cache", SIMULATED_LAST_CACHE_BYTES)];
    let x_marks = caches.map(|(level, size)| (size as f64, format!("{level} {}", bytes(size)))).into();
    Lines { x_marks, ..simulated }.draw(Caption::new(
        &title,
        &format!("Simulated by callgrind, with two small caches and no prefetching. {SCATTERED}"),
    ))
}

pub fn code_size(evidence: &Evidence) -> Result<Option<Picture>> {
    let lines = CORE.iter().filter_map(|name| {
        let sizes = evidence.default_code_bytes(name).ok()?.into_iter().zip(1u32..);
        let points = sizes.filter(|(_, types)| types.is_power_of_two());
        let line =
            evidence.line(name, points.map(|(size, types)| (types.into(), Interval::exact(size as f64))));
        Some(match evidence.fact_of(name, "vtable-bytes") {
            Ok(size) => line.variant(&format!("vtable {size} B"), false),
            Err(_) => line,
        })
    });
    let subtitle =
        "Read from the symbol table, without alignment. Each type also has a vtable, of the size given.";
    Lines::new((Scale::Log, "types that keep the default"), (Scale::Bytes, "code"), lines)
        .draw(Caption::new("Code for a default method, against the number of types", subtitle))
}

pub fn interfaces(evidence: &Evidence) -> Result<Option<Picture>> {
    let groups = ["One interface", "Two interfaces", "Three interfaces"].into_iter().enumerate().map(
        |(index, heading)| {
            let size = |name| Some(Interval::exact(evidence.sizes_by_interfaces(name).ok()?[index] as f64));
            (heading.into(), CORE.iter().filter_map(|name| Some(evidence.row(name, size(name)?))).collect())
        },
    );
    Rows::new((Scale::Linear, "bytes in one object"), groups)
        .draw(Caption::new("An object's size, as it gains interfaces", "Read from the layout, and exact."))
}
