//! Works out what changed between two runs.
//!
//! A time belongs to its machine and its moment, so two runs' times say little about the code. Only *ratios* are
//! judged: a rival's time over that of its scenario's baseline, both from within one run. The CPU times that `profile`
//! has sampled, the calls that it has counted, and the amounts that `weigh` has found are only paired up to be shown.
//!
//! The full suite also gives a verdict on each of its *claims*, which are statements about dynamic dispatch. Those
//! verdicts are paired up too.
//!
//! Throughout, an array of two holds the first run's value and then the second's.

mod compared_run;

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;
use vtable_stats::{Interval, Verdict};
use vtable_timing::judge::{Comparison, ScenarioSummary};

pub use compared_run::*;

/// A ratio drifts by up to this factor from one run to the next, even on one machine.
const MAX_DRIFT: f64 = 1.05;

/// Everything that two runs have in common, paired up.
pub struct RunChanges<'a> {
    pub shared_scenario_count: usize,
    /// The number of scenarios that each run has and the other hasn't.
    pub unshared_scenario_counts: [usize; 2],
    /// The flags that differ: first those of the whole runs, and then those of each shared scenario.
    pub flags: Vec<FlagChange<'a>>,
    /// The id and the two verdicts of each claim that both runs measured, whether or not the verdict changed.
    pub claims: Vec<(&'static str, [Verdict; 2])>,
    pub ratios: Vec<RatioChange<'a>>,
    /// Whether each run's timer failed its self-check, and so left some shared scenario without a verdict.
    pub has_failed_selfcheck: [bool; 2],
    /// The whole CPU time of each run in milliseconds, if both were sampled.
    pub cpu_ms: Option<[f64; 2]>,
    /// The parts of the sampled CPU time, by group, and with each group's longest first.
    pub times: Vec<TimeChange>,
    /// If both commands were counted, their totals, and then the parts that changed, with the largest change first.
    pub counts: Vec<CountChange>,
    /// The weighed totals, and then the amounts of single types that changed. Those are ordered by measure, with each
    /// measure's largest change first.
    pub amounts: Vec<AmountChange<'a>>,
}

/// A flag that has different values in the two runs.
pub struct FlagChange<'a> {
    /// The scenario whose workload the flag describes, or `None` for a flag of the whole run.
    pub scenario: Option<&'a str>,
    pub flag: &'static str,
    pub values: [String; 2],
}

/// A ratio of times that both runs measured.
pub struct RatioChange<'a> {
    pub scenario: &'a str,
    /// The rival whose time is the numerator.
    pub rival: &'a str,
    /// The rival whose time is the denominator.
    pub baseline: &'a str,
    pub runs: [Comparison; 2],
    /// Whether the ratio differs by more than 5%, and by more than the two confidence intervals and a busy SMT sibling
    /// can explain. It is `None` if either run's timer failed its self-check.
    pub moved: Option<bool>,
}

impl RatioChange<'_> {
    /// Returns the larger of the two estimates over the smaller.
    pub fn change_factor(&self) -> f64 {
        let [first, second] = self.runs.map(|run| run.ratio.value);
        first.max(second) / first.min(second)
    }
}

/// A part of a sampled command's CPU time, such as the time at one call site, in both runs.
pub struct TimeChange {
    /// The kind of part, such as "site".
    pub group: &'static str,
    /// The part's name in the first run that has it.
    pub name: String,
    /// The time in milliseconds, which is `None` for a run that doesn't list the part.
    pub ms: [Option<Interval>; 2],
}

impl TimeChange {
    fn longer_ms(&self) -> f64 {
        self.ms.iter().flatten().map(|ms| ms.value).fold(0.0, f64::max)
    }
}

/// A count from two counted commands.
pub struct CountChange {
    /// The kind of part, such as "function".
    pub group: &'static str,
    pub name: String,
    /// A part that a run doesn't have counts as 0 there.
    pub values: [u64; 2],
}

impl CountChange {
    pub fn is_total(&self) -> bool {
        self.group == CountedPart::TOTALS
    }
}

/// A weighed count or size, in both runs.
pub struct AmountChange<'a> {
    /// The type that the amount is for, or `None` for a total.
    pub type_name: Option<&'a str>,
    /// The name of the quantity, such as "vtable-bytes".
    pub measure: &'static str,
    /// A type that a run doesn't have counts as 0 there.
    pub values: [u64; 2],
}

impl AmountChange<'_> {
    pub fn is_total(&self) -> bool {
        self.type_name.is_none()
    }

    pub fn absolute_difference(&self) -> u64 {
        self.values[0].abs_diff(self.values[1])
    }
}

impl<'a> RunChanges<'a> {
    pub fn between(runs: &[ComparedRun<'a>; 2]) -> Self {
        let [first, second] = runs;
        let shared_scenarios = shared_scenarios(runs);

        let mut flags = flag_changes(None, &first.flags, &second.flags);
        let mut ratios = Vec::new();
        for &[old, new] in &shared_scenarios {
            let scenario = Some(old.scenario.name.as_str());
            flags.extend(flag_changes(
                scenario,
                &workload_flags(old.scenario),
                &workload_flags(new.scenario),
            ));
            ratios.extend(ratio_changes(old, new));
        }

        let unshared_count =
            |run: &ComparedRun| run.scenario_summaries().len().saturating_sub(shared_scenarios.len());
        let has_failed_selfcheck =
            |run: usize| shared_scenarios.iter().any(|pair| pair[run].selfcheck_failure.is_some());
        Self {
            shared_scenario_count: shared_scenarios.len(),
            unshared_scenario_counts: [first, second].map(unshared_count),
            flags,
            claims: shared_claims(runs),
            ratios,
            has_failed_selfcheck: [0, 1].map(has_failed_selfcheck),
            cpu_ms: first.cpu_ms.zip(second.cpu_ms).map(<[f64; 2]>::from),
            times: time_changes(runs),
            counts: count_changes(runs),
            amounts: amount_changes(runs),
        }
    }

    /// Returns the claims whose verdict changed.
    pub fn changed_verdicts(&self) -> impl Iterator<Item = &(&'static str, [Verdict; 2])> {
        self.claims.iter().filter(|(_, [old, new])| old != new)
    }

    pub fn has_change_to_or_from_inconclusive(&self) -> bool {
        self.changed_verdicts().any(|(_, verdicts)| verdicts.contains(&Verdict::Inconclusive))
    }
}

/// Pairs up the scenarios that both runs have.
///
/// The full suite scales a scenario to each machine's caches, and it remains the same scenario, so its name is enough.
/// If the user chose the workloads, as with `measure`, those have to be equal too.
fn shared_scenarios<'a>([first, second]: &[ComparedRun<'a>; 2]) -> Vec<[&'a ScenarioSummary<'a>; 2]> {
    let workloads_must_match = first.is_custom || second.is_custom;
    let workload =
        |summary: &ScenarioSummary| summary.scenario.workload.map(|workload| workload.normalised());

    let mut pairs = Vec::new();
    for old in first.scenario_summaries() {
        let namesake = second.scenario_summaries().iter().find(|new| new.scenario.name == old.scenario.name);
        if let Some(new) = namesake
            && (!workloads_must_match || workload(old) == workload(new))
        {
            pairs.push([old, new]);
        }
    }
    pairs
}

/// Pairs up the verdicts of the claims that both runs measured. Every run that has claims lists the same ones, in the
/// same order.
fn shared_claims([first, second]: &[ComparedRun; 2]) -> Vec<(&'static str, [Verdict; 2])> {
    let mut claims = Vec::new();
    for (&(id, old), &(_, new)) in first.verdicts.iter().zip(&second.verdicts) {
        if old != Verdict::Unmeasured && new != Verdict::Unmeasured {
            claims.push((id, [old, new]));
        }
    }
    claims
}

/// Returns the flags that both runs have, with different values.
fn flag_changes<'a>(
    scenario: Option<&'a str>,
    first: &FlagValues,
    second: &FlagValues,
) -> Vec<FlagChange<'a>> {
    // A handle is a pointer through which the timed loop calls an object, and by default each object has one. A change
    // in `--handles` then only repeats that in `--objects`.
    let has_one_handle_per_object = |flags| flag_value(flags, "--handles") == flag_value(flags, "--objects");
    let handles_follow_objects = has_one_handle_per_object(first) && has_one_handle_per_object(second);

    let mut changes = Vec::new();
    for &(flag, ref old) in first {
        if flag == "--handles" && handles_follow_objects {
            continue;
        }
        if let Some(new) = flag_value(second, flag)
            && new != old
        {
            changes.push(FlagChange { scenario, flag, values: [old.clone(), new.into()] });
        }
    }
    changes
}

fn flag_value<'a>(flags: &'a FlagValues, wanted: &str) -> Option<&'a str> {
    let (_, value) = flags.iter().find(|(flag, _)| *flag == wanted)?;
    Some(value)
}

/// Judges each ratio of one scenario that both runs timed. The first run's baseline serves for both.
fn ratio_changes<'a>(first: &'a ScenarioSummary, second: &'a ScenarioSummary) -> Vec<RatioChange<'a>> {
    let scenario = &first.scenario.name;
    let baseline = &first.scenario.baseline;
    let can_be_judged = first.selfcheck_failure.is_none() && second.selfcheck_failure.is_none();

    let mut changes = Vec::new();
    for (rival, old) in first.comparisons() {
        let Ok(new) = second.compare(rival, baseline) else {
            continue;
        };
        let mut change = RatioChange { scenario, rival, baseline, runs: [old, new], moved: None };
        if can_be_judged {
            change.moved = Some(old.is_apart_from(&new) && change.change_factor() > MAX_DRIFT);
        }
        changes.push(change);
    }
    changes
}

/// Pairs up the parts of the sampled CPU time by their keys, which unlike their names have no line numbers. Parts of
/// one run that have the same key are added together.
fn time_changes(runs: &[ComparedRun; 2]) -> Vec<TimeChange> {
    let mut by_key = IndexMap::new();
    for (run_index, run) in runs.iter().enumerate() {
        for time in &run.times {
            let change = by_key.entry((time.group, &time.key)).or_insert_with(|| TimeChange {
                group: time.group,
                name: time.name.clone(),
                ms: [None; 2],
            });
            let sum = match change.ms[run_index] {
                Some(earlier) => earlier.add_independent(time.ms),
                None => time.ms,
            };
            change.ms[run_index] = Some(sum);
        }
    }

    let mut changes = by_key.into_values().collect_vec();
    changes.sort_by(|a, b| a.group.cmp(b.group).then(b.longer_ms().total_cmp(&a.longer_ms())));
    changes
}

/// Pairs up the counts by their names, if both runs have any. Parts of one run with the same name are added together.
fn count_changes(runs: &[ComparedRun; 2]) -> Vec<CountChange> {
    if runs.iter().any(|run| run.counts.is_empty()) {
        return Vec::new();
    }
    let mut sums = IndexMap::<_, [u64; 2]>::new();
    for (run_index, run) in runs.iter().enumerate() {
        for part in &run.counts {
            let values = sums.entry((part.group, &part.name)).or_default();
            values[run_index] = values[run_index].saturating_add(part.count);
        }
    }

    let changes =
        sums.into_iter().map(|((group, name), values)| CountChange { group, name: name.clone(), values });
    let (totals, mut parts): (Vec<_>, Vec<_>) = changes.partition(CountChange::is_total);
    parts.retain(|part| part.values[0] != part.values[1]);
    parts.sort_by_key(|part| Reverse(part.values[0].abs_diff(part.values[1])));
    totals.into_iter().chain(parts).collect()
}

/// Pairs up the weighed amounts by type and measure. Types of one run that have the same name are added together.
fn amount_changes<'a>(runs: &[ComparedRun<'a>; 2]) -> Vec<AmountChange<'a>> {
    // A measure that only one run took is left out, since it would seem to be 0 in the other.
    let [first_measures, second_measures] =
        runs.each_ref().map(|run| run.amounts.iter().map(|amount| amount.measure).unique().collect_vec());
    let is_in_both_runs = |measure| first_measures.contains(&measure) && second_measures.contains(&measure);

    let mut sums = IndexMap::<_, [u64; 2]>::new();
    for (run_index, run) in runs.iter().enumerate() {
        for amount in run.amounts.iter().filter(|amount| is_in_both_runs(amount.measure)) {
            let values = sums.entry((amount.type_name, amount.measure)).or_default();
            values[run_index] = values[run_index].saturating_add(amount.value);
        }
    }

    let mut totals = Vec::new();
    let mut changed_types = Vec::new();
    for ((type_name, measure), values) in sums {
        if type_name.is_none() {
            totals.push(AmountChange { type_name, measure, values });
        } else if values[0] != values[1] {
            changed_types.push(AmountChange { type_name, measure, values });
        }
    }
    changed_types.sort_by_key(|change| (change.measure, Reverse(change.absolute_difference())));
    totals.into_iter().chain(changed_types).collect()
}
