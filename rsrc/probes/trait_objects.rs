//! A survey of the layout of Rust's fat pointers and vtables, read from live objects.
//!
//! Rust doesn't specify the layout of a vtable. So this file works out the values that a vtable should hold, such as
//! the addresses of the methods, and `Survey::vtable` labels each word by the value that it matches.

extern crate alloc;

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::sync::Arc;
use core::ffi::CStr;
use core::hint::black_box;
use core::ptr::drop_in_place;

use super::super::harness::abi::Survey;
use super::super::harness::quiet::Specimen;
use super::super::harness::vtable::Vtable;
use super::super::logger::{ColorLogger, Logger, SimpleLogger};

pub trait Shape {
    fn area(&self) -> u32;
}
pub trait Render {
    fn render(&self) -> u32;
}
pub trait Widget: Shape + Render {
    fn id(&self) -> u32;
}

/// A type whose vtable has a different value in every word, so that the words can be told apart. Its size differs from
/// its alignment, it has something to drop, and no two of its methods are alike.
pub struct Button(pub [u32; 3]);

impl Shape for Button {
    fn area(&self) -> u32 {
        self.0[0]
    }
}
impl Render for Button {
    fn render(&self) -> u32 {
        self.0[1]
    }
}
impl Widget for Button {
    fn id(&self) -> u32 {
        self.0[2]
    }
}
impl Drop for Button {
    fn drop(&mut self) {
        black_box(self);
    }
}

/// Returns the name and the value of each word that every vtable for `T` is expected to hold before its methods.
fn header<T>() -> [(&'static CStr, usize); 3] {
    let drop = if core::mem::needs_drop::<T>() { drop_in_place::<T> as *const () as usize } else { 0 };
    [(c"drop", drop), (c"size", size_of::<T>()), (c"alignment", align_of::<T>())]
}

/// Returns the name and the value of the word that a vtable is expected to hold for a method.
fn method(name: &'static CStr, function: *const ()) -> (&'static CStr, usize) {
    (name, function as usize)
}

/// Draws rust-dyn's own diagram: a `&dyn Logger`, the object that it points to, and its vtable.
pub fn describe_logger(survey: &mut Survey) {
    let logger = SimpleLogger::make();
    let handle: &dyn Logger = &logger;
    survey.diagram(c"", c"");
    survey.fat_pointer(c"handle", &handle);
    survey.logger(&logger, &logger);

    let methods = [
        method(c"name", SimpleLogger::name as _),
        method(c"log", SimpleLogger::log as _),
        method(c"info", SimpleLogger::info as _),
        method(c"error", SimpleLogger::error as _),
    ];
    // SAFETY: rustc gives the vtable a word for each of these values, in whatever order.
    unsafe {
        survey.vtable(c"vtable", &Vtable::of(handle), &[&header::<SimpleLogger>()[..], &methods].concat());
    }
}

/// Reports the size of each kind of pointer, both to a concrete type (thin) and to a trait object (fat).
fn pointer_widths(survey: &mut Survey) {
    /// Expands to the two facts for each kind of pointer, given their names and the pointer's type in terms of `T`.
    macro_rules! report_widths {
        ($($thin_name:literal $fat_name:literal $pointer:ty),*) => {$({
            type Pointer<T> = $pointer;
            survey.fact($thin_name, size_of::<Pointer<SimpleLogger>>());
            survey.fact($fat_name, size_of::<Pointer<dyn Logger>>());
        })*};
    }
    report_widths!(
        c"rust.&.thin" c"rust.&.fat" &'static T,
        c"rust.&mut.thin" c"rust.&mut.fat" &'static mut T,
        c"rust.*const.thin" c"rust.*const.fat" *const T,
        c"rust.*mut.thin" c"rust.*mut.fat" *mut T,
        c"rust.Box.thin" c"rust.Box.fat" Box<T>,
        c"rust.Rc.thin" c"rust.Rc.fat" Rc<T>,
        c"rust.Arc.thin" c"rust.Arc.fat" Arc<T>
    );
}

/// Reports whether two objects of one type share a vtable, and whether objects of two types do.
fn vtable_reuse(survey: &mut Survey) {
    let vtable = |logger: &dyn Logger| Vtable::of(logger).address();
    let simple = SimpleLogger::make();
    let other_simple = SimpleLogger::make();
    let color = ColorLogger::make();

    survey.fact(c"rust.two-objects-share-vtable", vtable(&simple) == vtable(&other_simple));
    survey.fact(c"rust.two-types-share-vtable", vtable(&simple) == vtable(&color));
}

/// Draws two diagrams of one `Button`: behind two unrelated traits, and behind a trait that has both as supertraits.
fn describe_several_traits(survey: &mut Survey) {
    let button = Button([1, 2, 3]);
    // `black_box` makes the compiler really build these handles, and really upcast one of them below.
    let (shape, render, widget): (&dyn Shape, &dyn Render, &dyn Widget) =
        black_box((&button, &button, &button));
    let area_slot = method(c"area", Button::area as _);
    let render_slot = method(c"render", Button::render as _);
    let with_header = |slots: &[_]| [&header::<Button>()[..], slots].concat();
    let draw_button = |survey: &mut Survey| {
        survey.block(c"Button", &button);
        survey.field(c"fields", &button.0);
    };

    survey.diagram(c"rust-two-traits", c"One Rust object behind two traits");
    survey.fat_pointer(c"&dyn Shape", &shape);
    survey.fat_pointer(c"&dyn Render", &render);
    draw_button(survey);
    // SAFETY: rustc gives each vtable a word for each of these values, in whatever order.
    unsafe {
        survey.vtable(c"vtable for Shape", &Vtable::of(shape), &with_header(&[area_slot]));
        survey.vtable(c"vtable for Render", &Vtable::of(render), &with_header(&[render_slot]));
    }
    survey.fact(c"rust.two-traits-share-data", core::ptr::addr_eq(shape, render));
    survey.fact(c"rust.two-traits-share-vtable", Vtable::of(shape).address() == Vtable::of(render).address());

    let (widget_as_shape, widget_as_render): (&dyn Shape, &dyn Render) = (widget, widget);
    survey.diagram(c"rust-supertraits", c"A Rust trait with two supertraits, converted to each");
    survey.fat_pointer(c"&dyn Widget", &widget);
    survey.fat_pointer(c"as &dyn Shape", &widget_as_shape);
    survey.fat_pointer(c"as &dyn Render", &widget_as_render);
    draw_button(survey);
    // Widget's vtable can serve as Shape's, but an upcast to the second supertrait needs a pointer to another vtable.
    let widget_slots = [
        area_slot,
        render_slot,
        (c"Render's vtable", Vtable::of(widget_as_render).address() as usize),
        method(c"id", Button::id as _),
    ];
    // SAFETY: rustc gives each vtable a word for each of these values, in whatever order.
    unsafe {
        survey.vtable(c"vtable for Widget", &Vtable::of(widget), &with_header(&widget_slots));
        survey.vtable(c"vtable for Render", &Vtable::of(widget_as_render), &with_header(&[render_slot]));
    }
}

#[unsafe(no_mangle)]
extern "C" fn vb_survey_rust_trait_objects(survey: &mut Survey) {
    pointer_widths(survey);
    vtable_reuse(survey);
    describe_several_traits(survey);
}
