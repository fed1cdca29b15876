//! Owning a logger through `Box` and `Arc`. csrc/probes/ownership.cpp has the same steps in C++.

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

/// Every step gives the first letter of the logger's name, or as much for a logger that is there.
const PRESENT: u64 = b'q' as u64;

/// Hides which type an owner holds, as another crate would, and executes nothing.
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

#[inline(never)]
fn hand_back<Owner>(owner: Owner) -> Owner {
    opaque(owner)
}

#[inline(always)]
fn dropped<Owner>(owner: Owner) -> u64 {
    drop(owner);
    PRESENT
}

#[inline(always)]
fn moved<Owner>(slot: &UnsafeCell<Owner>) -> u64 {
    // SAFETY: nothing else looks at the slot while it is empty, and a panic aborts.
    unsafe { slot.get().write(hand_back(slot.get().read())) };
    PRESENT
}

#[inline(always)]
fn called(logger: &dyn Logger) -> u64 {
    // SAFETY: a name is a C string.
    unsafe { *logger.name().as_ptr() as u64 }
}

experiment!(BoxCreate: () = (), usize = |()| 0, |_| dropped(boxed()) => PRESENT);
experiment!(ArcCreate: () = (), usize = |()| 0, |_| dropped(shared()) => PRESENT);
experiment!(BoxMove: () = (), UnsafeCell<Boxed> = |()| boxed().into(), |slot| moved(slot) => PRESENT);
experiment!(ArcMove: () = (), UnsafeCell<Shared> = |()| shared().into(), |slot| moved(slot) => PRESENT);
experiment!(ArcShare: () = (), Shared = |()| shared(), |it| dropped(hand_back(it.clone())) => PRESENT);
experiment!(BoxCall: () = (), Boxed = |()| boxed(), |it| called(&**it) => PRESENT);
experiment!(ArcCall: () = (), Shared = |()| shared(), |it| called(&**it) => PRESENT);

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

#[unsafe(no_mangle)]
extern "C" fn vb_survey_rust_ownership(survey: &mut Survey) {
    survey.fact(c"owner.box-dyn.handle-bytes", size_of::<Boxed>());
    survey.fact(c"owner.box-dyn.allocated-bytes", allocated_by(boxed));
    survey.fact(c"owner.arc-dyn.handle-bytes", size_of::<Shared>());
    survey.fact(c"owner.arc-dyn.allocated-bytes", allocated_by(shared));
}
