//! What was counted: by the tracer, by callgrind and by the hardware.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

use super::Method;

/// The instructions of one call, from the top of the loop round to the top again.
#[derive(Clone, Serialize, Deserialize)]
pub struct Listing {
    /// `subject/operation`.
    pub name: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub function: String,
    pub text: String,
    pub kind: Kind,
    /// The calls in progress, not counting the kernel's own.
    pub depth: u8,
    pub indirect: bool,
    pub load: Option<Load>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Call,
    Return,
    /// Copies a register, or only marks the target of a branch.
    Copy,
    /// Produces the address of something in the program.
    Address,
    Padding,
    Other,
}

/// What a load read.
#[derive(Clone, Copy, PartialEq, Debug, Display, EnumIter, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Load {
    Handle,
    Vptr,
    #[strum(serialize = "vtable slot")]
    Slot,
    Field,
    Stack,
    Other,
}

/// What a call must execute for its timing to mean what it says.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dispatch {
    Indirect,
    Direct,
    /// The compiler may inline the method.
    Inlined,
}

/// What a timed kernel was seen to execute.
#[derive(Clone, Serialize, Deserialize)]
pub struct Traced {
    /// What it was meant to execute.
    pub dispatch: Dispatch,
    /// For one call, averaged over the types.
    pub counts: Option<Counts>,
    pub placements: Vec<Placement>,
    pub types: usize,
    /// How many different paths through the code those types took.
    pub distinct_paths: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Placement {
    /// Where the loop starts within its 64-byte line.
    pub loop_offset: u8,
    pub instructions: usize,
    pub calls: usize,
    pub indirect_branches: usize,
    pub padding: usize,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Counts {
    pub instructions: f64,
    pub loads: f64,
    pub indirect_branches: f64,
}

pub const SIMULATED_L1_BYTES: u64 = 32 << 10;
pub const SIMULATED_LAST_CACHE_BYTES: u64 = 1 << 20;

/// Callgrind's counts for one call.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Simulated {
    pub instructions: f64,
    /// Callgrind books an instruction that reads and writes one place as a write alone.
    pub loads: f64,
    pub l1d_misses: f64,
    pub llc_misses: f64,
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

/// What a listing shows, in the report's order.
#[derive(Clone, Copy, PartialEq, Debug, Display, EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Operation {
    ByValue,
    Log,
    Name,
    Info,
    Repeated,
    Upcast,
    SelfCall,
    Final,
    Prefix,
    Supertrait,
    Returned,
    Field,
    Cross,
    Guarded,
}

impl From<Method> for Operation {
    fn from(method: Method) -> Self {
        match method {
            Method::Name => Self::Name,
            Method::Log => Self::Log,
            Method::Info => Self::Info,
        }
    }
}
