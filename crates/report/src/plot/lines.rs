//! A line chart, in which each point has an error bar for its confidence interval.
//!
//! The picture has two panels, the chart and its legend, and a table of the figures of each line. A point that was
//! timed on a shared core has a ring round it. The x axis has its ticks at the points themselves, and not at round
//! numbers, so that the reader sees which values were measured.

use anyhow::Result;
use itertools::Itertools;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use vtable_core::SHARED_CORE_LABEL;
use vtable_stats::{Interval, format_decimal};

use super::axes::{Axis, AxisSpec, Scale, SvgChart, X_AXIS_HEIGHT, styled_mesh};
use super::canvas::{Canvas, MARGIN, PixelPoint, faint_font};
use super::legend::{LegendEntry, Swatch, legend_panel, marker};
use super::palette::FAINT;
use super::picture::{Caption, Panel, Picture};
use crate::text::Table;

// These lengths are in pixels.
const CHART_HEIGHT: i32 = 290;
/// The space above the chart, which holds the labels of the vertical rules.
const TOP_MARGIN: i32 = 18;
const RIGHT_MARGIN: i32 = 28;
/// The width of the area that holds the labels and the title of the y axis.
const Y_AXIS_WIDTH: i32 = 52;
/// The same width for an axis of sizes, whose labels are longer.
const Y_AXIS_WIDTH_FOR_BYTES: i32 = 68;
/// The position of a vertical rule's label, from the top of the rule.
const ABOVE_RULE: PixelPoint = (0, -8);
/// The position of a horizontal rule's label, from the right end of the rule.
const BELOW_RULE: PixelPoint = (0, 9);
const RULE_DASH: i32 = 10;
const RULE_GAP: i32 = 8;
const LINE_DASH: i32 = 7;
const LINE_GAP: i32 = 5;
const SHARED_CORE_RING_RADIUS: i32 = 8;

/// Lines are shifted sideways from each other by up to this fraction of the x axis, so that none hides another.
const MAX_DODGE_BETWEEN_LINES: f64 = 0.012;
/// The shifts of all the lines together stay within this fraction of the x axis.
const MAX_TOTAL_DODGE: f64 = 0.05;

/// A series of points in a [`LineChart`].
pub struct ChartLine {
    pub label: String,
    pub colour: RGBColor,
    pub dashed: bool,
    /// The x and the y of each point, in the order in which the line joins them.
    pub points: Vec<(f64, Interval)>,
    /// The x of each point that was timed on a shared core.
    pub shared_core_xs: Vec<f64>,
}

impl ChartLine {
    /// Makes a solid line, with no point on a shared core.
    pub fn new(label: &str, colour: RGBColor, points: impl IntoIterator<Item = (f64, Interval)>) -> Self {
        let points = points.into_iter().collect();
        Self { label: label.into(), colour, dashed: false, points, shared_core_xs: Vec::new() }
    }

    /// Distinguishes this line from another of the same colour, by adding to its label and perhaps by dashing it.
    pub fn variant(self, label_suffix: &str, dashed: bool) -> Self {
        Self { label: format!("{}, {label_suffix}", self.label), dashed, ..self }
    }

    fn legend_entry(&self) -> LegendEntry<'_> {
        let swatch = if self.dashed { Swatch::DashedLine } else { Swatch::SolidLine };
        LegendEntry { label: &self.label, colour: self.colour, swatch }
    }

    /// Draws the line, its error bars, its markers and its rings. `dodge` gives the x at which a point is drawn.
    fn draw(&self, chart: &mut SvgChart, series_index: usize, dodge: impl Fn(f64) -> f64) -> Result<()> {
        let path = self.points.iter().map(|&(x, y)| (dodge(x), y.value)).collect_vec();
        let stroke = self.colour.stroke_width(2);
        if self.dashed {
            chart.draw_series(DashedLineSeries::new(path.clone(), LINE_DASH, LINE_GAP, stroke))?;
        } else {
            chart.draw_series(LineSeries::new(path.clone(), stroke))?;
        }

        let area = chart.plotting_area();
        for &(x, y) in &self.points {
            if y.low < y.high {
                area.draw(&PathElement::new([(dodge(x), y.low), (dodge(x), y.high)], self.colour))?;
            }
        }
        for &position in &path {
            area.draw(&(EmptyElement::at(position) + marker(series_index, self.colour)))?;
        }
        for &(x, y) in &self.points {
            if self.shared_core_xs.contains(&x) {
                area.draw(&Circle::new((dodge(x), y.value), SHARED_CORE_RING_RADIUS, FAINT))?;
            }
        }
        Ok(())
    }
}

pub struct LineChart {
    pub x_axis: AxisSpec,
    pub y_axis: AxisSpec,
    /// Writes a value of x, for the axis and for the tables.
    pub format_x: fn(f64) -> String,
    pub lines: Vec<ChartLine>,
    /// The x and the label of each vertical rule. One that lies beyond the points is left out.
    pub vertical_rules: Vec<(f64, String)>,
    /// The y and the label of each horizontal rule. The y axis is extended to include them all.
    pub horizontal_rules: Vec<(f64, String)>,
}

impl LineChart {
    /// Makes a chart from the scale and the title of each axis, and from those `lines` that have any points.
    pub fn new(
        x_axis: (Scale, &str),
        y_axis: (Scale, &str),
        lines: impl IntoIterator<Item = ChartLine>,
    ) -> Self {
        Self {
            x_axis: AxisSpec::new(x_axis),
            y_axis: AxisSpec::new(y_axis),
            format_x: format_decimal,
            lines: lines.into_iter().filter(|line| !line.points.is_empty()).collect(),
            vertical_rules: Vec::new(),
            horizontal_rules: Vec::new(),
        }
    }

    /// Draws the chart, or returns `None` if it has no lines.
    pub fn draw(&self, mut caption: Caption) -> Result<Option<Picture>> {
        if self.lines.is_empty() {
            return Ok(None);
        }
        if self.lines.iter().any(|line| !line.shared_core_xs.is_empty()) {
            caption.subtitle += &format!(" Ringed: {SHARED_CORE_LABEL}.");
        }

        let chart = Panel::draw("", CHART_HEIGHT, |canvas| self.draw_chart(canvas))?;
        let legend = legend_panel(&self.lines.iter().map(ChartLine::legend_entry).collect_vec())?;
        let tables = self.lines.iter().map(|line| self.table_of(line)).collect();
        Ok(Some(Picture { caption, panels: vec![chart, legend], tables }))
    }

    fn table_of(&self, line: &ChartLine) -> Table {
        let x_title = format!("{}, by {}", line.label, self.x_axis.title);
        let mut table = Table::new([&x_title, &self.y_axis.title]);
        for &(x, y) in &line.points {
            let mut x_text = (self.format_x)(x);
            if line.shared_core_xs.contains(&x) {
                x_text += &format!(" ({SHARED_CORE_LABEL})");
            }
            table.add_row([x_text, self.y_axis.scale.format_with_interval(y)]);
        }
        table
    }

    fn draw_chart(&self, canvas: &Canvas) -> Result<()> {
        let x_axis = self.fit_x_axis();
        let y_axis = self.fit_y_axis();
        let y_axis_width =
            if self.y_axis.scale == Scale::Bytes { Y_AXIS_WIDTH_FOR_BYTES } else { Y_AXIS_WIDTH };
        let mut chart = ChartBuilder::on(&canvas.area)
            .margin(MARGIN)
            .margin_top(TOP_MARGIN)
            .margin_right(RIGHT_MARGIN)
            .x_label_area_size(X_AXIS_HEIGHT)
            .y_label_area_size(y_axis_width)
            .build_cartesian_2d(x_axis.clone(), y_axis)?;

        styled_mesh(&mut chart)
            .disable_x_mesh()
            .x_desc(self.x_axis.title_with_scale())
            .y_desc(self.y_axis.title_with_scale())
            .x_label_formatter(&|x| (self.format_x)(*x))
            .y_label_formatter(&|y| self.y_axis.scale.format_tick(*y))
            .draw()?;
        self.draw_rules(&mut chart)?;

        let line_count = self.lines.len() as f64;
        let middle_index = (line_count - 1.0) / 2.0;
        let dodge_between_lines = (MAX_TOTAL_DODGE / line_count).min(MAX_DODGE_BETWEEN_LINES);
        for (index, line) in self.lines.iter().enumerate() {
            let dodge = (index as f64 - middle_index) * dodge_between_lines;
            line.draw(&mut chart, index, |x| x_axis.shift(x, dodge))?;
        }
        Ok(())
    }

    fn all_points(&self) -> impl Iterator<Item = &(f64, Interval)> + Clone {
        self.lines.iter().flat_map(|line| &line.points)
    }

    fn fit_x_axis(&self) -> Axis {
        let xs = self.all_points().map(|&(x, _)| x);
        Axis::fitting(self.x_axis.scale, xs.clone()).with_ticks_at(xs)
    }

    fn fit_y_axis(&self) -> Axis {
        let interval_ends = self.all_points().flat_map(|(_, y)| [y.low, y.high]);
        let rule_ys = self.horizontal_rules.iter().map(|&(y, _)| y);
        Axis::fitting(self.y_axis.scale, interval_ends.chain(rule_ys))
    }

    fn draw_rules(&self, chart: &mut SvgChart) -> Result<()> {
        let x_range = chart.x_range();
        let y_range = chart.y_range();
        for (x, label) in &self.vertical_rules {
            if x_range.contains(x) {
                let label = Text::new(label.clone(), ABOVE_RULE, faint_font(HPos::Center));
                draw_rule(chart, [(*x, y_range.end), (*x, y_range.start)], label)?;
            }
        }
        for (y, label) in &self.horizontal_rules {
            let label = Text::new(label.clone(), BELOW_RULE, faint_font(HPos::Right));
            draw_rule(chart, [(x_range.end, *y), (x_range.start, *y)], label)?;
        }
        Ok(())
    }
}

/// Draws a dashed rule between two points of the chart. The label's position is relative to the first of them.
fn draw_rule(
    chart: &mut SvgChart,
    ends: [(f64, f64); 2],
    label: Text<'static, PixelPoint, String>,
) -> Result<()> {
    chart.draw_series(DashedLineSeries::new(ends, RULE_DASH, RULE_GAP, FAINT.into()))?;
    chart.draw_series([EmptyElement::at(ends[0]) + label])?;
    Ok(())
}
