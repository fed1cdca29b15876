//! Watches another process with ptrace, in such a way that every system call of its gives the result that it would have
//! given alone.
//!
//! # The problem
//!
//! ptrace stops a thread by the same means as a signal does. A thread that is stopped inside `write` returns the bytes
//! that it has written so far, and one inside `epoll_wait` fails with `EINTR`. Merely being traced has the same
//! effects, because the kernel then wakes a thread for signals that it would have dropped, such as an ignored
//! `SIGCHLD`. The obvious cure is to make a failed call again. That loses the rest of a short write, and restarts a
//! timeout each time.
//!
//! # The approach
//!
//! 1. Disturb as little as possible. A thread that is asleep in such a call is observed through /proc (`sleep`), and a
//!    hold leaves it asleep (`hold`).
//! 2. Repair what is disturbed all the same. The call is continued for its remainder (`transfer`), and is ended at its
//!    original deadline (`waits`, `repair`). A real signal still interrupts it (`signals`), and one that a sibling
//!    takes doesn't slip past us (`escort`).
//! 3. Never leave a repair half done. Each [`Tracer`] has a thread of its own (`engine`), which serves the process
//!    whatever the rest of this program is doing, and ends only when no repair needs it. The process that the user can
//!    kill or suspend is only a stand-in for this one.

mod attach;
mod bell;
mod call;
mod descriptor;
mod engine;
mod escort;
mod hold;
mod orders;
mod ptrace;
mod repair;
mod signals;
mod sleep;
mod tracee;
mod tracer;
mod transfer;
mod waits;

pub use attach::live_threads;
pub use hold::{HeldThread, HoldState};
pub use orders::{Notice, Sampler};
pub use ptrace::Registers;
pub use tracer::Tracer;
