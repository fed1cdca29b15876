// The types through which native code shows itself to the suite. csrc/harness/abi.h declares the same
// in C, and a test holds the two together.
//
// The Rust under test compiles this file too, with `include!` in rsrc/harness/mod.rs. It may therefore
// use only `core`, and can have no inner attribute or `//!` comment.

use core::ffi::{c_char, c_void};

pub const PLACEMENTS: usize = 8;
pub const METHODS: usize = 3;
pub const PROBE_ITEMS: usize = 256;
pub const PROBE_OBJECT_BYTES: usize = 64;

/// Visits `count` items `laps` times over, and returns a checksum. Neither number may be 0.
pub type Kernel = unsafe extern "C" fn(items: *const c_void, count: usize, laps: usize) -> u64;
pub type Placed = [Kernel; PLACEMENTS];

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(C)]
pub enum Body {
    Quiet,
    Busy,
    Printing,
    /// The quiet types, in loops that advance to the next handle before the call.
    Early,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(C)]
pub enum Storage {
    /// The items are handles.
    Handles,
    /// The items are the objects themselves.
    InPlace,
    /// The items are one [`Span`] for each type.
    PerType,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Span {
    pub objects: *const c_void,
    pub count: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct LoggerType {
    pub make: unsafe extern "C" fn(object: *mut c_void, side: *mut c_void),
    pub erase: unsafe extern "C" fn(handle: *mut c_void, object: *mut c_void),
    pub count: unsafe extern "C" fn(object: *const c_void) -> u32,
    pub name: *const c_char,
}

/// Logger types that one set of kernels can call.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Family {
    pub body: Body,
    pub storage: Storage,
    pub object_size: usize,
    /// Bytes that each object keeps outside itself.
    pub side_size: usize,
    pub handle_size: usize,
    pub type_count: usize,
    pub types: *const LoggerType,
    /// For `name`, `log` and `info`.
    pub kernels: &'static [Placed; METHODS],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub enum Note {
    Fact,
    Default,
    Diagram,
    Block,
    Field,
    Pointer,
    Number,
    Text,
}

/// Takes down what the compiler laid out: numbers for the claims, and blocks of memory to draw.
#[repr(C)]
pub struct Survey {
    pub context: *mut c_void,
    pub note: TakeNote,
}

pub type TakeNote = unsafe extern "C" fn(*mut c_void, Note, *const c_char, *const c_void, i64);

impl Survey {
    /// # Safety
    /// `note` may be called with `context` for as long as the survey lives.
    pub unsafe fn new(context: *mut c_void, note: TakeNote) -> Self {
        Self { context, note }
    }
}

/// What a call must execute for its timing to mean what it says.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum Dispatch {
    Indirect,
    Direct,
    Inlined,
}

/// A kernel for one operation. A list of probes ends with one that has no name.
#[repr(C)]
pub struct Probe {
    pub name: *const c_char,
    /// Makes the items, and returns the checksum of one lap, worked out with no dispatch.
    pub prepare: Option<unsafe extern "C" fn(items: *mut c_void, objects: *mut c_void) -> u64>,
    /// Only the first, if the probe is traced and never timed.
    pub kernels: [Option<Kernel>; PLACEMENTS],
    pub dispatch: Dispatch,
}

// SAFETY: it points only to constants.
unsafe impl Sync for Probe {}

pub type Describe = extern "C" fn(&mut Survey);

#[repr(C)]
pub struct Mechanism {
    pub family_count: usize,
    pub families: *const Family,
    pub demo: Option<extern "C" fn()>,
    pub describe: Option<Describe>,
    pub operations: *const Probe,
}

// SAFETY: it points only to constants.
unsafe impl Sync for Mechanism {}

impl Mechanism {
    pub const fn new(families: &'static [Family], demo: extern "C" fn(), describe: Describe) -> Self {
        Self {
            family_count: families.len(),
            families: families.as_ptr(),
            demo: Some(demo),
            describe: Some(describe),
            operations: core::ptr::null(),
        }
    }
}
