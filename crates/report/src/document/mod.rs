//! Writes a report as Markdown and as one HTML page at the same time, so that both say the same.
//!
//! A caller adds *blocks* in order: paragraphs, tables, plots and so on. Most are written as Markdown, and converted to
//! HTML at once. Those that need more on the page, such as tables, have a writer for each form.
//!
//! # Folds
//!
//! A *fold* is a part that stays closed until the reader opens it, which is a `<details>` element in both forms. A long
//! report can also be *abridged*. Its main Markdown file then has only a link in place of each fold, and a second file
//! has everything.
//!
//! # Definitions
//!
//! A reader shouldn't have to know the glossary beforehand. So each block is searched for the terms that haven't been
//! defined yet, and their definitions follow that block. There are two refinements:
//!
//! - A definition mustn't come between a heading and its text, or break up a *group* of blocks that the page lays out
//!   together. Such terms wait until there is a place for them.
//! - A fold may never be opened. So a term that was defined inside one is defined again where it is next used.

mod abridged;
mod html;
mod markdown;
mod terms;

use std::mem;

use anyhow::Result;
use html_escape::encode_text;
use itertools::Itertools;

use crate::folder::{EVIDENCE_FILE, OutputFile};
use crate::plot::{Picture, Plot};
use crate::text::{CodeLine, Table};
use abridged::AbridgedMarkdown;
use html::SectionLink;
use markdown::fenced_block;
pub use markdown::{escape_at_line_start, origin_as_markdown, table as markdown_table};
pub use markdown::{escape_markdown, heading_anchor, markdown_code, markdown_link, markdown_list};
use terms::{GLOSSARY, Term};

/// A report that is being written. Its methods take plain text and escape it, unless they say otherwise.
#[derive(Default)]
pub struct Document {
    title: String,
    /// The complete Markdown so far.
    markdown: String,
    /// The body of the HTML page so far.
    html: String,
    /// The short form of the Markdown, once [`Self::abridge`] has asked for one.
    abridged: Option<AbridgedMarkdown>,
    /// How many folds and reference parts enclose the block that is being written.
    fold_depth: usize,
    /// Whether the block that is being written is part of a group.
    is_in_group: bool,
    sections: Vec<SectionLink>,
    /// The SVG file of each plot. An error in drawing one is kept until [`Self::into_files`] can return it.
    plot_files: Vec<Result<OutputFile>>,
    /// The terms that the text hasn't used yet.
    undefined_terms: Vec<Term>,
    /// The terms that the text has just used, and whose definitions are still to be written.
    pending_terms: Vec<Term>,
}

/// Starting and finishing.
impl Document {
    /// Starts a report. The title is the program's own, and isn't escaped.
    pub fn new(title: &str) -> Self {
        let mut document = Self { title: title.into(), undefined_terms: GLOSSARY.clone(), ..Self::default() };
        document.push(&format!("# {title}"), &format!("<h1 id=\"top\">{title}</h1>"));
        document
    }

    /// Makes the main Markdown file short enough to read through. From here on, the content of folds goes only into
    /// [`EVIDENCE_FILE`] and the page.
    pub fn abridge(&mut self) {
        self.abridged = Some(AbridgedMarkdown::new(&self.markdown));
    }

    /// Returns the page, the Markdown, and the SVG files that the Markdown shows. The page has its plots inside it.
    pub fn into_files(self, markdown_path: &str, page_path: &str) -> Result<Vec<OutputFile>> {
        let mut files =
            vec![OutputFile::signed(page_path, &html::page(&self.title, &self.sections, &self.html))];

        // The sections are known only now, so the Markdown's navigation is inserted before the first of them.
        let navigation =
            self.sections.iter().map(|section| markdown_link(section.label, &section.address)).join(" · ");
        let markdown_file = |path, text: &str| {
            let with_navigation = text.replacen("\n## ", &format!("\n{navigation}\n\n## "), 1);
            OutputFile::signed(path, &with_navigation)
        };
        if let Some(abridged) = self.abridged {
            files.push(markdown_file(markdown_path, &abridged.finish()));
            files.push(markdown_file(EVIDENCE_FILE, &self.markdown));
        } else {
            files.push(markdown_file(markdown_path, &self.markdown));
        }

        for plot_file in self.plot_files {
            files.push(plot_file?);
        }
        Ok(files)
    }
}

/// Blocks of text.
impl Document {
    /// Starts a section, which `label` stands for in the navigation. Both are the program's own, and aren't escaped.
    pub fn section(&mut self, label: &'static str, title: &'static str) {
        let address = heading_anchor(title);
        self.push(&format!("## {title}"), &format!("<h2 id=\"{address}\">{title}</h2>"));
        self.sections.push(SectionLink { label, address });
    }

    /// Adds a heading within a section.
    pub fn heading(&mut self, text: &str) {
        self.push_markdown(&format!("### {}", escape_markdown(text)));
        self.note_terms_in(text);
    }

    /// Adds a block that is Markdown already. The caller must have escaped any text in it that comes from a record.
    pub fn raw_markdown(&mut self, markdown: impl AsRef<str>) {
        self.push_markdown(markdown.as_ref());
        self.define_terms_in(markdown.as_ref());
    }

    pub fn paragraph(&mut self, text: &str) {
        self.raw_markdown(escape_at_line_start(text));
    }

    /// Adds a conclusion, as a paragraph in bold.
    pub fn answer(&mut self, text: &str) {
        self.raw_markdown(format!("**{}**", escape_markdown(text)));
    }

    pub fn list<T: AsRef<str>>(&mut self, items: impl IntoIterator<Item = T>) {
        let escaped_items = items.into_iter().map(|item| escape_at_line_start(item.as_ref()));
        self.raw_markdown(markdown_list(escaped_items));
    }

    /// Adds preformatted text, which isn't searched for terms.
    pub fn code_block(&mut self, text: &str) {
        self.push_markdown(&fenced_block(text));
    }

    pub fn table(&mut self, table: &Table) {
        let markdown = markdown::table(table);
        self.push(&markdown, &html::table(table));
        self.define_terms_in(&markdown);
    }

    /// Adds a disassembly listing. Only its notes are searched for terms.
    pub fn listing(&mut self, lines: &[CodeLine]) {
        self.push(&fenced_block(&lines.iter().join("\n")), &html::listing(lines));
        self.define_terms_in(&lines.iter().map(|line| &line.note).join(" "));
    }

    /// Adds a block to every form of the report. `markdown` is empty for markup that only the page needs.
    fn push(&mut self, markdown: &str, html: &str) {
        if !markdown.is_empty() {
            self.markdown += markdown;
            self.markdown += "\n\n";
        }

        self.html += html.trim_end();
        self.html += "\n";

        if let Some(abridged) = &mut self.abridged
            && self.fold_depth == 0
        {
            abridged.add_block(markdown);
        }
    }

    /// Adds a block of Markdown, and converts it for the page.
    fn push_markdown(&mut self, markdown: &str) {
        self.push(markdown, &html::from_markdown(markdown));
    }

    /// Adds markup to the page alone.
    fn push_html(&mut self, html: &str) {
        self.push("", html);
    }
}

/// Parts that enclose other blocks, which their `body` writes.
impl Document {
    /// Adds blocks that the page lays out together. `css_class` is one of those in `page.css`.
    pub fn group(&mut self, css_class: &str, body: impl FnOnce(&mut Self)) {
        let was_in_group = mem::replace(&mut self.is_in_group, true);
        self.push_html(&format!("<div class=\"{css_class}\">"));
        body(self);
        self.push_html("</div>");
        self.is_in_group = was_in_group;

        self.write_pending_definitions();
    }

    /// Adds blocks that a link can lead to.
    pub fn with_address(&mut self, address: &str, body: impl FnOnce(&mut Self)) {
        let anchor_tag = format!("<a id=\"{address}\"></a>");
        if let Some(abridged) = &mut self.abridged
            && self.fold_depth > 0
        {
            abridged.add_anchor(&anchor_tag);
        }

        self.push(&anchor_tag, &format!("<div id=\"{address}\">"));
        body(self);
        self.push_html("</div>");
    }

    /// Ends a section with blocks that are only for looking things up. The page shows them unfolded, but an abridged
    /// report has only a link to them, whose text is `summary`.
    pub fn reference_part(&mut self, summary: &str, body: impl FnOnce(&mut Self)) {
        if let Some(abridged) = &mut self.abridged
            && let Some(section) = self.sections.last()
        {
            abridged.add_fold("", &section.address, "", summary);
        }

        self.fold_depth += 1;
        body(self);
        self.fold_depth -= 1;
    }

    /// Adds a fold, which shows only `summary` until it is opened.
    pub fn fold(&mut self, address: &str, summary: &str, body: impl FnOnce(&mut Self)) {
        self.tagged_fold("", address, "", summary, body);
    }

    /// Adds a fold whose line has a `tag`, then the `summary`, and then a link to the fold that shows its `name`.
    ///
    /// The tag is a word of the program's own, such as a verdict, and also serves as a CSS class. Both it and the name
    /// may be empty.
    pub fn tagged_fold(
        &mut self,
        tag: &str,
        address: &str,
        name: &str,
        summary: &str,
        body: impl FnOnce(&mut Self),
    ) {
        if let Some(abridged) = &mut self.abridged
            && self.fold_depth == 0
        {
            abridged.add_fold(tag, address, name, summary);
        }

        let tag_html = if tag.is_empty() { String::new() } else { format!("<b class=\"{tag}\">{tag}</b> ") };
        let link_html = format!("<a href=\"#{address}\">#{}</a>", encode_text(name));
        let summary_html = format!("{tag_html}{} {link_html}", html::running_text(summary));
        self.details_element(&summary_html, |out| {
            out.note_terms_in(summary);
            // The address lies inside the fold, because a browser opens whatever hides the target of a link.
            out.with_address(address, body);
        });
    }

    /// Writes the `<details>` element of a fold.
    fn details_element(&mut self, summary_html: &str, body: impl FnOnce(&mut Self)) {
        // The reader may never open the fold. So what it defines counts as undefined again afterwards, and the
        // definitions that were pending before it don't go into it.
        let undefined_outside = self.undefined_terms.clone();
        let pending_outside = mem::take(&mut self.pending_terms);
        self.fold_depth += 1;

        let start_tags = format!("<details><summary>{summary_html}</summary>");
        self.push(&start_tags, &start_tags);
        body(self);
        self.write_pending_definitions();
        self.push("</details>", "</details>");

        self.fold_depth -= 1;
        self.undefined_terms = undefined_outside;
        self.pending_terms = pending_outside;
    }
}

/// Plots.
impl Document {
    /// Adds a plot under a heading with its title.
    pub fn open_plot(&mut self, plot: &Plot) {
        self.with_address(&plot.address, |out| {
            out.heading(plot.title());
            out.key_plot(plot);
        });
    }

    /// Calls [`Self::open_plot`] for each named picture. One that had nothing to draw is `None`, and is skipped.
    pub fn open_pictures<const N: usize>(&mut self, pictures: [(&str, Option<Picture>); N]) {
        for (name, picture) in pictures {
            if let Some(picture) = picture {
                self.open_plot(&Plot::new(name, picture));
            }
        }
    }

    /// Adds a plot in a fold, whose summary is the plot's title.
    pub fn folded_plot(&mut self, plot: &Plot) {
        self.fold(&plot.address, plot.title(), |out| out.key_plot(plot));
    }

    /// Adds a plot without a heading. An abridged report shows it even if it is inside a fold.
    pub fn key_plot(&mut self, plot: &Plot) {
        if let Some(abridged) = &mut self.abridged
            && self.fold_depth > 0
        {
            abridged.add_folded_plot(plot);
        }
        self.evidence_plot(plot);
    }

    /// Adds a plot without a heading. An abridged report leaves it out if it is inside a fold.
    ///
    /// The plot's figures follow as tables, in a fold of their own.
    pub fn evidence_plot(&mut self, plot: &Plot) {
        let picture = &plot.picture;
        let file = picture.to_svg_file().map(|svg| OutputFile::signed(&plot.path(), &svg));
        self.plot_files.push(file);
        // The Markdown needs no caption, since the SVG file has the title and the subtitle inside it.
        self.push(&format!("![{}]({})", escape_markdown(plot.title()), plot.path()), &html::figure(plot));

        // The headers of the tables hold the titles of the plot's axes.
        let mut plot_text = vec![&picture.caption.subtitle];
        plot_text.extend(picture.tables.iter().flat_map(|table| &table.header));
        self.define_terms_in(&plot_text.iter().join(" "));

        if picture.tables.is_empty() {
            return;
        }
        self.details_element("The figures, as numbers", |out| {
            out.group("figures", |out| {
                for table in &picture.tables {
                    out.table(table);
                }
            });
        });
    }
}

/// Definitions of terms.
impl Document {
    /// Adds a term that isn't in the glossary. Like those, it is defined where the text first uses it.
    pub fn define_term(&mut self, name: &str, meaning: &str) {
        self.undefined_terms.push(Term { names: vec![name.into()], meaning: escape_markdown(meaning) });
    }

    /// Leaves these terms without a definition, because the text is about to explain them in its own words.
    pub fn skip_definitions(&mut self, names: &[&str]) {
        let is_skipped = |term: &Term| term.names.iter().any(|name| names.contains(&name.as_str()));
        self.undefined_terms.retain(|term| !is_skipped(term));
    }

    /// Adds the section that lists those terms of the glossary that the report has used, if there are any.
    pub(crate) fn glossary(&mut self) {
        let used_terms = GLOSSARY.iter().filter(|term| term.is_used_in(&self.markdown)).collect_vec();
        if used_terms.is_empty() {
            return;
        }
        let definitions = markdown_list(used_terms.into_iter().map(Term::definition));
        self.section("Glossary", "Glossary");
        self.reference_part("The terms", |out| out.push_markdown(&definitions));
    }

    /// Defines the terms that `text` is the first to use, along with any that were already pending.
    fn define_terms_in(&mut self, text: &str) {
        self.note_terms_in(text);
        self.write_pending_definitions();
    }

    /// Makes the terms that `text` is the first to use pending, without defining them yet.
    fn note_terms_in(&mut self, text: &str) {
        let newly_used = self.undefined_terms.extract_if(.., |term| term.is_used_in(text));
        self.pending_terms.extend(newly_used);
    }

    /// Writes the pending definitions as one aside. Inside a group, they go on waiting until it ends.
    fn write_pending_definitions(&mut self) {
        if self.is_in_group || self.pending_terms.is_empty() {
            return;
        }

        let definitions = mem::take(&mut self.pending_terms).iter().map(Term::definition).join(" ");
        self.push_html("<aside>");
        self.push_markdown(&format!("> {definitions}"));
        self.push_html("</aside>");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_is_defined_at_its_first_use_and_again_if_that_was_in_a_fold() {
        let mut document = Document::new("");
        document.paragraph("The cached-load scenarios overload it.");
        document.fold("a", "A thunk", |out| out.paragraph("It runs a thunk."));
        document.paragraph("Two thunks in one scenario.");
        document.paragraph("A third thunk.");

        let times_defined = |term| document.markdown.matches(&format!("**{term}:**")).count();
        assert_eq!(["load", "scenario", "thunk"].map(times_defined), [0, 1, 2]);
        assert!(document.markdown.contains("overload it.\n\n> **scenario:**"));
    }

    #[test]
    fn the_glossary_has_only_the_terms_that_the_report_uses() {
        let mut document = Document::new("");
        document.paragraph("It runs a thunk.");
        document.glossary();
        let (_, glossary) = document.markdown.split_once("## Glossary").unwrap();
        assert_eq!(glossary.matches("\n- **").count(), 1, "{glossary}");
        assert!(glossary.contains("**thunk:**"));
    }
}
