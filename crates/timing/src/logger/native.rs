//! The native routines that belong to no one mechanism.

use std::ffi::{CStr, c_char};

use vtable_timer::logger::abi::{Describe, Probe, Survey};

// SAFETY: these match their definitions in csrc and rsrc, and touch only the thread's own state.
unsafe extern "C" {
    #[link_name = "vb_optimised"]
    pub safe static OPTIMISED: bool;

    safe fn vb_printed() -> *const c_char;
}

/// Declares the surveys and the lists of probes that belong to no mechanism.
macro_rules! experiments {
    (surveys: $($survey:ident)*; probes: $($list:ident)*;) => {
        // SAFETY: csrc/probes and rsrc/probes define these with these types. A list is declared as C
        // would declare `struct probe list[]`, with no length, and is reached only through its address.
        unsafe extern "C" {
            $(safe fn $survey(survey: &mut Survey);)*
            $(static $list: [Probe; 0];)*
        }

        pub static SURVEYS: &[Describe] = &[$($survey),*];

        /// The first probe of each list.
        pub fn probe_lists() -> Vec<*const Probe> {
            vec![$((&raw const $list).cast()),*]
        }
    };
}

experiments! {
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

pub fn printed() -> String {
    // SAFETY: the sink always holds a C string.
    unsafe { text(vb_printed()) }
}

/// # Safety
/// `pointer` points to a C string.
pub unsafe fn text(pointer: *const c_char) -> String {
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}
