//! What the timer and the counting instruments read, in the form that a record (`results.json`) stores.
//!
//! These are raw samples and counts, with no statistics applied, so that a stored run can be judged again anywhere.
//! The names of the serialised fields and variants are the record's keys, and so can't change freely. The types that
//! the timer itself fills in are defined in [`vtable_timer::data`], and are re-exported here.

mod counts;
mod list;
mod mechanisms;
mod scenario;
mod selfcheck;
mod session;
mod workload;

pub use vtable_timer::data::*;

pub use counts::*;
pub use list::*;
pub use mechanisms::*;
pub use scenario::*;
pub use selfcheck::*;
pub use session::*;
pub use workload::*;
