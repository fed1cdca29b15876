//! How a weighing's figures, ranges and changes are put into words.

use vtable_core::{Language, shorten_symbol};
use vtable_stats::{Interval, count_with_noun, format_bytes, format_count, format_percent};

use crate::judge::{Change, FileChange, PointerLayout, TypeGroup};

/// The most characters of a type's or a method's name in a table or a sentence.
pub const NAME_WIDTH: usize = 48;
/// A range is given as one number if it is within this fraction of it, so that a few doubtful objects don't turn every
/// figure into a range.
const MAX_NEGLIGIBLE_SPREAD: f64 = 0.02;

pub fn has_notable_spread(range: Interval) -> bool {
    range.high - range.low > MAX_NEGLIGIBLE_SPREAD * range.value.abs()
}

/// Formats a figure, or else its range as "3 to 5".
fn format_range(range: Interval, format: impl Fn(f64) -> String) -> String {
    let [low, value, high] = [range.low, range.value, range.high].map(format);
    if !has_notable_spread(range) || low == high { value } else { format!("{low} to {high}") }
}

/// Formats a number of bytes, without its sign.
pub fn format_magnitude(amount: f64) -> String {
    format_bytes(amount.abs().round() as u64)
}

pub fn format_byte_range(bytes: Interval) -> String {
    format_range(bytes, format_magnitude)
}

pub fn format_count_range(count: Interval) -> String {
    format_range(count, |number| format_count(number as u64))
}

/// Formats a range of bytes as a share of `whole_bytes`.
pub fn format_share_range(bytes: Interval, whole_bytes: u64) -> String {
    format_range(bytes, |amount| format_percent(amount / whole_bytes as f64))
}

/// Formats a change in bytes, as "3 MiB more", "up to 3 MiB less" or "1 KiB less to 2 KiB more".
pub fn format_change(change: Interval) -> String {
    let exact = |added: f64| match added {
        0.0 => "the same".into(),
        ..0.0 => format!("{} less", format_magnitude(added)),
        _ => format!("{} more", format_magnitude(added)),
    };
    let Interval { value, low, high } = change;
    if !has_notable_spread(change) {
        exact(value)
    } else if low == 0.0 || high == 0.0 {
        format!("up to {}", exact(low + high))
    } else if high < 0.0 {
        format!("{} to {}", format_magnitude(high), exact(low))
    } else if low > 0.0 {
        format!("{} to {}", format_magnitude(low), exact(high))
    } else {
        format!("{} to {}", exact(low), exact(high))
    }
}

/// Formats a number with its noun, as "1 object" or as "1,000 objects".
pub fn format_quantity(number: u64, noun: &str) -> String {
    count_with_noun(format_count(number), noun)
}

pub fn short_name(name: &str) -> String {
    shorten_symbol(name, NAME_WIDTH)
}

impl TypeGroup<'_> {
    /// Names the group in a sentence.
    pub(super) fn description(&self) -> String {
        let name = short_name(self.name);
        let has_base = self.types[0].base.is_some();
        let is_one_class = matches!(self.types[..], [only] if only.name == self.name);
        match self.language {
            Language::Rust if has_base => format!("dyn {name}"),
            Language::Cpp if !is_one_class => format!("the {name} hierarchy"),
            _ => name,
        }
    }
}

impl Change {
    /// Names the change, in words that can be the subject of "would save".
    ///
    /// `layout` is the one that the types have now, or `None` if some have one layout and some the other.
    pub(super) fn description(self, layout: Option<PointerLayout>) -> &'static str {
        match (self, layout) {
            (Self::NoVtable, _) => "removing the vtable pointers",
            (Self::NoAllocation, _) => "putting the objects in an arena",
            (Self::OtherLayout, Some(PointerLayout::Thin)) => "switching to fat pointers",
            (Self::OtherLayout, Some(PointerLayout::Fat)) => "switching to thin pointers",
            (Self::OtherLayout, None) => "switching C++ to fat pointers and Rust to thin pointers",
        }
    }

    /// Returns the heading of the change's column in a table. `layout` is as for [`Self::description`].
    pub(super) fn heading(self, layout: Option<PointerLayout>) -> &'static str {
        match (self, layout) {
            (Self::NoVtable, _) => "with no vtable pointer",
            (Self::NoAllocation, _) => "in an arena",
            (Self::OtherLayout, Some(PointerLayout::Thin)) => "with fat pointers",
            (Self::OtherLayout, Some(PointerLayout::Fat)) => "with thin pointers",
            (Self::OtherLayout, None) => "with the vtable pointer moved",
        }
    }
}

impl FileChange {
    /// Names the change, in words that can follow "Start by".
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::NoRtti => "building without RTTI",
            Self::RelativeVtables => "using relative vtables",
            Self::PackedRelocations => "packing the relocations",
            Self::MergedDuplicates => "merging the duplicate vtables",
        }
    }

    /// Says how to make the change, and what it rules out.
    pub(super) fn recipe(self) -> &'static str {
        match self {
            Self::NoRtti => "-fno-rtti, which rules out dynamic_cast and typeid",
            Self::RelativeVtables => "clang's -fexperimental-relative-c++-abi-vtables, for all libraries too",
            Self::PackedRelocations => "-Wl,-z,pack-relative-relocs, which needs glibc 2.36",
            Self::MergedDuplicates => "lto = \"fat\" in Cargo.toml",
        }
    }
}
