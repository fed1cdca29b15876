//! The quiet loggers, which are the types that are timed. csrc/harness/quiet.h has the same method bodies in C and C++.
//!
//! They print nothing, so that dispatch is most of the cost of a call. There are 64 of them, so that a workload can mix
//! up to 64 types.

use core::arch::asm;
use core::cell::Cell;
use core::ffi::CStr;

use super::super::logger::{ColorLogger, Logger, SimpleLogger};
use super::shared::{Text, work};

/// Expands `each_of_64!(then!(arguments))` to `then! { arguments T0 0 T1 1 ... T63 63 }`.
///
/// A const generic can't be looped over, so this stands in for a loop over the quiet types. Each type comes as a name
/// for an enum's variant, and a number.
macro_rules! each_of_64 {
    ($then:ident!($($arguments:tt)*)) => {
        $then! { $($arguments)*
            T0 0 T1 1 T2 2 T3 3 T4 4 T5 5 T6 6 T7 7 T8 8 T9 9 T10 10 T11 11 T12 12 T13 13 T14 14
            T15 15 T16 16 T17 17 T18 18 T19 19 T20 20 T21 21 T22 22 T23 23 T24 24 T25 25 T26 26
            T27 27 T28 28 T29 29 T30 30 T31 31 T32 32 T33 33 T34 34 T35 35 T36 36 T37 37 T38 38
            T39 39 T40 40 T41 41 T42 42 T43 43 T44 44 T45 45 T46 46 T47 47 T48 48 T49 49 T50 50
            T51 51 T52 52 T53 53 T54 54 T55 55 T56 56 T57 57 T58 58 T59 59 T60 60 T61 61 T62 62
            T63 63
        }
    };
}
pub(crate) use each_of_64;

/// The quiet types' names, from "quiet 00" to "quiet 63", as C strings.
///
/// A name's address goes into the checksum. So this is a static, because two uses of a constant may have two addresses.
static NAMES: [[u8; 16]; 64] = {
    const TENS_DIGIT: usize = 6;
    const UNITS_DIGIT: usize = 7;

    let mut names = [*b"quiet 00\0\0\0\0\0\0\0\0"; 64];
    let mut k = 0;
    while k < names.len() {
        names[k][TENS_DIGIT] += k as u8 / 10;
        names[k][UNITS_DIGIT] += k as u8 % 10;
        k += 1;
    }
    names
};

/// Quiet type number `K`. If `BUSY` is true, its `log` also does the extra work that `--work` asks for.
pub struct QuietLogger<const K: usize, const BUSY: bool> {
    /// This is never read, and only gives the type the size of a [`SimpleLogger`].
    _prefix: Text,
    count: Cell<u32>,
}

/// Emits no instruction, but makes type `K`'s method differ from every other type's in the compiler's eyes. Real types
/// have unlike bodies. Without this, a `match` over our types would be optimised into arithmetic on the tag.
#[inline(always)]
fn distinct<const K: usize>() {
    // SAFETY: the assembly is only a comment.
    unsafe { asm!("/* {} */", const K, options(nomem, nostack, preserves_flags)) }
}

// With many types, the distance between their methods decides how they share the instruction caches. So the methods go
// in a section of their own, as they do in C, with no other function between them.
impl<const K: usize, const BUSY: bool> Logger for QuietLogger<K, BUSY> {
    #[cfg_attr(target_os = "linux", unsafe(link_section = ".text.quiet"))]
    fn name(&self) -> Text {
        distinct::<K>();
        Self::NAME
    }
    #[cfg_attr(target_os = "linux", unsafe(link_section = ".text.quiet"))]
    fn log(&self, _: Text, _: Text) {
        distinct::<K>();
        // Each type adds a different amount, so the checksum shows a call that reached the wrong one. The amounts start
        // at 2 because for 1, one compiler writes `inc` and another doesn't.
        self.count.update(|count| count.wrapping_add(K as u32 + 2));
        if BUSY {
            work(&self.count);
        }
    }
}

/// A concrete logger type that a fixture can construct, and read back without dispatch in order to verify its checksum.
pub trait Specimen: Logger + 'static {
    /// The string that `name` returns.
    const NAME: Text;

    /// Returns a new logger whose count is 0.
    fn make() -> Self;
    /// Returns the count that calls of `log` have added to, or 0 for a type that keeps none.
    fn count(&self) -> u32;
}

/// The prefix of every logger that a fixture builds. The printing loggers' checksums depend on its length.
const PREFIX: Text = Text::new(c"Nya~");

impl<const K: usize, const BUSY: bool> Specimen for QuietLogger<K, BUSY> {
    const NAME: Text = match CStr::from_bytes_until_nul(&NAMES[K]) {
        Ok(name) => Text::new(name),
        Err(_) => panic!("a name is shorter than its room"),
    };
    fn make() -> Self {
        let SimpleLogger { prefix, count } = SimpleLogger::make();
        Self { _prefix: prefix, count }
    }
    fn count(&self) -> u32 {
        self.count.get()
    }
}

impl Specimen for SimpleLogger {
    const NAME: Text = Text::new(c"simple logger");
    fn make() -> Self {
        Self::new(PREFIX)
    }
    fn count(&self) -> u32 {
        self.count.get()
    }
}

impl Specimen for ColorLogger {
    const NAME: Text = Text::new(c"color logger");
    fn make() -> Self {
        Self { prefix: PREFIX }
    }
    fn count(&self) -> u32 {
        0
    }
}
