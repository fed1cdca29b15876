//! The claims' verdicts, as text and as rows.

use itertools::Itertools;
use serde_json::Value;

use crate::suite::claims::{Judgement, tally};
use vtable_report::wrap;
use vtable_stats::Verdict;
use vtable_timing::show::ClaimRow;

/// The claims' verdicts, as `compare` wants them.
pub fn verdicts(claims: &[Judgement]) -> Vec<(&'static str, Verdict)> {
    claims.iter().map(|judged| (judged.claim.id, judged.outcome.verdict)).collect()
}

pub fn claim_rows<'a>(claims: impl IntoIterator<Item = &'a Judgement>) -> Vec<ClaimRow> {
    let row = |judged: &Judgement| {
        [judged.claim.id, judged.outcome.verdict.into(), &judged.grounds()].map(Value::from)
    };
    claims.into_iter().map(row).collect()
}

/// Those that the run was asked about, by part.
pub fn selected(claims: &[Judgement], with_evidence: bool) -> Vec<String> {
    let selected = claims.iter().filter(|judged| judged.selected).collect_vec();
    selected.chunk_by(|a, b| a.part == b.part).map(|claims| part(claims, with_evidence)).collect()
}

fn part(claims: &[&Judgement], with_evidence: bool) -> String {
    let mut lines = vec![format!("{}: {}", claims[0].part, tally(claims.iter().copied()))];
    for judged in claims.iter().sorted_by_key(|judged| judged.outcome.verdict) {
        let lead = format!("  {:<13}", judged.outcome.verdict);
        lines.push(wrap(&lead, &format!("{}: {}", judged.claim.id, judged.statement())));
        if with_evidence || judged.outcome.verdict == Verdict::Unmeasured {
            lines.push(wrap(&" ".repeat(lead.len()), &judged.grounds()));
        }
    }
    lines.join("\n")
}
