//! Runs a line as a shell would, and measures that line alone: not the shell's start, nor this program's memory.

use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread::{self, Builder, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::{child, foreground, os};

/// Waking more often could disturb what is timed.
pub const BETWEEN_CHECKS: Duration = Duration::from_millis(100);
/// Of each stream, this much of the end is kept.
const KEPT_BYTES: usize = 4 << 20;

/// A shell and all that it starts, which are a process group.
pub struct Job {
    group: Pid,
    changes: Receiver<Change>,
    readers: Vec<JoinHandle<io::Result<Printed>>>,
    /// The shell's stop before the line, and then the last that is known of it.
    ready: Change,
    latest: Change,
    started: Option<Instant>,
}

/// A process has stopped or ended. The figures include the children that it waited for.
#[derive(Clone, Copy)]
struct Change {
    process: i32,
    status: ExitStatus,
    at: Instant,
    cpu: Duration,
    peak_bytes: u64,
}

#[derive(Default)]
pub struct Printed {
    pub end: String,
    /// Of all of it.
    pub checksum: u32,
}

pub struct Ran {
    pub elapsed: Duration,
    pub cpu: Duration,
    /// Of its largest process.
    pub peak_bytes: u64,
    pub has_leftovers: bool,
    pub status: ExitStatus,
    pub stdout: Printed,
    pub stderr: Printed,
}

/// For [`Job::start`].
pub fn command(line: &str) -> Command {
    // A process's peak memory starts at that of the one which made it. So a first shell makes a second, and makes way.
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"/bin/sh -c "$0" sh; exit"#, &format!("kill -KILL $PPID; kill -STOP $$; {line}")]);
    command
}

impl Job {
    /// It waits for [`Self::resume`].
    pub fn start(mut command: Command) -> Result<Self> {
        child::check_signals()?;
        os::adopt_orphans()?;
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut first = child::start(&mut command).context("can't start a shell")?;
        let (stdout, stderr) = first.stdout.take().zip(first.stderr.take()).expect("they are piped");
        let readers = vec![aside(|| read(stdout))?, aside(|| read(stderr))?];
        let (group, status) = (first.id() as i32, first.wait()?);
        // The second shell doesn't get so far with a line that it can't read.
        let unread = Change { process: 0, status, at: Instant::now(), cpu: Duration::ZERO, peak_bytes: 0 };
        let ready = next_change(-group, libc::WUNTRACED).unwrap_or(unread);
        let (sender, changes) = channel();
        if ready.is_stop() {
            let all = std::iter::from_fn(move || next_change(ready.process, libc::WUNTRACED));
            aside(move || all.into_iter().try_for_each(|change| sender.send(change)))?;
        }
        Ok(Self { group: Pid::from_raw(group), changes, readers, ready, latest: ready, started: None })
    }

    pub fn resume(&mut self) {
        self.started.get_or_insert_with(Instant::now);
        self.signal(Signal::SIGCONT);
    }

    pub fn pause(&self) {
        self.signal(Signal::SIGSTOP);
    }

    /// It fails if there is no one left to get it.
    fn signal(&self, signal: Signal) -> bool {
        killpg(self.group, signal).is_ok()
    }

    /// Whether the line ends within this `time`.
    pub fn wait(&mut self, time: Duration) -> Result<bool> {
        let deadline = Instant::now() + time;
        while self.latest.is_stop() {
            child::check_signals()?;
            self.latest = match self.changes.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            {
                Ok(change) => change,
                Err(RecvTimeoutError::Timeout) => return Ok(false),
                Err(RecvTimeoutError::Disconnected) => bail!("its exit status was lost"),
            };
            if matches!(self.latest.status.stopped_signal(), Some(libc::SIGTTIN | libc::SIGTTOU)) {
                bail!("it asks for the terminal, which it can't have: give it its input in a file");
            }
        }
        Ok(true)
    }

    pub fn busy_threads(&self) -> usize {
        os::busy_threads(self.group)
    }

    pub fn has_succeeded(&self) -> bool {
        self.latest.status.success()
    }

    /// Once it has ended. This ends whatever any job has left running.
    pub fn finish(mut self) -> Result<Ran> {
        let orphans = std::iter::from_fn(|| next_change(-self.group.as_raw(), libc::WNOHANG));
        let all: Vec<_> = orphans.chain([self.latest]).collect();
        let has_leftovers = self.signal(Signal::SIGKILL);
        end_orphans();
        let mut printed = || self.readers.remove(0).join().expect("reading doesn't panic");
        let (stdout, stderr) = (printed()?, printed()?);
        Ok(Ran {
            elapsed: self.latest.at.saturating_duration_since(self.started.unwrap_or(self.latest.at)),
            cpu: all.iter().map(|each| each.cpu).sum::<Duration>().saturating_sub(self.ready.cpu),
            peak_bytes: all.iter().map(|each| each.peak_bytes).fold(0, u64::max),
            has_leftovers,
            status: self.latest.status,
            stdout,
            stderr,
        })
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}

impl Change {
    fn is_stop(&self) -> bool {
        self.status.stopped_signal().is_some()
    }
}

/// Kills all that this program has started, daemons too. One with other rights can't be, so this gives up in time.
pub fn end_orphans() {
    for _ in 0..100 {
        while next_change(-1, libc::WNOHANG).is_some() {}
        // SAFETY: it is given nowhere to write.
        if unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) } < 0 {
            return;
        }
        foreground::descendants().into_iter().for_each(|(process, _)| _ = kill(process, Signal::SIGKILL));
        thread::sleep(Duration::from_millis(2));
    }
}

/// `which` and `options` are as for `wait4`.
fn next_change(which: i32, options: i32) -> Option<Change> {
    let mut status = 0;
    // SAFETY: all zeros is a valid usage, and the call only writes that and the status.
    let (process, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(which, &mut status, options, &mut usage), usage)
    };
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, 1000 * time.tv_usec as u32);
    (process > 0).then(|| Change {
        process,
        status: ExitStatus::from_raw(status),
        at: Instant::now(),
        cpu: time(usage.ru_utime) + time(usage.ru_stime),
        peak_bytes: 1024 * usage.ru_maxrss as u64,
    })
}

/// On a thread that keeps off the CPU which this one may be pinned to.
fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<JoinHandle<T>> {
    let unpinned = || {
        let _ = vtable_timer::unpin();
        work()
    };
    Builder::new().spawn(unpinned).context("can't start a thread")
}

fn read(pipe: impl Read) -> io::Result<Printed> {
    struct Summed<R>(R, crc32fast::Hasher);
    impl<R: Read> Read for Summed<R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(buffer).inspect(|&bytes| self.1.update(&buffer[..bytes]))
        }
    }
    let mut summed = Summed(pipe, crc32fast::Hasher::new());
    let end = String::from_utf8_lossy(&child::last_of(&mut summed, KEPT_BYTES)?).into_owned();
    Ok(Printed { end, checksum: summed.1.finalize() })
}
