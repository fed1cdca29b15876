//! Words whether one change to a program's design pays, from the cases in which the studies tried it. A *case* is one
//! pair of designs at one size.

use itertools::Itertools;
use vtable_report::{Table, TableCell, address};
use vtable_stats::{SpeedVerdict, capitalise};
use vtable_timing::judge::Comparison;
use vtable_timing::show::describe_relation;

use crate::suite::judge::{DesignPair, Evidence, NOTABLE_MEMORY_RATIO, RivalPair, timed_pairs};
use crate::suite::show::linked_sentence::LinkedSentence;

/// A change that a reader might make. Its sentence reads "SUBJECT is 20% faster than AGAINST".
pub struct DesignChange {
    pub subject: &'static str,
    pub against: &'static str,
    /// The pairs of designs that try it. In each, the first design has the change, and the second doesn't.
    pub pairs: &'static [DesignPair],
}

impl DesignChange {
    /// Returns one sentence that covers every case, or `None` if no case has times that can be trusted. The figure has
    /// no link yet.
    pub fn summary(&self, evidence: &Evidence) -> Option<LinkedSentence> {
        let comparisons =
            timed_pairs(self.pairs, evidence).into_iter().map(|(_, comparison)| comparison).collect_vec();
        let overall = comparisons.iter().copied().reduce(Comparison::spanning)?;

        let cases = comparisons.len();
        let wins = comparisons.iter().filter(|comparison| comparison.speed == SpeedVerdict::Faster).count();
        let losses = comparisons.iter().filter(|comparison| comparison.speed == SpeedVerdict::Slower).count();
        let score = if cases == 1 {
            ", in the one case that was tried".into()
        } else if wins == cases {
            format!(", over {cases} cases")
        } else {
            format!(": of {cases} cases, it wins {wins} and loses {losses}")
        };

        Some(LinkedSentence {
            before: format!("{} is", self.subject),
            figure: describe_relation(overall).into(),
            after: format!(" {}{score}", overall.core.label(self.against)),
        })
    }

    /// Returns a table with a row for each case.
    pub fn table_of_cases(&self, evidence: &Evidence) -> Table {
        // A row names its designs only if they aren't the same in every row.
        let designs_vary =
            !self.pairs.iter().map(|&DesignPair { design, baseline, .. }| (design, baseline)).all_equal();

        let mut table = Table::new(["Case", "Time"]);
        for (rivals, comparison) in timed_pairs(self.pairs, evidence) {
            let mut case = capitalise(&rivals.summary.scenario.describe_setting());
            if designs_vary {
                case += &format!(": {}", rivals.descriptions().join(", against "));
            }
            table.add_row([case.into(), result_cell(&rivals, comparison)]);
        }
        table
    }
}

/// Words one case's result, as a link to its scenario. Memory is mentioned only if the change takes much more.
fn result_cell(rivals: &RivalPair, comparison: Comparison) -> TableCell {
    let mut text = comparison.core.label(comparison.in_words());
    if let Ok(memory_ratio) = rivals.memory_ratio()
        && memory_ratio >= NOTABLE_MEMORY_RATIO
    {
        text += &format!(", in {memory_ratio:.1} times the memory");
    }
    TableCell { text, link: Some(address::scenario(&rivals.summary.scenario.name)) }
}
