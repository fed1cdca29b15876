//! A titled picture to draw on in pixels, and the axes that turn values into them.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{Pos, VPos};

use super::palette::{DARK_MODE, FAINT, INK, PAPER};
pub use plotters::style::text_anchor::HPos;

pub const WIDTH: i32 = 860;
pub const MARGIN: i32 = 20;
/// Where the title and subtitle end.
pub const TOP: i32 = 66;
/// A generous width for one character of a label.
pub const CHARACTER: i32 = 7;

const FONT: &str = "Helvetica, Arial, sans-serif";

pub type Point = (i32, i32);

pub struct Picture {
    pub title: String,
    pub svg: String,
}

pub struct Caption {
    pub title: String,
    pub subtitle: String,
}

impl Caption {
    pub fn new(title: &str, subtitle: &str) -> Self {
        Self { title: title.into(), subtitle: subtitle.into() }
    }

    pub fn draw(self, height: i32, draw: impl FnOnce(&Canvas) -> Result<()>) -> Result<Picture> {
        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32)).into_drawing_area();
            let canvas = Canvas(area);
            canvas.0.fill(&PAPER)?;
            canvas.write(&self.title, (MARGIN, 24), HPos::Left, INK, (17, FontStyle::Bold))?;
            canvas.note(&self.subtitle, (MARGIN, 47), HPos::Left)?;
            draw(&canvas)?;
            canvas.0.present()?;
        }
        // What plotters repeats on every element is said once, since a page holds dozens of plots.
        let font = format!(" font-family=\"{FONT}\"");
        let svg = svg.replace(&font, "").replace(" opacity=\"1\"", "").replacen(
            '>',
            &format!("{font}>{DARK_MODE}"),
            1,
        );
        Ok(Picture { title: self.title, svg })
    }
}

pub struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

impl Canvas<'_> {
    fn write(
        &self,
        text: &str,
        at: Point,
        side: HPos,
        colour: RGBColor,
        (size, style): (u8, FontStyle),
    ) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        // plotters divides a font's size by 1.24.
        let font = FontDesc::new(FontFamily::Name(FONT), f64::from(size) * 1.24, style);
        Ok(self.0.draw(&Text::new(text, at, font.color(&colour).pos(Pos::new(side, VPos::Center))))?)
    }

    pub fn text(&self, text: &str, at: Point, side: HPos) -> Result<()> {
        self.write(text, at, side, INK, (13, FontStyle::Normal))
    }

    pub fn bold(&self, text: &str, at: Point, side: HPos) -> Result<()> {
        self.write(text, at, side, INK, (13, FontStyle::Bold))
    }

    pub fn heading(&self, text: &str, at: Point) -> Result<()> {
        self.write(text, at, HPos::Left, INK, (16, FontStyle::Bold))
    }

    pub fn small(&self, text: &str, at: Point, side: HPos, colour: RGBColor) -> Result<()> {
        self.write(text, at, side, colour, (12, FontStyle::Normal))
    }

    pub fn note(&self, text: &str, at: Point, side: HPos) -> Result<()> {
        self.small(text, at, side, FAINT)
    }

    pub fn line(&self, points: impl Into<Vec<Point>>, colour: RGBColor, width: u32) -> Result<()> {
        Ok(self.0.draw(&PathElement::new(points, colour.stroke_width(width)))?)
    }

    pub fn dashes(&self, points: impl Into<Vec<Point>>, colour: RGBColor, width: u32) -> Result<()> {
        Ok(self.0.draw(&plotters::element::DashedPathElement::new(
            points.into(),
            6,
            4,
            colour.stroke_width(width),
        ))?)
    }

    pub fn block(&self, corners: [Point; 2], style: impl Into<ShapeStyle>) -> Result<()> {
        Ok(self.0.draw(&Rectangle::new(corners, style))?)
    }

    /// Round a marker.
    pub fn ring(&self, centre: Point) -> Result<()> {
        Ok(self.0.draw(&Circle::new(centre, 9, FAINT.stroke_width(1)))?)
    }

    /// One of four shapes, which tell lines apart without colour.
    pub fn marker(&self, shape: usize, (x, y): Point, colour: RGBColor) -> Result<()> {
        let corners: &[Point] = match shape % 4 {
            0 => return Ok(self.0.draw(&Circle::new((x, y), 4, colour.filled()))?),
            1 => &[(-3, -3), (3, -3), (3, 3), (-3, 3)],
            2 => &[(0, -5), (5, 4), (-5, 4)],
            _ => &[(0, -5), (5, 0), (0, 5), (-5, 0)],
        };
        let corners: Vec<_> = corners.iter().map(|(dx, dy)| (x + dx, y + dy)).collect();
        Ok(self.0.draw(&Polygon::new(corners, colour.filled()))?)
    }
}

/// Where each entry of a legend starts, wrapping as needed, and where the legend ends.
pub fn legend_places<'a>(labels: impl IntoIterator<Item = &'a str>) -> (Vec<Point>, i32) {
    let (mut places, mut x, mut y) = (Vec::new(), MARGIN, TOP + 6);
    for label in labels {
        let width = 46 + CHARACTER * label.chars().count() as i32;
        if x + width > WIDTH {
            (x, y) = (MARGIN, y + 20);
        }
        places.push((x, y));
        x += width;
    }
    let bottom = if places.is_empty() { TOP } else { y + 16 };
    (places, bottom)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// From zero.
    Linear,
    Log,
}

pub struct Axis {
    scale: Scale,
    values: Range<f64>,
    pixels: Range<i32>,
}

impl Axis {
    /// An axis with a little room around `values`, even if there is only one.
    pub fn fitting(scale: Scale, values: impl IntoIterator<Item = f64>, pixels: Range<i32>) -> Self {
        let usable = values.into_iter().filter(|value| (1e-20..1e20).contains(value));
        let (least, most) = usable
            .map(|value| (value, value))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or((1.0, 1.0));
        let room = (most / least).powf(0.04).max(1.1);
        let values = if scale == Scale::Log { least / room..most * room } else { 0.0..most * 1.06 };
        Self { scale, values, pixels }
    }

    pub fn pixel(&self, value: f64) -> i32 {
        let warp = |value: f64| if self.scale == Scale::Log { value.ln() } else { value };
        let (start, end) = (warp(self.values.start), warp(self.values.end));
        let share = ((warp(value) - start) / (end - start)).clamp(0.0, 1.0);
        self.pixels.start + (share * f64::from(self.pixels.end - self.pixels.start)).round() as i32
    }

    pub fn contains(&self, value: f64) -> bool {
        self.values.contains(&value)
    }

    /// Round values to label.
    pub fn ticks(&self) -> Vec<f64> {
        let decades = (self.values.end / self.values.start).log10();
        let round = |digits: &'static [f64]| {
            (-4..13).flat_map(|power| digits.iter().map(move |digit| digit * 10f64.powi(power)))
        };
        let ticks: Vec<f64> = match decades {
            _ if self.scale == Scale::Linear || decades < 0.8 => {
                RangedCoordf64::from(self.values.clone()).key_points(9)
            }
            ..3.5 => round(&[1.0, 2.0, 5.0]).collect(),
            _ => round(&[1.0]).collect(),
        };
        ticks.into_iter().filter(|&tick| self.contains(tick)).collect()
    }
}
