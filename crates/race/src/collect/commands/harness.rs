//! Reads the times that a benchmark harness prints: Google Benchmark, criterion or libtest.
//!
//! A harness runs each benchmark for a set time, so the elapsed time of its process says nothing of the code's speed.
//! The race has to use the times that the harness reports. It can't choose the harness's output format, because the
//! user wrote the command, so there is a regular expression for each format that these harnesses have.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex_lite::Regex;

use crate::collect::names::number;

/// One way in which a harness prints a benchmark's result.
struct OutputFormat {
    /// Text that all output in this format has. Searching for it first is much quicker than running the pattern.
    marker: &'static str,
    /// A pattern with the groups `name`, `time` and, unless the time is in nanoseconds, `unit`.
    pattern: &'static str,
}

const FORMATS: [OutputFormat; 6] = [
    // Criterion's text, in which a long name has a line of its own.
    OutputFormat {
        marker: "time:   [",
        pattern: r"(?m)^(?<name>\S.*?)(?: +|\n +)time: +\[\S+ \S+ (?<time>[\d.]+) (?<unit>\S?s) ",
    },
    // libtest's text.
    OutputFormat {
        marker: "/iter",
        pattern: r"(?m)^test (?<name>.+?) +\.\.\. bench: +(?<time>[\d,.]+) (?<unit>ns)/iter",
    },
    // libtest's JSON.
    OutputFormat {
        marker: r#""bench""#,
        pattern: r#""type": "bench", "name": "(?<name>.+?)", "median": (?<time>[\d.]+)"#,
    },
    // Google Benchmark's table.
    OutputFormat {
        marker: "Iterations",
        pattern: r"(?m)^(?<name>\S.*?) +(?<time>[\d.e+]+) (?<unit>[num]?s) +[\d.e+]+ [num]?s +\d+",
    },
    // Google Benchmark's JSON.
    OutputFormat {
        marker: r#""real_time""#,
        pattern: r#""name": "(?<name>.+)",\s+(?:".*\s+)*?"real_time": (?<time>[\d.e+-]+),\s+.*\s+"time_unit": "(?<unit>[num]?s)""#,
    },
    // Google Benchmark's CSV.
    OutputFormat {
        marker: ",real_time,",
        pattern: r#"(?m)^"(?<name>.+?)",\d+,(?<time>[\d.e+-]+),[\d.e+-]+,(?<unit>[num]?s),"#,
    },
];
/// The compiled pattern of each of [`FORMATS`].
static PATTERNS: LazyLock<[Regex; 6]> =
    LazyLock::new(|| FORMATS.map(|format| Regex::new(format.pattern).expect("it is valid")));

/// Other harnesses that run for a set time and whose times we can't read, each with a text that it prints.
const UNREADABLE_HARNESSES: [(&str, &str); 5] = [
    ("divan", "│ slowest"),
    ("nanobench", "op/s |    err% |"),
    ("Catch2", "samples       iterations    est"),
    ("Go's harness", "\ngoarch: "),
    ("cargo-criterion", r#""reason":"benchmark-complete""#),
];

/// The time of one iteration of a benchmark, as its harness printed it.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Reported {
    pub nanos: f64,
    /// The nanoseconds that the last printed digit is worth, which bounds the error of rounding.
    pub step: f64,
}

/// Returns the time of each benchmark in a command's output, by its name.
pub fn benchmarks(printed: &str) -> IndexMap<String, Reported> {
    let printed = console::strip_ansi_codes(printed).replace('\r', "");

    let mut results = Vec::new();
    for (index, format) in FORMATS.iter().enumerate() {
        if !printed.contains(format.marker) {
            continue;
        }
        for captures in PATTERNS[index].captures_iter(&printed) {
            let unit = captures.name("unit").map_or("ns", |unit| unit.as_str());
            if let Some(time) = parse_time(&captures["time"], unit) {
                results.push((captures["name"].to_owned(), time));
            }
        }
    }

    for name in repeated_benchmarks(&results) {
        keep_only_median(&name, &mut results);
    }
    // Two programs of one package may each have a benchmark with the same name.
    number(results.iter_mut().map(|(name, _)| name));
    results.into_iter().collect()
}

/// Returns the benchmarks that Google Benchmark repeated. After the repetitions of `NAME`, it prints `NAME_mean`,
/// `NAME_median`, `NAME_stddev` and `NAME_cv`. A `_median` alone could be the end of a benchmark's own name.
fn repeated_benchmarks(results: &[(String, Reported)]) -> Vec<String> {
    let is_printed = |wanted: String| results.iter().any(|(name, _)| *name == wanted);
    let with_median = results.iter().filter_map(|(name, _)| name.strip_suffix("_median"));
    with_median.filter(|name| is_printed(format!("{name}_stddev"))).map(String::from).collect()
}

/// Replaces the repetitions of one benchmark, and their summaries, with the median under the benchmark's own name.
fn keep_only_median(benchmark: &str, results: &mut Vec<(String, Reported)>) {
    let is_redundant =
        |name: &str| matches!(name.strip_prefix(benchmark), Some("" | "_mean" | "_stddev" | "_cv"));
    results.retain(|(name, _)| !is_redundant(name));
    for (name, _) in results {
        if name.strip_prefix(benchmark) == Some("_median") {
            *name = benchmark.into();
        }
    }
}

/// Parses a number such as `1,234.5` or `1.25e+01`, in the given unit.
fn parse_time(number: &str, unit: &str) -> Option<Reported> {
    let nanos_per_unit = match unit {
        "ps" => 1e-3,
        "ns" => 1.0,
        "µs" | "us" => 1e3,
        "ms" => 1e6,
        "s" => 1e9,
        _ => return None,
    };
    let number = number.replace(',', "");
    let value: f64 = number.parse().ok()?;

    let (mantissa, exponent) = number.split_once('e').unwrap_or((&number, "0"));
    let exponent: i32 = exponent.parse().ok()?;
    let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len() as i32);
    let last_digit = 10f64.powi(exponent.saturating_sub(decimals));
    Some(Reported { nanos: value * nanos_per_unit, step: last_digit * nanos_per_unit })
}

/// Returns the name of the harness that printed this, if it is one whose times we can't read.
pub fn other(printed: &str) -> Option<&'static str> {
    UNREADABLE_HARNESSES.iter().find(|(_, marker)| printed.contains(marker)).map(|(name, _)| *name)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use vtable_stats::format_decimal;

    use super::*;

    fn read(printed: &str) -> String {
        benchmarks(printed)
            .iter()
            .map(|(name, each)| format!("{name}={}", format_decimal(each.nanos)))
            .join("; ")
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
