//! A sampled profile as sites.csv, and as JSON.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::data::Kind;
use crate::data::samples::{Function, Hits, Program, Site};
use crate::judge::{Gain, Judged, KINDS, Remedy};
use crate::show::{SITES, TOTALS, document, with_keys};
use vtable_report::Filled;

impl Judged<'_> {
    /// Its low end and its high one.
    fn gain_ms(&self, gain: Option<Gain>) -> [Value; 2] {
        [gain.map(|gain| gain.low), gain.map(|gain| gain.high)]
            .map(|end| json!(end.map(|end| end * self.cpu_ms)))
    }

    fn sites(&self) -> impl Iterator<Item = &Site> {
        self.sampled.sites.iter().sorted_by_key(|site| (site.kind == Kind::Unknown, !site.hits.own()))
    }

    pub(super) fn rows(&self) -> Filled {
        SITES.with(self.sites().map(|site| {
            let ([low, high], at) = (self.gain_ms(self.gain_at(&[site])), site.location());
            let targets = json!((site.targets > 0).then_some(site.targets));
            let (name, none) = (json!(at.function_or_address()), || Value::Null);
            [
                json!(site.program),
                json!(at.id()),
                name,
                json!(site.kind),
                none(),
                targets,
                none(),
                none(),
                none(),
                low,
                high,
            ]
        }))
    }

    pub(super) fn document(&self) -> Value {
        let time = |samples| {
            let share = self.share(samples);
            json!({ "samples": samples, "ms": share.value * self.cpu_ms, "share": share.value, "share-interval": [share.low, share.high] })
        };
        let shares = |of_kind: &dyn Fn(Kind) -> Hits| {
            Value::from_iter(
                KINDS
                    .into_iter()
                    .chain([Kind::Unknown])
                    .map(|kind| (kind.to_string(), time(of_kind(kind).own()))),
            )
        };
        let function = |each: &Function| {
            with_keys(
                json!({ "function": each.location().function_or_address(), "object": each.object }),
                time(each.samples),
                &["calls"],
            )
        };
        let program = |program: &Program| {
            let totals = with_keys(json!({}), json!({}), &TOTALS);
            let own = json!({ "program": program.name, "totals": totals, "shares": shares(&|kind| program.of_kind(kind)) });
            with_keys(own, time(program.samples), &["starts"])
        };
        let site = |(site, row): (&Site, Value)| {
            let in_targets = (site.kind == Kind::Dispatch).then(|| self.milliseconds(site.in_targets).value);
            let commonest = site.busiest.iter().map(function).collect_vec();
            let hint = self.remedy(&[site]).map(Remedy::words);
            let own = json!({ "hint": hint, "source": site.source, "commonest": commonest, "targets-ms": in_targets });
            with_keys(with_keys(row, own, &[]), time(site.hits.own()), &["command"])
        };
        let (gain, [low, high]) = (self.gain(), self.gain_ms(self.gain()));
        let own = json!({
            "instrument": if self.sampled.refusal.is_some() { "ptrace" } else { "perf" },
            "conclusion": format!("{} {}", self.answer(), self.advice()),
            "notes": self.notes(self.shown(usize::MAX)),
            "totals": with_keys(json!({ "low-ms": low }), json!({ "high-ms": high }), &TOTALS),
            "cpu-ms": self.cpu_ms,
            "samples": self.sampled.samples(),
            "shares": shares(&|kind| self.sampled.of_kind(kind)),
            "low-share": gain.map(|gain| gain.low),
            "high-share": gain.map(|gain| gain.high),
            "programs": self.sampled.programs.iter().map(program).collect_vec(),
            "sites": self.sites().zip(self.rows().objects()).map(site).collect_vec(),
            "functions": self.sampled.functions.iter().map(function).collect_vec(),
        });
        document(self.context, self.sampled.run, self.verdict(), own)
    }
}
