//! A mechanism has one colour in all of a run's plots.

use plotters::style::RGBColor;

use crate::suite::judge::Evidence;
use vtable_report::plot::{GREEN, GREY, Line, PINK, Row, rgb};
use vtable_stats::Interval;
use vtable_timing::data::{Load, Mechanics, Style};

impl Evidence<'_> {
    pub(super) fn colour(&self, mechanism: &str) -> RGBColor {
        of_mechanism(self.mechanisms, mechanism).unwrap_or(GREY)
    }

    pub(super) fn row(&self, mechanism: &str, total: Interval) -> Row {
        Row::new(mechanism, self.colour(mechanism), total)
    }

    pub(super) fn line(&self, mechanism: &str, points: impl IntoIterator<Item = (f64, Interval)>) -> Line {
        Line::new(mechanism, self.colour(mechanism), points)
    }
}

/// Warm where the object leads to the methods, blue where the handle does, and green where nothing does.
/// Mechanisms of one style take its shades in turn.
fn of_mechanism(designs: &[Mechanics], name: &str) -> Option<RGBColor> {
    // The demo is also weighed with its standard library shared.
    let name = name.trim_end_matches("-shared-std");
    let style = designs.iter().find(|design| design.name == name)?.style;
    let shades: &[u32] = match style {
        Style::Embedded => &[0xD55E00, 0xE69F00, 0xDDCC77, 0xA63603],
        Style::Fat => &[0x0072B2, 0x56B4E9, 0x6F7FD6, 0x332288],
        Style::OtherModel => &[0xCC6677, 0x997700, 0xEE8866, 0xAA4499, 0x882255],
        Style::ClosedSet => &[0x009E73, 0x66BBAA, 0x2E8B3D, 0x225555],
        Style::PerType => &[0x99AA33, 0x666633],
        Style::Direct => return None,
    };
    let place =
        designs.iter().filter(|design| design.style == style).position(|design| design.name == name)?;
    Some(rgb(shades[place % shades.len()]))
}

/// None of these is a core mechanism's colour.
pub fn of_load(load: Load) -> RGBColor {
    match load {
        Load::Handle => rgb(0x6F5CC2),
        Load::Vptr => PINK,
        Load::Slot => GREEN,
        Load::Field => rgb(0xDDCC77),
        Load::Stack => GREY,
        Load::Other => rgb(0x882255),
    }
}
