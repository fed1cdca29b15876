//! The plots on the page of a weighing.

use anyhow::Result;
use vtable_core::shorten_symbol;
use vtable_report::plot::{
    BLUE, Caption, ChartLine, ChartRow, LineChart, Picture, RowChart, Scale, colour_by_index,
};
use vtable_stats::{Interval, format_bytes};

use super::words::{format_magnitude, short_name};
use crate::data::WeighedProcess;
use crate::judge::{Change, JudgedWeighing, LayoutBytes, TypeFootprint};

const MAX_PLOTTED_TYPES: usize = 8;
const MAX_PLOTTED_GROUPS: usize = 4;
/// The most characters of a type's name in the legend.
const LEGEND_NAME_WIDTH: usize = 38;
const BYTES_PER_KIB: f64 = 1024.0;

impl JudgedWeighing<'_> {
    /// Draws the size of each thing that vtables cost in the file.
    pub(super) fn file_plot(&self) -> Result<Option<Picture>> {
        let file = &self.weighing.file;
        let rows = self
            .file_costs()
            .iter()
            .map(|cost| ChartRow::new(cost.label, BLUE, Interval::exact(cost.bytes as f64 / BYTES_PER_KIB)))
            .collect();
        let subtitle = format!("Its code and data take {} in all.", format_bytes(file.loaded_bytes));
        RowChart::new((Scale::Linear, "KiB"), [(file.name.clone(), rows)])
            .draw(Caption::new("What vtables take in the file", &subtitle))
    }

    /// Draws what each change would save in each of the heaviest groups.
    pub(super) fn savings_plot(&self, process: &WeighedProcess) -> Result<Option<Picture>> {
        let as_percentage = |bytes: f64| 100.0 * bytes / process.resident_bytes as f64;
        let groups = self.notable_groups_in_memory().take(MAX_PLOTTED_GROUPS).map(|group| {
            let row = |change: Change| {
                ChartRow::new(
                    change.heading(Some(group.layout())),
                    colour_by_index(change as usize),
                    group.saving(change).map(as_percentage),
                )
            };
            (short_name(group.name), Change::ALL.map(row).into())
        });
        let subtitle = "For each base or trait. A change that would add memory is drawn as 0.";
        RowChart::new((Scale::Linear, "% of the process's memory"), groups)
            .draw(Caption::new("What would each change save?", subtitle))
    }

    /// Draws, for each of the heaviest types, its bytes in the fat layout divided by its bytes in the thin one.
    pub(super) fn layouts_plot(&self) -> Result<Option<Picture>> {
        let with_ratios =
            self.notable_footprints().filter_map(|footprint| Some((footprint, fat_to_thin(footprint)?)));

        // Each type is a line of one point, so that it has its own colour and its own entry in the legend.
        let mut lines = Vec::new();
        for (index, (footprint, ratio)) in with_ratios.take(MAX_PLOTTED_TYPES).enumerate() {
            let rank = index + 1;
            let name = shorten_symbol(&footprint.weighed_type.name, LEGEND_NAME_WIDTH);
            let label = format!("{rank}. {name}, {}", format_magnitude(footprint.bytes));
            lines.push(ChartLine::new(&label, colour_by_index(index), [(rank as f64, ratio)]));
        }

        let chart = LineChart::new(
            (Scale::Linear, "the types, heaviest first"),
            (Scale::Log, "bytes with fat pointers ÷ with thin"),
            lines,
        );
        let subtitle = "Each type's objects and handles. Above the line, thin pointers take less (a vtable pointer in each object). Below it, fat pointers do (one in each handle).";
        LineChart { horizontal_rules: vec![(1.0, "the layouts tie".into())], ..chart }
            .draw(Caption::new("Which layout is smaller?", subtitle))
    }
}

/// Returns the range of a type's fat bytes divided by its thin bytes, or `None` if either may be 0.
fn fat_to_thin(footprint: &TypeFootprint) -> Option<Interval> {
    let LayoutBytes { thin, fat } = footprint.layout_bytes();
    (thin.low > 0.0 && fat.low > 0.0).then(|| Interval {
        value: fat.value / thin.value,
        low: fat.low / thin.high,
        high: fat.high / thin.low,
    })
}
