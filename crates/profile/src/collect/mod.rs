//! Runs a user's own command once, and either samples it (`sample`) or counts its indirect branches (`count`).
//!
//! Both name the code that they find by its lines of source (`source`), with any secrets removed (`redact`).

mod count;
mod redact;
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), path = "sample/unsupported.rs")]
mod sample;
mod source;

pub use count::CallCounter;
pub use sample::sample;
