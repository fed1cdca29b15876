//! From samples to figures, ratios and the doubts about them.

mod conditions;
mod doubt;
mod listing;
mod pool;
mod ranking;
mod selfcheck;
mod summary;
mod timing;

use super::data::{Checked, Scenario, Session};
pub use conditions::*;
pub use doubt::*;
pub use ranking::*;
pub use selfcheck::*;
pub use summary::*;
pub use timing::*;
use vtable_core::{Context, Machine};

/// A run's scenarios, each with what the self-check allows of it.
pub struct Timings<'a> {
    pub context: Context<'a>,
    pub session: &'a Session,
    /// `None` where nothing called for one.
    pub selfcheck: Option<SelfCheck>,
    pub summaries: Vec<Summary<'a>>,
}

impl<'a> Timings<'a> {
    /// `read_check` chooses the state of the core in which the self-check is read.
    pub fn new(
        context: Context<'a>,
        session: &'a Session,
        mut summaries: Vec<Summary<'a>>,
        read_check: fn(&'a Scenario, &Machine) -> Summary<'a>,
    ) -> Self {
        let timed = summaries.iter().filter(|summary| summary.was_run());
        let needs_twins =
            session.checked == Checked::Wholly && timed.clone().any(|each| each.reach == Reach::Memory);
        let selfcheck = (session.checked != Checked::Never && timed.count() > 0).then(|| {
            let [cached, uncached] = [&session.selfcheck, &session.uncached_selfcheck]
                .map(|check| Some(read_check(check.as_ref()?, context.machine)));
            SelfCheck::of(cached, needs_twins.then_some(uncached))
        });
        for summary in &mut summaries {
            summary.doubt = selfcheck.as_ref().and_then(|check| check.doubt(summary.reach));
        }
        Self { context, session, selfcheck, summaries }
    }

    pub fn named(&self, name: &str) -> Result<&Summary<'a>, Lack> {
        self.summaries
            .iter()
            .find(|summary| summary.scenario.name == name)
            .ok_or_else(|| Lack::Unrun(name.into()))
    }
}
