//! Tells the suite what the compiler laid out, as the helpers in csrc/harness/abi.h do.

use core::ffi::{CStr, c_void};
use core::ptr;

use super::super::logger::SimpleLogger;
use super::abi::{Note, Survey};
use super::vtable::Vtable;

impl Survey {
    fn take(&mut self, note: Note, name: &CStr, at: *const c_void, number: usize) {
        // SAFETY: whatever the suite reads comes from a reference, and is what `note` says.
        unsafe { (self.note)(self.context, note, name.as_ptr(), at, number as i64) }
    }

    /// Where the next type's vtable leads for a method that the type leaves to its default.
    pub fn default_slot(&mut self, function: *const ()) {
        self.take(Note::Default, c"", function.cast(), 0);
    }

    pub fn fact(&mut self, name: &CStr, value: impl Into<usize>) {
        self.take(Note::Fact, name, ptr::null(), value.into());
    }

    /// Starts a diagram of the blocks and fields that follow. A mechanism's own needs no name or title.
    pub fn diagram(&mut self, name: &CStr, title: &CStr) {
        self.take(Note::Diagram, name, title.as_ptr().cast(), 0);
    }

    fn mark<T: ?Sized>(&mut self, note: Note, name: &CStr, part: &T) {
        self.take(note, name, ptr::from_ref(part).cast(), size_of_val(part));
    }

    pub fn block<T: ?Sized>(&mut self, name: &CStr, block: &T) {
        self.mark(Note::Block, name, block);
    }

    pub fn field<T>(&mut self, name: &CStr, field: &T) {
        self.mark(Note::Field, name, field);
    }

    /// Draws as one field the bytes of `whole` that `part`, at one end of it, doesn't cover.
    pub fn rest<W, P>(&mut self, name: &CStr, whole: &W, part: &P) {
        let skipped = if ptr::addr_eq(whole, part) { size_of::<P>() } else { 0 };
        let at = ptr::from_ref(whole).wrapping_byte_add(skipped);
        self.take(Note::Field, name, at.cast(), size_of::<W>() - size_of::<P>());
    }

    pub fn pointer<T>(&mut self, name: &CStr, word: &T) {
        const { assert!(size_of::<T>() == size_of::<usize>()) };
        self.mark(Note::Pointer, name, word);
    }

    /// Draws `object`, which is `logger` or holds it.
    pub fn logger<T>(&mut self, object: &T, logger: &SimpleLogger) {
        self.block(c"SimpleLogger", object);
        self.mark(Note::Text, c"prefix", &logger.prefix);
        self.field(c"count", &logger.count);
    }

    pub fn fat_pointer<T: ?Sized>(&mut self, name: &CStr, pointer: &&T) {
        let vtable = Vtable::of(*pointer).address();
        // SAFETY: `Vtable::of` has asserted that the pointer is two words.
        let words: &[*const usize; 2] = unsafe { &*ptr::from_ref(pointer).cast() };
        self.block(name, words);
        for word in words {
            self.pointer(if *word == vtable { c"vtable" } else { c"object" }, word);
        }
    }

    /// Draws as many words as are `known`, each under the name of the known value that it equals.
    ///
    /// # Safety
    /// The vtable has at least that many words.
    pub unsafe fn vtable(&mut self, name: &CStr, vtable: &Vtable, known: &[(&CStr, usize)]) {
        // SAFETY: the caller vouches for the length.
        let words = unsafe { vtable.words(known.len()) };
        self.block(name, words);
        for word in words {
            let name = known.iter().find(|(_, value)| value == word).map_or(c"unknown", |(name, _)| name);
            self.mark(if (1..4096).contains(word) { Note::Number } else { Note::Pointer }, name, word);
        }
    }
}
