//! The Logger's mechanisms and the probes as subjects: their objects and handles, and the checksums
//! that prove that the calls were made.

pub mod abi;
mod fixture;
mod memory;
mod order;
mod probe;

pub use fixture::Fixture;
pub use memory::malloc_stride;
pub use order::Order;
pub use probe::Prepared;

impl abi::Family {
    pub fn logger_types(&self) -> &'static [abi::LoggerType] {
        // SAFETY: the harness exports a constant array with its length.
        unsafe { std::slice::from_raw_parts(self.types, self.type_count) }
    }
}

impl abi::Probe {
    pub fn is_timed(&self) -> bool {
        self.kernels.iter().all(Option::is_some)
    }
}
