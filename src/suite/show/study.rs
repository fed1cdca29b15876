//! The report of the `study` command.
//!
//! A *study* is a small program that is written in several ways, its *designs*, which are timed against each other as
//! the rivals of a race. A *variant* is one job that all the designs do, and is timed at one or more sizes. A *step*
//! here is one variant at one size. A *claim* is a common belief about dynamic dispatch, on which a run gives a
//! verdict.
//!
//! The terminal has a race's table for each step, then the small print and the claims that the study bears on, and then
//! each variant's bar chart and conclusions. If the `devirtualise` study ran, the text ends with its table of *fates*,
//! which says what each compiler made of a dynamic call. After the `hardening` study, it ends with whether each defence
//! was enforced. The page starts with those, and with the conclusions.

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;
use vtable_compare::judge::ComparedRun;
use vtable_compare::show::ComparableReport;
use vtable_core::RecordContext;
use vtable_race::judge::{JudgedSize, rival_builds};
use vtable_race::show::{
    FIGURES_KEY, caveats, figures_and_method, figures_table, removed_work_warnings, size_flags, size_heading,
};
use vtable_report::{
    Document, FilledSheet, Report, RunDescription, RunFact, Table, render_table, to_json, wrap,
    wrap_paragraphs, write_conditions,
};
use vtable_stats::{format_small_figure, join_with_and};
use vtable_timing::show::{TimingsJson, omission_notes};

use super::conclusions::{BRANCH_PREDICTOR_CAVEAT, VariantConclusion, conclusions_on};
use super::enforcement;
use super::fates::CallFates;
use super::page::ReportPage;
use super::plot;
use super::verdicts::{all_claim_rows, list_selected_claims, selected_claim_rows, verdicts_by_id};
use crate::suite::claims::{self, Judgement};
use crate::suite::data::{StudyData, StudyVariant};
use crate::suite::judge::{Evidence, StudyResults};

const ENFORCEMENT_QUESTION: &str = "Are the defences enforced?";

/// The length of the slowest design's bar on the terminal, in characters.
const LONGEST_BAR: f64 = 14.0;

/// What a run of `study` found.
pub struct StudyReport<'a> {
    evidence: Evidence<'a>,
    /// Every claim. Those that the study bears on are marked as selected.
    claims: Vec<Judgement>,
}

impl<'a> StudyReport<'a> {
    /// Judges `run`.
    pub fn new(context: RecordContext<'a>, run: &'a StudyData) -> Self {
        let evidence = Evidence::of_study(context, run);
        let claims = claims::judge_study(&evidence);
        Self { evidence, claims }
    }

    /// Returns what each variant's tables lack, and the caveats on their figures. A note that several variants share
    /// is given once.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for results in StudyResults::all(&self.evidence) {
            for (_, steps) in &results.variants {
                notes.extend(omission_notes(&steps.iter().map(|step| step.summary).collect_vec()));
                notes.extend(caveats(steps));
            }
        }
        notes.into_iter().unique().collect()
    }

    /// Returns the paragraphs that follow the tables on the terminal.
    fn small_print(&self, steps: &[JudgedSize]) -> Vec<String> {
        let mut small_print = Vec::new();
        // A run has a self-check only if it timed something, and only then are there figures to explain.
        if let Some(selfcheck) = self.evidence.selfcheck_sentence() {
            let all_builds = steps.iter().flat_map(|step| step.race.builds());
            let compilers = join_with_and(all_builds.map(|(_, build)| &build.compiler).unique());
            small_print.push(FIGURES_KEY.into());
            small_print.push(BRANCH_PREDICTOR_CAVEAT.into());
            small_print.push(selfcheck);
            small_print.push(format!("Built by {compilers}."));
        }
        small_print.extend(self.notes());
        small_print
    }
}

impl Report for StudyReport<'_> {
    fn describe_run(&self) -> RunDescription<'_> {
        let steps = self.evidence.study_steps();
        let sharing_warning = self.evidence.sharing_warning(|with_long_passes| {
            Some(format!("In {}", join_with_and(with_long_passes.iter().map(|scenario| &scenario.name))))
        });
        self.evidence.describe_run(
            "Which is faster?",
            sharing_warning,
            study_warnings(&steps),
            study_builds(&steps),
        )
    }

    fn text(&self, all_claims: bool) -> String {
        let evidence = &self.evidence;
        let steps = evidence.study_steps();

        let mut blocks = Vec::new();
        for step in steps.iter().filter(|step| !step.rivals.is_empty()) {
            blocks.push(format!("{}\n{}", wrap("", &size_heading(step)), render_table(&figures_table(step))));
        }
        blocks.push(wrap_paragraphs(self.small_print(&steps)));
        blocks.extend(list_selected_claims(&self.claims, all_claims));

        for results in StudyResults::all(evidence) {
            for (variant, steps) in &results.variants {
                blocks.push(variant_summary(*variant, steps, evidence));
            }
        }
        if let Some(fates) = CallFates::of(evidence) {
            blocks.push(fates.for_terminal());
        }
        if !evidence.enforcement.is_empty() {
            let sentences = enforcement::sentences(evidence.enforcement);
            blocks.push(format!(
                "{ENFORCEMENT_QUESTION}\n{}",
                sentences.iter().map(|each| wrap("- ", each)).join("\n")
            ));
        }
        blocks.join("\n\n")
    }

    fn json(&self) -> Value {
        let mut conclusions = Vec::new();
        for results in StudyResults::all(&self.evidence) {
            for VariantConclusion { setting, sentences } in conclusions_on(&results, &self.evidence) {
                conclusions.push(format!("{setting}: {}", sentences.join(" ")));
            }
        }
        conclusions.extend(enforcement::sentences(self.evidence.enforcement));
        to_json(&TimingsJson::new(
            &self.evidence,
            conclusions,
            self.notes(),
            selected_claim_rows(&self.claims),
        ))
    }

    fn sheets(&self) -> Vec<FilledSheet> {
        self.evidence.sheets(all_claim_rows(&self.claims))
    }

    fn page(&self, out: &mut Document) -> Result<()> {
        let Self { evidence, claims } = self;
        let page = ReportPage { evidence, claims, plots: plot::study_plots(evidence)? };

        if let Some(fates) = CallFates::of(evidence) {
            fates.write(out);
        }
        if !evidence.enforcement.is_empty() {
            out.heading(ENFORCEMENT_QUESTION);
            out.list(enforcement::sentences(evidence.enforcement));
        }
        for results in StudyResults::all(evidence) {
            out.heading(results.study.question());
            page.write_study(&results, out);
        }
        write_conditions(evidence.context, out);

        page.write_selected_claims(out);
        figures_and_method(&evidence.study_steps(), evidence.context.machine, &self.notes(), out);
        Ok(())
    }
}

impl ComparableReport for StudyReport<'_> {
    fn to_compared_run(&self) -> ComparedRun<'_> {
        let flags = size_flags(&self.evidence.study_steps());
        ComparedRun { verdicts: verdicts_by_id(&self.claims), ..ComparedRun::new(&self.evidence, flags) }
    }
}

/// Returns a race's warnings on rivals that did no work, and then one for each reason that some rivals were skipped.
pub fn study_warnings(steps: &[JudgedSize]) -> Vec<String> {
    let skipped = steps.iter().flat_map(|step| &step.scenario.skipped).collect_vec();

    let mut warnings = removed_work_warnings(steps);
    for reason in skipped.iter().map(|rival| &rival.reason).unique() {
        let names = skipped.iter().filter(|rival| rival.reason == *reason).map(|rival| &rival.name);
        warnings.push(format!(
            "There are no figures for {}, since {reason}. For a complete comparison, run again once that is \
             fixed.",
            join_with_and(names.unique())
        ));
    }
    warnings
}

/// Returns a row of the table of the run's conditions for each language. It lists the commands that built the studies,
/// each with its compiler's version.
pub fn study_builds(steps: &[JudgedSize]) -> Vec<RunFact> {
    let all_builds = steps.iter().flat_map(|step| step.race.builds()).map(|(_, build)| build).collect_vec();

    let mut facts = Vec::new();
    for language in all_builds.iter().map(|build| build.language).sorted().dedup() {
        let commands = all_builds
            .iter()
            .filter(|build| build.language == language)
            .unique_by(|build| (&build.command, &build.compiler))
            .map(|build| format!("{}: {}", build.command, build.compiler))
            .join("; ");
        facts.push(RunFact::new(format!("{language} in the studies"), commands));
    }
    facts
}

/// Returns a variant's heading, its bar chart and its conclusions, for the terminal.
fn variant_summary(variant: StudyVariant, steps: &[JudgedSize], evidence: &Evidence) -> String {
    let conclusion = VariantConclusion::new(variant, steps, evidence);
    let mut lines = vec![format!("{} ({variant})", conclusion.setting)];

    let chart = if variant == StudyVariant::PredictorSequence {
        bar_chart_by_size(variant, steps)
    } else {
        bar_chart(variant, steps)
    };
    if !chart.rows.is_empty() {
        lines.push(render_table(&chart));
    }

    lines.extend(conclusion.sentences.iter().map(|sentence| wrap("- ", sentence)));
    lines.join("\n")
}

/// Returns a table of bars, with a row for each rival and a column for each size.
fn bar_chart(variant: StudyVariant, steps: &[JudgedSize]) -> Table {
    let mut header = vec!["cycles for each".to_string()];
    header.extend(steps.iter().map(|step| step.core.label(variant.size_in_words(step.race.size))));

    let mut table = Table::new(header);
    for (name, _) in rival_builds(steps) {
        let mut cells = vec![name.to_string()];
        // Each size has a scale of its own, so that designs can be compared within it.
        cells.extend(steps.iter().map(|step| bar(step, name, slowest_cycles([step]))));
        table.add_row(cells);
    }
    table
}

/// Returns a table of bars on one scale, with a row for each size. That shows where each rival's cost climbs.
fn bar_chart_by_size(variant: StudyVariant, steps: &[JudgedSize]) -> Table {
    let rivals = rival_builds(steps).map(|(name, _)| name).collect_vec();
    let mut table = Table::new(["cycles for each"].into_iter().chain(rivals.iter().copied()));
    for step in steps.iter().filter(|step| !step.rivals.is_empty()) {
        let mut cells = vec![step.core.label(variant.size_in_words(step.race.size))];
        cells.extend(rivals.iter().map(|name| bar(step, name, slowest_cycles(steps))));
        table.add_row(cells);
    }
    table
}

fn slowest_cycles<'a>(steps: impl IntoIterator<Item = &'a JudgedSize<'a>>) -> f64 {
    let timings = steps.into_iter().flat_map(|step| &step.summary.rivals).flat_map(|result| &result.timing);
    timings.map(|timing| timing.cycles.value).fold(0.0, f64::max)
}

/// Draws the bar of `rival` at one size. The longest bar stands for `full_scale_cycles`.
fn bar(step: &JudgedSize, rival: &str, full_scale_cycles: f64) -> String {
    let Ok(timing) = step.timing(rival) else { return "unmeasured".into() };
    let cycles = timing.cycles.value;
    let length = (LONGEST_BAR * cycles / full_scale_cycles).round().max(1.0);
    format!("{} {}", "█".repeat(length as usize), format_small_figure(cycles))
}
