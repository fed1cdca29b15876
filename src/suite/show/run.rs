//! The report of the main job.
//!
//! On the terminal, a whole run is summed up on one screen. A run with a filter shows the table of each scenario that
//! it ran, and the claims that it was asked about. The page always has everything.

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;
use vtable_compare::judge::Side;
use vtable_compare::show::Findings;
use vtable_core::Context;
use vtable_race::show::{LINKS_KEY, figures};
use vtable_report::{About, Document, Filled, Report, paragraphs, processor, table, to_json, wrap};
use vtable_stats::counted;
use vtable_timing::judge::Summary;
use vtable_timing::show::{TimingsJson, own_builds, own_code_warnings, while_shared};

use super::answers::{OpeningAnswer, opening_answers};
use super::notes::notes_on;
use super::page::{ReportPage, comparison_table};
use super::verdicts::{all_claim_rows, list_selected_claims, selected_claim_rows, verdicts_by_id};
use super::{measure, plot, study};
use crate::suite::claims::{self, Judgement, tally};
use crate::suite::data::Catalogue;
use crate::suite::judge::Evidence;

/// What a run of the main job found.
// RENAME: MainJobReport
pub struct MainJob<'a> {
    run: &'a Catalogue,
    pub evidence: Evidence<'a>,
    /// Every claim, including any that the run's filter left out.
    pub claims: Vec<Judgement>,
}

impl<'a> MainJob<'a> {
    /// Judges `run`.
    // RENAME: new
    pub fn of(context: Context<'a>, run: &'a Catalogue) -> Self {
        let evidence = Evidence::of_main_job(context, run);
        let claims = claims::of_main_job(&evidence, run.filter.as_deref());
        Self { run, evidence, claims }
    }

    /// Returns the blocks of text that sum up a whole run: the answers, the comparison table and the claims' tally.
    fn summary_blocks(&self) -> Vec<String> {
        let answers = opening_answers(&self.evidence).iter().map(OpeningAnswer::for_terminal).join("\n\n");

        let rows = claims::table::rows(&self.evidence);
        let comparison = table(&comparison_table(&rows, |_| None));

        let claim_count = counted(self.claims.len(), "common claim");
        let verdicts = wrap("", &format!("Of {claim_count}, {}. --claims lists them.", tally(&self.claims)));

        [answers, comparison, verdicts].into_iter().filter(|block| !block.is_empty()).collect()
    }

    /// Returns a block of text for each scenario, and one more for the small print on them all.
    fn scenario_blocks(&self) -> Vec<String> {
        let summaries = self.evidence.summaries.iter().collect_vec();
        let mut blocks = summaries.iter().map(|summary| self.scenario_block(summary)).collect_vec();

        let timed = summaries.iter().filter(|summary| summary.processes > 0);
        let legends = timed.map(|summary| if summary.is_linked { LINKS_KEY } else { measure::TABLE_LEGEND });
        let small_print = paragraphs(legends.unique().map(String::from).chain(notes_on(&summaries)));
        if !small_print.is_empty() {
            blocks.push(small_print);
        }
        blocks
    }

    fn scenario_block(&self, summary: &Summary) -> String {
        let mut lines = vec![wrap("", &format!("{}: {}", summary.scenario.name, summary.scenario.setting()))];
        if !summary.rivals.is_empty() {
            // A study is timed in many link orders, as a race is, and so has a race's table.
            let times = if summary.is_linked { figures(summary) } else { measure::scenario_table(summary) };
            lines.push(table(&times));
        }
        if let Some(note) = while_shared(summary, self.evidence.context.machine) {
            lines.push(wrap("", &note));
        }
        lines.join("\n")
    }
}

impl Report for MainJob<'_> {
    fn about(&self) -> About<'_> {
        let evidence = &self.evidence;
        let study_steps = evidence.raced();

        // There is no warning here on passes that were too long to wait for a free core. It would open every report
        // from a busy machine, so the section on the studies says it instead.
        let sharing_warning = evidence.sharing(|_| None);
        let other_warnings = [study::study_warnings(&study_steps), own_code_warnings(evidence)].concat();

        let builds = [study::study_builds(&study_steps), own_builds(evidence.context.build)].concat();
        evidence.about("What dynamic dispatch costs", sharing_warning, other_warnings, builds)
    }

    fn text(&self, all_claims: bool) -> String {
        let mut conditions = vec![processor(self.evidence.context.machine)];
        conditions.extend(self.evidence.check());

        let mut blocks = Vec::new();
        if self.run.filter.is_some() {
            blocks.push(paragraphs(conditions));
            blocks.extend(self.scenario_blocks());
            blocks.extend(list_selected_claims(&self.claims, true));
        } else {
            if all_claims {
                blocks.extend(list_selected_claims(&self.claims, true));
            }
            blocks.push(paragraphs(conditions));
            blocks.extend(self.summary_blocks());
        }
        blocks.join("\n\n")
    }

    fn json(&self) -> Value {
        let conclusions = opening_answers(&self.evidence).iter().map(OpeningAnswer::as_paragraph).collect();
        let notes = notes_on(&self.evidence.summaries.iter().collect_vec());
        let claims = selected_claim_rows(&self.claims);
        to_json(&TimingsJson::new(&self.evidence, conclusions, notes, claims))
    }

    fn sheets(&self) -> Vec<Filled> {
        self.evidence.sheets(all_claim_rows(&self.claims))
    }

    fn page(&self, out: &mut Document) -> Result<()> {
        let Self { evidence, claims, .. } = self;
        let plots = plot::main_job_plots(evidence, claims)?;
        ReportPage { evidence, claims, plots }.write_main_job(out);
        Ok(())
    }

    fn ends_with_its_answer(&self) -> bool {
        false
    }
}

impl Findings for MainJob<'_> {
    fn side(&self) -> Side<'_> {
        let no_flags = Vec::new();
        Side {
            verdicts: verdicts_by_id(&self.claims),
            is_quick: self.run.quick,
            ..Side::new(&self.evidence, no_flags)
        }
    }
}
