//! Compares two designs of a study, such as an enum against `Box<dyn>`.
//!
//! A [`DesignPair`] only names the two designs. A run may have timed them at several sizes, and may have built each
//! with several compiler commands. To compare gcc's build of one design with clang's build of the other would measure
//! the compilers, so rivals are matched by build: there is one [`RivalPair`] for each size and each build.
//!
//! Every ratio here is the first design's figure divided by the second's.

use itertools::Itertools;
use vtable_race::data::Entry;
use vtable_race::judge::{RARE_CALLS, Raced};
use vtable_stats::{Speed, rounded};
use vtable_timing::data::Scenario;
use vtable_timing::judge::{Comparison, CoreState, Lack, Margin, Summary, margin};

use super::call_fate::Fate;
use super::evidence::Evidence;
use crate::suite::data::{Case, Design, Study, Variant};

/// A difference in memory is worth a mention if one design takes this many times as much as the other.
// RENAME: NOTABLE_MEMORY_RATIO
pub const MUCH_MEMORY: f64 = 1.5;

/// Two designs for one variant of a study. Each ratio is `design` divided by `baseline`.
#[derive(Clone, Copy)]
// RENAME: DesignPair
pub struct Duel {
    pub variant: Variant,
    pub design: Design,
    pub baseline: Design,
}

/// The two rivals that stand for a pair of designs at one size, as one compiler command built them.
#[derive(Clone, Copy)]
// RENAME: RivalPair
pub struct Bout<'a> {
    // RENAME: designs
    pub duel: Duel,
    /// The summary of the scenario in which both rivals ran.
    // RENAME: summary
    pub step: &'a Summary<'a>,
    /// The number of items in a pass.
    pub size: u64,
    /// The rivals' names in that scenario, with the baseline last.
    names: [&'a str; 2],
    /// The rivals' builds, counts and heap sizes, in the same order.
    // RENAME: results
    pub entries: [&'a Entry; 2],
    /// The end of both rivals' names, which tells builds apart. It is empty if each design has only one build.
    // RENAME: build_suffix
    pub build: &'a str,
}

/// How a pair of designs compared in one build, over all sizes.
///
/// Its figures are rounded as the report prints them, so two results are equal if they would read the same.
#[derive(PartialEq, Debug)]
// RENAME: PairResult
pub struct Account {
    /// The first design's speed at each size that has trusted times, with that size and the state of the core.
    // RENAME: speeds
    pub standings: Vec<(Standing, u64, CoreState)>,
    /// A finding that isn't about time, from the smallest of those sizes.
    // RENAME: side_finding
    pub aside: Option<Aside>,
}

/// Whether the first design is faster or slower than the second and, if it is clearly one of those, by how much.
#[derive(Clone, Copy, PartialEq, Debug)]
// RENAME: RelativeSpeed
pub struct Standing {
    pub verdict: Speed,
    pub margin: Option<Margin>,
}

/// Something other than time that is worth saying about a pair of designs.
#[derive(PartialEq, Debug)]
// RENAME: SideFinding
pub enum Aside {
    /// What the compiler made of each design's dynamic call.
    // RENAME: CallFates
    Fates([Fate; 2]),
    /// The ratio of the designs' heap sizes, which is far from 1.
    // RENAME: MemoryRatio
    Memory(f64),
}

impl Duel {
    pub const fn new(variant: Variant, design: Design, baseline: Design) -> Self {
        Self { variant, design, baseline }
    }

    /// Returns the rivals for each size and each build. There is at least one pair, or else a reason that there is
    /// none.
    // RENAME: rival_pairs
    pub fn bouts<'a>(self, evidence: &'a Evidence) -> Result<Vec<Bout<'a>>, Lack> {
        let mut steps = evidence.raced();
        steps.retain(|step| Case::Study(self.variant).includes(step.scenario));
        let Some(smallest) = steps.first() else {
            return Err(Lack::Unrun(self.variant.to_string()));
        };

        let pairs = steps.iter().flat_map(|&step| self.rival_pairs_at(step)).collect_vec();
        if pairs.is_empty() {
            return Err(self.reason_for_no_pair(smallest.scenario));
        }
        Ok(pairs)
    }

    /// Matches each build of the first design at one size with the same build of the baseline.
    fn rival_pairs_at(self, step: Raced<'_>) -> Vec<Bout<'_>> {
        let Self { design, baseline, .. } = self;
        let mut pairs = Vec::new();
        for (name, result) in step.heat.entries() {
            let Some(build_suffix) = design.build_of(name) else { continue };
            let same_build =
                step.heat.entries().find(|(other, _)| baseline.build_of(other) == Some(build_suffix));
            let Some((baseline_name, baseline_result)) = same_build else { continue };

            pairs.push(Bout {
                duel: self,
                step: step.summary,
                size: step.heat.size,
                names: [name, baseline_name],
                entries: [result, baseline_result],
                build: build_suffix,
            });
        }
        pairs
    }

    /// Returns the most specific reason that a scenario doesn't have both designs from one build.
    fn reason_for_no_pair(self, scenario: &Scenario) -> Lack {
        let Self { variant, design, baseline } = self;

        let is_either_design =
            |name: &str| design.build_of(name).is_some() || baseline.build_of(name).is_some();
        if let Some(skipped) = scenario.skipped.iter().find(|skipped| is_either_design(&skipped.name)) {
            return Lack::Stated(skipped.reason.clone());
        }
        if let Some(timing) = &scenario.timing
            && let Err(reason) = timing.get()
        {
            return Lack::Stated(reason);
        }
        Lack::Unmet { rivals: [design.to_string(), baseline.to_string()], scenario: variant.to_string() }
    }

    /// Returns the result of each build that has trusted times, after the build's suffix.
    ///
    /// If every build has the same result, it is returned once, with an empty suffix.
    // RENAME: results_by_build
    pub fn accounts<'a>(self, evidence: &'a Evidence) -> Vec<(&'a str, Account)> {
        let pairs = self.bouts(evidence).unwrap_or_default();
        let build_suffixes = pairs.iter().map(|pair| pair.build).unique().collect_vec();

        let mut results = Vec::new();
        for &build_suffix in &build_suffixes {
            let pairs_of_build = pairs.iter().filter(|pair| pair.build == build_suffix);
            if let Some(result) = Account::of(pairs_of_build) {
                results.push((build_suffix, result));
            }
        }

        let every_build_has_a_result = results.len() == build_suffixes.len();
        if every_build_has_a_result && results.iter().map(|(_, result)| result).all_equal() {
            return results.into_iter().take(1).map(|(_, result)| ("", result)).collect();
        }
        results
    }
}

impl Account {
    /// Sums up the pairs of one build, which are in order of size. Returns `None` if none of them has trusted times.
    fn of<'a>(pairs: impl Iterator<Item = &'a Bout<'a>>) -> Option<Self> {
        let timed = pairs.filter_map(|pair| Some((pair, pair.trusted()?))).collect_vec();
        let (smallest, _) = timed.first()?;

        let mut speeds = Vec::new();
        for (pair, comparison) in &timed {
            let winning_margin = comparison.speed.has_a_winner().then(|| margin(comparison.ratio));
            // The report says only whether the core was shared, so finer states mustn't make two results differ.
            let core = if comparison.core.is_shared() { CoreState::Shared } else { CoreState::Own };
            speeds.push((Standing { verdict: comparison.speed, margin: winning_margin }, pair.size, core));
        }
        Some(Self { standings: speeds, aside: smallest.side_finding() })
    }
}

impl Bout<'_> {
    /// Returns the ratio of the rivals' times.
    pub fn compare(&self) -> Result<Comparison, Lack> {
        let [name, baseline] = self.names;
        self.step.compare(name, baseline)
    }

    /// Returns the ratio of the rivals' times, unless they are untimed or a failed self-check puts the timer in doubt.
    // RENAME: trusted_comparison
    pub fn trusted(&self) -> Option<Comparison> {
        if self.step.doubt.is_some() {
            return None;
        }
        self.compare().ok()
    }

    /// Returns the ratio of the rivals' heap sizes. A baseline with an empty heap counts as having one byte.
    // RENAME: memory_ratio
    pub fn memory(&self) -> Result<f64, Lack> {
        let [rival, baseline] = self.entries;
        let bytes = *rival.heap_bytes.get()?;
        let baseline_bytes = *baseline.heap_bytes.get()?;
        Ok(bytes as f64 / baseline_bytes.max(1) as f64)
    }

    /// Returns how many indirect calls each rival makes for an item.
    pub fn indirect_calls(&self) -> Result<[f64; 2], Lack> {
        let [rival, baseline] = self.entries;
        Ok([rival.indirect_calls(self.size)?, baseline.indirect_calls(self.size)?])
    }

    /// Returns what the compiler made of each rival's dynamic call.
    pub fn call_fates(&self) -> Result<[Fate; 2], Lack> {
        let [rival, baseline] = self.entries;
        Ok([Fate::of(rival, self.size)?, Fate::of(baseline, self.size)?])
    }

    /// Returns the fates of the calls if a reader needs them to understand the times.
    pub fn relevant_call_fates(&self) -> Option<[Fate; 2]> {
        let is_relevant = match self.duel.variant.study() {
            // The fates are this study's question.
            Study::Devirtualise => true,
            // These programs never had a dynamic call for the compiler to remove.
            Study::Errors => false,
            // If the compiler has left neither design a call to pay for, the times aren't about dispatch.
            _ => self.indirect_calls().is_ok_and(|calls| calls.iter().all(|&per_item| per_item < RARE_CALLS)),
        };
        if is_relevant { self.call_fates().ok() } else { None }
    }

    fn side_finding(&self) -> Option<Aside> {
        if let Some(fates) = self.relevant_call_fates() {
            return Some(Aside::Fates(fates));
        }

        // The report gives a large ratio to one decimal, and a small one as a whole percentage.
        let ratio = self.memory().ok()?;
        if ratio >= MUCH_MEMORY {
            Some(Aside::Memory(rounded(ratio, 1)))
        } else if ratio < MUCH_MEMORY.recip() {
            Some(Aside::Memory(rounded(ratio, 2)))
        } else {
            None
        }
    }
}
