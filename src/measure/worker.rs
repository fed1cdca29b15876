//! Runs a job in a fresh copy of this program, which gets new addresses and new pages.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{callgrind, timer};
use crate::platform;

/// The hidden command that a worker is started with.
pub const COMMAND: &str = "__worker";

#[derive(Serialize, Deserialize)]
pub enum Request {
    Time(Box<timer::Job>),
    Simulate(callgrind::Job),
}

pub fn time(job: timer::Job) -> Result<timer::Timed> {
    let reply = ask(Command::new(std::env::current_exe()?), &Request::Time(Box::new(job)))?;
    Ok(serde_json::from_slice(&reply)?)
}

/// Sends `request` to the worker that `command` starts, and returns what it prints.
pub fn ask(mut command: Command, request: &Request) -> Result<Vec<u8>> {
    command.arg(COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { command.pre_exec(|| Ok(platform::die_with_parent()?)) };
    let mut worker = command.spawn().context("can't start a worker")?;
    let sent = serde_json::to_writer(worker.stdin.take().expect("it is piped"), request);
    let output = worker.wait_with_output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    // valgrind's own chatter starts with dashes or equals signs.
    let reason = complaint.lines().find(|line| !line.trim().is_empty() && !line.starts_with(['-', '=']));
    ensure!(
        output.status.success(),
        "a worker failed ({}): {}",
        output.status,
        reason.unwrap_or("it gave no reason")
    );
    sent?;
    Ok(output.stdout)
}

/// The worker's side.
pub fn serve() -> Result<String> {
    Ok(match serde_json::from_reader(io::stdin().lock())? {
        Request::Time(job) => serde_json::to_string(&job.run()?)?,
        Request::Simulate(job) => serde_json::to_string(&job.run()?)?,
    })
}
