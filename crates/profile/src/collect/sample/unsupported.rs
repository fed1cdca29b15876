//! Stands in for the sampler on the platforms that it doesn't support.

use anyhow::{Result, bail};
use vtable_system::Request;

use crate::data::samples::Sampled;

pub fn sample(_: &Request) -> Result<Sampled> {
    bail!("only x86-64 code can be sampled: add --count to count the calls")
}
