//! `weigh FILE` on files for other processors and in other formats. The expected figures come from the LLVM IR that the
//! compiler wrote for the same target.

use std::{env, fs};

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::llvm_ir::{cpp_vtable_words, rust_vtable_words};
use super::{
    Tolerance, assert_near, assert_survives_mutations, fuzzing_rounds, shell, total, type_row, weigh_file,
};
use crate::common::tools::works;
use crate::common::{RunAndCheck, assert_says, copy_program_sources, program};

const COMPILE: &str = "clang++ -Os -nostdinc++ -fno-exceptions -Wall -Wextra -Werror portable.cpp";
/// The code never runs, so it doesn't matter that a program's thread-local variables can't be linked into a library.
const LINK_SHARED: &str = "ld.lld -shared --noinhibit-exec";
/// The C++ runtime isn't linked in, so its symbols stay undefined.
const LINK_FIRMWARE: &str = "ld.lld -e start1 --unresolved-symbols=ignore-all";
const LINK_MACH_O: &str = "-dylib -arch arm64 -platform_version macos 13 13 -undefined dynamic_lookup";
/// The environment variable that names a `rustc` with the standard libraries of [`RUST_TARGETS`].
const CROSS_RUSTC_VARIABLE: &str = "VTABLE_BENCH_CROSS_RUSTC";

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Elf,
    MachO,
    Coff,
    Wasm,
}

/// Each target's triple, its format, and the size of its pointers.
const CPP_TARGETS: [(&str, Format, u64); 13] = [
    ("x86_64-linux-gnu", Format::Elf, 8),
    ("aarch64-linux-gnu", Format::Elf, 8),
    ("armv7-linux-gnueabihf", Format::Elf, 4),
    ("thumbv7m-none-eabi", Format::Elf, 4),
    ("riscv32-none-elf", Format::Elf, 4),
    ("riscv64-linux-gnu", Format::Elf, 8),
    ("i386-linux-gnu", Format::Elf, 4),
    ("arm64-apple-macos13", Format::MachO, 8),
    ("x86_64-windows-msvc", Format::Coff, 8),
    ("i686-windows-msvc", Format::Coff, 4),
    ("x86_64-windows-gnu", Format::Coff, 8),
    ("i686-windows-gnu", Format::Coff, 4),
    ("wasm32", Format::Wasm, 4),
];
const RUST_TARGETS: [(&str, Format, u64); 6] = [
    ("aarch64-unknown-linux-gnu", Format::Elf, 8),
    ("armv7-linux-androideabi", Format::Elf, 4),
    ("i686-linux-android", Format::Elf, 4),
    ("aarch64-apple-darwin", Format::MachO, 8),
    ("x86_64-pc-windows-msvc", Format::Coff, 8),
    ("wasm32-unknown-unknown", Format::Wasm, 4),
];

/// Returns the name of a linker for Mach-O that can write both encodings of fixups, if the tools for every target work.
fn mach_o_linker() -> Option<&'static str> {
    // Debian's default lld may be too old for chained fixups.
    let linker = if which::which("ld64.lld-19").is_ok() { "ld64.lld-19" } else { "ld64.lld" };
    let probe = format!(
        "echo 'int one() {{ return 1; }}' >one.c
        for target in riscv32 wasm32 arm64-apple-macos13; do clang --target=$target -c one.c; done
        {linker} {LINK_MACH_O} -fixup_chains one.o; ld.lld --version; wasm-ld --version; llvm-ar --version; dsymutil --version"
    );
    works(&probe).then_some(linker)
}

/// Links `one.o` in each way that suits its format, and returns the names of the linked files.
fn link(folder: &TempDir, format: Format, mach_o_linker: &str) -> Vec<&'static str> {
    let links = match format {
        Format::Elf => vec![
            ("shared", LINK_SHARED.to_owned()),
            ("packed", format!("{LINK_SHARED} -Bsymbolic --pack-dyn-relocs=relr")),
        ],
        Format::MachO => vec![
            ("chained", format!("{mach_o_linker} {LINK_MACH_O} -fixup_chains")),
            ("opcodes", format!("{mach_o_linker} {LINK_MACH_O} -no_fixup_chains")),
            ("bundle", format!("{mach_o_linker} {}", LINK_MACH_O.replace("-dylib", "-bundle"))),
        ],
        Format::Coff | Format::Wasm => Vec::new(),
    };
    for (name, command) in &links {
        shell(folder, &format!("{command} one.o -o {name}"));
    }
    links.into_iter().map(|(name, _)| name).collect()
}

/// Compiles `portable.cpp` to `one.o`, and returns the size in words of each vtable in it.
fn compile_cpp(folder: &TempDir, target: &str, flags: &str) -> Vec<u64> {
    // lld can't relax RISC-V's code before version 15.
    let relaxation = if target.starts_with("riscv") { "-mno-relax" } else { "" };
    let compile = format!("{COMPILE} --target={target} {relaxation} {flags}");
    shell(folder, &format!("{compile} -c -o one.o; {compile} -DPART=2 -c -o two.o"));
    cpp_vtable_words(&shell(folder, &format!("{compile} -S -emit-llvm -o -")))
}

#[track_caller]
fn assert_has_vtables(weighing: &Value, vtable_words: &[u64], word_bytes: u64, what: &str) {
    assert!(vtable_words.len() >= 8, "the IR's syntax must have changed");
    assert_eq!(total(weighing, "vtables"), vtable_words.len() as u64, "{what}");
    assert_eq!(total(weighing, "vtable-bytes"), word_bytes * vtable_words.iter().sum::<u64>(), "{what}");
}

#[test]
fn cpps_vtables_are_those_in_the_compilers_output_for_every_target() {
    let Some(mach_o_linker) = mach_o_linker() else { return };
    let folder = copy_program_sources();

    for ((target, format, word_bytes), rtti) in
        CPP_TARGETS.into_iter().cartesian_product(["-frtti", "-fno-rtti"])
    {
        let position_independent = if format == Format::Elf { "-fPIC -fvisibility=hidden" } else { "" };
        let vtable_words = compile_cpp(&folder, target, &format!("{rtti} {position_independent}"));
        let check = |file: &str| {
            let weighing = weigh_file(&folder, file);
            let what = format!("{file} for {target} with {rtti}");
            assert_has_vtables(&weighing, &vtable_words, word_bytes, &what);
            assert!(type_row(&weighing, "Thermometer")["code-bytes"].as_u64() > Some(0), "{what}");
            weighing
        };

        let object = check("one.o");
        assert_eq!(object["totals"]["relocations"], Value::Null);
        let has_itanium_rtti = rtti == "-frtti" && !target.ends_with("msvc");
        assert_eq!(type_row(&object, "Uart")["base"] == "Sensor", has_itanium_rtti, "{target} with {rtti}");

        // Both objects define every vtable, and only that of the private class is kept twice.
        for archiver in ["llvm-ar rc", "llvm-ar rcT --format=gnu"] {
            shell(&folder, &format!("rm -f both.a; {archiver} both.a one.o two.o"));
            assert_eq!(
                total(&weigh_file(&folder, "both.a"), "vtables"),
                total(&object, "vtables") + 1,
                "{target}"
            );
        }

        for file in link(&folder, format, mach_o_linker) {
            let linked = check(file);
            assert!(total(&linked, "relocations") >= total(&linked, "slots"), "{file} for {target}");
            assert_eq!(total(&linked, "slots"), total(&object, "slots"), "{file} for {target}");
            assert_eq!(linked["totals"]["kept-code-bytes"].is_null(), !target.starts_with("x86_64"));
            if has_itanium_rtti {
                shell(&folder, &format!("llvm-strip {file}"));
                let stripped = weigh_file(&folder, file);
                assert_has_vtables(&stripped, &vtable_words, word_bytes, &format!("stripped, for {target}"));

                // Without an unwind table, a method would seem to go on over the functions that follow it.
                if ["thumbv7m-none-eabi", "arm64-apple-macos13"].contains(&target) {
                    assert_eq!(type_row(&stripped, "Thermometer")["code-bytes"], Value::Null, "{target}");
                }
            }
        }
    }
}

#[test]
fn the_debug_information_of_a_mach_o_file_comes_from_its_dsym_bundle() {
    let Some(mach_o_linker) = mach_o_linker() else { return };
    let folder = copy_program_sources();
    compile_cpp(&folder, "arm64-apple-macos13", "-fno-rtti -g");
    shell(&folder, &format!("{mach_o_linker} {LINK_MACH_O} one.o -o library; dsymutil library"));

    let weighing = weigh_file(&folder, "library");
    assert_eq!(type_row(&weighing, "Uart")["object-bytes"], 24);
    assert_eq!(type_row(&weighing, "Uart")["base"], "Sensor");
}

/// Firmware has fixed addresses, which may start at 0, and its linker script may put the constants among the code.
#[test]
fn firmware_is_weighed_wherever_its_linker_script_puts_things() {
    if mach_o_linker().is_none() {
        return;
    }
    let folder = copy_program_sources();
    for (target, start, sections) in itertools::iproduct!(
        ["thumbv7m-none-eabi", "riscv32-none-elf"],
        ["0", "0x8000000"],
        [".text : { *(.text*) } .rodata : { *(.rodata*) }", ".text : { *(.text*) *(.rodata*) }"]
    ) {
        let vtable_words = compile_cpp(&folder, target, "-fno-rtti -g");
        fs::write(folder.path().join("flash.ld"), format!("SECTIONS {{ . = {start}; {sections} }}")).unwrap();
        shell(&folder, &format!("{LINK_FIRMWARE} -T flash.ld one.o -o firmware"));

        let weighing = weigh_file(&folder, "firmware");
        let what = format!("{target} at {start} with {sections}");
        assert_has_vtables(&weighing, &vtable_words, 4, &what);
        assert_eq!(total(&weighing, "slots"), total(&weigh_file(&folder, "one.o"), "slots"), "{what}");
        // There is no RTTI, so the sizes and the hierarchy come from the debug information.
        assert_eq!(type_row(&weighing, "Uart")["object-bytes"], 12, "{what}");
        assert_eq!(
            weighing["sole-implementations"],
            json!([{ "interface": "Port", "implementation": "Uart" }])
        );

        // With neither symbols nor RTTI nor a decoder, the vtables can only be suspected.
        shell(&folder, "llvm-strip firmware");
        assert_says(
            program(&folder, "weigh firmware").succeeds(),
            &["There is no conclusion", "may be vtables"],
        );
    }
}

#[test]
fn rusts_vtables_are_those_in_the_compilers_output_for_every_target() {
    let rustc = env::var(CROSS_RUSTC_VARIABLE).unwrap_or_else(|_| "rustc".into());
    let Some(mach_o_linker) = mach_o_linker() else { return };
    let folder = copy_program_sources();

    for (target, format, word_bytes) in RUST_TARGETS {
        if !works(&format!("echo 'fn main() {{}}' | {rustc} --target {target} --emit=metadata -")) {
            continue;
        }
        // With LTO and one codegen unit, the object and the IR hold the whole program, with the standard library.
        let flags = "--edition 2024 -O -Clto -Ccodegen-units=1 --emit=obj=one.o,llvm-ir=one.ll";
        shell(&folder, &format!("{rustc} --target {target} {flags} zoo.rs"));
        let llvm_ir = fs::read_to_string(folder.path().join("one.ll")).unwrap();
        let vtable_words = rust_vtable_words(&llvm_ir, word_bytes, |_function| true);
        assert!(vtable_words.len() > 2, "the IR's syntax must have changed");

        for file in link(&folder, format, mach_o_linker).into_iter().chain(["one.o"]) {
            let weighing = weigh_file(&folder, file);
            let what = format!("{file} for {target}");
            let vtable_bytes = word_bytes * vtable_words.iter().sum::<u64>();
            assert_near(
                total(&weighing, "vtables"),
                vtable_words.len() as u64,
                Tolerance::relative(0.02),
                &what,
            );
            assert_near(total(&weighing, "vtable-bytes"), vtable_bytes, Tolerance::relative(0.02), &what);
            assert_eq!(type_row(&weighing, "zoo::Circle as zoo::Shape")["object-bytes"], 16, "{what}");
        }
    }
}

#[test]
fn a_file_that_has_no_readable_vtables_says_what_to_weigh_instead() {
    if mach_o_linker().is_none() {
        return;
    }
    let folder = copy_program_sources();
    shell(
        &folder,
        &format!(
            "{COMPILE} --target=wasm32 -fno-rtti -c -o wasm.o; wasm-ld --no-entry --export=start1 wasm.o -o app.wasm
            {COMPILE} --target=x86_64-windows-msvc -fno-rtti -c -o coff.o; lld-link -dll -noentry coff.o -out:app.dll
            {COMPILE} -flto -c -o bitcode.o; llvm-ar rc bitcode.a bitcode.o
            {COMPILE} --target=powerpc64le-linux-gnu -c -o power.o
            head -c 300 wasm.o >short.o; cp wasm.o member.o; llvm-ar rcT thin.a member.o; cp short.o member.o"
        ),
    );
    for (file, advice) in [
        ("app.wasm", "Weigh its object files instead"),
        ("app.dll", "Weigh its object files instead"),
        ("bitcode.o", "name the linked program"),
        ("bitcode.a", "its member bitcode.o"),
        ("power.o", "it is for PowerPc64"),
        ("short.o", "cut short or damaged"),
        ("thin.a", "its member member.o"),
    ] {
        assert_says(program(&folder, &format!("weigh {file}")).fails(1), &[advice]);
    }
}

#[test]
fn a_mutated_file_of_any_format_is_weighed_or_refused() {
    let Some(mach_o_linker) = mach_o_linker() else { return };
    let folder = copy_program_sources();
    let mut random = Rng::with_seed(2);

    let targets =
        ["armv7-linux-gnueabihf", "arm64-apple-macos13", "x86_64-windows-msvc", "i686-windows-gnu", "wasm32"];
    for (target, format, _) in CPP_TARGETS.into_iter().filter(|(target, ..)| targets.contains(target)) {
        compile_cpp(&folder, target, if format == Format::Elf { "-fPIC -g" } else { "" });
        shell(&folder, "rm -f both.a; llvm-ar rc both.a one.o two.o");
        for file in link(&folder, format, mach_o_linker).into_iter().chain(["one.o", "both.a"]) {
            assert_survives_mutations(&folder, file, fuzzing_rounds(18), &mut random);
        }
    }
}
