//! Checks the Markdown of the README, the changelog and `docs/`. The script `.ci/installed` runs their commands.

mod flags;
mod reference;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::common::contents;

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// Returns the text of each Markdown page, by its path in the repository.
fn pages() -> BTreeMap<String, String> {
    let repository = Path::new(REPOSITORY);
    let mut pages = BTreeMap::new();
    for (name, text) in contents(repository.join("docs")) {
        if name.ends_with(".md") {
            pages.insert(format!("docs/{name}"), text);
        }
    }
    for name in ["README.md", "CHANGELOG.md"] {
        pages.insert(name.to_owned(), fs::read_to_string(repository.join(name)).unwrap());
    }
    pages
}

/// Checks whether a line of Markdown defines the anchor that `#fragment` leads to, with a heading or with an HTML `id`.
fn defines_anchor(line: &str, fragment: &str) -> bool {
    if line.starts_with('#') {
        let heading = line.trim_start_matches(['#', ' ']);
        let without_punctuation = heading.replace(['?', ',', '`'], "");
        if without_punctuation.to_lowercase().replace(' ', "-") == fragment {
            return true;
        }
    }
    line.contains(&format!("id=\"{fragment}\""))
}

/// Checks that a relative link, such as `race.md#limits`, leads from `page` to a file and an anchor that exist.
fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    if !target.exists() {
        return false;
    }
    if fragment.is_empty() {
        return true;
    }

    let text = fs::read_to_string(target).unwrap();
    text.lines().any(|line| defines_anchor(line, fragment))
}

#[test]
fn every_relative_link_leads_to_a_file_and_an_anchor() {
    for (path, text) in pages() {
        let page = Path::new(REPOSITORY).join(&path);
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            if let Event::Start(Tag::Link { dest_url: link, .. }) = event
                && !link.starts_with("https://")
            {
                assert!(leads_somewhere(&page, &link), "{path}: {link}");
            }
        }
    }
}

/// CI runs only the commands in code blocks, so a command in inline code could stop working unnoticed.
#[test]
fn no_command_is_written_as_inline_code() {
    for (path, text) in pages() {
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            if let Event::Code(code) = event {
                let is_command = code.starts_with("vtable-bench ") || code.starts_with("cargo ");
                assert!(!is_command, "{path}: {code}");
            }
        }
    }
}
