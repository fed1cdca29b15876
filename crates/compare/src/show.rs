//! Two runs side by side.

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::judge::{Changes, Growth, Ratio, Setting, Side, Time, WHOLE};
use vtable_core::shortened;
use vtable_report::plot::{Caption, GREY, PINK, Picture, Plot, Row, Rows, Scale};
use vtable_report::{About, CLOCK, Document, File, Report, Table, code, wrap};
use vtable_stats::{Interval, count, counted, listed, rough};
use vtable_timing::judge::CoreState;

pub const COMPARISON_PAGE: &str = "compare.html";
pub const COMPARISON_FILES: [&str; 2] = ["compare.md", COMPARISON_PAGE];

const TIMES_OF_A_GROUP: usize = 12;
const TYPES_OF_A_MEASURE: usize = 5;
const HEADLINES: [(&str, &str); 4] =
    [("vtables", "vtables"), ("vtable-bytes", "their bytes"), ("objects", "objects"), ("handles", "handles")];
const RUNS: [&str; 2] = ["first", "second"];
const QUICK: &str = "A quick run has fewer processes, and so wider intervals, in which a change can hide.";
const RESIZED: &str = "These scenarios had different sizes in the two runs, as the main job fits them to a machine's \
    caches and to --quick. They are compared all the same, so a ratio there may move with its size.";

/// What a feature has found in a record, to be shown by itself or beside another.
pub trait Findings: Report {
    fn side(&self) -> Side<'_>;
}

pub struct SideBySide<'a> {
    runs: [About<'a>; 2],
    is_quick: [bool; 2],
    note: Option<&'static str>,
    changes: Changes<'a>,
}

/// Some sentences, and the table that they lead to.
struct Section {
    title: &'static str,
    sentences: Vec<String>,
    table: Table,
}

impl<'a> SideBySide<'a> {
    pub fn of(runs: [&'a dyn Findings; 2]) -> Self {
        let sides = runs.map(|run| run.side());
        Self {
            runs: runs.map(|run| run.about()),
            changes: Changes::between(&sides),
            note: sides[0].note.or(sides[1].note),
            is_quick: sides.map(|side| side.is_quick),
        }
    }

    pub fn text(&self) -> String {
        let section = |Section { title, sentences, table }| {
            let sentences = sentences.iter().map(|sentence| wrap("  ", sentence));
            let table = (!table.rows.is_empty()).then(|| vtable_report::table(&table));
            [title.to_string()].into_iter().chain(sentences).chain(table).join("\n")
        };
        self.sections().map(section).chain([wrap("", &self.conclusion())]).join("\n\n")
    }

    pub fn files(&self) -> Result<Vec<File>> {
        let mut out = Document::new("Two runs, side by side");
        out.paragraph(&self.conclusion());
        for (which, run) in RUNS.iter().zip(&self.runs) {
            run.context
                .command
                .inspect(|command| out.prose(format!("To reproduce the {which}: {}", code(command))));
        }
        if let Some(picture) = picture(&self.changes)? {
            out.folded_plot(&Plot::new("compare", picture));
        }
        for section in self.sections() {
            out.section(section.title, section.title);
            section.sentences.iter().for_each(|sentence| out.paragraph(sentence));
            if !section.table.rows.is_empty() {
                out.table(&section.table);
            }
        }
        out.files(COMPARISON_FILES).collect()
    }

    pub fn json(&self) -> String {
        let ratio = |Ratio { scenario, name, baseline, runs, moved }: &Ratio| {
            let [first, second] = runs.map(|run| {
                let (Interval { value, low, high }, verdict) = (run.ratio, run.speed.to_string());
                let is_own = (run.core != CoreState::Unknown).then_some(run.core == CoreState::Own);
                json!({ "ratio": value, "low": low, "high": high, "verdict": verdict, "own-core": is_own })
            });
            json!({ "scenario": scenario, "mechanism": name, "baseline": baseline, "first": first, "second": second, "moved": moved })
        };
        let claims = self.changes.claims.iter().map(|(id, verdicts)| {
            let [first, second] = verdicts.map(|verdict| verdict.to_string());
            json!({ "claim": id, "first": first, "second": second })
        });
        let times =
            self.changes.times.iter().filter(|_| self.changes.cpu_ms.is_some()).map(|(time, pair)| {
                let [first, second] =
                    pair.map(|ms| ms.map(|ms| json!({ "ms": ms.value, "low": ms.low, "high": ms.high })));
                json!({ "group": time.group, "name": time.name, "first": first, "second": second })
            });
        let runs = self
            .runs
            .each_ref()
            .map(|run| json!({ "command": run.context.command, "warnings": run.warnings }));
        let document = json!({
            "conclusion": self.conclusion(),
            "notes": self.settings().map(|section| section.sentences).unwrap_or_default(),
            "runs": runs,
            "differences": self.differences().map(|(what, [first, second])| json!({ "what": what, "first": first, "second": second })).collect_vec(),
            "comparisons": self.changes.ratios.iter().map(ratio).collect_vec(),
            "claims": claims.collect_vec(),
            "cpu-ms": self.changes.cpu_ms,
            "times": times.collect_vec(),
            "weights": self.changes.growths.iter().map(|Growth { name, measure, values: [first, second] }| {
                json!({ "type": (*name != WHOLE).then_some(name), "measure": measure, "first": first, "second": second })
            }).collect_vec(),
        });
        format!("{document:#}")
    }

    fn sections(&self) -> impl Iterator<Item = Section> {
        // Without a shared claim, "no verdict changed" would be read as speaking of the ratios.
        let verdicts = (!self.changes.claims.is_empty()).then(|| self.verdicts());
        let figures = match self.changes.cpu_ms {
            Some(cpu_ms) => self.times(cpu_ms),
            None if self.changes.growths.is_empty() => self.ratios(),
            None => self.growths(),
        };
        [Some(self.context()), self.settings(), Some(figures), verdicts].into_iter().flatten()
    }

    fn times(&self, cpu_ms: [f64; 2]) -> Section {
        let mut table = Table::new(["", "time at", "first, in ms", "second, in ms"]);
        table.row(["all".into(), "the whole command".into()].into_iter().chain(cpu_ms.map(rough)));
        let groups = self.changes.times.chunk_by(|(a, _), (b, _)| a.group == b.group);
        for (Time { group, name, .. }, pair) in groups.flat_map(|group| group.iter().take(TIMES_OF_A_GROUP)) {
            let shown =
                |ms: Interval| format!("{} ({} to {})", rough(ms.value), rough(ms.low), rough(ms.high));
            table.row(
                [group.to_string(), name.clone()]
                    .into_iter()
                    .chain(pair.map(|ms| ms.map_or("not seen".into(), shown))),
            );
        }
        let sentences = vec!["Brackets hold the sampling error alone. A site is matched by the text of its line, or else by its function.".into()];
        Section { title: "Times", sentences, table }
    }

    fn growths(&self) -> Section {
        let mut table = Table::new(["of", "measure", RUNS[0], RUNS[1], "change"]);
        let groups = self.changes.growths.chunk_by(|a, b| a.name != WHOLE && a.measure == b.measure);
        for &Growth { name, measure, values: [old, new] } in
            groups.flat_map(|it| it.iter().take(TYPES_OF_A_MEASURE))
        {
            let sign = if new > old { "+" } else { "−" };
            let change =
                if old == new { "none".into() } else { format!("{sign}{}", count(old.abs_diff(new))) };
            table.row([shortened(name, 60), measure.into(), count(old), count(new), change]);
        }
        let sentences =
            vec!["The totals, and then the types that changed most. Types are matched by name.".into()];
        Section { title: "What grew", sentences, table }
    }

    /// In the machine, the build and the command.
    fn differences(&self) -> impl Iterator<Item = (String, [String; 2])> {
        let runs = self.runs.each_ref().map(About::facts);
        // No two measurings of a clock agree to the nanosecond.
        let titles =
            runs.iter().flatten().map(|(title, _)| title.clone()).unique().filter(|title| title != CLOCK);
        titles.collect_vec().into_iter().filter_map(move |title| {
            let [old, new] = runs
                .each_ref()
                .map(|run| run.iter().find(|(each, _)| *each == title).map_or("none", |(_, value)| value));
            let shown = |ours: &str, theirs| {
                if title.ends_with("flags") { own_flags(ours, theirs) } else { ours.into() }
            };
            (old != new).then(|| (title.clone(), [shown(old, new), shown(new, old)]))
        })
    }

    fn context(&self) -> Section {
        let mut table = Table::new([""].into_iter().chain(RUNS));
        self.differences().for_each(|(title, [old, new])| table.row([title, old, new]));
        let warnings = RUNS.iter().zip(&self.runs).flat_map(|(which, run)| {
            run.warnings.iter().map(move |warning| format!("Warning on the {which} run: {warning}"))
        });
        let alike = table.rows.is_empty().then(|| "Nothing differs.".into());
        Section { title: "Machine and build", sentences: alike.into_iter().chain(warnings).collect(), table }
    }

    fn settings(&self) -> Option<Section> {
        let [first, second] = self.runs.each_ref().map(|run| run.context.kind.to_string());
        let mut sentences = Vec::from_iter(
            (first != second).then(|| format!("The first is {first}, and the second {second}.")),
        );
        sentences.extend((self.is_quick[0] != self.is_quick[1]).then(|| QUICK.into()));
        let settings = &self.changes.settings;
        sentences.extend(settings.iter().any(|setting| setting.scenario.is_some()).then(|| RESIZED.into()));
        let mut table = Table::new(["scenario", "flag"].into_iter().chain(RUNS));
        for Setting { scenario, flag, values: [old, new] } in settings {
            table.row([scenario.unwrap_or("all"), flag, old, new]);
        }
        (sentences.len() + settings.len() > 0).then_some(Section { title: "What was run", sentences, table })
    }

    fn verdicts(&self) -> Section {
        let (shared_claims, verdicts) = (self.changes.claims.len(), self.changes.verdicts().collect_vec());
        let mut table = Table::new(["claim"].into_iter().chain(RUNS));
        for (id, [old, new]) in &verdicts {
            table.row([id.to_string(), old.to_string(), new.to_string()]);
        }
        let changed =
            if verdicts.is_empty() { "no verdict".into() } else { counted(verdicts.len(), "verdict") };
        let mut sentences =
            vec![format!("Both runs measured {}, and {changed} changed.", counted(shared_claims, "claim"))];
        if self.changes.has_unclear_verdict() {
            sentences.push("A change to or from inconclusive may be no more than noise.".into());
        }
        Section { title: "Verdicts", sentences, table }
    }

    /// Those that moved come last, where a terminal leaves them in view.
    fn ratios(&self) -> Section {
        let Changes { shared_scenarios, unshared, ratios, .. } = &self.changes;
        let mut table = Table::new(["scenario", "ratio of times", RUNS[0], RUNS[1], "change"]);
        for Ratio { scenario, name, baseline, runs, moved } in
            ratios.iter().sorted_by_key(|ratio| ratio.moved)
        {
            let [old, new] = runs.map(|run| run.to_string());
            let change = moved.map_or("not judged", |moved| if moved { "moved" } else { "within noise" });
            table.row([scenario, format!("{name} ÷ {baseline}").as_str(), &old, &new, change]);
        }
        let shared = counted(shared_scenarios, "scenario");
        let scope = match unshared {
            _ if *shared_scenarios == 0 => "The runs share no scenario.".into(),
            [0, 0] => format!("The runs have the same {shared}."),
            [first, second] => format!(
                "The runs are compared only on the {shared} that they share. The first has {first} more, and the second {second}."
            ),
        };
        Section { title: "Ratios", sentences: vec![scope], table }
    }

    fn headline_growths(&self) -> String {
        let totals = self.changes.growths.iter().filter(|growth| growth.name == WHOLE);
        let went = totals.filter_map(|&Growth { measure, values: [old, new], .. }| {
            let (_, noun) = HEADLINES.iter().find(|(headline, _)| *headline == measure)?;
            Some(match old == new {
                true => format!("{noun} stayed at {}", count(old)),
                false => format!(
                    "{noun} {} from {} to {}",
                    if new > old { "grew" } else { "fell" },
                    count(old),
                    count(new)
                ),
            })
        });
        format!("From the first run to the second, {}.", listed(went))
    }

    fn conclusion(&self) -> String {
        if let Some([first, second]) = self.changes.cpu_ms.map(|both| both.map(rough)) {
            return format!(
                "The first run took {first} ms of CPU time, and the second {second} ms. One run of each can't show which \
                 is faster, and nor can less time at a site, since its work may only have moved. A race can."
            );
        }
        if !self.changes.growths.is_empty() {
            return self.headline_growths();
        }
        let Changes { ratios, is_doubted, .. } = &self.changes;
        let [unjudged, still, moved] = [None, Some(false), Some(true)]
            .map(|moved| ratios.iter().filter(|ratio| ratio.moved == moved).count());
        let judged = (still + moved > 0).then(|| {
            let judged = counted(still + moved, "ratio");
            format!("Of {judged}, {moved} moved by over 5%, and beyond what their intervals and a shared core explain.")
        });
        let doubted = (unjudged > 0).then(|| {
            let runs = listed(
                RUNS.iter().zip(is_doubted).filter(|(_, is)| **is).map(|(run, _)| format!("the {run}")),
            );
            let unjudged = counted(unjudged, if judged.is_some() { "more ratio" } else { "ratio" });
            format!("{unjudged} can't be judged, since the timer failed its self-check in {runs} run.")
        });
        let none = ratios.is_empty().then(|| "No ratio was timed in both runs.".into());
        [judged, doubted, none, self.note.map(String::from)].into_iter().flatten().join(" ")
    }
}

/// The flags that only `ours` has.
fn own_flags(ours: &str, theirs: &str) -> String {
    let theirs: std::collections::HashSet<_> = theirs.split(' ').collect();
    let own = ours.split(' ').filter(|flag| !theirs.contains(flag)).join(" ");
    if own.is_empty() { "no others".into() } else { own }
}

fn picture(changes: &Changes) -> Result<Option<Picture>> {
    const SHOWN: usize = 16;
    let order = |a: &&Ratio, b: &&Ratio| b.moved.cmp(&a.moved).then(b.shift().total_cmp(&a.shift()));
    let groups =
        changes.ratios.iter().filter(|ratio| ratio.moved.is_some()).sorted_by(order).take(SHOWN).map(
            |ratio| {
                let rows = [("first run", GREY), ("second run", PINK)]
                    .into_iter()
                    .zip(ratio.runs)
                    .map(|((label, colour), run)| Row::new(run.core.label(label), colour, run.ratio));
                let moved = if ratio.moved == Some(true) { "moved" } else { "within noise" };
                (format!("{}: {} ÷ {} ({moved})", ratio.scenario, ratio.name, ratio.baseline), rows.collect())
            },
        );
    let subtitle = "Each ratio is from within its own run, with its 95% interval.";
    Rows::new((Scale::Log, "ratio of times"), groups)
        .draw(Caption::new("The ratios that differ most", subtitle))
}
