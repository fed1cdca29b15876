//! Follows which file each process has at each address, and unwinds the stack of a sample to find its callers.
//!
//! A process may be gone by the time that its samples are tallied, so nothing is read from /proc here. Its mappings are
//! rebuilt from the sampler's events, and its stack is the copy that came with the sample.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use vtable_system::proc::Mapping;

use super::event::ThreadSample;
use super::mapped_file::{MappedFile, StackEntry};

/// Unwinding stops after this many callers.
const MAX_CALLERS: usize = 16;
/// The index of the [`MappedFile`] that stands for all code without a file.
const UNNAMED_FILE: usize = 0;

/// All the processes of a command, and the files that they have mapped.
pub struct ProcessTable {
    /// Every file that has been mapped. Processes that map the same file share it.
    pub files: Vec<MappedFile>,
    /// The latest file to have been mapped from each path.
    latest_files: HashMap<PathBuf, FileVersion>,
    running: HashMap<u32, AddressSpace>,
    started_at: SystemTime,
}

struct FileVersion {
    /// The inode that the kernel reported with the mapping.
    inode: u64,
    file: usize,
}

/// The code that one process has mapped.
#[derive(Clone, Default)]
struct AddressSpace {
    /// The file that it mapped first, which is its executable.
    program: Option<usize>,
    /// The mappings, by the addresses at which they start.
    mappings: BTreeMap<u64, CodeMapping>,
    /// The number of its threads, minus one.
    extra_threads: u32,
}

#[derive(Clone)]
struct CodeMapping {
    end: u64,
    file: usize,
    file_offset: u64,
}

impl Default for ProcessTable {
    fn default() -> Self {
        Self {
            files: vec![MappedFile::unnamed()],
            latest_files: HashMap::new(),
            running: HashMap::new(),
            started_at: SystemTime::now(),
        }
    }
}

impl ProcessTable {
    /// Adds a mapping, in place of any that start within it.
    pub fn add_mapping(&mut self, process: u32, mapping: &Mapping) {
        let file = self.file_of(mapping);
        let space = self.running.entry(process).or_default();
        space.program.get_or_insert(file);

        while let Some((&replaced, _)) = space.mappings.range(mapping.addresses.clone()).next() {
            space.mappings.remove(&replaced);
        }
        let code = CodeMapping { end: mapping.addresses.end, file, file_offset: mapping.offset };
        space.mappings.insert(mapping.addresses.start, code);
    }

    /// Adds a forked process, which inherits its parent's mappings.
    pub fn add_child(&mut self, child: u32, parent: u32) {
        let inherited = self.running.get(&parent).cloned().unwrap_or_default();
        self.running.insert(child, AddressSpace { extra_threads: 0, ..inherited });
    }

    pub fn add_thread(&mut self, process: u32) {
        self.running.entry(process).or_default().extra_threads += 1;
    }

    /// Counts the end of a thread, and forgets the process if that was its last.
    pub fn end_thread(&mut self, process: u32) {
        match self.running.get_mut(&process) {
            Some(space) if space.extra_threads > 0 => space.extra_threads -= 1,
            _ => self.forget(process),
        }
    }

    pub fn forget(&mut self, process: u32) {
        self.running.remove(&process);
    }

    /// Returns the index of the file behind a mapping, and opens the file if it is new.
    fn file_of(&mut self, Mapping { path, inode, .. }: &Mapping) -> usize {
        let is_anonymous = *inode == 0 && path.as_os_str() != "[vdso]";
        if is_anonymous {
            return UNNAMED_FILE;
        }
        if let Some(latest) = self.latest_files.get(path)
            && latest.inode == *inode
            && !self.files[latest.file].is_overwritten()
        {
            return latest.file;
        }

        // Some file systems give two inode numbers for one file. So a different number shows that the file has been
        // replaced only if the file is also newer than the start of the command.
        let is_replaced = path
            .metadata()
            .is_ok_and(|now| now.ino() != *inode && now.modified().ok() > Some(self.started_at));
        let file = self.files.len();
        self.files.push(MappedFile::new(file, path, is_replaced));
        self.latest_files.insert(path.clone(), FileVersion { inode: *inode, file });
        file
    }

    /// Returns the index of the executable that a process is running.
    pub fn program_of(&self, process: u32) -> usize {
        self.running.get(&process).and_then(|space| space.program).unwrap_or(UNNAMED_FILE)
    }

    /// Returns the sampled instruction, followed by as many of its callers as the copy of the stack shows.
    pub fn unwind(&mut self, sample: &ThreadSample) -> Vec<StackEntry> {
        let space = self.running.get(&sample.process);
        let mut address = sample.instruction_pointer;
        let mut stack_pointer = sample.stack_pointer;
        let mut frame_pointer = sample.frame_pointer;

        let mut entries = Vec::new();
        loop {
            let (file, file_offset) =
                space.and_then(|space| space.locate(address)).unwrap_or((UNNAMED_FILE, 0));
            let is_return_address = !entries.is_empty();
            let entry = self.files[file].stack_entry(file_offset, is_return_address);
            entries.push(entry);
            if entries.len() > MAX_CALLERS {
                break;
            }

            // The canonical frame address (CFA) is the stack pointer that the caller had.
            let Some(frame) = entry.frame else { break };
            let base = if frame.uses_frame_pointer { frame_pointer } else { stack_pointer };
            let cfa = base.wrapping_add_signed(frame.cfa_offset);
            let word_at = |offset| sample.stack_word(cfa.wrapping_add_signed(offset));

            // After an epilogue has popped the frame pointer, the table may still place it below the stack pointer.
            // The copy doesn't reach there, and the register already has the right value.
            if let Some(saved) = frame.saved_frame_pointer_offset.and_then(word_at) {
                frame_pointer = saved;
            }
            let Some(return_address) = word_at(frame.return_address_offset) else { break };
            address = return_address;
            stack_pointer = cfa;
        }
        entries
    }
}

impl AddressSpace {
    /// Returns the index of the file that is mapped at `address`, and the offset in that file.
    fn locate(&self, address: u64) -> Option<(usize, u64)> {
        let (start, mapping) = self.mappings.range(..=address).next_back()?;
        (address < mapping.end).then(|| (mapping.file, address - start + mapping.file_offset))
    }
}
