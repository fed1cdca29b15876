//! An executable or a library that a sampled process has mapped.
//!
//! A program may load hundreds of megabytes of code, while its samples fall in a few functions. So nothing is read
//! until a sample needs it, and every answer is cached, since the same instructions come up again and again.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::Path;
use std::sync::Arc;

use vtable_binary::{Executable, FrameRegisters, GotEntry, Symbol};
use vtable_core::elide_middle;

use super::site_map::SiteMap;
use crate::collect::role::FunctionRole;
use crate::collect::source::{file_name, is_dynamic_loader, user_line};
use crate::data::{MAX_NAME_LENGTH, UNNAMED_CODE};

/// How the file names of the run-time libraries of C, C++ and Rust start.
const RUNTIME_LIBRARIES: [&str; 8] =
    ["libc.so", "libc-2.", "libm.so", "libpthread", "libgcc_s", "libstdc++", "libc++", "libstd-"];
/// How the C names of an allocator's entry points end. The search for its other parts starts from those.
const ALLOCATOR_SUFFIXES: [&str; 3] = ["alloc", "allocx", "free"];
/// Texts in the messages of glibc's allocator, jemalloc, mimalloc and tcmalloc, which stripping leaves.
const ALLOCATOR_MESSAGES: [&str; 4] = ["malloc(): ", "<jemalloc>", "mimalloc: ", "tcmalloc: "];

/// An address as its file gives it, which is the same in every process.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileAddress {
    /// The index of the [`MappedFile`].
    pub file: usize,
    pub address: u64,
}

impl FileAddress {
    /// Returns another address in the same file.
    pub fn with_address(self, address: u64) -> Self {
        Self { file: self.file, address }
    }
}

/// A level of a sample's call stack.
#[derive(Clone, Copy)]
pub struct StackEntry {
    /// The address in the file of the sampled instruction or, for a caller, of the one that it will return to. It is 0
    /// if the code can't be read.
    pub address: u64,
    /// The start of the function.
    pub function: FileAddress,
    pub role: FunctionRole,
}

/// The results of one function, by its argument.
struct Cache<K, V>(RefCell<HashMap<K, V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    fn get_or_compute(&self, key: K, compute: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        let value = compute();
        self.0.borrow_mut().insert(key, value.clone());
        value
    }
}

#[derive(Default)]
pub struct MappedFile {
    /// This file's own index, for the [`FileAddress`]es that it makes.
    index: usize,
    pub name: String,
    /// The file, if it could be opened and its processor is supported.
    executable: Option<Executable>,
    is_system: bool,
    /// The symbols of code, sorted by address.
    symbols: OnceCell<Vec<Symbol>>,
    allocator_parts: OnceCell<HashSet<u64>>,
    /// Whether the unwinder has made its own copy of the unwind table.
    has_unwound: Cell<bool>,
    stack_entries: Cache<(u64, bool), StackEntry>,
    roles: Cache<u64, FunctionRole>,
    site_maps: Cache<u64, Arc<SiteMap>>,
    has_user_line: Cache<u64, bool>,
}

impl MappedFile {
    /// Returns the stand-in for all code that has no file, such as a JIT's.
    pub fn unnamed() -> Self {
        Self { name: UNNAMED_CODE.into(), ..Self::default() }
    }

    /// Describes the file that was mapped from `path`. `executable` is that very file, if it could be opened.
    pub fn new(index: usize, path: &Path, executable: Option<Executable>) -> Self {
        let name = elide_middle(file_name(&path.to_string_lossy()), MAX_NAME_LENGTH / 2);
        // The kernel's own code has a name such as `[vdso]` in place of a path.
        let is_from_kernel = path.is_relative();
        Self {
            index,
            is_system: is_from_kernel || is_dynamic_loader(&name),
            name,
            executable: executable.filter(|executable| executable.processor().is_some()),
            ..Self::default()
        }
    }

    pub fn is_overwritten(&self) -> bool {
        self.executable.as_ref().is_some_and(Executable::is_overwritten)
    }

    /// Returns the file, if it is still safe to read.
    pub fn executable(&self) -> Option<&Executable> {
        self.executable.as_ref().filter(|executable| !executable.is_overwritten())
    }

    /// Unwinds the frame of one of this file's stack entries. See [`Executable::caller_registers`].
    pub fn caller_registers(
        &self,
        entry: StackEntry,
        is_return_address: bool,
        registers: FrameRegisters,
        read_stack: &dyn Fn(u64) -> Option<u64>,
    ) -> Option<FrameRegisters> {
        if entry.address == 0 {
            return None;
        }
        // A caller's frame needs only the unwinder's copy, so it is spared the system calls that check the file.
        let reads_file = !is_return_address || !self.has_unwound.get();
        let executable = if reads_file { self.executable()? } else { self.executable.as_ref()? };
        self.has_unwound.set(true);
        executable.caller_registers(entry.address, is_return_address, registers, read_stack)
    }

    /// Returns the mangled name of the function that holds `address`. Of several aliases, it gives the shortest.
    pub fn symbol(&self, address: u64) -> Option<&str> {
        let symbols = self.symbols();
        let at_or_below = &symbols[..symbols.partition_point(|symbol| symbol.address <= address)];
        let nearest_aliases = at_or_below.chunk_by(|a, b| a.address == b.address).next_back()?;
        // A symbol may have no size.
        let covering =
            nearest_aliases.iter().filter(|symbol| address == symbol.address || address < symbol.end);
        covering.map(|symbol| symbol.mangled.as_str()).min_by_key(|name| name.len())
    }

    fn symbols(&self) -> &[Symbol] {
        self.symbols.get_or_init(|| {
            let mut symbols = self.executable().map(Executable::symbols).unwrap_or_default();
            symbols.retain(|symbol| symbol.is_code);
            symbols
        })
    }

    /// Describes the code that lies `file_offset` bytes into the file.
    pub fn stack_entry(&self, file_offset: u64, is_return_address: bool) -> StackEntry {
        // A JIT may go on making new code, all of which has the same entry.
        let file_offset = if self.executable.is_some() { file_offset } else { 0 };
        self.stack_entries.get_or_compute((file_offset, is_return_address), || {
            // A call may be the last instruction of its function, so a return address is looked up by the byte before.
            let step_back = u64::from(is_return_address);
            match self.read_stack_entry(file_offset.wrapping_sub(step_back)) {
                Some(entry) => StackEntry { address: entry.address + step_back, ..entry },
                None => StackEntry {
                    address: 0,
                    function: FileAddress { file: self.index, address: 0 },
                    role: if self.is_system { FunctionRole::System } else { FunctionRole::Unreadable },
                },
            }
        })
    }

    fn read_stack_entry(&self, file_offset: u64) -> Option<StackEntry> {
        let executable = self.executable()?;
        let address = executable.code_address_at_offset(file_offset)?;
        let entry = |start, role| StackEntry {
            address,
            function: FileAddress { file: self.index, address: start },
            role,
        };

        // A whole section of the PLT counts as one function. A stub for a cast or the allocator is part of its cost.
        if let Some(plt) = executable.plt_section_at(address) {
            let role = match self.role_of_target(address) {
                Some(role @ (FunctionRole::Allocator | FunctionRole::Cast)) => role,
                _ => FunctionRole::System,
            };
            return Some(entry(plt.start, role));
        }
        if executable.processor()?.is_in_retpoline(executable, address) {
            return Some(entry(address, FunctionRole::Retpoline));
        }
        let start = executable.function_at(address)?.start;
        Some(entry(start, self.role(start)))
    }

    /// Returns the role of the function that starts at this address.
    pub fn role(&self, function: u64) -> FunctionRole {
        self.roles.get_or_compute(function, || {
            if self.is_system {
                return FunctionRole::System;
            }
            let symbol = self.symbol(function);
            let by_name = symbol.map_or(FunctionRole::Ordinary, FunctionRole::of_symbol);
            let is_in_runtime = RUNTIME_LIBRARIES.iter().any(|prefix| self.name.starts_with(prefix));
            match by_name {
                FunctionRole::Ordinary if self.allocator_parts().contains(&function) => {
                    FunctionRole::Allocator
                }
                FunctionRole::Ordinary if is_in_runtime => FunctionRole::Runtime,
                FunctionRole::Ordinary if symbol == Some("main") && self.starts_rust() => {
                    FunctionRole::Runtime
                }
                role => role,
            }
        })
    }

    /// Whether the file is a Rust program, whose C function `main` is made by the compiler and only starts the real
    /// one.
    fn starts_rust(&self) -> bool {
        self.symbols().iter().any(|symbol| symbol.mangled.contains("lang_start"))
    }

    /// Returns the starts of the allocator's entry points, and of the functions that they go on to by tail calls. Those
    /// leave no trace of the entry point on the stack, and may have no name.
    fn allocator_parts(&self) -> &HashSet<u64> {
        self.allocator_parts.get_or_init(|| {
            let is_entry_point = |symbol: &&Symbol| {
                ALLOCATOR_SUFFIXES.iter().any(|suffix| symbol.mangled.ends_with(suffix))
                    && FunctionRole::of_symbol(&symbol.mangled) == FunctionRole::Allocator
            };
            let mut pending: Vec<u64> =
                self.symbols().iter().filter(is_entry_point).map(|symbol| symbol.address).collect();
            let mut parts = HashSet::new();
            while let Some(part) = pending.pop() {
                if parts.insert(part) {
                    pending.extend(self.site_map(part).fixed_jumps.iter().map(|jump| jump.target));
                }
            }
            parts
        })
    }

    /// Whether an allocator has been linked into this file and then stripped of its names, so that it can't be found.
    pub fn hides_an_allocator(&self) -> bool {
        let Some(executable) = self.executable().filter(|executable| executable.is_stripped) else {
            return false;
        };
        self.allocator_parts().is_empty()
            && ALLOCATOR_MESSAGES.iter().any(|message| executable.section_contains(".rodata", message))
    }

    /// Returns the role of the function that a fixed branch leads to. `target` is code, a PLT stub or a GOT entry.
    pub fn role_of_target(&self, target: u64) -> Option<FunctionRole> {
        let executable = self.executable()?;
        let address = skip_stub(executable, target)?;
        Some(match executable.got_entry_at(address) {
            Some(GotEntry::Symbol(name)) => FunctionRole::of_symbol(name),
            Some(&GotEntry::Local(function)) => self.role(function),
            None => self.role(address),
        })
    }

    /// Whether the instruction at `address`, in a function of this role, was compiled from the user's own source.
    ///
    /// The user's code may have been inlined into the standard library's, as a lambda is into `std::sort`.
    pub fn is_users_code(&self, role: FunctionRole, address: u64) -> bool {
        let has_user_line =
            || self.executable().is_some_and(|executable| user_line(executable, address).is_some());
        match role {
            FunctionRole::Ordinary => true,
            FunctionRole::StandardLibrary => self.has_user_line.get_or_compute(address, has_user_line),
            _ => false,
        }
    }

    /// Returns the site map of the function that starts at this address. It is empty for system or unreadable code.
    pub fn site_map(&self, function: u64) -> Arc<SiteMap> {
        self.site_maps.get_or_compute(function, || {
            let map = match self.executable() {
                Some(executable) if !self.is_system => SiteMap::of_function(executable, function),
                _ => None,
            };
            Arc::new(map.unwrap_or_default())
        })
    }
}

/// Returns the GOT entry through which the PLT stub at `target` jumps. Any other address is returned as it is.
pub fn skip_stub(executable: &Executable, target: u64) -> Option<u64> {
    if executable.plt_section_at(target).is_none() {
        return Some(target);
    }
    let jump = executable.processor()?.stub_jump(executable.code_from(target)?, target)?;
    Some(jump.got_entry)
}
