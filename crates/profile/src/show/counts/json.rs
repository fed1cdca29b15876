//! A counted profile as the rows of `sites.csv`, and as JSON.

use serde::Serialize;

use crate::data::SiteKind;
use crate::data::counts::{BranchCounts, CountedProgram, CountedSite, CountedTarget};
use crate::judge::{JudgedCounts, calls_per_thousand};
use crate::show::json::{ProfileStatus, ProfileTotals, SiteRow};
use crate::show::race_suggestion::RaceSuggestion;

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct CountsJson<'a> {
    conclusion: String,
    notes: Vec<String>,
    instrument: &'static str,
    #[serde(flatten)]
    status: ProfileStatus,
    totals: ProfileTotals,
    cpu_ms: Option<f64>,
    programs: Vec<CountedProgramJson<'a>>,
    sites: Vec<CountedSiteJson<'a>>,

    // Only a sampled profile has values for these keys.
    low_share: (),
    high_share: (),
    samples: (),
    shares: (),
    groups: (),
    functions: (),
    other_allocations: (),
}

#[derive(Serialize)]
struct CountedProgramJson<'a> {
    program: &'a str,
    starts: u64,
    totals: ProfileTotals,
}

#[derive(Serialize)]
struct CountedSiteJson<'a> {
    #[serde(flatten)]
    row: SiteRow<'a>,
    /// The targets with the most calls.
    commonest: Vec<TargetJson>,
    hint: (),
    command: (),
}

#[derive(Serialize)]
struct TargetJson {
    function: String,
    calls: u64,
}

impl<'a> CountsJson<'a> {
    pub fn new(judged: &JudgedCounts<'a>) -> Self {
        let profile = judged.profile;
        Self {
            conclusion: judged.conclusion(),
            notes: judged.notes(&judged.top_sites(usize::MAX)),
            instrument: "callgrind",
            status: ProfileStatus::new(
                &RaceSuggestion::from_record(judged.profiled_command()),
                profile.run,
                judged.verdict(),
            ),
            totals: totals(profile.instructions(), |kind| profile.of_kind(kind)),
            cpu_ms: judged.cpu_ms(),
            programs: profile.programs.iter().map(program_json).collect(),
            sites: judged.sites.iter().copied().map(site_json).collect(),
            low_share: (),
            high_share: (),
            samples: (),
            shares: (),
            groups: (),
            functions: (),
            other_allocations: (),
        }
    }
}

pub fn site_row(site: &CountedSite) -> SiteRow<'_> {
    SiteRow {
        calls: Some(site.branches.calls),
        targets: Some(site.targets),
        top_share: site.top_share(),
        changes: Some(site.change_rate()),
        callee_instructions: site.callee.map(|callee| callee.instructions),
        ..SiteRow::without_figures(&site.program, site.location(), site.kind)
    }
}

fn site_json(site: &CountedSite) -> CountedSiteJson<'_> {
    let commonest = site.commonest.iter().map(target_json).collect();
    CountedSiteJson { row: site_row(site), commonest, hint: (), command: () }
}

fn target_json(target: &CountedTarget) -> TargetJson {
    TargetJson { function: target.location().function_or_address(), calls: target.calls }
}

fn program_json(program: &CountedProgram) -> CountedProgramJson<'_> {
    CountedProgramJson {
        program: &program.name,
        starts: program.starts,
        totals: totals(program.instructions, |kind| program.of_kind(kind)),
    }
}

fn totals(instructions: u64, branches_of: impl Fn(SiteKind) -> BranchCounts) -> ProfileTotals {
    let dynamic_calls = branches_of(SiteKind::Dispatch).calls;
    ProfileTotals {
        instructions: Some(instructions),
        dispatch: Some(dynamic_calls),
        cast: Some(branches_of(SiteKind::Cast).calls),
        switch: Some(branches_of(SiteKind::Switch).calls),
        import: Some(branches_of(SiteKind::Import).calls),
        unknown: Some(branches_of(SiteKind::Unknown).calls),
        per_1000_instructions: Some(calls_per_thousand(dynamic_calls, instructions)),
        ..ProfileTotals::default()
    }
}
