//! The statistics of vtable-bench, and the wording of the numbers that they give.
//!
//! Everything here is a pure function of its arguments, and the crate depends on no other part of the project.
//!
//! # From timings to a verdict
//!
//! 1. The timings of one process are not independent, since they share its addresses and its pages. So a caller first
//!    reduces each process to one value, usually with [`median`].
//! 2. The values of several processes give an [`Interval`], which is an estimate with its 95% confidence interval.
//!    [`Interval::trimmed_geometric_mean`] is the usual way to make one for a time or a ratio of times.
//! 3. A conclusion needs the whole interval, and never just the estimate. [`Interval::lies_in`] tests an interval
//!    against a range. [`SpeedVerdict`] uses that to call a rival faster, slower or the same, and a claim gets a
//!    [`Verdict`] in the same way.
//!
//! A race tests its result again and again while it runs. [`AlphaSpending`] gives each of those tests a significance
//! level, so that all of them together are still wrong in at most 5% of races.
//!
//! # Wording
//!
//! The functions whose names start with `format_`, such as [`format_figure`], [`format_nanos`] and [`format_bytes`],
//! write a number with the digits and the unit that suit it. [`count_with_noun`], [`join_with_and`] and [`capitalise`]
//! help to fit the result into a sentence.

mod alpha_spending;
mod averages;
mod grammar;
mod interval;
mod units;
mod verdict;

pub use alpha_spending::*;
pub use averages::*;
pub use grammar::*;
pub use interval::*;
pub use units::*;
pub use verdict::*;
