//! The report of the main job.
//!
//! On the terminal, a whole run is summed up by its answers and its guide. A run with a filter shows the table of each
//! scenario that it ran, and the claims that it was asked about. The page always has everything.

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
use vtable_timing::judge::{ScenarioSummary, SelfCheck};
use vtable_timing::show::{TimingsJson, builtin_code_warnings, builtin_compiler_facts, shared_core_note};

use super::answers::{OpeningAnswer, opening_answers};
use super::notes::notes_on;
use super::page::{ReportPage, comparison_table};
use super::verdicts::{all_claim_rows, list_selected_claims, selected_claim_rows, verdicts_by_id};
use super::{guide, measure, plot, study};
use crate::suite::claims::{self, Judgement, tally};
use crate::suite::data::MainJobData;
use crate::suite::judge::{Evidence, layout_cases};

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

    /// Returns the blocks of text that sum up a whole run: the comparison table, the answers, the guide and the
    /// claims' tally. The answers come late, so that they are still on the screen when the run ends.
    fn summary_blocks(&self) -> Vec<String> {
        let answers = opening_answers(&self.evidence).iter().map(OpeningAnswer::for_terminal).join("\n\n");

        let rows = claims::table::rows(&self.evidence);
        let comparison = render_table(&comparison_table(&rows, |_| None));

        let claim_count = count_with_noun(self.claims.len(), "common claim");
        let verdicts = wrap("", &format!("Of {claim_count}, {}. --claims lists them.", tally(&self.claims)));

        let guide = guide::guide_from(&self.evidence);
        let choices = if guide.is_empty() { String::new() } else { guide::for_terminal(&guide) };

        [comparison, answers, choices, verdicts].into_iter().filter(|block| !block.is_empty()).collect()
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

/// Warns if the answer on layouts rests on a loop of the Logger that was timed in only one order.
fn one_loop_order_warning(evidence: &Evidence) -> Option<String> {
    let cases = layout_cases(evidence);
    let mut of_logger = cases.0.iter().filter(|case| case.summary.scenario.workload.is_some());
    of_logger.any(|case| case.in_early_twin.is_none()).then(|| {
        "This run timed most loops in only one order of their instructions, and the other order can reverse a \
         verdict. Take the run again before you cite which layout is faster."
            .into()
    })
}

impl Report for MainJobReport<'_> {
    fn describe_run(&self) -> RunDescription<'_> {
        let evidence = &self.evidence;
        let study_steps = evidence.study_steps();

        // There is no warning here on passes that were too long to wait for a free core. It would open every report
        // from a busy machine, so the section on the studies says it instead.
        let sharing_warning = evidence.sharing_warning(|_| None);
        let mut other_warnings =
            [study::study_warnings(&study_steps), builtin_code_warnings(evidence)].concat();
        other_warnings.extend(one_loop_order_warning(evidence));

        let builds =
            [study::study_builds(&study_steps), builtin_compiler_facts(evidence.context.build)].concat();
        evidence.describe_run("What dynamic dispatch costs", sharing_warning, other_warnings, builds)
    }

    fn text(&self, all_claims: bool) -> String {
        let mut conditions = vec![describe_processor(self.evidence.context.machine)];
        let mut blocks = Vec::new();
        if self.run.filter.is_some() {
            conditions.extend(self.evidence.selfcheck_sentence());
            blocks.push(wrap_paragraphs(conditions));
            blocks.extend(self.scenario_blocks());
            blocks.extend(list_selected_claims(&self.claims, true));
        } else {
            if all_claims {
                blocks.extend(list_selected_claims(&self.claims, true));
            }
            // The page has the self-check's figures, and a failure gives a warning.
            if self.evidence.selfcheck.as_ref().is_some_and(SelfCheck::passed) {
                conditions.push("The timer passed its self-check.".into());
            }
            blocks.push(wrap_paragraphs(conditions));
            blocks.extend(self.summary_blocks());
        }
        blocks.join("\n\n")
    }

    fn json(&self) -> Value {
        let mut conclusions =
            opening_answers(&self.evidence).iter().map(OpeningAnswer::as_paragraph).collect_vec();
        conclusions.extend(guide::as_paragraphs(&guide::guide_from(&self.evidence)));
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
