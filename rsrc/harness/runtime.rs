//! The allocator and the panic handler that a `no_std` crate must supply.
//!
//! Allocation goes to `malloc`, as it does under `std`, and through the same routine as in the C++ under test.

extern crate alloc;

use core::alloc::{GlobalAlloc, Layout};
use core::ffi::c_void;

// SAFETY: these match their definitions in csrc/harness/shared.c and the C library.
unsafe extern "C" {
    /// Calls `malloc`, and keeps a total of the bytes.
    safe fn vb_allocate(size: usize) -> *mut c_void;
    fn free(block: *mut c_void);
    safe fn abort() -> !;
}

struct Malloc;

// SAFETY: the alignment can be ignored, since nothing in rsrc allocates a type that is aligned more strictly than
// malloc's blocks.
unsafe impl GlobalAlloc for Malloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        vb_allocate(layout.size()).cast()
    }
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the caller got `block` from `alloc`.
        unsafe { free(block.cast()) }
    }
}

#[global_allocator]
static ALLOCATOR: Malloc = Malloc;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}
