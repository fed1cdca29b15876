//! The rivals of the timer's self-check, and what they are known to cost.
//!
//! The schedule builds these rivals, and the judge compares their times with the known answers.

use super::mechanisms::C_FAT;

/// The names of the self-check's rivals in cache. In order, they are a kernel, the same kernel compiled a second
/// time, the first one with [`PLANTED_PERCENT`] more work, and a chain of instructions that takes [`CHAIN_CYCLES`].
pub const SELFCHECK_RIVALS: [&str; 4] = ["original", "twin", "planted", "chain"];

/// The names of the self-check's rivals out of cache: a mechanism, and the same source compiled a second time.
pub const UNCACHED_TWINS: [&str; 2] = [C_FAT, "twin"];

/// The extra work that the `planted` rival does. The timer must find this slowdown.
pub const PLANTED_PERCENT: usize = 5;

/// The cycles that one call of the `chain` rival is known to take.
pub const CHAIN_CYCLES: f64 = 25.0;
