//! The table of the system calls that wait, by what an interruption does to them.
//!
//! The kernel restarts most calls that a stop has interrupted, and the program notices nothing. The exceptions fail
//! with `EINTR` even though no handler has run: signal(7) lists them under "Interruption of system calls and library
//! functions by stop signals". Their timeouts are relative, so making one again also starts its timeout again. For each
//! of those, this table says where its timeout is, and what it returns when that has run out.

use std::time::Duration;

use nix::unistd::Pid;

use super::call::{SYS_IO_PGETEVENTS, SystemCall};
use super::descriptor::{Descriptor, FileKind, Protocol};
use super::ptrace::read_array;

/// The flags of `io_uring_enter`, from include/uapi/linux/io_uring.h.
pub const IORING_ENTER_GETEVENTS: i32 = 1 << 0;
const IORING_ENTER_EXT_ARG: i32 = 1 << 3;
const IORING_ENTER_ABS_TIMER: i32 = 1 << 5;
const IORING_ENTER_EXT_ARG_REG: i32 = 1 << 6;

/// A call that an interruption can make fail.
#[derive(Clone, Copy)]
pub struct Wait {
    pub timeout: Timeout,
    /// What the call returns once its timeout has run out.
    pub timeout_result: i64,
}

#[derive(Clone, Copy)]
pub enum Timeout {
    /// The call waits for ever, or until a fixed time. Either way, it can simply be made again.
    None,
    After(Duration),
    /// The timeout is this option of this socket, which we weren't allowed to read.
    Unread {
        socket: i32,
        option: i32,
    },
}

impl Timeout {
    /// Interprets the value of `SO_RCVTIMEO` or `SO_SNDTIMEO`.
    pub fn of_socket(length: Duration) -> Self {
        if length.is_zero() { Self::None } else { Self::After(length) }
    }
}

impl Wait {
    pub fn of(thread: Pid, call: &SystemCall) -> Option<Self> {
        let timespec = |index: usize| read_timespec(thread, call.arguments[index]);
        let wait = |timeout, errno: i32| Some(Self { timeout, timeout_result: -i64::from(errno) });
        let on_socket = |index: usize, option| Self::on_socket(thread, call, index, option);
        match call.number {
            libc::SYS_epoll_wait | libc::SYS_epoll_pwait => wait(milliseconds(call.int(3)), 0),
            libc::SYS_epoll_pwait2 => wait(timespec(3), 0),
            libc::SYS_rt_sigtimedwait => wait(timespec(2), libc::EAGAIN),
            libc::SYS_semop => wait(Timeout::None, 0),
            libc::SYS_semtimedop => wait(timespec(3), libc::EAGAIN),
            libc::SYS_io_getevents | SYS_IO_PGETEVENTS => wait(timespec(4), 0),
            libc::SYS_io_uring_enter => wait(ring_timeout(thread, call), libc::ETIME),
            libc::SYS_read
            | libc::SYS_readv
            | libc::SYS_preadv2
            | libc::SYS_recvfrom
            | libc::SYS_recvmsg
            | libc::SYS_recvmmsg
            | libc::SYS_accept
            | libc::SYS_accept4 => on_socket(0, libc::SO_RCVTIMEO),
            libc::SYS_write
            | libc::SYS_writev
            | libc::SYS_pwritev2
            | libc::SYS_sendto
            | libc::SYS_sendmsg
            | libc::SYS_sendmmsg
            | libc::SYS_sendfile
            | libc::SYS_connect => on_socket(0, libc::SO_SNDTIMEO),
            libc::SYS_splice => on_socket(0, libc::SO_RCVTIMEO).or_else(|| on_socket(2, libc::SO_SNDTIMEO)),
            _ => None,
        }
    }

    fn on_socket(thread: Pid, call: &SystemCall, index: usize, option: i32) -> Option<Self> {
        let socket = Descriptor { thread, number: call.int(index) };
        if socket.kind() != FileKind::Socket {
            return None;
        }
        let timeout = match socket.socket_timeout(option) {
            Ok(length) => Timeout::of_socket(length),
            Err(_) => Timeout::Unread { socket: socket.number, option },
        };
        let is_tcp_connect = call.number == libc::SYS_connect && socket.protocol() == Protocol::Tcp;
        let errno = if is_tcp_connect { libc::EINPROGRESS } else { libc::EAGAIN };
        Some(Self { timeout, timeout_result: -i64::from(errno) })
    }
}

/// Whether the kernel restarts this call with its original deadline, whatever its arguments refer to.
///
/// `select` and `ppoll` are restarted with the time that was left, so the time of a stop is added to their timeout.
pub fn always_restarts(call: &SystemCall) -> bool {
    match call.number {
        libc::SYS_futex
        | libc::SYS_nanosleep
        | libc::SYS_clock_nanosleep
        | libc::SYS_poll
        | libc::SYS_restart_syscall
        | libc::SYS_wait4
        | libc::SYS_waitid
        | libc::SYS_pause
        | libc::SYS_rt_sigsuspend => true,
        libc::SYS_select | libc::SYS_pselect6 => call.arguments[4] == 0,
        libc::SYS_ppoll => call.arguments[2] == 0,
        _ => false,
    }
}

/// Whether this call reads from a pipe, which the kernel restarts too.
pub fn reads_pipe(thread: Pid, call: &SystemCall) -> bool {
    let is_read = matches!(call.number, libc::SYS_read | libc::SYS_readv);
    is_read && Descriptor { thread, number: call.int(0) }.kind() == FileKind::Pipe
}

fn milliseconds(count: i32) -> Timeout {
    match u64::try_from(count) {
        Ok(count) => Timeout::After(Duration::from_millis(count)),
        Err(_) => Timeout::None,
    }
}

fn read_timespec(thread: Pid, address: u64) -> Timeout {
    if address == 0 {
        return Timeout::None;
    }
    let Some([seconds, nanoseconds]) = read_array(thread, address) else { return Timeout::None };
    Timeout::After(Duration::from_secs(seconds).saturating_add(Duration::from_nanos(nanoseconds)))
}

fn ring_timeout(thread: Pid, call: &SystemCall) -> Timeout {
    let has_relative_timeout = call.has_flag(3, IORING_ENTER_EXT_ARG)
        && !call.has_flag(3, IORING_ENTER_ABS_TIMER | IORING_ENTER_EXT_ARG_REG);
    if !has_relative_timeout {
        return Timeout::None;
    }
    // The argument is a `struct io_uring_getevents_arg`.
    let Some([_mask, _sizes, timespec]) = read_array(thread, call.arguments[4]) else { return Timeout::None };
    read_timespec(thread, timespec)
}
