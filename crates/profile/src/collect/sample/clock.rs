//! Has the kernel take the samples, by its software clock, which needs no root and no hardware counters.

use std::sync::mpsc::SyncSender;
use std::time::Duration;
use std::{fs, io, thread};

use perf_event::data::Record;
use perf_event::events::Software;
use perf_event::{Builder, SampleFlag, Sampler};
use procfs::process::MMPermissions;

use super::processes::{Event, STACK_BYTES, Sample};
use vtable_system::proc::Mapping;
use vtable_system::supervisor::foreground::Watcher;

/// A prime, so that it keeps step with no other timer. In a virtual machine, twice the rate costs over 5%.
const PERIOD_NANOS: u64 = 999_983;
/// The kernel's numbers for the frame, stack and instruction pointers.
const REGISTERS: u64 = 1 << 6 | 1 << 7 | 1 << 8;
/// For each CPU. It is all that a user may lock by default, and lasts 0.4 s.
const RING_BYTES: usize = 512 << 10;
/// The flag of a process that has a new name since it runs a new program.
const MISC_EXEC: u16 = 1 << 13;
const BETWEEN_READINGS: Duration = Duration::from_millis(10);

pub struct Clock {
    rings: Vec<Sampler>,
    period_nanos: u64,
    /// Each with its time. One CPU's event may come before those that were just read from another.
    waiting: Vec<(u64, Event)>,
    events: SyncSender<Event>,
}

impl Clock {
    /// It is off in this thread, and on in whatever this thread starts.
    pub fn open(events: SyncSender<Event>) -> io::Result<Self> {
        // The kernel drops the samples that come faster than this.
        let most =
            fs::read_to_string("/proc/sys/kernel/perf_event_max_sample_rate")?.trim().parse().unwrap_or(1);
        let period_nanos = PERIOD_NANOS.max(2_000_000_000 / most.max(1));
        let mut builder = Builder::new(Software::TASK_CLOCK);
        builder.inherit(true).enable_on_exec(true).sample_period(period_nanos);
        builder.sample(SampleFlag::TID | SampleFlag::TIME | SampleFlag::REGS_USER | SampleFlag::STACK_USER);
        builder.sample_regs_user(REGISTERS).sample_stack_user(STACK_BYTES as u32);
        builder.mmap(true).mmap2(true).comm(true).comm_exec(true).task(true).sample_id_all(true);
        // SAFETY: the call has no preconditions.
        let cpus = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_CONF) } as usize;
        let rings = (0..cpus).map(|cpu| builder.one_cpu(cpu).build()?.sampled(RING_BYTES));
        Ok(Self { rings: rings.collect::<Result<_, _>>()?, period_nanos, waiting: Vec::new(), events })
    }

    fn read(&mut self) {
        for ring in &mut self.rings {
            while let Some(record) = ring.next_record() {
                self.waiting.extend(event(&record));
            }
        }
        self.waiting.sort_by_key(|(time, _)| *time);
    }

    fn send_until(&mut self, end: u64) {
        let ready = self.waiting.partition_point(|(time, _)| *time <= end);
        // The command goes on, whatever has become of the reader.
        self.waiting.drain(..ready).for_each(|(_, event)| _ = self.events.send(event));
    }

    /// Returns the milliseconds between two samples.
    pub fn close(mut self) -> f64 {
        self.read();
        self.send_until(u64::MAX);
        self.period_nanos as f64 / 1e6
    }
}

impl Watcher for Clock {
    fn pause(&mut self) {
        let settled = self.waiting.last().map_or(0, |(time, _)| *time);
        self.read();
        self.send_until(settled);
        thread::sleep(BETWEEN_READINGS);
    }
}

fn event(record: &perf_event::Record) -> Option<(u64, Event)> {
    let event = match record.parse_record().ok()? {
        Record::Sample(sample) => {
            let [frame, stack, instruction] = sample.regs_user()?.regs[..].try_into().ok()?;
            let (process, top) = (sample.pid()?, sample.stack_user()?.into());
            return Some((sample.time()?, Event::Sample(Sample { process, instruction, stack, frame, top })));
        }
        Record::Mmap2(map) => {
            let (addresses, path) = (map.addr..map.addr + map.len, map.filename_os().into());
            // The kernel reports only the mappings of code.
            let permissions = MMPermissions::EXECUTE;
            Event::Mapped(
                map.pid,
                Mapping { addresses, permissions, offset: map.pgoff, inode: map.ino()?, path },
            )
        }
        Record::Comm(named) if record.misc() & MISC_EXEC != 0 => Event::Replaced(named.pid),
        Record::Fork(task) => Event::Started { process: task.pid, parent: task.ppid },
        Record::Exit(task) => Event::Ended(task.pid),
        Record::Lost(lost) => Event::Lost(lost.lost),
        _ => return None,
    };
    // Every record but a sample ends with its time.
    Some((u64::from_ne_bytes(*record.to_contiguous().last_chunk()?), event))
}
