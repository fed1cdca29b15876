//! Where each claim comes from, and what its truth depends on.
//!
//! The report's section on its method cites the two main sources, the article and Lippman's book, in full.

use strum::Display;
use vtable_stats::join_with_and;

/// The title of a web page, and its URL.
pub type Citation = (&'static str, &'static str);

const ARTICLE: Citation = ("the article at uchout.moe", "https://uchout.moe/posts/two-kinds-of-vtable/");
const RUST_REFERENCE: Citation =
    ("the Rust Reference", "https://doc.rust-lang.org/reference/types/trait-object.html");
const DYN_METADATA: Citation =
    ("the documentation of DynMetadata", "https://doc.rust-lang.org/std/ptr/struct.DynMetadata.html");

/// Makes the [`Citation`] of a thread on GitHub. `$kind` is `"issues"` or `"pull"`, as in the thread's URL.
///
/// It is a macro because a `const fn` can't join strings.
macro_rules! github_thread {
    ($repository:literal, $kind:literal, $number:literal) => {
        (
            concat!("thread ", $number, " of ", $repository),
            concat!("https://github.com/", $repository, "/", $kind, "/", $number),
        )
    };
}
pub(super) use github_thread;

/// Where a claim comes from.
#[derive(Clone, Copy)]
pub enum ClaimSource {
    /// The article on hand-written vtables that the Logger and the comparison table follow.
    Article,
    /// A conclusion that people commonly draw from the comparison table.
    Inference,
    /// Stanley Lippman's *Inside the C++ Object Model* (1996), as its readers report it.
    Lippman,
    /// The Rust Reference's chapter on trait objects.
    RustReference,
    /// A common reading of the documentation of `std::ptr::DynMetadata`.
    DynMetadata,
    /// Common lore, with no one author.
    Lore,
    /// Pages that discuss the claim. Some of them doubt it, or found it false.
    Discussed(&'static [Citation]),
}

impl ClaimSource {
    /// Returns the sentence that credits the source. `cite` writes a title and its URL in the caller's format.
    pub fn sentence(self, cite: fn(&Citation) -> String) -> String {
        let origin = match self {
            Self::Article => cite(&ARTICLE),
            Self::Inference => "a common inference from the comparison table, with no one author".into(),
            Self::Lippman => "Lippman's book, as readers report it".into(),
            Self::RustReference => cite(&RUST_REFERENCE),
            Self::DynMetadata => format!("a common reading of {}", cite(&DYN_METADATA)),
            Self::Lore => "common lore, with no one author".into(),
            Self::Discussed(pages) => {
                return format!("The claim is discussed in {}.", join_with_and(pages.iter().map(cite)));
            }
        };
        format!("The claim comes from {origin}.")
    }
}

/// What a verdict depends on, and so whether it carries over to another machine.
#[derive(Clone, Copy, PartialEq, Debug, Display)]
pub enum DependsOn {
    /// The language or its ABI fixes the answer.
    #[strum(to_string = "Fixed by language or ABI")]
    Abi,
    /// Another compiler, or another version of this one, could give another answer.
    #[strum(to_string = "Compiler-dependent")]
    Compiler,
    /// Another processor could give another answer. That is so for every claim about times or cache misses.
    #[strum(to_string = "Machine-dependent")]
    Machine,
}
