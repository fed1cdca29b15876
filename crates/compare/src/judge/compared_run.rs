//! The common form in which every kind of run is compared.

use vtable_stats::{Interval, Verdict};
use vtable_timing::data::{Scenario, measure_flags};
use vtable_timing::judge::{RunTimings, ScenarioSummary};

/// Flags of the command line, each with its value, such as `("--objects", "256")`.
pub type FlagValues = Vec<(&'static str, String)>;

/// All that is compared of one run. Each kind of run fills in the fields that apply to it.
#[derive(Default)]
pub struct ComparedRun<'a> {
    /// The run's timed scenarios, if it has any.
    pub timings: Option<&'a RunTimings<'a>>,
    /// The flags that decided which scenarios the run has.
    pub flags: FlagValues,
    /// The id and the verdict of each claim. Every run that has claims lists the same ones, in the same order.
    pub verdicts: Vec<(&'static str, Verdict)>,
    /// Whether the run was made with `--quick`.
    pub is_quick: bool,
    /// Whether the user chose the workloads. Two scenarios of one name may then have nothing else in common.
    pub is_custom: bool,
    /// A sentence that says why the run has little to compare.
    pub note: Option<&'static str>,
    /// The whole CPU time of a sampled command, in milliseconds.
    pub cpu_ms: Option<f64>,
    /// The parts of a sampled command's CPU time.
    pub times: Vec<CpuTimePart>,
    /// The counts of a counted command.
    pub counts: Vec<CountedPart>,
    /// The counts and sizes of a weighed program.
    pub amounts: Vec<WeighedAmount<'a>>,
}

impl<'a> ComparedRun<'a> {
    /// Describes a run that has timings and nothing else.
    pub fn new(timings: &'a RunTimings<'a>, flags: FlagValues) -> Self {
        Self { timings: Some(timings), flags, ..Self::default() }
    }

    pub(super) fn scenario_summaries(&self) -> &'a [ScenarioSummary<'a>] {
        match self.timings {
            Some(timings) => &timings.summaries,
            None => &[],
        }
    }
}

/// A part of a sampled command's CPU time, such as the time at one call site.
pub struct CpuTimePart {
    /// The kind of part, such as "site". The parts of one group are listed together.
    pub group: &'static str,
    /// The name that is shown for the part.
    pub name: String,
    /// The text by which the part is matched with its counterpart in another run. The name can't serve, since it may
    /// have a line number, which an edit would change.
    pub key: String,
    /// The time in milliseconds, with its sampling error.
    pub ms: Interval,
}

/// How often something ran in a counted command, such as the dynamic calls in one function.
pub struct CountedPart {
    /// The kind of part, such as "function". The parts of one group are listed together.
    pub group: &'static str,
    /// The name that is shown, and by which the part is matched with its counterpart in another run.
    pub name: String,
    pub count: u64,
}

impl CountedPart {
    /// The group of the counts that are for the whole command.
    pub const TOTALS: &str = "all";
}

/// One count or size from a weighed program.
pub struct WeighedAmount<'a> {
    /// The name of the type that the amount is for, or `None` for a total of the whole program.
    pub type_name: Option<&'a str>,
    /// The name of the quantity, such as "vtable-bytes".
    pub measure: &'static str,
    pub value: u64,
}

/// Returns the flags of `measure` that describe a scenario's workload. A scenario without a workload has none.
pub fn workload_flags(scenario: &Scenario) -> FlagValues {
    match scenario.workload {
        Some(workload) => measure_flags(&workload.normalised()).into(),
        None => Vec::new(),
    }
}
