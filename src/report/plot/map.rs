//! The map of which layout wins. Every cell says so in words, and its tint repeats it.

use anyhow::Result;
use itertools::Itertools;
use plotters::style::Color;

use super::canvas::{Canvas, Caption, HPos, MARGIN, Picture, Point, TOP, WIDTH};
use super::palette::{self, GREY};
use crate::analysis::Comparison;
use crate::analysis::map::{Cell, Winner};
use crate::record::Method;
use crate::units::bytes;

const LEFT: i32 = 170;
const ROW: i32 = 60;
const HEADING: i32 = 58;

pub fn draw(cells: &[Cell]) -> Result<Option<Picture>> {
    let sizes = cells.iter().map(|cell| cell.working_set_bytes).sorted().dedup().collect_vec();
    let rows = cells.iter().map(|cell| (cell.method, cell.types)).unique().collect_vec();
    let methods = rows.iter().map(|(method, _)| *method).dedup().collect_vec();
    if sizes.is_empty() {
        return Ok(None);
    }
    let width = (WIDTH - MARGIN - LEFT) / sizes.len() as i32;
    let left_of = |size| LEFT + width * sizes.partition_point(|&each| each < size) as i32;
    let caption = Caption::new(
        "Which layout wins, by working set and by how predictable the types are",
        "Timed in C. The small figures are embedded ÷ fat: its 95% interval at the best placement, and its typical value. A tie lies within 5%.",
    );
    let height = TOP + methods.len() as i32 * HEADING + rows.len() as i32 * ROW + MARGIN;
    let plot = caption.draw(height, |canvas| {
        let mut top = TOP;
        for &method in &methods {
            let verb = if method == Method::Name { "ignores" } else { "uses" };
            canvas.bold(
                &format!("The method {verb} the object ({method})"),
                (MARGIN, top + 20),
                HPos::Left,
            )?;
            top += HEADING;
            canvas.note("working set", (LEFT - 12, top - 12), HPos::Right)?;
            for &size in &sizes {
                canvas.text(&bytes(size), (left_of(size) + width / 2, top - 12), HPos::Center)?;
            }
            for &row in rows.iter().filter(|row| row.0 == method) {
                canvas.text(row.1, (LEFT - 12, top + ROW / 2), HPos::Right)?;
                for cell in cells.iter().filter(|cell| (cell.method, cell.types) == row) {
                    draw_cell(canvas, cell, (left_of(cell.working_set_bytes), top), width)?;
                }
                top += ROW;
            }
        }
        Ok(())
    });
    plot.map(Some)
}

fn draw_cell(canvas: &Canvas, cell: &Cell, (left, top): Point, width: i32) -> Result<()> {
    let (lead, Comparison { ratio, core, .. }) = (cell.lead(), cell.comparison);
    let strength = (0.12 + lead.log2() * 0.3).min(0.45);
    let decimals = ratio.decimals().min(2);
    let (label, tint) = match cell.winner {
        Some(Winner::Embedded) => (format!("embedded, {lead:.decimals$}×"), palette::VERMILION.mix(strength)),
        Some(Winner::Fat) => (format!("fat, {lead:.decimals$}×"), palette::BLUE.mix(strength)),
        Some(Winner::Tie) => ("tie".into(), GREY.mix(0.12)),
        Some(Winner::Unclear) if core.is_shared() => ("inconclusive".into(), GREY.mix(0.04)),
        Some(Winner::Unclear) => ("too noisy to say".into(), GREY.mix(0.04)),
        None => ("depends on placement".into(), GREY.mix(0.04)),
    };
    canvas.block([(left + 1, top + 1), (left + width - 2, top + ROW - 2)], tint.filled())?;
    canvas.bold(&label, (left + width / 2, top + 15), HPos::Center)?;
    let interval = core.label(format!("{:.decimals$} to {:.decimals$}", ratio.low, ratio.high));
    canvas.small(&interval, (left + width / 2, top + 32), HPos::Center, palette::INK)?;
    let typical = format!("typical {:.decimals$}", cell.typical.ratio.value);
    canvas.small(&typical, (left + width / 2, top + 46), HPos::Center, palette::INK)
}
