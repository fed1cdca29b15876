//! Words what a reader must know of a race of commands beyond its ratios.
//!
//! The *doubts* open the conclusion, and the *provisos* close it. The *warnings* go to standard error. The *notes* and
//! the *method* follow the tables.

use itertools::Itertools;
use vtable_stats::{capitalise, format_nanos, format_percent, join_with_and};

use crate::data::{SHORTEST_SLICE, ShuffledSections, SkippedBenchmark, TimingMethod};
use crate::judge::commands::{JudgedCommandRace, JudgedWorkload, LINKERS_LUCK, SlowWarmUp};

/// If one section holds over this share of a build's code, it probably has several functions, which can't be shuffled.
const LARGE_SECTION_SHARE: f64 = 0.1;
/// The conclusion names at most this many skipped benchmarks. The notes have the others.
const MAX_SKIPPED_IN_CONCLUSION: usize = 3;

/// Returns the words that say which workload a sentence is about, with a space before them, if it has a label.
fn in_workload(workload: JudgedWorkload) -> String {
    workload.result.label.as_ref().map(|label| format!(" in {label}")).unwrap_or_default()
}

/// Says why the times may not compare equal work.
pub fn doubts(race: &JudgedCommandRace) -> Vec<String> {
    let mut sentences = Vec::new();
    for workload in race.workloads() {
        let place = in_workload(workload);
        let differing = join_with_and(workload.rivals_with_differing_output());
        if !differing.is_empty() {
            sentences
                .push(format!("The outputs differ{place}, so {differing} may not be doing the same work."));
        }
        let timed_by_clock = workload.rivals_with_set_time();
        if !timed_by_clock.is_empty() {
            let verb = if timed_by_clock.len() > 1 { "seem" } else { "seems" };
            sentences.push(format!(
                "{} {verb} to run for a fixed duration{place}, which says nothing of speed. Race a fixed amount of \
                 work instead.",
                join_with_and(timed_by_clock)
            ));
        }
    }
    sentences
}

/// Says which benchmarks weren't raced, and which rivals kept one link order.
pub fn provisos(race: &JudgedCommandRace) -> Vec<String> {
    let mut sentences = skipped_benchmarks(race).take(MAX_SKIPPED_IN_CONCLUSION).collect_vec();
    let skipped_count = skipped_benchmarks(race).count();
    if skipped_count > MAX_SKIPPED_IN_CONCLUSION {
        sentences.push(format!("In all, {skipped_count} benchmarks were skipped."));
    }

    let unvaried =
        race.named_rivals().filter_map(|(name, rival)| Some((rival.shuffled.as_ref()?.get().err()?, name)));
    for (reason, names) in unvaried.into_group_map().into_iter().sorted() {
        sentences
            .push(format!("For {}, the link order wasn't varied, since {reason}.", join_with_and(names)));
    }
    if race.may_be_luck() {
        sentences.push(format!(
            "Link order alone can change a program's speed by {}.",
            format_percent(LINKERS_LUCK - 1.0)
        ));
        if race.named_rivals().all(|(_, rival)| rival.shuffled.is_none()) {
            sentences.push("To allow for that, let the race build the rivals, with --build.".into());
        }
    }
    sentences
}

fn skipped_benchmarks<'a>(race: &'a JudgedCommandRace) -> impl Iterator<Item = String> + 'a {
    race.workloads().into_iter().flat_map(|workload| {
        let place = in_workload(workload);
        let sentence = move |SkippedBenchmark { name, reason, .. }: &SkippedBenchmark| {
            format!("Skipped {name}{place}: {reason}.")
        };
        workload.result.skipped.iter().map(sentence)
    })
}

/// Says what may have made the timed runs differ from the run that the user has in mind.
pub fn warnings(race: &JudgedCommandRace) -> Vec<String> {
    let mut warnings = Vec::new();
    if race.race.has_ignored_input {
        warnings.push(IGNORED_INPUT.into());
    }
    for workload in race.workloads() {
        for SlowWarmUp { rival, warm_up_nanos, usual_nanos } in workload.slow_warm_ups() {
            warnings.push(format!(
                "The warm-up of {rival}{} took {}, and later runs only {}. The later runs may be reusing a cache that \
                 the warm-up filled. To time runs without that cache, delete it in a --prepare command.",
                in_workload(workload),
                format_nanos(warm_up_nanos),
                format_nanos(usual_nanos)
            ));
        }
    }
    warnings
}

pub const IGNORED_INPUT: &str = "Standard input was ignored, since a race doesn't pass it on to your commands. \
    Redirect the input within the command, as in --run './app < input'.";

pub fn notes(race: &JudgedCommandRace) -> Vec<String> {
    let mut notes = skipped_benchmarks(race).skip(MAX_SKIPPED_IN_CONCLUSION).collect_vec();
    if let Some([a, b]) = race.twins() {
        notes.push(format!(
            "The builds of {a} and {b} made the same code and data. If you expected them to differ, check that \
             your change reaches the executable."
        ));
    }

    let largest_shares =
        race.named_rivals().filter_map(|(_, rival)| rival.shuffled_sections()).map(largest_share);
    let largest_share = largest_shares.fold(0.0, f64::max);
    if largest_share > LARGE_SECTION_SHARE {
        notes.push(format!(
            "{} of a rival's code is in one section, so link orders can't shuffle the functions within it. In C and \
             C++, compile with -ffunction-sections to give each function its own section.",
            capitalise(&format_percent(largest_share))
        ));
    }
    notes
}

fn largest_share(sections: ShuffledSections) -> f64 {
    sections.largest_bytes as f64 / sections.bytes.max(1) as f64
}

/// Says which method timed each workload, and why. Workloads that were timed alike share a sentence.
pub fn method(race: &JudgedCommandRace) -> Vec<String> {
    if race.race.rivals.len() == 1 {
        return Vec::new();
    }
    let timed =
        race.workloads().into_iter().filter(|workload| workload.summaries[0].was_timed()).collect_vec();
    let methods = timed.iter().map(|workload| describe_method(&workload.result.method)).collect_vec();
    if let Ok(method) = methods.iter().all_equal_value() {
        return vec![format!("Method: {method}.")];
    }
    let sentence = |(workload, method)| format!("Method{}: {method}.", in_workload(workload));
    timed.into_iter().zip(&methods).map(sentence).collect()
}

fn describe_method(method: &TimingMethod) -> String {
    let since = |reason: &Option<String>| {
        reason.as_ref().map(|reason| format!(", since {reason}")).unwrap_or_default()
    };
    match method {
        TimingMethod::Slices { is_forced: false, .. } => {
            "the rivals were interleaved on one CPU, since they only compute and share no file or socket"
                .into()
        }
        TimingMethod::Slices { slice_nanos, .. } if *slice_nanos > SHORTEST_SLICE.as_nanos() as u64 => {
            format!(
                "the rivals were interleaved on one CPU, as --interleave asks. The slices were lengthened to {} \
                 or more, since shorter ones slowed a rival",
                format_nanos(*slice_nanos as f64)
            )
        }
        TimingMethod::Slices { .. } => "the rivals were interleaved on one CPU, as --interleave asks".into(),
        TimingMethod::Turns { reason } => format!("the rivals took turns{}", since(reason)),
        TimingMethod::DrivenHarness => {
            "the rivals took turns to run each benchmark alone for about 10 ms, and their harness timed it"
                .into()
        }
        TimingMethod::WholeHarness { reason } => {
            format!("the rivals took turns to run their whole harness{}", since(reason))
        }
    }
}
