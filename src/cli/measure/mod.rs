//! `measure`: one workload of the user's own, or a sweep of them.

use anyhow::{Result, anyhow};
use itertools::Itertools;

use super::Misuse;
use super::arguments::{Form, Measure};
use super::output::Output;
use crate::record::Data;
use crate::suite::collect::{self, sweep};
use crate::suite::data::Case;
use vtable_timing::data::{C_DIRECT, C_PAIR, CORE, Parameter, Workload, check_flags};
use vtable_timing::logger::{Mechanism, check_spacing};
use vtable_timing::schedule::{Builtin, Effort, Plan};
use vtable_timing::show::TIMED_SHEETS;

pub fn measure(arguments: Measure, typed: String) -> Result<String> {
    let mut machine = vtable_system::machine();
    let cache_bytes = machine.last_cache_bytes();
    let plans = plans(&arguments, cache_bytes).map_err(Misuse)?;
    // A sweep goes as far as memory lets it, and says where it stopped.
    plans[0]
        .check_memory(vtable_system::available_memory(), cache_bytes)
        .map_err(|reason| anyhow!("{reason}: use fewer objects, handles or mechanisms"))?;
    let timed = |plan: Plan<Builtin>| {
        let effort = Effort::least_for(&plan, cache_bytes);
        plan.timed(effort)
    };

    let (output, seed) = (
        Output::new(arguments.out.as_deref(), TIMED_SHEETS, Form::json_if(arguments.json))?,
        arguments.seed.value,
    );
    let data = collect::measure(plans.into_iter().map(timed).collect(), &mut machine, seed)?;
    output.publish_new(typed, machine, seed, Data::Measure(data))
}

fn mechanisms(arguments: &Measure) -> Vec<&'static str> {
    let (usual, floor): (&[_], _) = match arguments.sweep {
        // Their last steps are large, and slow to build.
        Some(Parameter::Objects | Parameter::Handles) => (&C_PAIR, false),
        // Dispatch's share is measured against the direct call, whatever else was named.
        Some(Parameter::Work) => (&CORE, true),
        Some(Parameter::Types) | None => (&CORE, arguments.mechanisms.is_empty()),
    };
    let named = if arguments.mechanisms.is_empty() { usual } else { &arguments.mechanisms };
    named.iter().copied().chain(floor.then_some(C_DIRECT)).unique().collect()
}

/// At least one plan, or the reason that there is none.
fn plans(arguments: &Measure, cache_bytes: u64) -> Result<Vec<Plan<Builtin>>, String> {
    let (workload, mechanisms) = (arguments.workload(), mechanisms(arguments));
    check_flags(&workload)?;
    let plans = match arguments.sweep {
        Some(Parameter::Types) if workload.shares.is_some() => {
            return Err("--shares fixes the number of types, so it can't go with --sweep types".into());
        }
        None => vec![checked_plan(&Case::Custom.to_string(), workload, &mechanisms)?],
        Some(parameter) => {
            let series = format!("{}-{parameter}", Case::Custom);
            let plan = |(value, step)| {
                checked_plan(&series, step, &mechanisms).map(|plan| plan.step(parameter, value))
            };
            sweep::steps(parameter, workload, arguments.gives(parameter), cache_bytes)
                .into_iter()
                .map(plan)
                .try_collect()?
        }
    };
    let (able, unable): (Vec<_>, Vec<_>) =
        plans.into_iter().partition(|plan| !plan.scenario.rivals.is_empty());
    if able.is_empty() {
        let skipped = unable.iter().take(1).flat_map(|plan| &plan.scenario.skipped);
        return Err(skipped
            .map(|each| format!("{} can't run this workload: {}", each.name, each.reason))
            .join("; "));
    }
    Ok(able)
}

fn checked_plan(name: &str, workload: Workload, mechanisms: &[&str]) -> Result<Plan<Builtin>, String> {
    check_flags(&workload)?;
    mechanisms.iter().try_for_each(|name| check_spacing(Mechanism::named(name), &workload))?;
    Ok(Plan::loggers(name, workload, mechanisms))
}

#[cfg(test)]
mod tests;
