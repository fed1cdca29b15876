//! The verdict on a claim.

use strum::{Display, EnumIter, IntoStaticStr};

/// A claim of several parts takes the last of its parts' verdicts in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Display, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Holds,
    Inconclusive,
    Unmeasured,
    Refuted,
}
