//! How often each indirect branch ran, and where it went.

use std::collections::BTreeMap;
use std::iter::Sum;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Kind, Location, MOST_TARGETS, check_crowding};
use vtable_core::{Reading, Run};
use vtable_timing::data::{Scenario, Session, few_scenarios, settle_scenarios};

/// Far beyond any real run. It keeps a made-up one quick to draw.
const MOST_PROGRAMS: usize = 5000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Counted {
    pub counts: Profile,
    /// Only a record of format 4 has this, and the timings of a model that follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
    #[serde(default, deserialize_with = "few_scenarios", skip_serializing_if = "Vec::is_empty")]
    pub prices: Vec<Scenario>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Profile {
    /// The run under callgrind.
    pub run: Run,
    /// A second run without it, which only a record of format 4 may have.
    pub native: Option<Reading<Run>>,
    pub programs: Vec<Program>,
    /// The busiest of each kind.
    pub sites: Vec<Site>,
    pub gaps: Vec<Gap>,
}

/// One executable with its libraries, in all the processes that ran it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Program {
    pub name: String,
    pub starts: u64,
    pub instructions: u64,
    pub branches: BTreeMap<Kind, Branches>,
}

#[derive(Clone, Copy, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct Branches {
    pub calls: u64,
    /// The calls that went to another target than their site's last, or a few more.
    pub changes: u64,
    /// The rest of the calls at sites with several targets.
    pub repeats: u64,
}

/// One instruction that branches indirectly.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Site {
    pub program: String,
    /// The name of the executable or the library that has it.
    pub object: String,
    pub address: u64,
    /// `None` where it has no symbol.
    pub function: Option<String>,
    /// As `file:line`.
    pub line: Option<String>,
    pub kind: Kind,
    pub branches: Branches,
    pub targets: u64,
    pub commonest: Vec<Target>,
    pub callee: Option<Callee>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Target {
    /// `None` where it has no symbol.
    pub function: Option<String>,
    pub object: String,
    pub address: u64,
    pub calls: u64,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Callee {
    /// For one call, with those of the functions that it calls.
    pub instructions: f64,
    /// Whether it leads back to the site. The calls that do are then left out, or they would count twice.
    pub is_recursive: bool,
}

/// Something that the counts lack.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gap {
    UnknownInstruction,
    UnreadableDebugInformation,
    TooManyThreads,
    ValgrindFailed,
    PrivilegedProgram,
    /// Processes that were killed, or were still running.
    Unfinished(u64),
    /// Forked processes whose counts can't be told from their parents'.
    Inheriting(u64),
    /// Calls that go by a return, which callgrind takes for no branch.
    Retpolines(u64),
}

impl Sum for Branches {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, each| Self {
            calls: sum.calls + each.calls,
            changes: sum.changes + each.changes,
            repeats: sum.repeats + each.repeats,
        })
    }
}

impl Program {
    pub fn of_kind(&self, kind: Kind) -> Branches {
        self.branches.get(&kind).copied().unwrap_or_default()
    }
}

impl Profile {
    pub fn of_kind(&self, kind: Kind) -> Branches {
        self.programs.iter().map(|program| program.of_kind(kind)).sum()
    }

    pub fn instructions(&self) -> u64 {
        self.programs.iter().map(|program| program.instructions).sum()
    }
}

impl Site {
    pub fn location(&self) -> Location<'_> {
        let Self { object, address, function, line, .. } = self;
        Location { object, address: *address, function: function.as_deref(), line: line.as_deref() }
    }
}

impl Target {
    pub fn location(&self) -> Location<'_> {
        Location {
            object: &self.object,
            address: self.address,
            function: self.function.as_deref(),
            line: None,
        }
    }
}

impl Counted {
    /// Checks what judging takes for granted of one from a file.
    pub fn settle(&mut self) -> Result<()> {
        self.session.iter().try_for_each(Session::check)?;
        settle_scenarios(&mut self.prices)?;
        check_profile(&self.counts)
    }
}

fn check_profile(profile: &Profile) -> Result<()> {
    ensure!(
        (1..=MOST_PROGRAMS).contains(&profile.programs.len()),
        "it must have 1 to {MOST_PROGRAMS} programs"
    );
    check_crowding(profile.sites.iter().map(|site| site.kind))?;
    let is_sound =
        |branches: &Branches| branches.calls > 0 && branches.changes + branches.repeats <= branches.calls;
    for program in &profile.programs {
        let is_whole = program.instructions > 0 && program.branches.values().all(is_sound);
        ensure!(is_whole, "the counts of {} don't add up", program.name);
    }
    for site in &profile.sites {
        let is_whole =
            is_sound(&site.branches) && site.commonest.len() as u64 <= site.targets.min(MOST_TARGETS as u64);
        ensure!(is_whole, "the counts of a site in {} don't add up", site.object);
    }
    Ok(())
}
