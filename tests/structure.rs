//! The shape of the source: which module may import which.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

/// Each imports only those before it. So `record` knows no code, and `measure` no Logger.
const LAYERS: [&str; 15] = [
    "units",
    "symbol",
    "record",
    "platform",
    "analysis",
    "report",
    "measure",
    "mechanism",
    "workload",
    "rival",
    "study",
    "profile",
    "suite",
    "bench",
    "cli",
];

/// Each module's path, with its source less its tests and comments.
fn modules() -> BTreeMap<String, String> {
    let files = crate::common::contents(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).into_iter();
    let module = |(path, source): (String, String)| {
        let path =
            path.strip_suffix(".rs").filter(|path| !path.ends_with("tests") && !path.ends_with("testing"))?;
        let lines = source.lines().take_while(|line| *line != "mod tests {");
        Some((
            path.trim_end_matches("/mod").into(),
            lines.filter(|line| !line.trim().starts_with("//")).join("\n"),
        ))
    };
    files.filter_map(module).collect()
}

/// The names that follow `prefix`, alone or in braces.
fn named_after<'a>(prefix: &'a str, source: &'a str) -> impl Iterator<Item = &'a str> {
    let names = source.split(prefix).skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(['}', ';']).next().unwrap().split(',').collect_vec(),
        None => vec![rest],
    });
    names.filter_map(|name| name.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

#[test]
fn a_layer_imports_only_those_below_it() {
    let level = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    for (path, source) in modules().iter().filter(|(path, _)| !["lib", "main"].contains(&path.as_str())) {
        let own = level(path.split('/').next().unwrap()).expect(path);
        for import in named_after("crate::", source) {
            assert!(level(import).expect(import) <= own, "{path} imports {import}");
        }
    }
}

#[test]
fn no_modules_of_one_folder_import_each_other_in_a_circle() {
    let modules = modules();
    let siblings = |(path, source): (&String, &String)| {
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let own_path = format!("crate::{}::", folder.replace('/', "::"));
        let names = named_after("super::", source).chain(named_after(&own_path, source));
        let paths = names.map(|name| format!("{folder}/{name}")).filter(|path| modules.contains_key(path));
        (path.clone(), paths.collect::<BTreeSet<_>>())
    };
    let mut left: BTreeMap<_, _> = modules.iter().map(siblings).collect();
    assert!(left["report/terminal"].contains("report/selfcheck"));
    while let Some(free) =
        left.keys().find(|path| left[*path].iter().all(|import| !left.contains_key(import)))
    {
        left.remove(&free.clone());
    }
    assert_eq!(left.keys().collect_vec(), Vec::<&String>::new());
}
