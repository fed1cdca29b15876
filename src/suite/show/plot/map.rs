//! The map of which layout wins. Every cell says so in words, and its tint repeats it.

use anyhow::Result;
use itertools::Itertools;
use plotters::style::Color;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::suite::judge::{Square, Winner};
use vtable_core::SHARED_CORE;
use vtable_report::Table;
use vtable_report::plot::{
    BLUE, Canvas, Caption, GREY, LINE, MARGIN, Panel, Picture, Point, VERMILION, WIDTH, bold, faint, plain,
};
use vtable_stats::bytes;
use vtable_timing::data::{Mix, aside};
use vtable_timing::judge::Comparison;

const LEFT: i32 = 56;
const TOP: i32 = 24;
const COLUMN: i32 = (WIDTH - LEFT) / 3;

impl Square<'_> {
    pub fn types(&self) -> &'static str {
        self.mix.map_or("one type", |mix| {
            if mix == Mix::Cyclic { "4 types in rotation" } else { "4 types at random" }
        })
    }
}

pub fn draw(cells: &[Square]) -> Result<Option<Picture>> {
    let caption = Caption::new(
        "Which layout wins, by working set and by how predictable the types are",
        "Timed in C, on objects that are met in shuffled order. Each figure is c-embedded ÷ c-fat in time, at the best \
         placement, with its 95% interval. A tie lies within 5%, and \"depends\" means that the typical placement disagrees.",
    );
    let methods = || cells.chunk_by(|a, b| a.method == b.method);
    let (panels, figures) = (methods().map(panel).try_collect()?, methods().map(figures).collect());
    Ok((!cells.is_empty()).then_some(Picture { caption, panels, figures }))
}

fn heading(cells: &[Square]) -> String {
    format!("Calling {}, {}", cells[0].method, aside(cells[0].method))
}

fn figures(cells: &[Square]) -> Table {
    let mut table = Table::new([&heading(cells), "c-embedded ÷ c-fat", "at the typical placement"]);
    for cell @ Square { working_set_bytes, comparison, typical, .. } in cells {
        let case = comparison.core.label(format!("{}, {}", bytes(*working_set_bytes), cell.types()));
        table.row([case, comparison.ratio.to_string(), typical.ratio.to_string()]);
    }
    table
}

fn panel(cells: &[Square]) -> Result<Panel> {
    let sizes = cells.iter().map(|cell| cell.working_set_bytes).sorted().dedup().collect_vec();
    let row = LINE * if cells.iter().any(|cell| cell.comparison.core.is_shared()) { 4 } else { 3 } + 10;
    let top_of = |size| TOP + row * sizes.partition_point(|&each| each < size) as i32;
    Panel::draw(&heading(cells), TOP + row * sizes.len() as i32 + MARGIN, |canvas| {
        for &size in &sizes {
            canvas.write(&bytes(size), (LEFT - 4, top_of(size) + row / 2), &faint(HPos::Right))?;
        }
        for (column, left) in cells.chunk_by(|a, b| a.mix == b.mix).zip((LEFT..).step_by(COLUMN as usize)) {
            canvas.write(column[0].types(), (left + COLUMN / 2, TOP - 10), &faint(HPos::Center))?;
            column
                .iter()
                .try_for_each(|cell| draw_cell(canvas, cell, (left, top_of(cell.working_set_bytes)), row))?;
        }
        Ok(())
    })
}

fn draw_cell(canvas: &Canvas, cell: &Square, (left, top): Point, height: i32) -> Result<()> {
    let Comparison { ratio, core, .. } = cell.comparison;
    let strength = (0.12 + cell.lead().log2() * 0.3).min(0.45);
    let (label, tint) = match cell.winner {
        Some(Winner::Embedded) => ("embedded wins", VERMILION.mix(strength)),
        Some(Winner::Fat) => ("fat wins", BLUE.mix(strength)),
        Some(Winner::Tie) => ("tie", GREY.mix(0.12)),
        Some(Winner::Unclear) => ("inconclusive", GREY.mix(0.04)),
        None => ("depends", GREY.mix(0.04)),
    };
    canvas.block([(left + 1, top + 1), (left + COLUMN - 1, top + height - 1)], tint.filled())?;
    let line = |index: i32| (left + COLUMN / 2, top + 14 + index * LINE);
    canvas.write(label, line(0), &bold().pos(Pos::new(HPos::Center, VPos::Center)))?;
    let sharing = core.is_shared().then(|| format!("({SHARED_CORE})"));
    let figures = ratio.to_string().splitn(2, ' ').map(String::from).chain(sharing).collect_vec();
    figures
        .iter()
        .zip(1..)
        .try_for_each(|(text, index)| canvas.write(text, line(index), &plain(HPos::Center)))
}
