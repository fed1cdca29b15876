//! Decides whether a call of the allocator is for a type-erased object.
//!
//! The allocator isn't told what its memory is for. Two kinds of evidence show it, and the first that does so decides.
//!
//! 1. **The functions on the way from the user's code,** from the innermost outwards, including those that were
//!    inlined. A container's function means that the memory is the container's, even if a `std::function` holds that
//!    container. `std::function`'s manager, a deleting destructor or the drop of a `Box<dyn>` means a type-erased object.
//! 2. **The machine code around the call,** which needs no debug information. C++ stores a vtable pointer in a new
//!    polymorphic object, or has a constructor do so. Rust pairs the memory with a vtable that gives the same size, and
//!    reads that size back from the vtable in order to free it.

use std::sync::LazyLock;

use regex_lite::Regex;
use vtable_binary::CallClues;
use vtable_core::{demangle, elide_template_arguments};

use super::tables::FileTables;
use super::{SubjectFinder, names};
use crate::collect::role::{FunctionRole, any_of};
use crate::collect::sample::mapped_file::FileAddress;
use crate::collect::source::{file_name, is_standard_library};
use crate::data::samples::Subject;

// Each of the next three matches a function's name without its template arguments, or else the name of its header.
// A template that is instantiated with a local type has no qualified name in gcc's debug information.

static CONTAINERS: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\b(basic_string|vector|_Vector_base|deque|_Deque_base|list|_List_base|_Rb_tree|_Hashtable\w*|__tree|__hash_table)\b",
        r"^(stl_(vector|deque|list|tree)|hashtable\w*)\.h$",
        r"\b(raw_vec|hashbrown|btree)::",
    ])
});
static STD_FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^std::_Function_(base|handler<…>)::.*(_M_manager|_M_create|_M_destroy|_M_init_functor|_M_clone)",
        r"^std::(__1::)?(move_only_)?function<…>::(function|operator=|~function)",
        r"^std::__1::__function::.*(__value_func|__clone|destroy_deallocate)",
        r"^(std_function|mofunc_impl|move_only_function)\.h$",
    ])
});
static STD_ANY: LazyLock<Regex> =
    LazyLock::new(|| any_of(&[r"^std::any::_Manager_external", r"__any_imp::_LargeHandler", r"^any$"]));
/// The templates that allocate or free one object, whose type is their first argument.
const OBJECT_OWNERS: [&str; 6] = [
    "make_unique<",
    "make_shared<",
    "default_delete<",
    "_Sp_counted_ptr_inplace<",
    "_Sp_counted_ptr<",
    "__shared_ptr_emplace<",
];
/// How the roots of `shared_ptr`'s control blocks are named. A control block has a vtable whatever it holds.
const CONTROL_BLOCKS: [&str; 3] = ["std::_Sp_counted_base", "std::_Mutex_base", "std::__1::__shared_count"];
/// The Rust traits whose vtables panics and formatting make for values on the stack, all over a program.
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

/// A function on the way to the allocator.
struct Frame {
    mangled: String,
    /// The path of its source, if there is debug information.
    file: Option<String>,
}

impl SubjectFinder<'_> {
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

        let is_unnamed = |branch: &FileAddress| {
            let file = &self.linker.files[branch.file];
            let may_erase_types = || {
                self.tables(branch.file)
                    .is_some_and(|tables| tables.image.may_have_cpp || tables.image.may_have_rust)
            };
            file.symbol(branch.address).is_none() && may_erase_types()
        };
        if branches.last().is_some_and(is_unnamed) {
            AllocationPurpose::Unknown
        } else {
            AllocationPurpose::Other
        }
    }

    fn purpose_by_names(&self, branches: &[FileAddress]) -> Option<AllocationPurpose> {
        for &branch in branches {
            for frame in self.frames_at(branch) {
                if let Some(purpose) = self.purpose_of_frame(branch, &frame) {
                    return Some(purpose);
                }
                // Whatever called the user's code doesn't tell what that code allocates.
                let is_users = match &frame.file {
                    Some(file) => !is_standard_library(file),
                    None => FunctionRole::of_symbol(&frame.mangled) == FunctionRole::Ordinary,
                };
                if is_users {
                    return None;
                }
            }
        }
        None
    }

    /// Returns the functions that an instruction belongs to, from the innermost that was inlined to the real one.
    fn frames_at(&self, branch: FileAddress) -> Vec<Frame> {
        let file = &self.linker.files[branch.file];
        let mut frames = Vec::new();
        for inlined in
            file.executable().into_iter().flat_map(|executable| executable.inlined_frames(branch.address))
        {
            let file = inlined.line.map(|(file, _)| file.to_string());
            frames.push(Frame { mangled: inlined.function.unwrap_or_default(), file });
        }
        // The symbol is always a whole name, which the debug information's may not be.
        if let Some(symbol) = file.symbol(branch.address) {
            let source_file = frames.pop().and_then(|outermost| outermost.file);
            frames.push(Frame { mangled: symbol.into(), file: source_file });
        }
        frames
    }

    fn purpose_of_frame(&self, branch: FileAddress, frame: &Frame) -> Option<AllocationPurpose> {
        let erased = |subject| Some(AllocationPurpose::TypeErased(subject));
        let hierarchy_of = |class| self.tables(branch.file)?.hierarchy_of_class(class);
        let name = demangle(&frame.mangled);

        if let Some((_, dropped)) = name.replace("::<", "<").split_once("core::ptr::drop_in_place<") {
            let subject = names::trait_object_owned_by(dropped);
            return if subject.is_some() { erased(subject) } else { Some(AllocationPurpose::Other) };
        }
        let is_deleting_destructor = frame.mangled.ends_with("D0Ev");
        if is_deleting_destructor && !name.starts_with("std::") {
            return erased(name.rsplit_once("::~").and_then(|(class, _)| hierarchy_of(class)));
        }

        let outline = elide_template_arguments(&name, 0);
        let header = frame.file.as_deref().filter(|file| is_standard_library(file)).map(file_name);
        let is_library =
            header.is_some() || FunctionRole::of_symbol(&frame.mangled) != FunctionRole::Ordinary;
        let matches =
            |pattern: &Regex| pattern.is_match(&outline) || header.is_some_and(|name| pattern.is_match(name));
        if !is_library {
            None
        } else if matches(&CONTAINERS) {
            Some(AllocationPurpose::Other)
        } else if matches(&STD_FUNCTION) {
            erased(Some(Subject::StdFunction(None)))
        } else if matches(&STD_ANY) {
            erased(Some(Subject::StdAny))
        } else {
            // In `allocator<_Sp_counted_ptr_inplace<T>>`, the owner is an argument. In `allocator<unique_ptr<T>>`, the
            // deleter is one too, but there the memory is for the pointers.
            let is_relevant = |owner: &&&str| outline.contains(**owner) || owner.starts_with('_');
            let mut owners = OBJECT_OWNERS.iter().filter(is_relevant);
            let class = owners.find_map(|owner| names::template_argument(&name, owner, 0))?;
            erased(Some(hierarchy_of(class)?))
        }
    }

    fn purpose_by_code(&self, branch: FileAddress, clues: &CallClues) -> Option<AllocationPurpose> {
        let tables = self.tables(branch.file)?;
        if clues.follows_trait_object_drop && tables.image.may_have_rust {
            return Some(AllocationPurpose::TypeErased(None));
        }

        // One object has a size that is known when it is compiled.
        let [Some(bytes), _] = clues.constant_arguments else { return None };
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
        if !CONTROL_BLOCKS.iter().any(|block| root.starts_with(block)) {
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
        if fits && !is_for_formatting {
            return Some(vtable.interface);
        }
    }
    None
}

/// Finds the function that libstdc++ stores beside the pointer in a `std::function` or a `std::any`.
fn nearby_manager(tables: &FileTables, clues: &CallClues) -> Option<Subject> {
    let in_file =
        clues.nearby_addresses.iter().filter(|&&address| tables.image.section_at(address).is_some());
    for name in in_file.filter_map(|&address| tables.function_name(address)) {
        let outline = elide_template_arguments(&name, 0);
        if STD_FUNCTION.is_match(&outline) {
            return Some(Subject::StdFunction(None));
        }
        if STD_ANY.is_match(&outline) {
            return Some(Subject::StdAny);
        }
    }
    None
}
