//! A chart of lines through points, each point with its interval.

use anyhow::Result;
use itertools::Itertools;
use plotters::style::RGBColor;

use super::canvas::{Axis, Canvas, Caption, HPos, MARGIN, Picture, Point, Scale, WIDTH, legend_places};
use super::palette::{FAINT, GRID, Paint};
use crate::analysis::Interval;
use crate::analysis::conditions::SHARED_CORE;
use crate::record::Record;
use crate::units::plain;

pub struct Line {
    pub label: String,
    pub paint: Paint,
    pub dashed: bool,
    pub points: Vec<(f64, Interval)>,
    /// The x of each point that was timed on a shared core.
    pub shared: Vec<f64>,
}

impl Line {
    pub fn of(mechanism: &str, points: impl IntoIterator<Item = (f64, Interval)>) -> Self {
        let points = points.into_iter().collect();
        Self {
            label: mechanism.into(),
            paint: Paint::Of(mechanism.into()),
            dashed: false,
            points,
            shared: Vec::new(),
        }
    }

    pub fn variant(self, label: &str, dashed: bool) -> Self {
        Self { label: format!("{}, {label}", self.label), dashed, ..self }
    }

    fn stroke(&self, canvas: &Canvas, colour: RGBColor, points: Vec<Point>) -> Result<()> {
        if self.dashed { canvas.dashes(points, colour, 2) } else { canvas.line(points, colour, 2) }
    }
}

pub struct Lines {
    pub x: (Scale, String),
    /// Labels the x of each point.
    pub x_label: fn(f64) -> String,
    pub y: (Scale, String),
    pub lines: Vec<Line>,
    /// Labelled upright rules.
    pub x_marks: Vec<(f64, String)>,
    /// Labelled level rules.
    pub y_marks: Vec<(f64, String)>,
}

impl Lines {
    pub fn new(x: (Scale, &str), y: (Scale, &str), lines: impl IntoIterator<Item = Line>) -> Self {
        Self {
            x: (x.0, x.1.into()),
            x_label: plain,
            y: (y.0, y.1.into()),
            lines: lines.into_iter().filter(|line| !line.points.is_empty()).collect(),
            x_marks: Vec::new(),
            y_marks: Vec::new(),
        }
    }

    /// `None` if there is nothing to draw.
    pub fn draw(&self, record: &Record, caption: Caption) -> Result<Option<Picture>> {
        if self.lines.is_empty() {
            return Ok(None);
        }
        let (legend, legend_end) = legend_places(self.lines.iter().map(|line| line.label.as_str()));
        let (left, right, top, bottom) = (70, WIDTH - 30, legend_end + 32, legend_end + 340);
        let points = || self.lines.iter().flat_map(|line| &line.points);
        let x = Axis::fitting(self.x.0, points().map(|point| point.0), left..right);
        let heights =
            points().flat_map(|(_, y)| [y.low, y.high]).chain(self.y_marks.iter().map(|mark| mark.0));
        let y = Axis::fitting(self.y.0, heights, bottom..top);

        let plot = caption.draw(bottom + 56, |canvas| {
            canvas.note(&self.y.1, (MARGIN, top - 16), HPos::Left)?;
            if self.lines.iter().any(|line| !line.shared.is_empty()) {
                canvas.note(&format!("ringed: {SHARED_CORE}"), (right, top - 16), HPos::Right)?;
            }
            canvas.note(&self.x.1, ((left + right) / 2, bottom + 38), HPos::Center)?;
            for tick in y.ticks() {
                canvas.line([(left, y.pixel(tick)), (right, y.pixel(tick))], GRID, 1)?;
                canvas.note(&plain(tick), (left - 8, y.pixel(tick)), HPos::Right)?;
            }
            canvas.line([(left, bottom), (right, bottom)], FAINT, 1)?;
            let steps = points().map(|point| point.0).sorted_by(f64::total_cmp);
            for step in steps.dedup_by(|&a, &b| x.pixel(b) - x.pixel(a) < 50) {
                canvas.line([(x.pixel(step), bottom), (x.pixel(step), bottom + 5)], FAINT, 1)?;
                canvas.note(&(self.x_label)(step), (x.pixel(step), bottom + 16), HPos::Center)?;
            }
            for (value, label) in self.x_marks.iter().filter(|mark| x.contains(mark.0)) {
                canvas.dashes([(x.pixel(*value), top), (x.pixel(*value), bottom)], FAINT, 1)?;
                canvas.note(label, (x.pixel(*value) + 5, top + 8), HPos::Left)?;
            }
            for (value, label) in &self.y_marks {
                canvas.dashes([(left, y.pixel(*value)), (right, y.pixel(*value))], FAINT, 1)?;
                canvas.note(label, (right, y.pixel(*value) + 12), HPos::Right)?;
            }
            for (shape, (line, &(key_x, key_y))) in self.lines.iter().zip(&legend).enumerate() {
                let colour = line.paint.colour(record);
                line.stroke(canvas, colour, vec![(key_x, key_y), (key_x + 26, key_y)])?;
                canvas.marker(shape, (key_x + 13, key_y), colour)?;
                canvas.text(&line.label, (key_x + 32, key_y), HPos::Left)?;

                // Lines that coincide are set a little apart, so that all of them show.
                let shift = (2 * shape as i32 + 1 - self.lines.len() as i32) * 2;
                line.stroke(
                    canvas,
                    colour,
                    line.points.iter().map(|(at, to)| (x.pixel(*at) + shift, y.pixel(to.value))).collect(),
                )?;
                for (step, interval) in &line.points {
                    let at = x.pixel(*step) + shift;
                    if line.shared.contains(step) {
                        canvas.ring((at, y.pixel(interval.value)))?;
                    }
                    canvas.line([(at, y.pixel(interval.low)), (at, y.pixel(interval.high))], colour, 2)?;
                    canvas.marker(shape, (at, y.pixel(interval.value)), colour)?;
                }
            }
            Ok(())
        });
        plot.map(Some)
    }
}
