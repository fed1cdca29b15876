//! The description of a machine that is stored in each record, which is the saved file of one run. Nothing in it names
//! a user or a host.
//!
//! `vtable-system` fills it in. The methods here derive the cache sizes by which working sets are planned and judged.
//!
//! Several fields are for the timer, which is the code in `vtable-timer` that times the benchmarks. It looks for a
//! *free* core, whose SMT sibling is idle. To recognise one, it makes *core checks*, which measure the core's *pace*:
//! the no-ops and the taken jumps that it runs per cycle.

use serde::{Deserialize, Serialize};
use strum::Display;
use vtable_timer::data::CorePace;

/// The label of a figure that was timed while the core's SMT sibling was busy.
pub const SHARED_CORE_LABEL: &str = "shared core";

/// The machine that a run took place on. A "CPU" is a logical one, as the operating system numbers them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Machine {
    /// The processor's brand name, followed by its family and model where those are known.
    pub cpu: String,
    /// The instruction set, such as `x86_64`.
    pub architecture: String,
    /// The number of CPUs.
    pub cpus: usize,
    /// The CPU on which the timer starts. It is `None` if the run wasn't pinned to one.
    pub pinned_cpu: Option<usize>,
    /// The CPUs to which the timer may move in search of a free core. They are the other allowed CPUs of the same kind.
    #[serde(default)]
    pub spare_cpus: Vec<usize>,
    /// The kind of core that the timer ran on. It is `None` unless the processor is known to be a hybrid one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub core_kind: Option<CoreKind>,
    /// The clock's resolution. It is measured, since the one that the system reports may be wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_tick_nanos: Option<u64>,
    /// Whether it is certain that the cores have no SMT siblings. It is false in an x86 virtual machine, whose
    /// hypervisor may hide a sibling and give it to another guest.
    #[serde(rename = "one_thread_a_core", default)]
    pub has_no_smt_siblings: bool,
    /// The no-ops per cycle that a free core of this model is known to reach. It is `None` unless `vtable-system` has
    /// the model in its table of widths that were measured in advance.
    #[serde(default)]
    pub known_width: Option<f64>,
    /// The pace of a free core, as this run learnt it. It is `None` if the run never met a free core, or needed no
    /// core checks.
    #[serde(default)]
    pub free_pace: Option<CorePace>,
    /// The caches that hold data, from L1 outwards.
    pub caches: Vec<Cache>,
    /// The name and version of the operating system.
    pub system: String,
    /// The version of the operating system's kernel.
    pub kernel: String,
    /// Linux's mode for transparent huge pages: `always`, `madvise` or `never`.
    pub huge_pages: Option<String>,
}

/// A cache that holds data.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Cache {
    pub level: u8,
    pub bytes: u64,
}

/// A kind of core in a hybrid processor.
#[derive(Clone, Copy, PartialEq, Debug, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum CoreKind {
    Performance,
    /// Any kind but the fastest.
    Efficiency,
}

impl Machine {
    /// The assumed size of the last-level cache when the system reports no L3. Apple's and Ampere's processors have a
    /// system-level cache that is reported as no level at all, and this is the size of an M1 Ultra's.
    const UNREPORTED_CACHE_BYTES: u64 = 96 << 20;
    /// The assumed size of a core's private cache when the system reports fewer than two levels.
    const ASSUMED_PRIVATE_CACHE_BYTES: u64 = 512 << 10;

    /// Returns whether the system reports an L3 or higher. If not, the last-level cache may be an unreported one.
    pub fn reports_last_cache(&self) -> bool {
        self.caches.iter().any(|cache| cache.level >= 3)
    }

    /// Returns the size of the last-level cache, which a working set must outgrow to be called uncached.
    pub fn last_cache_bytes(&self) -> u64 {
        let largest_reported = self.caches.iter().map(|cache| cache.bytes).max().unwrap_or(0);
        if self.reports_last_cache() {
            largest_reported
        } else {
            largest_reported.max(Self::UNREPORTED_CACHE_BYTES)
        }
    }

    /// Returns whether Linux's generic perf event for cache misses counts those of the last level. It does on Intel,
    /// but it is an L2 miss on Zen, and an L1 refill on Arm.
    pub fn counts_last_level_misses(&self) -> bool {
        self.cpu.contains("Intel")
    }

    /// Returns the size of the largest cache that a core doesn't share with other cores. That is taken to be the last
    /// level but one.
    pub fn private_cache_bytes(&self) -> u64 {
        match self.caches.as_slice() {
            [.., private, _last_level] => private.bytes,
            _ => Self::ASSUMED_PRIVATE_CACHE_BYTES,
        }
    }
}
