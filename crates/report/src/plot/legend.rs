//! A chart's legend, and the markers that tell its lines apart. All lengths are in pixels.
//!
//! The legend is a panel of its own, so that it never covers the data.

use std::iter;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use vtable_core::elide_middle;

use super::canvas::{PANEL_COLUMNS, PixelPoint, plain_font};
use super::picture::Panel;

const ENTRY_HEIGHT: i32 = 19;
/// The height of a legend's panel, beyond that of its entries.
const EXTRA_HEIGHT: i32 = 16;
const LEGEND_MARGIN: i32 = 3;
/// The width of the area before each label, which holds the entry's swatch.
const SWATCH_AREA_WIDTH: i32 = 36;
/// A swatch extends this far to each side of its marker.
const SWATCH_HALF_WIDTH: i32 = 14;
/// The swatch of a dashed line starts this far to each side of its marker.
const DASH_HALF_GAP: i32 = 8;
const BAR_THICKNESS: u32 = 12;
const LINE_THICKNESS: u32 = 2;
/// The number of characters that fit beside a swatch.
const LABEL_COLUMNS: usize = PANEL_COLUMNS - 6;

/// The corners of each marker, relative to its centre: a diamond, a square, and triangles that point up and down.
const MARKER_SHAPES: [&[PixelPoint]; 4] = [
    &[(0, -5), (5, 0), (0, 5), (-5, 0)],
    &[(-3, -3), (3, -3), (3, 3), (-3, 3)],
    &[(0, -5), (4, 3), (-4, 3)],
    &[(0, 5), (4, -3), (-4, -3)],
];

/// Returns the marker for the points of the series with this index. Its shape identifies the series without colour.
pub fn marker(series_index: usize, colour: RGBColor) -> Polygon<PixelPoint> {
    Polygon::new(MARKER_SHAPES[series_index % MARKER_SHAPES.len()], colour.filled())
}

pub struct LegendEntry<'a> {
    pub label: &'a str,
    pub colour: RGBColor,
    pub swatch: Swatch,
}

/// The small drawing that stands for a series in the legend.
#[derive(Clone, Copy, PartialEq)]
pub enum Swatch {
    SolidLine,
    DashedLine,
    Bar,
}

/// Draws a legend. The entries must be in the order of their series, since each gets the marker for its index.
pub fn legend_panel(entries: &[LegendEntry]) -> Result<Panel> {
    let height = ENTRY_HEIGHT * entries.len() as i32 + EXTRA_HEIGHT;
    Panel::draw("", height, |canvas| {
        // plotters draws a legend only as part of a chart. So this is a chart without axes, whose series are empty.
        let mut chart = ChartBuilder::on(&canvas.area).build_cartesian_2d(0..1, 0..1)?;
        for (index, &LegendEntry { label, colour, swatch }) in entries.iter().enumerate() {
            let half_gap = if swatch == Swatch::DashedLine { DASH_HALF_GAP } else { 0 };
            let stroke =
                colour.stroke_width(if swatch == Swatch::Bar { BAR_THICKNESS } else { LINE_THICKNESS });
            let draw_swatch = move |(x, y)| {
                let left_half = PathElement::new([(-half_gap, 0), (-SWATCH_HALF_WIDTH, 0)], stroke);
                let right_half = PathElement::new([(half_gap, 0), (SWATCH_HALF_WIDTH, 0)], stroke);
                EmptyElement::at((x + SWATCH_HALF_WIDTH, y)) + left_half + right_half + marker(index, colour)
            };

            let series = chart.draw_series(iter::empty::<Pixel<PixelPoint>>())?;
            series.label(elide_middle(label, LABEL_COLUMNS)).legend(draw_swatch);
        }

        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .margin(LEGEND_MARGIN)
            .legend_area_size(SWATCH_AREA_WIDTH)
            .label_font(plain_font(HPos::Left).pos(Pos::new(HPos::Left, VPos::Top)))
            .draw()?;
        Ok(())
    })
}
