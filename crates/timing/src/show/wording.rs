//! Puts comparisons, rankings and the reasons for missing figures into plain words.
//!
//! Most functions here return a fragment for a report to fit into its own sentence, and each says where it fits. A
//! margin is always how much longer the longer time is, so "30% faster" means that the other rival takes 30% longer.

use std::fmt;

use vtable_core::SHARED_CORE_LABEL;
use vtable_stats::{Interval, SpeedVerdict, count_with_noun, format_count, format_figure, join_with_and};

use crate::data::MIN_LINK_ORDERS;
use crate::judge::{
    Comparison, CoreState, KernelDefect, MANY_ITEMS, MIN_PASS_NANOS, Margin, MissingReason, PlacementSpread,
    Ranking, RankingOutcome, margin_of,
};

/// The reason for a verdict that is withheld because the core was shared. It completes "since ...".
pub const WITHHELD_BY_SHARING: &str = "the core was shared, which can move such a ratio by a third";

impl CoreState {
    /// Returns the text for the top left cell of a table of times, which is empty unless the core was shared.
    pub fn table_corner(self) -> &'static str {
        if self.is_shared() { SHARED_CORE_LABEL } else { "" }
    }

    /// Returns `text`, followed by "(shared core)" if the core was shared. Such a figure has that label wherever it
    /// appears.
    pub fn label(self, text: impl ToString) -> String {
        let text = text.to_string();
        if self.is_shared() { format!("{text} ({SHARED_CORE_LABEL})") } else { text }
    }
}

/// Writes the ratio and its interval, with the label of a shared core if it needs one.
impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.core.label(self.ratio))
    }
}

/// Writes the range without its unit, as in "5.10 to 26.0".
impl fmt::Display for PlacementSpread {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} to {}", format_figure(self.quickest), format_figure(self.slowest))
    }
}

/// Writes "25%", "12 to 21%", "2.0 times" or "5.0 to 8.7 times".
impl fmt::Display for Margin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let decimals = if self.is_factor { 1 } else { 0 };
        write!(f, "{:.decimals$}", self.least)?;
        if let Some(most) = self.most {
            write!(f, " to {most:.decimals$}")?;
        }
        f.write_str(if self.is_factor { " times" } else { "%" })
    }
}

/// Returns the verdict as words that complete "X is ... Y", such as "20% faster than".
fn describe_verdict(comparison: Comparison) -> String {
    match comparison.speed {
        SpeedVerdict::Faster => format!("{} faster than", margin_of(comparison.ratio)),
        SpeedVerdict::Slower => format!("{} slower than", margin_of(comparison.ratio)),
        SpeedVerdict::Same => "as fast as".into(),
        SpeedVerdict::Inconclusive => "not clearly faster or slower than".into(),
    }
}

/// Returns words that complete "X is ... Y". If there is no verdict, as for a comparison that spans several cases
/// which disagree, they give the ends of the interval: "from 3% faster to 5% slower than".
pub fn describe_relation(comparison: Comparison) -> String {
    if comparison.speed != SpeedVerdict::Inconclusive {
        return describe_verdict(comparison);
    }

    let Interval { low, high, .. } = comparison.ratio;
    let faster = margin_of(Interval::exact(low));
    let slower = margin_of(Interval::exact(high));
    // An end whose margin rounds to 0% isn't worth stating.
    let may_be_faster = low < 1.0 && faster.least > 0.0;
    let may_be_slower = high > 1.0 && slower.least > 0.0;
    match (may_be_faster, may_be_slower) {
        (true, true) => format!("from {faster} faster to {slower} slower than"),
        (true, false) => format!("up to {faster} faster than"),
        (false, true) => format!("up to {slower} slower than"),
        (false, false) => describe_verdict(comparison),
    }
}

/// Returns a clause such as "X takes 1.20 (1.19 to 1.21) times as long as Y".
pub fn describe_time_ratio([subject, other]: [&str; 2], comparison: Comparison) -> String {
    comparison.core.label(format!("{subject} takes {} times as long as {other}", comparison.ratio))
}

/// Returns all that a ratio's interval allows, for one that has no verdict: "3% faster to 5% slower".
pub fn describe_ratio_range(ratio: Interval) -> String {
    let may_be_faster = ratio.low < 1.0;
    let may_be_slower = ratio.high > 1.0;
    if may_be_faster && may_be_slower {
        let faster = margin_of(Interval::exact(ratio.low));
        let slower = margin_of(Interval::exact(ratio.high));
        format!("{faster} faster to {slower} slower")
    } else if may_be_faster {
        format!("{} faster", margin_of(ratio))
    } else {
        format!("{} slower", margin_of(ratio))
    }
}

/// Returns the most by which either time of any of these ratios may be the longer, rounded up: "3%".
pub fn widest_gap(ratios: impl IntoIterator<Item = Interval>) -> String {
    let factor = ratios.into_iter().flat_map(|ratio| [ratio.high, ratio.low.recip()]).fold(1.0, f64::max);
    format!("{}%", ((factor - 1.0) * 100.0).ceil())
}

impl Comparison {
    /// Returns the verdict for a table's cell, in a column that is headed "against Y".
    pub fn in_words(&self) -> String {
        match self.speed {
            SpeedVerdict::Faster | SpeedVerdict::Slower => {
                format!("{} {}", margin_of(self.ratio), self.speed)
            }
            SpeedVerdict::Same => "the same, within 2%".into(),
            SpeedVerdict::Inconclusive => format!("unclear: timed {}", describe_ratio_range(self.ratio)),
        }
    }
}

impl RankingOutcome<'_> {
    /// Returns a clause that says who took first place.
    pub fn in_words(&self) -> String {
        match self {
            Self::Winner(name) => format!("{name} wins"),
            Self::Tie(names) => format!("{} tie for first place", join_with_and(names)),
            Self::Unclear(names) => format!("there is no clear winner between {}", join_with_and(names)),
            Self::Alone(name) => format!("{name} runs unopposed"),
        }
    }
}

impl Ranking<'_> {
    /// If several rivals are in the lead, says how close they are, or that too few link orders were timed to tell.
    pub fn closeness_proviso(&self) -> Option<String> {
        match (&self.outcome, self.too_few_link_orders) {
            (RankingOutcome::Winner(_) | RankingOutcome::Alone(_), _) => None,
            (RankingOutcome::Tie(_), _) => Some("within 2%".into()),
            (RankingOutcome::Unclear(_), Some(link_orders)) => {
                Some(format!("a winner needs {MIN_LINK_ORDERS} link orders, and there are {link_orders}"))
            }
            (RankingOutcome::Unclear(_), None) => {
                let ratios = self.unbeaten.iter().map(|(_, comparison)| comparison.ratio);
                Some(format!("timed within {}", widest_gap(ratios)))
            }
        }
    }

    /// If the core was shared, says so, and at more length if that is what kept some rival from being beaten.
    pub fn sharing_proviso(&self) -> Option<String> {
        if !self.is_core_shared {
            return None;
        }
        let is_withheld = self.unbeaten.iter().any(|(_, comparison)| comparison.is_withheld_by_sharing());
        Some(if is_withheld { WITHHELD_BY_SHARING } else { SHARED_CORE_LABEL }.into())
    }
}

/// Writes a clause that completes "since ...".
impl fmt::Display for MissingReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Stated(reason) => f.write_str(reason),
            Self::NotInRecord => f.write_str("the record doesn't have it"),
            Self::ScenarioNotRun(scenario) => write!(f, "the scenario {scenario} wasn't run"),
            Self::ScenarioNotTimed(scenario) => write!(f, "{scenario} isn't timed"),
            Self::RivalAbsent { rival, scenario } => write!(f, "{rival} didn't take part in {scenario}"),
            Self::RivalsNeverMet { rivals: [one, other], scenario } => {
                write!(f, "{one} wasn't timed against {other} in {scenario}")
            }
            Self::NoFootprint(rival) => write!(f, "{rival} has no objects to weigh"),
            Self::NoFigure(source, metric) => write!(f, "there is no {source} figure for {metric}"),
            Self::TooFewProcesses => {
                f.write_str("an interval needs two processes that both had a free core, or both a shared one")
            }
            Self::DefectiveKernel(rival, defect) => {
                write!(f, "a timed loop of {rival} wasn't compiled as intended: {}", describe_defect(*defect))
            }
            Self::LeftProcesses(rival) => write!(
                f,
                "{rival} left running processes whose work wouldn't be timed: end its command with `wait`, or start a \
                 server with --prepare"
            ),
            Self::WorkRemoved(rival, instructions) => {
                write!(
                    f,
                    "{rival} does no work on its items: a pass over {} or more ",
                    format_count(MANY_ITEMS)
                )?;
                match instructions {
                    Some(instructions) => {
                        write!(f, "executes {}", count_with_noun(instructions, "instruction"))
                    }
                    None => write!(f, "takes under {MIN_PASS_NANOS} ns"),
                }
            }
        }
    }
}

impl From<MissingReason> for String {
    fn from(reason: MissingReason) -> Self {
        reason.to_string()
    }
}

fn describe_defect(defect: KernelDefect) -> &'static str {
    match defect {
        KernelDefect::LoopFolded => "the loop was optimised away",
        KernelDefect::Devirtualised => "its call was devirtualised, so no indirect branch executes",
        KernelDefect::Inlined => "its call was inlined",
        KernelDefect::TypesMerged => "different types reach the same code",
        KernelDefect::PaddingExecuted => "alignment no-ops execute in the loop or in its method",
        KernelDefect::PlacementsCoincide => "two of its copies start at the same offset in a cache line",
        KernelDefect::PlacementsDiffer => "its copies at different addresses have different instructions",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_margin_is_one_figure_and_a_wide_one_is_a_range() {
        let worded = |low, value, high| margin_of(Interval { value, low, high }).to_string();
        assert_eq!(worded(1.23, 1.25, 1.27), "25%");
        assert_eq!(worded(0.495, 0.5, 0.505), "2.0 times");
        assert_eq!(worded(1.12, 1.17, 1.21), "12 to 21%");
        assert_eq!(worded(5.0, 6.6, 8.7), "5.0 to 8.7 times");
        assert_eq!(worded(0.625, 0.7, 0.8), "25 to 60%");
    }
}
