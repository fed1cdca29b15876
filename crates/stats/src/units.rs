//! Writes numbers for people to read, with a suitable unit and no more digits than mean something.
//!
//! | Function | Is for | Examples |
//! | --- | --- | --- |
//! | [`format_figure`] | a measurement | 5.12, 10.0, 1234 |
//! | [`format_small_figure`] | a measurement that may be far below 1 | <0.001, 0.250, 5.12 |
//! | [`format_whole_or_figure`] | a value that is often a whole number | 3, 3.25 |
//! | [`format_estimate`] | a rough estimate | 0.012, 4.6, 1,235 |
//! | [`format_decimal`] | a chosen value, such as a tick of an axis | 0.3, 20 |
//! | [`format_count`] | an exact count | 16,384 |
//!
//! The bounds in the `match` arms lie just under round numbers, at the point where a value rounds up to the next power
//! of ten. For example, 9.999 would be "10.00" with two decimals, so everything from 9.995 on gets only one.

use bytesize::ByteSize;
use itertools::Itertools;

use crate::grammar::count_with_noun;

/// The units of time above the nanosecond, largest first. Each has its length in nanoseconds, and its symbol.
const LARGER_TIME_UNITS: [(f64, &str); 3] = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];

/// The smallest value that rounds to 1 at three decimals.
const ROUNDS_TO_ONE: f64 = 0.9995;

/// Writes a size in binary units, with one decimal unless that is 0: "32 KiB" or "6.7 MiB".
pub fn format_bytes(size: u64) -> String {
    ByteSize(size).to_string().replace(".0 ", " ")
}

/// Writes a whole number with commas between its thousands.
pub fn format_count(value: u64) -> String {
    let digits = value.to_string();
    let groups_of_three = digits.as_bytes().rchunks(3).rev();
    groups_of_three.map(String::from_utf8_lossy).join(",")
}

/// Writes a number of items, as in "16,384 items".
pub fn format_items(item_count: u64) -> String {
    count_with_noun(format_count(item_count), "item")
}

/// Writes two decimals for a value below 10, one for a value below 100, and otherwise none. From 1 to 999, that gives
/// three significant digits.
pub fn format_figure(value: f64) -> String {
    match value.abs() {
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}

/// Writes a value as [`format_figure`] does, but with three decimals if it is below 1.
///
/// Vectorised code can take a small part of a cycle for each item of its input, and only a true zero may read as 0. The
/// value must not be negative, since any negative value reads as "<0.001".
pub fn format_small_figure(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        ..0.001 => "<0.001".into(),
        ..ROUNDS_TO_ONE => format!("{value:.3}"),
        _ => format_figure(value),
    }
}

/// Writes a whole number without decimals, and any other as [`format_figure`] does.
pub fn format_whole_or_figure(value: f64) -> String {
    if value.fract() == 0.0 { format!("{value:.0}") } else { format_figure(value) }
}

/// Writes two significant digits, or all of a larger number's whole part.
pub fn format_estimate(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        ..0.001 => "under 0.001".into(),
        ..9.95 => {
            // The extra 0.5% gives a value such as 0.0999 the exponent of the 0.10 that it rounds to.
            let exponent = (value * 1.005).log10().floor();
            let decimals = (1.0 - exponent) as usize;
            format!("{value:.decimals$}")
        }
        _ => format_count(value.round() as u64),
    }
}

/// Writes up to four decimals, without trailing zeros. That hides the noise of binary fractions, so 0.1 + 0.2 is "0.3".
pub fn format_decimal(value: f64) -> String {
    ((value * 1e4).round() / 1e4).to_string()
}

/// Writes a fraction as a percentage. Only a true zero reads as 0%, and nothing below the whole reads as 100%.
pub fn format_percent(fraction: f64) -> String {
    let percentage = fraction * 100.0;
    match percentage {
        0.0 => "0%".into(),
        ..0.095 => "under 0.1%".into(),
        ..9.95 => format!("{percentage:.1}%"),
        99.5..100.0 => "over 99%".into(),
        _ => format!("{percentage:.0}%"),
    }
}

/// Writes a time in the unit that suits it, as in "12.3 ms".
pub fn format_nanos(nanos: f64) -> String {
    let (unit_nanos, symbol) = time_unit(nanos);
    format!("{} {symbol}", format_small_figure(nanos / unit_nanos))
}

/// Chooses the largest unit in which a time reads as 1 or more. Returns the unit's length in nanoseconds, and its
/// symbol.
pub fn time_unit(nanos: f64) -> (f64, &'static str) {
    for (unit_nanos, symbol) in LARGER_TIME_UNITS {
        if nanos >= ROUNDS_TO_ONE * unit_nanos {
            return (unit_nanos, symbol);
        }
    }
    (1.0, "ns")
}

/// Rounds to a number of decimals. A tie goes to the even digit.
pub fn round_to_decimals(value: f64, decimals: i32) -> f64 {
    let scale = 10f64.powi(decimals);
    (value * scale).round_ties_even() / scale
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_has_its_thousands_marked() {
        assert_eq!(format_count(16_384_000), "16,384,000");
    }

    #[test]
    fn a_figure_has_three_significant_digits_and_an_estimate_has_two() {
        assert_eq!([5.123, 9.999, 1234.5].map(format_figure), ["5.12", "10.0", "1234"]);
        assert_eq!([0.0123, 0.0999, 4.56, 1234.5].map(format_estimate), ["0.012", "0.10", "4.6", "1,235"]);
    }

    #[test]
    fn a_percentage_is_never_rounded_to_none_or_to_all() {
        assert_eq!([1e-5, 0.034, 0.999, 1.0].map(format_percent), ["under 0.1%", "3.4%", "over 99%", "100%"]);
    }

    #[test]
    fn sizes_and_times_get_the_unit_that_suits_them() {
        assert_eq!(format_bytes(32 * 1024), "32 KiB");
        assert_eq!(
            [0.25, 999.9, 12.34e6, 3e12].map(format_nanos),
            ["0.250 ns", "1.00 µs", "12.3 ms", "3000 s"]
        );
    }
}
