//! The things in a report that show a finding.

use strum::{Display, EnumIter};

use crate::record::Operation;
use crate::record::study::Study;

#[derive(Clone, Copy, PartialEq)]
pub enum Exhibit {
    Plot(Chart),
    /// The listings of one operation.
    Trace(Operation),
    Diagram(&'static str),
    /// A study's plot.
    Study(Study),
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
