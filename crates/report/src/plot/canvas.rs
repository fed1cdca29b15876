//! The surface that everything is drawn on, with its dimensions and its fonts. All lengths are in pixels.

use anyhow::Result;
use itertools::Itertools;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::palette::{FAINT, INK};

/// The width of every panel, which is about that of a phone's screen.
pub const PANEL_WIDTH: i32 = 400;
/// The space between the edge of a panel and its content.
pub const MARGIN: i32 = 6;
/// The distance from one line of text to the next.
pub const LINE_HEIGHT: i32 = 16;
/// The number of characters of small text that fit across a panel.
pub const PANEL_COLUMNS: usize = 60;

pub(super) const FONT_FAMILY: &str = "Helvetica, Arial, sans-serif";
/// plotters divides a font's size by this when it writes SVG, so each size is multiplied by it first.
const FONT_SIZE_FACTOR: f64 = 1.24;

const ARROWHEAD_LENGTH: i32 = 7;
const ARROWHEAD_HALF_WIDTH: i32 = 4;

/// A position as x and y. The origin is at the top left, and y grows downwards.
pub type PixelPoint = (i32, i32);

/// An area of an SVG image that is being drawn.
pub struct Canvas<'a> {
    pub(super) area: DrawingArea<SVGBackend<'a>, Shift>,
}

impl Canvas<'_> {
    /// Writes one line of text. It is centred on `position` vertically, and its style aligns it horizontally.
    pub fn write(&self, text: &str, position: PixelPoint, style: &TextStyle) -> Result<()> {
        if !text.is_empty() {
            self.area.draw_text(text, style, position)?;
        }
        Ok(())
    }

    /// Writes lines of text one below another, with the first at the given position.
    pub(super) fn write_lines(
        &self,
        lines: &[impl AsRef<str>],
        (x, y): PixelPoint,
        style: &TextStyle,
    ) -> Result<()> {
        for (index, line) in lines.iter().enumerate() {
            self.write(line.as_ref(), (x, y + index as i32 * LINE_HEIGHT), style)?;
        }
        Ok(())
    }

    /// Draws the rectangle that has these opposite corners.
    pub fn rectangle(&self, corners: [PixelPoint; 2], style: impl Into<ShapeStyle>) -> Result<()> {
        Ok(self.area.draw(&Rectangle::new(corners, style))?)
    }

    /// Draws a line through the points of `path`, with an arrowhead at the last. The last segment must be horizontal.
    pub fn arrow(&self, path: &[PixelPoint], colour: RGBColor) -> Result<()> {
        let [.., (previous_x, _), (tip_x, tip_y)] = *path else {
            return Ok(());
        };
        self.area.draw(&PathElement::new(path, colour.stroke_width(2)))?;

        let base_x = tip_x + ARROWHEAD_LENGTH * (previous_x - tip_x).signum();
        let head =
            [(base_x, tip_y - ARROWHEAD_HALF_WIDTH), (tip_x, tip_y), (base_x, tip_y + ARROWHEAD_HALF_WIDTH)];
        self.area.draw(&Polygon::new(head, colour.filled()))?;
        Ok(())
    }
}

/// Gives `draw` a canvas of this size, and returns the result as an `<svg>` element on one line.
pub(super) fn render_svg(
    width: i32,
    height: i32,
    draw: impl FnOnce(&Canvas) -> Result<()>,
) -> Result<String> {
    let mut svg = String::new();
    {
        let backend = SVGBackend::with_string(&mut svg, (width as u32, height as u32));
        let canvas = Canvas { area: backend.into_drawing_area() };
        draw(&canvas)?;
        canvas.area.present()?;
    }

    // plotters repeats these attributes on every element, and a page holds thousands of elements. A style sheet sets
    // the font once, and the others are SVG's defaults.
    let font_attribute = format!(" font-family=\"{FONT_FAMILY}\"");
    for attribute in [&font_attribute, " opacity=\"1\"", " text-anchor=\"start\"", " stroke=\"none\""] {
        svg = svg.replace(attribute, "");
    }
    Ok(svg.lines().join(""))
}

/// Returns the style of ordinary text.
pub fn plain_font(alignment: HPos) -> TextStyle<'static> {
    sans_serif_font(12.0, FontStyle::Normal, alignment)
}

/// Returns the style of secondary text, such as the labels of an axis.
pub fn faint_font(alignment: HPos) -> TextStyle<'static> {
    plain_font(alignment).color(&FAINT)
}

/// Returns the style of a heading within a picture.
pub fn bold_font() -> TextStyle<'static> {
    sans_serif_font(13.0, FontStyle::Bold, HPos::Left)
}

/// Returns the style of source code.
pub fn code_font() -> TextStyle<'static> {
    let font = FontDesc::new(FontFamily::Monospace, 11.0 * FONT_SIZE_FACTOR, FontStyle::Normal);
    TextStyle { font, ..plain_font(HPos::Left) }
}

/// Returns the style of a whole picture's title.
pub(super) fn title_font() -> TextStyle<'static> {
    sans_serif_font(17.0, FontStyle::Bold, HPos::Left)
}

fn sans_serif_font(size: f64, style: FontStyle, alignment: HPos) -> TextStyle<'static> {
    let font = FontDesc::new(FontFamily::Name(FONT_FAMILY), size * FONT_SIZE_FACTOR, style);
    font.color(&INK).pos(Pos::new(alignment, VPos::Center))
}
