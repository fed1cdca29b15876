//! Warnings of environment variables with which a user may try to choose a compiler, and which have no effect.
//!
//! `CC`, `CXX` and `VTABLE_BENCH_CFLAGS` act only when this program is built, and a race takes its compilers from its
//! flags. Without a warning, a user who sets one for a run would credit the figures to the wrong compiler.

use std::env;

use vtable_core::Language;
use vtable_race::collect::CompilerCommand;

use super::warn;

/// The variables that build.rs reads, each with the value that it had when this program was built.
const BUILD_TIME_VARIABLES: [(&str, Option<&str>); 3] = [
    ("CC", option_env!("CC")),
    ("CXX", option_env!("CXX")),
    ("VTABLE_BENCH_CFLAGS", option_env!("VTABLE_BENCH_CFLAGS")),
];

/// Returns the trimmed value of a variable, or `None` if it is unset or blank.
fn current_value(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_string();
    if value.is_empty() { None } else { Some(value) }
}

/// Warns of each variable that is set to something other than what the code under test was built with.
pub fn warn_of_build_time_variables() {
    for (name, value_at_build) in BUILD_TIME_VARIABLES {
        if let Some(value) = current_value(name)
            && value_at_build.map(str::trim) != Some(&value)
        {
            warn(&format!(
                "{name}=\"{value}\" is ignored, since it acts only when vtable-bench is built. Set it for \
                 `cargo bench` or `cargo install`."
            ));
        }
    }
}

/// Warns of each variable that is set for one of the rivals' `languages`, unless a flag gives that language's compiler.
pub fn warn_of_variables_ignored_in_race(languages: &[Language], given_compilers: &[CompilerCommand]) {
    for (language, compiler_variable) in [(Language::C, "CC"), (Language::Cpp, "CXX")] {
        let is_compiler_given = given_compilers.iter().any(|compiler| compiler.language == language);
        if !languages.contains(&language) || is_compiler_given {
            continue;
        }

        let default_compiler = CompilerCommand::usual(language);
        let default_program = &default_compiler.head[0];
        for name in [compiler_variable, "VTABLE_BENCH_CFLAGS"] {
            if let Some(value) = current_value(name)
                && value != *default_program
            {
                warn(&format!(
                    "{name}=\"{value}\" is ignored in a race or a study: give the command for {language} with {}.",
                    default_compiler.flag()
                ));
            }
        }
    }
}
