//! Chooses how the user's files are guarded during the timed runs.
//!
//! The audit is the best guard, since it names what it refuses. But it adds time to each change of a
//! file, much the same for each rival, and that brings their ratio nearer to 1. So where the warm-up
//! changed many files, the kernel's Landlock takes over. Landlock doesn't cover a file's metadata, so
//! changes to that are still audited, unless there are many of those too.

use std::time::Duration;

use anyhow::{Result, bail};
use itertools::Itertools;
use vtable_system::audit::AuditScope;
use vtable_system::supervisor::shell::ShellOutcome;

use super::rival::BuiltRival;
use super::seal::ChangeCounts;
use super::warm_up::WarmedRival;

/// Roughly what the audit adds to one system call, at most.
const AUDIT_TIME: Duration = Duration::from_micros(30);
/// Auditing this many changes takes less time than starting a program does, so they aren't counted.
const FEW_CHANGES: u64 = 10;
/// The audit is avoided if it would add more than this share to a run's time.
const NOTICEABLE_SHARE: f64 = 0.01;
/// Where the audit can't be avoided, the race is refused beyond this share. It makes a gap of 5% one of 4.5%.
const TOLERABLE_SHARE: f64 = 0.1;

/// All the rivals get the same guard, so that they are timed alike.
pub fn choose(rivals: &mut [BuiltRival], warmed: &[WarmedRival]) -> Result<()> {
    let mut share_of_all: f64 = 0.0;
    let mut share_of_metadata: f64 = 0.0;
    for first in warmed.iter().flat_map(|warmed| &warmed.first_runs) {
        let ChangeCounts { all, metadata } = first.changes;
        share_of_all = share_of_all.max(audit_share(all, &first.run.outcome));
        share_of_metadata = share_of_metadata.max(audit_share(metadata, &first.run.outcome));
    }
    if share_of_all <= NOTICEABLE_SHARE {
        return Ok(());
    }

    let workspaces = rivals.iter_mut().flat_map(|rival| &mut rival.workspace).collect_vec();
    let confinements: Vec<_> = match workspaces
        .iter()
        .map(|workspace| workspace.build_confinement())
        .try_collect()
    {
        Ok(confinements) => confinements,
        Err(_) if share_of_all <= TOLERABLE_SHARE => return Ok(()),
        Err(cause) => bail!(
            "the command changes so many files that checking each change with seccomp would distort its time. \
             Landlock can't protect your checkout instead, since {cause}.\n\
             Build each rival yourself, and race them with --run alone."
        ),
    };
    let still_audited = (share_of_metadata <= NOTICEABLE_SHARE).then_some(AuditScope::Metadata);
    for (workspace, confinement) in workspaces.into_iter().zip(confinements) {
        workspace.confine(confinement, still_audited);
    }
    Ok(())
}

/// Estimates the time that auditing this many `changes` adds to a run, as a share of the run's own.
fn audit_share(changes: u64, ran: &ShellOutcome) -> f64 {
    // The elapsed time includes the audit, and the CPU time may be that of many threads.
    let own_time = ran.cpu.min(ran.elapsed).max(AUDIT_TIME);
    changes.saturating_sub(FEW_CHANGES) as f64 * AUDIT_TIME.div_duration_f64(own_time)
}
