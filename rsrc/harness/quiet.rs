//! The quiet loggers, which carry the timing. csrc/harness/quiet.h has the same bodies.

use core::arch::asm;
use core::cell::Cell;
use core::ffi::CStr;

use super::super::logger::{ColorLogger, Logger, SimpleLogger};
use super::shared::{Text, work};

/// Calls the macro `$then` with `$arguments`, followed by a variant name and number for each type.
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

/// A static, since two uses of one constant needn't have one address.
static NAMES: [[u8; 16]; 64] = {
    let mut names = [*b"quiet 00\0\0\0\0\0\0\0\0"; 64];
    let mut k = 0;
    while k < names.len() {
        names[k][6] += k as u8 / 10;
        names[k][7] += k as u8 % 10;
        k += 1;
    }
    names
};

pub struct QuietLogger<const K: usize, const BUSY: bool> {
    _prefix: Text,
    count: Cell<u32>,
}

/// Real types have unlike bodies. Without this, a match over ours becomes arithmetic on the tag.
#[inline(always)]
fn distinct<const K: usize>() {
    // SAFETY: a comment does nothing.
    unsafe { asm!("/* {} */", const K, options(nomem, nostack, preserves_flags)) }
}

impl<const K: usize, const BUSY: bool> Logger for QuietLogger<K, BUSY> {
    #[cfg_attr(target_os = "linux", unsafe(link_section = ".text.quiet"))]
    fn name(&self) -> Text {
        distinct::<K>();
        Self::NAME
    }
    #[cfg_attr(target_os = "linux", unsafe(link_section = ".text.quiet"))]
    fn log(&self, _: Text, _: Text) {
        distinct::<K>();
        self.count.update(|count| count.wrapping_add(K as u32 + 2));
        if BUSY {
            work(&self.count);
        }
    }
}

/// A logger that a fixture can make, and read back without dispatch.
pub trait Specimen: Logger + 'static {
    const NAME: Text;
    fn make() -> Self;
    fn count(&self) -> u32;
}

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
