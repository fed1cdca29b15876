//! The small print below the tables of some scenarios: which figures they lack and why, and how to read the rest.
//! A note that applies to several of the scenarios is given once.

use itertools::Itertools;
use vtable_stats::join_with_and;
use vtable_timing::data::{C_DIRECT, Method, Mix, Rival};
use vtable_timing::judge::ScenarioSummary;
use vtable_timing::show::omission_notes;

use super::sweep::describe_steps;

pub const SHARED_DEFAULT_NOTE: &str = "With a default method, the mechanisms differ in more than where the vtable \
    pointer is. In c-embedded and cpp-virtual, all types share one copy of the method, which makes a second dynamic \
    call. In rust-thin, and wherever the vtable pointer is in the handle, each type has its own copy, which needs no \
    second one.";

const LOGGER_LIMITS_NOTE: &str = "The Logger, which is the interface timed here, leaves out much of what decides \
    between an enum and dynamic dispatch: its types are all one size, its methods are one line and never recurse, \
    and no loop is unrolled or vectorised. For real programs, run \"vtable-bench study shapes\" and \"vtable-bench \
    study interpreter\".";

const SORTED_MIX_NOTE: &str = "A sorted mix also allocates the objects one type after another. Sorting only \
    the pointers leaves the objects where they were, and can be slower than not sorting: run \"vtable-bench \
    study shapes\".";

const DIRECT_CALL_NOTE: &str =
    "A direct call has one target, so c-direct makes as many calls on as many objects, all of one type.";

/// Returns the notes on `scenarios`, which may be the steps of a sweep.
pub fn notes_on(scenarios: &[&ScenarioSummary]) -> Vec<String> {
    let workloads = scenarios.iter().filter_map(|summary| summary.scenario.workload).collect_vec();

    let mut notes = omission_notes(scenarios);
    if scenarios.iter().any(|summary| has_direct_call_beside_several_types(summary)) {
        notes.push(DIRECT_CALL_NOTE.into());
    }
    if workloads.iter().any(|workload| workload.method == Method::Info) {
        notes.push(SHARED_DEFAULT_NOTE.into());
    }
    if workloads.iter().any(|workload| workload.mix == Mix::Sorted && workload.types > 1) {
        notes.push(SORTED_MIX_NOTE.into());
    }

    // Only the alternatives to dynamic dispatch have a note on how they store their objects.
    let storage_notes = rivals_of(scenarios).filter_map(|rival| rival.note.as_ref()).unique().collect_vec();
    notes.extend(storage_notes.iter().map(|note| storage_sentence(scenarios, note)));
    notes.extend(oversized_sets_note(scenarios));
    if !storage_notes.is_empty() {
        notes.push(LOGGER_LIMITS_NOTE.into());
    }
    notes
}

fn has_direct_call_beside_several_types(summary: &ScenarioSummary) -> bool {
    summary.rival(C_DIRECT).is_ok() && summary.scenario.workload.is_some_and(|workload| workload.types > 1)
}

fn rivals_of<'a>(scenarios: &[&'a ScenarioSummary]) -> impl Iterator<Item = &'a Rival> {
    scenarios.iter().flat_map(|summary| &summary.scenario.rivals)
}

/// Makes a sentence of `note`, which says how some rivals store their objects, with those rivals as its subject. If
/// one of them stores its objects otherwise in some scenario, a second sentence says where the note holds.
fn storage_sentence(scenarios: &[&ScenarioSummary], note: &str) -> String {
    let has_note = |rival: &Rival| rival.note.as_deref() == Some(note);
    let names =
        rivals_of(scenarios).filter(|rival| has_note(rival)).map(|rival| &rival.name).unique().collect_vec();

    let subject =
        if names.len() > 1 { format!("Each of {}", join_with_and(&names)) } else { join_with_and(&names) };
    let mut sentence = format!("{subject} {note}.");

    let has_exceptions = rivals_of(scenarios).any(|rival| names.contains(&&rival.name) && !has_note(rival));
    if has_exceptions {
        let steps = describe_steps(scenarios, |index| scenarios[index].scenario.rivals.iter().any(has_note));
        sentence += &format!(" That is {steps}.");
    }
    sentence
}

/// Says where a closed set of types (an enum, a variant or a switch) has more types than the workload uses. That
/// happens because closed sets are compiled in only a few sizes.
fn oversized_sets_note(scenarios: &[&ScenarioSummary]) -> Option<String> {
    let mut oversized = Vec::new();
    for summary in scenarios {
        let Some(workload) = summary.scenario.workload else { continue };
        let Some(compiled) = summary.scenario.rivals.iter().filter_map(|rival| rival.set_types).max() else {
            continue;
        };
        if compiled > workload.types {
            oversized.push((compiled, workload.types));
        }
    }
    if oversized.is_empty() {
        return None;
    }

    let mut clauses = Vec::new();
    for (compiled, pairs) in &oversized.into_iter().sorted().dedup().chunk_by(|&(compiled, _)| compiled) {
        let used = pairs.map(|(_, used)| used).join(" or ");
        clauses.push(format!("{compiled} types, of which the workload uses {used}"));
    }
    Some(format!(
        "The enum, variant or switch has {}. So it has more to choose from than one written for the workload would.",
        clauses.join("; or ")
    ))
}

#[cfg(test)]
mod tests {
    use vtable_timing::data::Mix;

    use crate::suite::data::ScenarioName;
    use crate::testing::run_with_equal_times;

    #[test]
    fn a_note_on_many_steps_is_given_once_with_the_steps_that_it_is_for() {
        let mut run = run_with_equal_times();
        for (used_types, compiled_types) in [(1, 2), (2, 2), (4, 4), (8, 8), (16, 64), (32, 64), (64, 64)] {
            let note = if used_types == 1 { "is an array" } else { "has pointers" };
            for rival in &mut run.scenario_mut(&format!("types-random-{used_types}")).rivals {
                rival.note = Some(note.into());
                rival.set_types = Some(compiled_types);
            }
        }

        let notes = super::notes_on(&run.evidence().series(ScenarioName::Types(Mix::Random)));
        assert_eq!(notes.len(), 4, "{notes:?}");
        assert_eq!(notes[1], "Each of c-embedded and c-fat has pointers. That is from 2 types on.");
        assert!(notes[2].contains(
            "2 types, of which the workload uses 1; or 64 types, of which the workload uses 16 or 32."
        ));
    }
}
