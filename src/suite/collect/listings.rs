//! Traces the calls that the report lists.

use itertools::Itertools;

use crate::core::Reading;
use crate::timing::data::{CORE, Listing, Method, Operation, Workload};
use crate::timing::logger::{MECHANISMS, Mechanism, probes, tracing};

pub fn listings() -> Reading<Vec<Listing>> {
    let call = |mechanism, method: Method| {
        tracing::logger_listings(mechanism, method.into(), &Workload { method, ..Workload::DEFAULT })
    };
    let printing = Workload { printing: true, ..Workload::DEFAULT };
    let core = CORE.map(Mechanism::named).into_iter().flat_map(|mechanism| {
        let self_call = tracing::logger_listings(mechanism, Operation::SelfCall, &printing);
        [call(mechanism, Method::Name), call(mechanism, Method::Info), self_call]
    });
    let calls = MECHANISMS.iter().map(|mechanism| call(mechanism, Method::Log));
    // The timed probes are many and some are long, so only the classic calls are listed.
    let listed = probes::all().filter(|(name, probe)| !probe.is_timed() || name.ends_with("/cross"));
    let operations = listed.map(|(name, _)| tracing::probe_listing(&name));
    Reading::of(calls.chain(core).flatten_ok().chain(operations).try_collect())
}
