//! Finds the vtables in the LLVM IR that clang and rustc write.

/// Returns the number of elements in each array type, such as `[16 x i8]`, in a text.
fn array_lengths(types: &str) -> impl Iterator<Item = u64> {
    types.split('[').skip(1).map(|array| array.split(' ').next().unwrap().parse().unwrap())
}

/// Returns the size in words of each C++ vtable that some IR defines.
///
/// A vtable is a struct of arrays of pointers. In Microsoft's ABI, one that has RTTI is nameless, and starts with the
/// pointer to that.
///
/// ```text
/// @_ZTV4Uart = linkonce_odr constant { [5 x ptr], [3 x ptr] } { ... }
/// @0 = private constant { [3 x ptr] } { [3 x ptr] [ptr @"??_R4Uart@@6BSensor@@@", ...] }
/// ```
pub fn cpp_vtable_words(llvm_ir: &str) -> Vec<u64> {
    let mut vtables = Vec::new();
    for line in llvm_ir.lines().filter(|line| line.starts_with('@')) {
        let Some((declaration, definition)) = line.split_once(" constant { [") else { continue };
        let (types, fields) = definition.split_once(" } ").unwrap_or((definition, ""));
        let is_named = declaration.starts_with("@_ZTV") || declaration.starts_with("@\"??_7");
        if !declaration.contains(" external ")
            && !declaration.contains("available_externally")
            && (is_named || fields.contains("??_R4"))
        {
            vtables.push(array_lengths(&format!("[{types}")).sum());
        }
    }
    vtables
}

/// Returns the size in words of each Rust vtable that some IR defines.
///
/// A Rust vtable is a pointer to the drop function, two words for the type's size and alignment, and pointers to the
/// methods. If there is nothing to drop, the first word is null, and merges with the next two:
///
/// ```text
/// ... constant <{ ptr, [16 x i8], ptr }> <{ ptr @_DROP, [16 x i8] c"...", ptr @_METHOD }>
/// ... constant <{ [24 x i8], ptr }> <{ [24 x i8] c"\00\00\00\00\00\00\00\00...", ptr @_METHOD }>
/// ```
///
/// `is_linked` tells whether the linker has kept a function. A vtable that the linker dropped is left out.
pub fn rust_vtable_words(llvm_ir: &str, word_bytes: u64, is_linked: impl Fn(&str) -> bool) -> Vec<u64> {
    let after_drop = format!("ptr, [{} x i8]", 2 * word_bytes);
    let header = format!("[{} x i8]", 3 * word_bytes);
    let null_drop = format!("{header} c\"{}", r"\00".repeat(word_bytes as usize));

    let mut vtables = Vec::new();
    for line in llvm_ir.lines() {
        let Some((_, constant)) = line.split_once(" constant <{ ") else { continue };
        let Some((types, fields)) = constant.split_once(" }> <{ ") else { continue };
        let functions = fields
            .split("ptr @")
            .skip(1)
            .map(|rest| rest.split([',', ' ']).next().unwrap().trim_matches('"'));

        // A panic's source location has types like the first form's. It points to a file's name, though, and not to a
        // function, whose mangled name starts with an underscore.
        let starts_with_function = functions.clone().next().is_some_and(|name| name.starts_with('_'));
        let has_header = types.starts_with(&after_drop) || fields.starts_with(&null_drop);

        // The linker drops a vtable that only dead code used, together with its functions. One missing name doesn't
        // show that, since a function loses its name when it is merged with an identical one.
        let was_dropped = functions.filter(|function| !is_linked(function)).count() >= 2;
        if starts_with_function && has_header && !was_dropped {
            vtables
                .push(types.matches("ptr").count() as u64 + array_lengths(types).sum::<u64>() / word_bytes);
        }
    }
    vtables
}
