//! The comparison table: a row for each question, and a measured cell for each core mechanism.

use itertools::Itertools;

use super::exhibit::{Chart, Exhibit, Mark};
use crate::suite::judge::Evidence;
use vtable_stats::{bytes, counted};
use vtable_timing::data::{CORE, Load, Operation};

pub struct Row {
    pub title: &'static str,
    /// In the order of [`CORE`], as the cells are.
    pub exhibits: [Exhibit; 4],
    /// An error is the reason that the cell is unmeasured.
    pub cells: [Result<String, String>; 4],
}

type Cell = fn(&Evidence, &str) -> Result<String, String>;

type Shown = fn(&'static str) -> Exhibit;

const ROWS: &[(&str, Shown, Cell)] = &[
    (
        "Handle width",
        |name| Exhibit::Diagram(name, Mark::VPTR),
        |evidence, name| Ok(evidence.words(evidence.fact_of(name, "handle-bytes")?)),
    ),
    (
        "Overhead in each instance",
        |name| Exhibit::Diagram(name, Mark::VPTR),
        |evidence, name| match evidence.instance_overhead(name)? {
            0 => Ok("none".into()),
            bytes => Ok(evidence.words(bytes)),
        },
    ),
    (
        "Loads to dispatch",
        |name| Exhibit::Listing(name, Operation::ByValue),
        |evidence, name| {
            let call = evidence.listing(name, Operation::ByValue)?;
            let labels = call.steps.iter().filter_map(|step| match step.load? {
                Load::Vptr => Some("vptr"),
                Load::Slot => Some("slot"),
                _ => None,
            });
            Ok(format!("{} ({})", call.dispatch_loads(), labels.format(", ")))
        },
    ),
    (
        "Concrete to abstract",
        |name| Exhibit::Listing(name, Operation::Upcast),
        |evidence, name| {
            let call = evidence.listing(name, Operation::Upcast)?;
            Ok(match call.computed() {
                0 => "free".into(),
                _ if call.produces_address() => "builds the pair".into(),
                computed => counted(computed, "instruction"),
            })
        },
    ),
    (
        "A second interface",
        |_| Exhibit::Plot(Chart::Interfaces),
        |evidence, name| {
            let [one, two, _] = evidence.sizes_by_interfaces(name)?;
            Ok(if one == two {
                "same object".into()
            } else {
                format!("object + {}", evidence.words(two - one))
            })
        },
    ),
    (
        "Where a default method lives",
        |_| Exhibit::Plot(Chart::CodeSize),
        |evidence, name| {
            Ok(match evidence.default_copies(name)? {
                (1, _) => "one function".into(),
                (copies, types) if copies == types => "in each type".into(),
                (copies, types) => format!("{copies} for {types} types"),
            })
        },
    ),
    (
        "A default calling another method",
        |name| Exhibit::Listing(name, Operation::Info),
        |evidence, name| {
            Ok(if evidence.listing(name, Operation::Info)?.dispatches() > 1 {
                "dispatches"
            } else {
                "static call"
            }
            .into())
        },
    ),
    (
        "Code for 64 types using a default",
        |_| Exhibit::Plot(Chart::CodeSize),
        |evidence, name| {
            let (copies, _) = evidence.default_copies(name)?;
            let size = evidence.default_code_bytes(name).ok().and_then(|mut sizes| sizes.pop());
            let size = size.map(|size| format!(", {}", bytes(size))).unwrap_or_default();
            Ok(format!("{copies} {}{size}", if copies == 1 { "copy" } else { "copies" }))
        },
    ),
    (
        "A field common to all types",
        |name| Exhibit::Listing(name, Operation::Prefix),
        |evidence, name| {
            Ok(if evidence.listing(name, Operation::Prefix)?.dispatches() == 0 {
                "read directly"
            } else {
                "through a call"
            }
            .into())
        },
    ),
];

pub fn rows(evidence: &Evidence) -> Vec<Row> {
    let row = |&(title, exhibit, cell): &(_, Shown, Cell)| Row {
        title,
        exhibits: CORE.map(exhibit),
        cells: CORE.map(|name| cell(evidence, name)),
    };
    ROWS.iter().map(row).collect()
}
