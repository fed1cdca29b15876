//! Measures what a dynamic call costs on this machine, for a profile.

use std::time::Duration;

use anyhow::Result;

use crate::core::Machine;
use crate::profile::data::{MIXED_TYPES, PRICES, Profile, Profiled};
use crate::system::Progress;
use crate::timing::data::{C_DIRECT, CPP_VIRTUAL, Mix, RUST_DYN, Workload};
use crate::timing::schedule::{Budget, Check, Effort, Plan, Sitting};

const EFFORT: Effort = Effort { processes: 6, rounds: 4 };
/// They fit in L1, and their few changes of type add a tenth of a cycle.
const SORTED_OBJECTS: u64 = 1024;
const LIMIT: Duration = Duration::from_millis(2800);

pub fn price(counts: Profile, machine: &mut Machine, seed: u64) -> Result<Profiled> {
    let [of_one_type, of_sorted, of_mixed, of_body] = PRICES;
    let mixed = Workload { types: MIXED_TYPES, ..Workload::DEFAULT };
    let sorted = Workload { mix: Mix::Sorted, objects: SORTED_OBJECTS, ..mixed };
    let plans = [
        Plan::loggers(of_one_type, Workload::DEFAULT, &[C_DIRECT, CPP_VIRTUAL, RUST_DYN]),
        // Some processors take longer to predict a site that has had several targets.
        Plan::loggers(of_sorted, sorted, &[CPP_VIRTUAL, RUST_DYN]),
        Plan::loggers(of_mixed, mixed, &[CPP_VIRTUAL, RUST_DYN]),
        // The Logger's loop has room for a dynamic call's loads on some processors, and this has none.
        Plan::probes(of_body, "a body of 1 cross product", "cross-1", "member", 12),
    ];
    let (progress, budget) = (Progress::new(false), Budget::from_now(LIMIT));
    let sitting = Sitting { machine, seed, progress, budget, check: Check::Short };
    let (session, prices) = sitting.run_own(plans.map(|plan| plan.timed(EFFORT)).into())?;
    Ok(Profiled { counts, session, prices })
}
