//! Makes subjects of the code in `csrc` and `rsrc`: the Logger's mechanisms, and the probes.
//!
//! A *mechanism* is one way to build the Logger interface, such as C++'s virtual functions or Rust's `dyn`. A *probe*
//! is a kernel for one other operation, such as a cast, with items of its own. Both export tables that [`abi`]
//! declares. This module allocates their objects and handles, has the native code initialise them, and works out the
//! checksums that prove that the calls were made.

pub mod abi;
mod fixture;
mod memory;
mod order;
mod probe;

pub use fixture::LoggerFixture;
pub use memory::malloc_stride;
pub use order::CallOrder;
pub use probe::ProbeFixture;

// These methods aren't in abi.rs, because the Rust under test compiles that file too, and has no use for them.

impl abi::Family {
    pub fn logger_types(&self) -> &'static [abi::LoggerType] {
        // SAFETY: the harness exports `types` as a constant array, and `type_count` is within its length.
        unsafe { std::slice::from_raw_parts(self.types, self.type_count) }
    }
}

impl abi::Probe {
    /// Returns whether the probe has a kernel at every placement. A probe that is only traced has just one.
    pub fn is_timed(&self) -> bool {
        self.kernels.iter().all(Option::is_some)
    }
}
