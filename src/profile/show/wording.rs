//! A site's names and figures in words.

use std::fmt;

use itertools::Itertools;

use crate::core::{count, counted, percent, rough, shortened};
use crate::profile::data::{Site, Target};
use crate::profile::judge::Cost;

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
