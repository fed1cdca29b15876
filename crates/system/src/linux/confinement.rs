//! Lets a command write only in given places, with Landlock. See landlock(7).
//!
//! The kernel does the checking, so this costs far less than an audit. But it can't say what it has
//! refused, it doesn't cover a file's permissions or times, and it can't allow a folder while
//! refusing one inside it.

use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr};

/// A Landlock ruleset.
pub struct Confinement(Arc<OwnedFd>);

impl Confinement {
    /// Each of the `places` is a file, or a folder with all that is in it.
    pub fn new(places: &[PathBuf]) -> Result<Self> {
        // Before version 3, Landlock couldn't refuse to truncate a file.
        let writes = AccessFs::from_write(ABI::V3);
        let ruleset =
            Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(writes);
        let ruleset = ruleset
            .and_then(Ruleset::create)
            .ok()
            .context("this system lacks Landlock version 3, which came with Linux 6.2")?;
        let ruleset = ruleset.add_rules(landlock::path_beneath_rules(places, writes))?;
        let descriptor: Option<OwnedFd> = ruleset.into();
        Ok(Self(Arc::new(descriptor.context("a Landlock ruleset couldn't be created")?)))
    }

    /// Arranges for `command` to be confined once it is started, with all that it starts in turn.
    pub fn apply(&self, command: &mut Command) {
        let ruleset = self.0.clone();
        let confine = move || {
            nix::sys::prctl::set_no_new_privs()?;
            // SAFETY: the call takes a descriptor and flags, and touches no memory.
            let result = unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) };
            Ok(nix::errno::Errno::result(result).map(drop)?)
        };
        // SAFETY: the closure only makes system calls, which is allowed after a fork.
        unsafe { command.pre_exec(confine) };
    }
}
