//! What a race knows of the user's commands. Nothing here holds their arguments, their folders or their output.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use vtable_core::Reading;
use vtable_timing::data::{MOST_RIVALS, Scenario, Session, Skipped, at_most, few_scenarios};

/// The one scenario of commands that print no benchmarks.
pub const WHOLE_RUN: &str = "race-run";
/// The shortest turn of an interleaved rival.
pub const SLICE: Duration = Duration::from_millis(2);

#[derive(Clone, Serialize, Deserialize)]
pub struct Commands {
    pub session: Session,
    /// After the builds, on all but the user's commands.
    pub own_seconds: f64,
    /// In the order of each scenario's rivals.
    #[serde(deserialize_with = "at_most::<MOST_RIVALS, _, _>")]
    pub contestants: Vec<Contestant>,
    /// If the rivals ran in alternate slices, so that the scenario has their CPU time.
    pub slice_nanos: Option<u64>,
    /// Whether each scenario is a benchmark, with the times that its harness printed.
    pub is_of_benchmarks: bool,
    #[serde(deserialize_with = "few_scenarios")]
    pub scenarios: Vec<Scenario>,
    /// The benchmarks that couldn't be raced.
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Contestant {
    /// `None` for the working tree, and for a command that was ready.
    pub commit: Option<String>,
    /// Those of its build's that it runs, or else the one that it names.
    pub programs: Vec<Program>,
    /// `None` where nothing was built.
    pub shuffled: Option<Reading<Pieces>>,
    pub runs: Runs,
}

/// An executable or a shared library.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub name: String,
    /// Of its code and data.
    pub bytes: u64,
    /// Likewise, as its own build linked it.
    pub checksum: u32,
}

/// The sections of code that each link moved.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pieces {
    pub count: u64,
    pub bytes: u64,
    pub largest_bytes: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Runs {
    /// Of all its threads and children, in each timed run.
    pub cpu_nanos: Vec<u64>,
    /// Of its largest process, likewise.
    pub peak_bytes: Vec<u64>,
    /// If it always printed the same, the place of the first rival that printed that.
    pub output: Option<usize>,
    /// Whether it ended with processes still running.
    pub has_leftovers: bool,
}

impl Commands {
    pub fn is_interleaved(&self) -> bool {
        self.slice_nanos.is_some()
    }

    pub fn settle(&mut self) -> Result<()> {
        ensure!(
            !self.scenarios.is_empty() && !self.contestants.is_empty(),
            "it has no scenario, or no rival"
        );
        self.session.check()?;
        self.scenarios.iter().try_for_each(|scenario| {
            let name = &scenario.name;
            ensure!(
                scenario.rivals.len() == self.contestants.len(),
                "in the scenario {name}: a rival has no command"
            );
            scenario.check_commands()
        })
    }
}
