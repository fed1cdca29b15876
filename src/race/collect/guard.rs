//! Stops a rival that hangs or eats the memory, and says what became of one that ended.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, LazyLock};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::Itertools;
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::WaitStatus;
use nix::unistd::Pid;

use super::board::{Board, Stage};
use crate::core::bytes;
use crate::system::{self, child};

const BETWEEN_CHECKS: Duration = Duration::from_millis(50);
/// Of what a rival wrote to standard error before it stopped.
pub const LAST_LINES: usize = 12;
pub const LONGEST_LINE: usize = 300;

/// The system would otherwise choose what to kill, after a long crawl.
static MOST_BYTES: LazyLock<u64> = LazyLock::new(|| system::available_memory() / 10 * 9);

#[derive(Default)]
pub struct Guard(Option<(Sender<()>, JoinHandle<Result<()>>)>);

impl Guard {
    pub fn start(name: &str, id: Pid, board: Arc<Board>, timeout: Duration) -> Result<Self> {
        let (name, most_bytes, (sender, stopped)) = (name.to_owned(), *MOST_BYTES, channel());
        let mut last_change = (board.calls(), Instant::now());
        let mut check = move || {
            child::check_signals()?;
            let Some(stage) = board.stage() else { return Ok(()) };
            if board.calls() != last_change.0 {
                last_change = (board.calls(), Instant::now());
            }
            ensure!(
                last_change.1.elapsed() <= timeout,
                "{name} timed out after {} s {stage}: use a smaller --size, or a longer --timeout",
                timeout.as_secs_f64()
            );
            let used = system::private_bytes(id.as_raw() as u32).unwrap_or(0);
            ensure!(
                used <= most_bytes,
                "{name} was stopped {stage}, as memory ran out at {}: use a smaller --size",
                bytes(used)
            );
            Ok(())
        };
        let watch = move || {
            let _ = vtable_timer::unpin();
            while stopped.recv_timeout(BETWEEN_CHECKS) == Err(RecvTimeoutError::Timeout) {
                check().inspect_err(|_| _ = killpg(id, Signal::SIGKILL))?;
            }
            Ok(())
        };
        Ok(Self(Some((sender, Builder::new().spawn(watch).context("can't start a thread")?))))
    }

    /// Why it killed the rival, if it did.
    pub fn stop(&mut self) -> Option<Error> {
        let (sender, thread) = self.0.take()?;
        drop(sender);
        thread.join().ok()?.err()
    }
}

pub fn blame(name: &str, stage: Option<Stage>, ending: Option<WaitStatus>, complaint: &str) -> Error {
    let lines = complaint.trim_end().lines().collect_vec();
    let last_lines = lines.iter().tail(LAST_LINES).collect_vec();
    // A panic that reaches a C function causes another, with a backtrace that says nothing new.
    let (fate, said) = match (ending, lines.iter().position(|line| line.contains("panicked at"))) {
        (Some(WaitStatus::Exited(_, status)), _) => (format!("called exit({status})"), last_lines),
        (_, Some(first)) => {
            let message = lines[first..].iter().take_while(|line| {
                !["note: run with", "stack backtrace"].iter().any(|end| line.starts_with(end))
            });
            ("panicked".into(), message.take(LAST_LINES).collect_vec())
        }
        (Some(WaitStatus::Signaled(_, signal, _)), _) => (format!("crashed with {signal}"), last_lines),
        _ => ("crashed".into(), last_lines),
    };
    let said = said.iter().map(|line| format!("\n{line:.LONGEST_LINE$}")).join("");
    let said = if said.is_empty() { said } else { format!(", and said:{said}") };
    anyhow!("{name} {fate} {}{said}", stage.map_or("between two calls".into(), |stage| stage.to_string()))
}
