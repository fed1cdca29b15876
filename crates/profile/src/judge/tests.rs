use super::Verdict::*;
use super::*;
use crate::data::samples::{Function, Program};
use vtable_core::{Ending, Run};
use vtable_timing::testing::sound;

fn site(kind: Kind, [waiting, turning, body]: [u64; 3], targets: u64) -> Site {
    let (function, line) = (Some("draw".into()), Some(format!("draw.c:{waiting}")));
    let (program, object, hits) = ("app".into(), "app".into(), Hits { waiting, turning, body });
    Site {
        program,
        object,
        address: 0,
        function,
        line,
        source: None,
        kind,
        hits,
        targets,
        in_targets: 0,
        busiest: Vec::new(),
    }
}

/// Of 10 seconds, and 10,000 samples.
fn sampled(sites: Vec<Site>) -> Sampled {
    let hits = sites.iter().map(|site| (site.kind, site.hits)).into_group_map();
    let hits = hits.into_iter().map(|(kind, each)| (kind, each.into_iter().sum())).collect();
    Sampled {
        run: Run { ending: Ending::Exit(0), is_interrupted: false, user_seconds: 10.0, system_seconds: 0.0 },
        elapsed_seconds: 10.0,
        refusal: None,
        sample_ms: 1.0,
        lost: 0,
        programs: vec![Program { name: "app".into(), samples: 10_000, hits }],
        sites,
        functions: vec![Function {
            name: Some("parse".into()),
            object: "app".into(),
            address: 1,
            samples: 4000,
        }],
    }
}

/// The verdict, and a part of the sentences that give it.
#[track_caller]
fn assert_finds(sampled: &Sampled, verdict: Verdict, phrase: &str) {
    let run = sound(drop);
    let judged = Judged::of(run.context(), sampled);
    let said = format!("{} {}", judged.answer(), judged.advice());
    assert!(judged.verdict() == verdict && said.contains(phrase), "{:?}: {said}", judged.verdict());
    assert_eq!(said.contains("look elsewhere"), verdict == Negligible);
}

#[test]
fn the_verdict_and_the_range_follow_the_samples() {
    use Kind::*;
    for (kind, hits, targets, verdict, phrase) in [
        (
            Dispatch,
            [25, 25, 9000],
            1,
            Negligible,
            "0 to 1.3% of that time, inlining included: look elsewhere. More of the rest goes to parse",
        ),
        (Dispatch, [50, 50, 0], 4, Negligible, "dynamic calls took 1.0% (0.8 to 1.2%)"),
        (Dispatch, [50, 50, 9000], 4, Large, "could gain 0.6 to 6.1%"),
        (
            Dispatch,
            [100, 100, 9000],
            1,
            Small,
            "1.0 to 4.6% of that time, inlining included, which is little",
        ),
        (
            Dispatch,
            [2000, 2000, 0],
            1,
            Large,
            "21 to 53% of that time, inlining included. Start at draw.c:2000, in draw",
        ),
        (Dispatch, [3900, 100, 0], 1, Large, "could gain 0 to 53%"),
        (Cast, [9000, 0, 0], 0, Large, "casts 90% (89 to 91%)"),
        (Switch, [0, 7000, 0], 0, Large, "that jump table has 100% of their time"),
        (Unknown, [9000, 0, 0], 0, Unclear, "But 90% of it is in code that couldn't be read"),
    ] {
        assert_finds(&sampled(vec![site(kind, hits, targets)]), verdict, phrase);
    }
    let spread = (50..70).map(|waiting| site(Dispatch, [waiting, 50, 0], 1)).collect();
    assert_finds(&sampled(spread), Large, "Many lines would have to change");
}

#[test]
fn a_remedy_needs_the_figures_that_it_was_tried_on() {
    let run = sound(drop);
    for (kind, hits, targets, remedy) in [
        (Kind::Dispatch, [100, 100, 0], 1, Some(Remedy::InlineTheTarget)),
        (Kind::Dispatch, [100, 100, 0], 2, None),
        (Kind::Dispatch, [2000, 10, 0], 1, None),
        (Kind::Switch, [0, 1000, 0], 0, Some(Remedy::ComputedGoto)),
        (Kind::Switch, [0, 100, 0], 0, None),
        (Kind::Cast, [9000, 0, 0], 0, None),
    ] {
        let sampled = sampled(vec![site(kind, hits, targets)]);
        assert_eq!(Judged::of(run.context(), &sampled).remedy(&[&sampled.sites[0]]), remedy, "{hits:?}");
    }
}

#[test]
fn only_a_whole_run_that_is_long_enough_gets_a_verdict() {
    let after = |change: fn(&mut Sampled)| {
        let mut sampled = sampled(Vec::new());
        change(&mut sampled);
        sampled
    };
    assert_finds(&after(|_| ()), Negligible, "Of 10.0 s of CPU time");
    assert_finds(&after(|it| it.run.ending = Ending::Exit(127)), Failed, "no verdict");
    assert_finds(&after(|it| it.run.is_interrupted = true), Negligible, "If the part that ran is typical");
    assert_finds(&after(|it| it.run.user_seconds = 20.0), Incomplete, "no verdict");
    assert_finds(
        &after(|it| it.run.system_seconds = 30.0),
        Negligible,
        "the kernel than to anything else: 75%",
    );
    assert_finds(&after(|it| it.run.user_seconds = 12.0), Negligible, "parse than to anything else: 40%");
    assert_finds(
        &after(|it| (it.run.user_seconds, it.programs[0].samples) = (0.05, 50)),
        TooFewSamples,
        "too few",
    );
    // No sample in so few is no proof.
    assert_finds(&after(|it| (it.run.user_seconds, it.programs[0].samples) = (0.5, 500)), Small, "0 to 3.8%");
    for (own, all, verdict) in
        [(0, 250, TooFewSamples), (5, 250, TooFewSamples), (30, 250, Large), (30, 80, TooFewSamples)]
    {
        let mut short = sampled(vec![site(Kind::Dispatch, [0, own, 50], 4)]);
        (short.run.user_seconds, short.programs[0].samples) = (all as f64 / 1e3, all);
        assert_finds(&short, verdict, &format!("in {all} samples"));
    }
}
