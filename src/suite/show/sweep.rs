//! Who won a workload or a sweep, in words. A sentence names only steps whose rows bear it out.

use itertools::Itertools;

use crate::suite::judge::{Finding, Sweep, memory_crossover};
use vtable_stats::{count, counted, exact, listed, plain};
use vtable_timing::data::Parameter;
use vtable_timing::judge::Summary;

impl Finding {
    /// Completes "NAME ... REFERENCE".
    fn words(self) -> &'static str {
        match self {
            Self::Faster => "is faster than",
            Self::AsFast => "is as fast as",
            Self::Slower => "is slower than",
            Self::AddsLittle => "adds under 5% to",
            Self::AddsMore => "adds 5% or more to",
            Self::Smaller => "takes less than",
            Self::AsLarge => "takes as much as",
            Self::NearlyAsLarge => "takes about as much as",
            Self::Larger => "takes more than",
        }
    }
}

impl Sweep<'_> {
    /// The break-even points of each rival, in time and in memory.
    pub fn sentences(&self) -> Vec<String> {
        let others = self.others();
        let alone = others.is_empty().then(|| {
            format!(
                "Only {} ran, so nothing is compared. A break-even point needs two in --mechanisms.",
                self.reference
            )
        });
        let sentences = others.into_iter().flat_map(|name| [Some(self.in_time(name)), self.in_memory(name)]);
        sentences.chain([alone, self.sharing()]).flatten().collect()
    }

    /// Who won the last step that was timed.
    pub fn winner(&self) -> Option<String> {
        let last = self.steps.iter().rfind(|step| step.processes > 0)?;
        Some(format!("At {}, {}.", self.at(last.step()), last.winner()))
    }

    fn sharing(&self) -> Option<String> {
        let shared =
            listed(self.steps.iter().filter(|step| step.core.is_shared()).map(|step| self.at(step.step())));
        (!shared.is_empty()).then(|| {
            format!(
                "The core was shared at {shared}, so a result there counts only if sharing couldn't turn it."
            )
        })
    }

    fn at(&self, value: f64) -> String {
        at(self.parameter, value)
    }

    /// Each of `findings`, with its steps. `None` if there are none.
    fn account(&self, name: &str, findings: &[Option<Finding>]) -> Option<String> {
        let said = findings.iter().flatten().unique().enumerate().map(|(index, &finding)| {
            let subject = if index == 0 { name } else { "It" };
            format!(
                "{subject} {} {} {}.",
                finding.words(),
                self.reference,
                wherever(&self.steps, |step| findings[step] == Some(finding))
            )
        });
        Some(said.collect_vec().join(" ")).filter(|account| !account.is_empty())
    }

    fn in_time(&self, name: &str) -> String {
        const NONE: &str = "The sweep shows no break-even point in time";
        let findings = self.times(name);
        let Some(account) = self.account(name, &findings) else {
            return format!("{NONE}: no step decides between {name} and {}.", self.reference);
        };
        let title = if findings.iter().flatten().all_equal() { NONE } else { "Break-even in time" };
        let last_lead = self.last_lead(name).map(|(step, lead)| {
            format!(" At {}, it is {}.", self.at(step), lead.core.label(lead.in_words()))
        });
        let rest = if findings.contains(&None) { " No other step decides it." } else { "" };
        format!("{title}: {account}{}{rest}", last_lead.unwrap_or_default())
    }

    fn in_memory(&self, name: &str) -> Option<String> {
        let (findings, reference) = (self.sizes(name), self.reference);
        let has = |finding| findings.contains(&Some(finding));
        if let Some((crossover, smaller)) =
            memory_crossover(&self.steps, name, reference).filter(|_| !has(Finding::NearlyAsLarge))
        {
            let (at, larger) = (self.at(crossover), if smaller == name { reference } else { name });
            return Some(format!("Break-even in memory: beyond {at}, {smaller} takes less than {larger}."));
        }
        let title = match has(Finding::Smaller) && has(Finding::Larger) {
            true => "Break-even in memory",
            false if self.varies_memory() => "The sweep shows no break-even point in memory",
            false => return None,
        };
        Some(format!("{title}: {}", self.account(name, &findings)?))
    }
}

fn at(parameter: Parameter, value: f64) -> String {
    let number = if value.fract() == 0.0 { count(value as u64) } else { exact(value) };
    match parameter {
        Parameter::Objects => counted(number, "object"),
        Parameter::Handles if value < 1.0 => format!("one handle to {} objects", exact(value.recip())),
        Parameter::Handles => counted(number, "handle") + " for each object",
        Parameter::Types => counted(number, "type"),
        Parameter::Work => counted(number, "step") + " of work",
    }
}

/// "at 1 type and from 4 types on": those of `steps` whose index is `wanted`. Scenarios of no one sweep are named.
pub fn wherever(steps: &[&Summary], wanted: impl Fn(usize) -> bool) -> String {
    let indices = (0..steps.len()).collect_vec();
    let is_one_series = steps.iter().map(|step| step.scenario.series()).all_equal();
    let Some(sweep) = steps.first().and_then(|step| step.scenario.sweep.as_ref()).filter(|_| is_one_series)
    else {
        return format!(
            "in {}",
            listed(indices.iter().filter(|&&step| wanted(step)).map(|&step| &steps[step].scenario.name))
        );
    };
    let stretches = indices.chunk_by(|&a, &b| wanted(a) == wanted(b)).filter(|stretch| wanted(stretch[0]));
    listed(stretches.map(|stretch| {
        let [first, last] =
            [stretch[0], stretch[stretch.len() - 1]].map(|step| at(sweep.parameter, steps[step].step()));
        match stretch.len() {
            1 => format!("at {first}"),
            length if length == steps.len() => "at every step".into(),
            _ if stretch.contains(&(steps.len() - 1)) => format!("from {first} on"),
            _ => format!("from {first} to {last}"),
        }
    }))
}

pub fn parameter_title(parameter: Parameter) -> &'static str {
    match parameter {
        Parameter::Objects => "objects",
        Parameter::Handles => "handles for each object",
        Parameter::Types => "types",
        Parameter::Work => "steps of work",
    }
}

/// A step's value, as "1/16" or "65,536".
pub fn step_label(value: f64) -> String {
    match value {
        _ if value.fract() == 0.0 => count(value as u64),
        ..1.0 => format!("1/{}", plain(value.recip())),
        _ => plain(value),
    }
}
