//! Puts the Logger's mechanisms and the probes before the tracer.

use std::collections::HashMap;

use anyhow::{Error, Result};
use vtable_timer::Task;
use vtable_timer::logger::abi::Family;
use vtable_timer::logger::{Fixture, Prepared};

use super::mechanism::Mechanism;
use super::probes;
use super::storage::family_for;
use crate::data::{Listing, Method, Mix, Operation, Traced, Workload};
use crate::instruments::trace::{ITEMS, listing, one_call, trace};

/// The steps in one lap of `vb_work`.
const WORK_LAP: u64 = 8;

/// The direct call has only one.
fn types_of(family: &Family, workload: &Workload) -> u64 {
    workload.types.min(family.type_count as u64)
}

/// A few objects of each type, side by side, for the same kernels that time `workload`.
pub fn miniature(family: &'static Family, workload: &Workload, work: u64) -> Result<Fixture> {
    let (types, &Workload { printing, advances_early, .. }) = (types_of(family, workload), workload);
    let small = Workload {
        types,
        printing,
        advances_early,
        work,
        objects: types * ITEMS as u64,
        mix: Mix::Sorted,
        ..Workload::DEFAULT
    };
    Ok(Fixture::alone(family, small)?.muted())
}

/// Many scenarios time the same kernels, which need tracing only once.
#[derive(Default)]
pub struct Tracer(HashMap<(*const Family, Method, u64, u64), Traced>);

impl Tracer {
    pub fn logger(&mut self, mechanism: &Mechanism, workload: &Workload) -> Result<Traced> {
        let family = family_for(mechanism, workload).map_err(Error::msg)?;
        let key = (family as _, workload.method, workload.types, workload.work);
        if let Some(traced) = self.0.get(&key) {
            return Ok(traced.clone());
        }
        let traced = logger(mechanism, workload)?;
        self.0.insert(key, traced.clone());
        Ok(traced)
    }
}

/// What a mechanism's kernels execute for `workload`.
pub fn logger(mechanism: &Mechanism, workload: &Workload) -> Result<Traced> {
    let family = family_for(mechanism, workload).map_err(Error::msg)?;
    let mut fixture = miniature(family, workload, workload.work.min(1))?;
    let types = types_of(family, workload) as usize;
    let mut traced = trace(&mut fixture, workload.method.into(), types, mechanism.style.dispatch())?;
    if workload.printing {
        // The sink is muted, so the counts would leave the formatting out.
        traced.counts = None;
    } else if let (Some(total), 2..) = (&mut traced.counts, workload.work) {
        // Single-stepping is slow, and every whole lap of the work's loop is the same instructions.
        let length = |work| {
            Ok::<_, Error>(
                one_call(&mut miniature(family, workload, work)?, workload.method.into(), 0, 0)?.len() as f64,
            )
        };
        let further_laps = (workload.work / WORK_LAP).saturating_sub(1);
        let short = workload.work - further_laps * WORK_LAP;
        let with_short = length(short)?;
        let lap = if further_laps > 0 { length(short + WORK_LAP)? - with_short } else { 0.0 };
        total.instructions += with_short - length(1)? + lap * further_laps as f64;
    }
    Ok(traced)
}

pub fn probe(name: &str) -> Result<Traced> {
    let probe = probes::named(name);
    trace(&mut Prepared::new(probe)?, Task::default(), 1, probe.dispatch.into())
}

/// One call of a logger's method on each of the workload's types, under the name `mechanism/operation`.
pub fn logger_listings(
    mechanism: &Mechanism,
    operation: Operation,
    workload: &Workload,
) -> Result<Vec<Listing>> {
    let family = family_for(mechanism, workload).map_err(Error::msg)?;
    let (name, mut fixture) = (format!("{}/{operation}", mechanism.name), miniature(family, workload, 0)?);
    (0..types_of(family, workload) as usize)
        .map(|kind| listing(name.clone(), &mut fixture, workload.method.into(), kind))
        .collect()
}

pub fn probe_listing(name: &str) -> Result<Listing> {
    listing(name.into(), &mut Prepared::new(probes::named(name))?, Task::default(), 0)
}
