//! Gives criterion the first two tests of `vtable-bench selfcheck`, so that the two timers can be compared.
//!
//! It times one kernel, and then two rivals whose true results are known. The *twin* is the same code at another
//! address, and should show no change. The *planted* rival does 5% more work, and should be found 5% slower. criterion
//! runs with its default effort.

use criterion::Criterion;
use vtable_bench::bench::BenchKernel;

/// criterion calls a smaller change noise. The suite's verdicts have the same threshold.
const NOISE_THRESHOLD: f64 = 0.02;

fn main() -> std::io::Result<()> {
    let results = tempfile::tempdir()?;
    for rival in ["original", "twin", "planted"] {
        println!("== {rival}");
        let criterion =
            Criterion::default().output_directory(results.path()).noise_threshold(NOISE_THRESHOLD);
        // The first rival's times become the baseline, and the other two are compared with it.
        let mut criterion = match rival {
            "original" => criterion.save_baseline("original".into()),
            _ => criterion.retain_baseline("original".into(), true),
        };

        let mut case = BenchKernel::for_selfcheck(rival);
        criterion.bench_function("kernel", |bencher| bencher.iter(|| case.run()));
        case.verify();
    }
    Ok(())
}
