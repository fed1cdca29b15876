//! The claims' verdicts, for the terminal, for CSV and JSON, and for `compare`.

use itertools::Itertools;
use vtable_report::wrap;
use vtable_stats::Verdict;
use vtable_timing::show::ClaimRow;

use crate::suite::claims::{Judgement, tally};

/// The width of the column of verdicts, which fits "inconclusive" and a space.
const VERDICT_WIDTH: usize = 13;

/// Returns each claim's id with its verdict, which is all that `compare` needs of it.
pub fn verdicts_by_id(claims: &[Judgement]) -> Vec<(&'static str, Verdict)> {
    claims.iter().map(|judgement| (judgement.claim.id, judgement.outcome.verdict)).collect()
}

/// Returns a row for every claim, as `claims.csv` has them.
pub fn all_claim_rows(claims: &[Judgement]) -> Vec<ClaimRow> {
    claims.iter().map(claim_row).collect()
}

/// Returns a row for each claim that the run was asked about, as the JSON has them.
pub fn selected_claim_rows(claims: &[Judgement]) -> Vec<ClaimRow> {
    claims.iter().filter(|judgement| judgement.is_selected).map(claim_row).collect()
}

fn claim_row(judgement: &Judgement) -> ClaimRow {
    ClaimRow {
        claim: judgement.claim.id,
        verdict: judgement.outcome.verdict.into(),
        evidence: judgement.evidence_and_origin(),
    }
}

/// Lists the claims that the run was asked about for the terminal, with one block of text for each group of claims.
/// An unmeasured claim comes with its reason even if `with_evidence` is false.
pub fn list_selected_claims(claims: &[Judgement], with_evidence: bool) -> Vec<String> {
    let selected = claims.iter().filter(|judgement| judgement.is_selected).collect_vec();
    selected
        .chunk_by(|a, b| a.group_title == b.group_title)
        .map(|group| list_group(group, with_evidence))
        .collect()
}

fn list_group(group: &[&Judgement], with_evidence: bool) -> String {
    let mut lines = vec![format!("{}: {}", group[0].group_title, tally(group.iter().copied()))];
    for judgement in group.iter().sorted_by_key(|judgement| judgement.outcome.verdict) {
        let verdict = judgement.outcome.verdict;
        let verdict_column = format!("  {verdict:<VERDICT_WIDTH$}");
        lines.push(wrap(
            &verdict_column,
            &format!("{}: {}", judgement.claim.id, judgement.qualified_statement()),
        ));

        if with_evidence || verdict == Verdict::Unmeasured {
            let indent = " ".repeat(verdict_column.len());
            lines.push(wrap(&indent, &judgement.evidence_and_origin()));
        }
    }
    lines.join("\n")
}
