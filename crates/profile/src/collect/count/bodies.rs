//! How many instructions a function runs for each call, where it may come to call itself.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

/// The call graph, by the functions' indices.
#[derive(Default)]
pub struct Bodies {
    own: HashMap<usize, u64>,
    /// The calls from one function to another, and all the instructions that they led to.
    edges: HashMap<(usize, usize), (u64, u64)>,
}

#[derive(Clone, Copy, Default)]
struct Member {
    cycle: usize,
    calls: u64,
    /// Its own, and those of the calls that leave its cycle.
    instructions: u64,
}

/// The functions, grouped by which can reach each other.
pub struct Cycles(Vec<Member>);

impl Bodies {
    pub fn add_own(&mut self, function: usize, instructions: u64) {
        *self.own.entry(function).or_default() += instructions;
    }

    pub fn add_call(&mut self, caller: usize, callee: usize, count: u64, instructions: u64) {
        let edge = self.edges.entry((caller, callee)).or_default();
        *edge = (edge.0 + count, edge.1.saturating_add(instructions));
    }

    pub fn cycles(&self) -> Cycles {
        let loops = self.own.keys().map(|&function| (function, function));
        let graph = DiGraph::<(), (), usize>::from_edges(self.edges.keys().copied().chain(loops));
        let mut members = vec![Member::default(); graph.node_count()];
        for (cycle, functions) in kosaraju_scc(&graph).into_iter().enumerate() {
            functions.into_iter().for_each(|function| members[function.index()].cycle = cycle);
        }
        self.own.iter().for_each(|(&function, &own)| members[function].instructions = own);
        for (&(caller, callee), &(count, instructions)) in &self.edges {
            members[callee].calls += count;
            if members[caller].cycle != members[callee].cycle {
                members[caller].instructions += instructions;
            }
        }
        Cycles(members)
    }
}

impl Cycles {
    /// If the callee can lead back to the caller, its instructions a call without the calls that can.
    pub fn recursive_body(&self, caller: usize, callee: usize) -> Option<f64> {
        let Member { cycle, calls, instructions } = self.0[callee];
        (cycle == self.0[caller].cycle).then(|| instructions as f64 / calls.max(1) as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::Bodies;

    #[test]
    fn a_chain_of_small_calls_is_no_large_body() {
        let ([main, walk, visit, helper], mut bodies) = ([0, 1, 2, 3], Bodies::default());
        [(main, 5), (walk, 4000), (visit, 7000), (helper, 3000)]
            .into_iter()
            .for_each(|(each, own)| bodies.add_own(each, own));
        bodies.add_call(main, walk, 1, 14_000);
        bodies.add_call(walk, visit, 1000, 7_000_000);
        bodies.add_call(visit, walk, 999, 7_000_000);
        bodies.add_call(visit, helper, 1000, 3000);
        let cycles = bodies.cycles();
        assert_eq!(
            [cycles.recursive_body(walk, visit), cycles.recursive_body(main, walk)],
            [Some(10.0), None]
        );
    }
}
