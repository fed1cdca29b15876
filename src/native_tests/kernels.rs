//! The tests of the generated code: every timed kernel executes what its timing is said to show.

use std::sync::Mutex;
use std::{iter, thread};

use itertools::Itertools;

use vtable_core::{Language, Machine};
use vtable_timer::logger::abi::Family;
use vtable_timing::data::{C_DIRECT, CORE, Dispatch, Load, Method, Operation, Style, Workload, check_flags};
use vtable_timing::instruments::trace::{counts, one_call};
use vtable_timing::judge::defeat;
use vtable_timing::logger::tracing::*;
use vtable_timing::logger::{MECHANISMS, Mechanism, family_for, probes};

/// A workload for each family of kernels, with all of its types.
fn workloads(family: &Family) -> impl Iterator<Item = Workload> {
    use vtable_timer::logger::abi::{Body, Storage};
    let types = family.type_count as u64;
    let handles = Some(if family.storage == Storage::Handles { 512 } else { 256 });
    let (printing, work) = (family.body == Body::Printing, u64::from(family.body == Body::Busy));
    let advances_early = family.body == Body::Early;
    let base = Workload { types, handles, printing, work, advances_early, ..Workload::DEFAULT };
    [Method::Name, Method::Log, Method::Info]
        .into_iter()
        .map(move |method| Workload { method, ..base })
        .filter(|workload| check_flags(workload).is_ok())
}

#[test]
fn every_kernel_in_c_and_cpp_dispatches_as_expected_at_every_placement() {
    assert_all_dispatch(&[Language::C, Language::Cpp]);
}

#[test]
fn every_kernel_in_rust_dispatches_as_expected_at_every_placement() {
    assert_all_dispatch(&[Language::Rust]);
}

fn assert_all_dispatch(languages: &[Language]) {
    let Machine { pinned_cpu, spare_cpus, .. } = vtable_system::machine();
    let waiting = Mutex::new(MECHANISMS.iter().rev().filter(|each| languages.contains(&each.language)));
    let trace_on = |cpu| {
        // A step is much quicker when the tracer and its child share a CPU.
        vtable_timer::pin(cpu).unwrap();
        iter::from_fn(|| waiting.lock().unwrap().next()).for_each(assert_dispatches);
    };
    thread::scope(|scope| {
        [pinned_cpu.unwrap()]
            .into_iter()
            .chain(spare_cpus)
            .for_each(|cpu| _ = scope.spawn(move || trace_on(cpu)))
    });
}

fn assert_dispatches(mechanism: &Mechanism) {
    for workload in mechanism.families().iter().flat_map(workloads) {
        let case = format!("{}, {workload:?}", mechanism.name);
        let traced = logger(mechanism, &workload).unwrap();
        assert_eq!(defeat(&traced), None, "{case}");

        let shares_defaults = mechanism.style != Style::Fat && mechanism.name != "rust-thin";
        let self_calls = usize::from(workload.method == Method::Info)
            + usize::from(workload.printing && workload.method != Method::Name);
        let expected = match mechanism.style.dispatch() {
            Dispatch::Indirect if shares_defaults => 1 + self_calls,
            Dispatch::Indirect => 1,
            Dispatch::Direct => 0,
            Dispatch::Inlined => continue,
        };
        assert!(traced.placements.iter().all(|placed| placed.indirect_branches == expected), "{case}");
    }
}

#[test]
fn the_two_orders_of_a_loop_differ_only_in_which_side_of_the_call_it_advances() {
    for name in CORE.into_iter().chain([C_DIRECT]) {
        let [late, early] = [false, true].map(|advances_early| {
            let workload = Workload { advances_early, ..Workload::DEFAULT };
            let steps =
                logger_listings(Mechanism::named(name), Operation::Log, &workload).unwrap().remove(0).steps;
            let own = steps.iter().filter(|step| step.depth == 0).map(|step| &step.text).collect_vec();
            let place = |word| own.iter().position(|text| text.starts_with(word)).expect(name);
            (place("add") < place("call"), own.len())
        });
        assert_eq!([late, early], [(false, late.1), (true, late.1)], "{name}");
    }
}

#[test]
fn every_timed_probe_does_what_it_is_timed_for() {
    for (name, _) in probes::all().filter(|(_, probe)| probe.is_timed()) {
        assert_eq!(defeat(&probe(&name).unwrap()), None, "{name}");
    }
}

#[test]
fn holes_in_the_heap_do_not_change_a_trace() {
    let blocks = |bytes| (0..2000).map(|_| vec![1u8; bytes]).collect_vec();
    let _no_exact_fit_is_left = blocks(24);
    let mut holed = blocks(40);
    holed.iter_mut().step_by(2).for_each(|block| *block = Vec::new());
    let traced = probe("unique-ptr/owner-create").unwrap();
    let lengths = traced.placements.iter().map(|placed| placed.instructions).collect_vec();
    assert_eq!(defeat(&traced), None, "{lengths:?}");
}

#[test]
fn loads_are_labelled_by_what_they_read() {
    use Load::*;
    for (name, expected) in [
        ("c-embedded", [Handle, Vptr, Slot, Field, Stack]),
        ("cpp-virtual", [Handle, Vptr, Slot, Field, Stack]),
        ("c-fat", [Handle, Handle, Slot, Field, Stack]),
        ("rust-dyn", [Handle, Handle, Slot, Field, Stack]),
    ] {
        let listing =
            logger_listings(Mechanism::named(name), Operation::Log, &Workload::DEFAULT).unwrap().remove(0);
        assert_eq!(listing.steps.iter().filter_map(|step| step.load).collect_vec(), expected, "{name}");
    }
}

#[test]
fn the_count_for_much_work_equals_stepping_through_it() {
    let (mechanism, workload) = (Mechanism::named("c-fat"), Workload { work: 50, ..Workload::DEFAULT });
    let mut fixture = miniature(family_for(mechanism, &workload).unwrap(), &workload, 50).unwrap();
    let stepped = counts(&[one_call(&mut fixture, Method::Log.into(), 0, 0).unwrap()]);
    assert_eq!(logger(mechanism, &workload).unwrap().counts, Some(stepped));
}
