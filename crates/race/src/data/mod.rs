//! What a race knows of a rival that the user wrote. Nothing here holds its source, or says where that is.

mod commands;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use commands::*;
use vtable_core::{Language, Reading};
use vtable_timing::data::{MOST_RIVALS, Pass, Scenario, Session, at_most, few_scenarios, sort_steps};

#[derive(Clone, Serialize, Deserialize)]
pub struct Race {
    pub session: Session,
    #[serde(deserialize_with = "few_scenarios")]
    pub heats: Vec<Heat>,
    /// Whether every seed and size that was tried gave the same.
    #[serde(default)]
    pub has_constant_checksum: bool,
}

/// A race at one size.
#[derive(Clone, Serialize, Deserialize)]
pub struct Heat {
    /// The items that each rival was told to build.
    pub size: u64,
    /// In the order of the scenario's rivals.
    #[serde(deserialize_with = "at_most::<MOST_RIVALS, _, _>")]
    pub entries: Vec<Entry>,
    pub scenario: Scenario,
    /// Whether each of its passes was the first on a fresh state. Otherwise they repeated on one.
    #[serde(default)]
    pub is_fresh: bool,
    /// The same rivals, with the other kind of passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aside: Option<Scenario>,
}

/// One build of a rival.
#[derive(Clone, Serialize, Deserialize)]
pub struct Built {
    pub language: Language,
    /// The SHA-256 of its files, one after another.
    pub hash: String,
    pub command: String,
    pub compiler: String,
    /// Whether Cargo built it, which adds the package's release profile to the command.
    pub is_package: bool,
    /// Whether it was optimised with a profile of itself.
    pub is_trained: bool,
    /// Only for a rival that a release loaded as a library: whether it had to be compiled as one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_library_code: Option<bool>,
    /// The names of its folder's files that are programs of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// The most that it can have.
    pub links: usize,
    /// Whether those have its functions in shuffled order, or only move them all together.
    pub is_shuffled: bool,
    /// Its executable's code and data, less an empty rival's.
    pub code_bytes: Reading<u64>,
    /// Whether the code of `race_run` has a call through a pointer, run or not. `None` if its callees may have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keeps_indirect_call: Option<bool>,
}

/// A build at one size.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub built: Built,
    /// The memory that its set-up used, wherever that was.
    pub heap_bytes: Reading<u64>,
    /// The same, with what a pass adds.
    pub memory_bytes: u64,
    /// Whether its first pass left its memory other than it found it.
    #[serde(default)]
    pub changes_state: bool,
    pub pass: Reading<Pass>,
    /// The instructions in a pass over [`MANY_ITEMS`] or more, if they were counted.
    pub work: Option<u64>,
}

impl Entry {
    /// For each of the `size` items of its pass.
    pub fn indirect_calls(&self, size: u64) -> Result<f64, String> {
        Ok(self.pass.get()?.indirect_calls as f64 / size as f64)
    }
}

impl Heat {
    /// Each with its rival's name.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> + Clone {
        self.scenario.rivals.iter().map(|rival| rival.name.as_str()).zip(&self.entries)
    }

    pub fn builds(&self) -> impl Iterator<Item = (&str, &Built)> + Clone {
        self.entries().map(|(name, entry)| (name, &entry.built))
    }
}

/// Puts heats from a file in order of size, and checks what judging takes for granted of them.
pub fn settle_heats(heats: &mut Vec<Heat>) -> Result<()> {
    sort_steps(heats, |heat| Some((heat.scenario.series().map(String::from), heat.size as f64)));
    heats.iter().try_for_each(|Heat { size, entries, scenario, aside, .. }| {
        ensure!(*size > 0, "in the scenario {}: its size is 0", scenario.name);
        ensure!(
            aside.iter().chain([scenario]).all(|each| each.rivals.len() == entries.len()),
            "in the scenario {}: a rival has no build",
            scenario.name
        );
        aside.iter().chain([scenario]).try_for_each(Scenario::check)
    })
}

/// Whether `heats` have all that the `earlier` ones measured. A rival that has been edited since is the same one only
/// if it was raced by the same command.
pub fn are_taken_again(earlier: &[Heat], heats: &[Heat], is_same_command: bool) -> bool {
    earlier.iter().all(|old| {
        let alike = heats.iter().filter(|new| new.scenario.name == old.scenario.name);
        old.builds().all(|(name, old)| {
            let is_same =
                |new: &Built| is_same_command || (&new.hash, &new.command) == (&old.hash, &old.command);
            alike.clone().flat_map(Heat::builds).any(|(other, new)| other == name && is_same(new))
        })
    })
}

impl Race {
    pub fn settle(&mut self) -> Result<()> {
        self.session.check().and_then(|()| settle_heats(&mut self.heats))
    }
}
