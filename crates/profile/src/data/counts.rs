//! The data of a counted profile: how often each indirect branch ran under callgrind, and where it went.
//!
//! Each program has totals for all of its branches. Only the busiest sites are kept one by one, and for each of those
//! only its commonest targets, so the sites needn't add up to the totals.

use std::collections::BTreeMap;
use std::iter::Sum;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use vtable_core::{CommandOutcome, Reading};

use super::{BuildRecipe, Location, MAX_NAMED_TARGETS, SiteKind, check_site_count};

/// This is far beyond any real run. It keeps a made-up record quick to draw.
const MAX_PROGRAMS: usize = 5000;

#[derive(Clone, Serialize, Deserialize)]
pub struct CountedProfile {
    /// How the command ended under callgrind.
    pub run: CommandOutcome,
    /// A second run of the command without callgrind, if one was made to find its CPU time.
    pub native: Option<Reading<CommandOutcome>>,
    pub programs: Vec<CountedProgram>,
    /// The busiest sites of each kind.
    pub sites: Vec<CountedSite>,
    /// The reasons that some branches weren't counted.
    pub gaps: Vec<CountingGap>,
    pub recipe: Option<BuildRecipe>,
    /// A warning that the reader of the record has attached to it.
    #[serde(skip)]
    pub caveat: Option<&'static str>,
}

/// The totals of one executable and its shared libraries, over all the processes that ran it.
#[derive(Clone, Serialize, Deserialize)]
pub struct CountedProgram {
    pub name: String,
    /// How many times the executable was started.
    pub starts: u64,
    pub instructions: u64,
    pub branches: BTreeMap<SiteKind, BranchCounts>,
}

/// How often one site, or a group of sites, branched.
#[derive(Clone, Copy, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct BranchCounts {
    pub calls: u64,
    /// The calls that went to another target than the previous call from the same site. This comes from callgrind's
    /// simulated branch predictor, in which sites can collide, so it may be a little too high.
    pub changes: u64,
    /// The calls that went to the same target as the previous one, counted only at sites with several targets.
    pub repeats: u64,
}

/// One instruction that branches indirectly, or that calls a cast.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct CountedSite {
    /// The name of the executable that the process ran.
    pub program: String,
    /// The name of the executable or the shared library that holds the instruction.
    pub object: String,
    pub address: u64,
    /// The function that holds the instruction, if it has a symbol.
    pub function: Option<String>,
    /// The place in the source, as `file:line`.
    pub line: Option<String>,
    pub kind: SiteKind,
    pub branches: BranchCounts,
    /// The number of different targets.
    pub targets: u64,
    /// The targets with the most calls, in descending order.
    pub commonest: Vec<CountedTarget>,
    pub callee: Option<CalleeCost>,
}

/// A function that a site branched to.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct CountedTarget {
    /// The function's name, if it has a symbol.
    pub function: Option<String>,
    pub object: String,
    pub address: u64,
    /// The calls that it got from this site.
    pub calls: u64,
}

/// How much work a call from one site does.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct CalleeCost {
    /// The mean number of instructions in one call, including the functions that it calls in turn.
    pub instructions: f64,
    /// Whether the callee can lead back to the site. The calls that do are left out, or they would be counted twice.
    pub is_recursive: bool,
}

/// A reason that some of the command's branches are missing from the counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CountingGap {
    /// Valgrind met an instruction that it can't emulate.
    UnknownInstruction,
    /// Valgrind gave up on a program's DWARF.
    UnreadableDebugInformation,
    TooManyThreads,
    ValgrindFailed,
    /// The command started a setuid program, which valgrind can't run.
    PrivilegedProgram,
    /// This many processes were killed or were still running, and so wrote no counts.
    Unfinished(u64),
    /// This many forked processes have counts that can't be told from their parents'.
    Inheriting(u64),
    /// This many calls went through retpolines. Those branch by a `ret`, which callgrind doesn't count as indirect.
    Retpolines(u64),
}

impl Sum for BranchCounts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut total = Self::default();
        for branches in all {
            total.calls += branches.calls;
            total.changes += branches.changes;
            total.repeats += branches.repeats;
        }
        total
    }
}

impl BranchCounts {
    fn is_consistent(&self) -> bool {
        self.calls > 0 && self.changes + self.repeats <= self.calls
    }
}

impl CountedProgram {
    pub fn of_kind(&self, kind: SiteKind) -> BranchCounts {
        self.branches.get(&kind).copied().unwrap_or_default()
    }
}

impl CountedProfile {
    /// Returns the branches of one kind in all the programs together.
    pub fn of_kind(&self, kind: SiteKind) -> BranchCounts {
        self.programs.iter().map(|program| program.of_kind(kind)).sum()
    }

    pub fn instructions(&self) -> u64 {
        self.programs.iter().map(|program| program.instructions).sum()
    }

    /// Checks what judging relies on, since a stored record may have been edited or damaged.
    pub fn validate(&self) -> Result<()> {
        let has_programs = (1..=MAX_PROGRAMS).contains(&self.programs.len());
        ensure!(has_programs, "it must have 1 to {MAX_PROGRAMS} programs");
        check_site_count(self.sites.iter().map(|site| site.kind))?;

        for program in &self.programs {
            let adds_up =
                program.instructions > 0 && program.branches.values().all(BranchCounts::is_consistent);
            ensure!(adds_up, "the counts of {} don't add up", program.name);
        }
        for site in &self.sites {
            let most_named = site.targets.min(MAX_NAMED_TARGETS as u64);
            let adds_up = site.branches.is_consistent() && site.commonest.len() as u64 <= most_named;
            ensure!(adds_up, "the counts of a site in {} don't add up", site.object);
        }
        Ok(())
    }
}

impl CountedSite {
    pub fn location(&self) -> Location<'_> {
        Location {
            object: &self.object,
            address: self.address,
            function: self.function.as_deref(),
            line: self.line.as_deref(),
        }
    }
}

impl CountedTarget {
    pub fn location(&self) -> Location<'_> {
        Location {
            object: &self.object,
            address: self.address,
            function: self.function.as_deref(),
            line: None,
        }
    }
}
