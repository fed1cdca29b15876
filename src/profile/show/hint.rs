//! What to try at a site, with the command that models it.

use itertools::Itertools;

use crate::core::{percent, rough};
use crate::profile::data::Site;
use crate::profile::judge::{Pattern, Priced};
use crate::timing::data::MAX_TYPES;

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
