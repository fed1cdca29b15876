//! Words what a study shows. Each variant gets a sentence for each pair of designs that it compares, such as "Against
//! `Box<dyn>`, an enum is 50% slower at 256 nodes and 2.0 times faster at 16,000 nodes."

use vtable_race::judge::{JudgedSize, rival_builds};
use vtable_stats::{SpeedVerdict, capitalise, join_with_and};

use crate::suite::data::StudyVariant;
use crate::suite::judge::{
    DesignPair, Evidence, PairResult, RelativeSpeed, SideFinding, StudyResults, design_pairs,
};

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
pub fn conclusions_on(results: &StudyResults, evidence: &Evidence) -> Vec<VariantConclusion> {
    results
        .variants
        .iter()
        .map(|(variant, steps)| VariantConclusion::new(*variant, steps, evidence))
        .collect()
}

impl VariantConclusion {
    /// `steps` are the variant's results at each of its sizes.
    pub fn new(variant: StudyVariant, steps: &[JudgedSize], evidence: &Evidence) -> Self {
        let mut clauses = Vec::new();
        for pair in design_pairs(variant) {
            for (build_suffix, result) in pair.results_by_build(evidence) {
                clauses.push(describe_pair(pair, build_suffix, result));
            }
        }
        if clauses.is_empty() {
            clauses.push(why_nothing_is_compared(variant, steps, evidence));
        }

        let sentences = clauses.iter().map(|clause| capitalise(clause) + ".").collect();
        Self { setting: capitalise(variant.setting()), sentences }
    }
}

/// Says how the first design of `pair` did against the second. Neighbouring sizes with the same result share a phrase.
fn describe_pair(pair: DesignPair, build_suffix: &str, result: PairResult) -> String {
    let DesignPair { variant, design, baseline: other } = pair;

    let mut phrases = Vec::new();
    for alike in result.speeds.chunk_by(|(a, ..), (b, ..)| a == b) {
        let (speed, ..) = alike[0];
        let sizes =
            join_with_and(alike.iter().map(|&(_, size, core)| core.label(variant.size_in_words(size))));
        phrases.push(format!("{} at {sizes}", describe_speed(speed)));
    }

    let mut clause = format!(
        "against {}{build_suffix}, {} is {}",
        other.description(),
        design.description(),
        join_with_and(phrases)
    );
    if let Some(finding) = result.side_finding {
        clause += &format!(", and {}", describe_side_finding(finding));
    }
    clause
}

fn describe_speed(speed: RelativeSpeed) -> String {
    match speed {
        RelativeSpeed { verdict, margin: Some(margin) } => format!("{margin} {verdict}"),
        RelativeSpeed { verdict: SpeedVerdict::Same, margin: None } => "as fast".into(),
        RelativeSpeed { margin: None, .. } => "not clearly faster or slower".into(),
    }
}

fn describe_side_finding(finding: SideFinding) -> String {
    match finding {
        SideFinding::CallFates([ours, theirs]) if ours == theirs => format!("the call is {ours} in both"),
        SideFinding::CallFates([ours, theirs]) => {
            format!("its call is {ours}, where the other's is {theirs}")
        }
        SideFinding::MemoryRatio(ratio) if ratio >= 1.0 => format!("takes {ratio:.1} times the memory"),
        SideFinding::MemoryRatio(ratio) => format!("takes {:.0}% of the memory", ratio * 100.0),
    }
}

/// Blames a failed self-check if any design was built. Otherwise, gives the reason of the first pair that has one.
fn why_nothing_is_compared(variant: StudyVariant, steps: &[JudgedSize], evidence: &Evidence) -> String {
    let selfcheck_failure = steps.iter().find_map(|step| step.selfcheck_failure.as_ref());
    if let Some(failure) = selfcheck_failure
        && rival_builds(steps).count() > 0
    {
        return format!("there is no verdict, since {failure}");
    }

    let first_comparison = |pair: DesignPair| pair.rival_pairs(evidence)?[0].compare();
    let reason = design_pairs(variant).find_map(|pair| first_comparison(pair).err());
    format!("it is unmeasured: {}", reason.map(|reason| reason.to_string()).unwrap_or_default())
}
