//! The demo as an ordinary Rust program, with the standard library, so that `build/weights.rs` can measure its size.
//!
//! It uses only a part of the modules that it includes.
#![allow(dead_code)]

mod harness {
    pub mod shared;
}
mod logger;

use logger::{Logger, demo_loggers, greet};

// SAFETY: this matches its definition, which only returns an address.
unsafe extern "C" {
    /// Returns the text that the loggers have printed to this thread's buffer in csrc/harness/shared.c.
    safe fn vb_printed() -> *const std::ffi::c_char;
}

fn main() {
    let (simple, color) = demo_loggers();
    greet::<dyn Logger>(&simple);
    greet::<dyn Logger>(&color);

    // SAFETY: the buffer always holds a C string.
    print!("{}", unsafe { std::ffi::CStr::from_ptr(vb_printed()) }.to_string_lossy());
}
