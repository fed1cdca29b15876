//! Reads counts, sizes and names as people type them.

use std::ops::RangeInclusive;
use std::time::Duration;

use vtable_core::Language;
use vtable_race::collect::Compiler;
use vtable_timing::data::{MAX_COUNT, MAX_STRIDE, Shares, Spacing};
use vtable_timing::logger::Mechanism;

const SUFFIXES: [(&str, f64); 6] =
    [("ki", 1024.0), ("mi", 1_048_576.0), ("gi", 1_073_741_824.0), ("k", 1e3), ("m", 1e6), ("g", 1e9)];

fn number(text: &str) -> Result<f64, String> {
    let text = text.trim().to_lowercase().replace('_', "");
    let scaled = SUFFIXES.iter().find_map(|(suffix, scale)| Some((text.strip_suffix(suffix)?, *scale)));
    let (digits, scale) = scaled.unwrap_or((&text, 1.0));
    let digits = digits.trim();
    let unclear_comma = digits.split(',').skip(1).any(|group| group.len() != 3);
    let unclear_point = scaled.is_none() && digits.split_once('.').is_some_and(|(_, rest)| rest == "000");
    if unclear_comma || unclear_point {
        return Err("that mark could be a decimal point or a thousands mark: write 1500000 or 1.5M".into());
    }
    let value = digits.replace(',', "").parse::<f64>().map(|value| value * scale);
    value.map_err(|_| "write a count as 4000000, 4_000_000, 4M or 4e6".into())
}

pub fn count(range: RangeInclusive<u64>) -> impl Fn(&str) -> Result<u64, String> + Clone {
    move |text| {
        let value = number(text)?;
        let whole = value.round();
        if (value - whole).abs() < 1e-6 && (*range.start() as f64..=*range.end() as f64).contains(&whole) {
            return Ok(whole as u64);
        }
        Err(format!(
            "it must be a whole number from {} to {}",
            range.start(),
            vtable_stats::count(*range.end())
        ))
    }
}

/// Any 64-bit number in full, or a smaller one as a count.
pub fn seed(text: &str) -> Result<u64, String> {
    text.parse().or_else(|_| count(0..=1 << 53)(text))
}

#[derive(Clone, PartialEq, Debug)]
pub struct Sizes(pub Vec<u64>);

/// A comma parts two sizes. It is refused where it is likelier to mark thousands, as in 1,000 and 16,384.
pub fn sizes(text: &str) -> Result<Sizes, String> {
    let parts: Vec<_> = text.split(',').collect();
    let digits = |part: &str| part.parse::<u16>().ok().filter(|_| part.len() <= 3);
    let is_list = |[a, b]: [u16; 2]| {
        (a.is_power_of_two() && b.is_power_of_two()) || (a.is_multiple_of(10) && b.is_multiple_of(50))
    };
    let marks_thousands = |[before, after]: &[&str; 2]| match (digits(before.trim()), digits(after)) {
        (Some(a), Some(b)) => after.len() == 3 && (b < 100 || !is_list([a, b])),
        _ => false,
    };
    if parts.array_windows().any(marks_thousands) {
        return Err(
            "a comma there could mark thousands: write one size as 16384, and two as \"16, 384\"".into()
        );
    }
    parts.into_iter().map(count(1..=MAX_COUNT)).collect::<Result<_, _>>().map(Sizes)
}

pub fn shares(text: &str) -> Result<Shares, String> {
    let weights =
        text.split([',', '/', ':']).map(|share| share.trim().trim_end_matches('%').trim_end().parse());
    let weights: Result<Vec<_>, _> = weights.collect();
    Shares::new(&weights.map_err(|_| "write a number for each type, as in 80,10,10")?)
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().trim_end_matches(['s', 'S']).trim_end().parse().ok();
    let time =
        seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).filter(|time| !time.is_zero());
    time.ok_or_else(|| "it must be a number of seconds above 0, such as 10 or 0.5".into())
}

pub fn budget(text: &str) -> Result<Duration, String> {
    const DAY: Duration = Duration::from_secs(86_400);
    Some(seconds(text)?)
        .filter(|&time| time <= DAY)
        .ok_or("it must be at most 86400 seconds, which is a day".into())
}

pub fn percent(text: &str) -> Result<f64, String> {
    let percent = text.trim().trim_end_matches('%').trim_end().parse().ok();
    let percent = percent.filter(|percent: &f64| percent.is_finite() && *percent >= 0.0);
    percent.ok_or_else(|| "it must be a percentage of 0 or more, such as 5 or 2.5%".into())
}

pub fn filled(text: &str) -> Result<String, String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("it is empty".into())
}

/// On one line, as a record will have it.
pub fn name_of_rival(text: &str) -> Result<String, String> {
    filled(&text.replace(char::is_control, " "))
}

pub fn compiler(language: Language) -> impl Fn(&str) -> Result<Compiler, String> + Clone {
    move |text| Compiler::parse(language, text)
}

pub fn spacing(text: &str) -> Result<Spacing, String> {
    let choices =
        format!("use packed, malloc, or a multiple of 8 bytes up to {}", vtable_stats::bytes(MAX_STRIDE));
    let text = text.trim().to_lowercase();
    match text.trim_end_matches('b') {
        "packed" => Ok(Spacing::Packed),
        "malloc" => Ok(Spacing::Malloc),
        size if size.ends_with(['k', 'm', 'g']) && number(size).is_ok() => {
            Err("in bytes, that suffix could be a power of 1000 or of 1024: write 4000 or 4KiB".into())
        }
        size => match count(1..=MAX_STRIDE)(size) {
            Ok(stride) if stride.is_multiple_of(8) => Ok(Spacing::Stride(stride)),
            Ok(_) => Err(format!("objects would be misaligned: {choices}")),
            Err(_) => Err(choices),
        },
    }
}

/// A name in the form that the suite writes it.
pub fn name(text: &str) -> String {
    text.trim().to_lowercase().replace('_', "-")
}

pub fn mechanism(text: &str) -> Result<&'static str, String> {
    Mechanism::find(&name(text)).map(|mechanism| mechanism.name).ok_or_else(|| {
        let names: Vec<_> = Mechanism::names().collect();
        format!("there is no such mechanism: choose from {}", names.join(", "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use vtable_timing::data::percentages;

    #[test]
    fn counts_may_be_typed_in_many_ways() {
        let parse = count(1..=4_000_000_000);
        for text in ["4000000", "4_000_000", "4,000,000", "4M", "4m", "4 M", "4e6", "4E6", "4000k", "4.0e6"] {
            assert_eq!(parse(text), Ok(4_000_000), "{text}");
        }
        assert_eq!([parse("1.1k"), parse("16Ki")], [Ok(1100), Ok(16_384)]);
        for text in ["0", "-1", "1.5", "5G", "nan", "inf", "", "four"] {
            assert!(parse(text).is_err(), "{text}");
        }
        for text in ["1,5M", "4.000"] {
            assert!(parse(text).unwrap_err().contains("decimal point"), "{text}");
        }
    }

    #[test]
    fn a_comma_parts_sizes_unless_it_looks_like_a_thousands_mark() {
        assert_eq!(sizes("256,16k, 1M"), Ok(Sizes(vec![256, 16_000, 1_000_000])));
        assert_eq!([sizes("64,256"), sizes("16, 384")], [Ok(Sizes(vec![64, 256])), Ok(Sizes(vec![16, 384]))]);
        for text in ["1,000", "2,500", "16,384", "256,65,536", "1,000,000"] {
            assert!(sizes(text).unwrap_err().contains("thousands"), "{text}");
        }
        assert!(sizes("").is_err() && sizes("5,0").is_err());
    }

    #[test]
    fn shares_are_proportions_however_they_are_written() {
        for text in ["80,10,10", "80%, 10%, 10%", "0.8,0.1,0.1", "8:1:1", "80/10/10", "8e1,1e1,1e1"] {
            assert_eq!(percentages(shares(text).unwrap()), "80%, 10% and 10%", "{text}");
            assert_eq!(shares(text), shares("8,1,1"));
        }
        for text in ["", "80,,20", "100,0", "-1,-1", "nan", "inf,1", "1e9,1", "most", &["1"; 65].join(",")] {
            assert!(shares(text).is_err(), "{text}");
        }
    }

    #[test]
    fn spacings_are_aligned_and_unambiguous() {
        assert_eq!([spacing("64B"), spacing("4KiB")], [Ok(Spacing::Stride(64)), Ok(Spacing::Stride(4096))]);
        assert_eq!(spacing("Malloc"), Ok(Spacing::Malloc));
        assert!(spacing("28").unwrap_err().contains("misaligned"));
        assert!(spacing("4k").unwrap_err().contains("4KiB"));
    }
}
