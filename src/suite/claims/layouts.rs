//! Helpers for claims that contrast the two layouts: the vtable pointer embedded in the object, or in a fat pointer.
//!
//! Each layout has two core mechanisms: one that is written by hand in C, and one that is a language's own.
//!
//! | | Embedded | Fat |
//! | --- | --- | --- |
//! | The C pair | `c-embedded` | `c-fat` |
//! | The native pair | `cpp-virtual` | `rust-dyn` |

use std::ops::RangeInclusive;

use vtable_timing::data::{C_EMBEDDED, C_FAT, C_PAIR, CPP_VIRTUAL, RUST_DYN};

use super::outcome::{Decision, all_of};
use super::timed::{ratio_note, time_ratio};
use crate::suite::data::ScenarioName;
use crate::suite::judge::Evidence;

/// The core mechanisms that keep the vtable pointer in the object.
pub const EMBEDDED: [&str; 2] = [C_EMBEDDED, CPP_VIRTUAL];
/// The core mechanisms that keep the vtable pointer in the handle.
pub const FAT: [&str; 2] = [C_FAT, RUST_DYN];
/// The two layouts as C++ and Rust have them, with the embedded one first.
const NATIVE_PAIR: [&str; 2] = [CPP_VIRTUAL, RUST_DYN];

/// Returns whether a core mechanism keeps the vtable pointer in the object.
pub fn is_embedded(mechanism: &str) -> bool {
    EMBEDDED.contains(&mechanism)
}

/// Decides a claim that must be true both of the C pair and of the native pair.
///
/// `decide` is given the embedded mechanism, and then the fat one.
pub fn check_both_pairs(decide: impl Fn([&str; 2]) -> Decision) -> Decision {
    all_of([("the two layouts in C", decide(C_PAIR)), ("C++ against Rust", decide(NATIVE_PAIR))])
}

/// Decides a claim that the embedded layout's time divided by the fat one's lies in the range `claimed`.
///
/// The C pair decides, since it has one compiler and differs in nothing but layout. The native pair's ratio is only
/// shown.
pub fn embedded_over_fat(
    evidence: &Evidence,
    scenario: ScenarioName,
    claimed: RangeInclusive<f64>,
) -> Decision {
    let outcome = time_ratio(evidence, scenario, C_PAIR, claimed)?;
    Ok(outcome.optional_note(ratio_note(evidence, "In the same scenario", scenario, NATIVE_PAIR)))
}
