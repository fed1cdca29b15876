//! What a reader must know before trusting a run's times.

use itertools::Itertools;

use super::selfcheck;
use crate::data::{Rival, Scenario};
use crate::judge::{CoreState, Reach, SelfCheck, Timings};
use vtable_core::{Build, Context, CoreKind, SHARED_CORE};
use vtable_report::{About, Fact};
use vtable_stats::{bytes, listed};

impl Timings<'_> {
    /// `own` are the feature's warnings, which go among the timer's.
    pub fn about(&self, title: &'static str, own: [Vec<String>; 2], builds: Vec<Fact>) -> About<'_> {
        let ([early, late], withheld) = (own, self.selfcheck.as_ref().and_then(withheld));
        let warnings = withheld.into_iter().chain(early).chain(placing(self)).chain(late).collect();
        let duration = format!("{} s", self.session.seconds);
        let circumstances =
            [("Hardware counters", counters(self)), ("Duration", duration), ("The core", core(self))];
        let circumstances = circumstances.map(|(title, value)| (title.into(), value)).into();
        About {
            context: self.context,
            title,
            warnings,
            builds,
            checks: Vec::from_iter(self.check()),
            circumstances,
        }
    }

    pub fn check(&self) -> Option<String> {
        self.selfcheck.as_ref().map(selfcheck::line)
    }

    /// `place` opens the warning on passes that were too long to wait for the core, if they are to have one.
    pub fn sharing(&self, place: impl FnOnce(Vec<&Scenario>) -> Option<String>) -> Option<String> {
        let timed = self.summaries.iter().filter(|summary| summary.was_run()).collect_vec();
        if timed.iter().any(|summary| summary.core == CoreState::Unknown) {
            return Some(
                "The core's state is unknown: this record is from before the timer watched for another thread \
                 on its core, which can move a ratio by a third. Take the run again before you cite its times."
                    .into(),
            );
        }
        let shared = timed.iter().filter(|summary| summary.core.is_shared()).collect_vec();
        shared.first()?;
        if shared.iter().all(|summary| summary.core == CoreState::TooLong && summary.is_linked) {
            return Some(format!(
                "{}, another thread shared the core, and a pass is too long to wait for a quiet moment. The figures \
                 there are marked \"{SHARED_CORE}\": they hold for a busy machine, and a verdict that sharing could turn is \
                 inconclusive.",
                place(shared.iter().map(|summary| summary.scenario).collect())?
            ));
        }
        let which = match shared.len() {
            shared if shared == timed.len() => "All its times".into(),
            shared => format!("The times of {shared} of its {} scenarios", timed.len()),
        };
        Some(format!(
            "The run met a spell with no free core: another thread kept sharing it, through {} s of waiting. {which} \
             are marked \"{SHARED_CORE}\", and a verdict that sharing could turn is inconclusive. Try again later, or \
             on a quieter machine.",
            self.session.waited_seconds
        ))
    }
}

/// The compilers of the suite's own code.
pub fn own_builds(build: &Build) -> Vec<Fact> {
    let facts = build.compilers.iter().flat_map(|each| {
        [("compiler", each.version.clone()), ("flags", each.flags.join(" "))]
            .map(|(title, value)| (format!("{} {title}", each.language), value))
    });
    facts.collect()
}

/// For a run that times the suite's own code.
pub fn own_code_warnings(timings: &Timings) -> Vec<String> {
    let (Context { build, machine, .. }, mut warnings) = (timings.context, Vec::new());
    let scenarios = timings.summaries.iter().map(|summary| summary.scenario);
    if !build.extra_flags.is_empty() {
        warnings.push(format!(
            "The C and C++ were built with extra flags, and the Rust without: {}",
            build.extra_flags.join(" ")
        ));
    }
    if !build.set_aside.is_empty() {
        warnings.push(format!(
            "The flags in {} were set aside for the code under test, which has fixed ones. \
             VTABLE_BENCH_CFLAGS adds C and C++ flags on purpose.",
            listed(&build.set_aside)
        ));
    }
    if !build.harness_optimised {
        warnings.push(
            "This is an unoptimised build of the harness. The timed code has its own fixed flags, \
             but for figures to cite, use `cargo bench` or --release."
                .into(),
        );
    }
    if !machine.reports_last_cache() && scenarios.clone().any(|each| each.workload.is_some()) {
        warnings.push(format!(
            "The machine reports no L3, and may have a system cache all the same. So only a working set over {} \
             counts as out of cache, and a smaller one may be in a cache.",
            bytes(machine.last_cache_bytes())
        ));
    }
    if scenarios.clone().filter_map(|scenario| scenario.workload).any(|load| load.is_learnable()) {
        warnings.push(
            "With so few handles, a processor can learn a random sequence of types by heart. \
             For unpredictable types, use 16,384 handles or more."
                .into(),
        );
    }
    let rivals = || scenarios.clone().flat_map(|scenario| &scenario.rivals);
    warnings.extend(
        rivals()
            .filter_map(Rival::defeat)
            .unique()
            .map(|defeat| format!("Some timings are left out, since {defeat}.")),
    );
    let untraced = rivals().find_map(|rival| rival.traced.as_ref()?.get().err());
    warnings.extend(untraced.map(|reason| format!("No trace checked the timed code, since {reason}.")));
    let unsimulated = rivals().find_map(|rival| rival.simulated.as_ref()?.get().err());
    warnings.extend(unsimulated.map(|reason| format!("The cache wasn't simulated, since {reason}.")));
    warnings
}

fn placing(timings: &Timings) -> Option<String> {
    timings.summaries.iter().find(|summary| summary.was_run())?;
    let warning = match (timings.context.machine.pinned_cpu, timings.context.machine.core_kind) {
        (None, _) => {
            "The system doesn't allow pinning the timer to a CPU. So it may have moved between cores, of different \
             kinds too, which can widen the intervals."
        }
        (_, Some(CoreKind::Efficiency)) => {
            "The times are an efficiency core's, since the run was allowed no performance core."
        }
        _ => return None,
    };
    Some(warning.into())
}

fn withheld(check: &SelfCheck) -> Option<String> {
    let which = if check.doubt(Reach::Nearest).is_some() { "" } else { " out of cache" };
    Some(format!("Timing verdicts{which} are withheld, since {}.", check.doubt(Reach::Memory)?))
}

/// How often the timer had the core to itself.
fn core(timings: &Timings) -> String {
    let count =
        |wanted: fn(CoreState) -> bool| timings.summaries.iter().filter(|each| wanted(each.core)).count();
    match (count(|state| state == CoreState::Own), count(CoreState::is_shared)) {
        (0, 0) => "its state is unknown".into(),
        _ if timings.context.machine.one_thread_a_core => "it has one thread, so it is never shared".into(),
        (own, shared) => format!(
            "free for {own} of {} timed scenarios, after {} s of waiting",
            own + shared,
            timings.session.waited_seconds
        ),
    }
}

/// What became of the hardware counters, which most virtual machines lack.
fn counters(timings: &Timings) -> String {
    let timed = timings.summaries.iter().flat_map(|summary| &summary.rivals).flat_map(|rival| &rival.timing);
    let ran =
        timed.flat_map(|timing| &timing.counted).map(|(event, _)| *event).sorted().dedup().collect_vec();
    let alike = timings
        .session
        .counters
        .iter()
        .chunk_by(|(event, opened)| opened.get().map(|()| ran.contains(event)));
    let said = alike.into_iter().map(|(has_run, events)| {
        let state =
            has_run.map(|has_run| if has_run { "counted" } else { "the counter opened, and never ran" });
        format!(
            "{}: {}",
            listed(events.map(|(event, _)| event)),
            state.as_deref().unwrap_or_else(|reason| reason)
        )
    });
    said.collect_vec().join("; ")
}
