//! Instructions for the core kernels under gungraun (once called iai-callgrind), which compares
//! each run with the last. Each case makes 16,384 calls.

#[cfg(target_os = "linux")]
#[path = "../arguments/mod.rs"]
mod arguments;

#[cfg(target_os = "linux")]
mod cases {
    use gungraun::prelude::*;
    use vtable_bench::bench::Case;

    fn logging(mechanism: &str) -> Case {
        Case::new(mechanism, "log")
    }

    fn informing(mechanism: &str) -> Case {
        Case::new(mechanism, "info")
    }

    #[library_benchmark(teardown = Case::verify)]
    #[benches::log(args = ["c-embedded", "c-fat", "cpp-virtual", "rust-dyn"], setup = logging)]
    #[benches::info(args = ["c-embedded", "c-fat", "cpp-virtual", "rust-dyn"], setup = informing)]
    fn cached(mut case: Case) -> Case {
        case.run();
        case
    }

    library_benchmark_group!(name = core_mechanisms, benchmarks = cached);
    main!(library_benchmark_groups = core_mechanisms);

    pub fn run() {
        main();
    }
}

#[cfg(target_os = "linux")]
fn main() {
    let own = std::env::args().collect::<Vec<_>>();
    match own.get(1).map(String::as_str) {
        // The harness starts the runner with its version, and the runner starts each case.
        Some(first) if first.starts_with("0.") && own.iter().any(|argument| argument == "--lib-bench") => {
            // A failing valgrind must not keep Cargo from the benches that follow.
            if let Err(error) = gungraun_runner::runner::run() {
                eprintln!("counts: stopped, since gungraun failed: {error:#}");
            }
        }
        Some("--gungraun-run") => cases::run(),
        // `cargo test` and nextest run a bench without --bench, and there are no tests here.
        _ if !own.iter().any(|argument| argument == "--bench") => {}
        _ if !arguments::understood("counts", &["--bench", "--list", "--save-baseline=", "--baseline="]) => {}
        _ if own.iter().any(|argument| is_baseline_for_criterion(argument)) => {
            eprintln!("counts: skipped, since its baselines are written =NAME, in letters, digits and _")
        }
        _ if which::which("valgrind").is_err() => {
            eprintln!("counts: skipped, since valgrind isn't installed")
        }
        _ => cases::run(),
    }
}

/// criterion takes more forms than gungraun, which would exit and stop Cargo.
#[cfg(target_os = "linux")]
fn is_baseline_for_criterion(argument: &str) -> bool {
    let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let rest = argument.strip_prefix("--baseline").or(argument.strip_prefix("--save-baseline"));
    rest.is_some_and(|rest| !rest.strip_prefix('=').is_some_and(is_plain))
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("counts: skipped, since valgrind needs Linux");
}
