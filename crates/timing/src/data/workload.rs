//! Describes a [`Workload`] in words, and as the flags of the `measure` command.
//!
//! A workload says which method of the Logger is called, on how many objects of how many types, and how those lie in
//! memory. The type itself belongs to the timer, which builds the objects.

use vtable_stats::{count_with_noun, format_bytes, format_count, format_decimal, join_with_and};
use vtable_timer::data::{Method, Mix, Spacing, TypeShares, Visit, Workload};

/// The size of a cache line. A scattered workload puts one object in each, so that no two objects share a miss.
pub const CACHE_LINE_BYTES: u64 = 64;

/// Returns each flag of `measure`, with the value that reproduces this workload.
pub fn measure_flags(workload: &Workload) -> [(&'static str, String); 9] {
    [
        ("--method", workload.method.to_string()),
        ("--types", workload.types.to_string()),
        ("--shares", workload.shares.map_or("equal".into(), format_shares)),
        ("--mix", workload.mix.to_string()),
        ("--objects", format_count(workload.objects)),
        ("--handles", format_count(workload.handles())),
        ("--visit", workload.visit.to_string()),
        ("--spacing", workload.spacing.to_string()),
        ("--work", format_count(workload.work)),
    ]
}

/// Checks that the flags which gave this workload agree with each other. The error tells the user what to change.
pub fn check_flags(workload: &Workload) -> Result<(), String> {
    let types = workload.types;
    if let Some(shares) = workload.shares
        && shares.type_count() != types
    {
        let shares = count_with_noun(shares.type_count(), "share");
        return Err(format!("--types {types} doesn't match the {shares} in --shares: leave --types out"));
    }

    let minimum = workload.min_items();
    for (flag, number) in [("--objects", workload.objects), ("--handles", workload.handles())] {
        if number < minimum {
            let shares = if workload.shares.is_some() { " in those shares" } else { "" };
            return Err(format!(
                "{flag} {number} is too few for {types} types{shares}: give at least {minimum}"
            ));
        }
    }

    if workload.work > 0 && workload.method == Method::Name {
        return Err(
            "--work computes on a field of the object, and the method `name` never reads the object: use \
             --method log or --method info"
                .into(),
        );
    }
    Ok(())
}

/// Returns a phrase that says what a method does. It is worded to follow the method's name.
pub fn describe_method(method: Method) -> &'static str {
    match method {
        Method::Name => "which ignores the object",
        Method::Log => "which updates the object",
        Method::Info => "a default method that calls log",
    }
}

/// Lists each type's share of the objects, as in "80%, 10% and 10%".
pub fn format_shares(shares: TypeShares) -> String {
    join_with_and(shares.fractions().map(|fraction| {
        let percent = 100.0 * fraction;
        // A share near either end keeps all its decimals, or it could be shown as 0% or 100%.
        let shown = if (1.0..99.0).contains(&percent) { (percent * 10.0).round() / 10.0 } else { percent };
        format_decimal(shown) + "%"
    }))
}

/// Describes a workload in one phrase, such as "calling log (which updates the object) on 256 objects of one type,
/// packed back to back".
pub fn describe_workload(workload: Workload) -> String {
    let Workload { method, types, mix, objects, work, .. } = workload;
    let mut text = format!(
        "calling {method} ({}) on {}",
        describe_method(method),
        count_with_noun(format_count(objects), "object")
    );

    if types == 1 {
        text += " of one type";
    } else if mix == Mix::Cyclic {
        text += &format!(" of {types} types in rotation");
    } else {
        text += &format!(" of {types} types in {mix} order");
    }
    if let Some(shares) = workload.shares
        && types > 1
    {
        text += &format!(", with shares of {}", format_shares(shares));
    }
    if workload.handles() != objects {
        text += &format!(", through {}", count_with_noun(format_count(workload.handles()), "handle"));
    }

    match (workload.spacing, workload.working_set()) {
        (Spacing::Malloc, _) => text += ", from malloc",
        (stride, Some(working_set)) => {
            text += &format!(", {stride} bytes apart ({})", format_bytes(working_set))
        }
        (_, None) => text += ", packed back to back",
    }
    if workload.visit == Visit::Shuffled {
        text += ", met in shuffled order";
    }

    if work > 0 {
        text += &format!(", with {} of work", count_with_noun(format_count(work), "step"));
    }
    if workload.printing {
        text += ", formatting a real line";
    }
    if workload.advances_early {
        text += ", in a loop that advances before the call";
    }
    text
}
