//! The sentences of a sampled profile: whether dispatch matters, where to start, and what to distrust.
//!
//! The terminal, the page and the JSON all use these, so that they say the same. Each sentence words a figure or a
//! verdict that [`crate::judge`] has already decided.

use itertools::Itertools;
use vtable_stats::{capitalise, count_with_noun, format_count, format_nanos, format_percent, join_with_and};

use super::shares::range_in_words;
use crate::data::SiteKind;
use crate::data::samples::SampledFunction;
use crate::judge::{Doubt, JudgedSamples, ProfileVerdict, SiteGroup, StartingPoint};
use crate::show::location::notes_on_missing_names;

/// A command whose CPU time is less than this fraction of its elapsed time gets a note that it mostly waited.
const MIN_BUSY_FRACTION: f64 = 0.5;
/// Lost samples get a warning if there is more than one for this many that were read.
const SAMPLES_PER_TOLERATED_LOSS: u64 = 100;
/// Unreadable code, or the groups that aren't shown, get a note if they have this share of the CPU time.
const MIN_NOTICEABLE_SHARE: f64 = 0.01;
const NANOS_PER_MS: f64 = 1e6;
const NOT_SEARCHED: &str = "This profile didn't search for guarded calls or for the allocations of type-erased objects, \
    so it may have missed the largest cost. Take it again.";

impl JudgedSamples<'_> {
    /// Says whether dispatch is worth the reader's time, and then where to start.
    pub(crate) fn conclusion(&self) -> String {
        let Some(gain) = self.gain() else { return self.why_there_is_no_verdict() };
        let range = format!("{} of the whole run", range_in_words(gain.low, gain.high));

        let (answer, next_step) = match self.verdict() {
            ProfileVerdict::Negligible => (
                format!(
                    "dispatch isn't worth your time: removing all of it could save {range}, so look elsewhere."
                ),
                self.largest_other_cost(),
            ),
            ProfileVerdict::Small => (
                format!("dispatch is hardly worth your time: removing all of it could save {range}."),
                self.largest_other_cost(),
            ),
            ProfileVerdict::Unclear => (
                format!(
                    "it is unclear whether dispatch is worth your time: removing what was found could save {range}."
                ),
                self.doubts().first().map(doubt_in_words),
            ),
            _ => {
                let is_worth = if self.is_gain_sure() { "is worth" } else { "may be worth" };
                (
                    format!("dispatch {is_worth} your time: removing it could save {range}."),
                    self.where_to_start(),
                )
            }
        };
        let proviso = if self.profile.run.is_interrupted { "if the part that ran is typical, " } else { "" };
        [capitalise(&format!("{proviso}{answer}"))].into_iter().chain(next_step).join(" ")
    }

    fn why_there_is_no_verdict(&self) -> String {
        match self.verdict() {
            ProfileVerdict::Failed => "There is no verdict, since the command failed.".into(),
            ProfileVerdict::Incomplete => {
                "There is no verdict, since much of the command wasn't sampled.".into()
            }
            _ => format!(
                "There is no verdict, since the command gave too few samples: {}. Give it more work.",
                format_count(self.profile.samples())
            ),
        }
    }

    fn largest_other_cost(&self) -> Option<String> {
        let largest = self.rest_of_time().into_iter().next()?;
        Some(format!("The largest other cost is {}, at {}.", largest.name, self.percent(largest.samples)))
    }

    fn where_to_start(&self) -> Option<String> {
        Some(match self.starting_point()? {
            StartingPoint::Group(group) => format!("Start with {}.", group.name_and_place()),
            StartingPoint::Either([first, second]) => {
                format!(
                    "Start with {} or {}, whose gains are too similar to rank.",
                    first.name(),
                    second.name()
                )
            }
            StartingPoint::Nowhere { highest_gain } => format!(
                "But that would take many changes, since the best single one could save at most {}.",
                format_percent(highest_gain)
            ),
        })
    }

    /// Says how much time is at the sites that aren't in the leading groups, if that is enough to be missed.
    pub(super) fn note_on_smaller_groups(&self) -> Option<String> {
        let shown: u64 = self.leading_groups().iter().map(|group| group.samples.own()).sum();
        let others = self.samples_at_sites().saturating_sub(shown);
        let is_noticeable = self.share(others).value >= MIN_NOTICEABLE_SHARE;
        is_noticeable.then(|| format!("Smaller groups took another {}.", self.percent(others)))
    }

    /// Says what the shares are shares of.
    pub(super) fn extent_of_run(&self) -> String {
        let cpu_time = format_nanos(self.cpu_ms * NANOS_PER_MS);
        let samples = count_with_noun(format_count(self.profile.samples()), "sample");
        format!("The whole run took {cpu_time} of CPU time, and gave {samples}.")
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let profile = self.profile;
        let mut warnings = Vec::new();
        if let Some(mishap) = profile.run.describe_abnormal_end() {
            warnings.push(format!(
                "The command {mishap}: these are its samples until then. For a profile of all its work, let it \
                 run to a normal end."
            ));
        }
        if self.doubts().contains(&Doubt::NotSearched) {
            warnings.push(NOT_SEARCHED.into());
        }
        if self.is_incomplete {
            let sampled_time = format_nanos(profile.samples() as f64 * profile.sample_ms * NANOS_PER_MS);
            let user_time = format_nanos(profile.run.user_seconds * 1e9);
            warnings.push(format!(
                "The samples cover only {sampled_time} of the {user_time} that the command spent outside the kernel. \
                 A thread or process that runs for under a millisecond may give no samples, so give each more work. \
                 A setuid program such as sudo gives none either, so put that in front of vtable-bench."
            ));
        }
        if profile.lost * SAMPLES_PER_TOLERATED_LOSS > profile.samples() {
            let lost = count_with_noun(format_count(profile.lost), "sample");
            warnings.push(format!(
                "The kernel dropped {lost} that vtable-bench didn't read in time, so the shares may be skewed. \
                 Profile again when the machine is less busy, or with fewer threads."
            ));
        }
        warnings
    }

    /// Returns the notes for a reader who is shown these groups.
    pub(super) fn notes(&self, shown: &[&SiteGroup]) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(reason) = &self.profile.refusal {
            notes.push(format!(
                "The command was sampled with ptrace, which slows it down more, since perf_event_open was refused: \
                 {reason}."
            ));
        }

        let elapsed_ms = self.profile.elapsed_seconds * 1e3;
        if self.gain().is_some() && self.cpu_ms < elapsed_ms * MIN_BUSY_FRACTION {
            let elapsed = format_nanos(elapsed_ms * NANOS_PER_MS);
            notes.push(format!(
                "The run lasted {elapsed}. The command was waiting for most of that, and the shares are of its \
                 CPU time alone."
            ));
        }

        let unread_files = self.files_with_unread_code();
        if !unread_files.is_empty() {
            notes.push(format!(
                "Some code in {unread_files} couldn't be disassembled, so any dispatch in it is missed. That happens \
                 with a JIT's code, with a file that was deleted or changed, and with code that has no unwind \
                 tables."
            ));
        }

        let top_sites = shown.iter().map(|group| group.lines[0].top_site()).collect_vec();
        let sites = top_sites.iter().map(|site| site.location()).collect_vec();
        let targets =
            top_sites.iter().flat_map(|site| &site.busiest).map(SampledFunction::location).collect_vec();
        notes.extend(notes_on_missing_names(&sites, &targets));
        notes
    }

    /// Lists the files in which a noticeable share of the time is in code that couldn't be read.
    fn files_with_unread_code(&self) -> String {
        let unread = self.profile.sites.iter().filter(|site| site.kind == SiteKind::Unknown);
        let noticeable = unread.filter(|site| self.share(site.hits.own()).value >= MIN_NOTICEABLE_SHARE);
        join_with_and(noticeable.map(|site| &site.object).unique())
    }
}

fn doubt_in_words(doubt: &Doubt) -> String {
    match *doubt {
        Doubt::UnreadCode(share) => {
            format!("But {} is in code that couldn't be read, which may have more.", format_percent(share))
        }
        Doubt::UnexplainedAllocations(share) => format!(
            "Profile a build with symbols, since up to {} more may go to the allocation of type-erased objects.",
            format_percent(share)
        ),
        Doubt::NotSearched => "Take the profile again, to include guarded calls and allocations.".into(),
    }
}
