//! The page of the main job, section by section. `measure` and `study` use some of those too.

mod advice;
mod claims;
mod exhibits;
mod opening;
mod scenarios;
mod studies;

use super::plot::Section;
use crate::output::plot::Plot;
use crate::output::{Document, conditions};
use crate::suite::claims::Judgement;
use crate::suite::judge::{Evidence, Studied};
use crate::timing::data::Mechanics;
pub use opening::comparison_table;
pub use studies::{LEARNING, conclusions};

pub struct Page<'a> {
    pub evidence: &'a Evidence<'a>,
    pub claims: &'a [Judgement],
    pub plots: Vec<(Section, Plot)>,
}

impl Page<'_> {
    pub fn main_job(&self, out: &mut Document) {
        let studies = Studied::all(self.evidence);
        self.name_mechanisms(out);
        self.opening(out);
        conditions(self.evidence.context, out);
        self.comparison(out);
        self.advice(out, &studies);
        self.studies(&studies, out);
        advice::your_own_program(out);
        self.claims(out);
        self.exhibits(out);
        self.scenarios_and_method(out);
    }

    fn plots_of(&self, wanted: Section) -> impl Iterator<Item = &Plot> {
        self.plots.iter().filter(move |(section, _)| *section == wanted).map(|(_, plot)| plot)
    }

    pub fn name_mechanisms(&self, out: &mut Document) {
        for Mechanics { name, summary, .. } in self.evidence.mechanisms {
            summary.iter().for_each(|summary| out.define(name, &format!("{summary}.")));
        }
    }
}
