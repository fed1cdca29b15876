//! What a reader must know before trusting a run's times: its warnings, and the conditions that it was taken in.
//!
//! The warnings are about the self-check, a core that was shared with a busy SMT sibling, the CPU that the timer was
//! pinned to, and the way that the suite's own code was built and checked. Each says what it means for the figures.

use itertools::Itertools;
use vtable_core::{BuildInfo, CoreKind, RecordContext, SHARED_CORE_LABEL};
use vtable_report::{RunDescription, RunFact};
use vtable_stats::{format_bytes, join_with_and};

use super::selfcheck;
use crate::data::{Rival, Scenario};
use crate::judge::{CoreState, MemoryLevel, RunTimings, SelfCheck};

impl RunTimings<'_> {
    /// Describes the run for the top of a report.
    ///
    /// The warnings are in this order: a failed self-check, `main_warnings` (such as that of a shared core), any
    /// trouble with pinning the timer to a CPU, and `other_warnings`.
    pub fn describe_run(
        &self,
        title: &'static str,
        main_warnings: impl IntoIterator<Item = String>,
        other_warnings: Vec<String>,
        builds: Vec<RunFact>,
    ) -> RunDescription<'_> {
        let mut warnings = Vec::from_iter(self.selfcheck.as_ref().and_then(failed_selfcheck_warning));
        warnings.extend(main_warnings);
        warnings.extend(pinning_warning(self));
        warnings.extend(other_warnings);

        RunDescription {
            context: self.context,
            title,
            warnings,
            builds,
            checks: Vec::from_iter(self.selfcheck_sentence()),
            circumstances: vec![
                RunFact::new("Hardware counters", describe_counters(self)),
                RunFact::new("Duration", format!("{} s", self.session.seconds)),
                RunFact::new("The core", describe_core(self)),
            ],
        }
    }

    /// Returns the sentence that reports the self-check, if the run had one.
    pub fn selfcheck_sentence(&self) -> Option<String> {
        self.selfcheck.as_ref().map(selfcheck::sentence)
    }

    /// Returns a warning if any scenario's times weren't taken on a free core.
    ///
    /// If the only cause is that some passes of a race are too long to wait for one, the warning starts with what
    /// `name_scenarios` makes of those scenarios, such as "At 1,000 items". It may return `None` to give no warning.
    pub fn sharing_warning(
        &self,
        name_scenarios: impl FnOnce(Vec<&Scenario>) -> Option<String>,
    ) -> Option<String> {
        let timed = self.summaries.iter().filter(|summary| summary.was_timed()).collect_vec();
        if timed.iter().any(|summary| summary.core == CoreState::Unknown) {
            return self.session.unknown_core_caveat.map(String::from);
        }

        let shared = timed.iter().filter(|summary| summary.core.is_shared()).collect_vec();
        if shared.is_empty() {
            return None;
        }
        if shared
            .iter()
            .all(|summary| summary.core == CoreState::SharedWithLongBatches && summary.is_over_link_orders)
        {
            let opening = name_scenarios(shared.iter().map(|summary| summary.scenario).collect())?;
            return Some(format!(
                "{opening}, another thread shared the core, and a pass is too long to wait for a quiet moment. The \
                 figures there are marked \"{SHARED_CORE_LABEL}\": they hold for a busy machine, and a verdict that sharing \
                 could turn is inconclusive."
            ));
        }

        let which_times = if shared.len() == timed.len() {
            "All its times".into()
        } else {
            format!("The times of {} of its {} scenarios", shared.len(), timed.len())
        };
        Some(format!(
            "The run met a spell with no free core: another thread kept sharing it, through {} s of waiting. \
             {which_times} are marked \"{SHARED_CORE_LABEL}\", and a verdict that sharing could turn is inconclusive. Try \
             again later, or on a quieter machine.",
            self.session.waited_seconds
        ))
    }
}

/// Returns the version and the flags of each compiler that built the suite's own code.
pub fn builtin_compiler_facts(build: &BuildInfo) -> Vec<RunFact> {
    let mut facts = Vec::new();
    for compiler in &build.compilers {
        facts.push(RunFact::new(format!("{} compiler", compiler.language), &compiler.version));
        facts.push(RunFact {
            title: format!("{} flags", compiler.language),
            value: compiler.flags.join(" "),
            is_list_of_flags: true,
        });
    }
    facts
}

/// Returns the warnings for a run that timed the suite's own code.
pub fn builtin_code_warnings(timings: &RunTimings) -> Vec<String> {
    let scenarios = timings.summaries.iter().map(|summary| summary.scenario).collect_vec();
    let mut warnings = build_warnings(timings.context.build);
    warnings.extend(workload_warnings(&scenarios, timings.context));
    warnings.extend(instrument_warnings(&scenarios));
    warnings
}

/// Warns of anything unusual in the way that this program was built.
fn build_warnings(build: &BuildInfo) -> Vec<String> {
    let mut warnings = Vec::new();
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
            join_with_and(&build.set_aside)
        ));
    }
    if !build.harness_optimised {
        warnings.push(
            "This is an unoptimised build of the harness. The timed code has its own fixed flags, \
             but for figures to cite, use `cargo bench` or --release."
                .into(),
        );
    }
    warnings
}

/// Warns of workloads that may be kinder to the caches or to the branch predictor than they seem.
fn workload_warnings(scenarios: &[&Scenario], RecordContext { machine, .. }: RecordContext) -> Vec<String> {
    let workloads = scenarios.iter().filter_map(|scenario| scenario.workload).collect_vec();
    let mut warnings = Vec::new();
    if !machine.reports_last_cache() && !workloads.is_empty() {
        warnings.push(format!(
            "The machine reports no L3, and may have a system cache all the same. So only a working set over {} \
             counts as out of cache, and a smaller one may be in a cache.",
            format_bytes(machine.last_cache_bytes())
        ));
    }
    if workloads.iter().any(|workload| workload.is_learnable()) {
        warnings.push(
            "With so few handles, a processor can learn a random sequence of types by heart. \
             For unpredictable types, use 16,384 handles or more."
                .into(),
        );
    }
    warnings
}

/// Warns of kernels whose trace shows a defect, and of a tracer or a callgrind that couldn't run.
fn instrument_warnings(scenarios: &[&Scenario]) -> Vec<String> {
    let rivals = || scenarios.iter().flat_map(|scenario| &scenario.rivals);
    let mut warnings = Vec::new();
    for defect in rivals().filter_map(Rival::kernel_defect).unique() {
        warnings.push(format!("Some timings are left out, since {defect}."));
    }
    if let Some(reason) = rivals().find_map(|rival| rival.traced.as_ref()?.get().err()) {
        warnings.push(format!("No trace checked the timed code, since {reason}."));
    }
    if let Some(reason) = rivals().find_map(|rival| rival.simulated.as_ref()?.get().err()) {
        warnings.push(format!("The cache wasn't simulated, since {reason}."));
    }
    warnings
}

/// Warns if the timer couldn't be pinned to a performance core.
fn pinning_warning(timings: &RunTimings) -> Option<String> {
    if !timings.summaries.iter().any(|summary| summary.was_timed()) {
        return None;
    }
    let machine = timings.context.machine;
    let warning = if machine.pinned_cpu.is_none() {
        "The system doesn't allow pinning the timer to a CPU. So it may have moved between cores, of different \
         kinds too, which can widen the intervals."
    } else if matches!(machine.core_kind, Some(CoreKind::Efficiency)) {
        "The times are an efficiency core's, since the run was allowed no performance core."
    } else {
        return None;
    };
    Some(warning.into())
}

/// Says which verdicts are withheld and why, if the self-check failed.
fn failed_selfcheck_warning(selfcheck: &SelfCheck) -> Option<String> {
    // Every question bears on main memory, so this failure has all the wrong answers.
    let failure = selfcheck.failure_at(MemoryLevel::MainMemory)?;
    let failed_in_cache = selfcheck.failure_at(MemoryLevel::L1).is_some();
    let scope = if failed_in_cache { "" } else { " out of cache" };
    Some(format!("Timing verdicts{scope} are withheld, since {failure}."))
}

/// Says how many scenarios were timed on a free core.
fn describe_core(timings: &RunTimings) -> String {
    let free = timings.summaries.iter().filter(|summary| summary.core == CoreState::Free).count();
    let shared = timings.summaries.iter().filter(|summary| summary.core.is_shared()).count();
    if free + shared == 0 {
        "its state is unknown".into()
    } else if timings.context.machine.has_no_smt_siblings {
        "it has one thread, so it is never shared".into()
    } else {
        format!(
            "free for {free} of {} timed scenarios, after {} s of waiting",
            free + shared,
            timings.session.waited_seconds
        )
    }
}

/// Says what became of each hardware counter. Most virtual machines have none.
fn describe_counters(timings: &RunTimings) -> String {
    let rivals = timings.summaries.iter().flat_map(|summary| &summary.rivals);
    let rival_timings = rivals.filter_map(|rival| rival.timing.as_ref().ok());
    let events_with_figures = rival_timings
        .flat_map(|timing| &timing.hardware_counts)
        .map(|(event, _)| *event)
        .unique()
        .collect_vec();

    // Neighbouring events with the same outcome share a clause. An outcome is whether the counter gave a figure, or
    // the reason that it couldn't be opened.
    let counters = timings.session.counters.iter();
    let by_outcome =
        counters.chunk_by(|(event, opened)| opened.get().map(|()| events_with_figures.contains(event)));

    let mut clauses = Vec::new();
    for (outcome, counters) in &by_outcome {
        let outcome = match &outcome {
            Ok(true) => "counted",
            Ok(false) => "the counter opened, and never ran",
            Err(reason) => reason,
        };
        clauses.push(format!("{}: {outcome}", join_with_and(counters.map(|(event, _)| event))));
    }
    clauses.join("; ")
}
