//! Made-up samples whose verdict, range and remedy are known.

use itertools::Itertools;
use vtable_core::{CommandOutcome, ProcessEnding};
use vtable_timing::testing::run_with_passed_selfcheck;

use super::ProfileVerdict::{Failed, Incomplete, Large, Negligible, Small, TooFewSamples, Unclear};
use super::{JudgedSamples, ProfileVerdict, Remedy};
use crate::data::SiteKind;
use crate::data::samples::{SampledFunction, SampledProfile, SampledProgram, SampledSite, SiteSamples};

/// Returns a site in the function `draw`. Its line number is `waiting`, so that different sites get different lines.
fn site(kind: SiteKind, [waiting, turning, body]: [u64; 3], targets: u64) -> SampledSite {
    SampledSite {
        program: "app".into(),
        object: "app".into(),
        address: 0,
        function: Some("draw".into()),
        line: Some(format!("draw.c:{waiting}")),
        source: None,
        kind,
        hits: SiteSamples { waiting, turning, body },
        targets,
        in_targets: 0,
        busiest: Vec::new(),
    }
}

/// Returns a profile of 10 seconds and 10,000 samples, with these sites. The function `parse` has 4,000 of them.
fn profile_with(sites: Vec<SampledSite>) -> SampledProfile {
    let by_kind = sites.iter().map(|site| (site.kind, site.hits)).into_group_map();
    let hits = by_kind.into_iter().map(|(kind, samples)| (kind, samples.into_iter().sum())).collect();
    let parse =
        SampledFunction { name: Some("parse".into()), object: "app".into(), address: 1, samples: 4000 };
    SampledProfile {
        run: CommandOutcome {
            ending: ProcessEnding::Exit(0),
            is_interrupted: false,
            user_seconds: 10.0,
            system_seconds: 0.0,
        },
        elapsed_seconds: 10.0,
        refusal: None,
        sample_ms: 1.0,
        lost: 0,
        programs: vec![SampledProgram { name: "app".into(), samples: 10_000, hits }],
        sites,
        functions: vec![parse],
    }
}

/// Returns a profile with this many samples, and a millisecond of user time for each.
fn short_profile(samples: u64, sites: Vec<SampledSite>) -> SampledProfile {
    let mut profile = profile_with(sites);
    profile.run.user_seconds = samples as f64 / 1e3;
    profile.programs[0].samples = samples;
    profile
}

/// Checks the profile's verdict, and that its opening sentences have `phrase`.
#[track_caller]
fn assert_finds(profile: &SampledProfile, verdict: ProfileVerdict, phrase: &str) {
    let fixture = run_with_passed_selfcheck(drop);
    let judged = JudgedSamples::of(fixture.context(), profile, None);
    let said = judged.conclusion();
    assert_eq!(judged.verdict(), verdict, "{said}");
    assert!(said.contains(phrase), "{said}");
    assert_eq!(said.contains("look elsewhere"), verdict == Negligible);
}

#[test]
fn the_verdict_and_the_range_follow_the_samples() {
    use SiteKind::{Cast, Dispatch, Switch, Unknown};

    let check = |site, verdict, phrase| assert_finds(&profile_with(vec![site]), verdict, phrase);
    check(
        site(Dispatch, [25, 25, 9000], 1),
        Negligible,
        "0 to 1.3% of that time, inlining included: look elsewhere. More of the rest goes to parse",
    );
    check(site(Dispatch, [50, 50, 0], 4), Negligible, "dynamic calls took 1.0% (0.8 to 1.2%)");
    check(site(Dispatch, [50, 50, 9000], 4), Large, "could gain 0.6 to 6.1%");
    check(
        site(Dispatch, [100, 100, 9000], 1),
        Small,
        "1.0 to 4.6% of that time, inlining included, which is little",
    );
    check(
        site(Dispatch, [2000, 2000, 0], 1),
        Large,
        "21 to 53% of that time, inlining included. Start at draw.c:2000, in draw",
    );
    check(site(Dispatch, [3900, 100, 0], 1), Large, "could gain 0 to 53%");
    check(site(Cast, [9000, 0, 0], 0), Large, "casts 90% (89 to 91%)");
    check(site(Switch, [0, 7000, 0], 0), Large, "that jump table has 100% of their time");
    check(site(Unknown, [9000, 0, 0], 0), Unclear, "But 90% of it is in code that couldn't be read");

    let twenty_similar_lines = (50..70).map(|waiting| site(Dispatch, [waiting, 50, 0], 1)).collect();
    assert_finds(&profile_with(twenty_similar_lines), Large, "Many lines would have to change");
}

#[test]
fn a_remedy_needs_the_figures_that_it_was_tried_on() {
    let fixture = run_with_passed_selfcheck(drop);
    let remedy_for = |site| {
        let profile = profile_with(vec![site]);
        JudgedSamples::of(fixture.context(), &profile, None).remedy(&[&profile.sites[0]])
    };
    assert_eq!(remedy_for(site(SiteKind::Dispatch, [100, 100, 0], 1)), Some(Remedy::InlineTheTarget));
    assert_eq!(remedy_for(site(SiteKind::Dispatch, [100, 100, 0], 2)), None, "it has two targets");
    assert_eq!(remedy_for(site(SiteKind::Dispatch, [2000, 10, 0], 1)), None, "it only waits for memory");
    assert_eq!(remedy_for(site(SiteKind::Switch, [0, 1000, 0], 0)), Some(Remedy::ComputedGoto));
    assert_eq!(remedy_for(site(SiteKind::Switch, [0, 100, 0], 0)), None, "it takes only 1%");
    assert_eq!(remedy_for(site(SiteKind::Cast, [9000, 0, 0], 0)), None);
}

#[test]
fn only_a_run_that_succeeded_and_was_sampled_throughout_gets_a_verdict() {
    let after = |change: fn(&mut CommandOutcome)| {
        let mut profile = profile_with(Vec::new());
        change(&mut profile.run);
        profile
    };
    assert_finds(&after(|_| ()), Negligible, "Of 10.0 s of CPU time");
    assert_finds(&after(|run| run.ending = ProcessEnding::Exit(127)), Failed, "no verdict");
    assert_finds(&after(|run| run.is_interrupted = true), Negligible, "If the part that ran is typical");
    assert_finds(&after(|run| run.user_seconds = 20.0), Incomplete, "no verdict");
    assert_finds(
        &after(|run| run.system_seconds = 30.0),
        Negligible,
        "the kernel than to anything else: 75%",
    );
    assert_finds(&after(|run| run.user_seconds = 12.0), Negligible, "parse than to anything else: 40%");
}

#[test]
fn a_short_run_gets_a_verdict_only_if_its_samples_support_one() {
    assert_finds(&short_profile(50, Vec::new()), TooFewSamples, "too few");
    // That none of 500 samples fell at a site doesn't prove that dispatch is negligible.
    assert_finds(&short_profile(500, Vec::new()), Small, "0 to 3.8%");

    let cases = [(0, 250, TooFewSamples), (5, 250, TooFewSamples), (30, 250, Large), (30, 80, TooFewSamples)];
    for (at_site, in_all, verdict) in cases {
        let profile = short_profile(in_all, vec![site(SiteKind::Dispatch, [0, at_site, 50], 4)]);
        assert_finds(&profile, verdict, &format!("in {in_all} samples"));
    }
}
