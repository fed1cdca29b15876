//! A site in words: its names, its figures, and what to try there, with the command that models it.

use std::fmt;

use itertools::Itertools;

use crate::core::{count, counted, percent, rough, shortened};
use crate::profile::data::{Site, Target};
use crate::profile::judge::{Cost, Pattern, Priced};
use crate::timing::data::MAX_TYPES;

const NAME_WIDTH: usize = 64;

fn address(object: &str, address: u64) -> String {
    format!("{object}+{address:#x}")
}

/// "file:line, in function", with an address where the line isn't known.
pub fn place(site: &Site) -> String {
    let at = site.line.clone().unwrap_or_else(|| address(&site.object, site.address));
    match &site.function {
        Some(function) => format!("{at}, in {}", shortened(function, NAME_WIDTH)),
        None => at,
    }
}

impl Target {
    pub fn function_or_address(&self) -> String {
        self.function.clone().unwrap_or_else(|| address(&self.object, self.address))
    }
}

/// Each of the commonest with its share, and then the rest together.
pub fn targets(site: &Site) -> Vec<(String, String)> {
    let named = site
        .commonest
        .iter()
        .map(|target| (shortened(&target.function_or_address(), NAME_WIDTH), target.calls));
    let others = site.targets - site.commonest.len() as u64;
    let rest = site.branches.calls.saturating_sub(site.commonest.iter().map(|target| target.calls).sum());
    let all = named.chain((others > 0).then(|| (counted(count(others), "other"), rest)));
    all.map(|(name, calls)| (name, percent(site.share_of(calls)))).collect_vec()
}

impl Site {
    /// What tells it from every other site of its program, and then its line.
    pub fn id(&self) -> String {
        [address(&self.object, self.address)].iter().chain(&self.line).join(" ")
    }

    pub fn function_or_address(&self) -> String {
        self.function.clone().unwrap_or_else(|| address(&self.object, self.address))
    }

    pub fn figures(&self) -> String {
        let callee = self.callee.map_or(
            "The callee's instructions weren't counted, since it has no symbol.".into(),
            |callee| {
                let recursion = if callee.is_recursive { ", without its recursion" } else { "" };
                let instructions = rough(callee.instructions);
                format!(
                    "The callee runs {} a call{recursion}.",
                    counted(instructions.trim_end_matches(".0"), "instruction")
                )
            },
        );
        let changes = match self.targets {
            1 => String::new(),
            _ => format!(", which change on {} of them", percent(self.change_rate())),
        };
        format!(
            "{} to {}{changes}. {callee}",
            calls(self.branches.calls),
            counted(count(self.targets), "target")
        )
    }
}

pub fn calls(number: u64) -> String {
    counted(count(number), "call")
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match [self.low, self.high].map(rough) {
            [_, high] if self.high < 0.001 => f.write_str(&high),
            [_, high] if self.low < 0.001 => write!(f, "0 to {high}"),
            [low, high] => write!(f, "{low} to {high}"),
        }
    }
}

pub struct Hint {
    pub text: String,
    pub command: String,
}

impl Site {
    /// The flags with which `measure` has these targets.
    fn mix(&self) -> String {
        if self.targets > self.commonest.len() as u64 {
            return format!("--types {}", self.targets.min(MAX_TYPES));
        }
        let share = |calls| (self.share_of(calls) * 100.0).round().max(1.0);
        format!("--shares {}", self.commonest.iter().map(|target| share(target.calls)).join(","))
    }
}

impl Priced<'_> {
    pub fn hint(&self, site: &Site) -> Hint {
        let types = site.targets.min(MAX_TYPES);
        let at_random = percent(1.0 - site.chance_of_a_repeat());
        let (text, command) = match self.pattern(site) {
            Pattern::LostInBody => (
                format!(
                    "The body is so large that dispatch, at up to {} cycles a call, is lost in it. Look at the body instead.",
                    rough(self.most_cycles(site).unwrap_or_default())
                ),
                "measure --sweep work".into(),
            ),
            Pattern::OneTarget => (
                "One target, so it is predicted. A concrete type, a final class or LTO can make it a direct call.".into(),
                "study devirtualise".into(),
            ),
            Pattern::Dominant => {
                let share = site.top_share().unwrap_or_default();
                let top = (share * 100.0).round().min(99.0);
                (
                    format!(
                        "One target dominates, with {} of the calls. Test for it and call it directly, as PGO would, or \
                         keep the rare types apart.",
                        percent(share)
                    ),
                    format!("measure --shares {top},{}", 100.0 - top),
                )
            }
            Pattern::LongRuns => (
                "The targets come in long runs, so most calls are predicted. A loop for each type would call directly.".into(),
                format!("measure --types {types} --mix sorted"),
            ),
            Pattern::Alternating => (
                format!(
                    "The target changes more often than in random order ({at_random}), so it may follow a cycle. Some \
                     processors learn one, and the cost is then near the low end. Others miss every time."
                ),
                format!("measure --types {types} --mix cyclic"),
            ),
            pattern @ (Pattern::PartlyInRuns | Pattern::Disordered) => {
                let order = if pattern == Pattern::Disordered { "in no order that the counts show" } else { "partly in runs" };
                let is_recursive = site.callee.is_some_and(|callee| callee.is_recursive);
                let tree = if is_recursive { " If it walks a tree, see the interpreter study." } else { "" };
                (
                    format!(
                        "Many targets, {order} (random order would change on {at_random}). Unless the sequence repeats, \
                         most changes are mispredicted. Group the objects by type if you can, as in the shapes study.{tree}"
                    ),
                    format!("measure {}", site.mix()),
                )
            }
        };
        let inlining = if site.has_tiny_callee() {
            " The callee is tiny, so inlining may gain more than the range shows."
        } else {
            ""
        };
        Hint { text: text + inlining, command: format!("vtable-bench {command}") }
    }
}
