//! The parts of the page that Markdown can't say.

use std::sync::LazyLock;

use html_escape::{encode_double_quoted_attribute, encode_text};
use itertools::Itertools;
use regex_lite::Regex;

use crate::plot::{DARK_MODE, Plot};
use crate::{Cell, CodeLine, Table};

/// A table with more columns than this becomes a card for each row, on a phone.
const PHONE_COLUMNS: usize = 3;
const LONGEST_WHOLE_WORD: usize = 18;

/// Each section has its label and its address.
pub fn page(title: &str, sections: &[(&str, String)], body: &str) -> String {
    format!(
        include_str!("page.html"),
        title = title,
        style = [include_str!("page.css"), DARK_MODE].concat(),
        navigation =
            sections.iter().map(|(label, address)| format!("<a href=\"#{address}\">{label}</a>")).join("\n"),
        body = body
    )
}

pub fn table(table: &Table) -> String {
    let is_wide = table.header.len() > PHONE_COLUMNS;
    let cell = |(cell, title): (&Cell, &String)| {
        let text = breakable(&cell.text);
        let text = cell.link.as_ref().map_or(text.clone(), |to| format!("<a href=\"#{to}\">{text}</a>"));
        match is_wide && !title.is_empty() {
            true => format!("<td data-is=\"{}\">{text}</td>", encode_double_quoted_attribute(title)),
            false => format!("<td>{text}</td>"),
        }
    };
    let header = table.header.iter().map(|title| format!("<th>{}</th>", breakable(title))).join("");
    let rows = table
        .rows
        .iter()
        .map(|row| format!("<tr>{}</tr>", row.iter().zip(&table.header).map(cell).format("")));
    let class = if is_wide { " class=\"wide\"" } else { "" };
    format!("<table{class}><thead><tr>{header}</tr></thead><tbody>\n{}</tbody></table>", rows.format("\n"))
}

/// A long name would widen its column past the screen, so it gets places to break, none of them within a number.
fn breakable(text: &str) -> String {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d[\d.,]{0,18}|\D{1,6}").unwrap());
    let word = |word: &str| match word.chars().count() > LONGEST_WHOLE_WORD {
        true => PIECE.find_iter(word).map(|piece| encode_text(piece.as_str())).join("<wbr>"),
        false => encode_text(word).into(),
    };
    // A short figure stays with its unit.
    let is_figure = text.len() <= 10 && text.starts_with(|first: char| first.is_ascii_digit());
    let words = text.split(' ').map(word).join(" ");
    if is_figure && text.contains(' ') { format!("<span class=\"whole\">{words}</span>") } else { words }
}

pub fn listing(lines: &[CodeLine]) -> String {
    let lines = lines.iter().map(|CodeLine { code, note, is_marked }| {
        let tag = if *is_marked { "mark" } else { "span" };
        let note = if note.is_empty() { String::new() } else { format!(" <i>{note}</i>") };
        format!("<{tag}><code>{}</code>{note}</{tag}>", encode_text(code))
    });
    format!("<div class=\"listing\">{}</div>", lines.format("\n"))
}

pub fn figure(plot: &Plot) -> String {
    let (label, caption) =
        (encode_double_quoted_attribute(plot.title()), encode_text(&plot.picture.caption.subtitle));
    let panels = plot.picture.panels.iter().map(|panel| &panel.svg).join("\n");
    format!("<figure aria-label=\"{label}\"><figcaption>{caption}</figcaption>\n{panels}</figure>")
}
