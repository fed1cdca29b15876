//! A profile, on the terminal and as a page.

mod answer;
mod notes;
mod plot;
mod rows;
mod site;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::data::{Kind, Program, Site};
use super::judge::{Judged, Priced};
use crate::compare::judge::Side;
use crate::compare::show::Findings;
use crate::core::{count, opening, rough};
use crate::output::{
    About, Document, Filled, Report, Table, address, conditions, escape, paragraphs, table, wrap,
};
use crate::timing::show::{own_builds, own_code_warnings, times};
pub use notes::gap;
pub use rows::SITES;
use site::{place, targets};

const SITES_ON_THE_TERMINAL: usize = 8;
const SITES_ON_THE_PAGE: usize = 20;

/// One line may have several sites, and one library's site may be in several programs.
fn title(priced: &Priced, site: &Site, shown: &[&Site]) -> String {
    let has_twin = shown
        .iter()
        .any(|other| site.line.is_some() && other.line == site.line && other.address != site.address);
    let address = has_twin.then(|| format!("{:#x}", site.address));
    let program = (priced.profile.programs.len() > 1).then(|| site.program.clone());
    let details = Some(program.into_iter().chain(address).join(", ")).filter(|details| !details.is_empty());
    let cost = priced.milliseconds(site.branches).map(|cost| format!(": {cost} ms"));
    let details = details.map(|details| format!(" ({details})"));
    format!("{}{}{}", place(site), details.unwrap_or_default(), cost.unwrap_or_default())
}

/// The dearest first.
fn programs(priced: &Priced) -> Table {
    let titles = [
        "program",
        "starts",
        "instructions",
        "dynamic calls",
        "in 1,000",
        "cost in ms",
        "jump tables",
        "PLT and GOT",
    ];
    let cost = |program: &Program| priced.milliseconds(program.of_kind(Kind::Dispatch));
    let high = |program: &Program| cost(program).map_or(0.0, |cost| cost.high);
    let mut table = Table::new(titles);
    for program in priced.profile.programs.iter().sorted_by(|a, b| high(b).total_cmp(&high(a))) {
        let [dispatch, switch, import] =
            [Kind::Dispatch, Kind::Switch, Kind::Import].map(|kind| program.of_kind(kind).calls);
        table.row([
            program.name.clone(),
            count(program.starts),
            count(program.instructions),
            count(dispatch),
            rough(dispatch as f64 * 1e3 / program.instructions as f64),
            cost(program).map_or("unmeasured".into(), |cost| cost.to_string()),
            count(switch),
            count(import),
        ]);
    }
    table
}

impl Report for Judged<'_> {
    fn about(&self) -> About<'_> {
        // The prices allow for a shared core, and say so.
        let warnings = [self.priced.profile.gaps.iter().map(gap).collect(), own_code_warnings(&self.timings)];
        self.timings.about("Does dispatch matter here?", warnings, own_builds(self.timings.context.build))
    }

    fn text(&self, _: bool) -> String {
        let priced = &self.priced;
        let shown = priced.top_sites().take(SITES_ON_THE_TERMINAL).collect_vec();
        let site = |(index, site): (usize, &&Site)| {
            let hint = priced.hint(site);
            let targets = targets(site).into_iter().map(|(name, share)| format!("   {share:>10}  {name}"));
            let opening = [
                wrap(&format!("{}. ", index + 1), &title(priced, site, &shown)),
                wrap("   ", &site.figures()),
            ];
            let ending = [wrap("   ", &hint.text), format!("   Model it: {}", hint.command)];
            opening.into_iter().chain(targets).chain(ending).join("\n")
        };
        let programs = (priced.profile.programs.len() > 1).then(|| table(&programs(priced)));
        let notes = paragraphs(priced.notes(&shown));
        let opening = [wrap("", &priced.answer()), wrap("", &priced.advice())];
        opening
            .into_iter()
            .chain(programs)
            .chain(shown.iter().enumerate().map(site))
            .chain([notes])
            .join("\n\n")
    }

    fn json(&self) -> Value {
        rows::document(&self.priced)
    }

    fn sheets(&self) -> Vec<Filled> {
        vec![rows::sites(&self.priced)]
    }

    fn page(&self, out: &mut Document) -> Result<()> {
        let priced = &self.priced;
        out.paragraph(&priced.answer());
        out.answer(&priced.advice());
        conditions(self.timings.context, out);
        out.open_pictures([("sites", plot::sites(priced)?)]);
        let shown = priced.top_sites().take(SITES_ON_THE_PAGE).collect_vec();
        priced.notes(&shown).iter().for_each(|note| out.paragraph(note));
        out.section("Programs", "Programs");
        out.table(&programs(priced));
        if !shown.is_empty() {
            out.section("Sites", "The sites that cost most");
        }
        for (index, site) in shown.iter().enumerate() {
            out.heading(&format!("{}. {}", index + 1, title(priced, site, &shown)));
            out.paragraph(&site.figures());
            out.list(targets(site).into_iter().map(|(name, share)| format!("{share}: {name}")));
            let hint = priced.hint(site);
            out.prose(format!("{} Model it with `{}`.", escape(&hint.text), hint.command));
        }
        out.section("Method", "Method and limits");
        out.prose(include_str!("method.md").trim());
        out.section("Prices", "The timings behind the prices");
        for summary in &self.timings.summaries {
            out.fold(
                &address::scenario(&summary.scenario.name),
                &opening(&summary.scenario.setting()),
                |out| {
                    times(summary).inspect(|table| out.table(table));
                },
            );
        }
        Ok(())
    }

    fn ends_with_its_answer(&self) -> bool {
        false
    }
}

impl Findings for Judged<'_> {
    fn side(&self) -> Side<'_> {
        Side::new(&self.timings, Vec::new())
    }
}
