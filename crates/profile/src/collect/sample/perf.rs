//! Has the kernel take the samples, through `perf_event_open`.
//!
//! The event is the software task clock, which needs no root and no hardware counters. The kernel writes the samples to
//! one ring buffer for each CPU, along with the forks, exits and mappings. A sample can be understood only after the
//! mapping that it fell in, which may be in another CPU's ring. So the events are sorted by time, and are held back for
//! one poll, until no earlier one can still turn up.

use std::sync::mpsc::SyncSender;
use std::time::Duration;
use std::{fs, io, thread};

use perf_event::data::Record;
use perf_event::events::Software;
use perf_event::{Builder, SampleFlag, Sampler};
use procfs::process::MMPermissions;
use vtable_binary::FrameRegisters;
use vtable_system::proc::Mapping;
use vtable_system::supervisor::foreground::Watcher;

use super::event::{STACK_COPY_BYTES, SamplerEvent, ThreadSample};

/// The CPU time between two samples. It is a prime, so that it keeps step with no other timer. In a virtual machine,
/// twice the rate costs over 5%.
const PERIOD_NANOS: u64 = 999_983;
const NANOS_PER_SECOND: u64 = 1_000_000_000;
/// The size of each CPU's ring buffer. It is all that a user may lock by default, and takes 0.12 s to fill.
const RING_BYTES: usize = 512 << 10;
const POLL_INTERVAL: Duration = Duration::from_millis(10);

// The kernel's numbers for the frame, stack and instruction pointers, from `<asm/perf_regs.h>`.
const PERF_REG_X86_BP: u64 = 6;
const PERF_REG_X86_SP: u64 = 7;
const PERF_REG_X86_IP: u64 = 8;
const SAMPLED_REGISTERS: u64 = 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP;
/// The flag which says that a process has changed its name because of `exec`, from `<linux/perf_event.h>`.
const PERF_RECORD_MISC_COMM_EXEC: u16 = 1 << 13;

pub struct PerfSampler {
    rings: Vec<Sampler>,
    period_nanos: u64,
    /// The events that have been read but not yet sent, sorted by time.
    held_back: Vec<TimedEvent>,
    events: SyncSender<SamplerEvent>,
}

struct TimedEvent {
    time: u64,
    event: SamplerEvent,
}

impl PerfSampler {
    /// Sets up sampling for every program that this thread goes on to start. This thread itself is never sampled.
    pub fn open(events: SyncSender<SamplerEvent>) -> io::Result<Self> {
        // The kernel drops the samples that come faster than its limit, so the rate is kept to half of that.
        let limit = fs::read_to_string("/proc/sys/kernel/perf_event_max_sample_rate")?;
        let max_per_second: u64 = limit.trim().parse().unwrap_or(1);
        let period_nanos = PERIOD_NANOS.max(2 * NANOS_PER_SECOND / max_per_second.max(1));

        let mut builder = Builder::new(Software::TASK_CLOCK);
        builder.inherit(true).enable_on_exec(true).sample_period(period_nanos);
        builder.sample(SampleFlag::TID | SampleFlag::TIME | SampleFlag::REGS_USER | SampleFlag::STACK_USER);
        builder.sample_regs_user(SAMPLED_REGISTERS).sample_stack_user(STACK_COPY_BYTES as u32);
        // These ask for the mappings, each `exec`, and the forks and exits, all with their times.
        builder.mmap(true).mmap2(true).comm(true).comm_exec(true).task(true).sample_id_all(true);

        // SAFETY: the call has no preconditions.
        let cpu_count = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_CONF) } as usize;
        let mut rings = Vec::new();
        for cpu in 0..cpu_count {
            rings.push(builder.one_cpu(cpu).build()?.sampled(RING_BYTES)?);
        }
        Ok(Self { rings, period_nanos, held_back: Vec::new(), events })
    }

    /// Sends the last events, and returns the milliseconds of CPU time between two samples.
    pub fn close(mut self) -> f64 {
        self.read_rings();
        self.send_up_to(u64::MAX);
        self.period_nanos as f64 / 1e6
    }

    fn read_rings(&mut self) {
        for ring in &mut self.rings {
            while let Some(record) = ring.next_record() {
                if let Some(event) = parse_record(&record) {
                    self.held_back.push(event);
                }
            }
        }
        self.held_back.sort_by_key(|timed| timed.time);
    }

    fn send_up_to(&mut self, time: u64) {
        let ready = self.held_back.partition_point(|timed| timed.time <= time);
        for timed in self.held_back.drain(..ready) {
            // The command goes on, whatever has become of the receiver.
            _ = self.events.send(timed.event);
        }
    }
}

impl Watcher for PerfSampler {
    fn poll(&mut self) {
        let newest_of_last_poll = self.held_back.last().map_or(0, |timed| timed.time);
        self.read_rings();
        self.send_up_to(newest_of_last_poll);
        thread::sleep(POLL_INTERVAL);
    }
}

/// Returns the event that a record stands for, or `None` if the record is of no interest.
fn parse_record(record: &perf_event::Record) -> Option<TimedEvent> {
    let event = match record.parse_record().ok()? {
        Record::Sample(sample) => {
            // The registers come in the order of their numbers.
            let [frame_pointer, stack_pointer, instruction_pointer] =
                sample.regs_user()?.regs[..].try_into().ok()?;
            let event = SamplerEvent::Sample(ThreadSample {
                process: sample.pid()?,
                registers: FrameRegisters { instruction_pointer, stack_pointer, frame_pointer },
                stack: sample.stack_user()?.into(),
            });
            return Some(TimedEvent { time: sample.time()?, event });
        }
        Record::Mmap2(map) => {
            let mapping = Mapping {
                addresses: map.addr..map.addr + map.len,
                // The kernel reports only the mappings of code.
                permissions: MMPermissions::EXECUTE,
                offset: map.pgoff,
                inode: map.ino()?,
                path: map.filename_os().into(),
            };
            SamplerEvent::Mapped { process: map.pid, mapping }
        }
        Record::Comm(renamed) if record.misc() & PERF_RECORD_MISC_COMM_EXEC != 0 => {
            SamplerEvent::Executed { process: renamed.pid }
        }
        Record::Fork(task) => SamplerEvent::Started { process: task.pid, parent: task.ppid },
        Record::Exit(task) => SamplerEvent::ThreadEnded { process: task.pid },
        Record::Lost(lost) => SamplerEvent::Lost { samples: lost.lost },
        _ => return None,
    };
    // Every record but a sample ends with its time.
    let time = u64::from_ne_bytes(*record.to_contiguous().last_chunk()?);
    Some(TimedEvent { time, event })
}
