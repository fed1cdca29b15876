//! Finds out what another process's file descriptor refers to, since that decides how a call on it behaves.

use std::ffi::CString;
use std::fs;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::time::Duration;

use nix::errno::Errno;
use nix::unistd::Pid;

use crate::proc;

/// The major number of the memory devices. The device numbers here are from the kernel's
/// Documentation/admin-guide/devices.txt.
const MEMORY_MAJOR: u32 = 1;
/// The minor numbers of /dev/zero, /dev/full, /dev/random and /dev/urandom.
const GENERATOR_MINORS: [u32; 4] = [5, 7, 8, 9];
/// The pseudo-terminals are the only terminals that /sys/dev doesn't list.
const PSEUDO_TERMINAL_MAJORS: std::ops::RangeInclusive<u32> = 136..=143;

#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    Pipe,
    Socket,
    Terminal,
    /// A device that makes up as many bytes as it is asked for, such as /dev/zero.
    Generator,
    Regular,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Tcp,
    UnixStream,
    Other,
}

#[derive(Clone, Copy)]
pub struct Descriptor {
    pub thread: Pid,
    pub number: i32,
}

impl Descriptor {
    pub fn kind(self) -> FileKind {
        let Ok(metadata) = fs::metadata(self.path()) else { return FileKind::Other };
        match metadata.file_type() {
            kind if kind.is_fifo() => FileKind::Pipe,
            kind if kind.is_socket() => FileKind::Socket,
            kind if kind.is_file() || kind.is_block_device() => FileKind::Regular,
            kind if kind.is_char_device() => device_kind(metadata.rdev()),
            _ => FileKind::Other,
        }
    }

    /// Whether calls on it wait, which they do unless it has `O_NONBLOCK`.
    pub fn is_blocking(self) -> bool {
        self.flags().is_some_and(|flags| flags & libc::O_NONBLOCK == 0)
    }

    /// Asks for a socket's protocol by its extended attribute, which needs no copy of the descriptor.
    pub fn protocol(self) -> Protocol {
        let path = CString::new(self.path()).expect("a number has no null byte");
        let attribute = c"system.sockprotoname";
        let mut name = [0u8; 32];
        // SAFETY: both strings end with a null byte, and the call writes no more than `name.len()` bytes.
        unsafe { libc::getxattr(path.as_ptr(), attribute.as_ptr(), name.as_mut_ptr().cast(), name.len()) };
        if name.starts_with(b"TCP") || name.starts_with(b"MPTCP") {
            Protocol::Tcp
        } else if name.starts_with(b"UNIX-STREAM") {
            Protocol::UnixStream
        } else {
            Protocol::Other
        }
    }

    /// Reads `SO_RCVTIMEO` or `SO_SNDTIMEO`, which is zero if the socket has no timeout.
    ///
    /// This fails before Linux 5.6, and in a container that refuses `pidfd_getfd`, as Docker does.
    pub fn socket_timeout(self, option: i32) -> nix::Result<Duration> {
        let socket = self.duplicate()?;
        let mut value = libc::timeval { tv_sec: 0, tv_usec: 0 };
        let mut size = size_of_val(&value) as libc::socklen_t;
        let pointer = (&raw mut value).cast();
        // SAFETY: `value` has room for `size` bytes.
        Errno::result(unsafe {
            libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, option, pointer, &mut size)
        })?;
        Ok(Duration::from_secs(value.tv_sec as u64) + Duration::from_micros(value.tv_usec as u64))
    }

    fn duplicate(self) -> nix::Result<OwnedFd> {
        let process = proc::status(self.thread).ok_or(Errno::ESRCH)?.tgid;
        // SAFETY: the call takes only numbers, and returns a new descriptor that nothing else owns.
        let handle = unsafe { owned(libc::syscall(libc::SYS_pidfd_open, process, 0)) }?;
        // SAFETY: the same holds for this call.
        unsafe { owned(libc::syscall(libc::SYS_pidfd_getfd, handle.as_raw_fd(), self.number, 0)) }
    }

    /// The `procfs` crate has no reader for fdinfo.
    fn flags(self) -> Option<i32> {
        let info = fs::read_to_string(format!("/proc/{}/fdinfo/{}", self.thread, self.number)).ok()?;
        let octal = info.lines().find_map(|line| line.strip_prefix("flags:"))?;
        i32::from_str_radix(octal.trim(), 8).ok()
    }

    fn path(self) -> String {
        format!("/proc/{}/fd/{}", self.thread, self.number)
    }
}

/// Takes ownership of the descriptor that a system call has returned.
///
/// # Safety
///
/// `result` must be -1, or an open descriptor that nothing else owns.
unsafe fn owned(result: libc::c_long) -> nix::Result<OwnedFd> {
    let number = Errno::result(result)?;
    // SAFETY: the caller has promised it.
    Ok(unsafe { OwnedFd::from_raw_fd(number as i32) })
}

fn device_kind(device: u64) -> FileKind {
    let major = libc::major(device);
    let minor = libc::minor(device);
    if major == MEMORY_MAJOR && GENERATOR_MINORS.contains(&minor) {
        return FileKind::Generator;
    }
    let subsystem = fs::read_link(format!("/sys/dev/char/{major}:{minor}/subsystem")).unwrap_or_default();
    if PSEUDO_TERMINAL_MAJORS.contains(&major) || subsystem.ends_with("tty") {
        return FileKind::Terminal;
    }
    FileKind::Other
}
