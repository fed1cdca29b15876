//! The mechanism rust-thin: Rust with the layout of C++.
//!
//! The vtable pointer lies before the logger, in the same allocation, so a handle is one word. The crate anyhow holds
//! its errors this way.

use core::marker::PhantomData;

use super::super::harness::abi::{Mechanism, Survey};
use super::super::harness::export::{Erasure, OpenSet};
use super::super::harness::quiet::Specimen;
use super::super::harness::shared::Text;
use super::super::logger::{Logger, SimpleLogger, demo_loggers, greet};

/// A pointer to a [`WithVtable<T>`] whose `T` is unknown. All that can be read through it is the first field.
type Erased = *const &'static Vtable;

/// A hand-made vtable. Each function must be given a pointer to a live object of the type that the table was made for.
struct Vtable {
    name: unsafe fn(Erased) -> Text,
    log: unsafe fn(Erased, Text, Text),
    info: unsafe fn(Erased, Text),
    error: unsafe fn(Erased, Text),
}

/// An object: a logger with its vtable pointer in front. `repr(C)` keeps that pointer at offset 0 for every `T`.
#[repr(C)]
pub struct WithVtable<T> {
    vtable: &'static Vtable,
    logger: T,
}

impl<T: Logger> WithVtable<T> {
    const VTABLE: Vtable = Vtable { name: Self::name, log: Self::log, info: Self::info, error: Self::error };

    fn new(logger: T) -> Self {
        Self { vtable: &Self::VTABLE, logger }
    }

    fn erase(&self) -> Thin<'_> {
        Thin(core::ptr::from_ref(self).cast(), PhantomData)
    }

    // SAFETY, for these four: they are reached only through `Self::VTABLE`, which only a `WithVtable<T>` points to. So
    // `this` points to a live `Self`.
    unsafe fn name(this: Erased) -> Text {
        unsafe { (*this.cast::<Self>()).logger.name() }
    }
    unsafe fn log(this: Erased, level: Text, message: Text) {
        unsafe { (*this.cast::<Self>()).logger.log(level, message) }
    }
    unsafe fn info(this: Erased, message: Text) {
        unsafe { (*this.cast::<Self>()).logger.info(message) }
    }
    unsafe fn error(this: Erased, message: Text) {
        unsafe { (*this.cast::<Self>()).logger.error(message) }
    }
}

/// A one-word handle, which borrows a [`WithVtable`] of any type.
pub struct Thin<'a>(Erased, PhantomData<&'a ()>);

// SAFETY, for these four: a `Thin` borrows a live `WithVtable<T>`, whose first field is the vtable for that same `T`.
impl Logger for Thin<'_> {
    fn name(&self) -> Text {
        unsafe { ((*self.0).name)(self.0) }
    }
    fn log(&self, level: Text, message: Text) {
        unsafe { ((*self.0).log)(self.0, level, message) }
    }
    fn info(&self, message: Text) {
        unsafe { ((*self.0).info)(self.0, message) }
    }
    fn error(&self, message: Text) {
        unsafe { ((*self.0).error)(self.0, message) }
    }
}

extern "C" fn demo() {
    let (simple, color) = demo_loggers();
    greet(&WithVtable::new(simple).erase());
    greet(&WithVtable::new(color).erase());
}

// The rest of this file is for the harness: how to make the loggers that are timed, and how to draw one.

impl Erasure for Thin<'static> {
    type Object<T: Logger + 'static> = WithVtable<T>;
    type Handle = Self;

    fn wrap<T: Logger + 'static>(logger: T) -> WithVtable<T> {
        WithVtable::new(logger)
    }
    fn peek<T: Logger + 'static>(object: &WithVtable<T>) -> &T {
        &object.logger
    }
    fn erase<T: Logger + 'static>(object: &'static WithVtable<T>) -> Self {
        object.erase()
    }
}

extern "C" fn describe(survey: &mut Survey) {
    let object = WithVtable::new(SimpleLogger::make());
    let handle = object.erase();

    survey.diagram(c"", c"");
    survey.block(c"handle", &handle);
    survey.pointer(c"object", &handle.0);

    survey.logger(&object, &object.logger);
    survey.pointer(c"vptr", &object.vtable);

    survey.block(c"vtable", object.vtable);
    survey.pointer(c"name", &object.vtable.name);
    survey.pointer(c"log", &object.vtable.log);
    survey.pointer(c"info", &object.vtable.info);
    survey.pointer(c"error", &object.vtable.error);
}

#[unsafe(export_name = "vb_rust_thin")]
static EXPORTED: Mechanism = Mechanism::new(&OpenSet::<Thin>::FAMILIES, demo, describe);
