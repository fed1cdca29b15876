//! Reads a subject out of a demangled name.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::collect::redact::redacted_name;
use crate::data::samples::Subject;

/// Matches a Rust method of a trait: `<Circle as Shape>::area`, or `app::<impl Shape for u8>::area`.
static TRAIT_METHOD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"^<.* as (?<qualified>[\w:]+)(<.*>)?>::\w+$|<impl (?<implemented>[\w:]+)(<.*>)? for .*>::\w+$",
    )
    .expect("the pattern is valid")
});
/// Matches the Rust types that own a trait object on the heap, such as `Box<dyn Shape>` or `Rc<RefCell<dyn Shape>>`.
static OWNER_OF_TRAIT_OBJECT: LazyLock<Regex> = LazyLock::new(|| {
    let owner = r"(core::pin::Pin<)?alloc::\w+::(Box|Rc|Arc|Weak)<";
    let cell = r"([\w:]+::(RefCell|Mutex|RwLock)<)?";
    Regex::new(&format!(r"^{owner}{cell}dyn (?<trait>[\w:]+)")).expect("the pattern is valid")
});
/// The templates through which libstdc++ and libc++ call a `std::function`'s target, each with the position of the
/// signature among its arguments.
const FUNCTION_HANDLERS: [(&str, usize); 2] = [("std::_Function_handler<", 0), ("::__function::__func<", 2)];

/// Returns the interface that a function's own name shows it to implement.
pub fn interface_of_method(name: &str) -> Option<Subject> {
    for (handler, position) in FUNCTION_HANDLERS {
        if let Some(signature) = template_argument(name, handler, position) {
            return Some(Subject::StdFunction(Some(redacted_name(signature))));
        }
    }
    if name.contains("core::ops::function::Fn") {
        return Some(Subject::Closure);
    }
    let found = TRAIT_METHOD.captures(name)?;
    Some(subject_of_trait(found.name("qualified").or(found.name("implemented"))?.as_str()))
}

/// Returns the trait of the object that a Rust type owns, if it owns a trait object on the heap.
pub fn trait_object_owned_by(type_name: &str) -> Option<Subject> {
    Some(subject_of_trait(&OWNER_OF_TRAIT_OBJECT.captures(type_name)?["trait"]))
}

fn subject_of_trait(path: &str) -> Subject {
    if path.starts_with("core::ops::function::Fn") {
        Subject::Closure
    } else if path == "core::future::future::Future" {
        Subject::Future
    } else {
        Subject::Trait(redacted_name(path))
    }
}

/// Returns one argument of the first use in `name` of a template. `template` must end with its `<`.
pub fn template_argument<'a>(name: &'a str, template: &str, position: usize) -> Option<&'a str> {
    let (_, arguments) = name.split_once(template)?;
    let mut depth = 0;
    let mut start = 0;
    let mut arguments_before = 0;
    for (index, character) in arguments.char_indices() {
        match character {
            ',' | '>' if depth == 0 && arguments_before == position => {
                return Some(arguments[start..index].trim());
            }
            '>' if depth == 0 => return None,
            ',' if depth == 0 => {
                arguments_before += 1;
                start = index + 1;
            }
            '<' | '(' => depth += 1,
            '>' | ')' => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_methods_name_gives_its_interface() {
        let shape = Some(Subject::Trait("app::Shape".into()));
        assert_eq!(interface_of_method("<app::Circle<T> as app::Shape>::area"), shape);
        assert_eq!(interface_of_method("app::<impl app::Shape for u8>::area"), shape);
        assert_eq!(
            interface_of_method("core::ops::function::FnOnce::call_once{{vtable.shim}}"),
            Some(Subject::Closure)
        );
        assert_eq!(
            interface_of_method("std::_Function_handler<int (int, long), main::{lambda(int)#1}>::_M_invoke"),
            Some(Subject::StdFunction(Some("int (int, long)".into())))
        );
        // An `async fn` of a trait is a closure within the method, and its interface is `Future`.
        assert_eq!(interface_of_method("<app::Server as app::Service>::call::{{closure}}"), None);
        assert_eq!(interface_of_method("Circle::area"), None);
    }

    #[test]
    fn only_a_box_that_holds_the_trait_object_itself_owns_one() {
        let shape = Some(Subject::Trait("app::Shape".into()));
        assert_eq!(trait_object_owned_by("alloc::boxed::Box<dyn app::Shape+core::marker::Send>"), shape);
        assert_eq!(
            trait_object_owned_by("alloc::rc::Weak<core::cell::RefCell<dyn app::Shape>,&Global>"),
            shape
        );
        assert_eq!(trait_object_owned_by("alloc::vec::Vec<alloc::boxed::Box<dyn app::Shape>>"), None);
        assert_eq!(trait_object_owned_by("alloc::boxed::Box<[alloc::boxed::Box<dyn app::Shape>]>"), None);
    }
}
