//! A chart of lines through points, each point with its interval.

use anyhow::Result;
use itertools::Itertools;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::axes::{Axis, Chart, Look, Scale, legend, marker, mesh};
use super::canvas::{Canvas, Caption, MARGIN, Panel, Picture, faint};
use super::palette::FAINT;
use crate::Table;
use vtable_core::SHARED_CORE;
use vtable_stats::{Interval, plain};

const HEIGHT: i32 = 290;

pub struct Line {
    pub label: String,
    pub colour: RGBColor,
    pub dashed: bool,
    pub points: Vec<(f64, Interval)>,
    /// The x of each point that was timed on a shared core.
    pub shared: Vec<f64>,
}

impl Line {
    pub fn new(label: &str, colour: RGBColor, points: impl IntoIterator<Item = (f64, Interval)>) -> Self {
        Self {
            label: label.into(),
            colour,
            dashed: false,
            points: points.into_iter().collect(),
            shared: Vec::new(),
        }
    }

    pub fn variant(self, label: &str, dashed: bool) -> Self {
        Self { label: format!("{}, {label}", self.label), dashed, ..self }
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
    pub fn draw(&self, mut caption: Caption) -> Result<Option<Picture>> {
        if self.lines.is_empty() {
            return Ok(None);
        }
        if self.lines.iter().any(|line| !line.shared.is_empty()) {
            caption.subtitle += &format!(" Ringed: {SHARED_CORE}.");
        }
        let keys = self.lines.iter().map(|line| {
            (line.label.as_str(), line.colour, if line.dashed { Look::Dashed } else { Look::Solid })
        });
        let panels = vec![Panel::draw("", HEIGHT, |canvas| self.chart(canvas))?, legend(keys)?];
        Ok(Some(Picture {
            caption,
            panels,
            figures: self.lines.iter().map(|line| self.figures(line)).collect(),
        }))
    }

    fn figures(&self, line: &Line) -> Table {
        let mut table = Table::new([format!("{}, by {}", line.label, self.x.1), self.y.1.clone()]);
        for (step, figure) in &line.points {
            let sharing =
                if line.shared.contains(step) { format!(" ({SHARED_CORE})") } else { String::new() };
            table.row([(self.x_label)(*step) + &sharing, self.y.0.show(*figure)]);
        }
        table
    }

    fn chart(&self, canvas: &Canvas) -> Result<()> {
        let points = self.lines.iter().flat_map(|line| &line.points);
        let steps = points.clone().map(|point| point.0);
        let x = Axis::fitting(self.x.0, steps.clone()).ticked_at(steps);
        let heights = points.flat_map(|(_, y)| [y.low, y.high]).chain(self.y_marks.iter().map(|mark| mark.0));
        let y = Axis::fitting(self.y.0, heights);
        let mut chart = ChartBuilder::on(&canvas.0)
            .margin(MARGIN)
            .margin_top(18)
            .margin_right(28)
            .x_label_area_size(38)
            .y_label_area_size(if self.y.0 == Scale::Bytes { 68 } else { 52 })
            .build_cartesian_2d(x.clone(), y.clone())?;
        mesh(&mut chart)
            .disable_x_mesh()
            .x_desc(self.x.0.title(&self.x.1))
            .y_desc(self.y.0.title(&self.y.1))
            .x_label_formatter(&|step| (self.x_label)(*step))
            .y_label_formatter(&|tick| self.y.0.tick(*tick))
            .draw()?;

        let (across, up) = (x.range(), y.range());
        for (at, label) in self.x_marks.iter().filter(|mark| across.contains(&mark.0)) {
            let label = Text::new(label.clone(), (0, -8), faint(HPos::Center));
            rule(&mut chart, [(*at, up.end), (*at, up.start)], label)?;
        }
        for (at, label) in &self.y_marks {
            let label = Text::new(label.clone(), (0, 9), faint(HPos::Right));
            rule(&mut chart, [(across.end, *at), (across.start, *at)], label)?;
        }
        for (place, line) in self.lines.iter().enumerate() {
            // Lines that coincide are set a little apart, so that all of them show.
            let count = self.lines.len() as f64;
            let shift = (place as f64 - (count - 1.0) / 2.0) * (0.05 / count).min(0.012);
            line.draw(&mut chart, |step| x.nudge(step, shift), place)?;
        }
        Ok(())
    }
}

/// The label is placed from the first end.
fn rule(chart: &mut Chart, ends: [(f64, f64); 2], label: Text<'static, (i32, i32), String>) -> Result<()> {
    chart.draw_series(DashedLineSeries::new(ends, 10, 8, FAINT.into()))?;
    chart.draw_series([EmptyElement::at(ends[0]) + label])?;
    Ok(())
}

impl Line {
    fn draw(&self, chart: &mut Chart, x: impl Fn(f64) -> f64, shape: usize) -> Result<()> {
        let colour = self.colour;
        let path = self.points.iter().map(|(step, y)| (x(*step), y.value)).collect_vec();
        let stroke = colour.stroke_width(2);
        match self.dashed {
            true => chart.draw_series(DashedLineSeries::new(path.clone(), 7, 5, stroke))?,
            false => chart.draw_series(LineSeries::new(path.clone(), stroke))?,
        };
        let uncertain = self.points.iter().filter(|(_, y)| y.low < y.high);
        chart.draw_series(
            uncertain.map(|(step, y)| PathElement::new([(x(*step), y.low), (x(*step), y.high)], colour)),
        )?;
        chart.draw_series(path.iter().map(|&point| EmptyElement::at(point) + marker(shape, colour)))?;
        let shared = self.points.iter().zip(path).filter(|((step, _), _)| self.shared.contains(step));
        chart.draw_series(shared.map(|(_, point)| Circle::new(point, 8, FAINT)))?;
        Ok(())
    }
}
