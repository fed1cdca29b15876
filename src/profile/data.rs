//! The indirect branches of a user's own command. Nothing here holds its arguments or a home path.

use std::collections::BTreeMap;
use std::iter::Sum;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

use crate::core::{Reading, Run};
use crate::timing::data::{Scenario, Session, few_scenarios, settle_scenarios};

/// These keep the record of any command within the size that opens again.
pub const MOST_SITES_OF_A_KIND: usize = 2500;
pub const MOST_TARGETS: usize = 5;
pub const LONGEST_NAME: usize = 160;

/// The object of code whose file callgrind doesn't know: a JIT's, or what lies outside a file's `.text`.
pub const UNNAMED_CODE: &str = "unnamed code";

/// The types in the scenarios that price a site with several targets.
pub const MIXED_TYPES: u64 = 4;

/// The scenarios that give the prices: one type, sorted types, mixed types, and a body with no room to spare.
pub const PRICES: [&str; 4] = ["price-one-type", "price-sorted", "price-mixed", "price-body"];
/// Far beyond any real run. It keeps a made-up one quick to draw.
const MOST_PROGRAMS: usize = 5000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Profiled {
    pub counts: Profile,
    pub session: Session,
    #[serde(deserialize_with = "few_scenarios")]
    pub prices: Vec<Scenario>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Profile {
    /// The run under callgrind.
    pub run: Run,
    /// The second run, if it was asked for.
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

#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Display, EnumIter, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// A call or a tail call through a vtable or a function pointer.
    Dispatch,
    /// A jump table, or a computed goto.
    Switch,
    /// Through the PLT or the GOT, or the dynamic loader's own.
    Import,
    Unknown,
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

impl Profiled {
    /// Checks what judging takes for granted of one from a file.
    pub fn settle(&mut self) -> Result<()> {
        self.session.check()?;
        settle_scenarios(&mut self.prices)?;
        check_profile(&self.counts)
    }
}

fn check_profile(profile: &Profile) -> Result<()> {
    ensure!(
        (1..=MOST_PROGRAMS).contains(&profile.programs.len()),
        "it must have 1 to {MOST_PROGRAMS} programs"
    );
    let crowded = profile
        .sites
        .iter()
        .counts_by(|site| site.kind)
        .into_values()
        .any(|sites| sites > MOST_SITES_OF_A_KIND);
    ensure!(!crowded, "it has over {MOST_SITES_OF_A_KIND} sites of one kind");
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
