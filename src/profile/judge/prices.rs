//! What a dynamic call costs over a direct one, from the scenarios that a profile times.

use crate::profile::data::{Branches, MIXED_TYPES, PRICES};
use crate::timing::data::{C_DIRECT, CPP_VIRTUAL, RUST_DYN};
use crate::timing::judge::{CoreState, Lack, SHARING_SHIFT, Summary, Timings};

/// The least and the most that something costs.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Cost {
    pub low: f64,
    pub high: f64,
}

/// In cycles.
#[derive(Clone)]
pub struct Prices {
    /// Over a direct call: the lowest and the highest end of the intervals of the loops that were timed.
    pub predicted: Cost,
    /// The high price of a predicted call at a site with several targets.
    pub repeat: f64,
    /// Over a predicted call, at the high end.
    pub misprediction: f64,
    /// The whole of a direct call to a tiny method, which is what inlining could save besides.
    pub direct: f64,
    pub nanos_a_cycle: f64,
    pub core: CoreState,
    pub is_doubted: bool,
}

impl Cost {
    pub fn times(self, factor: f64) -> Self {
        Self { low: self.low * factor, high: self.high * factor }
    }
}

impl Prices {
    pub(super) fn of(timings: &Timings) -> Result<Self, Lack> {
        let [one, sorted, mixed, body] = PRICES.map(|name| timings.named(name));
        let (one, sorted, mixed, body) = (one?, sorted?, mixed?, body?);
        let extra = |summary: &Summary, dynamic, direct| {
            let [_, typical] = summary.compare_both(dynamic, direct)?;
            let direct = summary.timing(direct)?.typical.value;
            Ok::<_, Lack>(typical.ratio.map(|ratio| (ratio - 1.0) * direct))
        };
        let extras = [
            extra(one, CPP_VIRTUAL, C_DIRECT)?,
            extra(one, RUST_DYN, C_DIRECT)?,
            extra(body, "virtual", "member")?,
        ];
        let over_one_type = |summary: &Summary| {
            let longer =
                |name| Ok::<_, Lack>(summary.timing(name)?.typical.high - one.timing(name)?.typical.low);
            Ok::<_, Lack>(longer(CPP_VIRTUAL)?.max(longer(RUST_DYN)?).max(0.0))
        };
        let direct = one.timing(C_DIRECT)?;
        let core = [sorted.core, mixed.core, body.core]
            .into_iter()
            .find(|core| core.is_shared())
            .unwrap_or(one.core);
        let hidden = if core.is_shared() { (SHARING_SHIFT - 1.0) * direct.typical.value } else { 0.0 };
        let predicted = Cost {
            low: extras.iter().map(|extra| extra.low).fold(f64::INFINITY, f64::min).max(0.0),
            high: extras.iter().map(|extra| extra.high).fold(hidden, f64::max),
        };
        Ok(Self {
            predicted,
            repeat: predicted.high + over_one_type(sorted)?,
            misprediction: over_one_type(mixed)? / (1.0 - 1.0 / MIXED_TYPES as f64),
            direct: direct.typical.value,
            nanos_a_cycle: direct.nanos.value / direct.cycles.value,
            core,
            is_doubted: one.doubt.is_some(),
        })
    }

    /// The low cost takes every call as predicted, and the high one every change of target as mispredicted.
    pub fn cycles(&self, Branches { calls, changes, repeats }: Branches) -> Cost {
        let predicted = self.predicted.times(calls as f64);
        let more = repeats as f64 * (self.repeat - self.predicted.high) + changes as f64 * self.misprediction;
        Cost { high: predicted.high + more, ..predicted }
    }

    pub fn milliseconds(&self, branches: Branches) -> Cost {
        self.cycles(branches).times(self.nanos_a_cycle / 1e6)
    }
}
