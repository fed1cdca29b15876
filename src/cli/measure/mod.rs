//! The `measure` command, which times the Logger on one workload of the user's own, or on a sweep of them.
//!
//! A *sweep* is a series of workloads, or *steps*, that differ in one parameter. Each workload gets a plan, whose
//! rivals are *mechanisms*: ways to build the Logger. A mechanism that can't express a workload is skipped in that
//! plan.

#[cfg(test)]
mod tests;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use vtable_timing::data::{C_DIRECT, C_PAIR, MAIN_MECHANISMS, SweepParameter, Workload, check_flags};
use vtable_timing::logger::{Mechanism, check_spacing};
use vtable_timing::schedule::{BuiltinRivals, SampleSize, ScenarioPlan};
use vtable_timing::show::TIMED_SHEETS;

use super::UsageError;
use super::arguments::{MeasureArguments, OutputFlags};
use super::output::ReportPublisher;
use crate::record::RecordData;
use crate::suite::collect::{self, sweep};
use crate::suite::data::ScenarioName;

/// Times the workload or the sweep that the arguments describe, and returns what to print.
pub fn measure(arguments: MeasureArguments, command_line: String) -> Result<String> {
    let mut machine = vtable_system::describe_machine();
    let last_cache_bytes = machine.last_cache_bytes();
    let plans = plan_workloads(&arguments, last_cache_bytes).map_err(UsageError)?;
    // Only the first step must fit. A sweep goes as far as memory lets it, and says where it stopped.
    plans[0]
        .check_memory(vtable_system::available_memory(), last_cache_bytes)
        .map_err(|reason| anyhow!("{reason}: use fewer objects, handles or mechanisms"))?;
    let output = ReportPublisher::new(
        arguments.out.as_deref(),
        TIMED_SHEETS,
        OutputFlags::from_json_flag(arguments.json),
    )?;

    let mut timed_plans = Vec::new();
    for plan in plans {
        let sample_size = SampleSize::minimum_for(&plan, last_cache_bytes);
        timed_plans.push(plan.timed(sample_size));
    }

    let seed = arguments.seed.value;
    let data = collect::run_measure(timed_plans, &mut machine, seed)?;
    output.publish_new(command_line, machine, seed, RecordData::Measure(data))
}

/// Returns the names of the mechanisms to time: those that the user named, or else the default for the kind of sweep.
fn chosen_mechanisms(arguments: &MeasureArguments) -> Vec<&'static str> {
    let mut mechanisms = arguments.mechanisms.clone();
    if mechanisms.is_empty() {
        match arguments.sweep {
            // The last steps of these sweeps are large, and slow to build, so only the two layouts in C are timed.
            Some(SweepParameter::Objects | SweepParameter::Handles) => mechanisms.extend(C_PAIR),
            Some(SweepParameter::Types | SweepParameter::Work) | None => {
                mechanisms.extend(MAIN_MECHANISMS);
                mechanisms.push(C_DIRECT);
            }
        }
    }

    // A sweep of work measures dispatch's share against the direct call, whatever else was named.
    if arguments.sweep == Some(SweepParameter::Work) {
        mechanisms.push(C_DIRECT);
    }
    mechanisms.into_iter().unique().collect()
}

/// Returns a plan for each workload that some mechanism can run. There is at least one, or else the error says why not.
fn plan_workloads(
    arguments: &MeasureArguments,
    last_cache_bytes: u64,
) -> Result<Vec<ScenarioPlan<BuiltinRivals>>, String> {
    let workload = arguments.workload();
    let mechanisms = chosen_mechanisms(arguments);
    check_flags(&workload)?;

    let mut plans = Vec::new();
    if let Some(parameter) = arguments.sweep {
        if parameter == SweepParameter::Types && workload.shares.is_some() {
            return Err("--shares fixes the number of types, so it can't go with --sweep types".into());
        }
        let series_name = format!("{}-{parameter}", ScenarioName::Custom);
        let steps = sweep::plan_steps(parameter, workload, arguments.is_given(parameter), last_cache_bytes);
        for (value, step_workload) in steps {
            let plan = check_and_plan(&series_name, step_workload, &mechanisms)?;
            plans.push(plan.into_sweep_step(parameter, value));
        }
    } else {
        plans.push(check_and_plan(&ScenarioName::Custom.to_string(), workload, &mechanisms)?);
    }

    let has_rivals = |plan: &ScenarioPlan<BuiltinRivals>| !plan.scenario.rivals.is_empty();
    if !plans.iter().any(has_rivals) {
        return Err(plans.first().map(why_mechanisms_were_skipped).unwrap_or_default());
    }
    plans.retain(has_rivals);
    Ok(plans)
}

/// Returns the plan for one workload, unless its flags contradict each other, or its spacing doesn't suit a mechanism.
fn check_and_plan(
    name: &str,
    workload: Workload,
    mechanisms: &[&str],
) -> Result<ScenarioPlan<BuiltinRivals>, String> {
    check_flags(&workload)?;
    for mechanism in mechanisms {
        check_spacing(Mechanism::named(mechanism), &workload)?;
    }
    Ok(ScenarioPlan::loggers(name, workload, mechanisms))
}

fn why_mechanisms_were_skipped(plan: &ScenarioPlan<BuiltinRivals>) -> String {
    let skipped = plan.scenario.skipped.iter();
    skipped.map(|rival| format!("{} can't run this workload: {}", rival.name, rival.reason)).join("; ")
}
