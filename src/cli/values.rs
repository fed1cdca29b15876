//! Parsers for the values of flags, which read counts, sizes and names as people type them.
//!
//! A parser accepts any spelling that has only one meaning, such as `4M`, `4e6` and `4,000,000`. It refuses a spelling
//! that has two, such as `4.000`, which is four in some countries and four thousand in others. A wrong guess would
//! measure the wrong thing without a word. The exception is a comma before exactly three digits, as in `4,000`, which a
//! single count always takes for a thousands separator.
//!
//! clap prints a parser's error after the flag and the value, so a message calls the value "it".

use std::ops::RangeInclusive;
use std::time::Duration;

use itertools::Itertools;
use vtable_core::Language;
use vtable_race::collect::CompilerCommand;
use vtable_timing::data::{MAX_COUNT, MAX_STRIDE, Spacing, TypeShares};
use vtable_timing::logger::Mechanism;

/// The binary and decimal suffixes of a count, in lower case, each with the factor that it stands for.
const SUFFIXES: [(&str, f64); 6] =
    [("ki", 1024.0), ("mi", 1_048_576.0), ("gi", 1_073_741_824.0), ("k", 1e3), ("m", 1e6), ("g", 1e9)];

/// The number of digits that follow a thousands separator.
const DIGITS_IN_GROUP: usize = 3;

/// How far from a whole number a count may be. A fraction with a suffix, such as `1.1k`, may have a rounding error.
const ROUNDING_TOLERANCE: f64 = 1e-6;

/// An `f64` holds every whole number up to this one exactly.
const MAX_EXACT_INTEGER: u64 = 1 << f64::MANTISSA_DIGITS;

const MAX_BUDGET: Duration = Duration::from_secs(86_400);

/// The alignment of the Logger's objects, in bytes. A stride must be a multiple of it.
const OBJECT_ALIGNMENT: u64 = 8;

/// Splits lower-case `text` into the part before its suffix, and the factor of that suffix if it has one.
fn split_suffix(text: &str) -> (&str, Option<f64>) {
    for (suffix, factor) in SUFFIXES {
        if let Some(digits) = text.strip_suffix(suffix) {
            return (digits.trim(), Some(factor));
        }
    }
    (text.trim(), None)
}

/// Parses a number that may have underscores, thousands separators, an exponent or one of the [`SUFFIXES`].
fn number(text: &str) -> Result<f64, String> {
    let text = text.trim().to_lowercase().replace('_', "");
    let (digits, factor) = split_suffix(&text);

    // The comma of `1,5M` is likely a decimal comma, and the point of `4.000` a thousands separator.
    let has_ambiguous_comma = digits.split(',').skip(1).any(|group| group.len() != DIGITS_IN_GROUP);
    let has_ambiguous_point =
        factor.is_none() && digits.split_once('.').is_some_and(|(_, fraction)| fraction == "000");
    if has_ambiguous_comma || has_ambiguous_point {
        return Err(
            "the comma or point could be a decimal point or a thousands separator: write 1500000 or 1.5M"
                .into(),
        );
    }

    match digits.replace(',', "").parse::<f64>() {
        Ok(value) => Ok(value * factor.unwrap_or(1.0)),
        Err(_) => Err("write a count as 4000000, 4_000_000, 4M or 4e6".into()),
    }
}

/// Returns a parser for a whole number within `range`, in any spelling that [`number`] accepts.
pub fn count(range: RangeInclusive<u64>) -> impl Fn(&str) -> Result<u64, String> + Clone {
    let (min, max) = range.into_inner();
    move |text| {
        let value = number(text)?;
        let rounded = value.round();
        let is_whole = (value - rounded).abs() < ROUNDING_TOLERANCE;
        if is_whole && (min as f64..=max as f64).contains(&rounded) {
            Ok(rounded as u64)
        } else {
            Err(format!("it must be a whole number from {min} to {}", vtable_stats::format_count(max)))
        }
    }
}

/// Parses any 64-bit number that is written in full. Other spellings pass through an `f64`, so they must be smaller.
pub fn seed(text: &str) -> Result<u64, String> {
    text.parse().or_else(|_| count(0..=MAX_EXACT_INTEGER)(text))
}

/// The sizes in one use of `--size`.
#[derive(Clone, PartialEq, Debug)]
pub struct SizeList(pub Vec<u64>);

/// Parses counts that are separated by commas. A comma that is likelier to be a thousands separator is refused.
pub fn sizes(text: &str) -> Result<SizeList, String> {
    let parts = text.split(',').collect_vec();
    if parts.array_windows().any(|[before, after]| is_likely_thousands_separator(before, after)) {
        return Err(
            "the comma could mark thousands, or separate two sizes: write one size as 16384, and two as \
             \"16, 384\""
                .into(),
        );
    }

    let sizes = parts.into_iter().map(count(1..=MAX_COUNT)).try_collect()?;
    Ok(SizeList(sizes))
}

/// Guesses whether the comma between `before` and `after` lies within one number, as in `1,000` and `16,384`.
fn is_likely_thousands_separator(before: &str, after: &str) -> bool {
    let before = before.trim();
    if before.len() > DIGITS_IN_GROUP || after.len() != DIGITS_IN_GROUP {
        return false;
    }
    let (Ok(first), Ok(second)) = (before.parse::<u16>(), after.parse::<u16>()) else {
        return false;
    };

    // Nobody writes a size with a leading zero, but people do list sizes such as `64,256` and `10,100`.
    let has_leading_zero = second < 100;
    let are_powers_of_two = first.is_power_of_two() && second.is_power_of_two();
    let are_round_numbers = first.is_multiple_of(10) && second.is_multiple_of(50);
    has_leading_zero || !(are_powers_of_two || are_round_numbers)
}

/// Parses each type's share of the objects, as in `80,10,10`, `8:1:1` or `80%/10%/10%`. Only their proportions matter.
pub fn shares(text: &str) -> Result<TypeShares, String> {
    let mut weights = Vec::new();
    for share in text.split([',', '/', ':']) {
        let weight =
            number_before_unit(share, &['%']).ok_or("write a number for each type, as in 80,10,10")?;
        weights.push(weight);
    }
    TypeShares::new(&weights)
}

/// Parses a plain number, which may be followed by a unit that is made of `unit_characters`.
fn number_before_unit(text: &str, unit_characters: &[char]) -> Option<f64> {
    text.trim().trim_end_matches(unit_characters).trim_end().parse().ok()
}

/// Parses a time above 0, which is a number of seconds or has units, as in `10`, `100ms`, `2m` or `1m 30s`.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let time = match number_before_unit(text, &['s', 'S']) {
        Some(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        // In upper case, an `M` would be a month.
        None => humantime::parse_duration(&text.trim().to_lowercase()).ok(),
    };
    time.filter(|time| !time.is_zero())
        .ok_or_else(|| "it must be a time above 0, such as 10 (seconds), 100ms or 2m".into())
}

/// Parses the time that a race may take.
pub fn budget(text: &str) -> Result<Duration, String> {
    let time = seconds(text)?;
    if time > MAX_BUDGET {
        return Err("it must be at most 86400 seconds, which is a day".into());
    }
    Ok(time)
}

/// Parses a percentage of 0 or more. The `%` is optional, so both `5` and `5%` give 5.0.
pub fn percent(text: &str) -> Result<f64, String> {
    match number_before_unit(text, &['%']) {
        Some(percent) if percent.is_finite() && percent >= 0.0 => Ok(percent),
        _ => Err("it must be a percentage of 0 or more, such as 5 or 2.5%".into()),
    }
}

/// Trims `text`, and refuses it if nothing is left.
pub fn non_empty(text: &str) -> Result<String, String> {
    let text = text.trim();
    if text.is_empty() {
        return Err("it is empty".into());
    }
    Ok(text.into())
}

/// Parses the name of a rival. Control characters become spaces, since a record's names must be one line of visible
/// text.
pub fn rival_name(text: &str) -> Result<String, String> {
    non_empty(&text.replace(char::is_control, " "))
}

/// Returns a parser for the command that compiles `language`, such as `g++ -O2`.
pub fn compiler(language: Language) -> impl Fn(&str) -> Result<CompilerCommand, String> + Clone {
    move |text| CompilerCommand::parse(language, text)
}

/// Parses how objects are spaced in memory: `packed`, `malloc`, or a stride such as `64`, `64B` or `4KiB`. A stride is
/// the distance from the start of one object to the start of the next.
pub fn spacing(text: &str) -> Result<Spacing, String> {
    let text = text.trim().to_lowercase();
    match text.trim_end_matches('b') {
        "packed" => Ok(Spacing::Packed),
        "malloc" => Ok(Spacing::Malloc),
        bytes => stride(bytes).map(Spacing::Stride),
    }
}

/// Parses a number of bytes that is in lower case, and has lost the `b` of its unit.
fn stride(text: &str) -> Result<u64, String> {
    if text.ends_with(['k', 'm', 'g']) && number(text).is_ok() {
        return Err("in bytes, that suffix could be a power of 1000 or of 1024: write 4000 or 4KiB".into());
    }

    let choices = format!(
        "use packed, malloc, or a multiple of {OBJECT_ALIGNMENT} bytes up to {}",
        vtable_stats::format_bytes(MAX_STRIDE)
    );
    match count(1..=MAX_STRIDE)(text) {
        Ok(stride) if stride.is_multiple_of(OBJECT_ALIGNMENT) => Ok(stride),
        Ok(_) => Err(format!("objects would be misaligned: {choices}")),
        Err(_) => Err(choices),
    }
}

/// Returns a name as the suite writes it, in lower case and with hyphens, so that `Rust_Dyn` gives `rust-dyn`.
pub fn normalise_name(text: &str) -> String {
    text.trim().to_lowercase().replace('_', "-")
}

/// Parses the name of a mechanism, which is one way to build the Logger, and returns it as the suite writes it.
pub fn mechanism(text: &str) -> Result<&'static str, String> {
    match Mechanism::find(&normalise_name(text)) {
        Some(mechanism) => Ok(mechanism.name),
        None => Err(format!("there is no such mechanism: choose from {}", Mechanism::names().join(", "))),
    }
}

#[cfg(test)]
mod tests {
    use vtable_timing::data::format_shares;

    use super::*;

    #[test]
    fn counts_may_be_typed_in_many_ways() {
        let parse = count(1..=4_000_000_000);
        for text in ["4000000", "4_000_000", "4,000,000", "4M", "4m", "4 M", "4e6", "4E6", "4000k", "4.0e6"] {
            assert_eq!(parse(text), Ok(4_000_000), "{text}");
        }
        assert_eq!(parse("1.1k"), Ok(1100));
        assert_eq!(parse("16Ki"), Ok(16_384));

        for text in ["0", "-1", "1.5", "5G", "nan", "inf", "", "four"] {
            assert!(parse(text).is_err(), "{text}");
        }
        for text in ["1,5M", "4.000"] {
            assert!(parse(text).unwrap_err().contains("decimal point"), "{text}");
        }
    }

    #[test]
    fn a_comma_separates_sizes_unless_it_is_likely_a_thousands_separator() {
        assert_eq!(sizes("256,16k, 1M"), Ok(SizeList(vec![256, 16_000, 1_000_000])));
        assert_eq!(sizes("64,256"), Ok(SizeList(vec![64, 256])));
        assert_eq!(sizes("16, 384"), Ok(SizeList(vec![16, 384])));

        for text in ["1,000", "2,500", "16,384", "256,65,536", "1,000,000"] {
            assert!(sizes(text).unwrap_err().contains("thousands"), "{text}");
        }
        assert!(sizes("").is_err());
        assert!(sizes("5,0").is_err());
    }

    #[test]
    fn shares_are_proportions_however_they_are_written() {
        for text in ["80,10,10", "80%, 10%, 10%", "0.8,0.1,0.1", "8:1:1", "80/10/10", "8e1,1e1,1e1"] {
            assert_eq!(format_shares(shares(text).unwrap()), "80%, 10% and 10%", "{text}");
            assert_eq!(shares(text), shares("8,1,1"));
        }

        let too_many_types = ["1"; 65].join(",");
        for text in ["", "80,,20", "100,0", "-1,-1", "nan", "inf,1", "1e9,1", "most", &too_many_types] {
            assert!(shares(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_time_is_in_seconds_unless_it_has_a_unit() {
        for text in ["90", "90s", "90 S", "9e1", "1.5m", "1.5M", "1m30s", "1 min 30 s", "90000ms"] {
            assert_eq!(seconds(text), Ok(Duration::from_secs(90)), "{text}");
        }
        for text in ["0", "0m", "-1", "nan", "soon", "", "1,5m"] {
            assert!(seconds(text).is_err(), "{text}");
        }
    }

    #[test]
    fn spacings_are_aligned_and_unambiguous() {
        assert_eq!(spacing("64B"), Ok(Spacing::Stride(64)));
        assert_eq!(spacing("4KiB"), Ok(Spacing::Stride(4096)));
        assert_eq!(spacing("Malloc"), Ok(Spacing::Malloc));

        assert!(spacing("28").unwrap_err().contains("misaligned"));
        assert!(spacing("4k").unwrap_err().contains("4KiB"));
    }
}
