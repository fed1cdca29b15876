//! A workload in words, and as the flags of `measure`.

use super::{Method, Mix, Shares, Spacing, Visit, Workload};
use vtable_stats::{bytes, count, counted, listed, plain};

/// Each flag of `measure`, with the value that gives this workload.
pub fn measure_flags(workload: &Workload) -> [(&'static str, String); 9] {
    [
        ("--method", workload.method.to_string()),
        ("--types", workload.types.to_string()),
        ("--shares", workload.shares.map_or("equal".into(), percentages)),
        ("--mix", workload.mix.to_string()),
        ("--objects", count(workload.objects)),
        ("--handles", count(workload.handles())),
        ("--visit", workload.visit.to_string()),
        ("--spacing", workload.spacing.to_string()),
        ("--work", count(workload.work)),
    ]
}

/// Checks the flags against each other.
pub fn check_flags(workload: &Workload) -> Result<(), String> {
    let (types, least) = (workload.types, workload.least_items());
    if let Some(shares) = workload.shares.filter(|shares| shares.types() != types) {
        let shares = counted(shares.types(), "share");
        return Err(format!("--types {types} doesn't fit {shares}: leave --types out"));
    }
    for (flag, number) in [("--objects", workload.objects), ("--handles", workload.handles())] {
        if number < least {
            let shares = if workload.shares.is_some() { " in those shares" } else { "" };
            return Err(format!(
                "{flag} {number} is too few for {types} types{shares}: give at least {least}"
            ));
        }
    }
    if workload.work > 0 && workload.method == Method::Name {
        return Err("--work acts on the object's count, and `name` ignores the object: \
                use --method log or --method info"
            .into());
    }
    Ok(())
}

/// Follows the method's name.
pub fn aside(method: Method) -> &'static str {
    match method {
        Method::Name => "which ignores the object",
        Method::Log => "which updates the object",
        Method::Info => "a default method that calls log",
    }
}

/// "80%, 10% and 10%".
pub fn percentages(shares: Shares) -> String {
    let shown =
        |percent: f64| if (1.0..99.0).contains(&percent) { (percent * 10.0).round() / 10.0 } else { percent };
    listed(shares.parts().map(|part| plain(shown(100.0 * part)) + "%"))
}

pub fn described(workload: Workload) -> String {
    let Workload { method, types, mix, objects, work, .. } = workload;
    let parts = [
        Some(match types {
            1 => " of one type".into(),
            _ if mix == Mix::Cyclic => format!(" of {types} types in rotation"),
            _ => format!(" of {types} types in {mix} order"),
        }),
        workload
            .shares
            .filter(|_| types > 1)
            .map(|shares| format!(", with shares of {}", percentages(shares))),
        (workload.handles() != objects)
            .then(|| format!(", through {}", counted(count(workload.handles()), "handle"))),
        Some(match (workload.spacing, workload.working_set()) {
            (Spacing::Malloc, _) => ", from malloc".into(),
            (stride, Some(size)) => format!(", {stride} bytes apart ({})", bytes(size)),
            _ => ", packed back to back".into(),
        }),
        (workload.visit == Visit::Shuffled).then(|| ", met in shuffled order".into()),
        (work > 0).then(|| format!(", with {} of work", counted(count(work), "step"))),
        workload.printing.then(|| ", formatting a real line".into()),
        workload.advances_early.then(|| ", in a loop that advances before the call".into()),
    ];
    let objects = counted(count(objects), "object");
    format!(
        "calling {method} ({}) on {objects}{}",
        aside(method),
        String::from_iter(parts.into_iter().flatten())
    )
}
