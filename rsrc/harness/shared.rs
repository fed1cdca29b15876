//! The routines of csrc/harness/shared.c, which every language calls.

use core::cell::Cell;
use core::ffi::{CStr, c_char};

/// A static string in one word, as C and C++ pass it. `&str` would take two.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub const fn new(text: &'static CStr) -> Self {
        Self(text.as_ptr())
    }

    pub const fn as_ptr(self) -> *const c_char {
        self.0
    }
}

pub const INFO: Text = Text::new(c"INFO");
pub const ERROR: Text = Text::new(c"ERROR");
pub const RED_ERROR: Text = Text::new(c"\x1b[0;31mERROR\x1b[0m");

// SAFETY: every `Text` is a static C string, and a `Cell` may be written through a shared reference.
unsafe extern "C" {
    #[link_name = "vb_print_line"]
    pub safe fn print_line(prefix: Text, name: Text, level: Text, message: Text);
    #[link_name = "vb_print_count"]
    pub safe fn print_count(count: u32);
    #[link_name = "vb_work"]
    pub safe fn work(count: &Cell<u32>);
    safe fn vb_allocated() -> usize;
}

/// The bytes that `action` asks the allocator for.
pub fn allocated_by<T>(action: impl FnOnce() -> T) -> usize {
    let before = vb_allocated();
    core::hint::black_box(action());
    vb_allocated() - before
}
