//! The JSON that `compare --json` prints. Users' scripts read it, so the names of these fields must not change.
//!
//! Every key is always present. A list is empty, and a value is `null`, where it doesn't apply to the runs. The keys
//! `first` and `second` hold the two runs' values of one thing.

use serde::Serialize;
use vtable_report::RunDescription;
use vtable_stats::{Interval, Verdict};
use vtable_timing::judge::{Comparison, CoreState};

use super::SideBySide;
use super::facts::{FactDifference, fact_differences};
use crate::judge::{AmountChange, CountChange, RatioChange, TimeChange};

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct SideBySideJson<'a> {
    /// The paragraph that sums up the comparison.
    conclusion: String,
    /// A sentence for each way in which the runs weren't asked for the same thing.
    notes: Vec<String>,
    /// The first run, and then the second.
    runs: [ComparedRunJson<'a>; 2],
    /// The facts that differ between the machines, the builds and the command lines.
    differences: Vec<FactDifferenceJson>,
    /// The ratios of times that both runs measured.
    comparisons: Vec<RatioChangeJson<'a>>,
    /// The claims that both runs measured, whether or not their verdicts changed.
    claims: Vec<VerdictPairJson>,
    /// The whole CPU time of each run in milliseconds, if both were sampled.
    cpu_ms: Option<[f64; 2]>,
    /// The parts of that CPU time.
    times: Vec<TimeChangeJson<'a>>,
    /// The totals of two counted commands, and the counts of each function that changed.
    counts: Vec<CountChangeJson<'a>>,
    /// The totals of two weighed programs, and the amounts of each type that changed.
    weights: Vec<AmountChangeJson<'a>>,
}

impl<'a> SideBySideJson<'a> {
    pub fn new(comparison: &'a SideBySide) -> Self {
        let changes = &comparison.changes;
        let are_both_sampled = changes.cpu_ms.is_some();
        let times = if are_both_sampled { changes.times.as_slice() } else { &[] };

        Self {
            conclusion: comparison.conclusion(),
            notes: comparison.notes_on_settings(),
            runs: comparison.runs.each_ref().map(ComparedRunJson::new),
            differences: fact_differences(&comparison.runs)
                .into_iter()
                .map(FactDifferenceJson::new)
                .collect(),
            comparisons: changes.ratios.iter().map(RatioChangeJson::new).collect(),
            claims: changes.claims.iter().map(|&(id, verdicts)| VerdictPairJson::new(id, verdicts)).collect(),
            cpu_ms: changes.cpu_ms,
            times: times.iter().map(TimeChangeJson::new).collect(),
            counts: changes.counts.iter().map(CountChangeJson::new).collect(),
            weights: changes.amounts.iter().map(AmountChangeJson::new).collect(),
        }
    }
}

#[derive(Serialize)]
struct ComparedRunJson<'a> {
    /// The command line that reproduces the run, if its record stores one.
    command: Option<&'a str>,
    /// The warnings that the run's own report gives.
    warnings: &'a [String],
}

impl<'a> ComparedRunJson<'a> {
    fn new(run: &'a RunDescription) -> Self {
        Self { command: run.context.command, warnings: &run.warnings }
    }
}

#[derive(Serialize)]
struct FactDifferenceJson {
    /// The title of the fact, such as "Processor".
    what: String,
    first: String,
    second: String,
}

impl FactDifferenceJson {
    fn new(FactDifference { title, first, second }: FactDifference) -> Self {
        Self { what: title, first, second }
    }
}

#[derive(Serialize)]
struct RatioChangeJson<'a> {
    scenario: &'a str,
    /// The rival whose time is the numerator.
    mechanism: &'a str,
    /// The rival whose time is the denominator.
    baseline: &'a str,
    first: RatioInOneRunJson,
    second: RatioInOneRunJson,
    /// Whether the ratio changed by more than noise explains. It is `null` if a timer failed its self-check.
    moved: Option<bool>,
}

impl<'a> RatioChangeJson<'a> {
    fn new(change: &RatioChange<'a>) -> Self {
        let [first, second] = change.runs.map(RatioInOneRunJson::new);
        Self {
            scenario: change.scenario,
            mechanism: change.rival,
            baseline: change.baseline,
            first,
            second,
            moved: change.moved,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct RatioInOneRunJson {
    /// The rival's time over the baseline's.
    ratio: f64,
    /// The low end of the ratio's 95% confidence interval.
    low: f64,
    /// The high end of that interval.
    high: f64,
    /// The verdict on the rival's speed: `faster`, `same`, `slower` or `inconclusive`.
    verdict: String,
    /// Whether the ratio was timed on a free core. It is `null` if the timer made no core checks.
    own_core: Option<bool>,
}

impl RatioInOneRunJson {
    fn new(comparison: Comparison) -> Self {
        let Interval { value, low, high } = comparison.ratio;
        let own_core = match comparison.core {
            CoreState::Unknown => None,
            known_state => Some(known_state == CoreState::Free),
        };
        Self { ratio: value, low, high, verdict: comparison.speed.to_string(), own_core }
    }
}

#[derive(Serialize)]
struct VerdictPairJson {
    /// The claim's id.
    claim: &'static str,
    first: String,
    second: String,
}

impl VerdictPairJson {
    fn new(claim: &'static str, [first, second]: [Verdict; 2]) -> Self {
        Self { claim, first: first.to_string(), second: second.to_string() }
    }
}

#[derive(Serialize)]
struct TimeChangeJson<'a> {
    /// The kind of part, such as "site".
    group: &'static str,
    /// The name of the part.
    name: &'a str,
    /// The part's time in the first run, or `null` if that run doesn't list it.
    first: Option<SampledTimeJson>,
    /// The same for the second run.
    second: Option<SampledTimeJson>,
}

impl<'a> TimeChangeJson<'a> {
    fn new(change: &'a TimeChange) -> Self {
        let [first, second] = change.ms.map(|ms| ms.map(SampledTimeJson::new));
        Self { group: change.group, name: &change.name, first, second }
    }
}

#[derive(Serialize)]
struct SampledTimeJson {
    /// The CPU time, in milliseconds.
    ms: f64,
    /// The low end of the time's 95% confidence interval, which covers only the sampling error.
    low: f64,
    /// The high end of that interval.
    high: f64,
}

impl SampledTimeJson {
    fn new(Interval { value, low, high }: Interval) -> Self {
        Self { ms: value, low, high }
    }
}

#[derive(Serialize)]
struct CountChangeJson<'a> {
    /// The kind of part: "all" or "function".
    group: &'static str,
    /// What was counted.
    name: &'a str,
    first: u64,
    second: u64,
}

impl<'a> CountChangeJson<'a> {
    fn new(change: &'a CountChange) -> Self {
        let [first, second] = change.values;
        Self { group: change.group, name: &change.name, first, second }
    }
}

#[derive(Serialize)]
struct AmountChangeJson<'a> {
    /// The type that the amount is for, or `null` for a total.
    #[serde(rename = "type")]
    type_name: Option<&'a str>,
    /// The name of the quantity, such as "vtable-bytes".
    measure: &'static str,
    first: u64,
    second: u64,
}

impl<'a> AmountChangeJson<'a> {
    fn new(change: &AmountChange<'a>) -> Self {
        let [first, second] = change.values;
        Self { type_name: change.type_name, measure: change.measure, first, second }
    }
}
