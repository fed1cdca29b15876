//! Draws a layout diagram: blocks in columns, by how many pointers lead to them, with arrows.

use anyhow::Result;
use plotters::style::{Color, RGBColor};

use super::canvas::{Canvas, Caption, HPos, MARGIN, Picture, Point, TOP, WIDTH};
use super::palette::{self, FAINT, GREY, GRID, INK};
use crate::record::{Block, Cell, Diagram};

const ROW: i32 = 22;
const HEADING: i32 = 40;
/// Between two columns, for the arrows and the offsets.
const GAP: i32 = 62;
const SUBTITLE: &str = "Read from live objects. Offsets are on the left, and each square is a byte.";

struct Placed<'a> {
    diagram: &'a Diagram,
    /// Each block's top left corner, and its width.
    frames: Vec<(Point, i32)>,
    bottom: i32,
}

pub fn one(diagram: &Diagram) -> Result<Picture> {
    let placed = Placed::in_columns(diagram);
    let title = format!("{}: {}", diagram.name, diagram.title);
    Caption::new(&title, SUBTITLE).draw(placed.bottom + MARGIN, |canvas| placed.draw(canvas))
}

pub fn side_by_side(embedded: &Diagram, fat: &Diagram) -> Result<Picture> {
    let halves = [Placed::stacked(embedded, MARGIN + 25), Placed::stacked(fat, WIDTH / 2 + 25)];
    let caption = Caption::new("The vtable pointer: in the object, or in the handle", SUBTITLE);
    caption.draw(halves[0].bottom.max(halves[1].bottom) + MARGIN, |canvas| {
        halves.iter().try_for_each(|half| {
            let left = half.frames.first().map_or(MARGIN, |((left, _), _)| *left);
            canvas.heading(&half.diagram.name, (left, TOP + 14))?;
            half.draw(canvas)
        })
    })
}

fn height(block: &Block) -> i32 {
    block.cells.len() as i32 * ROW
}

impl<'a> Placed<'a> {
    fn stacked(diagram: &'a Diagram, left: i32) -> Self {
        let mut bottom = TOP + 16;
        let mut frame = |block| {
            let top = bottom + HEADING;
            bottom = top + height(block);
            ((left, top), WIDTH / 2 - 95)
        };
        Self { diagram, frames: diagram.blocks.iter().map(&mut frame).collect(), bottom }
    }

    /// Handles on the left, if there are any, then objects, then vtables, which get the most room.
    fn in_columns(diagram: &'a Diagram) -> Self {
        let is_target = |index| {
            diagram
                .blocks
                .iter()
                .flat_map(|block| &block.cells)
                .any(|cell| cell.target.is_some_and(|target| target.block == index))
        };
        let column = |(index, block): (usize, &Block)| match () {
            () if block.name.starts_with("vtable") => 2,
            () if is_target(index) || !block.cells.iter().any(|cell| cell.name == "object") => 1,
            () => 0,
        };
        let columns: Vec<usize> = diagram.blocks.iter().enumerate().map(column).collect();
        let widths = match [columns.contains(&0), columns.contains(&2)] {
            [true, true] => [125, 190, 340],
            [true, false] => [125, 400, 0],
            [false, _] => [-GAP, 260, 455],
        };
        let lefts = [0, widths[0] + GAP, widths[0] + widths[1] + 2 * GAP].map(|left| left + MARGIN + 25);
        let mut bottoms = [TOP - 10; 3];
        let mut frame = |(block, &column): (&Block, &usize)| {
            let top = bottoms[column] + HEADING;
            bottoms[column] = top + height(block);
            ((lefts[column], top), widths[column])
        };
        let frames = diagram.blocks.iter().zip(&columns).map(&mut frame).collect();
        Self { diagram, frames, bottom: bottoms.into_iter().max().unwrap_or(TOP) }
    }

    fn draw(&self, canvas: &Canvas) -> Result<()> {
        let mut lane = 0;
        for (block, &((left, top), width)) in self.diagram.blocks.iter().zip(&self.frames) {
            canvas.bold(&format!("{}, {} B", block.name, block.bytes), (left, top - 11), HPos::Left)?;
            for (cell, y) in block.cells.iter().zip((top + ROW / 2..).step_by(ROW as usize)) {
                draw_cell(canvas, cell, (left, y), width)?;
                if let Some(target) = cell.target {
                    lane += 1;
                    self.arrow(canvas, (left + width, y), target.block, target.offset, lane, colour(cell))?;
                }
            }
        }
        Ok(())
    }

    /// Every arrow has a lane of its own for its upright part.
    fn arrow(
        &self,
        canvas: &Canvas,
        from: Point,
        block: usize,
        offset: u64,
        lane: i32,
        colour: RGBColor,
    ) -> Result<()> {
        let ((left, top), width) = self.frames[block];
        let cells = &self.diagram.blocks[block].cells;
        let y = top + ROW / 2 + ROW * cells.iter().take_while(|cell| cell.offset < offset).count() as i32;
        let (tip, barb) = if left > from.0 { (left - 25, -6) } else { (left + width + 2, 6) };
        // On a right edge, arrows arrive above those that leave.
        let (y, from) = if barb > 0 { (y - 5, (from.0, from.1 + 4)) } else { (y, from) };
        let turn = from.0 + 12 + lane % 6 * 4;
        let mut path = vec![from, (turn, from.1)];
        if tip - from.0 > 2 * GAP {
            // It passes under the column between.
            let under = self
                .frames
                .iter()
                .zip(&self.diagram.blocks)
                .filter(|(((x, _), _), _)| (from.0..left).contains(x));
            let clear =
                under.map(|(((_, top), _), block)| top + height(block)).max().unwrap_or(y).max(from.1)
                    + 4
                    + lane * 3;
            let rise = tip - 30 + lane % 7 * 3;
            path.extend([(turn, clear), (rise, clear), (rise, y)]);
        } else {
            path.push((turn, y));
        }
        path.push((tip, y));
        canvas.line(path, colour, 2)?;
        canvas.line([(tip + barb, y - 4), (tip, y), (tip + barb, y + 4)], colour, 2)
    }
}

fn colour(cell: &Cell) -> RGBColor {
    match cell.name.as_str() {
        "vptr" | "vtable" | "class id" | "tag" | "tag and its padding" => palette::PINK,
        _ if cell.target.is_some() => palette::GREEN,
        _ => GREY,
    }
}

fn draw_cell(canvas: &Canvas, cell: &Cell, (left, y): Point, width: i32) -> Result<()> {
    const BYTE: i32 = 7;
    canvas.block([(left, y - ROW / 2), (left + width, y + ROW / 2)], GRID.stroke_width(1))?;
    canvas.note(&cell.offset.to_string(), (left - 4, y), HPos::Right)?;
    // A field of more than a word wraps onto a second line of squares.
    let lines = if cell.offset % 8 + cell.bytes > 8 { 2 } else { 1 };
    for byte in
        (cell.offset % 8..cell.offset % 8 + cell.bytes).take_while(|byte| *byte < 16).map(|byte| byte as i32)
    {
        let (x, top) = (left + 5 + byte % 8 * BYTE, y - lines * 4 + byte / 8 * 8 + 1);
        let style = if cell.is_padding() { FAINT.stroke_width(1) } else { colour(cell).filled() };
        canvas.block([(x, top), (x + BYTE - 2, top + BYTE - 1)], style)?;
    }
    let label = (left + 8 * BYTE + 12, y);
    canvas.small(&cell.name, label, HPos::Left, if cell.is_padding() { FAINT } else { INK })?;
    canvas.small(&cell.value, (left + width - 5, y), HPos::Right, FAINT)
}
