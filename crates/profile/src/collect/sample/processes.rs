//! Follows which file each process has at each address, and finds the calls that led to a sample.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use super::object::{Object, Point};
use vtable_system::proc::Mapping;

/// It holds the frames of a `dynamic_cast` through several bases.
pub const STACK_BYTES: usize = 1024;
const MOST_CALLERS: usize = 16;

pub enum Event {
    Sample(Sample),
    Mapped(u32, Mapping),
    /// A thread, if the two are the same.
    Started {
        process: u32,
        parent: u32,
    },
    /// By a new program.
    Replaced(u32),
    /// One of its threads.
    Ended(u32),
    Lost(u64),
}

/// A thread's three pointers, and the top of its stack.
pub struct Sample {
    pub process: u32,
    pub instruction: u64,
    pub stack: u64,
    pub frame: u64,
    pub top: Vec<u8>,
}

#[derive(Clone, Default)]
struct Process {
    /// The first object that it mapped.
    program: Option<usize>,
    /// By where each starts, with its end, its offset in the file and its object.
    mappings: BTreeMap<u64, (u64, u64, usize)>,
    more_threads: u32,
}

pub struct Processes {
    /// The first is for code without a file.
    pub objects: Vec<Object>,
    /// The latest object at each path, with the inode that the kernel gave.
    known: HashMap<PathBuf, (u64, usize)>,
    running: HashMap<u32, Process>,
    start: SystemTime,
}

impl Default for Processes {
    fn default() -> Self {
        let (known, running) = Default::default();
        Self { objects: vec![Object::unnamed()], known, running, start: SystemTime::now() }
    }
}

impl Processes {
    pub fn follow(&mut self, event: Event) {
        match event {
            Event::Mapped(process, mapping) => {
                let (object, Mapping { addresses, offset, .. }) = (self.object(&mapping), mapping);
                let process = self.running.entry(process).or_default();
                process.program.get_or_insert(object);
                process.mappings.extract_if(addresses.clone(), |_, _| true).for_each(drop);
                process.mappings.insert(addresses.start, (addresses.end, offset, object));
            }
            Event::Started { process, parent } if process == parent => {
                self.running.entry(process).or_default().more_threads += 1
            }
            Event::Started { process, parent } => {
                let inherited = self.running.get(&parent).cloned().unwrap_or_default();
                self.running.insert(process, Process { more_threads: 0, ..inherited });
            }
            Event::Ended(id) if self.running.get(&id).is_some_and(|process| process.more_threads > 0) => {
                self.running.entry(id).or_default().more_threads -= 1
            }
            Event::Ended(process) | Event::Replaced(process) => _ = self.running.remove(&process),
            Event::Sample(_) | Event::Lost(_) => {}
        }
    }

    fn object(&mut self, Mapping { path, inode, .. }: &Mapping) -> usize {
        match self.known.get(path) {
            _ if *inode == 0 && path.as_os_str() != "[vdso]" => return 0,
            Some(&(known, object)) if known == *inode && !self.objects[object].is_overwritten() => {
                return object;
            }
            _ => {}
        }
        // Some file systems give two numbers for one file, so only a new file can be another.
        let is_another =
            path.metadata().is_ok_and(|now| now.ino() != *inode && now.modified().ok() > Some(self.start));
        self.known.insert(path.clone(), (*inode, self.objects.len()));
        self.objects.push(Object::new(self.objects.len(), path, !is_another));
        self.objects.len() - 1
    }

    /// The object of its executable, its instruction, and then each return address that the stack shows.
    pub fn unwind(&mut self, sample: &Sample) -> (usize, Vec<Point>) {
        let process = self.running.get(&sample.process);
        let word = |address: u64| {
            Some(u64::from_ne_bytes(
                *sample.top.get(address.checked_sub(sample.stack)? as usize..)?.first_chunk()?,
            ))
        };
        let (mut instruction, mut stack, mut frame) = (sample.instruction, sample.stack, sample.frame);
        let mut points = Vec::new();
        loop {
            let below = process.and_then(|process| process.mappings.range(..=instruction).next_back());
            let (object, offset) = match below {
                Some((start, &(end, offset, object))) if instruction < end => {
                    (object, instruction - start + offset)
                }
                _ => (0, 0),
            };
            let point = self.objects[object].point(offset, !points.is_empty());
            points.push(point);
            let Some(rule) = point.frame.filter(|_| points.len() <= MOST_CALLERS) else { break };
            stack = if rule.uses_frame_pointer { frame } else { stack }.wrapping_add_signed(rule.to_top);
            // An epilogue has restored it, where the tables still say that it lies below the stack.
            frame = rule.to_frame_pointer.and_then(|to| word(stack.wrapping_add_signed(to))).unwrap_or(frame);
            let Some(caller) = word(stack.wrapping_sub(8)) else { break };
            instruction = caller;
        }
        (process.and_then(|process| process.program).unwrap_or(0), points)
    }
}
