//! The machine and the build. Nothing here names a user or a host.

use serde::{Deserialize, Serialize};
use strum::Display;
use vtable_timer::data::Pace;

/// The label of a figure that was timed while another thread ran on the core.
pub const SHARED_CORE: &str = "shared core";

/// What a feature sees of the record round its data.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Such as "a race".
    pub kind: &'a dyn std::fmt::Display,
    pub command: Option<&'a str>,
    pub machine: &'a Machine,
    pub build: &'a Build,
    pub seed: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Machine {
    pub cpu: String,
    pub architecture: String,
    pub cpus: usize,
    /// Where the timer starts. `None` where the system wouldn't keep it to a CPU.
    pub pinned_cpu: Option<usize>,
    /// Where it may go in search of a free core: the other allowed CPUs of that kind.
    #[serde(default)]
    pub spare_cpus: Vec<usize>,
    /// `None` unless the processor is known to have cores of several kinds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub core_kind: Option<CoreKind>,
    /// As measured, whatever the system says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_tick_nanos: Option<u64>,
    /// True only where the system can be believed that a core runs one thread.
    #[serde(default)]
    pub one_thread_a_core: bool,
    /// The no-ops a cycle that a free core of this model has been measured to reach.
    #[serde(default)]
    pub known_width: Option<f64>,
    /// `None` if the run never met a free core, or had no need to look.
    #[serde(default)]
    pub free_pace: Option<Pace>,
    /// Data caches, innermost first.
    pub caches: Vec<Cache>,
    pub system: String,
    pub kernel: String,
    pub huge_pages: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Cache {
    pub level: u8,
    pub bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Debug, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum CoreKind {
    Performance,
    /// Any but the fastest kind.
    Efficiency,
}

impl Machine {
    /// The system cache of an M1 Ultra. Apple's and Ampere's are reported as no level at all.
    const UNREPORTED_CACHE_BYTES: u64 = 96 << 20;
    const ASSUMED_PRIVATE_BYTES: u64 = 512 << 10;

    pub fn reports_last_cache(&self) -> bool {
        self.caches.iter().any(|cache| cache.level >= 3)
    }

    /// What a working set must outgrow to be called uncached.
    pub fn last_cache_bytes(&self) -> u64 {
        let unreported = if self.reports_last_cache() { 0 } else { Self::UNREPORTED_CACHE_BYTES };
        self.caches.iter().map(|cache| cache.bytes).fold(unreported, u64::max)
    }

    /// Linux's event for cache misses is an L2 miss on Zen, and an L1 refill on Arm.
    pub fn counts_last_level_misses(&self) -> bool {
        self.cpu.contains("Intel")
    }

    /// The largest cache that other cores have no part in, which is taken to be the last but one.
    pub fn private_cache_bytes(&self) -> u64 {
        self.caches.iter().rev().nth(1).map_or(Self::ASSUMED_PRIVATE_BYTES, |cache| cache.bytes)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Build {
    pub version: String,
    pub commit: Option<String>,
    pub target: String,
    pub compilers: Vec<Compiler>,
    /// From VTABLE_BENCH_CFLAGS.
    pub extra_flags: Vec<String>,
    /// The variables whose flags were kept from the code under test.
    pub set_aside: Vec<String>,
    pub harness_optimised: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Compiler {
    pub language: String,
    pub path: String,
    pub version: String,
    pub flags: Vec<String>,
}
