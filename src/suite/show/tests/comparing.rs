//! What `compare` finds between two runs of the main job.

use vtable_compare::judge::Changes;
use vtable_compare::show::Findings;
use vtable_timing::data::CORE;

use crate::testing::{MadeRun, level_run};

/// The claims whose verdict changed, the rivals whose ratio moved, and the unshared scenarios.
fn changes_after(change: impl Fn(&mut MadeRun)) -> (Vec<&'static str>, Vec<String>, [usize; 2]) {
    let (old, mut new) = (level_run(), level_run());
    change(&mut new);
    let runs = [old.findings(), new.findings()];
    let changes = Changes::between(&runs.each_ref().map(Findings::side));
    let moved =
        changes.ratios.iter().filter(|ratio| ratio.moved == Some(true)).map(|ratio| ratio.name.into());
    (changes.verdicts().map(|(id, _)| *id).collect(), moved.collect(), changes.unshared)
}

#[test]
fn a_ratio_moves_only_beyond_five_percent() {
    assert_eq!(changes_after(|run| run.time("printing", &[("c-embedded", 10.4)])), (vec![], vec![], [0, 0]));
    assert_eq!(
        changes_after(|run| run.time("printing", &[("c-embedded", 10.7)])),
        (vec!["dispatch-lost-in-real-work"], vec!["c-embedded".into()], [0, 0])
    );
}

#[test]
fn a_slower_machine_and_a_missing_scenario_change_nothing() {
    let slower = |run: &mut MadeRun| run.time("printing", &CORE.map(|name| (name, 30.0)));
    assert_eq!(changes_after(slower), (vec![], vec![], [0, 0]));
    let shorter = |run: &mut MadeRun| run.scenarios.retain(|scenario| scenario.name != "printing");
    assert_eq!(changes_after(shorter), (vec![], vec![], [1, 0]));
}
