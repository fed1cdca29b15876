//! The summaries of a run's scenarios, to be looked up by the names that the claims and the plots know.
//!
//! A run may lack any scenario, since it may have been quick or filtered, or its machine may lack a tool. So a lookup
//! returns either a summary or the reason that there is none. `claims/facts.rs` adds lookups of what isn't timed.

use std::ops::Deref;

use vtable_core::Context;
use vtable_race::data::Heat;
use vtable_race::judge::Raced;
use vtable_timing::data::{Mechanics, Scenario, Style, step_name};
use vtable_timing::judge::{Lack, Summary, Timings};

use crate::suite::data::{Case, Catalogue, Custom, StudyRun};

/// All that one run of the main job, `measure` or `study` can show. It dereferences to its `timings`.
pub struct Evidence<'a> {
    /// A summary of each scenario, and the result of the timer's self-check. The studies' scenarios come last.
    pub timings: Timings<'a>,
    /// A description of each of the Logger's mechanisms. The list is empty for `study`.
    pub mechanisms: &'a [Mechanics],
    /// The studies' scenarios as they were stored, with the builds, counts and heap sizes that a summary lacks.
    study_heats: &'a [Heat],
    /// The main job's data, which also has the layout survey and the traces. It is `None` for `measure` and `study`.
    // RENAME: main_job
    pub catalogue: Option<&'a Catalogue>,
}

impl<'a> Deref for Evidence<'a> {
    type Target = Timings<'a>;

    fn deref(&self) -> &Self::Target {
        &self.timings
    }
}

impl<'a> Evidence<'a> {
    pub fn of_main_job(context: Context<'a>, run: &'a Catalogue) -> Self {
        let built_in = run.scenarios.iter().map(|scenario| Summary::of(scenario, context.machine));
        let studies = run.studies.iter().map(|heat| heat.summary(context.machine));
        let summaries = built_in.chain(studies).collect();
        Self {
            timings: Timings::new(context, &run.session, summaries, Summary::of),
            mechanisms: &run.mechanisms,
            study_heats: &run.studies,
            catalogue: Some(run),
        }
    }

    pub fn of_measure(context: Context<'a>, run: &'a Custom) -> Self {
        let summaries = run.scenarios.iter().map(|scenario| Summary::of(scenario, context.machine)).collect();
        Self {
            timings: Timings::new(context, &run.session, summaries, Summary::of),
            mechanisms: &run.mechanisms,
            study_heats: &[],
            catalogue: None,
        }
    }

    pub fn of_study(context: Context<'a>, run: &'a StudyRun) -> Self {
        let summaries = run.heats.iter().map(|heat| heat.summary(context.machine)).collect();
        // A study's self-check doesn't wait for a free core, so few of its processes may have had one. It is judged in
        // whichever state of the core more of them met.
        let timings = Timings::new(context, &run.session, summaries, Summary::in_commoner_state);
        Self { timings, mechanisms: &[], study_heats: &run.heats, catalogue: None }
    }

    /// Returns every scenario of the run, as it was stored.
    pub fn scenarios(&self) -> impl Iterator<Item = &'a Scenario> + Clone {
        self.summaries.iter().map(|summary| summary.scenario)
    }

    /// Returns the studies' scenarios, each with its summary.
    // RENAME: study_steps
    pub fn raced(&self) -> Vec<Raced<'_>> {
        Raced::all(self.study_heats, &self.summaries)
    }

    /// Returns the summary of a scenario that isn't a series, unless the run lacks it or has set it aside.
    pub fn scenario(&self, name: Case) -> Result<&Summary<'a>, Lack> {
        let name = name.to_string();
        if let Some(run) = self.catalogue
            && let Some(set_aside) = run.set_aside.iter().find(|skipped| skipped.name == name)
        {
            return Err(Lack::Stated(set_aside.reason.clone()));
        }
        self.named(&name)
    }

    /// Returns the summary of a scenario, unless it is missing or a failed self-check puts its times in doubt.
    // RENAME: trusted_scenario
    pub fn trusted(&self, name: Case) -> Option<&Summary<'a>> {
        self.scenario(name).ok().filter(|summary| summary.doubt.is_none())
    }

    /// Returns the summary of the step at which the parameter of `series` has this value.
    pub fn step(&self, series: Case, value: f64) -> Result<&Summary<'a>, Lack> {
        self.named(&step_name(series, value))
    }

    /// Returns the summaries of all the steps of a series, in ascending order of its parameter.
    pub fn series(&self, name: Case) -> Vec<&Summary<'a>> {
        self.summaries.iter().filter(|summary| name.includes(summary.scenario)).collect()
    }

    /// Returns the description of the mechanism with this name.
    // RENAME: mechanism
    pub fn design(&self, name: &str) -> Option<&'a Mechanics> {
        self.mechanisms.iter().find(|mechanism| mechanism.name == name)
    }

    /// Returns whether `name` is a mechanism that dispatches in one of these styles.
    pub fn has_style(&self, name: &str, styles: &[Style]) -> bool {
        self.design(name).is_some_and(|mechanism| styles.contains(&mechanism.style))
    }
}
