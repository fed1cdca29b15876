//! Times the four core mechanisms with criterion, for those who use its baselines.
//!
//! criterion times one case after another, so any drift in the machine's speed looks like a difference between cases.
//! Use this bench to compare a case with its own past. To compare mechanisms, use the `verdicts` bench.

mod arguments;

use std::time::Duration;

use criterion::{Criterion, Throughput};
use vtable_bench::bench::{self, BenchKernel};

/// The flags of criterion that this bench accepts. Those that end in `=` take a value.
const FLAGS: &[&str] = &[
    "--bench",
    "--test",
    "--quick",
    "--list",
    "--format=",
    "--exact",
    "--ignored",
    "--nocapture",
    "--noplot",
    "--save-baseline=",
    "--baseline=",
    "--baseline-lenient=",
    "--load-baseline=",
    "--profile-time=",
    "--sample-size=",
    "--warm-up-time=",
    "--measurement-time=",
];

fn main() {
    if !arguments::are_understood("timing", FLAGS) {
        return;
    }
    if !bench::is_optimised() {
        eprintln!("timing: skipped, since VTABLE_BENCH_CFLAGS turned the optimiser off");
        return;
    }

    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .nresamples(10_000)
        .configure_from_args();

    for method in bench::METHODS {
        let mut group = criterion.benchmark_group(format!("cached-{method}"));
        group.throughput(Throughput::Elements(BenchKernel::CALLS_PER_RUN as u64));

        for mechanism in bench::MECHANISMS {
            // criterion calls the closure many times, or never if a filter excludes it. So the first call builds the
            // case.
            let mut case = None;
            group.bench_function(mechanism, |bencher| {
                let case =
                    case.get_or_insert_with(|| BenchKernel::new(mechanism, method).at_best_placement());
                bencher.iter(|| case.run());
            });
            if let Some(case) = case {
                case.verify();
            }
        }
        group.finish();
    }
    criterion.final_summary();
}
