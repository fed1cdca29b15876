//! What a race stores in the record. This file is for a race of source files, and `commands` for a race of commands.
//!
//! A race of source files runs at one or more sizes. At each size it has a scenario, which holds the timings, and for
//! each rival what is known of its build, its memory and its instructions. A record is made to be shared, so nothing
//! here holds a rival's source or says where that is.

mod commands;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use vtable_core::{Language, Reading};
use vtable_timing::data::{
    MAX_RIVALS, PassCounts, Scenario, SessionRecord, at_most, bounded_scenarios, sort_sweep_steps,
};

pub use self::commands::*;

/// A race of source files, folders or Cargo packages.
#[derive(Clone, Serialize, Deserialize)]
pub struct SourceRace {
    pub session: SessionRecord,
    /// The race at each of its sizes, starting with the smallest.
    #[serde(rename = "heats", deserialize_with = "bounded_scenarios")]
    pub sizes: Vec<RaceAtSize>,
    /// Whether the rivals returned the same checksum for every seed and size that was tried. Such a checksum can't
    /// show that they did the same work.
    #[serde(default)]
    pub has_constant_checksum: bool,
}

/// A race at one size.
#[derive(Clone, Serialize, Deserialize)]
pub struct RaceAtSize {
    /// The number of items that each rival's `race_setup` was told to build.
    pub size: u64,
    /// What is known of each rival apart from its times, in the order of the scenario's rivals.
    #[serde(rename = "entries", deserialize_with = "at_most::<MAX_RIVALS, _, _>")]
    pub rivals: Vec<RivalAtSize>,
    pub scenario: Scenario,
    /// Whether each timed pass was the first on a state that had just been set up. Otherwise, the passes were repeated
    /// on one state.
    #[serde(default)]
    pub is_fresh: bool,
    /// The same rivals timed in the other of those two ways, if both were tried.
    #[serde(rename = "aside", skip_serializing_if = "Option::is_none")]
    pub other_passes: Option<Scenario>,
}

/// How a rival was built.
#[derive(Clone, Serialize, Deserialize)]
pub struct RivalBuild {
    pub language: Language,
    /// The SHA-256 of the rival's source files, one after another.
    pub hash: String,
    /// The compiler's command line, without the user's folders and secrets.
    pub command: String,
    /// The compiler's name and version.
    pub compiler: String,
    /// Whether Cargo built the rival, which adds the package's release profile to the command.
    pub is_package: bool,
    /// Whether the rival was built with profile-guided optimisation (PGO), trained on its own run.
    pub is_trained: bool,
    /// A race neither sets nor reads this field. It is here so that a stored record which has it stays whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_library_code: Option<bool>,
    /// A warning about the rival's figures, which whoever opens the record may attach. The report shows it as a note.
    #[serde(skip)]
    pub caveat: Option<&'static str>,
    /// The files in the rival's folder that weren't compiled, because they are programs of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// The most link orders that can be made of the rival.
    #[serde(rename = "links")]
    pub max_link_orders: usize,
    /// Whether its link orders shuffle the functions. Without lld, they can only move all the functions together.
    pub is_shuffled: bool,
    /// The size of the executable's code and data, less that of an empty rival.
    pub code_bytes: Reading<u64>,
    /// Whether the code of `race_run` has an indirect call, even one that never ran. It is `None` if that function has
    /// none, but calls others that may.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keeps_indirect_call: Option<bool>,
}

/// What is known of one rival at one size, apart from its times.
#[derive(Clone, Serialize, Deserialize)]
pub struct RivalAtSize {
    #[serde(rename = "built")]
    pub build: RivalBuild,
    /// The memory that the rival's set-up used, whether or not it came from malloc.
    pub heap_bytes: Reading<u64>,
    /// The memory in use after the set-up and one pass.
    pub memory_bytes: u64,
    /// Whether the first pass changed the rival's memory.
    #[serde(default)]
    pub changes_state: bool,
    /// The instructions and the indirect branches of one pass.
    pub pass: Reading<PassCounts>,
    /// The instructions in a pass over many items, if they were counted. Too few would mean that the compiler has
    /// removed the work.
    pub work: Option<u64>,
}

impl RivalAtSize {
    /// Returns the indirect calls for each item, in a pass over `size` items.
    pub fn indirect_calls(&self, size: u64) -> Result<f64, String> {
        Ok(self.pass.get()?.indirect_calls as f64 / size as f64)
    }
}

impl RaceAtSize {
    /// Returns each rival's name, with what is known of it at this size.
    pub fn named_rivals(&self) -> impl Iterator<Item = (&str, &RivalAtSize)> + Clone {
        self.scenario.rivals.iter().map(|rival| rival.name.as_str()).zip(&self.rivals)
    }

    /// Returns each rival's name, with its build.
    pub fn builds(&self) -> impl Iterator<Item = (&str, &RivalBuild)> + Clone {
        self.named_rivals().map(|(name, rival)| (name, &rival.build))
    }

    fn validate(&self) -> Result<()> {
        let name = &self.scenario.name;
        ensure!(self.size > 0, "in the scenario {name}: its size is 0");

        let scenarios = self.other_passes.iter().chain([&self.scenario]);
        for scenario in scenarios.clone() {
            ensure!(
                scenario.rivals.len() == self.rivals.len(),
                "in the scenario {name}: a rival has no build"
            );
        }
        for scenario in scenarios {
            scenario.validate()?;
        }
        Ok(())
    }
}

/// Sorts stored races by size, and checks what judging relies on, since a record may have been edited or damaged.
pub fn sort_and_validate_sizes(races: &mut Vec<RaceAtSize>) -> Result<()> {
    sort_sweep_steps(races, |race| Some((race.scenario.series().map(String::from), race.size as f64)));
    races.iter().try_for_each(RaceAtSize::validate)
}

/// Returns whether the `later` races measure again every rival and size that the `earlier` ones did.
///
/// A rival whose source or flags have changed counts as the same one only if the same command line raced it.
pub fn are_measured_again(earlier: &[RaceAtSize], later: &[RaceAtSize], is_same_command: bool) -> bool {
    let is_same_rival = |old: &RivalBuild, new: &RivalBuild| {
        is_same_command || (old.hash == new.hash && old.command == new.command)
    };
    for old_race in earlier {
        let at_same_size = later.iter().filter(|race| race.scenario.name == old_race.scenario.name);
        for (old_name, old_build) in old_race.builds() {
            let mut new_builds = at_same_size.clone().flat_map(RaceAtSize::builds);
            if !new_builds.any(|(name, build)| name == old_name && is_same_rival(old_build, build)) {
                return false;
            }
        }
    }
    true
}

impl SourceRace {
    pub fn sort_and_validate(&mut self) -> Result<()> {
        self.session.validate()?;
        sort_and_validate_sizes(&mut self.sizes)
    }
}
