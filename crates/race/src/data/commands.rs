//! What a race of commands, builds or revisions stores in the record.
//!
//! The race has one or more *workloads*. Each is a `--run` command that every rival runs, and has its own method of
//! timing. A workload has one scenario or, if its command is a benchmark harness, one for each benchmark.
//!
//! A record is made to be shared, so nothing here holds the commands' arguments, their folders or their output.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use vtable_core::Reading;
use vtable_timing::data::{MAX_RIVALS, MAX_SCENARIOS, Scenario, SessionRecord, at_most, bounded_scenarios};

/// The name of the scenario of a command that is timed as a whole. Several workloads add their numbers to it.
pub const WHOLE_RUN: &str = "race-run";
/// The shortest time slice that a rival gets when the rivals are interleaved.
pub const SHORTEST_SLICE: Duration = Duration::from_millis(2);
/// The lengths of the slices in successive rounds, as multiples of the shortest. If a ratio depends on that length, the
/// slices are biasing it. The longest comes first, since a slow command has only one round for each link order.
pub const SLICE_MULTIPLES: [u32; 3] = [4, 1, 2];
pub const MAX_WORKLOADS: usize = 32;

#[derive(Clone, Serialize, Deserialize)]
pub struct CommandRace {
    pub session: SessionRecord,
    /// The race's overhead: the time after the builds that went to anything but the user's commands.
    pub own_seconds: f64,
    /// What is known of each rival's build, in the order of each scenario's rivals.
    #[serde(deserialize_with = "at_most::<MAX_RIVALS, _, _>")]
    pub rivals: Vec<RivalResult>,
    #[serde(deserialize_with = "at_most::<MAX_WORKLOADS, _, _>")]
    pub workloads: Vec<WorkloadResult>,
    /// Whether the race itself was given input, which no command gets.
    #[serde(default)]
    pub has_ignored_input: bool,
}

/// What a race found out about one rival's build.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RivalResult {
    /// The commit that was built. It is `None` for the working tree, and for a command that needed no build.
    pub commit: Option<String>,
    /// The files from the rival's build that its commands run or, without a build, the program that the command names.
    pub programs: Vec<RivalBinary>,
    /// The code that its link orders shuffled, or why none could be. It is `None` if nothing was built.
    pub shuffled: Option<Reading<ShuffledSections>>,
    /// The elapsed time of its build command.
    pub build_seconds: Option<f64>,
}

/// An executable or a shared library that a rival runs.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RivalBinary {
    pub name: String,
    /// The total size of the file's loaded code and data.
    pub bytes: u64,
    /// A checksum of that code and data, as the rival's own build linked it.
    pub checksum: u32,
}

/// The sections of code that each link order moves.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ShuffledSections {
    pub count: u64,
    /// The total size of the sections.
    pub bytes: u64,
    /// The size of the largest section that holds all the functions of one source file, which therefore move together.
    pub largest_bytes: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WorkloadResult {
    /// What the report calls the workload. It is `None` for the only one of a race, unless the user has named it.
    pub label: Option<String>,
    pub method: TimingMethod,
    /// The runs of each rival.
    #[serde(deserialize_with = "at_most::<MAX_RIVALS, _, _>")]
    pub runs: Vec<TimedRuns>,
    /// If the rivals have different names for a benchmark, each rival's `note` is its own name for it.
    #[serde(deserialize_with = "bounded_scenarios")]
    pub scenarios: Vec<Scenario>,
    pub skipped: Vec<SkippedBenchmark>,
}

/// How a workload was timed. Each `reason` says why a stronger method wasn't used, and follows the word "since".
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TimingMethod {
    /// The rivals ran together on one CPU, in alternate slices. The samples are CPU time.
    Slices {
        /// The length of the shortest slices.
        slice_nanos: u64,
        /// Whether `--interleave` chose the method, so that the race didn't check that it is safe.
        is_forced: bool,
    },
    /// The rivals ran one after the other. The samples are elapsed time.
    Turns { reason: Option<String> },
    /// Each benchmark of a harness ran alone and briefly. The samples are what the harness printed.
    DrivenHarness,
    /// A harness ran as the user typed it. The samples are what it printed.
    WholeHarness { reason: Option<String> },
}

/// A benchmark that wasn't raced.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct SkippedBenchmark {
    pub name: String,
    pub reason: String,
    /// Whether the only reason is that the baseline lacks it. A new benchmark can't have become slower.
    #[serde(default)]
    pub is_new: bool,
}

/// What one rival's runs of one workload used and printed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TimedRuns {
    /// The CPU time of each run, over all its threads and children.
    pub cpu_nanos: Vec<u64>,
    /// The peak resident memory of each run's largest process.
    pub peak_bytes: Vec<u64>,
    /// If every run printed the same, the index of the first rival that printed that. Rivals with equal values here
    /// had equal output.
    pub output: Option<usize>,
    /// Whether a run ended while processes that it had started were still running.
    pub has_leftovers: bool,
    /// The time of the first run, which gave no sample.
    pub warm_up_nanos: Option<u64>,
    /// Whether the command did much less work when it was paused now and then, as one does that runs for a set time.
    #[serde(default)]
    pub ends_by_the_clock: bool,
}

impl TimingMethod {
    pub fn is_interleaved(&self) -> bool {
        matches!(self, Self::Slices { .. })
    }

    pub fn is_of_benchmarks(&self) -> bool {
        matches!(self, Self::DrivenHarness | Self::WholeHarness { .. })
    }
}

impl CommandRace {
    /// Returns the scenarios of all the workloads, in order.
    pub fn scenarios(&self) -> impl Iterator<Item = &Scenario> + Clone {
        self.workloads.iter().flat_map(|workload| &workload.scenarios)
    }

    /// Checks what judging relies on, since a stored record may have been edited or damaged.
    pub fn validate(&self) -> Result<()> {
        ensure!(!self.workloads.is_empty() && !self.rivals.is_empty(), "it has no workload, or no rival");
        ensure!(self.scenarios().count() <= MAX_SCENARIOS, "it has over {MAX_SCENARIOS} scenarios");
        self.session.validate()?;
        for workload in &self.workloads {
            ensure!(!workload.scenarios.is_empty(), "a workload has no scenario");
            ensure!(workload.runs.len() == self.rivals.len(), "a workload lacks the runs of a rival");
        }
        for scenario in self.scenarios() {
            let has_every_command = scenario.rivals.len() == self.rivals.len();
            ensure!(has_every_command, "in the scenario {}: a rival has no command", scenario.name);
            scenario.validate_commands()?;
        }
        Ok(())
    }
}
