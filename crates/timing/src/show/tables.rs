//! A scenario's times as a table, and the notes on what that lacks.

use itertools::Itertools;

use super::wording::SHARING_COULD_TURN_IT;
use crate::judge::{Contender, Summary};
use vtable_core::Machine;
use vtable_report::Table;
use vtable_stats::{figure, listed};

/// Each rival's times with their intervals, and its ratios to the baseline. `None` if none was timed.
pub fn times(summary: &Summary) -> Option<Table> {
    let baseline = &summary.scenario.baseline;
    let (cycles, ratio) = (summary.core.label("cycles, best"), format!("÷ {baseline}"));
    let mut table = Table::new([
        "",
        &cycles,
        "ns",
        &ratio,
        "verdict",
        "cycles, typical",
        &format!("typical {ratio}"),
        "cycles, worst",
    ]);
    for Contender { rival, timing, .. } in &summary.rivals {
        let Ok(timing) = timing else { continue };
        let [ratio, verdict, typical_ratio] = match summary.compare_both(&rival.name, baseline) {
            Ok(_) if rival.name == *baseline => ["", "baseline", ""].map(String::from),
            Ok([best, typical]) => {
                let turned = (typical.speed != best.speed).then(|| format!(", {}", typical.speed));
                [
                    best.ratio.to_string(),
                    best.speed.to_string(),
                    typical.ratio.to_string() + &turned.unwrap_or_default(),
                ]
            }
            Err(_) => ["", "unmeasured", ""].map(String::from),
        };
        let [cycles, nanos, typical] =
            [timing.cycles, timing.nanos, timing.typical].map(|time| time.to_string());
        table.row([
            rival.name.clone(),
            cycles,
            nanos,
            ratio,
            verdict,
            typical,
            typical_ratio,
            figure(timing.worst()),
        ]);
    }
    (!table.rows.is_empty()).then_some(table)
}

/// Each is given once, however many steps it is true of.
pub fn omissions(steps: &[&Summary]) -> Vec<String> {
    let skipped = steps.iter().flat_map(|step| &step.scenario.skipped).unique();
    let timed = steps.iter().filter(|step| step.scenario.timing.is_some());
    let lacks = timed.flat_map(|step| &step.rivals).filter_map(|each| each.timing.as_ref().err()).unique();
    let is_withheld = steps.iter().flat_map(|step| step.comparisons()).any(|(_, each)| each.is_withheld());
    skipped
        .map(|skipped| format!("Skipped {}: {}.", skipped.name, skipped.reason))
        .chain(lacks.map(|lack| format!("Unmeasured: {lack}.")))
        .chain(is_withheld.then(|| format!("Some results are unclear, since {SHARING_COULD_TURN_IT}.")))
        .collect()
}

/// The costs on a shared core, if the table has a free one's and the run met both.
pub fn while_shared(summary: &Summary, machine: &Machine) -> Option<String> {
    let shared = summary.while_shared(machine)?;
    let cost = |each: &Contender| {
        Some(format!("{} {}", each.rival.name, figure(each.timing.as_ref().ok()?.cycles.value)))
    };
    let costs = listed(shared.rivals.iter().filter_map(cost));
    (!costs.is_empty()).then(|| format!("While another thread shared the core, the cycles were: {costs}."))
}
