//! Decides about each system call of a rival's commands, while the kernel holds it.
//!
//! A read is only noted. A change is first steered into the shadow if its path passes through an
//! outward link, and is refused if it would still reach one of the user's files.

use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use vtable_system::audit::{Access, Action, Auditor};

use super::{Refusal, Seal, SealState, is_users_code};
use crate::collect::commands::file_kinds::library_name;
use crate::collect::commands::paths::{Resolved, resolve};

/// This compiler cache has a server do the compiling, which may have been started outside the race.
const SCCACHE: &str = "sccache";
/// The flags of gcc, clang and rustc that the path of an output follows.
const OUTPUT_FLAGS: [&str; 3] = ["-o", "-MF", "--out-dir"];

impl Seal {
    fn audit_use(&self, state: &mut SealState, access: &Access) {
        let resolved = resolve(&access.path, access.follows_link);
        let path = resolved.path.clone();
        state.catcher.observe(access, &path);
        let Ok(metadata) = path.metadata() else {
            let real = self.shadow.real_path(&path).filter(|real| real.exists());
            return state.trail.missing.extend(real);
        };
        if metadata.is_dir() {
            return self.audit_folder(state, resolved);
        }
        if !metadata.is_file() {
            return;
        }
        let is_own = |program: &PathBuf| program.starts_with(&self.own_folder);
        if access.action == Action::Execute {
            state.programs.insert(access.thread, path.clone());
            state.trail.executed.insert(path.clone());
        } else if library_name(&path).is_some() && state.programs.get(&access.thread).is_some_and(is_own) {
            state.trail.libraries.insert(path.clone());
        }
        state.trail.read.insert(path);
    }

    /// A process that has opened or entered a real folder can name the files in it without passing through
    /// the shadow. So a folder behind an outward link is copied first, or else becomes read-only.
    fn audit_folder(&self, state: &mut SealState, folder: Resolved) {
        let Some(link) = folder.links.into_iter().find(|link| self.shadow.is_outward_link(link)) else {
            return;
        };
        let real = self.shadow.real_path(&link).expect("an outward link is in the shadow");
        if state.too_large.contains(&real) || !self.shadow.import(&real).unwrap_or(false) {
            state.too_large.insert(real);
            state.read_only.insert(folder.path);
        }
    }

    fn audit_change(&self, state: &mut SealState, access: &Access) -> Result<(), Errno> {
        let mut resolved = resolve(&access.path, access.follows_link);
        if access.action != Action::HardLink
            && resolved.links.iter().any(|link| self.shadow.is_outward_link(link))
        {
            // If this fails, the path still leads out of the shadow, and is refused below.
            let _ = self.shadow.make_private(&access.path, access.follows_link);
            resolved = resolve(&access.path, access.follows_link);
        }
        let is_users = self.is_users(state, access.action, &resolved);
        let path = resolved.path;
        if is_users && would_change(access.action, &path) {
            if access.action == Action::HardLink {
                // This is the error for a link between two file systems, on which tools copy the file instead.
                return Err(Errno::EXDEV);
            }
            let is_optional = path.iter().any(|folder| folder == "__pycache__" || folder == ".git")
                || (access.action == Action::Update && path.exists());
            state.trail.refusals.push(Refusal { path, is_optional });
            return Err(Errno::EROFS);
        }
        state.catcher.observe(access, &path);
        if is_users {
            return Ok(());
        }
        if !path.starts_with(&self.own_folder) && would_change(access.action, &path) {
            state.trail.changed_outside.insert(path.clone());
        }
        if matches!(access.action, Action::Write | Action::Update | Action::Create) {
            state.trail.written.insert(path);
        }
        Ok(())
    }

    /// Whether a file is one of the user's, which a command mustn't apply `action` to.
    fn is_users(&self, state: &SealState, action: Action, file: &Resolved) -> bool {
        let path = &file.path;
        if path.starts_with(&self.own_folder) {
            return false;
        }
        let is_behind_link_in_copy = file.links.iter().any(|link| link.starts_with(&self.own_folder));
        let is_read_only = path.ancestors().any(|above| state.read_only.contains(above));
        let moves_checkout = action == Action::Remove && self.shadow.checkout.starts_with(path);
        self.is_protected(path)
            || is_behind_link_in_copy
            || is_read_only
            || moves_checkout
            || (state.is_building && is_users_code(path))
    }

    /// sccache's server isn't audited if the user started it. So the client's arguments are audited in its place.
    fn audit_sccache(&self, state: &mut SealState, thread: Pid) -> Result<(), Errno> {
        let Some(client) = vtable_system::invocation(thread, |_| true) else { return Ok(()) };
        for [before, word] in client.argv.array_windows() {
            let is_output = OUTPUT_FLAGS.contains(&before.as_str());
            let action = if is_output { Action::Write } else { Action::Read };
            let access = Access { thread, path: client.folder.join(word), follows_link: true, action };
            match is_output {
                true => self.audit_change(state, &access)?,
                false => self.audit_use(state, &access),
            }
        }
        Ok(())
    }
}

impl Auditor for Seal {
    fn audit(&self, access: &Access) -> Result<(), Errno> {
        let state = &mut *self.state();
        if state.programs.get(&access.thread).is_some_and(|program| program.ends_with(SCCACHE)) {
            // This is the client's first call, so it hasn't yet asked anything of the server.
            state.programs.remove(&access.thread);
            if self.audit_sccache(state, access.thread).is_err() {
                let _ = kill(access.thread, Signal::SIGKILL);
            }
        }
        match access.action {
            Action::Read | Action::Execute => self.audit_use(state, access),
            _ => {
                state.changes.all += 1;
                state.changes.metadata += u64::from(access.action == Action::ChangeMetadata);
                self.audit_change(state, access)?;
            }
        }
        Ok(())
    }
}

/// Whether a system call would really change a file. `mkdir -p` and `rm -f` often wouldn't.
fn would_change(action: Action, path: &Path) -> bool {
    let Ok(existing) = path.symlink_metadata() else {
        return matches!(action, Action::Write | Action::Update | Action::Create);
    };
    match action {
        Action::Create => false,
        // Writing to a device or a pipe is harmless.
        Action::Write | Action::Update => existing.is_file() || existing.is_dir() || existing.is_symlink(),
        _ => true,
    }
}
