//! Finds the *modules* of a process, which are its executable and its shared libraries, and reads their vtables.
//!
//! Reading a large file takes far longer than counting a small process, and a command is stopped many times. So each
//! file is read once and cached. Only its load bias, which ASLR changes from one process to the next, is worked out
//! anew for each snapshot.

use std::collections::HashMap;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use nix::unistd::Pid;
use vtable_binary::Executable;
use vtable_system::proc::{self, Mapping};

use crate::collect::file::{self, DynamicType, FileTypes};
use crate::data::WeighedFile;

/// The bits of an address that give its offset within a page.
const PAGE_OFFSET_MASK: u64 = 0xfff;

/// What has been read from one executable or shared library. Its addresses are those in the file.
pub struct ParsedModule {
    /// The module's types, or `None` for a library that has neither C++ nor Rust.
    pub contents: Option<FileTypes>,
    /// What vtables cost in the file, or `None` for a library.
    pub costs: Option<WeighedFile>,
    /// The addresses from the start of the first section to the end of the last.
    addresses: Range<u64>,
    /// The address of the module's code, minus the offset of that code in the file.
    code_shift: u64,
}

impl ParsedModule {
    fn read(executable: Executable, name: &str, is_program: bool) -> Result<Rc<Self>> {
        ensure!(executable.processor().is_some(), "it isn't for x86-64, so only its file can be weighed");
        let image = executable.image()?;
        let first_section = image.sections.first().context("its executable has no sections")?;
        let last_section = image.sections.last().unwrap_or(first_section);
        let mut module = Self {
            contents: None,
            costs: None,
            addresses: first_section.addresses.start..last_section.addresses.end,
            code_shift: image.code_shift,
        };

        if is_program {
            let (contents, costs) = file::read_program(executable.contents_with(image), name);
            module.contents = Some(contents);
            module.costs = Some(costs);
        } else if image.may_have_cpp || image.may_have_rust {
            module.contents = Some(file::read_library(executable.contents_with(image), name));
        }
        Ok(Rc::new(module))
    }
}

/// A module as one process has loaded it.
pub struct LoadedModule {
    pub parsed: Rc<ParsedModule>,
    /// What the loader has added to each address in the file.
    load_bias: u64,
}

impl LoadedModule {
    /// Converts an address in the file to the address in the process.
    pub fn relocate(&self, address: u64) -> u64 {
        address.wrapping_add(self.load_bias)
    }

    pub fn classes(&self) -> &[DynamicType] {
        self.parsed.contents.as_ref().map_or(&[], |contents| &contents.types)
    }
}

/// All the modules of one process.
pub struct LoadedModules {
    /// The modules that could be read. The program is always there, and comes first.
    pub modules: Vec<LoadedModule>,
    /// The names of the libraries that couldn't be read.
    pub unreadable: Vec<String>,
}

impl LoadedModules {
    pub fn program(&self) -> &LoadedModule {
        &self.modules[0]
    }

    pub fn libraries(&self) -> &[LoadedModule] {
        &self.modules[1..]
    }

    /// Returns every type, with its module. A type's position in this sequence is its *type index*.
    pub fn classes(&self) -> impl Iterator<Item = (&DynamicType, &LoadedModule)> {
        self.modules.iter().flat_map(|module| module.classes().iter().map(move |class| (class, module)))
    }

    pub fn static_ranges(&self) -> StaticRanges {
        let range_in_process = |module: &LoadedModule| {
            let Range { start, end } = module.parsed.addresses;
            let first_page = module.relocate(start) & !PAGE_OFFSET_MASK;
            first_page..module.relocate(end)
        };
        StaticRanges(self.modules.iter().map(range_in_process).collect())
    }
}

/// The addresses that each module takes up in a process. They include its static variables, in `.data` and `.bss`.
pub struct StaticRanges(Vec<Range<u64>>);

impl StaticRanges {
    pub fn contains(&self, address: u64) -> bool {
        self.0.iter().any(|range| range.contains(&address))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Range<u64>> {
        self.0.iter()
    }
}

#[derive(PartialEq, Eq, Hash)]
struct ModuleKey {
    path: PathBuf,
    inode: u64,
    /// Whether the file was read as the program, which is read more fully than a library.
    is_program: bool,
}

/// The files that have been read so far. A library that couldn't be read has `None`, so that it isn't tried again.
#[derive(Default)]
pub struct ModuleCache(HashMap<ModuleKey, Option<Rc<ParsedModule>>>);

impl ModuleCache {
    /// Returns a cache that already holds a command's program, so that the command needn't be stopped while that is
    /// read. Returns `None` if the program can't be found or read.
    pub fn with_program(program: &Path) -> Option<Self> {
        let path = which::which(program).ok()?.canonicalize().ok()?;
        let executable = Executable::open(&path).ok()?;
        let inode = executable.metadata.ino();
        let parsed = ParsedModule::read(executable, &module_name(&path), true).ok()?;
        let key = ModuleKey { path, inode, is_program: true };
        Some(Self(HashMap::from([(key, Some(parsed))])))
    }

    /// Returns the modules whose code a process has mapped, and reads those that aren't yet in the cache.
    pub fn load(&mut self, process: Pid, mappings: &[Mapping]) -> Result<LoadedModules> {
        let program = proc::program(process)?;
        let code_mappings = mappings
            .iter()
            .filter(|mapping| mapping.is_executable() && mapping.is_private() && mapping.inode != 0)
            .unique_by(|mapping| (&mapping.path, mapping.inode));
        let with_program_first = code_mappings.sorted_by_key(|mapping| mapping.path != program);

        let mut loaded = LoadedModules { modules: Vec::new(), unreadable: Vec::new() };
        for mapping in with_program_first {
            match self.get_or_read(process, mapping, mapping.path == program)? {
                Some(parsed) => {
                    let address_of_file_start = mapping.addresses.start.wrapping_sub(mapping.offset);
                    let load_bias = address_of_file_start.wrapping_sub(parsed.code_shift);
                    loaded.modules.push(LoadedModule { parsed, load_bias });
                }
                None => loaded.unreadable.push(module_name(&mapping.path)),
            }
        }

        let has_program = loaded.modules.first().is_some_and(|module| module.parsed.costs.is_some());
        ensure!(has_program, "its executable wasn't found among its memory mappings");
        Ok(loaded)
    }

    /// Returns the module behind a mapping. An unreadable library gives `None`, but an unreadable program is an error.
    fn get_or_read(
        &mut self,
        process: Pid,
        mapping: &Mapping,
        is_program: bool,
    ) -> Result<Option<Rc<ParsedModule>>> {
        let key = ModuleKey { path: mapping.path.clone(), inode: mapping.inode, is_program };
        if let Some(cached) = self.0.get(&key) {
            return Ok(cached.clone());
        }

        let name = module_name(&mapping.path);
        let result = open_mapped_file(process, mapping, is_program)
            .and_then(|executable| ParsedModule::read(executable, &name, is_program))
            .context(name);
        let parsed = if is_program { Some(result?) } else { result.ok() };
        self.0.insert(key, parsed.clone());
        Ok(parsed)
    }
}

/// Returns a file's name, without the suffix that /proc/PID/maps adds once the file has been unlinked.
fn module_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().trim_end_matches(" (deleted)").into()
}

/// Opens the file behind a mapping. Its path may lead elsewhere if it has been replaced, or lies in a container.
fn open_mapped_file(process: Pid, mapping: &Mapping, is_program: bool) -> Result<Executable> {
    if let Ok(executable) = Executable::open(&mapping.path)
        && executable.metadata.ino() == mapping.inode
    {
        return Ok(executable);
    }

    // These paths lead to the file even in a container, and `exe` and `map_files` do even if it has been replaced.
    let proc_folder = PathBuf::from(format!("/proc/{process}"));
    let mut paths = Vec::new();
    if is_program {
        paths.push(proc_folder.join("exe"));
    }
    let Range { start, end } = mapping.addresses;
    paths.push(proc_folder.join(format!("map_files/{start:x}-{end:x}")));
    let relative_path = mapping.path.strip_prefix("/").unwrap_or(&mapping.path);
    paths.push(proc_folder.join("root").join(relative_path));

    paths.iter().find_map(|path| Executable::open(path).ok()).context("its file can't be opened")
}
