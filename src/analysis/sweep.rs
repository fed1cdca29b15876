//! Where along a sweep one rival overtakes another.

use itertools::Itertools;

use super::{Comparison, Evidence, Speed, Summary};
use crate::record::{C_DIRECT, Parameter, Scope};
use crate::units::{count, counted, exact, listed};

/// The sweep that `measure` was asked for.
pub struct Sweep<'a> {
    pub parameter: Parameter,
    pub steps: Vec<&'a Summary<'a>>,
    /// What the others are compared with: the baseline, or the direct call where work is varied.
    pub reference: &'a str,
}

impl<'a> Sweep<'a> {
    pub fn of(evidence: &'a Evidence) -> Option<Self> {
        let first = evidence.record.scenarios.first().filter(|_| evidence.record.scope == Scope::Custom)?;
        let parameter = first.sweep.as_ref()?.parameter;
        let has_floor =
            parameter == Parameter::Work && first.rivals.iter().any(|rival| rival.name == C_DIRECT);
        let reference = if has_floor { C_DIRECT } else { &first.baseline };
        Some(Self { parameter, steps: evidence.summaries.iter().collect(), reference })
    }

    /// The break-even points of each rival, in time and in memory.
    pub fn sentences(&self) -> Vec<String> {
        let rivals =
            self.steps.iter().flat_map(|step| &step.scenario.rivals).map(|rival| rival.name.as_str());
        let others = rivals.unique().filter(|name| *name != self.reference);
        let sentences = others.flat_map(|name| [self.in_time(name), self.in_memory(name)]);
        sentences.chain([self.sharing()]).flatten().collect()
    }

    fn sharing(&self) -> Option<String> {
        let shared =
            listed(self.steps.iter().filter(|step| step.core.is_shared()).map(|step| self.at(step.step())));
        (!shared.is_empty()).then(|| {
            format!(
                "The core was shared at {shared}, so a ratio there counts only if sharing couldn't turn it."
            )
        })
    }

    pub fn varies_memory(&self) -> bool {
        matches!(self.parameter, Parameter::Objects | Parameter::Handles)
    }

    fn at(&self, value: f64) -> String {
        let number = if value.fract() == 0.0 { count(value as u64) } else { exact(value) };
        match self.parameter {
            Parameter::Objects => counted(number, "object"),
            Parameter::Handles if value < 1.0 => format!("one handle to {} objects", exact(value.recip())),
            Parameter::Handles => counted(number, "handle") + " for each object",
            Parameter::Types => counted(number, "type"),
            Parameter::Work => counted(number, "step") + " of work",
        }
    }

    fn in_time(&self, name: &str) -> Option<String> {
        let compared = |step: &&Summary| Some((step.step(), step.compare(name, self.reference).ok()?));
        let points = self.steps.iter().filter(|step| step.doubt.is_none()).filter_map(compared).collect_vec();
        (!points.is_empty()).then(|| match (self.parameter, self.reference) {
            (Parameter::Work, C_DIRECT) => self.under_five_percent(name, &points),
            _ => self.break_even(name, &points),
        })
    }

    fn under_five_percent(&self, name: &str, points: &[(f64, Comparison)]) -> String {
        let from = points.iter().rposition(|(_, each)| each.bounds.high >= 1.05).map_or(0, |last| last + 1);
        let adds = format!("{name} adds under 5% to a direct call");
        match points.get(from) {
            Some(_) if from == 0 => format!("There is no break-even point in range: {adds} at every step."),
            Some(&(step, _)) => format!("Break-even: {adds} from {} on.", self.at(step)),
            None => {
                format!("There is no break-even point in range: even the last step doesn't show that {adds}.")
            }
        }
    }

    fn break_even(&self, name: &str, points: &[(f64, Comparison)]) -> String {
        let reference = self.reference;
        let is_clear = |(_, each): &(f64, Comparison)| each.speed.has_a_winner();
        let Some(last) = points.iter().rposition(is_clear) else {
            return format!(
                "There is no break-even point in time within range: at no step is {name} clearly faster or \
                 slower than {reference}."
            );
        };
        // A step that is too noisy to call doesn't end a lead.
        let speed = points[last].1.speed;
        let contradicts = |(_, each): &(f64, Comparison)| ![speed, Speed::Inconclusive].contains(&each.speed);
        let after = points[..last].iter().rposition(contradicts).map_or(0, |index| index + 1);
        let first = (after..last).find(|&index| is_clear(&points[index])).unwrap_or(last);

        let [from, to] = [first, last].map(|index| self.at(points[index].0));
        let lead = format!("{name} is {speed} than {reference}");
        let ratio = format!("a ratio of {} at {to}", points[last].1);
        let ends = points[last..].iter().any(|(_, each)| each.speed == Speed::Same);
        let lasts = if ends { format!("to {to}, and then draws level") } else { "on".into() };
        let before = match points[..first].iter().rfind(|point| is_clear(point) && contradicts(point)) {
            Some((step, each)) => format!("It is {} at {}.", each.speed, self.at(*step)),
            None => "Before that, it has no lasting lead.".into(),
        };
        match first {
            0 if !ends => format!(
                "There is no break-even point in time within range: {lead} from the first step, with {ratio}."
            ),
            0 => format!("Break-even in time: {lead} from the first step {lasts}."),
            _ => format!("Break-even in time: {lead} from {from} {lasts}, with {ratio}. {before}"),
        }
    }

    fn in_memory(&self, name: &str) -> Option<String> {
        let reference = self.reference;
        if let Some((crossover, smaller)) = memory_crossover(&self.steps, name, reference) {
            let (at, larger) = (self.at(crossover), if smaller == name { reference } else { name });
            return Some(format!("Break-even in memory: beyond {at}, {smaller} takes less than {larger}."));
        }
        if !self.varies_memory() {
            return None;
        }
        let largest =
            excesses(&self.steps, name, reference).map(|(_, excess)| excess).find(|excess| *excess != 0.0);
        let relation =
            largest.map_or("the same as", |excess| if excess < 0.0 { "less than" } else { "more than" });
        Some(format!("There is no break-even point in memory: {name} takes {relation} {reference}."))
    }
}

/// Each step, with the bytes that `name` takes beyond `baseline`.
fn excesses(steps: &[&Summary], name: &str, baseline: &str) -> impl Iterator<Item = (f64, f64)> {
    steps.iter().filter_map(move |step| {
        let total = |name| Some(step.footprint(name).ok()?.total_bytes as f64);
        Some((step.step(), total(name)? - total(baseline)?))
    })
}

/// The step at which two rivals take the same memory, and which of them takes less beyond it.
pub fn memory_crossover<'a>(steps: &[&Summary], name: &'a str, baseline: &'a str) -> Option<(f64, &'a str)> {
    let mut pairs = excesses(steps, name, baseline).filter(|(_, excess)| *excess != 0.0).tuple_windows();
    let ((from, before), (to, after)) = pairs.find(|((_, before), (_, after))| before * after < 0.0)?;
    // Memory is linear in the handles and in the objects, so the straight line is exact.
    Some((from + (to - from) * before / (before - after), if after < 0.0 { name } else { baseline }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::testing::{machine, timed};
    use crate::record::{self, Footprint};

    /// Steps of 1, 2, 4 and so on, at which `a` takes these times the cycles and bytes of `reference`.
    fn sentences(parameter: Parameter, reference: &str, ratios: &[f64]) -> Vec<String> {
        let scenario = |(index, ratio): (usize, &f64)| {
            let mut scenario = timed("step", [(reference, 10.0), ("a", 10.0 * ratio)]);
            scenario.sweep =
                Some(record::Sweep { series: "s".into(), parameter, value: f64::from(1 << index) });
            for (rival, total) in scenario.rivals.iter_mut().zip([1000.0, 1000.0 * ratio]) {
                rival.footprint =
                    Some(Footprint { object_bytes: 0, handle_bytes: 0, total_bytes: total as u64 });
            }
            scenario
        };
        let scenarios = ratios.iter().enumerate().map(scenario).collect_vec();
        let machine = machine();
        let summaries = scenarios.iter().map(|scenario| Summary::of(scenario, &machine)).collect_vec();
        Sweep { parameter, steps: summaries.iter().collect(), reference }.sentences()
    }

    #[test]
    fn the_break_even_point_is_where_the_last_lead_begins() {
        let [time, memory] = sentences(Parameter::Handles, "b", &[1.25, 1.0, 0.5, 0.25]).try_into().unwrap();
        assert!(time.contains("a is faster than b from 4 handles for each object on"), "{time}");
        assert!(time.contains("slower at 1 handle"), "{time}");
        assert!(memory.contains("beyond 2 handles for each object, a takes less than b"), "{memory}");
        let level = &sentences(Parameter::Types, "b", &[1.5, 1.25, 1.0])[0];
        assert!(level.contains("to 2 types, and then draws level"), "{level}");
    }

    #[test]
    fn a_sweep_with_no_turn_says_so() {
        for ratios in [[1.0, 1.01, 1.0], [1.5, 1.3, 1.2]] {
            let said = sentences(Parameter::Objects, "b", &ratios);
            assert!(said.iter().all(|sentence| sentence.contains("no break-even")), "{said:?}");
        }
    }

    #[test]
    fn work_hides_dispatch_from_the_step_after_the_last_over_five_percent() {
        let said = |ratios: &[f64]| sentences(Parameter::Work, C_DIRECT, ratios).remove(0);
        assert!(said(&[1.3, 1.02, 1.08, 1.04, 1.01]).contains("from 8 steps of work on"));
        assert!(said(&[1.3, 1.2]).contains("no break-even"));
    }
}
