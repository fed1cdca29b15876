//! Finds out which hardware performance counters this machine lets us use, by opening each once.
//!
//! The counters come from Linux's `perf_event_open`. Most virtual machines have none, and a container may forbid
//! them. The timer does the real counting, apart from its timed batches.

use std::io::{self, ErrorKind};

use vtable_core::{Machine, Reading};
use vtable_timer::{PerfCounter, THIS_THREAD};

use crate::data::Metric;

const EVENTS: [Metric; 5] =
    [Metric::Cycles, Metric::Instructions, Metric::BranchMisses, Metric::L1dMisses, Metric::LlcMisses];

/// Returns each event that we would like to count, with the reason if it can't be counted here.
pub fn available(machine: &Machine) -> Vec<(Metric, Reading<()>)> {
    EVENTS.into_iter().map(|event| (event, check_counter(event, machine).into())).collect()
}

fn check_counter(event: Metric, machine: &Machine) -> Result<(), String> {
    PerfCounter::open(event, THIS_THREAD).map_err(|error| explain_open_error(&error))?;
    if event == Metric::LlcMisses && !machine.counts_last_level_misses() {
        return Err(
            "perf's cache-misses event is known to count the last-level cache only on Intel processors"
                .into(),
        );
    }
    Ok(())
}

fn explain_open_error(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::PermissionDenied => "permission to use the hardware counters is denied: run \
            `sysctl kernel.perf_event_paranoid=2`, or give the container --cap-add=PERFMON"
            .into(),
        ErrorKind::NotFound | ErrorKind::Unsupported => "this machine offers no such hardware counter".into(),
        _ => format!("the hardware counter can't be opened: {error}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_counter_and_a_forbidden_one_get_different_messages() {
        let message = |errno| explain_open_error(&io::Error::from_raw_os_error(errno));
        assert!(message(libc::ENOENT).contains("no such hardware counter"));
        assert!(message(libc::EACCES).contains("perf_event_paranoid"));
        assert!(message(libc::EPERM).contains("perf_event_paranoid"));
    }
}
