//! Probes that compare two ways for a function to return a logger: as `impl Trait`, and as `Box<dyn Trait>`.

extern crate alloc;

use alloc::boxed::Box;
use core::hint::black_box;

use super::super::harness::abi::{Probe, Survey};
use super::super::harness::kernel::{MESSAGE, Step};
use super::super::harness::probe::{Experiment, experiment};
use super::super::harness::quiet::{QuietLogger, Specimen};
use super::super::harness::shared::allocated_by;
use super::super::logger::Logger;

// In both functions, `black_box` hides the result from the caller's optimiser, as if it came from another crate.

#[inline(never)]
fn opaque() -> impl Logger {
    black_box(QuietLogger::<0, false>::make())
}

#[inline(never)]
fn boxed() -> Box<dyn Logger> {
    black_box(Box::new(QuietLogger::<0, false>::make()))
}

// Each step makes its own logger, so these experiments need no objects, and their items are unused.

// Gets a logger as the opaque type `impl Logger`, and calls it.
experiment!(Opaque {
    object: () = (),
    item: usize = |()| 0,
    step: |_| {
        opaque().info(MESSAGE);
        0
    },
});

// Gets a logger as a `Box<dyn Logger>`, calls it, and drops it.
experiment!(Boxed {
    object: () = (),
    item: usize = |()| 0,
    step: |_| {
        boxed().info(MESSAGE);
        0
    },
});

#[unsafe(export_name = "vb_probes_rust_returning")]
static PROBES: [Probe; 3] = [
    Probe::traced::<Opaque>(c"impl-trait/returned"),
    Probe::traced::<Boxed>(c"box-dyn/returned"),
    Probe::END,
];

/// Reports how much each way of returning allocates.
#[unsafe(no_mangle)]
extern "C" fn vb_survey_rust_returning(survey: &mut Survey) {
    survey.fact(c"impl-trait.allocated-bytes", allocated_by(|| Opaque::step(&0)));
    survey.fact(c"box-dyn.allocated-bytes", allocated_by(|| Boxed::step(&0)));
}
