//! A chart of labelled values, one to a row, each with an error bar for its confidence interval.
//!
//! On a linear scale, a row is a horizontal bar, which may be a stack of several parts. A logarithmic scale has no zero
//! for a bar to start at, so there a row is a dot.
//!
//! The rows come in groups. Each group has a panel and a table of its own, and all the panels have the same axis, so
//! that they can be compared.

use anyhow::Result;
use itertools::Itertools;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use vtable_core::elide_middle;
use vtable_stats::{Interval, format_whole_or_figure};

use super::axes::{Axis, AxisSpec, Scale, SvgChart, X_AXIS_HEIGHT, styled_mesh};
use super::canvas::{MARGIN, PANEL_COLUMNS, PixelPoint, faint_font, plain_font};
use super::legend::{LegendEntry, Swatch, legend_panel, marker};
use super::palette::INK;
use super::picture::{Caption, Panel, Picture};
use crate::text::Table;

/// If any label has more characters than this, all the labels go above their bars instead of beside them.
const MAX_LABEL_LENGTH_BESIDE: usize = 23;

// These lengths are in pixels.
/// The height of a bar, with the space above and below it.
const BAR_SLOT_HEIGHT: i32 = 19;
const BAR_HALF_THICKNESS: f64 = 7.0;
/// The space to the right of the chart, which holds the value of the longest bar.
const RIGHT_MARGIN: i32 = 52;
/// The width that is allowed for each character of a label.
const CHARACTER_WIDTH: i32 = 6;
/// The width of the labels' area, beyond that of the longest label.
const LABEL_PADDING: i32 = 14;
/// The width of the labels' area when the labels are above the bars.
const EMPTY_LABEL_AREA_WIDTH: i32 = 8;
/// The position of a row's value, from the high end of its interval.
const AFTER_BAR: PixelPoint = (8, 0);
/// The position of a label that is above its bar, from the start of the bar.
const ABOVE_BAR: PixelPoint = (0, -14);

/// A labelled value in a [`RowChart`].
pub struct ChartRow {
    pub label: String,
    pub total: Interval,
    /// The colour and the size of each part of the total. If the chart has a legend, they are in its order.
    pub parts: Vec<(RGBColor, f64)>,
}

impl ChartRow {
    /// Makes a row of one colour.
    pub fn new(label: impl ToString, colour: RGBColor, total: Interval) -> Self {
        Self { label: label.to_string(), total, parts: vec![(colour, total.value)] }
    }
}

pub struct RowChart {
    pub axis: AxisSpec,
    /// The heading and the rows of each group.
    pub groups: Vec<(String, Vec<ChartRow>)>,
    /// The colour and the name of each part that the rows are made of. It is empty if the chart needs no legend.
    pub legend: Vec<(RGBColor, String)>,
}

/// Where the labels of a chart's rows go.
#[derive(Clone, Copy)]
enum LabelPosition {
    /// The labels are to the left of the bars, and the longest has this many characters.
    Beside {
        longest: usize,
    },
    Above,
}

impl LabelPosition {
    /// Returns the height of one row, in pixels.
    fn row_height(self) -> i32 {
        match self {
            Self::Beside { .. } => BAR_SLOT_HEIGHT,
            Self::Above => 2 * BAR_SLOT_HEIGHT + 2,
        }
    }

    /// Returns the width of the area to the left of the bars, in pixels.
    fn label_area_width(self) -> i32 {
        match self {
            Self::Beside { longest } => CHARACTER_WIDTH * longest as i32 + LABEL_PADDING,
            Self::Above => EMPTY_LABEL_AREA_WIDTH,
        }
    }
}

impl RowChart {
    /// Makes a chart from the scale and the title of its axis, and from those `groups` that have any rows.
    pub fn new(axis: (Scale, &str), groups: impl IntoIterator<Item = (String, Vec<ChartRow>)>) -> Self {
        let groups = groups.into_iter().filter(|(_, rows)| !rows.is_empty()).collect();
        Self { axis: AxisSpec::new(axis), groups, legend: Vec::new() }
    }

    /// Draws the chart, or returns `None` if it has no rows.
    pub fn draw(&self, caption: Caption) -> Result<Option<Picture>> {
        let all_rows = self.groups.iter().flat_map(|(_, rows)| rows).collect_vec();
        let Some(longest) = all_rows.iter().map(|row| row.label.chars().count()).max() else {
            return Ok(None);
        };
        let label_position = if longest <= MAX_LABEL_LENGTH_BESIDE {
            LabelPosition::Beside { longest }
        } else {
            LabelPosition::Above
        };
        let interval_ends = all_rows.iter().flat_map(|row| [row.total.low, row.total.high]);
        let x_axis = Axis::fitting(self.axis.scale, interval_ends);

        let mut panels = Vec::new();
        let mut tables = Vec::new();
        for (heading, rows) in &self.groups {
            panels.push(self.draw_group(heading, rows, &x_axis, label_position)?);
            tables.push(self.table_of(heading, rows));
        }
        if !self.legend.is_empty() {
            panels.push(self.draw_legend()?);
        }
        Ok(Some(Picture { caption, panels, tables }))
    }

    fn draw_legend(&self) -> Result<Panel> {
        let entries = self.legend.iter().map(|(colour, label)| LegendEntry {
            label,
            colour: *colour,
            swatch: Swatch::Bar,
        });
        legend_panel(&entries.collect_vec())
    }

    fn table_of(&self, heading: &str, rows: &[ChartRow]) -> Table {
        let mut table = Table::new([heading, &self.axis.title]);
        for row in rows {
            let mut named_parts = Vec::new();
            for (&(_, size), (_, name)) in row.parts.iter().zip(&self.legend) {
                if size > 0.0 {
                    named_parts.push(format!("{} {name}", format_whole_or_figure(size)));
                }
            }

            let mut value = self.axis.scale.format_with_interval(row.total);
            if !named_parts.is_empty() {
                value += &format!(" ({})", named_parts.join("; "));
            }
            table.add_row([row.label.clone(), value]);
        }
        table
    }

    fn draw_group(
        &self,
        heading: &str,
        rows: &[ChartRow],
        x_axis: &Axis,
        label_position: LabelPosition,
    ) -> Result<Panel> {
        // A chart's y grows upwards, and the first row is to be at the top.
        let bottom_up = rows.iter().rev().collect_vec();
        let tick_label = |y: &f64| match label_position {
            LabelPosition::Beside { .. } => bottom_up[*y as usize].label.clone(),
            LabelPosition::Above => String::new(),
        };

        let height = label_position.row_height() * rows.len() as i32 + X_AXIS_HEIGHT + 2 * MARGIN;
        Panel::draw(heading, height, |canvas| {
            let mut chart = ChartBuilder::on(&canvas.area)
                .margin(MARGIN)
                .margin_right(RIGHT_MARGIN)
                .x_label_area_size(X_AXIS_HEIGHT)
                .y_label_area_size(label_position.label_area_width())
                .build_cartesian_2d(x_axis.clone(), Axis::for_rows(rows.len()))?;

            styled_mesh(&mut chart)
                .disable_y_mesh()
                .x_desc(self.axis.title_with_scale())
                .x_label_formatter(&|x| self.axis.scale.format_tick(*x))
                .y_label_formatter(&tick_label)
                .y_label_style(plain_font(HPos::Right))
                .draw()?;

            for (index, row) in bottom_up.iter().enumerate() {
                self.draw_row(&chart, row, index, label_position)?;
            }
            Ok(())
        })
    }

    /// Draws a row's bar or dot, its error bar and its value. It also draws the label, if that goes above the bar.
    fn draw_row(
        &self,
        chart: &SvgChart,
        row: &ChartRow,
        index_from_bottom: usize,
        label_position: LabelPosition,
    ) -> Result<()> {
        let area = chart.plotting_area();
        // A row is one unit of y high, so a length in pixels is divided by the row's height. The bar is at its bottom.
        let row_height = f64::from(label_position.row_height());
        let y = index_from_bottom as f64 + f64::from(BAR_SLOT_HEIGHT) / 2.0 / row_height;
        let half_thickness = BAR_HALF_THICKNESS / row_height;

        let mut part_start = 0.0;
        for &(colour, size) in row.parts.iter().filter(|(_, size)| *size > 0.0) {
            let part_end = part_start + size;
            if self.axis.scale == Scale::Linear {
                let corners = [(part_start, y - half_thickness), (part_end, y + half_thickness)];
                area.draw(&Rectangle::new(corners, colour.filled()))?;
            } else {
                area.draw(&(EmptyElement::at((part_end, y)) + marker(0, colour)))?;
            }
            part_start = part_end;
        }

        let Interval { low, high, .. } = row.total;
        if low < high {
            area.draw(&PathElement::new([(low, y), (high, y)], INK.stroke_width(2)))?;
        }

        let value = Text::new(self.axis.scale.format_value(row.total), AFTER_BAR, faint_font(HPos::Left));
        area.draw(&(EmptyElement::at((high, y)) + value))?;

        if let LabelPosition::Above = label_position {
            let label = Text::new(elide_middle(&row.label, PANEL_COLUMNS), ABOVE_BAR, plain_font(HPos::Left));
            area.draw(&(EmptyElement::at((chart.x_range().start, y)) + label))?;
        }
        Ok(())
    }
}
