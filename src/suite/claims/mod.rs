//! The claims. Each is one entry: its statement, the test that decides it, and the sentence that gives its figures.

mod cost;
mod cpp_cost;
mod cpp_layout;
mod execution;
mod exhibit;
mod facts;
mod models;
mod outcome;
mod programs;
mod rust;
mod source;
pub mod table;
#[cfg(test)]
mod tests;

use itertools::Itertools;

use super::data::Case;
use super::judge::Evidence;
pub use exhibit::{Chart, Exhibit, Mark};
pub use outcome::Outcome;
use source::{Ground, Place, Source, cpp_abi};
use vtable_stats::{Verdict, listed, opening};
use vtable_timing::data::Scenario;

pub struct Claim {
    /// Public and stable.
    pub id: &'static str,
    /// With the conditions under which it is tried.
    pub statement: &'static str,
    source: Source,
    ground: Ground,
    /// The scenarios and series that decide it or illustrate it.
    pub needs: &'static [Case],
    pub exhibits: &'static [Exhibit],
    /// An error is the reason that the claim is unmeasured.
    decide: fn(&Evidence) -> Result<Outcome, String>,
}

pub struct Part {
    pub title: &'static str,
    pub claims: &'static [&'static [Claim]],
}

pub static PARTS: &[Part] = &[
    Part { title: "Time and memory", claims: &[cost::CLAIMS] },
    Part { title: "What executes", claims: &[execution::CLAIMS] },
    Part { title: "Rust trait objects", claims: &[rust::CLAIMS] },
    Part { title: "The C++ object model", claims: &[cpp_layout::CLAIMS, cpp_cost::CLAIMS] },
    Part { title: "Other object models", claims: &[models::CLAIMS] },
    Part { title: "Real programs", claims: &[programs::CLAIMS] },
];

pub fn all() -> impl Iterator<Item = &'static Claim> {
    PARTS.iter().flat_map(|part| part.claims).copied().flatten()
}

pub struct Judgement {
    pub part: &'static str,
    pub claim: &'static Claim,
    /// False where the run wasn't asked about this claim.
    pub selected: bool,
    pub outcome: Outcome,
    /// For a claim on C++, the one that was measured.
    abi: Option<String>,
}

impl Judgement {
    /// The evidence, and then the source.
    pub fn grounds(&self) -> String {
        let origin = self.origin(|(title, address)| format!("{title} ({address})"));
        format!("{} {origin}", self.outcome.evidence.join(" "))
    }

    /// Where the claim is heard. `cite` writes a place that has an address.
    pub fn origin(&self, cite: fn(&Place) -> String) -> String {
        let abi = self.abi.iter().map(|abi| format!("It was measured with {abi}."));
        abi.chain([self.claim.source.sentence(cite)]).join(" ")
    }

    /// The claim, so that no one reads "refuted" without what is true, or a verdict without how far it carries.
    pub fn statement(&self) -> String {
        let Outcome { partly, instead, .. } = &self.outcome;
        let partly = partly.iter().map(|partly| format!("It is {partly}."));
        // A rival's name keeps its letter case.
        let is_named =
            |truth: &str| truth.split(' ').next().is_some_and(|word| word.contains(['-', ':', '_']));
        let instead = instead
            .iter()
            .map(|truth| if is_named(truth) { truth.clone() } else { opening(truth) })
            .join(" ");
        let instead = (!instead.is_empty()).then(|| format!("Instead: {instead}"));
        let ground = format!("({}.)", self.claim.ground);
        [self.claim.statement.into()].into_iter().chain(partly).chain(instead).chain([ground]).join(" ")
    }
}

impl Claim {
    pub fn uses(&self, scenario: &Scenario) -> bool {
        self.needs.iter().any(|&case| case.includes(scenario))
    }
}

/// All the claims, of which a filter may leave some out.
pub fn of_main_job(evidence: &Evidence, filter: Option<&str>) -> Vec<Judgement> {
    judge(evidence, |claim| {
        let filter = filter?;
        let mut matching = evidence.scenarios().filter(|scenario| scenario.name.contains(filter));
        let selected = claim.id.contains(filter) || matching.any(|scenario| claim.uses(scenario));
        (!selected).then(|| format!("the filter `{filter}` left it out"))
    })
}

pub fn of_study(evidence: &Evidence) -> Vec<Judgement> {
    let is_used = |claim: &Claim| evidence.scenarios().any(|scenario| claim.uses(scenario));
    judge(evidence, |claim| {
        (!is_used(claim)).then(|| "a study judges only the claims that it bears on".into())
    })
}

fn judge(evidence: &Evidence, left_out: impl Fn(&Claim) -> Option<String>) -> Vec<Judgement> {
    let claims =
        PARTS.iter().flat_map(|part| part.claims.iter().copied().flatten().map(|claim| (part.title, claim)));
    let judgement = |(part, claim): (&'static str, &'static Claim)| {
        let left_out = left_out(claim);
        let selected = left_out.is_none();
        let outcome = left_out.map_or_else(|| (claim.decide)(evidence), Err);
        let is_on_cpp = [part, claim.statement].iter().any(|text| text.contains("C++"));
        let abi = is_on_cpp.then(|| cpp_abi(&evidence.context.build.target));
        Judgement { part, claim, selected, outcome: outcome.unwrap_or_else(Outcome::unmeasured), abi }
    };
    claims.map(judgement).collect()
}

/// "9 hold and 2 are refuted".
pub fn tally<'a>(claims: impl IntoIterator<Item = &'a Judgement>) -> String {
    let verdicts = claims.into_iter().map(|judged| judged.outcome.verdict).sorted().dedup_with_count();
    listed(verdicts.map(|(count, verdict)| match (count, verdict) {
        (1, Verdict::Holds) => "1 holds".into(),
        (_, Verdict::Holds) => format!("{count} hold"),
        (1, _) => format!("1 is {verdict}"),
        _ => format!("{count} are {verdict}"),
    }))
}
