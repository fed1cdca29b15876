//! What Rust's pointers and vtables look like, read from live objects.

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

/// Its size isn't its alignment, and it has something to drop, so each word can be told apart.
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

/// The first words that a vtable for `T` is said to hold.
fn header<T>() -> [(&'static CStr, usize); 3] {
    let drop = if core::mem::needs_drop::<T>() { drop_in_place::<T> as *const () as usize } else { 0 };
    [(c"drop", drop), (c"size", size_of::<T>()), (c"alignment", align_of::<T>())]
}

fn method(name: &'static CStr, function: *const ()) -> (&'static CStr, usize) {
    (name, function as usize)
}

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
    // SAFETY: rustc gives a vtable a word for each of these, in whatever order.
    unsafe {
        survey.vtable(c"vtable", &Vtable::of(handle), &[&header::<SimpleLogger>()[..], &methods].concat());
    }
}

fn pointer_widths(survey: &mut Survey) {
    macro_rules! widths {
        ($($thin:literal $fat:literal $pointer:ty),*) => {$({
            type Pointer<T> = $pointer;
            survey.fact($thin, size_of::<Pointer<SimpleLogger>>());
            survey.fact($fat, size_of::<Pointer<dyn Logger>>());
        })*};
    }
    widths!(
        c"rust.&.thin" c"rust.&.fat" &'static T,
        c"rust.&mut.thin" c"rust.&mut.fat" &'static mut T,
        c"rust.*const.thin" c"rust.*const.fat" *const T,
        c"rust.*mut.thin" c"rust.*mut.fat" *mut T,
        c"rust.Box.thin" c"rust.Box.fat" Box<T>,
        c"rust.Rc.thin" c"rust.Rc.fat" Rc<T>,
        c"rust.Arc.thin" c"rust.Arc.fat" Arc<T>
    );
}

fn identities(survey: &mut Survey) {
    let vtable = |logger: &dyn Logger| Vtable::of(logger).address();
    let (one, another, color) = (SimpleLogger::make(), SimpleLogger::make(), ColorLogger::make());
    survey.fact(c"rust.two-objects-share-vtable", vtable(&one) == vtable(&another));
    survey.fact(c"rust.two-types-share-vtable", vtable(&one) == vtable(&color));
}

fn traits(survey: &mut Survey) {
    let button = Button([1, 2, 3]);
    let (shape, render, widget): (&dyn Shape, &dyn Render, &dyn Widget) =
        black_box((&button, &button, &button));
    let (area, draws) = (method(c"area", Button::area as _), method(c"render", Button::render as _));
    let with_header = |rest: &[_]| [&header::<Button>()[..], rest].concat();
    let draw_button = |survey: &mut Survey| {
        survey.block(c"Button", &button);
        survey.field(c"fields", &button.0);
    };

    survey.diagram(c"rust-two-traits", c"One Rust object behind two traits");
    survey.fat_pointer(c"&dyn Shape", &shape);
    survey.fat_pointer(c"&dyn Render", &render);
    draw_button(survey);
    // SAFETY: rustc gives a vtable a word for each of these, in whatever order.
    unsafe {
        survey.vtable(c"vtable for Shape", &Vtable::of(shape), &with_header(&[area]));
        survey.vtable(c"vtable for Render", &Vtable::of(render), &with_header(&[draws]));
    }
    survey.fact(c"rust.two-traits-share-data", core::ptr::addr_eq(shape, render));
    survey.fact(c"rust.two-traits-share-vtable", Vtable::of(shape).address() == Vtable::of(render).address());

    let (first, second): (&dyn Shape, &dyn Render) = (widget, widget);
    survey.diagram(c"rust-supertraits", c"A Rust trait with two supertraits, converted to each");
    survey.fat_pointer(c"&dyn Widget", &widget);
    survey.fat_pointer(c"as &dyn Shape", &first);
    survey.fat_pointer(c"as &dyn Render", &second);
    draw_button(survey);
    let own = [
        area,
        draws,
        (c"Render's vtable", Vtable::of(second).address() as usize),
        method(c"id", Button::id as _),
    ];
    // SAFETY: rustc gives a vtable a word for each of these, in whatever order.
    unsafe {
        survey.vtable(c"vtable for Widget", &Vtable::of(widget), &with_header(&own));
        survey.vtable(c"vtable for Render", &Vtable::of(second), &with_header(&[draws]));
    }
}

#[unsafe(no_mangle)]
extern "C" fn vb_survey_rust_trait_objects(survey: &mut Survey) {
    pointer_widths(survey);
    identities(survey);
    traits(survey);
}
