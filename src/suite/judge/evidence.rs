//! A run's scenarios, by the names that the claims and the plots know them by.

use std::ops::Deref;

use crate::suite::data::{Case, Catalogue, Custom, StudyRun};
use vtable_core::Context;
use vtable_race::data::Heat;
use vtable_race::judge::Raced;
use vtable_timing::data::{Mechanics, Scenario, Style, step_name};
use vtable_timing::judge::{Lack, Summary, Timings};

pub struct Evidence<'a> {
    /// The studies' scenarios come last.
    pub timings: Timings<'a>,
    pub mechanisms: &'a [Mechanics],
    heats: &'a [Heat],
    /// `None` for `measure` and `study`.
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
        let loggers = run.scenarios.iter().map(|scenario| Summary::of(scenario, context.machine));
        let summaries = loggers.chain(run.studies.iter().map(|heat| heat.summary(context.machine))).collect();
        let timings = Timings::new(context, &run.session, summaries, Summary::of);
        Self { timings, mechanisms: &run.mechanisms, heats: &run.studies, catalogue: Some(run) }
    }

    pub fn of_measure(context: Context<'a>, Custom { session, mechanisms, scenarios }: &'a Custom) -> Self {
        let summaries = scenarios.iter().map(|scenario| Summary::of(scenario, context.machine)).collect();
        Self {
            timings: Timings::new(context, session, summaries, Summary::of),
            mechanisms,
            heats: &[],
            catalogue: None,
        }
    }

    pub fn of_study(context: Context<'a>, StudyRun { session, heats }: &'a StudyRun) -> Self {
        let summaries = heats.iter().map(|heat| heat.summary(context.machine)).collect();
        let timings = Timings::new(context, session, summaries, Summary::in_commoner_state);
        Self { timings, mechanisms: &[], heats, catalogue: None }
    }

    pub fn scenarios(&self) -> impl Iterator<Item = &'a Scenario> + Clone {
        self.summaries.iter().map(|summary| summary.scenario)
    }

    /// Those of the studies.
    pub fn raced(&self) -> Vec<Raced<'_>> {
        Raced::all(self.heats, &self.summaries)
    }

    pub fn scenario(&self, case: Case) -> Result<&Summary<'a>, Lack> {
        let name = case.to_string();
        match self.catalogue.iter().flat_map(|run| &run.set_aside).find(|each| each.name == name) {
            Some(aside) => Err(aside.reason.clone().into()),
            None => self.named(&name),
        }
    }

    /// Nothing is said of a scenario whose timer is in doubt.
    pub fn trusted(&self, case: Case) -> Option<&Summary<'a>> {
        self.scenario(case).ok().filter(|summary| summary.doubt.is_none())
    }

    pub fn step(&self, series: Case, value: f64) -> Result<&Summary<'a>, Lack> {
        self.named(&step_name(series, value))
    }

    /// The steps of a sweep, in order.
    pub fn series(&self, case: Case) -> Vec<&Summary<'a>> {
        self.summaries.iter().filter(|summary| case.includes(summary.scenario)).collect()
    }

    pub fn design(&self, mechanism: &str) -> Option<&'a Mechanics> {
        self.mechanisms.iter().find(|design| design.name == mechanism)
    }

    pub fn has_style(&self, mechanism: &str, styles: &[Style]) -> bool {
        self.design(mechanism).is_some_and(|design| styles.contains(&design.style))
    }
}
