//! Probes for the cost of owning a logger through `Box<dyn Logger>` and `Arc<dyn Logger>`.
//!
//! csrc/probes/ownership.cpp has the same steps for `unique_ptr` and `shared_ptr`.

extern crate alloc;

use alloc::boxed::Box;
use alloc::sync::Arc;
use core::arch::asm;
use core::cell::UnsafeCell;
use core::mem::{ManuallyDrop, transmute_copy};

use super::super::harness::abi::Dispatch::{Direct, Indirect};
use super::super::harness::abi::{Probe, Survey};
use super::super::harness::kernel::Step;
use super::super::harness::probe::{Experiment, experiment};
use super::super::harness::quiet::{QuietLogger, Specimen};
use super::super::harness::shared::allocated_by;
use super::super::logger::Logger;

type Boxed = Box<dyn Logger>;
type Shared = Arc<dyn Logger>;

/// What every step adds to the checksum. It is the first letter of a quiet logger's name, which [`called`] really
/// reads.
const PRESENT: u64 = b'q' as u64;

/// Returns `owner` unchanged, and executes nothing. But the compiler no longer knows which type it holds, just as if it
/// had come from another crate.
#[inline(always)]
fn opaque<Owner>(owner: Owner) -> Owner {
    const { assert!(size_of::<Owner>() == size_of::<[*mut u8; 2]>()) };
    // SAFETY: the sizes are equal, and both words come back as they went in.
    unsafe {
        let [mut data, mut vtable]: [*mut u8; 2] = transmute_copy(&ManuallyDrop::new(owner));
        asm!("/* {} {} */", inout(reg) data, inout(reg) vtable, options(nostack, preserves_flags));
        transmute_copy(&[data, vtable])
    }
}

#[inline(never)]
fn boxed() -> Boxed {
    opaque::<Boxed>(Box::new(QuietLogger::<0, false>::make()))
}

#[inline(never)]
#[allow(clippy::arc_with_non_send_sync, reason = "the atomic count is what is measured")]
fn shared() -> Shared {
    opaque::<Shared>(Arc::new(QuietLogger::<0, false>::make()))
}

/// Takes an owner and returns it, by a real call, so that the owner has to be passed both ways.
#[inline(never)]
fn hand_back<Owner>(owner: Owner) -> Owner {
    opaque(owner)
}

#[inline(always)]
fn dropped<Owner>(owner: Owner) -> u64 {
    drop(owner);
    PRESENT
}

/// Moves the owner out of `slot`, through a call, and back into `slot`.
#[inline(always)]
fn moved<Owner>(slot: &UnsafeCell<Owner>) -> u64 {
    // SAFETY: nothing else reads the slot while it is empty, and a panic aborts.
    unsafe { slot.get().write(hand_back(slot.get().read())) };
    PRESENT
}

/// Calls `name`, and returns the name's first letter.
#[inline(always)]
fn called(logger: &dyn Logger) -> u64 {
    // SAFETY: a name is a C string.
    unsafe { *logger.name().as_ptr() as u64 }
}

// These experiments need no objects, since each owner allocates its own. Where a step needs no item either, the item is
// an unused `usize`.

// Allocates a logger in a `Box`, and drops it.
experiment!(BoxCreate { object: () = (), item: usize = |()| 0, step: |_| dropped(boxed()), result: PRESENT });

// Allocates a logger in an `Arc`, and drops it.
experiment!(ArcCreate {
    object: () = (),
    item: usize = |()| 0,
    step: |_| dropped(shared()),
    result: PRESENT,
});

// Moves a `Box` into a function and back.
experiment!(BoxMove {
    object: () = (),
    item: UnsafeCell<Boxed> = |()| boxed().into(),
    step: |slot| moved(slot),
    result: PRESENT,
});

// Moves an `Arc` into a function and back, which leaves its reference count alone.
experiment!(ArcMove {
    object: () = (),
    item: UnsafeCell<Shared> = |()| shared().into(),
    step: |slot| moved(slot),
    result: PRESENT,
});

// Clones an `Arc` and drops the clone, which takes two atomic operations.
experiment!(ArcShare {
    object: () = (),
    item: Shared = |()| shared(),
    step: |owner| dropped(hand_back(owner.clone())),
    result: PRESENT,
});

// Calls a method through a `Box`.
experiment!(BoxCall {
    object: () = (),
    item: Boxed = |()| boxed(),
    step: |owner| called(&**owner),
    result: PRESENT,
});

// Calls a method through an `Arc`.
experiment!(ArcCall {
    object: () = (),
    item: Shared = |()| shared(),
    step: |owner| called(&**owner),
    result: PRESENT,
});

#[unsafe(export_name = "vb_probes_rust_ownership")]
static PROBES: [Probe; 8] = [
    Probe::timed::<BoxCreate>(c"box-dyn/owner-create", Direct),
    Probe::timed::<ArcCreate>(c"arc-dyn/owner-create", Direct),
    Probe::timed::<BoxMove>(c"box-dyn/owner-move", Direct),
    Probe::timed::<ArcMove>(c"arc-dyn/owner-move", Direct),
    Probe::timed::<ArcShare>(c"arc-dyn/owner-share", Direct),
    Probe::timed::<BoxCall>(c"box-dyn/owner-call", Indirect),
    Probe::timed::<ArcCall>(c"arc-dyn/owner-call", Indirect),
    Probe::END,
];

/// Reports the size of each kind of owner, and how much it allocates for one logger.
#[unsafe(no_mangle)]
extern "C" fn vb_survey_rust_ownership(survey: &mut Survey) {
    survey.fact(c"owner.box-dyn.handle-bytes", size_of::<Boxed>());
    survey.fact(c"owner.box-dyn.allocated-bytes", allocated_by(boxed));
    survey.fact(c"owner.arc-dyn.handle-bytes", size_of::<Shared>());
    survey.fact(c"owner.arc-dyn.allocated-bytes", allocated_by(shared));
}
