//! The questions that readers come with. Each answer has its condition beside its figure, so that it stays true when
//! quoted. It holds at the best placement and at the typical one, and so needs neither word.

use itertools::{Itertools, iproduct};

use super::advice;
use super::point::Point;
use crate::suite::claims::Chart;
use crate::suite::data::Case;
use crate::suite::judge::{Evidence, Winner, layout_trials, lean, memory_crossover};
use vtable_report::{Cell, Document, Table, address, list, table, wrap};
use vtable_stats::{bytes, count, counted, exact, figure, opening};
use vtable_timing::data::{C_DIRECT, C_EMBEDDED, C_FAT, CORE, Method, RUST_DYN};
use vtable_timing::judge::{Comparison, Summary, margin};
use vtable_timing::show::{extent, widest_gap};

pub struct Answer {
    pub question: &'static str,
    points: Vec<Point>,
    /// For what depends on the case.
    cases: Option<Table>,
    /// What is true of all its figures.
    scope: Option<String>,
}

/// To each question that the run has sound figures for.
pub fn of(evidence: &Evidence) -> Vec<Answer> {
    let answers = [cost(evidence), layout(evidence), neither(evidence)];
    answers.into_iter().filter(|answer| !answer.points.is_empty() || answer.cases.is_some()).collect()
}

impl Answer {
    /// As one paragraph.
    pub fn text(&self) -> String {
        let rows = self.cases.iter().flat_map(|cases| &cases.rows);
        let cases = rows.map(|row| format!("{}.", row.iter().map(|cell| &cell.text).format(": ")));
        [self.question.into()]
            .into_iter()
            .chain(self.points.iter().map(Point::sentence))
            .chain(cases)
            .chain(self.scope.clone())
            .join(" ")
    }

    pub fn for_terminal(&self) -> String {
        let points = self.points.iter().map(Point::sentence).map(|sentence| wrap("- ", &sentence));
        let rest = self.cases.iter().map(table).chain(self.scope.iter().map(|scope| wrap("  ", scope)));
        [self.question.into()].into_iter().chain(points).chain(rest).join("\n")
    }

    pub fn write(&self, out: &mut Document) {
        out.heading(self.question);
        out.prose(list(self.points.iter().map(Point::markdown)));
        self.cases.iter().for_each(|cases| out.table(cases));
        self.scope.iter().for_each(|scope| out.group("conditions", |out| out.paragraph(scope)));
    }
}

fn shown_by(summary: &Summary, text: String) -> Cell {
    Cell { text: summary.core.label(text), link: Some(address::scenario(&summary.scenario.name)) }
}

/// "5.11 to 6.10 cycles (1.7 to 2.0 ns)", over the four designs.
fn time(summaries: &[&Summary]) -> Option<Cell> {
    let timings = iproduct!(summaries, CORE).filter_map(|(summary, name)| summary.timing(name).ok());
    let (cycles, nanos): (Vec<_>, Vec<_>) = timings
        .flat_map(|timing| {
            [timing.cycles.value, timing.typical.value]
                .map(|cycles| (cycles, cycles * timing.nanos.value / timing.cycles.value))
        })
        .unzip();
    let text =
        format!("{} cycles ({} ns)", range(cycles, figure)?, range(nanos, |time| format!("{time:.1}"))?);
    Some(shown_by(summaries.first()?, text))
}

fn range(values: Vec<f64>, show: fn(f64) -> String) -> Option<String> {
    let (least, most) = values.into_iter().minmax().into_option()?;
    Some([least, most].map(show).iter().dedup().join(" to "))
}

fn cost(evidence: &Evidence) -> Answer {
    let mut orders = [Case::Cached(Method::Log), Case::CachedEarly]
        .iter()
        .filter_map(|&case| evidence.trusted(case))
        .collect_vec();
    // No figure mixes a free core with a shared one.
    if orders.iter().any(|order| !order.core.is_shared()) {
        orders.retain(|order| !order.core.is_shared());
    }
    let against_direct =
        iproduct!(&orders, CORE).filter_map(|(order, name)| order.at_any_placement(name, C_DIRECT));
    let predictable = time(&orders).zip(against_direct.reduce(Comparison::spanning)).map(|(time, direct)| {
        Point(
            "With objects of one type, in cache:".into(),
            time,
            format!(", which is {} a direct call", extent(direct)),
        )
    });
    let mixed = evidence.trusted(Case::ThreeTypes).and_then(|mixed| time(&[mixed]));
    let mixed =
        mixed.map(|time| Point("With three types in random order, in cache:".into(), time, String::new()));
    let orders = match orders.len() {
        2 => " The first covers two orders of the loop's instructions.",
        1 => " The first is for one order of the loop's instructions, and another may be slower.",
        _ => "",
    };
    Answer {
        question: "What does a virtual or dyn call cost?",
        points: predictable.into_iter().chain(mixed).collect(),
        cases: None,
        scope: Some(format!("For a tiny method in a tight loop, in C, C++ and Rust.{orders}")),
    }
}

fn layout(evidence: &Evidence) -> Answer {
    let cases = [
        Case::Cached(Method::Log),
        Case::SpacedMixed,
        Case::Uncached(Method::Name),
        Case::Uncached(Method::Log),
        Case::ManyHandles,
    ];
    let trials = layout_trials(evidence);
    let mut examples = cases.into_iter().filter_map(|case| example(evidence, case)).collect_vec();
    // The examples must not hide that a layout wins somewhere.
    for layout in [Winner::Fat, Winner::Embedded] {
        if examples.iter().all(|&(_, _, each)| Winner::of(each) != layout) {
            let win = trials.iter().find(|&&(_, each)| Winner::of(each) == layout);
            examples
                .extend(win.map(|&(summary, each)| (opening(&summary.scenario.setting()), summary, each)));
        }
    }
    let mut table = Table::new(["Objects", "Which is faster?"]);
    examples
        .into_iter()
        .for_each(|(words, summary, each)| table.row([words.into(), shown_by(summary, winner(each))]));
    Answer {
        question: "Keep the vtable pointer in the object (C++), or in the caller's handle (Rust)?",
        points: for_speed(&trials.into_iter().map(|(_, each)| each).collect_vec())
            .into_iter()
            .chain(for_memory(evidence))
            .collect(),
        cases: (!table.rows.is_empty()).then_some(table),
        scope: None,
    }
}

fn for_speed(trials: &[Comparison]) -> Option<Point> {
    let choice = match lean(trials)? {
        Winner::Fat => "in the handle",
        Winner::Embedded => "in the object",
        Winner::Unclear => "it depends",
        Winner::Tie => "neither wins by over 10%",
    };
    let wins = |layout| trials.iter().filter(|&&trial| Winner::of(trial) == layout).count();
    let text = format!(
        "the handle wins {} of {}, and the object {}",
        wins(Winner::Fat),
        counted(trials.len(), "case"),
        wins(Winner::Embedded)
    );
    let link = Some(address::plot(&Chart::Map.to_string()));
    Some(Point(format!("For speed, {choice}. With tiny methods in C,"), Cell { text, link }, String::new()))
}

fn for_memory(evidence: &Evidence) -> Option<Point> {
    let (at, smaller) = memory_crossover(&evidence.series(Case::MemoryPacked), C_EMBEDDED, C_FAT)?;
    let [beyond, below] = if smaller == C_FAT { ["handle", "object"] } else { ["object", "handle"] };
    let [few, many] = match exact(at).as_str() {
        "1" => ["objects outnumber handles".into(), "handles do".into()],
        at => [format!("each has under {at} handles"), "it has more".to_string()],
    };
    let figure = Cell { text: few, link: Some(address::plot(&Chart::Memory.to_string())) };
    let lead = format!("For memory, with objects in an array: in the {below} if");
    Some(Point(lead, figure, format!(", and in the {beyond} if {many}")))
}

/// The words for a case, and embedded ÷ fat in it.
fn example<'a>(evidence: &'a Evidence, case: Case) -> Option<(String, &'a Summary<'a>, Comparison)> {
    let summary = evidence.trusted(case)?;
    let workload = summary.scenario.workload?;
    let far = || Some(format!("{} of one type, shuffled,", bytes(workload.working_set()?)));
    let words = match case {
        Case::Cached(_) => "One type, in cache".into(),
        Case::SpacedMixed => format!("{} types in random order, in cache", workload.types),
        Case::Uncached(Method::Name) => format!("{} that the method never reads", far()?),
        Case::Uncached(_) => format!("{} that the method updates", far()?),
        _ => format!("{} of one type, with {} handles", count(workload.objects), count(workload.handles())),
    };
    Some((words, summary, summary.at_any_placement(C_EMBEDDED, C_FAT)?))
}

fn winner(comparison: Comparison) -> String {
    match Winner::of(comparison) {
        Winner::Fat => format!("handle, by {}", margin(comparison.ratio)),
        Winner::Embedded => format!("object, by {}", margin(comparison.ratio)),
        Winner::Tie => format!("neither, within {}", widest_gap([comparison.ratio])),
        Winner::Unclear => format!("unclear, within {}", widest_gap([comparison.ratio])),
    }
}

fn neither(evidence: &Evidence) -> Answer {
    let studied = advice::headlines(evidence);
    Answer {
        question: "When should I use neither?",
        points: if studied.is_empty() { of_the_logger(evidence) } else { studied },
        cases: None,
        scope: Some("The methods are tiny, so dispatch is as large a part as it can be.".into()),
    }
}

/// For a run without the studies.
fn of_the_logger(evidence: &Evidence) -> Vec<Point> {
    let point = |(name, words)| {
        let summary = evidence.trusted(Case::ThreeTypes)?;
        let said = shown_by(summary, extent(summary.at_any_placement(name, RUST_DYN)?));
        Some(Point(
            format!("With three known types of one size in random order, {words} is"),
            said,
            " dyn".into(),
        ))
    };
    [("rust-generic", "a Vec for each type"), ("rust-enum", "an enum")]
        .into_iter()
        .filter_map(point)
        .collect()
}
