//! Measures the sizes that only the build can see, since the installed program may have no compiler at hand.
//!
//! There are two kinds. The demo is built as a standalone program in each language, which gives the size of the
//! stripped file, and of the code of its default methods. And one C++ probe is compiled with and without exceptions,
//! which gives the size of its code and of its unwind tables.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use object::{Object, ObjectSection, ObjectSymbol, SectionKind};
use serde_json::{Value, json};

use crate::toolchain::{Result, Toolchain, object_path, stdout_of};

/// Parts of the symbols of the Logger's default methods. The C mechanisms call theirs `default_info` and
/// `default_error`. The manglings of C++ and Rust both put each name's length before the name.
const DEFAULT_METHOD_SYMBOL_PARTS: [&str; 3] = ["default_", "6Logger4info", "6Logger5error"];

/// Parts of the names of the sections that hold unwind tables, in ELF and in Mach-O.
const UNWIND_SECTION_PARTS: [&str; 3] = ["eh_frame", "gcc_except_tab", "compact_unwind"];

/// Returns all the sizes, as the JSON that the record stores. The objects of `csrc` must be in `out_dir` already.
pub fn measure(c: &Toolchain, cpp: &Toolchain, rust: &Toolchain, out_dir: &Path) -> Result<Value> {
    // Every demo prints through the routines in this object.
    let shared_object = object_path(Path::new("csrc/harness/shared.c"), out_dir);
    let demos = [
        ("c-embedded", c_family_demo(c, "csrc/stamped/embedded.c", &shared_object)),
        ("c-fat", c_family_demo(c, "csrc/stamped/fat.c", &shared_object)),
        ("cpp-virtual", c_family_demo(cpp, "csrc/virtual.cpp", &shared_object)),
        ("rust-dyn", rust_demo(rust, "-Cprefer-dynamic=no", &shared_object)?),
        ("rust-dyn-shared-std", rust_demo(rust, "-Cprefer-dynamic=yes", &shared_object)?),
    ];

    // A cross-compiler knows the `strip` for its own target.
    let strip = stdout_of(c.command().arg("-print-prog-name=strip")).unwrap_or("strip".into());
    let mut programs = Vec::new();
    for (name, build_command) in demos {
        let sizes = program_sizes(build_command, &out_dir.join(name), &strip);
        programs.push(json!([name, as_reading(sizes)]));
    }

    let unwinding = |source| as_reading(code_and_table_sizes(&object_path(Path::new(source), out_dir)));
    Ok(json!({
        "programs": programs,
        "with_exceptions": unwinding("csrc/probes/unwinding/with_exceptions.cpp"),
        "without_exceptions": unwinding("csrc/probes/unwinding/without_exceptions.cpp"),
    }))
}

/// Converts a result to the JSON of the record's `Reading`. A size that can't be measured must not fail the build.
fn as_reading(result: Result<Value>) -> Value {
    match result {
        Ok(value) => json!({ "measured": value }),
        Err(error) => {
            // Only two lines are kept. The rest would be a linker's whole command, which names the user's folders.
            let message = error.to_string();
            let first_lines: Vec<_> = message.lines().take(2).collect();
            let cause = first_lines.join(" ").replace(env!("CARGO_MANIFEST_DIR"), "…");
            json!({ "missing": format!("the build couldn't weigh it: {cause}") })
        }
    }
}

/// Returns the command that builds a C or C++ mechanism's demo as a program. It lacks only the output's path.
fn c_family_demo(toolchain: &Toolchain, source: &str, shared_object: &Path) -> Command {
    let mut command = toolchain.command();
    command.args(["-DDEMO_PROGRAM", source]).arg(shared_object);
    command
}

/// Returns the command that builds the Rust demo as an ordinary program, without the flags of the code under test.
/// `std_linkage` is the flag that says whether the standard library is linked statically.
fn rust_demo(rust: &Toolchain, std_linkage: &str, shared_object: &Path) -> Result<Command> {
    let target = format!("--target={}", env::var("TARGET")?);
    let mut command = Command::new(&rust.program);
    command.args(["rsrc/demo_program.rs", "--edition=2024", "-Copt-level=3", &target, std_linkage]);

    // This uses the linker that Cargo uses for the suite. Our C compiler won't do, since its program may be a wrapper,
    // such as ccache.
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        command.arg(format!("-Clinker={linker}"));
    }
    command.arg(format!("-Clink-arg={}", shared_object.display()));
    Ok(command)
}

/// Builds a program at `path`, and returns its size once stripped, and the total size of its default methods.
fn program_sizes(mut build_command: Command, path: &Path, strip: &str) -> Result<Value> {
    stdout_of(build_command.arg("-o").arg(path))?;

    let contents = fs::read(path)?;
    let mut default_method_bytes = 0;
    for symbol in object::File::parse(&*contents)?.symbols() {
        if symbol.name().is_ok_and(is_default_method) {
            default_method_bytes += symbol.size();
        }
    }
    // A total of 0 means that the symbols don't give the size.
    let default_bytes = (default_method_bytes > 0).then_some(default_method_bytes);

    stdout_of(Command::new(strip).arg(path))?;
    Ok(json!({ "stripped_bytes": fs::metadata(path)?.len(), "default_bytes": default_bytes }))
}

/// Returns whether a mangled symbol is a copy of one of the Logger's default methods.
fn is_default_method(symbol: &str) -> bool {
    let looks_like_default = DEFAULT_METHOD_SYMBOL_PARTS.iter().any(|part| symbol.contains(part));
    // Rust's standard library has functions with `default_` in their names too.
    let is_from_demo = symbol.contains("Logger") || symbol.starts_with("default_");
    // ColorLogger overrides `error`, and the symbol of its override ends as the default's does.
    let is_override = symbol.contains("11ColorLogger");
    looks_like_default && is_from_demo && !is_override
}

/// Returns the size of an object file's code, and the size of its unwind tables.
fn code_and_table_sizes(object_path: &Path) -> Result<Value> {
    let contents = fs::read(object_path)?;
    let mut code_bytes = 0;
    let mut table_bytes = 0;
    for section in object::File::parse(&*contents)?.sections() {
        if section.kind() == SectionKind::Text {
            code_bytes += section.size();
        } else if section.name().is_ok_and(is_unwind_table) {
            table_bytes += section.size();
        }
    }
    Ok(json!({ "code_bytes": code_bytes, "table_bytes": table_bytes }))
}

/// Returns whether a section holds unwind tables. Their relocations, as in `.rela.eh_frame`, don't count.
fn is_unwind_table(section_name: &str) -> bool {
    UNWIND_SECTION_PARTS.iter().any(|part| section_name.contains(part)) && !section_name.starts_with(".rel")
}
