//! Whether a change to a program pays, by the studies: where it gains most, and where it reverses.

use itertools::Itertools;

use crate::analysis::study::{Bout, Duel};
use crate::analysis::wording::{opening, relation};
use crate::analysis::{Comparison, Evidence, Speed};
use crate::units::counted;

/// The subject of a sentence, and the duels whose first designs have made the change.
pub struct Change(pub &'static str, pub &'static [Duel]);

impl Change {
    pub fn advice(&self, evidence: &Evidence) -> Option<String> {
        let Self(change, duels) = self;
        let bouts = duels.iter().flat_map(|duel| duel.bouts(evidence)).flatten().collect_vec();
        let cases = bouts.iter().filter_map(|bout| Some((bout, bout.trusted()?)));
        let cases = cases.sorted_by(|a, b| a.1.ratio.value.total_cmp(&b.1.ratio.value)).collect_vec();
        let with = |speed| cases.iter().filter(move |(_, comparison)| comparison.speed == speed);
        let (wins, last) = (with(Speed::Faster).count(), cases.last()?);
        let of_all = counted(cases.len(), "case");
        let tally = match wins {
            0 if cases.len() == 1 => "wasn't clearly faster in the one case tried".into(),
            0 => format!("wasn't clearly faster in any of {of_all}"),
            1 if cases.len() == 1 => "was faster in the one case tried".into(),
            _ if wins == cases.len() => format!("was faster in all {of_all}"),
            _ => format!("was faster in {wins} of {of_all}"),
        };
        let best = with(Speed::Faster).next().map(|case| match cases.len() {
            1 => opening(&told(case)),
            _ => format!("It gains most {}", told(case)),
        });
        // The case that bears the change out least is the one that a reader must check against their own.
        let worst = match with(Speed::Slower).next_back() {
            Some(case) => Some(format!("It reverses {}", told(case))),
            None if cases.len() == 1 => best.is_none().then(|| opening(&told(last))),
            None => {
                let undecided = cases.iter().rfind(|(_, comparison)| comparison.speed != Speed::Faster);
                Some(format!("No case clearly reverses it, but {}", told(undecided.unwrap_or(last))))
            }
        };
        let memory = bouts.iter().filter_map(|bout| Some((bout, bout.memory().ok()?)));
        let memory = memory.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, ratio)| *ratio >= 1.5).map(
            |(bout, ratio)| {
                format!("When {}, it takes {ratio:.1} times the memory", bout.step.scenario.description)
            },
        );
        Some([Some(format!("{change} {tally}")), best, worst, memory].into_iter().flatten().join(". ") + ".")
    }
}

fn told((bout, comparison): &(&Bout, Comparison)) -> String {
    let Duel(_, design, other) = bout.duel;
    let said = format!("{} is {} {}", design.words(), relation(*comparison), other.words());
    format!("when {}, where {}", bout.step.scenario.description, comparison.core.label(said))
}

#[cfg(test)]
mod tests {
    use crate::analysis::Findings;
    use crate::analysis::testing::level_run;
    use crate::record::Record;

    fn on_enums(run: &Record) -> String {
        let advice = Findings::of(run).advice;
        advice.into_iter().find(|advice| advice.question.starts_with("An enum")).unwrap().points.concat()
    }

    #[test]
    fn advice_gives_the_best_case_and_the_one_that_reverses_it() {
        let mut run = level_run();
        assert!(
            on_enums(&run).contains("wasn't clearly faster in any of 9 cases. No case clearly reverses it")
        );
        run.time("shapes-even-1000", &[("rust-enum", 2.0)]);
        run.time("shapes-rare-large-1000", &[("rust-enum", 8.0)]);
        run.time("interpreter-tree-256", &[("rust-enum", 15.0)]);
        run.time("interpreter-tree-2000", &[("rust-enum", 11.0)]);
        let advice = on_enums(&run);
        for part in [
            "an enum was faster in 2 of 9 cases",
            "in random order, at 1,000 shapes, where an enum is 5.0 times faster than Box<dyn>",
            "It reverses when walking a tree of 12 kinds of node, at 256 nodes, where an enum is 50% slower",
            "times the memory",
        ] {
            assert!(advice.contains(part), "{advice}");
        }
    }
}
