//! A survey of how much larger an object becomes by implementing traits: a one-byte type, and a logger with one, two
//! and three traits.
//!
//! csrc/probes/sizes.cpp measures the same for C++'s base classes.

use super::super::harness::abi::Survey;
use super::super::harness::shared::Text;

trait Log {
    fn log(&mut self);
}
trait Render {
    fn render(&mut self);
}
trait Flush {
    fn flush(&mut self);
}

/// The fields of a `SimpleLogger`.
#[derive(Clone, Copy)]
struct Fields {
    _prefix: Text,
    count: u32,
}

/// A logger's fields, in a type that implements `TRAITS` of the three traits. Each trait's method adds 1 to a different
/// decimal digit of the count, so the count shows which methods were called.
struct With<const TRAITS: usize>(Fields);

impl Log for u8 {
    fn log(&mut self) {
        *self += 1;
    }
}
impl<const TRAITS: usize> Log for With<TRAITS> {
    fn log(&mut self) {
        self.0.count += 1;
    }
}
impl Render for With<2> {
    fn render(&mut self) {
        self.0.count += 10;
    }
}
impl Render for With<3> {
    fn render(&mut self) {
        self.0.count += 10;
    }
}
impl Flush for With<3> {
    fn flush(&mut self) {
        self.0.count += 100;
    }
}

/// Reports the size of each type, as its vtable gives it.
#[unsafe(no_mangle)]
extern "C" fn vb_survey_rust_sizes(survey: &mut Survey) {
    let fields = Fields { _prefix: Text::new(c""), count: 0 };
    let mut tiny = 0u8;
    let mut one = With::<1>(fields);
    let mut two = With::<2>(fields);
    let mut three = With::<3>(fields);

    // Call every trait of every object through `dyn`.
    for object in [&mut tiny as &mut dyn Log, &mut one, &mut two, &mut three] {
        object.log();
    }
    for object in [&mut two as &mut dyn Render, &mut three] {
        object.render();
    }
    <dyn Flush>::flush(&mut three);

    survey.fact(c"rust-dyn.bare-bytes", size_of::<Fields>());
    // A size is reported only if the count shows that every call arrived.
    for (name, every_call_arrived, size) in [
        (c"rust-dyn.one-byte-type-bytes", tiny == 1, size_of_val::<dyn Log>(&tiny)),
        (c"rust-dyn.bytes-with-1-interfaces", one.0.count == 1, size_of_val::<dyn Log>(&one)),
        (c"rust-dyn.bytes-with-2-interfaces", two.0.count == 11, size_of_val::<dyn Render>(&two)),
        (c"rust-dyn.bytes-with-3-interfaces", three.0.count == 111, size_of_val::<dyn Flush>(&three)),
    ] {
        if every_call_arrived {
            survey.fact(name, size);
        }
    }
}
