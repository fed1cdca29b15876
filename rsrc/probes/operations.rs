//! Single operations on `&dyn Logger`, for the tracer, and what can be read from its vtables.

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

/// A trait has no fields, so one that all types have takes a method to read.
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

experiment!(ByValue: Quiet = Quiet::make(), Handle = |logger| logger, |&logger| out_of_line(by_value, logger));
experiment!(Upcast: Quiet = Quiet::make(), &'static Quiet = |logger| logger, |&logger| out_of_line(upcast, logger));
experiment!(
    Prefix: ColorLogger = ColorLogger::make(), &'static dyn Prefixed = |logger| logger,
    |&logger| out_of_line(prefix, logger)
);

unsafe extern "C" fn repeated(items: *const c_void, count: usize, _: usize) -> u64 {
    // SAFETY: the items are those of `ByValue`.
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

fn vtable_words<T: Specimen>() -> &'static [usize] {
    // SAFETY: rustc gives the vtable a word each for drop, size, alignment and the four methods.
    unsafe { Vtable::of::<dyn Logger>(&T::make()).words(7) }
}

/// The default `info` of `T`, if its vtable does lead there.
fn default_slot<T: Specimen>(survey: &mut Survey) {
    let info = T::info as *const ();
    if vtable_words::<T>().contains(&(info as usize)) {
        survey.default_slot(info);
    }
}

pub fn describe_defaults(survey: &mut Survey) {
    macro_rules! each_slot {
        ($($variant:ident $k:literal)*) => { $(default_slot::<QuietLogger<$k, false>>(survey);)* };
    }
    each_of_64!(each_slot!());

    let methods = [Quiet::name as *const (), Quiet::log as _, Quiet::info as _, Quiet::error as _];
    let words = vtable_words::<Quiet>();
    if let Some(last) = words.iter().rposition(|&word| methods.contains(&(word as *const ()))) {
        survey.fact(c"vtable-bytes", (last + 1) * size_of::<usize>());
    }
}
