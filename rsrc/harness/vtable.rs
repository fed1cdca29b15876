//! Reads a trait object's vtable. Its layout is unspecified, so slots are found by known addresses.

use core::hint::black_box;

pub struct Vtable(*const usize);

impl Vtable {
    /// The word of a fat pointer that isn't the data's address.
    pub fn of<T: ?Sized>(object: &T) -> Self {
        const { assert!(size_of::<&T>() == 2 * size_of::<usize>()) };
        // SAFETY: the sizes are equal, as asserted.
        let [first, second]: [*const usize; 2] = unsafe { core::mem::transmute_copy(&black_box(object)) };
        Self(if core::ptr::addr_eq(first, object) { second } else { first })
    }

    pub fn address(&self) -> *const usize {
        self.0
    }

    /// # Safety
    /// The vtable has at least `count` words.
    pub unsafe fn words(&self, count: usize) -> &'static [usize] {
        // SAFETY: a vtable is constant data, and the caller vouches for its length.
        unsafe { core::slice::from_raw_parts(black_box(self.0), count) }
    }
}
