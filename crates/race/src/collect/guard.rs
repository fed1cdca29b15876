//! Stops a rival that hangs or eats the memory, and says what became of one that ended.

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

use super::board::{Board, Stage};
use vtable_stats::bytes;
use vtable_system::spawn_unpinned;
use vtable_system::supervisor::Stopwatch;

const BETWEEN_CHECKS: Duration = Duration::from_millis(50);
/// Of what a rival wrote to standard error before it stopped.
pub const LAST_LINES: usize = 12;
pub const LONGEST_LINE: usize = 300;

/// The system would otherwise choose what to kill, after a long crawl.
static MOST_BYTES: LazyLock<u64> = LazyLock::new(|| vtable_system::available_memory() / 10 * 9);

pub struct Guard(Option<(Sender<()>, JoinHandle<Result<()>>)>);

impl Guard {
    pub fn start(name: &str, id: Pid, board: Arc<Board>, timeout: Duration) -> Result<Self> {
        let (name, most_bytes, (sender, stopped)) = (name.to_owned(), *MOST_BYTES, channel());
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
                "{name} was stopped {stage}, as memory ran out at {}: use a smaller --size",
                bytes(used)
            );
            Ok(())
        };
        let watch = move || {
            while stopped.recv_timeout(BETWEEN_CHECKS) == Err(RecvTimeoutError::Timeout) {
                check().inspect_err(|_| _ = killpg(id, Signal::SIGKILL))?;
            }
            Ok(())
        };
        Ok(Self(Some((sender, spawn_unpinned(watch)?))))
    }

    /// Why it killed the rival, if it did.
    pub fn stop(&mut self) -> Option<Error> {
        let (sender, thread) = self.0.take()?;
        drop(sender);
        thread.join().ok()?.err()
    }
}

pub fn blame(name: &str, stage: Option<Stage>, ending: Option<ExitStatus>, complaint: &str) -> Error {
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
    let said = if said.is_empty() { said } else { format!(", and said:{said}") };
    anyhow!("{name} {fate} {}{said}", stage.map_or("between two calls".into(), |stage| stage.to_string()))
}
