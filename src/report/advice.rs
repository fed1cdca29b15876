//! The advice, each piece with the commands that test it on the reader's own code.

use super::markdown::Markdown;
use crate::analysis::Advice;
use crate::analysis::study::Studied;

pub fn write(advice: &[Advice], studies: &[Studied], out: &mut Markdown) {
    out.raw(match advice {
        [] => "This run gives no advice. That takes a whole run, in which the timer passes its self-check.",
        _ => {
            "This advice is for the machine and the compilers above. A *case* is one program at one size. Where \
             yours differs, the commands copy a study's files into a folder called `mine`, for you to edit and race."
        }
    });
    if !advice.is_empty() && studies.iter().all(|studied| !studied.is_timed()) {
        out.raw(
            "This run timed no study, so it has no advice on enums, sorting, callbacks or compiler flags.",
        );
    }
    for Advice { question, points, study, race } in advice {
        out.heading(3, question);
        out.list(points);
        out.raw(format!("To test your own code: `vtable-bench study {study} --copy mine`, and then `vtable-bench race {race}`"));
    }
}
