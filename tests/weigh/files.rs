//! `weigh FILE`, which finds the vtables in an executable or a library without running it.
//!
//! The expected figures come from `nm`, `readelf`, `size` and rustc's LLVM IR. C++ symbols are matched by their mangled
//! names, in which the Itanium C++ ABI gives a vtable the prefix `_ZTV`, a `type_info` `_ZTI`, and its name `_ZTS`.

use std::fs;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use super::llvm_ir::rust_vtable_words;
use super::{
    BUILD_CPP_ZOO, BUILD_RUST_ZOO, Tolerance, ZOO_LIBRARY, assert_near, assert_survives_mutations,
    fuzzing_rounds, shell, total, type_row, weigh_file,
};
use crate::common::tools::works;
use crate::common::{RunAndCheck, assert_says, build_programs, program};

const WORD_BYTES: u64 = 8;
const PAGE_BYTES: u64 = 4096;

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

/// Returns the addresses inside `symbols` that the relocations of `file` apply to.
fn relocated_addresses_in(folder: &TempDir, file: &str, symbols: &[SymbolRange]) -> Vec<u64> {
    let listing = shell(folder, &format!("readelf -rW {file}"));
    // A relocation's line starts with its address, as 16 hexadecimal digits. The other lines are headings.
    let addresses = listing.lines().filter_map(|line| u64::from_str_radix(line.get(..16)?, 16).ok());
    addresses.filter(|&address| symbols.iter().any(|symbol| symbol.contains(address))).collect()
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
    let relocated = relocated_addresses_in(folder, file, &vtables);
    assert_eq!(total(weighing, "relocations"), relocated.len() as u64, "{file}");
    let pages = relocated.iter().map(|address| address / PAGE_BYTES).unique();
    assert_eq!(total(weighing, "dirty-pages"), pages.count() as u64, "{file}");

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
    let vtable_words = rust_vtable_words(&llvm_ir, WORD_BYTES, |function| linked_symbols.contains(function));
    assert!(vtable_words.len() > 30, "the IR's syntax must have changed");

    let weighing = weigh_file(&folder, "zoo");
    let vtable_bytes = WORD_BYTES * vtable_words.iter().sum::<u64>();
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
    assert_says(printed, &["No vtable was found in plain.", "with debug information"]);
}

/// Returns the values of one field in a list of a weighing.
fn listed<'a>(weighing: &'a Value, list: &str, field: &str) -> Vec<&'a str> {
    weighing[list].as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}

#[test]
fn the_dispatch_that_a_file_does_not_need_is_listed() {
    let build = "c++ -O2 -shared -fPIC portable.cpp";
    let folder = build_programs(&[
        ("by-rtti", build),
        ("by-debug-information", &format!("{build} -fno-rtti -g")),
        ("by-nothing", &format!("{build} -fno-rtti")),
        ("rust", "rustc --edition 2024 -O -g -Cprefer-dynamic layouts.rs"),
    ]);

    for file in ["by-rtti", "by-debug-information"] {
        let weighing = weigh_file(&folder, file);
        // `Device` has one subclass too, but it has objects of its own.
        assert_eq!(
            weighing["sole-implementations"],
            json!([{ "interface": "Port", "implementation": "Uart" }])
        );
        let leaves = [
            "(anonymous namespace)::Private",
            "Input",
            "Lonely",
            "Scaled<2>",
            "Scaled<3>",
            "Thermometer",
            "Uart",
        ];
        assert_eq!(listed(&weighing, "leaf-classes", "name"), leaves, "{file}");
        for (class, base) in
            [("Scaled<2>", "Sensor"), ("Uart", "Sensor"), ("Input", "Device"), ("Lonely", "Lonely")]
        {
            assert_eq!(type_row(&weighing, class)["base"], base, "{file}");
        }
        let printed = program(&folder, &format!("weigh {file}")).succeeds();
        assert_says(printed, &["needn't be virtual: Lonely.", "A library's users"]);
    }

    let weighing = weigh_file(&folder, "by-nothing");
    assert!(listed(&weighing, "leaf-classes", "name").is_empty());
    assert_says(weighing["notes"].to_string(), &["The class hierarchy of"]);

    // Each trait of this program is implemented for two sizes.
    let weighing = weigh_file(&folder, "rust");
    assert_eq!(
        type_row(&weighing, "layouts::CellThing<2> as layouts::Borrowed")["base"],
        "layouts::Borrowed"
    );
    assert!(listed(&weighing, "sole-implementations", "interface").is_empty());
    let source = "trait Port { fn send(&self) {} } impl Port for u8 {} fn main() { std::hint::black_box(&1u8 as &dyn Port).send() }";
    shell(&folder, &format!("echo '{source}' | rustc -g -Cprefer-dynamic --crate-name app -"));
    assert_eq!(listed(&weigh_file(&folder, "app"), "sole-implementations", "interface"), ["app::Port"]);
}

/// Nothing in such a program says that it is C++, and no code refers to the vtable of its abstract class.
#[test]
fn a_stripped_program_that_needs_no_runtime_still_shows_its_vtables() {
    let folder = tempdir().unwrap();
    let source = "
        struct Base { virtual int run() const = 0; virtual void anchor(); };
        void Base::anchor() {}
        template <int N> struct Task : Base { int run() const override { return N; } };
        [[gnu::noinline]] int call(const Base &task) { return task.run(); }
        int main() { return call(Task<1>()) + call(Task<2>()) + call(Task<3>()) + call(Task<4>()); }";
    fs::write(folder.path().join("tasks.cpp"), source).unwrap();
    shell(&folder, "c++ -O2 -fno-rtti -Wl,--as-needed tasks.cpp -o tasks");

    let vtables = symbols_matching(&folder, "tasks", " _ZTV");
    let stripped = weigh_stripped_copy(&folder, "tasks");
    assert_eq!(total(&stripped, "vtables"), vtables.len() as u64);
    assert_eq!(total(&stripped, "vtable-bytes"), total_size(&vtables));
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
    const EM_MIPS: u8 = 8;

    let folder = build_programs(&[("app", "cc tables.c"), ("gcc-lto.o", "gcc -flto -c tables.c")]);
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    write("script", b"#!/bin/sh\n");
    write("empty", b"");
    let mut executable = fs::read(folder.path().join("app")).unwrap();
    write("cut", &executable[..executable.len() / 2]);
    executable[E_MACHINE_OFFSET] = EM_MIPS;
    write("mips", &executable);

    for (file, reason) in [
        ("script", "it is a script"),
        ("empty", "it is empty"),
        ("cut", "cut short or damaged"),
        ("mips", "it is for Mips64"),
        (".", "it is a folder"),
        ("tables.c", "isn't an executable"),
        ("gcc-lto.o", "compiled for link-time optimisation"),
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

    for file in ["cpp", "stripped-cpp", "rust", "c"] {
        assert_survives_mutations(&folder, file, rounds, &mut random);
    }
}
