//! The names of the studies, with the words that sentences use for them. A released name never changes.

use clap::ValueEnum;
use strum::{Display, EnumIter, EnumString, IntoEnumIterator};

use vtable_stats::{count, counted};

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
}

/// A set of designs that do one job, and so return one checksum. Its scenarios are its sizes.
#[derive(Clone, Copy, PartialEq, Debug, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Variant {
    InterpreterTree,
    ShapesEven,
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
}

/// One way to write or build a variant's program.
#[derive(Clone, Copy, PartialEq, Debug, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Design {
    CEmbedded,
    CFat,
    CInline,
    CppByType,
    CppFinal,
    CppFunctionRef,
    CppLeaf,
    CppLeafFinal,
    CppLto,
    CppLtoPgo,
    CppPgo,
    CppPointer,
    CppSorted,
    CppStdFunction,
    CppTemplate,
    CppVariant,
    CppVectors,
    CppVirtual,
    CppVisitor,
    RustArena,
    RustAsyncFn,
    RustBoxFn,
    RustBoxedFuture,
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
    RustSorted,
    RustThinError,
    RustVectors,
}

impl Study {
    pub fn question(self) -> &'static str {
        match self {
            Self::Interpreter => "Should the nodes of a tree be objects, an enum or closures?",
            Self::Shapes => "How should a collection of several types be stored?",
            Self::Callbacks => "What does it cost to call a callback, and to make one?",
            Self::Devirtualise => "When does the compiler remove a dynamic call?",
            Self::List => "Does the extra load show when each call returns the next object?",
            Self::Errors => "Does the width of an error slow the calls that return it?",
            Self::Async => "What does a boxed future cost?",
        }
    }

    pub fn variants(self) -> impl Iterator<Item = Variant> {
        Variant::iter().filter(move |variant| variant.study() == self)
    }
}

impl Variant {
    pub fn study(self) -> Study {
        self.facts().0
    }

    /// What its programs do, as a phrase that can open a sentence.
    pub fn setting(self) -> &'static str {
        self.facts().1
    }

    pub fn at(self, size: u64) -> String {
        format!("{}, at {}", self.setting(), self.items(size))
    }

    /// "16,000 shapes".
    pub fn items(self, size: u64) -> String {
        let noun = match self.study() {
            Study::Interpreter | Study::List => "node",
            Study::Shapes => "shape",
            Study::Devirtualise => "object",
            Study::Callbacks | Study::Errors | Study::Async => "call",
        };
        counted(count(size), noun)
    }

    fn facts(self) -> (Study, &'static str) {
        use Study::*;
        match self {
            Self::InterpreterTree => (Interpreter, "walking a tree of 12 kinds of node"),
            Self::ShapesEven => (Shapes, "summing the areas of four kinds of shape in random order"),
            Self::ShapesRareLarge => (Shapes, "summing areas where one shape in 100 is a large polygon"),
            Self::CallbacksCallSmall => (Callbacks, "calling a tiny callback that captures 8 bytes"),
            Self::CallbacksCallLarge => (Callbacks, "calling a tiny callback that captures 32 bytes"),
            Self::CallbacksMakeSmall => (Callbacks, "making a callback of 8 bytes for each call"),
            Self::CallbacksMakeLarge => (Callbacks, "making a callback of 32 bytes for each call"),
            Self::DevirtualiseOneType => (Devirtualise, "calling an interface that has one implementation"),
            Self::DevirtualiseTwoTypes => {
                (Devirtualise, "calling an interface where one of two types has 90%")
            }
            Self::ListCached => (List, "following a shuffled list of one type"),
            Self::ListCachedMixed => (List, "following a shuffled list of two types at random"),
            Self::ListUncached => (List, "following lists of one type among 2,000,000 scattered nodes"),
            Self::ListUncachedMixed => (List, "following lists of two types among 2,000,000 scattered nodes"),
            Self::ErrorsNever => (Errors, "passing a Result up four frames with no failures"),
            Self::ErrorsOften => (Errors, "passing a Result up four frames with half the calls failing"),
            Self::AsyncReady => (Async, "calling a method whose answer is ready at once"),
        }
    }
}

impl Design {
    /// A noun in the singular.
    pub fn words(self) -> &'static str {
        match self {
            Self::CEmbedded => "a thin pointer in C",
            Self::CFat => "a fat pointer in C",
            Self::CInline => "a function pointer kept in the object",
            Self::CppByType => "allocating the objects by type",
            Self::CppFinal => "final behind a base pointer",
            Self::CppFunctionRef => "function_ref",
            Self::CppLeaf => "a leaf's pointer without final",
            Self::CppLeafFinal => "final behind a leaf's pointer",
            Self::CppLto => "C++ with LTO",
            Self::CppLtoPgo => "C++ with LTO and PGO",
            Self::CppPgo => "C++ with PGO alone",
            Self::CppPointer => "a function pointer",
            Self::CppSorted => "sorting the pointers",
            Self::CppStdFunction => "std::function",
            Self::CppTemplate => "a template",
            Self::CppVariant => "std::variant",
            Self::CppVectors => "a std::vector for each type",
            Self::CppVirtual => "a plain virtual call",
            Self::CppVisitor => "a visitor",
            Self::RustArena => "an enum in an arena",
            Self::RustAsyncFn => "an async fn",
            Self::RustBoxFn => "Box<dyn Fn>",
            Self::RustBoxedFuture => "a boxed future",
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
            Self::RustSorted => "sorting the boxes",
            Self::RustThinError => "a one-word box",
            Self::RustVectors => "a Vec for each type",
        }
    }

    /// If the rival is this design, the rest of its name, which tells several builds apart.
    pub fn build_of(self, rival: &str) -> Option<&str> {
        rival.strip_prefix(&self.to_string()).filter(|rest| rest.is_empty() || rest.starts_with(" ["))
    }
}
