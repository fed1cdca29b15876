//! What the Logger adds to the opening answer on layouts.

use crate::suite::data::Case;
use crate::suite::judge::Evidence;
use vtable_timing::data::{C_EMBEDDED, C_FAT, Method};
use vtable_timing::show::extent;

pub fn default_methods(evidence: &Evidence) -> Option<String> {
    let summary = evidence.trusted(Case::Cached(Method::Info))?;
    let [shared, own] = [C_EMBEDDED, "rust-thin"].map(|name| {
        Some(summary.core.label(format!("{} a fat one", extent(summary.at_any_placement(name, C_FAT)?))))
    });
    Some(format!(
        "For a default method that calls another, with one type in cache, a thin pointer is {}. There, its types also \
         share one default, which dispatches again. When each has its own, as in rust-thin, it is {}.",
        shared?, own?
    ))
}
