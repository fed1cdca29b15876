//! The rivals of a race, loaded side by side in one process.

use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use vtable_timer::{Rhythm, Runner};

use super::build::Links;
use super::heap;
use super::loaded::Loaded;
use crate::core::listed;

/// The rivals of a race at one size, as one process is to load them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub lanes: Vec<Lane>,
    pub size: u64,
    pub link: usize,
    /// How long any call into a rival may take.
    pub timeout: Duration,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub links: Links,
    pub pass_time: Duration,
}

impl Field {
    /// Of the rival that has most.
    pub fn links(&self) -> usize {
        self.lanes.iter().map(|lane| lane.links.count).max().unwrap_or(0)
    }

    pub fn rhythm(&self) -> Rhythm {
        Rhythm::Passes(self.lanes.iter().map(|lane| lane.pass_time).max().unwrap_or_default())
    }

    /// The pages that a process gets first can be slower, so the order of setting up is shuffled.
    pub fn load(&self, seed: u64) -> Result<Vec<Runner>> {
        let mut queue = self.lanes.iter().zip(0..).collect_vec();
        fastrand::Rng::with_seed(seed).shuffle(&mut queue);
        let load = |(lane, rival): (&Lane, u8)| Loaded::new(&lane.links, rival, self.link, self.size, seed);
        let mut rivals: Vec<_> = queue.into_iter().map(load).try_collect()?;
        rivals.sort_by_key(|loaded| loaded.rival);
        heap::fill_holes();
        let names = self.lanes.iter().map(|lane| lane.links.name.as_str());
        check_sums(names.zip(rivals.iter().map(|loaded| loaded.checksum)), seed)?;
        let runner = |(lane, loaded): (&Lane, Loaded)| {
            Runner::new(
                &lane.links.name,
                loaded,
                Rhythm::passes_in_batch(lane.pass_time) * self.size as usize,
            )
        };
        Ok(self.lanes.iter().zip(rivals).map(runner).collect())
    }
}

/// Rivals that give different answers aren't doing the same job.
pub fn check_sums<'a>(sums: impl Iterator<Item = (&'a str, u64)> + Clone, seed: u64) -> Result<()> {
    ensure!(
        sums.clone().map(|(_, sum)| sum).all_equal(),
        "the checksums differ: with the seed {seed}, the first race_run of {}. \
         Rivals must build the same items from the seed, and return the same number",
        listed(sums.map(|(name, sum)| format!("{name} returned {sum}")))
    );
    Ok(())
}
