//! A record is made to be shared, and a tool's complaint may name the user's folders.

use std::cmp::Reverse;
use std::env;
use std::path::{self, PathBuf};

use itertools::Itertools;
use serde_json::Value;

/// `text` with a mark in place of each of `folders`, and of the user's home.
pub fn without_folders(text: &str, folders: &[(PathBuf, &str)]) -> String {
    let folders = folders.iter().cloned().chain(env::home_dir().map(|home| (home, "~")));
    let folders = folders.filter(|(folder, _)| folder.parent().is_some());
    let longest_first = folders.sorted_by_key(|(folder, _)| Reverse(folder.as_os_str().len()));
    longest_first.fold(text.into(), |text, (folder, mark)| text.replace(&*folder.to_string_lossy(), mark))
}

/// Leaves only the last name of each path, in every reason that something is missing or skipped.
pub fn remove_paths(record: &mut Value) {
    let own = [path::absolute(env::temp_dir()).ok(), env::current_dir().ok(), env::home_dir()];
    let program = env::current_exe().ok().map(|program| program.with_file_name(""));
    remove_from(record, &own.into_iter().chain([program]).flatten().collect_vec());
}

fn remove_from(value: &mut Value, folders: &[PathBuf]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| remove_from(item, folders)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| match field {
            Value::String(reason) if name == "missing" || name == "reason" => {
                *reason = without_paths(reason, folders)
            }
            _ => remove_from(field, folders),
        }),
        _ => {}
    }
}

/// The `folders` are taken out whole, since a path with a space can't be told from two words.
fn without_paths(text: &str, folders: &[PathBuf]) -> String {
    let folders =
        folders.iter().flat_map(|folder| folder.ancestors()).map(|folder| folder.display().to_string());
    let spaced = folders.filter(|folder| folder.contains(' ')).sorted_by_key(String::len).rev();
    let text = spaced.fold(text.to_string(), |text, folder| text.replace(folder.trim_end_matches('/'), "/…"));
    let words = text.split_inclusive(|each: char| each.is_whitespace() || "\"'`‘(=,:".contains(each));
    words
        .map(|word| match word.rsplit_once('/') {
            Some((_, name)) if word.starts_with(['/', '~', '-']) => format!("…/{name}"),
            _ => word.into(),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_keeps_only_the_last_name_of_a_path() {
        let reason = |text| {
            let mut record =
                serde_json::json!({ "rivals": [{ "traced": { "missing": text } }], "path": "/bin/cc" });
            remove_from(&mut record, &["/home/Ann Lee/tmp".into()]);
            assert_eq!(record["path"], "/bin/cc");
            record["rivals"][0]["traced"]["missing"].as_str().unwrap().to_string()
        };
        assert_eq!(reason("can't open '/srv/ann/x/dump.1': no room"), "can't open '…/dump.1': no room");
        assert_eq!(
            reason("ld -L/srv/ann/lib --out=/home/Ann Lee/tmp/a/b.o failed"),
            "ld …/lib --out=…/b.o failed"
        );
        assert_eq!(reason("c-fat/log wasn't traced"), "c-fat/log wasn't traced");
    }
}
