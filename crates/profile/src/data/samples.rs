//! The data of a sampled profile: how many samples fell at each site, and in each other function.
//!
//! The samples themselves aren't kept. Each program has totals for all of its sites. Only the busiest sites and
//! functions are kept one by one, so they needn't add up to those totals.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::AddAssign;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use vtable_core::CommandOutcome;

use super::{BuildRecipe, Location, SiteKind, check_site_count};

/// The most functions that a record keeps.
pub const MAX_FUNCTIONS: usize = 500;
/// No real run has this many samples. Below it, judging can add counts without overflow.
const IMPOSSIBLE_SAMPLES: u128 = 1 << 48;
/// No sampling period is shorter than a nanosecond.
const SHORTEST_SAMPLE_MS: f64 = 1e-6;

#[derive(Clone, Serialize, Deserialize)]
pub struct SampledProfile {
    /// How the command ended, and the CPU time that the kernel charged to it.
    pub run: CommandOutcome,
    pub elapsed_seconds: f64,
    /// Why `perf_event_open` was refused, if the samples had to be taken with ptrace.
    pub refusal: Option<String>,
    /// The CPU time that one sample stands for.
    pub sample_ms: f64,
    /// The number of samples that were dropped because they came faster than we could read them.
    pub lost: u64,
    pub programs: Vec<SampledProgram>,
    /// The busiest sites of each kind.
    pub sites: Vec<SampledSite>,
    /// The busiest functions. Their counts leave out the samples that were charged to a site.
    pub functions: Vec<SampledFunction>,
    /// The time in the allocator that no site has. It is `None` if the profile didn't search for sites of the kinds
    /// `allocation` and `guard`, and so can't rule them out.
    pub other_allocations: Option<OtherAllocations>,
    pub recipe: Option<BuildRecipe>,
}

/// The time that the allocator spent on anything but type-erased objects.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OtherAllocations {
    pub samples: u64,
    /// The samples that may have been for type-erased objects all the same. They were in the allocator for code without
    /// symbols, or anywhere in a file whose own allocator has no symbols.
    pub unexplained: u64,
    /// The calls with the most samples, in descending order.
    pub callers: Vec<SampledCaller>,
}

/// The totals of one executable and its shared libraries, over all the processes that ran it.
#[derive(Clone, Serialize, Deserialize)]
pub struct SampledProgram {
    pub name: String,
    pub samples: u64,
    /// The samples at all its sites of each kind.
    pub hits: BTreeMap<SiteKind, SiteSamples>,
}

/// The samples of one site, or of a group of sites, divided by where they fell. No sample is in two fields.
#[derive(Clone, Copy, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct SiteSamples {
    /// The samples where the processor may have been waiting for memory: at the branch, just after one of the loads
    /// that find its target, or anywhere inside a cast or the allocator.
    pub waiting: u64,
    /// The samples where the processor was changing direction, which is where a branch misprediction shows: on the
    /// target's first two instructions, and on the instruction that it returns to.
    pub turning: u64,
    /// The samples in the rest of the target, but not in the functions that the target calls. For a guard, they are
    /// those in the code that it protects.
    pub body: u64,
}

/// One instruction that dispatches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SampledSite {
    /// The name of the executable that the process ran.
    pub program: String,
    /// The name of the executable or the shared library that holds the instruction.
    pub object: String,
    pub address: u64,
    /// The function that holds the instruction, if it has a symbol.
    pub function: Option<String>,
    /// The place in the source, as `file:line`.
    pub line: Option<String>,
    /// The text of that line, with its strings and comments removed.
    pub source: Option<String>,
    pub kind: SiteKind,
    /// What the site calls, casts or allocates, if that could be found.
    pub subject: Option<Subject>,
    /// Whether the site is a tail call by which one dynamically called function passes the call on, as a decorator
    /// does.
    #[serde(default)]
    pub is_forwarding: bool,
    pub hits: SiteSamples,
    /// The number of different targets that a sample fell in.
    pub targets: u64,
    /// The samples in those targets, including the ones on their first instructions.
    pub in_targets: u64,
    /// The targets with the most samples, in descending order.
    pub busiest: Vec<SampledFunction>,
}

/// The interface or the kind of object that a site deals with. One change can remove all the sites that share one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// The C++ classes that derive from the class of this name.
    Hierarchy(String),
    /// The virtual methods of this name, in a program whose lack of RTTI hides their hierarchy.
    Method(String),
    /// The Rust trait of this name.
    Trait(String),
    /// A `std::function`, with its signature if that is known.
    StdFunction(Option<String>),
    StdAny,
    /// A Rust closure behind `dyn Fn`, `dyn FnMut` or `dyn FnOnce`.
    Closure,
    /// A Rust future behind `dyn Future`.
    Future,
    /// A Rust trait object that is tested for its concrete type.
    Downcast,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SampledFunction {
    /// The function's name, if it has a symbol.
    pub name: Option<String>,
    /// The name of the executable or the shared library that holds it.
    pub object: String,
    /// Where the function starts. It is 0 for samples that are known only to lie somewhere in `object`.
    pub address: u64,
    pub samples: u64,
    /// The calls that led to the most of those samples, in descending order. Only the busiest functions have any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub callers: Vec<SampledCaller>,
}

/// The innermost call in the user's own code, under which some samples fell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SampledCaller {
    /// The name of the executable or the shared library that holds the call.
    pub object: String,
    pub address: u64,
    /// The function that holds the call, if it has a symbol.
    pub function: Option<String>,
    /// The place in the source, as `file:line`.
    pub line: Option<String>,
    pub samples: u64,
}

impl SiteSamples {
    /// Returns the samples that the dispatch itself took, which leaves out the targets' bodies.
    pub fn own(self) -> u64 {
        self.waiting + self.turning
    }
}

impl AddAssign for SiteSamples {
    fn add_assign(&mut self, more: Self) {
        self.waiting += more.waiting;
        self.turning += more.turning;
        self.body += more.body;
    }
}

impl Sum for SiteSamples {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut total = Self::default();
        for samples in all {
            total += samples;
        }
        total
    }
}

impl SampledProgram {
    pub fn of_kind(&self, kind: SiteKind) -> SiteSamples {
        self.hits.get(&kind).copied().unwrap_or_default()
    }
}

impl SampledSite {
    pub fn location(&self) -> Location<'_> {
        Location {
            object: &self.object,
            address: self.address,
            function: self.function.as_deref(),
            line: self.line.as_deref(),
        }
    }
}

impl SampledFunction {
    pub fn location(&self) -> Location<'_> {
        Location { object: &self.object, address: self.address, function: self.name.as_deref(), line: None }
    }
}

impl SampledCaller {
    pub fn location(&self) -> Location<'_> {
        Location {
            object: &self.object,
            address: self.address,
            function: self.function.as_deref(),
            line: self.line.as_deref(),
        }
    }
}

impl SampledProfile {
    /// Returns the number of samples in all the programs together.
    pub fn samples(&self) -> u64 {
        self.programs.iter().map(|program| program.samples).sum()
    }

    /// Returns the samples at the sites of one kind, in all the programs together.
    pub fn of_kind(&self, kind: SiteKind) -> SiteSamples {
        self.programs.iter().map(|program| program.of_kind(kind)).sum()
    }

    /// Checks what judging relies on, since a stored record may have been edited or damaged.
    pub fn validate(&self) -> Result<()> {
        check_site_count(self.sites.iter().map(|site| site.kind))?;
        let times = [self.run.user_seconds, self.run.system_seconds, self.elapsed_seconds];
        let are_times_possible =
            self.sample_ms >= SHORTEST_SAMPLE_MS && times.iter().all(|&time| time >= 0.0);
        ensure!(
            are_times_possible,
            "one of its recorded times is negative, or its sampling period is too short"
        );
        ensure!(self.no_part_exceeds_its_total(), "its samples don't add up");
        Ok(())
    }

    /// The sums here are 128 bits wide, because every count in a damaged file could be huge.
    fn no_part_exceeds_its_total(&self) -> bool {
        let with_bodies = |site_samples: &SiteSamples| u128::from(site_samples.own() + site_samples.body);
        let in_functions = |functions: &[SampledFunction]| -> u128 {
            functions.iter().map(|function| u128::from(function.samples)).sum()
        };
        let is_program_consistent = |program: &SampledProgram| {
            let at_sites: u128 = program.hits.values().map(with_bodies).sum();
            at_sites <= u128::from(program.samples)
        };
        let is_site_consistent = |site: &SampledSite| {
            let in_targets = u128::from(site.in_targets);
            in_functions(&site.busiest) <= in_targets && in_targets <= with_bodies(&site.hits)
        };

        let are_callers_within = |callers: &[SampledCaller], samples: u64| {
            callers.iter().map(|caller| u128::from(caller.samples)).sum::<u128>() <= u128::from(samples)
        };

        let total: u128 = self.programs.iter().map(|program| u128::from(program.samples)).sum();
        let at_sites: u128 = self.sites.iter().map(|site| with_bodies(&site.hits)).sum();
        let are_allocations_consistent = |other: &OtherAllocations| {
            u128::from(other.samples) <= total
                && u128::from(other.unexplained) <= total
                && are_callers_within(&other.callers, other.samples)
        };
        total < IMPOSSIBLE_SAMPLES
            && self.other_allocations.iter().all(are_allocations_consistent)
            && self.functions.iter().all(|function| are_callers_within(&function.callers, function.samples))
            && at_sites <= total
            && in_functions(&self.functions) <= total
            && self.programs.iter().all(is_program_consistent)
            && self.sites.iter().all(is_site_consistent)
    }
}
