//! Where each claim is heard, and what its truth depends on. The report's method gives the two main sources in full.

use strum::Display;

use vtable_stats::listed;

/// A title, and its address.
pub type Place = (&'static str, &'static str);

#[derive(Clone, Copy)]
pub enum Source {
    Article,
    Inference,
    Lippman,
    RustReference,
    DynMetadata,
    Lore,
    /// Some of these doubt the claim, or found it false.
    Discussed(&'static [Place]),
}

/// Whether a verdict can be carried to another machine.
#[derive(Clone, Copy, PartialEq, Debug, Display)]
pub enum Ground {
    #[strum(to_string = "Fixed by language or ABI")]
    Abi,
    #[strum(to_string = "Compiler-dependent")]
    Compiler,
    #[strum(to_string = "Machine-dependent")]
    Machine,
}

/// An issue or a pull request on GitHub.
macro_rules! thread {
    ($repository:literal, $kind:literal, $number:literal) => {
        (
            concat!("thread ", $number, " of ", $repository),
            concat!("https://github.com/", $repository, "/", $kind, "/", $number),
        )
    };
}
pub(super) use thread;

impl Source {
    /// `cite` writes a place.
    pub fn sentence(self, cite: fn(&Place) -> String) -> String {
        const ARTICLE: Place = ("the article at uchout.moe", "https://uchout.moe/posts/two-kinds-of-vtable/");
        const REFERENCE: Place =
            ("the Rust Reference", "https://doc.rust-lang.org/reference/types/trait-object.html");
        const METADATA: Place =
            ("the documentation of DynMetadata", "https://doc.rust-lang.org/std/ptr/struct.DynMetadata.html");
        let origin = match self {
            Self::Article => cite(&ARTICLE),
            Self::Inference => "a common inference from the comparison table, with no one author".into(),
            Self::Lippman => "Lippman's book, as readers report it".into(),
            Self::RustReference => cite(&REFERENCE),
            Self::DynMetadata => format!("a common reading of {}", cite(&METADATA)),
            Self::Lore => "common lore, with no one author".into(),
            Self::Discussed(places) => {
                return format!("The claim is discussed in {}.", listed(places.iter().map(cite)));
            }
        };
        format!("The claim comes from {origin}.")
    }
}

/// The standard leaves all of this to the ABI, and every target that the suite builds for uses this one.
pub fn cpp_abi(target: &str) -> String {
    format!("the Itanium C++ ABI on {target}, and not Microsoft's")
}
