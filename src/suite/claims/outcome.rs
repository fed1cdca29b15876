//! How a claim is decided: the few building blocks from which every claim's function is made.
//!
//! # Verdicts
//!
//! A claim's function takes the run's evidence and returns a [`Decision`], which leads to one of four verdicts:
//!
//! | Verdict | Meaning | How the function says so |
//! | --- | --- | --- |
//! | holds, refuted | The measurement agrees with the claim, or contradicts it | [`holds_if`], or [`verdict_for`] |
//! | inconclusive | It was measured, but too loosely to decide, or a control failed | [`verdict_for`], or [`Outcome::new`] |
//! | unmeasured | The run lacks something that the claim needs | `Err(reason)` |
//!
//! Every lookup in the evidence fails with a reason that is fit for a reader, so `?` is all that "unmeasured" takes.
//!
//! # Sentences
//!
//! An [`Outcome`] also has the words that justify its verdict. They are written without their full stops.
//!
//! - The *evidence* starts with one sentence that gives the deciding figures. [`Outcome::note`] adds another sentence,
//!   which never affects the verdict.
//! - A refuted claim has a *correction*, which the report prints after "Instead:". That is the first sentence of the
//!   evidence, unless [`Outcome::with_correction`] gives one that is clearer out of context.
//!
//! # Claims with several parts
//!
//! [`all_of`] combines named parts, and says which of them are true. [`check_each`] is for the common case of one exact
//! test that must be true of several subjects.
//!
//! # An example
//!
//! ```text
//! fn handles_take_one_word(evidence: &Evidence) -> Decision {
//!     check_each(&["c-embedded", "cpp-virtual", "rust-dyn"], |mechanism| {
//!         let handle_bytes = evidence.fact_of(mechanism, "handle-bytes")?;
//!         Ok(Observation {
//!             holds: handle_bytes == evidence.word_bytes()?,
//!             clause: format!("a handle takes {handle_bytes} bytes"),
//!         })
//!     })
//! }
//! ```
//!
//! That claim is refuted, and the second of these sentences of evidence is also its correction:
//!
//! ```text
//! For c-embedded and cpp-virtual, a handle takes 8 bytes.
//! For rust-dyn, a handle takes 16 bytes.
//! The claim is true of c-embedded and cpp-virtual, but not of rust-dyn.
//! ```
//!
//! Times are noisy, and have further rules, which are in [`super::timed`].

use std::ops::RangeInclusive;

use itertools::Itertools;
use vtable_stats::{Interval, Verdict, join_with_and};

/// A verdict on a claim or on one part of it, with the words that justify the verdict.
#[derive(Debug)]
pub struct Outcome {
    pub verdict: Verdict,
    /// Whole sentences that give the figures.
    pub evidence: Vec<String>,
    /// A phrase such as "true of A, but not of B", if some parts of the claim hold and others are refuted.
    pub(super) partial_truth: Option<String>,
    /// Whole sentences that say what is true in place of each refuted part. There are none unless the claim is refuted.
    pub(super) corrections: Vec<String>,
}

/// An outcome, or the reason that the claim is unmeasured. A reason is a clause that can follow "since".
pub type Decision = Result<Outcome, String>;

impl Outcome {
    /// Returns an outcome with one sentence of evidence. If the verdict is "refuted", that is the correction too.
    pub fn new(verdict: Verdict, sentence: String) -> Self {
        let evidence = vec![with_full_stop(&sentence)];
        Self { verdict, evidence, partial_truth: None, corrections: Vec::new() }.with_correction(&sentence)
    }

    pub fn unmeasured(reason: String) -> Self {
        Self::new(Verdict::Unmeasured, format!("It is unmeasured, since {reason}"))
    }

    /// Adds a sentence to the end of the evidence.
    pub fn note(mut self, sentence: impl AsRef<str>) -> Self {
        self.evidence.push(with_full_stop(sentence.as_ref()));
        self
    }

    /// Adds a sentence to the end of the evidence, if the run had the figures for it.
    pub fn optional_note(self, sentence: Option<String>) -> Self {
        match sentence {
            Some(sentence) => self.note(sentence),
            None => self,
        }
    }

    /// Adds a sentence to the start of the evidence.
    pub fn preface(mut self, sentence: impl AsRef<str>) -> Self {
        self.evidence.insert(0, with_full_stop(sentence.as_ref()));
        self
    }

    /// Replaces the correction with a sentence for a reader who sees none of the evidence. It does nothing unless the
    /// verdict is "refuted".
    pub fn with_correction(mut self, sentence: &str) -> Self {
        if self.verdict == Verdict::Refuted {
            self.corrections = vec![with_full_stop(sentence)];
        }
        self
    }

    /// Puts a condition, such as "With objects in L1", before each correction.
    ///
    /// The correction keeps its letter case, so it should start with a rival's name.
    pub fn with_condition_on_correction(mut self, condition: &str) -> Self {
        for correction in &mut self.corrections {
            *correction = format!("{condition}, {correction}");
        }
        self
    }
}

/// Ends a sentence with exactly one full stop. A reason that quotes another program's message may already have one.
fn with_full_stop(sentence: &str) -> String {
    format!("{}.", sentence.trim_end_matches('.'))
}

/// Decides a claim on evidence that has no noise, such as a size or a count of instructions.
pub fn holds_if(holds: bool, sentence: String) -> Decision {
    let verdict = if holds { Verdict::Holds } else { Verdict::Refuted };
    Ok(Outcome::new(verdict, sentence))
}

/// Returns the verdict on a claim that a noisy figure lies in the range `claimed`.
///
/// The claim holds if the whole confidence interval is inside the range, and is refuted if all of it is outside.
pub fn verdict_for(interval: Interval, claimed: &RangeInclusive<f64>) -> Verdict {
    match interval.lies_in(claimed) {
        Some(true) => Verdict::Holds,
        Some(false) => Verdict::Refuted,
        None => Verdict::Inconclusive,
    }
}

/// Combines the parts of a claim. Each part has a name that can follow "true of".
///
/// The claim takes the worst verdict of any part, in the order: holds, inconclusive, unmeasured, refuted. So it holds
/// only if every part does, and one refuted part refutes it even if the others are missing.
pub fn all_of<Name: ToString>(parts: impl IntoIterator<Item = (Name, Decision)>) -> Decision {
    let mut outcomes = Vec::new();
    let mut true_parts = Vec::new();
    let mut refuted_parts = Vec::new();
    for (name, decision) in parts {
        let outcome = decision.unwrap_or_else(Outcome::unmeasured);
        match outcome.verdict {
            Verdict::Holds => true_parts.push(name.to_string()),
            Verdict::Refuted => refuted_parts.push(name.to_string()),
            Verdict::Inconclusive | Verdict::Unmeasured => {}
        }
        outcomes.push(outcome);
    }

    // Several parts may have the same evidence, or be missing for the same reason. That is then said once.
    let mut combined = Outcome {
        verdict: outcomes.iter().map(|part| part.verdict).max().ok_or("there is nothing to judge")?,
        evidence: outcomes.iter().map(|part| &part.evidence).unique().flatten().cloned().collect(),
        partial_truth: None,
        corrections: outcomes.iter().flat_map(|part| &part.corrections).unique().cloned().collect(),
    };
    if combined.verdict == Verdict::Holds || true_parts.is_empty() {
        return Ok(combined);
    }

    let true_parts = join_with_and(true_parts);
    if refuted_parts.is_empty() {
        return Ok(combined.note(format!("The claim is true of {true_parts}, and the rest is undecided")));
    }
    let partial_truth = format!("true of {true_parts}, but not of {}", join_with_and(refuted_parts));
    combined = combined.note(format!("The claim is {partial_truth}"));
    combined.partial_truth = Some(partial_truth);
    Ok(combined)
}

/// What an exact test showed about one subject of a claim.
pub struct Observation {
    /// Whether the claim is true of this subject.
    pub holds: bool,
    /// The figures that were seen, as a clause that can follow "For SUBJECT,".
    pub clause: String,
}

/// Decides a claim that must be true of each subject, such as each of several mechanisms.
///
/// Subjects that showed the same figures share one sentence. If any subject is missing, the whole claim is unmeasured.
pub fn check_each(subjects: &[&str], observe: impl Fn(&str) -> Result<Observation, String>) -> Decision {
    let labelled = subjects.iter().map(|&subject| (subject, subject)).collect_vec();
    check_each_labelled(&labelled, observe)
}

/// Does as [`check_each`] does, for subjects whose names in the record would mean nothing to a reader.
///
/// Each subject is a key, which is passed to `observe`, and a label, which the sentences use.
pub fn check_each_labelled(
    subjects: &[(&str, &str)],
    observe: impl Fn(&str) -> Result<Observation, String>,
) -> Decision {
    let mut observations = Vec::new();
    for &(key, label) in subjects {
        observations.push((label, observe(key)?));
    }

    // Subjects that showed the same figures each get the same sentence, of which `all_of` keeps one copy.
    let mut parts = Vec::new();
    for (label, observation) in &observations {
        let alike = observations.iter().filter(|(_, other)| other.clause == observation.clause);
        let sentence =
            format!("For {}, {}", join_with_and(alike.map(|(label, _)| label)), observation.clause);
        parts.push((label, holds_if(observation.holds, sentence)));
    }
    all_of(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_refuted_part_decides_even_beside_a_missing_one() {
        let verdict_beside_a_missing_part = |holds| {
            let parts = [("a", holds_if(holds, "seen".into())), ("b", Err("absent".into()))];
            all_of(parts).unwrap().verdict
        };
        assert_eq!(verdict_beside_a_missing_part(false), Verdict::Refuted);
        assert_eq!(verdict_beside_a_missing_part(true), Verdict::Unmeasured);
    }

    #[test]
    fn the_evidence_groups_like_subjects_and_names_the_exception() {
        let decision = check_each(&["a", "b", "c"], |subject| {
            let holds = subject != "b";
            Ok(Observation { holds, clause: format!("it is {holds}") })
        });
        assert_eq!(
            decision.unwrap().evidence,
            [
                "For a and c, it is true.",
                "For b, it is false.",
                "The claim is true of a and c, but not of b."
            ]
        );
    }
}
