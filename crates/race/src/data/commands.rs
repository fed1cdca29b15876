//! What a race of commands, builds or revisions stores in the record.
//!
//! A record is made to be shared, so nothing here holds the commands' arguments, their folders or their output.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use vtable_core::Reading;
use vtable_timing::data::{MAX_RIVALS, Scenario, SessionRecord, SkippedRival, at_most, bounded_scenarios};

/// The name of the one scenario, when the commands are timed as a whole and print no benchmarks.
pub const WHOLE_RUN: &str = "race-run";
/// The shortest time slice that a rival gets when the rivals are interleaved.
pub const SHORTEST_SLICE: Duration = Duration::from_millis(2);

#[derive(Clone, Serialize, Deserialize)]
pub struct CommandRace {
    pub session: SessionRecord,
    /// The race's overhead: the time after the builds that went to anything but the user's commands.
    pub own_seconds: f64,
    /// What is known of each rival apart from its times, in the order of each scenario's rivals.
    #[serde(rename = "contestants", deserialize_with = "at_most::<MAX_RIVALS, _, _>")]
    pub rivals: Vec<RivalResult>,
    /// The length of a time slice, if the rivals were interleaved. The scenario then has CPU time, not elapsed time.
    pub slice_nanos: Option<u64>,
    /// Whether each scenario is one benchmark of a harness such as criterion, with the times that it printed.
    pub is_of_benchmarks: bool,
    #[serde(deserialize_with = "bounded_scenarios")]
    pub scenarios: Vec<Scenario>,
    /// The benchmarks that couldn't be raced.
    pub skipped: Vec<SkippedRival>,
}

/// What a race found out about one rival, apart from its times.
#[derive(Clone, Serialize, Deserialize)]
pub struct RivalResult {
    /// The commit that was built. It is `None` for the working tree, and for a command that needed no build.
    pub commit: Option<String>,
    /// The files from the rival's build that its command runs or, without a build, the program that the command names.
    pub programs: Vec<RivalBinary>,
    /// The code that its link orders shuffled, or why none could be. It is `None` if nothing was built.
    pub shuffled: Option<Reading<ShuffledSections>>,
    pub runs: TimedRuns,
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
    pub largest_bytes: u64,
}

/// What the timed runs of one rival used and printed.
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
}

impl CommandRace {
    pub fn is_interleaved(&self) -> bool {
        self.slice_nanos.is_some()
    }

    /// Checks what judging relies on, since a stored record may have been edited or damaged.
    pub fn validate(&self) -> Result<()> {
        ensure!(!self.scenarios.is_empty() && !self.rivals.is_empty(), "it has no scenario, or no rival");
        self.session.validate()?;
        for scenario in &self.scenarios {
            let has_every_command = scenario.rivals.len() == self.rivals.len();
            ensure!(has_every_command, "in the scenario {}: a rival has no command", scenario.name);
            scenario.validate_commands()?;
        }
        Ok(())
    }
}
