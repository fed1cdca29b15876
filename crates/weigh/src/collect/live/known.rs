//! The types of all the files that a process has loaded, and the addresses by which they are known there.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use nix::unistd::Pid;
use rustc_hash::FxHashMap;

use crate::collect::file::{self, Class, Contents};
use crate::data::{File, WORD};
use vtable_binary::Executable;
use vtable_core::Language;
use vtable_system::proc::{self, Mapping};

pub struct Module {
    /// `None` for a library that has neither C++ nor Rust.
    pub contents: Option<Contents>,
    /// `None` for a library.
    pub file: Option<File>,
    addresses: Range<u64>,
    code_shift: u64,
}

/// Each file is read once, by its path, its inode and whether it is the program. `None` for one that can't be.
#[derive(Default)]
pub struct Files(HashMap<(PathBuf, u64, bool), Option<Rc<Module>>>);

/// A process's files, with the program first, and how far each has been moved.
#[derive(Default)]
pub struct Loaded {
    pub modules: Vec<(Rc<Module>, u64)>,
    pub unread: Vec<String>,
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().trim_end_matches(" (deleted)").into()
}

fn open(process: Pid, mapping: &Mapping, is_program: bool) -> Result<Executable> {
    // These lead to the file even in a container, and the first two even if it has been replaced.
    let Range { start, end } = mapping.addresses;
    let folder = PathBuf::from(format!("/proc/{process}"));
    let below_root = mapping.path.strip_prefix("/").unwrap_or(&mapping.path);
    let paths = [
        folder.join("exe"),
        folder.join(format!("map_files/{start:x}-{end:x}")),
        folder.join("root").join(below_root),
    ];
    let paths = paths.into_iter().skip(usize::from(!is_program));
    let mut opened =
        [mapping.path.clone()].into_iter().chain(paths).filter_map(|path| Executable::open(&path).ok());
    let is_it = |it: &Executable| it.metadata.ino() == mapping.inode || it.path != mapping.path;
    opened.find(is_it).context("its file can't be opened")
}

fn module(executable: Executable, name: &str, is_program: bool) -> Result<Rc<Module>> {
    let image = executable.image()?;
    let (first, last) = image.sections.first().zip(image.sections.last()).context("it is empty")?;
    let (addresses, code_shift) = (first.addresses.start..last.addresses.end, image.code_shift);
    let (contents, file) = if is_program {
        Some(file::program(&executable, image, name)).unzip()
    } else {
        ((image.may_have_cpp || image.may_have_rust).then(|| file::library(&executable, image, name)), None)
    };
    Ok(Rc::new(Module { contents, file, addresses, code_shift }))
}

impl Files {
    /// So that a program needn't be stopped while its own file is read.
    pub fn with(program: &Path) -> Option<Self> {
        let path = which::which(program).ok()?.canonicalize().ok()?;
        let executable = Executable::open(&path).ok()?;
        let (inode, read) = (executable.metadata.ino(), module(executable, &name(&path), true).ok()?);
        Some(Self(HashMap::from([((path, inode, true), Some(read))])))
    }

    pub fn load(&mut self, process: Pid, mappings: &[Mapping]) -> Result<Loaded> {
        let program = proc::program(process)?;
        let code = mappings
            .iter()
            .filter(|mapping| mapping.is_executable() && mapping.is_private() && mapping.inode != 0);
        let code = code.unique_by(|mapping| (&mapping.path, mapping.inode));
        let mut loaded = Loaded::default();
        for mapping in code.sorted_by_key(|mapping| mapping.path != program) {
            let is_program = mapping.path == program;
            let key = (mapping.path.clone(), mapping.inode, is_program);
            if !self.0.contains_key(&key) {
                let read = open(process, mapping, is_program)
                    .and_then(|file| module(file, &name(&mapping.path), is_program))
                    .with_context(|| name(&mapping.path));
                self.0.insert(key.clone(), if is_program { Some(read?) } else { read.ok() });
            }
            match &self.0[&key] {
                Some(module) => {
                    let shift =
                        mapping.addresses.start.wrapping_sub(mapping.offset).wrapping_sub(module.code_shift);
                    loaded.modules.push((module.clone(), shift))
                }
                None => loaded.unread.push(name(&mapping.path)),
            }
        }
        ensure!(loaded.modules.first().is_some_and(|(it, _)| it.file.is_some()), "its program isn't loaded");
        Ok(loaded)
    }
}

impl Loaded {
    /// Each with how far its file has been moved.
    pub fn classes(&self) -> impl Iterator<Item = (&Class, u64)> {
        let files =
            self.modules.iter().filter_map(|(module, shift)| Some((module.contents.as_ref()?, *shift)));
        files.flat_map(|(contents, shift)| contents.classes.iter().map(move |class| (class, shift)))
    }

    pub fn statics(&self) -> Vec<Range<u64>> {
        let moved = |(module, shift): &(Rc<Module>, u64)| {
            module.addresses.start.wrapping_add(*shift) & !0xfff..module.addresses.end.wrapping_add(*shift)
        };
        self.modules.iter().map(moved).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Kind {
    pub is_rust: bool,
    pub size: Option<u64>,
    pub alignment: u64,
    /// The vtable pointers in one object.
    pub pointers: u64,
    /// The bytes of its counts, if it is a `shared_ptr`'s block.
    pub counts: Option<u64>,
}

/// What a vtable's address tells.
#[derive(Clone, Copy, PartialEq)]
pub struct Point {
    /// Its place among [`Loaded::classes`].
    pub kind: usize,
    /// How far into a C++ object the address is held.
    pub offset: u64,
}

#[derive(Default)]
pub struct Known {
    pub kinds: Vec<Kind>,
    pub has_rust: bool,
    points: FxHashMap<u64, Point>,
    /// The objects among the constants.
    pub constants: BTreeSet<u64>,
    /// The program's large variables, if it has an `operator new` of its own.
    pub arenas: Option<Vec<Range<u64>>>,
}

impl Known {
    pub fn of(loaded: &Loaded) -> Self {
        let originals = loaded.classes().zip(0..).filter(|((class, _), _)| !class.is_copy);
        let originals: HashMap<_, _> =
            originals.map(|((class, _), kind)| (&class.row.name, (class, kind))).collect();
        let mut known = Self::default();
        for ((class, shift), kind) in loaded.classes().zip(0..) {
            let (name, is_rust) = (&class.row.name, class.row.language == Language::Rust);
            let (original, kind) =
                originals.get(name).copied().filter(|_| class.is_copy).unwrap_or((class, kind));
            let moved = class.address.wrapping_sub(original.address).wrapping_add(shift);
            let points = original.points.iter().filter(|_| !class.row.is_rtti());
            known
                .points
                .extend(points.map(|&(point, offset)| (point.wrapping_add(moved), Point { kind, offset })));
            known.has_rust |= is_rust;
            known.kinds.push(Kind {
                is_rust,
                size: class.row.size,
                alignment: class.alignment,
                pointers: if is_rust {
                    0
                } else {
                    class.points.iter().map(|point| point.1).unique().count() as u64
                },
                counts: class.row.counts(),
            });
        }
        for (module, shift) in &loaded.modules {
            let constants = module.contents.iter().flat_map(|contents| &contents.constants);
            known.constants.extend(constants.map(|address| address.wrapping_add(*shift)));
        }
        let (program, shift) = &loaded.modules[0];
        let moved = |arena: &Range<u64>| arena.start.wrapping_add(*shift)..arena.end.wrapping_add(*shift);
        let arenas = program.contents.as_ref().and_then(|contents| contents.arenas.as_ref());
        Self { arenas: arenas.map(|arenas| arenas.iter().map(moved).collect()), ..known }
    }

    #[inline(always)]
    pub fn rust_kind(&self, word: u64) -> Option<usize> {
        self.has_rust
            .then(|| self.point(word))?
            .map(|point| point.kind)
            .filter(|&kind| self.kinds[kind].is_rust)
    }

    #[inline]
    pub fn point(&self, word: u64) -> Option<Point> {
        (word.is_multiple_of(WORD) && word >> 12 != 0).then(|| self.points.get(&word).copied())?
    }
}
