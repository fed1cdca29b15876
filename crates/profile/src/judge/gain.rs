//! What removing a site's dispatch could gain. docs/profile.md has the trials behind the rule.

use itertools::Itertools;

use super::{Judged, KINDS};
use crate::data::Kind;
use crate::data::samples::{Hits, Site};

/// With fewer samples of their own, sites are taken together, since chance decides how each one's fall.
pub const TELLING_SAMPLES: u64 = 10;
/// The most that the rule makes of one sample.
const MOST_OF_A_SAMPLE: f64 = 5.0;
/// Moving the code can undo a smaller gain.
const LEAST_GAIN: f64 = 0.005;

/// As shares of the CPU time.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Gain {
    pub low: f64,
    pub high: f64,
}

/// A site, or several together.
struct Part {
    kind: Kind,
    hits: Hits,
    may_be_mispredicted: bool,
}

impl Part {
    fn of(site: &Site) -> Self {
        let may_be_mispredicted = site.targets > 1 || site.hits.own() < TELLING_SAMPLES;
        Self { kind: site.kind, hits: site.hits, may_be_mispredicted }
    }

    /// The low end and the high one, in samples.
    fn bounds(&self) -> [f64; 2] {
        let [waiting, turning, body] =
            [self.hits.waiting, self.hits.turning, self.hits.body].map(|it| it as f64);
        let own = waiting + turning;
        // Where it mostly waits, that is for the object, which a rewrite has to fetch too.
        let avoidable = (3.0 * turning - 0.1 * waiting).clamp(0.0, own);
        // Inlining spares the caller's work round the call as well.
        let inlined = 1.3 * own;
        match self.kind {
            // A wrong guess also keeps one body from overlapping the next, and that time falls in the body.
            Kind::Dispatch if self.may_be_mispredicted => {
                [0.75 * avoidable, (own + 0.4 * body).clamp(inlined, MOST_OF_A_SAMPLE * own)]
            }
            Kind::Dispatch => [0.55 * avoidable, (own + body).clamp(inlined, 2.0 * own)],
            Kind::Cast => [0.4 * own, 1.1 * own],
            // Whatever takes its place has to choose a case too.
            _ => [0.0, own],
        }
    }
}

impl Judged<'_> {
    /// `None` where there is no verdict.
    pub fn gain(&self) -> Option<Gain> {
        let telling = self.sampled.sites.iter().filter(|site| site.hits.own() >= TELLING_SAMPLES);
        let parts = KINDS.into_iter().flat_map(|kind| {
            let apart = telling.clone().filter(move |site| site.kind == kind);
            let (all, told) = (self.sampled.of_kind(kind), apart.clone().map(|site| site.hits).sum());
            let rest = |field: fn(Hits) -> u64| field(all).saturating_sub(field(told));
            let hits = Hits {
                waiting: rest(|it| it.waiting),
                turning: rest(|it| it.turning),
                body: rest(|it| it.body),
            };
            apart.map(Part::of).chain([Part { kind, hits, may_be_mispredicted: true }])
        });
        self.gain_of(&parts.collect_vec())
    }

    pub fn gain_at(&self, sites: &[&Site]) -> Option<Gain> {
        let parts = sites.iter().map(|site| KINDS.contains(&site.kind).then(|| Part::of(site)));
        self.gain_of(&parts.collect::<Option<Vec<_>>>()?)
    }

    /// Each end moves with the sampling error of the sites' own share.
    fn gain_of(&self, parts: &[Part]) -> Option<Gain> {
        let own: u64 = parts.iter().map(|part| part.hits.own()).sum();
        let of_a_sample = |end: usize| parts.iter().map(|part| part.bounds()[end]).sum::<f64>() / own as f64;
        let [low, high] = if own == 0 { [0.0, MOST_OF_A_SAMPLE] } else { [0, 1].map(of_a_sample) };
        let share = self.share(own);
        let low = Some(low * share.low).filter(|&low| low >= LEAST_GAIN).unwrap_or(0.0);
        self.withheld().is_none().then_some(Gain { low, high: (high * share.high).min(1.0) })
    }
}
