//! Lets a tracer's thread sleep until a tracee stops, an order comes, or its next poll is due.
//!
//! `waitid` has no timeout, so the thread polls a socket to which the handler of `SIGCHLD` writes (the self-pipe
//! trick).

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::signal::{SigSet, Signal};
use signal_hook::SigId;
use signal_hook::low_level::{pipe, unregister};

pub struct Bell {
    socket: UnixStream,
    handler: SigId,
}

/// Rings a bell from another thread.
pub struct Ringer(UnixStream);

impl Bell {
    pub fn new() -> io::Result<(Self, Ringer)> {
        let (socket, other_end) = UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        other_end.set_nonblocking(true)?;
        let handler = pipe::register(libc::SIGCHLD, other_end.try_clone()?)?;
        Ok((Self { socket, handler }, Ringer(other_end)))
    }

    pub fn wait_until(&mut self, deadline: Instant) {
        let timeout = deadline.saturating_duration_since(Instant::now());
        // We may have inherited a mask that blocks `SIGCHLD`.
        let mut mask = SigSet::all();
        mask.remove(Signal::SIGCHLD);
        let mut sockets = [PollFd::new(self.socket.as_fd(), PollFlags::POLLIN)];
        // These fail only if a signal has ended the wait, or nothing has rung.
        _ = ppoll(&mut sockets, Some(timeout.into()), Some(mask));
        _ = self.socket.read(&mut [0; 256]);
    }
}

impl Drop for Bell {
    fn drop(&mut self) {
        unregister(self.handler);
    }
}

impl Ringer {
    pub fn ring(&self) {
        // A full socket has rung already, and a closed one has nobody to wake.
        _ = (&self.0).write(&[0]);
    }
}
