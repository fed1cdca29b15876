//! What a race knows of a rival that the user wrote. Nothing here holds its source, or says where that is.

use serde::{Deserialize, Serialize};

use super::{Language, Reading};

/// A pass over at least this many items, in fewer than [`LEAST_WORK`] instructions, can't be visiting them.
pub const MANY_ITEMS: u64 = 16_384;
pub const LEAST_WORK: u64 = 256;
/// Fewer placements than this could all happen to favour one rival.
pub const ENOUGH_LINKS: usize = 6;

/// One build of a rival.
#[derive(Clone, Serialize, Deserialize)]
pub struct Built {
    pub language: Language,
    /// The SHA-256 of its files, one after another.
    pub hash: String,
    pub command: String,
    pub compiler: String,
    /// Whether Cargo built it, which adds the package's release profile to the command.
    pub is_package: bool,
    /// Whether it was optimised with a profile of itself.
    pub is_trained: bool,
    /// Whether it had to be compiled as a library's code, and not as an executable's.
    pub is_library_code: bool,
    pub links: usize,
    /// Whether those have its functions in shuffled order, or only move them all together.
    pub is_shuffled: bool,
    pub code_bytes: Reading<u64>,
}

/// A build at one size.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub built: Built,
    /// What its set-up left allocated, with malloc's headers.
    pub heap_bytes: Reading<u64>,
    /// The heap, or if they are more, the pages that its set-up and a pass wrote to.
    pub memory_bytes: u64,
    pub pass: Reading<Pass>,
    /// The instructions in a pass over [`MANY_ITEMS`] or more, if they were counted.
    pub work: Option<u64>,
}

/// What one whole pass executed.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Pass {
    /// By the tracer, or else by callgrind.
    pub is_traced: bool,
    pub instructions: u64,
    pub indirect_branches: u64,
    /// Those that lead to a function of the rival's own. The rest are jump tables and calls into libraries.
    pub indirect_calls: u64,
}
