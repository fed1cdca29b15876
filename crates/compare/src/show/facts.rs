//! Finds what differs between two runs' machines, builds and command lines.

use std::collections::HashSet;

use itertools::Itertools;
use vtable_report::{RunDescription, RunFact};

/// A fact, such as the processor, that has different values in the two runs.
pub struct FactDifference {
    pub title: String,
    pub first: String,
    pub second: String,
}

pub fn fact_differences(runs: &[RunDescription; 2]) -> Vec<FactDifference> {
    let [first_facts, second_facts] = runs.each_ref().map(RunDescription::comparable_facts);
    let facts_of_either = first_facts.iter().chain(&second_facts).unique_by(|fact| &fact.title);

    let mut differences = Vec::new();
    for RunFact { title, is_list_of_flags, .. } in facts_of_either {
        let first = value_of(&first_facts, title);
        let second = value_of(&second_facts, title);
        if first == second {
            continue;
        }

        // Two compilers' flags are long and mostly alike, so each run shows only those that the other lacks.
        let shown = |own: &str, other| if *is_list_of_flags { flags_only_in(own, other) } else { own.into() };
        differences.push(FactDifference {
            title: title.clone(),
            first: shown(first, second),
            second: shown(second, first),
        });
    }
    differences
}

fn value_of<'a>(facts: &'a [RunFact], wanted_title: &str) -> &'a str {
    match facts.iter().find(|fact| fact.title == wanted_title) {
        Some(fact) => &fact.value,
        None => "none",
    }
}

/// Returns the flags that are in `own` and not in `other`.
fn flags_only_in(own: &str, other: &str) -> String {
    let other_flags: HashSet<_> = other.split(' ').collect();
    let own_flags = own.split(' ').filter(|flag| !other_flags.contains(flag)).join(" ");
    if own_flags.is_empty() { "no others".into() } else { own_flags }
}
