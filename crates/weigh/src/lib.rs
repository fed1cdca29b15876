//! The `weigh` command: what vtables cost a user's own program in file size and in memory, and what each change to
//! its types would save.
//!
//! C++ keeps a vtable pointer in each object, and its handles are thin pointers. Rust keeps the vtable pointer in each
//! handle, which makes that a fat pointer. Which of the two takes less depends on how many handles there are to an
//! object, and on how malloc rounds each object's size. This crate counts both in a program that hasn't been rebuilt
//! for it. docs/weigh.md is the user's guide.
//!
//! # The way through
//!
//! 1. [`collect`] measures. [`collect::weigh_file`] finds the vtables in a file for any target.
//!    [`collect::weigh_process`] and [`collect::weigh_command`] also stop a process, walk glibc's heap, and count the
//!    living objects and handles.
//! 2. [`data`] is what they return, and what the record stores: a `Weighing`. It has a row for each type, with the
//!    type's [`data::LiveCounts`] if a process was weighed, and the facts about the whole [`data::WeighedProcess`].
//! 3. [`judge`] turns each type's counts into a [`judge::TypeFootprint`]: the bytes that the type takes now, and what
//!    each [`judge::Change`] would do to that. It adds those up by base class or trait, and gives the advice.
//! 4. [`show`] words the result for the terminal, the page, JSON and CSV, and offers its figures to `compare`.
//!
//! Only `collect` touches a file or a process, so a stored record can be judged and shown again on any machine.

#![cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    allow(dead_code, reason = "no process is weighed there")
)]

pub mod collect;
pub mod data;
pub mod judge;
pub mod show;
