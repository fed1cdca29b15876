//! A picture is made of panels that are as wide as a phone. A page sets them side by side where it has room.

use anyhow::Result;
use itertools::Itertools;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::palette::{DARK_MODE, FAINT, INK, PAPER};
use crate::Table;

pub const WIDTH: i32 = 400;
pub const MARGIN: i32 = 6;
/// From one line of text to the next.
pub const LINE: i32 = 16;
/// The characters of small text that fit across a panel.
pub const COLUMNS: usize = 60;
/// Round the panels of a file, and between them.
const GUTTER: i32 = 20;

const FONT: &str = "Helvetica, Arial, sans-serif";

pub type Point = (i32, i32);

pub struct Caption {
    pub title: String,
    pub subtitle: String,
}

pub struct Picture {
    pub caption: Caption,
    pub panels: Vec<Panel>,
    /// Every figure and interval that it draws, unless it prints them all itself.
    pub figures: Vec<Table>,
}

pub struct Panel {
    height: i32,
    pub svg: String,
}

impl Caption {
    pub fn new(title: &str, subtitle: &str) -> Self {
        Self { title: title.into(), subtitle: subtitle.into() }
    }
}

impl Panel {
    /// `height` is that of the canvas below the heading.
    pub fn draw(heading: &str, height: i32, draw: impl FnOnce(&Canvas) -> Result<()>) -> Result<Self> {
        let lines = if heading.is_empty() { Vec::new() } else { textwrap::wrap(heading, COLUMNS * 9 / 10) };
        let top = MARGIN + LINE * lines.len() as i32;
        let svg = svg((WIDTH, top + height), |canvas| {
            canvas.paragraph(&lines, (MARGIN, MARGIN + LINE / 2), &bold())?;
            draw(&Canvas(canvas.0.margin(top, 0, 0, 0)))
        })?;
        Ok(Self { height: top + height, svg })
    }
}

impl Picture {
    /// As a file of its own, with its caption, and its panels two abreast.
    pub fn svg(&self) -> Result<String> {
        let width = 2 * WIDTH + 3 * GUTTER;
        let subtitle = textwrap::wrap(&self.caption.subtitle, 2 * COLUMNS + 10);
        let (mut top, mut panels) = (2 * GUTTER + LINE * subtitle.len() as i32 + MARGIN, String::new());
        for pair in self.panels.chunks(2) {
            for (panel, left) in pair.iter().zip([GUTTER, WIDTH + 2 * GUTTER]) {
                panels += &format!("<g transform=\"translate({left} {top})\">{}</g>\n", panel.svg);
            }
            top += pair.iter().map(|panel| panel.height).max().unwrap_or(0) + GUTTER / 2;
        }
        let frame = svg((width, top + GUTTER / 2), |canvas| {
            canvas.0.fill(&PAPER)?;
            canvas.write(
                &self.caption.title,
                (GUTTER + MARGIN, 24),
                &font(17, FontStyle::Bold, INK, HPos::Left),
            )?;
            canvas.paragraph(&subtitle, (GUTTER + MARGIN, 47), &faint(HPos::Left))
        })?;
        let inside = frame.trim_end().trim_end_matches("</svg>");
        Ok(format!("{inside}<style>svg {{ font-family: {FONT} }}\n{DARK_MODE}</style>\n{panels}</svg>\n"))
    }
}

fn svg((width, height): Point, draw: impl FnOnce(&Canvas) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    {
        let canvas =
            Canvas(SVGBackend::with_string(&mut svg, (width as u32, height as u32)).into_drawing_area());
        draw(&canvas)?;
        canvas.0.present()?;
    }
    // plotters repeats these on every element, and a page holds thousands.
    let defaults =
        [&format!(" font-family=\"{FONT}\""), " opacity=\"1\"", " text-anchor=\"start\"", " stroke=\"none\""];
    Ok(defaults.iter().fold(svg, |svg, default| svg.replace(default, "")).lines().join(""))
}

fn font(size: u8, style: FontStyle, colour: RGBColor, side: HPos) -> TextStyle<'static> {
    // plotters divides a font's size by 1.24.
    let font = FontDesc::new(FontFamily::Name(FONT), f64::from(size) * 1.24, style);
    font.color(&colour).pos(Pos::new(side, VPos::Center))
}

pub fn plain(side: HPos) -> TextStyle<'static> {
    font(12, FontStyle::Normal, INK, side)
}

pub fn faint(side: HPos) -> TextStyle<'static> {
    plain(side).color(&FAINT)
}

pub fn bold() -> TextStyle<'static> {
    font(13, FontStyle::Bold, INK, HPos::Left)
}

pub fn code() -> TextStyle<'static> {
    let font = FontDesc::new(FontFamily::Monospace, 11.0 * 1.24, FontStyle::Normal);
    TextStyle { font, ..plain(HPos::Left) }
}

pub struct Canvas<'a>(pub DrawingArea<SVGBackend<'a>, Shift>);

impl Canvas<'_> {
    pub fn write(&self, text: &str, at: Point, style: &TextStyle) -> Result<()> {
        Ok(if text.is_empty() { Ok(()) } else { self.0.draw_text(text, style, at) }?)
    }

    fn paragraph(&self, lines: &[impl AsRef<str>], (x, y): Point, style: &TextStyle) -> Result<()> {
        lines
            .iter()
            .zip(0..)
            .try_for_each(|(line, index)| self.write(line.as_ref(), (x, y + index * LINE), style))
    }

    pub fn block(&self, corners: [Point; 2], style: impl Into<ShapeStyle>) -> Result<()> {
        Ok(self.0.draw(&Rectangle::new(corners, style))?)
    }

    /// Its last stretch is level.
    pub fn arrow(&self, path: &[Point], colour: RGBColor) -> Result<()> {
        let [.., (from, _), (x, y)] = *path else { return Ok(()) };
        let back = x + 7 * (from - x).signum();
        self.0.draw(&PathElement::new(path, colour.stroke_width(2)))?;
        Ok(self.0.draw(&Polygon::new([(back, y - 4), (x, y), (back, y + 4)], colour.filled()))?)
    }
}
