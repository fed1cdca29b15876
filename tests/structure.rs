//! The shape of the source: which module may import which.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

/// Each imports only those before it.
const LAYERS: [&[&str]; 9] = [
    &["core"],
    &["system"],
    &["output"],
    &["timing"],
    &["compare"],
    &["race", "profile", "weigh"],
    &["suite"],
    &["record"],
    &["bench", "cli"],
];

/// Each module's path, with its source less its tests and comments.
fn modules() -> BTreeMap<String, String> {
    let files = crate::common::contents(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).into_iter();
    let module = |(path, source): (String, String)| {
        let path =
            path.strip_suffix(".rs").filter(|path| !path.contains("tests") && !path.ends_with("testing"))?;
        let lines = source.lines().take_while(|line| *line != "mod tests {");
        Some((
            path.trim_end_matches("/mod").into(),
            lines.filter(|line| !line.trim().starts_with("//")).join("\n"),
        ))
    };
    files.filter_map(module).collect()
}

/// The names that follow `prefix`, alone or in braces.
fn named_after<'a>(prefix: &str, source: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    let names = source.split(prefix).skip(1).collect_vec().into_iter().flat_map(|rest| {
        match rest.strip_prefix('{') {
            Some(list) => list.split(['}', ';']).next().unwrap().split(',').collect_vec(),
            None => vec![rest],
        }
    });
    names.filter_map(|name| name.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

/// The folder and the stage of all that a module names: "timing/judge", or "core".
fn imports(path: &str, source: &str) -> BTreeSet<String> {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let far = named_after("crate::", source).flat_map(|layer| {
        let stages = named_after(&format!("crate::{layer}::"), source)
            .map(|stage| format!("{layer}/{stage}"))
            .collect_vec();
        stages.into_iter().pad_using(1, move |_| layer.into())
    });
    far.chain(named_after("super::", source).map(|name| format!("{folder}/{name}"))).collect()
}

fn layer(path: &str) -> &str {
    path.split('/').next().unwrap()
}

/// `output` and `system` have no stages, and `core` is for all.
fn stage(path: &str) -> &str {
    path.split('/').nth(usize::from(!["core", "output", "system"].contains(&layer(path)))).unwrap_or_default()
}

#[test]
fn a_layer_imports_only_those_before_it() {
    let level = |path: &str| LAYERS.iter().position(|names| names.contains(&layer(path))).expect(path);
    for (path, source) in modules().iter().filter(|(path, _)| !["lib", "main"].contains(&path.as_str())) {
        for import in imports(path, source) {
            assert!(layer(&import) == layer(path) || level(&import) < level(path), "{path} imports {import}");
        }
    }
}

#[test]
fn each_feature_has_its_four_stages() {
    let modules = modules();
    for (feature, stage) in
        ["race", "profile", "weigh", "suite"].iter().cartesian_product(["data", "collect", "judge", "show"])
    {
        assert!(modules.contains_key(&format!("{feature}/{stage}")), "{feature} has no {stage}");
    }
}

#[test]
fn judging_and_showing_see_no_instrument_and_judging_writes_no_sentence() {
    let sights: [(&str, &[&str]); 4] = [
        ("data", &["core", "data"]),
        ("judge", &["core", "data", "judge"]),
        ("claims", &["core", "data", "judge", "claims", "show"]),
        ("show", &["core", "output", "data", "judge", "claims", "show"]),
    ];
    for (own, allowed) in sights {
        let of_stage = modules().into_iter().filter(|(path, _)| stage(path) == own).collect_vec();
        assert!(!of_stage.is_empty(), "{own}");
        for (path, source) in of_stage {
            for import in imports(&path, &source) {
                assert!(allowed.contains(&stage(&import)), "{path} imports {import}");
            }
            assert!(
                named_after("vtable_timer::", &source).all(|name| name == "data"),
                "{path} uses the timer"
            );
            assert!(
                own != "judge" || !["format!", "write!"].iter().any(|it| source.contains(it)),
                "{path} has words"
            );
        }
    }
}

#[test]
fn one_module_reads_executables_and_only_the_envelope_and_the_commands_ask_for_a_records_kind() {
    let users = |names: &[&str]| {
        let modules =
            modules().into_iter().filter(|(_, source)| names.iter().any(|name| source.contains(name)));
        modules.map(|(path, _)| path).collect_vec()
    };
    assert_eq!(
        users(&[" object::", "addr2line::", "gimli::"]),
        ["", "/debug", "/fingerprint", "/frames", "/image"].map(|part| format!("system/executable{part}"))
    );
    assert!(users(&["Data::"]).iter().map(|path| layer(path)).dedup().eq(["cli", "record"]));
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
    assert!(left["suite/show/run"].contains("suite/show/study"));
    while let Some(free) =
        left.keys().find(|path| left[*path].iter().all(|import| !left.contains_key(import)))
    {
        left.remove(&free.clone());
    }
    assert_eq!(left.keys().collect_vec(), Vec::<&String>::new());
}
