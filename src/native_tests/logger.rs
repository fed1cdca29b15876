use std::fs;
use std::mem::offset_of;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use vtable_timer::logger::Fixture;
use vtable_timer::logger::abi::*;

use vtable_timing::data::Workload;
use vtable_timing::logger::MECHANISMS;
use vtable_timing::logger::family_for;

const DEMO: &str = "Nya~ simple logger INFO: starts\ncounts: 1\n\
    Nya~ simple logger ERROR: error happens\ncounts: 2\n\
    Meow~ color logger INFO: starts\n\
    Meow~ color logger \x1b[0;31mERROR\x1b[0m: error happens\n";

#[test]
fn every_demo_prints_the_same_bytes() {
    for mechanism in MECHANISMS.iter().filter(|mechanism| mechanism.name != "c-direct") {
        assert_eq!(mechanism.demo().as_deref(), Some(DEMO), "{}", mechanism.name);
    }
}

/// What `source` prints, compiled in a folder where nothing else is.
fn printed_by(source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.c"), source).unwrap();
    let compiled = Command::new("cc")
        .args(["-Wall", "-Wextra", "-Werror", "main.c"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    String::from_utf8(Command::new(folder.path().join("a.out")).output().unwrap().stdout).unwrap()
}

#[test]
fn each_lesson_compiles_by_itself_and_prints_the_demo() {
    for lesson in [include_str!("../../csrc/embedded.c"), include_str!("../../csrc/fat.c")] {
        assert_eq!(printed_by(lesson), DEMO);
    }
}

/// A struct's size, and each field's offset and size: as C would ask for them, and as Rust has them.
macro_rules! layout {
    ($c:literal, $rust:ident { $($field:ident),* }) => {{
        // This stops compiling when the struct gains a field.
        let _ = |$rust { $($field: _),* }: $rust| ();
        [
            (format!("sizeof(struct {})", $c), size_of::<$rust>()),
            $((format!("offsetof(struct {}, {})", $c, stringify!($field)), offset_of!($rust, $field)),
            (format!("sizeof(((struct {} *)0)->{})", $c, stringify!($field)), size_of_field(|it: &$rust| &it.$field)),)*
        ]
        .to_vec()
    }};
}

fn size_of_field<Struct, Field>(_: fn(&Struct) -> &Field) -> usize {
    size_of::<Field>()
}

#[test]
fn c_and_rust_declare_the_same_interface() {
    let structs = [
        layout!("logger_type", LoggerType { make, erase, count, name }),
        layout!(
            "family",
            Family { body, storage, object_size, side_size, handle_size, type_count, types, kernels }
        ),
        layout!("survey", Survey { context, note }),
        layout!("probe", Probe { name, prepare, kernels, dispatch }),
        layout!("mechanism", Mechanism { family_count, families, demo, describe, operations }),
    ];
    let constants = [
        ("PLACEMENTS", PLACEMENTS),
        ("METHODS", METHODS),
        ("PROBE_ITEMS", PROBE_ITEMS),
        ("PROBE_OBJECT_BYTES", PROBE_OBJECT_BYTES),
        ("BODY_QUIET", Body::Quiet as _),
        ("BODY_BUSY", Body::Busy as _),
        ("BODY_PRINTING", Body::Printing as _),
        ("BODY_EARLY", Body::Early as _),
        ("STORAGE_HANDLES", Storage::Handles as _),
        ("STORAGE_IN_PLACE", Storage::InPlace as _),
        ("STORAGE_PER_TYPE", Storage::PerType as _),
        ("DISPATCH_INDIRECT", Dispatch::Indirect as _),
        ("DISPATCH_DIRECT", Dispatch::Direct as _),
        ("DISPATCH_INLINED", Dispatch::Inlined as _),
        ("NOTE_FACT", Note::Fact as _),
        ("NOTE_DEFAULT", Note::Default as _),
        ("NOTE_DIAGRAM", Note::Diagram as _),
        ("NOTE_BLOCK", Note::Block as _),
        ("NOTE_FIELD", Note::Field as _),
        ("NOTE_POINTER", Note::Pointer as _),
        ("NOTE_NUMBER", Note::Number as _),
        ("NOTE_TEXT", Note::Text as _),
    ];
    let in_rust = [structs.concat(), constants.map(|(name, value)| (name.into(), value)).into()].concat();
    let header = Path::new(env!("CARGO_MANIFEST_DIR")).join("csrc/harness/abi.h");
    let prints = in_rust.iter().map(|(it, _)| format!(r#"printf("{it} = %zu\n", (size_t){it});"#)).join("\n");
    let in_c = printed_by(&format!("#include <stdio.h>\n#include {header:?}\nint main(void) {{ {prints} }}"));
    for (in_c, (it, value)) in in_c.lines().zip_eq(in_rust) {
        assert_eq!(in_c, format!("{it} = {value}"));
    }
}

#[test]
fn rivals_come_back_in_the_order_asked_for() {
    let families = MECHANISMS.iter().flat_map(|each| family_for(each, &Workload::DEFAULT)).collect_vec();
    for seed in 0..4 {
        let fixtures = Fixture::rivals(&families, Workload::DEFAULT, seed).unwrap();
        assert!(fixtures.iter().zip_eq(&families).all(|(got, &asked)| std::ptr::eq(got.family, asked)));
    }
}
