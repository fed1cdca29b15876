//! The rules by which evidence becomes a verdict.

use std::ops::RangeInclusive;

use itertools::Itertools;

use crate::suite::data::Case;
use crate::suite::judge::Evidence;
use vtable_stats::{Interval, Verdict, listed, opening};
use vtable_timing::data::{C_EMBEDDED, C_FAT, C_PAIR, CPP_VIRTUAL, RUST_DYN};
use vtable_timing::judge::{Comparison, Summary};
use vtable_timing::show::{SHARING_COULD_TURN_IT, extent, takes};

#[derive(Debug)]
pub struct Outcome {
    pub verdict: Verdict,
    /// Whole sentences.
    pub evidence: Vec<String>,
    /// Of a refuted claim, which of its parts are true all the same.
    pub partly: Option<String>,
    /// Of a refuted claim, what is true in place of each part that isn't.
    pub instead: Vec<String>,
}

pub type Decision = Result<Outcome, String>;
/// Whether a part of a claim holds, and what showed that.
pub type Seen<T> = Result<(bool, T), String>;

pub const EMBEDDED: [&str; 2] = [C_EMBEDDED, CPP_VIRTUAL];
pub const FAT: [&str; 2] = [C_FAT, RUST_DYN];

/// `embedded` for a core mechanism with the vtable pointer in the object, and `fat` for the others.
pub fn by_layout<T>(mechanism: &str, embedded: T, fat: T) -> T {
    if EMBEDDED.contains(&mechanism) { embedded } else { fat }
}

impl Outcome {
    pub fn new(verdict: Verdict, evidence: String) -> Self {
        Self::of_parts(verdict, Vec::new()).note(&evidence).truth(evidence)
    }

    fn of_parts(verdict: Verdict, evidence: Vec<String>) -> Self {
        Self { verdict, evidence, partly: None, instead: Vec::new() }
    }

    /// Words what was found for a reader who sees none of the evidence.
    pub fn truth(self, sentence: String) -> Self {
        let instead =
            (self.verdict == Verdict::Refuted).then(|| format!("{}.", sentence.trim_end_matches('.')));
        Self { instead: Vec::from_iter(instead), ..self }
    }

    /// Puts `condition` before that.
    pub fn given(mut self, condition: &str) -> Self {
        self.instead.iter_mut().for_each(|truth| *truth = format!("{condition}, {truth}"));
        self
    }

    pub fn unmeasured(reason: String) -> Self {
        Self::new(Verdict::Unmeasured, format!("It is unmeasured, since {reason}"))
    }

    /// Adds a sentence, and gives it its full stop.
    pub fn note(mut self, sentence: impl AsRef<str>) -> Self {
        self.evidence.push(format!("{}.", sentence.as_ref().trim_end_matches('.')));
        self
    }

    pub fn notes(self, sentences: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        sentences.into_iter().fold(self, Self::note)
    }

    /// Shows a ratio that decides nothing, after `lead`, if the run has it.
    pub fn beside(self, evidence: &Evidence, lead: &str, case: Case, [name, baseline]: [&str; 2]) -> Self {
        let compared = evidence.scenario(case).and_then(|summary| summary.compare(name, baseline));
        self.notes(compared.map(|comparison| format!("{lead}, {}", takes([name, baseline], comparison))))
    }
}

/// For evidence that has no noise.
pub fn holds_if(holds: bool, evidence: String) -> Decision {
    Ok(Outcome::new(if holds { Verdict::Holds } else { Verdict::Refuted }, evidence))
}

pub fn within(interval: Interval, range: &RangeInclusive<f64>) -> Verdict {
    match interval.lies_in(range) {
        Some(true) => Verdict::Holds,
        Some(false) => Verdict::Refuted,
        None => Verdict::Inconclusive,
    }
}

/// Holds if every part does, and is refuted if any is. Each part has a name that can follow "true of".
pub fn all_of<Name: ToString>(parts: impl IntoIterator<Item = (Name, Decision)>) -> Decision {
    let parts =
        parts.into_iter().map(|(name, part)| (name.to_string(), part.unwrap_or_else(Outcome::unmeasured)));
    let parts = parts.collect_vec();
    let mut outcome = Outcome::of_parts(
        parts.iter().map(|(_, part)| part.verdict).max().ok_or("there is nothing to judge")?,
        parts.iter().map(|(_, part)| &part.evidence).unique().flatten().cloned().collect(),
    );
    outcome.instead = parts.iter().flat_map(|(_, part)| part.instead.clone()).unique().collect();
    let [held, refuted] = [Verdict::Holds, Verdict::Refuted].map(|verdict| {
        listed(parts.iter().filter(|(_, part)| part.verdict == verdict).map(|(name, _)| name))
    });
    if held.is_empty() || outcome.verdict == Verdict::Holds {
        return Ok(outcome);
    }
    if refuted.is_empty() {
        return Ok(outcome.note(format!("The claim is true of {held}, and the rest is undecided")));
    }
    let partly = format!("true of {held}, but not of {refuted}");
    Ok(Outcome { partly: Some(partly.clone()), ..outcome.note(format!("The claim is {partly}")) })
}

/// Must be true of each of `names`. `check` gives whether it is, and what it saw. That is then said after
/// "For NAME,", once for all the names that showed the same.
pub fn for_each<T: PartialEq>(
    names: &[&str],
    check: impl Fn(&str) -> Seen<T>,
    say: impl Fn(&T) -> String,
) -> Decision {
    for_each_called(&names.iter().map(|&name| (name, name)).collect_vec(), check, say)
}

/// As [`for_each`], where each has a key for `check`, and a name for the reader.
pub fn for_each_called<T: PartialEq>(
    cases: &[(&str, &str)],
    check: impl Fn(&str) -> Seen<T>,
    say: impl Fn(&T) -> String,
) -> Decision {
    let checked: Vec<_> =
        cases.iter().map(|&(key, name)| check(key).map(|seen| (name, seen))).try_collect()?;
    all_of(checked.iter().map(|(name, (holds, seen))| {
        let alike = checked.iter().filter(|(_, (_, other))| other == seen).map(|(name, _)| name);
        (name, holds_if(*holds, format!("For {}, {}", listed(alike), say(seen))))
    }))
}

/// Must be true in C, and as the languages have it. `check` gets embedded and then fat.
pub fn for_pairs(check: impl Fn([&str; 2]) -> Decision) -> Decision {
    all_of(
        [("the two layouts in C", C_PAIR), ("C++ against Rust", [CPP_VIRTUAL, RUST_DYN])]
            .map(|(name, pair)| (name, check(pair))),
    )
}

/// A timed ratio must lie in `range`, and `say` makes a sentence of it. The best placement decides.
pub fn timed(
    summary: &Summary,
    say: impl Fn(Comparison) -> String,
    [best, typical]: [Comparison; 2],
    range: &RangeInclusive<f64>,
) -> Outcome {
    let outcome = Outcome::new(within(best.bounds, range), say(best));
    if let Some(doubt) = &summary.doubt {
        return outcome.note(opening(&doubt.to_string()));
    }
    if outcome.verdict != within(best.ratio, range) {
        return outcome.note(format!("That is inconclusive, since {SHARING_COULD_TURN_IT}"));
    }
    let turned = match within(typical.bounds, range) {
        verdict if verdict == outcome.verdict => return outcome,
        Verdict::Holds => "would make the claim hold",
        Verdict::Refuted => "would refute the claim",
        _ => "wouldn't decide the claim",
    };
    outcome.note(format!("That is at the best placement. At the typical one it is {typical}, which {turned}"))
}

/// The ratio of two rivals' times must lie in `range`.
pub fn time_ratio(
    evidence: &Evidence,
    case: Case,
    [name, baseline]: [&str; 2],
    range: RangeInclusive<f64>,
) -> Decision {
    let summary = evidence.scenario(case)?;
    let compared = summary.compare_both(name, baseline)?;
    let outcome =
        timed(summary, |best| format!("In {case}, {}", takes([name, baseline], best)), compared, &range);
    Ok(outcome.truth(plainly([name, baseline].map(in_words), compared[0])))
}

/// "X is 20% slower than Y".
pub fn plainly([subject, other]: [&str; 2], comparison: Comparison) -> String {
    comparison.core.label(format!("{subject} is {} {other}", extent(comparison)))
}

/// For the rivals whose names need the evidence beside them.
fn in_words(rival: &str) -> &str {
    match rival {
        "virtual" | "virtual-call" => "a virtual call",
        "member" | "member-invariant" => "a member call",
        "inline-invariant" => "the inlined call",
        "second-base" => "a call through a second base",
        "virtual-base" => "a call through a virtual base",
        "any-hit" => "an Any that matches",
        "any-miss" => "an Any that doesn't match",
        _ => rival,
    }
}

/// Embedded ÷ fat is decided on the C pair, which has one compiler. The native pair is shown.
pub fn embedded_over_fat(evidence: &Evidence, case: Case, range: RangeInclusive<f64>) -> Decision {
    let outcome = time_ratio(evidence, case, C_PAIR, range)?;
    Ok(outcome.beside(evidence, "In the same scenario", case, [CPP_VIRTUAL, RUST_DYN]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use vtable_stats::Verdict;

    #[test]
    fn one_refuted_part_decides_even_beside_a_missing_one() {
        let verdict = |holds| {
            all_of([("a", holds_if(holds, "seen".into())), ("b", Err("absent".into()))]).unwrap().verdict
        };
        assert_eq!([verdict(false), verdict(true)], [Verdict::Refuted, Verdict::Unmeasured]);
    }

    #[test]
    fn the_evidence_names_the_exception() {
        let outcome =
            for_each(&["a", "b", "c"], |name| Ok((name != "b", name != "b")), |seen| format!("it is {seen}"));
        assert_eq!(
            outcome.unwrap().evidence,
            [
                "For a and c, it is true.",
                "For b, it is false.",
                "The claim is true of a and c, but not of b."
            ]
        );
    }
}
