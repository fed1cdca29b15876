//! A chart of labelled rows in groups: bars from zero, or dots on a logarithmic axis.

use anyhow::Result;
use itertools::Itertools;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::axes::{Axis, Look, Scale, legend, marker, mesh};
use super::canvas::{COLUMNS, Caption, MARGIN, Panel, Picture, faint, plain};
use super::palette::INK;
use crate::Table;
use vtable_core::cut;
use vtable_stats::{Interval, exact};

const BAR: i32 = 19;
const AXIS: i32 = 38;
/// A longer label goes above its bar.
const LONGEST_BESIDE: usize = 23;

pub struct Row {
    pub label: String,
    pub total: Interval,
    /// What the total is made of.
    pub parts: Vec<(RGBColor, f64)>,
}

impl Row {
    pub fn new(label: impl ToString, colour: RGBColor, total: Interval) -> Self {
        Self { label: label.to_string(), total, parts: vec![(colour, total.value)] }
    }
}

pub struct Rows {
    pub axis: (Scale, String),
    pub groups: Vec<(String, Vec<Row>)>,
    pub legend: Vec<(RGBColor, String)>,
}

impl Rows {
    pub fn new(axis: (Scale, &str), groups: impl IntoIterator<Item = (String, Vec<Row>)>) -> Self {
        let groups = groups.into_iter().filter(|(_, rows)| !rows.is_empty()).collect();
        Self { axis: (axis.0, axis.1.into()), groups, legend: Vec::new() }
    }

    /// A panel for each group, all on one scale. `None` if there is nothing to draw.
    pub fn draw(&self, caption: Caption) -> Result<Option<Picture>> {
        let rows = self.groups.iter().flat_map(|(_, rows)| rows);
        let Some(longest) = rows.clone().map(|row| row.label.chars().count()).max() else { return Ok(None) };
        let axis = Axis::fitting(self.axis.0, rows.flat_map(|row| [row.total.low, row.total.high]));
        let panels = self.groups.iter().map(|(heading, rows)| self.panel(heading, rows, &axis, longest));
        let keys = self.legend.iter().map(|(colour, label)| (label.as_str(), *colour, Look::Bar));
        let panels = panels.chain((!self.legend.is_empty()).then(|| legend(keys))).try_collect()?;
        let figures = self.groups.iter().map(|(heading, rows)| self.figures(heading, rows)).collect();
        Ok(Some(Picture { caption, panels, figures }))
    }

    fn figures(&self, heading: &str, rows: &[Row]) -> Table {
        let mut table = Table::new([heading, &self.axis.1]);
        for row in rows {
            let parts = row.parts.iter().zip(&self.legend).filter(|((_, part), _)| *part > 0.0);
            let parts = parts.map(|((_, part), (_, label))| format!("{} {label}", exact(*part))).join("; ");
            let parts = if parts.is_empty() { parts } else { format!(" ({parts})") };
            table.row([row.label.clone(), self.axis.0.show(row.total) + &parts]);
        }
        table
    }

    fn panel(&self, heading: &str, rows: &[Row], axis: &Axis, longest: usize) -> Result<Panel> {
        let (scale, is_beside) = (self.axis.0, longest <= LONGEST_BESIDE);
        let pitch = if is_beside { BAR } else { 2 * BAR + 2 };
        Panel::draw(heading, pitch * rows.len() as i32 + AXIS + 2 * MARGIN, |canvas| {
            let mut chart = ChartBuilder::on(&canvas.0)
                .margin(MARGIN)
                .margin_right(52)
                .x_label_area_size(AXIS)
                .y_label_area_size(if is_beside { 6 * longest as i32 + 14 } else { 8 })
                .build_cartesian_2d(axis.clone(), Axis::of_rows(rows.len()))?;
            let label = |y: &f64| {
                if is_beside { rows[rows.len() - 1 - *y as usize].label.clone() } else { String::new() }
            };
            mesh(&mut chart)
                .disable_y_mesh()
                .x_desc(scale.title(&self.axis.1))
                .x_label_formatter(&|tick| scale.tick(*tick))
                .y_label_formatter(&label)
                .y_label_style(plain(HPos::Right))
                .draw()?;

            let (area, half) = (chart.plotting_area(), 7.0 / f64::from(pitch));
            for (row, floor) in rows.iter().rev().zip(0..) {
                let y = f64::from(floor) + f64::from(BAR) / 2.0 / f64::from(pitch);
                let mut sum = 0.0;
                for &(colour, part) in row.parts.iter().filter(|(_, part)| *part > 0.0) {
                    match scale {
                        Scale::Linear => area.draw(&Rectangle::new(
                            [(sum, y - half), (sum + part, y + half)],
                            colour.filled(),
                        )),
                        _ => area.draw(&(EmptyElement::at((sum + part, y)) + marker(0, colour))),
                    }?;
                    sum += part;
                }
                let Interval { low, high, .. } = row.total;
                if low < high {
                    area.draw(&PathElement::new([(low, y), (high, y)], INK.stroke_width(2)))?;
                }
                let figure = scale.show(row.total).split(" (").take(1).collect::<String>();
                area.draw(&(EmptyElement::at((high, y)) + Text::new(figure, (8, 0), faint(HPos::Left))))?;
                if !is_beside {
                    let label = Text::new(cut(&row.label, COLUMNS), (0, -14), plain(HPos::Left));
                    area.draw(&(EmptyElement::at((axis.range().start, y)) + label))?;
                }
            }
            Ok(())
        })
    }
}
