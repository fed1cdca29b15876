//! Holds a process still, counts its objects and handles, and lets it go on.
//!
//! A count is good only if the memory didn't change meanwhile, and if malloc's structures were consistent. It is
//! repeated in three cases:
//!
//! - The hold was *released*, because the user suspended us. (If the process has ended instead, renewing the hold
//!   fails.)
//! - The hold was *disturbed*: a thread that had been left asleep in a system call woke, and ran for a moment.
//! - The heap was *torn*: a thread was stopped halfway through changing it. The process then runs briefly, to finish.
//!
//! The last two may happen every time, so after a few attempts the count stands as it is.

use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::Itertools;
use nix::errno::Errno;
use vtable_system::proc::{self, Mapping};
use vtable_system::tracing::{HeldThread, HoldState, Tracer};

use super::account::account_for_memory;
use super::census::{Census, take_census};
use super::count::count_objects;
use super::malloc_walk::map_heap;
use super::memory::ProcessMemory;
use super::modules::{LoadedModules, ModuleCache, StaticRanges};
use super::objects::ObjectMap;
use super::reach;
use super::spare_capacity;
use super::stacks::find_stack;
use super::types::KnownTypes;
use crate::collect::sort_and_limit_types;
use crate::data::{LiveCounts, WORD, WeighedProcess, WeighedType, Weighing};

/// After this many counts have been abandoned for a torn heap, the next one stands.
const MAX_TORN_COUNTS: usize = 3;
/// How long a process with a torn heap runs before it is held again.
const TIME_TO_MEND_HEAP: Duration = Duration::from_micros(200);
/// After this many counts have been discarded because a sleeping thread woke, the next one stands.
const MAX_DISTURBED_COUNTS: usize = 2;

/// The objects and handles that a process had at one moment.
pub struct Snapshot {
    loaded: LoadedModules,
    /// The counts of each type, in the order of [`LoadedModules::classes`].
    pub counts_by_type: Vec<LiveCounts>,
    pub process: WeighedProcess,
    /// The part of the process's resident memory that no file backs.
    pub anonymous_bytes: u64,
    /// How long the count took, without the reading of modules, which the next snapshot needn't repeat.
    pub counting_time: Duration,
}

impl Snapshot {
    pub fn take(tracer: &mut Tracer, module_cache: &mut ModuleCache) -> Result<Self> {
        let mut stopped_time = Duration::ZERO;
        let mut torn_counts = 0;
        let mut disturbed_counts = 0;
        let mut hold = tracer.hold()?;
        loop {
            let start = Instant::now();
            let accepts_torn_heap = torn_counts == MAX_TORN_COUNTS;
            let counted = Self::count(&hold.threads, module_cache, accepts_torn_heap);
            stopped_time += start.elapsed();

            // An error in the count means nothing unless the process stood still, so the hold is checked first.
            match hold.state() {
                HoldState::Released => hold.renew()?,
                HoldState::Disturbed if disturbed_counts < MAX_DISTURBED_COUNTS => {
                    disturbed_counts += 1;
                    hold.renew()?;
                }
                HoldState::Intact | HoldState::Disturbed => {
                    if let Some(mut snapshot) = counted? {
                        snapshot.process.stopped_seconds = stopped_time.as_secs_f64();
                        return Ok(snapshot);
                    }
                    torn_counts += 1;
                    drop(hold);
                    thread::sleep(TIME_TO_MEND_HEAP);
                    hold = tracer.hold()?;
                }
            }
        }
    }

    /// Counts a process whose threads are held. Returns `None` if its heap is torn, unless `accepts_torn_heap` is set.
    fn count(
        threads: &[HeldThread],
        module_cache: &mut ModuleCache,
        accepts_torn_heap: bool,
    ) -> Result<Option<Self>> {
        let thread = threads[0].id;
        let anonymous_bytes = proc::resident(thread).ok_or(Errno::ESRCH)?.anonymous_bytes;
        let usages = proc::mapping_usages(thread)?;
        let resident_bytes = usages.iter().map(|usage| usage.resident_bytes).sum();
        ensure!(resident_bytes > 0, Errno::ESRCH);
        let mappings = usages.iter().map(|usage| usage.mapping.clone()).collect_vec();
        let loaded = module_cache.load(thread, &mappings)?;

        let start = Instant::now();
        let known = KnownTypes::new(&loaded);
        let statics = loaded.static_ranges();
        let memory = ProcessMemory::new(thread, &usages, &statics, &known.constant_objects)?;
        let stacks = threads.iter().filter_map(|thread| find_stack(&memory, &mappings, thread)).collect_vec();

        let mut heap = map_heap(&memory, &mappings, &statics, &stacks);
        if heap.is_torn && !accepts_torn_heap {
            return Ok(None);
        }
        let mut account = account_for_memory(&heap, &usages, &statics);
        for stack in &stacks {
            heap.mark_dead(stack.addresses.start..stack.lowest_used_address);
        }
        spare_capacity::mark_dead(&mut heap, known.has_rust);

        let mut objects = ObjectMap::find(heap, &known, file_data_ranges(&mappings, &statics))?;
        let census = take_census(&objects.heap, &known, &mappings);
        let registers = threads.iter().flat_map(|thread| thread.registers.iter().copied()).collect_vec();
        let doubts =
            objects.has_loose_objects().then(|| reach::judge_loose_objects(&mut objects, &registers));
        let mut counts = count_objects(&objects, doubts.as_ref().map(|doubts| &doubts.unproven));
        let probably_dead = doubts.map(|doubts| doubts.probably_dead).unwrap_or_default();
        add_uncounted_objects(&mut counts.by_type, &known, &census, &probably_dead);
        memory.check_readable()?;

        // Only the scans have shown which pages can't be read. Those hold nothing that the walk of the heap recognised.
        let refused_bytes = memory.refused_bytes().min(account.foreign);
        account.foreign -= refused_bytes;
        account.unread += refused_bytes;

        let process = WeighedProcess {
            resident_bytes,
            free_bytes: objects.heap.free_bytes,
            foreign_bytes: objects.heap.foreign.count_ones(..) as u64 * WORD,
            unreached: probably_dead.iter().sum(),
            control_blocks: counts.control_blocks,
            library_vtables: count_library_vtables(&loaded),
            unread: loaded.unreadable.clone(),
            account: Some(account),
            census: Some(census.totals),
            ..WeighedProcess::default()
        };
        Ok(Some(Self {
            loaded,
            counts_by_type: counts.by_type,
            process,
            anonymous_bytes,
            counting_time: start.elapsed(),
        }))
    }

    /// Whether the program's own file has any vtable.
    pub fn program_has_vtables(&self) -> bool {
        !self.loaded.program().classes().is_empty()
    }

    /// Converts the snapshot to a record, with all the program's types and those of its libraries' types that are in
    /// use.
    pub fn into_weighing(self) -> Weighing {
        let program = self.loaded.program();
        let file = program.parsed.costs.clone().expect("a program is always read");

        let mut types = Vec::new();
        for (type_index, ((class, _), counts)) in self.loaded.classes().zip(self.counts_by_type).enumerate() {
            let is_in_program = type_index < program.classes().len();
            let tables = if is_in_program { class.row.tables } else { None };
            let live = (counts.objects + counts.uncounted + counts.handles > 0).then_some(counts);
            if tables.is_some() || live.is_some() {
                types.push(WeighedType { tables, live, ..class.row.clone() });
            }
        }
        Weighing { file, types: sort_and_limit_types(types), process: Some(self.process) }
    }
}

/// Compares each type's count with the census, and records how many more objects it may have.
///
/// A Rust object holds no vtable's address, so there only the objects that lost their verdict are in doubt.
fn add_uncounted_objects(
    by_type: &mut [LiveCounts],
    known: &KnownTypes,
    census: &Census,
    probably_dead: &[u64],
) {
    for (type_index, (counts, known_type)) in by_type.iter_mut().zip(&known.types).enumerate() {
        if known_type.is_rust {
            counts.uncounted = probably_dead.get(type_index).copied().unwrap_or(0);
        } else if known_type.control_block_bytes.is_none() {
            counts.uncounted = census.max_objects[type_index].saturating_sub(counts.objects);
        }
    }
}

/// Returns the addresses of the mappings that hold a file's data, or a module's `.bss`.
fn file_data_ranges(mappings: &[Mapping], statics: &StaticRanges) -> Vec<Range<u64>> {
    mappings
        .iter()
        .filter(|mapping| !mapping.is_executable())
        .filter(|mapping| mapping.inode != 0 || statics.contains(mapping.addresses.start))
        .map(|mapping| mapping.addresses.clone())
        .collect()
}

fn count_library_vtables(loaded: &LoadedModules) -> u64 {
    let classes = loaded.libraries().iter().flat_map(|library| library.classes());
    classes.filter_map(|class| class.row.tables).map(|totals| totals.vtables).sum()
}
