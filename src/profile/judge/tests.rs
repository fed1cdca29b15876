use super::verdict::Verdict::*;
use super::*;
use crate::core::{Ending, Reading, Run, plain};
use crate::profile::data::{Callee, Gap, Profiled, Program, Target};
use crate::testing::{Made, SHARED, set_core, sound, timed};
use crate::timing::data::{C_DIRECT, CPP_VIRTUAL, RUST_DYN};
use crate::timing::judge::{CoreState, Lack};

/// At 1 GHz, so that a million cycles are a millisecond.
const PRICES: Prices = Prices {
    predicted: Cost { low: 0.5, high: 1.0 },
    repeat: 3.0,
    misprediction: 18.0,
    direct: 5.0,
    nanos_a_cycle: 1.0,
    core: CoreState::Own,
    is_doubted: false,
};
const RUN: Run =
    Run { ending: Ending::Exit(0), is_interrupted: false, user_seconds: 1e3, system_seconds: 0.0 };

/// A million calls, of which each target has its percentage.
fn site(percentages: &[u64], changes: f64, instructions: f64) -> Site {
    let changes = (changes * 1e6) as u64;
    let target =
        |&percent: &u64| Target { function: None, object: "app".into(), address: 0, calls: percent * 10_000 };
    Site {
        program: "app".into(),
        object: "app".into(),
        address: 0x10,
        function: Some("draw".into()),
        line: Some("draw.c:7".into()),
        kind: Kind::Dispatch,
        branches: Branches {
            calls: 1_000_000,
            changes,
            repeats: if percentages.len() > 1 { 1_000_000 - changes } else { 0 },
        },
        targets: percentages.len() as u64,
        commonest: percentages.iter().map(target).collect(),
        callee: Some(Callee { instructions, is_recursive: false }),
    }
}

/// Of a hundred million instructions.
fn profile(sites: Vec<Site>, native_seconds: Option<f64>) -> Profile {
    let branches = sites.iter().map(|site| (site.kind, site.branches)).into_group_map();
    let branches = branches.into_iter().map(|(kind, each)| (kind, each.into_iter().sum())).collect();
    Profile {
        run: RUN,
        native: native_seconds.map(|user_seconds| Reading::Measured(Run { user_seconds, ..RUN })),
        programs: vec![Program { name: "app".into(), starts: 1, instructions: 100_000_000, branches }],
        sites,
        gaps: Vec::new(),
    }
}

/// The verdict, and a part of the sentences that give it.
#[track_caller]
fn assert_finds(profile: &Profile, verdict: Verdict, phrase: &str) {
    let priced = Priced::at(profile, Ok(PRICES));
    let said = format!("{} {}", priced.answer(), priced.advice());
    assert_eq!(priced.verdict(), verdict);
    assert!(said.contains(phrase), "{said}");
}

#[test]
fn the_verdict_follows_the_share_of_the_time() {
    let mixed = |seconds| profile(vec![site(&[100], 0.0, 50.0), site(&[50, 50], 0.5, 50.0)], seconds);
    for (seconds, verdict, phrase) in [
        (
            None,
            Untimed,
            "2,000,000 dynamic calls ran, 20 for each 1,000 instructions. On this machine they cost 1.0 to 12",
        ),
        (None, Untimed, "start at draw.c:7, in draw. It has 92% of the high cost. Add --time"),
        (
            Some(0.1),
            Large(0.12),
            "1.0 to 12% of the command's 100 ms of CPU time. The calls may cost up to 12% of the",
        ),
        (Some(0.4), Small(0.03), "The calls cost at most 3.0% of the time"),
        (Some(2.0), Negligible, "The calls cost under 1% of the time: look elsewhere."),
    ] {
        assert_finds(&mixed(seconds), verdict, phrase);
    }
    assert_finds(
        &profile(vec![site(&[50, 50], 0.5, 50.0); 20], Some(1.0)),
        Large(0.22),
        "many sites would have to",
    );
    let mut long = mixed(None);
    long.programs[0].instructions = 10_000_000_000;
    assert_finds(&long, Negligible, "Even at 8 instructions a cycle, the calls cost under 1% of the time");
}

#[test]
fn nothing_says_look_elsewhere_while_the_figures_leave_a_doubt() {
    let cheap = || profile(vec![site(&[100], 0.0, 50.0)], Some(0.2));
    assert_finds(&cheap(), Negligible, ". The calls cost under 1% of the time: look elsewhere.");
    let tiny = profile(vec![site(&[100], 0.0, 3.0)], Some(0.2));
    assert_finds(&tiny, Unclear(0.005, Beyond::Inlining(&tiny.sites[0])), "but inlining their tiny callees");
    let unknown = Site { kind: Kind::Unknown, ..site(&[50, 50], 0.5, 50.0) };
    let unknown = profile(vec![site(&[100], 0.0, 50.0), unknown], Some(0.2));
    assert_finds(&unknown, Unclear(0.005, Beyond::UnknownBranches(0.055)), "unknown kind may add up to 5.5%");
    let partial = Profile { gaps: vec![Gap::Unfinished(1)], ..cheap() };
    assert_finds(&partial, Incomplete, "no verdict on the whole command. Of those that were, start at");
    for (run, proviso, phrase) in [
        (Run { user_seconds: 0.21, ..RUN }, Proviso::WorkIsFixed, "Unless it runs for a set time"),
        (Run { is_interrupted: true, ..RUN }, Proviso::PartIsTypical, "If the part that ran is typical"),
    ] {
        let profile = Profile { run, ..cheap() };
        assert_eq!(Priced::at(&profile, Ok(PRICES)).provisos(), [proviso]);
        assert_finds(&profile, Negligible, phrase);
    }
    let doubted = || Ok(Prices { is_doubted: true, ..PRICES });
    assert!(Priced::at(&partial, doubted()).advice().ends_with("no verdict on the whole command."));
    assert_eq!(Priced::at(&cheap(), doubted()).verdict(), Unpriced);
    assert!(Priced::at(&cheap(), Err(Lack::Unpaired)).answer().contains("no price, since no two processes"));
}

#[test]
fn a_second_run_that_did_other_work_gives_no_plain_share() {
    let after = |seconds| profile(vec![site(&[100], 0.0, 50.0)], Some(seconds));
    assert_finds(&after(0.001), Untimed, "no share of its CPU time, since the second run took only 1.0 ms");
    let mut built = after(0.2);
    built.programs.push(built.programs[0].clone());
    assert_finds(&built, Small(0.01), "of CPU time, if its second run did the same work");
    let failed = Profile { run: Run { ending: Ending::Exit(2), ..RUN }, ..after(9.0) };
    assert_finds(
        &failed,
        Untimed,
        "ended differently, with exit status 0. The command failed, with exit status 2",
    );
}

#[test]
fn a_hint_follows_from_its_sites_figures() {
    for (site, pattern, command) in [
        (site(&[100], 0.0, 50.0), Pattern::OneTarget, "study devirtualise"),
        (site(&[100], 0.0, 3.0), Pattern::OneTarget, "study devirtualise"),
        (site(&[90, 6, 4], 0.19, 50.0), Pattern::Dominant, "measure --shares 90,10"),
        (site(&[50, 30, 20], 0.001, 50.0), Pattern::LongRuns, "measure --types 3 --mix sorted"),
        (site(&[50, 50], 1.0, 50.0), Pattern::Alternating, "measure --types 2 --mix cyclic"),
        (site(&[50, 30, 20], 0.62, 300.0), Pattern::Disordered, "measure --shares 50,30,20"),
        (site(&[50, 30, 20], 0.2, 50.0), Pattern::PartlyInRuns, "measure --shares 50,30,20"),
        (site(&[50, 30, 20], 0.62, 900.0), Pattern::LostInBody, "measure --sweep work"),
    ] {
        let (is_tiny, profile) = (site.has_tiny_callee(), profile(vec![site], None));
        let priced = Priced::at(&profile, Ok(PRICES));
        let hint = priced.hint(&profile.sites[0]);
        assert_eq!((priced.pattern(&profile.sites[0]), hint.text.contains("tiny")), (pattern, is_tiny));
        assert_eq!(hint.command, format!("vtable-bench {command}"));
    }
}

#[test]
fn prices_are_the_differences_that_were_timed() {
    let scenarios = vec![
        timed("price-one-type", [(C_DIRECT, 6.0), (CPP_VIRTUAL, 6.5), (RUST_DYN, 6.25)]),
        timed("price-sorted", [(CPP_VIRTUAL, 8.0), (RUST_DYN, 8.25)]),
        timed("price-mixed", [(CPP_VIRTUAL, 21.5), (RUST_DYN, 18.25)]),
        timed("price-body", [("member", 8.0), ("virtual", 9.0)]),
    ];
    let mut run = sound(|session| Profiled { counts: profile(Vec::new(), None), session, prices: scenarios });
    let figures = |run: &Made<Profiled>| {
        let Prices { predicted, repeat, misprediction, nanos_a_cycle, .. } =
            Judged::of(run.context(), run).priced.prices.unwrap();
        [predicted.low, predicted.high, repeat, misprediction, nanos_a_cycle].map(plain)
    };
    assert_eq!(figures(&run), ["0.25", "1", "3", "20", "0.5"]);
    set_core(&mut run.prices[3], SHARED);
    assert_eq!(figures(&run), ["0.25", "2", "4", "20", "0.5"]);
}
