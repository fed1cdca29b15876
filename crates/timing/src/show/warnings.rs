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
                "{opening}, another thread shared the core (its SMT sibling), and never paused for as long as one \
                 timed call takes. The figures there are marked \"{SHARED_CORE_LABEL}\", and hold for a busy \
                 machine. Any verdict that the sharing could have changed is given as inconclusive. To avoid that, \
                 use an idle machine, or one with SMT turned off."
            ));
        }

        let which_times = if shared.len() == timed.len() {
            "All the times".into()
        } else {
            format!("The times of {} of the {} scenarios", shared.len(), timed.len())
        };
        Some(format!(
            "Another thread kept sharing the core (its SMT sibling), although the run waited {} s for it to stop. \
             {which_times} are marked \"{SHARED_CORE_LABEL}\". Any verdict that the sharing could have changed is \
             given as inconclusive. Try again later, or on a quieter machine.",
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
            "The C and C++ were built with extra flags, and the Rust without: {}. For a fair comparison with Rust, \
             build vtable-bench without VTABLE_BENCH_CFLAGS.",
            build.extra_flags.join(" ")
        ));
    }
    if !build.set_aside.is_empty() {
        warnings.push(format!(
            "The timed code was built with its own fixed flags, and not with those in {}. To add flags to its C and \
             C++, set VTABLE_BENCH_CFLAGS when you build vtable-bench.",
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
            "The machine reports no L3 cache, but may have a system-level cache that it doesn't report. So only a \
             working set over {} counts as out of cache. Don't take the times of a smaller one for those of main \
             memory.",
            format_bytes(machine.last_cache_bytes())
        ));
    }
    if workloads.iter().any(|workload| workload.is_learnable()) {
        warnings.push(
            "With so few handles, a processor can learn a random sequence of types by heart. For types that its \
             branch predictor can't learn, use --handles 16384 or more."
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
        warnings.push(format!(
            "Some timings are left out, since {defect}. To get them, try building vtable-bench with another \
             compiler, or without any VTABLE_BENCH_CFLAGS."
        ));
    }
    if let Some(reason) = rivals().find_map(|rival| rival.traced.as_ref()?.get().err()) {
        warnings.push(format!(
            "The timed loops weren't single-stepped, since {reason}. So nothing checked that the compiler kept \
             their calls. Before you cite the times, repeat the run where tracing works."
        ));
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
        "The system doesn't allow pinning the timer to a CPU, so it may have moved between cores, even of different \
         kinds. That can widen the intervals. If they are too wide, run again on an idle machine, or on a Linux \
         system that allows pinning."
    } else if matches!(machine.core_kind, Some(CoreKind::Efficiency)) {
        "The times are from an efficiency core, since the run wasn't allowed to use a performance core. To time one \
         of those, include it in the CPU affinity (taskset) or in the container's cpuset."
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
    Some(format!(
        "Timing verdicts{scope} are withheld, since {failure}. Run again on a quieter machine. \
         `vtable-bench selfcheck` repeats the check alone."
    ))
}

/// Says how many scenarios were timed on a free core.
fn describe_core(timings: &RunTimings) -> String {
    let free = timings.summaries.iter().filter(|summary| summary.core == CoreState::Free).count();
    let shared = timings.summaries.iter().filter(|summary| summary.core.is_shared()).count();
    if free + shared == 0 {
        "its state is unknown".into()
    } else if timings.context.machine.has_no_smt_siblings {
        "it has no SMT sibling, so it is never shared".into()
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
            Ok(false) => "the counter was opened, but the kernel never scheduled it",
            Err(reason) => reason,
        };
        clauses.push(format!("{}: {outcome}", join_with_and(counters.map(|(event, _)| event))));
    }
    clauses.join("; ")
}
