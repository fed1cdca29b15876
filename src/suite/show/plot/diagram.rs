//! Draws a layout diagram: its blocks one below another, with a box for each cell and an arrow for each pointer.
//!
//! ```text
//!     handle, 8 bytes
//!   0 | ########  pointer       -> object |---+
//!                                             |
//!     object, 16 bytes                        |
//!   0 | ########  vptr          -> vtable |<--+
//!     |                                   |-----+
//!   8 | ####      count                   |     |
//!  12 |     ....  padding                 |     :
//! ```
//!
//! A box has the cell's offset on its left, and inside it a square for each byte, the cell's name and its value.
//!
//! Arrows leave and enter boxes on the right. Each runs up or down in a *channel* of its own, and shorter arrows get
//! the nearer channels, so that a long arrow goes round a short one. The point where an arrow meets a box is a *port*,
//! and a box grows if it needs room for many. All lengths are in pixels.

use anyhow::Result;
use itertools::Itertools;
use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor};
use vtable_core::elide_middle;
use vtable_report::plot::{
    Canvas, Caption, FAINT, GREEN, GREY, GRID, LINE_HEIGHT, MARGIN, PANEL_COLUMNS, PANEL_WIDTH, PINK, Panel,
    Picture, YELLOW, bold_font, code_font, faint_font, plain_font,
};
use vtable_stats::count_with_noun;

use crate::suite::claims::Highlight;
use crate::suite::data::{Diagram, DiagramCell};
use crate::suite::show::diagram::annotated;

const SUBTITLE: &str = "Read from live objects. Offsets are on the left, and each square is a byte.";

// The panel of declarations.
const DECLARATION_COLUMNS: usize = PANEL_COLUMNS - 2;
const CONTINUATION_INDENT: &str = "        ";
const FIRST_DECLARATION_Y: i32 = LINE_HEIGHT - 4;

// The blocks.
const FIRST_BLOCK_TOP: i32 = 22;
/// The gap between two blocks, which holds the heading of the second.
const BLOCK_GAP: i32 = 32;
/// The distance from the middle of a block's heading down to its first box.
const HEADING_RISE: i32 = 11;
const MAX_BLOCK_NAME_CHARACTERS: usize = PANEL_COLUMNS / 2 + 4;

// The boxes, and what they hold.
const BOX_LEFT: i32 = 26;
/// The room above and below a box's contents, together.
const BOX_PADDING: i32 = 6;
const OFFSET_RIGHT: i32 = BOX_LEFT - 4;
const SQUARES_LEFT: i32 = BOX_LEFT + 5;
/// The distance from one byte's square to the next, across or down.
const SQUARE_PITCH: i32 = 6;
const SQUARE_WIDTH: i32 = SQUARE_PITCH - 2;
const SQUARE_HEIGHT: i32 = SQUARE_PITCH - 1;
/// A row of squares is one word.
const SQUARES_PER_ROW: i32 = 8;
/// The squares of a larger field stop after two rows.
const MAX_SQUARES: i32 = 2 * SQUARES_PER_ROW;
const NAME_LEFT: i32 = SQUARES_LEFT + SQUARES_PER_ROW * SQUARE_PITCH + 5;
/// The distance from the end of a cell's value to the right edge of its box.
const VALUE_INSET: i32 = 5;
/// An estimate of a character's width, by which text is fitted into a box.
const CHARACTER_WIDTH: i32 = 6;
/// The least gap between a name and a value on one line, in characters.
const GAP_CHARACTERS: usize = 2;
const HIGHLIGHT_OPACITY: f64 = 0.3;

// The arrows.
/// The distance between two ports of one box.
const PORT_PITCH: i32 = 9;
/// The gap between the boxes and the channels.
const CHANNELS_GAP: i32 = 10;
const CHANNEL_WIDTH: i32 = 8;
/// If the channels would be wider than this together, each gets narrower.
const MAX_CHANNELS_WIDTH: i32 = 60;

/// Draws `diagram`, after its C++ declarations if it has any. The cells that `highlight` selects are marked.
pub fn draw(diagram: &Diagram, highlight: Option<Highlight>) -> Result<Picture> {
    let mut subtitle = SUBTITLE.to_string();
    if let Some(Highlight { description, .. }) = highlight {
        subtitle += &format!(" Marked: {description}.");
    }
    let caption = Caption::new(&format!("{}: {}", diagram.name, diagram.title), &subtitle);

    let mut panels = Vec::new();
    if !diagram.declarations.is_empty() {
        panels.push(draw_declarations(&diagram.declarations)?);
    }
    let geometry = DiagramGeometry::new(diagram);
    panels.push(Panel::draw("", geometry.bottom + MARGIN, |canvas| geometry.draw(canvas, highlight))?);

    Ok(Picture { caption, panels, tables: Vec::new() })
}

/// Returns pink for a cell that tells the object's type, green for any other pointer into the diagram, and grey for the
/// rest. A record tells the kinds of cell apart only by their names.
pub fn cell_colour(cell: &DiagramCell) -> RGBColor {
    match cell.name.as_str() {
        "vptr" | "vtable" | "class id" | "tag" | "tag and its padding" => PINK,
        _ if cell.target.is_some() => GREEN,
        _ => GREY,
    }
}

fn draw_declarations(source_lines: &[String]) -> Result<Panel> {
    let options = textwrap::Options::new(DECLARATION_COLUMNS).subsequent_indent(CONTINUATION_INDENT);
    let lines = source_lines.iter().flat_map(|line| textwrap::wrap(line, &options)).collect_vec();

    let height = LINE_HEIGHT * (lines.len() as i32 + 1);
    Panel::draw("As declared", height, |canvas| {
        for (row, line) in (0..).zip(&lines) {
            canvas.write(
                &with_unbreakable_indent(line),
                (MARGIN, FIRST_DECLARATION_Y + row * LINE_HEIGHT),
                &code_font(),
            )?;
        }
        Ok(())
    })
}

/// Turns leading spaces, which SVG would drop, into no-break spaces.
fn with_unbreakable_indent(line: &str) -> String {
    let text = line.trim_start();
    "\u{a0}".repeat(line.len() - text.len()) + text
}

/// Identifies a cell of a diagram. These sort from the top of the picture to the bottom.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct CellId {
    block: usize,
    /// The cell's index within its block.
    index: usize,
}

#[derive(Clone, Copy)]
struct Arrow {
    pointer: CellId,
    target: CellId,
}

/// The top and bottom edges of a cell's box.
#[derive(Clone, Copy)]
struct VerticalSpan {
    top: i32,
    bottom: i32,
}

/// A diagram, with a position for each of its boxes and arrows.
struct DiagramGeometry {
    diagram: Diagram,
    /// The arrows, shortest first. An arrow's index is the number of its channel.
    arrows: Vec<Arrow>,
    /// The box of each cell of each block.
    boxes: Vec<Vec<VerticalSpan>>,
    /// The width of all the channels together.
    channels_width: i32,
    /// The right edge of every box.
    box_right: i32,
    /// The bottom edge of the last box.
    bottom: i32,
}

impl DiagramGeometry {
    fn new(diagram: &Diagram) -> Self {
        let diagram = annotated(diagram);
        let arrows = arrows_shortest_first(&diagram);
        let channels_width = (CHANNEL_WIDTH * arrows.len() as i32).min(MAX_CHANNELS_WIDTH);
        let box_right = PANEL_WIDTH - MARGIN - channels_width - CHANNELS_GAP;

        let mut geometry = Self { diagram, arrows, boxes: Vec::new(), channels_width, box_right, bottom: 0 };
        geometry.stack_boxes();
        geometry
    }

    /// Fills in `boxes` and `bottom`. The height of a box depends on its width and its arrows, so this comes last.
    fn stack_boxes(&mut self) {
        let mut y = FIRST_BLOCK_TOP - BLOCK_GAP;
        for (block, contents) in self.diagram.blocks.iter().enumerate() {
            y += BLOCK_GAP;
            let mut boxes = Vec::new();
            for index in 0..contents.cells.len() {
                let height = self.box_height(CellId { block, index });
                boxes.push(VerticalSpan { top: y, bottom: y + height });
                y += height;
            }
            self.boxes.push(boxes);
        }
        self.bottom = y;
    }

    fn cell(&self, id: CellId) -> &DiagramCell {
        &self.diagram.blocks[id.block].cells[id.index]
    }

    fn box_height(&self, id: CellId) -> i32 {
        let text_height = if self.fits_on_one_line(self.cell(id)) { LINE_HEIGHT } else { 2 * LINE_HEIGHT };
        let ports_height = PORT_PITCH * self.channels_at(id).len() as i32;
        BOX_PADDING + text_height.max(ports_height)
    }

    /// Returns whether a cell's name and its value fit side by side. If they don't, the value goes below the name.
    fn fits_on_one_line(&self, cell: &DiagramCell) -> bool {
        let characters = cell.name.chars().count() + GAP_CHARACTERS + cell.value.chars().count();
        CHARACTER_WIDTH * characters as i32 <= self.box_right - NAME_LEFT
    }

    /// Returns the channels of the arrows that start or end at a cell, in the order of their ports from top to bottom.
    ///
    /// Arrows whose other end is above come first, from the nearest channel outwards. Those whose other end is below
    /// follow, from the furthest channel inwards. In that order, none of them crosses another beside this cell.
    fn channels_at(&self, id: CellId) -> Vec<usize> {
        let mut upward = Vec::new();
        let mut downward = Vec::new();
        for (channel, arrow) in self.arrows.iter().enumerate() {
            if arrow.pointer != id && arrow.target != id {
                continue;
            }
            let lower_end = arrow.pointer.max(arrow.target);
            if lower_end == id {
                upward.push(channel);
            } else {
                downward.push(channel);
            }
        }
        upward.into_iter().chain(downward.into_iter().rev()).collect()
    }

    /// Returns the y at which the arrow in `channel` meets a cell's box. A box's ports are centred on its edge.
    fn port_y(&self, id: CellId, channel: usize) -> i32 {
        let VerticalSpan { top, bottom } = self.boxes[id.block][id.index];
        let channels = self.channels_at(id);
        let port = channels.iter().position(|&other| other == channel).expect("the arrow touches this cell");

        // With an even number of ports, each lies an odd number of half pitches from the middle.
        let half_pitches_below_middle = 2 * port as i32 + 1 - channels.len() as i32;
        (top + bottom + PORT_PITCH * half_pitches_below_middle) / 2
    }

    fn draw(&self, canvas: &Canvas, highlight: Option<Highlight>) -> Result<()> {
        for (block, boxes) in self.diagram.blocks.iter().zip(&self.boxes) {
            let Some(first_box) = boxes.first() else { continue };
            let name = elide_middle(&block.name, MAX_BLOCK_NAME_CHARACTERS);
            let heading = format!("{name}, {}", count_with_noun(block.bytes, "byte"));
            canvas.write(&heading, (BOX_LEFT, first_box.top - HEADING_RISE), &bold_font())?;

            for (cell, &span) in block.cells.iter().zip(boxes) {
                // A cell of no bytes only stands in for a missing slot 0, and is never marked.
                let is_marked =
                    cell.bytes > 0 && highlight.is_some_and(|highlight| (highlight.includes)(cell));
                self.draw_box(canvas, span, is_marked)?;
                self.draw_contents(canvas, cell, span)?;
            }
        }

        for (channel, &arrow) in self.arrows.iter().enumerate() {
            self.draw_arrow(canvas, arrow, channel)?;
        }
        Ok(())
    }

    fn draw_box(&self, canvas: &Canvas, span: VerticalSpan, is_marked: bool) -> Result<()> {
        let corners = [(BOX_LEFT, span.top), (self.box_right, span.bottom)];
        if is_marked {
            canvas.rectangle(corners, YELLOW.mix(HIGHLIGHT_OPACITY).filled())?;
            canvas.rectangle(corners, YELLOW.stroke_width(2))
        } else {
            canvas.rectangle(corners, GRID.stroke_width(1))
        }
    }

    /// Draws a cell's offset, its bytes, its name and its value.
    fn draw_contents(&self, canvas: &Canvas, cell: &DiagramCell, span: VerticalSpan) -> Result<()> {
        let middle = (span.top + span.bottom) / 2;
        let half_gap = if self.fits_on_one_line(cell) { 0 } else { LINE_HEIGHT / 2 };
        let name_y = middle - half_gap;
        let value_y = middle + half_gap;

        canvas.write(&cell.offset.to_string(), (OFFSET_RIGHT, name_y), &faint_font(HPos::Right))?;
        draw_byte_squares(canvas, cell, name_y)?;

        let name = elide_middle(&cell.name, self.characters_from(NAME_LEFT));
        let name_font = if cell.is_padding() { faint_font(HPos::Left) } else { plain_font(HPos::Left) };
        canvas.write(&name, (NAME_LEFT, name_y), &name_font)?;

        let value = elide_middle(&cell.value, self.characters_from(BOX_LEFT));
        canvas.write(&value, (self.box_right - VALUE_INSET, value_y), &faint_font(HPos::Right))
    }

    /// Returns how many characters fit between `left` and the right edge of a box.
    fn characters_from(&self, left: i32) -> usize {
        ((self.box_right - left) / CHARACTER_WIDTH) as usize
    }

    fn draw_arrow(&self, canvas: &Canvas, arrow: Arrow, channel: usize) -> Result<()> {
        let start_y = self.port_y(arrow.pointer, channel);
        let tip_y = self.port_y(arrow.target, channel);

        let channels_left = self.box_right + CHANNELS_GAP;
        let channel_x = channels_left + (channel as i32 + 1) * self.channels_width / self.arrows.len() as i32;
        // The tip stops one pixel short of the box's outline.
        let tip_x = self.box_right + 1;

        let path = [(self.box_right, start_y), (channel_x, start_y), (channel_x, tip_y), (tip_x, tip_y)];
        canvas.arrow(&path, cell_colour(self.cell(arrow.pointer)))
    }
}

/// Returns an arrow for each pointer whose target is in the diagram, in order of how many cells it spans.
fn arrows_shortest_first(diagram: &Diagram) -> Vec<Arrow> {
    let mut arrows = Vec::new();
    for (block, contents) in diagram.blocks.iter().enumerate() {
        for (index, cell) in contents.cells.iter().enumerate() {
            let Some(target) = cell.target else { continue };
            let target_cells = &diagram.blocks[target.block].cells;
            if let Some(target_index) = target_cells.iter().position(|cell| cell.offset >= target.offset) {
                let pointer = CellId { block, index };
                arrows.push(Arrow { pointer, target: CellId { block: target.block, index: target_index } });
            }
        }
    }

    let cells_above = |id: CellId| {
        let in_earlier_blocks: usize = diagram.blocks[..id.block].iter().map(|block| block.cells.len()).sum();
        in_earlier_blocks + id.index
    };
    arrows.sort_by_key(|arrow| cells_above(arrow.pointer).abs_diff(cells_above(arrow.target)));
    arrows
}

/// Draws a square for each byte of a cell, at that byte's position in its word. Padding is drawn hollow. A cell that
/// runs into another word gets a second row, and the rows are centred on `centre_y`.
fn draw_byte_squares(canvas: &Canvas, cell: &DiagramCell, centre_y: i32) -> Result<()> {
    let first = cell.offset as i32 % SQUARES_PER_ROW;
    let end = (first + cell.bytes as i32).min(MAX_SQUARES);
    let rows = if end > SQUARES_PER_ROW { 2 } else { 1 };
    let first_row_top = centre_y - rows * SQUARE_PITCH / 2;
    let style = if cell.is_padding() { FAINT.stroke_width(1) } else { cell_colour(cell).filled() };

    for position in first..end {
        let left = SQUARES_LEFT + position % SQUARES_PER_ROW * SQUARE_PITCH;
        let top = first_row_top + position / SQUARES_PER_ROW * SQUARE_PITCH;
        canvas.rectangle([(left, top), (left + SQUARE_WIDTH, top + SQUARE_HEIGHT)], style)?;
    }
    Ok(())
}
