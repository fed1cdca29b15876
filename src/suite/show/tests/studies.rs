//! What is said of a study follows from its figures.

use itertools::Itertools;
use strum::IntoEnumIterator;

use crate::suite::collect::programs::lineup;
use crate::suite::data::{Study, Variant};
use crate::suite::judge::{Studied, duels};
use crate::suite::show::fates;
use crate::suite::show::page::conclusions;
use crate::testing::{MadeRun, level_run, set_cycles};
use vtable_core::Reading;
use vtable_race::data::Heat;
use vtable_timing::data::{Rival, Skipped};

fn said(run: &MadeRun, study: Study) -> String {
    let evidence = run.evidence();
    let studied = Studied::all(&evidence).into_iter().find(|studied| studied.study == study).unwrap();
    conclusions(&studied, &evidence).into_iter().flat_map(|(_, sentences)| sentences).join(" ")
}

#[test]
fn each_variant_has_the_designs_that_are_compared_and_that_the_main_job_runs() {
    for variant in Variant::iter() {
        let lineup = lineup(variant);
        for design in duels(variant).flat_map(|duel| [duel.1, duel.2]).chain(lineup.deciding.iter().copied())
        {
            assert!(lineup.programs.iter().any(|program| program.design == design), "{variant}: {design}");
        }
    }
}

#[test]
fn a_sentence_gives_each_size_and_joins_those_that_agree() {
    let mut run = level_run();
    run.time("interpreter-tree-256", &[("rust-enum", 15.0)]);
    run.time("interpreter-tree-2000", &[("rust-enum", 15.0)]);
    run.time("interpreter-tree-16000", &[("rust-enum", 5.0)]);
    assert_eq!(
        said(&run, Study::Interpreter),
        "Against Box<dyn>, an enum is 50% slower at 256 nodes and 2,000 nodes, 2.0 times faster at 16,000 nodes and \
         not clearly faster or slower at 1,000,000 nodes."
    );
}

#[test]
fn builds_are_paired_and_named_only_where_they_differ() {
    let with_second_build = |cycles| {
        let mut run = level_run();
        let Heat { scenario, entries, .. } = run.heat("async-ready-4096");
        entries.extend_from_within(..);
        let builds = ["[a]", "[b]"].into_iter().cartesian_product(scenario.rivals.clone());
        scenario.rivals =
            builds.map(|(build, rival)| Rival { name: format!("{} {build}", rival.name), ..rival }).collect();
        set_cycles(scenario, &[("rust-dyn-call [b]", cycles), ("rust-boxed-future [b]", 20.0)]);
        said(&run, Study::Async)
    };
    assert_eq!(
        with_second_build(20.0),
        "Against a plain dyn call, a boxed future is as fast at 4,096 calls."
    );
    assert!(with_second_build(5.0).ends_with("call [b], a boxed future is 4.0 times slower at 4,096 calls."));
}

#[test]
fn a_study_without_sound_figures_says_why() {
    let mut run = level_run();
    set_cycles(run.session.selfcheck.as_mut().unwrap(), &[]);
    assert!(said(&run, Study::Async).starts_with("There is no verdict, since"));

    let Heat { scenario, entries, .. } = run.heat("async-ready-4096");
    (scenario.rivals, *entries) = Default::default();
    scenario.skipped = vec![Skipped { name: "rust-dyn-call".into(), reason: "install it".into() }];
    scenario.timing = Some(Reading::Missing("nothing was built".into()));
    assert_eq!(said(&run, Study::Async), "It is unmeasured: install it.");
}

#[test]
fn the_table_of_compilers_tells_a_guard_from_a_removal() {
    let mut run = level_run();
    let mut fate = |calls, keeps| {
        let entry = run.entry("devirtualise-one-type-1000", "cpp-lto");
        let Reading::Measured(pass) = &mut entry.pass else { panic!() };
        (pass.indirect_calls, entry.built.keeps_indirect_call) = (calls, keeps);
        let table = fates::table(&run.evidence()).unwrap();
        assert!(table.header[1].starts_with("gcc 1") && table.header[2].starts_with("rustc 1."));
        table.rows.iter().find(|row| row[0].text == "One type, LTO").unwrap()[1].text.clone()
    };
    assert_eq!(
        [fate(1000, Some(true)), fate(100, None), fate(0, Some(true)), fate(0, Some(false)), fate(0, None)],
        ["left", "guarded", "guarded", "removed", "removed or guarded"]
    );
}
