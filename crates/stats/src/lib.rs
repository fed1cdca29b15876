//! Confidence intervals, verdicts, alpha spending and units.

mod alpha_spending;
mod interval;
mod units;
mod verdict;

pub use alpha_spending::*;
pub use interval::*;
pub use units::*;
pub use verdict::*;
