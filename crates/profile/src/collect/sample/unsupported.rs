//! Stands in for the sampler on the platforms that it doesn't support.

use anyhow::{Result, bail};
use vtable_system::UserCommand;

use crate::data::samples::SampledProfile;

pub fn sample(_: &UserCommand) -> Result<SampledProfile> {
    bail!("only x86-64 code can be sampled: add --count to count the calls")
}
