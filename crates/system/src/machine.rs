//! Fills in the description of this machine that a record stores.

use std::env;

use sysinfo::{CpuRefreshKind, System};
use vtable_core::Machine;

use crate::os;

/// The no-ops per cycle that a free core reaches, for each model of processor that has been measured.
///
/// The timer tells a free core from a shared one by this rate. Only measured models belong here, since too high a
/// figure would make every core seem shared.
const KNOWN_WIDTHS: [(&str, f64); 4] = [
    ("family 6, model 106", 4.7),  // Ice Lake-SP
    ("family 25, model 1", 5.9),   // Zen 3 (Milan)
    ("family 25, model 17", 11.6), // Zen 4 (Genoa)
    ("family 26, model 2", 6.4),   // Zen 5 (Turin)
];

/// Describes the machine, and chooses the CPUs that the timer's workers will run on.
pub fn describe_machine() -> Machine {
    let mut system = System::new();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    let model = os::cpu_model();
    let timer_cpus = os::choose_timer_cpus();

    Machine {
        cpu: processor_name(&system, model.as_deref()),
        architecture: env::consts::ARCH.into(),
        cpus: system.cpus().len(),
        pinned_cpu: timer_cpus.pinned_cpu,
        spare_cpus: timer_cpus.spare_cpus,
        core_kind: timer_cpus.core_kind,
        clock_tick_nanos: Some(vtable_timer::tick_nanos()),
        has_no_smt_siblings: os::has_no_smt_siblings(),
        known_width: model.as_deref().and_then(known_width),
        // The run learns this while it is timing.
        free_pace: None,
        caches: timer_cpus.caches,
        system: System::long_os_version().unwrap_or_else(|| env::consts::OS.into()),
        kernel: System::kernel_version().unwrap_or_else(|| "unknown".into()),
        huge_pages: os::transparent_huge_pages(),
    }
}

/// Describes the machine for the run of a user's program, which may use any CPU.
pub fn describe_unpinned_machine() -> Machine {
    Machine { pinned_cpu: None, spare_cpus: Vec::new(), core_kind: None, ..describe_machine() }
}

/// Returns a name such as "AMD EPYC (family 26, model 2)".
fn processor_name(system: &System, model: Option<&str>) -> String {
    let brand = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
    let brand = brand.unwrap_or("unknown processor");
    match model {
        Some(model) => format!("{brand} ({model})"),
        None => brand.into(),
    }
}

fn known_width(model: &str) -> Option<f64> {
    let (_, width) = KNOWN_WIDTHS.iter().find(|(known_model, _)| *known_model == model)?;
    Some(*width)
}
