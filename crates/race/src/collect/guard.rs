//! Kills a rival that hangs or exhausts the memory, and words the error for one that ended unexpectedly.
//!
//! The thread that gave a rival its order is blocked in `waitpid`. So each rival has a guard thread, which polls the
//! rival's board and its memory, and kills its whole process group if either shows trouble.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, LazyLock};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Error, Result, anyhow, ensure};
use itertools::Itertools;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use vtable_stats::format_bytes;
use vtable_system::spawn_unpinned;
use vtable_system::supervisor::Stopwatch;

use super::board::{Board, DriverStage};

const BETWEEN_CHECKS: Duration = Duration::from_millis(50);
/// An error quotes at most this many lines of a rival's output, each cut to [`LONGEST_LINE`] characters.
pub const LAST_LINES: usize = 12;
pub const LONGEST_LINE: usize = 300;

/// The most memory that a rival may use. Without a limit, the system would thrash, and then the OOM killer would choose
/// what to kill.
static MOST_BYTES: LazyLock<u64> = LazyLock::new(|| vtable_system::available_memory() / 10 * 9);

/// The thread that watches one rival, with a channel whose closing tells it to stop. It is `None` once it has stopped.
pub struct RivalGuard(Option<(Sender<()>, JoinHandle<Result<()>>)>);

impl RivalGuard {
    /// Starts to watch the process `id`. The `timeout` is for one set-up or one batch.
    pub fn start(name: &str, id: Pid, board: Arc<Board>, timeout: Duration) -> Result<Self> {
        let name = name.to_owned();
        let most_bytes = *MOST_BYTES;
        let (sender, stopped) = channel();
        let mut calls = board.calls();
        let mut since_last_call = Stopwatch::start();
        let mut check = move || {
            let Some(stage) = board.stage() else { return Ok(()) };
            if board.calls() != calls {
                calls = board.calls();
                since_last_call = Stopwatch::start();
            }
            ensure!(
                since_last_call.elapsed() <= timeout,
                "{name} timed out after {} s {stage}: use a smaller --size, or a longer --timeout",
                timeout.as_secs_f64()
            );
            let used = vtable_system::private_bytes(id.as_raw() as u32).unwrap_or(0);
            ensure!(
                used <= most_bytes,
                "{name} was killed {stage}, since it was using {} and the machine was running out of memory: use a \
                 smaller --size",
                format_bytes(used)
            );
            Ok(())
        };
        let watch = move || {
            while stopped.recv_timeout(BETWEEN_CHECKS) == Err(RecvTimeoutError::Timeout) {
                if let Err(reason) = check() {
                    let _ = killpg(id, Signal::SIGKILL);
                    return Err(reason);
                }
            }
            Ok(())
        };
        Ok(Self(Some((sender, spawn_unpinned(watch)?))))
    }

    /// Stops watching. Returns the reason that the guard killed the rival, if it did.
    pub fn stop(&mut self) -> Option<Error> {
        let (sender, thread) = self.0.take()?;
        drop(sender);
        thread.join().ok()?.err()
    }
}

/// Returns the error for a rival that ended during `stage`. It quotes the `complaint` that the rival wrote to stderr.
pub fn blame(name: &str, stage: Option<DriverStage>, ending: Option<ExitStatus>, complaint: &str) -> Error {
    let lines = complaint.trim_end().lines().collect_vec();
    let last_lines = lines.iter().tail(LAST_LINES).collect_vec();
    // A panic that reaches a C function causes another, with a backtrace that says nothing new.
    let panic = lines.iter().position(|line| line.contains("panicked at"));
    let exit_code = ending.and_then(|status| status.code());
    let signal = ending.and_then(|status| Signal::try_from(status.signal()?).ok());
    let (fate, said) = match (exit_code, panic, signal) {
        (Some(code), ..) => (format!("called exit({code})"), last_lines),
        (_, Some(first), _) => {
            let message = lines[first..].iter().take_while(|line| {
                !["note: run with", "stack backtrace"].iter().any(|end| line.starts_with(end))
            });
            ("panicked".into(), message.take(LAST_LINES).collect_vec())
        }
        (.., Some(signal)) => (format!("crashed with {signal}"), last_lines),
        _ => ("crashed".into(), last_lines),
    };
    let said = said.iter().map(|line| format!("\n{line:.LONGEST_LINE$}")).join("");
    let said = if said.is_empty() { said } else { format!(", and printed:{said}") };
    anyhow!(
        "{name} {fate} {}{said}",
        stage.map_or("outside race_setup and race_run".into(), |stage| stage.to_string())
    )
}
