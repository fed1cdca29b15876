//! Probes for single operations on a `&dyn Logger`, and a survey of its vtables.
//!
//! The probes are traced and never timed, so the report can list the instructions that each operation takes.
//! csrc/harness/operations.h has the same operations in C.

use core::ffi::c_void;

use super::super::harness::abi::{Probe, Survey};
use super::super::harness::kernel::{MESSAGE, Step};
use super::super::harness::probe::{Experiment, experiment, out_of_line};
use super::super::harness::quiet::{QuietLogger, Specimen, each_of_64};
use super::super::harness::shared::{INFO, Text};
use super::super::harness::vtable::Vtable;
use super::super::logger::{ColorLogger, Logger};

type Quiet = QuietLogger<0, false>;
type Handle = &'static dyn Logger;

#[inline(never)]
fn by_value(logger: Handle) {
    logger.log(INFO, MESSAGE);
}

#[inline(never)]
fn upcast(logger: &'static Quiet) -> Handle {
    logger
}

/// A trait has no fields, so reading a field that all its types have takes a method.
trait Prefixed {
    fn prefix(&self) -> Text;
}

impl Prefixed for ColorLogger {
    fn prefix(&self) -> Text {
        self.prefix
    }
}

#[inline(never)]
fn prefix(logger: &'static dyn Prefixed) -> Text {
    logger.prefix()
}

// Passes a handle to a function, which calls a method through it.
experiment!(ByValue {
    object: Quiet = Quiet::make(),
    item: Handle = |logger| logger,
    step: |&logger| out_of_line(by_value, logger),
});

// Turns a reference to a concrete type into a handle.
experiment!(Upcast {
    object: Quiet = Quiet::make(),
    item: &'static Quiet = |logger| logger,
    step: |&logger| out_of_line(upcast, logger),
});

// Reads a field that every type has, through a handle.
experiment!(Prefix {
    object: ColorLogger = ColorLogger::make(),
    item: &'static dyn Prefixed = |logger| logger,
    step: |&logger| out_of_line(prefix, logger),
});

/// A kernel that makes `count` calls through one handle, which shows what the compiler can hoist out of the loop.
unsafe extern "C" fn repeated(items: *const c_void, count: usize, _laps: usize) -> u64 {
    // SAFETY: the items are those of `ByValue`, which are handles.
    let logger = unsafe { *items.cast::<Handle>() };
    for _ in 0..count {
        logger.log(INFO, MESSAGE);
    }
    0
}

pub static OPERATIONS: [Probe; 5] = [
    Probe::traced::<ByValue>(c"by-value"),
    Probe::traced::<Upcast>(c"upcast"),
    Probe::with_kernel::<ByValue>(c"repeated", repeated),
    Probe::traced::<Prefix>(c"prefix"),
    Probe::END,
];

/// Returns all the words of the vtable for `T` as a `dyn Logger`.
fn vtable_words<T: Specimen>() -> &'static [usize] {
    const HEADER_WORDS: usize = 3;
    const METHOD_WORDS: usize = 4;

    // SAFETY: rustc gives the vtable a word each for drop, size and alignment, and one for each of the four methods.
    unsafe { Vtable::of::<dyn Logger>(&T::make()).words(HEADER_WORDS + METHOD_WORDS) }
}

/// Reports the address of `T`'s copy of the default method `info`, if `T`'s vtable really holds that address.
fn default_slot<T: Specimen>(survey: &mut Survey) {
    let info = T::info as *const ();
    if vtable_words::<T>().contains(&(info as usize)) {
        survey.default_slot(info);
    }
}

/// Reports each quiet type's default method, which shows whether the types share one copy, and the size of a vtable.
pub fn describe_defaults(survey: &mut Survey) {
    /// Expands to a call of `default_slot` for each quiet type.
    macro_rules! each_slot {
        ($($variant:ident $k:literal)*) => { $(default_slot::<QuietLogger<$k, false>>(survey);)* };
    }
    each_of_64!(each_slot!());

    // The vtable is taken to end with the last word that holds a method.
    let methods = [Quiet::name as *const (), Quiet::log as _, Quiet::info as _, Quiet::error as _];
    let words = vtable_words::<Quiet>();
    if let Some(last) = words.iter().rposition(|&word| methods.contains(&(word as *const ()))) {
        survey.fact(c"vtable-bytes", (last + 1) * size_of::<usize>());
    }
}
