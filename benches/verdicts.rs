//! Runs the suite's main job under `cargo bench`: it measures, judges the claims, and writes the report.

use std::process::ExitCode;

use vtable_bench::bench::WORKER_COMMAND;

/// Flags that are meant for criterion or gungraun. Cargo hands the same arguments to every bench, and an error here
/// would stop it, so this bench skips itself when it sees one of them.
const FLAGS_OF_OTHER_BENCHES: &[&str] = &[
    "--test",
    "--exact",
    "--noplot",
    "--save-baseline",
    "--baseline",
    "--load-baseline",
    "--profile-time",
    "--sample-size",
    "--warm-up-time",
    "--measurement-time",
];

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();

    // `cargo test` and nextest run a bench without --bench, and there are no tests here. The suite also starts copies
    // of this program as its workers, which must run.
    let should_run = arguments.iter().any(|argument| argument == "--bench" || argument == WORKER_COMMAND);
    if !should_run {
        return ExitCode::SUCCESS;
    }

    if let Some(flag) = arguments.iter().find(|argument| is_for_another_bench(argument)) {
        eprintln!("verdicts: skipped, since {flag} is for another bench");
        return ExitCode::SUCCESS;
    }
    vtable_bench::main()
}

fn is_for_another_bench(argument: &str) -> bool {
    FLAGS_OF_OTHER_BENCHES.iter().any(|flag| argument.starts_with(flag))
}
