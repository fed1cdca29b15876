//! The objects and handles in a process at one moment.

mod heap;
mod known;
mod marks;
mod memory;
mod objects;
mod peak;
mod reach;
mod room;
mod snapshot;
mod spare;
mod tally;

use std::io;

use anyhow::{Result, anyhow, ensure};
use nix::errno::Errno;
use nix::unistd::Pid;
use procfs::ProcError;
use procfs::process::StatFlags;

use crate::data::Weighed;
use known::Files;
pub use peak::command;
use snapshot::Snapshot;
use vtable_system::proc;
use vtable_system::tracing::{Tracer, live_threads};

pub fn process(id: i32) -> Result<Weighed> {
    let (process, mut files) = (Pid::from_raw(id), Files::default());
    let mut weigh = || {
        ensure!(process != Pid::this() && process != Pid::parent(), "it is this program itself");
        let thread = *live_threads(process).first().ok_or(Errno::ESRCH)?;
        let flags = proc::thread(thread)?.stat()?.flags;
        ensure!(flags & StatFlags::PF_KTHREAD.bits() == 0, "it is a thread of the kernel");
        // Its files are read while it still runs.
        files.load(thread, &proc::mappings(thread))?;
        // The user may have named any of its threads.
        let main_thread = proc::status(thread).ok_or(Errno::ESRCH)?.tgid;
        Snapshot::take(&mut Tracer::new(Pid::from_raw(main_thread)), &mut files)
    };
    let snapshot = weigh().map_err(|error| explained(error).context(format!("can't weigh process {id}")))?;
    Ok(snapshot.weighed())
}

fn explained(error: anyhow::Error) -> anyhow::Error {
    let of_file = error.downcast_ref::<io::Error>().and_then(io::Error::raw_os_error).map(Errno::from_raw);
    let of_proc = match error.downcast_ref() {
        Some(ProcError::NotFound(_)) => Some(Errno::ENOENT),
        Some(ProcError::PermissionDenied(_)) => Some(Errno::EACCES),
        _ => None,
    };
    match of_file.or(of_proc).or(error.downcast_ref().copied()) {
        Some(Errno::ESRCH | Errno::ENOENT) => anyhow!("there is no such process, or it has ended"),
        Some(Errno::EPERM | Errno::EACCES) => anyhow!(
            "it may not be read. Run as its user or with sudo, or start it with `weigh -- COMMAND`. Your own processes \
             need `sysctl kernel.yama.ptrace_scope=0` on some systems, and a container needs --cap-add=SYS_PTRACE"
        ),
        _ => error,
    }
}
