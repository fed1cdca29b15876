//! What a sampler reports: the samples themselves, and the changes to processes that are needed to make sense of them.

use vtable_binary::FrameRegisters;
use vtable_system::proc::Mapping;

/// How much of the stack each sample copies. It is enough to get from the allocator or a cast to the user's code,
/// even in a debug build.
pub const STACK_COPY_BYTES: usize = 4096;

pub enum SamplerEvent {
    Sample(ThreadSample),
    /// A process has mapped some code.
    Mapped {
        process: u32,
        mapping: Mapping,
    },
    /// A process has been forked. If the two IDs are the same, that process has started a thread instead.
    Started {
        process: u32,
        parent: u32,
    },
    /// A process has replaced its program by `exec`.
    Executed {
        process: u32,
    },
    /// A thread of a process has ended.
    ThreadEnded {
        process: u32,
    },
    /// The kernel has dropped samples, because they came faster than they were read.
    Lost {
        samples: u64,
    },
}

/// Where one thread was at one moment, with what it takes to unwind its stack.
pub struct ThreadSample {
    pub process: u32,
    pub registers: FrameRegisters,
    /// A copy of the memory from the stack pointer upwards.
    pub stack: Vec<u8>,
}

impl ThreadSample {
    /// Returns the word at `address`, if the copy of the stack reaches that far.
    pub fn stack_word(&self, address: u64) -> Option<u64> {
        let offset = address.checked_sub(self.registers.stack_pointer)? as usize;
        Some(u64::from_ne_bytes(*self.stack.get(offset..)?.first_chunk()?))
    }
}
