//! The two layouts at a glance: the way from the handle, through the object, to the vtable.

use anyhow::Result;
use itertools::Itertools;
use plotters::style::Color;
use plotters::style::text_anchor::HPos;

use super::diagram::colour;
use crate::suite::claims::Mark;
use crate::suite::data::Diagram;
use crate::suite::judge::Evidence;
use vtable_report::plot::{Caption, FAINT, MARGIN, Panel, Picture, faint, plain};
use vtable_timing::data::{C_EMBEDDED, C_FAT};

const ROW: i32 = 24;
const TOP: i32 = 24;
const BLOCK: i32 = 96;
const PITCH: i32 = 146;

pub fn draw(evidence: &Evidence) -> Result<Option<Picture>> {
    let sides = [
        (C_EMBEDDED, "In the object, as in C++: the handle is a thin pointer"),
        (C_FAT, "In the handle, as in Rust: the handle is a fat pointer"),
    ];
    let diagrams = sides.iter().filter_map(|(name, heading)| Some((evidence.diagram(name).ok()?, heading)));
    let panels: Vec<_> =
        diagrams.map(|(diagram, heading)| panel(evidence, diagram, heading)).try_collect()?;
    let caption = Caption::new("The vtable pointer: in the object, or in the handle", "A word is 8 bytes.");
    Ok((panels.len() == 2).then_some(Picture { caption, panels, figures: Vec::new() }))
}

fn panel(evidence: &Evidence, diagram: &Diagram, heading: &str) -> Result<Panel> {
    const ROWS: i32 = 4;
    let left_of = |column: usize| MARGIN + PITCH * column as i32;
    Panel::draw(heading, TOP + ROWS * ROW + 2 * MARGIN, |canvas| {
        for (column, (block, title)) in diagram.blocks.iter().zip(["handle", "object", "vtable"]).enumerate()
        {
            let (left, size) = (left_of(column), evidence.words(block.bytes as i64));
            canvas.write(&format!("{title}: {size}"), (left, TOP - 10), &faint(HPos::Left))?;
            for (cell, row) in block.cells.iter().filter(|cell| !cell.is_padding()).zip(0..ROWS) {
                let (top, y) = (TOP + row * ROW, TOP + row * ROW + ROW / 2);
                let corners = [(left, top), (left + BLOCK, top + ROW)];
                let name = match (Mark::VPTR.1(cell), cell.target, title) {
                    (true, ..) => "vtable pointer".into(),
                    (_, Some(_), _) => "object pointer".into(),
                    (.., "vtable") => format!("{}()", cell.name),
                    _ => cell.name.clone(),
                };
                canvas.block(
                    corners,
                    colour(cell).mix(if cell.target.is_some() { 0.3 } else { 0.08 }).filled(),
                )?;
                canvas.block(corners, FAINT)?;
                canvas.write(&name, (left + 8, y), &plain(HPos::Left))?;

                let Some(target) = cell.target else { continue };
                let (from, tip) = ((left + BLOCK, y), (left_of(target.block) - 1, TOP + ROW / 2));
                let (down, under, up) = (from.0 + 22, TOP + 2 * ROW + ROW * 2 / 3, tip.0 - 24);
                match target.block == column + 1 {
                    true => canvas.arrow(&[from, tip], colour(cell))?,
                    false => canvas.arrow(
                        &[from, (down, y), (down, under), (up, under), (up, tip.1), tip],
                        colour(cell),
                    )?,
                }
            }
        }
        Ok(())
    })
}
