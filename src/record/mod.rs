//! The record of a run, which is stored as results.json: an envelope round one feature's data.

mod migrations;
mod stored;
mod tame;

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::suite::data::{Catalogue, Custom, StudyRun};
use vtable_core::{Build, Context, Machine, SUITE};
use vtable_profile::data::counts::Counted;
use vtable_profile::data::samples::Sampled;
use vtable_race::data::{Commands, Race, are_taken_again};
use vtable_weigh::data::Weighed;

/// A stored record must open in every later release. A change that old ones don't fit needs a new
/// number here, and a migration.
pub const FORMAT: u32 = 5;

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    suite: String,
    format: u32,
    /// For a shell, to take the run again.
    pub command: Option<String>,
    pub machine: Machine,
    pub build: Build,
    pub seed: u64,
    pub data: Data,
}

/// Each is named for its command.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Data {
    Run(Box<Catalogue>),
    Measure(Custom),
    Study(StudyRun),
    Race(Race),
    /// A race too.
    Commands(Commands),
    Profile(Counted),
    /// A profile too.
    Samples(Sampled),
    Weigh(Weighed),
}

impl Record {
    pub fn new(command: Option<String>, machine: Machine, build: Build, seed: u64, data: Data) -> Self {
        Self { suite: SUITE.into(), format: FORMAT, command, machine, build, seed, data }
    }

    /// Whether whoever asks for this would expect to lose an `earlier` run in its folder.
    pub fn supersedes(&self, earlier: &Self) -> bool {
        let is_same_command = self.command == earlier.command;
        match (&self.data, &earlier.data) {
            (Data::Run(run), Data::Run(earlier)) => run.is_full() || !earlier.is_full(),
            (Data::Race(race), Data::Race(earlier)) => {
                are_taken_again(&earlier.heats, &race.heats, is_same_command)
            }
            (Data::Study(run), Data::Study(earlier)) => {
                are_taken_again(&earlier.heats, &run.heats, is_same_command)
            }
            // A record has too little of its commands to show that they were the same.
            (Data::Commands(_), _) => false,
            (data, earlier) => std::mem::discriminant(data) == std::mem::discriminant(earlier),
        }
    }

    pub fn context(&self) -> Context<'_> {
        let Self { machine, build, data, .. } = self;
        Context { kind: data, command: self.command.as_deref(), machine, build, seed: self.seed }
    }
}

impl Data {
    /// Puts what came from a file in order, and checks what judging takes for granted of it.
    fn settle(&mut self) -> Result<()> {
        match self {
            Self::Run(data) => data.settle(),
            Self::Measure(data) => data.settle(),
            Self::Study(data) => data.settle(),
            Self::Race(data) => data.settle(),
            Self::Commands(data) => data.settle(),
            Self::Profile(data) => data.settle(),
            Self::Samples(data) => data.settle(),
            Self::Weigh(data) => data.settle(),
        }
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Run(run) => return run.fmt(f),
            Self::Measure(_) => "a run of measure",
            Self::Study(_) => "a study",
            Self::Race(_) => "a race",
            Self::Commands(_) => "a race of commands",
            Self::Profile(_) => "a counted profile",
            Self::Samples(_) => "a sampled profile",
            Self::Weigh(_) => "a weighing",
        })
    }
}
