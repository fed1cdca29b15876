//! Which scenarios of the main job a failed self-check puts in doubt.

use vtable_core::Reading;

use crate::testing::{SyntheticRun, run_with_equal_times, set_cycles};

const CACHED: &str = "cached-log";
const UNCACHED: &str = "uncached-log";

/// Returns which of [`CACHED`] and [`UNCACHED`] are in doubt, once `change` has been made to a sound run.
fn doubted_after(change: fn(&mut SyntheticRun)) -> Vec<&'static str> {
    let mut run = run_with_equal_times();
    change(&mut run);

    let evidence = run.evidence();
    [CACHED, UNCACHED]
        .into_iter()
        .filter(|name| evidence.named(name).unwrap().selfcheck_failure.is_some())
        .collect()
}

#[test]
fn a_passed_selfcheck_puts_nothing_in_doubt() {
    assert!(doubted_after(|_| ()).is_empty());
}

#[test]
fn a_selfcheck_that_cannot_be_read_puts_everything_in_doubt() {
    let with_unnamed_rival =
        doubted_after(|run| run.session.selfcheck.as_mut().unwrap().rivals[1].name.clear());
    assert_eq!(with_unnamed_rival, [CACHED, UNCACHED]);

    let when_untimed = doubted_after(|run| {
        run.session.selfcheck.as_mut().unwrap().timing = Some(Reading::Missing("no room".into()));
    });
    assert_eq!(when_untimed, [CACHED, UNCACHED]);

    let when_absent = doubted_after(|run| run.session.selfcheck = None);
    assert_eq!(when_absent, [CACHED, UNCACHED]);
}

#[test]
fn the_uncached_selfcheck_speaks_only_for_what_is_out_of_cache() {
    let when_absent = doubted_after(|run| run.session.uncached_selfcheck = None);
    assert_eq!(when_absent, [UNCACHED]);

    let when_twins_differ =
        doubted_after(|run| set_cycles(run.session.uncached_selfcheck.as_mut().unwrap(), &[("twin", 11.3)]));
    assert_eq!(when_twins_differ, [UNCACHED]);
}
