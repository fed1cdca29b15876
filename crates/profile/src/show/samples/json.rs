//! A sampled profile as the rows of `sites.csv`, and as JSON.
//!
//! The keys are those of a counted profile, with `null` for each count. Wherever a site, a function or a program has
//! a time, it has the four keys of [`SampledTime`].

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use crate::data::SiteKind;
use crate::data::samples::{SampledCaller, SampledFunction, SampledProgram, SampledSite, SiteSamples};
use crate::judge::{JudgedSamples, Remedy, SiteGroup};
use crate::show::json::{ProfileStatus, ProfileTotals, SiteRow};
use crate::show::race_suggestion::RaceSuggestion;

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct SamplesJson<'a> {
    conclusion: String,
    notes: Vec<String>,
    /// What took the samples: `perf` or `ptrace`.
    instrument: &'static str,
    #[serde(flatten)]
    status: ProfileStatus,
    totals: ProfileTotals,
    cpu_ms: f64,
    samples: u64,
    shares: TimeByKind,
    /// The range of the share of the CPU time that removing all dispatch could save.
    low_share: Option<f64>,
    high_share: Option<f64>,
    /// The groups of sites that one change would remove, with the most promising first.
    groups: Vec<GroupJson>,
    programs: Vec<SampledProgramJson<'a>>,
    sites: Vec<SampledSiteJson<'a>>,
    /// The functions that have the rest of the time.
    functions: Vec<FunctionJson<'a>>,
    /// The time in the allocator that no site has.
    other_allocations: Option<OtherAllocationsJson>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct GroupJson {
    name: String,
    kind: SiteKind,
    #[serde(flatten)]
    time: SampledTime,
    /// The range of the share of the CPU time that removing the group could save.
    low_share: Option<f64>,
    high_share: Option<f64>,
    /// The usual remedy, and the name of the study that measures it.
    hint: &'static str,
    study: &'static str,
    /// The names of the group's sites, as the key `site` gives them.
    sites: Vec<String>,
}

#[derive(Serialize)]
struct OtherAllocationsJson {
    #[serde(flatten)]
    time: SampledTime,
    callers: Vec<CallerJson>,
}

#[derive(Serialize)]
struct CallerJson {
    /// The file, the address and the line of the call.
    site: String,
    function: String,
    #[serde(flatten)]
    time: SampledTime,
}

/// A number of samples, and the CPU time that they stand for.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct SampledTime {
    samples: u64,
    ms: f64,
    share: f64,
    /// The 95% confidence interval of `share`.
    share_interval: [f64; 2],
}

/// The time at all the sites of each kind.
#[derive(Serialize)]
struct TimeByKind {
    dispatch: SampledTime,
    guard: SampledTime,
    cast: SampledTime,
    allocation: SampledTime,
    switch: SampledTime,
    unknown: SampledTime,
}

#[derive(Serialize)]
struct SampledProgramJson<'a> {
    program: &'a str,
    #[serde(flatten)]
    time: SampledTime,
    shares: TimeByKind,
    totals: ProfileTotals,
    starts: (),
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct SampledSiteJson<'a> {
    #[serde(flatten)]
    row: SiteRow<'a>,
    #[serde(flatten)]
    time: SampledTime,
    /// The text of the site's line.
    source: Option<&'a str>,
    /// The change that is worth trying.
    hint: Option<&'static str>,
    /// The targets with the most samples.
    commonest: Vec<FunctionJson<'a>>,
    /// The time in all of a call's targets.
    targets_ms: Option<f64>,
    command: (),
}

#[derive(Serialize)]
struct FunctionJson<'a> {
    function: String,
    object: &'a str,
    #[serde(flatten)]
    time: SampledTime,
    callers: Vec<CallerJson>,
    calls: (),
}

impl<'a> SamplesJson<'a> {
    pub fn new(judged: &JudgedSamples<'a>) -> Self {
        let profile = judged.profile;
        let gain = judged.gain();
        let totals = ProfileTotals {
            low_ms: gain.map(|gain| gain.low * judged.cpu_ms),
            high_ms: gain.map(|gain| gain.high * judged.cpu_ms),
            ..ProfileTotals::default()
        };
        Self {
            conclusion: judged.conclusion(),
            notes: judged.notes(&judged.leading_groups()),
            instrument: if profile.refusal.is_some() { "ptrace" } else { "perf" },
            status: ProfileStatus::new(
                &RaceSuggestion::from_record(judged.profiled_command()),
                profile.run,
                judged.verdict(),
            ),
            totals,
            cpu_ms: judged.cpu_ms,
            samples: profile.samples(),
            shares: judged.time_by_kind(|kind| profile.of_kind(kind)),
            low_share: gain.map(|gain| gain.low),
            high_share: gain.map(|gain| gain.high),
            groups: judged.leading_groups().into_iter().map(|group| judged.group_json(group)).collect(),
            programs: profile.programs.iter().map(|program| judged.program_json(program)).collect(),
            sites: judged.listed_sites().map(|site| judged.site_json(site)).collect(),
            functions: profile.functions.iter().map(|function| judged.function_json(function)).collect(),
            other_allocations: profile.other_allocations.as_ref().map(|other| OtherAllocationsJson {
                time: judged.sampled_time(other.samples),
                callers: judged.callers_json(&other.callers),
            }),
        }
    }
}

impl<'a> JudgedSamples<'a> {
    /// Returns all the sites with the most expensive first, except that those in unreadable code come last.
    pub(super) fn listed_sites(&self) -> impl Iterator<Item = &'a SampledSite> {
        self.profile
            .sites
            .iter()
            .sorted_by_key(|site| (site.kind == SiteKind::Unknown, Reverse(site.hits.own())))
    }

    pub(super) fn site_row(&self, site: &'a SampledSite) -> SiteRow<'a> {
        let gain = self.gain_at(&[site]);
        SiteRow {
            targets: (site.targets > 0).then_some(site.targets),
            low_ms: gain.map(|gain| gain.low * self.cpu_ms),
            high_ms: gain.map(|gain| gain.high * self.cpu_ms),
            ..SiteRow::without_figures(&site.program, site.location(), site.kind)
        }
    }

    fn group_json(&self, group: &SiteGroup) -> GroupJson {
        let sites = group.sites();
        let gain = self.gain_at(&sites);
        let remedy = group.remedy();
        GroupJson {
            name: group.name(),
            kind: group.kind,
            time: self.sampled_time(group.samples.own()),
            low_share: gain.map(|gain| gain.low),
            high_share: gain.map(|gain| gain.high),
            hint: remedy.advice(),
            study: remedy.study(),
            sites: sites.iter().map(|site| site.location().unique_name()).collect(),
        }
    }

    fn callers_json(&self, callers: &[SampledCaller]) -> Vec<CallerJson> {
        let as_json = |caller: &SampledCaller| CallerJson {
            site: caller.location().unique_name(),
            function: caller.location().function_or_address(),
            time: self.sampled_time(caller.samples),
        };
        callers.iter().map(as_json).collect()
    }

    fn site_json(&self, site: &'a SampledSite) -> SampledSiteJson<'a> {
        SampledSiteJson {
            row: self.site_row(site),
            time: self.sampled_time(site.hits.own()),
            source: site.source.as_deref(),
            hint: Remedy::for_sites(&[site], site.subject.as_ref()).map(Remedy::advice),
            commonest: site.busiest.iter().map(|target| self.function_json(target)).collect(),
            targets_ms: (site.kind == SiteKind::Dispatch).then(|| self.milliseconds(site.in_targets).value),
            command: (),
        }
    }

    fn program_json(&self, program: &'a SampledProgram) -> SampledProgramJson<'a> {
        SampledProgramJson {
            program: &program.name,
            time: self.sampled_time(program.samples),
            shares: self.time_by_kind(|kind| program.of_kind(kind)),
            totals: ProfileTotals::default(),
            starts: (),
        }
    }

    fn function_json(&self, function: &'a SampledFunction) -> FunctionJson<'a> {
        FunctionJson {
            function: function.location().function_or_address(),
            object: &function.object,
            time: self.sampled_time(function.samples),
            callers: self.callers_json(&function.callers),
            calls: (),
        }
    }

    fn time_by_kind(&self, samples_of: impl Fn(SiteKind) -> SiteSamples) -> TimeByKind {
        let time_of = |kind| self.sampled_time(samples_of(kind).own());
        TimeByKind {
            dispatch: time_of(SiteKind::Dispatch),
            guard: time_of(SiteKind::Guard),
            cast: time_of(SiteKind::Cast),
            allocation: time_of(SiteKind::Allocation),
            switch: time_of(SiteKind::Switch),
            unknown: time_of(SiteKind::Unknown),
        }
    }

    fn sampled_time(&self, samples: u64) -> SampledTime {
        let share = self.share(samples);
        SampledTime {
            samples,
            ms: share.value * self.cpu_ms,
            share: share.value,
            share_interval: [share.low, share.high],
        }
    }
}
