//! An executable or a library that a sampled process has mapped.
//!
//! A program may load hundreds of megabytes of code, while its samples fall in a few functions. So nothing is read
//! until a sample needs it, and every answer is cached, since the same instructions come up again and again.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex_lite::Regex;
use vtable_binary::{Executable, FrameLayout, Symbol};
use vtable_core::{demangle, elide_middle};

use super::site_map::SiteMap;
use crate::collect::source::{file_name, is_dynamic_loader};
use crate::data::{MAX_NAME_LENGTH, UNNAMED_CODE};

/// The demangled names of the functions that make up a cast.
static CAST_NAMES: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^__dynamic_cast$",
        r"^__cxxabiv1::.*(dyncast|_dst|find_public_src)$",
        r"core::(any::Any|error::Error)\b.*::(type_id|is|downcast\w*)(::<.*)?$",
    ])
});
/// The demangled names of the standard libraries' wrappers.
static WRAPPER_NAMES: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^std::(__1::)?((move_only_)?function|__function::__(value|policy)_func)<.*>::operator\(\)",
        r"^std::(__1::)?dynamic_pointer_cast",
        r"^<alloc::boxed::Box<.* as core::ops::function::Fn",
        r"^core::ops::function::impls::",
    ])
});
/// The mangled name of every cast and every wrapper holds one of these. Demangling is slow, so other names skip it.
const NAME_HINTS: [&str; 5] = ["cast", "cxxabi", "function", "_func", "core"];

/// An address as its file gives it, which is the same in every process.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileAddress {
    /// The index of the [`MappedFile`].
    pub file: usize,
    pub address: u64,
}

/// A level of a sample's call stack.
#[derive(Clone, Copy)]
pub struct StackEntry {
    /// The address in the file of the sampled instruction or, for a caller, of the one that it will return to.
    pub address: u64,
    /// The start of the function.
    pub function: FileAddress,
    pub role: FunctionRole,
    /// How to find the caller, if that can be done.
    pub frame: Option<FrameLayout>,
}

/// What a function is for, as far as that decides where its samples are charged.
#[derive(Clone, Copy, PartialEq)]
pub enum FunctionRole {
    Ordinary,
    /// A part of `dynamic_cast` or `downcast_ref`.
    Cast,
    /// A wrapper from the standard library, such as `std::function`'s call operator. Its sites are charged to its
    /// caller.
    Wrapper,
    Retpoline,
    /// The PLT, the dynamic loader or the vDSO, whose branches aren't the program's choice.
    System,
    /// Code that has no file, or no unwind table.
    Unreadable,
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
    /// Earlier results of [`Self::stack_entry`], by its arguments.
    stack_entries: HashMap<(u64, bool), StackEntry>,
    /// The role of each function, by its start.
    roles: HashMap<u64, FunctionRole>,
    /// The site map of each function, by its start.
    site_maps: HashMap<u64, Arc<SiteMap>>,
}

impl MappedFile {
    /// Returns the stand-in for all code that has no file, such as a JIT's.
    pub fn unnamed() -> Self {
        Self { name: UNNAMED_CODE.into(), ..Self::default() }
    }

    /// Opens the file at `path`, unless `is_replaced` says that another file has taken the place of the mapped one.
    pub fn new(index: usize, path: &Path, is_replaced: bool) -> Self {
        let name = elide_middle(file_name(&path.to_string_lossy()), MAX_NAME_LENGTH / 2);
        // The kernel's own code has a name such as `[vdso]` in place of a path.
        let is_from_kernel = path.is_relative();
        let opened = if is_replaced || is_from_kernel { None } else { Executable::open(path).ok() };
        Self {
            index,
            is_system: is_from_kernel || is_dynamic_loader(&name),
            name,
            executable: opened.filter(|executable| executable.processor().is_some()),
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

    /// Returns the mangled name of the function that holds `address`. Of several aliases, it gives the shortest.
    pub fn symbol(&self, address: u64) -> Option<&str> {
        let symbols = self.symbols.get_or_init(|| self.read_code_symbols());
        let at_or_below = &symbols[..symbols.partition_point(|symbol| symbol.address <= address)];
        let nearest_aliases = at_or_below.chunk_by(|a, b| a.address == b.address).next_back()?;
        // A symbol may have no size.
        let covering =
            nearest_aliases.iter().filter(|symbol| address == symbol.address || address < symbol.end);
        covering.map(|symbol| symbol.mangled.as_str()).min_by_key(|name| name.len())
    }

    fn read_code_symbols(&self) -> Vec<Symbol> {
        let mut symbols = self.executable().map(Executable::symbols).unwrap_or_default();
        symbols.retain(|symbol| symbol.is_code);
        symbols
    }

    /// Describes the code that lies `file_offset` bytes into the file.
    pub fn stack_entry(&mut self, file_offset: u64, is_return_address: bool) -> StackEntry {
        if let Some(&entry) = self.stack_entries.get(&(file_offset, is_return_address)) {
            return entry;
        }
        // A call may be the last instruction of its function, so a return address is looked up by the byte before it.
        let step_back = u64::from(is_return_address);
        let entry = match self.read_stack_entry(file_offset.wrapping_sub(step_back)) {
            Some(entry) => StackEntry { address: entry.address + step_back, ..entry },
            None => StackEntry {
                address: 0,
                function: FileAddress { file: self.index, address: 0 },
                role: if self.is_system { FunctionRole::System } else { FunctionRole::Unreadable },
                frame: None,
            },
        };
        self.stack_entries.insert((file_offset, is_return_address), entry);
        entry
    }

    fn read_stack_entry(&mut self, file_offset: u64) -> Option<StackEntry> {
        let executable = self.executable()?;
        let processor = executable.processor()?;
        let address = executable.code_address_at_offset(file_offset)?;
        let file = self.index;
        let entry = |start, role, frame| StackEntry {
            address,
            function: FileAddress { file, address: start },
            role,
            frame,
        };

        // A whole section of the PLT counts as one function.
        if let Some(plt) = executable.plt_section_at(address) {
            return Some(entry(plt.start, FunctionRole::System, Some(processor.entry_frame())));
        }
        if let Some(frame) = processor.retpoline_frame(executable, address) {
            return Some(entry(address, FunctionRole::Retpoline, Some(frame)));
        }
        let start = executable.function_at(address)?.start;
        let frame = executable.frame_at(address);
        Some(entry(start, self.role(start), frame))
    }

    /// Returns the role of the function that starts at this address.
    pub fn role(&mut self, function: u64) -> FunctionRole {
        if let Some(&role) = self.roles.get(&function) {
            return role;
        }
        let by_name = self.symbol(function).map_or(FunctionRole::Ordinary, role_by_name);
        let role = if self.is_system { FunctionRole::System } else { by_name };
        self.roles.insert(function, role);
        role
    }

    /// Returns the site map of the function that starts at this address. It is empty for system or unreadable code.
    pub fn site_map(&mut self, function: u64) -> Arc<SiteMap> {
        if let Some(map) = self.site_maps.get(&function) {
            return map.clone();
        }
        let map = match self.executable() {
            Some(executable) if !self.is_system => SiteMap::of_function(executable, function),
            _ => None,
        };
        let map = Arc::new(map.unwrap_or_default());
        self.site_maps.insert(function, map.clone());
        map
    }
}

fn role_by_name(mangled: &str) -> FunctionRole {
    if !NAME_HINTS.iter().any(|hint| mangled.contains(hint)) {
        return FunctionRole::Ordinary;
    }
    let name = demangle(mangled);
    if CAST_NAMES.is_match(&name) {
        FunctionRole::Cast
    } else if WRAPPER_NAMES.is_match(&name) {
        FunctionRole::Wrapper
    } else {
        FunctionRole::Ordinary
    }
}

fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&patterns.join("|")).expect("the patterns are valid")
}
