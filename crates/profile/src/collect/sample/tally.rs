//! Charges each sample to a site or a function as it comes, so that none has to be kept.

use std::collections::HashMap;

use itertools::Itertools;

use super::code::{BODY, Call, TURNING, WAITING};
use super::linker::Linker;
use super::object::{Place, Point, Role};
use super::processes::{Event, Processes, Sample};
use crate::data::Kind;
use crate::data::samples::Hits;

/// How many functions may lie between a call and the tail call that it leads to.
const LONGEST_CHAIN: usize = 8;

/// A program is known by its executable's object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteKey {
    pub kind: Kind,
    pub program: usize,
    pub place: Place,
}

#[derive(Default)]
pub struct Charged {
    pub hits: Hits,
    pub targets: HashMap<Place, u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Caller {
    program: usize,
    object: usize,
    call: Call,
    /// The call itself, unless that is in a wrapper.
    asker: Place,
}

#[derive(Default)]
pub struct Tally {
    pub processes: Processes,
    pub lost: u64,
    pub programs: HashMap<usize, u64>,
    pub sites: HashMap<SiteKey, Charged>,
    /// The samples that are no site's own.
    pub functions: HashMap<Place, u64>,
    /// The functions that ran under each call. Only all of them together show a tail call.
    callees: HashMap<Caller, HashMap<Place, (Role, Hits)>>,
}

impl Tally {
    pub fn add(&mut self, event: Event) {
        match event {
            Event::Sample(sample) => self.charge(&sample),
            Event::Lost(samples) => self.lost += samples,
            _ => self.processes.follow(event),
        }
    }

    fn charge(&mut self, sample: &Sample) {
        let (program, points) = self.processes.unwind(sample);
        let (here, callers) = (points[0], &points[1..]);
        *self.programs.entry(program).or_default() += 1;
        if let Some(cast) = points.iter().rposition(|point| point.role == Role::Cast) {
            let place = self.asker(&points[cast + 1..]).unwrap_or(points[cast].function);
            return self.site(Kind::Cast, program, place).hits += WAITING;
        }
        match here.role {
            Role::Unreadable => return self.site(Kind::Unknown, program, here.function).hits += WAITING,
            Role::System => return *self.functions.entry(here.function).or_default() += 1,
            _ => {}
        }
        let code = self.processes.objects[here.function.object].code(here.function.address);
        let entry = code.entry.iter().find(|(address, _)| *address == here.address);
        let hits = match code.spots.get(&here.address) {
            _ if here.role == Role::Retpoline => TURNING,
            Some(spot) => {
                let asker = (here.role == Role::Wrapper).then(|| self.asker(callers)).flatten();
                let place = asker.unwrap_or(Place { address: spot.site, ..here.function });
                self.site(spot.kind, program, place).hits += spot.hit;
                Hits::default()
            }
            None => entry.map_or(BODY, |(_, hit)| *hit),
        };
        let caller = callers.first().and_then(|caller| {
            let (object, call) = (caller.function.object, self.call(caller)?);
            let asker = self.asker(callers).unwrap_or(Place { object, address: call.address });
            Some(Caller { program, object, call, asker })
        });
        match caller {
            Some(caller) => {
                let callees = self.callees.entry(caller).or_default();
                callees.entry(here.function).or_insert((here.role, Hits::default())).1 += hits
            }
            None => *self.functions.entry(here.function).or_default() += hits.own() + hits.body,
        }
    }

    fn site(&mut self, kind: Kind, program: usize, place: Place) -> &mut Charged {
        self.sites.entry(SiteKey { kind, program, place }).or_default()
    }

    fn call(&mut self, caller: &Point) -> Option<Call> {
        let code = self.processes.objects[caller.function.object].code(caller.function.address);
        code.calls.get(&caller.address).copied()
    }

    /// The innermost of these calls that isn't in a wrapper.
    fn asker(&mut self, callers: &[Point]) -> Option<Place> {
        let caller = callers.iter().find(|caller| caller.role != Role::Wrapper)?;
        Some(Place { address: self.call(caller)?.address, ..caller.function })
    }

    /// Charges the callees' samples, once there are no more.
    pub fn settle(&mut self) {
        let linker = Linker::new(&self.processes.objects);
        for (caller, callees) in std::mem::take(&mut self.callees) {
            let functions =
                callees.iter().filter(|(_, (role, _))| *role != Role::Retpoline).map(|(&place, _)| place);
            let dynamic = match caller.call.fixed {
                None => Some((caller.asker, Vec::new())),
                Some(address) => {
                    let named =
                        linker.function(&self.processes.objects, Place { object: caller.object, address });
                    self.tail_call(&linker, caller.asker, named, &functions.sorted().collect_vec())
                }
            };
            for (callee, (role, hits)) in callees {
                let site = dynamic.as_ref().filter(|(_, direct)| !direct.contains(&callee));
                let rest = hits.body + if site.is_some() { 0 } else { hits.own() };
                *self.functions.entry(callee).or_default() += rest;
                let Some(&(place, _)) = site else { continue };
                let site = self.site(Kind::Dispatch, caller.program, place);
                site.hits += hits;
                if role != Role::Retpoline {
                    *site.targets.entry(callee).or_default() += hits.own() + hits.body;
                }
            }
        }
        // Inlined, `downcast_ref` is a dynamic call that shows itself only by its target.
        let casts = self.sites.keys().filter(|key| key.kind == Kind::Cast).copied().collect_vec();
        for key in casts {
            let call = self.sites.remove(&SiteKey { kind: Kind::Dispatch, ..key }).unwrap_or_default();
            self.site(key.kind, key.program, key.place).hits.waiting += call.hits.own();
        }
    }

    /// The dynamic tail call that a fixed call leads to, and those of its `callees` that it reaches without that.
    fn tail_call(
        &mut self,
        linker: &Linker,
        asker: Place,
        named: Option<Place>,
        callees: &[Place],
    ) -> Option<(Place, Vec<Place>)> {
        // If the linker can't tell its callee, that is one that was met.
        let firsts = named.as_ref().map_or(callees, std::slice::from_ref);
        let chains = firsts.iter().map(|&first| self.chain(linker, first)).collect_vec();
        let mut code = |function: &Place| self.processes.objects[function.object].code(function.address);
        let (last, address) =
            chains.iter().flatten().find_map(|function| Some((*function, code(function).tail_call?)))?;
        let mut direct = chains.into_iter().filter(|chain| chain.contains(&last)).concat();
        let mut jumps_out_of_sight = |function: &Place| self.sequels(linker, *function).contains(&None);
        if direct.iter().any(&mut jumps_out_of_sight) {
            direct.extend(callees.iter().filter(|callee| callee.object != last.object));
        }
        // Such a one may have come first, and gone on to the tail call.
        direct.extend(firsts.iter().copied().filter(jumps_out_of_sight));
        let is_wrapper = self.processes.objects[last.object].role(last.address) == Role::Wrapper;
        Some((if is_wrapper { asker } else { Place { address, ..last } }, direct))
    }

    /// A function, and those that it goes on to by fixed jumps.
    fn chain(&mut self, linker: &Linker, first: Place) -> Vec<Place> {
        let mut chain = vec![first];
        for next in 0..LONGEST_CHAIN {
            let Some(&function) = chain.get(next) else { break };
            chain = chain
                .into_iter()
                .chain(self.sequels(linker, function).into_iter().flatten())
                .unique()
                .collect();
        }
        chain
    }

    fn sequels(&mut self, linker: &Linker, function: Place) -> Vec<Option<Place>> {
        let code = self.processes.objects[function.object].code(function.address);
        let sequel = |&address| linker.function(&self.processes.objects, Place { address, ..function });
        code.sequels.iter().map(sequel).collect()
    }
}
