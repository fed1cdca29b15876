//! What a trait adds to an object: to a Logger's fields, to one byte, and for more traits.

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

type Fields = (Text, u32);

/// A distinct type for each number of traits. Each trait adds its own digit to the count.
struct With<const TRAITS: usize>(Fields);

impl Log for u8 {
    fn log(&mut self) {
        *self += 1;
    }
}
impl<const TRAITS: usize> Log for With<TRAITS> {
    fn log(&mut self) {
        self.0.1 += 1;
    }
}
impl Render for With<2> {
    fn render(&mut self) {
        self.0.1 += 10;
    }
}
impl Render for With<3> {
    fn render(&mut self) {
        self.0.1 += 10;
    }
}
impl Flush for With<3> {
    fn flush(&mut self) {
        self.0.1 += 100;
    }
}

#[unsafe(no_mangle)]
extern "C" fn vb_survey_rust_sizes(survey: &mut Survey) {
    let fields = (Text::new(c""), 0);
    let (mut tiny, mut one, mut two, mut three) =
        (0u8, With::<1>(fields), With::<2>(fields), With::<3>(fields));
    [&mut tiny as &mut dyn Log, &mut one, &mut two, &mut three].into_iter().for_each(Log::log);
    [&mut two as &mut dyn Render, &mut three].into_iter().for_each(Render::render);
    <dyn Flush>::flush(&mut three);

    survey.fact(c"rust-dyn.bare-bytes", size_of::<Fields>());
    // Each size is the one that the trait object's own vtable gives, if every call arrived.
    for (name, answered, size) in [
        (c"rust-dyn.one-byte-type-bytes", tiny == 1, size_of_val::<dyn Log>(&tiny)),
        (c"rust-dyn.bytes-with-1-interfaces", one.0.1 == 1, size_of_val::<dyn Log>(&one)),
        (c"rust-dyn.bytes-with-2-interfaces", two.0.1 == 11, size_of_val::<dyn Render>(&two)),
        (c"rust-dyn.bytes-with-3-interfaces", three.0.1 == 111, size_of_val::<dyn Flush>(&three)),
    ] {
        if answered {
            survey.fact(name, size);
        }
    }
}
