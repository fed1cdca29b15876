//! Turns the stored samples of the main job, `measure` and `study` into values. The words for them are in `show`.
//!
//! Everything starts from an [`Evidence`], which summarises each scenario of a run and finds it by name.
//!
//! - [`map`](mod@map) says which layout, thin or fat, is faster under which conditions.
//! - [`sweep`] finds the break-even points of a sweep that `measure` ran.
//! - [`study`] groups a run's scenarios by study, and lists the designs that each study compares.
//! - [`design_pair`] compares two designs of a study.
//! - [`call_fate`] says whether a compiler removed a study's dynamic call.

mod call_fate;
mod design_pair;
mod evidence;
mod map;
mod study;
mod sweep;

pub use call_fate::*;
pub use design_pair::*;
pub use evidence::*;
pub use map::*;
pub use study::*;
pub use sweep::*;
