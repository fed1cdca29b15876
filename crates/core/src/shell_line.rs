//! Finds the program that a line of shell runs.
//!
//! A race of commands is given whole shell lines. Any part of one could be a secret, so a record keeps only the name of
//! its program. This is no parser of the shell's grammar. It understands the common prefixes, and otherwise gives up.

use std::path::Path;

/// The commands that only run the program which follows them, and so are passed over in finding its name.
const WRAPPERS: [&str; 3] = ["env", "exec", "time"];
/// The shell's operators end a program's name even without a space, as in `./app<input`.
const OPERATORS: [char; 9] = [';', '|', '&', '<', '>', '(', ')', '`', '{'];
/// The name that a record shows for a line whose program isn't clear.
const UNKNOWN_PROGRAM: &str = "command";

/// Returns the word of a shell line that names its program, or `None` if no word clearly does.
///
/// It skips a leading `cd FOLDER &&`, assignments to variables, and wrappers such as `env`.
pub fn program_in_shell_line(line: &str) -> Option<String> {
    let line = line.trim_start();
    if let Some(after_cd) = line.strip_prefix("cd ")
        && let Some((_folder, rest)) = after_cd.split_once("&&")
    {
        return program_in_shell_line(rest);
    }

    for word in shlex::Shlex::new(line) {
        if let Some((variable, value)) = word.split_once('=')
            && !variable.contains('/')
        {
            // In `KEY=$(cat file)`, the words that follow still belong to the variable's value.
            if value.contains(['$', '`']) {
                return None;
            }
            continue;
        }
        if WRAPPERS.contains(&word.as_str()) {
            continue;
        }

        let program = word.split(OPERATORS).next()?;
        // A flag belongs to a wrapper, and the word after it might be the flag's value.
        if program.is_empty() || program.starts_with('-') {
            return None;
        }
        return Some(program.into());
    }
    None
}

/// Returns all that a record may show of a shell line, which is the name of its program without any folder.
pub fn redact_shell_line(line: &str) -> String {
    if let Some(program) = program_in_shell_line(line)
        && let Some(name) = Path::new(&program).file_name()
    {
        return name.to_string_lossy().into_owned();
    }
    UNKNOWN_PROGRAM.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_keeps_only_its_program() {
        let lines =
            ["./app x", "'/srv/ann lee/app' --key=x", "KEY=x env A=b app", "cd ann && ./app<key", "app;x"];
        for line in lines {
            assert_eq!(redact_shell_line(line), "app", "{line}");
        }
    }

    #[test]
    fn a_line_whose_program_is_unclear_keeps_nothing() {
        for line in ["KEY=$(cat ann key) ./app", "(ann)", "<key app", "env -u KEY app", "'ann", ""] {
            assert_eq!(redact_shell_line(line), "command", "{line}");
        }
    }
}
