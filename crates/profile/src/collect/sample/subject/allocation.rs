//! Decides whether a call of the allocator is for a type-erased object.
//!
//! The allocator isn't told what its memory is for. Two kinds of evidence show it, and the first that does so decides.
//!
//! 1. The functions through which the allocator was called, such as `std::function`'s manager (`frames`).
//! 2. The machine code around the call, which needs no debug information. C++ stores a vtable pointer in a new
//!    polymorphic object, or has a constructor do so. Rust pairs the memory with a vtable that gives the same size, and
//!    reads that size back from the vtable in order to free it.

use vtable_binary::CallClues;
use vtable_core::{demangle, elide_template_arguments};

use super::SubjectFinder;
use super::frames::type_erasing_wrapper;
use super::tables::FileTables;
use crate::collect::sample::mapped_file::FileAddress;
use crate::data::samples::Subject;

/// How the roots of `shared_ptr`'s control blocks are named. A control block has a vtable whatever it holds.
const CONTROL_BLOCK_ROOTS: [&str; 2] = ["std::_Sp_counted_base", "std::__1::__shared_"];
/// The module of Rust's formatting traits. Their vtables are used all over a program, for values on the stack.
const FORMATTING_TRAITS: &str = "core::fmt::";
/// What an `Rc` or an `Arc` adds to its object: two counts, and perhaps the word of a `RefCell` or a `Mutex`.
const REFERENCE_COUNT_BYTES: [u64; 2] = [16, 24];

pub enum AllocationPurpose {
    /// The memory is for a type-erased object, of this kind if that is known.
    TypeErased(Option<Subject>),
    Other,
    /// The code is C++ or Rust without symbols, so that most of the evidence is missing.
    Unknown,
}

impl SubjectFinder<'_> {
    /// Returns what the memory is for.
    ///
    /// `branches` are those that led to the allocator, from the innermost outwards. They must have been passed to
    /// [`Self::read_calls`].
    pub fn purpose_of_allocation(&self, branches: &[FileAddress]) -> AllocationPurpose {
        if let Some(purpose) = self.purpose_by_names(branches) {
            return purpose;
        }
        let clues = self.clues.borrow();
        let by_code = |branch: &FileAddress| self.purpose_by_code(*branch, clues.get(branch)?);
        if let Some(purpose) = branches.iter().find_map(by_code) {
            return purpose;
        }

        let is_unnamed =
            |branch: &FileAddress| self.linker.files[branch.file].symbol(branch.address).is_none();
        match branches.last() {
            Some(branch) if is_unnamed(branch) && self.may_erase_types(branch.file) => {
                AllocationPurpose::Unknown
            }
            _ => AllocationPurpose::Other,
        }
    }

    /// Whether a file has any C++ or Rust, and so may have type-erased objects.
    pub fn may_erase_types(&self, file: usize) -> bool {
        self.tables(file).is_some_and(|tables| tables.image.may_have_cpp || tables.image.may_have_rust)
    }

    fn purpose_by_code(&self, branch: FileAddress, clues: &CallClues) -> Option<AllocationPurpose> {
        let tables = self.tables(branch.file)?;
        // One object has a size that is known when it is compiled. A call that frees has no such first argument.
        let [Some(bytes), _] = clues.constant_arguments else {
            let frees_trait_object = clues.follows_trait_object_drop && tables.image.may_have_rust;
            return frees_trait_object.then_some(AllocationPurpose::TypeErased(None));
        };
        let subject = stored_vtable(tables, clues)
            .or_else(|| self.constructed_class(branch.with_address(clues.receiver?)))
            .or_else(|| rust_vtable_of_size(tables, clues, bytes))
            .or_else(|| nearby_manager(tables, clues).filter(|_| self.lacks_lines(branch)))?;
        Some(AllocationPurpose::TypeErased(Some(subject)))
    }

    /// Returns the hierarchy of the class that a call's target constructs, if that is a polymorphic class.
    fn constructed_class(&self, target: FileAddress) -> Option<Subject> {
        let function = self.linker.resolve(target)?;
        let name = demangle(self.linker.files[function.file].symbol(function.address)?);
        let (class, method) = name.rsplit_once("::")?;
        let class_outline = elide_template_arguments(class, 0);
        let is_constructor = class_outline.trim_end_matches("<…>").rsplit("::").next() == Some(method);
        if is_constructor { self.tables(function.file)?.hierarchy_of_class(class) } else { None }
    }

    fn lacks_lines(&self, place: FileAddress) -> bool {
        let executable = self.linker.files[place.file].executable();
        executable.is_none_or(|executable| executable.inlined_frames(place.address).next().is_none())
    }
}

/// Returns the hierarchy whose vtable pointer is stored in the memory.
fn stored_vtable(tables: &FileTables, clues: &CallClues) -> Option<Subject> {
    for &address in &clues.stored_addresses {
        let Some(Subject::Hierarchy(root)) = tables.hierarchy_of_vtable_near(address) else { continue };
        if root.contains("__function::__base<") {
            return Some(Subject::StdFunction(None));
        }
        if !CONTROL_BLOCK_ROOTS.iter().any(|block| root.starts_with(block)) {
            return Some(Subject::Hierarchy(root));
        }
    }
    None
}

/// Returns the interface of the nearest Rust vtable whose object would fill so many bytes.
fn rust_vtable_of_size(tables: &FileTables, clues: &CallClues, bytes: u64) -> Option<Subject> {
    for &address in &clues.nearby_addresses {
        let Some(vtable) = tables.rust_vtable_at(address) else { continue };
        let is_for_formatting =
            matches!(&vtable.interface, Subject::Trait(path) if path.starts_with(FORMATTING_TRAITS));
        let counts_bytes = bytes.checked_sub(vtable.object_bytes.next_multiple_of(8));
        let fits = bytes == vtable.object_bytes
            || counts_bytes.is_some_and(|extra| REFERENCE_COUNT_BYTES.contains(&extra));
        // A type of no size needs no allocation, and its vtable would fit the bare counts by chance.
        if fits && vtable.object_bytes > 0 && !is_for_formatting {
            return Some(vtable.interface);
        }
    }
    None
}

/// Finds the function that libstdc++ stores beside the pointer in a `std::function` or a `std::any`.
fn nearby_manager(tables: &FileTables, clues: &CallClues) -> Option<Subject> {
    let in_file =
        clues.nearby_addresses.iter().filter(|&&address| tables.image.section_at(address).is_some());
    let mut names = in_file.filter_map(|&address| tables.function_name(address));
    names.find_map(|name| type_erasing_wrapper(&elide_template_arguments(&name, 0)))
}
