//! Charts of what is counted and not timed: loads, instructions, cache misses, and the sizes of code and objects.

use anyhow::Result;
use strum::IntoEnumIterator;
use vtable_report::plot::{Caption, ChartRow, LineChart, Picture, RowChart, Scale};
use vtable_stats::{Interval, format_bytes};
use vtable_timing::data::{
    C_PAIR, Listing, LoadTarget, MAIN_MECHANISMS, Method, Metric, Operation, SIMULATED_L1_BYTES,
    SIMULATED_LAST_CACHE_BYTES, describe_method,
};
use vtable_timing::judge::{FigureSource, ScenarioSummary};

use super::colours::load_colour;
use super::common::{
    DASHED, EXACT_SUBTITLE, RowGroup, SCATTERED_SUBTITLE, SOLID, rival_line, rival_row, rivals_in,
    timed_line, working_set_chart,
};
use crate::suite::data::ScenarioName;
use crate::suite::judge::Evidence;

const TRACED_SUBTITLE: &str = "Counted exactly, with the loop that takes each handle from an array.";

/// Draws the loads of one call, as bars that are divided by what each load read.
pub fn loads(evidence: &Evidence) -> Result<Option<Picture>> {
    let groups = group_by_method(evidence, |mechanism, call| {
        let mut row = rival_row(evidence, mechanism, Interval::exact(call.counts().loads));
        row.parts =
            LoadTarget::iter().map(|target| (load_colour(target), call.loads(target) as f64)).collect();
        row
    });

    let mut chart = RowChart::new((Scale::Linear, "loads a call"), groups);
    chart.legend = LoadTarget::iter().map(|target| (load_colour(target), target.to_string())).collect();
    chart.draw(Caption::new("Loads in one call, by what they read", TRACED_SUBTITLE))
}

pub fn instructions(evidence: &Evidence) -> Result<Option<Picture>> {
    let groups = group_by_method(evidence, |mechanism, call| {
        rival_row(evidence, mechanism, Interval::exact(call.counts().instructions))
    });

    let caption = Caption::new("Instructions in one call", TRACED_SUBTITLE);
    RowChart::new((Scale::Linear, "instructions a call"), groups).draw(caption)
}

/// Returns a group for each of the Logger's methods. `make_row` turns a main mechanism's traced call into its row.
fn group_by_method(evidence: &Evidence, make_row: impl Fn(&str, &Listing) -> ChartRow) -> Vec<RowGroup> {
    let mut groups = Vec::new();
    for method in [Operation::Name, Operation::Log, Operation::Info] {
        let mut rows = Vec::new();
        for mechanism in MAIN_MECHANISMS {
            if let Ok(call) = evidence.listing(mechanism, method) {
                rows.push(make_row(mechanism, call));
            }
        }
        groups.push((format!("Calling {method}"), rows));
    }
    groups
}

/// Draws the cache misses of calling `method` against the size of the working set. They come from callgrind's
/// simulation, since that decides the claims. A run without it falls back on the hardware counters.
pub fn misses(evidence: &Evidence, method: Method) -> Result<Option<Picture>> {
    let title = format!("Cache misses against working set, calling {method}, {}", describe_method(method));

    let mut simulated = misses_chart(evidence, ScenarioName::Simulated(method), FigureSource::Callgrind);
    if simulated.lines.is_empty() {
        let counted = misses_chart(evidence, ScenarioName::WorkingSet(method), FigureSource::Perf);
        let subtitle = format!("Counted by the hardware, with 95% intervals. {SCATTERED_SUBTITLE}");
        return counted.draw(Caption::new(&title, &subtitle));
    }

    for (cache, size) in [("L1", SIMULATED_L1_BYTES), ("last cache", SIMULATED_LAST_CACHE_BYTES)] {
        simulated.vertical_rules.push((size as f64, format!("{cache} {}", format_bytes(size))));
    }
    let subtitle =
        format!("Simulated by callgrind, with two small caches and no prefetching. {SCATTERED_SUBTITLE}");
    simulated.draw(Caption::new(&title, &subtitle))
}

/// Returns a chart with a line for each of the two C layouts, in L1 and in the last-level cache.
fn misses_chart(evidence: &Evidence, series: ScenarioName, source: FigureSource) -> LineChart {
    let steps = evidence.series(series);

    let mut lines = Vec::new();
    for (metric, cache, stroke) in
        [(Metric::L1dMisses, "L1", DASHED), (Metric::LlcMisses, "last cache", SOLID)]
    {
        for rival in rivals_in(&steps).into_iter().filter(|rival| C_PAIR.contains(rival)) {
            let point_at = |step: &ScenarioSummary| {
                let misses = step.rival(rival).ok()?.figure(metric, source).ok()?;
                Some((step.working_set_bytes(), misses))
            };
            lines.push(timed_line(evidence, rival, &steps, point_at).variant(cache, stroke));
        }
    }
    working_set_chart("misses a call", lines)
}

/// Draws how the code of a default method grows with the number of types that keep it.
pub fn code_size(evidence: &Evidence) -> Result<Option<Picture>> {
    let mut lines = Vec::new();
    for mechanism in MAIN_MECHANISMS {
        let Ok(code_bytes_by_type_count) = evidence.default_code_bytes(mechanism) else { continue };
        let points = (1u32..)
            .zip(code_bytes_by_type_count)
            .filter(|(types, _)| types.is_power_of_two())
            .map(|(types, code_bytes)| (f64::from(types), Interval::exact(code_bytes as f64)));

        let mut line = rival_line(evidence, mechanism, points);
        if let Ok(vtable_bytes) = evidence.fact_of(mechanism, "vtable-bytes") {
            line = line.variant(&format!("vtable {vtable_bytes} B"), SOLID);
        }
        lines.push(line);
    }

    let caption = Caption::new(
        "Code for a default method, against the number of types",
        "Read from the symbol table, without alignment. Each type also has a vtable, of the size given.",
    );
    LineChart::new((Scale::Log, "types that keep the default"), (Scale::Bytes, "code"), lines).draw(caption)
}

/// Draws the size of an object that implements one, two and three interfaces.
pub fn interfaces(evidence: &Evidence) -> Result<Option<Picture>> {
    let mut groups = Vec::new();
    for (index, heading) in ["One interface", "Two interfaces", "Three interfaces"].into_iter().enumerate() {
        let mut rows = Vec::new();
        for mechanism in MAIN_MECHANISMS {
            if let Ok(sizes) = evidence.sizes_by_interfaces(mechanism) {
                rows.push(rival_row(evidence, mechanism, Interval::exact(sizes[index] as f64)));
            }
        }
        groups.push((heading.to_string(), rows));
    }

    let caption = Caption::new("An object's size, as it gains interfaces", EXACT_SUBTITLE);
    RowChart::new((Scale::Linear, "bytes in one object"), groups).draw(caption)
}
