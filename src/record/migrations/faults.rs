//! The figures that earlier releases got wrong, and what becomes of each when its record is opened.
//!
//! A figure gets a caveat, is dropped, or is set aside so that it decides no claim. A *format* is the version number of
//! the record's schema.

use vtable_core::{Machine, Reading};
use vtable_profile::data::counts::CountedProfile;
use vtable_race::data::RaceAtSize;
use vtable_timing::data::{Metric, ProcessSamples, Scenario, SessionRecord, SkippedRival};
use vtable_timing::judge::MemoryLevel;
use vtable_weigh::data::Weighing;

use crate::record::RecordData;

const LOADED_AS_LIBRARIES: &str = "The version that took this run loaded all rivals as libraries into one process, \
    and repeated their passes on one state, which can name the wrong winner. Its figures for memory count only \
    malloc's blocks, and those for code size only the rival's own functions. Take the run again before you cite it.";

const CORE_WAS_NOT_CHECKED: &str = "The version that took this run didn't check whether another thread shared its \
    core, which can move a ratio by a third. Take the run again before you cite its times.";

const CASTS_WERE_NOT_COUNTED: &str = "The version that took this profile counted no casts, and took the calls inside \
    them for the program's own dynamic calls. Take the profile again before you cite or compare it.";

const COUNTS_WERE_NOT_CHECKED: &str = "The version that took this weighing didn't check its counts. It could miss \
    objects in an arena, count dead ones in a pool, and overlook a RefCell or a type's alignment. Weigh the program \
    again before you cite it.";

/// Attaches the warnings that the report of an earlier release's record needs.
///
/// Every record passes through here, whatever its format, because an old one may have been converted and stored again.
pub fn add_caveats(data: &mut RecordData) {
    match data {
        RecordData::Run(run) => {
            explain_unknown_core(&mut run.session);
            warn_of_libraries(&mut run.studies);
        }
        RecordData::Measure(measure) => explain_unknown_core(&mut measure.session),
        RecordData::Study(study) => {
            explain_unknown_core(&mut study.session);
            warn_of_libraries(&mut study.races);
        }
        RecordData::Race(race) => {
            explain_unknown_core(&mut race.session);
            warn_of_libraries(&mut race.sizes);
        }
        RecordData::Profile(profile) => warn_of_uncounted_casts(&mut profile.counts),
        RecordData::Weigh(weighing) => warn_of_unchecked_counts(weighing),
        RecordData::Commands(_) | RecordData::Samples(_) => {}
    }
}

/// Attaches the warning for times that don't say whether their core was shared, as those of format 1 don't. The report
/// shows it only if it meets such a time.
fn explain_unknown_core(session: &mut SessionRecord) {
    session.unknown_core_caveat = Some(CORE_WAS_NOT_CHECKED);
}

/// Attaches a caveat to counts that have a site inside `__dynamic_cast`, as those of formats 4 and 5 can.
fn warn_of_uncounted_casts(counts: &mut CountedProfile) {
    if counts.sites.iter().any(|site| site.function.as_deref() == Some("__dynamic_cast")) {
        counts.caveat = Some(CASTS_WERE_NOT_COUNTED);
    }
}

/// Attaches a caveat to the weighing of a process that has no census of its words, as those of format 5 haven't.
fn warn_of_unchecked_counts(weighing: &mut Weighing) {
    if let Some(process) = &mut weighing.process
        && process.census.is_none()
    {
        process.caveat = Some(COUNTS_WERE_NOT_CHECKED);
    }
}

/// Attaches a caveat to each rival that was raced as a shared library, as those of formats 3 and 4 were.
fn warn_of_libraries(races: &mut [RaceAtSize]) {
    for rival in races.iter_mut().flat_map(|race| &mut race.rivals) {
        // Only the releases that loaded libraries stored this field.
        if rival.build.is_library_code.is_some() {
            rival.build.caveat = Some(LOADED_AS_LIBRARIES);
        }
    }
}

/// Drops the counts of last-level cache misses. On processors other than Intel's, the event that was stored under that
/// name counts the misses of a nearer cache. The caller checks the processor.
pub fn forget_last_level_misses(scenario: &mut Scenario) {
    let Some(Reading::Measured(processes)) = &mut scenario.timing else { return };
    for ProcessSamples { events, rivals, .. } in processes {
        for counts_at_placement in rivals.iter_mut().flat_map(|samples| &mut samples.events) {
            for (count, event) in counts_at_placement.iter_mut().zip(events.iter()) {
                if *event == Metric::LlcMisses {
                    *count = None;
                }
            }
        }
    }
}

/// Returns the scenarios that were meant to be larger than every cache, and may not have been. Where a machine
/// reported no L3, their size was chosen as if the L2 were its last cache.
///
/// Each [`SkippedRival`] here names a whole scenario. That scenario stays in the record, but decides no claim.
pub fn scenarios_that_may_fit_in_cache(scenarios: &[Scenario], machine: &Machine) -> Vec<SkippedRival> {
    if machine.reports_last_cache() {
        return Vec::new();
    }

    let mut set_aside = Vec::new();
    for scenario in scenarios {
        let name = &scenario.name;
        let was_meant_to_be_uncached = name.starts_with("uncached-") || name == "many-handles";
        if was_meant_to_be_uncached && MemoryLevel::of_scenario(scenario, machine) != MemoryLevel::MainMemory
        {
            let reason =
                format!("{name} could fit in a cache that the machine doesn't report: take the run again");
            set_aside.push(SkippedRival { name: name.clone(), reason });
        }
    }
    set_aside
}
