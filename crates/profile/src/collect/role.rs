//! Tells from a function's name what the function is for, as far as that decides where its cost is charged.

use std::sync::LazyLock;

use regex_lite::Regex;
use vtable_core::demangle;

/// The functions that make up a cast.
static CAST_NAMES: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^__dynamic_cast$",
        r"^__cxxabiv1::.*(dyncast|_dst|find_public_src)$",
        r"^std::(__1::)?dynamic_pointer_cast<",
        r"core::(any::Any|error::Error)\b.*::(type_id|is|downcast\w*)(::<.*)?$",
    ])
});
/// The functions by which a program enters an allocator: glibc's, jemalloc, mimalloc, tcmalloc or one of its own.
static ALLOCATOR_NAMES: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^(__GI_)?(__libc_|_rjem_|je_|tc_)?(malloc|calloc|realloc|c?free|memalign|posix_memalign|aligned_alloc)$",
        r"^(_rjem_|je_)?(mallocx|rallocx|dallocx|sdallocx)$",
        r"^mi_(malloc|zalloc|calloc|realloc|free|new)(_\w+)?$",
        r"^operator (new|delete)(\[\])?$",
        r"^(__rustc::)?__r(ust|dl|g)_(alloc|alloc_zeroed|realloc|dealloc)$",
        r" as core::alloc::global::GlobalAlloc>::\w+$",
    ])
});
/// A symbol in Rust's legacy mangling starts as one of C++ does, but has this hash.
static RUST_HASH: LazyLock<Regex> = LazyLock::new(|| any_of(&["17h[0-9a-f]{16}E"]));
const CPP_LIBRARY_NAMESPACES: [&str; 2] = ["std::", "__gnu_cxx::"];
/// The functions of Rust's standard library. `<Type as Trait>::method` is among them only if both the type and the
/// trait are the library's.
static RUST_LIBRARY_NAMES: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^(std|core|alloc|hashbrown)::",
        r"^<(&(mut )?|dyn )?((std|core|alloc|hashbrown)::.*|[A-Z]\w*) as (std|core|alloc)::",
        r"^<(dyn )?(std|core|alloc|hashbrown)::[^ ]*(, [^ ]*)*>::",
    ])
});

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum FunctionRole {
    /// The user's own code, or that of a library which they chose.
    Ordinary,
    /// A part of `dynamic_cast` or `downcast_ref`.
    Cast,
    /// A function that allocates or frees memory.
    Allocator,
    /// Code of the C++ or the Rust standard library, such as `std::function`'s call operator. Its dynamic calls are
    /// charged to the user's code that led to them.
    StandardLibrary,
    /// Any other code of the C library or a language's run-time library.
    Runtime,
    Retpoline,
    /// The PLT, the dynamic loader or the vDSO, whose branches aren't the program's choice.
    System,
    /// Code that has no file, or no unwind table.
    Unreadable,
}

impl FunctionRole {
    pub fn of_symbol(mangled: &str) -> Self {
        let name = demangle(mangled);
        if CAST_NAMES.is_match(&name) {
            Self::Cast
        } else if ALLOCATOR_NAMES.is_match(&name) {
            Self::Allocator
        } else if is_standard_library(mangled, &name) {
            Self::StandardLibrary
        } else if name == "_start" {
            Self::Runtime
        } else {
            Self::Ordinary
        }
    }
}

pub fn is_rust_symbol(mangled: &str) -> bool {
    mangled.starts_with("_R") || RUST_HASH.is_match(mangled)
}

/// A C++ program may have a namespace of its own that is called `core`.
fn is_standard_library(mangled: &str, name: &str) -> bool {
    let is_cpp = mangled.starts_with("_Z") && !is_rust_symbol(mangled);
    if is_cpp {
        CPP_LIBRARY_NAMESPACES.iter().any(|namespace| name.starts_with(namespace))
    } else {
        RUST_LIBRARY_NAMES.is_match(name)
    }
}

/// Returns an expression that matches whatever one of the patterns does.
pub fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&patterns.join("|")).expect("the patterns are valid")
}

#[cfg(test)]
mod tests {
    use super::FunctionRole::{self, Allocator, Cast, Ordinary, StandardLibrary};

    #[test]
    fn a_name_tells_a_functions_role() {
        for (name, role) in [
            ("__dynamic_cast", Cast),
            ("<T as core::any::Any>::type_id", Cast),
            ("_Znwm", Allocator),
            ("_ZdlPvm", Allocator),
            ("free@GLIBC_2.2.5", Allocator),
            ("__rustc::__rust_dealloc", Allocator),
            ("<app::Counting as core::alloc::global::GlobalAlloc>::alloc", Allocator),
            ("free_list", Ordinary),
            ("_ZN4core6Engine6updateEv", Ordinary),
            ("_ZN4core3fmt5write17h0123456789abcdefE", StandardLibrary),
            ("_ZNKSt8functionIFvvEEclEv", StandardLibrary),
            ("<alloc::boxed::Box<F,A> as core::ops::function::Fn<Args>>::call", StandardLibrary),
            ("<&T as core::fmt::Display>::fmt", StandardLibrary),
            ("<alloc::raw_vec::RawVecInner<u8, alloc::alloc::Global>>::finish_grow", StandardLibrary),
            ("<app::Circle as core::fmt::Display>::fmt", Ordinary),
            ("<alloc::boxed::Box<T> as app::Shape>::area", Ordinary),
        ] {
            assert_eq!(FunctionRole::of_symbol(name), role, "{name}");
        }
    }
}
