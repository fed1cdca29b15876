//! The axes of a chart: their range, their ticks, and how their values are written.
//!
//! plotters has a separate type for each kind of axis, and a chart's type includes those of its axes. Our charts choose
//! between linear and logarithmic at run time. So [`Axis`] is one type for both, which implements plotters' [`Ranged`]
//! trait. It also chooses its own ticks, since a narrow panel has room for only a few labels.

use std::ops::Range;

use itertools::Itertools;
use plotters::chart::MeshStyle;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use vtable_stats::{Interval, format_bytes, format_decimal, format_whole_or_figure};

use super::canvas::faint_font;
use super::palette::{FAINT, GRID};

/// The height, in pixels, of the area below a chart that holds the labels and the title of its x axis.
pub const X_AXIS_HEIGHT: i32 = 38;
const TICK_MARK_PIXELS: i32 = 3;

/// Values outside this range don't affect an axis. That leaves out zero, infinity and NaN, none of which a logarithmic
/// axis could reach.
const PLOTTABLE_VALUES: Range<f64> = 1e-20..1e20;
/// A linear axis ends at this multiple of its largest value.
const LINEAR_HEADROOM: f64 = 1.06;
/// A logarithmic axis extends beyond its values by this fraction of their span, at each end.
const LOG_PADDING_FRACTION: f64 = 0.04;
/// A logarithmic axis extends beyond its values by at least this factor, so it has a length even for a single value.
const MIN_LOG_PADDING_FACTOR: f64 = 1.1;

const MAX_TICKS: usize = 6;
/// Sizes have longer labels, so fewer of them fit.
const MAX_BYTE_TICKS: usize = 4;
/// Ticks at 1, 2 and 5 times the powers of ten are used only if there are at most this many.
const MAX_ONE_TWO_FIVE_TICKS: usize = 7;
/// A logarithmic axis that spans less than this factor gets evenly spaced values as its ticks, as a linear one does.
const MIN_SPAN_FOR_LOG_TICKS: f64 = 6.0;
/// The fraction of an axis that a tick's label needs.
const MIN_TICK_SPACING: f64 = 0.18;
/// The exponents that are tried for the ticks of a logarithmic axis.
const TICK_EXPONENTS: Range<i32> = -4..40;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// A linear scale, which always starts at zero.
    Linear,
    Log,
    /// A logarithmic scale of sizes, with ticks at powers of two and labels such as "32 KiB".
    Bytes,
}

impl Scale {
    /// Writes an estimate without its confidence interval.
    pub(super) fn format_value(self, figure: Interval) -> String {
        match self {
            Self::Bytes => format_bytes(figure.value as u64),
            _ if figure.low == figure.high => format_whole_or_figure(figure.value),
            _ => format!("{:.*}", figure.meaningful_decimals(), figure.value),
        }
    }

    /// Writes an estimate with its confidence interval. A size or an exact value has none.
    pub(super) fn format_with_interval(self, figure: Interval) -> String {
        if self == Self::Bytes || figure.low == figure.high {
            self.format_value(figure)
        } else {
            figure.to_string()
        }
    }

    pub(super) fn format_tick(self, value: f64) -> String {
        if self == Self::Bytes { format_bytes(value as u64) } else { format_decimal(value) }
    }

    /// Transforms a value so that equal differences are equal distances along the axis.
    fn linearise(self, value: f64) -> f64 {
        if self == Self::Linear { value } else { value.ln() }
    }
}

/// What the maker of a chart says about an axis. The range and the ticks then follow from the data.
pub struct AxisSpec {
    pub(super) scale: Scale,
    pub(super) title: String,
}

impl AxisSpec {
    pub(super) fn new((scale, title): (Scale, &str)) -> Self {
        Self { scale, title: title.into() }
    }

    /// Returns the title as it is drawn beside the axis, where it warns of a logarithmic scale.
    pub(super) fn title_with_scale(&self) -> String {
        if self.scale == Scale::Linear { self.title.clone() } else { format!("{} (log scale)", self.title) }
    }
}

/// An axis that has been fitted to its data.
#[derive(Clone)]
pub struct Axis {
    scale: Scale,
    /// The values at the two ends of the axis.
    range: Range<f64>,
    /// The values that get a label and a grid line.
    ticks: Vec<f64>,
}

impl Axis {
    /// Returns an axis that covers `values` with a little room to spare, and has ticks at round numbers.
    pub fn fitting(scale: Scale, values: impl IntoIterator<Item = f64>) -> Self {
        let plottable = values.into_iter().filter(|value| PLOTTABLE_VALUES.contains(value));
        let (min, max) = plottable.minmax().into_option().unwrap_or((1.0, 1.0));

        let range = if scale == Scale::Linear {
            0.0..max * LINEAR_HEADROOM
        } else {
            let padding = (max / min).powf(LOG_PADDING_FRACTION).max(MIN_LOG_PADDING_FACTOR);
            min / padding..max * padding
        };
        Self { ticks: round_ticks(scale, &range), scale, range }
    }

    /// Returns an axis on which each row is one unit high, and has a tick at its middle: 0.5, 1.5 and so on.
    pub fn for_rows(row_count: usize) -> Self {
        let ticks = (0..row_count).map(|row| row as f64 + 0.5).collect();
        Self { scale: Scale::Linear, range: 0.0..row_count as f64, ticks }
    }

    /// Replaces the ticks with one at each of `values`, except where a label would run into the one before it.
    pub fn with_ticks_at(self, values: impl Iterator<Item = f64>) -> Self {
        let is_too_close = |&kept: &f64, &next: &f64| {
            self.fraction_along(next) - self.fraction_along(kept) < MIN_TICK_SPACING
        };
        let ticks = values.sorted_by(f64::total_cmp).dedup_by(is_too_close).collect();
        Self { ticks, ..self }
    }

    /// Returns the value that lies further along than `value` by this fraction of the axis's length.
    pub fn shift(&self, value: f64, fraction: f64) -> f64 {
        match self.scale {
            Scale::Linear => value + fraction * self.range.end,
            Scale::Log | Scale::Bytes => value * (self.range.end / self.range.start).powf(fraction),
        }
    }

    /// Returns how far along the axis a value lies, from 0 to 1. A value beyond an end is put at that end.
    fn fraction_along(&self, value: f64) -> f64 {
        let start = self.scale.linearise(self.range.start);
        let end = self.scale.linearise(self.range.end);
        ((self.scale.linearise(value) - start) / (end - start)).clamp(0.0, 1.0)
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start_pixel, end_pixel): (i32, i32)) -> i32 {
        start_pixel + (self.fraction_along(*value) * f64::from(end_pixel - start_pixel)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        // plotters asks separately for the "light" points of a finer grid, which our charts don't have.
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.clone() }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

/// Chooses a few round numbers in `range` to be the ticks of an axis.
fn round_ticks(scale: Scale, range: &Range<f64>) -> Vec<f64> {
    if scale == Scale::Bytes {
        return thin_out(multiples_of_powers(2.0, &[1.0], range), MAX_BYTE_TICKS);
    }
    if scale == Scale::Linear || range.end / range.start < MIN_SPAN_FOR_LOG_TICKS {
        let evenly_spaced = RangedCoordf64::from(range.clone()).key_points(MAX_TICKS);
        return thin_out(evenly_spaced, MAX_TICKS);
    }

    let one_two_five = multiples_of_powers(10.0, &[1.0, 2.0, 5.0], range);
    if one_two_five.len() <= MAX_ONE_TWO_FIVE_TICKS {
        return one_two_five;
    }
    thin_out(multiples_of_powers(10.0, &[1.0], range), MAX_TICKS)
}

/// Returns the numbers in `range` that are one of the `multipliers` times a power of `base`.
fn multiples_of_powers(base: f64, multipliers: &[f64], range: &Range<f64>) -> Vec<f64> {
    let mut values = Vec::new();
    for exponent in TICK_EXPONENTS {
        for multiplier in multipliers {
            let value = multiplier * base.powi(exponent);
            if range.contains(&value) {
                values.push(value);
            }
        }
    }
    values
}

/// Keeps every nth tick, for the smallest n that leaves at most `max_count`.
fn thin_out(ticks: Vec<f64>, max_count: usize) -> Vec<f64> {
    let stride = ticks.len().div_ceil(max_count).max(1);
    ticks.into_iter().step_by(stride).collect()
}

/// A chart of plotters' that has our axes.
pub type SvgChart<'a, 'svg> = ChartContext<'a, SVGBackend<'svg>, Cartesian2d<Axis, Axis>>;

/// Starts to configure a chart's grid and axes, which plotters calls its mesh, in the report's colours.
pub fn styled_mesh<'a, 'b, 'svg>(
    chart: &'b mut SvgChart<'a, 'svg>,
) -> MeshStyle<'a, 'b, Axis, Axis, SVGBackend<'svg>> {
    let mut mesh = chart.configure_mesh();
    mesh.bold_line_style(GRID).axis_style(FAINT).set_all_tick_mark_size(TICK_MARK_PIXELS);
    mesh.label_style(faint_font(HPos::Left)).axis_desc_style(faint_font(HPos::Left));
    mesh
}
