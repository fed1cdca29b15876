//! The bits of a page's entry in /proc/PID/pagemap.

pub const PRESENT: u64 = 1 << 63;
pub const SWAPPED: u64 = 1 << 62;
pub const OF_A_FILE: u64 = 1 << 61;
pub const EXCLUSIVE: u64 = 1 << 56;
