use vtable_timer::{Cores, Counter, Job, Patience};

use crate::built::RACE_DRIVER;
use itertools::Itertools;
use std::time::Duration;
use vtable_race::collect::{Request, Source, Terms, recipes};
use vtable_system::{Progress, scratch};
use vtable_timing::data::Metric;
use vtable_timing::schedule::Contest;

#[test]
fn a_software_event_is_counted_in_the_rivals_process() {
    if let Err(error) = Counter::open(Metric::Ns, 0) {
        return crate::skip::skip(format!("no counter can be opened: {error}"));
    }
    let sources =
        [Source::find(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rivals/words.c").as_ref()).unwrap()];
    let terms =
        Terms { links: 1, longest_simulated: Duration::ZERO, longest_traced: Duration::ZERO, ..Terms::RACE };
    let timeout = Duration::from_secs(60);
    let race = Request {
        recipes: recipes(&sources, &[], false),
        sizes: vec![100],
        timeout,
        seed: 1,
        terms,
        driver: RACE_DRIVER,
    };
    let (folder, machine) = (scratch::folder().unwrap(), vtable_system::machine());
    let contest =
        race.prepare(folder.path(), &machine, &Progress::hidden()).unwrap().heats.remove(0).plan.contest;
    let job = Job {
        tasks: Vec::new(),
        events: vec![Metric::Ns; 2],
        rounds: 2,
        seed: 1,
        cores: Cores { cpus: Vec::new(), one_thread: true, known_width: None, free_pace: None },
        patience: Patience::Share(1.0),
        rhythm: contest.rhythm(&machine),
        last_cache_bytes: 1 << 20,
        tick_nanos: 1,
    };
    let counted = (0..4).flat_map(|link| contest.time(link, job.clone()).unwrap().processes.concat());
    let counts = counted.flat_map(|process| process.rivals[0].events.concat()).flatten().collect_vec();
    assert!(!counts.is_empty() && !counts.contains(&0));
}
