//! The names of the studies and of their parts, with the words that sentences use for them.
//!
//! There are three levels. A [`Study`] asks one question, such as how to store shapes of several types. Each of its
//! variants ([`StudyVariant`]) is one job, such as summing the areas of four kinds of shape. Each [`Design`] is one way
//! to write or build a program for that job, such as with an enum. The programs themselves are in `studies/`.
//!
//! The record and the command line use these names in kebab case, so a name that has been released never changes.

use clap::ValueEnum;
use strum::{Display, EnumIter, EnumString, IntoEnumIterator};
use vtable_stats::{count_with_noun, format_count};

/// A small, natural program that is written in several ways, to answer one [question](Study::question).
// The values have no doc comments, since clap would print those as help.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Display, EnumIter, ValueEnum)]
#[strum(serialize_all = "kebab-case")]
pub enum Study {
    Interpreter,
    Shapes,
    Callbacks,
    Devirtualise,
    List,
    Errors,
    Async,
    Predictor,
    Storage,
    Hardening,
    Casts,
    Forwarding,
}

/// A job that a study times. All the designs of a variant do the same work, and so return the same checksum. A variant
/// has a scenario for each size at which it is timed. [`StudyVariant::setting`] says what each job is.
#[derive(Clone, Copy, PartialEq, Debug, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum StudyVariant {
    InterpreterTree,
    ShapesEven,
    ShapesRuns,
    ShapesRareLarge,
    CallbacksCallSmall,
    CallbacksCallLarge,
    CallbacksMakeSmall,
    CallbacksMakeLarge,
    DevirtualiseOneType,
    DevirtualiseTwoTypes,
    ListCached,
    ListCachedMixed,
    ListUncached,
    ListUncachedMixed,
    ErrorsNever,
    ErrorsOften,
    AsyncReady,
    PredictorSequence,
    StorageShortLived,
    StorageKept,
    HardeningPredictable,
    HardeningRandom,
    CastsRandom,
    ForwardingChain,
}

/// A way to write or build a variant's program. A name starts with the language, and [`Design::description`] says
/// what each design is.
#[derive(Clone, Copy, PartialEq, Debug, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Design {
    CEmbedded,
    CFat,
    CInline,
    CppBumpArena,
    CppByType,
    CppCfProtection,
    CppCfi,
    CppCompares,
    CppDynamicCast,
    CppFinal,
    CppFunctionRef,
    CppJumpTable,
    CppLeaf,
    CppLeafFinal,
    CppLto,
    CppLtoPgo,
    CppPgo,
    CppPointer,
    CppRetpoline,
    CppSmallBuffer,
    CppSorted,
    CppStdFunction,
    CppTag,
    CppTemplate,
    CppUniquePtr,
    CppVariant,
    CppVectors,
    CppVirtual,
    CppVisitor,
    RustArena,
    RustAsyncFn,
    RustBoxFn,
    RustBoxedFuture,
    RustBumpArena,
    RustByType,
    RustClosures,
    RustDyn,
    RustDynCall,
    RustDynError,
    RustDynFn,
    RustEnum,
    RustEnumError,
    RustImplFn,
    RustLto,
    RustLtoPgo,
    RustSmallBuffer,
    RustSorted,
    RustThinError,
    RustVectors,
}

impl Study {
    /// Returns the name that the report gives to the study's section and to its plot.
    pub fn name_in_report(self) -> String {
        format!("study-{self}")
    }

    /// Returns the question that the study answers, as a heading.
    pub fn question(self) -> &'static str {
        match self {
            Self::Interpreter => "Should the nodes of a tree be objects, an enum or closures?",
            Self::Shapes => "How should a collection of several types be stored?",
            Self::Callbacks => "What does it cost to call a callback, and to make one?",
            Self::Devirtualise => "When does the compiler remove a dynamic call?",
            Self::List => "Does the extra load show when each call returns the next object?",
            Self::Errors => "Does the width of an error slow the calls that return it?",
            Self::Async => "What does a boxed future cost?",
            Self::Predictor => "How long a sequence of types can the processor predict?",
            Self::Storage => "Should a small object be in a box, in a buffer in its handle, or in an arena?",
            Self::Hardening => "What do defences against hijacked calls cost?",
            Self::Casts => "What does dynamic_cast cost, against a tag?",
            Self::Forwarding => "What does a chain of wrappers cost, if each passes a virtual call on?",
        }
    }

    pub fn variants(self) -> impl Iterator<Item = StudyVariant> {
        StudyVariant::iter().filter(move |variant| variant.study() == self)
    }
}

impl StudyVariant {
    pub fn study(self) -> Study {
        match self {
            Self::InterpreterTree => Study::Interpreter,
            Self::ShapesEven | Self::ShapesRuns | Self::ShapesRareLarge => Study::Shapes,
            Self::CallbacksCallSmall
            | Self::CallbacksCallLarge
            | Self::CallbacksMakeSmall
            | Self::CallbacksMakeLarge => Study::Callbacks,
            Self::DevirtualiseOneType | Self::DevirtualiseTwoTypes => Study::Devirtualise,
            Self::ListCached | Self::ListCachedMixed | Self::ListUncached | Self::ListUncachedMixed => {
                Study::List
            }
            Self::ErrorsNever | Self::ErrorsOften => Study::Errors,
            Self::AsyncReady => Study::Async,
            Self::PredictorSequence => Study::Predictor,
            Self::StorageShortLived | Self::StorageKept => Study::Storage,
            Self::HardeningPredictable | Self::HardeningRandom => Study::Hardening,
            Self::CastsRandom => Study::Casts,
            Self::ForwardingChain => Study::Forwarding,
        }
    }

    /// Returns what the variant's programs do, as a phrase that can open a sentence.
    pub fn setting(self) -> &'static str {
        match self {
            Self::InterpreterTree => "walking a tree of 12 kinds of node",
            Self::ShapesEven => "summing the areas of four kinds of shape in random order",
            Self::ShapesRuns => "summing the areas of four kinds of shape in runs of 250",
            Self::ShapesRareLarge => "summing areas where one shape in 100 is a large polygon",
            Self::CallbacksCallSmall => "calling a tiny callback that captures 8 bytes",
            Self::CallbacksCallLarge => "calling a tiny callback that captures 32 bytes",
            Self::CallbacksMakeSmall => "making a callback of 8 bytes for each call",
            Self::CallbacksMakeLarge => "making a callback of 32 bytes for each call",
            Self::DevirtualiseOneType => "calling an interface that has one implementation",
            Self::DevirtualiseTwoTypes => "calling an interface where one of two types has 90%",
            Self::ListCached => "following a shuffled list of one type",
            Self::ListCachedMixed => "following a shuffled list of two types at random",
            Self::ListUncached => "following lists of one type among 2,000,000 scattered nodes",
            Self::ListUncachedMixed => "following lists of two types among 2,000,000 scattered nodes",
            Self::ErrorsNever => "passing a Result up four frames with no failures",
            Self::ErrorsOften => "passing a Result up four frames with half the calls failing",
            Self::AsyncReady => "calling a method whose answer is ready at once",
            Self::PredictorSequence => "going over one random sequence of four types again and again",
            Self::StorageShortLived => "making a small object, calling it once and dropping it",
            Self::StorageKept => "calling small objects that were made beforehand and kept",
            Self::HardeningPredictable => "calling a tiny method on four types in long runs",
            Self::HardeningRandom => "calling a tiny method on four types in random order",
            Self::CastsRandom => "testing for two of three types in random order",
            Self::ForwardingChain => "passing a call through four wrappers",
        }
    }

    /// Returns the description of one scenario, such as "following a shuffled list of one type, at 256 nodes".
    pub fn setting_at_size(self, size: u64) -> String {
        format!("{}, at {}", self.setting(), self.size_in_words(size))
    }

    /// Returns a size together with what it counts, such as "16,000 shapes".
    pub fn size_in_words(self, size: u64) -> String {
        let noun = match self.study() {
            Study::Interpreter | Study::List => "node",
            Study::Shapes => "shape",
            Study::Devirtualise | Study::Storage | Study::Hardening | Study::Casts => "object",
            Study::Callbacks | Study::Errors | Study::Async | Study::Predictor | Study::Forwarding => "call",
        };
        count_with_noun(format_count(size), noun)
    }
}

impl Design {
    /// Returns a noun phrase in the singular, which can be the subject of "is faster".
    pub fn description(self) -> &'static str {
        match self {
            Self::CEmbedded => "a vtable pointer in the object",
            Self::CFat => "a vtable pointer in the handle",
            Self::CInline => "a function pointer kept in the object",
            Self::CppBumpArena => "an arena in C++",
            Self::CppByType => "allocating the objects by type",
            Self::CppCfProtection => "a call with -fcf-protection",
            Self::CppCfi => "a call with clang's CFI",
            Self::CppCompares => "a chain of compares",
            Self::CppDynamicCast => "dynamic_cast",
            Self::CppFinal => "final behind a base pointer",
            Self::CppFunctionRef => "function_ref",
            Self::CppJumpTable => "a jump table",
            Self::CppLeaf => "a leaf's pointer without final",
            Self::CppLeafFinal => "final behind a leaf's pointer",
            Self::CppLto => "C++ with LTO",
            Self::CppLtoPgo => "C++ with LTO and PGO",
            Self::CppPgo => "C++ with PGO alone",
            Self::CppPointer => "a function pointer",
            Self::CppRetpoline => "a call through a retpoline",
            Self::CppSmallBuffer => "a small buffer in C++",
            Self::CppSorted => "sorting the pointers",
            Self::CppStdFunction => "std::function",
            Self::CppTag => "a tag in the base class",
            Self::CppTemplate => "a template",
            Self::CppUniquePtr => "unique_ptr",
            Self::CppVariant => "std::variant",
            Self::CppVectors => "a std::vector for each type",
            Self::CppVirtual => "a plain virtual call",
            Self::CppVisitor => "a visitor",
            Self::RustArena => "an enum in an arena",
            Self::RustAsyncFn => "an async fn",
            Self::RustBoxFn => "Box<dyn Fn>",
            Self::RustBoxedFuture => "a boxed future",
            Self::RustBumpArena => "an arena in Rust",
            Self::RustByType => "allocating the boxes by type",
            Self::RustClosures => "a tree of closures",
            Self::RustDyn => "Box<dyn>",
            Self::RustDynCall => "a plain dyn call",
            Self::RustDynError => "Box<dyn Error>",
            Self::RustDynFn => "&dyn Fn",
            Self::RustEnum => "an enum",
            Self::RustEnumError => "an unboxed enum",
            Self::RustImplFn => "impl Fn",
            Self::RustLto => "Rust with LTO",
            Self::RustLtoPgo => "Rust with LTO and PGO",
            Self::RustSmallBuffer => "a small buffer in Rust",
            Self::RustSorted => "sorting the boxes",
            Self::RustThinError => "a one-word box",
            Self::RustVectors => "a Vec for each type",
        }
    }

    /// Returns the rest of a rival's name after this design's name, or `None` if the rival is another design.
    ///
    /// Where a design was built in several ways, each rival's name ends with a suffix in brackets that tells the builds
    /// apart. Where it was built once, the suffix is empty.
    pub fn build_suffix_in(self, rival: &str) -> Option<&str> {
        let suffix = rival.strip_prefix(&self.to_string())?;
        // Any other suffix belongs to a design with a longer name, as `cpp-lto-pgo` is to `cpp-lto`.
        (suffix.is_empty() || suffix.starts_with(" [")).then_some(suffix)
    }
}
