//! `study`, on the terminal and as a page.

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::page::{LEARNING, Page, conclusions};
use super::verdicts::{claim_rows, selected, verdicts};
use super::{fates, plot};
use crate::suite::claims::{self, Judgement};
use crate::suite::data::{StudyRun, Variant};
use crate::suite::judge::{Evidence, Studied};
use vtable_compare::judge::Side;
use vtable_compare::show::Findings;
use vtable_core::Context;
use vtable_race::judge::{Raced, builds};
use vtable_race::show::{
    LINKS_KEY, caveats, figures, figures_and_method, heading, idle_warnings, size_flags,
};
use vtable_report::{About, Document, Fact, Filled, Report, Table, conditions, paragraphs, table, wrap};
use vtable_stats::{listed, small};
use vtable_timing::show::omissions;

const LONGEST_BAR: f64 = 14.0;

pub struct Studying<'a> {
    evidence: Evidence<'a>,
    claims: Vec<Judgement>,
}

impl<'a> Studying<'a> {
    pub fn of(context: Context<'a>, run: &'a StudyRun) -> Self {
        let evidence = Evidence::of_study(context, run);
        Self { claims: claims::of_study(&evidence), evidence }
    }

    fn notes(&self) -> Vec<String> {
        let variants = Studied::all(&self.evidence).into_iter().flat_map(|studied| studied.variants);
        let notes = |steps: Vec<Raced>| {
            [omissions(&steps.iter().map(|step| step.summary).collect_vec()), caveats(&steps)].concat()
        };
        variants.flat_map(|(_, steps)| notes(steps)).unique().collect()
    }
}

impl Report for Studying<'_> {
    fn about(&self) -> About<'_> {
        let sharing =
            self.evidence.sharing(|long| Some(format!("In {}", listed(long.iter().map(|each| &each.name)))));
        let (warnings, builds) = warnings_and_builds(&self.evidence.raced());
        self.evidence.about("Which is faster?", [Vec::from_iter(sharing), warnings], builds)
    }

    fn text(&self, all_claims: bool) -> String {
        let (evidence, steps) = (&self.evidence, self.evidence.raced());
        let timed = steps.iter().filter(|step| !step.rivals.is_empty());
        let tables = timed.map(|step| format!("{}\n{}", wrap("", &heading(step)), table(&figures(step))));
        let key = evidence.check().into_iter().flat_map(|check| {
            let builds = steps.iter().flat_map(|step| step.heat.builds());
            let built = format!("Built by {}.", listed(builds.map(|(_, built)| &built.compiler).unique()));
            [LINKS_KEY.into(), LEARNING.into(), check, built]
        });
        let endings = Studied::all(evidence).into_iter().map(|studied| ending(&studied, evidence));
        tables
            .chain([paragraphs(key.chain(self.notes()))])
            .chain(selected(&self.claims, all_claims))
            .chain(endings)
            .chain(fates::table(evidence).as_ref().map(fates::text))
            .join("\n\n")
    }

    fn json(&self) -> Value {
        let conclusions =
            Studied::all(&self.evidence).into_iter().flat_map(|each| conclusions(&each, &self.evidence));
        let conclusions =
            conclusions.map(|(setting, sentences)| format!("{setting}: {}", sentences.join(" ")));
        self.evidence.json(
            conclusions.collect(),
            self.notes(),
            claim_rows(self.claims.iter().filter(|judged| judged.selected)),
        )
    }

    fn sheets(&self) -> Vec<Filled> {
        self.evidence.sheets(claim_rows(&self.claims))
    }

    fn page(&self, out: &mut Document) -> Result<()> {
        let Self { evidence, claims } = self;
        let page = Page { evidence, claims, plots: plot::of_studies(evidence)? };
        fates::table(evidence).inspect(|table| fates::write(table, out));
        for studied in Studied::all(evidence) {
            out.heading(studied.study.question());
            page.study(&studied, out);
        }
        conditions(evidence.context, out);
        page.selected_claims(out);
        figures_and_method(&evidence.raced(), evidence.context.machine, &self.notes(), out);
        Ok(())
    }
}

impl Findings for Studying<'_> {
    fn side(&self) -> Side<'_> {
        Side {
            verdicts: verdicts(&self.claims),
            ..Side::new(&self.evidence, size_flags(&self.evidence.raced()))
        }
    }
}

pub fn warnings_and_builds(steps: &[Raced]) -> (Vec<String>, Vec<Fact>) {
    let skipped = steps.iter().flat_map(|step| &step.scenario.skipped);
    let unbuilt = skipped.clone().map(|each| &each.reason).unique().map(|reason| {
        let names = skipped.clone().filter(|each| each.reason == *reason).map(|each| &each.name);
        format!("There are no figures for {}, since {reason}.", listed(names.unique()))
    });
    let builds = steps.iter().flat_map(|step| step.heat.builds()).map(|(_, built)| (built.language, built));
    let by_language = builds.into_group_map().into_iter().sorted_by_key(|(language, _)| *language);
    let facts = by_language.map(|(language, builds)| {
        let commands = builds.iter().map(|built| (&built.command, &built.compiler)).unique();
        (
            format!("{language} in the studies"),
            commands.map(|(command, compiler)| format!("{command}: {compiler}")).join("; "),
        )
    });
    (idle_warnings(steps).into_iter().chain(unbuilt).collect(), facts.collect())
}

/// For each variant, a plot in text and then its sentences.
fn ending(studied: &Studied, evidence: &Evidence) -> String {
    let variants = studied.variants.iter().zip(conclusions(studied, evidence));
    let parts = variants.map(|((variant, race), (setting, sentences))| {
        let plot = Some(bars(*variant, race)).filter(|bars| !bars.rows.is_empty()).map(|bars| table(&bars));
        let sentences = sentences.iter().map(|sentence| wrap("- ", sentence));
        [format!("{setting} ({variant})")].into_iter().chain(plot).chain(sentences).join("\n")
    });
    parts.collect_vec().join("\n\n")
}

/// Each size has a scale of its own, so that designs can be compared within it.
fn bars(variant: Variant, steps: &[Raced]) -> Table {
    let title = |step: &Raced| step.core.label(variant.items(step.heat.size));
    let mut table = Table::new(["cycles for each".into()].into_iter().chain(steps.iter().map(title)));
    for (name, _) in builds(steps) {
        let bar = |step: &Raced| {
            let Ok(timing) = step.timing(name) else { return "unmeasured".into() };
            let all = step.rivals.iter().flat_map(|each| &each.timing).map(|timing| timing.cycles.value);
            let length = (LONGEST_BAR * timing.cycles.value / all.fold(0.0, f64::max)).round().max(1.0);
            format!("{} {}", "█".repeat(length as usize), small(timing.cycles.value))
        };
        table.row([name.into()].into_iter().chain(steps.iter().map(bar)));
    }
    table
}
