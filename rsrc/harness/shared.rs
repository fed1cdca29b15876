//! Declares the routines of csrc/harness/shared.c.
//!
//! C, C++ and Rust all print, work and allocate through those, so that no comparison is really one between two standard
//! libraries.

use core::cell::Cell;
use core::ffi::{CStr, c_char};

/// A static C string. It is one word, as in C and C++, so that every language passes the same arguments. A `&str` or a
/// `&CStr` would take two.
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

// The levels that a logger prints. The last is wrapped in the ANSI escapes for red.
pub const INFO: Text = Text::new(c"INFO");
pub const ERROR: Text = Text::new(c"ERROR");
pub const RED_ERROR: Text = Text::new(c"\x1b[0;31mERROR\x1b[0m");

// SAFETY: every `Text` is a static C string, and a `Cell` may be written through a shared reference.
unsafe extern "C" {
    /// Appends a line with these four parts to this thread's buffer.
    #[link_name = "vb_print_line"]
    pub safe fn print_line(prefix: Text, name: Text, level: Text, message: Text);

    /// Appends a line with a logger's count to this thread's buffer.
    #[link_name = "vb_print_count"]
    pub safe fn print_count(count: u32);

    /// Does a busy logger's extra work: adds 1 to `count` as many times as `--work` says.
    #[link_name = "vb_work"]
    pub safe fn work(count: &Cell<u32>);

    /// Returns the total of the bytes that this thread has asked the allocator for.
    safe fn vb_allocated() -> usize;
}

/// Returns the number of bytes that `action` asks the allocator for.
pub fn allocated_by<T>(action: impl FnOnce() -> T) -> usize {
    let before = vb_allocated();
    core::hint::black_box(action());
    vb_allocated() - before
}
