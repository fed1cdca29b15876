//! Starts Google Benchmark or criterion again, to run one benchmark briefly.
//!
//! Left to itself, a harness spends a second or more on each benchmark. Two rivals' times of one benchmark are then
//! seconds apart, and a shared machine's speed changes in between. If each benchmark runs alone for some milliseconds,
//! the rivals can alternate many times a second, and meet nearly the same conditions.
//!
//! The flags for that can't be added to the user's line, which may be a script or `cargo bench`. So the harness's own
//! executable is started, in the folder and with the variables that the warm-up showed.

use std::ffi::OsString;
use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use vtable_system::Invocation;

use super::identify::{BENCH_FLAG, HarnessKind, HarnessProcess};

/// The flags with which a user sets how long Google Benchmark runs. Each can also be a variable, in upper case.
const GOOGLE_TIME_FLAGS: [&str; 3] =
    ["benchmark_min_time", "benchmark_min_warmup_time", "benchmark_repetitions"];
const CRITERION_TIME_FLAGS: [&str; 5] =
    ["warm-up-time", "measurement-time", "sample-size", "quick", "load-baseline"];

/// Google Benchmark's flags come after the user's, and so override them. This one keeps it from replacing a file of
/// results that the user's command has written.
const GOOGLE_NO_FILE: &str = "--benchmark_out=";
const GOOGLE_LIST_FLAGS: [&str; 3] =
    ["--benchmark_list_tests=true", "--benchmark_format=console", GOOGLE_NO_FILE];
/// JSON has all the digits of a time.
const GOOGLE_BRIEF_FLAGS: [&str; 3] =
    ["--benchmark_min_time=0.01", "--benchmark_format=json", GOOGLE_NO_FILE];

/// criterion's flags replace the user's, since it refuses one that is repeated. It allows no fewer samples, and warns
/// of fewer resamples.
const CRITERION_BRIEF_FLAGS: [&str; 7] = [
    BENCH_FLAG,
    "--warm-up-time=0.002",
    "--measurement-time=0.01",
    "--sample-size=10",
    "--nresamples=1001",
    "--noplot",
    "--discard-baseline",
];
/// criterion's list has this after each name.
const CRITERION_LIST_SUFFIX: &str = ": benchmark";

/// The harnesses that one rival's command starts.
pub struct HarnessDriver {
    programs: Vec<DrivenProgram>,
    /// The indices of the programs that have a benchmark with each name.
    programs_by_name: IndexMap<String, Vec<usize>>,
    /// The reason that the harnesses have to run as they were typed, if they give one.
    pub obstacle: Option<&'static str>,
}

struct DrivenProgram {
    is_criterion: bool,
    invocation: Invocation,
}

/// A start of a harness with other arguments than it had.
pub struct HarnessLaunch<'a> {
    pub invocation: &'a Invocation,
    pub arguments: Vec<String>,
}

impl HarnessDriver {
    /// Lists the benchmarks of the harnesses that a warm-up started.
    ///
    /// `run` starts a harness and returns what it printed. criterion may keep files in `temporary_folder`.
    pub fn new(
        processes: Vec<HarnessProcess>,
        temporary_folder: &Path,
        mut run: impl FnMut(HarnessLaunch) -> anyhow::Result<String>,
    ) -> Self {
        let mut driver = Self { programs: Vec::new(), programs_by_name: IndexMap::new(), obstacle: None };
        for process in processes {
            // Cargo also starts libtest for each crate's unit tests. Any benchmark of those is missing from our list.
            if !matches!(process.kind, HarnessKind::GoogleBenchmark | HarnessKind::Criterion) {
                continue;
            }
            if sets_times(&process) {
                driver.obstacle = Some("the command sets how long the harness runs");
            } else if process.has_input {
                driver.obstacle = Some("the harness's standard input is redirected");
            }

            let program = DrivenProgram::new(process, temporary_folder);
            let listing = program.as_ref().and_then(|program| run(program.list()).ok());
            let Some((program, listing)) = program.zip(listing) else {
                driver.obstacle = driver
                    .obstacle
                    .or(Some("the race couldn't start the harness directly to list its benchmarks"));
                continue;
            };
            for name in program.names_in(&listing).unique() {
                driver.programs_by_name.entry(name.into()).or_default().push(driver.programs.len());
            }
            driver.programs.push(program);
        }
        driver
    }

    /// Returns the first benchmark of each program that has some, and none for which `is_printed` holds.
    pub fn unprinted_benchmarks(&self, is_printed: impl Fn(&str) -> bool) -> Vec<&str> {
        let mut unprinted = Vec::new();
        for program in 0..self.programs.len() {
            let listed = self.programs_by_name.iter().filter(|(_, programs)| programs.contains(&program));
            let mut names = listed.map(|(name, _)| name.as_str());
            if !names.clone().any(&is_printed) {
                unprinted.extend(names.next());
            }
        }
        unprinted
    }

    pub fn has_benchmark(&self, name: &str) -> bool {
        self.programs_by_name.contains_key(name)
    }

    /// Returns the launches that together run all the benchmarks with this name, in the order of the warm-up.
    pub fn launches(&self, name: &str) -> impl Iterator<Item = HarnessLaunch<'_>> {
        let indices = self.programs_by_name.get(name).into_iter().flatten();
        indices.map(move |&index| self.programs[index].run_briefly(name))
    }
}

impl DrivenProgram {
    /// Returns `None` if the harness wasn't seen to start.
    fn new(process: HarnessProcess, temporary_folder: &Path) -> Option<Self> {
        let mut invocation = process.invocation?;
        let is_criterion = process.kind == HarnessKind::Criterion;
        if is_criterion {
            // criterion would otherwise ask Cargo for the target folder every time, and read the user's results there.
            invocation.variables.insert("CRITERION_HOME".into(), temporary_folder.join("criterion").into());
        }
        Some(Self { is_criterion, invocation })
    }

    fn list(&self) -> HarnessLaunch<'_> {
        let flags: &[&str] = if self.is_criterion { &["--list"] } else { &GOOGLE_LIST_FLAGS };
        self.launch(self.users_arguments(), flags, None)
    }

    fn names_in<'a>(&self, listing: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        let suffix = if self.is_criterion { CRITERION_LIST_SUFFIX } else { "" };
        listing.lines().filter_map(move |line| line.strip_suffix(suffix))
    }

    fn run_briefly(&self, name: &str) -> HarnessLaunch<'_> {
        if self.is_criterion {
            let filter = format!("^{}$", regex_lite::escape(name));
            self.launch(&[], &CRITERION_BRIEF_FLAGS, Some(filter))
        } else {
            let filter = format!("--benchmark_filter=^{}$", escape_posix_regex(name));
            self.launch(self.users_arguments(), &GOOGLE_BRIEF_FLAGS, Some(filter))
        }
    }

    fn users_arguments(&self) -> &[String] {
        &self.invocation.argv[1..]
    }

    fn launch(
        &self,
        first_arguments: &[String],
        flags: &[&str],
        filter: Option<String>,
    ) -> HarnessLaunch<'_> {
        let mut arguments = first_arguments.to_vec();
        arguments.extend(flags.iter().map(|flag| flag.to_string()));
        arguments.extend(filter);
        HarnessLaunch { invocation: &self.invocation, arguments }
    }
}

/// Returns whether the user has chosen how long the harness runs, by a flag or a variable.
fn sets_times(process: &HarnessProcess) -> bool {
    let has_flag = |flag: &&str| {
        let mut given = process.arguments().iter().filter_map(|argument| argument.strip_prefix("--"));
        given.any(|given| given.split('=').next() == Some(flag))
    };
    let has_variable = |flag: &&str| {
        let variable = OsString::from(flag.to_uppercase());
        process.invocation.as_ref().is_some_and(|invocation| invocation.variables.contains_key(&variable))
    };
    match process.kind {
        HarnessKind::Criterion => CRITERION_TIME_FLAGS.iter().any(has_flag),
        _ => GOOGLE_TIME_FLAGS.iter().any(|flag| has_flag(flag) || has_variable(flag)),
    }
}

/// Escapes a name for an extended regular expression of POSIX, in which only a special character may be escaped.
fn escape_posix_regex(name: &str) -> String {
    let mut escaped = String::new();
    for character in name.chars() {
        if r".[\()*+?{|^$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
