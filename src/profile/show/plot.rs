//! The plot of a profile.

use anyhow::Result;

use crate::core::{Interval, shortened};
use crate::output::plot::{BLUE, Caption, Picture, Row, Rows, SKY, Scale, VERMILION};
use crate::profile::data::{Branches, Kind, Site};
use crate::profile::judge::Priced;

const SITES: usize = 12;
const NAME_WIDTH: usize = 40;

pub fn sites(priced: &Priced) -> Result<Option<Picture>> {
    let (Ok(prices), shown) = (&priced.prices, priced.top_sites().take(SITES).collect::<Vec<&Site>>()) else {
        return Ok(None);
    };
    let all = priced.profile.of_kind(Kind::Dispatch);
    let listed: Branches = shown.iter().map(|site| site.branches).sum();
    let rest = Branches {
        calls: all.calls.saturating_sub(listed.calls),
        changes: all.changes.saturating_sub(listed.changes),
        repeats: all.repeats.saturating_sub(listed.repeats),
    };
    let (unit, scale) =
        if prices.milliseconds(all).high < 10.0 { ("microseconds", 1e3) } else { ("milliseconds", 1.0) };
    let legend = [
        (BLUE, "predicted, at the low price"),
        (SKY, "at the high price"),
        (VERMILION, "with every change mispredicted"),
    ];
    let row = |(label, branches): (String, Branches)| {
        let [cost, predicted] =
            [branches, Branches { changes: 0, repeats: branches.repeats + branches.changes, ..branches }]
                .map(|each| prices.milliseconds(each).times(scale));
        let parts = [cost.low, predicted.high - cost.low, cost.high - predicted.high];
        let parts = legend.iter().map(|&(colour, _)| colour).zip(parts).collect();
        Row { label, total: Interval::exact(cost.high), parts }
    };
    let sites = shown
        .iter()
        .enumerate()
        .map(|(index, site)| (format!("{}. {}", index + 1, label(site)), site.branches));
    let rows = sites.chain((rest.calls > 0).then(|| ("all other sites".into(), rest))).map(row).collect();
    Rows {
        legend: legend.map(|(colour, label)| (colour, label.into())).into(),
        ..Rows::new(
            (Scale::Linear, &format!("{unit} over direct calls")),
            [(prices.core.label("Sites"), rows)],
        )
    }
    .draw(Caption::new(
        "What each site may cost",
        "Counted calls at timed prices. The figure is the high cost.",
    ))
}

/// There is no room for an address beside a name.
fn label(site: &Site) -> String {
    let line = site.line.as_ref().map(|line| format!(", {line}")).unwrap_or_default();
    shortened(&site.function_or_address(), NAME_WIDTH) + &line
}
