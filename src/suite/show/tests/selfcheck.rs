//! Which scenarios of the main job a failed self-check puts in doubt.

use vtable_core::Reading;

use crate::testing::{MadeRun, level_run, set_cycles};

/// Whether a scenario in cache is in doubt, and one out of cache.
fn doubted_after(change: fn(&mut MadeRun)) -> [bool; 2] {
    let mut run = level_run();
    change(&mut run);
    ["cached-log", "uncached-log"].map(|name| run.evidence().named(name).unwrap().doubt.is_some())
}

#[test]
fn a_check_that_cannot_be_read_is_doubt() {
    assert_eq!(doubted_after(|_| ()), [false; 2]);
    assert_eq!(
        doubted_after(|run| run.session.selfcheck.as_mut().unwrap().rivals[1].name.clear()),
        [true; 2]
    );
    assert_eq!(
        doubted_after(
            |run| run.session.selfcheck.as_mut().unwrap().timing = Some(Reading::Missing("no room".into()))
        ),
        [true; 2]
    );
    assert_eq!(doubted_after(|run| run.session.selfcheck = None), [true; 2]);
}

#[test]
fn the_uncached_twins_speak_only_for_what_is_out_of_cache() {
    assert_eq!(doubted_after(|run| run.session.uncached_selfcheck = None), [false, true]);
    assert_eq!(
        doubted_after(|run| set_cycles(run.session.uncached_selfcheck.as_mut().unwrap(), &[("twin", 11.3)])),
        [false, true]
    );
}
