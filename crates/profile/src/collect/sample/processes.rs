//! Follows which file each process has at each address, and unwinds the stack of a sample to find its callers.
//!
//! A process may be gone by the time that its samples are tallied. So its mappings are rebuilt from the sampler's
//! events, and its stack is the copy that came with the sample.

use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use vtable_binary::Executable;
use vtable_system::proc::Mapping;

use super::event::ThreadSample;
use super::mapped_file::{MappedFile, StackEntry};

/// Unwinding stops after this many callers.
const MAX_CALLERS: usize = 32;
/// The index of the [`MappedFile`] that stands for all code without a file.
const UNNAMED_FILE: usize = 0;

/// All the processes of a command, and the files that they have mapped.
pub struct ProcessTable {
    /// Every file that has been mapped. Processes that map the same file share it.
    pub files: Vec<MappedFile>,
    /// The index of the latest file to have been mapped with each path and inode.
    latest_files: HashMap<(PathBuf, u64), usize>,
    running: HashMap<u32, AddressSpace>,
    started_at: SystemTime,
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
        let file = self.file_of(process, mapping);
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
    fn file_of(&mut self, process: u32, mapping: &Mapping) -> usize {
        let Mapping { path, inode, .. } = mapping;
        let is_anonymous = *inode == 0 && path.as_os_str() != "[vdso]";
        if is_anonymous {
            return UNNAMED_FILE;
        }

        let key = (path.clone(), *inode);
        let known = self.latest_files.get(&key).copied().filter(|&file| !self.files[file].is_overwritten());
        if let Some(file) = known.filter(|&file| self.files[file].executable().is_some()) {
            return file;
        }
        // A file that couldn't be reached through an earlier process may be within reach through this one.
        let executable = self.open_mapped_file(process, mapping);
        if let Some(file) = known.filter(|_| executable.is_none()) {
            return file;
        }

        let file = self.files.len();
        self.files.push(MappedFile::new(file, path, executable));
        self.latest_files.insert(key, file);
        file
    }

    /// Opens the very file that a process has mapped, or none.
    ///
    /// The mapping's path is as the process sees it. In another mount namespace, such as a container's, the same path
    /// may lead us to another file, or nowhere. The process's own view is under /proc for as long as it lives.
    fn open_mapped_file(&self, process: u32, Mapping { path, inode, .. }: &Mapping) -> Option<Executable> {
        let root = PathBuf::from(format!("/proc/{process}/root"));
        let in_their_view = root.join(path.strip_prefix("/").ok()?).metadata().ok();
        let in_our_view = path.metadata().ok();

        let has_mapped_inode = |file: &Metadata| file.ino() == *inode;
        // Some file systems give two inode numbers for one file. So a different number shows that the file has been
        // replaced only if the file is also newer than the start of the command.
        let may_be_mapped =
            |file: &Metadata| has_mapped_inode(file) || file.modified().ok() <= Some(self.started_at);

        let Some(theirs) = in_their_view.filter(may_be_mapped) else {
            // The process has ended, or the mapping's path is from our own root, as ptrace gives it after a `chroot`.
            return in_our_view.filter(has_mapped_inode).and_then(|_| Executable::open(path).ok());
        };
        let is_same_file = |ours: Metadata| ours.dev() == theirs.dev() && ours.ino() == theirs.ino();
        if in_our_view.is_some_and(is_same_file) {
            Executable::open(path).ok()
        } else {
            Executable::open_under_root(&root, path).ok()
        }
    }

    /// Returns the index of the executable that a process is running.
    pub fn program_of(&self, process: u32) -> usize {
        self.running.get(&process).and_then(|space| space.program).unwrap_or(UNNAMED_FILE)
    }

    /// Returns the sampled instruction, followed by as many of its callers as the copy of the stack shows.
    pub fn unwind(&self, sample: &ThreadSample) -> Vec<StackEntry> {
        let space = self.running.get(&sample.process);
        let mut registers = sample.registers;
        let mut entries = Vec::new();
        loop {
            let located = space.and_then(|space| space.locate(registers.instruction_pointer));
            let (file, file_offset) = located.unwrap_or((UNNAMED_FILE, 0));
            let file = &self.files[file];
            let is_return_address = !entries.is_empty();
            let entry = file.stack_entry(file_offset, is_return_address);
            entries.push(entry);

            if entries.len() > MAX_CALLERS {
                return entries;
            }
            let read_stack = |address| sample.stack_word(address);
            match file.caller_registers(entry, is_return_address, registers, &read_stack) {
                Some(caller) => registers = caller,
                None => return entries,
            }
        }
    }
}

impl AddressSpace {
    /// Returns the index of the file that is mapped at `address`, and the offset in that file.
    fn locate(&self, address: u64) -> Option<(usize, u64)> {
        let (start, mapping) = self.mappings.range(..=address).next_back()?;
        (address < mapping.end).then(|| (mapping.file, address - start + mapping.file_offset))
    }
}
