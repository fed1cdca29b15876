//! The main job.

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::answers::{self, Answer};
use super::page::{Page, comparison_table};
use super::verdicts::{claim_rows, selected, verdicts};
use super::{measure, notes, plot, study};
use crate::suite::claims::{self, Judgement, table, tally};
use crate::suite::data::Catalogue;
use crate::suite::judge::Evidence;
use vtable_compare::judge::Side;
use vtable_compare::show::Findings;
use vtable_core::Context;
use vtable_race::show::{LINKS_KEY, figures};
use vtable_report::{About, Document, Filled, Report, paragraphs, processor, wrap};
use vtable_stats::counted;
use vtable_timing::judge::Summary;
use vtable_timing::show::{own_builds, own_code_warnings, while_shared};

pub struct MainJob<'a> {
    run: &'a Catalogue,
    pub evidence: Evidence<'a>,
    pub claims: Vec<Judgement>,
}

impl Report for MainJob<'_> {
    fn about(&self) -> About<'_> {
        let evidence = &self.evidence;
        let (studied, builds) = study::warnings_and_builds(&evidence.raced());
        // A warning on long passes would open every report from a busy machine, so the section on the studies says it.
        let warnings =
            [Vec::from_iter(evidence.sharing(|_| None)), [studied, own_code_warnings(evidence)].concat()];
        evidence.about(
            "What dynamic dispatch costs",
            warnings,
            [builds, own_builds(evidence.context.build)].concat(),
        )
    }

    fn text(&self, all_claims: bool) -> String {
        let conditions =
            paragraphs([processor(self.evidence.context.machine)].into_iter().chain(self.evidence.check()));
        let blocks = match (&self.run.filter, all_claims) {
            (None, true) => [selected(&self.claims, true), vec![conditions], self.summary()],
            (None, false) => [Vec::new(), vec![conditions], self.summary()],
            (Some(_), _) => [vec![conditions], self.scenarios(), selected(&self.claims, true)],
        };
        blocks.concat().join("\n\n")
    }

    fn json(&self) -> Value {
        let answers = answers::of(&self.evidence).into_iter().map(|answer| answer.text());
        let notes = notes::of(&self.evidence.summaries.iter().collect_vec());
        self.evidence.json(
            answers.collect(),
            notes,
            claim_rows(self.claims.iter().filter(|judged| judged.selected)),
        )
    }

    fn sheets(&self) -> Vec<Filled> {
        self.evidence.sheets(claim_rows(&self.claims))
    }

    fn page(&self, out: &mut Document) -> Result<()> {
        let Self { evidence, claims, .. } = self;
        Page { evidence, claims, plots: plot::of_main_job(evidence, claims)? }.main_job(out);
        Ok(())
    }

    fn ends_with_its_answer(&self) -> bool {
        false
    }
}

impl Findings for MainJob<'_> {
    fn side(&self) -> Side<'_> {
        Side {
            verdicts: verdicts(&self.claims),
            is_quick: self.run.quick,
            ..Side::new(&self.evidence, Vec::new())
        }
    }
}

impl<'a> MainJob<'a> {
    pub fn of(context: Context<'a>, run: &'a Catalogue) -> Self {
        let evidence = Evidence::of_main_job(context, run);
        Self { run, claims: claims::of_main_job(&evidence, run.filter.as_deref()), evidence }
    }

    /// A whole run, on one screen.
    fn summary(&self) -> Vec<String> {
        let (claims, answers) =
            (&self.claims, answers::of(&self.evidence).iter().map(Answer::for_terminal).join("\n\n"));
        let verdicts =
            format!("Of {}, {}. --claims lists them.", counted(claims.len(), "common claim"), tally(claims));
        let designs = vtable_report::table(&comparison_table(&table::rows(&self.evidence), |_| None));
        [answers, designs, wrap("", &verdicts)].into_iter().filter(|block| !block.is_empty()).collect()
    }

    fn scenarios(&self) -> Vec<String> {
        let steps = self.evidence.summaries.iter().collect_vec();
        let scenario = |step: &&Summary| {
            let heading = wrap("", &format!("{}: {}", step.scenario.name, step.scenario.setting()));
            let figures = if step.is_linked { figures } else { measure::scenario };
            let figures = (!step.rivals.is_empty()).then(|| vtable_report::table(&figures(step)));
            let shared = while_shared(step, self.evidence.context.machine).map(|note| wrap("", &note));
            [heading].into_iter().chain(figures).chain(shared).join("\n")
        };
        let timed = steps.iter().filter(|step| step.processes > 0).unique_by(|step| step.is_linked);
        let keys = timed.map(|step| if step.is_linked { LINKS_KEY } else { measure::KEY });
        let notes = paragraphs(keys.map(String::from).chain(notes::of(&steps)));
        steps.iter().map(scenario).chain((!notes.is_empty()).then_some(notes)).collect()
    }
}
