//! Where a command was, each time that a clock looked.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::AddAssign;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Kind, Location, check_crowding};
use vtable_core::Run;

pub const MOST_FUNCTIONS: usize = 500;

#[derive(Clone, Serialize, Deserialize)]
pub struct Sampled {
    pub run: Run,
    pub elapsed_seconds: f64,
    /// Why the kernel's own sampling couldn't be used, if ptrace stood in for it.
    pub refusal: Option<String>,
    /// The CPU time that one sample stands for.
    pub sample_ms: f64,
    /// Those that came faster than they could be read.
    pub lost: u64,
    pub programs: Vec<Program>,
    /// The busiest of each kind.
    pub sites: Vec<Site>,
    /// The busiest, by their samples that are no site's.
    pub functions: Vec<Function>,
}

/// One executable with its libraries, in all the processes that ran it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Program {
    pub name: String,
    pub samples: u64,
    pub hits: BTreeMap<Kind, Hits>,
}

/// Samples, by where they fell. Each is in one place only.
#[derive(Clone, Copy, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct Hits {
    /// A site's own, where it may have waited for memory: at its branch, just after a load, or anywhere in a cast.
    pub waiting: u64,
    /// Its others: on the first two instructions that it leads to, and on the one that it returns to.
    pub turning: u64,
    /// In the rest of a call's targets, and not in what they call.
    pub body: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    pub program: String,
    /// The name of the executable or the library that has it.
    pub object: String,
    pub address: u64,
    /// `None` where it has no symbol.
    pub function: Option<String>,
    /// As `file:line`.
    pub line: Option<String>,
    /// That line's text, less its strings and comments.
    pub source: Option<String>,
    pub kind: Kind,
    pub hits: Hits,
    /// Those that a sample fell in.
    pub targets: u64,
    /// Their samples, with those on their first instructions.
    pub in_targets: u64,
    pub busiest: Vec<Function>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// `None` where it has no symbol.
    pub name: Option<String>,
    pub object: String,
    pub address: u64,
    pub samples: u64,
}

impl Hits {
    /// Those that are the site's own.
    pub fn own(self) -> u64 {
        self.waiting + self.turning
    }
}

impl AddAssign for Hits {
    fn add_assign(&mut self, more: Self) {
        self.waiting += more.waiting;
        self.turning += more.turning;
        self.body += more.body;
    }
}

impl Sum for Hits {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut sum = Self::default();
        all.for_each(|each| sum += each);
        sum
    }
}

impl Program {
    pub fn of_kind(&self, kind: Kind) -> Hits {
        self.hits.get(&kind).copied().unwrap_or_default()
    }
}

impl Site {
    pub fn location(&self) -> Location<'_> {
        let Self { object, address, function, line, .. } = self;
        Location { object, address: *address, function: function.as_deref(), line: line.as_deref() }
    }
}

impl Function {
    pub fn location(&self) -> Location<'_> {
        Location { object: &self.object, address: self.address, function: self.name.as_deref(), line: None }
    }
}

impl Sampled {
    pub fn samples(&self) -> u64 {
        self.programs.iter().map(|program| program.samples).sum()
    }

    pub fn of_kind(&self, kind: Kind) -> Hits {
        self.programs.iter().map(|program| program.of_kind(kind)).sum()
    }

    /// Checks what judging takes for granted of one from a file.
    pub fn settle(&mut self) -> Result<()> {
        check_crowding(self.sites.iter().map(|site| site.kind))?;
        let times = [self.run.user_seconds, self.run.system_seconds, self.elapsed_seconds];
        ensure!(self.sample_ms >= 1e-6 && times.iter().all(|&time| time >= 0.0), "a time is too small");
        // Wide numbers, since any count may be the largest that a file can hold.
        let all = |hits: &Hits| u128::from(hits.own() + hits.body);
        let samples: u128 = self.programs.iter().map(|program| u128::from(program.samples)).sum();
        let in_functions =
            |functions: &[Function]| functions.iter().map(|each| u128::from(each.samples)).sum::<u128>();
        let is_whole = samples < 1 << 48
            && self
                .programs
                .iter()
                .all(|each| each.hits.values().map(all).sum::<u128>() <= each.samples.into())
            && self.sites.iter().map(|site| all(&site.hits)).sum::<u128>() <= samples
            && self.sites.iter().all(|site| in_functions(&site.busiest) <= site.in_targets.into())
            && self.sites.iter().all(|site| u128::from(site.in_targets) <= all(&site.hits))
            && in_functions(&self.functions) <= samples;
        ensure!(is_whole, "its samples don't add up");
        Ok(())
    }
}
