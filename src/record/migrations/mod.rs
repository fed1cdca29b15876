//! Everything that is known about the records of earlier releases. No other module speaks of them.
//!
//! A stored record must open, whole, in every later release. That takes three kinds of work:
//!
//! - `flat_record` converts formats 1 to 4, which had the same fields for every command, into today's [`Record`].
//! - `faults` deals with figures that an earlier release got wrong. It drops them, or adds a caveat to the report.
//! - `priced_profile` keeps and shows the timings that a profile of format 4 has beside its counts.
//!
//! `vtable-bench report --out` stores a converted record in the current format. So a record of the current format can
//! still hold an earlier release's figures, and those are recognised by their contents.
//!
//! tests/records has a record of each released format.
//!
//! [`Record`]: super::Record

mod faults;
mod flat_record;
mod priced_profile;

pub(super) use faults::add_caveats;
pub(super) use flat_record::migrate;
pub use priced_profile::StoredCounts;
