//! Turns a profile's data into shares of the time, a range for the gain, and a verdict. It writes no sentence.

mod counts;
mod gain;
mod groups;
mod remedy;
mod rule;
mod samples;
#[cfg(test)]
mod tests;

use strum::IntoStaticStr;

pub use counts::{JudgedCounts, calls_per_thousand};
pub use gain::Gain;
pub use groups::{SiteGroup, SourceLine};
pub use remedy::Remedy;
pub use samples::{Doubt, JudgedSamples, StartingPoint};

use crate::data::SiteKind;

/// The kinds of site that a rewrite could remove. The range for the gain is about these.
pub const REMOVABLE_KINDS: [SiteKind; 5] =
    [SiteKind::Dispatch, SiteKind::Guard, SiteKind::Cast, SiteKind::Allocation, SiteKind::Switch];

/// A profile's answer to whether dispatch matters. The names appear in the JSON, and so must not change.
#[derive(Clone, Copy, PartialEq, Debug, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum ProfileVerdict {
    /// The command failed.
    Failed,
    /// Too much of the command was neither sampled nor counted.
    Incomplete,
    TooFewSamples,
    /// The calls were counted, which tells nothing of their time.
    Untimed,
    /// Removing all dispatch would gain under 2%.
    Negligible,
    /// Removing all dispatch would gain under 5%.
    Small,
    /// The gain would be under 5%, unless there is dispatch that the profile couldn't see.
    Unclear,
    /// The gain could be 5% or more.
    Large,
}
