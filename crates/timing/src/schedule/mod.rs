//! Decides what is timed when, and runs it in fresh processes, with the self-check among the real scenarios.
//!
//! A command describes each scenario that it wants as a `ScenarioPlan`, and hands the plans to a `TimingSession`. The
//! samples end up in the plans' scenarios. The modules, from the outside in:
//!
//! - `session` is the entry point. It runs the counting instruments (`counting`), and adds the self-check.
//! - `scheduler` spreads each scenario's processes over the whole run, and retries those that lacked a free core.
//! - `stopping` then lets a race time more link orders, until an interim test decides it or its time is up.
//! - `group` times the plans that share a workload in the same processes.
//! - `plan` has the plan itself, and the trait through which the scheduler starts any kind of rival.
//! - `builtin` implements that trait for the suite's own kernels, and `builtin_plans` makes their plans.
//! - `worker` starts the fresh copy of this program in which those kernels run.

mod builtin;
mod builtin_plans;
mod counting;
mod group;
mod plan;
mod scheduler;
mod session;
mod stopping;
mod worker;

pub use builtin::{Builtin, serve};
pub use builtin_plans::{LARGEST_FIXTURE, LINE_BYTES, SCATTERED};
#[cfg(any(test, feature = "testing"))]
pub use group::groups;
pub use plan::{Contest, Effort, Plan};
pub use scheduler::{Budget, cores_of, is_hurried};
pub use session::{Check, Sitting, selfcheck};
pub use stopping::{Aim, StoppingRule};
pub use worker::{VALGRIND_FAILED, WORKER, blame_valgrind};
