//! The main job.

use anyhow::Result;
use itertools::Itertools;

use super::arguments::Run;
use super::{Misuse, publish, values};
use crate::analysis::{Findings, claims};
use crate::record::Scope;
use crate::report::folder::{Folder, RUN_FILES};
use crate::report::text;
use crate::suite::{Plan, catalogue};
use crate::{platform, suite};

pub fn run(arguments: Run) -> Result<String> {
    let machine = platform::machine();
    let filter = arguments.filter.as_deref().map(values::name).filter(|filter| !filter.is_empty());
    let wanted = filter.as_deref().unwrap_or_default();
    let claims = claims::all().filter(|claim| claim.id.contains(wanted)).collect_vec();
    let (plans, others): (Vec<_>, Vec<_>) =
        catalogue::plans(&machine, arguments.quick).into_iter().partition(|plan| {
            plan.scenario.name.contains(wanted) || claims.iter().any(|claim| claim.uses(&plan.scenario))
        });
    if plans.is_empty() && claims.is_empty() {
        return Err(nothing_matches(wanted, &others).into());
    }
    if arguments.list {
        let scenarios = plans
            .iter()
            .map(|plan| format!("scenario {}: {}", plan.scenario.name, plan.scenario.description));
        let claims = claims.iter().map(|claim| format!("claim {}: {}", claim.id, claim.statement));
        return Ok(scenarios.chain(claims).join("\n"));
    }

    let folder = Folder::prepare(&arguments.out, RUN_FILES)?;
    let scope = Scope::Catalogue { quick: arguments.quick, filter };
    let record = suite::run(plans, scope, machine, arguments.seed.value)?;
    publish(&Findings::of(&record), Some(folder))
}

fn nothing_matches(filter: &str, plans: &[Plan]) -> Misuse {
    let scenarios = plans.iter().map(|plan| plan.scenario.series_or_name()).unique().join(", ");
    Misuse(format!(
        "`{filter}` is no command, and no part of a scenario's name or a claim's id\n{}\n{}",
        text::wrap("scenarios: ", &scenarios),
        text::wrap("claims: ", &claims::all().map(|claim| claim.id).join(", ")),
    ))
}
