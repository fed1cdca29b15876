//! What the tables of some scenarios lack and why, and how to read the rest. Each note is given once.

use itertools::Itertools;

use super::sweep::wherever;
use vtable_stats::listed;
use vtable_timing::data::{C_DIRECT, Method, Mix, Rival, Workload};
use vtable_timing::judge::Summary;
use vtable_timing::show::omissions;

pub const SHARED_DEFAULTS: &str = "With a default method, more than the layout differs. The types of c-embedded and \
    cpp-virtual share one default, which dispatches again. Those of rust-thin and of the fat pointers each \
    have their own, which doesn't.";

const LEFT_OUT: &str = "The Logger leaves out much of what decides between an enum and dynamic dispatch: its types are \
    all one size, its methods are one line and never recurse, and no loop is unrolled or vectorised. For real programs, run \
    \"vtable-bench study shapes\" and \"vtable-bench study interpreter\".";

const SORTED_OBJECTS: &str = "A sorted mix also allocates the objects one type after another. Sorting only the pointers \
    leaves the objects where they were, and can be slower than not sorting: run \"vtable-bench study shapes\".";

const ONE_TARGET: &str =
    "A direct call has one target, so c-direct makes as many calls on as many objects, all of one type.";

pub fn of(steps: &[&Summary]) -> Vec<String> {
    let storage = storage(steps);
    let left_out = (!storage.is_empty()).then(|| LEFT_OUT.into());
    let any = |is: fn(Workload) -> bool| steps.iter().any(|step| step.scenario.workload.is_some_and(is));
    let has_floor_beside_types = steps.iter().any(|step| {
        step.rival(C_DIRECT).is_ok() && step.scenario.workload.is_some_and(|workload| workload.types > 1)
    });
    omissions(steps)
        .into_iter()
        .chain(has_floor_beside_types.then(|| ONE_TARGET.into()))
        .chain(any(|workload| workload.method == Method::Info).then(|| SHARED_DEFAULTS.into()))
        .chain(
            any(|workload| workload.mix == Mix::Sorted && workload.types > 1).then(|| SORTED_OBJECTS.into()),
        )
        .chain(storage)
        .chain(larger_sets(steps))
        .chain(left_out)
        .collect()
}

/// How the alternatives to dynamic dispatch hold their objects. Where that changes, the steps are named.
fn storage(steps: &[&Summary]) -> Vec<String> {
    let rivals = steps.iter().flat_map(|step| &step.scenario.rivals);
    let sentence = |note: &String| {
        let has_it = |rival: &&Rival| rival.note.as_ref() == Some(note);
        let names = rivals.clone().filter(has_it).map(|rival| &rival.name).unique().collect_vec();
        let subject = if names.len() > 1 { format!("Each of {}", listed(&names)) } else { listed(&names) };
        let noted = |step: &Summary| step.scenario.rivals.iter().any(|rival| has_it(&rival));
        let varies = rivals.clone().any(|rival| names.contains(&&rival.name) && !has_it(&rival));
        let place = varies.then(|| format!(" That is {}.", wherever(steps, |step| noted(steps[step]))));
        format!("{subject} {note}.{}", place.unwrap_or_default())
    };
    rivals.clone().filter_map(|rival| rival.note.as_ref()).unique().map(sentence).collect()
}

/// Closed sets are compiled in a few sizes.
fn larger_sets(steps: &[&Summary]) -> Option<String> {
    let sets = steps.iter().filter_map(|step| {
        let (used, rivals) = (step.scenario.workload?.types, step.scenario.rivals.iter());
        Some((rivals.filter_map(|rival| rival.set_types).max().filter(|&all| all > used)?, used))
    });
    let sets = sets.sorted().dedup().collect_vec();
    let sets = sets.chunk_by(|a, b| a.0 == b.0).map(|alike| {
        format!(
            "{} types, of which the workload uses {}",
            alike[0].0,
            alike.iter().map(|(_, used)| used).join(" or ")
        )
    });
    let sets = sets.collect_vec().join("; or ");
    (!sets.is_empty()).then(|| format!("The enum, variant or switch has {sets}. So it has more to choose from than one written for the workload would."))
}

#[cfg(test)]
mod tests {
    use crate::suite::data::Case;
    use crate::testing::level_run;
    use vtable_timing::data::Mix;

    #[test]
    fn a_note_on_many_steps_is_given_once_with_the_steps_that_it_is_for() {
        let mut run = level_run();
        for (types, set) in [(1, 2), (2, 2), (4, 4), (8, 8), (16, 64), (32, 64), (64, 64)] {
            for rival in &mut run.scenario_mut(&format!("types-random-{types}")).rivals {
                let note = if types == 1 { "is an array" } else { "has pointers" };
                (rival.note, rival.set_types) = (Some(note.into()), Some(set));
            }
        }
        let notes = super::of(&run.evidence().series(Case::Types(Mix::Random)));
        assert_eq!(notes.len(), 4, "{notes:?}");
        assert_eq!(notes[1], "Each of c-embedded and c-fat has pointers. That is from 2 types on.");
        assert!(notes[2].contains(
            "2 types, of which the workload uses 1; or 64 types, of which the workload uses 16 or 32."
        ));
    }
}
