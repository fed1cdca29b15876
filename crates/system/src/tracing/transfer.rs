//! Continues a call that has done only part of its work.
//!
//! A blocking `write` to a pipe returns once all its bytes are written, unless it is interrupted. It then returns the
//! count so far, and many programs never check that. So we make the call again for the remainder, and add the counts.
//!
//! Continuing every short call would be wrong. A `read` from a pipe returns whatever is there, and would block if it
//! were continued. The registers don't say why a count is short, so a call is continued only if, alone, nothing but an
//! error, the end of its input or its timeout could have ended it early. After any of those the continuation transfers
//! nothing, and the program gets the count that it would have had.
//!
//! A continuation is always the same system call as the original, so a seccomp filter treats it alike. The program's
//! own iovecs and message headers may be constant or shared, so shortened copies are written to scratch space.

use nix::unistd::Pid;

use super::call::{SYS_IO_PGETEVENTS, SystemCall};
use super::descriptor::{Descriptor, FileKind, Protocol};
use super::ptrace::{read_array, read_words, write_words};
use super::waits::IORING_ENTER_GETEVENTS;

/// The most bytes that one call transfers. It is `MAX_RW_COUNT` in include/linux/fs.h.
const MAX_BYTES: u64 = 0x7fff_f000;
/// The most iovecs that one call takes, and the most messages that it sends. It is `UIO_MAXIOV`.
const MAX_ENTRIES: u64 = 1024;

const IOVEC_BYTES: u64 = size_of::<libc::iovec>() as u64;
const MMSGHDR_BYTES: u64 = size_of::<libc::mmsghdr>() as u64;
const MSG_LEN_OFFSET: u64 = std::mem::offset_of!(libc::mmsghdr, msg_len) as u64;
const IO_EVENT_BYTES: u64 = 32;

/// The scratch space holds one `mmsghdr`, and then one iovec.
pub const SCRATCH_BYTES: u64 = MMSGHDR_BYTES + IOVEC_BYTES;

/// How a call describes its work. Each number is the index of an argument.
#[derive(Clone, Copy, PartialEq)]
enum TransferShape {
    /// The call takes a buffer and then its length, as `write` does.
    Buffer { address: usize },
    /// The call takes a length, and the kernel advances its offsets, as with `sendfile`.
    Length { length: usize },
    /// The call takes an array of iovecs, as `writev` does.
    Vector,
    /// The call takes a `msghdr`.
    Message,
    /// The call takes an array of `mmsghdr`, and counts messages.
    Messages,
    /// The call is `io_getevents`, which waits for a least number of events.
    Events,
    /// The call is `io_uring_enter`, which returns the number of its submissions even if its wait was interrupted.
    Ring,
}

/// A call that, left alone, returns only once it has done all its work.
pub struct Transfer {
    thread: Pid,
    call: SystemCall,
    shape: TransferShape,
    /// The sum of its results so far.
    pub done: u64,
    /// The `mmsghdr` whose remainder the latest continuation transfers, and the scratch copy that stands for it.
    split_message: Option<SplitMessage>,
}

struct SplitMessage {
    original: u64,
    copy: u64,
}

/// An array of iovecs in the tracee.
struct Vector {
    address: u64,
    count: u64,
}

impl Transfer {
    /// Returns `None` for a call that may return early by itself.
    pub fn of(thread: Pid, call: &SystemCall) -> Option<Self> {
        let shape = match call.number {
            libc::SYS_read | libc::SYS_pread64 | libc::SYS_recvfrom => TransferShape::Buffer { address: 1 },
            libc::SYS_write | libc::SYS_pwrite64 | libc::SYS_sendto => TransferShape::Buffer { address: 1 },
            libc::SYS_getrandom => TransferShape::Buffer { address: 0 },
            libc::SYS_readv | libc::SYS_preadv | libc::SYS_preadv2 => TransferShape::Vector,
            libc::SYS_writev | libc::SYS_pwritev | libc::SYS_pwritev2 => TransferShape::Vector,
            libc::SYS_sendmsg | libc::SYS_recvmsg => TransferShape::Message,
            libc::SYS_sendmmsg | libc::SYS_recvmmsg => TransferShape::Messages,
            libc::SYS_sendfile => TransferShape::Length { length: 3 },
            libc::SYS_splice | libc::SYS_copy_file_range => TransferShape::Length { length: 4 },
            libc::SYS_io_getevents | SYS_IO_PGETEVENTS => TransferShape::Events,
            libc::SYS_io_uring_enter => TransferShape::Ring,
            _ => return None,
        };
        let transfer = Self { thread, call: *call, shape, done: 0, split_message: None };
        runs_to_completion(thread, call).then_some(transfer)
    }

    /// Whether the socket's timeout starts again whenever the call gets further. It otherwise covers the whole call.
    pub fn renews_timeout(&self) -> bool {
        match self.call.number {
            libc::SYS_recvfrom | libc::SYS_recvmsg => false,
            _ if matches!(self.shape, TransferShape::Events | TransferShape::Ring) => false,
            _ if matches!(self.shape, TransferShape::Messages | TransferShape::Length { .. }) => true,
            _ => self.descriptor().protocol() != Protocol::Tcp,
        }
    }

    /// Whether a failed continuation raises a `SIGPIPE` that the original call wouldn't have.
    ///
    /// A pipe raises it even if part of the bytes were written. A socket raises it only if none were.
    pub fn raises_extra_sigpipe(&self) -> bool {
        let is_plain_write = !matches!(self.shape, TransferShape::Length { .. });
        self.done > 0 && is_plain_write && self.descriptor().kind() == FileKind::Socket
    }

    /// Records the positive result of the original call or of a continuation.
    pub fn advance(&mut self, result: u64) {
        match self.split_message.take() {
            Some(split) => _ = self.add_to_message_length(&split),
            None => self.done += result,
        }
    }

    /// Returns the call that does the rest, or `None` if nothing is left. It may write to `scratch`.
    pub fn remainder(&mut self, scratch: u64) -> Option<SystemCall> {
        let mut rest = self.call;
        if self.done == 0 {
            return Some(rest);
        }
        let arguments = &mut rest.arguments;
        match self.shape {
            TransferShape::Buffer { address } => {
                arguments[address] += self.done;
                arguments[address + 1] = self.left_of(arguments[address + 1].min(MAX_BYTES))?;
            }
            TransferShape::Length { length } => {
                arguments[length] = self.left_of(arguments[length].min(MAX_BYTES))?
            }
            TransferShape::Vector => {
                let whole = Vector { address: arguments[1], count: arguments[2] };
                let vector = self.vector_after(whole, self.done, scratch)?;
                arguments[1] = vector.address;
                arguments[2] = vector.count;
            }
            TransferShape::Message => arguments[1] = self.message_after(arguments[1], self.done, scratch)?,
            TransferShape::Messages => self.skip_messages(arguments, scratch)?,
            TransferShape::Events => {
                arguments[1] = self.left_of(arguments[1])?;
                arguments[2] -= self.done;
                arguments[3] += self.done * IO_EVENT_BYTES;
            }
            // The kernel doesn't wait if a submission has failed.
            TransferShape::Ring if self.done != self.call.int(1) as u64 => return None,
            TransferShape::Ring => arguments[1] = 0,
        }
        match rest.number {
            // The original call connected the socket.
            libc::SYS_sendto => rest.arguments[3] &= !(libc::MSG_FASTOPEN as u64),
            libc::SYS_sendmsg => rest.arguments[2] &= !(libc::MSG_FASTOPEN as u64),
            // The original call would have ended on finding its pipe empty.
            libc::SYS_splice => rest.arguments[5] |= u64::from(libc::SPLICE_F_NONBLOCK),
            _ => {}
        }
        Some(rest)
    }

    fn descriptor(&self) -> Descriptor {
        Descriptor { thread: self.thread, number: self.call.int(0) }
    }

    fn left_of(&self, total: u64) -> Option<u64> {
        total.checked_sub(self.done).filter(|&left| left > 0)
    }

    /// Returns iovecs for what follows the first `skipped` bytes. A partly used iovec is continued by itself.
    fn vector_after(&self, whole: Vector, skipped: u64, scratch: u64) -> Option<Vector> {
        let words = read_words(self.thread, whole.address, 2 * whole.count.min(MAX_ENTRIES) as usize)?;
        let (iovecs, _) = words.as_chunks();
        let total = iovecs.iter().fold(0, |sum: u64, &[_, length]| sum.saturating_add(length));
        if skipped >= total.min(MAX_BYTES) {
            return None;
        }
        let mut offset = skipped;
        for (index, &[base, length]) in (0..).zip(iovecs) {
            if offset >= length {
                offset -= length;
                continue;
            }
            if offset == 0 && total <= MAX_BYTES {
                return Some(Vector {
                    address: whole.address + index * IOVEC_BYTES,
                    count: whole.count - index,
                });
            }
            let address = scratch + MMSGHDR_BYTES;
            write_words(self.thread, address, &[base + offset, (length - offset).min(MAX_BYTES - skipped)])?;
            return Some(Vector { address, count: 1 });
        }
        None
    }

    /// Returns the address of a header for what follows a message's first `skipped` bytes.
    ///
    /// The header has no address and no control data, since those went with the first byte.
    fn message_after(&self, header: u64, skipped: u64, scratch: u64) -> Option<u64> {
        let [_name, _name_length, address, count, _control, control_length, flags] =
            read_array(self.thread, header)?;
        // A Unix socket ends a read at the bytes that came with descriptors, even under `MSG_WAITALL`.
        let is_receiving = matches!(self.call.number, libc::SYS_recvmsg | libc::SYS_recvmmsg);
        let has_control = control_length > 0 || flags as i32 & libc::MSG_CTRUNC != 0;
        if is_receiving && has_control && self.descriptor().protocol() == Protocol::UnixStream {
            return None;
        }
        let vector = self.vector_after(Vector { address, count }, skipped, scratch)?;
        write_words(self.thread, scratch, &[0, 0, vector.address, vector.count, 0, 0, 0, 0])?;
        Some(scratch)
    }

    /// Points the arguments of `sendmmsg` or `recvmmsg` at the rest of the latest message, or else at the next ones.
    fn skip_messages(&mut self, arguments: &mut [u64; 6], scratch: u64) -> Option<()> {
        let is_sending = self.call.number == libc::SYS_sendmmsg;
        if !is_sending && has_run_out(self.thread, arguments[4]) {
            return None;
        }
        let latest = arguments[1] + (self.done - 1) * MMSGHDR_BYTES;
        let is_stream = self.descriptor().protocol() != Protocol::Other;
        let may_be_partial = is_sending || is_stream && self.call.has_flag(3, libc::MSG_WAITALL);
        let transferred = self.message_length(latest)?;
        self.split_message = None;
        if may_be_partial && transferred > 0 && self.message_after(latest, transferred, scratch).is_some() {
            self.split_message = Some(SplitMessage { original: latest, copy: scratch });
            arguments[1] = scratch;
            arguments[2] = 1;
            return Some(());
        }
        let count = u64::from(arguments[2] as u32);
        arguments[1] = latest + MMSGHDR_BYTES;
        arguments[2] = self.left_of(if is_sending { count.min(MAX_ENTRIES) } else { count })?;
        Some(())
    }

    fn message_length(&self, header: u64) -> Option<u64> {
        let [length_and_padding] = read_array(self.thread, header + MSG_LEN_OFFSET)?;
        Some(u64::from(length_and_padding as u32))
    }

    fn add_to_message_length(&self, split: &SplitMessage) -> Option<()> {
        let address = split.original + MSG_LEN_OFFSET;
        let [length_and_padding] = read_array(self.thread, address)?;
        write_words(self.thread, address, &[length_and_padding + self.message_length(split.copy)?])
    }
}

/// Whether `recvmmsg` has used up the timeout at this address, where it leaves the time that remains.
fn has_run_out(thread: Pid, timespec: u64) -> bool {
    timespec != 0 && read_array(thread, timespec) == Some([0, 0])
}

/// Whether only an interruption, an error, the end of the input or a timeout can leave this call short.
///
/// Reads and writes of regular files are left out, since only a fatal signal interrupts them.
fn runs_to_completion(thread: Pid, call: &SystemCall) -> bool {
    let descriptor = |index: usize| Descriptor { thread, number: call.int(index) };
    let waits_on_socket =
        |flags: usize| !call.has_flag(flags, libc::MSG_DONTWAIT) && descriptor(0).is_blocking();
    let receives_all = |flags: usize| {
        let wants_all = call.has_flag(flags, libc::MSG_WAITALL)
            && !call.has_flag(flags, libc::MSG_PEEK | libc::MSG_OOB | libc::MSG_ERRQUEUE);
        wants_all && waits_on_socket(flags) && descriptor(0).protocol() != Protocol::Other
    };
    // A splice into a pipe ends when the pipe is full.
    let takes_whole_splice = |output: Descriptor| match output.kind() {
        FileKind::Pipe => false,
        FileKind::Regular => true,
        _ => output.is_blocking(),
    };
    match call.number {
        libc::SYS_getrandom | libc::SYS_copy_file_range => true,
        libc::SYS_io_getevents | SYS_IO_PGETEVENTS => true,
        libc::SYS_io_uring_enter => call.has_flag(3, IORING_ENTER_GETEVENTS) && call.int(2) > 0,
        libc::SYS_read | libc::SYS_pread64 | libc::SYS_readv | libc::SYS_preadv | libc::SYS_preadv2 => {
            descriptor(0).kind() == FileKind::Generator
        }
        libc::SYS_pwritev2 if call.has_flag(5, libc::RWF_NOWAIT) => false,
        libc::SYS_write | libc::SYS_pwrite64 | libc::SYS_writev | libc::SYS_pwritev | libc::SYS_pwritev2 => {
            match descriptor(0).kind() {
                FileKind::Pipe | FileKind::Socket | FileKind::Terminal => descriptor(0).is_blocking(),
                FileKind::Generator => true,
                FileKind::Regular | FileKind::Other => false,
            }
        }
        libc::SYS_sendto | libc::SYS_sendmmsg => waits_on_socket(3),
        libc::SYS_sendmsg => waits_on_socket(2),
        libc::SYS_recvfrom => receives_all(3),
        libc::SYS_recvmsg => receives_all(2),
        libc::SYS_recvmmsg => {
            !call.has_flag(3, libc::MSG_WAITFORONE | libc::MSG_ERRQUEUE) && waits_on_socket(3)
        }
        libc::SYS_sendfile => takes_whole_splice(descriptor(0)),
        libc::SYS_splice => takes_whole_splice(descriptor(2)),
        _ => false,
    }
}
