//! The advice about a class stays right where its name or its bases are easy to misread.

use serde_json::Value;
use tempfile::TempDir;

use super::running::WaitingProgram;
use super::{shell, total, type_row, weigh_file};
use crate::common::tools::works;
use crate::common::{RunAndCheck, assert_says, copy_program_sources, program};

fn build_lineages(compile: &str) -> TempDir {
    let folder = copy_program_sources();
    let source = folder.path().join("lineages.cpp");
    // The compiler runs in another folder, so that it records the source's whole path.
    let compile = format!("{compile} -O1 -Wall -Wextra -Werror {}", source.display());
    shell(
        &folder,
        &format!(
            "mkdir build; cd build; {compile} -DPART=2 -c -o two.o; {compile} -DPART=1 two.o -o ../lineages"
        ),
    );
    folder
}

fn weigh_objects_of(folder: &TempDir, class: &str) -> Value {
    let lineages = WaitingProgram::start(folder, &format!("lineages {class}"));
    let weighing = lineages.weigh();
    lineages.assert_ends_well();
    weighing
}

#[test]
fn no_class_is_said_to_have_no_base_or_to_be_the_only_implementation_without_proof() {
    let weighing = weigh_file(&build_lineages("c++"), "lineages");
    let interfaces = weighing["sole-implementations"].to_string();
    assert!(!interfaces.contains("Service") && !interfaces.contains("Counted"), "{interfaces}");

    let leaves = weighing["leaf-classes"].as_array().unwrap();
    let has_base = |name| &leaves.iter().find(|class| class["name"] == name).unwrap()["has-base"];
    assert_eq!(has_base("Player"), true);
    assert_eq!(has_base("Diagnostic"), true);
    assert_eq!(has_base("core::Node"), false);
    assert_eq!(type_row(&weighing, "Widget")["base"], "Widget");
    assert_eq!(type_row(&weighing, "Diagnostic")["base"], "std::runtime_error");

    let described = weigh_file(&build_lineages("c++ -g"), "lineages");
    assert_eq!(type_row(&described, "Player")["base"], "Movable");
}

#[test]
fn the_users_own_classes_count_towards_the_verdict_whatever_their_namespace_or_base() {
    let folder = build_lineages("c++ -g");
    for class in ["Node", "Warning"] {
        let weighing = weigh_objects_of(&folder, class);
        assert_says(weighing["conclusion"].as_str().unwrap(), &["This is worth your time", "in an arena"]);
    }
}

#[test]
fn clangs_debug_information_gives_no_folder_and_no_false_layout() {
    if !works("clang++ --version") {
        return;
    }
    let folder = build_lineages("clang++ -g -fno-rtti");
    let weighing = weigh_objects_of(&folder, "Leaf");
    assert!(!weighing.to_string().contains(folder.path().to_str().unwrap()));
    assert_says(type_row(&weighing, "Chore")["base"].as_str().unwrap(), &["lambda at lineages.cpp:"]);

    // A `Leaf` of 48 bytes would have 40, so its chunk would shrink from 64 bytes to 48.
    let objects = type_row(&weighing, "Leaf")["objects"].as_f64().unwrap();
    let most_saved = -weighing["groups"][0]["plain-change"]["low"].as_f64().unwrap();
    assert_eq!((most_saved / objects).round(), 16.0);
}

#[test]
fn the_rtti_of_a_static_runtime_is_not_offered_as_a_saving() {
    let folder = copy_program_sources();
    shell(&folder, "c++ -O1 -fno-rtti -static -DFIELDS='long side' -DHANDLES=1 layouts.cpp -o layouts");
    assert!(total(&weigh_file(&folder, "layouts"), "rtti-bytes") > 0);
    assert!(!program(&folder, "weigh layouts").succeeds().contains("-fno-rtti"));
}
