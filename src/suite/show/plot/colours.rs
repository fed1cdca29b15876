//! Chooses colours, so that a mechanism has the same one in all of a run's plots.

use plotters::style::RGBColor;
use vtable_report::plot::{GREEN, GREY, PINK, rgb};
use vtable_timing::data::{DispatchStyle, LoadTarget};

use crate::suite::judge::Evidence;

/// Returns the colour of the rival `name`. It is warm if the object leads to the methods, blue if the handle does, and
/// green if there is no table to lead to. The direct call is grey, and so is a rival that is no mechanism.
pub fn mechanism_colour(evidence: &Evidence, name: &str) -> RGBColor {
    // A demo program may also be weighed with its standard library shared, and keeps its colour then.
    let name = name.trim_end_matches("-shared-std");
    let Some(mechanism) = evidence.mechanism(name) else { return GREY };

    let shades: &[u32] = match mechanism.style {
        DispatchStyle::Embedded => &[0xD55E00, 0xE69F00, 0xDDCC77, 0xA63603],
        DispatchStyle::Fat => &[0x0072B2, 0x56B4E9, 0x6F7FD6, 0x332288],
        DispatchStyle::OtherModel => &[0xCC6677, 0x997700, 0xEE8866, 0xAA4499, 0x882255],
        DispatchStyle::ClosedSet => &[0x009E73, 0x66BBAA, 0x2E8B3D, 0x225555],
        DispatchStyle::PerType => &[0x99AA33, 0x666633],
        DispatchStyle::Direct => return GREY,
    };

    // The mechanisms of one style take its shades in turn.
    let earlier = evidence.mechanisms.iter().take_while(|other| other.name != name);
    let turn = earlier.filter(|other| other.style == mechanism.style).count();
    rgb(shades[turn % shades.len()])
}

/// Returns the colour of loads from `target`. None of these is the colour of one of the four main mechanisms.
pub fn load_colour(target: LoadTarget) -> RGBColor {
    match target {
        LoadTarget::Handle => rgb(0x6F5CC2),
        LoadTarget::Vptr => PINK,
        LoadTarget::Slot => GREEN,
        LoadTarget::Field => rgb(0xDDCC77),
        LoadTarget::Stack => GREY,
        LoadTarget::Other => rgb(0x882255),
    }
}
