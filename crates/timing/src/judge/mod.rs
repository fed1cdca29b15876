//! Turns raw samples into figures, ratios and verdicts. Nothing here runs an instrument or writes a sentence.
//!
//! The steps, in order, are these:
//!
//! 1. `conditions` picks the processes that met the core in one state, and works out which level of the memory
//!    hierarchy the scenario reached.
//! 2. `timing` turns one rival's batch times into cycles a call, and chooses its best placement.
//! 3. `pooling` combines the processes into a confidence interval.
//! 4. `summary` does that for every rival of a scenario, and `comparison` holds the verdict on two of them.
//! 5. `selfcheck` tests the timer on code of known speed. After a wrong `answer`, timing verdicts are withheld.
//! 6. `ranking` names a winner, if there is one.
//!
//! `defect` rejects a kernel whose trace shows that it doesn't do what was timed, `missing` has the reasons that a
//! figure may be absent, and `listing` counts the instructions of a trace.

mod answer;
mod comparison;
mod conditions;
mod defect;
mod listing;
mod missing;
mod pooling;
mod ranking;
mod selfcheck;
mod summary;
mod timing;

use vtable_core::{Context, Machine};

use crate::data::{Checked, Scenario, Session};

pub use answer::*;
pub use comparison::*;
pub use conditions::*;
pub use defect::*;
pub use missing::*;
pub use ranking::*;
pub use selfcheck::*;
pub use summary::*;
pub use timing::*;

/// The judged scenarios of one run, together with the self-check on which their verdicts depend.
// RENAME: RunTimings
pub struct Timings<'a> {
    pub context: Context<'a>,
    pub session: &'a Session,
    /// The result of the self-check, or `None` if the run needed none.
    pub selfcheck: Option<SelfCheck>,
    pub summaries: Vec<Summary<'a>>,
}

impl<'a> Timings<'a> {
    /// Judges the self-check, and withholds the verdicts of every scenario that depends on a part that failed.
    ///
    /// `summarise_selfcheck` makes a summary of each part, and so chooses the state of the core in which it is read.
    pub fn new(
        context: Context<'a>,
        session: &'a Session,
        mut summaries: Vec<Summary<'a>>,
        summarise_selfcheck: fn(&'a Scenario, &Machine) -> Summary<'a>,
    ) -> Self {
        let mut selfcheck = None;
        if session.checked != Checked::Never && summaries.iter().any(Summary::was_run) {
            let needs_uncached_part = session.checked == Checked::Wholly
                && summaries.iter().any(|summary| summary.was_run() && summary.reach == Reach::Memory);
            let summarise = |scenario| summarise_selfcheck(scenario, context.machine);
            let cached = session.selfcheck.as_ref().map(summarise);
            let uncached = session.uncached_selfcheck.as_ref().map(summarise);
            selfcheck = Some(SelfCheck::of(cached, needs_uncached_part.then_some(uncached)));
        }

        for summary in &mut summaries {
            summary.doubt = selfcheck.as_ref().and_then(|selfcheck| selfcheck.failure_at(summary.reach));
        }
        Self { context, session, selfcheck, summaries }
    }

    /// Returns the summary of the scenario with this name.
    pub fn named(&self, name: &str) -> Result<&Summary<'a>, Lack> {
        self.summaries
            .iter()
            .find(|summary| summary.scenario.name == name)
            .ok_or_else(|| Lack::Unrun(name.into()))
    }
}
