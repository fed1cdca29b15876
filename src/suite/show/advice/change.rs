//! Whether a change to a program pays, in words.

use itertools::Itertools;

use crate::suite::judge::{Duel, Evidence, MUCH_MEMORY, Trial, trials};
use crate::suite::show::point::Point;
use vtable_report::{Cell, Table, address};
use vtable_stats::{Speed, opening};
use vtable_timing::judge::Comparison;
use vtable_timing::show::extent;

/// The subject of a sentence, what it is set against, and the duels whose first designs have made the change.
pub struct Change(pub &'static str, pub &'static str, pub &'static [Duel]);

impl Change {
    /// One that covers every case. `None` without sound times.
    pub fn headline(&self, evidence: &Evidence) -> Option<Point> {
        let Self(change, other, duels) = self;
        let trials = trials(duels, evidence);
        let all = trials.iter().map(|(_, each)| *each).reduce(Comparison::spanning)?;
        let with = |speed| trials.iter().filter(|(_, each)| each.speed == speed).count();
        let cases = match (trials.len(), with(Speed::Faster)) {
            (1, _) => ", in the one case that was tried".into(),
            (cases, wins) if wins == cases => format!(", over {cases} cases"),
            (cases, wins) => format!(": of {cases} cases, it wins {wins} and loses {}", with(Speed::Slower)),
        };
        Some(Point(format!("{change} is"), extent(all).into(), format!(" {}{cases}", all.core.label(other))))
    }

    pub fn cases(&self, evidence: &Evidence) -> Table {
        let has_several_pairs = !self.2.iter().map(|duel| (duel.1, duel.2)).all_equal();
        let mut table = Table::new(["Case", "Time"]);
        trials(self.2, evidence).into_iter().for_each(|trial| table.row(row(trial, has_several_pairs)));
        table
    }
}

fn row((bout, comparison): Trial, names_designs: bool) -> [Cell; 2] {
    let memory = bout.memory().ok().filter(|ratio| *ratio >= MUCH_MEMORY);
    let memory = memory.map(|ratio| format!("in {ratio:.1} times the memory"));
    let text = [comparison.core.label(comparison.in_words())].into_iter().chain(memory).join(", ");
    let designs = names_designs.then(|| bout.words().join(", against "));
    let case = [opening(&bout.step.scenario.setting())].into_iter().chain(designs).join(": ");
    [case.into(), Cell { text, link: Some(address::scenario(&bout.step.scenario.name)) }]
}
