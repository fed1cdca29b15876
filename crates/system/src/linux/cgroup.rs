//! Finds how much more memory this process can use before it reaches the limit of its control group (cgroup).
//!
//! In a container, /proc/meminfo describes the host. A run that sized its work by that could be killed by the
//! container's own limit, so the limit is read from /sys/fs/cgroup as well.
//!
//! A limit on any group above ours applies to us too, so each of those is checked. A group's usage includes its page
//! cache. The kernel would reclaim the inactive part of that before it killed anything, so that part counts as free.

use std::path::Path;

use procfs::ProcessCGroup;
use procfs::process::Process;

use super::sysfs::read_trimmed;

/// The names that one version of cgroups gives to its memory controller's files.
struct MemoryController {
    /// The controller's folder within /sys/fs/cgroup.
    folder: &'static str,
    limit_file: &'static str,
    usage_file: &'static str,
    /// The start of the line in `memory.stat` that gives the size of the inactive page cache.
    reclaimable_prefix: &'static str,
}

const VERSION_1: MemoryController = MemoryController {
    folder: "memory",
    limit_file: "memory.limit_in_bytes",
    usage_file: "memory.usage_in_bytes",
    reclaimable_prefix: "total_inactive_file ",
};

const VERSION_2: MemoryController = MemoryController {
    folder: "",
    limit_file: "memory.max",
    usage_file: "memory.current",
    reclaimable_prefix: "inactive_file ",
};

impl MemoryController {
    /// Returns the bytes that are left under one group's limit, or `None` if the group has no limit or doesn't exist.
    fn bytes_left(&self, cgroup_root: &Path, group: &Path) -> Option<u64> {
        let folder = cgroup_root.join(self.folder).join(group);
        // Version 2 writes "max" for no limit, which isn't a number.
        let limit: u64 = read_trimmed(folder.join(self.limit_file))?.parse().ok()?;
        let usage: u64 = read_trimmed(folder.join(self.usage_file))?.parse().ok()?;

        let statistics = read_trimmed(folder.join("memory.stat")).unwrap_or_default();
        let reclaimable =
            statistics.lines().find_map(|line| line.strip_prefix(self.reclaimable_prefix)?.parse().ok());
        let firm_usage = usage.saturating_sub(reclaimable.unwrap_or(0));
        Some(limit.saturating_sub(firm_usage))
    }
}

/// Returns the bytes that are left under the tightest limit that applies to this process, or `None` if there is none.
pub fn memory_left_in_container() -> Option<u64> {
    let memberships = Process::myself().ok()?.cgroups().ok()?;
    least_bytes_left(&memberships.0, Path::new("/sys/fs/cgroup"))
}

/// Checks each group that `memberships` names, and each group above those. They are the lines of /proc/self/cgroup.
fn least_bytes_left(memberships: &[ProcessCGroup], cgroup_root: &Path) -> Option<u64> {
    let mut bytes_left = Vec::new();
    for membership in memberships {
        // Version 2 has one hierarchy for all controllers, whose line names none.
        let controller = match membership.controllers.join(",").as_str() {
            "" => VERSION_2,
            "memory" => VERSION_1,
            _ => continue,
        };
        let Some(own_group) = membership.pathname.strip_prefix('/') else { continue };

        let groups = Path::new(own_group).ancestors();
        bytes_left.extend(groups.filter_map(|group| controller.bytes_left(cgroup_root, group)));
    }
    bytes_left.into_iter().min()
}

#[cfg(test)]
mod tests {
    use procfs::{FromRead, ProcessCGroups};

    use super::super::sysfs::fake_tree;
    use super::*;

    /// Returns the bytes left to a process, given the text of its /proc/self/cgroup and the files of /sys/fs/cgroup.
    fn bytes_left(proc_self_cgroup: &str, files: &[(&str, &str)]) -> Option<u64> {
        let memberships = ProcessCGroups::from_read(proc_self_cgroup.as_bytes()).unwrap();
        least_bytes_left(&memberships.0, fake_tree(files).path())
    }

    #[test]
    fn a_limit_above_our_group_counts_and_file_cache_does_not() {
        let files = [
            ("a/b/memory.max", "max"),
            ("a/b/memory.current", "100"),
            ("a/memory.max", "1000"),
            ("a/memory.current", "400"),
            ("a/memory.stat", "anon 250\ninactive_file 150"),
        ];
        assert_eq!(bytes_left("0::/a/b", &files), Some(750));
        assert_eq!(bytes_left("0::/elsewhere", &files), None);
    }

    #[test]
    fn a_version_1_container_sees_its_group_at_the_root() {
        let files = [("memory/memory.limit_in_bytes", "900"), ("memory/memory.usage_in_bytes", "1")];
        assert_eq!(bytes_left("5:cpu:/docker/x\n4:memory:/docker/x", &files), Some(899));
    }
}
