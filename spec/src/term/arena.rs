//! Stores each distinct node once, so that equal terms compare equal in one step.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::{Node, Term};

#[derive(Default)]
struct Arena {
    nodes: Vec<Node>,
    indices: FxHashMap<(u32, Node), usize>,
    /// The bits taken so far of each term, by lowest bit and width.
    slices: FxHashMap<(Term, u32, u32), Term>,
    variables: u32,
}

thread_local! {
    static ARENA: RefCell<Arena> = RefCell::default();
}

/// Runs `work` with no terms yet, and frees those that it makes. Only constants may cross into or out of a scope.
pub fn scope<T>(work: impl FnOnce() -> T) -> T {
    let outer = ARENA.take();
    let result = work();
    ARENA.set(outer);
    result
}

pub(super) fn intern(width: u32, node: Node) -> Term {
    let index = ARENA.with_borrow_mut(|Arena { nodes, indices, .. }| {
        *indices.entry((width, node)).or_insert_with(|| {
            nodes.push(node);
            nodes.len() - 1
        })
    });
    Term { payload: index as u128, symbolic: true, ..Term::constant(width, 0) }
}

pub(super) fn variable(width: u32) -> Term {
    let number = ARENA.with_borrow_mut(|arena| {
        arena.variables += 1;
        arena.variables - 1
    });
    intern(width, Node::Variable(number))
}

pub(super) fn node(term: Term) -> Node {
    ARENA.with_borrow(|arena| arena.nodes[term.payload as usize])
}

/// Calls `take` once for each slice. Slicing goes down through operands, which is exponential on shared ones otherwise.
pub(super) fn slice(term: Term, low: u32, width: u32, take: impl FnOnce() -> Term) -> Term {
    ARENA.with_borrow(|arena| arena.slices.get(&(term, low, width)).copied()).unwrap_or_else(|| {
        let slice = take();
        ARENA.with_borrow_mut(|arena| arena.slices.insert((term, low, width), slice));
        slice
    })
}
