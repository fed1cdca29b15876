//! Variables that a user may set to choose a compiler, and that can have no effect by now.

use std::env;

use vtable_core::Language;
use vtable_race::collect::Compiler;

/// Each with its value when this program was built.
const AT_BUILD_TIME: [(&str, Option<&str>); 3] = [
    ("CC", option_env!("CC")),
    ("CXX", option_env!("CXX")),
    ("VTABLE_BENCH_CFLAGS", option_env!("VTABLE_BENCH_CFLAGS")),
];

fn value(name: &str) -> Option<String> {
    Some(env::var_os(name)?.to_string_lossy().trim().to_string()).filter(|value| !value.is_empty())
}

/// Warnings for a command that runs the suite's own code.
pub fn too_late() -> impl Iterator<Item = String> {
    AT_BUILD_TIME.into_iter().filter_map(|(name, built_with)| {
        let value = value(name).filter(|value| built_with.map(str::trim) != Some(value))?;
        Some(format!(
            "{name}=\"{value}\" is ignored, since it acts only when vtable-bench is built. Set it for `cargo bench` \
             or `cargo install`."
        ))
    })
}

/// Warnings for a race in these `languages`, with the compilers that its flags name.
pub fn not_for_rivals(languages: &[Language], named: &[Compiler]) -> Vec<String> {
    let natives = [("CC", Language::C), ("CXX", Language::Cpp)].into_iter();
    let unnamed = natives.filter(|(_, language)| {
        languages.contains(language) && named.iter().all(|each| each.language != *language)
    });
    let warnings = unnamed.flat_map(|(variable, language)| {
        let usual = Compiler::usual(language);
        [variable, "VTABLE_BENCH_CFLAGS"].into_iter().filter_map(move |name| {
            let value = value(name).filter(|value| *value != usual.head[0])?;
            Some(format!(
                "{name}=\"{value}\" is ignored in a race or a study: give the command for {language} with {}.",
                usual.flag()
            ))
        })
    });
    warnings.collect()
}
