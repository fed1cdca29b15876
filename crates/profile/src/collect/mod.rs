//! Runs a user's own command once, and either samples it (`sample`) or counts its indirect branches (`count`).
//!
//! Both tell casts and the standard library by their names (`role`), and name the code that they find by its lines of
//! source (`source`), with any secrets removed (`redact`). `recipe` finds how the program is built, for a later race.

mod count;
mod recipe;
mod redact;
mod role;
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), path = "sample/unsupported.rs")]
mod sample;
mod source;

pub use count::CallCounter;
pub use sample::sample;
