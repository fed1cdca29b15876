//! What removing a site's dispatch could gain. docs/profile.md has the trials behind these figures.

use itertools::Itertools;

use super::{Judged, KINDS};
use crate::profile::data::Kind;
use crate::profile::data::samples::{Hits, Site};

/// With fewer samples of their own, sites are taken together, since chance decides how each one's fall.
const TELLING_SAMPLES: u64 = 10;

/// As shares of the CPU time.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Gain {
    pub low: f64,
    pub high: f64,
}

/// In samples.
fn bounds(kind: Kind, hits: Hits) -> [f64; 2] {
    let [own, entry, body] = [hits.own(), hits.entry, hits.body].map(|samples| samples as f64);
    match kind {
        Kind::Dispatch => [0.5 * entry, own + body.min(2.0 * own)],
        Kind::Cast => [0.5 * own, 1.1 * own],
        _ => [0.0, own],
    }
}

impl Judged<'_> {
    /// `None` where there is no verdict.
    pub fn gain(&self) -> Option<Gain> {
        let parts = KINDS.into_iter().flat_map(|kind| {
            let sites = self
                .sampled
                .sites
                .iter()
                .filter(|site| site.kind == kind && site.hits.own() >= TELLING_SAMPLES);
            let mut parts = sites.map(|site| site.hits).collect_vec();
            let (all, told) = (self.sampled.of_kind(kind), parts.iter().copied().sum::<Hits>());
            let [at, entry, body] = [(all.at, told.at), (all.entry, told.entry), (all.body, told.body)]
                .map(|(all, told)| all.saturating_sub(told));
            parts.push(Hits { at, entry, body, back: 0 });
            parts.into_iter().map(move |hits| (kind, hits))
        });
        self.gain_of(&parts.collect_vec())
    }

    pub fn gain_at(&self, sites: &[&Site]) -> Option<Gain> {
        let kind = sites.first().map(|site| site.kind).filter(|kind| KINDS.contains(kind))?;
        self.gain_of(&[(kind, sites.iter().map(|site| site.hits).sum())])
    }

    /// Each end moves with the sampling error of the sites' own share.
    fn gain_of(&self, parts: &[(Kind, Hits)]) -> Option<Gain> {
        let [low, high] =
            [0, 1].map(|end| parts.iter().map(|&(kind, hits)| bounds(kind, hits)[end]).sum::<f64>());
        let own = parts.iter().map(|(_, hits)| hits.own()).sum::<u64>();
        let [low, high] = if own == 0 { [0.0, 3.0] } else { [low, high].map(|end| end / own as f64) };
        let share = self.share(own);
        self.withheld().is_none().then_some(Gain { low: low * share.low, high: (high * share.high).min(1.0) })
    }
}
