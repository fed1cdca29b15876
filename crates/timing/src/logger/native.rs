//! Declares the native symbols that belong to no one mechanism.
//!
//! A *survey* is a function that reports how the compiler laid out some types. A *probe* is a kernel for one operation,
//! such as a cast. Each source file of probes exports them as a list that ends with a probe without a name.

use std::ffi::{CStr, c_char};

use vtable_timer::logger::abi::{Describe, Probe, Survey};

// SAFETY: these match their definitions in csrc and rsrc, and touch only the thread's own state.
unsafe extern "C" {
    /// Whether the C and C++ under test were compiled with optimisation.
    #[link_name = "vb_optimised"]
    pub safe static OPTIMISED: bool;

    /// Returns this thread's buffer of what the Loggers have printed.
    safe fn vb_printed() -> *const c_char;
}

/// Declares the surveys and the lists of probes, and gathers each kind, so that a symbol is named only once.
macro_rules! declare_surveys_and_probes {
    (surveys: $($survey:ident)*; probes: $($list:ident)*;) => {
        // SAFETY: csrc/probes and rsrc/probes define these with these types. A list is declared as C
        // would declare `struct probe list[]`, with no length, and is reached only through its address.
        unsafe extern "C" {
            $(safe fn $survey(survey: &mut Survey);)*
            $(static $list: [Probe; 0];)*
        }

        /// Every survey that belongs to no mechanism.
        pub static SURVEYS: &[Describe] = &[$($survey),*];

        /// Returns a pointer to the first probe of each list.
        pub(super) fn probe_lists() -> Vec<*const Probe> {
            vec![$((&raw const $list).cast()),*]
        }
    };
}

declare_surveys_and_probes! {
    surveys:
        vb_survey_c_sizes vb_survey_c_table_driven vb_survey_cpp_sizes vb_survey_rust_sizes
        vb_survey_rust_trait_objects vb_survey_rust_returning
        vb_survey_cpp_plain vb_survey_cpp_inheritance vb_survey_cpp_construction
        vb_survey_rust_ownership vb_survey_cpp_ownership;
    probes:
        vb_probes_prefixed vb_probes_plain_struct vb_probes_inheritance vb_probes_unwinding
        vb_probes_calls vb_probes_cpp_casts vb_probes_rust_casts vb_probes_class_chain
        vb_probes_rust_returning vb_probes_rust_ownership vb_probes_cpp_ownership vb_probes_chain;
}

/// Returns what the Loggers have printed on this thread since its buffer was last emptied.
pub(super) fn printed_text() -> String {
    // SAFETY: the buffer always holds a C string.
    unsafe { string_from_c(vb_printed()) }
}

/// Copies a C string, replacing any bytes that aren't UTF-8.
///
/// # Safety
///
/// `pointer` must point to a string that ends with a NUL byte.
pub unsafe fn string_from_c(pointer: *const c_char) -> String {
    // SAFETY: the caller guarantees that this is a C string, and it is copied at once.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}
