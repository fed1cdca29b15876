//! Reports to the suite what the compiler laid out: numbers for the claims, and blocks of live memory for the diagrams.
//!
//! csrc/harness/abi.h has the same helpers for C and C++.

use core::ffi::{CStr, c_void};
use core::ptr;

use super::super::logger::SimpleLogger;
use super::abi::{Note, Survey};
use super::vtable::Vtable;

/// No function or table lies in the first page of memory, so a smaller word is a size or an alignment.
const LOWEST_ADDRESS: usize = 4096;

impl Survey {
    /// Sends one note to the suite. [`Note`] says what `at` and `number` mean for each kind.
    fn send(&mut self, note: Note, name: &CStr, at: *const c_void, number: usize) {
        // SAFETY: whatever the suite reads at `at` comes from a live reference, and is what `note` says.
        unsafe { (self.note)(self.context, note, name.as_ptr(), at, number as i64) }
    }

    /// Reports the function that a type's vtable holds for a default method that the type doesn't override. Calling
    /// this for each type in turn shows whether the types share one copy of the default.
    pub fn default_slot(&mut self, function: *const ()) {
        self.send(Note::Default, c"", function.cast(), 0);
    }

    /// Reports a named number, such as a size. A `bool` becomes 0 or 1.
    pub fn fact(&mut self, name: &CStr, value: impl Into<usize>) {
        self.send(Note::Fact, name, ptr::null(), value.into());
    }

    /// Starts a diagram of the blocks and fields that follow. A mechanism's own diagram needs no name or title.
    pub fn diagram(&mut self, name: &CStr, title: &CStr) {
        self.send(Note::Diagram, name, title.as_ptr().cast(), 0);
    }

    /// Sends a note with the address and size of `value`.
    fn send_extent<T: ?Sized>(&mut self, note: Note, name: &CStr, value: &T) {
        self.send(note, name, ptr::from_ref(value).cast(), size_of_val(value));
    }

    /// Adds a block of memory, such as an object or a vtable, to the diagram.
    pub fn block<T: ?Sized>(&mut self, name: &CStr, block: &T) {
        self.send_extent(Note::Block, name, block);
    }

    /// Labels a field in a block, without showing its value.
    pub fn field<T>(&mut self, name: &CStr, field: &T) {
        self.send_extent(Note::Field, name, field);
    }

    /// Labels as one field all the bytes of `whole` that lie outside `part`, which must be at one end of `whole`.
    pub fn remainder<Whole, Part>(&mut self, name: &CStr, whole: &Whole, part: &Part) {
        let offset = if ptr::addr_eq(whole, part) { size_of::<Part>() } else { 0 };
        let start = ptr::from_ref(whole).wrapping_byte_add(offset);
        self.send(Note::Field, name, start.cast(), size_of::<Whole>() - size_of::<Part>());
    }

    /// Labels a field that holds a thin pointer, and shows where the pointer leads.
    pub fn pointer<T>(&mut self, name: &CStr, word: &T) {
        const { assert!(size_of::<T>() == size_of::<usize>()) };
        self.send_extent(Note::Pointer, name, word);
    }

    /// Draws `object`, which is either `logger` itself or something that holds it.
    pub fn logger<T>(&mut self, object: &T, logger: &SimpleLogger) {
        self.block(c"SimpleLogger", object);
        self.send_extent(Note::Text, c"prefix", &logger.prefix);
        self.field(c"count", &logger.count);
    }

    /// Draws a reference to a trait object as a block of two words. Rust doesn't specify their order, so each word is
    /// named by its value.
    pub fn fat_pointer<T: ?Sized>(&mut self, name: &CStr, pointer: &&T) {
        let vtable = Vtable::of(*pointer).address();
        // SAFETY: `Vtable::of` has asserted that the pointer is two words.
        let words: &[*const usize; 2] = unsafe { &*ptr::from_ref(pointer).cast() };

        self.block(name, words);
        for word in words {
            self.pointer(if *word == vtable { c"vtable" } else { c"object" }, word);
        }
    }

    /// Draws a vtable, given the name and the value of each word that it is expected to hold, in any order.
    ///
    /// Each word is labelled with the name of the expected value that it equals, so the diagram shows the real order.
    ///
    /// # Safety
    /// The vtable must have at least as many words as are `expected`.
    pub unsafe fn vtable(&mut self, name: &CStr, vtable: &Vtable, expected: &[(&CStr, usize)]) {
        // SAFETY: the caller vouches for the length.
        let words = unsafe { vtable.words(expected.len()) };

        self.block(name, words);
        for word in words {
            let label =
                expected.iter().find(|(_, value)| value == word).map_or(c"unknown", |(label, _)| label);
            // A 0 is drawn as a null pointer. It is the `drop` of a type that has nothing to drop.
            let note = if (1..LOWEST_ADDRESS).contains(word) { Note::Number } else { Note::Pointer };
            self.send_extent(note, label, word);
        }
    }
}
