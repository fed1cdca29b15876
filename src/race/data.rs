//! What a race knows of a rival that the user wrote. Nothing here holds its source, or says where that is.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::core::{Language, Reading};
use crate::timing::data::{MOST_RIVALS, Pass, Scenario, Session, at_most, few_scenarios, sort_steps};

#[derive(Clone, Serialize, Deserialize)]
pub struct Race {
    pub session: Session,
    #[serde(deserialize_with = "few_scenarios")]
    pub heats: Vec<Heat>,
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
    /// Whether it had to be compiled as a library's code, and not as an executable's.
    pub is_library_code: bool,
    pub links: usize,
    /// Whether those have its functions in shuffled order, or only move them all together.
    pub is_shuffled: bool,
    pub code_bytes: Reading<u64>,
}

/// A build at one size.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub built: Built,
    /// What its set-up left allocated, with malloc's headers.
    pub heap_bytes: Reading<u64>,
    /// The heap, or if they are more, the pages that its set-up and a pass wrote to.
    pub memory_bytes: u64,
    pub pass: Reading<Pass>,
    /// The instructions in a pass over [`MANY_ITEMS`] or more, if they were counted.
    pub work: Option<u64>,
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
    heats.iter().try_for_each(|Heat { size, entries, scenario }| {
        ensure!(*size > 0, "in the scenario {}: its size is 0", scenario.name);
        ensure!(
            entries.len() == scenario.rivals.len(),
            "in the scenario {}: a rival has no build",
            scenario.name
        );
        scenario.check()
    })
}

impl Race {
    pub fn settle(&mut self) -> Result<()> {
        self.session.check().and_then(|()| settle_heats(&mut self.heats))
    }
}
