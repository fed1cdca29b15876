//! Words the outcome of `--fail-if-slower`.

use itertools::Itertools;
use vtable_timing::show::describe_time_ratio;

use super::conclusion::place;
use crate::judge::gate::{Gate, GateCase, Unmeasured};

/// The most cases of one kind that are named.
const MAX_NAMED: usize = 8;

impl Gate<'_> {
    /// Returns a sentence for each kind of objection that the gate has, or one that says that it has none.
    pub fn sentences(&self) -> Vec<String> {
        let percent = self.percent;
        let mut sentences = Vec::new();
        if !self.too_slow.is_empty() {
            let cases = list(self.too_slow.iter().map(describe_case));
            sentences.push(format!("A rival is over {percent}% slower than the baseline: {cases}."));
        }
        if !self.unmeasured.is_empty() {
            let reasons = list(self.unmeasured.iter().map(describe_unmeasured));
            sentences.push(format!("Not everything could be measured: {reasons}."));
        }
        if !self.undecided.is_empty() {
            let cases = list(self.undecided.iter().map(describe_case));
            sentences
                .push(format!("The race doesn't show whether a rival is over {percent}% slower: {cases}."));
        }
        if self.is_work_in_doubt {
            sentences.push("The rivals may not be doing the same work.".into());
        }
        if sentences.is_empty() {
            sentences.push(format!("No rival is over {percent}% slower than the baseline."));
        }
        sentences
    }
}

fn list(clauses: impl Iterator<Item = String>) -> String {
    let mut clauses = clauses.unique().collect_vec();
    if clauses.len() > MAX_NAMED {
        let others = clauses.split_off(MAX_NAMED).len();
        clauses.push(format!("and {others} more"));
    }
    clauses.join("; ")
}

fn describe_case(GateCase { scenario, rival, comparison }: &GateCase) -> String {
    describe_time_ratio([rival, &scenario.baseline], *comparison) + &place(scenario)
}

fn describe_unmeasured(unmeasured: &Unmeasured) -> String {
    match unmeasured {
        Unmeasured::NoRival => "there is no rival to compare with the baseline".into(),
        Unmeasured::Timer(failure) => failure.to_string(),
        Unmeasured::Time(reason) => reason.to_string(),
        Unmeasured::Skipped { name, reason } => format!("{name} was skipped, since {reason}"),
    }
}
