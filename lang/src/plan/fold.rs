//! Works out what is constant. An operation that would fault is left for the rows that reach it.

use std::collections::HashMap;

use fief_store::Word;

use crate::bytecode::Opcode;
use crate::ir::{Kind, Node};

pub fn fold(root: &mut Node) {
    let mut known: HashMap<u32, Word> = HashMap::new();
    root.rewrite(&mut |node| match (&node.kind, node.args.first().and_then(Node::constant)) {
        (Kind::Let(var), Some(word)) if !var.mutable => {
            known.insert(var.id, word);
            node.take();
        }
        (Kind::Var(var), _) => {
            if let Some(&word) = known.get(&var.id) {
                node.kind = Kind::Constant(word);
            }
        }
        (Kind::If, Some(condition)) => *node = node.args.swap_remove(if condition == 0 { 2 } else { 1 }),
        (Kind::Sequence, _) => {
            node.args.retain(|arg| !arg.is_empty_block());
            if node.args.len() == 1 && node.args[0].constant().is_some() {
                *node = node.args.swap_remove(0);
            }
        }
        (Kind::Act(opcode), Some(_)) => {
            if let Some(word) = value_of(opcode, &node.args) {
                *node = Node::new(Kind::Constant(word), vec![], node.class);
            }
        }
        _ => {}
    });
}

fn value_of(opcode: &Opcode, args: &[Node]) -> Option<Word> {
    let words: Vec<Word> = args.iter().map(Node::constant).collect::<Option<_>>()?;
    match opcode {
        Opcode::Apply(op) => match op.apply(std::array::from_fn(|n| words.get(n).copied().unwrap_or(0))) {
            (word, None) => Some(word),
            _ => None,
        },
        Opcode::Compare(comparison) => Some(comparison.holds(words[0], words[1]).into()),
        Opcode::AndNot => Some(words[0] & !words[1]),
        _ => None,
    }
}
