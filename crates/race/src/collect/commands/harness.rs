//! Reads the figures that Google Benchmark, criterion and libtest print.

use std::sync::LazyLock;

use indexmap::IndexMap;
use itertools::Itertools;
use regex_lite::Regex;

use crate::collect::names::number;

/// Each with a word that all its matches have, which is much quicker to look for.
const FORMS: [(&str, &str); 6] = [
    // Criterion puts a long name on a line of its own.
    ("time:   [", r"(?m)^(?<name>\S.*?)(?: +|\n +)time: +\[\S+ \S+ (?<time>[\d.]+) (?<unit>\S?s) "),
    ("/iter", r"(?m)^test (?<name>.+?) +\.\.\. bench: +(?<time>[\d,.]+) (?<unit>ns)/iter"),
    (r#""bench""#, r#""type": "bench", "name": "(?<name>.+?)", "median": (?<time>[\d.]+)"#),
    ("Iterations", r"(?m)^(?<name>\S.*?) +(?<time>[\d.e+]+) (?<unit>[num]?s) +[\d.e+]+ [num]?s +\d+"),
    (
        r#""real_time""#,
        r#""name": "(?<name>.+)",\s+(?:".*\s+)*?"real_time": (?<time>[\d.e+-]+),\s+.*\s+"time_unit": "(?<unit>[num]?s)""#,
    ),
    (",real_time,", r#"(?m)^"(?<name>.+?)",\d+,(?<time>[\d.e+-]+),[\d.e+-]+,(?<unit>[num]?s),"#),
];
static PATTERNS: LazyLock<[Regex; 6]> =
    LazyLock::new(|| FORMS.map(|(_, pattern)| Regex::new(pattern).expect("it is valid")));
const UNITS: [(&str, f64); 6] =
    [("ps", 1e-3), ("ns", 1.0), ("µs", 1e3), ("us", 1e3), ("ms", 1e6), ("s", 1e9)];
/// What Google Benchmark adds to a name for each summary of its repetitions.
const AGGREGATES: [&str; 4] = ["_median", "_mean", "_stddev", "_cv"];
/// Other harnesses that run for a set time, by something that they print.
const OTHERS: [(&str, &str); 5] = [
    ("divan", "│ slowest"),
    ("nanobench", "op/s |    err% |"),
    ("Catch2", "samples       iterations    est"),
    ("Go's harness", "\ngoarch: "),
    ("cargo-criterion", r#""reason":"benchmark-complete""#),
];

/// The time of one iteration.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Reported {
    pub nanos: f64,
    /// What its last digit is worth.
    pub step: f64,
}

pub fn benchmarks(printed: &str) -> IndexMap<String, Reported> {
    let printed = console::strip_ansi_codes(printed).replace('\r', "");
    let forms = FORMS.iter().enumerate().filter(|(_, (word, _))| printed.contains(word));
    let found = forms.flat_map(|(form, _)| PATTERNS[form].captures_iter(&printed)).filter_map(|found| {
        let unit = found.name("unit").map_or("ns", |unit| unit.as_str());
        Some((found["name"].to_owned(), reported(&found["time"], unit)?))
    });
    let mut found = found.collect_vec();
    let repeated = found.iter().filter_map(|(name, _)| name.strip_suffix(AGGREGATES[0]).map(String::from));
    let has_spread = |name: &String| found.iter().any(|(other, _)| *other == format!("{name}_stddev"));
    for name in repeated.filter(has_spread).collect_vec() {
        found.retain_mut(|(each, _)| match each.strip_prefix(&name) {
            Some("_median") => (each.clone_from(&name), true).1,
            Some(ending) => !ending.is_empty() && !AGGREGATES.contains(&ending),
            None => true,
        });
    }
    // Two of a package's programs may each have a benchmark of one name.
    number(found.iter_mut().map(|(name, _)| name));
    found.into_iter().collect()
}

fn reported(time: &str, unit: &str) -> Option<Reported> {
    let (time, (_, unit)) = (time.replace(',', ""), UNITS.iter().find(|(name, _)| *name == unit)?);
    let (digits, power) = time.split_once('e').unwrap_or((&time, "0"));
    let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len() as i32);
    let step = 10f64.powi(power.parse::<i32>().ok()?.saturating_sub(decimals));
    Some(Reported { nanos: time.parse::<f64>().ok()? * unit, step: step * unit })
}

/// The harness that printed this, if it is one whose figures can't be read.
pub fn other(printed: &str) -> Option<&'static str> {
    OTHERS.iter().find(|(_, words)| printed.contains(words)).map(|(name, _)| *name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use vtable_stats::plain;

    fn read(printed: &str) -> String {
        benchmarks(printed).iter().map(|(name, each)| format!("{name}={}", plain(each.nanos))).join("; ")
    }

    #[test]
    fn criterion_is_read_with_long_names_colours_and_changes() {
        let printed = "\x1b[32mfib 20\x1b[0m                  time:   [26.0 µs \x1b[1m26.251 µs\x1b[0m 26.5 µs]\r\n\
            \x20                       change: [-1.0% +0.2% +1.3%] (p = 0.70 > 0.05)\n\
            a/very/long/name/of/a/benchmark\n                        time:   [990.00 ps 1.0020 ns 1.0100 ns]\n\
            \x20                       thrpt:  [1.0 GiB/s 1.1 GiB/s 1.2 GiB/s]\n\
            \x20                change:\n                        time:   [-1.0% +0.2% +1.3%] (p = 0.70 > 0.05)\n\
            fib 20                  time:   [1.0 s 1.5000 s 2.0 s]\n";
        assert_eq!(
            read(printed),
            "fib 20=26251; a/very/long/name/of/a/benchmark=1.002; fib 20 (2)=1500000000"
        );
    }

    #[test]
    fn libtest_is_read_and_its_tests_are_not() {
        let printed = "test plain ... ignored\ntest a::b   ... bench:       1,234.56 ns/iter (+/- 4.00) = 9 MB/s\n\
            test old ... bench:           2 ns/iter (+/- 0)\n";
        assert_eq!(read(printed), "a::b=1234.56; old=2");
        assert_eq!(benchmarks(printed).values().map(|each| each.step).collect_vec(), [0.01, 1.0]);
        assert_eq!(read(r#"{ "type": "bench", "name": "a", "median": 7.5, "deviation": 1 }"#), "a=7.5");
    }

    #[test]
    fn google_benchmark_is_read_in_each_form_and_repetitions_by_their_median() {
        let printed = "Benchmark      Time   CPU   Iterations\nBM_a<int, long>/8   10.1 ns   9.00 ns   690 items=3M/s\n\
            BM_b   1.00 ms  1.00 ms  7\nBM_b   3.00 ms  1.00 ms  7\nBM_b_mean  2.50 ms  1.00 ms  2\n\
            BM_b_median  2.00 ms  1.00 ms  2\nBM_b_stddev  0.10 ms  0.00 ms  2\nBM_b_cv  1.00 %  1.00 %  2\n\
            BM_a_BigO  1.00 N  1.00 N\nBM_median   5 us   5 us   1\n";
        assert_eq!(read(printed), "BM_a<int, long>/8=10.1; BM_b=2000000; BM_median=5000");
        let json = "{\n \"name\": \"BM_a\",\n \"run_name\": \"x\",\n \"real_time\": 1.25e+01,\n \"cpu_time\": 1,\n \"time_unit\": \"us\"\n}";
        assert_eq!(read(json), "BM_a=12500");
        assert_eq!(read("name,iterations,real_time,cpu_time\n\"BM_a\",9,2.5,2.4,ns,,\n"), "BM_a=2.5");
    }

    #[test]
    fn a_program_that_merely_tells_times_is_no_harness() {
        assert_eq!([other("12 ns/op"), other("goos: linux\ngoarch: amd64")], [None, Some("Go's harness")]);
        assert_eq!(read("render   10 ms   12 ms   300\ntime: 3 s\ntest a ... ok\n"), "");
    }
}
