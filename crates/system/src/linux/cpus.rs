//! Chooses the CPUs to time on, by what sysfs says of them.
//!
//! A hybrid processor has cores of several kinds, on which the same code takes different times. So the timer is pinned
//! to a performance core, if it is allowed one.
//!
//! The timer may later move, in search of a core whose SMT sibling is idle. Its timings must stay comparable, so it
//! gets only *spare CPUs* that are equivalent to the first. They are of the same kind and have caches of the same
//! sizes. They also share its last-level cache, and so are just as near to the data that is being timed.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use vtable_core::{Cache, CoreKind};

use super::sysfs::read_trimmed;
use crate::os_types::TimerCpus;

/// A CPU with less than this fraction of the highest capacity is an efficiency core. Cores of one kind differ by less,
/// even where some of them are favoured with a higher clock speed.
const MIN_PERFORMANCE_CAPACITY: f64 = 0.9;
/// sysfs numbers each CPU's caches from `index0`, and this many of those are tried.
const MAX_CACHES: usize = 8;

pub struct CpuTopology<'a> {
    /// The folder where sysfs is mounted. A test supplies an imitation.
    sysfs: &'a Path,
    /// The lowest and the highest `cpu_capacity` of all the CPUs, even of those that we aren't allowed to use. That is
    /// the scheduler's measure of a CPU's speed. It is `None` if sysfs gives none.
    capacity_range: Option<(u64, u64)>,
}

/// The properties in which a spare CPU has to equal the pinned one.
#[derive(PartialEq)]
struct CpuProperties {
    core_kind: Option<CoreKind>,
    caches: Vec<Cache>,
    /// The list of the CPUs that share this one's last-level cache, as sysfs words it.
    last_cache_sharers: Option<String>,
}

impl<'a> CpuTopology<'a> {
    pub fn read(sysfs: &'a Path) -> Self {
        let mut topology = Self { sysfs, capacity_range: None };
        let capacities = topology.all_cpus().into_iter().filter_map(|cpu| topology.capacity(cpu));
        topology.capacity_range = capacities.minmax().into_option();
        topology
    }

    /// Chooses a CPU that is no efficiency core, if one is allowed, along with its spare CPUs.
    ///
    /// The CPU that we are running on is preferred, since it is probably otherwise idle. The others are tried from the
    /// highest number down.
    pub fn choose_timer_cpus(&self, current_cpu: usize, allowed_cpus: &[usize]) -> TimerCpus {
        let is_fast = |&cpu: &usize| self.core_kind(cpu) != Some(CoreKind::Efficiency);
        let mut candidates = [current_cpu].into_iter().chain(allowed_cpus.iter().rev().copied());
        let pinned_cpu = candidates.find(is_fast).unwrap_or(current_cpu);

        let properties = self.properties(pinned_cpu);
        let is_spare = |&cpu: &usize| cpu != pinned_cpu && self.properties(cpu) == properties;
        TimerCpus {
            pinned_cpu: Some(pinned_cpu),
            spare_cpus: allowed_cpus.iter().copied().filter(is_spare).collect(),
            core_kind: properties.core_kind,
            caches: properties.caches,
        }
    }

    /// Returns the caches of a CPU that hold data, from L1 outwards.
    pub fn data_caches(&self, cpu: usize) -> Vec<Cache> {
        (0..MAX_CACHES).filter_map(|index| self.data_cache(cpu, index)).collect()
    }

    /// Returns `None` if the CPU has no cache with this index, or if that cache holds only instructions.
    fn data_cache(&self, cpu: usize, index: usize) -> Option<Cache> {
        if self.cache_attribute(cpu, index, "type")? == "Instruction" {
            return None;
        }
        let level = self.cache_attribute(cpu, index, "level")?.parse().ok()?;
        let kibibytes: u64 = self.cache_attribute(cpu, index, "size")?.strip_suffix('K')?.parse().ok()?;
        Some(Cache { level, bytes: kibibytes * 1024 })
    }

    fn properties(&self, cpu: usize) -> CpuProperties {
        let mut outermost_first = (0..MAX_CACHES).rev();
        CpuProperties {
            core_kind: self.core_kind(cpu),
            caches: self.data_caches(cpu),
            last_cache_sharers: outermost_first
                .find_map(|index| self.cache_attribute(cpu, index, "shared_cpu_list")),
        }
    }

    /// Returns the kind of a CPU's core, or `None` if all the cores are alike.
    fn core_kind(&self, cpu: usize) -> Option<CoreKind> {
        // A hybrid Intel processor has a PMU for each kind of core, and `cpu_atom` is that of the efficiency cores.
        let is_efficiency_core = match read_trimmed(self.sysfs.join("bus/event_source/devices/cpu_atom/cpus"))
        {
            Some(atom_cpus) => cpu_list_contains(&atom_cpus, cpu),
            None => self.has_low_capacity(cpu)?,
        };
        Some(if is_efficiency_core { CoreKind::Efficiency } else { CoreKind::Performance })
    }

    /// Returns whether a CPU's capacity marks it as an efficiency core, which is how Arm's kinds are told apart.
    /// Returns `None` if no CPU's does.
    fn has_low_capacity(&self, cpu: usize) -> Option<bool> {
        let (lowest, highest) = self.capacity_range?;
        let is_low = |capacity| (capacity as f64) < highest as f64 * MIN_PERFORMANCE_CAPACITY;
        if !is_low(lowest) {
            return None;
        }
        Some(is_low(self.capacity(cpu)?))
    }

    /// Returns the number of each CPU that has a folder, such as `cpu12`.
    fn all_cpus(&self) -> Vec<usize> {
        let Ok(entries) = fs::read_dir(self.sysfs.join("devices/system/cpu")) else {
            return Vec::new();
        };
        let cpu_number = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix("cpu")?.parse().ok();
        entries.flatten().filter_map(cpu_number).collect()
    }

    fn capacity(&self, cpu: usize) -> Option<u64> {
        self.attribute(cpu, "cpu_capacity")?.parse().ok()
    }

    fn cache_attribute(&self, cpu: usize, cache_index: usize, name: &str) -> Option<String> {
        self.attribute(cpu, &format!("cache/index{cache_index}/{name}"))
    }

    fn attribute(&self, cpu: usize, name: &str) -> Option<String> {
        read_trimmed(self.sysfs.join(format!("devices/system/cpu/cpu{cpu}/{name}")))
    }
}

/// Returns whether a list in the kernel's format, such as "5,16-23", includes a CPU.
fn cpu_list_contains(list: &str, cpu: usize) -> bool {
    list.split(',').any(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        match (first.parse(), last.parse()) {
            (Ok(first), Ok(last)) => (first..=last).contains(&cpu),
            _ => false,
        }
    })
}

#[cfg(test)]
mod tests {
    use CoreKind::{Efficiency, Performance};

    use super::super::sysfs::fake_tree;
    use super::*;

    /// Returns the pinned CPU, the spare CPUs and the kind of core that are chosen if sysfs has these files.
    fn choice(
        files: &[(String, &str)],
        current: usize,
        allowed: &[usize],
    ) -> (usize, Vec<usize>, Option<CoreKind>) {
        let sysfs = fake_tree(files);
        let chosen = CpuTopology::read(sysfs.path()).choose_timer_cpus(current, allowed);
        (chosen.pinned_cpu.unwrap(), chosen.spare_cpus, chosen.core_kind)
    }

    fn capacity_files(capacities: [&str; 4]) -> Vec<(String, &str)> {
        let paths = (0..).map(|cpu| format!("devices/system/cpu/cpu{cpu}/cpu_capacity"));
        paths.zip(capacities).collect()
    }

    #[test]
    fn a_performance_core_is_chosen_if_one_is_allowed() {
        let intel = vec![("bus/event_source/devices/cpu_atom/cpus".to_string(), "2-3,7")];
        let arm = capacity_files(["1024", "1000", "446", "446"]);
        for hybrid in [intel, arm] {
            assert_eq!(choice(&hybrid, 3, &[0, 1, 2, 3]), (1, vec![0], Some(Performance)));
            assert_eq!(choice(&hybrid, 0, &[0, 1, 2, 3]), (0, vec![1], Some(Performance)));
            assert_eq!(choice(&hybrid, 2, &[2, 3]), (2, vec![3], Some(Efficiency)));
        }
    }

    #[test]
    fn the_current_cpu_is_chosen_if_all_are_alike() {
        for alike in [Vec::new(), capacity_files(["1024", "1024", "990", "990"])] {
            assert_eq!(choice(&alike, 2, &[1, 2, 3]), (2, vec![1, 3], None));
        }
    }
}
