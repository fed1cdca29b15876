//! The mechanism rust-dyn: a handle is a `&dyn Logger`, which is a fat pointer to the object and to its vtable.
//!
//! csrc/fat.c builds the same layout by hand.

use super::harness::abi::{Mechanism, Survey};
use super::harness::export::{Erasure, OpenSet};
use super::logger::{Logger, demo_loggers, greet};
use super::probes::operations::{OPERATIONS, describe_defaults};
use super::probes::trait_objects::describe_logger;

/// The mechanism's [`Erasure`]. An object is the bare logger, and a handle is made by an unsizing coercion.
pub struct TraitObject;

impl Erasure for TraitObject {
    type Object<T: Logger + 'static> = T;
    type Handle = &'static dyn Logger;

    fn wrap<T: Logger + 'static>(logger: T) -> T {
        logger
    }
    fn peek<T: Logger + 'static>(object: &T) -> &T {
        object
    }
    fn erase<T: Logger + 'static>(object: &'static T) -> &'static dyn Logger {
        object
    }
}

extern "C" fn demo() {
    let (simple, color) = demo_loggers();
    greet::<dyn Logger>(&simple);
    greet::<dyn Logger>(&color);
}

/// Reports the layout of a handle, an object and a vtable, and where each type's default method lies.
extern "C" fn describe(survey: &mut Survey) {
    describe_logger(survey);
    describe_defaults(survey);
}

#[unsafe(export_name = "vb_rust_dyn")]
static EXPORTED: Mechanism = Mechanism {
    operations: OPERATIONS.as_ptr(),
    ..Mechanism::new(&OpenSet::<TraitObject>::FAMILIES, demo, describe)
};
