//! What the benches in this package need. It is no part of the public interface.

use vtable_timer::logger::abi::PLACEMENTS;
use vtable_timer::{Runner, Task};

use vtable_timing::data::{CORE, Method, Workload};
use vtable_timing::schedule::Builtin;

pub const WORKER: &str = vtable_timing::schedule::WORKER;
pub const MECHANISMS: [&str; 4] = CORE;
pub const METHODS: [&str; 3] = ["name", "log", "info"];

/// One kernel with its fixture.
pub struct Case {
    runner: Runner,
    task: Task,
    placement: usize,
}

impl Case {
    /// The calls in one [`Case::run`] of the default workload.
    pub const CALLS: usize = 16_384;

    /// A mechanism on the default workload.
    pub fn new(mechanism: &str, method: &str) -> Self {
        let task = <Method as clap::ValueEnum>::from_str(method, false).expect("it is a method").into();
        let contest = Builtin::Loggers { workload: Workload::DEFAULT, mechanisms: vec![mechanism.into()] };
        let mut runner = contest.build(1).expect("a small fixture fits").remove(0);
        runner.batch_calls = Self::CALLS;
        runner.warm_up(task, 0);
        Self { runner, task, placement: 0 }
    }

    /// One of the self-check's rivals: `original`, `twin` or `planted`.
    pub fn of_selfcheck(rival: &str) -> Self {
        let runners = Builtin::SelfCheck.build(1).expect("a small fixture fits");
        let runner = runners.into_iter().find(|runner| runner.name == rival).expect("it is a rival");
        Self { runner, task: Builtin::SelfCheck.task(), placement: 0 }
    }

    /// Moves to the placement that is quickest in a short trial. Any fixed one would favour
    /// some mechanism by luck.
    pub fn at_best_placement(mut self) -> Self {
        let trials = (0..PLACEMENTS).cycle().take(50 * PLACEMENTS).map(|placement| {
            self.placement = placement;
            let start = std::time::Instant::now();
            self.run();
            (start.elapsed(), placement)
        });
        self.placement = trials.min().expect("there were trials").1;
        self
    }

    pub fn run(&mut self) {
        self.runner.next_batch(self.task, self.placement).run();
    }

    /// Panics unless every call was made.
    pub fn verify(self) {
        self.runner.verify().expect("the checksum matches");
    }
}

/// Whether the code under test was optimised, so that its times mean something.
pub fn optimised() -> bool {
    vtable_timing::logger::native::OPTIMISED
}
