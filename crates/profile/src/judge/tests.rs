//! Made-up samples whose verdict, range and remedy are known.

use itertools::Itertools;
use vtable_core::{CommandOutcome, ProcessEnding};
use vtable_timing::testing::run_with_passed_selfcheck;

use super::ProfileVerdict::{Failed, Incomplete, Large, Negligible, Small, TooFewSamples, Unclear};
use super::{JudgedSamples, ProfileVerdict, Remedy};
use crate::data::SiteKind;
use crate::data::samples::{
    OtherAllocations, SampledFunction, SampledProfile, SampledProgram, SampledSite, SiteSamples, Subject,
};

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
        subject: None,
        is_forwarding: false,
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
    let parse = SampledFunction {
        name: Some("parse".into()),
        object: "app".into(),
        address: 1,
        samples: 4000,
        callers: Vec::new(),
    };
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
        other_allocations: Some(OtherAllocations::default()),
        recipe: None,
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

/// Returns a site on this line, that deals with the hierarchy of this class.
fn site_of(class: &str, kind: SiteKind, line: u64, samples: u64) -> SampledSite {
    SampledSite {
        subject: Some(Subject::Hierarchy(class.into())),
        line: Some(format!("draw.c:{line}")),
        ..site(kind, [samples / 2, samples / 2, 0], 2)
    }
}

fn with_judged<T>(profile: &SampledProfile, read: impl FnOnce(&JudgedSamples) -> T) -> T {
    let fixture = run_with_passed_selfcheck(drop);
    read(&JudgedSamples::of(fixture.context(), profile, None))
}

#[test]
fn the_verdict_and_the_range_follow_the_samples() {
    use SiteKind::{Allocation, Cast, Dispatch, Guard, Switch, Unknown};

    let check = |site, verdict, phrase| assert_finds(&profile_with(vec![site]), verdict, phrase);
    check(
        site(Dispatch, [25, 25, 9000], 1),
        Negligible,
        "0 to 1.3% of the whole run, so look elsewhere. The largest other cost is parse",
    );
    check(
        site(Dispatch, [50, 50, 9000], 4),
        Large,
        "may be worth your time: removing it could save 0.6 to 6.1%",
    );
    check(
        site(Dispatch, [100, 100, 9000], 1),
        Small,
        "hardly worth your time: removing all of it could save 1.0 to 4.6%",
    );
    check(
        site(Dispatch, [2000, 2000, 2000], 1),
        Large,
        "is worth your time: removing it could save 21 to 56% of the whole run. Start with the dynamic call at draw.c:2000",
    );
    check(site(Dispatch, [3900, 100, 2000], 1), Large, "could save 0 to 56%");
    check(site(Cast, [5000, 0, 0], 0), Large, "Start with the cast at");
    check(site(Allocation, [5000, 0, 0], 0), Large, "could save 29 to 50%");
    check(site(Guard, [40, 0, 2000], 0), Large, "Start with the guarded call at");
    check(site(Switch, [0, 5000, 0], 0), Large, "Start with the jump table at");
    check(site(Unknown, [5000, 0, 0], 0), Unclear, "But 50% is in code that couldn't be read");

    let twenty_similar_lines = (50..70).map(|waiting| site(Dispatch, [waiting, 50, 0], 1)).collect();
    assert_finds(&profile_with(twenty_similar_lines), Large, "that would take many changes");
}

#[test]
fn a_range_leaves_out_the_time_that_would_remain() {
    let high_of = |profile: &SampledProfile| with_judged(profile, |judged| judged.gain().unwrap().high);

    // The rule alone would give 78%, but the other 40% is in `parse`, which no rewrite of this call touches.
    let mut profile = profile_with(vec![site(SiteKind::Dispatch, [3000, 3000, 0], 1)]);
    assert!(high_of(&profile) < 0.6);
    // If that time is in the loop that makes the call, inlining may save some of it.
    profile.functions[0].name = Some("draw".into());
    assert!(high_of(&profile) > 0.75);

    assert!(high_of(&profile_with(vec![site(SiteKind::Dispatch, [5000, 5000, 0], 4)])) < 0.99);
}

#[test]
fn dispatch_is_not_dismissed_where_it_may_have_been_missed() {
    let mut profile = profile_with(Vec::new());
    profile.other_allocations = Some(OtherAllocations { samples: 3000, unexplained: 0, callers: Vec::new() });
    assert_finds(&profile, Negligible, "");
    profile.other_allocations =
        Some(OtherAllocations { samples: 3000, unexplained: 3000, callers: Vec::new() });
    assert_finds(&profile, Unclear, "Profile a build with symbols, since up to 30% more");
    profile.other_allocations = None;
    assert_finds(&profile, Unclear, "Take the profile again");
}

#[test]
fn many_small_lines_with_one_subject_outrank_a_larger_line() {
    let mut sites = (1..=6).map(|line| site_of("Node", SiteKind::Cast, line, 400)).collect_vec();
    sites.push(site_of("Shape", SiteKind::Dispatch, 7, 800));
    assert_finds(&profile_with(sites), Large, "Start with the casts of Node objects, on 6 lines.");

    let one_for_each_class =
        (1..=8).map(|line| site_of(&format!("C{line}"), SiteKind::Cast, line, 400)).collect();
    assert_eq!(with_judged(&profile_with(one_for_each_class), |judged| judged.leading_groups().len()), 5);
}

#[test]
fn what_the_samples_cannot_tell_apart_is_not_ranked() {
    let casts = |samples: [u64; 3]| {
        profile_with(
            samples
                .into_iter()
                .zip(9..)
                .map(|(samples, line)| site_of("Node", SiteKind::Cast, line, samples))
                .collect(),
        )
    };
    let order = |judged: &JudgedSamples| {
        judged.groups[0].lines.iter().map(|line| line.top_site().line.clone().unwrap()).join(" ")
    };
    assert_eq!(with_judged(&casts([100, 1000, 1020]), order), "draw.c:10 draw.c:11 draw.c:9");
    assert_eq!(with_judged(&casts([100, 1000, 1200]), order), "draw.c:11 draw.c:10 draw.c:9");
    assert_finds(&casts([100, 1000, 1200]), Large, "above all at draw.c:11");

    let two_groups = |samples| {
        profile_with(vec![
            site_of("Node", SiteKind::Cast, 1, 1000),
            site_of("Shape", SiteKind::Cast, 2, samples),
        ])
    };
    assert_finds(&two_groups(1020), Large, "Shape objects or the casts of Node objects, whose gains");
    assert_finds(&two_groups(1200), Large, "Start with the casts of Shape objects, at draw.c:2.");
}

#[test]
fn the_remedy_follows_the_kind_the_subject_and_the_targets() {
    let remedy = |site: SampledSite| Remedy::for_sites(&[&site], site.subject.as_ref());
    let call = |targets| site(SiteKind::Dispatch, [100, 100, 0], targets);
    assert_eq!(remedy(call(1)), Some(Remedy::CallByName));
    assert_eq!(remedy(call(2)), Some(Remedy::SeparateTheTypes));
    assert_eq!(remedy(call(0)), Some(Remedy::SeparateTheTypes), "no target was seen");
    assert_eq!(remedy(site(SiteKind::Guard, [100, 0, 0], 0)), Some(Remedy::DropTheTest));
    assert_eq!(remedy(site_of("Shape", SiteKind::Guard, 1, 100)), Some(Remedy::NameTheClass));
    assert_eq!(remedy(SampledSite { is_forwarding: true, ..call(0) }), Some(Remedy::ComposeTheChain));
    assert_eq!(
        remedy(SampledSite { subject: Some(Subject::Closure), ..call(1) }),
        Some(Remedy::GenericCallback)
    );

    let switch = || site(SiteKind::Switch, [0, 1000, 0], 0);
    assert_eq!(remedy(switch()), Some(Remedy::ComputedGoto));
    assert_eq!(
        remedy(SampledSite { line: Some("vm.rs:9".into()), ..switch() }),
        Some(Remedy::CommonCasesFirst)
    );
    assert_eq!(remedy(site(SiteKind::Unknown, [9000, 0, 0], 0)), None);
}

#[test]
fn only_a_run_that_succeeded_and_was_sampled_throughout_gets_a_verdict() {
    let after = |change: fn(&mut CommandOutcome)| {
        let mut profile = profile_with(Vec::new());
        change(&mut profile.run);
        profile
    };
    assert_finds(&after(|_| ()), Negligible, "isn't worth your time");
    assert_finds(&after(|run| run.ending = ProcessEnding::Exit(127)), Failed, "no verdict");
    assert_finds(&after(|run| run.is_interrupted = true), Negligible, "If the part that ran is typical");
    assert_finds(&after(|run| run.user_seconds = 20.0), Incomplete, "no verdict");
    assert_finds(&after(|run| run.system_seconds = 30.0), Negligible, "is the kernel, at 75%");
    assert_finds(&after(|run| run.user_seconds = 12.0), Negligible, "is parse, at 40%");
}

#[test]
fn a_short_run_gets_a_verdict_only_if_its_samples_support_one() {
    assert_finds(&short_profile(50, Vec::new()), TooFewSamples, "too few");
    // That none of 500 samples fell at a site doesn't prove that dispatch is negligible.
    assert_finds(&short_profile(500, Vec::new()), Small, "hardly worth your time");

    let cases = [(0, 250, TooFewSamples), (5, 250, TooFewSamples), (30, 250, Large), (30, 80, TooFewSamples)];
    for (at_site, in_all, verdict) in cases {
        let profile = short_profile(in_all, vec![site(SiteKind::Dispatch, [0, at_site, 50], 4)]);
        assert_finds(&profile, verdict, if verdict == Large { "worth" } else { "too few" });
    }
}
