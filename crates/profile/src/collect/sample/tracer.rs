//! Takes the samples by stopping each running thread with ptrace, where `perf_event_open` is refused.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::mpsc::SyncSender;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::ptrace;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use vtable_binary::{FrameRegisters, host_processor};
use vtable_system::proc::{self, Mapping};
use vtable_system::supervisor::foreground::Watcher;
use vtable_system::supervisor::presence::Duty;
use vtable_system::tracing::{Registers, Sampler, Tracer};

use super::event::{STACK_COPY_BYTES, SamplerEvent, ThreadSample};

/// The tracer has a thread of its own, so the main one only checks this often whether the command has ended.
const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// Mappings are read again after this long, since a library may have taken another's place.
const MAPPINGS_LIFETIME: Duration = Duration::from_millis(100);
/// The resume flag, RF, in x86's flags register.
const RESUME_FLAG: u64 = 1 << 16;
const MAX_INSTRUCTION_BYTES: usize = 15;

/// Traces a command from its first instruction.
pub struct TracedCommand {
    events: SyncSender<SamplerEvent>,
    tracer: Option<Tracer>,
}

/// Turns the stops of a traced command into the events that the kernel's sampler would have sent.
struct Recorder {
    events: SyncSender<SamplerEvent>,
    /// The mappings are kept by thread, which spares knowing each one's process.
    code: HashMap<Pid, KnownCode>,
}

/// The executable mappings that have been reported for one thread.
struct KnownCode {
    read_at: Instant,
    mappings: Vec<Mapping>,
}

impl TracedCommand {
    /// Makes `command` stop before its first instruction.
    pub fn prepare(command: &mut Command, events: SyncSender<SamplerEvent>) -> Self {
        // SAFETY: the closure makes one system call, and allocates nothing.
        unsafe { command.pre_exec(|| Ok(ptrace::traceme()?)) };
        Self { events, tracer: None }
    }
}

impl Watcher for TracedCommand {
    /// Only a seized thread can be stopped without a signal. So the command is suspended, let go, and seized afresh.
    fn started(&mut self, command: Pid) -> Result<()> {
        let _must_resume_it = Duty::begin();
        waitpid(command, None)?;
        ptrace::detach(command, Signal::SIGSTOP)?;
        waitpid(command, Some(WaitPidFlag::WUNTRACED))?;

        let tracer = Tracer::sample(command, Recorder { events: self.events.clone(), code: HashMap::new() });
        kill(command, if tracer.is_ok() { Signal::SIGCONT } else { Signal::SIGKILL })?;
        self.tracer = Some(tracer?);
        Ok(())
    }

    fn poll(&mut self) {
        thread::sleep(POLL_INTERVAL);
    }
}

impl Recorder {
    fn send(&self, event: SamplerEvent) {
        // The command goes on, whatever has become of the receiver.
        _ = self.events.send(event);
    }

    fn report_new_code(&mut self, thread: Pid) {
        let mut mappings = proc::mappings(thread);
        mappings.retain(Mapping::is_executable);
        // The first mapping that is reported names the program.
        let program = proc::program(thread).unwrap_or_default();
        mappings.sort_by_key(|mapping| mapping.path != program);

        let reported = self.code.remove(&thread).map_or(Vec::new(), |known| known.mappings);
        for mapping in mappings.iter().filter(|mapping| !reported.contains(mapping)) {
            self.send(SamplerEvent::Mapped { process: thread.as_raw() as u32, mapping: mapping.clone() });
        }
        self.code.insert(thread, KnownCode { read_at: Instant::now(), mappings });
    }
}

impl Sampler for Recorder {
    fn sample(&mut self, thread: Pid, registers: &Registers) {
        let Ok(memory) = proc::process(thread).and_then(|process| process.mem()) else { return };
        if was_in_page_fault(&memory, registers) {
            return;
        }
        if !self.code.get(&thread).is_some_and(|known| known.covers(registers.rip)) {
            self.report_new_code(thread);
        }
        self.send(SamplerEvent::Sample(ThreadSample {
            process: thread.as_raw() as u32,
            registers: FrameRegisters {
                instruction_pointer: registers.rip,
                stack_pointer: registers.rsp,
                frame_pointer: registers.rbp,
            },
            stack: read_bytes(&memory, registers.rsp, STACK_COPY_BYTES),
        }));
    }

    fn forget(&mut self, thread: Pid) {
        self.code.remove(&thread);
        self.send(SamplerEvent::ThreadEnded { process: thread.as_raw() as u32 });
    }
}

impl KnownCode {
    fn covers(&self, address: u64) -> bool {
        let is_fresh = self.read_at.elapsed() < MAPPINGS_LIFETIME;
        is_fresh && self.mappings.iter().any(|mapping| mapping.addresses.contains(&address))
    }
}

/// Whether the thread was in the kernel for a page fault when it was interrupted. That is system time, which the
/// kernel's own sampler leaves out too.
///
/// Such a thread stops at the instruction that faulted, just as if it had been running there. But on a fault, the
/// processor sets the resume flag in the registers that it saves. It may also set it when it interrupts a repeating
/// instruction, so a sample at one of those is kept. See the Intel SDM, volume 3, "Instruction-Breakpoint Exception
/// Condition".
fn was_in_page_fault(memory: &File, registers: &Registers) -> bool {
    if registers.eflags & RESUME_FLAG == 0 {
        return false;
    }
    let code = read_bytes(memory, registers.rip, MAX_INSTRUCTION_BYTES);
    let instruction =
        host_processor().and_then(|processor| processor.instructions(&code, registers.rip).next());
    !instruction.is_some_and(|instruction| instruction.may_repeat)
}

/// Returns as many as can be read of the `length` bytes at `address`.
fn read_bytes(memory: &File, address: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    let bytes_read = memory.read_at(&mut bytes, address).unwrap_or(0);
    bytes.truncate(bytes_read);
    bytes
}
