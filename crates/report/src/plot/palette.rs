//! The colours of the plots. Those for data are from the colour-blind-safe sets of Okabe and Ito and of Paul Tol.
//!
//! No plot relies on colour alone: rows have labels, and lines have markers.

use plotters::style::RGBColor;

/// The colour of the background.
pub const PAPER: RGBColor = rgb(0xFFFFFF);
/// The colour of ordinary text, and of the error bars on rows.
pub const INK: RGBColor = rgb(0x1F2328);
/// The colour of secondary text, and of axes.
pub const FAINT: RGBColor = rgb(0x59636E);
/// The colour of grid lines.
pub const GRID: RGBColor = rgb(0xDFE3E8);

pub const GREY: RGBColor = rgb(0x8C8C8C);
pub const VERMILION: RGBColor = rgb(0xD55E00);
pub const BLUE: RGBColor = rgb(0x0072B2);
pub const GREEN: RGBColor = rgb(0x009E73);
pub const PINK: RGBColor = rgb(0xCC79A7);
pub const YELLOW: RGBColor = rgb(0xE6B800);
const ORANGE: RGBColor = rgb(0xE69F00);
const SKY_BLUE: RGBColor = rgb(0x56B4E9);
const DARK_YELLOW: RGBColor = rgb(0x997700);
const VIOLET: RGBColor = rgb(0x6F5CC2);

/// The CSS that adapts a plot for a reader who prefers dark mode. It finds [`PAPER`], [`INK`], [`FAINT`] and [`GRID`]
/// by their values, so it has to change whenever they do.
pub(crate) const DARK_MODE_CSS: &str = "@media (prefers-color-scheme: dark) {\
    [fill='#FFFFFF'] { fill: #0D1117 } [fill='#1F2328'] { fill: #E6EDF3 } \
    [stroke='#1F2328'] { stroke: #E6EDF3 } [fill='#59636E'] { fill: #9DA7B3 } \
    [stroke='#59636E'] { stroke: #9DA7B3 } [stroke='#DFE3E8'] { stroke: #2A313C } }";

/// Makes a colour from a number of the form `0xRRGGBB`.
pub const fn rgb(hex: u32) -> RGBColor {
    let [_, red, green, blue] = hex.to_be_bytes();
    RGBColor(red, green, blue)
}

/// Returns a colour for one of several things that only their order tells apart. The colours repeat after eight.
pub fn colour_by_index(index: usize) -> RGBColor {
    const COLOURS: [RGBColor; 8] = [BLUE, VERMILION, GREEN, PINK, ORANGE, SKY_BLUE, DARK_YELLOW, VIOLET];
    COLOURS[index % COLOURS.len()]
}
