//! Every verdict comes from the record: in one made-up run all claims hold, and for each claim
//! there is a change to that run which refutes it.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Ground, Judgement, all};
use crate::suite::data::Cell;
use crate::testing::{MadeRun, level_run, set_cycles};
use vtable_core::Reading;
use vtable_stats::Verdict;
use vtable_timing::data::{Kind, Load, Pass, Rival, Step};
use vtable_timing::testing::{SHARED, processes, set_core};

impl MadeRun {
    fn set(&mut self, fact: &str, value: i64) {
        *self.layout.facts.get_mut(fact).expect(fact) = value;
    }

    fn steps(&mut self, name: &str) -> &mut Vec<Step> {
        let Reading::Measured(listings) = &mut self.listings else { panic!("the run has no traces") };
        &mut listings.iter_mut().find(|listing| listing.name == name).expect(name).steps
    }

    /// Adds an instruction to the start of the callee.
    fn execute(&mut self, listing: &str, load: Option<Load>) {
        let (function, text) = Default::default();
        self.steps(listing)
            .insert(0, Step { function, text, kind: Kind::Other, depth: 1, indirect: false, load });
    }

    fn unload(&mut self, listing: &str, label: Load) {
        self.steps(listing).retain(|step| step.load != Some(label));
    }

    fn cells(&mut self, diagram: &str, block: &str) -> &mut Vec<Cell> {
        let diagram = self.layout.diagrams.iter_mut().find(|each| each.name == diagram).expect(diagram);
        &mut diagram.blocks.iter_mut().find(|each| each.name == block).expect(block).cells
    }

    fn rival(&mut self, scenario: &str, name: &str) -> &mut Rival {
        self.scenario_mut(scenario).rivals.iter_mut().find(|rival| rival.name == name).expect(name)
    }

    fn miss(&mut self, scenario: &str, name: &str, misses: f64) {
        let Some(Reading::Measured(counts)) = &mut self.rival(scenario, name).simulated else {
            panic!("{scenario}")
        };
        counts.llc_misses = misses;
    }

    fn fill(&mut self, scenario: &str, name: &str) {
        self.rival(scenario, name).footprint.as_mut().unwrap().total_bytes = 1 << 30;
    }

    fn pass(&mut self, name: &str) -> &mut Pass {
        let entry = self.entry("devirtualise-one-type-1000", name);
        let Reading::Measured(pass) = &mut entry.pass else { panic!("{name} wasn't counted") };
        pass
    }

    fn heap(&mut self, scenario: &str, name: &str, bytes: u64) {
        self.entry(scenario, name).heap_bytes = Reading::Measured(bytes);
    }

    fn time_each_size(&mut self, variant: &str, cycles: &[(&str, f64)]) {
        let steps = self.every_scenario().filter(|scenario| scenario.series() == Some(variant));
        steps.for_each(|scenario| set_cycles(scenario, cycles));
    }
}

/// A machine on which all the lore is true.
fn as_told() -> MadeRun {
    let mut run = level_run();
    for scenario in ["cached-name", "cached-info", "uncached-name"] {
        run.time(scenario, &[("c-embedded", 12.0), ("cpp-virtual", 12.0)]);
    }
    run.time("many-handles", &[("c-embedded", 7.0)]);
    run.time("cached-log", &[("c-footer", 12.0)]);
    run.time("downcasts", &[("virtual-call", 5.0)]);
    let calls = [("virtual", 11.0), ("second-base", 12.0), ("virtual-base", 13.0), ("inline-invariant", 0.5)];
    run.time("call-costs", &calls);

    for name in ["c-embedded", "cpp-virtual"] {
        run.set(&format!("{name}.one-byte-type-bytes"), 9);
        run.execute(&format!("{name}/log"), Some(Load::Handle));
    }
    run.execute("c-class-id/log", None);
    *run.steps("rust-dyn/repeated") = run.steps("rust-dyn/by-value").clone();
    *run.steps("second/supertrait") = run.steps("first/supertrait").clone();
    *run.steps("with-exceptions/guarded") = run.steps("without-exceptions/guarded").clone();
    run.execute("with-exceptions/guarded", None);
    run.cells("rust-dyn", "vtable")[0].value = "drop_in_place".into();
    run.cells("cpp-access", "Alternating").sort_by_key(|cell| cell.name.clone());
    for (fact, value) in [
        ("cpp.from-private-base-bytes", 12),
        ("cpp.plain-base-offset", 0),
        ("cpp.type-information-slot", 0),
        ("cpp.pointers-to-virtual-base", 1),
        ("cpp.vptr-final-in-initialiser", 0),
        ("cpp.virtual-function.trivial-destructor", 0),
        ("cpp.virtual-base.trivial-destructor", 0),
    ] {
        run.set(fact, value);
    }

    run.time_each_size("shapes-even", &[("rust-enum", 1.0), ("rust-sorted", 5.0), ("rust-vectors", 0.2)]);
    run.time_each_size("interpreter-tree", &[("rust-enum", 5.0)]);
    let callbacks = [("cpp-template", 1.0), ("rust-impl-fn", 1.0), ("cpp-std-function", 13.0)];
    run.time_each_size("callbacks-call-small", &callbacks);
    run.time_each_size("callbacks-make-large", &[("cpp-function-ref", 2.0)]);
    run.time_each_size("devirtualise-one-type", &[("cpp-final", 9.0), ("cpp-leaf-final", 5.0)]);
    run.time_each_size("devirtualise-two-types", &[("cpp-lto-pgo", 5.0)]);
    run.time_each_size("errors-never", &[("rust-thin-error", 9.0)]);
    run.time_each_size("async-ready", &[("rust-boxed-future", 40.0)]);
    for scenario in ["shapes-rare-large-1000", "shapes-rare-large-250000"] {
        run.heap(scenario, "rust-enum", 100);
    }
    for name in ["cpp-final", "cpp-lto", "rust-lto"] {
        run.pass(name).indirect_calls = 0;
        run.entry("devirtualise-one-type-1000", name).built.keeps_indirect_call = Some(false);
    }
    run
}

type Change = fn(&mut MadeRun);

#[rustfmt::skip]
const REFUTATIONS: &[(&str, Change)] = &[
    ("same-behaviour", |run| run.layout.demos.get_mut("rust-dyn").unwrap().push('!')),
    ("handle-width", |run| run.set("rust-dyn.handle-bytes", 24)),
    ("instance-overhead", |run| run.set("cpp-virtual.object-bytes", 32)),
    ("instance-overhead-any-type", |run| run.set("c-embedded.one-byte-type-bytes", 16)),
    ("memory-many-instances", |run| run.fill("memory-packed-0.0625", "rust-dyn")),
    ("memory-many-handles", |run| run.fill("memory-packed-16", "c-embedded")),
    ("extra-load-hidden", |run| run.time("uncached-log", &[("c-embedded", 11.5)])),
    ("extra-load-hidden-mixed", |run| run.time("spaced-mixed", &[("c-embedded", 11.5)])),
    ("fat-wins-untouched", |run| run.time("uncached-name", &[("c-embedded", 9.5)])),
    ("fat-wins-untouched-cached", |run| run.time("cached-name", &[])),
    ("thin-wins-many-handles", |run| run.time("many-handles", &[("c-embedded", 10.5)])),
    ("default-faster-fat", |run| run.time("cached-info", &[])),
    ("dispatch-lost-in-real-work", |run| run.time("printing", &[("c-fat", 11.0)])),
    ("c-models-native", |run| run.time("cached-log", &[("rust-dyn", 8.0)])),

    ("fat-in-registers", |run| run.execute("c-fat/by-value", Some(Load::Stack))),
    ("dispatch-loads", |run| run.execute("rust-dyn/by-value", Some(Load::Vptr))),
    ("dispatch-loads-from-array", |run| run.execute("c-fat/log", Some(Load::Handle))),
    ("dispatch-loads-repeated", |run| run.unload("cpp-virtual/repeated", Load::Vptr)),
    ("upcast-free", |run| run.execute("cpp-virtual/upcast", None)),
    ("upcast-builds-pair", |run| run.steps("c-fat/upcast").retain(|step| step.kind != Kind::Address)),
    ("second-interface", |run| run.set("rust-dyn.bytes-with-3-interfaces", 24)),
    ("default-shared", |run| run.layout.defaults.get_mut("c-embedded").unwrap()[1].offset += 64),
    ("default-per-type", |run| run.layout.defaults.get_mut("c-fat").unwrap()[..2].iter_mut().for_each(|slot| slot.offset = 0)),
    ("default-dispatches-again", |run| run.execute("c-fat/info", Some(Load::Slot))),
    ("default-code-size", |run| run.layout.defaults.get_mut("cpp-virtual").unwrap()[9].offset += 64),
    ("self-call-static", |run| run.execute("rust-dyn/self-call", Some(Load::Slot))),
    ("final-removes-self-dispatch", |run| run.execute("cpp-virtual/final", Some(Load::Slot))),
    ("shared-field-direct", |run| run.unload("rust-dyn/prefix", Load::Slot)),
    ("vptr-shares-line", |run| run.miss("simulated-log-65536", "c-embedded", 2.0)),
    ("fat-skips-object", |run| run.miss("simulated-name-65536", "rust-dyn", 1.2)),

    ("rust-pointer-widths", |run| run.set("rust.Rc.fat", 8)),
    ("rust-vtable-layout", |run| run.cells("rust-two-traits", "vtable for Shape").swap(1, 2)),
    ("rust-drop-slot-filled", |run| run.cells("rust-dyn", "vtable")[0].value = "null".into()),
    ("rust-vtable-per-type", |run| run.set("rust.two-types-share-vtable", 1)),
    ("rust-vtable-per-trait", |run| run.set("rust.two-traits-share-data", 0)),
    ("rust-impl-trait-static", |run| run.set("box-dyn.allocated-bytes", 0)),
    ("rust-upcast-free", |run| run.execute("second/supertrait", Some(Load::Slot))),
    ("rust-size-is-std", |run| run.layout.weights.programs[4].1 = run.layout.weights.programs[3].1.clone()),

    ("plain-class-is-c-struct", |run| run.cells("cpp-plain", "class Point")[0].offset = 4),
    ("methods-take-no-space", |run| run.set("cpp.bytes-with-methods", 99)),
    ("members-grouped-by-access", |run| run.cells("cpp-access", "Alternating").swap(1, 2)),
    ("tail-padding-kept", |run| run.set("cpp.from-private-base-bytes", 8)),
    ("vptr-first", |run| run.cells("cpp-single", "Derived")[0].offset = 8),
    ("plain-base-first", |run| run.set("cpp.plain-base-offset", 8)),
    ("rtti-in-slot-zero", |run| run.set("cpp.type-information-slot", -1)),
    ("slot-fixed", |run| run.set("cpp.slot-of-override", 7)),
    ("bases-in-order", |run| run.set("cpp.second-base-offset", 0)),
    ("diamond-shares-base", |run| run.set("cpp.virtual-diamond-tops", 2)),
    ("virtual-base-pointer-in-object", |run| run.set("cpp.pointers-to-virtual-base", 0)),
    ("vptr-set-after-members", |run| run.set("cpp.vptr-final-in-initialiser", 1)),
    ("constructor-sees-own-class", |run| run.set("cpp.destructor-reaches-override", 1)),
    ("virtual-blocks-bitwise-copy", |run| run.set("cpp.virtual-base.trivial-copy", 1)),
    ("virtual-blocks-trivial-destructor", |run| run.set("cpp.virtual-function.trivial-destructor", 1)),
    ("member-access-free", |run| run.execute("cpp-inherited/field", Some(Load::Field))),
    ("virtual-base-access-costs", |run| *run.steps("cpp-virtual-base/field") = run.steps("c-struct/field").clone()),
    ("member-call-free", |run| run.time("call-costs", &[("static", 11.0)])),
    ("virtual-costs-ten-percent", |run| run.time("call-costs", &[("virtual", 13.0)])),
    ("inheritance-slows-calls", |run| run.time("call-costs", &[("virtual-base", 13.0)])),
    ("inline-tenfold", |run| run.time("call-costs", &[("inline-invariant", 2.0)])),
    ("inline-gain-is-hoisting", |run| run.time("call-costs", &[("inline", 1.0), ("inline-invariant", 1.0)])),
    ("exceptions-slow-normal-path", |run| run.execute("without-exceptions/guarded", None)),
    ("exceptions-grow-code", |run| run.layout.weights.with_exceptions = run.layout.weights.without_exceptions.clone()),

    ("inline-slots-trade", |run| run.execute("c-inline/log", Some(Load::Vptr))),
    ("table-driven-trade", |run| run.set("c-table-driven.bytes-with-more-fields", 64)),
    ("footer-keeps-c-prefix", |run| run.cells("c-footer", "SimpleLogger")[0].offset = 8),
    ("header-faster-than-footer", |run| run.time("cached-log", &[])),
    ("class-id-trade", |run| run.set("c-class-id.object-bytes", 24)),
    ("checked-cast-costs", |run| run.time("downcasts", &[("virtual-call", 5.0), ("any-hit", 5.0)])),

    ("enum-tenfold", |run| run.time("shapes-even-1000", &[("rust-enum", 2.5)])),
    ("enum-always-faster", |run| run.time("interpreter-tree-256", &[("rust-enum", 10.5)])),
    ("enum-saves-memory", |run| run.heap("shapes-rare-large-1000", "rust-dyn", 99)),
    ("sorting-pointers-helps", |run| run.time("shapes-even-1000000", &[("rust-sorted", 12.0)])),
    ("vector-per-type-fastest", |run| run.time("shapes-even-1000", &[("rust-vectors", 2.0), ("rust-by-type", 2.0)])),
    ("inlining-is-the-cost", |run| run.time("callbacks-call-small-4096", &[("cpp-template", 1.0), ("rust-impl-fn", 4.0)])),
    ("std-function-slow-call", |run| run.time("callbacks-call-small-4096", &[("cpp-std-function", 12.0)])),
    ("function-ref-saves-allocation", |run| run.time("callbacks-make-large-4096", &[])),
    ("final-is-faster", |run| run.time("devirtualise-one-type-1000", &[("cpp-leaf-final", 5.0)])),
    ("lto-devirtualises", |run| run.pass("rust-lto").indirect_calls = 1000),
    ("pgo-devirtualises", |run| run.time("devirtualise-two-types-16000", &[("cpp-pgo", 5.0)])),
    ("fat-optimises-better", |run| run.pass("c-inline").indirect_calls = 0),
    ("extra-load-hidden-chained", |run| run.time("list-cached-mixed-4096", &[("c-embedded", 11.5)])),
    ("thin-error-faster", |run| run.time("errors-never-4096", &[])),
    ("boxed-future-costs", |run| run.time("async-ready-4096", &[("rust-boxed-future", 25.0)])),
];

fn with_verdict(record: &MadeRun, verdict: Verdict) -> Vec<&'static str> {
    let judged = record.findings().claims.into_iter().filter(|judged| judged.outcome.verdict == verdict);
    judged.map(|judged| judged.claim.id).collect()
}

#[test]
fn every_claim_can_hold_and_can_be_refuted() {
    let ids = all().map(|claim| claim.id).collect_vec();
    assert_eq!(with_verdict(&as_told(), Verdict::Holds), ids);
    assert_eq!(REFUTATIONS.iter().map(|(id, _)| *id).collect_vec(), ids);
    assert!(as_told().findings().claims.iter().all(|judged| !judged.statement().contains("Instead")));
    for (id, change) in REFUTATIONS {
        let mut run = as_told();
        change(&mut run);
        let judged = judged(&run, id);
        assert!(
            judged.outcome.verdict == Verdict::Refuted && judged.statement().contains("Instead: "),
            "{id}"
        );
    }
}

#[test]
fn a_guard_is_no_removal() {
    let verdict = |keeps| {
        let mut run = as_told();
        run.entry("devirtualise-one-type-1000", "cpp-lto").built.keeps_indirect_call = keeps;
        judged(&run, "lto-devirtualises").outcome.verdict
    };
    assert_eq!(
        [Some(false), Some(true), None].map(verdict),
        [Verdict::Holds, Verdict::Refuted, Verdict::Inconclusive]
    );
}

#[test]
fn every_claim_that_needs_a_time_is_marked_as_the_machines() {
    let mut run = as_told();
    run.every_scenario().for_each(|scenario| scenario.timing = None);
    let timed = with_verdict(&run, Verdict::Unmeasured);
    let others = all().filter(|claim| (claim.ground == Ground::Machine) != timed.contains(&claim.id));
    assert_eq!(others.map(|claim| claim.id).collect_vec(), ["vptr-shares-line", "fat-skips-object"]);
}

#[test]
fn a_failed_self_check_withholds_every_timing_verdict() {
    let mut run = as_told();
    set_cycles(run.session.selfcheck.as_mut().unwrap(), &[]);
    let withheld = with_verdict(&run, Verdict::Inconclusive);
    run.every_scenario().for_each(|scenario| scenario.timing = None);
    assert_eq!(withheld, with_verdict(&run, Verdict::Unmeasured));
    assert!(withheld.contains(&"default-faster-fat"));
}

#[test]
fn a_defeated_kernel_gives_no_verdict() {
    let mut run = as_told();
    let Some(Reading::Measured(traced)) = &mut run.rival("many-handles", "c-fat").traced else { panic!() };
    traced.placements[3].indirect_branches = 0;
    assert_eq!(with_verdict(&run, Verdict::Unmeasured), ["thin-wins-many-handles"]);
}

#[test]
fn each_claim_is_decided_by_the_scenarios_that_its_filter_runs() {
    for claim in all() {
        let mut run = as_told();
        run.keep(|scenario| claim.uses(scenario));
        run.filter = Some(claim.id.into());
        assert!(with_verdict(&run, Verdict::Holds).contains(&claim.id), "{}", claim.id);
    }
}

#[test]
fn hardened_c_is_not_judged_against_plain_rust() {
    let mut run = as_told();
    run.build.extra_flags = vec!["-mretpoline".into()];
    run.time("cached-log", &[("c-footer", 12.0), ("rust-dyn", 1.0)]);
    assert_eq!(with_verdict(&run, Verdict::Unmeasured), ["c-models-native"]);
}

fn judged(run: &MadeRun, id: &str) -> Judgement {
    run.findings().claims.into_iter().find(|judged| judged.claim.id == id).expect(id)
}

#[test]
fn a_refuted_claim_says_which_part_is_true() {
    let mut run = as_told();
    run.time("call-costs", &[("virtual-base", 14.8)]);
    let statement = judged(&run, "inheritance-slows-calls").statement();
    let truth = "It is true of a virtual base, but not of a second base. Instead: A call through a second base is as fast \
        as a virtual call. (Machine-dependent.)";
    assert!(statement.ends_with(truth), "{statement}");
    run.time("call-costs", &[]);
    assert!(!judged(&run, "inheritance-slows-calls").statement().contains("true of"));
}

#[test]
fn a_control_that_fails_leaves_its_claim_undecided() {
    let mut run = as_told();
    *run.steps("cpp-virtual/self-call") = run.steps("cpp-virtual/final").clone();
    run.set("cpp.finished-object-reaches-override", 0);
    run.pass("cpp-virtual").indirect_calls = 0;
    assert_eq!(
        with_verdict(&run, Verdict::Inconclusive),
        ["final-removes-self-dispatch", "constructor-sees-own-class", "lto-devirtualises"]
    );
}

#[test]
fn the_evidence_says_where_the_typical_placement_would_turn_the_verdict() {
    let mut run = as_told();
    let evidence = |run: &MadeRun| judged(run, "dispatch-lost-in-real-work").outcome.evidence.concat();
    assert!(!evidence(&run).contains("typical"));
    let uneven = processes(4, |rival, placement, _| if rival == 0 && placement > 0 { 12.0 } else { 10.0 });
    run.scenario_mut("printing").timing = Some(Reading::Measured(uneven));
    assert!(
        evidence(&run)
            .contains("At the typical one it is 1.173 (1.173 to 1.173), which would refute the claim.")
    );
}

#[test]
fn what_decides_nothing_is_shown_beside_the_verdict() {
    let mut run = as_told();
    run.time("uncached-packed", &[("c-embedded", 15.0)]);
    run.fill("memory-malloc-0.0625", "c-fat");
    for (id, shown) in [
        ("extra-load-hidden", "cache lines, out of cache, c-embedded takes 1.50"),
        ("vptr-shares-line", "cache lines, c-embedded misses"),
        ("default-faster-fat", "rust-thin takes 1.000"),
        ("memory-many-instances", "malloc's rounding turns that"),
    ] {
        let outcome = judged(&run, id).outcome;
        assert!(
            outcome.verdict == Verdict::Holds && outcome.evidence.concat().contains(shown),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_claim_on_cpp_names_the_abi() {
    let run = as_told();
    let names_abi =
        |id| judged(&run, id).grounds().contains(&format!("Itanium C++ ABI on {}", run.build.target));
    assert_eq!(
        ["vptr-first", "final-removes-self-dispatch", "rust-upcast-free"].map(names_abi),
        [true, true, false]
    );
}

#[test]
fn a_claim_on_a_study_gives_each_size_and_the_compiler() {
    let mut run = as_told();
    run.time("shapes-even-1000000", &[("rust-sorted", 30.0)]);
    let judged = judged(&run, "sorting-pointers-helps");
    assert!(
        judged
            .statement()
            .contains("but not of 1,000,000 shapes. Instead: At 1,000,000 shapes, sorting the boxes is")
    );
    let evidence = judged.outcome.evidence.join("; ");
    for part in ["The job is summing", "At 1,000 shapes, sorting the boxes takes 0.500", "built by rustc"] {
        assert!(evidence.contains(part), "{evidence}");
    }
}

#[test]
fn equal_counts_refute_a_speed_up_that_a_shared_core_leaves_open() {
    let mut run = as_told();
    run.time("devirtualise-one-type-1000", &[("cpp-leaf-final", 5.0)]);
    set_core(run.scenario_mut("devirtualise-one-type-1000"), SHARED);
    assert_eq!(judged(&run, "final-is-faster").outcome.verdict, Verdict::Inconclusive);
    *run.pass("cpp-final") = *run.pass("cpp-virtual");
    assert_eq!(judged(&run, "final-is-faster").outcome.verdict, Verdict::Refuted);
}

#[test]
fn the_evidence_is_whole_sentences_and_no_ratio_is_given_both_ways() {
    let (mut doubted, mut bare) = (level_run(), level_run());
    set_cycles(doubted.session.selfcheck.as_mut().unwrap(), &[]);
    bare.keep(|_| false);
    let mut pairs = HashSet::new();
    for run in [as_told(), level_run(), doubted, bare] {
        let evidence = run.evidence();
        for sentence in run.findings().claims.into_iter().flat_map(|judged| judged.outcome.evidence) {
            let opens = sentence.starts_with(char::is_uppercase)
                || evidence.design(sentence.split(' ').next().unwrap()).is_some();
            assert!(opens && sentence.ends_with('.') && sentence.split(' ').count() > 3, "{sentence}");
            let Some((subject, rest)) = sentence.split_once(" takes ") else { continue };
            let Some((_, other)) = rest.split_once("times as long as ") else { continue };
            let subject = subject.rsplit(", ").next().unwrap();
            pairs.insert([subject, other.trim_end_matches('.')].map(String::from));
        }
        for summary in evidence.summaries.iter().filter(|summary| !summary.is_linked) {
            pairs.extend(
                summary.comparisons().map(|(name, _)| [name.into(), summary.scenario.baseline.clone()]),
            );
        }
    }
    let both_ways = pairs.iter().filter(|[a, b]| pairs.contains(&[b.clone(), a.clone()])).collect_vec();
    assert!(both_ways.is_empty() && pairs.len() > 60, "{both_ways:?}");
}
