//! Which words are in use. glibc's malloc is read block by block, so what it has free is known exactly.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::memory::{Memory, PAGE};
use crate::collect::file::SMALLEST_ARENA;
use crate::data::{WORD, block_bytes};
use vtable_system::proc::Mapping;

/// A chunk starts two words before its block. The second has its size, with these flags.
const HEADER: u64 = 2 * WORD;
const PREVIOUS_IN_USE: u64 = 1;
const MAPPED: u64 = 2;
const FLAGS: u64 = 7;
/// A thread's heap is aligned to this, its largest size.
const THREAD_HEAP: u64 = 64 << 20;
/// The chunk of a thread's cache in glibc 2.26, 2.30 and 2.42, with the word at which its 64 lists start.
const CACHES: [(u64, u64); 3] = [(0x250, 8), (0x290, 16), (0x300, 19)];
/// An arena's lists of small chunks come just before its pointer to the top chunk.
const FAST_LISTS: usize = 10;
const TOP_IN_ARENA: u64 = 96;
const LARGEST_FAST_CHUNK: u64 = 16 + 16 * FAST_LISTS as u64;
/// A pointer that is taken for a link mostly comes out further off.
const FURTHEST_LINK: u64 = 1 << 32;
/// The words whose links are listed together.
const LINKS_APART: usize = 512;

pub struct Heap<'a> {
    pub memory: &'a Memory,
    /// All but the words that are known to be dead.
    pub used: FixedBitSet,
    /// The words of which nothing tells, as in another allocator's memory.
    pub foreign: FixedBitSet,
    /// The word with each chunk's size.
    headers: FixedBitSet,
    /// The chunks of a page or more, by their blocks.
    large: FxHashMap<u64, u64>,
    pub free_bytes: u64,
    /// Whether a thread was stopped halfway through a change, so that much of a heap couldn't be followed.
    pub is_torn: bool,
}

pub struct Stack {
    pub addresses: Range<u64>,
    /// What lies below this is dead.
    pub top: u64,
}

/// The freed blocks that wait in these lists are still marked as in use.
struct Lists {
    caches: Vec<u64>,
    /// Where each arena has its pointer to its top chunk.
    tops: Vec<u64>,
    /// What each small block's first word leads to, if it reads as a link. There may be millions to follow.
    links: Vec<Vec<(u32, u32)>>,
}

impl<'a> Heap<'a> {
    pub fn of(memory: &'a Memory, mappings: &[Mapping], statics: &[Range<u64>], stacks: &[Stack]) -> Self {
        let [mut used, foreign, headers] = [(); 3].map(|()| FixedBitSet::with_capacity(memory.words));
        used.insert_range(..);
        let mut heap =
            Self { memory, used, foreign, headers, large: Default::default(), free_bytes: 0, is_torn: false };
        let mut lists = Lists {
            caches: Vec::new(),
            tops: Vec::new(),
            links: vec![Vec::new(); memory.words.div_ceil(LINKS_APART)],
        };
        let writable = mappings.iter().filter(|mapping| mapping.is_writable());
        writable
            .clone()
            .for_each(|mapping| heap.foreign.insert_range(memory.indices(mapping.addresses.clone())));
        for known in statics.iter().chain(stacks.iter().map(|stack| &stack.addresses)) {
            heap.foreign.remove_range(memory.indices(known.clone()));
        }

        let main = writable.clone().filter(|mapping| mapping.path.as_os_str() == "[heap]");
        let main = main.map(|mapping| mapping.addresses.clone()).reduce(|first, last| first.start..last.end);
        if let Some(top) = main.and_then(|main| heap.walk(main, &mut lists)) {
            let mut word = memory.reader();
            let data = writable
                .clone()
                .filter(|it| it.inode != 0 && statics.iter().any(|file| file.contains(&it.addresses.start)));
            let words = data.flat_map(|mapping| mapping.addresses.clone().step_by(WORD as usize));
            lists.tops.extend(words.filter(|&at| word(at) == top));
        }
        for mapping in writable.filter(|mapping| mapping.inode == 0 && mapping.path.as_os_str() != "[heap]") {
            heap.search(mapping.addresses.clone(), &mut lists);
        }
        heap.free_listed(&lists);
        heap.free_bytes = heap.used.count_zeroes(..) as u64 * WORD;
        stacks
            .iter()
            .for_each(|stack| heap.used.remove_range(memory.indices(stack.addresses.start..stack.top)));
        heap
    }

    /// For threads' heaps, and for chunks that are mapped by themselves. Both start at a page.
    fn search(&mut self, mapping: Range<u64>, lists: &mut Lists) {
        let (memory, mut end) = (self.memory, 0);
        let mut word = memory.reader();
        for page in
            memory.indices(mapping.clone()).step_by((PAGE / WORD) as usize).map(|index| memory.address(index))
        {
            if page < end {
                continue;
            }
            let [first, second, third] = [0, 1, 2].map(|index| word(page + index * WORD));
            let fits = |size: u64| size >= PAGE && size.is_multiple_of(PAGE) && size <= mapping.end - page;
            if page.is_multiple_of(THREAD_HEAP) && (32..128).contains(&(first % THREAD_HEAP)) && fits(third) {
                end = page + third;
                self.walk(page..end, lists);
                lists.tops.push(first.wrapping_add(TOP_IN_ARENA));
            } else if first == 0 && second & FLAGS == MAPPED && fits(second - MAPPED) {
                end = page + second - MAPPED;
                self.foreign.remove_range(memory.indices(page..end));
                self.add_chunk(page, second - MAPPED);
            }
        }
    }

    fn add_chunk(&mut self, chunk: u64, size: u64) {
        self.memory.index(chunk + WORD).inspect(|&index| self.headers.insert(index));
        self.large.extend((size >= PAGE).then_some((chunk + HEADER, size)));
    }

    /// Returns the top chunk, which is the last.
    fn walk(&mut self, heap: Range<u64>, lists: &mut Lists) -> Option<u64> {
        let (memory, mut word) = (self.memory, self.memory.reader());
        let next = |chunk: u64, header: u64| {
            let size = header & !FLAGS;
            // A thread's full heap ends with an empty chunk.
            let is_post = size == 0 && chunk + HEADER == heap.end;
            let is_size = size >= HEADER
                && size.is_multiple_of(HEADER)
                && size <= heap.end - chunk
                && header & MAPPED == 0;
            (is_post || is_size).then(|| chunk + size.max(HEADER))
        };
        // An arena, or a static program's own thread, may come before the first.
        let is_first = |&first: &u64| {
            let follow = |chunk| {
                if chunk == heap.end {
                    Some(chunk)
                } else {
                    next(chunk, memory.words_at::<1>(chunk + WORD)[0])
                }
            };
            word(first + WORD) & PREVIOUS_IN_USE != 0
                && (0..16).try_fold(first, |chunk, _| follow(chunk)).is_some()
        };
        let mut chunk =
            (heap.start..heap.end.min(heap.start + 16 * PAGE)).step_by(HEADER as usize).find(is_first)?;
        let mut header = word(chunk + WORD);
        let top = loop {
            let Some(end) = next(chunk, header) else { break None };
            let (block, size) = (chunk + HEADER, end - chunk);
            self.add_chunk(chunk, size);
            if end == heap.end {
                self.used.remove_range(memory.indices(block..end));
                break Some(std::mem::replace(&mut chunk, end));
            }
            let link = (size <= LARGEST_FAST_CHUNK)
                .then(|| word(block) ^ block >> 12)
                .filter(|link| link.abs_diff(block) < FURTHEST_LINK)
                .and_then(|link| memory.index(link));
            header = word(end + WORD);
            if header & PREVIOUS_IN_USE == 0 && next(end, header).is_some() {
                self.used.remove_range(memory.indices(block..end + WORD));
            } else if let Some((link, index)) = link.and_then(|link| Some((link, memory.index(block)?))) {
                lists.links[index / LINKS_APART].push((index as u32, link as u32));
            }
            lists.caches.extend(
                CACHES
                    .iter()
                    .find(|cache| (cache.0..=cache.0 + HEADER).contains(&size))
                    .map(|cache| block + cache.1 * WORD),
            );
            chunk = end;
        };
        self.foreign.remove_range(memory.indices(heap.start..chunk));
        self.is_torn |= top.is_none();
        top
    }

    fn free_listed(&mut self, lists: &Lists) {
        let sizes = || (2..).map(|step| step * HEADER);
        for &cache in &lists.caches {
            let heads =
                self.memory.words_at::<64>(cache).into_iter().zip(sizes()).filter(|&(head, _)| head != 0);
            let heads = heads.collect_vec();
            if heads.iter().all(|&(head, size)| self.chunk_bytes(head) == Some(size)) {
                heads.into_iter().for_each(|(head, size)| self.free_list(head, size, 0, lists));
            }
        }
        for top in lists.tops.iter().unique() {
            let heads = self.memory.words_at::<FAST_LISTS>(top.wrapping_sub(FAST_LISTS as u64 * WORD));
            heads.into_iter().zip(sizes()).for_each(|(head, size)| self.free_list(head, size, HEADER, lists));
        }
    }

    /// Its links point this far before their blocks. Since glibc 2.32, each is mixed with its own address.
    fn free_list(&mut self, mut link: u64, size: u64, before: u64, lists: &Lists) {
        let memory = self.memory;
        while self.chunk_bytes(link.wrapping_add(before)) == Some(size) {
            let block = link + before;
            let is_link =
                |&link: &u64| link == 0 || self.chunk_bytes(link.wrapping_add(before)) == Some(size);
            let noted = memory.index(block).and_then(|index| {
                let near = &lists.links[index / LINKS_APART];
                Some(near[near.binary_search_by_key(&(index as u32), |link| link.0).ok()?].1)
            });
            let next = noted.map(|next| memory.address(next as usize)).filter(is_link).or_else(|| {
                let [word] = memory.words_at(block);
                [word ^ block >> 12, word].into_iter().find(is_link)
            });
            let Some(next) = next else { return };
            self.used.remove_range(memory.indices(block..block + size - WORD));
            link = next;
        }
    }

    /// Gives up what is known of these, and of every large block, since another allocator may have carved them up.
    pub fn distrust(&mut self, arenas: &[Range<u64>]) {
        let large = self.large.iter().filter(|&(_, &size)| size >= SMALLEST_ARENA);
        for arena in large.map(|(&block, size)| block..block + size - WORD).chain(arenas.iter().cloned()) {
            self.foreign.insert_range(self.memory.indices(arena));
        }
    }

    /// Whether a block starts here that malloc would give for this much.
    pub fn suits(&self, block: u64, asked: u64) -> bool {
        let fits = |chunk: u64| {
            // It splits off no scrap, and maps whole pages.
            let slack = if chunk.is_multiple_of(PAGE) { PAGE } else { HEADER };
            asked <= chunk && (block_bytes(asked)..=block_bytes(asked) + slack).contains(&chunk)
        };
        // The first test spares a look at a random place in the bitmaps.
        (asked < PAGE || self.large.contains_key(&block)) && self.chunk_bytes(block).is_some_and(fits)
    }

    /// With its header, if a block that is in use starts here.
    #[inline]
    pub fn chunk_bytes(&self, block: u64) -> Option<u64> {
        let header = block.is_multiple_of(HEADER).then(|| self.memory.index(block.wrapping_sub(WORD)))??;
        (self.headers.contains(header) && self.used.contains(header + 1)).then_some(())?;
        let pairs = (1..PAGE / HEADER).find(|&pairs| self.headers.contains(header + 2 * pairs as usize));
        let size = pairs.map(|pairs| pairs * HEADER);
        // Beyond this page, there may be some that have no words here.
        let is_sure = size.is_some_and(|size| block % PAGE + size < PAGE && !block.is_multiple_of(PAGE));
        if is_sure { size } else { self.large.get(&block).copied().or(size) }
    }
}
