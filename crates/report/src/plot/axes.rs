//! The scales on which plotters draws a chart's axes, and its legend.

use std::iter::empty;
use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;
use plotters::chart::MeshStyle;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::canvas::{COLUMNS, Panel, Point, faint, plain};
use super::palette::{FAINT, GRID};
use vtable_core::cut;
use vtable_stats::Interval;

const MOST_TICKS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// From zero.
    Linear,
    Log,
    /// Logarithmic too.
    Bytes,
}

impl Scale {
    /// A figure, with its interval if it has one.
    pub fn show(self, figure: Interval) -> String {
        match self {
            Self::Bytes => vtable_stats::bytes(figure.value as u64),
            _ if figure.low == figure.high => vtable_stats::exact(figure.value),
            _ => figure.to_string(),
        }
    }

    pub fn tick(self, value: f64) -> String {
        if self == Self::Bytes { vtable_stats::bytes(value as u64) } else { vtable_stats::plain(value) }
    }

    pub fn title(self, title: &str) -> String {
        if self == Self::Linear { title.into() } else { format!("{title} (log scale)") }
    }

    fn warp(self, value: f64) -> f64 {
        if self == Self::Linear { value } else { value.ln() }
    }
}

#[derive(Clone)]
pub struct Axis {
    scale: Scale,
    values: Range<f64>,
    ticks: Vec<f64>,
}

impl Axis {
    /// With a little room around `values`, even if there is only one.
    pub fn fitting(scale: Scale, values: impl IntoIterator<Item = f64>) -> Self {
        let usable = values.into_iter().filter(|value| (1e-20..1e20).contains(value));
        let (least, most) = usable.minmax().into_option().unwrap_or((1.0, 1.0));
        let room = (most / least).powf(0.04).max(1.1);
        let values = if scale == Scale::Linear { 0.0..most * 1.06 } else { least / room..most * room };
        Self { ticks: round_values(scale, &values), scale, values }
    }

    /// For rows that lie at 0.5, 1.5 and so on.
    pub fn of_rows(rows: usize) -> Self {
        let ticks = (0..rows).map(|row| row as f64 + 0.5).collect();
        Self { scale: Scale::Linear, values: 0.0..rows as f64, ticks }
    }

    /// With a tick at each of `steps` that leaves room for a label.
    pub fn ticked_at(self, steps: impl Iterator<Item = f64>) -> Self {
        let steps = steps.sorted_by(f64::total_cmp).dedup_by(|&a, &b| self.share(b) - self.share(a) < 0.18);
        Self { ticks: steps.collect(), ..self }
    }

    /// How far along the axis a value lies.
    pub fn share(&self, value: f64) -> f64 {
        let [start, end, value] =
            [self.values.start, self.values.end, value].map(|each| self.scale.warp(each));
        ((value - start) / (end - start)).clamp(0.0, 1.0)
    }

    /// `value`, moved along by a share of the axis.
    pub fn nudge(&self, value: f64, share: f64) -> f64 {
        match self.scale {
            Scale::Linear => value + share * self.values.end,
            _ => value * (self.values.end / self.values.start).powf(share),
        }
    }
}

/// Those to label.
fn round_values(scale: Scale, values: &Range<f64>) -> Vec<f64> {
    let round = |base: f64, digits: &[f64]| {
        let all = (-4..40).flat_map(|power| digits.iter().map(move |digit| digit * base.powi(power)));
        all.filter(|tick| values.contains(tick)).collect_vec()
    };
    let ticks = match scale {
        Scale::Bytes => round(2.0, &[1.0]),
        _ if scale == Scale::Linear || values.end / values.start < 6.0 => {
            RangedCoordf64::from(values.clone()).key_points(MOST_TICKS)
        }
        _ if round(10.0, &[1.0, 2.0, 5.0]).len() <= MOST_TICKS + 1 => return round(10.0, &[1.0, 2.0, 5.0]),
        _ => round(10.0, &[1.0]),
    };
    let most = if scale == Scale::Bytes { MOST_TICKS - 2 } else { MOST_TICKS };
    ticks.iter().copied().step_by(ticks.len().div_ceil(most).max(1)).collect()
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        start + (self.share(*value) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.clone() }
    }

    fn range(&self) -> Range<f64> {
        self.values.clone()
    }
}

pub type Chart<'a, 'svg> = ChartContext<'a, SVGBackend<'svg>, Cartesian2d<Axis, Axis>>;

/// The grid and the axes, in the report's colours.
pub fn mesh<'a, 'b, 'svg>(chart: &'b mut Chart<'a, 'svg>) -> MeshStyle<'a, 'b, Axis, Axis, SVGBackend<'svg>> {
    let mut mesh = chart.configure_mesh();
    mesh.bold_line_style(GRID).axis_style(FAINT).set_all_tick_mark_size(3);
    mesh.label_style(faint(HPos::Left)).axis_desc_style(faint(HPos::Left));
    mesh
}

/// One of four shapes, which tell lines apart without colour.
pub fn marker(shape: usize, colour: RGBColor) -> Polygon<Point> {
    let corners: &[Point] = match shape % 4 {
        0 => &[(0, -5), (5, 0), (0, 5), (-5, 0)],
        1 => &[(-3, -3), (3, -3), (3, 3), (-3, 3)],
        2 => &[(0, -5), (4, 3), (-4, 3)],
        _ => &[(0, 5), (4, -3), (-4, -3)],
    };
    Polygon::new(corners, colour.filled())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    Solid,
    Dashed,
    Bar,
}

/// Each entry's marker is that of its place.
pub fn legend<'a>(entries: impl ExactSizeIterator<Item = (&'a str, RGBColor, Look)>) -> Result<Panel> {
    Panel::draw("", 19 * entries.len() as i32 + 16, |canvas| {
        let mut chart = ChartBuilder::on(&canvas.0).build_cartesian_2d(0..1, 0..1)?;
        for (shape, (label, colour, look)) in entries.enumerate() {
            let (gap, style) = (
                if look == Look::Dashed { 8 } else { 0 },
                colour.stroke_width(if look == Look::Bar { 12 } else { 2 }),
            );
            let key = move |(x, y)| {
                let [left, right] =
                    [-1, 1].map(|side| PathElement::new([(side * gap, 0), (side * 14, 0)], style));
                EmptyElement::at((x + 14, y)) + left + right + marker(shape, colour)
            };
            chart.draw_series(empty::<Pixel<Point>>())?.label(cut(label, COLUMNS - 6)).legend(key);
        }
        let font = plain(HPos::Left).pos(Pos::new(HPos::Left, VPos::Top));
        let mut legend = chart.configure_series_labels();
        Ok(legend
            .position(SeriesLabelPosition::UpperLeft)
            .margin(3)
            .legend_area_size(36)
            .label_font(font)
            .draw()?)
    })
}
