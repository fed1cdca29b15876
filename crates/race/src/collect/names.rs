//! Lists the builds of a race, and gives each the shortest name that tells it from the rest.

use std::collections::HashSet;

use itertools::{Itertools, iproduct};
use vtable_core::{redact_command, redact_path};

use super::build::RivalRecipe;
use super::source::RivalSource;
use super::toolchain::CompilerCommand;

/// Returns a recipe for each source with each of the `compilers` for its language, or with the usual one if there is
/// none.
///
/// With `pgo`, each also has a second recipe, which is trained.
pub fn recipes<'a>(
    sources: &'a [RivalSource],
    compilers: &[CompilerCommand],
    pgo: bool,
) -> Vec<RivalRecipe<'a>> {
    let mut recipes = Vec::new();
    for (source, name) in sources.iter().zip(shortest(&sources.iter().map(choices).collect_vec())) {
        let given = compilers.iter().filter(|compiler| compiler.language == source.language).cloned();
        let usual = || {
            if source.is_package() {
                CompilerCommand::cargos()
            } else {
                CompilerCommand::usual(source.language)
            }
        };
        let compilers = given.pad_using(1, |_| usual()).collect_vec();
        for (compiler, is_trained) in iproduct!(&compilers, [false].into_iter().chain(pgo.then_some(true))) {
            let command = redact_command(&compiler.text);
            let build = format!(" [{command}{}]", if is_trained { " +pgo" } else { "" });
            let name = name.clone() + if compilers.len() > 1 || pgo { &build } else { "" };
            recipes.push(RivalRecipe { name, source, compiler: compiler.clone(), command, is_trained });
        }
    }
    number(recipes.iter_mut().map(|recipe| &mut recipe.name));
    recipes
}

/// Adds " (2)" and so on to each name that an earlier one has.
pub fn number<'a>(names: impl Iterator<Item = &'a mut String>) {
    let mut taken = HashSet::new();
    for name in names {
        let mut numbered = [name.clone()].into_iter().chain((2..).map(|number| format!("{name} ({number})")));
        *name = numbered.find(|name| taken.insert(name.clone())).expect("the numbers don't end");
    }
}

/// Returns the names that a source could have, starting with the shortest: without its extension, with it, and then
/// with more and more of the folders that lie within the current one.
fn choices(source: &RivalSource) -> Vec<String> {
    let own = if source.path.is_dir() { source.path.file_name() } else { source.path.file_stem() };
    let path = redact_path(&source.given);
    let parts = path.split('/').filter(|part| !["", ".", "…"].contains(part)).collect_vec();
    let longer = (0..parts.len()).rev().map(|first| parts[first..].join("/"));
    [own.unwrap_or_default().to_string_lossy().into_owned()].into_iter().chain(longer).collect()
}

/// Picks from each list the first name that no other list has at the same index. Equal lists are one file that was
/// given twice, and don't count against each other.
fn shortest(lists: &[Vec<String>]) -> Vec<String> {
    let choose = |own: &Vec<String>| {
        let is_free = |&(place, name): &(usize, &String)| {
            lists.iter().filter(|other| *other != own).all(|other| other.get(place) != Some(name))
        };
        own.iter().enumerate().find(is_free).map_or(&own[own.len() - 1], |(_, name)| name).clone()
    };
    lists.iter().map(choose).collect()
}

#[cfg(test)]
mod tests {
    use vtable_core::Language;

    use super::*;

    fn names(files: &[&str], commands: &[&str], pgo: bool) -> Vec<String> {
        let source = |file: &&str| {
            let path = std::path::Path::new("/nowhere/mine").join(file);
            let language = super::super::source::language_of(&path).unwrap();
            RivalSource { given: file.into(), files: vec![path.clone()], path, language }
        };
        let compilers =
            commands.iter().map(|text| CompilerCommand::parse(Language::C, text).unwrap()).collect_vec();
        let sources = files.iter().map(source).collect_vec();
        recipes(&sources, &compilers, pgo).into_iter().map(|recipe| recipe.name).collect()
    }

    #[test]
    fn names_that_clash_keep_their_extension_and_then_their_folder() {
        assert_eq!(names(&["x/a.c", "b.rs"], &[], false), ["a", "b"]);
        assert_eq!(names(&["a.c", "x/a.rs", "b.c"], &[], false), ["a.c", "a.rs", "b"]);
        assert_eq!(names(&["p/x/a.c", "p/y/a.c", "./a.c"], &[], false), ["x/a.c", "y/a.c", "a.c"]);
        assert_eq!(names(&["a.c", "./a.c"], &[], false), ["a", "a (2)"]);
        assert_eq!(
            names(&["../private/a.c", "/srv/ann/a.c", "x/a.c"], &[], false),
            ["a.c", "a.c (2)", "x/a.c"]
        );
    }

    #[test]
    fn a_rival_with_several_builds_is_named_by_each() {
        assert_eq!(
            names(&["a.c", "b.rs"], &["gcc -O1", "gcc -I/nowhere/mine/h"], false),
            ["a [gcc -O1]", "a [gcc -I…]", "b"]
        );
        let hidden = names(&["a.c"], &["cc -DAPI_KEY=one", "cc -DAPI_KEY=two"], false);
        assert_eq!(hidden, ["a [cc -DAPI_KEY=…]", "a [cc -DAPI_KEY=…] (2)"]);
        assert_eq!(names(&["a.c"], &[], true), ["a [cc -O2]", "a [cc -O2 +pgo]"]);
    }
}
