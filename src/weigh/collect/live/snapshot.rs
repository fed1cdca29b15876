//! Stops a process, counts, and lets it go on.

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::Result;
use itertools::Itertools;
use nix::errno::Errno;
use nix::unistd::Pid;

use super::heap::{Heap, Stack};
use super::known::{Files, Known, Loaded};
use super::memory::{Memory, PAGE};
use super::objects::Objects;
use super::tally::Tally;
use super::{reach, spare};
use crate::system::{self, Mapping, tracing};
use crate::weigh::collect::within_limit;
use crate::weigh::data::{Live, Process, Type, WORD, Weighed};

/// A function that calls none may use this much below the stack pointer.
const RED_ZONE: u64 = 128;
const TRIES: usize = 4;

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

/// All that is resident, and what of that is no file's.
pub fn resident_bytes(process: Pid) -> Option<(u64, u64)> {
    let pages = fs::read_to_string(format!("/proc/{process}/statm")).ok()?;
    let (_, all, shared) = pages.split(' ').filter_map(|pages| pages.parse::<u64>().ok()).next_tuple()?;
    Some((all * PAGE, all.saturating_sub(shared) * PAGE))
}

/// `None` unless it is a mapping of its own, above a guard. A coroutine's may lie among other things.
fn stack(mappings: &[(Mapping, String)], registers: &libc::user_regs_struct) -> Option<Stack> {
    let is_it = |(_, (mapping, _)): &(_, &(Mapping, _))| mapping.addresses.contains(&registers.rsp);
    let ((guard, rights), (mapping, _)) = mappings.iter().tuple_windows().find(is_it)?;
    let is_guarded = guard.addresses.end == mapping.addresses.start && rights.starts_with("---");
    let top = registers.rsp.saturating_sub(if tracing::is_in_system_call(registers) { 0 } else { RED_ZONE });
    (is_guarded || mapping.path.as_os_str() == "[stack]")
        .then(|| Stack { addresses: mapping.addresses.clone(), top })
}

impl Snapshot {
    pub fn take(process: Pid, files: &mut Files) -> Result<Self> {
        let (mut stopped_seconds, mut tries) = (0.0, 1);
        loop {
            let start = Instant::now();
            let taken = Self::try_to_take(process, files, tries == TRIES)?;
            (stopped_seconds, tries) = (stopped_seconds + start.elapsed().as_secs_f64(), tries + 1);
            match taken {
                Some(taken) => {
                    return Ok(Self { process: Process { stopped_seconds, ..taken.process }, ..taken });
                }
                None => thread::sleep(Duration::from_micros(200)),
            }
        }
    }

    /// `None` if it was caught in the middle of a change to its heap.
    fn try_to_take(process: Pid, files: &mut Files, is_last_try: bool) -> Result<Option<Self>> {
        let stopped = tracing::Stopped::new(process)?;
        let thread = stopped.threads[0].0;
        let (resident_bytes, own_bytes) = resident_bytes(thread).filter(|it| it.0 > 0).ok_or(Errno::ESRCH)?;
        let mappings = system::mappings(thread);
        let loaded = files.load(thread, &mappings)?;
        let (start, known, statics) = (Instant::now(), Known::of(&loaded), loaded.statics());
        let stacks =
            stopped.threads.iter().filter_map(|(_, registers)| stack(&mappings, registers)).collect_vec();
        let memory = Memory::of(thread, &mappings, &statics, &known.constants)?;
        let mut heap = Heap::of(&memory, &mappings, &statics, &stacks);
        if heap.is_torn && !is_last_try {
            return Ok(None);
        }
        spare::leave_out(&mut heap, known.has_rust, |address| {
            stacks.iter().any(|stack| stack.addresses.contains(&address))
        });
        let is_static = |address| statics.iter().any(|file| file.contains(address));
        let data = mappings.iter().filter(|(it, rights)| {
            !rights.contains('x') && (it.inode != 0 || is_static(&it.addresses.start))
        });
        let mut objects = Objects::find(heap, &known, data.map(|(it, _)| it.addresses.clone()).collect())?;
        let registers = stopped.threads.iter().flat_map(|(_, it)| {
            [
                it.rax, it.rbx, it.rcx, it.rdx, it.rsi, it.rdi, it.rbp, it.r8, it.r9, it.r12, it.r13, it.r14,
                it.r15,
            ]
        });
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
            resident_bytes,
            free_bytes: objects.heap.free_bytes,
            foreign_bytes: objects.heap.foreign.count_ones(..) as u64 * WORD,
            unreached,
            control_blocks,
            library_vtables: tables.map(|tables| tables.vtables).sum(),
            unread: loaded.unread.clone(),
            ..Process::default()
        };
        Ok(Some(Self { loaded, lives, process, own_bytes, cost: start.elapsed() }))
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
