//! Words what a study shows. Each variant gets a sentence for each pair of designs that it compares, such as "Against
//! `Box<dyn>`, an enum is 50% slower at 256 nodes and 2.0 times faster at 16,000 nodes."

use vtable_race::judge::{Raced, builds};
use vtable_stats::{Speed, listed, opening};

use crate::suite::data::Variant;
use crate::suite::judge::{Account, Aside, Duel, Evidence, Standing, Studied, duels};

pub const BRANCH_PREDICTOR_CAVEAT: &str = "A study goes over the same items again and again, so a branch \
    predictor can learn a short sequence by heart, which your program may never let it do. A larger size shows \
    the cost without that.";

/// What one variant of a study shows.
pub struct VariantConclusion {
    /// What the variant's programs do, as a phrase that starts with a capital.
    pub setting: String,
    /// The comparisons. If none could be made, there is one sentence that says why.
    pub sentences: Vec<String>,
}

/// Returns a conclusion for each variant of one study.
pub fn conclusions_on(results: &Studied, evidence: &Evidence) -> Vec<VariantConclusion> {
    results
        .variants
        .iter()
        .map(|(variant, steps)| VariantConclusion::new(*variant, steps, evidence))
        .collect()
}

impl VariantConclusion {
    /// `steps` are the variant's results at each of its sizes.
    pub fn new(variant: Variant, steps: &[Raced], evidence: &Evidence) -> Self {
        let mut clauses = Vec::new();
        for pair in duels(variant) {
            for (build_suffix, result) in pair.accounts(evidence) {
                clauses.push(describe_pair(pair, build_suffix, result));
            }
        }
        if clauses.is_empty() {
            clauses.push(why_nothing_is_compared(variant, steps, evidence));
        }

        let sentences = clauses.iter().map(|clause| opening(clause) + ".").collect();
        Self { setting: opening(variant.setting()), sentences }
    }
}

/// Says how the first design of `pair` did against the second. Neighbouring sizes with the same result share a phrase.
fn describe_pair(pair: Duel, build_suffix: &str, result: Account) -> String {
    let Duel { variant, design, baseline: other } = pair;

    let mut phrases = Vec::new();
    for alike in result.standings.chunk_by(|(a, ..), (b, ..)| a == b) {
        let (speed, ..) = alike[0];
        let sizes = listed(alike.iter().map(|&(_, size, core)| core.label(variant.items(size))));
        phrases.push(format!("{} at {sizes}", describe_speed(speed)));
    }

    let mut clause =
        format!("against {}{build_suffix}, {} is {}", other.words(), design.words(), listed(phrases));
    if let Some(finding) = result.aside {
        clause += &format!(", and {}", describe_side_finding(finding));
    }
    clause
}

fn describe_speed(speed: Standing) -> String {
    match speed {
        Standing { verdict, margin: Some(margin) } => format!("{margin} {verdict}"),
        Standing { verdict: Speed::Same, margin: None } => "as fast".into(),
        Standing { margin: None, .. } => "not clearly faster or slower".into(),
    }
}

fn describe_side_finding(finding: Aside) -> String {
    match finding {
        Aside::Fates([ours, theirs]) if ours == theirs => format!("the call is {ours} in both"),
        Aside::Fates([ours, theirs]) => format!("its call is {ours}, where the other's is {theirs}"),
        Aside::Memory(ratio) if ratio >= 1.0 => format!("takes {ratio:.1} times the memory"),
        Aside::Memory(ratio) => format!("takes {:.0}% of the memory", ratio * 100.0),
    }
}

/// Blames a failed self-check if any design was built. Otherwise, gives the reason of the first pair that has one.
fn why_nothing_is_compared(variant: Variant, steps: &[Raced], evidence: &Evidence) -> String {
    let selfcheck_failure = steps.iter().find_map(|step| step.doubt.as_ref());
    if let Some(failure) = selfcheck_failure
        && builds(steps).count() > 0
    {
        return format!("there is no verdict, since {failure}");
    }

    let first_comparison = |pair: Duel| pair.bouts(evidence)?[0].compare();
    let reason = duels(variant).find_map(|pair| first_comparison(pair).err());
    format!("it is unmeasured: {}", reason.map(|reason| reason.to_string()).unwrap_or_default())
}
