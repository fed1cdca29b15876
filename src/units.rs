//! Numbers as people read them.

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

/// As [`figure`], without decimals on a whole number.
pub fn exact(value: f64) -> String {
    if value.fract() == 0.0 { format!("{value:.0}") } else { figure(value) }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_naturally() {
        assert_eq!(count(16_384_000), "16,384,000");
        assert_eq!(bytes(32 * 1024), "32 KiB");
        assert_eq!([figure(5.123), figure(9.999), figure(1234.5)], ["5.12", "10.0", "1234"]);
        assert_eq!([counted(1, "load"), counted(0, "load")], ["1 load", "0 loads"]);
        assert_eq!([listed([1]), listed([1, 2, 3])], ["1", "1, 2 and 3"]);
    }
}
