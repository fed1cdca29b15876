//! Who wins what `measure` timed, and where along a sweep one rival overtakes another.

use itertools::Itertools;

use super::evidence::Evidence;
use vtable_stats::{Speed, bytes};
use vtable_timing::data::{C_DIRECT, Footprint, Parameter};
use vtable_timing::judge::{Comparison, Summary};

/// The sweep that `measure` was asked for.
pub struct Sweep<'a> {
    pub parameter: Parameter,
    pub steps: Vec<&'a Summary<'a>>,
    /// What the others are compared with: the baseline, or the direct call where work is varied.
    pub reference: &'a str,
}

/// What one step shows of a rival, against the reference.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Finding {
    Faster,
    AsFast,
    Slower,
    /// Of dispatch against a direct call: under 5%.
    AddsLittle,
    AddsMore,
    Smaller,
    AsLarge,
    /// A table would show one figure for both.
    NearlyAsLarge,
    Larger,
}

impl<'a> Sweep<'a> {
    pub fn of(evidence: &'a Evidence) -> Option<Self> {
        let first = evidence.scenarios().next()?;
        let (parameter, steps) = (first.sweep.as_ref()?.parameter, evidence.summaries.iter().collect_vec());
        let floor = (parameter == Parameter::Work).then_some(C_DIRECT);
        // A baseline that can run only some steps would leave the others with nothing to be set against.
        let missed = |name: &&str| steps.iter().filter(|step| step.rival(name).is_err()).count();
        let candidates = floor.into_iter().chain([first.baseline.as_str()]).chain(rivals(&steps));
        Some(Self { parameter, reference: candidates.min_by_key(missed)?, steps })
    }

    /// The rivals that are set against the reference.
    pub fn others(&self) -> Vec<&'a str> {
        rivals(&self.steps).filter(|name| *name != self.reference).collect()
    }

    fn is_against_floor(&self) -> bool {
        (self.parameter, self.reference) == (Parameter::Work, C_DIRECT)
    }

    /// For each step.
    pub fn times(&self, name: &str) -> Vec<Option<Finding>> {
        let finding = |Comparison { bounds, speed, .. }| match (self.is_against_floor(), speed) {
            (true, _) if bounds.high < 1.05 => Some(Finding::AddsLittle),
            (true, _) => (bounds.low >= 1.05).then_some(Finding::AddsMore),
            (_, Speed::Faster) => Some(Finding::Faster),
            (_, Speed::Same) => Some(Finding::AsFast),
            (_, Speed::Slower) => Some(Finding::Slower),
            (_, Speed::Inconclusive) => None,
        };
        self.steps.iter().map(|step| finding(step.compare(name, self.reference).ok()?)).collect()
    }

    /// The last step that has a winner.
    pub fn last_lead(&self, name: &str) -> Option<(f64, Comparison)> {
        let mut compared = self
            .steps
            .iter()
            .filter_map(|step| Some((step.step(), step.compare(name, self.reference).ok()?)));
        compared.rfind(|(_, lead)| lead.speed.has_a_winner() && !self.is_against_floor())
    }

    /// For each step.
    pub fn sizes(&self, name: &str) -> Vec<Option<Finding>> {
        let finding = |[ours, theirs]: [u64; 2]| match () {
            _ if ours == theirs => Finding::AsLarge,
            _ if bytes(ours) == bytes(theirs) => Finding::NearlyAsLarge,
            _ if ours < theirs => Finding::Smaller,
            _ => Finding::Larger,
        };
        let totals = |step| Some(footprints(step, [name, self.reference])?.map(|size| size.total_bytes));
        self.steps.iter().map(|step| totals(step).map(finding)).collect()
    }

    pub fn varies_memory(&self) -> bool {
        matches!(self.parameter, Parameter::Objects | Parameter::Handles)
    }
}

fn rivals<'a>(steps: &[&'a Summary]) -> impl Iterator<Item = &'a str> {
    steps.iter().flat_map(|step| &step.scenario.rivals).map(|rival| rival.name.as_str()).unique()
}

fn footprints(step: &Summary, [name, baseline]: [&str; 2]) -> Option<[Footprint; 2]> {
    Some([step.footprint(name).ok()?, step.footprint(baseline).ok()?])
}

/// The handles for each object at which two rivals take the same memory, and which takes less beyond that.
/// A point between two steps can be known only while neither changes its storage, and so memory is a straight line.
pub fn memory_crossover<'a>(steps: &[&Summary], name: &'a str, baseline: &'a str) -> Option<(f64, &'a str)> {
    let of_handles = |step: &&Summary| {
        step.scenario.sweep.as_ref().filter(|sweep| sweep.parameter == Parameter::Handles)?;
        footprints(step, [name, baseline])
    };
    let sizes: Vec<_> = steps.iter().map(of_handles).collect::<Option<_>>()?;
    sizes
        .iter()
        .map(|pair| pair.map(|size| (size.object_bytes, size.handle_bytes)))
        .all_equal_value()
        .ok()?;
    let excesses = sizes.iter().map(|[ours, theirs]| ours.total_bytes as f64 - theirs.total_bytes as f64);
    let points = steps.iter().map(|step| step.step()).zip(excesses).filter(|(_, excess)| *excess != 0.0);
    let ((from, before), (to, after)) =
        points.tuple_windows().find(|((_, before), (_, after))| before * after < 0.0)?;
    Some((from + (to - from) * before / (before - after), if after < 0.0 { name } else { baseline }))
}
