//! Writes a report as Markdown and as one HTML page at once, so that both say the same. A long one is also abridged.
//! A term is explained just after the block that first uses it.

mod abridged;
mod html;
mod markdown;
mod terms;

use std::mem::take;

use anyhow::Result;
use html_escape::encode_text;
use itertools::Itertools;
use pulldown_cmark::Parser;

use super::folder::{EVIDENCE, File};
use super::plot::{Picture, Plot};
use super::text::{CodeLine, Table};
use abridged::Abridged;
pub use markdown::{anchor, code, escape, link, list};
use markdown::{block, code_block};
use terms::{GLOSSARY, Term};

#[derive(Default)]
pub struct Document {
    title: String,
    markdown: String,
    html: String,
    abridged: Option<Abridged>,
    /// How many folds lie round what is being written.
    depth: usize,
    /// Each one's label in the navigation, and its address.
    sections: Vec<(&'static str, String)>,
    pictures: Vec<Result<File>>,
    unexplained: Vec<Term>,
    /// Used in the block that is being written.
    used: Vec<Term>,
    /// Whether explanations wait for the end of a group.
    is_in_group: bool,
}

impl Document {
    pub fn new(title: &str) -> Self {
        let mut document = Self { title: title.into(), unexplained: GLOSSARY.clone(), ..Self::default() };
        document.push(&format!("# {title}"), &format!("<h1 id=\"top\">{title}</h1>"));
        document
    }

    /// Makes the Markdown a file to read through. What is folded on the page then goes only into one beside it.
    pub fn abridge(&mut self) {
        self.abridged = Some(Abridged::new(&self.markdown));
    }

    /// Adds a name that is to be explained like a term.
    pub fn define(&mut self, name: &str, meaning: &str) {
        self.unexplained.push(Term { names: vec![name.into()], meaning: escape(meaning) });
    }

    /// For terms that the text is about to explain in its own words.
    pub fn assume(&mut self, names: &[&str]) {
        self.unexplained.retain(|term| !term.names.iter().any(|name| names.contains(&name.as_str())));
    }

    fn push(&mut self, markdown: &str, html: &str) {
        self.markdown.extend([markdown, if markdown.is_empty() { "" } else { "\n\n" }]);
        self.html.extend([html.trim_end(), "\n"]);
        self.abridged.iter_mut().filter(|_| self.depth == 0).for_each(|abridged| abridged.block(markdown));
    }

    fn push_markdown(&mut self, markdown: &str) {
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, Parser::new(markdown));
        self.push(markdown, &html);
    }

    fn mention(&mut self, text: &str) {
        self.used.extend(self.unexplained.extract_if(.., |term| term.is_in(text)));
    }

    fn explain(&mut self, text: &str) {
        self.mention(text);
        if !self.is_in_group && !self.used.is_empty() {
            let terms = take(&mut self.used);
            self.push("", "<aside>");
            self.push_markdown(&format!("> {}", terms.iter().map(definition).join(" ")));
            self.push("", "</aside>");
        }
    }

    /// A block that is Markdown already.
    pub fn prose(&mut self, markdown: impl AsRef<str>) {
        self.push_markdown(markdown.as_ref());
        self.explain(markdown.as_ref());
    }

    pub fn paragraph(&mut self, text: &str) {
        self.prose(block(text));
    }

    pub fn answer(&mut self, text: &str) {
        self.prose(format!("**{}**", escape(text)));
    }

    pub fn list<T: AsRef<str>>(&mut self, items: impl IntoIterator<Item = T>) {
        self.prose(list(items.into_iter().map(|item| block(item.as_ref()))));
    }

    pub fn code(&mut self, text: &str) {
        self.push_markdown(&code_block(text));
    }

    /// `label` stands for it in the navigation.
    pub fn section(&mut self, label: &'static str, title: &'static str) {
        self.push(&format!("## {title}"), &format!("<h2 id=\"{}\">{title}</h2>", anchor(title)));
        self.sections.push((label, anchor(title)));
    }

    pub fn heading(&mut self, text: &str) {
        self.push_markdown(&format!("### {}", escape(text)));
        self.mention(text);
    }

    pub fn glossary(&mut self) {
        self.section("Glossary", "Glossary");
        self.for_reference("The terms", |out| out.push_markdown(&list(GLOSSARY.iter().map(definition))));
    }

    /// The end of a section, which an abridged report only leads to.
    pub fn for_reference(&mut self, summary: &str, body: impl FnOnce(&mut Self)) {
        if let Some((abridged, (_, address))) = self.abridged.as_mut().zip(self.sections.last()) {
            abridged.fold("", address, "", summary);
        }
        self.depth += 1;
        body(self);
        self.depth -= 1;
    }

    /// Blocks that the page lays out together.
    pub fn group(&mut self, class: &str, body: impl FnOnce(&mut Self)) {
        let was_in_group = std::mem::replace(&mut self.is_in_group, true);
        self.push("", &format!("<div class=\"{class}\">"));
        body(self);
        self.push("", "</div>");
        self.is_in_group = was_in_group;
        self.explain("");
    }

    /// A part with an address.
    pub fn at(&mut self, address: &str, body: impl FnOnce(&mut Self)) {
        let anchor = format!("<a id=\"{address}\"></a>");
        self.abridged.iter_mut().filter(|_| self.depth > 0).for_each(|abridged| abridged.anchor(&anchor));
        self.push(&anchor, &format!("<div id=\"{address}\">"));
        body(self);
        self.push("", "</div>");
    }

    pub fn fold(&mut self, address: &str, summary: &str, body: impl FnOnce(&mut Self)) {
        self.tagged_fold("", address, "", summary, body);
    }

    /// A part that opens. `tag` is a word such as a verdict, and `name` is shown on the link to the address. That
    /// lies inside, since a browser opens whatever hides the target of a link.
    pub fn tagged_fold(
        &mut self,
        tag: &str,
        address: &str,
        name: &str,
        summary: &str,
        body: impl FnOnce(&mut Self),
    ) {
        let outermost = self.abridged.iter_mut().filter(|_| self.depth == 0);
        outermost.for_each(|abridged| abridged.fold(tag, address, name, summary));
        let tag = if tag.is_empty() { String::new() } else { format!("<b class=\"{tag}\">{tag}</b> ") };
        let opening =
            format!("{tag}{} <a href=\"#{address}\">#{}</a>", encode_text(summary), encode_text(name));
        self.closed(&opening, |out| {
            out.mention(summary);
            out.at(address, body);
        });
    }

    /// What is explained in here may never be read, so it is explained again outside.
    fn closed(&mut self, summary_html: &str, body: impl FnOnce(&mut Self)) {
        let (opening, unexplained) =
            (format!("<details><summary>{summary_html}</summary>"), self.unexplained.clone());
        let waiting = take(&mut self.used);
        self.depth += 1;
        self.push(&opening, &opening);
        body(self);
        self.explain("");
        self.push("</details>", "</details>");
        self.depth -= 1;
        (self.unexplained, self.used) = (unexplained, waiting);
    }

    pub fn table(&mut self, table: &Table) {
        let markdown = markdown::table(table);
        self.push(&markdown, &html::table(table));
        self.explain(&markdown);
    }

    pub fn listing(&mut self, lines: &[CodeLine]) {
        self.push(&code_block(&lines.iter().join("\n")), &html::listing(lines));
        self.explain(&lines.iter().map(|line| &line.note).join(" "));
    }

    /// An abridged report shows it even if it is folded.
    pub fn picture(&mut self, plot: &Plot) {
        self.abridged.iter_mut().filter(|_| self.depth > 0).for_each(|abridged| abridged.plot(plot));
        self.diagram(plot);
    }

    /// A picture that is only evidence. The Markdown's image has the title and the subtitle inside it.
    pub fn diagram(&mut self, plot: &Plot) {
        let picture = &plot.picture;
        self.pictures.push(picture.svg().map(|svg| File::signed(&plot.path(), &svg)));
        self.push(&format!("![{}]({})", escape(plot.title()), plot.path()), &html::figure(plot));
        let titles = picture.figures.iter().flat_map(|table| &table.header);
        self.explain(&[&picture.caption.subtitle].into_iter().chain(titles).join(" "));
        if !picture.figures.is_empty() {
            self.closed("The figures, as numbers", |out| {
                out.group("figures", |out| picture.figures.iter().for_each(|table| out.table(table)))
            });
        }
    }

    pub fn open_plot(&mut self, plot: &Plot) {
        self.at(&plot.address, |out| {
            out.heading(plot.title());
            out.picture(plot);
        });
    }

    /// Those that there were figures for.
    pub fn open_pictures<const N: usize>(&mut self, pictures: [(&str, Option<Picture>); N]) {
        let plots = pictures.into_iter().filter_map(|(name, picture)| Some(Plot::new(name, picture?)));
        plots.for_each(|plot| self.open_plot(&plot));
    }

    pub fn folded_plot(&mut self, plot: &Plot) {
        self.fold(&plot.address, plot.title(), |out| out.picture(plot));
    }

    /// The Markdown beside its plots, and the page that holds them.
    pub fn files(self, [markdown_path, page_path]: [&str; 2]) -> impl Iterator<Item = Result<File>> {
        let links = self.sections.iter().map(|(label, address)| link(label, address)).join(" · ");
        let file =
            |path, text: &str| File::signed(path, &text.replacen("\n## ", &format!("\n{links}\n\n## "), 1));
        let mut files = vec![File::signed(page_path, &html::page(&self.title, &self.sections, &self.html))];
        match self.abridged {
            Some(abridged) => {
                files.extend([file(markdown_path, &abridged.text()), file(EVIDENCE, &self.markdown)])
            }
            None => files.push(file(markdown_path, &self.markdown)),
        }
        files.into_iter().map(Ok).chain(self.pictures)
    }
}

fn definition(term: &Term) -> String {
    format!("**{}:** {}", escape(&term.names.join(", ")), term.meaning)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_is_explained_once_where_it_first_shows_and_again_if_that_was_folded_away() {
        let mut out = Document::new("");
        out.paragraph("The cached-load scenarios overload it.");
        out.fold("a", "A thunk", |out| out.paragraph("It runs a thunk."));
        out.paragraph("Two thunks in one scenario.");
        out.paragraph("A third thunk.");
        let times = |term| out.markdown.matches(&format!("**{term}:**")).count();
        assert_eq!(["load", "scenario", "thunk"].map(times), [0, 1, 2]);
        assert!(out.markdown.contains("overload it.\n\n> **scenario:**"));
    }
}
