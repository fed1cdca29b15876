//! Chooses colours, so that a mechanism has the same one in all of a run's plots.

use plotters::style::RGBColor;
use vtable_report::plot::{GREEN, GREY, PINK, rgb};
use vtable_timing::data::{Load, Style};

use crate::suite::judge::Evidence;

/// Returns the colour of the rival `name`. It is warm if the object leads to the methods, blue if the handle does, and
/// green if there is no table to lead to. The direct call is grey, and so is a rival that is no mechanism.
pub fn mechanism_colour(evidence: &Evidence, name: &str) -> RGBColor {
    // A demo program may also be weighed with its standard library shared, and keeps its colour then.
    let name = name.trim_end_matches("-shared-std");
    let Some(mechanism) = evidence.design(name) else { return GREY };

    let shades: &[u32] = match mechanism.style {
        Style::Embedded => &[0xD55E00, 0xE69F00, 0xDDCC77, 0xA63603],
        Style::Fat => &[0x0072B2, 0x56B4E9, 0x6F7FD6, 0x332288],
        Style::OtherModel => &[0xCC6677, 0x997700, 0xEE8866, 0xAA4499, 0x882255],
        Style::ClosedSet => &[0x009E73, 0x66BBAA, 0x2E8B3D, 0x225555],
        Style::PerType => &[0x99AA33, 0x666633],
        Style::Direct => return GREY,
    };

    // The mechanisms of one style take its shades in turn.
    let earlier = evidence.mechanisms.iter().take_while(|other| other.name != name);
    let turn = earlier.filter(|other| other.style == mechanism.style).count();
    rgb(shades[turn % shades.len()])
}

/// Returns the colour of loads from `target`. None of these is the colour of one of the four main mechanisms.
pub fn load_colour(target: Load) -> RGBColor {
    match target {
        Load::Handle => rgb(0x6F5CC2),
        Load::Vptr => PINK,
        Load::Slot => GREEN,
        Load::Field => rgb(0xDDCC77),
        Load::Stack => GREY,
        Load::Other => rgb(0x882255),
    }
}
