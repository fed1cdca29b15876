//! Shows a profile on the terminal, as a page, as `sites.csv` and as JSON.
//!
//! `samples` and `counts` each implement [`vtable_report::Report`] for one kind of profile. The other modules hold
//! what the two have in common.

mod counts;
mod json;
mod location;
mod race_suggestion;
mod samples;

pub use counts::explain_gap;
pub use json::SITES;

use crate::data::SiteKind;

/// The title of a profile's page.
pub const TITLE: &str = "Does dispatch matter here?";
const SITES_ON_THE_TERMINAL: usize = 6;
const SITES_ON_THE_PAGE: usize = 20;
/// The most bars in one group of a plot.
const MAX_BARS: usize = 8;

impl SiteKind {
    fn noun(self) -> &'static str {
        match self {
            Self::Dispatch => "dynamic call",
            Self::Guard => "guarded call",
            Self::Cast => "cast",
            Self::Allocation => "type-erased allocation",
            Self::Switch => "jump table",
            Self::Import | Self::Unknown => "branch",
        }
    }

    fn plural_noun(self) -> String {
        format!("{}s", self.noun())
    }
}
