//! The things in a report that show a finding.

use strum::{Display, EnumIter};

use crate::suite::data::{Cell, Study};
use vtable_timing::data::Operation;

#[derive(Clone, Copy)]
pub enum Exhibit {
    Plot(Chart),
    /// The listings of one operation.
    Trace(Operation),
    /// One subject's listing of it.
    Listing(&'static str, Operation),
    Diagram(&'static str, Mark),
    /// A study's plot.
    Study(Study),
}

/// The cells of a diagram that a finding is about, and the words for them.
#[derive(Clone, Copy)]
pub struct Mark(pub &'static str, pub fn(&Cell) -> bool);

impl Mark {
    pub const VPTR: Self = Self("the vtable pointer", |cell| ["vptr", "vtable"].contains(&&*cell.name));
}

/// The main job's plots, in the report's order. Each name is that of its file.
#[derive(Clone, Copy, PartialEq, Debug, Display, EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Chart {
    Map,
    Grid,
    Alternatives,
    Ownership,
    Layouts,
    Scenarios,
    WorkingSetName,
    WorkingSetLog,
    Types,
    Placements,
    Memory,
    Loads,
    Instructions,
    MissesName,
    MissesLog,
    CodeSize,
    Interfaces,
    CallCosts,
    BodySize,
    Casts,
    Models,
    Programs,
}
