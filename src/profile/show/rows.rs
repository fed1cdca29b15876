//! A profile as sites.csv, and as JSON.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::output::{Filled, Sheet};
use crate::profile::data::{Branches, Kind, Program, Site, Target};
use crate::profile::judge::Priced;

pub const SITES: Sheet = Sheet {
    name: "sites.csv",
    header: "program,site,function,kind,calls,targets,top-share,changes,callee-instructions,low-ms,high-ms",
    // One call's cost is a millionth of a millisecond.
    decimals: 9,
};

pub fn sites(priced: &Priced) -> Filled {
    let rows = priced.sites.iter().map(|site| {
        let cost = priced.milliseconds(site.branches);
        [
            json!(site.program),
            json!(site.id()),
            json!(site.function_or_address()),
            json!(site.kind),
            json!(site.branches.calls),
            json!(site.targets),
            json!(site.top_share()),
            json!(site.change_rate()),
            json!(site.callee.map(|callee| callee.instructions)),
            json!(cost.map(|cost| cost.low)),
            json!(cost.map(|cost| cost.high)),
        ]
    });
    SITES.with(rows)
}

pub fn document(priced: &Priced) -> Value {
    let (profile, prices) = (priced.profile, priced.prices.as_ref().ok());
    let totals = |instructions: u64, of_kind: &dyn Fn(Kind) -> Branches| {
        let (dispatch, cost) = (of_kind(Kind::Dispatch).calls, priced.milliseconds(of_kind(Kind::Dispatch)));
        json!({
            "instructions": instructions,
            "dispatch": dispatch,
            "switch": of_kind(Kind::Switch).calls,
            "import": of_kind(Kind::Import).calls,
            "unknown": of_kind(Kind::Unknown).calls,
            "per-1000-instructions": dispatch as f64 * 1e3 / instructions as f64,
            "low-ms": cost.map(|cost| cost.low),
            "high-ms": cost.map(|cost| cost.high),
        })
    };
    let program = |program: &Program| {
        let totals = totals(program.instructions, &|kind| program.of_kind(kind));
        json!({ "program": program.name, "starts": program.starts, "totals": totals })
    };
    json!({
        "conclusion": format!("{} {}", priced.answer(), priced.advice()),
        "verdict": <&str>::from(priced.verdict()),
        "provisos": priced.provisos().into_iter().map(<&str>::from).collect_vec(),
        "notes": priced.notes(&priced.top_sites().collect_vec()),
        "exit-status": profile.run.ending.status(),
        "interrupted": profile.run.is_interrupted,
        "totals": totals(profile.instructions(), &|kind| profile.of_kind(kind)),
        "cpu-ms": priced.cpu_milliseconds(),
        "low-share": priced.share().map(|share| share.low.min(1.0)),
        "high-share": priced.share().map(|share| share.high.min(1.0)),
        "prices": prices.map(|prices| json!({
            "predicted-low-cycles": prices.predicted.low,
            "predicted-high-cycles": prices.predicted.high,
            "several-targets-cycles": prices.repeat,
            "misprediction-cycles": prices.misprediction,
            "ns-a-cycle": prices.nanos_a_cycle,
            "own-core": !prices.core.is_shared(),
        })),
        "programs": profile.programs.iter().map(program).collect_vec(),
        "sites": priced.sites.iter().zip(sites(priced).objects()).map(|(each, row)| site(priced, each, row)).collect_vec(),
    })
}

fn site(priced: &Priced, site: &Site, mut row: Value) -> Value {
    let hint = (site.kind == Kind::Dispatch).then(|| priced.hint(site));
    let target = |target: &Target| json!({ "function": target.function_or_address(), "calls": target.calls });
    row["commonest"] = site.commonest.iter().map(target).collect();
    row["hint"] = json!(hint.as_ref().map(|hint| &hint.text));
    row["command"] = json!(hint.as_ref().map(|hint| &hint.command));
    row
}
