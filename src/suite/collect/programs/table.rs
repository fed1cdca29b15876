//! The table of the studies: which programs each variant has, and at which sizes they are raced.
//!
//! [`lineup`] looks a variant up. The functions at the end of the file list the source files of each study, with the
//! baseline first.

use std::time::Duration;

use vtable_core::Language::{C, Cpp, Rust};

use super::{Defence, EmbeddedFile, Lineup, StudyProgram};
use crate::suite::data::Design::{self, *};
use crate::suite::data::StudyVariant::{self, *};

/// Embeds the text of a file in `studies/`.
macro_rules! study_file {
    ($file:literal) => {
        include_str!(concat!("../../../../studies/", $file))
    };
}

/// Makes a program that consists of one file in `studies/`.
macro_rules! program {
    ($design:expr, $language:expr, $file:literal) => {
        StudyProgram {
            design: $design,
            language: $language,
            files: vec![file("", study_file!($file))],
            rebuild: None,
            defence: None,
        }
    };
}

fn file(path: &'static str, text: &str) -> EmbeddedFile {
    EmbeddedFile { path, text: text.to_string() }
}

/// Returns the programs of `variant`, and how they are raced.
pub fn lineup(variant: StudyVariant) -> Lineup {
    // Link order alone can move a time by a fifth, so it takes many of them to see a difference of a few percent.
    let link_orders = match variant {
        ErrorsNever => 144,
        CallbacksCallSmall | ListCached | ListCachedMixed | HardeningPredictable => 48,
        // This study looks for a step of several times, and has many sizes.
        PredictorSequence => 8,
        _ => 16,
    };
    let seconds_per_size = match variant {
        ListUncached | ListUncachedMixed => 9,
        ErrorsNever => 3,
        _ => 2,
    };
    Lineup {
        programs: programs(variant),
        in_main_job: designs_in_main_job(variant),
        sizes: sizes(variant),
        link_orders,
        time_per_size: Duration::from_secs(seconds_per_size),
    }
}

/// Returns the programs of `variant`. The variants of one study mostly differ in the constants of their source code.
fn programs(variant: StudyVariant) -> Vec<StudyProgram> {
    const RARE_POLYGONS: (&str, u64) = ("POLYGONS_IN_100", 1);
    const LARGE_POLYGONS: (&str, u64) = ("CORNERS", 16);
    const LARGE_CAPTURE: (&str, u64) = ("CAPTURED_WORDS", 4);
    const MADE_FOR_EACH_CALL: (&str, u64) = ("CALLS_OF_EACH_CALLBACK", 1);
    const TWO_NODE_TYPES: (&str, u64) = ("TYPES", 2);
    const UNCACHED_NODES: (&str, u64) = ("LEAST_NODES", 2_000_000);
    const HALF_FAIL: (&str, u64) = ("FAILURES_IN_100", 50);
    const SHAPES_IN_RUNS: (&str, u64) = ("SHAPES_IN_A_RUN", 250);
    const KEPT_EVENTS: (&str, u64) = ("KEEPS_EVENTS", 1);
    const NO_RUNS: (&str, u64) = ("OBJECTS_IN_A_RUN", 1);

    match variant {
        InterpreterTree => interpreters(),
        ShapesEven => [shapes(), shapes_grouped_by_type()].concat(),
        ShapesRuns => with_constants(shapes(), &[SHAPES_IN_RUNS]),
        ShapesRareLarge => with_constants(shapes(), &[RARE_POLYGONS, LARGE_POLYGONS]),
        CallbacksCallSmall => callbacks(),
        CallbacksCallLarge => with_constants(callbacks(), &[LARGE_CAPTURE]),
        CallbacksMakeSmall => with_constants(callbacks(), &[MADE_FOR_EACH_CALL]),
        CallbacksMakeLarge => with_constants(callbacks(), &[MADE_FOR_EACH_CALL, LARGE_CAPTURE]),
        DevirtualiseOneType => filters_of_one_type(),
        DevirtualiseTwoTypes => filters_of_two_types(),
        ListCached => lists(),
        ListCachedMixed => with_constants(lists(), &[TWO_NODE_TYPES]),
        ListUncached => with_constants(lists(), &[UNCACHED_NODES]),
        ListUncachedMixed => with_constants(lists(), &[TWO_NODE_TYPES, UNCACHED_NODES]),
        ErrorsNever => errors(),
        ErrorsOften => with_constants(errors(), &[HALF_FAIL]),
        AsyncReady => futures(),
        PredictorSequence => dispatchers(),
        StorageShortLived => events(),
        StorageKept => with_constants(events(), &[KEPT_EVENTS]),
        HardeningPredictable => hardened_rules(),
        HardeningRandom => with_constants(hardened_rules(), &[NO_RUNS]),
        CastsRandom => vec![
            program!(CppDynamicCast, Cpp, "casts/cpp-dynamic-cast.cpp"),
            program!(CppTag, Cpp, "casts/cpp-tag.cpp"),
        ],
        ForwardingChain => vec![
            program!(CppVirtual, Cpp, "forwarding/cpp-virtual.cpp"),
            program!(CppTemplate, Cpp, "forwarding/cpp-template.cpp"),
        ],
    }
}

/// Sets `constants`, which are names with their values, in the source of every program.
fn with_constants(mut programs: Vec<StudyProgram>, constants: &[(&str, u64)]) -> Vec<StudyProgram> {
    for &(name, value) in constants {
        programs = programs.into_iter().map(|program| program.with_constant(name, value)).collect();
    }
    programs
}

fn sizes(variant: StudyVariant) -> &'static [u64] {
    match variant {
        InterpreterTree => &[256, 2000, 16_000, 1_000_000],
        ShapesEven => &[1000, 16_000, 1_000_000],
        ShapesRuns => &[16_000, 1_000_000],
        ShapesRareLarge => &[1000, 250_000],
        CallbacksCallSmall | CallbacksCallLarge | CallbacksMakeSmall | CallbacksMakeLarge => &[4096],
        DevirtualiseOneType => &[1000],
        DevirtualiseTwoTypes => &[16_000, 200_000],
        ListCached => &[256],
        ListCachedMixed => &[4096],
        ListUncached | ListUncachedMixed => &[16_384],
        ErrorsNever => &[4096],
        ErrorsOften => &[4096, 200_000],
        AsyncReady => &[4096],
        PredictorSequence => &[8, 32, 128, 512, 2048, 8192, 32_768, 131_072, 524_288],
        StorageShortLived => &[1000],
        StorageKept => &[10_000],
        HardeningPredictable => &[4000],
        HardeningRandom => &[32_000],
        CastsRandom => &[200_000],
        ForwardingChain => &[4096],
    }
}

/// Returns the designs that a claim or the report's guide needs.
fn designs_in_main_job(variant: StudyVariant) -> &'static [Design] {
    match variant {
        InterpreterTree | ShapesRuns | ShapesRareLarge => &[RustDyn, RustEnum],
        ShapesEven => &[RustDyn, RustEnum, RustSorted, RustByType, RustVectors],
        CallbacksCallSmall => {
            &[CppPointer, CppTemplate, CppFunctionRef, CppStdFunction, RustImplFn, RustDynFn, RustBoxFn]
        }
        CallbacksMakeLarge => &[CppFunctionRef, CppStdFunction],
        DevirtualiseOneType => {
            &[CppVirtual, CppFinal, CppLto, CppLeaf, CppLeafFinal, RustDyn, RustLto, CFat, CInline]
        }
        DevirtualiseTwoTypes => &[CppVirtual, CppPgo, CppLto, CppLtoPgo],
        ListCached | ListCachedMixed | ListUncached | ListUncachedMixed => &[CFat, CEmbedded],
        ErrorsNever => &[RustDynError, RustThinError],
        AsyncReady => &[RustDynCall, RustBoxedFuture],
        PredictorSequence => &[CppVirtual, CppJumpTable, CppCompares],
        StorageShortLived => &[
            RustDyn,
            RustSmallBuffer,
            RustBumpArena,
            RustEnum,
            CppUniquePtr,
            CppSmallBuffer,
            CppBumpArena,
            CppVariant,
        ],
        CallbacksCallLarge | CallbacksMakeSmall | ErrorsOften | StorageKept | HardeningPredictable
        | HardeningRandom | CastsRandom | ForwardingChain => &[],
    }
}

fn interpreters() -> Vec<StudyProgram> {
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

fn shapes() -> Vec<StudyProgram> {
    vec![
        program!(RustDyn, Rust, "shapes/rust-dyn.rs"),
        program!(RustEnum, Rust, "shapes/rust-enum.rs"),
        program!(CppVirtual, Cpp, "shapes/cpp-virtual.cpp"),
        program!(CppVariant, Cpp, "shapes/cpp-variant.cpp"),
    ]
}

/// Returns the designs that give up the order of the shapes, to group them by type.
fn shapes_grouped_by_type() -> Vec<StudyProgram> {
    vec![
        program!(RustSorted, Rust, "shapes/rust-sorted.rs"),
        program!(RustByType, Rust, "shapes/rust-by-type.rs"),
        program!(RustVectors, Rust, "shapes/rust-vectors.rs"),
        program!(CppSorted, Cpp, "shapes/cpp-sorted.cpp"),
        program!(CppByType, Cpp, "shapes/cpp-by-type.cpp"),
        program!(CppVectors, Cpp, "shapes/cpp-vectors.cpp"),
    ]
}

fn callbacks() -> Vec<StudyProgram> {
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

/// Returns a C++ program whose calls are in one file, and whose implementations are in another.
fn cpp_filters(implementations: &str) -> StudyProgram {
    let files = vec![
        file("filter.hpp", study_file!("devirtualise/cpp/filter.hpp")),
        file("race.cpp", study_file!("devirtualise/cpp/race.cpp")),
        file("filters.cpp", implementations),
    ];
    StudyProgram { design: CppVirtual, language: Cpp, files, rebuild: None, defence: None }
}

/// Returns a Rust program whose calls are in one crate, and whose implementations are in another.
fn rust_filters(implementations: &str) -> StudyProgram {
    // The manifests are stored under other names, since Cargo would leave a folder that has a Cargo.toml out of
    // the suite's own package.
    let files = vec![
        file("Cargo.toml", study_file!("devirtualise/rust/race.toml")),
        file("race.rs", study_file!("devirtualise/rust/race.rs")),
        file("filters/Cargo.toml", study_file!("devirtualise/rust/filters.toml")),
        file("filters/filters.rs", implementations),
    ];
    StudyProgram { design: RustDyn, language: Rust, files, rebuild: None, defence: None }
}

fn filters_of_one_type() -> Vec<StudyProgram> {
    let cpp = cpp_filters(study_file!("devirtualise/cpp/one_type.cpp"));
    let rust = rust_filters(study_file!("devirtualise/rust/one_type.rs"));
    let leaf = program!(CppLeaf, Cpp, "devirtualise/cpp-leaf.cpp");
    vec![
        cpp.clone(),
        cpp.with_lto(CppLto),
        rust.clone(),
        rust.with_lto(RustLto),
        cpp.with_final_classes(CppFinal),
        leaf.clone(),
        leaf.with_final_classes(CppLeafFinal),
        program!(CFat, C, "devirtualise/c/known_fat.c"),
        program!(CInline, C, "devirtualise/c/known_inline.c"),
    ]
}

fn filters_of_two_types() -> Vec<StudyProgram> {
    let cpp = cpp_filters(study_file!("devirtualise/cpp/two_types.cpp"));
    let rust = rust_filters(study_file!("devirtualise/rust/two_types.rs"));
    vec![
        cpp.clone(),
        cpp.with_lto(CppLto),
        cpp.with_pgo(CppPgo),
        cpp.with_lto_and_pgo(CppLtoPgo),
        rust.clone(),
        rust.with_lto(RustLto),
        rust.with_lto_and_pgo(RustLtoPgo),
        program!(CFat, C, "devirtualise/c/mixed_fat.c"),
        program!(CInline, C, "devirtualise/c/mixed_inline.c"),
    ]
}

fn lists() -> Vec<StudyProgram> {
    vec![program!(CFat, C, "list/c-fat.c"), program!(CEmbedded, C, "list/c-embedded.c")]
}

fn errors() -> Vec<StudyProgram> {
    vec![
        program!(RustDynError, Rust, "errors/rust-dyn-error.rs"),
        program!(RustThinError, Rust, "errors/rust-thin-error.rs"),
        program!(RustEnumError, Rust, "errors/rust-enum-error.rs"),
    ]
}

fn futures() -> Vec<StudyProgram> {
    vec![
        program!(RustDynCall, Rust, "async/rust-dyn-call.rs"),
        program!(RustAsyncFn, Rust, "async/rust-async-fn.rs"),
        program!(RustBoxedFuture, Rust, "async/rust-boxed-future.rs"),
    ]
}

fn dispatchers() -> Vec<StudyProgram> {
    vec![
        program!(CppVirtual, Cpp, "predictor/cpp-virtual.cpp"),
        program!(CppJumpTable, Cpp, "predictor/cpp-jump-table.cpp"),
        program!(CppCompares, Cpp, "predictor/cpp-compares.cpp"),
    ]
}

fn events() -> Vec<StudyProgram> {
    vec![
        program!(RustDyn, Rust, "storage/rust-dyn.rs"),
        program!(RustSmallBuffer, Rust, "storage/rust-small-buffer.rs"),
        program!(RustBumpArena, Rust, "storage/rust-bump-arena.rs"),
        program!(RustEnum, Rust, "storage/rust-enum.rs"),
        program!(CppUniquePtr, Cpp, "storage/cpp-unique-ptr.cpp"),
        program!(CppSmallBuffer, Cpp, "storage/cpp-small-buffer.cpp"),
        program!(CppBumpArena, Cpp, "storage/cpp-bump-arena.cpp"),
        program!(CppVariant, Cpp, "storage/cpp-variant.cpp"),
    ]
}

fn hardened_rules() -> Vec<StudyProgram> {
    with_each_defence(program!(CppVirtual, Cpp, "hardening/cpp-virtual.cpp"))
}

/// Returns the program that breaks each defence's rule, in every build that the `hardening` study times.
pub fn enforcement_probes() -> Vec<StudyProgram> {
    with_each_defence(program!(CppVirtual, Cpp, "hardening/violations.cpp"))
}

/// Returns the builds of `program` with each defence, and the two baselines. CFI's baseline has LTO, as CFI does.
fn with_each_defence(program: StudyProgram) -> Vec<StudyProgram> {
    let plain = StudyProgram { defence: Some(Defence::Off), ..program };
    vec![
        plain.clone(),
        plain.with_lto(CppLto),
        plain.with_defence(CppCfi, Defence::Cfi),
        plain.with_defence(CppCfProtection, Defence::CfProtection),
        plain.with_defence(CppRetpoline, Defence::Retpoline),
    ]
}
