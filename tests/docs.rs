//! Checks the links in the manual. `.ci/installed` runs its commands.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> BTreeMap<String, String> {
    let docs =
        crate::common::contents(Path::new(ROOT).join("docs")).into_keys().map(|name| format!("docs/{name}"));
    let paths =
        docs.filter(|path| path.ends_with(".md")).chain(["README.md", "CHANGELOG.md"].map(String::from));
    paths.map(|path| (path.clone(), fs::read_to_string(Path::new(ROOT).join(path)).unwrap())).collect()
}

#[test]
fn every_link_leads_somewhere_and_every_command_is_in_a_block_that_is_run() {
    for (path, text) in pages() {
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            match event {
                Event::Code(code) => {
                    assert!(
                        !["vtable-bench ", "cargo "].iter().any(|start| code.starts_with(start)),
                        "{path}: {code}"
                    )
                }
                Event::Start(Tag::Link { dest_url, .. }) if !dest_url.starts_with("https://") => {
                    let (file, address) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
                    let own = Path::new(ROOT).join(&path);
                    let target = if file.is_empty() { own } else { own.with_file_name(file) };
                    let has_it = |line: &str| {
                        let heading = line.strip_prefix('#').map(|rest| rest.trim_start_matches(['#', ' ']));
                        heading.is_some_and(|heading| heading.to_lowercase().replace(' ', "-") == address)
                            || line.contains(&format!("id=\"{address}\""))
                    };
                    let is_there = || fs::read_to_string(&target).unwrap().lines().any(has_it);
                    assert!(target.exists() && (address.is_empty() || is_there()), "{path}: {dest_url}");
                }
                _ => {}
            }
        }
    }
}
