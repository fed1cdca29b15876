//! The sentences that a weighing opens with: whether a change is worth the reader's time, and where to start.
//!
//! They are about the process if one was weighed, and otherwise about the file.

use vtable_stats::{format_bytes, format_percent};

use super::words::{format_byte_range, format_quantity, format_share_range};
use crate::data::WeighedProcess;
use crate::judge::{JudgedWeighing, MemoryAdvice, Obstacle, Saving, WORTHWHILE_SHARE};

/// A share of the memory below this one is worded as "less than 0.1%", and not given as a figure of its own.
const SMALLEST_STATED_SHARE: f64 = 0.001;

impl JudgedWeighing<'_> {
    pub(super) fn conclusion(&self) -> String {
        match &self.weighing.process {
            Some(process) => self.process_conclusion(process),
            None => self.file_conclusion(),
        }
    }

    /// Returns the verdict that the conclusion gives, or `None` if it gives none.
    pub(super) fn is_worthwhile(&self) -> Option<bool> {
        match &self.weighing.process {
            Some(process) => self.memory_advice(process).is_worthwhile(),
            None => self.file_advice().is_worthwhile,
        }
    }

    fn process_conclusion(&self, process: &WeighedProcess) -> String {
        let name = &self.weighing.file.name;
        let memory = format!("the {} of {name}", if self.is_at_peak() { "peak memory" } else { "memory" });
        let share = |bytes: f64| bytes / process.resident_bytes as f64;

        match self.memory_advice(process) {
            MemoryAdvice::Worthwhile { best, is_largest } => {
                let mut conclusion = format!(
                    "This is worth your time: {} would save {} of {memory}. Start with {}, where that would save {}.",
                    describe_change(&best),
                    format_share_range(best.total, process.resident_bytes),
                    best.group.description(),
                    format_byte_range(best.in_group)
                );
                if !is_largest {
                    conclusion += " Another change may save more, but its saving is less certain.";
                }
                conclusion
            }
            MemoryAdvice::NotWorthwhile { max_bytes, best: Some(best) } => format!(
                "This isn't worth your time: even the best change, {}, would save {} of {memory}. It would save the \
                 most in {} ({}).",
                best.change.description(best.layout),
                describe_upper_bound(share(max_bytes)),
                best.group.description(),
                format_byte_range(best.in_group)
            ),
            MemoryAdvice::NotWorthwhile { max_bytes, best: None } => format!(
                "This isn't worth your time: changing its polymorphic types would save {} of {memory}.",
                describe_upper_bound(share(max_bytes))
            ),
            MemoryAdvice::Unread => format!(
                "There is no conclusion: {} of {memory} couldn't be read, which could change the answer. The figures below \
                 are for the rest.",
                format_bytes(self.unread_bytes().unwrap_or(0))
            ),
            MemoryAdvice::Unrecognised => format!(
                "There is no conclusion: {name} has {} to tables of functions that weren't recognised as vtables, which \
                 could change the answer. The figures below leave those out.",
                format_quantity(self.unrecognised_words(), "pointer")
            ),
            MemoryAdvice::MissedPeak => format!(
                "There is no conclusion: the peak of {name} was too brief to weigh, and it may have had more objects \
                 then. Make it pause at its peak, or choose a moment with --at."
            ),
            MemoryAdvice::Undecided(saving, obstacle) => format!(
                "There is no conclusion: {} could save anything from {} to {} of {memory}. {}",
                describe_change(&saving),
                format_percent(share(saving.total.low)),
                format_percent(share(saving.total.high)),
                explain(obstacle)
            ),
        }
    }

    /// Whether a command was weighed at its peak.
    pub(super) fn is_at_peak(&self) -> bool {
        let command = self.weighing.process.as_ref().and_then(|process| process.command);
        command.is_some_and(|command| command.peak_bytes.is_some()) && self.missed_peak().is_none()
    }

    fn file_conclusion(&self) -> String {
        let file = &self.weighing.file;
        let name = &file.name;
        let advice = self.file_advice();
        let Some(is_worthwhile) = advice.is_worthwhile else {
            return format!(
                "There is no conclusion: {} of {name} may be vtables that have lost their symbols. With those, vtables \
                 and their metadata would pass {} of the file, and be worth your time. Weigh a build that has \
                 all its symbols.",
                format_bytes(file.unconfirmed_bytes),
                format_percent(WORTHWHILE_SHARE)
            );
        };
        if self.vtable_totals.vtables == 0 {
            return format!("No vtable was found in {name}.");
        }

        let verdict = if is_worthwhile { "This is worth your time" } else { "This isn't worth your time" };
        let first =
            format!("{verdict}: vtables and their metadata take {} of {name}.", format_percent(advice.share));
        let largest =
            self.groups.iter().max_by_key(|group| group.vtable_totals.bytes).expect("it has a vtable");
        let second = match advice.best {
            Some((change, bytes)) if is_worthwhile => {
                format!("Start by {}, which would save {}.", change.description(), format_bytes(bytes))
            }
            Some((change, bytes)) => {
                format!("The best change, {}, would save {}.", change.description(), format_bytes(bytes))
            }
            None => format!(
                "No build option would shrink them, and the largest part ({}) belongs to {}.",
                format_bytes(largest.vtable_totals.bytes),
                largest.description()
            ),
        };
        format!("{first} {second}")
    }
}

/// Names the change that a saving comes from, in words that can be the subject of "would save".
fn describe_change(saving: &Saving) -> String {
    let change = saving.change.description(saving.layout);
    if saving.is_selective { format!("{change}, only where that helps,") } else { change.into() }
}

/// Puts the greatest possible share of the memory into words that complete "would save ... of the memory".
fn describe_upper_bound(share: f64) -> String {
    if share == 0.0 {
        "none".into()
    } else if share < SMALLEST_STATED_SHARE {
        format!("less than {}", format_percent(SMALLEST_STATED_SHARE))
    } else {
        format!("at most {}", format_percent(share))
    }
}

fn explain(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::Liveness => "Many of its objects lie where a live one can't be told from a destroyed one.",
        Obstacle::Allocator => {
            "Its objects aren't in blocks of glibc's malloc, so it isn't known how their sizes are rounded."
        }
        Obstacle::Shape => "Build it with debug information (-g), which tells the layouts of its types.",
    }
}
