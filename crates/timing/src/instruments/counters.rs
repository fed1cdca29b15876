//! Which hardware counters this machine offers.

use std::io::{self, ErrorKind};

use vtable_timer::Counter;

use crate::data::Metric;
use vtable_core::{Machine, Reading};

const EVENTS: [Metric; 5] =
    [Metric::Cycles, Metric::Instructions, Metric::BranchMisses, Metric::L1dMisses, Metric::LlcMisses];

/// Which events this machine lets us count.
pub fn available(machine: &Machine) -> Vec<(Metric, Reading<()>)> {
    let open = |event| match Counter::open(event, 0) {
        Err(error) => Err(explain(&error)),
        Ok(_) if event == Metric::LlcMisses && !machine.counts_last_level_misses() => {
            Err("only on Intel is the system's event for cache misses the last level's".into())
        }
        Ok(_) => Ok(()),
    };
    EVENTS.map(|event| (event, open(event).into())).into()
}

fn explain(error: &io::Error) -> String {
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
    fn no_counter_and_no_permission_read_differently() {
        let message = |code| explain(&io::Error::from_raw_os_error(code));
        assert!(message(libc::ENOENT).contains("no such hardware counter"));
        assert!(
            [libc::EACCES, libc::EPERM].map(message).iter().all(|text| text.contains("perf_event_paranoid"))
        );
    }
}
