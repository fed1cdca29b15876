//! Made-up timings whose answers are known, for the tests of this crate and of those that build on it.

use std::ops::{Deref, DerefMut};

use vtable_core::{Build, Cache, Compiler, Context, Machine, Reading};

use crate::data::{
    CHAIN_CYCLES, Checked, Core, KNOWN_ANSWERS, Pace, Process, Rival, Samples, Scenario, Session,
};

/// A scenario in which each rival always takes its cycles. The first is the baseline.
pub fn timed<'a>(name: &str, rivals: impl IntoIterator<Item = (&'a str, f64)>) -> Scenario {
    let (names, cycles): (Vec<_>, Vec<_>) = rivals.into_iter().unzip();
    Scenario {
        name: name.into(),
        baseline: names[0].into(),
        rivals: names.iter().map(|&name| Rival { name: name.into(), ..Rival::default() }).collect(),
        timing: Some(Reading::Measured(processes(names.len(), |rival, _, _| cycles[rival]))),
        ..Scenario::default()
    }
}

/// Eight processes at 2 GHz, with the cycles that `cycles(rival, placement, round)` gives.
pub fn processes(rivals: usize, mut cycles: impl FnMut(usize, usize, usize) -> f64) -> Vec<Process> {
    const CALLS: u64 = 20_000;
    const ROUNDS: usize = 6;
    let mut samples = |rival| {
        let mut nanos =
            |placement, round| (cycles(rival, placement, round) * CALLS as f64 / 2.0).round() as u64;
        let nanos = (0..8).map(|placement| (0..ROUNDS).map(|round| nanos(placement, round)).collect());
        Samples { calls: CALLS, nanos: nanos.collect(), events: vec![Vec::new(); 8] }
    };
    let process = |_| Process {
        core: Core::Single,
        link: None,
        chain_cycles: 100_000,
        chain_nanos: vec![50_000; ROUNDS],
        events: Vec::new(),
        rivals: (0..rivals).map(&mut samples).collect(),
    };
    (0..8).map(process).collect()
}

/// One feature's data, with a machine and a build.
#[derive(Clone)]
pub struct Made<T> {
    pub machine: Machine,
    pub build: Build,
    pub data: T,
}

impl<T> Deref for Made<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.data
    }
}

impl<T> DerefMut for Made<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.data
    }
}

impl<T> Made<T> {
    pub fn context(&self) -> Context<'_> {
        Context { kind: &"a run", command: None, machine: &self.machine, build: &self.build, seed: 1 }
    }
}

/// Returns the data that `make` builds from a session in which the timer passed its self-check.
pub fn sound<T>(make: impl FnOnce(Session) -> T) -> Made<T> {
    let right_answers = [10.0, 10.0, 10.5, CHAIN_CYCLES];
    let session = Session {
        checked: Checked::Wholly,
        selfcheck: Some(timed("selfcheck", KNOWN_ANSWERS.into_iter().zip(right_answers))),
        uncached_selfcheck: Some(timed("uncached-selfcheck", [("c-fat", 10.0), ("twin", 10.0)])),
        ..Session::without_checks()
    };
    Made { machine: machine(), build: build(), data: make(session) }
}

/// Returns a virtual machine with two CPUs, whose cores may be shared with other guests.
pub fn machine() -> Machine {
    Machine {
        cpu: "AMD EPYC (family 26, model 2)".into(),
        architecture: "x86_64".into(),
        cpus: 2,
        pinned_cpu: Some(0),
        spare_cpus: vec![1],
        core_kind: None,
        clock_tick_nanos: Some(10),
        one_thread_a_core: false,
        known_width: Some(6.4),
        free_pace: Some(Pace { width: 6.5, jumps: 1.77 }),
        caches: vec![
            Cache { level: 1, bytes: 48 << 10 },
            Cache { level: 2, bytes: 1 << 20 },
            Cache { level: 3, bytes: 32 << 20 },
        ],
        system: "Linux".into(),
        kernel: "6.1".into(),
        huge_pages: Some("madvise".into()),
    }
}

/// Returns an ordinary optimised build, about which a report has nothing to warn.
fn build() -> Build {
    let compiler = |language: &str, program: &str| Compiler {
        language: language.into(),
        path: program.into(),
        version: format!("{program} 1.0"),
        flags: Vec::new(),
    };
    Build {
        version: "0.1.0".into(),
        commit: None,
        target: "x86_64-unknown-linux-gnu".into(),
        compilers: vec![compiler("C", "cc"), compiler("C++", "c++"), compiler("Rust", "rustc")],
        extra_flags: Vec::new(),
        set_aside: Vec::new(),
        harness_optimised: true,
    }
}

/// Gives the named rivals these cycles, and the others 10.
pub fn set_cycles(scenario: &mut Scenario, cycles: &[(&str, f64)]) {
    set_cycles_in_processes(scenario, cycles, 2);
}

/// Does as [`set_cycles`] does, in up to eight processes.
pub fn set_cycles_in_processes(scenario: &mut Scenario, cycles: &[(&str, f64)], count: usize) {
    let of = |rival: usize| cycles.iter().find(|(name, _)| *name == scenario.rivals[rival].name);
    let mut processes =
        processes(scenario.rivals.len(), |rival, _, _| of(rival).map_or(10.0, |(_, cycles)| *cycles));
    processes.truncate(count);
    scenario.timing = Some(Reading::Measured(processes));
}

pub const SHARED: Core =
    Core::Shared { pace: Pace { width: 3.4, jumps: 0.45 }, longest_quiet_nanos: 1_000_000 };

pub fn set_core(scenario: &mut Scenario, core: Core) {
    if let Some(Reading::Measured(processes)) = &mut scenario.timing {
        processes.iter_mut().for_each(|process| process.core = core);
    }
}
