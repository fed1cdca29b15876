//! Lets a bench skip itself when its arguments are meant for another.
//!
//! `cargo bench -- ARGUMENTS` gives every bench the same arguments, and stops at the first bench that fails. criterion
//! and gungraun both exit with an error on a flag that they don't know, which would keep the other benches from
//! running.

/// Returns whether the bench called `bench` understands all its arguments. If it doesn't, this tells the user so.
///
/// A bench understands its `flags`, and at most one plain filter. A flag that is listed with a final `=` takes a value,
/// either as `--flag=value` or as `--flag value`.
pub fn are_understood(bench: &str, flags: &[&str]) -> bool {
    let mut arguments = std::env::args().skip(1);
    let mut filter_count = 0;

    while let Some(argument) = arguments.next() {
        let is_understood = if !argument.starts_with('-') {
            filter_count += 1;
            filter_count == 1 && is_plain_filter(&argument)
        } else if flags.contains(&format!("{argument}=").as_str()) {
            // The flag's value is the next argument.
            arguments.next().is_some()
        } else {
            // This keeps the `=` of `--flag=value`, and all of a flag that has no value.
            let flag = argument.split_inclusive('=').next().unwrap_or_default();
            flags.contains(&flag)
        };

        if !is_understood {
            eprintln!("{bench}: skipped, since `{argument}` isn't one of its arguments");
            return false;
        }
    }
    true
}

/// Returns whether a filter is too simple to be a malformed regular expression, on which criterion would fail.
fn is_plain_filter(filter: &str) -> bool {
    filter.chars().all(|character| character.is_alphanumeric() || "-_/.|^$".contains(character))
}
