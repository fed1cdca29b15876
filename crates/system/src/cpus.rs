//! Which of Linux's CPUs to time on, by what sysfs says of them.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::read;
use vtable_core::{Cache, CoreKind};

/// Favoured cores of one kind differ by less.
const LEAST_PERFORMANCE: f64 = 0.9;

pub struct Cpus<'a> {
    sysfs: &'a Path,
    /// Of the weakest CPU and of the strongest, allowed or not.
    capacities: Option<(u64, u64)>,
}

impl<'a> Cpus<'a> {
    pub fn new(sysfs: &'a Path) -> Self {
        let entries = fs::read_dir(sysfs.join("devices/system/cpu")).into_iter().flatten().flatten();
        let all = entries.filter_map(|entry| entry.file_name().to_str()?.strip_prefix("cpu")?.parse().ok());
        let cpus = Self { sysfs, capacities: None };
        Self { capacities: all.filter_map(|cpu| cpus.capacity(cpu)).minmax().into_option(), ..cpus }
    }

    /// A performance core if one is allowed, and for choice the `current` one, which is probably idle. Then the
    /// others of its kind that have the same sizes of cache and share the last, and so are as near to a fixture.
    pub fn choose(&self, current: usize, allowed: &[usize]) -> (usize, Vec<usize>) {
        let mut candidates = [current].into_iter().chain(allowed.iter().rev().copied());
        let chosen = candidates.find(|&cpu| self.kind(cpu) != Some(CoreKind::Efficiency)).unwrap_or(current);
        let description = |cpu| {
            let sharers = (0..8)
                .rev()
                .find_map(|index| self.entry(cpu, &format!("cache/index{index}/shared_cpu_list")));
            (self.kind(cpu), self.data_caches(cpu), sharers)
        };
        let ours = description(chosen);
        (
            chosen,
            allowed.iter().copied().filter(|&other| other != chosen && description(other) == ours).collect(),
        )
    }

    /// `None` where all are alike. Intel lists each kind under its counters, and Arm gives each CPU a capacity.
    pub fn kind(&self, cpu: usize) -> Option<CoreKind> {
        let is_efficient = match read(self.sysfs.join("bus/event_source/devices/cpu_atom/cpus")) {
            Some(list) => list.split(',').any(|range| is_in(cpu, range) == Some(true)),
            None => {
                let (least, most) = self.capacities?;
                let is_weak = |capacity| (capacity as f64) < most as f64 * LEAST_PERFORMANCE;
                is_weak(least).then_some(is_weak(self.capacity(cpu)?))?
            }
        };
        Some(if is_efficient { CoreKind::Efficiency } else { CoreKind::Performance })
    }

    pub fn data_caches(&self, cpu: usize) -> Vec<Cache> {
        let cache = |index| {
            let entry = |name| self.entry(cpu, &format!("cache/index{index}/{name}"));
            (entry("type")? != "Instruction").then_some(())?;
            let kibibytes: u64 = entry("size")?.strip_suffix('K')?.parse().ok()?;
            Some(Cache { level: entry("level")?.parse().ok()?, bytes: kibibytes * 1024 })
        };
        (0..8).filter_map(cache).collect()
    }

    fn capacity(&self, cpu: usize) -> Option<u64> {
        self.entry(cpu, "cpu_capacity")?.parse().ok()
    }

    fn entry(&self, cpu: usize, name: &str) -> Option<String> {
        read(self.sysfs.join(format!("devices/system/cpu/cpu{cpu}/{name}")))
    }
}

/// `range` is "16-23" or "5".
fn is_in(cpu: usize, range: &str) -> Option<bool> {
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    Some((first.parse().ok()?..=last.parse().ok()?).contains(&cpu))
}

#[cfg(test)]
mod tests {
    use CoreKind::*;

    use super::*;

    fn chosen(
        files: &[(String, &str)],
        current: usize,
        allowed: &[usize],
    ) -> (usize, Vec<usize>, Option<CoreKind>) {
        let root = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{content}\n")).unwrap();
        }
        let cpus = Cpus::new(root.path());
        let (cpu, spare) = cpus.choose(current, allowed);
        (cpu, spare, cpus.kind(cpu))
    }

    #[test]
    fn a_performance_core_is_chosen_if_one_is_allowed() {
        let capacities = |all: [&'static str; 4]| {
            (0..).map(|cpu| format!("devices/system/cpu/cpu{cpu}/cpu_capacity")).zip(all).collect_vec()
        };
        let intel = vec![("bus/event_source/devices/cpu_atom/cpus".to_string(), "2-3,7")];
        for hybrid in [intel, capacities(["1024", "1000", "446", "446"])] {
            assert_eq!(chosen(&hybrid, 3, &[0, 1, 2, 3]), (1, vec![0], Some(Performance)));
            assert_eq!(chosen(&hybrid, 0, &[0, 1, 2, 3]), (0, vec![1], Some(Performance)));
            assert_eq!(chosen(&hybrid, 2, &[2, 3]), (2, vec![3], Some(Efficiency)));
        }
        for alike in [Vec::new(), capacities(["1024", "1024", "990", "990"])] {
            assert_eq!(chosen(&alike, 2, &[1, 2, 3]), (2, vec![1, 3], None));
        }
    }
}
