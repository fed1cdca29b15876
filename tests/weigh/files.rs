//! `weigh FILE`, which finds the vtables in an executable or a library without running it.
//!
//! The expected figures come from `nm`, `readelf`, `size` and rustc's LLVM IR. C++ symbols are matched by their mangled
//! names, in which the Itanium C++ ABI gives a vtable the prefix `_ZTV`, a `type_info` `_ZTI`, and its name `_ZTS`.

use std::fs;
use std::process::Command;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use super::{
    BUILD_CPP_ZOO, BUILD_RUST_ZOO, Tolerance, ZOO_LIBRARY, assert_near, fuzzing_rounds, total, type_row,
};
use crate::common::tools::works;
use crate::common::{RunAndCheck, assert_says, build_programs, program};

const WORD_BYTES: usize = 8;

fn weigh_file(folder: &TempDir, file: &str) -> Value {
    program(folder, &format!("weigh --json {file}")).json()
}

/// Runs a shell command in `folder`, asserts that it succeeds, and returns its standard output with its lines intact.
fn shell(folder: &TempDir, command_line: &str) -> String {
    let output = Command::new("sh").args(["-ec", command_line]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{command_line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Makes a stripped copy of `file`, and weighs that.
fn weigh_stripped_copy(folder: &TempDir, file: &str) -> Value {
    shell(folder, &format!("strip {file} -o stripped"));
    weigh_file(folder, "stripped")
}

/// The place of a symbol, as `nm` gives it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct SymbolRange {
    address: u64,
    size: u64,
}

impl SymbolRange {
    fn contains(&self, address: u64) -> bool {
        (self.address..self.address + self.size).contains(&address)
    }
}

/// Returns the symbols of `file` whose line in the output of `nm -S` contains `pattern`.
///
/// Such a line is `ADDRESS SIZE TYPE NAME`, so a pattern that starts with a space matches from the start of a column.
fn symbols_matching(folder: &TempDir, file: &str, pattern: &str) -> Vec<SymbolRange> {
    let listing = shell(folder, &format!("nm -S --defined-only {file}"));
    let mut symbols = Vec::new();
    for line in listing.lines().filter(|line| line.contains(pattern)) {
        // A symbol without a size has only three columns.
        if let Some((address, size, _type, _name)) = line.split(' ').collect_tuple() {
            symbols.push(SymbolRange {
                address: u64::from_str_radix(address, 16).unwrap(),
                size: u64::from_str_radix(size, 16).unwrap(),
            });
        }
    }
    symbols
}

fn total_size(symbols: &[SymbolRange]) -> u64 {
    symbols.iter().map(|symbol| symbol.size).sum()
}

/// Counts the relocations of `file` that apply to an address inside one of `symbols`.
fn count_relocations_in(folder: &TempDir, file: &str, symbols: &[SymbolRange]) -> u64 {
    let listing = shell(folder, &format!("readelf -rW {file}"));
    // A relocation's line starts with its address, as 16 hexadecimal digits. The other lines are headings.
    let addresses = listing.lines().filter_map(|line| u64::from_str_radix(line.get(..16)?, 16).ok());
    addresses.filter(|&address| symbols.iter().any(|symbol| symbol.contains(address))).count() as u64
}

/// Asserts that a weighing lists the function `name` as repeated, with the number and the total size of these `copies`.
#[track_caller]
fn assert_lists_as_repeated(weighing: &Value, name: &str, copies: &[SymbolRange]) {
    let expected = json!({ "name": name, "copies": copies.len(), "bytes": total_size(copies) });
    let repeated = &weighing["repeated"];
    assert!(repeated.as_array().unwrap().contains(&expected), "{expected} isn't in {repeated}");
}

#[test]
fn cpps_vtables_are_those_that_nm_lists_with_the_relocations_that_readelf_does() {
    let folder = build_programs(&[
        ZOO_LIBRARY,
        ("zoo", BUILD_CPP_ZOO),
        ("fixed", &format!("{BUILD_CPP_ZOO} -no-pie -fno-pie")),
        ("no-rtti", &format!("{BUILD_CPP_ZOO} -fno-rtti")),
        ("unoptimised", &format!("{BUILD_CPP_ZOO} -O0")),
    ]);

    for executable in ["zoo", "fixed", "no-rtti", "unoptimised"] {
        let weighing = weigh_file(&folder, executable);
        assert_totals_match_binutils(&folder, executable, &weighing);

        // `Circle` has a vptr and two words, `Queued` a vptr and four, and `Diamond` a vptr and a word in
        // each of two bases.
        for (type_name, object_bytes) in [("Circle", 24), ("Queued", 40), ("Diamond", 32)] {
            assert_eq!(
                type_row(&weighing, type_name)["object-bytes"],
                object_bytes,
                "{type_name} in {executable}"
            );
        }
        // Only a process has objects.
        assert_eq!(type_row(&weighing, "Circle")["objects"], Value::Null);
    }
    assert_totals_match_binutils(&folder, "libzoo.so", &weigh_file(&folder, "libzoo.so"));

    assert_code_sizes_match_nm(&folder, "zoo");

    // In a stripped file, vtables are recognised by their shape. With RTTI, that finds every one.
    let whole = weigh_file(&folder, "zoo");
    let stripped = weigh_stripped_copy(&folder, "zoo");
    assert_eq!(total(&stripped, "vtables"), total(&whole, "vtables"));
    assert_near(
        total(&stripped, "vtable-bytes"),
        total(&whole, "vtable-bytes"),
        Tolerance::relative(0.02),
        "zoo",
    );
    // `Both` has two bases with virtual functions, so its vtable has two parts, which must be joined.
    assert_eq!(type_row(&stripped, "Both")["vtable-bytes"], type_row(&whole, "Both")["vtable-bytes"]);

    // Without RTTI, a vtable is harder to tell from other data.
    let whole = weigh_file(&folder, "no-rtti");
    let stripped = weigh_stripped_copy(&folder, "no-rtti");
    for (name, tolerance) in
        [("vtables", Tolerance::absolute(2)), ("vtable-bytes", Tolerance::relative(0.15))]
    {
        assert_near(total(&stripped, name), total(&whole, name), tolerance, name);
    }
}

/// Asserts that the weighing of a C++ file has exactly the vtables, RTTI and relocations that `nm` and `readelf` list.
fn assert_totals_match_binutils(folder: &TempDir, file: &str, weighing: &Value) {
    let vtables = symbols_matching(folder, file, " _ZTV");
    assert_eq!(total(weighing, "vtables"), vtables.len() as u64, "{file}");
    assert_eq!(total(weighing, "vtable-bytes"), total_size(&vtables), "{file}");
    assert_eq!(total(weighing, "relocations"), count_relocations_in(folder, file, &vtables), "{file}");

    let type_infos = symbols_matching(folder, file, " _ZTI");
    let type_names = symbols_matching(folder, file, " _ZTS");
    assert_eq!(total(weighing, "rtti-bytes"), total_size(&type_infos) + total_size(&type_names), "{file}");
}

/// Asserts that the sizes of code in the weighing of `file`, a build of `zoo.cpp`, agree with those that `nm` lists.
fn assert_code_sizes_match_nm(folder: &TempDir, file: &str) {
    let weighing = weigh_file(folder, file);
    let symbols = |pattern| symbols_matching(folder, file, pattern);

    // Each instance of the template `Plain` has its own copy of `area`, which is its only const method.
    let plain_areas = symbols(" _ZNK5Plain");
    assert_lists_as_repeated(&weighing, "Plain<…>::area", &plain_areas);

    // The code of `Node` is its `area` and its destructors. Two of a class's destructors may be aliases of
    // one function.
    let node_area = symbols("4Node4areaEv");
    let node_destructors = symbols(" _ZN4NodeD").into_iter().unique().collect_vec();
    assert_eq!(
        type_row(&weighing, "Node")["code-bytes"],
        total_size(&node_area) + total_size(&node_destructors)
    );

    // Kept code is code that only vtables lead to. It includes a helper that only the copies of `area` call. It mustn't
    // include `main`, which alone is larger than all of it.
    let kept_bytes = total(&weighing, "kept-code-bytes");
    assert!(kept_bytes >= total_size(&plain_areas) + total_size(&symbols("only_for_vtables")));
    assert!(kept_bytes < total_size(&symbols(" T main")));
}

/// Returns the size in words of the vtable that a line of rustc's LLVM IR defines, or `None` if it defines no vtable.
///
/// A Rust vtable is a pointer to the drop function, 16 bytes for the type's size and alignment, and pointers to the
/// methods. If there is nothing to drop, the first word is null, and merges with the next two into 24 bytes:
///
/// ```text
/// ... constant <{ ptr, [16 x i8], ptr }> <{ ptr @_DROP, [16 x i8] c"...", ptr @_METHOD }>
/// ... constant <{ [24 x i8], ptr }> <{ [24 x i8] c"\00\00\00\00\00\00\00\00...", ptr @_METHOD }>
/// ```
///
/// `linked_symbols` is the output of `nm` for the executable. A vtable that the linker dropped also gives `None`.
fn words_in_rust_vtable(line: &str, linked_symbols: &str) -> Option<u64> {
    let (_, constant) = line.split_once(" constant <{ ")?;
    let (field_types, fields) = constant.split_once(" }> <{ ")?;

    // A panic's source location has the same types as the first form. It points to a file's name, though, and not to a
    // function, whose mangled name starts with an underscore.
    let starts_with_function = fields.starts_with("ptr @_") || fields.starts_with("ptr @\"_");
    let starts_with_null = fields.starts_with(r#"[24 x i8] c"\00\00\00\00\00\00\00\00"#);
    let words_of_bytes = if field_types.starts_with("ptr, [16 x i8]") && starts_with_function {
        2
    } else if field_types.starts_with("[24 x i8], ptr") && starts_with_null {
        3
    } else {
        return None;
    };

    // The linker drops a vtable that only dead code used, together with its functions. One missing name doesn't show
    // that, since a function loses its name when it is merged with an identical one.
    let mut missing_functions = 0;
    for from_name in fields.split("ptr @").skip(1) {
        let function = from_name.split([',', ' ']).next().unwrap().trim_matches('"');
        if !linked_symbols.contains(function) {
            missing_functions += 1;
        }
    }
    if missing_functions >= 2 {
        return None;
    }

    let pointers = field_types.matches("ptr").count() as u64;
    Some(pointers + words_of_bytes)
}

#[test]
fn rusts_vtables_are_those_in_the_compilers_own_output() {
    let folder = build_programs(&[
        // With LTO and one codegen unit, `zoo.ll` holds the whole program, including the standard library's vtables.
        ("zoo", &format!("{BUILD_RUST_ZOO} -Clto -Ccodegen-units=1 --emit=link,llvm-ir=zoo.ll")),
        ("with-debug-info", &format!("{BUILD_RUST_ZOO} -g")),
        ("v0-mangling", &format!("{BUILD_RUST_ZOO} -Csymbol-mangling-version=v0")),
    ]);

    let llvm_ir = fs::read_to_string(folder.path().join("zoo.ll")).unwrap();
    let linked_symbols = shell(&folder, "nm zoo");
    let vtable_words =
        llvm_ir.lines().filter_map(|line| words_in_rust_vtable(line, &linked_symbols)).collect_vec();
    assert!(vtable_words.len() > 30, "the IR's syntax must have changed");

    let weighing = weigh_file(&folder, "zoo");
    let vtable_bytes = WORD_BYTES as u64 * vtable_words.iter().sum::<u64>();
    let tolerance = Tolerance::relative(0.02);
    assert_near(total(&weighing, "vtables"), vtable_words.len() as u64, tolerance, "vtables");
    assert_near(total(&weighing, "vtable-bytes"), vtable_bytes, tolerance, "bytes");

    // Rust's vtables are found by their shape in any case, so stripping changes nothing.
    let stripped = weigh_stripped_copy(&folder, "zoo");
    for name in ["vtables", "vtable-bytes", "relocations", "duplicates"] {
        assert_eq!(total(&stripped, name), total(&weighing, name), "{name}");
    }

    for file in ["zoo", "with-debug-info", "v0-mangling"] {
        let weighing = weigh_file(&folder, file);
        // `Circle` has two words, `Queued` five, and `Node` two fat pointers.
        for (type_name, object_bytes) in [("Circle", 16), ("Queued", 40), ("Node", 32)] {
            let row = type_row(&weighing, &format!("zoo::{type_name} as zoo::Shape"));
            assert_eq!(row["object-bytes"], object_bytes, "{type_name} in {file}");
        }
        // Each type gets its own copy of the trait's default method.
        assert_lists_as_repeated(
            &weighing,
            "zoo::Shape::describe",
            &symbols_matching(&folder, file, "describe"),
        );
    }
}

#[test]
fn cs_tables_and_their_duplicates_come_from_debug_information() {
    let folder =
        build_programs(&[("tables", "cc -g -Wall -Wextra -Werror tables.c"), ("plain", "cc tables.c")]);

    // `tables.c` has three tables of two function pointers, and `twin_ops` is the same as `square_ops`.
    let weighing = weigh_file(&folder, "tables");
    assert_eq!(total(&weighing, "vtables"), 3);
    assert_eq!(total(&weighing, "vtable-bytes"), 3 * 16);
    assert_eq!(total(&weighing, "duplicates"), 1);
    assert_eq!(total(&weighing, "duplicate-bytes"), 16);

    // `cube_ops` shares its other function with the other tables, so only `cube` is its own code.
    let cube_bytes = total_size(&symbols_matching(&folder, "tables", " t cube"));
    assert_eq!(type_row(&weighing, "cube_ops as shape_ops")["code-bytes"], cube_bytes);

    let printed = program(&folder, "weigh plain").succeeds();
    assert_says(printed, &["No vtable was found in plain.", "no debug information"]);
}

/// Returns C++ source that defines 59 classes, each with 12 virtual methods, and a function that keeps its
/// vtable in use.
fn source_with_many_vtables() -> String {
    let mut source = String::new();
    for class in 1..60 {
        let methods =
            (0..12).map(|slot| format!("virtual int m{slot}() {{ return {class}{slot}; }}")).join(" ");
        source +=
            &format!("struct C{class} {{ {methods} }}; void *make{class}() {{ return new C{class}; }}\n");
    }
    source
}

/// Returns the total size of the sections of `file` that can hold vtables and their relocations.
fn data_and_relocation_bytes(folder: &TempDir, file: &str) -> u64 {
    let mut bytes = 0;
    // A section's line is `NAME SIZE ADDRESS`.
    for line in shell(folder, &format!("size -A {file}")).lines() {
        if [".rodata", ".data", ".rela.dyn"].iter().any(|section| line.starts_with(section)) {
            bytes += line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap();
        }
    }
    bytes
}

/// A relative vtable holds 32-bit offsets in place of pointers, so it is half the size, and needs no relocations.
#[test]
fn relative_vtables_save_what_clangs_do() {
    const RELATIVE_VTABLES: &str = "-fexperimental-relative-c++-abi-vtables";
    if !works(&format!("clang++ -shared -fPIC {RELATIVE_VTABLES} main.cpp")) {
        return;
    }
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("many.cpp"), source_with_many_vtables()).unwrap();
    let build = "clang++ -shared -fPIC -fvisibility=hidden many.cpp";
    shell(&folder, &format!("{build} -o usual.so"));
    shell(&folder, &format!("{build} {RELATIVE_VTABLES} -o relative.so"));

    let real_saving =
        data_and_relocation_bytes(&folder, "usual.so") - data_and_relocation_bytes(&folder, "relative.so");
    let predicted_saving = total(&weigh_file(&folder, "usual.so"), "relative-saving-bytes");
    assert_near(predicted_saving, real_saving, Tolerance::relative(0.05), "saving");
}

#[test]
fn a_file_that_cant_be_weighed_gets_its_reason() {
    /// The offset of the low byte of `e_machine` in an ELF header (`Elf64_Ehdr` in `elf.h`).
    const E_MACHINE_OFFSET: usize = 18;
    const EM_AARCH64: u8 = 183;

    let folder = build_programs(&[("app", "cc tables.c"), ("app.o", "cc -c tables.c")]);
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    write("script", b"#!/bin/sh\n");
    write("empty", b"");
    let mut executable = fs::read(folder.path().join("app")).unwrap();
    write("cut", &executable[..executable.len() / 2]);
    executable[E_MACHINE_OFFSET] = EM_AARCH64;
    write("arm", &executable);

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
        let error = program(&folder, &format!("weigh {file} --out out")).fails(1);
        assert_says(error, &[&format!("can't weigh {file}:"), reason]);
    }
    assert!(!folder.path().join("out/results.json").exists());

    // `weigh` takes exactly one of a file, a process and a command. `--at` is only for a command.
    for wrong_arguments in ["", "app --pid 1", "app -- true", "app --at 1", "--pid 0", "--at -1 -- true"] {
        program(&folder, &format!("weigh {wrong_arguments}")).fails(2);
    }
}

/// Overwrites random words of an ELF file with values that are likely to upset a parser.
///
/// The damage doubles with each round, from 1 word to 256, and then starts again. The lightest three rounds of the nine
/// aim at the end of the file, where the section headers are.
fn mutate(file: &mut [u8], round: u32, random: &mut Rng) {
    const SECTION_HEADER_WORDS: usize = 250;

    let severity = round % 9;
    let words = file.len() / WORD_BYTES;
    let first_target = if severity < 3 { words - SECTION_HEADER_WORDS } else { 0 };

    for _ in 0..1 << severity {
        let target = WORD_BYTES * random.usize(first_target..words);

        // The new value is an extreme one, or else is made from another word of the file, and so may look plausible.
        let source = WORD_BYTES * random.usize(..words);
        let other = u64::from_le_bytes(file[source..source + WORD_BYTES].try_into().unwrap());
        let value =
            random.choice([0, 8, u64::MAX, u64::MAX - 7, 1 << 63, other, other ^ 8, other << 32]).unwrap();
        file[target..target + WORD_BYTES].copy_from_slice(&value.to_le_bytes());
    }
}

/// This is a small fuzzer. Whatever the damage to a file, `weigh` mustn't panic or crash.
#[test]
fn a_mutated_file_is_weighed_or_refused() {
    let folder = build_programs(&[
        ZOO_LIBRARY,
        ("cpp", &format!("{BUILD_CPP_ZOO} -g1")),
        ("stripped-cpp", &format!("{BUILD_CPP_ZOO} -s -no-pie -fno-pie")),
        // Linking the standard library dynamically keeps this file small.
        ("rust", "rustc --edition 2024 -O -Cprefer-dynamic zoo.rs"),
        ("c", "cc -g tables.c"),
    ]);
    let rounds = fuzzing_rounds(30);
    let mut random = Rng::with_seed(1);

    let mut successes = 0;
    for file in ["cpp", "stripped-cpp", "rust", "c"] {
        for round in 0..rounds {
            let mut bytes = fs::read(folder.path().join(file)).unwrap();
            mutate(&mut bytes, round, &mut random);
            fs::write(folder.path().join("mutant"), bytes).unwrap();

            let output = program(&folder, "weigh mutant").output().unwrap();
            if output.status.success() {
                successes += 1;
            } else {
                let error = String::from_utf8_lossy(&output.stderr);
                assert!(error.starts_with("error: can't weigh mutant"), "{file}, {round}: {error}");
            }
        }
    }

    // If nearly every mutant were refused at once, the test would reach little of the code. Over a quarter
    // must succeed.
    assert!(successes > rounds, "{successes}");
}
