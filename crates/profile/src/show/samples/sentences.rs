//! The sentences of a sampled profile: where the time went, whether dispatch matters, and what to distrust.
//!
//! The terminal, the page and the JSON all use these, so that they say the same. Each sentence words a figure or a
//! verdict that [`crate::judge`] has already decided.

use itertools::Itertools;
use vtable_stats::{
    Interval, capitalise, count_with_noun, format_count, format_estimate, format_nanos, format_percent,
    join_with_and,
};

use super::breakdown::targets_of;
use crate::data::SiteKind;
use crate::data::samples::SampledFunction;
use crate::judge::{Gain, JudgedSamples, ProfileVerdict, Remedy, SourceLine};
use crate::show::location::notes_on_missing_names;

/// A command whose CPU time is less than this fraction of its elapsed time gets a note that it mostly waited.
const MIN_BUSY_FRACTION: f64 = 0.5;
/// A line is said to wait for memory if it has this many `waiting` samples for each `turning` one.
const MOSTLY_WAITING_RATIO: u64 = 10;
/// Lost samples get a warning if there is more than one for this many that were read.
const SAMPLES_PER_TOLERATED_LOSS: u64 = 100;
/// Unreadable code gets a note if it has this share of the CPU time.
const MIN_UNREAD_SHARE: f64 = 0.01;
/// A share below this is too small to be written with one decimal.
const SMALLEST_WRITTEN_SHARE: f64 = 0.00095;
/// The end of a range is written as 100% from this share upwards.
const NEARLY_ALL: f64 = 0.995;
const NANOS_PER_MS: f64 = 1e6;

impl SiteKind {
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Dispatch => "dynamic call",
            Self::Cast => "cast",
            Self::Switch => "jump table",
            Self::Import | Self::Unknown => "branch",
        }
    }

    pub(super) fn plural_noun(self) -> String {
        format!("{}s", self.noun())
    }
}

impl Remedy {
    pub(super) fn advice(self) -> &'static str {
        match self {
            Self::InlineTheTarget => {
                "Only one target was seen. If its code can be inlined here, try testing for that type and calling \
                 it by name."
            }
            Self::ComputedGoto => {
                "If this is the one switch of an interpreter's loop, try a computed goto at the end of each case."
            }
        }
    }
}

/// Writes a range of shares, such as "12 to 15%".
fn range_in_words(low: f64, high: f64) -> String {
    let as_percentage = |share: f64| format_percent(if share >= NEARLY_ALL { 1.0 } else { share });
    if high < SMALLEST_WRITTEN_SHARE {
        as_percentage(high)
    } else if low < SMALLEST_WRITTEN_SHARE {
        format!("0 to {}", as_percentage(high))
    } else {
        format!("{} to {}", as_percentage(low).trim_end_matches('%'), as_percentage(high))
    }
}

/// Writes a share with its confidence interval, such as "13% (12 to 15%)".
pub fn share_in_words(share: Interval) -> String {
    if share.high < SMALLEST_WRITTEN_SHARE {
        return format_percent(share.value);
    }
    format!("{} ({})", format_percent(share.value), range_in_words(share.low, share.high))
}

impl JudgedSamples<'_> {
    pub(crate) fn conclusion(&self) -> String {
        format!("{} {}", self.time_at_dispatch(), self.advice())
    }

    /// Says how much of the CPU time each kind of site took.
    pub(super) fn time_at_dispatch(&self) -> String {
        let cpu_time = format_nanos(self.cpu_ms * NANOS_PER_MS);
        if self.profile.samples() == 0 {
            return format!("The command took {cpu_time} of CPU time, and gave no samples.");
        }

        let share_of = |kind| share_in_words(self.share_of_kind(kind));
        let shares = join_with_and([
            format!("dynamic calls took {}", share_of(SiteKind::Dispatch)),
            format!("casts {}", share_of(SiteKind::Cast)),
            format!("jump tables {}", share_of(SiteKind::Switch)),
        ]);
        let samples = count_with_noun(format_count(self.profile.samples()), "sample");
        if self.is_incomplete {
            format!("Of {cpu_time} of CPU time, as far as {samples} show, {shares}.")
        } else {
            format!("Of {cpu_time} of CPU time, {shares}, in {samples}.")
        }
    }

    /// Gives the verdict, and says where to start.
    pub(super) fn advice(&self) -> String {
        let Gain { low, high } = self.gain().unwrap_or(Gain { low: 0.0, high: 1.0 });
        let range = range_in_words(low, high);
        let proviso = if self.profile.run.is_interrupted { "if the part that ran is typical, " } else { "" };
        let gain =
            capitalise(&format!("{proviso}removing them could gain {range} of that time, inlining included"));

        match self.verdict() {
            ProfileVerdict::Failed => "There is no verdict, since the command failed.".into(),
            ProfileVerdict::Incomplete => {
                "There is no verdict, since much of the command wasn't sampled.".into()
            }
            ProfileVerdict::TooFewSamples | ProfileVerdict::Untimed => {
                "That is too few for a verdict. Give it more work.".into()
            }
            ProfileVerdict::Negligible => format!("{gain}: look elsewhere.{}", self.largest_other_cost()),
            ProfileVerdict::Small => format!("{gain}, which is little.{}", self.largest_other_cost()),
            ProfileVerdict::Unclear => {
                let unread = format_percent(self.share_of_kind(SiteKind::Unknown).value);
                format!("{gain}. But {unread} of it is in code that couldn't be read, which may have more.")
            }
            ProfileVerdict::Large => format!("{gain}.{}", self.where_to_start()),
        }
    }

    /// Returns a sentence with a space before it, or nothing if there is no time outside dispatch.
    fn largest_other_cost(&self) -> String {
        let rest = self.rest_of_time();
        let Some(largest) = rest.first() else { return String::new() };
        let share = format_percent(self.share(largest.samples).value);
        format!(" More of the rest goes to {} than to anything else: {share}.", largest.name)
    }

    /// Returns a sentence with a space before it, or nothing if no line has a sample.
    fn where_to_start(&self) -> String {
        let Some(top) = self.top_line() else { return String::new() };
        let fraction = format_percent(top.fraction);
        if top.is_place_to_start {
            let noun = top.line.top_site().kind.noun();
            format!(" Start at {}: that {noun} has {fraction} of their time.", self.place_of(top.line))
        } else {
            format!(" Many lines would have to change: the dearest has only {fraction} of their time.")
        }
    }

    /// Says where a line is: its file and number, its functions and, if there are several, its program.
    pub(super) fn place_of(&self, line: &SourceLine) -> String {
        let site = line.top_site();
        let mut place = site.location().to_string();
        let other_functions = line.sites.iter().map(|site| &site.function).unique().count() - 1;
        if other_functions > 0 {
            place += &format!(" and {}", count_with_noun(other_functions, "more function"));
        }
        if self.profile.programs.len() > 1 {
            place += &format!(" ({})", site.program);
        }
        place
    }

    /// Says what a line took, what removing it could gain, and what to try.
    pub(super) fn figures_of(&self, line: &SourceLine) -> String {
        let kind = line.top_site().kind;
        let share = share_in_words(self.share(line.samples.own()));
        let ms = format_estimate(self.milliseconds(line.samples.own()).value);
        let mut sentences = vec![format!("This {} took {share}, or {ms} ms.", kind.noun())];

        if let Some(gain) = self.gain_at(&line.sites) {
            sentences.push(format!("Removing it could gain {}.", range_in_words(gain.low, gain.high)));
        }
        let mostly_waits = line.samples.waiting >= MOSTLY_WAITING_RATIO * line.samples.turning.max(1);
        if kind == SiteKind::Dispatch && mostly_waits {
            sentences.push(
                "Nearly all of its time follows a load, so it may be waiting for the object, as a rewrite would too."
                    .into(),
            );
        }
        if let Some(remedy) = self.remedy(&line.sites) {
            sentences.push(remedy.advice().into());
        }
        if !targets_of(line).is_empty() {
            sentences.push("The time in its targets, less what they call:".into());
        }
        sentences.join(" ")
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let profile = self.profile;
        let mut warnings = Vec::new();
        if let Some(mishap) = profile.run.describe_abnormal_end() {
            warnings.push(format!("The command {mishap}: these are its samples until then."));
        }
        if self.is_incomplete {
            let sampled_time = format_nanos(profile.samples() as f64 * profile.sample_ms * NANOS_PER_MS);
            let user_time = format_nanos(profile.run.user_seconds * 1e9);
            warnings.push(format!(
                "The samples cover {sampled_time} of the {user_time} that it spent outside the kernel. A thread that \
                 runs for under a millisecond may give none. Nor does a setuid program such as sudo: put that in \
                 front of vtable-bench."
            ));
        }
        if profile.lost * SAMPLES_PER_TOLERATED_LOSS > profile.samples() {
            let lost = count_with_noun(format_count(profile.lost), "sample");
            warnings.push(format!("{lost} came faster than they could be read."));
        }
        warnings
    }

    /// Returns the notes for a reader who is shown these lines.
    pub(super) fn notes(&self, shown: &[SourceLine]) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(reason) = &self.profile.refusal {
            notes.push(format!(
                "It was sampled by ptrace, which slows it more, since perf_event_open was refused: {reason}."
            ));
        }

        let elapsed_ms = self.profile.elapsed_seconds * 1e3;
        if self.gain().is_some() && self.cpu_ms < elapsed_ms * MIN_BUSY_FRACTION {
            let elapsed = format_nanos(elapsed_ms * NANOS_PER_MS);
            notes
                .push(format!("The run lasted {elapsed}. For most of that it waited, which is in no share."));
        }

        let unread_files = self.files_with_unread_code();
        if !unread_files.is_empty() {
            notes.push(format!(
                "Branches in {unread_files} couldn't be read. That is so of a JIT's code, of a file that has gone or \
                 changed, and of code without unwinding tables."
            ));
        }

        let sites = shown.iter().map(|line| line.top_site().location()).collect_vec();
        let targets = shown
            .iter()
            .flat_map(|line| &line.top_site().busiest)
            .map(SampledFunction::location)
            .collect_vec();
        notes.extend(notes_on_missing_names(&sites, &targets));
        notes
    }

    /// Lists the files in which a noticeable share of the time is in code that couldn't be read.
    fn files_with_unread_code(&self) -> String {
        let unread = self.profile.sites.iter().filter(|site| site.kind == SiteKind::Unknown);
        let noticeable = unread.filter(|site| self.share(site.hits.own()).value >= MIN_UNREAD_SHARE);
        join_with_and(noticeable.map(|site| &site.object).unique())
    }
}
