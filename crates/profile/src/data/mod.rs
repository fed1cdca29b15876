//! The indirect branches of a user's own command. Nothing here holds its arguments or a home path.

pub mod counts;
pub mod samples;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

/// These keep the record of any command within the size that opens again.
pub const MOST_SITES_OF_A_KIND: usize = 2500;
pub const MOST_TARGETS: usize = 5;
pub const LONGEST_NAME: usize = 160;

/// The object of code whose file isn't known: a JIT's, or under callgrind, what lies outside a file's `.text`.
pub const UNNAMED_CODE: &str = "unnamed code";

#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Display, EnumIter, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// A call or a tail call through a vtable or a function pointer.
    Dispatch,
    /// A `dynamic_cast` or a `downcast_ref`. Only samples show it.
    Cast,
    /// A jump table, or a computed goto.
    Switch,
    /// Through the PLT or the GOT, or the dynamic loader's own. Only counts show it.
    Import,
    Unknown,
}

/// Where a site or a function is.
#[derive(Clone, Copy)]
pub struct Location<'a> {
    pub object: &'a str,
    pub address: u64,
    pub function: Option<&'a str>,
    pub line: Option<&'a str>,
}

fn check_crowding(kinds: impl Iterator<Item = Kind>) -> Result<()> {
    let is_crowded = kinds.counts().into_values().any(|sites| sites > MOST_SITES_OF_A_KIND);
    ensure!(!is_crowded, "it has over {MOST_SITES_OF_A_KIND} sites of one kind");
    Ok(())
}
