//! Draws a layout diagram: its blocks one under another, and each pointer as an arrow in a lane of its own.

use anyhow::Result;
use itertools::Itertools;
use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor};

use crate::suite::claims::Mark;
use crate::suite::data::{Cell, Diagram};
use crate::suite::show::diagram::spelt_out;
use vtable_core::cut;
use vtable_report::plot::{
    COLUMNS, Canvas, Caption, FAINT, GREEN, GREY, GRID, LINE, MARGIN, PINK, Panel, Picture, WIDTH, YELLOW,
    bold, code, faint, plain,
};
use vtable_stats::counted;

const LEFT: i32 = 26;
const HEADING: i32 = 32;
const BYTE: i32 = 6;
/// Where a cell's name starts, after its bytes.
const NAME: i32 = LEFT + 8 * BYTE + 10;
/// Between the ends of two arrows at one cell.
const PORT: i32 = 9;
const LANES: i32 = 60;
const SUBTITLE: &str = "Read from live objects. Offsets are on the left, and each square is a byte.";

/// A cell, by its block and its place there.
type Place = (usize, usize);

struct Placed {
    diagram: Diagram,
    /// From each pointer to the cell that it points at, the shortest first.
    arrows: Vec<[Place; 2]>,
    /// The top and the bottom of each cell.
    spans: Vec<Vec<(i32, i32)>>,
    right: i32,
    bottom: i32,
}

pub fn draw(diagram: &Diagram, mark: Option<Mark>) -> Result<Picture> {
    let marked = mark.map(|Mark(words, _)| format!(" Marked: {words}.")).unwrap_or_default();
    let caption =
        Caption::new(&format!("{}: {}", diagram.name, diagram.title), &format!("{SUBTITLE}{marked}"));
    let is_marked = |cell: &Cell| cell.bytes > 0 && mark.is_some_and(|Mark(_, is_marked)| is_marked(cell));
    let placed = Placed::of(diagram);
    let memory = Panel::draw("", placed.bottom + MARGIN, |canvas| placed.draw(canvas, is_marked));
    let panels = declarations(&diagram.declarations).into_iter().chain([memory]).try_collect()?;
    Ok(Picture { caption, panels, figures: Vec::new() })
}

fn declarations(source: &[String]) -> Option<Result<Panel>> {
    // SVG drops leading spaces, and keeps these.
    let wrapped = |line: &String| {
        let lines = textwrap::wrap(line, textwrap::Options::new(COLUMNS - 2).subsequent_indent("        "));
        let indented = |line: &str| "\u{a0}".repeat(line.len() - line.trim_start().len()) + line.trim_start();
        lines.iter().map(|line| indented(line)).collect_vec()
    };
    let lines = source.iter().flat_map(wrapped).collect_vec();
    (!lines.is_empty()).then(|| {
        Panel::draw("As declared", LINE * (lines.len() as i32 + 1), |canvas| {
            lines
                .iter()
                .zip(1..)
                .try_for_each(|(line, row)| canvas.write(line, (MARGIN, row * LINE - 4), &code()))
        })
    })
}

impl Placed {
    fn of(diagram: &Diagram) -> Self {
        let diagram = spelt_out(diagram);
        let cells = diagram.blocks.iter().enumerate().flat_map(|(block, each)| {
            each.cells.iter().enumerate().map(move |(index, cell)| ((block, index), cell))
        });
        let order = cells.clone().map(|(place, _)| place).collect_vec();
        let arrows = cells.filter_map(|(from, cell)| {
            let target = cell.target?;
            let index =
                diagram.blocks[target.block].cells.iter().position(|cell| cell.offset >= target.offset)?;
            Some([from, (target.block, index)])
        });
        let length = |[from, to]: &[Place; 2]| {
            order.partition_point(|each| each < from).abs_diff(order.partition_point(|each| each < to))
        };
        let arrows = arrows.sorted_by_key(length).collect_vec();
        let right = WIDTH - MARGIN - 10 - (8 * arrows.len() as i32).min(LANES);
        let mut placed = Self { diagram, arrows, spans: Vec::new(), right, bottom: -10 };
        for (block, each) in placed.diagram.blocks.iter().enumerate() {
            let (mut bottom, mut spans) = (placed.bottom + HEADING, Vec::new());
            for (index, cell) in each.cells.iter().enumerate() {
                let text = if placed.fits_a_line(cell) { LINE } else { 2 * LINE };
                let height = 6 + text.max(PORT * placed.ends_at((block, index)).len() as i32);
                spans.push((bottom, bottom + height));
                bottom += height;
            }
            placed.spans.push(spans);
            placed.bottom = bottom;
        }
        placed
    }

    fn fits_a_line(&self, cell: &Cell) -> bool {
        6 * (cell.name.chars().count() + cell.value.chars().count() + 2) as i32 <= self.right - NAME
    }

    /// The arrows that touch a cell, those from above first, so that none crosses another there.
    fn ends_at(&self, place: Place) -> Vec<usize> {
        let touching = self.arrows.iter().positions(|ends| ends.contains(&place));
        let order = |&lane: &usize| match self.arrows[lane].iter().all(|end| *end <= place) {
            true => (0, lane as i32),
            false => (1, -(lane as i32)),
        };
        touching.sorted_by_key(order).collect()
    }

    fn draw(&self, canvas: &Canvas, is_marked: impl Fn(&Cell) -> bool) -> Result<()> {
        for (block, spans) in self.diagram.blocks.iter().zip(&self.spans) {
            let Some((top, _)) = spans.first() else { continue };
            let heading = format!("{}, {}", cut(&block.name, COLUMNS / 2 + 4), counted(block.bytes, "byte"));
            canvas.write(&heading, (LEFT, top - 11), &bold())?;
            for (cell, &span) in block.cells.iter().zip(spans) {
                self.draw_cell(canvas, cell, span, is_marked(cell))?;
            }
        }
        for (lane, ends) in self.arrows.iter().enumerate() {
            let [from, to] = ends.map(|(block, index)| {
                let ((top, bottom), ports) = (self.spans[block][index], self.ends_at((block, index)));
                let port = ports.iter().position(|&each| each == lane).unwrap_or(0) as i32;
                (top + bottom + PORT * (2 * port + 1 - ports.len() as i32)) / 2
            });
            let turn = self.right
                + 10
                + (lane as i32 + 1) * (WIDTH - MARGIN - 10 - self.right) / self.arrows.len() as i32;
            let pointer = &self.diagram.blocks[ends[0].0].cells[ends[0].1];
            canvas.arrow(
                &[(self.right, from), (turn, from), (turn, to), (self.right + 1, to)],
                colour(pointer),
            )?;
        }
        Ok(())
    }

    fn draw_cell(
        &self,
        canvas: &Canvas,
        cell: &Cell,
        (top, bottom): (i32, i32),
        is_marked: bool,
    ) -> Result<()> {
        let corners = [(LEFT, top), (self.right, bottom)];
        if is_marked {
            canvas.block(corners, YELLOW.mix(0.3).filled())?;
        }
        canvas.block(corners, if is_marked { YELLOW.stroke_width(2) } else { GRID.stroke_width(1) })?;
        let middle = (top + bottom) / 2;
        let (y, below) =
            if self.fits_a_line(cell) { (middle, middle) } else { (middle - LINE / 2, middle + LINE / 2) };
        canvas.write(&cell.offset.to_string(), (LEFT - 4, y), &faint(HPos::Right))?;
        // A field of more than a word wraps onto a second line of squares.
        let bytes = cell.offset as i32 % 8..(cell.offset % 8 + cell.bytes).min(16) as i32;
        let squares = y - if bytes.end > 8 { BYTE } else { BYTE / 2 };
        for byte in bytes {
            let (x, top) = (LEFT + 5 + byte % 8 * BYTE, squares + byte / 8 * BYTE);
            let style = if cell.is_padding() { FAINT.stroke_width(1) } else { colour(cell).filled() };
            canvas.block([(x, top), (x + BYTE - 2, top + BYTE - 1)], style)?;
        }
        let room = |left: i32| (self.right - left) as usize / 6;
        let ink = if cell.is_padding() { faint } else { plain };
        canvas.write(&cut(&cell.name, room(NAME)), (NAME, y), &ink(HPos::Left))?;
        canvas.write(&cut(&cell.value, room(LEFT)), (self.right - 5, below), &faint(HPos::Right))
    }
}

pub fn colour(cell: &Cell) -> RGBColor {
    match cell.name.as_str() {
        "vptr" | "vtable" | "class id" | "tag" | "tag and its padding" => PINK,
        _ if cell.target.is_some() => GREEN,
        _ => GREY,
    }
}
