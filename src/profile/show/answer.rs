//! How many dynamic calls ran, what they cost, how the command ended, and whether they matter.

use itertools::Itertools;
use nix::sys::signal::Signal;

use super::site::{calls, place};
use crate::core::{Ending, Run, count, counted, opening, percent, rough};
use crate::profile::data::Kind;
use crate::profile::judge::{
    Beyond, Cost, FASTEST, LEAST_LEAD, Mismatch, NEGLIGIBLE, Priced, Proviso, Verdict,
};

impl Ending {
    fn words(self) -> String {
        match self {
            Self::Exit(status) => format!("exit status {status}"),
            Self::Signal(number) => {
                let name = Signal::try_from(number).map(|signal| format!(" ({signal})")).unwrap_or_default();
                format!("signal {number}{name}")
            }
        }
    }
}

impl Run {
    /// `None` if it ran to a good end.
    pub fn mishap(&self) -> Option<String> {
        let (ending, status) = (self.ending.words(), self.ending.status());
        match (self.is_interrupted, self.ending) {
            (false, Ending::Exit(0)) => None,
            (false, Ending::Exit(_)) => Some(format!("failed, with {ending}")),
            (true, Ending::Exit(_)) => Some(format!("was interrupted, and ended with {ending}")),
            (false, Ending::Signal(_)) => Some(format!("was killed by {ending}, with exit status {status}")),
            (true, Ending::Signal(_)) => {
                Some(format!("was interrupted by {ending}, with exit status {status}"))
            }
        }
    }
}

impl Mismatch {
    fn words(self) -> String {
        match self {
            Self::Stated(reason) => reason,
            Self::Interrupted => "the second run was interrupted".into(),
            Self::Ended(ending) => format!("the second run ended differently, with {}", ending.words()),
            Self::TooQuick(time) => format!(
                "the second run took only {} ms, too little for the first one's instructions, so it did less work",
                rough(time)
            ),
        }
    }
}

impl Priced<'_> {
    /// The verdict, and where to start.
    pub fn advice(&self) -> String {
        let start = self.start().unwrap_or_default();
        let cheap = |most: f64, ending: &str| {
            let provisos = self.provisos().into_iter().map(|proviso| match proviso {
                Proviso::PartIsTypical => "if the part that ran is typical, ".into(),
                Proviso::WorkIsFixed => {
                    "unless it runs for a set time, and so did less under callgrind, ".into()
                }
            });
            let untimed = self
                .cpu_milliseconds()
                .is_none()
                .then(|| format!("even at {FASTEST} instructions a cycle, "));
            let amount =
                if most < NEGLIGIBLE { "under 1%".into() } else { format!("at most {}", percent(most)) };
            format!("{}the calls cost {amount} of the time{ending}", provisos.chain(untimed).join(""))
        };
        opening(&match self.verdict() {
            Verdict::Incomplete => {
                let start = self
                    .trusted_prices()
                    .and(self.start())
                    .map(|start| format!(" Of those that were, {start}"));
                let start = start.unwrap_or_default();
                format!("some calls weren't counted, so there is no verdict on the whole command.{start}")
            }
            Verdict::Unpriced => "without prices that can be trusted, there is no verdict.".into(),
            Verdict::Untimed if self.profile.native.is_some() => format!("to cut that, {start}"),
            Verdict::Untimed => format!("to cut that, {start} Add --time to see whether it is worth it."),
            Verdict::Negligible => cheap(0.0, ": look elsewhere."),
            Verdict::Small(most) => {
                cheap(most, &format!(", so there is little to gain. If that matters, {start}"))
            }
            Verdict::Unclear(most, Beyond::UnknownBranches(more)) => {
                cheap(most, &format!(", but branches of unknown kind may add up to {}.", percent(more)))
            }
            Verdict::Unclear(most, Beyond::Inlining(site)) => {
                cheap(most, &format!(", but inlining their tiny callees may gain more: see {}.", place(site)))
            }
            Verdict::Large(most @ ..1.0) => {
                format!("the calls may cost up to {} of the time: {start}", percent(most))
            }
            Verdict::Large(_) => format!("the calls may cost most of the time: {start}"),
        })
    }

    /// The rest of a sentence.
    fn start(&self) -> Option<String> {
        let site = self.top_sites().next()?;
        let (place, part) = (place(site), self.part_of_cost(site)?);
        let program =
            if self.profile.programs.len() > 1 { format!(" ({})", site.program) } else { String::new() };
        Some(match part {
            LEAST_LEAD.. => format!("start at {place}{program}. It has {} of the high cost.", percent(part)),
            _ => format!(
                "many sites would have to change. The dearest, with {} and only {} of the high cost, is {place}{program}.",
                calls(site.branches.calls),
                percent(part)
            ),
        })
    }

    pub fn answer(&self) -> String {
        let (dispatch, instructions) = (self.profile.of_kind(Kind::Dispatch), self.profile.instructions());
        let ran = format!(
            "{} ran, {} for each 1,000 instructions.",
            counted(count(dispatch.calls), "dynamic call"),
            rough(dispatch.calls as f64 * 1e3 / instructions as f64)
        );
        let cost = match &self.prices {
            Ok(prices) => {
                let cost = prices.core.label(format!("{} ms", prices.milliseconds(dispatch)));
                format!("On this machine they cost {cost} more than direct calls.")
            }
            Err(reason) => format!("They have no price, since {reason}."),
        };
        let share = self.native_milliseconds().map(|native| match (native, self.share()) {
            (Ok(native), Some(share)) => {
                let proviso = match self.is_teamwork() {
                    true => ", if its second run did the same work, which a build tool's won't",
                    false => "",
                };
                format!(
                    "That is {} of the command's {} ms of CPU time{proviso}.",
                    shares(share),
                    rough(native)
                )
            }
            (Ok(native), None) => format!("The command took {} ms of CPU time.", rough(native)),
            (Err(mismatch), _) => format!("There is no share of its CPU time, since {}.", mismatch.words()),
        });
        let mishap = self
            .profile
            .run
            .mishap()
            .map(|mishap| format!("The command {mishap}: these are its counts until then."));
        [ran, cost].into_iter().chain(share).chain(mishap).collect::<Vec<_>>().join(" ")
    }
}

/// The high cost is a bound, and can pass the whole time.
fn shares(Cost { low, high }: Cost) -> String {
    match high {
        ..0.00095 => percent(high),
        _ if low < 0.00095 => format!("0 to {}", percent(high.min(1.0))),
        _ => format!("{} to {}", percent(low.min(1.0)).trim_end_matches('%'), percent(high.min(1.0))),
    }
}
