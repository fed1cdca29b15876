//! The questions of design that the report gives advice on, and the measurements that answer each.
//!
//! This file is mostly a table. A topic lists some changes that a reader might make, and each change lists the pairs of
//! designs in the studies that try it. The report keeps the order of this table.

use vtable_timing::data::{C_EMBEDDED, C_FAT, Method};
use vtable_timing::show::describe_relation;

use super::change::DesignChange;
use crate::suite::data::Design::*;
use crate::suite::data::StudyVariant::*;
use crate::suite::data::{ScenarioName, Study};
use crate::suite::judge::{DesignPair, Evidence};

pub struct AdviceTopic {
    pub question: &'static str,
    /// Whether the first of `changes` also appears among the report's opening answers.
    pub is_headline: bool,
    /// Words what the Logger shows on this question, which comes before what the studies show.
    pub logger_finding: Option<fn(&Evidence) -> Option<String>>,
    pub changes: &'static [DesignChange],
    /// The study whose files are the start of the reader's own test.
    pub study: Study,
    /// The arguments of `race` for that test, once the files have been copied to the folder `mine`.
    pub race_arguments: &'static str,
}

pub const TOPICS: &[AdviceTopic] = &[
    AdviceTopic {
        question: "A thin pointer, or a fat one?",
        is_headline: false,
        logger_finding: Some(default_method_finding),
        changes: &[
            DesignChange {
                subject: "Where each call returns the next object, a fat pointer",
                against: "a thin one",
                pairs: &[
                    DesignPair::new(ListCached, CFat, CEmbedded),
                    DesignPair::new(ListCachedMixed, CFat, CEmbedded),
                    DesignPair::new(ListUncached, CFat, CEmbedded),
                    DesignPair::new(ListUncachedMixed, CFat, CEmbedded),
                ],
            },
            DesignChange {
                subject: "Where the caller knows the type, a fat pointer",
                against: "a function pointer in the object",
                pairs: &[DesignPair::new(DevirtualiseOneType, CFat, CInline)],
            },
        ],
        study: Study::List,
        race_arguments: "mine/list-cached-mixed/c-fat.c mine/list-cached-mixed/c-embedded.c",
    },
    AdviceTopic {
        question: "An enum, or boxes?",
        is_headline: true,
        logger_finding: None,
        changes: &[DesignChange {
            subject: "If you know every type, an enum",
            against: "Box<dyn>",
            pairs: &[
                DesignPair::new(ShapesEven, RustEnum, RustDyn),
                DesignPair::new(ShapesRareLarge, RustEnum, RustDyn),
                DesignPair::new(InterpreterTree, RustEnum, RustDyn),
            ],
        }],
        study: Study::Shapes,
        race_arguments: "mine/shapes-even/rust-dyn.rs mine/shapes-even/rust-enum.rs",
    },
    AdviceTopic {
        question: "Should objects be grouped by type?",
        is_headline: true,
        logger_finding: None,
        changes: &[
            DesignChange {
                subject: "If you know every type and order doesn't matter, a vector for each type",
                against: "Box<dyn>",
                pairs: &[DesignPair::new(ShapesEven, RustVectors, RustDyn)],
            },
            DesignChange {
                subject: "Allocating the objects one type after another",
                against: "Box<dyn> in random order",
                pairs: &[DesignPair::new(ShapesEven, RustByType, RustDyn)],
            },
            DesignChange {
                subject: "Sorting only the pointers",
                against: "not sorting them",
                pairs: &[DesignPair::new(ShapesEven, RustSorted, RustDyn)],
            },
        ],
        study: Study::Shapes,
        race_arguments: "mine/shapes-even/rust-dyn.rs mine/shapes-even/rust-sorted.rs mine/shapes-even/rust-vectors.rs",
    },
    AdviceTopic {
        question: "How should a callback be passed?",
        is_headline: true,
        logger_finding: None,
        changes: &[
            DesignChange {
                subject: "For a tiny callback, a generic parameter",
                against: "a function pointer or &dyn Fn",
                pairs: &[
                    DesignPair::new(CallbacksCallSmall, CppTemplate, CppPointer),
                    DesignPair::new(CallbacksCallSmall, RustImplFn, RustDynFn),
                ],
            },
            DesignChange {
                subject: "If the callback isn't kept, borrowing it",
                against: "owning it",
                pairs: &[
                    DesignPair::new(CallbacksMakeLarge, CppFunctionRef, CppStdFunction),
                    DesignPair::new(CallbacksCallSmall, CppFunctionRef, CppStdFunction),
                    DesignPair::new(CallbacksCallSmall, RustDynFn, RustBoxFn),
                ],
            },
        ],
        study: Study::Callbacks,
        race_arguments: "mine/callbacks-make-large/cpp-std-function.cpp mine/callbacks-make-large/cpp-function-ref.cpp",
    },
    AdviceTopic {
        question: "Do final, LTO or PGO save time?",
        is_headline: false,
        logger_finding: None,
        changes: &[
            DesignChange {
                subject: "Marking a class final",
                against: "not marking it",
                pairs: &[
                    DesignPair::new(DevirtualiseOneType, CppLeafFinal, CppLeaf),
                    DesignPair::new(DevirtualiseOneType, CppFinal, CppVirtual),
                ],
            },
            DesignChange {
                subject: "Link-time optimisation (LTO)",
                against: "a build without",
                pairs: &[
                    DesignPair::new(DevirtualiseOneType, CppLto, CppVirtual),
                    DesignPair::new(DevirtualiseOneType, RustLto, RustDyn),
                    DesignPair::new(DevirtualiseTwoTypes, CppLto, CppVirtual),
                ],
            },
            DesignChange {
                subject: "Optimising with a profile (PGO)",
                against: "a build without",
                pairs: &[
                    DesignPair::new(DevirtualiseTwoTypes, CppLtoPgo, CppLto),
                    DesignPair::new(DevirtualiseTwoTypes, CppPgo, CppVirtual),
                ],
            },
        ],
        study: Study::Devirtualise,
        race_arguments: "mine/devirtualise-two-types/cpp-virtual --cxx 'c++ -O2' --cxx 'c++ -O2 -flto' --pgo",
    },
    AdviceTopic {
        question: "Should an error be one word?",
        is_headline: false,
        logger_finding: None,
        changes: &[DesignChange {
            subject: "A one-word error",
            against: "Box<dyn Error>",
            pairs: &[DesignPair::new(ErrorsNever, RustThinError, RustDynError)],
        }],
        study: Study::Errors,
        race_arguments: "mine/errors-never/rust-dyn-error.rs mine/errors-never/rust-thin-error.rs",
    },
    AdviceTopic {
        question: "Should a dyn method be async?",
        is_headline: false,
        logger_finding: None,
        changes: &[DesignChange {
            subject: "If a method has nothing to wait for, keeping it synchronous",
            against: "a boxed future",
            pairs: &[DesignPair::new(AsyncReady, RustDynCall, RustBoxedFuture)],
        }],
        study: Study::Async,
        race_arguments: "mine/async-ready/rust-boxed-future.rs mine/async-ready/rust-dyn-call.rs",
    },
];

/// Compares a thin pointer with a fat one, in a default method that calls another method. It does so twice, since
/// the thin pointer's types may all share one copy of the default method, or each have their own.
fn default_method_finding(evidence: &Evidence) -> Option<String> {
    let summary = evidence.trusted_scenario(ScenarioName::Cached(Method::Info))?;
    let against_fat = |mechanism| {
        let comparison = summary.compare_at_any_placement(mechanism, C_FAT)?;
        Some(summary.core.label(format!("{} a fat one", describe_relation(comparison))))
    };

    let with_shared_default = against_fat(C_EMBEDDED)?;
    let with_own_default = against_fat("rust-thin")?;
    Some(format!(
        "For a default method that calls another, with one type in cache, a thin pointer is {with_shared_default}. \
         There, its types also share one default, which dispatches again. When each has its own, as in rust-thin, it \
         is {with_own_default}."
    ))
}
