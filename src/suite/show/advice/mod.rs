//! What to use, on the machine that the run was on.

mod layout;
mod programs;

use super::point::Point;
use crate::suite::data::{Design, Study, Variant};
use crate::suite::judge::{Duel, Evidence};
use programs::Change;
use vtable_report::{Table, anchor};

pub struct Advice {
    pub question: &'static str,
    /// Each sentence, with the cases that it sums up.
    pub points: Vec<(String, Option<Table>)>,
    /// The study whose files are the start of the reader's own test.
    pub study: Study,
    /// What `race` is then given, once those are in the folder `mine`.
    pub race: &'static str,
}

struct Topic {
    question: &'static str,
    /// Whether its first change is among the opening answers.
    is_headline: bool,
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
            is_headline: false,
            changes: &[
                Change(
                    "Where each call returns the next object, a fat pointer",
                    "a thin one",
                    &[
                        Duel(ListCached, CFat, CEmbedded),
                        Duel(ListCachedMixed, CFat, CEmbedded),
                        Duel(ListUncached, CFat, CEmbedded),
                        Duel(ListUncachedMixed, CFat, CEmbedded),
                    ],
                ),
                Change(
                    "Where the caller knows the type, a fat pointer",
                    "a function pointer in the object",
                    &[Duel(DevirtualiseOneType, CFat, CInline)],
                ),
            ],
            study: Study::List,
            race: "mine/list-cached-mixed/c-fat.c mine/list-cached-mixed/c-embedded.c",
        },
        Topic {
            question: "An enum, or boxes?",
            is_headline: true,
            changes: &[Change(
                "If you know every type, an enum",
                "Box<dyn>",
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
            is_headline: true,
            changes: &[
                Change(
                    "If you know every type and order doesn't matter, a vector for each type",
                    "Box<dyn>",
                    &[Duel(ShapesEven, RustVectors, RustDyn)],
                ),
                Change(
                    "Allocating the objects one type after another",
                    "Box<dyn> in random order",
                    &[Duel(ShapesEven, RustByType, RustDyn)],
                ),
                Change(
                    "Sorting only the pointers",
                    "not sorting them",
                    &[Duel(ShapesEven, RustSorted, RustDyn)],
                ),
            ],
            study: Study::Shapes,
            race: "mine/shapes-even/rust-dyn.rs mine/shapes-even/rust-sorted.rs mine/shapes-even/rust-vectors.rs",
        },
        Topic {
            question: "How should a callback be passed?",
            is_headline: true,
            changes: &[
                Change(
                    "For a tiny callback, a generic parameter",
                    "a function pointer or &dyn Fn",
                    &[
                        Duel(CallbacksCallSmall, CppTemplate, CppPointer),
                        Duel(CallbacksCallSmall, RustImplFn, RustDynFn),
                    ],
                ),
                Change(
                    "If the callback isn't kept, borrowing it",
                    "owning it",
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
            question: "Do final, LTO or PGO save time?",
            is_headline: false,
            changes: &[
                Change(
                    "Marking a class final",
                    "not marking it",
                    &[
                        Duel(DevirtualiseOneType, CppLeafFinal, CppLeaf),
                        Duel(DevirtualiseOneType, CppFinal, CppVirtual),
                    ],
                ),
                Change(
                    "Link-time optimisation (LTO)",
                    "a build without",
                    &[
                        Duel(DevirtualiseOneType, CppLto, CppVirtual),
                        Duel(DevirtualiseOneType, RustLto, RustDyn),
                        Duel(DevirtualiseTwoTypes, CppLto, CppVirtual),
                    ],
                ),
                Change(
                    "Optimising with a profile (PGO)",
                    "a build without",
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
            is_headline: false,
            changes: &[Change(
                "A one-word error",
                "Box<dyn Error>",
                &[Duel(ErrorsNever, RustThinError, RustDynError)],
            )],
            study: Study::Errors,
            race: "mine/errors-never/rust-dyn-error.rs mine/errors-never/rust-thin-error.rs",
        },
        Topic {
            question: "Should a dyn method be async?",
            is_headline: false,
            changes: &[Change(
                "If a method has nothing to wait for, keeping it synchronous",
                "a boxed future",
                &[Duel(AsyncReady, RustDynCall, RustBoxedFuture)],
            )],
            study: Study::Async,
            race: "mine/async-ready/rust-boxed-future.rs mine/async-ready/rust-dyn-call.rs",
        },
    ]
};

/// On each topic that the run has figures for.
pub fn of(evidence: &Evidence) -> Vec<Advice> {
    let mut of_the_logger = layout::default_methods(evidence).map(|sentence| (sentence, None));
    let point = |change: &Change| Some((change.headline(evidence)?.sentence(), Some(change.cases(evidence))));
    let advice = TOPICS.iter().map(|&Topic { question, changes, study, race, .. }| {
        let points = of_the_logger.take().into_iter().chain(changes.iter().filter_map(point)).collect();
        Advice { question, points, study, race }
    });
    advice.filter(|advice| !advice.points.is_empty()).collect()
}

/// The alternatives that people ask about first, in the very words of the advice that each leads to.
pub fn headlines(evidence: &Evidence) -> Vec<Point> {
    let point = |topic: &Topic| {
        let mut point = topic.changes[0].headline(evidence)?;
        point.1.link = Some(anchor(topic.question));
        Some(point)
    };
    TOPICS.iter().filter(|topic| topic.is_headline).filter_map(point).collect()
}
