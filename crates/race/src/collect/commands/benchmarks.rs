//! Finds the benchmarks that a workload's harness has, and gets their times.
//!
//! The warm-up runs the user's command as it was typed, and the benchmarks that it prints are the ones to race. If each
//! of them then also runs alone, and takes about as long, the race takes the harness over, and drives it from there on.
//! Otherwise every round runs the whole command again.

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use vtable_report::replace_control_codes;
use vtable_timing::data::MAX_SCENARIOS;

use super::harness::{
    HarnessDriver, HarnessKind, HarnessLaunch, HarnessOutput, MatchedBenchmark, Matching, NamedResults,
    Reported,
};
use super::rival::BuiltRival;
use super::runs::{CommandRunner, Run, RunOptions};
use super::warm_up::FirstRun;
use crate::data::SkippedBenchmark;

/// A benchmark that runs alone must take within this factor of its time in the warm-up. If it doesn't, it relies on
/// something that it no longer gets, such as a cache that an earlier benchmark fills.
const MAX_FACTOR_FROM_WARM_UP: f64 = 4.0;
/// The number of tries that a benchmark has to come that close, since one brief run can meet a stall of the machine.
const TRIES: usize = 3;

const READING: RunOptions = RunOptions { reads_benchmarks: true, polls_activity: false };

/// Returns whether a first run started a harness that we can read, or printed as one does.
pub fn is_readable_harness(first: &FirstRun) -> bool {
    let is_readable = |kind| !matches!(kind, HarnessKind::Unreadable(_));
    let printed = &first.run.benchmarks;
    printed.has_heading
        || !printed.results.is_empty()
        || first.harnesses.iter().any(|it| is_readable(it.kind))
}

/// Returns the name of a harness whose results we can't read, if a first run started one.
pub fn unreadable_harness(first: &FirstRun) -> Option<&'static str> {
    let started = first.harnesses.iter().find_map(|harness| match harness.kind {
        HarnessKind::Unreadable(name) => Some(name),
        _ => None,
    });
    started.or(first.run.benchmarks.unreadable_harness)
}

/// Matches the benchmarks that the rivals printed in their first runs of one workload. Fails unless some can be raced.
pub fn find(rivals: &[BuiltRival], workload: usize, first_runs: &[FirstRun]) -> Result<Matching> {
    let mut printed = Vec::new();
    for (rival, first) in rivals.iter().zip(first_runs) {
        check_it_printed_results(rival.name(), first)?;
        let results = &first.run.benchmarks.results;
        check_benchmark_count(results.values().map(Vec::len).sum())?;
        let named = results.iter().map(|(printed_name, results)| NamedResults {
            printed_name,
            name: HarnessOutput::shown_name(printed_name, rival.folder()),
            results,
        });
        printed.push(named.collect_vec());
    }

    let names = rivals.iter().map(BuiltRival::name).collect_vec();
    let commands_differ = !rivals.iter().map(|rival| &rival.spec.runs[workload]).all_equal();
    let mut matching = Matching::new(&names, &printed, commands_differ);
    for error in &matching.errors {
        vtable_system::print_to_stderr(&replace_control_codes(error));
    }
    if matching.benchmarks.is_empty() {
        let SkippedBenchmark { name, reason, .. } = &matching.skipped[0];
        bail!(
            "the rivals print benchmark results, but none can be raced. For example, {name} was skipped, since \
             {reason}"
        );
    }

    if let Some(harness) = first_runs.iter().find_map(unreadable_harness) {
        let reason = "the race can't read that harness's output".into();
        matching.skipped.push(SkippedBenchmark {
            name: format!("all that {harness} ran"),
            reason,
            is_new: false,
        });
    }
    Ok(matching)
}

/// Fails if a race has more benchmarks than a record can hold.
pub fn check_benchmark_count(count: usize) -> Result<()> {
    ensure!(
        count <= MAX_SCENARIOS,
        "a race takes at most {MAX_SCENARIOS} benchmarks: add a filter to the harness's command in --run"
    );
    Ok(())
}

/// Fails if a rival ran a harness, and we have no result from it.
fn check_it_printed_results(rival: &str, first: &FirstRun) -> Result<()> {
    for harness in &first.harnesses {
        ensure!(
            !harness.is_only_testing(),
            "{rival} runs criterion without --bench, so it only tests its benchmarks: add --bench"
        );
    }
    // Cargo starts libtest before any other harness, so the last one is the likeliest to matter.
    let harness = first.harnesses.last().map_or("a benchmark harness", |harness| harness.kind.name());
    ensure!(
        !is_readable_harness(first) || !first.run.benchmarks.results.is_empty(),
        "{rival} runs {harness}, but printed no result that the race can read. A harness runs for a fixed duration, \
         so the race can't time the whole command instead. Check that the harness's filter matches a benchmark, \
         and don't redirect its output"
    );
    Ok(())
}

/// Returns a driver for each rival's harnesses. A harness whose results never reached us, beside others that did, is
/// added to the `matching` as skipped.
pub fn drivers(
    rivals: &[BuiltRival],
    first_runs: &mut [FirstRun],
    matching: &mut Matching,
    runner: &mut CommandRunner,
) -> Vec<HarnessDriver> {
    let mut drivers = Vec::new();
    for (rival, first) in rivals.iter().zip(first_runs) {
        let list = |launch: HarnessLaunch| Ok(launch_harness(rival, &launch, runner)?.outcome.stdout.text());
        let driver = HarnessDriver::new(std::mem::take(&mut first.harnesses), rival.own_folder, list);
        for name in driver.unprinted_benchmarks(|name| first.run.benchmarks.results.contains_key(name)) {
            matching.skipped.push(SkippedBenchmark {
                name: HarnessOutput::shown_name(name, rival.folder()),
                reason: format!("its harness printed no readable result for it in {}", rival.name()),
                is_new: false,
            });
        }
        drivers.push(driver);
    }
    drivers
}

/// Tries every benchmark with each rival's driver. The error says why the harnesses have to run as they were typed.
pub fn check_driving(
    rivals: &[BuiltRival],
    first_runs: &[FirstRun],
    drivers: &[HarnessDriver],
    benchmarks: &[MatchedBenchmark],
    runner: &mut CommandRunner,
) -> Result<(), String> {
    let observations = first_runs.iter().flat_map(|first| &first.seen);
    if let Some(wrapper) = observations.clone().find_map(|seen| seen.wrapper) {
        return Err(format!(
            "the harness runs under {wrapper}. To have each benchmark timed alone, run vtable-bench itself under \
             {wrapper} instead"
        ));
    }
    // If each command builds `./bench` in its own way, that path now holds only the last rival's.
    if observations.permutations(2).any(|pair| pair[0].changes_harness_of(pair[1])) {
        return Err("one rival's command changes a file that another rival's harness needs".into());
    }
    for (index, driver) in drivers.iter().enumerate() {
        if let Some(obstacle) = driver.obstacle {
            return Err(obstacle.into());
        }
        if !benchmarks.iter().all(|benchmark| driver.has_benchmark(&benchmark.printed_names[index])) {
            return Err("only Google Benchmark and criterion can be told to run a benchmark briefly".into());
        }
    }

    for (index, (rival, driver)) in rivals.iter().zip(drivers).enumerate() {
        for benchmark in benchmarks {
            let is_as_in_warm_up = |time: Reported| {
                let factor = time.value / benchmark.first_results[index].value;
                factor.max(factor.recip()) <= MAX_FACTOR_FROM_WARM_UP
            };
            if !(0..TRIES)
                .any(|_| time_alone(rival, index, driver, benchmark, runner).is_ok_and(is_as_in_warm_up))
            {
                return Err(format!(
                    "{} fails or takes a very different time when it runs alone",
                    benchmark.name
                ));
            }
        }
    }
    Ok(())
}

/// Runs one benchmark of the rival at `index` briefly, and returns its time.
pub fn time_alone(
    rival: &BuiltRival,
    index: usize,
    driver: &HarnessDriver,
    benchmark: &MatchedBenchmark,
    runner: &mut CommandRunner,
) -> Result<Reported> {
    let name = &benchmark.printed_names[index];
    let mut printed = HarnessOutput::default();
    for launch in driver.launches(name) {
        let results = launch_harness(rival, &launch, runner)?.benchmarks.results.swap_remove(name);
        printed.results.entry(name.clone()).or_default().extend(results.unwrap_or_default());
    }
    time_in(&printed, rival, index, benchmark)
}

/// Runs the command of the rival at `index` as it was typed, and returns its time for each of the `benchmarks`.
pub fn time_together(
    rival: &BuiltRival,
    index: usize,
    workload: usize,
    benchmarks: &[&MatchedBenchmark],
    runner: &mut CommandRunner,
) -> Result<Vec<Reported>> {
    let printed = runner.time_command(rival, || rival.command(workload), READING)?.benchmarks;
    benchmarks.iter().map(|benchmark| time_in(&printed, rival, index, benchmark)).collect()
}

fn launch_harness(rival: &BuiltRival, launch: &HarnessLaunch, runner: &mut CommandRunner) -> Result<Run> {
    runner.time_command(rival, || rival.program_command(launch.invocation, &launch.arguments), READING)
}

/// Finds a benchmark's time in what the rival at `index` printed. Fails unless it is like the one in the warm-up.
fn time_in(
    printed: &HarnessOutput,
    rival: &BuiltRival,
    index: usize,
    benchmark: &MatchedBenchmark,
) -> Result<Reported> {
    let rival = rival.name();
    let name = &benchmark.name;
    let results = printed.results.get(&benchmark.printed_names[index]);
    let result = results.and_then(|results| results.get(benchmark.occurrence)).with_context(|| {
        format!("{rival} printed a result for the benchmark {name} in its warm-up, but not in a later run")
    })?;
    let time =
        result.clone().map_err(|error| anyhow!("in {rival}, the benchmark {name} reports: {error}"))?;
    ensure!(
        time.unit == benchmark.first_results[index].unit,
        "{rival} reported the benchmark {name} in one unit in its warm-up, and in another in a later run"
    );
    Ok(time)
}
