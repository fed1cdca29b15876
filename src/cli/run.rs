//! The `run` command, or *main job*, which measures the catalogue of scenarios and judges the claims.
//!
//! A scenario is one job at one size. The user's filter chooses scenarios by name, and claims by id. A chosen claim
//! brings with it the scenarios that decide it.

use anyhow::{Result, bail};
use itertools::Itertools;
use vtable_report::{EVIDENCE_FILE, wrap};
use vtable_timing::data::Scenario;
use vtable_timing::schedule::{BuiltinRivals, ScenarioPlan};
use vtable_timing::show::TIMED_SHEETS;

use super::arguments::{DEFAULT_TIMEOUT, RunArguments};
use super::output::ReportPublisher;
use super::{UsageError, values};
use crate::record::RecordData;
use crate::suite::claims::{self, Claim};
use crate::suite::collect::studies::{StudyPart, StudyRequest, suite_compilers};
use crate::suite::collect::{self, catalogue};
use crate::suite::data::early_twin_name;

/// Runs or lists the part of the main job that the filter chooses, and returns what to print.
pub fn run(arguments: RunArguments, command_line: String) -> Result<String> {
    let mut machine = vtable_system::describe_machine();
    let mut selection = Selection {
        plans: catalogue::plan_main_job(&machine, arguments.quick),
        study_parts: StudyPart::for_main_job().collect(),
        claims: claims::all().collect(),
    };

    let filter = arguments.filter.as_deref().map(values::normalise_name).filter(|filter| !filter.is_empty());
    if let Some(filter) = &filter {
        selection.narrow(filter)?;
    }
    if arguments.list {
        return Ok(selection.list());
    }

    let output = ReportPublisher::new(Some(&arguments.out), TIMED_SHEETS, arguments.output_flags)?;
    // Only the main job abridges its report, and writes the whole of it to this further file.
    if let Some(folder) = &output.folder {
        folder.check_free(EVIDENCE_FILE)?;
    }

    let seed = arguments.seed.value;
    let studies = StudyRequest {
        parts: selection.study_parts,
        compilers: suite_compilers(),
        pgo: false,
        timeout: DEFAULT_TIMEOUT,
        seed,
    };
    let data = collect::run_main_job(selection.plans, &studies, arguments.quick, filter, &mut machine)?;
    output.publish_new(command_line, machine, seed, RecordData::Run(data.into()))
}

/// What a run is to measure and to judge.
struct Selection {
    /// The plans of the scenarios whose code is built into this program.
    plans: Vec<ScenarioPlan<BuiltinRivals>>,
    /// The variants of the studies, which are compiled during the run. Each has a scenario for each of its sizes.
    study_parts: Vec<StudyPart>,
    claims: Vec<&'static Claim>,
}

impl Selection {
    /// Keeps only what `filter` chooses. If that is nothing, the error lists all that there was to choose from.
    fn narrow(&mut self, filter: &str) -> Result<()> {
        let all_scenarios = self.scenarios();

        self.claims.retain(|claim| claim.id.contains(filter));
        let is_chosen = |scenario: &Scenario| {
            scenario.name.contains(filter) || self.claims.iter().any(|claim| claim.uses(scenario))
        };
        // A verdict needs both orders of a loop, so a scenario brings its early twin with it.
        let twin_names =
            all_scenarios.iter().filter(|scenario| is_chosen(scenario)).map(early_twin_name).collect_vec();
        self.plans.retain(|plan| is_chosen(&plan.scenario) || twin_names.contains(&plan.scenario.name));
        // A claim speaks of all the sizes of a variant, so they run together.
        self.study_parts.retain(|part| scenarios_of_study(part).iter().any(is_chosen));

        if self.plans.is_empty() && self.study_parts.is_empty() && self.claims.is_empty() {
            bail!(nothing_matches(filter, &all_scenarios));
        }
        Ok(())
    }

    fn scenarios(&self) -> Vec<Scenario> {
        let built_in = self.plans.iter().map(|plan| plan.scenario.clone());
        built_in.chain(self.study_parts.iter().flat_map(scenarios_of_study)).collect()
    }

    /// Returns the text of `--list`, with a line for each scenario and for each claim.
    fn list(&self) -> String {
        let mut lines = Vec::new();
        for scenario in self.scenarios() {
            lines.push(format!("scenario {}: {}", scenario.name, scenario.description));
        }
        for claim in &self.claims {
            lines.push(format!("claim {}: {}", claim.id, claim.statement));
        }
        lines.join("\n")
    }
}

/// Returns the scenarios of one variant of a study. They come from a quick run's plans, for which nothing is built.
fn scenarios_of_study(part: &StudyPart) -> Vec<Scenario> {
    part.quick_run_plans().into_iter().map(|plan| plan.scenario).collect()
}

/// Returns the error for a filter that chooses nothing. It may be a mistyped command, since `run` is the default.
fn nothing_matches(filter: &str, all_scenarios: &[Scenario]) -> UsageError {
    let scenario_names = all_scenarios.iter().map(Scenario::series_or_name).unique().join(", ");
    let claim_ids = claims::all().map(|claim| claim.id).join(", ");
    UsageError(format!(
        "`{filter}` isn't a command, and matches no scenario or claim\n{}\n{}",
        wrap("scenarios: ", &scenario_names),
        wrap("claims: ", &claim_ids),
    ))
}
