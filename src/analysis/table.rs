//! The comparison table: a row for each question, and a measured cell for each core mechanism.

use itertools::Itertools;

use super::{Chart, Evidence, Exhibit};
use crate::record::{CORE, Load, Operation};
use crate::units::{counted, exact};

pub struct Row {
    pub title: &'static str,
    pub exhibit: Exhibit,
    /// In the order of [`CORE`]. An error is the reason that the cell is unmeasured.
    pub cells: [Result<String, String>; 4],
}

type Cell = fn(&Evidence, &str) -> Result<String, String>;

const ROWS: &[(&str, Exhibit, Cell)] = &[
    ("Handle width", Exhibit::Plot(Chart::Layouts), |evidence, name| {
        words(evidence, evidence.fact_of(name, "handle-bytes")?)
    }),
    ("Overhead in each instance", Exhibit::Plot(Chart::Layouts), |evidence, name| {
        words(evidence, evidence.instance_overhead(name)?)
    }),
    ("Loads to dispatch", Exhibit::Trace(Operation::ByValue), |evidence, name| {
        let call = evidence.listing(name, Operation::ByValue)?;
        let labels = call.steps.iter().filter_map(|step| match step.load? {
            Load::Vptr => Some("vptr"),
            Load::Slot => Some("slot"),
            _ => None,
        });
        Ok(format!("{} ({})", call.dispatch_loads(), labels.format(", ")))
    }),
    ("Concrete to abstract", Exhibit::Trace(Operation::Upcast), |evidence, name| {
        let call = evidence.listing(name, Operation::Upcast)?;
        Ok(match call.computed() {
            0 => "free".into(),
            _ if call.produces_address() => "builds the pair".into(),
            computed => counted(computed, "instruction"),
        })
    }),
    ("A second interface", Exhibit::Plot(Chart::Interfaces), |evidence, name| {
        let [one, two, _] = evidence.sizes_by_interfaces(name)?;
        Ok(if one == two { "same object".into() } else { format!("object {:+} B", two - one) })
    }),
    ("Where a default method lives", Exhibit::Plot(Chart::CodeSize), |evidence, name| {
        Ok(match evidence.default_copies(name)? {
            (1, _) => "one function".into(),
            (copies, types) if copies == types => "in each type".into(),
            (copies, types) => format!("{copies} for {types} types"),
        })
    }),
    ("A default calling another method", Exhibit::Trace(Operation::Info), |evidence, name| {
        Ok(if evidence.listing(name, Operation::Info)?.dispatches() > 1 {
            "dispatches"
        } else {
            "static call"
        }
        .into())
    }),
    ("Code for 64 types using a default", Exhibit::Plot(Chart::CodeSize), |evidence, name| {
        let (copies, _) = evidence.default_copies(name)?;
        let size = evidence.default_code_bytes(name).ok().and_then(|mut sizes| sizes.pop());
        let size = size.map(|size| format!(", {size} B")).unwrap_or_default();
        Ok(format!("{copies} {}{size}", if copies == 1 { "copy" } else { "copies" }))
    }),
    ("A field common to all types", Exhibit::Trace(Operation::Prefix), |evidence, name| {
        Ok(if evidence.listing(name, Operation::Prefix)?.dispatches() == 0 {
            "read directly"
        } else {
            "through a call"
        }
        .into())
    }),
];

pub fn rows(evidence: &Evidence) -> Vec<Row> {
    let row = |&(title, exhibit, cell): &(_, _, Cell)| Row {
        title,
        exhibit,
        cells: CORE.map(|name| cell(evidence, name)),
    };
    ROWS.iter().map(row).collect()
}

fn words(evidence: &Evidence, bytes: i64) -> Result<String, String> {
    let words = bytes as f64 / evidence.word_bytes()? as f64;
    Ok(if bytes == 0 { "none".into() } else { counted(exact(words), "word") })
}
