//! Numbers and lists as people read them.

use bytesize::ByteSize;
use itertools::Itertools;

pub fn bytes(count: u64) -> String {
    ByteSize(count).to_string().replace(".0 ", " ")
}

/// A count with its thousands marked.
pub fn count(value: u64) -> String {
    value.to_string().as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

/// Three significant digits, or all of a larger number's whole part.
pub fn figure(value: f64) -> String {
    match value.abs() {
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}

/// "12.3 ms".
pub fn time(nanos: f64) -> String {
    let (unit, name) = time_unit(nanos);
    format!("{} {name}", small(nanos / unit))
}

/// The one that suits such a time, in nanoseconds and by name.
pub fn time_unit(nanos: f64) -> (f64, &'static str) {
    let larger = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    larger.into_iter().find(|(unit, _)| nanos >= 0.9995 * unit).unwrap_or((1.0, "ns"))
}

/// As [`figure`], without decimals on a whole number.
pub fn exact(value: f64) -> String {
    if value.fract() == 0.0 { format!("{value:.0}") } else { figure(value) }
}

/// For an estimate: two significant digits, or all of a larger number's whole part.
pub fn rough(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        ..0.001 => "under 0.001".into(),
        ..9.95 => format!("{value:.*}", (1.0 - (value * 1.005).log10().floor()) as usize),
        _ => count(value.round() as u64),
    }
}

/// Only nothing reads as 0%, and only the whole as 100%.
pub fn percent(fraction: f64) -> String {
    match fraction * 100.0 {
        0.0 => "0%".into(),
        ..0.095 => "under 0.1%".into(),
        percent @ ..9.95 => format!("{percent:.1}%"),
        99.5..100.0 => "over 99%".into(),
        percent => format!("{percent:.0}%"),
    }
}

/// Up to four decimals, without the noise of binary fractions.
pub fn plain(value: f64) -> String {
    ((value * 1e4).round() / 1e4).to_string()
}

/// "1 load" and "2 loads".
pub fn counted(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    let ending = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// "16,384 items".
pub fn items(size: u64) -> String {
    counted(count(size), "item")
}

/// "a, b and c".
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let items = items.into_iter().map(|item| item.to_string()).collect_vec();
    match items.as_slice() {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// `text` with a capital, to open a sentence.
pub fn opening(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

pub fn rounded(value: f64, decimals: i32) -> f64 {
    (value * 10f64.powi(decimals)).round_ties_even() / 10f64.powi(decimals)
}

/// Vectorised code can take a small part of a cycle, and only a count of none may read as 0.
pub fn small(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        ..0.001 => "<0.001".into(),
        ..0.9995 => format!("{value:.3}"),
        _ => figure(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_naturally() {
        assert_eq!(count(16_384_000), "16,384,000");
        assert_eq!(bytes(32 * 1024), "32 KiB");
        assert_eq!([figure(5.123), figure(9.999), figure(1234.5)], ["5.12", "10.0", "1234"]);
        assert_eq!([counted(1, "load"), counted(0, "load")], ["1 load", "0 loads"]);
        assert_eq!([0.0123, 0.0999, 4.56, 1234.5].map(rough), ["0.012", "0.10", "4.6", "1,235"]);
        assert_eq!([1e-5, 0.034, 0.999, 1.0].map(percent), ["under 0.1%", "3.4%", "over 99%", "100%"]);
        assert_eq!([0.25, 999.9, 12.34e6, 3e12].map(time), ["0.250 ns", "1.00 µs", "12.3 ms", "3000 s"]);
        assert_eq!([listed([1]), listed([1, 2, 3])], ["1", "1, 2 and 3"]);
    }
}
