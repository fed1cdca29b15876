//! What to use, on the machine that the run was on.

mod layout;
mod programs;

use crate::suite::data::{Design, Study, Variant};
use crate::suite::judge::{Duel, Evidence};
use programs::Change;

pub struct Advice {
    pub question: &'static str,
    pub points: Vec<String>,
    /// The study whose files are the start of the reader's own test.
    pub study: Study,
    /// What `race` is then given, once those are in the folder `mine`.
    pub race: &'static str,
}

struct Topic {
    question: &'static str,
    changes: &'static [Change],
    study: Study,
    race: &'static str,
}

/// The first is on the layouts, of which the Logger has more to say.
const TOPICS: &[Topic] = {
    use Design::*;
    use Variant::*;
    &[
        Topic {
            question: "A thin pointer, or a fat one?",
            changes: &[
                Change(
                    "Where each call returns the next object, a fat pointer",
                    &[
                        Duel(ListCached, CFat, CEmbedded),
                        Duel(ListCachedMixed, CFat, CEmbedded),
                        Duel(ListUncached, CFat, CEmbedded),
                        Duel(ListUncachedMixed, CFat, CEmbedded),
                    ],
                ),
                Change(
                    "Where the caller knows the type, a fat pointer",
                    &[Duel(DevirtualiseOneType, CFat, CInline)],
                ),
            ],
            study: Study::List,
            race: "mine/list-cached-mixed/c-fat.c mine/list-cached-mixed/c-embedded.c",
        },
        Topic {
            question: "An enum, or boxes?",
            changes: &[Change(
                "If you know every type, an enum",
                &[
                    Duel(ShapesEven, RustEnum, RustDyn),
                    Duel(ShapesRareLarge, RustEnum, RustDyn),
                    Duel(InterpreterTree, RustEnum, RustDyn),
                ],
            )],
            study: Study::Shapes,
            race: "mine/shapes-even/rust-dyn.rs mine/shapes-even/rust-enum.rs",
        },
        Topic {
            question: "Should objects be grouped by type?",
            changes: &[
                Change(
                    "If order doesn't matter, a vector for each type",
                    &[Duel(ShapesEven, RustVectors, RustDyn)],
                ),
                Change(
                    "Allocating the objects one type after another",
                    &[Duel(ShapesEven, RustByType, RustDyn)],
                ),
                Change("Sorting only the pointers", &[Duel(ShapesEven, RustSorted, RustDyn)]),
            ],
            study: Study::Shapes,
            race: "mine/shapes-even/rust-dyn.rs mine/shapes-even/rust-sorted.rs mine/shapes-even/rust-vectors.rs",
        },
        Topic {
            question: "How should a callback be passed?",
            changes: &[
                Change(
                    "If the body is tiny, a generic parameter",
                    &[
                        Duel(CallbacksCallSmall, CppTemplate, CppPointer),
                        Duel(CallbacksCallSmall, RustImplFn, RustDynFn),
                    ],
                ),
                Change(
                    "If the callback isn't kept, borrowing it",
                    &[
                        Duel(CallbacksMakeLarge, CppFunctionRef, CppStdFunction),
                        Duel(CallbacksCallSmall, CppFunctionRef, CppStdFunction),
                        Duel(CallbacksCallSmall, RustDynFn, RustBoxFn),
                    ],
                ),
            ],
            study: Study::Callbacks,
            race: "mine/callbacks-make-large/cpp-std-function.cpp mine/callbacks-make-large/cpp-function-ref.cpp",
        },
        Topic {
            question: "Can the compiler remove the call?",
            changes: &[
                Change(
                    "Marking a class final",
                    &[
                        Duel(DevirtualiseOneType, CppLeafFinal, CppLeaf),
                        Duel(DevirtualiseOneType, CppFinal, CppVirtual),
                    ],
                ),
                Change(
                    "Link-time optimisation (LTO)",
                    &[
                        Duel(DevirtualiseOneType, CppLto, CppVirtual),
                        Duel(DevirtualiseOneType, RustLto, RustDyn),
                        Duel(DevirtualiseTwoTypes, CppLto, CppVirtual),
                    ],
                ),
                Change(
                    "Optimising with a profile",
                    &[
                        Duel(DevirtualiseTwoTypes, CppLtoPgo, CppLto),
                        Duel(DevirtualiseTwoTypes, CppPgo, CppVirtual),
                    ],
                ),
            ],
            study: Study::Devirtualise,
            race: "mine/devirtualise-two-types/cpp-virtual --cxx 'c++ -O2' --cxx 'c++ -O2 -flto' --pgo",
        },
        Topic {
            question: "Should an error be one word?",
            changes: &[Change("A one-word error", &[Duel(ErrorsNever, RustThinError, RustDynError)])],
            study: Study::Errors,
            race: "mine/errors-never/rust-dyn-error.rs mine/errors-never/rust-thin-error.rs",
        },
        Topic {
            question: "Should a dyn method be async?",
            changes: &[Change(
                "If a method has nothing to wait for, keeping it synchronous",
                &[Duel(AsyncReady, RustDynCall, RustBoxedFuture)],
            )],
            study: Study::Async,
            race: "mine/async-ready/rust-boxed-future.rs mine/async-ready/rust-dyn-call.rs",
        },
    ]
};

/// On each topic that the run has figures for.
pub fn of(evidence: &Evidence) -> Vec<Advice> {
    let mut of_the_logger = layout::sentences(evidence);
    let advice = TOPICS.iter().map(|&Topic { question, changes, study, race }| {
        let mut points = std::mem::take(&mut of_the_logger);
        points.extend(changes.iter().filter_map(|change| change.advice(evidence)));
        Advice { question, points, study, race }
    });
    advice.filter(|advice| !advice.points.is_empty()).collect()
}
