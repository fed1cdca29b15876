//! Which programs each variant has.

use std::time::Duration;

use super::{Lineup, Program};
use crate::suite::data::Design::*;
use crate::suite::data::Variant::*;
use crate::suite::data::Variant::{self};
use vtable_core::Language::{C, Cpp, Rust};

/// A file of `studies/`, or several, each with its path in the rival's folder.
macro_rules! program {
    ($design:expr, $language:expr, $file:literal) => {
        program!($design, $language, "" => $file)
    };
    ($design:expr, $language:expr, $($path:literal => $file:literal),+) => {
        Program {
            design: $design,
            language: $language,
            files: vec![$(($path, include_str!(concat!("../../../../studies/", $file)).into())),+],
            rebuild: None,
        }
    };
}

pub fn lineup(variant: Variant) -> Lineup {
    let with = |programs: Vec<Program>, constant, value| {
        programs.into_iter().map(|program| program.with(constant, value)).collect::<Vec<_>>()
    };
    let made_each_time = || with(callbacks(), "CALLS_OF_EACH_CALLBACK", 1);
    let mixed_lists = || with(lists(), "TYPES", 2);
    let (programs, sizes, deciding): (_, &[_], &[_]) = match variant {
        InterpreterTree => (interpreters(), &[256, 2000, 16_000, 1_000_000], &[RustDyn, RustEnum]),
        ShapesEven => (
            [shapes(), ordered_shapes()].concat(),
            &[1000, 16_000, 1_000_000],
            &[RustDyn, RustEnum, RustSorted, RustByType, RustVectors],
        ),
        ShapesRareLarge => (
            with(with(shapes(), "POLYGONS_IN_100", 1), "CORNERS", 16),
            &[1000, 250_000],
            &[RustDyn, RustEnum],
        ),
        CallbacksCallSmall => (
            callbacks(),
            &[4096],
            &[CppPointer, CppTemplate, CppFunctionRef, CppStdFunction, RustImplFn, RustDynFn, RustBoxFn],
        ),
        CallbacksCallLarge => (with(callbacks(), "CAPTURED_WORDS", 4), &[4096], &[]),
        CallbacksMakeSmall => (made_each_time(), &[4096], &[]),
        CallbacksMakeLarge => {
            (with(made_each_time(), "CAPTURED_WORDS", 4), &[4096], &[CppFunctionRef, CppStdFunction])
        }
        DevirtualiseOneType => (
            one_type(),
            &[1000],
            &[CppVirtual, CppFinal, CppLto, CppLeaf, CppLeafFinal, RustDyn, RustLto, CFat, CInline],
        ),
        DevirtualiseTwoTypes => (two_types(), &[16_000, 200_000], &[CppVirtual, CppPgo, CppLto, CppLtoPgo]),
        ListCached => (lists(), &[256], &[CFat, CEmbedded]),
        ListCachedMixed => (mixed_lists(), &[4096], &[CFat, CEmbedded]),
        ListUncached => (with(lists(), "LEAST_NODES", 2_000_000), &[16_384], &[CFat, CEmbedded]),
        ListUncachedMixed => (with(mixed_lists(), "LEAST_NODES", 2_000_000), &[16_384], &[CFat, CEmbedded]),
        ErrorsNever => (errors(), &[4096], &[RustDynError, RustThinError]),
        ErrorsOften => (with(errors(), "FAILURES_IN_100", 50), &[4096, 200_000], &[]),
        AsyncReady => (futures(), &[4096], &[RustDynCall, RustBoxedFuture]),
    };
    // A link can move a time by a fifth, so it takes many to see a difference of a few percent.
    let (links, seconds) = match variant {
        ErrorsNever => (144, 3),
        CallbacksCallSmall | ListCached | ListCachedMixed => (48, 2),
        ListUncached | ListUncachedMixed => (16, 9),
        _ => (16, 2),
    };
    Lineup { programs, deciding, sizes, links, time_for_a_size: Duration::from_secs(seconds) }
}

fn interpreters() -> Vec<Program> {
    vec![
        program!(RustDyn, Rust, "interpreter/rust-dyn.rs"),
        program!(RustEnum, Rust, "interpreter/rust-enum.rs"),
        program!(RustArena, Rust, "interpreter/rust-arena.rs"),
        program!(RustClosures, Rust, "interpreter/rust-closures.rs"),
        program!(CppVirtual, Cpp, "interpreter/cpp-virtual.cpp"),
        program!(CppVariant, Cpp, "interpreter/cpp-variant.cpp"),
        program!(CppVisitor, Cpp, "interpreter/cpp-visitor.cpp"),
    ]
}

fn shapes() -> Vec<Program> {
    vec![
        program!(RustDyn, Rust, "shapes/rust-dyn.rs"),
        program!(RustEnum, Rust, "shapes/rust-enum.rs"),
        program!(CppVirtual, Cpp, "shapes/cpp-virtual.cpp"),
        program!(CppVariant, Cpp, "shapes/cpp-variant.cpp"),
    ]
}

/// Those that give up the shapes' order.
fn ordered_shapes() -> Vec<Program> {
    vec![
        program!(RustSorted, Rust, "shapes/rust-sorted.rs"),
        program!(RustByType, Rust, "shapes/rust-by-type.rs"),
        program!(RustVectors, Rust, "shapes/rust-vectors.rs"),
        program!(CppSorted, Cpp, "shapes/cpp-sorted.cpp"),
        program!(CppByType, Cpp, "shapes/cpp-by-type.cpp"),
        program!(CppVectors, Cpp, "shapes/cpp-vectors.cpp"),
    ]
}

fn callbacks() -> Vec<Program> {
    vec![
        program!(CppPointer, Cpp, "callbacks/cpp-pointer.cpp"),
        program!(CppTemplate, Cpp, "callbacks/cpp-template.cpp"),
        program!(CppFunctionRef, Cpp, "callbacks/cpp-function-ref.cpp"),
        program!(CppStdFunction, Cpp, "callbacks/cpp-std-function.cpp"),
        program!(RustImplFn, Rust, "callbacks/rust-impl-fn.rs"),
        program!(RustDynFn, Rust, "callbacks/rust-dyn-fn.rs"),
        program!(RustBoxFn, Rust, "callbacks/rust-box-fn.rs"),
    ]
}

/// An interface across files and across crates, with these implementations, built in each way.
fn across_files(cpp_filters: &str, rust_filters: &str) -> Vec<Program> {
    let mut cpp = program!(CppVirtual, Cpp,
        "filter.hpp" => "devirtualise/cpp/filter.hpp",
        "race.cpp" => "devirtualise/cpp/race.cpp");
    cpp.files.push(("filters.cpp", cpp_filters.into()));
    // Cargo would leave a folder with a file called Cargo.toml out of this package.
    let mut rust = program!(RustDyn, Rust,
        "Cargo.toml" => "devirtualise/rust/race.toml",
        "race.rs" => "devirtualise/rust/race.rs",
        "filters/Cargo.toml" => "devirtualise/rust/filters.toml");
    rust.files.push(("filters/filters.rs", rust_filters.into()));
    vec![
        cpp.clone(),
        cpp.rebuilt(CppLto, true, false),
        cpp.rebuilt(CppPgo, false, true),
        cpp.rebuilt(CppLtoPgo, true, true),
        rust.clone(),
        rust.rebuilt(RustLto, true, false),
        rust.rebuilt(RustLtoPgo, true, true),
    ]
}

fn one_type() -> Vec<Program> {
    let mut programs = across_files(
        include_str!("../../../../studies/devirtualise/cpp/one_type.cpp"),
        include_str!("../../../../studies/devirtualise/rust/one_type.rs"),
    );
    programs.retain(|program| !program.rebuild.is_some_and(|rebuild| rebuild.is_trained));
    let leaf = program!(CppLeaf, Cpp, "devirtualise/cpp-leaf.cpp");
    programs.extend([
        programs[0].finalised(CppFinal),
        leaf.clone(),
        leaf.finalised(CppLeafFinal),
        program!(CFat, C, "devirtualise/c/known_fat.c"),
        program!(CInline, C, "devirtualise/c/known_inline.c"),
    ]);
    programs
}

fn two_types() -> Vec<Program> {
    let mut programs = across_files(
        include_str!("../../../../studies/devirtualise/cpp/two_types.cpp"),
        include_str!("../../../../studies/devirtualise/rust/two_types.rs"),
    );
    programs.extend([
        program!(CFat, C, "devirtualise/c/mixed_fat.c"),
        program!(CInline, C, "devirtualise/c/mixed_inline.c"),
    ]);
    programs
}

fn lists() -> Vec<Program> {
    vec![program!(CFat, C, "list/c-fat.c"), program!(CEmbedded, C, "list/c-embedded.c")]
}

fn errors() -> Vec<Program> {
    vec![
        program!(RustDynError, Rust, "errors/rust-dyn-error.rs"),
        program!(RustThinError, Rust, "errors/rust-thin-error.rs"),
        program!(RustEnumError, Rust, "errors/rust-enum-error.rs"),
    ]
}

fn futures() -> Vec<Program> {
    vec![
        program!(RustDynCall, Rust, "async/rust-dyn-call.rs"),
        program!(RustAsyncFn, Rust, "async/rust-async-fn.rs"),
        program!(RustBoxedFuture, Rust, "async/rust-boxed-future.rs"),
    ]
}
