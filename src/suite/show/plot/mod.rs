//! Which plots a run has, and where each belongs.

mod choices;
mod colours;
mod cost;
mod counts;
mod diagram;
mod layouts;
mod map;
mod models;

use anyhow::Result;
use itertools::Itertools;
use strum::IntoEnumIterator;

use crate::suite::claims::{Chart, Claim, Exhibit, Judgement};
use crate::suite::data::{Design, Study};
use crate::suite::judge::{self, Evidence, Studied, Sweep};
pub use choices::GRID_SCENARIOS;
use vtable_race::show::{PLOT_KEY, group};
use vtable_report::plot::{Caption, Picture, Plot, Rows, Scale};
use vtable_report::{Document, address};
use vtable_timing::data::Method;

/// Where in the report a plot belongs.
#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Opening,
    Map,
    Choices,
    Study(Study),
    /// A diagram with the marks of the claim that has this id.
    Claim(&'static str),
    Evidence,
    Layouts,
}

/// Every plot for which the run has data.
pub fn of_main_job(evidence: &Evidence, claims: &[Judgement]) -> Result<Vec<(Section, Plot)>> {
    let mut plots = of_studies(evidence)?;
    for chart in Chart::iter() {
        plots.extend(
            self::chart(chart, evidence)?.map(|picture| (section_of(chart), Plot::new(chart, picture))),
        );
    }
    // Their files are numbered, so that no record chooses a path.
    for (each, number) in evidence.layout().into_iter().flat_map(|layout| &layout.diagrams).zip(1..) {
        let (name, address) = (format!("layout-{number:02}"), address::layout(&each.name));
        plots.push((Section::Layouts, Plot { name, address, picture: diagram::draw(each, None)? }));
    }
    for Claim { id, exhibits, .. } in
        claims.iter().filter(|judged| judged.selected).map(|judged| judged.claim)
    {
        for exhibit in *exhibits {
            let &Exhibit::Diagram(name, mark) = exhibit else { continue };
            let Ok(found) = evidence.diagram(name) else { continue };
            plots.push((
                Section::Claim(id),
                Plot::new(format!("{id}-in-{name}"), diagram::draw(found, Some(mark))?),
            ));
        }
    }
    Ok(plots)
}

/// A study's variants and sizes can be a hundred times apart, so the scale is logarithmic.
pub fn of_studies(evidence: &Evidence) -> Result<Vec<(Section, Plot)>> {
    let label =
        |name: &str| name.parse().map_or(name.into(), |design: Design| format!("{name}: {}", design.words()));
    let plot = |studied: Studied| {
        let names =
            studied.steps().flat_map(|step| step.heat.entries()).map(|(name, _)| name).unique().collect_vec();
        let (study, groups) = (studied.study, studied.steps().map(|step| group(step, &names, label)));
        let caption = Caption::new(&format!("The {study} study: the cost of each design"), PLOT_KEY);
        let picture = Rows::new((Scale::Log, "cycles an item"), groups).draw(caption)?;
        Ok(picture.map(|picture| (Section::Study(study), Plot::new(format!("study-{study}"), picture))))
    };
    Studied::all(evidence).into_iter().map(plot).flatten_ok().collect()
}

pub fn of_measure(evidence: &Evidence, out: &mut Document) -> Result<()> {
    match Sweep::of(evidence) {
        Some(steps) => out.open_pictures([
            ("sweep", cost::swept_cycles(evidence, &steps)?),
            ("sweep-ratios", cost::swept_ratios(evidence, &steps)?),
            ("sweep-memory", cost::swept_memory(evidence, &steps)?),
        ]),
        None => out.open_pictures([
            ("scenarios", cost::scenarios(evidence)?),
            ("placements", cost::placements(evidence)?),
        ]),
    }
    Ok(())
}

fn section_of(chart: Chart) -> Section {
    match chart {
        Chart::Layouts => Section::Opening,
        Chart::Map => Section::Map,
        Chart::Grid | Chart::Alternatives | Chart::Ownership => Section::Choices,
        _ => Section::Evidence,
    }
}

pub fn chart(chart: Chart, evidence: &Evidence) -> Result<Option<Picture>> {
    match chart {
        Chart::Map => map::draw(&judge::map(evidence)),
        Chart::Grid => choices::grid(evidence),
        Chart::Alternatives => choices::alternatives(evidence),
        Chart::Ownership => choices::ownership(evidence),
        Chart::Layouts => layouts::draw(evidence),
        Chart::Scenarios => cost::scenarios(evidence),
        Chart::WorkingSetName => cost::working_set(evidence, Method::Name),
        Chart::WorkingSetLog => cost::working_set(evidence, Method::Log),
        Chart::Types => cost::types(evidence),
        Chart::Placements => cost::placements(evidence),
        Chart::Memory => cost::memory(evidence),
        Chart::Loads => counts::loads(evidence),
        Chart::Instructions => counts::instructions(evidence),
        Chart::MissesName => counts::misses(evidence, Method::Name),
        Chart::MissesLog => counts::misses(evidence, Method::Log),
        Chart::CodeSize => counts::code_size(evidence),
        Chart::Interfaces => counts::interfaces(evidence),
        Chart::CallCosts => models::call_costs(evidence),
        Chart::BodySize => models::body_size(evidence),
        Chart::Casts => models::casts(evidence),
        Chart::Models => models::other_models(evidence),
        Chart::Programs => models::programs(evidence),
    }
}
