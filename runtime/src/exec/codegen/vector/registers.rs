//! Gives the values of straight code their registers. When all are taken, the value that is needed last goes to memory.

use std::collections::HashMap;

use super::graph::{Graph, Id};
use super::x86::Ymm;

pub struct Registers {
    /// By register.
    holders: Vec<Option<Id>>,
    /// The positions of the nodes that have yet to read each value, from the last.
    uses: HashMap<Id, Vec<usize>>,
}

impl Registers {
    /// For nodes in order, after which the roots are read.
    pub fn new(graph: &Graph, nodes: &[Id], roots: &[Id], count: usize) -> Registers {
        let mut uses = HashMap::<Id, Vec<usize>>::new();
        roots.iter().for_each(|&root| uses.entry(root).or_default().push(nodes.len()));
        for (position, &node) in nodes.iter().enumerate().rev() {
            graph[node].operands().for_each(|operand| uses.entry(operand).or_default().push(position));
        }
        Registers { holders: vec![None; count], uses }
    }

    /// How many these nodes need if none is to go to memory.
    pub fn most_needed(graph: &Graph, nodes: &[Id], roots: &[Id]) -> usize {
        let mut registers = Registers::new(graph, nodes, roots, nodes.len());
        nodes.iter().map(|&node| usize::from(registers.assign(graph, node).0) + 1).max().unwrap_or(0)
    }

    pub fn of(&self, id: Id) -> Option<Ymm> {
        self.holders.iter().position(|&holder| holder == Some(id)).map(|register| register as Ymm)
    }

    /// The next node's register, which may be an operand's, and the value that must first be saved from it.
    pub fn assign(&mut self, graph: &Graph, node: Id) -> (Ymm, Option<Id>) {
        graph[node].operands().for_each(|operand| _ = self.uses.get_mut(&operand).and_then(Vec::pop));
        let next_use = |holder: Option<Id>| self.uses.get(&holder?)?.last().copied();
        let free = self.holders.iter().position(|&holder| next_use(holder).is_none());
        let register = free
            .or_else(|| (0..self.holders.len()).max_by_key(|&register| next_use(self.holders[register])))
            .unwrap_or(0);
        (register as Ymm, self.holders[register].replace(node).filter(|_| free.is_none()))
    }
}
