//! Tells what some memory is for from the functions through which it was allocated or freed.
//!
//! They are read from the innermost outwards, including those that were inlined, and the first that tells decides. So
//! a string's memory is the string's, even if a `std::function` holds that string. The search ends at the user's own
//! code, since whatever called that doesn't tell what it allocates.

use std::sync::LazyLock;

use regex_lite::Regex;
use vtable_core::{demangle, elide_template_arguments};

use super::{AllocationPurpose, SubjectFinder, names};
use crate::collect::role::{FunctionRole, any_of};
use crate::collect::sample::mapped_file::FileAddress;
use crate::collect::source::{file_name, is_standard_library};
use crate::data::samples::Subject;

// Each of the next three matches a function's name without its template arguments, or else the name of its header.
// A template that is instantiated with a local type has no qualified name in gcc's debug information.

static CONTAINERS: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\b(basic_string|vector|_Vector_base|deque|_Deque_base|list|_List_base)\b",
        r"\b(_Rb_tree|_Hashtable\w*|__tree|__hash_table)\b",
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
/// The functions that allocate or free one object, whose class is their first template argument.
const OBJECT_OWNERS: [&str; 4] = ["make_unique<", "make_shared<", "default_delete<", "shared_ptr<"];
/// The same for `shared_ptr`'s control blocks. These may also be the argument of another template, such as an
/// allocator.
const CONTROL_BLOCKS: [&str; 3] = ["_Sp_counted_ptr_inplace<", "_Sp_counted_ptr<", "__shared_ptr_emplace<"];

/// A function on the way to the allocator.
struct Frame {
    /// The branch towards the allocator, which the function holds.
    branch: FileAddress,
    mangled: String,
    /// The path of the function's source. Without one there is no debug information, and so any function that was
    /// inlined into this one is hidden.
    file: Option<String>,
}

/// What one function shows.
enum Evidence {
    Decisive(AllocationPurpose),
    /// This function doesn't tell, but its caller may.
    AskCaller,
    /// Neither this function's name nor its callers' can tell.
    Exhausted,
}

fn erased(subject: Option<Subject>) -> Evidence {
    Evidence::Decisive(AllocationPurpose::TypeErased(subject))
}

impl SubjectFinder<'_> {
    /// `branches` are those that led to the allocator, from the innermost outwards.
    pub(super) fn purpose_by_names(&self, branches: &[FileAddress]) -> Option<AllocationPurpose> {
        for frame in branches.iter().flat_map(|&branch| self.frames_at(branch)) {
            match self.evidence_of(&frame) {
                Evidence::Decisive(purpose) => return Some(purpose),
                Evidence::AskCaller => {}
                Evidence::Exhausted => break,
            }
        }
        None
    }

    /// Returns the functions that an instruction belongs to, from the innermost that was inlined to the real one.
    fn frames_at(&self, branch: FileAddress) -> Vec<Frame> {
        let file = &self.linker.files[branch.file];
        let Some(executable) = file.executable() else { return Vec::new() };
        let mut frames = Vec::new();
        for inlined in executable.inlined_frames(branch.address) {
            let file = inlined.line.map(|(file, _)| file.to_string());
            frames.push(Frame { branch, mangled: inlined.function.unwrap_or_default(), file });
        }
        // The symbol is always a whole name, which the debug information's may not be.
        if let Some(symbol) = file.symbol(branch.address) {
            let source_file = frames.pop().and_then(|outermost| outermost.file);
            frames.push(Frame { branch, mangled: symbol.into(), file: source_file });
        }
        frames
    }

    fn evidence_of(&self, frame: &Frame) -> Evidence {
        let name = demangle(&frame.mangled);
        // Rust 1.97 renamed the function that drops a value.
        let drop_name = name.replace("::<", "<").replace("::drop_glue<", "::drop_in_place<");
        if let Some((_, dropped_type)) = drop_name.split_once("core::ptr::drop_in_place<") {
            return evidence_of_drop(frame, dropped_type);
        }
        let is_deleting_destructor = frame.mangled.ends_with("D0Ev");
        if is_deleting_destructor && !name.starts_with("std::") {
            return self.evidence_of_deleting_destructor(frame, &name);
        }

        let is_library = match &frame.file {
            Some(file) => is_standard_library(file),
            None => FunctionRole::of_symbol(&frame.mangled) != FunctionRole::Ordinary,
        };
        if is_library { self.evidence_of_library_function(frame, &name) } else { Evidence::Exhausted }
    }

    /// A deleting destructor frees its own object last, and by a tail call if it has been optimised. Before that, it
    /// may free its members.
    fn evidence_of_deleting_destructor(&self, frame: &Frame, name: &str) -> Evidence {
        let function = self.function_holding(frame.branch);
        let tail_call =
            function.and_then(|function| self.linker.tail_call_into(FunctionRole::Allocator, function));
        if frame.file.is_none() && tail_call.is_some_and(|tail_call| tail_call != frame.branch) {
            return Evidence::Exhausted;
        }
        erased(name.rsplit_once("::~").and_then(|(class, _)| self.hierarchy_of_class(frame, class)))
    }

    fn evidence_of_library_function(&self, frame: &Frame, name: &str) -> Evidence {
        let outline = elide_template_arguments(name, 0);
        let header = frame.file.as_deref().map(file_name).unwrap_or_default();
        if CONTAINERS.is_match(&outline) || CONTAINERS.is_match(header) {
            return Evidence::Decisive(AllocationPurpose::Other);
        }
        if let Some(wrapper) = type_erasing_wrapper(&outline).or_else(|| type_erasing_wrapper(header)) {
            return erased(Some(wrapper));
        }

        let owners = OBJECT_OWNERS.into_iter().filter(|owner| outline.contains(owner));
        let class = owners.chain(CONTROL_BLOCKS).find_map(|owner| names::template_argument(name, owner, 0));
        match class.and_then(|class| self.hierarchy_of_class(frame, class)) {
            Some(hierarchy) => erased(Some(hierarchy)),
            None => Evidence::AskCaller,
        }
    }

    fn hierarchy_of_class(&self, frame: &Frame, class: &str) -> Option<Subject> {
        self.tables(frame.branch.file)?.hierarchy_of_class(class)
    }
}

/// Rust frees memory in the drop of the type that owns it.
fn evidence_of_drop(frame: &Frame, dropped_type: &str) -> Evidence {
    match names::trait_object_owned_by(dropped_type) {
        Some(subject) => erased(Some(subject)),
        // The drop of a `Box<dyn>` may have been inlined here unseen.
        None if frame.file.is_none() => Evidence::Exhausted,
        None => Evidence::Decisive(AllocationPurpose::Other),
    }
}

/// Tells whether a function or a header manages the object inside a `std::function` or a `std::any`. A function's name
/// must be without its template arguments.
pub fn type_erasing_wrapper(name: &str) -> Option<Subject> {
    if STD_FUNCTION.is_match(name) {
        Some(Subject::StdFunction(None))
    } else if STD_ANY.is_match(name) {
        Some(Subject::StdAny)
    } else {
        None
    }
}
