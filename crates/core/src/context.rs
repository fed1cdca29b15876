//! The part of a record that every command has in common.

use std::fmt::Display;

use crate::build_info::BuildInfo;
use crate::machine::Machine;

/// A view of everything in a record except the command's own data.
///
/// The record's type is defined above the commands' crates, since it holds the data of each. So a command receives this
/// view instead.
#[derive(Clone, Copy)]
pub struct RecordContext<'a> {
    /// The kind of run, as a phrase for a sentence, such as "a race".
    pub kind: &'a dyn Display,
    /// The command line that reproduces the run, if the record stores one.
    pub command: Option<&'a str>,
    pub machine: &'a Machine,
    pub build: &'a BuildInfo,
    /// The seed of the run's random choices.
    pub seed: u64,
}
