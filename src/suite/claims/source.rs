//! Where each claim is heard. The report's last section gives the two main sources in full.

use strum::Display;

#[derive(Clone, Copy, Display)]
pub enum Source {
    #[strum(to_string = "the Logger and the comparison table of the article at uchout.moe")]
    Article,
    #[strum(to_string = "a common inference from the comparison table, with no one author")]
    Inference,
    #[strum(to_string = "Lippman's book, as readers report it")]
    Lippman,
    #[strum(to_string = "the Rust Reference, on trait objects")]
    RustReference,
    #[strum(to_string = "a common reading of the documentation of std::ptr::DynMetadata")]
    DynMetadata,
    #[strum(to_string = "a common expectation, as in rust-lang/rust issue 83109")]
    VtableIdentity,
    #[strum(to_string = "common lore, with no one author")]
    Lore,
    /// Each is a public repository, with the number of an issue or a pull request.
    #[strum(to_string = "what is said in {0}")]
    Threads(&'static str),
}

/// The standard leaves all of this to the ABI, and every target that the suite builds for uses this one.
pub fn cpp_abi(target: &str) -> String {
    format!("the Itanium C++ ABI on {target}, and not Microsoft's")
}
