//! Keeps a [`Tracer`] for each of a command's processes that has needed one.
//!
//! A process may grow until its very last moment, and its memory is gone by the time that polling notices its end. So a
//! large process is *followed*: it stays traced between snapshots, and the kernel stops it as it exits, while its
//! memory can still be read. Its tracer reports that with a [`Notice`].

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use nix::unistd::Pid;
use vtable_binary::Executable;
use vtable_system::proc;
use vtable_system::tracing::{Notice, Tracer};

/// A process with less anonymous memory than this isn't followed.
const MIN_FOLLOWED_BYTES: u64 = 1 << 20;
/// A process whose tracer has left because of its signals is followed again after this long.
const UNFOLLOWED_TIME: Duration = Duration::from_secs(1);
/// Parts of the names of the shared libraries that may contain LeakSanitizer.
const SANITIZER_LIBRARIES: [&str; 3] = ["libasan", "liblsan", "libclang_rt"];

pub struct TracerPool {
    tracers: HashMap<Pid, Tracer>,
    /// When each process may next be considered for following, on the command's own clock. Once it has been considered,
    /// that is never, unless a notice says that its tracer has left.
    reconsider_at: HashMap<Pid, Duration>,
    /// The two ends of the channel by which all the tracers report.
    notice_sender: Sender<Notice>,
    notice_receiver: Receiver<Notice>,
}

impl Default for TracerPool {
    fn default() -> Self {
        let (notice_sender, notice_receiver) = mpsc::channel();
        Self { tracers: HashMap::new(), reconsider_at: HashMap::new(), notice_sender, notice_receiver }
    }
}

impl TracerPool {
    pub fn tracer_for(&mut self, process: Pid) -> &mut Tracer {
        self.tracers.entry(process).or_insert_with(|| Tracer::new(process))
    }

    /// Starts to follow a process of this size, unless it is small, has been considered already, or must stay untraced.
    pub fn follow_until_exit(&mut self, process: Pid, bytes: u64, now: Duration) {
        let is_already_considered = self.reconsider_at.get(&process).is_some_and(|&time| time > now);
        if bytes < MIN_FOLLOWED_BYTES || is_already_considered {
            return;
        }
        self.reconsider_at.insert(process, Duration::MAX);

        if !may_have_leak_sanitizer(process) {
            let notice_sender = self.notice_sender.clone();
            // If the process can't be traced, its next snapshot will say why.
            _ = self.tracer_for(process).follow(notice_sender);
        }
    }

    /// Lets a process be considered afresh, now that it runs a new program.
    pub fn reconsider_now(&mut self, process: Pid) {
        self.reconsider_at.remove(&process);
    }

    /// Leaves a process alone for a while, now that a signal has made its tracer leave.
    pub fn reconsider_later(&mut self, process: Pid, now: Duration) {
        self.reconsider_at.insert(process, now + UNFOLLOWED_TIME);
    }

    pub fn pending_notice(&self) -> Option<Notice> {
        self.notice_receiver.try_recv().ok()
    }

    pub fn wait_for_notice(&self, timeout: Duration) -> Option<Notice> {
        self.notice_receiver.recv_timeout(timeout).ok()
    }

    /// Stops tracing a process. If it was waiting to exit, it now does.
    pub fn release(&mut self, process: Pid) {
        self.tracers.remove(&process);
    }

    pub fn release_all(&mut self) {
        self.tracers.clear();
    }

    /// Forgets every process but these.
    pub fn retain(&mut self, processes: &[Pid]) {
        self.tracers.retain(|process, _| processes.contains(process));
        self.reconsider_at.retain(|process, _| processes.contains(process));
    }
}

/// Returns whether a process has LeakSanitizer linked in or loaded, or can't be checked for it. That sanitizer traces
/// its own process at exit, and a process can have only one tracer.
fn may_have_leak_sanitizer(process: Pid) -> bool {
    let Ok(program) = Executable::open(format!("/proc/{process}/exe").as_ref()) else { return true };
    if program.section_contains(".rodata", "LeakSanitizer") {
        return true;
    }
    proc::mappings(process).iter().any(|mapping| {
        let path = mapping.path.to_string_lossy();
        SANITIZER_LIBRARIES.iter().any(|library| path.contains(library))
    })
}
