//! Colours, from the colour-blind-safe sets of Okabe and Ito and of Paul Tol. No plot relies on
//! colour alone: rows have labels, and lines have markers.

use plotters::style::RGBColor;

pub const PAPER: RGBColor = rgb(0xFFFFFF);
pub const INK: RGBColor = rgb(0x1F2328);
pub const FAINT: RGBColor = rgb(0x59636E);
pub const GRID: RGBColor = rgb(0xDFE3E8);
pub const GREY: RGBColor = rgb(0x8C8C8C);

pub const VERMILION: RGBColor = rgb(0xD55E00);
pub const BLUE: RGBColor = rgb(0x0072B2);
pub const SKY: RGBColor = rgb(0x56B4E9);
pub const GREEN: RGBColor = rgb(0x009E73);
pub const PINK: RGBColor = rgb(0xCC79A7);
pub const YELLOW: RGBColor = rgb(0xE6B800);

/// Swaps the four neutral colours when the reader prefers the dark.
pub const DARK_MODE: &str = "@media (prefers-color-scheme: dark) {\
    [fill='#FFFFFF'] { fill: #0D1117 } [fill='#1F2328'] { fill: #E6EDF3 } \
    [stroke='#1F2328'] { stroke: #E6EDF3 } [fill='#59636E'] { fill: #9DA7B3 } \
    [stroke='#59636E'] { stroke: #9DA7B3 } [stroke='#DFE3E8'] { stroke: #2A313C } }";

pub const fn rgb(hex: u32) -> RGBColor {
    RGBColor((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

/// For things that have nothing but their order to tell them apart.
pub fn by_place(place: usize) -> RGBColor {
    [BLUE, VERMILION, GREEN, PINK, rgb(0xE69F00), SKY, rgb(0x997700), rgb(0x6F5CC2)][place % 8]
}
