//! Counts the instructions of the four core mechanisms with gungraun (once called iai-callgrind), which compares each
//! run with the last. Each case makes 16,384 calls.
//!
//! This one executable plays three parts. Cargo starts it as gungraun's *harness*. The harness starts it again as the
//! *runner*, which would usually be a separate program. The runner then starts it under valgrind, once for each *case*.

#[cfg(target_os = "linux")]
#[path = "../arguments/mod.rs"]
mod arguments;

#[cfg(target_os = "linux")]
mod cases {
    use gungraun::prelude::*;
    use vtable_bench::bench::BenchKernel;

    fn log_case(mechanism: &str) -> BenchKernel {
        BenchKernel::new(mechanism, "log")
    }

    fn info_case(mechanism: &str) -> BenchKernel {
        BenchKernel::new(mechanism, "info")
    }

    // Only this function is counted. It returns the case so that the teardown can verify its checksum.
    #[library_benchmark(teardown = BenchKernel::verify)]
    #[benches::log(args = ["c-embedded", "c-fat", "cpp-virtual", "rust-dyn"], setup = log_case)]
    #[benches::info(args = ["c-embedded", "c-fat", "cpp-virtual", "rust-dyn"], setup = info_case)]
    fn cached(mut case: BenchKernel) -> BenchKernel {
        case.run();
        case
    }

    library_benchmark_group!(name = core_mechanisms, benchmarks = cached);
    main!(library_benchmark_groups = core_mechanisms);

    /// Calls the `main` that gungraun's macro has generated, which is private to this module.
    pub fn run() {
        main();
    }
}

#[cfg(target_os = "linux")]
fn main() {
    let command_line: Vec<String> = std::env::args().collect();
    let has_flag = |flag: &str| command_line.iter().any(|argument| argument == flag);
    let first_argument = command_line.get(1).map_or("", String::as_str);

    // The harness starts the runner with gungraun's version as the first argument.
    let is_runner = first_argument.starts_with("0.") && has_flag("--lib-bench");
    if is_runner {
        // A failing valgrind must not keep Cargo from the benches that follow, so this still exits with success.
        if let Err(error) = gungraun_runner::runner::run() {
            eprintln!("counts: stopped, since gungraun failed: {error:#}");
        }
        return;
    }

    let is_one_case = first_argument == "--gungraun-run";
    // `cargo test` and nextest run a bench without --bench, and there are no tests here.
    if is_one_case || (has_flag("--bench") && can_run(&command_line)) {
        cases::run();
    }
}

/// Returns whether gungraun can run with these arguments on this machine. If it can't, this tells the user why.
#[cfg(target_os = "linux")]
fn can_run(command_line: &[String]) -> bool {
    if !arguments::are_understood("counts", &["--bench", "--list", "--save-baseline=", "--baseline="]) {
        return false;
    }
    if command_line.iter().any(|argument| is_baseline_only_for_criterion(argument)) {
        eprintln!("counts: skipped, since its baselines are written =NAME, in letters, digits and _");
        return false;
    }
    if which::which("valgrind").is_err() {
        eprintln!("counts: skipped, since valgrind isn't installed");
        return false;
    }
    true
}

/// Returns whether `argument` names a baseline in a form that criterion accepts and gungraun doesn't. gungraun would
/// exit with an error, and so stop Cargo.
#[cfg(target_os = "linux")]
fn is_baseline_only_for_criterion(argument: &str) -> bool {
    let Some(after_flag) = argument.strip_prefix("--baseline").or(argument.strip_prefix("--save-baseline"))
    else {
        return false;
    };
    let Some(name) = after_flag.strip_prefix('=') else {
        return true;
    };
    !name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("counts: skipped, since valgrind needs Linux");
}
