//! Whether a change to a program pays, in words.

use itertools::Itertools;

use crate::core::Speed;
use crate::suite::judge::{Bout, Duel, Evidence, Payoff, payoff};
use crate::timing::judge::Comparison;
use crate::timing::show::relation;

/// The subject of a sentence, and the duels whose first designs have made the change.
pub struct Change(pub &'static str, pub &'static [Duel]);

impl Change {
    pub fn advice(&self, evidence: &Evidence) -> Option<String> {
        let Self(change, duels) = self;
        let Payoff { cases, wins, best, worst: (bout, comparison), memory } = payoff(duels, evidence)?;
        if cases == 1 {
            let said = format!("{change} is {} {}", relation(comparison), bout.duel.2.words());
            return Some(format!(
                "{} {}. No other case was tried.",
                comparison.core.label(said),
                place(&bout)
            ));
        }
        let lead = if comparison.speed == Speed::Slower {
            "It reverses"
        } else {
            "No case clearly reverses it, and it does least"
        };
        let after_best = match best {
            Some((best, _)) if best.step.scenario.name == bout.step.scenario.name => "in the same job".into(),
            Some((best, _)) if best.duel.variant() == bout.duel.variant() => format!("at {}", bout.items()),
            _ => place(&bout),
        };
        let sentences = [
            Some(format!("{change} was clearly faster in {wins} of {cases} cases")),
            best.map(|(bout, comparison)| {
                format!("It gains most {}: {}", place(&bout), told(&bout, comparison))
            }),
            Some(format!("{lead} {after_best}: {}", told(&bout, comparison))),
            memory.map(|(bout, ratio)| format!("It takes {ratio:.1} times the memory {}", place(&bout))),
        ];
        Some(sentences.into_iter().flatten().join(". ") + ".")
    }
}

fn place(bout: &Bout) -> String {
    format!("when {}", bout.step.scenario.setting())
}

fn told(bout: &Bout, comparison: Comparison) -> String {
    let Duel(_, design, other) = bout.duel;
    comparison.core.label(format!("{} is {} {}", design.words(), relation(comparison), other.words()))
}

#[cfg(test)]
mod tests {
    use crate::suite::show::advice;
    use crate::testing::{Made, level_run};

    fn on_enums(run: &Made) -> String {
        let advice = advice::of(&run.evidence());
        advice.into_iter().find(|advice| advice.question.starts_with("An enum")).unwrap().points.concat()
    }

    #[test]
    fn advice_gives_the_best_case_and_the_one_that_reverses_it() {
        let mut run = level_run();
        assert!(on_enums(&run).contains("was clearly faster in 0 of 9 cases. No case clearly reverses it"));
        run.time("shapes-even-1000", &[("rust-enum", 2.0)]);
        run.time("shapes-rare-large-1000", &[("rust-enum", 8.0)]);
        run.time("interpreter-tree-256", &[("rust-enum", 15.0)]);
        run.time("interpreter-tree-2000", &[("rust-enum", 11.0)]);
        let advice = on_enums(&run);
        for part in [
            "an enum was clearly faster in 2 of 9 cases",
            "in random order, at 1,000 shapes: an enum is 5.0 times faster than Box<dyn>",
            "It reverses when walking a tree of 12 kinds of node, at 256 nodes: an enum is 50% slower",
            "times the memory",
        ] {
            assert!(advice.contains(part), "{advice}");
        }
    }
}
