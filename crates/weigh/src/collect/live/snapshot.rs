//! Holds a process still, counts, and lets it go on.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use nix::errno::Errno;

use super::heap::{Heap, Stack};
use super::known::{Files, Known, Loaded};
use super::memory::Memory;
use super::objects::Objects;
use super::tally::Tally;
use super::{reach, spare};
use crate::collect::within_limit;
use crate::data::{Live, Process, Type, WORD, Weighed};
use vtable_system::proc::{self, Mapping};
use vtable_system::tracing::{HeldThread, HoldState, Tracer};

/// A process that is caught in the middle of a change to its heap runs for a moment, and is counted again.
const MOST_TORN_COUNTS: usize = 3;
const TIME_TO_MEND_HEAP: Duration = Duration::from_micros(200);
/// A count is also repeated if a sleeping thread woke during it. After this many, the next count stands.
const MOST_DISTURBED_COUNTS: usize = 2;

pub struct Snapshot {
    loaded: Loaded,
    /// For each of its classes.
    pub lives: Vec<Live>,
    pub process: Process,
    /// Of its resident memory, what is no file's.
    pub own_bytes: u64,
    /// Without the reading of its files.
    pub cost: Duration,
}

/// `None` unless it is a mapping of its own, above a guard. A coroutine's may lie among other things.
fn stack(mappings: &[Mapping], thread: &HeldThread) -> Option<Stack> {
    let mut neighbours = mappings.iter().tuple_windows::<(_, _)>();
    let (guard, mapping) =
        neighbours.find(|(_, mapping)| mapping.addresses.contains(&thread.stack_pointer))?;
    let is_guarded = guard.addresses.end == mapping.addresses.start && !guard.is_readable();
    (is_guarded || mapping.path.as_os_str() == "[stack]")
        .then(|| Stack { addresses: mapping.addresses.clone(), top: thread.stack_top })
}

impl Snapshot {
    pub fn take(tracer: &mut Tracer, files: &mut Files) -> Result<Self> {
        let mut stopped = Duration::ZERO;
        let mut torn_counts = 0;
        let mut disturbed_counts = 0;
        let mut held = tracer.hold()?;
        loop {
            let start = Instant::now();
            let counted = Self::count(&held.threads, files, torn_counts == MOST_TORN_COUNTS);
            stopped += start.elapsed();
            match held.state() {
                HoldState::Released => held.renew()?,
                HoldState::Disturbed if disturbed_counts < MOST_DISTURBED_COUNTS => {
                    disturbed_counts += 1;
                    held.renew()?;
                }
                HoldState::Intact | HoldState::Disturbed => {
                    if let Some(mut snapshot) = counted? {
                        snapshot.process.stopped_seconds = stopped.as_secs_f64();
                        return Ok(snapshot);
                    }
                    torn_counts += 1;
                    drop(held);
                    thread::sleep(TIME_TO_MEND_HEAP);
                    held = tracer.hold()?;
                }
            }
        }
    }

    /// Returns `None` if the process was caught in the middle of a change to its heap.
    fn count(threads: &[HeldThread], files: &mut Files, is_last_try: bool) -> Result<Option<Self>> {
        let thread = threads[0].id;
        let resident =
            proc::resident(thread).filter(|resident| resident.total_bytes > 0).ok_or(Errno::ESRCH)?;
        let mappings = proc::mappings(thread);
        let loaded = files.load(thread, &mappings)?;
        let (start, known, statics) = (Instant::now(), Known::of(&loaded), loaded.statics());
        let stacks = threads.iter().filter_map(|thread| stack(&mappings, thread)).collect_vec();
        let memory = Memory::of(thread, &mappings, &statics, &known.constants)?;
        let mut heap = Heap::of(&memory, &mappings, &statics, &stacks);
        if heap.is_torn && !is_last_try {
            return Ok(None);
        }
        spare::leave_out(&mut heap, known.has_rust, |address| {
            stacks.iter().any(|stack| stack.addresses.contains(&address))
        });
        let is_static = |address| statics.iter().any(|file| file.contains(address));
        let data = mappings
            .iter()
            .filter(|it| !it.is_executable() && (it.inode != 0 || is_static(&it.addresses.start)));
        let mut objects = Objects::find(heap, &known, data.map(|it| it.addresses.clone()).collect())?;
        let registers = threads.iter().flat_map(|thread| thread.registers.iter().copied());
        let unreached = if objects.has_foreign() {
            reach::leave_out_unreached(&mut objects, &registers.collect_vec())
        } else {
            0
        };
        let Tally { lives, control_blocks, .. } = Tally::of(&objects);
        memory.check()?;
        let libraries = loaded.modules.iter().skip(1).filter_map(|(module, _)| module.contents.as_ref());
        let tables = libraries.flat_map(|contents| &contents.classes).filter_map(|class| class.row.tables);
        let process = Process {
            resident_bytes: resident.total_bytes,
            free_bytes: objects.heap.free_bytes,
            foreign_bytes: objects.heap.foreign.count_ones(..) as u64 * WORD,
            unreached,
            control_blocks,
            library_vtables: tables.map(|tables| tables.vtables).sum(),
            unread: loaded.unread.clone(),
            ..Process::default()
        };
        Ok(Some(Self { loaded, lives, process, own_bytes: resident.anonymous_bytes, cost: start.elapsed() }))
    }

    pub fn weighed(self) -> Weighed {
        let program = &self.loaded.modules[0].0;
        let (contents, file) =
            program.contents.as_ref().zip(program.file.clone()).expect("a program is always read");
        let types =
            self.loaded.classes().zip(self.lives).enumerate().filter_map(|(index, ((class, _), live))| {
                let live = Some(live).filter(|live| live.objects + live.handles > 0);
                let tables = class.row.tables.filter(|_| index < contents.classes.len());
                (live.is_some() || tables.is_some()).then(|| Type { tables, live, ..class.row.clone() })
            });
        Weighed { file, types: within_limit(types.collect()), process: Some(self.process) }
    }
}
