//! What a profile stores in the record. This file has what sampled and counted profiles share.
//!
//! A record is made to be shared, so nothing here holds the command's arguments or a path in the user's home.

pub mod counts;
pub mod samples;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

/// The most sites of one kind that a record keeps. With the next two limits, this keeps the record of any command
/// small enough to be opened again.
pub const MAX_SITES_PER_KIND: usize = 2500;
/// The most targets that a record names for one site.
pub const MAX_NAMED_TARGETS: usize = 5;
/// The longest name or line of source that a record keeps, in characters.
pub const MAX_NAME_LENGTH: usize = 160;

/// The name that stands in for a file where code has none that we know. That is so of a JIT compiler's code and,
/// under callgrind, of code outside a file's `.text` section.
pub const UNNAMED_CODE: &str = "unnamed code";

/// What sort of dispatch a site performs.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Display, EnumIter, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SiteKind {
    /// A call or a tail call through a vtable or a function pointer.
    Dispatch,
    /// A `dynamic_cast` or a `downcast_ref`.
    Cast,
    /// A jump through a jump table, or a computed goto.
    Switch,
    /// A call that allocates or frees a type-erased object, such as a `Box<dyn Trait>`. Only a sampled profile has
    /// these.
    Allocation,
    /// A compiler's test for the likeliest target of a dynamic call, which it then calls directly or inlines. Only a
    /// sampled profile has these.
    Guard,
    /// A call into a shared library through the PLT or the GOT, or a branch within the dynamic loader. Its target is
    /// fixed, so it is no dispatch. Only a counted profile has these.
    Import,
    /// A branch in code that couldn't be read.
    Unknown,
}

/// How the profiled program can be built again from the user's git repository.
#[derive(Clone, Serialize, Deserialize)]
pub struct BuildRecipe {
    /// The shell command that builds the program.
    pub build: String,
    /// The path at which a build in a fresh checkout leaves the program, from the folder in which it was profiled. It
    /// is `None` if the profiled command can run there as it is.
    pub program: Option<String>,
    /// The positions, among the program's arguments, of the inputs that the last commit lacks.
    pub uncommitted_inputs: Vec<usize>,
}

/// Where a site or a function is in the user's program.
#[derive(Clone, Copy)]
pub struct Location<'a> {
    /// The name of the executable or the shared library.
    pub object: &'a str,
    /// The address within that file.
    pub address: u64,
    /// The function's name, if it has a symbol.
    pub function: Option<&'a str>,
    /// The place in the source as `file:line`, if there is debug information.
    pub line: Option<&'a str>,
}

/// Refuses a record with more sites than a run would have kept. `kinds` has the kind of each site.
fn check_site_count(kinds: impl Iterator<Item = SiteKind>) -> Result<()> {
    for sites in kinds.counts().into_values() {
        ensure!(sites <= MAX_SITES_PER_KIND, "it has over {MAX_SITES_PER_KIND} sites of one kind");
    }
    Ok(())
}
