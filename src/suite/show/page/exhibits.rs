//! The sections of exhibits: the plots, listings and layouts that the comparison table and the claims link to.

use strum::IntoEnumIterator;
use vtable_report::{Document, address};
use vtable_stats::join_with_and;
use vtable_timing::data::{Listing, Operation};

use super::ReportPage;
use crate::suite::claims::{Chart, Exhibit};
use crate::suite::show::listing;
use crate::suite::show::plot::PlotSection;

/// What a link to an exhibit says, and where it leads.
pub struct ExhibitLink {
    pub title: String,
    pub address: String,
}

impl ReportPage<'_> {
    /// Returns the link to `exhibit`, or `None` if this run doesn't have it.
    pub(super) fn link_to(&self, exhibit: Exhibit) -> Option<ExhibitLink> {
        match exhibit {
            Exhibit::Plot(chart) => self.link_to_plot(&address::plot(&chart.to_string())),
            Exhibit::Diagram(name, _) => self.link_to_plot(&address::layout(name)),
            Exhibit::Study(study) => {
                self.link_to_plot(&self.plots_in(PlotSection::Study(study)).next()?.address)
            }
            Exhibit::Trace(operation) => {
                let exists = !self.listings_of(operation).is_empty();
                exists.then(|| link_to_listing(operation, address::listings(operation)))
            }
            Exhibit::Listing(subject, operation) => {
                let exists = self.listings_of(operation).iter().any(|&(name, _)| name == subject);
                exists.then(|| link_to_listing(operation, address::listing(subject, operation)))
            }
        }
    }

    fn link_to_plot(&self, address: &str) -> Option<ExhibitLink> {
        let (_, plot) = self.plots.iter().find(|(_, plot)| plot.address == address)?;
        Some(ExhibitLink { title: plot.title().into(), address: address.into() })
    }

    /// Returns the listings of `operation`, each with its subject: the mechanism or the probe that was traced.
    fn listings_of(&self, operation: Operation) -> Vec<(&str, &Listing)> {
        // A listing's name is "SUBJECT/OPERATION".
        let suffix = format!("/{operation}");
        let listings = self.evidence.listings().into_iter().flatten();
        listings.filter_map(|listing| Some((listing.name.strip_suffix(&suffix)?, listing))).collect()
    }

    pub(super) fn write_plots(&self, out: &mut Document) {
        out.section("Plots", "Plots");
        for plot in self.plots_in(PlotSection::Plots) {
            out.folded_plot(plot);
        }

        let missing =
            join_with_and(Chart::iter().filter(|&chart| self.link_to(Exhibit::Plot(chart)).is_none()));
        if !missing.is_empty() {
            out.paragraph(&format!("These aren't drawn, since this run has no figures for them: {missing}."));
        }
    }

    pub(super) fn write_listings(&self, out: &mut Document) {
        out.section("Listings", "Listings");
        match self.evidence.listings() {
            Ok(_) => out.paragraph(
                "Each has the instructions that a loop executed for one item. A load is labelled by the address that \
                 it really read.",
            ),
            Err(reason) => out.paragraph(&format!("There are none, since {reason}.")),
        }

        for operation in Operation::iter() {
            let listings = self.listings_of(operation);
            if listings.is_empty() {
                continue;
            }
            out.fold(&address::listings(operation), listing::title(operation), |out| {
                for (subject, traced_call) in listings {
                    write_listing(subject, operation, traced_call, out);
                }
            });
        }
    }

    pub(super) fn write_layouts(&self, out: &mut Document) {
        out.section("Layouts", "Layouts");
        for diagram in self.plots_in(PlotSection::Layouts) {
            out.fold(&diagram.address, diagram.title(), |out| out.evidence_plot(diagram));
        }
    }
}

fn link_to_listing(operation: Operation, address: String) -> ExhibitLink {
    ExhibitLink { title: listing::title(operation).into(), address }
}

fn write_listing(subject: &str, operation: Operation, traced_call: &Listing, out: &mut Document) {
    let lines = listing::annotated_lines(traced_call, operation);

    let (what_is_marked, _) = listing::marked_instructions(operation);
    let mut introduction = format!("{}. Marked: {what_is_marked}.", listing::title(operation));
    if !lines.iter().any(|line| line.is_marked) {
        introduction += " Here there is nothing to mark.";
    }

    let summary = format!("{subject}: {}", listing::describe_totals(traced_call));
    out.fold(&address::listing(subject, operation), &summary, |out| {
        out.paragraph(&introduction);
        out.listing(&lines);
    });
}
