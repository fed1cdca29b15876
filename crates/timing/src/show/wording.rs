//! Comparisons, and the lack of them, in plain words.

use std::fmt;

use itertools::Itertools;

use crate::data::ENOUGH_LINKS;
use crate::judge::{
    Comparison, CoreState, Defeat, Finish, LEAST_PASS_NANOS, Lack, MANY_ITEMS, Margin, Ranking, margin,
};
use vtable_core::SHARED_CORE;
use vtable_stats::{Interval, Speed, count, counted, listed};

pub const SHARING_COULD_TURN_IT: &str = "the core was shared, which can move such a ratio by a third";

impl CoreState {
    /// For the empty corner of a table of times.
    pub fn corner(self) -> &'static str {
        if self.is_shared() { SHARED_CORE } else { "" }
    }

    /// `text`, with the label that a shared core's figure carries wherever it appears.
    pub fn label(self, text: impl ToString) -> String {
        let text = text.to_string();
        if self.is_shared() { format!("{text} ({SHARED_CORE})") } else { text }
    }
}

/// The ratio, with its label if it needs one.
impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.core.label(self.ratio))
    }
}

impl fmt::Display for Margin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (decimals, unit) = if self.is_large { (1, " times") } else { (0, "%") };
        let ends = [self.least].into_iter().chain(self.most).map(|end| format!("{end:.decimals$}"));
        write!(f, "{}{unit}", ends.format(" to "))
    }
}

/// Completes "X is ... Y".
pub fn relation(Comparison { ratio, speed, .. }: Comparison) -> String {
    match speed {
        Speed::Faster => format!("{} faster than", margin(ratio)),
        Speed::Slower => format!("{} slower than", margin(ratio)),
        Speed::Same => "as fast as".into(),
        Speed::Inconclusive => "not clearly faster or slower than".into(),
    }
}

/// As [`relation`], with the figures where there is no verdict, as for several cases that disagree.
pub fn extent(comparison: Comparison) -> String {
    let Interval { low, high, .. } = comparison.ratio;
    let [faster, slower] = [low, high].map(|end| margin(Interval::exact(end)));
    match (comparison.speed, low < 1.0 && faster.least > 0.0, high > 1.0 && slower.least > 0.0) {
        (Speed::Inconclusive, true, true) => format!("from {faster} faster to {slower} slower than"),
        (Speed::Inconclusive, true, false) => format!("up to {faster} faster than"),
        (Speed::Inconclusive, false, true) => format!("up to {slower} slower than"),
        _ => relation(comparison),
    }
}

/// "X takes 1.20 (1.19 to 1.21) times as long as Y".
pub fn takes([subject, other]: [&str; 2], comparison: Comparison) -> String {
    comparison.core.label(format!("{subject} takes {} times as long as {other}", comparison.ratio))
}

/// All that an interval allows, where that names no winner: "3% faster to 5% slower".
pub fn span(ratio: Interval) -> String {
    let [low, high] = [ratio.low, ratio.high].map(|end| margin(Interval::exact(end)));
    match (ratio.low < 1.0, ratio.high > 1.0) {
        (true, true) => format!("{low} faster to {high} slower"),
        (true, false) => format!("{} faster", margin(ratio)),
        (false, _) => format!("{} slower", margin(ratio)),
    }
}

/// The most by which either of two times may be the longer: "3%".
pub fn widest_gap(ratios: impl IntoIterator<Item = Interval>) -> String {
    let factor = ratios.into_iter().flat_map(|ratio| [ratio.high, ratio.low.recip()]).fold(1.0, f64::max);
    format!("{}%", ((factor - 1.0) * 100.0).ceil())
}

impl Comparison {
    /// For a table's cell, under "against Y".
    pub fn in_words(&self) -> String {
        match self.speed {
            Speed::Faster | Speed::Slower => format!("{} {}", margin(self.ratio), self.speed),
            Speed::Same => "the same, within 2%".into(),
            Speed::Inconclusive => format!("unclear: timed {}", span(self.ratio)),
        }
    }
}

impl Finish<'_> {
    pub fn words(&self) -> String {
        match self {
            Self::Winner(name) => format!("{name} wins"),
            Self::Tie(names) => format!("{} tie for first place", listed(names)),
            Self::Unclear(names) => format!("there is no clear winner between {}", listed(names)),
            Self::Alone(name) => format!("{name} runs unopposed"),
        }
    }
}

impl Ranking<'_> {
    /// How near those at the front are, if there are several.
    pub fn gap(&self) -> Option<String> {
        match self.finish {
            Finish::Tie(_) => Some("within 2%".into()),
            Finish::Unclear(_) if self.few_links.is_some() => {
                Some(format!("a winner needs {ENOUGH_LINKS} links, and there are {}", self.few_links?))
            }
            Finish::Unclear(_) => {
                Some(format!("timed within {}", widest_gap(self.close.iter().map(|(_, each)| each.ratio))))
            }
            Finish::Winner(_) | Finish::Alone(_) => None,
        }
    }

    pub fn sharing(&self) -> Option<String> {
        let is_withheld = self.close.iter().any(|(_, each)| each.is_withheld());
        self.is_shared.then(|| if is_withheld { SHARING_COULD_TURN_IT } else { SHARED_CORE }.into())
    }
}

/// Completes "since ...".
impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Stated(reason) => f.write_str(reason),
            Self::Unrecorded => f.write_str("the record doesn't have it"),
            Self::Unrun(scenario) => write!(f, "the scenario {scenario} wasn't run"),
            Self::Untimed(scenario) => write!(f, "{scenario} isn't timed"),
            Self::Absent { rival, scenario } => write!(f, "{rival} didn't take part in {scenario}"),
            Self::Unmet { rivals: [one, other], scenario } => {
                write!(f, "{one} didn't meet {other} in {scenario}")
            }
            Self::NoFixture(rival) => write!(f, "{rival} has no objects to weigh"),
            Self::NoFigure(source, metric) => write!(f, "there is no {source} figure for {metric}"),
            Self::Unpaired => f.write_str("no two processes met the core in the same state"),
            Self::Defeated(rival, defeat) => {
                let fault = match defeat {
                    Defeat::Folded => "its loop was folded away",
                    Defeat::Devirtualised => "no indirect branch executes",
                    Defeat::Inlined => "its call was inlined",
                    Defeat::Merged => "different types reach the same code",
                    Defeat::Padded => "padding executes in its loop or its method",
                    Defeat::Unmoved => "its placements coincide",
                    Defeat::Unlike => "its placements are different code",
                };
                write!(f, "the compiler defeated a timed loop of {rival}: {fault}")
            }
            Self::Idle(rival, work) => {
                write!(f, "{rival} does no work on its items: a pass over {} or more ", count(MANY_ITEMS))?;
                match work {
                    Some(work) => write!(f, "executes {}", counted(work, "instruction")),
                    None => write!(f, "takes under {LEAST_PASS_NANOS} ns"),
                }
            }
        }
    }
}

impl From<Lack> for String {
    fn from(lack: Lack) -> Self {
        lack.to_string()
    }
}

#[cfg(test)]
mod tests {
    use vtable_stats::Interval;

    #[test]
    fn a_loose_margin_is_given_as_a_range() {
        let margin = |low, value, high| super::margin(Interval { value, low, high }).to_string();
        assert_eq!([margin(1.23, 1.25, 1.27), margin(0.495, 0.5, 0.505)], ["25%", "2.0 times"]);
        assert_eq!(margin(1.12, 1.17, 1.21), "12 to 21%");
        assert_eq!([margin(5.0, 6.6, 8.7), margin(0.625, 0.7, 0.8)], ["5.0 to 8.7 times", "25 to 60%"]);
    }
}
