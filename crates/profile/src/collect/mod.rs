//! Runs a user's own command once, and samples it or counts its indirect branches.

mod count;
mod flow;
mod redact;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod sample;
mod source;

pub use count::Valgrind;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub use sample::sample;
use vtable_system::Request;

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub fn sample(_: &Request) -> anyhow::Result<super::data::samples::Sampled> {
    anyhow::bail!("only x86-64 code can be sampled: add --count to count the calls")
}
