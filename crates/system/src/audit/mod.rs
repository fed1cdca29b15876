//! Sees each file that a command is about to use, and can refuse it.
//!
//! A race has to know what a build really opens, and has to stop it *before* it writes in the
//! user's checkout. Looking at the command can't tell, since paths also come from generated files,
//! the environment and symbolic links. A mount namespace would confine the build, but Docker and
//! Ubuntu refuse those to ordinary users.
//!
//! So the command runs under a seccomp filter with user notification (see seccomp_unotify(2)),
//! which needs no privilege, and which all of its descendants inherit. The kernel holds each
//! system call that names a file until a thread of ours has shown it to an [`Auditor`].
//!
//! This guards against accidents, and is no sandbox: a program that wants to can get around it.

#[cfg(target_os = "linux")]
mod calls;
#[cfg(target_os = "linux")]
mod channels;
#[cfg(target_os = "linux")]
mod filter;
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod listener;

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow, ensure};
use nix::errno::Errno;
use nix::unistd::Pid;

use super::supervisor;
pub use listener::attach;

/// Which system calls are audited. Each one that is takes some microseconds longer.
#[derive(Clone, Copy, PartialEq)]
pub enum AuditScope {
    Everything,
    /// Only the calls that may change a file.
    Changes,
    /// Only the calls whose action is [`Action::ChangeMetadata`].
    Metadata,
}

/// What a system call is about to do to a file.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Action {
    /// Opens it for reading, or makes it the current folder.
    Read,
    Execute,
    /// Opens it for writing, or puts another file in its place.
    Write,
    /// Opens it for both reading and writing, and keeps what it holds, as a database does.
    Update,
    /// Makes a folder, a link or a device, which fails if the name is taken.
    Create,
    /// Deletes it, or moves it away.
    Remove,
    /// Changes its permissions, its owner, its times or its extended attributes.
    ChangeMetadata,
    /// Gives it a second name, through which it could be written.
    HardLink,
}

pub struct Access {
    pub thread: Pid,
    /// The path is absolute, but may still hold `..` and symbolic links.
    pub path: PathBuf,
    /// Whether the call follows the path's last component, if that is a symbolic link.
    pub follows_link: bool,
    pub action: Action,
}

pub trait Auditor: Send + Sync {
    /// Returns the error that the system call is to fail with, if it mustn't go on.
    fn audit(&self, access: &Access) -> Result<(), Errno>;

    /// Is told that the command is opening a socket or System V IPC, if the scope is [`AuditScope::Everything`].
    fn note_channel(&self) {}
}

impl Action {
    pub fn is_change(self) -> bool {
        !matches!(self, Self::Read | Self::Execute)
    }
}

/// Audits a trivial command, and fails if that doesn't work here.
pub fn check() -> Result<()> {
    #[derive(Default)]
    struct SeesNull(AtomicBool);

    impl Auditor for SeesNull {
        fn audit(&self, access: &Access) -> Result<(), Errno> {
            self.0.fetch_or(access.path.as_os_str() == "/dev/null", Ordering::Relaxed);
            Ok(())
        }
    }

    let auditor = Arc::new(SeesNull::default());
    let mut command = Command::new("/bin/sh");
    attach(command.args(["-c", ": </dev/null"]), AuditScope::Everything, auditor.clone())?;
    let output = supervisor::run(&mut command, &[], || Ok(())).map_err(|error| {
        anyhow!("seccomp's user notification, which needs Linux 5.8, failed: {}", error.root_cause())
    })?;
    ensure!(
        output.status.success() && auditor.0.load(Ordering::Relaxed),
        "a child process's memory can't be read, which happens if the sysctl kernel.yama.ptrace_scope is above 1"
    );
    Ok(())
}
