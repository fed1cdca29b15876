//! The two sentences that a weighing opens with: whether it is worth the reader's time, and what would save the most.
//!
//! They are about the process if one was weighed, and otherwise about the file.

use vtable_stats::{format_bytes, format_percent};

use super::words::{format_byte_range, format_quantity, format_share_range};
use crate::data::WeighedProcess;
use crate::judge::{JudgedWeighing, MemoryAdvice, Obstacle, Saving, WORTHWHILE_SHARE};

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
        let share = |saving: &Saving| format_share_range(saving.total, process.resident_bytes);

        match self.memory_advice(process) {
            MemoryAdvice::Worthwhile { best, is_largest } => format!(
                "This is worth your time: one kind of change would save {} of {memory}. {}",
                share(&best),
                describe_best(if is_largest { "The most" } else { "The surest saving" }, &best)
            ),
            MemoryAdvice::NotWorthwhile { max_bytes, best } => {
                let saving = match format_percent(max_bytes / process.resident_bytes as f64) {
                    _ if max_bytes == 0.0 => "any".into(),
                    _ if max_bytes < 0.001 * process.resident_bytes as f64 => "even 0.1%".into(),
                    percentage => format!("more than {percentage}"),
                };
                let first = format!(
                    "This isn't worth your time: no change to its dynamic types would save {saving} of {memory}."
                );
                best.map_or(first.clone(), |best| format!("{first} {}", describe_best("The most", &best)))
            }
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
                "There is no conclusion: the best change could save anything from {} of {memory}. {}",
                format_args!(
                    "{} to {}",
                    format_percent(saving.total.low / process.resident_bytes as f64),
                    format_percent(saving.total.high / process.resident_bytes as f64)
                ),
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
                 and their metadata would pass {} of the file, and be worth your time. Weigh a build that has all its symbols.",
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
            Some((change, bytes)) => {
                format!("The most would come from {} ({}).", change.description(), format_bytes(bytes))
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

fn describe_best(subject: &str, best: &Saving) -> String {
    format!(
        "{subject} would come from {}, above all for {} ({}).",
        best.change.description(best.group.language),
        best.group.description(),
        format_byte_range(best.in_group)
    )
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
