//! Runs another program so that nothing of it outlives its run, or ours.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, mpsc};
use std::thread::{self, Builder};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

const BETWEEN_CHECKS: Duration = Duration::from_millis(20);
/// A program may print or complain without end, so only this much of the last of it is kept.
const OUTPUT_BYTES: usize = 64 << 20;
pub const COMPLAINT_BYTES: usize = 1 << 20;

static CAUGHT_SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Ctrl-C and its like. Catching a hang-up would undo `nohup`.
pub fn ending_signals() -> impl Iterator<Item = i32> {
    [SIGINT, SIGTERM].into_iter().chain((!is_ignored(SIGHUP)).then_some(SIGHUP))
}

pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid action, and the call only writes the present one over it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Has Ctrl-C and its like make [`run`] fail, so that `action` can clear up before they end the program.
pub fn tidily<T>(action: impl FnOnce() -> Result<T>) -> Result<T> {
    for signal in ending_signals() {
        signal_hook::flag::register_usize(signal, CAUGHT_SIGNAL.clone(), signal as usize)?;
    }
    let result = action();
    if let signal @ 1.. = CAUGHT_SIGNAL.load(Ordering::Relaxed) {
        signal_hook::low_level::emulate_default_handler(signal as i32)?;
    }
    result
}

pub fn check_signals() -> Result<()> {
    ensure!(CAUGHT_SIGNAL.load(Ordering::Relaxed) == 0, "it was interrupted");
    Ok(())
}

/// In a process group of its own. It is killed if this thread ends.
pub fn start(command: &mut Command) -> io::Result<Child> {
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { command.process_group(0).pre_exec(|| Ok(super::die_with_parent()?)) }.spawn()
}

/// Gives the program `input`, and kills it if `check` fails. That is called often.
pub fn run(command: &mut Command, input: &[u8], mut check: impl FnMut() -> Result<()>) -> Result<Output> {
    check_signals()?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        start(command).with_context(|| format!("can't start {}", command.get_program().display()))?;
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut stdin, stdout), stderr) = pipes.expect("they are piped");
    let (id, (sender, ended)) = (child.id(), mpsc::channel());
    // This fails if there is no one left, which is the aim.
    let end_all = || _ = killpg(Pid::from_raw(id as i32), Signal::SIGKILL);
    thread::scope(|scope| {
        let start_threads = || {
            // A program that doesn't read its input will say why.
            Builder::new().spawn_scoped(scope, move || stdin.write_all(input))?;
            Builder::new().spawn_scoped(scope, move || sender.send(child.wait()))?;
            io::Result::Ok([
                Builder::new().spawn_scoped(scope, || last_of(stdout, OUTPUT_BYTES))?,
                Builder::new().spawn_scoped(scope, || last_of(stderr, COMPLAINT_BYTES))?,
            ])
        };
        let readers = start_threads().inspect_err(|_| end_all()).context("can't start a thread")?;
        let status = loop {
            if let Ok(status) = ended.recv_timeout(BETWEEN_CHECKS) {
                break status.map_err(Into::into);
            }
            if let Err(error) = check_signals().and_then(|()| check()) {
                break Err(error);
            }
        };
        end_all();
        let [stdout, stderr] = readers.map(|reader| reader.join().expect("reading doesn't panic"));
        Ok(Output { status: status?, stdout: stdout?, stderr: stderr? })
    })
}

pub fn last_of(mut pipe: impl Read, most_bytes: usize) -> io::Result<Vec<u8>> {
    let mut kept = VecDeque::new();
    while io::copy(&mut pipe.by_ref().take(1 << 16), &mut kept)? > 0 {
        kept.drain(..kept.len().saturating_sub(most_bytes));
    }
    Ok(kept.into())
}
