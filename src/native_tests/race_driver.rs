//! Tests a race with the real driver, which is the C program that is linked into each rival and times it.

use std::path::Path;
use std::time::Duration;

use vtable_race::collect::{RaceRules, RivalSource, SourceRaceRequest, recipes};
use vtable_system::{Progress, scratch};
use vtable_timer::PerfCounter;
use vtable_timing::data::Metric;
use vtable_timing::schedule::RivalSet;

use super::counters::job_counting;
use crate::built::RACE_DRIVER;

/// Most test machines have no hardware counters, so this counts nanoseconds, which Linux counts in software.
#[test]
fn a_software_event_is_counted_in_the_rivals_process() {
    if let Err(error) = PerfCounter::open(Metric::Ns, 0) {
        return crate::skip::skip(format!("no counter can be opened: {error}"));
    }

    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rivals/words.c");
    let sources = [RivalSource::find(&path).unwrap()];
    let race = SourceRaceRequest {
        recipes: recipes(&sources, &[], false),
        sizes: vec![100],
        timeout: Duration::from_secs(60),
        seed: 1,
        rules: RaceRules {
            link_orders: 1,
            longest_simulated: Duration::ZERO,
            longest_traced: Duration::ZERO,
            ..RaceRules::RACE
        },
        driver: RACE_DRIVER,
    };
    let folder = scratch::folder().unwrap();
    let machine = vtable_system::describe_machine();
    let rival_set =
        race.prepare(folder.path(), &machine, &Progress::hidden()).unwrap().sizes.remove(0).plan.rival_set;

    let job = job_counting(vec![Metric::Ns; 2], Vec::new(), rival_set.batch_kind(&machine));
    let mut counts = Vec::new();
    for link_order in 0..4 {
        for process in rival_set.time_in_fresh_process(link_order, job.clone()).unwrap().processes.concat() {
            counts.extend(process.rivals[0].events.concat().into_iter().flatten());
        }
    }
    assert!(!counts.is_empty());
    assert!(!counts.contains(&0));
}
