//! The main job.

use anyhow::Result;
use itertools::Itertools;

use super::arguments::{Run, USUAL_TIMEOUT};
use super::output::Output;
use super::{Misuse, values};
use crate::record::Data;
use crate::suite::claims;
use crate::suite::collect::studies::{Part, Studies, own_compilers};
use crate::suite::collect::{self, catalogue};
use vtable_report::{EVIDENCE, wrap};
use vtable_timing::data::Scenario;
use vtable_timing::show::TIMED_SHEETS;

pub fn run(arguments: Run, typed: String) -> Result<String> {
    let mut machine = vtable_system::machine();
    let filter = arguments.filter.as_deref().map(values::name).filter(|filter| !filter.is_empty());
    let wanted = filter.as_deref().unwrap_or_default();
    let claims = claims::all().filter(|claim| claim.id.contains(wanted)).collect_vec();
    let is_wanted = |scenario: &Scenario| {
        scenario.name.contains(wanted) || claims.iter().any(|claim| claim.uses(scenario))
    };
    let scenarios_of = |part: &Part| part.left_out().into_iter().map(|plan| plan.scenario);
    let (plans, others): (Vec<_>, Vec<_>) =
        catalogue::plans(&machine, arguments.quick).into_iter().partition(|plan| is_wanted(&plan.scenario));
    // A claim speaks of all the sizes of a variant, so they run together.
    let (parts, other_parts): (Vec<_>, Vec<_>) =
        Part::of_main_job().partition(|part| scenarios_of(part).any(|each| is_wanted(&each)));
    if plans.is_empty() && parts.is_empty() && claims.is_empty() {
        let all =
            others.into_iter().map(|plan| plan.scenario).chain(other_parts.iter().flat_map(scenarios_of));
        return Err(nothing_matches(wanted, &all.collect_vec()).into());
    }
    if arguments.list {
        let scenarios =
            plans.into_iter().map(|plan| plan.scenario).chain(parts.iter().flat_map(scenarios_of));
        let scenarios =
            scenarios.map(|scenario| format!("scenario {}: {}", scenario.name, scenario.description));
        let claims = claims.iter().map(|claim| format!("claim {}: {}", claim.id, claim.statement));
        return Ok(scenarios.chain(claims).join("\n"));
    }

    let (output, seed) =
        (Output::new(Some(&arguments.out), TIMED_SHEETS, arguments.form)?, arguments.seed.value);
    output.folder.iter().try_for_each(|folder| folder.check_free(EVIDENCE))?;
    let studies = Studies { parts, compilers: own_compilers(), pgo: false, timeout: USUAL_TIMEOUT, seed };
    let data = collect::main_job(plans, &studies, (arguments.quick, filter), &mut machine)?;
    output.publish_new(typed, machine, seed, Data::Run(data.into()))
}

fn nothing_matches(filter: &str, scenarios: &[Scenario]) -> Misuse {
    let scenarios = scenarios.iter().map(Scenario::series_or_name).unique().join(", ");
    Misuse(format!(
        "`{filter}` is no command, and no part of a scenario's name or a claim's id\n{}\n{}",
        wrap("scenarios: ", &scenarios),
        wrap("claims: ", &claims::all().map(|claim| claim.id).join(", ")),
    ))
}
