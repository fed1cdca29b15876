//! What `measure` shows, in tables that need no manual.

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::page::Page;
use super::sweep::{parameter_title, step_label};
use super::{notes, plot};
use crate::suite::judge::{Evidence, Sweep};
use vtable_compare::judge::{Side, workload_flags};
use vtable_compare::show::Findings;
use vtable_report::{About, Document, Filled, Report, Table, conditions, paragraphs, table, wrap};
use vtable_stats::{bytes, figure, opening};
use vtable_timing::judge::{Contender, Summary};
use vtable_timing::show::{own_builds, own_code_warnings, while_shared};

pub const KEY: &str = "Brackets hold a 95% interval. A loop's speed also depends on the address that its code gets, so each \
    was timed at eight: \"typical\" is their mean, and all else is for the quickest.";

pub struct Measured<'a>(pub Evidence<'a>);

impl Report for Measured<'_> {
    fn about(&self) -> About<'_> {
        let warnings = [Vec::from_iter(self.0.sharing(|_| None)), own_code_warnings(&self.0)];
        self.0.about("Which is faster?", warnings, own_builds(self.0.context.build))
    }

    fn text(&self, _: bool) -> String {
        let tables = tables(&self.0)
            .into_iter()
            .map(|(heading, each)| format!("{}\n\n{}", wrap("", &heading), table(&each)));
        let small_print = [KEY.into()].into_iter().chain(notes(&self.0)).chain(self.0.check());
        tables.chain([paragraphs(small_print), paragraphs(conclusions(&self.0))]).join("\n\n")
    }

    fn json(&self) -> Value {
        self.0.json(conclusions(&self.0), notes(&self.0), Vec::new())
    }

    fn sheets(&self) -> Vec<Filled> {
        self.0.sheets(Vec::new())
    }

    fn page(&self, out: &mut Document) -> Result<()> {
        let (page, mut conclusions) =
            (Page { evidence: &self.0, claims: &[], plots: Vec::new() }, conclusions(&self.0));
        page.name_mechanisms(out);
        conclusions.pop().inspect(|winner| out.answer(winner));
        conclusions.iter().for_each(|sentence| out.paragraph(sentence));
        conditions(self.0.context, out);
        plot::of_measure(&self.0, out)?;
        out.section("Figures", "Figures");
        for (heading, table) in tables(&self.0) {
            out.paragraph(&heading);
            out.table(&table);
        }
        out.paragraph(KEY);
        page.scenarios_and_method(out);
        Ok(())
    }
}

impl Findings for Measured<'_> {
    /// The last step stands for a sweep.
    fn side(&self) -> Side<'_> {
        let flags = self.0.scenarios().last().map(|last| {
            let sweep = last.sweep.as_ref().map_or("none".into(), |sweep| sweep.parameter.to_string());
            let mechanisms =
                self.0.scenarios().flat_map(|each| &each.rivals).map(|rival| &rival.name).unique().join(",");
            [workload_flags(last), vec![("--sweep", sweep), ("--mechanisms", mechanisms)]].concat()
        });
        Side { is_custom: true, ..Side::new(&self.0, flags.unwrap_or_default()) }
    }
}

fn heading(summary: &Summary) -> String {
    opening(&summary.scenario.setting())
}

fn titles(reference: Option<&str>) -> Vec<String> {
    let against = reference.map(|reference| format!("against {reference}"));
    let titles = [Some("cycles a call".into()), Some("ns".into()), against, Some("typical cycles".into())];
    titles.into_iter().flatten().collect()
}

/// Under [`titles`].
fn times(summary: &Summary, contender: &Contender, reference: Option<&str>) -> Vec<String> {
    let (name, blank) = (contender.rival.name.as_str(), String::new);
    let compared = reference
        .filter(|reference| *reference != name)
        .and_then(|reference| summary.compare_both(name, reference).ok());
    let against = reference.map(|_| compared.map_or(blank(), |[best, _]| best.in_words()));
    let turned = compared.filter(|[best, typical]| typical.contradicts(best) && typical.speed.has_a_winner());
    let [cycles, nanos, typical] =
        contender.timing.as_ref().map_or(["unmeasured".into(), blank(), blank()], |timing| {
            let turned = turned.map_or(blank(), |[_, typical]| format!(", {}", typical.in_words()));
            [timing.cycles.to_string(), figure(timing.nanos.value), figure(timing.typical.value) + &turned]
        });
    [Some(cycles), Some(nanos), against, Some(typical)].into_iter().flatten().collect()
}

/// Each rival's time and memory, and how it compares with the baseline.
pub fn scenario(summary: &Summary) -> Table {
    let reference = (summary.rivals.len() > 1).then_some(summary.scenario.baseline.as_str());
    let is_timed = summary.rivals.iter().any(|contender| contender.timing.is_ok());
    let is_sized = summary.rivals.iter().any(|contender| contender.rival.footprint.is_some());
    let sizes = ["object + handle", "total memory"].into_iter().filter(|_| is_sized).map(String::from);
    let titles = titles(reference).into_iter().filter(|_| is_timed).chain(sizes);
    let mut table = Table::new([summary.core.corner().into()].into_iter().chain(titles));
    for contender in &summary.rivals {
        let times = times(summary, contender, reference).into_iter().filter(|_| is_timed);
        let sizes = contender.rival.footprint.iter().flat_map(|size| {
            [format!("{} + {} B", size.object_bytes, size.handle_bytes), bytes(size.total_bytes)]
        });
        table.row([contender.rival.name.clone()].into_iter().chain(times).chain(sizes));
    }
    table
}

pub fn sweep(sweep: &Sweep) -> Table {
    let reference = (!sweep.others().is_empty()).then_some(sweep.reference);
    let leading = [parameter_title(sweep.parameter), "mechanism"].map(String::from);
    let mut table = Table::new(leading.into_iter().chain(titles(reference)).chain(["total memory".into()]));
    for step in &sweep.steps {
        for contender in &step.rivals {
            let leading = [step.core.label(step_label(step.step())), contender.rival.name.clone()];
            let memory = contender.rival.footprint.map(|size| bytes(size.total_bytes)).unwrap_or_default();
            table.row(leading.into_iter().chain(times(step, contender, reference)).chain([memory]));
        }
    }
    table
}

/// Each table, after what it is of.
fn tables(evidence: &Evidence) -> Vec<(String, Table)> {
    match (Sweep::of(evidence), evidence.summaries.last()) {
        (Some(steps), Some(last)) => {
            let heading =
                format!("A sweep of --{}. Its last step is {}.", steps.parameter, last.scenario.setting());
            vec![(heading, sweep(&steps))]
        }
        _ => evidence.summaries.iter().map(|summary| (heading(summary) + ":", scenario(summary))).collect(),
    }
}

fn notes(evidence: &Evidence) -> Vec<String> {
    let steps = evidence.summaries.iter().collect_vec();
    let shared =
        steps.iter().exactly_one().ok().and_then(|only| while_shared(only, evidence.context.machine));
    notes::of(&steps).into_iter().chain(shared).collect()
}

/// The last says who won, and by how much.
fn conclusions(evidence: &Evidence) -> Vec<String> {
    // A mechanism's name keeps its letter case.
    let sentence = |summary: &Summary| match summary.winner() {
        said if summary.rivals.iter().any(|each| said.starts_with(&each.rival.name)) => said + ".",
        said => opening(&said) + ".",
    };
    match Sweep::of(evidence) {
        Some(sweep) => sweep.sentences().into_iter().chain(sweep.winner()).collect(),
        None => evidence.summaries.iter().map(sentence).collect(),
    }
}
