//! The plots, listings and layouts that the table and the claims lead to.

use strum::IntoEnumIterator;

use super::Page;
use crate::suite::claims::{Chart, Exhibit};
use crate::suite::show::listing;
use crate::suite::show::plot::Section;
use vtable_report::{Document, address};
use vtable_stats::listed;
use vtable_timing::data::{Listing, Operation};

pub struct Found {
    pub title: String,
    pub address: String,
}

impl Page<'_> {
    /// Where the report has an exhibit, if this run has it.
    pub(super) fn find(&self, exhibit: Exhibit) -> Option<Found> {
        let listed = |operation, address| Found { title: listing::title(operation).into(), address };
        let address = match exhibit {
            Exhibit::Trace(operation) => {
                return self
                    .listings(operation)
                    .next()
                    .map(|_| listed(operation, address::listings(operation)));
            }
            Exhibit::Listing(subject, operation) => {
                let found = self.listings(operation).find(|(each, _)| *each == subject);
                return found.map(|_| listed(operation, address::listing(subject, operation)));
            }
            Exhibit::Plot(chart) => address::plot(&chart.to_string()),
            Exhibit::Diagram(name, _) => address::layout(name),
            Exhibit::Study(study) => self.plots_of(Section::Study(study)).next()?.address.clone(),
        };
        let plot = self.plots.iter().map(|(_, plot)| plot).find(|plot| plot.address == address)?;
        Some(Found { title: plot.title().into(), address })
    }

    /// Each subject's listing of an operation.
    fn listings(&self, operation: Operation) -> impl Iterator<Item = (&str, &Listing)> {
        let listings = self.evidence.listings().into_iter().flatten();
        listings
            .filter_map(move |listing| Some((listing.name.strip_suffix(&format!("/{operation}"))?, listing)))
    }

    pub(super) fn exhibits(&self, out: &mut Document) {
        out.section("Plots", "Plots");
        self.plots_of(Section::Evidence).for_each(|plot| out.folded_plot(plot));
        let missing = listed(Chart::iter().filter(|&chart| self.find(Exhibit::Plot(chart)).is_none()));
        if !missing.is_empty() {
            out.paragraph(&format!("These aren't drawn, since this run has no figures for them: {missing}."));
        }

        out.section("Listings", "Listings");
        out.paragraph(&match self.evidence.listings() {
            Ok(_) => "Each has the instructions that a loop executed for one item. A load is labelled by the address that it really read.".into(),
            Err(reason) => format!("There are none, since {reason}."),
        });
        for operation in Operation::iter().filter(|&operation| self.listings(operation).next().is_some()) {
            out.fold(&address::listings(operation), listing::title(operation), |out| {
                self.listings(operation)
                    .for_each(|(subject, each)| write_listing(out, subject, operation, each));
            });
        }

        out.section("Layouts", "Layouts");
        self.plots_of(Section::Layouts)
            .for_each(|plot| out.fold(&plot.address, plot.title(), |out| out.diagram(plot)));
    }
}

fn write_listing(out: &mut Document, subject: &str, operation: Operation, each: &Listing) {
    let (lines, (counted, _)) = (listing::lines(each, operation), listing::counted_steps(operation));
    out.fold(
        &address::listing(subject, operation),
        &format!("{subject}: {}", listing::totals(each)),
        |out| {
            let absence =
                if lines.iter().any(|line| line.is_marked) { "" } else { " Here there is nothing to mark." };
            out.paragraph(&format!("{}. Marked: {counted}.{absence}", listing::title(operation)));
            out.listing(&lines);
        },
    );
}
