//! What `compare` finds between two runs of the main job.

use vtable_compare::judge::Changes;
use vtable_compare::show::Findings;
use vtable_timing::data::CORE;

use crate::testing::{MadeRun, level_run};

/// The default is that nothing differs.
#[derive(Default, PartialEq, Debug)]
struct FoundDifferences {
    claims_with_new_verdict: Vec<&'static str>,
    rivals_whose_ratio_moved: Vec<String>,
    /// How many scenarios only the old run has, and how many only the new one.
    unshared_scenarios: [usize; 2],
}

/// Compares a run of equal times with a copy to which `change` has been made.
fn differences_after(change: impl Fn(&mut MadeRun)) -> FoundDifferences {
    let old = level_run();
    let mut new = level_run();
    change(&mut new);

    let reports = [old.findings(), new.findings()];
    let changes = Changes::between(&reports.each_ref().map(Findings::side));
    let moved = changes.ratios.iter().filter(|ratio| ratio.moved == Some(true));
    FoundDifferences {
        claims_with_new_verdict: changes.verdicts().map(|(id, _)| *id).collect(),
        rivals_whose_ratio_moved: moved.map(|ratio| ratio.name.into()).collect(),
        unshared_scenarios: changes.unshared,
    }
}

#[test]
fn a_ratio_moves_only_beyond_five_percent() {
    let four_percent = differences_after(|run| run.time("printing", &[("c-embedded", 10.4)]));
    assert_eq!(four_percent, FoundDifferences::default());

    let seven_percent = differences_after(|run| run.time("printing", &[("c-embedded", 10.7)]));
    assert_eq!(seven_percent.claims_with_new_verdict, ["dispatch-lost-in-real-work"]);
    assert_eq!(seven_percent.rivals_whose_ratio_moved, ["c-embedded"]);
    assert_eq!(seven_percent.unshared_scenarios, [0, 0]);
}

#[test]
fn a_slower_machine_changes_nothing() {
    let differences = differences_after(|run| run.time("printing", &CORE.map(|name| (name, 30.0))));
    assert_eq!(differences, FoundDifferences::default());
}

#[test]
fn a_missing_scenario_is_counted_and_changes_nothing_else() {
    let differences = differences_after(|run| run.scenarios.retain(|scenario| scenario.name != "printing"));
    assert_eq!(differences, FoundDifferences { unshared_scenarios: [1, 0], ..FoundDifferences::default() });
}
