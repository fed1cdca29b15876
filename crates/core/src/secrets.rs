//! What a record may show of a compiler's command and of a path: no folder outside the current one, and no secret.

use std::env;
use std::path::{Component, Path};

use itertools::Itertools;

const HIDDEN: &str = "…";
/// A path follows each, in the same word or in the next. A folder's name needn't have a slash.
const BEFORE_A_PATH: [&str; 12] = [
    "-I",
    "-L",
    "-B",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "-include",
    "-imacros",
    "--sysroot",
    "--include-directory",
    "-rpath",
];
/// Likewise, `NAME=VALUE`.
const BEFORE_A_DEFINITION: [&str; 4] = ["-D", "--define-macro", "--cfg", "--defsym"];
/// These hand other flags on.
const BEFORE_FLAGS: [&str; 7] =
    ["-Wp,", "-Wl,", "-Wa,", "-Clink-args=", "-Clink-arg=", "link-args=", "link-arg="];
const SECRET_NAMES: [&str; 10] =
    ["key", "token", "secret", "pass", "pw", "pin", "auth", "cred", "salt", "user"];
const LONGEST_NUMBER: usize = 8;
const LONGEST_WORD: usize = 16;

/// A path within the current folder is kept from there on, and any other keeps only its last name.
pub fn public_path(path: &Path) -> String {
    let here = env::current_dir().ok().filter(|here| here.parent().is_some());
    let within = here.and_then(|here| Some(Path::new(".").join(path.strip_prefix(here).ok()?)));
    let path = within.as_deref().unwrap_or(path);
    match path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        true => path.display().to_string(),
        false => path.file_name().map_or(HIDDEN.into(), |name| format!("{HIDDEN}/{}", name.display())),
    }
}

pub fn public_command(command: &str) -> String {
    let words = shlex::split(command).unwrap_or_default();
    let shown = public_words(&words);
    let quoted = |word: &String| if word.contains([' ', '"']) { format!("'{word}'") } else { word.clone() };
    if shown == words { command.into() } else { shown.iter().map(quoted).join(" ") }
}

/// The first word of a shell's `line` that names a program, if one plainly does.
pub fn program_of(line: &str) -> Option<String> {
    let line = line.trim_start();
    if let Some((_, rest)) = line.strip_prefix("cd ").and_then(|rest| rest.split_once("&&")) {
        return program_of(rest);
    }
    for word in shlex::Shlex::new(line) {
        match word.split_once('=').filter(|(name, _)| !name.contains('/')) {
            // The words that follow may belong to the variable's value.
            Some((_, value)) if value.contains(['$', '`']) => break,
            Some(_) => {}
            None if ["env", "exec", "time"].contains(&word.as_str()) => {}
            None => {
                let program = word.split([';', '|', '&', '<', '>', '(', ')', '`', '{']).next()?;
                return Some(program.into()).filter(|_| !program.is_empty() && !program.starts_with('-'));
            }
        }
    }
    None
}

/// All that a record may show of a shell's `line`: its program, without a folder.
pub fn public_program(line: &str) -> String {
    let name = program_of(line).and_then(|path| Some(Path::new(&path).file_name()?.to_str()?.into()));
    name.unwrap_or("command".into())
}

/// `text`, which may quote a `command` or the values in it.
pub fn without_secrets(text: &str, command: &str) -> String {
    let words = shlex::split(command).unwrap_or_default();
    words.iter().zip(public_words(&words)).fold(text.into(), |text, (word, shown)| {
        let secret = shown.strip_suffix(HIDDEN).and_then(|start| word.strip_prefix(start));
        let secret = secret.map(|secret| secret.trim_matches('"')).filter(|secret| secret.len() > 2);
        let text = text.replace(word, &shown);
        secret.map_or(text.clone(), |secret| text.replace(secret, HIDDEN))
    })
}

fn public_words(words: &[impl AsRef<str>]) -> Vec<String> {
    let before = [""].into_iter().chain(words.iter().map(AsRef::as_ref));
    words.iter().zip(before).map(|(word, before)| public_word(word.as_ref(), before)).collect()
}

fn public_word<'a>(word: &'a str, before: &str) -> String {
    let after = |flags: &[&str]| {
        let joined = |flag: &&str| word.split_at_checked(flag.len()).filter(|(start, _)| start == flag);
        let is_apart = flags.iter().any(|flag| before.ends_with(flag) && before.starts_with('-'));
        if is_apart { Some(("", word)) } else { flags.iter().find_map(joined) }
    };
    let parted =
        |(flag, rest): (&'a str, &'a str)| word.split_at(flag.len() + usize::from(rest.starts_with('=')));
    if let Some((flag, rest)) = after(&BEFORE_FLAGS).filter(|(flag, _)| !flag.is_empty()) {
        let separator = if flag.ends_with(',') { "," } else { " " };
        return flag.to_owned() + &public_words(&rest.split(separator).collect_vec()).join(separator);
    }
    if let Some((flag, path)) = after(&BEFORE_A_PATH).map(parted) {
        let is_mode =
            ["static", "dynamic", "symbolic"].iter().any(|mode| flag == "-B" && path.starts_with(mode));
        return if path.is_empty() || is_mode { word.into() } else { flag.to_owned() + HIDDEN };
    }
    // Before its compiler, a command may set variables.
    let variable = (!word.starts_with('-') && !before.starts_with('-')).then_some(("", word));
    let definition = after(&BEFORE_A_DEFINITION).map(parted).or(variable);
    match (definition.and_then(|(flag, rest)| Some((flag, rest.split_once('=')?))), word.rsplit_once('/')) {
        (Some((flag, (name, value))), _) if !is_plain(name, value) => format!("{flag}{name}={HIDDEN}"),
        (_, None) => word.into(),
        (_, Some((folder, name))) => match folder.split_once('=').filter(|(flag, _)| !flag.contains('/')) {
            Some((flag, _)) => format!("{flag}={HIDDEN}"),
            None if word.starts_with('@') => format!("@{HIDDEN}"),
            None if before.starts_with('-') && !name.contains('.') => HIDDEN.into(),
            None => format!("{HIDDEN}/{name}"),
        },
    }
}

/// A short number, or a short word such as a type's name, unless the name calls it a secret.
fn is_plain(name: &str, value: &str) -> bool {
    let value = value.trim_matches('"').trim_end_matches("_t");
    let letters = value.trim_end_matches(|last: char| last.is_ascii_digit());
    let is_number = value.len() <= LONGEST_NUMBER && value.parse::<f64>().is_ok();
    let is_word = value.len() <= LONGEST_WORD
        && value.len() - letters.len() <= 2
        && letters.chars().all(|each| each.is_ascii_alphabetic() || "_:".contains(each));
    let is_switch = ["0", "1"].contains(&value);
    is_switch
        || ((is_number || is_word) && !SECRET_NAMES.iter().any(|part| name.to_lowercase().contains(part)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_loses_its_folders_and_secrets_and_keeps_its_plain_values() {
        for plain in [
            "gcc  -O2 -DSTEP=2 -DLOCAL=_Thread_local -DT=uint32_t -DUSE_KEYS=1 -march=native -Wl,-Bstatic -lm",
            "rustc +nightly -C target-cpu=native --cfg 'feature=\"fast\"' -Ctarget-feature=+avx2,+fma",
        ] {
            assert_eq!(public_command(plain), plain);
        }
        for (given, shown) in [
            ("cc -Iprivate -I ../private -L/srv/ann -isystem ann", "cc -I… -I … -L… -isystem …"),
            (
                "cc -DAPI_KEY=abc -D PIN=1234 -DID=x7Qp91Lm -DN=123456789012",
                "cc -DAPI_KEY=… -D PIN=… -DID=… -DN=…",
            ),
            ("cc '-DHOST=\"db.ann.example\"' -Wp,-DTOKEN=abc,-Iann", "cc -DHOST=… -Wp,-DTOKEN=…,-I…"),
            (
                "/srv/ann/cc --sysroot=/srv/ann -Wl,-rpath,ann ../ann/x.a",
                "…/cc --sysroot=… -Wl,-rpath,… …/x.a",
            ),
            ("env TOKEN=abc cc -fprofile-use=/srv/ann @/srv/ann/f", "env TOKEN=… cc -fprofile-use=… @…"),
            ("rustc -C link-arg=-Lann -L native=ann --cfg=key=abc", "rustc -C link-arg=-L… -L … --cfg=key=…"),
        ] {
            assert_eq!(public_command(given), shown);
        }
        assert_eq!(without_secrets("error: 'sk_9x' undeclared", "cc -DKEY=sk_9x"), "error: '…' undeclared");
    }

    #[test]
    fn a_line_keeps_only_its_program() {
        for line in
            ["./app x", "'/srv/ann lee/app' --key=x", "KEY=x env A=b app", "cd ann && ./app<key", "app;x"]
        {
            assert_eq!(public_program(line), "app", "{line}");
        }
        for line in ["KEY=$(cat ann key) ./app", "(ann)", "<key app", "env -u KEY app", "'ann", ""] {
            assert_eq!(public_program(line), "command", "{line}");
        }
    }

    #[test]
    fn a_path_keeps_only_the_folders_within_the_current_one() {
        let here = env::current_dir().unwrap().join("a/x.c");
        let paths =
            ["a/x.c", "../private/x.c", "a/../../b/x.c", "/srv/ann/x.c", "..", here.to_str().unwrap()];
        assert_eq!(
            paths.map(Path::new).map(public_path),
            ["a/x.c", "…/x.c", "…/x.c", "…/x.c", "…", "./a/x.c"]
        );
    }
}
