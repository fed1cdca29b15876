use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{CPP, LIBRARY, RUST, assert_near, row, total};
use crate::common::tools::works;
use crate::common::{Outcome, assert_says, built, program};

fn weigh(folder: impl AsRef<Path>, file: &str) -> Value {
    program(folder, &format!("weigh --json {file}")).json()
}

fn printed(folder: impl AsRef<Path>, line: &str) -> String {
    let output = Command::new("sh").args(["-ec", line]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The address and the size of each symbol that has `part` in its name.
fn listed(folder: impl AsRef<Path>, file: &str, part: &str) -> Vec<[u64; 2]> {
    let symbols = printed(folder, &format!("nm -S --defined-only {file}"));
    let fields =
        symbols.lines().filter(|line| line.contains(part)).filter_map(|line| line.split(' ').collect_tuple());
    fields
        .map(|(address, size, _, _)| [address, size].map(|hex| u64::from_str_radix(hex, 16).unwrap()))
        .collect()
}

fn sum(symbols: &[[u64; 2]]) -> u64 {
    symbols.iter().map(|[_, size]| size).sum()
}

#[test]
fn cpps_vtables_are_those_that_nm_lists_with_the_relocations_that_readelf_does() {
    let flags = [("fixed", "-no-pie -fno-pie"), ("bare", "-fno-rtti"), ("plain", "-O0")];
    let commands = flags.map(|(name, flags)| (name, format!("{CPP} {flags}")));
    let builds =
        [LIBRARY, ("zoo", CPP)].into_iter().chain(commands.iter().map(|(name, it)| (*name, it.as_str())));
    let folder = built(&builds.collect_vec());
    for file in ["zoo", "fixed", "bare", "plain", "libzoo.so"] {
        let (weighed, vtables) = (weigh(&folder, file), listed(&folder, file, " _ZTV"));
        let rtti = sum(&listed(&folder, file, " _ZTI")) + sum(&listed(&folder, file, " _ZTS"));
        let relocations = printed(&folder, &format!("readelf -rW {file}"));
        let places = relocations.lines().filter_map(|line| u64::from_str_radix(line.get(..16)?, 16).ok());
        let own = places.filter(|at| vtables.iter().any(|&[start, size]| (start..start + size).contains(at)));
        assert_eq!(
            ["vtables", "vtable-bytes", "rtti-bytes", "relocations"].map(|name| total(&weighed, name)),
            [vtables.len() as u64, sum(&vtables), rtti, own.count() as u64],
            "{file}"
        );
        if file != "libzoo.so" {
            assert_eq!(
                ["Circle", "Queued", "Diamond"].map(|name| &row(&weighed, name)["object-bytes"]),
                [24, 40, 32]
            );
            assert_eq!(row(&weighed, "Circle")["objects"], Value::Null);
        }
    }

    let weighed = weigh(&folder, "zoo");
    let areas = listed(&folder, "zoo", " _ZNK5Plain");
    let repeated = json!({ "name": "Plain<…>::area", "copies": areas.len(), "bytes": sum(&areas) });
    assert!(weighed["repeated"].as_array().unwrap().contains(&repeated), "{}", weighed["repeated"]);
    assert_eq!(
        row(&weighed, "Node")["code-bytes"],
        sum(&listed(&folder, "zoo", "4Node4areaEv"))
            + sum(&listed(&folder, "zoo", " _ZN4NodeD").into_iter().unique().collect_vec())
    );
    let kept = total(&weighed, "kept-code-bytes");
    assert!(kept >= sum(&areas) + sum(&listed(&folder, "zoo", "only_for_vtables")));
    assert!(kept < sum(&listed(&folder, "zoo", " T main")));

    for file in ["zoo", "bare"] {
        printed(&folder, &format!("strip {file} -o stripped"));
        let [whole, stripped] = [file, "stripped"].map(|file| weigh(&folder, file));
        assert_near(
            total(&stripped, "vtables"),
            total(&whole, "vtables"),
            0.0,
            if file == "zoo" { 0 } else { 2 },
            file,
        );
        assert_near(
            total(&stripped, "vtable-bytes"),
            total(&whole, "vtable-bytes"),
            if file == "zoo" { 0.02 } else { 0.15 },
            0,
            file,
        );
        if file == "zoo" {
            assert_eq!(row(&stripped, "Both")["vtable-bytes"], row(&whole, "Both")["vtable-bytes"]);
        }
    }
}

#[test]
fn rusts_vtables_are_those_in_the_compilers_own_output() {
    let whole = format!("{RUST} -Clto -Ccodegen-units=1 --emit=link,llvm-ir=zoo.ll");
    let (described, newer) = (format!("{RUST} -g"), format!("{RUST} -Csymbol-mangling-version=v0"));
    let folder = built(&[("zoo", &whole), ("described", &described), ("newer", &newer)]);
    // A vtable is a drop function or 8 zeros, 16 bytes of layout, and functions. A place in the source starts with text.
    let code = fs::read_to_string(folder.path().join("zoo.ll")).unwrap();
    let constants = code.lines().filter_map(|line| line.split_once(" constant <{ ")?.1.split_once(" }> <{ "));
    let vtables = constants.filter(|(shape, content)| {
        shape.starts_with("ptr, [16 x i8]")
            && ["ptr @_", "ptr @\"_"].iter().any(|start| content.starts_with(start))
            || shape.starts_with("[24 x i8], ptr")
                && content.starts_with(&format!("[24 x i8] c\"{}", "\\00".repeat(8)))
    });
    // The linker drops one that only dead code used, with its functions. One may lose its name to a twin.
    let linked = printed(&folder, "nm zoo");
    let vtables = vtables.filter(|(_, content)| {
        content
            .split("ptr @")
            .skip(1)
            .filter(|rest| !linked.contains(rest.split([',', ' ']).next().unwrap().trim_matches('"')))
            .count()
            < 2
    });
    let words = vtables
        .map(|(shape, _)| (shape.matches("ptr").count() + if shape.starts_with('[') { 3 } else { 2 }) as u64);
    let (words, weighed) = (words.collect_vec(), weigh(&folder, "zoo"));
    assert!(words.len() > 30);
    assert_near(total(&weighed, "vtables"), words.len() as u64, 0.02, 0, "vtables");
    assert_near(total(&weighed, "vtable-bytes"), 8 * words.iter().sum::<u64>(), 0.02, 0, "bytes");
    printed(&folder, "strip zoo -o stripped");
    let stripped = weigh(&folder, "stripped");
    for name in ["vtables", "vtable-bytes", "relocations", "duplicates"] {
        assert_eq!(total(&stripped, name), total(&weighed, name), "{name}");
    }
    for file in ["zoo", "described", "newer"] {
        let weighed = weigh(&folder, file);
        assert_eq!(
            ["Circle", "Queued", "Node"]
                .map(|name| &row(&weighed, &format!("zoo::{name} as zoo::Shape"))["object-bytes"]),
            [16, 40, 32]
        );
        let copies = listed(&folder, file, "describe");
        let repeated =
            json!({ "name": "zoo::Shape::describe", "copies": copies.len(), "bytes": sum(&copies) });
        assert!(
            weighed["repeated"].as_array().unwrap().contains(&repeated),
            "{file}: {}",
            weighed["repeated"]
        );
    }
}

#[test]
fn cs_tables_and_their_duplicates_come_from_debug_information() {
    let folder = built(&[("tables", "cc -g -Wall -Wextra -Werror tables.c"), ("plain", "cc tables.c")]);
    let weighed = weigh(&folder, "tables");
    let totals =
        ["vtables", "vtable-bytes", "duplicates", "duplicate-bytes"].map(|name| total(&weighed, name));
    assert_eq!(totals, [3, 48, 1, 16]);
    assert_eq!(
        row(&weighed, "cube_ops as shape_ops")["code-bytes"],
        sum(&listed(&folder, "tables", " t cube"))
    );
    assert_says(
        program(&folder, "weigh plain").succeeds(),
        &["No vtable was found in plain.", "no debug information"],
    );
}

#[test]
fn relative_vtables_save_what_clangs_do() {
    if !works("clang++ -shared -fPIC -fexperimental-relative-c++-abi-vtables main.cpp") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let class = |id| {
        format!(
            "struct C{id} {{ {} }}; void *make{id}() {{ return new C{id}; }}",
            (0..12).map(|slot| format!("virtual int m{slot}() {{ return {id}{slot}; }}")).join(" ")
        )
    };
    fs::write(folder.path().join("many.cpp"), (1..60).map(class).join("\n")).unwrap();
    let bytes = |flags: &str| {
        printed(&folder, &format!("clang++ -shared -fPIC -fvisibility=hidden many.cpp {flags} -o many.so"));
        let sections = printed(&folder, "size -A many.so");
        let data = sections
            .lines()
            .filter(|line| [".rodata", ".data", ".rela.dyn"].iter().any(|it| line.starts_with(it)));
        data.map(|line| line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()).sum::<u64>()
    };
    let (relative, usual) = (bytes("-fexperimental-relative-c++-abi-vtables"), bytes(""));
    assert_near(
        total(&weigh(&folder, "many.so"), "relative-saving-bytes"),
        usual - relative,
        0.05,
        0,
        "saving",
    );
}

#[test]
fn a_file_that_cant_be_weighed_gets_its_reason() {
    let folder = built(&[("app", "cc tables.c"), ("app.o", "cc -c tables.c")]);
    let app = fs::read(folder.path().join("app")).unwrap();
    let for_arm = [&app[..18], &[183], &app[19..]].concat();
    let files: [(&str, &[u8]); 4] =
        [("script", b"#!/bin/sh\n"), ("empty", b""), ("cut", &app[..app.len() / 2]), ("arm", &for_arm)];
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    for (file, reason) in [
        ("script", "it is a script"),
        ("empty", "it is empty"),
        ("cut", "cut short or damaged"),
        ("arm", "it is for Aarch64, and only x86-64 is supported"),
        (".", "it is a folder"),
        ("tables.c", "isn't an executable"),
        ("app.o", "it is an object file"),
        ("missing", "No such file"),
        ("sh", "the one on the PATH is"),
        ("/dev/zero", "it isn't a file"),
    ] {
        assert_says(
            program(&folder, &format!("weigh {file} --out out")).fails(1),
            &[&format!("can't weigh {file}:"), reason],
        );
    }
    assert!(!folder.path().join("out/results.json").exists());
    for misuse in ["", "app --pid 1", "app -- true", "app --at 1", "--pid 0", "--at -1 -- true"] {
        program(&folder, &format!("weigh {misuse}")).fails(2);
    }
}

#[test]
fn a_mutated_file_is_weighed_or_refused() {
    let (described, stripped) = (format!("{CPP} -g1"), format!("{CPP} -s -no-pie -fno-pie"));
    let small = "rustc --edition 2024 -O -Cprefer-dynamic zoo.rs";
    let folder =
        built(&[LIBRARY, ("a", &described), ("b", &stripped), ("c", small), ("d", "cc -g tables.c")]);
    let rounds = std::env::var("VTABLE_BENCH_MUTATIONS").map_or(30, |rounds| rounds.parse().unwrap());
    let (mut random, mut weighed) = (fastrand::Rng::with_seed(1), 0);
    for (file, round) in ["a", "b", "c", "d"].into_iter().cartesian_product(0..rounds) {
        let mut bytes = fs::read(folder.path().join(file)).unwrap();
        let words = bytes.len() / 8;
        for _ in 0..1 << (round % 9) {
            // The section headers are at the end.
            let at = 8 * random.usize(if round % 9 < 3 { words - 250 } else { 0 }..words);
            let other = u64::from_le_bytes(bytes[8 * random.usize(..words)..][..8].try_into().unwrap());
            let word = random
                .choice([0, 8, u64::MAX, u64::MAX - 7, 1 << 63, other, other ^ 8, other << 32])
                .unwrap();
            bytes[at..at + 8].copy_from_slice(&word.to_le_bytes());
        }
        fs::write(folder.path().join("mutant"), bytes).unwrap();
        let output = program(&folder, "weigh mutant").output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() || complaint.starts_with("error: can't weigh mutant"),
            "{file}, {round}: {complaint}"
        );
        weighed += u32::from(output.status.success());
    }
    assert!(weighed > rounds, "{weighed}");
}
