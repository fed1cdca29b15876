//! Removes the user's folders from the messages of tools.
//!
//! A record is made to be shared. When a compiler or an instrument fails, the record stores its message, and that often
//! has a path with the user's name in it. A message is free text, so paths have to be recognised by their form.
//! `secrets.rs` does the same job for command lines, whose structure is known.

use std::cmp::Reverse;
use std::env;
use std::path::{self, PathBuf};

use itertools::Itertools;
use serde_json::Value;

/// The keys under which a record says why something is missing, or was skipped.
const REASON_KEYS: [&str; 2] = ["missing", "reason"];
/// Apart from white space, these are the characters that may come just before a path in a message.
const PUNCTUATION_BEFORE_A_PATH: &str = "\"'`‘(=,:";
/// A word with a slash counts as a path if it starts with one of these. The hyphen is for flags such as `-L/srv/lib`.
const STARTS_OF_A_PATH: [char; 3] = ['/', '~', '-'];

/// Replaces each of the `folders` in `text` with the placeholder that it is paired with, and the user's home with `~`.
pub fn redact_folders(text: &str, folders: &[(PathBuf, &str)]) -> String {
    let mut replacements = folders.to_vec();
    if let Some(home) = env::home_dir() {
        replacements.push((home, "~"));
    }
    // The root folder would match every slash.
    replacements.retain(|(folder, _)| folder.parent().is_some());
    // A folder has to be replaced before any folder that contains it.
    replacements.sort_by_key(|(folder, _)| Reverse(folder.as_os_str().len()));

    let mut text = text.to_string();
    for (folder, placeholder) in replacements {
        text = text.replace(&*folder.to_string_lossy(), placeholder);
    }
    text
}

/// Cuts each path down to its last component, in every reason that a record gives for something missing or skipped.
pub fn redact_paths_in_reasons(record: &mut Value) {
    let temporary_folder = path::absolute(env::temp_dir()).ok();
    let program_folder = env::current_exe().ok().map(|program| program.with_file_name(""));
    let known_folders = [temporary_folder, env::current_dir().ok(), env::home_dir(), program_folder];
    redact_reasons(record, &known_folders.into_iter().flatten().collect_vec());
}

/// Walks a JSON value, and redacts each string whose key is one of [`REASON_KEYS`].
fn redact_reasons(value: &mut Value, known_folders: &[PathBuf]) {
    match value {
        Value::Array(items) => {
            for item in items {
                redact_reasons(item, known_folders);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                match field {
                    Value::String(reason) if REASON_KEYS.contains(&key.as_str()) => {
                        *reason = redact_paths_in_text(reason, known_folders);
                    }
                    _ => redact_reasons(field, known_folders),
                }
            }
        }
        _ => {}
    }
}

/// Turns each word of `text` that looks like a path into `…/name`.
fn redact_paths_in_text(text: &str, known_folders: &[PathBuf]) -> String {
    let text = collapse_folders_with_spaces(text, known_folders);
    let ends_word =
        |character: char| character.is_whitespace() || PUNCTUATION_BEFORE_A_PATH.contains(character);

    let mut redacted = String::new();
    for word in text.split_inclusive(ends_word) {
        match word.rsplit_once('/') {
            Some((_, name)) if word.starts_with(STARTS_OF_A_PATH) => redacted += &format!("…/{name}"),
            _ => redacted += word,
        }
    }
    redacted
}

/// Replaces each known folder that has a space in its path with `/…`, and does the same for the folders above it.
///
/// A path with a space can't be told from two words. After this, a path in such a folder is one word again.
fn collapse_folders_with_spaces(text: &str, known_folders: &[PathBuf]) -> String {
    let longest_first = known_folders
        .iter()
        .flat_map(|folder| folder.ancestors())
        .map(|folder| folder.display().to_string())
        .filter(|folder| folder.contains(' '))
        .sorted_by_key(String::len)
        .rev();

    let mut text = text.to_string();
    for folder in longest_first {
        text = text.replace(folder.trim_end_matches('/'), "/…");
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Redacts a record that holds `reason`, and returns what becomes of that. Other paths in the record must stay.
    fn redacted(reason: &str) -> String {
        let mut record = json!({ "rivals": [{ "traced": { "missing": reason } }], "path": "/bin/cc" });
        redact_reasons(&mut record, &["/home/Ann Lee/tmp".into()]);
        assert_eq!(record["path"], "/bin/cc");
        record["rivals"][0]["traced"]["missing"].as_str().unwrap().to_string()
    }

    #[test]
    fn a_reason_keeps_only_the_last_component_of_a_path() {
        assert_eq!(redacted("can't open '/srv/ann/x/dump.1': no room"), "can't open '…/dump.1': no room");
        assert_eq!(
            redacted("ld -L/srv/ann/lib --out=/home/Ann Lee/tmp/a/b.o failed"),
            "ld …/lib --out=…/b.o failed"
        );
        assert_eq!(redacted("c-fat/log wasn't traced"), "c-fat/log wasn't traced");
    }
}
