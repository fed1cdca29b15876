//! The plot of the ratios that differ most between two runs.

use anyhow::Result;
use itertools::Itertools;
use vtable_report::plot::{Caption, ChartRow, GREY, PINK, Picture, RowChart, Scale};

use super::movement_label;
use crate::judge::RatioChange;

const MAX_PLOTTED_RATIOS: usize = 16;

/// Draws a panel for each ratio, with a row for each run. The ratios that moved come first, and within each kind, those
/// that changed most. Returns `None` if no ratio was judged.
pub fn most_changed_ratios(ratios: &[RatioChange]) -> Result<Option<Picture>> {
    let mut judged = ratios.iter().filter(|ratio| ratio.moved.is_some()).collect_vec();
    judged.sort_by(|a, b| b.moved.cmp(&a.moved).then(b.change_factor().total_cmp(&a.change_factor())));
    judged.truncate(MAX_PLOTTED_RATIOS);

    let mut groups = Vec::new();
    for ratio in judged {
        let movement = movement_label(ratio.moved);
        let heading = format!("{}: {} ÷ {} ({movement})", ratio.scenario, ratio.rival, ratio.baseline);
        let [first, second] = ratio.runs;
        let rows = vec![
            ChartRow::new(first.core.label("first run"), GREY, first.ratio),
            ChartRow::new(second.core.label("second run"), PINK, second.ratio),
        ];
        groups.push((heading, rows));
    }

    let subtitle = "Each ratio is from within its own run, with its 95% interval.";
    RowChart::new((Scale::Log, "ratio of times"), groups)
        .draw(Caption::new("The ratios that differ most", subtitle))
}
