//! The claims: listed by verdict, and each with its evidence.

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::Page;
use crate::suite::claims::{Exhibit, Judgement, tally};
use crate::suite::show::plot::Section;
use vtable_report::{Document, address, escape, link, list};
use vtable_stats::{Verdict, counted, listed};

impl Page<'_> {
    pub(super) fn claims(&self, out: &mut Document) {
        let claims = self.claims;
        out.section("Claims", "Claims");
        out.prose(format!(
            "Programmers often say these things. Of {}, {}. A claim is *inconclusive* if it was measured, but too \
             loosely to decide. Each ends with what its verdict depends on, and so whether another machine could turn it.",
            counted(claims.len(), "claim"),
            tally(claims)
        ));
        out.heading("By verdict");
        for verdict in Verdict::iter() {
            let alike = claims.iter().filter(|judged| judged.outcome.verdict == verdict);
            let links = alike.map(|judged| link(&judged.statement(), judged.claim.id)).collect_vec();
            if !links.is_empty() {
                let (address, summary) = (format!("claims-{verdict}"), counted(links.len(), "claim"));
                out.tagged_fold(verdict.into(), &address, "", &summary, |out| out.prose(list(links)));
            }
        }
        for part in claims.chunk_by(|a, b| a.part == b.part) {
            out.heading(part[0].part);
            part.iter().for_each(|judged| self.claim(out, judged));
        }
    }

    pub fn selected_claims(&self, out: &mut Document) {
        out.section("Claims", "Claims");
        self.claims.iter().filter(|judged| judged.selected).for_each(|judged| self.claim(out, judged));
    }

    fn claim(&self, out: &mut Document, judged: &Judgement) {
        let claim = judged.claim;
        out.tagged_fold(judged.outcome.verdict.into(), claim.id, claim.id, &judged.statement(), |out| {
            out.list(&judged.outcome.evidence);
            self.plots_of(Section::Claim(claim.id)).for_each(|plot| out.diagram(plot));
            let elsewhere = claim.exhibits.iter().filter(|exhibit| !matches!(exhibit, Exhibit::Diagram(..)));
            let exhibits = elsewhere
                .filter_map(|&exhibit| self.find(exhibit))
                .map(|found| link(&found.title, &found.address));
            let scenarios = self.evidence.scenarios().filter(|scenario| claim.uses(scenario));
            let scenarios = scenarios.unique_by(|scenario| scenario.series_or_name()).map(|first| {
                let name = link(first.series_or_name(), &address::scenario(first.series_or_name()));
                if first.sweep.is_some() { name } else { format!("{name}, {}", escape(&first.setting())) }
            });
            let (exhibits, scenarios) = (listed(exhibits), scenarios.collect_vec().join("; "));
            let parts = [
                (!exhibits.is_empty()).then(|| format!("See {exhibits}.")),
                (!scenarios.is_empty()).then(|| format!("It rests on {scenarios}.")),
                Some(judged.origin(|(title, address)| format!("[{}]({address})", escape(title)))),
                Some(format!("To reproduce it: `vtable-bench run {}`", claim.id)),
            ];
            out.prose(parts.into_iter().flatten().join(" "));
        });
    }
}
