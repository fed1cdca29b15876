//! Works out how many instructions a recursive function runs for each call.
//!
//! Callgrind gives the inclusive cost of a call: the callee's instructions, and those of all that it calls. Under
//! recursion, that counts an instruction again for every call that is in progress, so a tiny method that walks a list
//! looks huge. The cure is to find the call graph's strongly connected components, which are the groups of functions
//! that can reach each other. A call within such a group costs the callee's own instructions, plus the inclusive cost
//! of only those of its calls that leave the group.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

/// A program's calls. A function is known by its index.
#[derive(Default)]
pub struct CallGraph {
    /// The instructions that each function ran itself, without those of its callees.
    own_instructions: HashMap<usize, u64>,
    /// The calls between two functions, by the caller and the callee.
    edges: HashMap<(usize, usize), CallEdge>,
}

#[derive(Default)]
struct CallEdge {
    calls: u64,
    inclusive_instructions: u64,
}

/// The strongly connected component and the cost of each function, by its index.
pub struct RecursionGroups(Vec<GroupMember>);

#[derive(Clone, Copy, Default)]
struct GroupMember {
    group: usize,
    /// The number of calls to the function.
    calls: u64,
    /// The function's own instructions, and those of its calls that leave its group.
    instructions: u64,
}

impl CallGraph {
    pub fn add_own_instructions(&mut self, function: usize, instructions: u64) {
        *self.own_instructions.entry(function).or_default() += instructions;
    }

    pub fn add_calls(&mut self, caller: usize, callee: usize, calls: u64, inclusive_instructions: u64) {
        let edge = self.edges.entry((caller, callee)).or_default();
        edge.calls += calls;
        edge.inclusive_instructions = edge.inclusive_instructions.saturating_add(inclusive_instructions);
    }

    pub fn recursion_groups(&self) -> RecursionGroups {
        // An edge from each function to itself puts even one with no calls in the graph, and joins no groups.
        let self_edges = self.own_instructions.keys().map(|&function| (function, function));
        let graph = DiGraph::<(), (), usize>::from_edges(self.edges.keys().copied().chain(self_edges));

        let mut members = vec![GroupMember::default(); graph.node_count()];
        for (group, functions) in kosaraju_scc(&graph).into_iter().enumerate() {
            for function in functions {
                members[function.index()].group = group;
            }
        }
        for (&function, &instructions) in &self.own_instructions {
            members[function].instructions = instructions;
        }
        for (&(caller, callee), edge) in &self.edges {
            members[callee].calls += edge.calls;
            if members[caller].group != members[callee].group {
                members[caller].instructions += edge.inclusive_instructions;
            }
        }
        RecursionGroups(members)
    }
}

impl RecursionGroups {
    /// Returns the callee's instructions for each call, if it can lead back to the caller. Those of its own calls that
    /// can lead back too are left out.
    pub fn recursive_call_cost(&self, caller: usize, callee: usize) -> Option<f64> {
        let GroupMember { group, calls, instructions } = self.0[callee];
        let is_recursive = group == self.0[caller].group;
        is_recursive.then(|| instructions as f64 / calls.max(1) as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::CallGraph;

    #[test]
    fn a_recursive_call_costs_one_level_of_the_recursion() {
        let [main, walk, visit, helper] = [0, 1, 2, 3];
        let mut graph = CallGraph::default();
        for (function, instructions) in [(main, 5), (walk, 4000), (visit, 7000), (helper, 3000)] {
            graph.add_own_instructions(function, instructions);
        }
        graph.add_calls(main, walk, 1, 14_000);
        graph.add_calls(walk, visit, 1000, 7_000_000);
        graph.add_calls(visit, walk, 999, 7_000_000);
        graph.add_calls(visit, helper, 1000, 3000);

        let groups = graph.recursion_groups();
        assert_eq!(groups.recursive_call_cost(walk, visit), Some(10.0));
        assert_eq!(groups.recursive_call_cost(main, walk), None);
    }
}
