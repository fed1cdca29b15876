//! Decides what the main job, `measure` and `study` time, and gathers the readings.

pub mod catalogue;
pub mod layout;
pub mod programs;
pub mod studies;
pub mod sweep;

use std::time::Duration;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::data::{Catalogue, Custom, Layout, StudyRun};
use studies::Studies;
use vtable_core::{Machine, Reading};
use vtable_race::collect::Starters;
use vtable_system::Progress;
use vtable_timing::data::{CORE, Footprint, Listing, Mechanics, Method, Operation, Workload};
use vtable_timing::logger::{MECHANISMS, Mechanism, probes, tracing};
use vtable_timing::schedule::{Aim, Budget, Builtin, Check, Plan, Sitting};

/// How long `measure` goes on narrowing the intervals of one workload, and of a whole sweep.
const ANSWER_TIME: Duration = Duration::from_millis(1300);
const SWEEP_TIME: Duration = Duration::from_secs(13);
/// When each kind of job stops waiting for a free core, which leaves it time to write its report.
const ANSWER_LIMIT: Duration = Duration::from_millis(9500);
const SWEEP_LIMIT: Duration = Duration::from_secs(19);
const QUICK_LIMIT: Duration = Duration::from_secs(27);
const FULL_LIMIT: Duration = Duration::from_secs(270);
const STUDY_LIMIT: Duration = Duration::from_secs(50);

/// The main job. A `quick` one leaves its studies unmeasured.
pub fn main_job(
    mut plans: Vec<Plan<Builtin>>,
    studies: &Studies,
    (quick, filter): (bool, Option<String>),
    machine: &mut Machine,
) -> Result<Catalogue> {
    let (budget, progress) =
        (Budget::from_now(if quick { QUICK_LIMIT } else { FULL_LIMIT }), Progress::new(true));
    let (_folders, mut heats) =
        if quick { (Vec::new(), studies.left_out()) } else { studies.build(machine, &progress)? };
    let layout = layout::survey();
    let listings = listings();
    for rival in plans.iter_mut().flat_map(|plan| &mut plan.scenario.rivals) {
        rival.footprint = rival.footprint.or_else(|| owner_footprint(&layout, &rival.name));
    }
    let sitting = Sitting { machine, seed: studies.seed, progress, budget, check: Check::Full };
    let session = sitting.run(&mut plans, heats.iter_mut().map(|plan| plan as _).collect())?;
    let scenarios = plans.into_iter().map(|plan| plan.scenario).collect();
    let studies = heats.into_iter().map(Starters::into_heat).collect();
    let mechanisms = mechanisms();
    let set_aside = Vec::new();
    Ok(Catalogue { quick, filter, session, mechanisms, layout, listings, scenarios, studies, set_aside })
}

pub fn measure(plans: Vec<Plan<Builtin>>, machine: &mut Machine, seed: u64) -> Result<Custom> {
    let steps = plans.len() as u32;
    let limit = if steps == 1 { ANSWER_LIMIT } else { SWEEP_LIMIT };
    let budget = Budget { narrowing: SWEEP_TIME.min(ANSWER_TIME * steps), ..Budget::from_now(limit) };
    let sitting = Sitting { machine, seed, progress: Progress::new(steps > 1), budget, check: Check::Short };
    let (session, scenarios) = sitting.run_own(plans)?;
    Ok(Custom { session, mechanisms: mechanisms(), scenarios })
}

/// Its links are fixed in number, unless the user gives a budget.
pub fn study(studies: &Studies, machine: &mut Machine, aim: Aim) -> Result<StudyRun> {
    let (mut budget, progress) = (Budget::from_now(STUDY_LIMIT), Progress::new(false));
    let (_folders, mut heats) = studies.build(machine, &progress)?;
    if heats.iter().all(|plan| plan.scenario.rivals.is_empty()) {
        let reasons = heats.iter().filter_map(|plan| plan.scenario.timing.as_ref()?.get().err());
        bail!("none of the study's designs could be built: {}", reasons.unique().join("; "));
    }
    let pursuit = aim.budget.map(|_| aim.counting_from_now(Duration::ZERO));
    budget.limit = pursuit.as_ref().map_or(budget.limit, |pursuit| pursuit.end - budget.start);
    let sitting = Sitting { machine, seed: studies.seed, progress, budget, check: Check::WithoutWaiting };
    let mut session = sitting.run(&mut [], heats.iter_mut().map(|plan| plan as _).collect())?;
    if let Some(pursuit) = pursuit {
        pursuit.follow(
            heats.iter_mut().map(|plan| plan as _).collect(),
            machine,
            studies.seed,
            &mut session,
        )?;
    }
    Ok(StudyRun { session, heats: heats.into_iter().map(Starters::into_heat).collect() })
}

fn mechanisms() -> Vec<Mechanics> {
    MECHANISMS.iter().map(Mechanism::design).collect()
}

/// What one owning pointer takes, with all that it asked the allocator for.
fn owner_footprint(layout: &Layout, owner: &str) -> Option<Footprint> {
    let bytes = |part| Some(*layout.facts.get(&format!("owner.{owner}.{part}-bytes"))? as u64);
    let (object_bytes, handle_bytes) = (bytes("allocated")?, bytes("handle")?);
    Some(Footprint { object_bytes, handle_bytes, total_bytes: object_bytes + handle_bytes })
}

fn listings() -> Reading<Vec<Listing>> {
    let call = |mechanism, method: Method| {
        tracing::logger_listings(mechanism, method.into(), &Workload { method, ..Workload::DEFAULT })
    };
    let printing = Workload { printing: true, ..Workload::DEFAULT };
    let core = CORE.map(Mechanism::named).into_iter().flat_map(|mechanism| {
        let self_call = tracing::logger_listings(mechanism, Operation::SelfCall, &printing);
        [call(mechanism, Method::Name), call(mechanism, Method::Info), self_call]
    });
    let calls = MECHANISMS.iter().map(|mechanism| call(mechanism, Method::Log));
    // The timed probes are many and some are long, so only the classic calls are listed.
    let listed = probes::all().filter(|(name, probe)| !probe.is_timed() || name.ends_with("/cross"));
    let operations = listed.map(|(name, _)| tracing::probe_listing(&name));
    Reading::of(calls.chain(core).flatten_ok().chain(operations).try_collect())
}
