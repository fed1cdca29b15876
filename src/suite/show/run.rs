//! The report of the main job.
//!
//! On the terminal, a whole run is summed up on one screen. A run with a filter shows the table of each scenario that
//! it ran, and the claims that it was asked about. The page always has everything.

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;
use vtable_compare::judge::ComparedRun;
use vtable_compare::show::ComparableReport;
use vtable_core::RecordContext;
use vtable_race::show::{FIGURES_KEY, figures_table};
use vtable_report::{
    Document, FilledSheet, Report, RunDescription, describe_processor, render_table, to_json, wrap,
    wrap_paragraphs,
};
use vtable_stats::count_with_noun;
use vtable_timing::judge::ScenarioSummary;
use vtable_timing::show::{TimingsJson, builtin_code_warnings, builtin_compiler_facts, shared_core_note};

use super::answers::{OpeningAnswer, opening_answers};
use super::notes::notes_on;
use super::page::{ReportPage, comparison_table};
use super::verdicts::{all_claim_rows, list_selected_claims, selected_claim_rows, verdicts_by_id};
use super::{measure, plot, study};
use crate::suite::claims::{self, Judgement, tally};
use crate::suite::data::MainJobData;
use crate::suite::judge::Evidence;

/// What a run of the main job found.
pub struct MainJobReport<'a> {
    run: &'a MainJobData,
    pub evidence: Evidence<'a>,
    /// Every claim, including any that the run's filter left out.
    pub claims: Vec<Judgement>,
}

impl<'a> MainJobReport<'a> {
    /// Judges `run`.
    pub fn new(context: RecordContext<'a>, run: &'a MainJobData) -> Self {
        let evidence = Evidence::of_main_job(context, run);
        let claims = claims::judge_main_job(&evidence, run.filter.as_deref());
        Self { run, evidence, claims }
    }

    /// Returns the blocks of text that sum up a whole run: the answers, the comparison table and the claims' tally.
    fn summary_blocks(&self) -> Vec<String> {
        let answers = opening_answers(&self.evidence).iter().map(OpeningAnswer::for_terminal).join("\n\n");

        let rows = claims::table::rows(&self.evidence);
        let comparison = render_table(&comparison_table(&rows, |_| None));

        let claim_count = count_with_noun(self.claims.len(), "common claim");
        let verdicts = wrap("", &format!("Of {claim_count}, {}. --claims lists them.", tally(&self.claims)));

        [answers, comparison, verdicts].into_iter().filter(|block| !block.is_empty()).collect()
    }

    /// Returns a block of text for each scenario, and one more for the small print on them all.
    fn scenario_blocks(&self) -> Vec<String> {
        let summaries = self.evidence.summaries.iter().collect_vec();
        let mut blocks = summaries.iter().map(|summary| self.scenario_block(summary)).collect_vec();

        let timed = summaries.iter().filter(|summary| summary.process_count > 0);
        let legends = timed
            .map(|summary| if summary.is_over_link_orders { FIGURES_KEY } else { measure::TABLE_LEGEND });
        let small_print = wrap_paragraphs(legends.unique().map(String::from).chain(notes_on(&summaries)));
        if !small_print.is_empty() {
            blocks.push(small_print);
        }
        blocks
    }

    fn scenario_block(&self, summary: &ScenarioSummary) -> String {
        let mut lines =
            vec![wrap("", &format!("{}: {}", summary.scenario.name, summary.scenario.describe_setting()))];
        if !summary.rivals.is_empty() {
            // A study is timed in many link orders, as a race is, and so has a race's table.
            let times = if summary.is_over_link_orders {
                figures_table(summary)
            } else {
                measure::scenario_table(summary)
            };
            lines.push(render_table(&times));
        }
        if let Some(note) = shared_core_note(summary, self.evidence.context.machine) {
            lines.push(wrap("", &note));
        }
        lines.join("\n")
    }
}

impl Report for MainJobReport<'_> {
    fn describe_run(&self) -> RunDescription<'_> {
        let evidence = &self.evidence;
        let study_steps = evidence.study_steps();

        // There is no warning here on passes that were too long to wait for a free core. It would open every report
        // from a busy machine, so the section on the studies says it instead.
        let sharing_warning = evidence.sharing_warning(|_| None);
        let other_warnings = [study::study_warnings(&study_steps), builtin_code_warnings(evidence)].concat();

        let builds =
            [study::study_builds(&study_steps), builtin_compiler_facts(evidence.context.build)].concat();
        evidence.describe_run("What dynamic dispatch costs", sharing_warning, other_warnings, builds)
    }

    fn text(&self, all_claims: bool) -> String {
        let mut conditions = vec![describe_processor(self.evidence.context.machine)];
        conditions.extend(self.evidence.selfcheck_sentence());

        let mut blocks = Vec::new();
        if self.run.filter.is_some() {
            blocks.push(wrap_paragraphs(conditions));
            blocks.extend(self.scenario_blocks());
            blocks.extend(list_selected_claims(&self.claims, true));
        } else {
            if all_claims {
                blocks.extend(list_selected_claims(&self.claims, true));
            }
            blocks.push(wrap_paragraphs(conditions));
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

    fn sheets(&self) -> Vec<FilledSheet> {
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

impl ComparableReport for MainJobReport<'_> {
    fn to_compared_run(&self) -> ComparedRun<'_> {
        let no_flags = Vec::new();
        ComparedRun {
            verdicts: verdicts_by_id(&self.claims),
            is_quick: self.run.quick,
            ..ComparedRun::new(&self.evidence, no_flags)
        }
    }
}
