//! Reads the vtable of a trait object.
//!
//! Rust specifies neither the layout of a fat pointer nor that of a vtable. So nothing here assumes an order: each word
//! is recognised by comparing it with an address that is known another way.

use core::hint::black_box;

/// The address of the vtable that rustc made for one type and trait.
pub struct Vtable(*const usize);

impl Vtable {
    /// Returns the vtable of a trait object. It is whichever word of the fat pointer isn't the object's address.
    pub fn of<T: ?Sized>(object: &T) -> Self {
        const { assert!(size_of::<&T>() == 2 * size_of::<usize>()) };
        // SAFETY: the sizes are equal, as asserted.
        let [first, second]: [*const usize; 2] = unsafe { core::mem::transmute_copy(&black_box(object)) };
        Self(if core::ptr::addr_eq(first, object) { second } else { first })
    }

    pub fn address(&self) -> *const usize {
        self.0
    }

    /// Returns the first `count` words of the vtable.
    ///
    /// # Safety
    /// The vtable must have at least `count` words.
    pub unsafe fn words(&self, count: usize) -> &'static [usize] {
        // SAFETY: a vtable is constant data, and the caller vouches for its length.
        unsafe { core::slice::from_raw_parts(black_box(self.0), count) }
    }
}
